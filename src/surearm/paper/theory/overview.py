"""Every result that applies to one set of means, gathered."""

import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, fields
from typing import Any

from surearm.paper.theory import checks, guarantees, lower
from surearm.paper.theory.guarantees import Separation
from surearm.paper.theory.problem import Complexities, Problem, complexities

_FUNCTIONS = vars(guarantees) | vars(lower)
_NO_LOWER_BOUND = "No lower bound applies: they need equal means, or one good arm and the rest short of the target."

Rows = Iterator[tuple[str, str]]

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
class LowerBounds(lower.LowerComplexities):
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
        flat = math.isinf(self.prior_sd)
        prior = "a flat prior" if flat else f"prior mean {self.prior_mean:g} and sd {self.prior_sd:g}"
        parts = [
            f"Arms {self.direction} the target of {self.target:g}: {self.good_arms:,} of {self.arms:,}. "
            f"Sigma {self.sigma:g}, delta {self.delta:g}, {prior}.\n"
            "These bounds are far too loose to plan with or to rank rules. For that, run `surearm plan`.\n"
            "Failure means no posterior success; a certificate asks for more.",
            "Complexities\n" + "\n".join(f"  {line}" for line in str(self.complexities).splitlines()),
            _table(f"Budget that is enough for a chance of failure of {self.failure:g}", _budgets(self)),
        ]
        if self.budget is not None:
            parts.append(_table(f"Chance of failure at a budget of {_count(self.budget)}", _chances(self)))
        parts.append(_table("As the budget grows (exponent: the limit of -log(failure) / budget)", _limits(self)))
        if not self.lower and not self.equal_means:
            parts.append(_NO_LOWER_BOUND)
        return "\n\n".join(parts)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def bounds(
    problem: Problem, *, budget: float | None = None, failure: float = 0.1, otherwise: float | None = None
) -> Bounds:
    """Gather the complexities, the budgets that are enough for `failure`, and the chances of failure at `budget`.

    Raises `InputError` if no arm beats the target. `otherwise` is as in `lower_complexities`.
    """
    hardness = complexities(problem)
    total = None if budget is None else checks.budget(budget, problem.arms)
    given = {"budget": total, "failure": checks.number("failure", failure), "otherwise": otherwise, "log": True}

    def call(formula: Callable[..., Any]) -> Any:
        """With those of the arguments that it takes."""
        taken = {name: given[name] for name in inspect.signature(formula).parameters if name in given}
        return None if "budget" in taken and total is None else formula(problem, **taken)

    def part(kind: Any, prefix: str, **known: float) -> Any:
        names = [field.name for field in fields(kind) if field.name not in known]
        return kind(**known, **{name: call(_FUNCTIONS[prefix + name.removeprefix("log_")]) for name in names})

    stated: dict[str, Any] = vars(problem) | given
    one_good = lower.has_one_good_arm(problem) or otherwise is not None
    return Bounds(
        **{field.name: stated[field.name] for field in fields(Bounds) if field.name in stated},
        complexities=hardness,
        htg=part(HtgBounds, "htg_"),
        uniform=part(UniformBounds, "uniform_"),
        sh=part(HalvingBounds, "sh_") if problem.arms > 1 else None,
        lower=part(LowerBounds, "", **vars(call(lower.lower_complexities))) if one_good else None,
        equal_means=part(EqualMeansBounds, "equal_means_") if lower.has_equal_means(problem) else None,
        separation=guarantees.separation(problem.arms) if guarantees.is_separating(problem) else None,
    )


def _budgets(result: Bounds) -> Rows:
    yield "HTG (12)", _count(result.htg.budget)
    yield "HTG, in closed form (Corollary 1)", _count(result.htg.explicit_budget)
    if result.sh:
        yield "sequential halving (68)", _count(result.sh.budget)
    yield "uniform (62)", _count(result.uniform.budget)
    yield "HTG is round-robin below (T_cut)", _count(result.htg.cutoff)
    yield "HTG's bound says nothing up to (T_0)", _count(result.htg.offset)


def _chances(result: Bounds) -> Rows:
    rows = [("HTG (Theorem 1)", "at most", result.htg.log_failure_bound)]
    if result.sh:
        rows.append(("sequential halving (Theorem 3)", "at most", result.sh.log_failure_bound))
    rows.append(("uniform (60)", "at most", result.uniform.log_failure_bound))
    rows.append(("uniform (59)", "exactly", result.uniform.log_failure))
    if result.lower:
        rows.append(("any rule (51)", "at least", result.lower.log_failure_floor))
        rows.append(("any rule, worst location (50)", "at least", result.lower.log_worst_failure_floor))
    if result.equal_means:
        rows.append(("any rule (56)", "at least", result.equal_means.log_failure_floor))
        rows.append(("any rule (57)", "at most", result.equal_means.log_failure_bound))
    return ((label, f"{relation} {_chance(value)}") for label, relation, value in rows if value is not None)


def _limits(result: Bounds) -> Rows:
    yield "exponent of uniform (20)", f"{result.uniform.exponent:.4g}"
    if result.equal_means:
        yield "exponent of any rule (55)", f"{result.equal_means.exponent:.4g}"
    if floors := result.lower:
        yield "cost to certify h, to search S (14)", f"{floors.certify:,.6g} and {floors.search:,.6g}"
        yield "exponent of any rule (Theorem 2)", f"at most {floors.exponent:.4g}, at the worst location"
        yield "budget that any rule needs (17)", f"{_count(floors.budget_floor)}, leading term only"
    if result.separation:
        yield "uniform's budget over HTG's (Theorem 4)", f"at least {result.separation.uniform_ratio:.3g}"
        yield "halving's budget over HTG's (Theorem 4)", f"at least {result.separation.sh_ratio:.3g}"


def _table(title: str, rows: Rows) -> str:
    return "\n".join([title, *(f"  {label:<41}{value}" for label, value in rows)])


def _count(value: float) -> str:
    return f"{value:,.0f}" if value < 1e15 else f"{value:.4g}"


def _chance(log_value: float) -> str:
    if log_value > -700:
        return f"{math.exp(log_value):.3g}"
    return f"10^{log_value / math.log(10):.6g}"
