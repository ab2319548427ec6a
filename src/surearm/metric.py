"""What is measured, and the columns that it is made of."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from surearm import checks
from surearm.errors import InputError
from surearm.limits import MAX_COVARIATES
from surearm.stats.moments import Joint, Moments, Summary


@dataclass(frozen=True)
class Metric:
    """An outcome.

    name: its column, and what reports call it.
    unit: the unit of the target and the report, such as "ms". Durations and sizes are converted to it.
    per: the column to divide by. The metric is then the sum of `name` over the sum of `per`.
    covariates: columns measured before assignment, whose share of the noise is taken out (CUPED).
    cap: values over this count as this. `analyze` also takes a percentile of all arms together, such as "99%".
    log: compare geometric means. A margin is then a fraction.
    """

    name: str = "value"
    unit: str | None = None
    per: str | None = None
    covariates: tuple[str, ...] = ()
    cap: float | str | None = None
    log: bool = False

    def __post_init__(self) -> None:
        given = self.covariates
        listed = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
        object.__setattr__(self, "covariates", listed)
        for text in (*self.columns, *([] if self.unit is None else [self.unit])):
            if not isinstance(text, str) or not text.strip():
                raise InputError(f"a metric's name, unit, per and covariates are text, not {text!r}")
        if len(set(self.columns)) < len(self.columns):
            raise InputError(f"the metric {self.name!r} names one column twice")
        if len(listed) > MAX_COVARIATES:
            raise InputError(f"the number of covariates is past the limit of {MAX_COVARIATES}")
        object.__setattr__(self, "log", checks.flag("log", self.log))
        if self.cap is not None and self.percentile is None:
            object.__setattr__(self, "cap", checks.number("cap", self.cap, above=0 if self.log else -math.inf))
        if self.per is not None and self.transformed:
            raise InputError("a ratio (per) is one of sums, so it takes no cap and no log: divide each row first")

    @property
    def percentile(self) -> float | None:
        """Of a cap such as "99%"."""
        if not isinstance(self.cap, str):
            return None
        if not (typed := re.fullmatch(r"\s*(\d+(?:[.,]\d+)?)\s*%\s*", self.cap)):
            raise InputError(f"cap is a number, or a percentile such as '99%'; not {self.cap!r}")
        return checks.number("a cap's percentile", float(typed[1].replace(",", ".")), above=50, below=100)

    @property
    def transformed(self) -> bool:
        return self.cap is not None or self.log

    def transform(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Observations as they count: capped, and then as logarithms."""
        if isinstance(self.cap, float):
            values = np.minimum(values, self.cap)
        if self.log and (values <= 0).any():
            raise InputError(
                f"a geometric mean (log) needs values above 0, and {self.name!r} holds {np.nanmin(values):g}"
            )
        return np.log(values) if self.log else values

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name, *([] if self.per is None else [self.per]), *self.covariates)

    @property
    def title(self) -> str:
        return self.name if self.per is None else f"{self.name} per {self.per}"

    @property
    def derived(self) -> bool:
        """Whether it takes several columns."""
        return self.per is not None or bool(self.covariates)

    def moments(self, columns: Mapping[str, NDArray[np.float64]]) -> Moments:
        """Summarise one arm's observations."""
        return Joint.of_values(self.rows(columns)) if self.derived else Summary.of_values(columns[self.name])

    def rows(self, columns: Mapping[str, NDArray[np.float64]]) -> NDArray[np.float64]:
        """The columns as the rows of a matrix. Only a covariate may hold NaN, for a missing value.

        A covariate becomes two columns: its values with 0 for the missing, and 1 where it is missing. So no value is
        made up, and what a missing one says about the outcome is used too.
        """
        rows = [columns[name] for name in self.columns if name not in self.covariates]
        for name in self.covariates:
            missing = np.isnan(columns[name])
            rows += [np.where(missing, 0.0, columns[name]), missing]
        return np.array(rows, float)
