"""True means that a pilot leaves plausible.

The arms' means are taken to come from one normal distribution, whose centre and width are uncertain too (Gelman's
hierarchical normal model). Draws from that posterior pull a lucky arm back towards the others. Rates are handled on
the arcsine scale, where their noise is the same at any level.
"""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from surearm import checks, tables
from surearm.design import Design
from surearm.errors import InputError
from surearm.simulation.worlds import Vector
from surearm.stats.moments import Summary

_BORROWED = 4  # degrees of freedom that each arm's variance takes from the pooled one


def is_pilot(given: Any) -> bool:
    if isinstance(given, str):
        return given == "-" or os.path.exists(given)
    if isinstance(given, Mapping):
        return any(isinstance(values, Iterable) and not isinstance(values, str) for values in given.values())
    return isinstance(given, tables.Table | os.PathLike) or hasattr(given, "columns")


@dataclass(frozen=True, eq=False)
class Pilot:
    """Called with a generator, draws all the means. `widths` is a grid, on which the next three fields are laid."""

    seen: Vector
    errors: Vector
    pooled: Vector  # 1 for the arms that share a distribution, 0 for the control
    widths: Vector
    cumulative: Vector
    centres: Vector
    centre_errors: Vector
    sd: Vector | None  # of one observation; None for rates
    observations: int

    def __call__(self, rng: np.random.Generator) -> Vector:
        i = self.cumulative.searchsorted(rng.random())
        centre = self.centres[i] + self.centre_errors[i] * rng.standard_normal()
        pull = self.pooled / (1 + (self.widths[i] / self.errors) ** 2)
        noise = self.errors * np.sqrt(1 - pull) * rng.standard_normal(len(pull))
        means: Vector = self.seen + pull * (centre - self.seen) + noise
        return np.sin(means.clip(0, math.pi / 2)) ** 2 if self.sd is None else means


def read_pilot(design: Design, source: Any, sigma: Vector | float | None) -> Pilot:
    """`sigma`, if given, is used in place of the pilot's own spread."""
    n, means, m2 = np.array([summary[:3] for summary in _summaries(design, source)], float).T
    sd = None
    if design.model.binary:
        seen, errors = np.arcsin(np.sqrt((n * means + 3 / 8) / (n + 3 / 4))), 0.5 / np.sqrt(n + 0.5)
    else:
        sd = _spreads(design, n, m2) if sigma is None else np.full(len(n), sigma)
        seen, errors = means, sd / np.sqrt(n)
    pooled = np.array([arm != design.control for arm in design.arms])
    scale = math.hypot(seen[pooled].std(), np.median(errors[pooled]))
    widths = scale * np.tan(np.pi / 2 * (np.arange(400) + 0.5) / 400)  # equally likely under a half-Cauchy prior
    fits = np.array([_given_width(seen[pooled], errors[pooled], width) for width in widths])
    cumulative = np.exp(fits[:, 0] - fits[:, 0].max()).cumsum()
    return Pilot(
        seen, errors, pooled * 1.0, widths, cumulative / cumulative[-1], fits[:, 1], fits[:, 2], sd, int(n.sum())
    )


def _given_width(seen: Vector, errors: Vector, width: float) -> tuple[float, float, float]:
    """The width's log likelihood, and the centre that goes with it, with its standard error."""
    weights = 1 / (errors**2 + width**2)
    centre = np.average(seen, weights=weights)
    likelihood = (np.log(weights).sum() - math.log(weights.sum()) - weights @ (seen - centre) ** 2) / 2
    return likelihood, centre, weights.sum() ** -0.5


def _summaries(design: Design, source: Any) -> list[Summary]:
    if isinstance(source, Mapping):
        source = _as_table(source)
    found: dict[str, Summary] = {}
    for group in (source if isinstance(source, tables.Table) else tables.read_table(source)).groups:
        if design.model.binary and not group.binary:
            place = group.first_nonbinary or group.where
            raise InputError(f"{place}: under the Bernoulli model a pilot holds 0s and 1s, or successes")
        try:
            arm = design.find(group.arm)
        except InputError as error:
            raise InputError(f"the pilot's arms must be the design's: {error}") from None
        if group.summary.n:
            found[arm] = found[arm].merge(group.summary) if arm in found else group.summary
    if missing := [arm for arm in design.arms if arm not in found]:
        raise InputError(f"the pilot has no observation of arm {missing[0]!r}")
    return [found[arm] for arm in design.arms]


def _as_table(logged: Mapping[Any, Any]) -> Any:
    """Values by arm, as `replay` takes them."""
    import pyarrow as pa

    values = [checks.numbers(f"the values of arm {arm!r}", each) for arm, each in logged.items()]
    arms = np.repeat(list(map(tables.arm_text, logged)), list(map(len, values)))
    return pa.table({"arm": arms, "value": np.concatenate(values)})


def _spreads(design: Design, n: Vector, m2: Vector) -> Vector:
    df, m2 = np.where(np.isnan(m2), 0, n - 1), np.nan_to_num(m2)
    if m2.any():
        return np.asarray(np.sqrt((m2 + _BORROWED * m2.sum() / df.sum()) / (df + _BORROWED)))
    known = getattr(design.model, "sigma", None)
    if known is None:
        raise InputError("the pilot shows no spread: it needs values that differ within an arm, an sd, or a sigma")
    return np.full(len(n), known)
