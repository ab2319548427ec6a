"""`plan`, `smallest_effect` and `most_arms`."""

import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from surearm import checks
from surearm.design import Design
from surearm.errors import InputError
from surearm.limits import MAX_BUDGET, MAX_DAYS, MAX_REPS
from surearm.planning import answers
from surearm.planning.assumption import Assumption, Stated, assume, from_text, replayed
from surearm.planning.results import Answer, Plan
from surearm.planning.scenario import EXAMPLE, Scenario
from surearm.planning.trials import Effort, Meter, Work
from surearm.progress import progress
from surearm.rules.base import Rule
from surearm.simulation.worlds import by_metric

Rules = Iterable[str | Rule] | str | Rule | None


class _Case(NamedTuple):
    """One assumption about the means, and how to answer for a rule under it."""

    text: str
    notes: list[str]
    solve: Callable[[Design, Effort], Answer]


def plan(
    design: Design,
    means: Any = None,
    success: float = 0.9,
    *,
    effect: float | str | None = None,
    replay: Any = None,
    daily: float | None = None,
    baseline: float | None = None,
    sigma: Any = None,
    correlation: Any = None,
    guardrail_means: Mapping[str, Any] | None = None,
    rules: Rules = None,
    reps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Plan:
    """Find the least budget at which `certified_true` reaches `success`.

    means: the true means, in order or by name; a `Scenario` or its sentence; a distribution from which each
        repetition draws them, as `simulate` takes it or as text such as "normal(-0.1, 0.1)"; or a pilot table.
    effect: in place of `means`, how much better one arm is. The plan is for a hard scenario, and `.easy` an easy one.
    replay: in place of `means`, logged values to resample and take as the truth, as `replay` does.
    daily: the traffic of one day. The answer is then in `days`.
    baseline: the control's mean, for a scenario or a distribution. With no target either, where a scenario starts.
    sigma, correlation: as in `simulate`.
    guardrail_means: by metric, the true mean of all arms or of each. A pilot or a replay holds them itself.
    rules: rules to set beside the design's own and uniform sampling.
    reps: the search scales with it, and `chance` is then exactly what `simulate` gives with as many.
    """
    work = _work(design, success, reps, seed, workers, executor)
    stated = Stated.checked(design, baseline, sigma, correlation, guardrail_means)
    if design.guardrails and isinstance(means, Mapping) and design.metric.name in means:  # as `simulate` takes them
        others = by_metric(design, means)
        means = others.pop(design.metric.name)
        stated = replace(stated, guardrail_means={**stated.guardrail_means, **others})
    answer: Callable[..., Answer] = answers.least_budget
    fields: dict[str, Any] = {"given_budget": design.budget}
    if daily is not None:
        daily = checks.number("daily", daily, above=0, below=MAX_BUDGET / MAX_DAYS)
        design.replace(days=1, budget=max(1, math.floor(daily)))  # refuses what does not go with days
        answer = partial(answers.fewest_days, daily=daily)
        fields = {"daily": daily, "given_days": answers.given_days(design, daily)}

    def case(assumed: Assumption) -> _Case:
        ceiling = float(assumed.world.good_arms(design, work.reps_for(design), work.seed).any(axis=1).mean())
        return _Case(assumed.text, assumed.notes, partial(answer, world=assumed.world, ceiling=ceiling))

    if replay is None:
        cases = [case(assume(design, given, stated)) for given in _means_or_effect(design, means, effect, stated)]
    elif means is not None or effect is not None:
        raise InputError("a replay holds the means, so give no means or effect with it")
    else:
        cases = [case(replayed(design, replay, stated))]
    return _solve("budget" if daily is None else "days", design, cases, rules, work, **fields)


def smallest_effect(
    design: Design,
    scenario: Scenario | str | None = None,
    success: float = 0.9,
    *,
    baseline: float | None = None,
    sigma: Any = None,
    correlation: Any = None,
    guardrail_means: Mapping[str, Any] | None = None,
    rules: Rules = None,
    reps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Plan:
    """Find how much better the good arms must be for the design's budget to reach `success`.

    The scenario's other arms stay where it puts them. Without one, the plan is for a hard scenario, and `.easy` for
    an easy one. The other arguments are those of `plan`.
    """
    work = _work(design, success, reps, seed, workers, executor)
    stated = Stated.checked(design, baseline, sigma, correlation, guardrail_means)
    _need_budget(design, "the smallest effect")
    shape = Scenario(1.0) if scenario is None else _only_scenario(scenario, "the smallest effect")

    def sized(effect: float, easy: bool = False) -> Scenario:
        found = replace(shape, better=effect)
        return found.eased(design, stated.baseline) if easy else found

    def case(text: str, at: Callable[[float], Scenario]) -> _Case:
        return _Case(text, stated.notes(design), partial(answers.smallest_effect, scenario=at, stated=stated))

    cases = [case(sized(1e-300).describe(design, stated.baseline, "some way"), sized)]
    if scenario is None:
        cases.append(case("The rest are far behind: ten times as much worse.", partial(sized, easy=True)))
    return _solve("effect", design, cases, rules, work, relative=shape.relative or design.in_fractions)


def most_arms(
    design: Design,
    scenario: Scenario | str | None = None,
    success: float = 0.9,
    *,
    effect: float | str | None = None,
    baseline: float | None = None,
    sigma: Any = None,
    correlation: Any = None,
    guardrail_means: Mapping[str, Any] | None = None,
    rules: Rules = None,
    reps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Plan:
    """Find how many arms the design's budget can afford, the control included, and still reach `success`.

    The number of better arms stays as it is, and the rest grow in number; the design's own number does not matter.
    The other arguments are those of `plan`.
    """
    work = _work(design, success, reps, seed, workers, executor)
    stated = Stated.checked(design, baseline, sigma, correlation, guardrail_means)
    _need_budget(design, "the most arms")
    if design.costs is not None:
        raise InputError("costs name the arms, so their number cannot be sought: leave them out, or find the budget")
    for name, by_name in (("sigma", by_metric(design, sigma)), ("a guardrail's mean", stated.guardrail_means)):
        for value in (value for value in by_name.values() if value is not None):
            checks.number(f"{name}, one for all arms since their number is sought,", value)

    def case(given: Any) -> _Case:
        shape = replace(_only_scenario(given, "the most arms"), arms=None)
        solve = partial(answers.most_arms, scenario=shape, stated=stated)
        return _Case(shape.describe(design, stated.baseline), stated.notes(design), solve)

    cases = [case(given) for given in _means_or_effect(design, scenario, effect, stated)]
    return _solve("arms", design, cases, rules, work)


def _work(design: Any, success: Any, reps: Any, seed: Any, workers: Any, executor: Executor | None) -> Work:
    if not isinstance(design, Design):
        raise InputError(f"planning starts from a Design, such as Design(32), not {repr(design)[:80]}")
    success = checks.number("success, a chance such as 0.9,", success, above=0, below=1)
    if not 0.001 <= success <= 0.9999:
        raise InputError(f"a success outside 0.001 to 0.9999 is past the limit of what simulation can place: {success}")
    return Work(
        success,
        None if reps is None else checks.whole("reps", reps, 100, MAX_REPS),
        checks.whole("seed", seed, 0, 2**63 - 1),
        None if workers is None else checks.whole("workers", workers, 1, 1024),
        executor,
    )


def _need_budget(design: Design, question: str) -> None:
    if design.budget is None:
        raise InputError(f"{question} depends on the budget, so give one")


def _only_scenario(given: Any, question: str) -> Scenario:
    found = from_text(given)
    if not isinstance(found, Scenario):
        raise InputError(f"finding {question} takes a scenario such as {EXAMPLE!r}, not means or a pilot")
    return found


def _means_or_effect(design: Design, means: Any, effect: Any, stated: Stated) -> list[Any]:
    if (means is None) == (effect is None):
        raise InputError(f"give either an effect size, or the means (a scenario will do: {EXAMPLE!r}), but not both")
    if effect is None:
        return [means]
    hard = Scenario.hard(effect)
    return [hard, hard.eased(design, stated.baseline)]


def _solve(sought: str, design: Design, cases: list[_Case], rules: Rules, work: Work, **fields: Any) -> Plan:
    if rules is None or isinstance(rules, str) or not isinstance(rules, Iterable):
        rules = [] if rules is None else [rules]
    designs: dict[str, Design] = {}
    for each in (design.replace(rule=rule) for rule in (design.rule, *rules, "uniform")):
        if designs.setdefault(each.allocation.name, each).allocation != each.allocation:
            raise InputError(f"two different rules are named {each.allocation.name!r}")
    plans = []
    with progress("Planning", len(cases) * len(designs) + 1, steady=False) as advance:
        meter = Meter(advance)
        for case in cases:
            found: dict[str, Answer] = {}
            for rule, each in designs.items():
                best = getattr(found[leader], sought) if (leader := _best(sought, found)) else None
                found[rule] = case.solve(each, Effort(work, meter, not found, best))
                meter.next_answer()
            plans.append(_assemble(sought, design, case, found, work.success, fields))
        plans[0] = _with_looser_delta(plans[0], design, cases[0], Effort(work, meter, chosen=False))
    return replace(plans[0], easy=plans[1]) if len(plans) > 1 else plans[0]


def _with_looser_delta(plan: Plan, design: Design, case: _Case, effort: Effort) -> Plan:
    """With few arms, posterior success is rarer under the null than `false_rate` allows, and that costs budget."""
    rate = design.false_rate
    if plan.chance is None or rate is None or not design.delta < rate < 0.5 or design.rivalry:
        return plan
    if effort.work.bar(plan.design).value:
        return plan
    false = effort.work.null(plan.design).share_over(0.0, 20_000)
    if false > 0.8 * rate:
        return plan
    bare = design.replace(budget=None) if plan.sought == "budget" else design
    looser = case.solve(bare.replace(delta=rate), effort)
    return replace(plan, null_rate=false, looser=looser) if looser.chance else plan


def _best(sought: str, found: dict[str, Answer]) -> str | None:
    reached = {rule: getattr(answer, sought) for rule, answer in found.items() if answer.chance}
    return (max if sought == "arms" else min)(reached, key=reached.__getitem__, default=None)


def _assemble(
    sought: str, design: Design, case: _Case, found: dict[str, Answer], success: float, fields: dict[str, Any]
) -> Plan:
    if sought in ("budget", "days") and (uniform := found["uniform"].budget):
        found = {rule: replace(a, saving=1 - a.budget / uniform) if a.budget else a for rule, a in found.items()}
    chosen = found[design.allocation.name]
    notes = [*chosen.design.notes, *(design.notes if sought == "budget" else []), *case.notes]
    if sought == "days" and chosen.days and chosen.days % 7:
        notes.append("If people behave differently through the week, round the days up to whole weeks.")
    if design.false_rate is None:
        notes.append("Nothing is calibrated, so a certificate is posterior success, which is no error rate.")
    if sought == "arms" and any(answer.arms == answers.MOST_ARMS for answer in found.values()):
        notes.append(f"The search stops at {answers.MOST_ARMS:,} arms; the budget may afford more.")
    return Plan(
        **vars(chosen),
        **fields,
        sought=sought,
        success=success,
        scenario=case.text,
        rules=found,
        best=_best(sought, found),
        notes=tuple(dict.fromkeys(notes)),
    )
