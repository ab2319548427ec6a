"""The three questions, each answered for one rule."""

import bisect
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

import numpy as np

from surearm.design import Design
from surearm.limits import MAX_BUDGET
from surearm.planning.results import Answer, Point
from surearm.planning.scenario import Scenario
from surearm.planning.search import Found, Stretch, search
from surearm.planning.trials import Effort, Trials, round_robin
from surearm.simulation.worlds import World, assumed_world

MOST_ARMS = 10_000  # where the search for the most arms stops
_CURVE = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 5 / 6, 3 / 2, 2)


def least_budget(design: Design, world: World, ceiling: float, effort: Effort) -> Answer:
    """`ceiling` is the share of experiments that have a good arm at all."""
    trials = Trials(cache(lambda budget: (design.replace(budget=budget), world)), effort)
    fewest, cut = len(design.arms), min(design.least_budget, MAX_BUDGET)
    ends = [(fewest, cut - 1), (cut, MAX_BUDGET)] if cut > fewest else [(fewest, MAX_BUDGET)]
    stretches = [Stretch(first, last, toothed=not design.stop_early) for first, last in ends]  # looks blur teeth
    start = effort.best or cut
    searches = (search(trials, each, start) for each in stretches if ceiling > effort.work.success)
    found = next(filter(None, searches), None)
    if found:
        answer = _answer(trials, found, Stretch(fewest, MAX_BUDGET), steps=(cut - 1, cut))
    else:
        answer = _no_answer(trials, design.replace(budget=None), _why_no_budget(trials, ceiling))
    if design.budget is None or not ceiling:
        return answer
    given = trials.measure(design.budget, bar_reps=trials.care(design.budget, behind=True).runs / 2)
    return replace(answer, given_chance=given.chance, given_spend=given.spend)


def _why_no_budget(trials: Trials, ceiling: float) -> str:
    if not ceiling:
        return "No arm beats the target, so no budget can earn a true certificate."
    if ceiling <= trials.work.success:
        return (
            f"Only about {100 * ceiling:.3g}% of experiments have an arm that beats the target, and no budget has a "
            "better chance than that. Ask for a lower success."
        )
    earlier, last = trials.sketch(MAX_BUDGET // 100), trials.sketch(MAX_BUDGET)
    if last.value > 0.2 and earlier.high >= last.low:
        return f"The chance levels off at about {last.value:.0%}, however large the budget."
    return f"The budget would be past the limit of {MAX_BUDGET:,}, where the chance is about {last.value:.0%}."


def smallest_effect(
    design: Design,
    scenario: Callable[[float], Scenario],
    sigma: object,
    baseline: float | None,
    effort: Effort,
) -> Answer:
    def case(effect: float) -> tuple[Design, World]:
        return design, assumed_world(design, scenario(effect).means(design, baseline), sigma)

    trials, shape = Trials(cache(case), effort), scenario(1.0)
    if design.model.binary:
        largest = shape.room(design, baseline, 1)
    else:
        noise = assumed_world(design, np.zeros(len(design.arms)), sigma).sd
        largest = 1e3 * float(np.max(noise)) / shape.unit(design, baseline)
    stretch = Stretch(1e-4 * largest / math.sqrt(design.required_budget), largest, whole=False)
    if trials.thorough(largest):
        effort.work.bar(design, math.inf)
    if found := search(trials, stretch, effort.best or 100 * stretch.first):
        return replace(_answer(trials, found, stretch), effect=found.value)
    return _no_answer(trials, design, "This budget is too small for an effect of any size.")


def most_arms(design: Design, scenario: Scenario, sigma: object, baseline: float | None, effort: Effort) -> Answer:
    fewest = scenario.good + (design.control is not None)
    most = max(fewest, min(MOST_ARMS, design.required_budget))

    def case(arms: float) -> tuple[Design, World]:
        sized = resized(design, int(arms))
        return sized, assumed_world(sized, scenario.means(sized, baseline), sigma)

    trials = Trials(cache(case), effort)
    cut = fewest + bisect.bisect(range(fewest, most + 1), False, key=lambda arms: round_robin(resized(design, arms)))
    found = _from_fewest(trials, fewest, cut - 1) if cut > fewest else None
    if cut <= most and (found is None or 2 * found.value >= cut):
        found = _from_fewest(trials, cut, most) or found
    if found:
        return _answer(trials, found, Stretch(fewest, most), steps=(cut - 1, cut))
    return replace(_no_answer(trials, design, "This budget is too small even for the better arms alone."), arms=None)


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
    design = trials.case(found.value)[0]
    values = {span.value(span.place(found.value * factor)) for factor in _CURVE}
    values |= {step for step in steps if min(values) <= step <= max(values)}
    chances = {value: trials.sketch(value) for value in sorted(values - {found.value})}
    chances[found.value] = found.measure.chance
    return Answer(
        design=design,
        budget=design.budget,
        arms=len(design.arms),
        low=found.low,
        high=found.high,
        chance=found.measure.chance,
        mean_spend=found.measure.spend,
        curve=tuple(Point(value, chances[value]) for value in sorted(chances)),
    )


def _no_answer(trials: Trials, design: Design, reason: str) -> Answer:
    curve = tuple(Point(value, trials.probes[value]) for value in sorted(trials.probes))
    return Answer(design=design, budget=design.budget, arms=len(design.arms), reason=reason, curve=curve)
