"""Timings that were taken a block at a time, and what they show about a level.

A machine's speed drifts, and a block cannot show how far the next one would lie from it. It does show how far its own
stretches lie apart, so the whole block is taken to be as uncertain as one of them. Where there are several blocks, each
is one observation.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import stdtr

from surearm.stats.moments import Summary
from surearm.stats.quantiles import score_beyond, student

_STRETCHES = 10  # of a block; benchmarks/blocks.py shows what that holds real false rates to
PROCESSES_DIFFER = 0.05  # the standard deviation of their speeds, as a fraction, where nothing shows less
_DRIFT = 0.25  # where a tool keeps no runs: about what those that do keep them show
_MAD_TO_SD = 1 / score_beyond(0.25)
_MAD_EFFICIENCY = 0.37
_TO_STAND_OUT = 6  # benchmarks, among which one that has no runs of its own can


class Level(NamedTuple):
    """A mean of `n` values, and the variance of that mean, which is NaN where nothing shows it.

    `drift` is the correlation of neighbouring stretches.
    """

    n: int
    mean: float
    variance: float
    df: float
    drift: float = _DRIFT


def level(blocks: Sequence[NDArray[np.float64]], least: float = 0.0) -> Level:
    """`least` is how much blocks are known to differ besides, which a single one cannot show."""
    if len(blocks) > 1:
        means = np.array([block.mean() for block in blocks])
        return Level(len(means), float(means.mean()), float(means.var(ddof=1)) / len(means), len(means) - 1, 0.0)
    means = np.array([stretch.mean() for stretch in np.array_split(blocks[0], min(len(blocks[0]), _STRETCHES))])
    if len(means) == 1:
        return Level(1, float(means[0]), math.nan, 0)
    variance = float(means.var(ddof=1))
    drift = 1 - float(np.mean(np.diff(means) ** 2)) / (2 * variance) if variance else 0.0  # von Neumann's ratio
    return Level(len(blocks[0]), float(blocks[0].mean()), variance + least**2, len(means) - 1, drift)


def scatter(gaps: NDArray[np.float64]) -> float:
    """The variance of the gaps between two arms in a suite, apart from the few benchmarks that really moved."""
    return float(_MAD_TO_SD * np.median(abs(gaps - np.median(gaps)))) ** 2 if len(gaps) > 2 else math.nan


def summaries(suites: Sequence[Sequence[Level]]) -> list[Summary]:
    """For each arm, the independent values that would show as much about its suite's mean as its blocks do.

    What differs from one process to the next shows in no block, but does in how the gaps between arms scatter.
    A scatter beyond what processes differ by is taken for real changes. Without runs, it is all there is to see.
    """
    means = np.array([[each.mean for each in suite] for suite in suites])
    size, gaps = means.shape[1], means[1:] - means[0]
    if all(each.n > 1 or (each.df and size < 3) for suite in suites for each in suite):
        least = max((scatter(each) / 2 for each in gaps), default=math.nan)
        return [_of_runs(suite, min(least, PROCESSES_DIFFER**2)) for suite in suites]
    if size == 1:
        return [Summary(1, float(mean)) for mean in means[:, 0]]
    variance = gaps.var(axis=1, ddof=1).max() / 2 if len(gaps) else means.var(ddof=1)
    return [_summary(size, mean, _of_mean(float(variance), size, _DRIFT)) for mean in means.mean(axis=1)]


def _of_runs(suite: Sequence[Level], least: float) -> Summary:
    _, mean, variance, _, drift = np.mean(suite, axis=0)
    n, widened = sum(max(each.n, int(each.df) + 1) for each in suite), float(np.fmax(variance, least))
    if variance:
        df = (variance * len(suite)) ** 2 / sum(each.variance**2 / each.df for each in suite)  # Satterthwaite's
        widened *= (student(2 * df) / student(2 * (n - 1))) ** 2
    return _summary(n, mean, _of_mean(widened, len(suite), max(0.0, drift)))


def _of_mean(variance: float, size: int, drift: float) -> float:
    """Blocks that ran one after another share their drift, which no number of them averages out."""
    return variance * (drift + (1 - drift) / size)


def _summary(n: int, mean: float, variance: float) -> Summary:
    return Summary(n, float(mean), float(variance) * n * (n - 1), 0.0)


def clearly_higher(suite: Sequence[Level], others: Sequence[Level], rate: float) -> list[int]:
    """The benchmarks whose log is above the other arm's, the furthest first. Any is there by chance at this rate.

    A benchmark's own runs must show it. One that has a single figure may stand out from the other gaps instead.
    """
    gaps = np.array([own.mean - other.mean for own, other in zip(suite, others, strict=True)])
    typical, middle, chances = scatter(gaps), float(np.median(gaps)), []
    for gap, own, other in zip(gaps, suite, others, strict=True):
        variance, chance = own.variance + other.variance, 1.0
        if variance > 0:
            df = variance**2 / (own.variance**2 / own.df + other.variance**2 / other.df)
            chance = stdtr(df, -gap / math.sqrt(max(variance, min(typical, PROCESSES_DIFFER**2))))
        if not (variance > 0 and own.n > 1) and len(gaps) >= _TO_STAND_OUT and gap > middle:
            apart = (gap - middle) / math.sqrt(typical) if typical else math.inf
            chance = min(chance, stdtr(_MAD_EFFICIENCY * len(gaps), -apart))
        chances.append(chance)
    found = [place for place, chance in enumerate(chances) if gaps[place] > 0 and chance < rate / len(gaps)]
    return sorted(found, key=lambda place: -gaps[place])
