"""Estimates with their 95% intervals."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surearm.stats.quantiles import Z95


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of_share(cls, hits: NDArray[np.bool_]) -> Estimate:
        """The share of repetitions, with Wilson's interval."""
        return cls.of_rate(float(hits.mean()), len(hits))

    @classmethod
    def of_rate(cls, share: float, n: int) -> Estimate:
        pull = Z95**2 / n
        centre = (share + pull / 2) / (1 + pull)
        reach = Z95 * math.sqrt(share * (1 - share) / n + pull / (4 * n)) / (1 + pull)
        return cls(share, max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach)))

    @classmethod
    def of_mean(cls, values: NDArray[Any]) -> Estimate:
        return cls.around(float(values.mean()), Z95 * float(values.std()) / math.sqrt(max(1, len(values) - 1)))

    @classmethod
    def around(cls, value: float, reach: float) -> Estimate:
        return cls(value, value - reach, value + reach)

    def to_dict(self) -> dict[str, float | None]:
        """An end that the data do not limit is None, since JSON has no infinity."""
        return {name: value if math.isfinite(value) else None for name, value in asdict(self).items()}

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"
