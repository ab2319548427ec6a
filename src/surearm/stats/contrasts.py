"""One arm against another within strata, by least squares, and how a grouping of the rows bears on that."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]
type Codes = NDArray[np.integer[Any]]


class Fit(NamedTuple):
    """`pulls` is each row's part in the error of the `lead`, and `noise` its part in the variance."""

    lead: float
    variance: float
    pulls: Floats
    noise: Floats
    size: float  # how many observations of a single arm would tell as much

    @property
    def score(self) -> float:
        return self.lead / math.sqrt(self.variance or 1e-300)


def dense(*keys: Codes) -> Codes:
    """Number the distinct combinations of the keys from 0."""
    joined = np.ravel_multi_index(keys, [int(key.max()) + 1 for key in keys]) if len(keys) > 1 else keys[0]
    if joined.max() > 4 * len(joined):
        return np.unique(joined, return_inverse=True)[1]
    return np.asarray((np.bincount(joined) > 0).cumsum()[joined] - 1)


def centred(values: Any, n: Floats, strata: Codes) -> Floats:
    return np.asarray(values - (np.bincount(strata, n * values) / np.bincount(strata, n))[strata])


def fit(own: Flags, n: Floats, means: Floats, m2: Floats, strata: Codes, margin: float) -> Fit:
    """The lead of the `own` rows over the others, less a margin. Without others, it is their mean."""
    alone = bool(own.all())
    weights, gaps = (np.ones(len(n)), means) if alone else (centred(own, n, strata), centred(means, n, strata))
    if not (size := float((n * weights**2).sum())):
        return Fit(0.0, math.inf, np.zeros(len(n)), np.zeros(len(n)), 0.0)
    lead, compared = float((n * weights * gaps).sum()) / size, weights != 0
    errors, total = gaps - lead * weights, n[compared].sum()
    fitted = 1 + (0 if alone else np.count_nonzero(np.bincount(strata, compared)))
    noise = (weights / size) ** 2 * (m2 + n * errors**2)
    variance = noise.sum() * total / (total - fitted) if total > fitted else math.inf
    return Fit(lead - margin, variance, n * weights * errors / size, noise, size)


def chi_square_score(value: float, mean: float, variance: float | None = None) -> float:
    """The normal score of a chi-square, or of a multiple of one with this variance (Wilson and Hilferty)."""
    if mean <= 0 or not (spread := (2 * mean if variance is None else variance) / (9 * mean**2)) > 0:
        return 0.0
    return (math.cbrt(value / mean) - 1 + spread) / math.sqrt(spread)


def imbalance(own: Flags, n: Floats, strata: Codes, values: Codes) -> tuple[float, float]:
    """Pearson's test that rows were dealt to the arms at random, whatever their values: its excess and its score.

    The score is far below 0 where the arms were given the same mix. Haldane's variance allows for rare values.
    """
    weights = centred(own, n, strata)
    gaps, sizes = np.bincount(values, n * weights), np.bincount(values, n)
    variances = np.bincount(values, n * (own - weights) * (1 - own + weights))
    if (used := (variances > 0) & (sizes > 1)).sum() < 2:
        return 0.0, 0.0
    value, mean = float((gaps[used] ** 2 / variances[used]).sum()), used.sum() - sizes[used].sum() / sizes.sum()
    variance = 2 * mean + (1 / variances[used] - 6 / sizes[used]).sum()
    return value - mean, chi_square_score(value, mean, variance)


def clustered(pulls: Floats, noise: Floats, n: Floats, clusters: Codes, ordered: bool) -> tuple[float, float, float]:
    """By what factor clusters raise the variance, the score of that, and the degrees of freedom that they leave.

    Of `ordered` clusters, only what sets one apart from its neighbours counts, and not a trend that runs through them.
    """
    sums, parts = np.bincount(clusters, pulls), np.bincount(clusters, noise)
    if not (plain := parts.sum()) or len(sums) < 2:
        return 1.0, 0.0, 1.0
    parts, squares = parts / plain, np.square(np.diff(sums)).sum() / 2 if ordered else np.square(sums).sum()
    factor, pairs = squares / plain * len(sums) / (len(sums) - 1), np.square(parts).sum()
    chance = 2 * (pairs - (np.square(noise / plain) / n).sum()) + ordered * pairs
    return factor, chi_square_score(factor, 1, chance), max(1.0, 1 / pairs - 1)
