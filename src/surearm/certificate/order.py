"""Dependence between measurements, where `run` knows the order in which they were made.

The scores take observations as independent. Where the order shows that they are not, the variance of a mean is raised
by the factor that it shows. Each test lets independent values pass nearly always, so that they cost next to nothing.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from surearm.core.state import Engine, Evidence
from surearm.stats.moments import Summary, merge_moments
from surearm.stats.quantiles import chi_square_unlikely

_PIECES = 16  # the most means kept of one call
_BLOCKS = 128  # and of one arm, whose blocks double in size when there are more
_SHOWN = 1.645  # standard errors, from which the dependence of neighbours is allowed for
_PLAIN = 3.1  # and from which it is named


def describe(values: NDArray[np.float64]) -> list[float]:
    """A call's order: the sum of squared steps, the first and last value, and the means of its pieces."""
    if len(values) == 1:
        return []
    steps, cuts = np.diff(values), _cuts(len(values))
    means = np.add.reduceat(values, cuts[:-1]) / np.diff(cuts)
    squares = np.einsum("i,i", steps, steps)  # `@` would wake the threads of BLAS for every call
    return [float(squares), float(values[0]), float(values[-1]), *means.tolist()]


def _cuts(n: int) -> list[int]:
    pieces = min(n, _PIECES)
    return [n * piece // pieces for piece in range(pieces + 1)]


@dataclass
class Series:
    """One arm's measurements in order."""

    n: int = 0
    mean: float = 0.0
    m2: float = 0.0
    calls: int = 0
    within: float = 0.0  # the part of `m2` that lies within calls
    steps: float = 0.0
    last: float = 0.0
    size: int = 1
    blocks: list[list[float]] = field(default_factory=list)  # [n, mean]

    def add(self, summary: Summary, order: Sequence[float]) -> None:
        n, mean, m2, _ = summary
        steps, first, last, *means = order or (0.0, mean, mean, mean)
        self.steps += steps + (first - self.last) ** 2 * (self.n > 0)
        self.last, self.calls, self.within = last, self.calls + 1, self.within + m2
        self.n, self.mean, self.m2, _ = merge_moments(self.n, self.mean, self.m2, 0.0, n, mean, m2, 0.0)
        cuts = _cuts(n) if n > 1 else (0, 1)
        for place, piece in enumerate(means):
            _extend(self.blocks, self.size, cuts[place + 1] - cuts[place], piece)
        while len(self.blocks) > _BLOCKS:
            self.size *= 2
            self.blocks = self._regrouped(self.size)

    def _regrouped(self, size: float) -> list[list[float]]:
        blocks: list[list[float]] = []
        for n, mean in self.blocks:
            _extend(blocks, size, n, mean)
        return blocks

    def correlation(self) -> float:
        """Of neighbours, by von Neumann's ratio. Its standard error is 1 / sqrt(n)."""
        return 1 - self.steps / (2 * self.m2) if self.m2 > 0 and self.n > 3 else 0.0

    def between(self, parts: int) -> tuple[float, int]:
        """The chi-square of the means of about so many stretches, and its degrees of freedom."""
        blocks = self._regrouped(max(4, self.n / parts))
        if self.m2 <= 0 or len(blocks) < 2:
            return 0.0, 0
        return sum(n * (mean - self.mean) ** 2 for n, mean in blocks) * (self.n - 1) / self.m2, len(blocks) - 1

    def inflation(self) -> float:
        """Against a fixed target: from the correlation of neighbours, unless slower swings show more than that."""
        found, rho = 1.0, self.correlation()
        if rho * math.sqrt(self.n) > _SHOWN:
            rho = min(rho + (1 + 3 * rho) / self.n, 1 - 1 / self.n)  # a sample shows a little too little
            found = (1 + rho) / (1 - rho)
        for parts in (64, 8):
            value, df = self.between(parts)
            if df and chi_square_unlikely(value / found, df, 0.001):
                found = value / df * (1 + 4 / df)  # as Student's t allows for a variance from few stretches
        return min(found, max(1.0, self.n))


def _extend(blocks: list[list[float]], size: float, n: float, mean: float) -> None:
    if blocks and blocks[-1][0] < size:
        block = blocks[-1]
        block[0] += n
        block[1] += (mean - block[1]) * n / block[0]
    else:
        blocks.append([n, mean])


def allow_for(engine: Engine, series: Mapping[int, Series]) -> None:
    """Set the `dependence` of each row of evidence whose order is known."""
    for row, known in series.items():
        claim, sample = engine.claims[row // len(engine.arms)], engine.evidence[row]
        if claim.within_rounds:
            control = series.get(claim.control, Series()), engine.evidence[claim.control]
            sample.dependence = _inflation_between_calls([(known, sample), control]) - 1
        else:
            sample.dependence = known.inflation() - 1
    leader, rows = engine.run.best, engine.race.rows
    for j in range(engine.run.arms) if rows and leader in series else ():
        pair = rows[len(engine.arms) + j]
        if j != leader and j in series:
            scattered = Evidence(m2=rows[leader].m2 + pair.m2, df=rows[leader].df + pair.df)
            pair.dependence = _inflation_between_calls([(series[leader], scattered), (series[j], rows[j])]) - 1


def _inflation_between_calls(pair: Sequence[tuple[Series, Evidence]]) -> float:
    """Against a control, calls take turns at random, so only their means need be independent."""
    m2, df = sum(own.m2 for _, own in pair), sum(own.df for _, own in pair)
    between, between_df = m2 - sum(s.within for s, _ in pair), df - sum(s.n - s.calls for s, _ in pair)
    if m2 <= 0 or between_df < 1:
        return 1.0
    ratio = between / between_df / (m2 / df)
    return ratio if ratio > 1 + _SHOWN * math.sqrt(2 / between_df) else 1.0


def is_ordered(series: Sequence[Series], level: float) -> bool:
    """Whether these arms' values plainly depend on their place in the order."""
    total = sum(each.n for each in series)
    if total and sum(each.n * each.correlation() for each in series) > _PLAIN * math.sqrt(total):
        return True
    for parts in (2, 8, 32):
        value, df = map(sum, zip((0.0, 0), *(each.between(parts) for each in series), strict=True))
        if df and chi_square_unlikely(value, df, level):
            return True
    return False
