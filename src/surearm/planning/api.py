"""`plan`, `smallest_effect` and `most_arms`."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from surearm import checks
from surearm.design import Design
from surearm.errors import InputError
from surearm.limits import MAX_REPS
from surearm.planning import answers
from surearm.planning.assumption import Assumption, assume, check_baseline, from_text, replayed, share_with_good_arm
from surearm.planning.results import Answer, Plan
from surearm.planning.scenario import EXAMPLE, Scenario
from surearm.planning.trials import Effort, Work, metered
from surearm.rules.base import Rule
from surearm.simulation.api import noise_notes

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
    baseline: float | None = None,
    sigma: Any = None,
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
    baseline: the control's mean, for a scenario or a distribution.
    sigma: the simulated noise, as in `simulate`.
    rules: rules to set beside the design's own and uniform sampling.
    reps: the search scales with it, and `chance` is then exactly what `simulate` gives with as many.
    """
    work, baseline = _work(design, success, reps, seed, workers, executor), check_baseline(design, baseline)

    def case(assumed: Assumption) -> _Case:
        ceiling = share_with_good_arm(design, assumed.world, work.reps_for(design), work.seed)
        return _Case(
            assumed.text,
            assumed.notes,
            lambda each, effort: answers.least_budget(each, assumed.world, ceiling, effort),
        )

    if replay is None:
        stated = _means_or_effect(design, means, effect, baseline)
        cases = [case(assume(design, given, sigma, baseline)) for given in stated]
    elif any(each is not None for each in (means, effect, baseline, sigma)):
        raise InputError("a replay holds the means and the noise, so give no means, effect, baseline or sigma with it")
    else:
        cases = [case(replayed(design, replay))]
    return _solve("budget", design, cases, rules, work, given_budget=design.budget)


def smallest_effect(
    design: Design,
    scenario: Scenario | str | None = None,
    success: float = 0.9,
    *,
    baseline: float | None = None,
    sigma: Any = None,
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
    work, baseline = _work(design, success, reps, seed, workers, executor), check_baseline(design, baseline)
    _need_budget(design, "the smallest effect")
    shape = Scenario(1.0) if scenario is None else _only_scenario(scenario, "the smallest effect")

    def sized(effect: float, easy: bool = False) -> Scenario:
        found = replace(shape, better=effect)
        return found.eased(design, baseline) if easy else found

    def case(text: str, at: Callable[[float], Scenario]) -> _Case:
        return _Case(
            text,
            noise_notes(design, sigma, baseline),
            lambda each, effort: answers.smallest_effect(each, at, sigma, baseline, effort),
        )

    cases = [case(sized(1e-300).describe(design, baseline, "some way"), sized)]
    if scenario is None:
        cases.append(case("The rest are far behind: ten times as much worse.", partial(sized, easy=True)))
    return _solve("effect", design, cases, rules, work, relative=shape.relative or design.relative)


def most_arms(
    design: Design,
    scenario: Scenario | str | None = None,
    success: float = 0.9,
    *,
    effect: float | str | None = None,
    baseline: float | None = None,
    sigma: float | None = None,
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
    work, baseline = _work(design, success, reps, seed, workers, executor), check_baseline(design, baseline)
    _need_budget(design, "the most arms")
    sigma = None if sigma is None else checks.number("sigma", sigma, above=0)

    def case(given: Any) -> _Case:
        shape = replace(_only_scenario(given, "the most arms"), arms=None)
        return _Case(
            shape.describe(design, baseline),
            noise_notes(design, sigma, baseline),
            lambda each, effort: answers.most_arms(each, shape, sigma, baseline, effort),
        )

    cases = [case(given) for given in _means_or_effect(design, scenario, effect, baseline)]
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


def _means_or_effect(design: Design, means: Any, effect: Any, baseline: float | None) -> list[Any]:
    if (means is None) == (effect is None):
        raise InputError(f"give either an effect size, or the means (a scenario will do: {EXAMPLE!r}), but not both")
    if effect is None:
        return [means]
    hard = Scenario.hard(effect)
    return [hard, hard.eased(design, baseline)]


def _solve(sought: str, design: Design, cases: list[_Case], rules: Rules, work: Work, **fields: Any) -> Plan:
    if rules is None or isinstance(rules, str) or not isinstance(rules, Iterable):
        rules = [] if rules is None else [rules]
    designs: dict[str, Design] = {}
    for each in (design.replace(rule=rule) for rule in (design.rule, *rules, "uniform")):
        if designs.setdefault(each.allocation.name, each).allocation != each.allocation:
            raise InputError(f"two different rules are named {each.allocation.name!r}")
    plans = []
    with metered(len(cases) * len(designs)) as meter:
        for case in cases:
            found: dict[str, Answer] = {}
            for rule, each in designs.items():
                best = getattr(found[leader], sought) if (leader := _best(sought, found)) else None
                found[rule] = case.solve(each, Effort(work, meter, not found, best))
                meter.next_answer()
            plans.append(_assemble(sought, design, case, found, work.success, fields))
    return replace(plans[0], easy=plans[1]) if len(plans) > 1 else plans[0]


def _best(sought: str, found: dict[str, Answer]) -> str | None:
    reached = {rule: getattr(answer, sought) for rule, answer in found.items() if answer.chance}
    return (max if sought == "arms" else min)(reached, key=reached.__getitem__, default=None)


def _assemble(
    sought: str, design: Design, case: _Case, found: dict[str, Answer], success: float, fields: dict[str, Any]
) -> Plan:
    if sought == "budget" and (uniform := found["uniform"].budget):
        found = {rule: replace(a, saving=1 - a.budget / uniform) if a.budget else a for rule, a in found.items()}
    own = found[design.allocation.name]
    notes = [*own.design.notes, *(design.notes if sought == "budget" else []), *case.notes]
    if design.false_rate is None:
        notes.append("Nothing is calibrated, so a certificate is posterior success, which is no error rate.")
    if sought == "arms" and any(answer.arms == answers.MOST_ARMS for answer in found.values()):
        notes.append(f"The search stops at {answers.MOST_ARMS:,} arms; the budget may afford more.")
    return Plan(
        **vars(own),
        **fields,
        sought=sought,
        success=success,
        scenario=case.text,
        rules=found,
        best=_best(sought, found),
        notes=tuple(dict.fromkeys(notes)),
    )
