"""The paper's complexities and bounds, in closed form. They are far too loose to plan with: use `surearm.plan`.

Failure means ending without posterior success. Equation numbers are those of arXiv:2610.20997.
Every function takes `target=0.0` and `direction="above"`. Those with `**options` also take `prior_mean=None`
(the target), `prior_sd=None` (sigma; `math.inf` is flat) and `delta=0.01`. `log=True` returns a natural logarithm.
"""

from surearm.paper.theory.complexity import Complexities, complexities
from surearm.paper.theory.frequentist import confidence_bounds, p_values
from surearm.paper.theory.guarantees import (
    Separation,
    htg_budget,
    htg_cutoff,
    htg_explicit_budget,
    htg_failure_bound,
    htg_offset,
    separation,
    sh_budget,
    sh_failure_bound,
    uniform_budget,
    uniform_exponent,
    uniform_failure,
    uniform_failure_bound,
)
from surearm.paper.theory.lower import (
    LowerComplexities,
    budget_floor,
    equal_means_exponent,
    equal_means_failure_bound,
    equal_means_failure_floor,
    failure_floor,
    lower_complexities,
    worst_failure_floor,
)
from surearm.paper.theory.overview import Bounds, bounds

__all__ = [
    "Bounds",
    "Complexities",
    "LowerComplexities",
    "Separation",
    "bounds",
    "budget_floor",
    "complexities",
    "confidence_bounds",
    "equal_means_exponent",
    "equal_means_failure_bound",
    "equal_means_failure_floor",
    "failure_floor",
    "htg_budget",
    "htg_cutoff",
    "htg_explicit_budget",
    "htg_failure_bound",
    "htg_offset",
    "lower_complexities",
    "p_values",
    "separation",
    "sh_budget",
    "sh_failure_bound",
    "uniform_budget",
    "uniform_exponent",
    "uniform_failure",
    "uniform_failure_bound",
    "worst_failure_floor",
]
