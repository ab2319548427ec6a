"""The round or day that a table's number or date stands for."""

from collections.abc import Collection, Sequence
from datetime import date

from surearm.errors import InputError
from surearm.experiment import commands
from surearm.experiment.journal import Journal
from surearm.experiment.state import State


def is_numbered(state: State, first: str) -> bool:
    """Whether a table with this first label counts the experiment's own rounds. The first table told settles it."""
    if not first.isdigit() or any(map(str.isdigit, state.sources.dates)):
        return False
    if not any(sheet.get("numbered") for sheet in state.sources.sheets.values()):
        return 0 < int(first) <= state.run.round + 1
    if int(first) == 0:
        raise InputError("the tables so far counted from 1, and this one starts at 0")
    return True


def known_round(state: State, label: str, numbered: bool) -> int | None:
    return int(label) if numbered else state.sources.dates.get(label)


def round_of(journal: Journal, label: str, numbered: bool) -> int:
    """A label that is new stands for the next round, and moving on to that closes a short one."""
    state = journal.state
    number = known_round(state, label, numbered)
    if number is None:
        alike = [_order(each) for each in state.sources.dates if each.isdigit() == label.isdigit()]
        if alike and _order(label) < max(alike):
            raise InputError(f"{label} is earlier than rounds already told and is none of them; tell it with its round")
        number = state.run.round + (not state.progress.open or any(told for _, told in state.counts().values()))
    if number == state.run.round + 1 and state.progress.open:
        commands.close(journal)
    if number > state.run.round and journal.state.progress.finished:
        raise InputError(f"the experiment finishes with round {state.run.round}; leave out the rows from {label} on")
    return number


def days_of(state: State, labels: Sequence[str], start: int | None, numbered: bool) -> list[int]:
    """Days follow the calendar from the first one told, so a date that is missing is an empty day.

    `start` is the day of the first label, if the user gave it.
    """
    first = _position(labels[0])
    if state.sources.dates:
        label, number = next(iter(state.sources.dates.items()))
        if label.isdigit() != labels[0].isdigit():
            raise InputError(f"earlier tables called a day {label}, and this one {labels[0]}; name days in one way")
        given, start = start, number + first - _position(label)
        if start < 1:
            raise InputError(f"{labels[0]} is before day 1 of the experiment; leave out the rows from before then")
        if given not in (None, start):
            raise InputError(f"by the earlier tables {labels[0]} is day {start}, not day {given}")
    elif start is None and not numbered and state.run.spent and state.design.user is None:
        raise InputError(f"earlier days were told without dates: say with --round which day {labels[0]} is")
    start = start or (first if numbered else 1)
    return [start + _position(label) - first for label in labels]


def reach_day(journal: Journal, day: int, days: Collection[int]) -> bool:
    """Close the days before this one of a table's `days`, and say whether it is part of the experiment.

    A stray date far ahead does not end the experiment.
    """
    last = journal.state.run.rounds
    if day > last and last not in days and journal.state.run.round < last:
        return False
    while day > journal.state.run.round and not journal.state.progress.finished:
        commands.close(journal) if journal.state.progress.open else commands.ask(journal)
    return day <= journal.state.run.round


def _order(label: str) -> tuple[int, str]:
    return int(label) if label.isdigit() else 0, label


def _position(label: str) -> int:
    return int(label) if label.isdigit() else date.fromisoformat(label[:10]).toordinal()
