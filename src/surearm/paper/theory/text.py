"""Bounds as text for a person."""

import math
from collections.abc import Iterator

lazy from surearm.paper.theory.overview import Bounds

Rows = Iterator[tuple[str, str]]


def describe(result: Bounds) -> str:
    flat = math.isinf(result.prior_sd)
    prior = "a flat prior" if flat else f"prior mean {result.prior_mean:g} and sd {result.prior_sd:g}"
    parts = [
        f"Arms {result.direction} the target of {result.target:g}: {result.good_arms:,} of {result.arms:,}. "
        f"Sigma {result.sigma:g}, delta {result.delta:g}, {prior}.\n"
        "These bounds are far too loose to plan with or to rank rules. For that, run `surearm plan`.\n"
        "Failure means no posterior success; a certificate asks for more.",
        "Complexities\n" + "\n".join(f"  {line}" for line in str(result.complexities).splitlines()),
        _table(f"Budget that is enough for a chance of failure of {result.failure:g}", _budgets(result)),
    ]
    if result.budget is not None:
        parts.append(_table(f"Chance of failure at a budget of {_count(result.budget)}", _chances(result)))
    parts.append(_table("As the budget grows (exponent: the limit of -log(failure) / budget)", _limits(result)))
    if not result.lower and not result.equal_means:
        parts.append("No lower bound applies: they need equal means, or one good arm and the rest short of the target.")
    return "\n\n".join(parts)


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
