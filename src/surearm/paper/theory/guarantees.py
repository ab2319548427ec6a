"""What HTG, sequential halving, uniform sampling and a z-test guarantee, and the family that sets the rules apart."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr

from surearm.errors import InputError
from surearm.limits import MAX_ARMS
from surearm.paper.theory import checks
from surearm.paper.theory.checks import Floats
from surearm.paper.theory.problem import Problem, complexities, probability


def htg_cutoff(problem: Problem) -> int:
    """Return the budget below which HTG samples round-robin (T_cut). Only the number of means matters."""
    return 3 * problem.arms * max(math.ceil(problem.prior_weight), problem.halvings + 1)


def htg_offset(problem: Problem) -> float:
    """Return the budget at which the exponential decay of HTG's guarantee starts (T_0, equation 10)."""
    cutoff, delay, _ = _htg_terms(problem)
    return cutoff + delay


def htg_failure_bound(problem: Problem, *, budget: float, log: bool = False) -> float:
    """Return an upper bound on HTG's chance of failure (Theorem 1)."""
    total = checks.budget(budget, problem.arms)
    cutoff, delay, complexity = _htg_terms(problem)
    return probability(math.log(2 * problem.arms * total) - max(0, total - cutoff - delay) / (192 * complexity), log)


def htg_budget(problem: Problem, *, failure: float) -> int:
    """Return the least budget at which Theorem 1 holds HTG's chance of failure to `failure` (equation 12)."""
    level = checks.log_inverse(failure)
    cutoff, delay, complexity = _htg_terms(problem)
    # The right side of (12) grows with the budget, so iterating it from below stops at the least solution.
    tried, needed = 0, cutoff
    while needed > tried:
        tried = needed
        needed = cutoff + math.ceil(delay + 192 * complexity * (math.log(2 * problem.arms * tried) + level))
    return tried


def htg_explicit_budget(problem: Problem, *, failure: float) -> int:
    """Return the closed-form budget that is enough for HTG (Corollary 1). It is never below `htg_budget`."""
    cutoff, delay, complexity = _htg_terms(problem)
    level = max(1, math.log(768 * problem.arms * complexity) + checks.log_inverse(failure))
    return max(2 * cutoff + math.ceil(2 * delay), math.ceil(768 * complexity * level))


def _htg_terms(problem: Problem) -> tuple[int, float, float]:
    """T_cut, T_0 - T_cut and H_HTG. The first two stay apart because their sum can round the second away."""
    complexity = complexities(problem).htg
    return htg_cutoff(problem), 96 * problem.good_arms * problem.margin**2 * complexity, complexity


def sh_failure_bound(problem: Problem, *, budget: float, log: bool = False) -> float:
    """Return an upper bound on the chance of failure (Theorem 3 at its best radius); 1 where it says nothing."""
    total = checks.budget(budget, problem.arms)
    least, log_events, complexity = _sh_terms(problem)
    if total < least:
        return probability(0, log)
    radius = max(0, math.sqrt(total / (16 * complexity)) - problem.margin)
    return probability(log_events - radius**2 / 2, log)


def sh_budget(problem: Problem, *, failure: float) -> int:
    """Return the least budget at which Theorem 3 holds the chance of failure to `failure` (equations 65 and 68)."""
    least, log_events, complexity = _sh_terms(problem)
    radius = math.sqrt(2 * (log_events + checks.log_inverse(failure)))
    return max(least, math.floor(16 * complexity * (problem.margin + radius) ** 2) + 1)


def _sh_terms(problem: Problem) -> tuple[int, float, float]:
    """The least budget that the theorem covers, the log of its union bound, and H_SH."""
    if problem.arms < 2:
        raise InputError("Sequential halving needs at least 2 arms.")
    size = problem.arms * problem.halvings
    return math.ceil(2 * size * max(1, problem.prior_weight)), math.log(6 * size), complexities(problem).sh


