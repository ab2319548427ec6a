"""The questions, each answered for one rule."""

import bisect
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from surearm.design import Design
from surearm.limits import MAX_BUDGET, MAX_DAYS, MAX_ITEMS
from surearm.planning.assumption import Stated
from surearm.planning.results import Answer, Point
from surearm.planning.scenario import Scenario
from surearm.planning.search import Found, Stretch, search
from surearm.planning.trials import Effort, Measure, Trials, round_robin
from surearm.simulation.results import being_good
from surearm.simulation.worlds import World, by_metric, noise
from surearm.stats.intervals import Estimate

MOST_ARMS = 10_000  # where the search for the most arms stops
_MOST_GROWTH = 100  # and that for the size of a test set, as a multiple of the one at hand
_CURVE = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 5 / 6, 3 / 2, 2)


def least_budget(design: Design, effort: Effort, world: World, ceiling: float) -> Answer:
    """`ceiling` is the share of experiments that have a good arm at all.

    The search counts in the price of the cheapest arm, and ends where the whole test set is graded.
    """
    unit = design.price_unit

    def money(units: float) -> float:
        return units if design.costs is None else float(f"{units * unit:.15g}")

    def units(amount: float) -> int:
        return min(MAX_BUDGET - (unit != 1), math.ceil(amount / unit * (1 - 1e-14)))

    effort = replace(effort, best=effort.best and effort.best / unit)
    trials = Trials(lambda value: (design.replace(budget=money(value)), world), effort)
    span = Stretch(units(design.opening_cost), units(design.opening_cost * (design.item_count or MAX_BUDGET)))
    answer = _least(trials, span, units(design.least_budget), ceiling)
    low, high = (end and money(end) for end in (answer.low, answer.high))
    answer = replace(answer, low=low, high=high, curve=tuple(Point(money(at), chance) for at, chance in answer.curve))
    if answer.chance is None:
        answer = replace(answer, budget=None, design=design.replace(budget=None))
        if design.items is not None and ceiling > effort.work.success:
            answer = _with_items_needed(answer, _measured(trials, span.last).chance.value, world, effort)
    if design.budget is None or not ceiling:
        return answer
    return _with_given(answer, trials, design.budget if design.costs is None else design.budget / unit)


def fewest_days(design: Design, effort: Effort, world: World, ceiling: float, daily: float) -> Answer:
    trials = Trials(lambda days: (design.replace(days=days, budget=round(days * daily)), world), effort)
    answer = _least(trials, Stretch(1, MAX_DAYS), math.ceil(design.least_budget / daily), ceiling)
    if answer.chance is None:
        answer = replace(answer, budget=None, days=None, design=design)
    days = given_days(design, daily)
    return _with_given(answer, trials, days) if days and ceiling else answer


def given_days(design: Design, daily: float) -> int | None:
    """The design's own days, or those that its budget would take."""
    return design.days or (design.budget and math.ceil(design.budget / daily))


def _least(trials: Trials, span: Stretch, cut: int, ceiling: float) -> Answer:
    """Under `cut` the rule is round-robin, and the chance jumps there, so the two sides are searched apart."""
    ends = [(span.first, cut - 1), (cut, span.last)] if span.first < cut <= span.last else [(span.first, span.last)]
    design = trials.case(span.first)[0]
    for first, last in ends if ceiling > trials.work.success else ():
        stretch = Stretch(first, last, toothed=not (design.stop_early or design.days))  # looks and days blur teeth
        start = trials.effort.best or cut
        if found := (search if design.items is None else _before_peak)(trials, stretch, start):
            return _answer(trials, found, span, (cut - 1, cut))
    return _charted(design, trials.probes, reason=_why_none(trials, span, ceiling))


def _before_peak(trials: Trials, stretch: Stretch, start: float | None) -> Found | None:
    """Once good arms have had every item, more budget only raises the bar. So climb from where an arm can have all."""
    value = stretch.value(stretch.place(trials.case(stretch.first)[0].item_count or 1))
    goal, highest = trials.work.success, 0.0
    while (rough := trials.sketch(value)).high >= highest:
        trials.probes[value] = rough
        close = 2 * rough.high - rough.value > goal
        if rough.low > goal or (close and _measured(trials, value).chance.high >= goal):
            found = search(trials, replace(stretch, last=stretch.moved(value, 0.1)), start)
            return found or Found(value, value, value, _measured(trials, value))
        if value == stretch.last:
            break
        value, highest = stretch.moved(value, math.log(1.35 if rough.value > goal / 2 else 2)), max(highest, rough.low)
    return None


