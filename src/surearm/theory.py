"""The paper's complexities and bounds, in closed form. They are far too loose to plan with: use `surearm.plan`.

Failure means ending without posterior success. Equation numbers are those of arXiv:2610.20997.
A `prior_mean` of None is the target, and a `prior_sd` of None is sigma; `math.inf` is flat.
`log=True` returns a natural logarithm.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from surearm.paper.theory import guarantees, lower, overview, problem
from surearm.paper.theory.guarantees import (
    Separation as Separation,
    confidence_bounds as confidence_bounds,
    separation as separation,
)
from surearm.paper.theory.lower import LowerComplexities as LowerComplexities
from surearm.paper.theory.overview import Bounds as Bounds
from surearm.paper.theory.problem import Complexities as Complexities


def _of_means[T](formula: Callable[..., T], *, prior: bool = True) -> Callable[..., T]:
    """The formula, with the arguments of a `Problem` in place of one: without `prior`, those up to `direction`."""
    shared = list(inspect.signature(problem.Problem).parameters.values())[: None if prior else 4]
    own = inspect.signature(formula)
    signature = own.replace(parameters=shared + list(own.parameters.values())[1:])

    @functools.wraps(formula, assigned=("__name__", "__qualname__", "__doc__"))
    def function(*args: Any, **kwargs: Any) -> T:
        given = signature.bind(*args, **kwargs).arguments
        return formula(problem.Problem(**{p.name: given.pop(p.name, p.default) for p in shared}), **given)

    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


bounds = _of_means(overview.bounds)
complexities = _of_means(problem.complexities, prior=False)
htg_budget = _of_means(guarantees.htg_budget)
htg_cutoff = _of_means(guarantees.htg_cutoff)
htg_explicit_budget = _of_means(guarantees.htg_explicit_budget)
htg_failure_bound = _of_means(guarantees.htg_failure_bound)
htg_offset = _of_means(guarantees.htg_offset)
p_values = _of_means(guarantees.p_values, prior=False)
sh_budget = _of_means(guarantees.sh_budget)
sh_failure_bound = _of_means(guarantees.sh_failure_bound)
uniform_budget = _of_means(guarantees.uniform_budget)
uniform_exponent = _of_means(guarantees.uniform_exponent, prior=False)
uniform_failure = _of_means(guarantees.uniform_failure)
uniform_failure_bound = _of_means(guarantees.uniform_failure_bound)
budget_floor = _of_means(lower.budget_floor, prior=False)
equal_means_exponent = _of_means(lower.equal_means_exponent, prior=False)
equal_means_failure_bound = _of_means(lower.equal_means_failure_bound)
equal_means_failure_floor = _of_means(lower.equal_means_failure_floor)
failure_floor = _of_means(lower.failure_floor)
lower_complexities = _of_means(lower.lower_complexities, prior=False)
worst_failure_floor = _of_means(lower.worst_failure_floor)

__all__ = [name for name in dir() if name[0] != "_" and "surearm" in getattr(globals()[name], "__module__", "")]