def uniform_failure(problem: Problem, *, budget: float, log: bool = False) -> float:
    """Return the exact chance of failure (equation 59), whether or not any arm beats the target.

    Where the budget does not divide evenly, the first arms get one observation more.
    """
    each, spare = divmod(checks.budget(budget, problem.arms), problem.arms)
    counts = float(each) + (np.arange(problem.arms) < spare)
    needed = problem.threshold * np.sqrt(1 + problem.prior_weight / counts)
    expected = problem.effects * np.sqrt(counts) + problem.prior_sum / np.sqrt(counts)
    return probability(log_ndtr(needed - expected).sum(), log)


def uniform_failure_bound(problem: Problem, *, budget: float, log: bool = False) -> float:
    """Return an upper bound on the chance of failure (equation 60); 1 while the prior outweighs an arm's data."""
    best, each = problem.best, checks.budget(budget, problem.arms) // problem.arms
    if each < problem.prior_weight:
        return probability(0, log)
    return probability(-(max(0, best * math.sqrt(each) - problem.margin) ** 2) / 2, log)


def uniform_budget(problem: Problem, *, failure: float) -> int:
    """Return a budget that is enough to hold the chance of failure to `failure` (equation 62)."""
    each = ((problem.margin + math.sqrt(2 * checks.log_inverse(failure))) / problem.best) ** 2
    return problem.arms * math.ceil(max(1, problem.prior_weight, each))


def uniform_exponent(problem: Problem) -> float:
    """Return the limit of -log(failure) / budget (equation 20)."""
    return 1 / (2 * complexities(problem).pos)


def p_values(problem: Problem, *, counts: ArrayLike, log: bool = False) -> Floats:
    """Return each observed mean's one-sided p-value against "it does not beat the target" (section 6.2).

    Valid only for an arm and a count fixed before the data were seen: not after adaptive sampling, and not for the
    best of several arms. `counts` is one number for all arms, or one for each.
    """
    scores = problem.effects * np.sqrt(checks.counts(counts, problem.arms))
    return np.asarray(log_ndtr(-scores) if log else ndtr(-scores))


def confidence_bounds(
    means: ArrayLike, sigma: float = 1.0, *, counts: ArrayLike, direction: str = "above", delta: float = 0.01
) -> Floats:
    """Return each arm's one-sided 1 - delta confidence bound: a lower one for "above", an upper one for "below".

    Valid only at fixed counts, like `p_values`.
    """
    values = checks.per_arm("means", means)
    width = checks.threshold(delta) * checks.positive("sigma", sigma) / np.sqrt(checks.counts(counts, values.size))
    return values - checks.sign(direction) * width


@dataclass(frozen=True)
class Separation:
    """Limits as the chance of failure nears 0.

    Attributes:
        uniform: uniform sampling's budget over log(1 / failure), exactly.
        sh: the same for sequential halving, exactly.
        htg: an upper bound on the same for HTG.
        uniform_ratio: a lower bound on uniform sampling's budget over HTG's.
        sh_ratio: a lower bound on sequential halving's budget over HTG's.
    """

    uniform: float
    sh: float
    htg: float
    uniform_ratio: float
    sh_ratio: float


def separation(arms: int) -> Separation:
    """Compare the rules when one arm beats the target by sigma / arms and the rest are sigma short (Theorem 4).

    `arms` is a power of two, and the prior is centred on the target.
    """
    arms = checks.whole("arms", arms, limit=MAX_ARMS)
    if arms < 2 or arms.bit_count() != 1:
        raise InputError(f"arms must be a power of two, 2 or more, not {arms:,}.")
    uniform = 2.0 * arms**3
    sh = uniform * (arms - 1).bit_length() / (arms - 1)
    htg = 192.0 * (arms**2 + arms - 1)
    return Separation(uniform, sh, htg, uniform / htg, sh / htg)


def is_separating(problem: Problem) -> bool:
    arms = problem.arms
    if arms < 2 or arms.bit_count() != 1 or problem.prior_sum != 0:
        return False
    return np.allclose(np.sort(problem.effects), np.append(np.full(arms - 1, -1.0), 1 / arms), rtol=1e-9, atol=0)
