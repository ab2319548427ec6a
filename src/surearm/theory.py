"""The paper's complexities and bounds, in closed form. They are far too loose to plan with: use `surearm.plan`.

Failure means ending without posterior success. Equation numbers are those of arXiv:2610.20997.
Every function takes `target=0.0` and `direction="above"`. Those with `**options` also take `prior_mean=None`
(the target), `prior_sd=None` (sigma; `math.inf` is flat) and `delta=0.01`. `log=True` returns a natural logarithm.
"""

from surearm.paper.theory.complexity import Complexities as Complexities, complexities as complexities
from surearm.paper.theory.frequentist import confidence_bounds as confidence_bounds, p_values as p_values
from surearm.paper.theory.guarantees import (
    Separation as Separation,
    htg_budget as htg_budget,
    htg_cutoff as htg_cutoff,
    htg_explicit_budget as htg_explicit_budget,
    htg_failure_bound as htg_failure_bound,
    htg_offset as htg_offset,
    separation as separation,
    sh_budget as sh_budget,
    sh_failure_bound as sh_failure_bound,
    uniform_budget as uniform_budget,
    uniform_exponent as uniform_exponent,
    uniform_failure as uniform_failure,
    uniform_failure_bound as uniform_failure_bound,
)
from surearm.paper.theory.lower import (
    LowerComplexities as LowerComplexities,
    budget_floor as budget_floor,
    equal_means_exponent as equal_means_exponent,
    equal_means_failure_bound as equal_means_failure_bound,
    equal_means_failure_floor as equal_means_failure_floor,
    failure_floor as failure_floor,
    lower_complexities as lower_complexities,
    worst_failure_floor as worst_failure_floor,
)
from surearm.paper.theory.overview import Bounds as Bounds, bounds as bounds

__all__ = [name for name in dir() if not name.startswith("_")]
