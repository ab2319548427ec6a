"""The flat-prior posterior, read as a one-sided z-test (section 6.2). Here `means` are the observed means."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr

from surearm.errors import InputError
from surearm.paper.theory import checks
from surearm.paper.theory.checks import Floats
from surearm.paper.theory.problem import Problem


def p_values(
    means: ArrayLike,
    sigma: float = 1.0,
    *,
    counts: ArrayLike,
    target: float = 0.0,
    direction: str = "above",
    log: bool = False,
) -> Floats:
    """Return each arm's one-sided p-value against "it does not beat the target".

    Valid only for an arm and a count fixed before the data were seen: not after adaptive sampling, and not for the
    best of several arms. `counts` is one number for all arms, or one for each.
    """
    effects = Problem.of(means, sigma, needs_good_arm=False, target=target, direction=direction).effects
    scores = effects * np.sqrt(_counts(counts, effects.size))
    result: Floats = log_ndtr(-scores) if log else ndtr(-scores)
    return result


def confidence_bounds(
    means: ArrayLike, sigma: float = 1.0, *, counts: ArrayLike, direction: str = "above", delta: float = 0.01
) -> Floats:
    """Return each arm's one-sided 1 - delta confidence bound: a lower one for "above", an upper one for "below".

    Valid only at fixed counts, like `p_values`.
    """
    values = checks.per_arm("means", means)
    width = checks.threshold(delta) * checks.positive("sigma", sigma) / np.sqrt(_counts(counts, values.size))
    return values - checks.sign(direction) * width


def _counts(counts: ArrayLike, arms: int) -> Floats:
    values = np.full(arms, checks.number("counts", counts)) if np.isscalar(counts) else checks.per_arm("counts", counts)
    if values.size != arms:
        raise InputError(f"counts and means must have the same length, not {values.size:,} and {arms:,}.")
    bad = values[(values < 1) | (values % 1 != 0)]
    if bad.size:
        raise InputError(f"counts must be whole numbers, 1 or more, not {bad[0]:g}.")
    return values
