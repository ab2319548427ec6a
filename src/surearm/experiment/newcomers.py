"""Whether an arm may join, and the event that says it did."""

import math
from time import time
from typing import Any

from surearm import checks
from surearm.core.state import WEEK
from surearm.design import Design
from surearm.display import counted
from surearm.engine.joining import OPENING
from surearm.engine.start import places
from surearm.errors import InputError
from surearm.experiment import commands, judging
from surearm.experiment.events import Joined
from surearm.experiment.journal import Journal
from surearm.experiment.state import State, with_arm
from surearm.report.designs import amount


def add(journal: Journal, arm: Any, cost: float) -> None:
    state, design, run = journal.state, journal.design, journal.state.run
    (name,) = Design([arm]).arms
    cost = checks.number("cost", cost, above=0)
    if twins := [each for each in design.arms if each.strip().casefold() == name.strip().casefold()]:
        raise InputError(f"there is already an arm {twins[0]!r}; a dropped or changed arm needs a new name")
    if len(design.arms) == design.max_arms:
        raise InputError(
            f"there is no room for {name!r}: the experiment has all its {design.max_arms:,} arms (max_arms)"
        )
    if design.stop_early and design.false_rate is not None and not design.max_arms:
        raise InputError(
            "this experiment may stop early, and has reserved no room for more arms: that takes max_arms (--max-arms) "
            "when it is created"
        )
    if state.progress.finished and (state.corrections.unspent or commands.certified_arm(journal)):
        raise InputError(f"the experiment has finished, and its verdict stands; try {name!r} in a new one")
    grown = with_arm(design, name, cost)
    left = _left(state, grown)
    first = run.round + (not state.progress.open)
    calibration = None if run.round else judging.calibration(grown)
    journal.record(Joined(run.round, time(), name, cost, left, first))
    if calibration:
        journal.record(calibration)


def _left(state: State, grown: Design) -> float:
    """The part of the plan that is still to come, if that is enough for the newcomer."""
    run, name, budget = state.run, grown.arms[-1], grown.required_budget
    rounds = run.rounds - run.round
    if run.rounds and not rounds:
        raise InputError(f"too little is left for {name!r}: the last {'day' if run.daily else 'round'} has been issued")
    if grown.weekly and grown.false_rate is not None and rounds < WEEK:
        raise InputError(
            f"too little is left for {name!r}: a certificate takes every day of the week, and the test has only "
            f"{counted(rounds, 'more day')}"
        )
    if run.daily:
        return rounds / run.rounds
    owed = {} if run.last else state.owed()
    left = budget - state.spent - math.fsum(grown.price(arm) * n for arm, n in owed.items())
    rows = {arm: state.rows[arm] for arm in state.newcomers}
    waiting = [name, *(arm for arm, row in rows.items() if not (state.arms[row].count or state.is_dropped(row)))]
    opening = budget / (OPENING * places(grown))
    each = (max(price, min(opening, price * run.items)) for price in map(grown.price, waiting))
    needed = 2 * math.fsum(each)  # as much again, for the arms that it is measured beside
    if run.round and left < needed:
        raise InputError(
            f"too little is left for {name!r}: {amount(grown, max(0, left))} of the budget, where a fair trial of "
            f"{counted(len(waiting), 'new arm')} takes "
            f"{amount(grown, math.ceil(needed) if needed > 10 else needed)}"
        )
    return left / budget
