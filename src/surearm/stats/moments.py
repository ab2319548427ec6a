"""Groups of observations, reduced to counts and centred moments that can be merged."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Summary(NamedTuple):
    """`m2` and `m3` are sums of squared and cubed deviations from the mean; NaN where they were not reported."""

    n: int
    mean: float
    m2: float = 0.0
    m3: float = 0.0

    @classmethod
    def of_values(cls, values: NDArray[np.float64], counts: NDArray[np.int64] | None = None) -> Summary:
        """Summarise finite values, each seen once or `counts` times."""
        n = len(values) if counts is None else int(counts.sum())
        return cls(n, *map(float, _centred(values, values[0], n, counts, np.add.reduce, float)))

    @classmethod
    def of_successes(cls, n: int, successes: int) -> Summary:
        """Summarise `n` outcomes of 0 or 1."""
        rate = successes / n
        m2 = successes * (1 - rate)
        return cls(n, rate, m2, m2 * (1 - 2 * rate))

    @classmethod
    def of_statistics(cls, n: int, mean: float, sd: float | None, skew: float | None) -> Summary:
        """Take `sd` over n - 1, and `skew` as the plain moment ratio (SciPy's default)."""
        if n == 1 or sd == 0:
            return cls(n, mean)
        m2 = math.nan if sd is None else sd * sd * (n - 1)
        return cls(n, mean, m2, 0.0 if n == 2 else math.nan if skew is None else skew * m2 * math.sqrt(m2 / n))

    def merge(self, other: Summary) -> Summary:
        """Return the summary of both groups together."""
        return Summary(*merge_moments(*self, *other))


def _centred(
    values: Any, first: Any, n: Any, counts: Any, total: Callable[[Any], Any], spread: Callable[[Any], Any], *own: Any
) -> tuple[Any, Any, Any]:
    """Return the mean, m2 and m3. `total` sums over a group, and `spread` gives each row its group's number."""
    gaps = np.subtract(values, spread(first), dtype=float)  # so that equal values give a spread of exactly 0
    mean = total(gaps if counts is None else gaps * counts) / n
    gaps -= spread(mean)
    squares = gaps * gaps if counts is None else gaps * gaps * counts
    if own:
        return first + mean, total(squares + own[0]), total(gaps * (squares + 3 * own[0]) + own[1])
    return first + mean, total(squares), total(np.multiply(squares, gaps, out=gaps))


def summarise_groups(
    values: NDArray[np.float64], starts: NDArray[Any], counts: NDArray[Any] | None = None, *own: NDArray[np.float64]
) -> list[Summary]:
    """Summarise the runs of rows that begin at `starts`. Rows that are summaries come with their `own` m2 and m3."""
    sizes = np.diff(starts, append=len(values))
    total = partial(np.add.reduceat, indices=starts)
    n = sizes if counts is None else total(counts)
    found = _centred(values, values[starts], n, counts, total, lambda each: each.repeat(sizes), *own)
    return list(map(Summary, n.astype(np.int64).tolist(), *(column.tolist() for column in found), strict=True))


def merge_moments(
    n: int, mean: float, m2: float, m3: float, other_n: int, other_mean: float, other_m2: float, other_m3: float
) -> tuple[int, float, float, float]:
    """Chan's update. The simulator compiles this function too."""
    total = n + other_n
    share = other_n / total
    gap = other_mean - mean
    between = gap * gap * (n * share)
    m3 = m3 + other_m3 + gap * (between * (1.0 - 2.0 * share) + 3.0 * ((1.0 - share) * other_m2 - share * m2))
    return total, mean + gap * share, m2 + other_m2 + between, m3


class Joint(NamedTuple):
    """The same for several columns together: `m2[i, j]` and `m3[i, j, k]` sum products of their deviations."""

    n: int
    mean: NDArray[np.float64]
    m2: NDArray[np.float64]
    m3: NDArray[np.float64]

    @classmethod
    def of_values(cls, columns: NDArray[np.float64]) -> Joint:
        """Summarise finite values, given as a row for each column."""
        gaps = columns - columns[:, :1]  # so that equal values give a spread of exactly 0
        mean = gaps.mean(axis=1)
        gaps -= mean[:, None]
        cubes = np.array([(gaps * row) @ gaps.T for row in gaps])
        return cls(columns.shape[1], columns[:, 0] + mean, gaps @ gaps.T, cubes)

    def merge(self, other: Joint) -> Joint:
        n = self.n + other.n
        mean = self.mean + (other.mean - self.mean) * (other.n / n)
        m2, m3 = np.zeros_like(self.m2), np.zeros_like(self.m3)
        for part in (self, other):
            gap = part.mean - mean
            square, mixed = np.outer(gap, gap), np.multiply.outer(gap, part.m2)
            m2 += part.m2 + part.n * square
            m3 += part.m3 + mixed + mixed.transpose(1, 0, 2) + mixed.transpose(1, 2, 0)
            m3 += part.n * np.multiply.outer(gap, square)
        return Joint(n, mean, m2, m3)

    def combined(self, weights: NDArray[np.float64], offset: float = 0.0) -> Summary:
        """Return the summary of a weighted sum of the columns, plus `offset`."""
        m2 = float(weights @ self.m2 @ weights)
        if m2 <= 1e-12 * float(weights**2 @ self.m2.diagonal()):  # what cancels leaves only rounding error
            return Summary(self.n, float(weights @ self.mean) + offset)
        return Summary(self.n, float(weights @ self.mean) + offset, m2, float(self.m3 @ weights @ weights @ weights))


Moments = Summary | Joint