def _why_none(trials: Trials, span: Stretch, ceiling: float) -> str:
    good = being_good(trials.case(span.first)[0])
    if not ceiling:
        return f"No arm {good}, so no budget can earn a true certificate."
    if ceiling <= trials.work.success:
        return (
            f"Only about {100 * ceiling:.3g}% of experiments have an arm that {good}, and no budget has a "
            "better chance than that. Ask for a lower success."
        )
    earlier, last = trials.sketch(max(span.first, span.last // 100)), trials.sketch(span.last)
    if last.value > 0.2 and earlier.high >= last.low:
        return f"The chance levels off at about {last.value:.0%}, however large the budget."
    if span.last == MAX_DAYS:
        return f"It would take more than the limit of {MAX_DAYS:,} days, when the chance is about {last.value:.0%}."
    return f"The budget would be past the limit of {MAX_BUDGET:,}, where the chance is about {last.value:.0%}."


def _with_items_needed(answer: Answer, chance: float, world: World, effort: Effort) -> Answer:
    """How large a test set surely reaches the goal, given a budget that covers all of it."""
    design, size = answer.design, answer.design.item_count or 1
    most = max(size, min(MAX_ITEMS, _MOST_GROWTH * size, int(MAX_BUDGET * design.price_unit / design.opening_cost)))

    def case(items: float) -> tuple[Design, World]:
        return design.replace(items=items, budget=items * design.opening_cost), world

    found = search(Trials(case, replace(effort, chosen=False, best=None)), Stretch(size, most), 2 * size)
    reason = f"The test set is too small: with all of its {size:,} items graded, the chance is about {chance:.0%}."
    if found is None:
        return replace(answer, reason=f"{reason} Even {most:,} items would not do.")
    step = 10 ** max(0, len(str(found.high)) - 2)
    needed = step * math.ceil(max(size + 1, found.high) / step)
    return replace(answer, items_needed=needed, reason=f"{reason} It would need about {needed:,} items.")


def _measured(trials: Trials, value: float) -> Measure:
    return trials.measure(value, bar_reps=trials.care(value, behind=True).runs / 2, share=1 / 2)


def _with_given(answer: Answer, trials: Trials, value: float) -> Answer:
    given = _measured(trials, value)
    return replace(answer, given_chance=given.chance, given_spend=given.spend)


def smallest_effect(design: Design, effort: Effort, scenario: Callable[[float], Scenario], stated: Stated) -> Answer:
    trials = Trials(lambda effect: (design, stated.of_scenario(design, scenario(effect))), effort)
    if design.model.binary:
        largest = scenario(1.0).room(design, stated.baseline, 1)
    else:
        sd = noise(design, design.question, by_metric(design, stated.sigma).get(design.metric.name))
        largest = 1e3 * float(np.max(sd)) / scenario(1.0).unit(design, stated.baseline)
    stretch = Stretch(1e-4 * largest / math.sqrt(design.required_budget / design.price_unit), largest, whole=False)
    if trials.thorough(largest):
        effort.work.bar(design, math.inf)
    if found := search(trials, stretch, effort.best or 100 * stretch.first):
        return replace(_answer(trials, found, stretch), effect=found.value)
    return _too_small(trials, design, "for an effect of any size")


def _too_small(trials: Trials, design: Design, what: str) -> Answer:
    limit = "budget or test set" if design.items else "budget"
    guardrails = ", or the guardrails stand in the way" if design.guardrails else ""
    return _charted(design, trials.probes, reason=f"This {limit} is too small {what}{guardrails}.")


def most_arms(design: Design, effort: Effort, scenario: Scenario, stated: Stated) -> Answer:
    fewest = scenario.good + (design.control is not None)
    most = max(fewest, min(MOST_ARMS, design.required_budget // (design.days or 1)))

    def case(arms: float) -> tuple[Design, World]:
        sized = resized(design, int(arms))
        return sized, stated.of_scenario(sized, scenario)

    trials = Trials(case, effort)
    cut = fewest + bisect.bisect(range(fewest, most + 1), False, key=lambda arms: round_robin(resized(design, arms)))
    found = _from_fewest(trials, fewest, cut - 1) if cut > fewest else None
    if cut <= most and (found is None or 2 * found.value >= cut):
        found = _from_fewest(trials, cut, most) or found
    if found:
        return _answer(trials, found, Stretch(fewest, most), steps=(cut - 1, cut))
    return replace(_too_small(trials, design, "even for the better arms alone"), arms=None)


def _from_fewest(trials: Trials, fewest: int, most: int) -> Found | None:
    """Many arms are dear to simulate, so look no further up than is needed."""
    top = min(most, max(fewest, 4))
    while top < most and trials.sketch(top).high >= trials.work.success:
        top = min(most, 4 * top)
    return search(trials, Stretch(top, fewest), top)


def resized(design: Design, arms: int) -> Design:
    """The design with this many numbered arms, its control among them."""
    if design.control is None:
        return design.replace(arms=arms)
    others = [name for name in map(str, range(arms)) if name != design.control]
    return design.replace(arms=[design.control, *others[: arms - 1]])


def _answer(trials: Trials, found: Found, span: Stretch, steps: Iterable[int] = ()) -> Answer:
    design, there = trials.case(found.value)[0], found.measure
    values = {span.value(span.place(found.value * factor)) for factor in _CURVE}
    values |= {step for step in steps if min(values) <= step <= max(values)}
    chances = {value: trials.sketch(value) for value in sorted(values - {found.value})} | {found.value: there.chance}
    return _charted(design, chances, low=found.low, high=found.high, chance=there.chance, mean_spend=there.spend)


def _charted(design: Design, chances: dict[float, Estimate], **fields: Any) -> Answer:
    curve = tuple(Point(value, chances[value]) for value in sorted(chances))
    return Answer(design=design, budget=design.budget, arms=len(design.arms), days=design.days, curve=curve, **fields)
