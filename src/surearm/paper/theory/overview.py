"""Every result that applies to one set of means, gathered."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from numpy.typing import ArrayLike

from surearm.paper.theory import checks, guarantees, lower
from surearm.paper.theory.complexity import Complexities, complexities_of
from surearm.paper.theory.guarantees import Separation
from surearm.paper.theory.problem import Options, Problem
from surearm.paper.theory.text import describe

# A field holds the value of the function it is named after: `Bounds.htg.offset` is `htg_offset`. Fields that start
# with `log_` are natural logarithms, and None without a budget.


@dataclass(frozen=True)
class HtgBounds:
    cutoff: int
    offset: float
    budget: int
    explicit_budget: int
    log_failure_bound: float | None


@dataclass(frozen=True)
class UniformBounds:
    exponent: float
    budget: int
    log_failure: float | None
    log_failure_bound: float | None


@dataclass(frozen=True)
class HalvingBounds:
    budget: int
    log_failure_bound: float | None


@dataclass(frozen=True)
class LowerBounds:
    certify: float
    search: float
    exponent: float
    budget_floor: float
    log_failure_floor: float | None
    log_worst_failure_floor: float | None


@dataclass(frozen=True)
class EqualMeansBounds:
    exponent: float
    log_failure_floor: float | None
    log_failure_bound: float | None


@dataclass(frozen=True)
class Bounds:
    """The inputs, then one part for each group of results. A part that does not apply to the means is None."""

    arms: int
    good_arms: int
    sigma: float
    target: float
    direction: str
    prior_mean: float
    prior_sd: float
    delta: float
    budget: int | None
    failure: float
    complexities: Complexities
    htg: HtgBounds
    uniform: UniformBounds
    sh: HalvingBounds | None
    lower: LowerBounds | None
    equal_means: EqualMeansBounds | None
    separation: Separation | None

    def to_dict(self) -> dict[str, Any]:
        """Return nested plain values for JSON. An infinite value, such as a flat prior's sd, becomes None."""
        return asdict(self, dict_factory=lambda items: {k: None if v == math.inf else v for k, v in items})

    def __str__(self) -> str:
        return describe(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def bounds(
    means: ArrayLike,
    sigma: float = 1.0,
    *,
    target: float = 0.0,
    direction: str = "above",
    prior_mean: float | None = None,
    prior_sd: float | None = None,
    delta: float = 0.01,
    budget: float | None = None,
    failure: float = 0.1,
    otherwise: float | None = None,
) -> Bounds:
    """Gather the complexities, the budgets that are enough for `failure`, and the chances of failure at `budget`.

    Raises `InputError` if no arm beats the target. `otherwise` is as in `lower_complexities`.
    """
    options = Options(target=target, direction=direction, prior_mean=prior_mean, prior_sd=prior_sd, delta=delta)
    values = checks.per_arm("means", means)
    problem = Problem.of(values, sigma, **options)
    total = None if budget is None else checks.budget(budget, problem.arms)

    def log_chance(function: Callable[..., float], **more: float | None) -> float | None:
        return None if total is None else function(values, sigma, budget=total, log=True, **options, **more)

    def enough(function: Callable[..., int]) -> int:
        return function(values, sigma, failure=failure, **options)

    sh = floors = equal = None
    if problem.arms > 1:
        sh = HalvingBounds(enough(guarantees.sh_budget), log_chance(guarantees.sh_failure_bound))
    if lower.has_one_good_arm(problem) or otherwise is not None:
        costs = lower.lower_complexities(values, sigma, target=target, direction=direction, otherwise=otherwise)
        floors = LowerBounds(
            costs.certify,
            costs.search,
            costs.exponent,
            lower.budget_floor(values, sigma, failure=failure, target=target, direction=direction, otherwise=otherwise),
            log_chance(lower.failure_floor),
            log_chance(lower.worst_failure_floor, otherwise=otherwise),
        )
    if lower.has_equal_means(problem):
        equal = EqualMeansBounds(
            lower.equal_means_exponent(values, sigma, target=target, direction=direction),
            log_chance(lower.equal_means_failure_floor),
            log_chance(lower.equal_means_failure_bound),
        )
    return Bounds(
        arms=problem.arms,
        good_arms=problem.good_arms,
        sigma=float(sigma),
        target=float(target),
        direction=direction,
        prior_mean=float(target if prior_mean is None else prior_mean),
        prior_sd=float(sigma if prior_sd is None else prior_sd),
        delta=float(delta),
        budget=total,
        failure=checks.number("failure", failure),
        complexities=complexities_of(problem),
        htg=HtgBounds(
            guarantees.htg_cutoff(values, sigma, **options),
            guarantees.htg_offset(values, sigma, **options),
            enough(guarantees.htg_budget),
            enough(guarantees.htg_explicit_budget),
            log_chance(guarantees.htg_failure_bound),
        ),
        uniform=UniformBounds(
            guarantees.uniform_exponent(values, sigma, target=target, direction=direction),
            enough(guarantees.uniform_budget),
            log_chance(guarantees.uniform_failure),
            log_chance(guarantees.uniform_failure_bound),
        ),
        sh=sh,
        lower=floors,
        equal_means=equal,
        separation=guarantees.separation(problem.arms) if guarantees.is_separating(problem) else None,
    )
