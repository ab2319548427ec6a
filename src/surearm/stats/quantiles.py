"""Tails and quantiles. SciPy is slow to import, so it is loaded only where the normal distribution will not do."""

import math
from statistics import NormalDist

lazy from scipy.special import chdtrc, stdtrit

Z95 = NormalDist().inv_cdf(0.975)


def chance(score: float) -> float:
    """Phi."""
    return math.erfc(-score / math.sqrt(2)) / 2


def score_beyond(tail: float) -> float:
    """The normal score that is exceeded with this chance."""
    return -NormalDist().inv_cdf(tail)


def sidak(rate: float, tests: int) -> float:
    """The level for each of so many independent tests, at which any of them errs at this rate."""
    return -math.expm1(math.log1p(-rate) / tests)


def student(df: float) -> float:
    """The 97.5% point of Student's t."""
    return float(stdtrit(df, 0.975))


def chi_square_unlikely(value: float, df: float, level: float) -> bool:
    """Whether so large a chi-square has less than this chance, which is at most 0.1."""
    if value <= df + math.sqrt(2 * df):
        return False
    return bool(chdtrc(df, value) < level)
