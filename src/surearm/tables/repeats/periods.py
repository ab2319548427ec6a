"""The round or day that a table's number or date stands for."""

from collections.abc import Sequence
from datetime import date

from surearm.errors import InputError
from surearm.tables.repeats.ledger import Ledger, Standing


def is_numbered(now: Standing, first: str) -> bool:
    """Whether a table with this first label counts the experiment's own rounds. The first table told settles it."""
    if not first.isdigit() or any(map(str.isdigit, now.dates)):
        return False
    if not any(sheet.get("numbered") for sheet in now.sheets.values()):
        return 0 < int(first) <= now.round + 1
    if int(first) == 0:
        raise InputError("the tables so far counted from 1, and this one starts at 0")
    return True


def known_round(now: Standing, label: str, numbered: bool) -> int | None:
    return int(label) if numbered else now.dates.get(label)


def round_of(ledger: Ledger, label: str, numbered: bool) -> int:
    """A label that is new stands for the next round."""
    number = known_round(ledger.now, label, numbered)
    if number is None:
        alike = [_order(each) for each in ledger.now.dates if each.isdigit() == label.isdigit()]
        if alike and _order(label) < max(alike):
            raise InputError(f"{label} is earlier than rounds already told and is none of them; tell it with its round")
    return ledger.move_to(number, label)


def days_of(now: Standing, labels: Sequence[str], start: int | None, numbered: bool, by_user: bool) -> list[int]:
    """Days follow the calendar from the first one told, so a date that is missing is an empty day.

    `start` is the day of the first label, if the user gave it.
    """
    first = _position(labels[0])
    if now.dates:
        label, number = next(iter(now.dates.items()))
        if label.isdigit() != labels[0].isdigit():
            raise InputError(f"earlier tables called a day {label}, and this one {labels[0]}; name days in one way")
        given, start = start, number + first - _position(label)
        if start < 1:
            raise InputError(f"{labels[0]} is before day 1 of the experiment; leave out the rows from before then")
        if given not in (None, start):
            raise InputError(f"by the earlier tables {labels[0]} is day {start}, not day {given}")
    elif start is None and not numbered and now.spent and not by_user:
        raise InputError(f"earlier days were told without dates: say with --round which day {labels[0]} is")
    start = start or (first if numbered else 1)
    return [start + _position(label) - first for label in labels]


def _order(label: str) -> tuple[int, str]:
    return int(label) if label.isdigit() else 0, label


def _position(label: str) -> int:
    return int(label) if label.isdigit() else date.fromisoformat(label[:10]).toordinal()
