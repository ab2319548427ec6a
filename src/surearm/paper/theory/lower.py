"""What no rule can beat: with one good arm and the rest short of the target, or with equally good arms.

Some results concern the family (13), in which any one arm may be the good one. The means do not say what the good
arm's mean would be if another took its place, so `otherwise` gives it. It defaults to the runner-up's mean or, with
one arm, to that arm's mirror image in the target.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr

from surearm.errors import InputError
from surearm.paper.theory import checks
from surearm.paper.theory.checks import MAX_RATIO, Floats
from surearm.paper.theory.problem import Problem, probability


@dataclass(frozen=True)
class LowerComplexities:
    """The two costs of equation 14, and what follows from them.

    Attributes:
        certify: h, the cost of showing that the good arm beats the target.
        search: S, the cost of finding it.
        exponent: the most that -log(failure) / budget can be in the limit, at the worst location (Theorem 2).
    """

    certify: float
    search: float
    exponent: float


def lower_complexities(problem: Problem, *, otherwise: float | None = None) -> LowerComplexities:
    """Return the costs of finding and of certifying the one good arm."""
    certify = (1 / problem.best) ** 2
    search = _search(problem, _family(problem, otherwise))
    return LowerComplexities(certify, search, 1 / (2 * max(certify, search)))


def budget_floor(problem: Problem, *, failure: float, otherwise: float | None = None) -> float:
    """Return the leading term of the budget that any rule needs (equation 17). It binds only as `failure` nears 0."""
    return checks.log_inverse(failure) / lower_complexities(problem, otherwise=otherwise).exponent


def failure_floor(problem: Problem, *, budget: float, beta: float | None = None, log: bool = False) -> float:
    """Return a lower bound on any rule's chance of failure on these very means (Proposition 1, equation 51).

    The bound holds for any positive `beta`, a distance in the data's units. By default the tightest is found.
    """
    return probability(_log_floor(problem, _only_effect(problem), budget, beta), log)


def worst_failure_floor(problem: Problem, *, budget: float, otherwise: float | None = None, log: bool = False) -> float:
    """Return a lower bound on any rule's chance of failure at the good arm's worst location (equation 50).

    A rule may do better than this on the means as given.
    """
    total = checks.budget(budget, problem.arms)
    shortfalls = _family(problem, otherwise)
    root = math.sqrt(total / (2 * _search(problem, shortfalls))) + math.sqrt(_stall_cost(problem, shortfalls).sum())
    return probability(-(root**2), log)


def has_one_good_arm(problem: Problem) -> bool:
    return problem.good_arms == 1 and bool(problem.effects.all())


def _only_effect(problem: Problem) -> float:
    effect = problem.best
    if not has_one_good_arm(problem):
        cause = f"{problem.good_arms:,} arms beat it" if problem.good_arms > 1 else "an arm is exactly at it"
        raise InputError(f"This lower bound needs one arm that beats the target and the rest short of it, but {cause}.")
    return effect


def _family(problem: Problem, otherwise: float | None) -> Floats:
    """Each arm's shortfall when it is not the good one (epsilon)."""
    shortfalls: Floats = abs(problem.effects)
    good = problem.effects == _only_effect(problem)
    if otherwise is not None:
        gap = problem.sign * (problem.target - checks.number("otherwise", otherwise))
        shortfalls[good] = _shortfall("otherwise", gap, problem.sigma)
    elif problem.arms > 1:
        shortfalls[good] = shortfalls[~good].min()
    return shortfalls


def _search(problem: Problem, shortfalls: Floats) -> float:
    return float(((1 / (problem.best + shortfalls)) ** 2).sum())


def equal_means_exponent(problem: Problem) -> float:
    """Return the limit of -log(failure) / budget, which is the same for every rule (equation 55)."""
    return _common_effect(problem) ** 2 / 2


def equal_means_failure_floor(
    problem: Problem, *, budget: float, beta: float | None = None, log: bool = False
) -> float:
    """Return a lower bound on any rule's chance of failure (equation 56). `beta` is as in `failure_floor`."""
    return probability(_log_floor(problem, _common_effect(problem), budget, beta), log)


def equal_means_failure_bound(problem: Problem, *, budget: float, log: bool = False) -> float:
    """Return an upper bound on any rule's chance of failure: the normal tail in equation 57, its tighter form."""
    effect, arms = _common_effect(problem), problem.arms
    total = checks.budget(budget, arms)
    needed = problem.threshold * math.sqrt(arms * (total + arms * problem.prior_weight)) - arms * problem.prior_sum
    return probability(log_ndtr((needed - effect * total) / math.sqrt(total)), log)


def has_equal_means(problem: Problem) -> bool:
    return bool(problem.effects.min() == problem.best)


def _common_effect(problem: Problem) -> float:
    if not has_equal_means(problem):
        raise InputError("This result needs every arm to have the same mean, but the means differ.")
    return problem.best


def _stall_cost(problem: Problem, shortfalls: ArrayLike) -> Floats:
    """-log p(x), where p(x) bounds from below the chance that an arm x short of the target never succeeds."""
    x = np.asarray(shortfalls, dtype=np.float64)
    first = problem.threshold * math.sqrt(1 + problem.prior_weight) - problem.prior_sum - 1
    with np.errstate(divide="ignore"):
        later = np.where(x < 0.35, np.log(-np.expm1(-2 * x)), np.log1p(-np.exp(-2 * x)))
    return np.asarray(-log_ndtr(first + x) - later)


def _shortfall(name: str, gap: float, sigma: float) -> float:
    if not 1 / MAX_RATIO <= gap / sigma <= MAX_RATIO:
        raise InputError(f"{name} must fall short of the target, by {1 / MAX_RATIO:g} to {MAX_RATIO:g} sigma.")
    return gap / sigma


def _log_floor(problem: Problem, effect: float, budget: float, beta: float | None) -> float:
    """Move the good arms, which share one effect, to `beta` short of the target. None finds the tightest `beta`.

    Every finite-budget lower bound shares this change of measure (equation 54). Distances in it are in sigmas.
    """
    scale = math.sqrt(checks.budget(budget, problem.arms) / 2)
    rest = _stall_cost(problem, -problem.effects[problem.effects < 0]).sum()

    def excess(log_beta: ArrayLike) -> Floats:
        moved = np.exp(np.asarray(log_beta, dtype=np.float64))
        return np.asarray(moved * scale + np.sqrt(rest + problem.good_arms * _stall_cost(problem, moved)))

    if beta is None:
        # Every beta gives a true bound, so a missed optimum could cost only tightness.
        grid = np.arange(-260.0, 10.0, 0.5)
        start = grid[excess(grid).argmin()]
        least = minimize_scalar(excess, bounds=(start - 0.5, start + 0.5), method="bounded").fun
    else:
        least = excess(math.log(_shortfall("beta", checks.positive("beta", beta), problem.sigma)))
    return -((effect * scale + float(least)) ** 2)
