"""What was spent, and what is still owed."""

import math

from surearm.design import Design
from surearm.display import counted
from surearm.report.designs import amount
from surearm.report.findings import Findings
from surearm.report.phrases import Facts, observation, roughly

_SHOWN = 10  # arms in a terminal


def spent_facts(result: Findings) -> Facts:
    design, observations = result.design, sum(result.counts.values())
    if result.fixed_split:
        items = f", on {counted(design.item_count, 'item')}" if design.item_count else ""
        yield "Data", f"{counted(observations, observation(design))} in {counted(len(design.arms), 'arm')}{items}."
        return
    said = _progress(design, result.spent, result.round, result.done, result.owed)
    if design.costs and result.done:
        said += f" That bought {counted(observations, 'observation')}."
    if design.item_count and result.arm:
        said += f" '{result.arm}' was tried on {result.ranked[0].n:,} of the {counted(design.item_count, 'item')}."
    if even := result.even_split:
        needed = amount(design, roughly(even))
        if design.days:
            needed = counted(math.ceil(roughly(even / result.spent * result.round)), "day")
        if design.item_count and even > design.item_count * math.fsum(map(design.price, design.arms)):
            needed += ", which is more than the test set allows"
        spare = even < result.spent and not design.stop_early
        said += " An effect this large did not need all that: an" if spare else " An"
        said += f" even split would have needed about {needed} (an estimate from the observed effect)."
    yield "Spent", said


def progress(design: Design, spent: float, round_number: int, done: bool, owed: dict[str, int]) -> str:
    return "Spent " + _progress(design, spent, round_number, done, owed)


def _progress(design: Design, spent: float, round_number: int, done: bool, owed: dict[str, int]) -> str:
    if design.days:
        data = counted(round(spent), observation(design))
        return f"{round_number:,} of {counted(design.days, 'day')}, with {data}{'' if done else ' so far'}."
    so_far = of_budget(design, spent) + ("" if design.costs else " observations")
    if done:
        return f"{so_far} in {counted(round_number, 'round')}."
    if not owed:
        look = ", which first checks whether to stop early" if design.stop_early and spent > 0 else ""
        return f"{so_far}. Nothing is owed: ask for the next round{look}."
    number = f"{round_number:,}" + (f" of at most {design.rounds:,}" if design.rounds else "")
    named = ", ".join(f"'{arm}' {n:,}" for arm, n in list(owed.items())[:_SHOWN])
    more = f", and {counted(len(owed) - _SHOWN, 'more arm')}" if len(owed) > _SHOWN else ""
    way_out = (
        " The budget is spent: `advance` closes the round and gives the verdict."
        if spent >= design.required_budget
        else ""
    )
    total = f"{sum(owed.values()):,}" + (" observations" if design.costs else "")
    return f"{so_far}. Round {number} is still owed {total}: {named}{more}.{way_out}"


def of_budget(design: Design, spent: float) -> str:
    budget = amount(design, design.required_budget)
    return f"{amount(design, spent)} of {'a budget of ' if design.costs else ''}{budget}"
