"""Telling a table: several rounds at once, running totals, and rows that were told before.

A cell is one arm's observations in one round. No table may add to a cell what it already holds.
"""

import functools
from dataclasses import dataclass, field
from datetime import date
from time import time
from typing import Any

import numpy as np

from surearm.errors import InputError
from surearm.experiment import commands, ingest
from surearm.experiment.commands import Receipt
from surearm.experiment.events import Group, Told, key_of, sheet_of, standing_tells
from surearm.experiment.journal import Journal
from surearm.tables import Table

Cells = dict[tuple[int, str], Group]

_CHOOSE = "If it takes their place, tell it with --replace; if its rows are all new, with --add"


@dataclass
class Sheet:
    """One telling of a table. Its first event keeps `note`, under the key that all versions of it share."""

    journal: Journal
    table: Table
    key: str | None
    round: int | None
    cumulative: bool
    replace: bool
    add: bool
    note: dict[str, Any] = field(default_factory=dict)
    receipt: Receipt = Receipt(None, 0, 0)  # noqa: RUF009 - a tuple

    def tell(self) -> Receipt:
        """Without a key, a table that was told before is passed over."""
        journal, design, state = self.journal, self.journal.design, self.journal.state
        self._refuse_nonsense()
        self.digest = ingest.digest(self.table.digest, self.cumulative)
        if self.key is not None and (retry := commands.earlier(journal, self.key, self.digest)):
            return retry
        again = state.sources.seen.get(self.digest)
        if again and self.key is None and not (self.replace or self.add):
            return Receipt(again, 0, state.run.round, repeated=True)
        self.add = self.add or bool(again and not (self.replace or design.user or design.days))
        self.receipt = Receipt(None, 0, state.run.round)
        self.note = {
            "fingerprint": self.table.fingerprint,
            "missing": self.table.missing,
            "crossed": self.table.crossed,
        }
        self._check_unit()
        parts = list(ingest.of_table(design, state.catalogue, self.table))
        if self.cumulative:
            self._tell_totals(parts)
        elif design.items is not None:
            self._tell_items(parts)
        elif design.user is not None or any(label is not None for label, _ in parts):
            self._tell_rounds(parts)
        elif parts:
            self._tell_sheet(parts[0][1])
        commands.settle(journal)
        return self.receipt

    def _refuse_nonsense(self) -> None:
        design, labelled = self.journal.design, any(group.round is not None for group in self.table.groups)
        if self.replace + self.add + self.cumulative > 1:
            raise InputError("give only one of --replace, --add and --cumulative")
        if labelled and self.round is not None:
            raise InputError("name the rounds in a column or give one round, not both")
        if self.cumulative and (design.days or design.user):
            raise InputError(
                "running totals cannot be split into days: earlier users go on converting, and would be credited to a "
                "day with other shares. Export a row for each user, or for each arm and day, by the day on which users "
                "were first seen, and name that column with --round-column"
            )
        if design.user is not None and (self.add or self.round is not None):
            raise InputError("with user, each table is all the data so far and replaces the last: no --add or --round")
        if design.user is not None and not labelled and self.journal.state.run.round > 1:
            raise InputError("a user belongs to the round in which they were first seen: name it with --round-column")

    def _check_unit(self) -> None:
        """Without a unit in the design nothing is converted, so all tables must be in the same."""
        self.note["unit"] = unit = self.table.unit
        for key, sheet in self.journal.state.sources.sheets.items() if unit else ():
            if sheet["unit"] not in (None, unit):
                raise InputError(
                    f"this table is in {unit}, and the one told under {key!r} was in {sheet['unit']}. The design names "
                    "no unit (--unit) to convert them to"
                )

    def _cells(self, sheet: str | None = None) -> Cells:
        """What stands, of one sheet or of all tells."""
        cells: Cells = {}
        for number, told in standing_tells(self.journal.events()):
            for group in told.groups if sheet in (None, sheet_of(number, told)) else ():
                cell = told.round, group.arm
                cells[cell] = ingest.merged(cells[cell], group) if cell in cells else group
                self._holder = key_of(number, told)
        return cells

    def _record(self, groups: list[Group], number: int | None, label: str | None = None) -> None:
        if not groups:
            return
        first, design = not self.receipt.observations, self.journal.design
        told = Told(number or 0, time(), groups, digest=self.digest, marks=[self.digest])
        told.key, told.of = (self.key, None) if first else (None, self.receipt.key)
        told.sheet = self.note if first else {"key": self.note["key"]} if "key" in self.note else None
        told.date = label if label is not None and label != str(number) else None
        receipt = commands.tell(self.journal, told, restating=self.replace or bool(design.days or design.user))
        self.receipt = receipt._replace(observations=self.receipt.observations + receipt.observations)

    def _nothing_new(self) -> None:
        if not self.receipt.observations and hasattr(self, "_holder"):
            self.receipt = self.receipt._replace(key=self._holder, repeated=True)

    def _tell_sheet(self, groups: dict[str, Group]) -> None:
        """A table without rounds. A new version's rows stay in the rounds that had them, and the rest are new."""
        journal, state = self.journal, self.journal.state
        sheets = () if self.add else reversed(state.sources.sheets.items())
        repeated = [key for key, sheet in sheets if self.table.repeats(sheet["fingerprint"])]
        if repeated and not self.replace:
            raise InputError(f"this table repeats rows that were told under the key {repeated[0]!r}. {_CHOOSE}")
        if self.replace and (self.round is not None or not repeated):
            number = commands.reach(journal, self.round)
            if self.round is None and not any((number, arm) in self._cells() for arm in groups):
                raise InputError("this table repeats no earlier one: name the round that it replaces with --round")
            commands.retract(journal, None, [(number, arm) for arm in groups])
        elif self.replace:
            self._replace(repeated, groups)
            return
        self._record(list(groups.values()), self.round)

    def _replace(self, repeated: list[str], groups: dict[str, Group]) -> None:
        journal, design = self.journal, self.journal.design
        self.note["key"], owners = repeated[0], {key: self._cells(key) for key in repeated}
        old = [(number, group) for cells in owners.values() for (number, _), group in cells.items()]
        news: dict[int, list[Group]] = {}
        cells = [(number, group.arm) for number, group in old if group.arm not in groups]
        for arm, total in groups.items():
            own = [(number, group) for number, group in old if group.arm == arm]
            grown = total.n > sum(group.n for _, group in own) and not journal.state.course.finished
            target = (
                commands.reach(journal, None) if grown else max((n for n, _ in own), default=journal.state.run.round)
            )
            if own and ingest.same(functools.reduce(ingest.merged, (group for _, group in own)), total):
                continue
            if others := [group for number, group in own if number != target]:
                try:
                    total = ingest.since(design, functools.reduce(ingest.merged, others), total)
                except InputError:
                    raise InputError(
                        f"the earlier rows of arm {arm!r} changed too much to tell which round had which. Retract the "
                        "earlier tells, and tell the table with a --round-column"
                    ) from None
            cells.append((target, arm))
            news.setdefault(target, []).extend([total] * (total.n > 0))
        for key in owners if cells else ():
            commands.retract(journal, key, cells)
        for number in sorted(news):
            self._record(news[number], number)
        self._nothing_new()

    def _tell_rounds(self, parts: list[tuple[str | None, dict[str, Group]]]) -> None:
        """Days and users are restated as a matter of course. Otherwise that must be asked for."""
        journal, design = self.journal, self.journal.design
        restating, cells = self.replace or design.days or design.user, {} if self.add else self._cells()
        self.note["key"] = "users" if design.user else f"from {parts[0][0]}" if parts else None
        numbers = _day_numbers(journal, [label for label, _ in parts], cells) if design.days else None
        kept = set()
        for place, (label, groups) in enumerate(parts):
            number = 1 if label is None else numbers[place] if numbers else _round_of(journal, label)
            if numbers and not _day_is_reached(journal, number):
                break
            kept |= {(number, arm) for arm in groups}
            held = [arm for arm in groups if (number, arm) in cells]
            changed = [arm for arm in held if not ingest.same(cells[number, arm], groups[arm])]
            if changed and not restating:
                raise InputError(f"other rows of round {label} were told for arm {changed[0]!r}. {_CHOOSE}")
            if changed:
                commands.retract(journal, None, [(number, arm) for arm in changed])
            self._record([group for arm, group in groups.items() if arm in changed or arm not in held], number, label)
        if design.user is not None and (gone := cells.keys() - kept):
            if missing := {number for number, _ in gone} - {number for number, _ in kept}:
                raise InputError(
                    f"with user, each table is all the data so far, and this one has nothing of round {min(missing)}"
                )
            commands.retract(journal, None, sorted(gone))
        self._nothing_new()

    def _tell_items(self, parts: list[tuple[str | None, dict[str, Group]]]) -> None:
        """An item is known by its id, so one that was told before is passed over, or corrected where it stands."""
        journal, self.note["key"] = self.journal, "items"
        for label, groups in parts:
            news: list[Group] = []
            changes: dict[tuple[str, str], tuple[float, ...]] = {}
            for arm, group in groups.items():
                rows = dict(zip(group.items or (), zip(*group.values or (), strict=True), strict=True))
                held = journal.state.grades.values.get(arm, {})
                changes |= {(arm, i): row for i, row in rows.items() if i in held and tuple(held[i]) != row}
                news += self._of_rows(arm, {item: row for item, row in rows.items() if item not in held})
            if changes and not self.replace:
                arm, item = next(iter(changes))
                raise InputError(
                    f"arm {arm!r} already has another value for item {item!r}. To correct it, use --replace"
                )
            for (number, arm), cell in self._cells().items() if changes or not news else ():
                rows = dict(zip(cell.items or (), zip(*cell.values or (), strict=True), strict=True))
                if any((arm, item) in changes for item in rows):
                    commands.retract(journal, None, [(number, arm)])
                    self._record(self._of_rows(arm, {i: changes.get((arm, i), row) for i, row in rows.items()}), number)
            if news:
                self._record(news, self.round if label is None else _round_of(journal, label), label)
        self._nothing_new()

    def _of_rows(self, arm: str, rows: dict[str, tuple[float, ...]]) -> list[Group]:
        design = self.journal.design
        names = [question.metric.name for question in design.questions]
        columns = dict(zip(names, np.array(list(rows.values())).T, strict=False))
        return [ingest.of_items(design, self.journal.state.catalogue, arm, columns, rows)] if rows else []

    def _tell_totals(self, parts: list[tuple[str | None, dict[str, Group]]]) -> None:
        totals: dict[str, Group] = {}
        for (_, arm), group in self._cells().items():
            totals[arm] = ingest.merged(totals[arm], group) if arm in totals else group
        places = {(group.round, self.journal.design.find(group.arm)): group.where for group in self.table.groups}
        if len(places) < len(self.table.groups):
            raise InputError("running totals take one row for each arm and round, and an arm is spelled in two ways")
        for label, groups in parts:
            news = []
            for arm, total in groups.items():
                if arm in totals and total.n <= totals[arm].n and label != parts[-1][0]:
                    continue
                try:
                    new = ingest.since(self.journal.design, totals[arm], total) if arm in totals else total
                except InputError as error:
                    raise InputError(f"{places[label, arm]}, arm {arm!r}: {error}") from None
                totals[arm] = total
                news += [new] * (new.n > 0)
            if news:
                self._record(news, self.round if label is None else _round_of(self.journal, label), label)


def _position(label: str) -> int:
    return int(label) if label.isdigit() else date.fromisoformat(label[:10]).toordinal()


def _day_numbers(journal: Journal, labels: list[str | None], cells: Cells) -> list[int]:
    """Dates follow the calendar from the first one told, so a date that is missing is an empty day."""
    state, named = journal.state, [label or "1" for label in labels]
    if not named:
        return []
    first, told = _position(named[0]), max((number for number, _ in cells), default=0)
    if state.sources.dates:
        label, number = next(iter(state.sources.dates.items()))
        if label.isdigit() != named[0].isdigit():
            raise InputError(f"earlier tables called a day {label}, and this one {named[0]}; name days in one way")
        shift = number - _position(label)
    elif named[0].isdigit() and 0 < first <= max(told + 1, state.run.round + 1):
        shift = 0
    else:
        shift = (told + 1 if len(named) == 1 else 1) - first
    if first + shift < 1:
        raise InputError(f"{named[0]} is before the experiment's first day; leave out the rows from before it began")
    return [_position(label) + shift for label in named]


def _day_is_reached(journal: Journal, number: int) -> bool:
    """Users who were first seen after the experiment's last day are no part of it."""
    while number > journal.state.run.round and not journal.state.course.finished:
        commands.close(journal) if journal.state.course.open else commands.ask(journal)
    return number <= journal.state.run.round


def _round_of(journal: Journal, label: str) -> int:
    """The round that a table's number or date stands for. Moving on to the next one closes a short round.

    Numbers that do not start at a round of the experiment are taken like dates: each new one is the next round.
    """
    state = journal.state
    run, dates = state.run, state.sources.dates
    numbered = any(str(sheet.get("key", ""))[5:].isdigit() for sheet in state.sources.sheets.values())
    if label in dates:
        number = dates[label]
    elif label.isdigit() and not any(map(str.isdigit, dates)) and (numbered or 0 < int(label) <= run.round + 1):
        number = int(label)
        if number == 0:
            raise InputError("the rounds so far were counted from 1, and the table has a round 0")
    elif dates and (not label.isdigit() or not max(dates).isdigit()) and label < max(dates):
        raise InputError(f"{label} is earlier than dates already told and is none of them; tell it with its round")
    elif label.isdigit() and int(label) < max((int(each) for each in dates if each.isdigit()), default=0):
        raise InputError(f"{label} is earlier than rounds already told and is none of them; tell it with its round")
    else:
        number = run.round + (not state.course.open or any(told for _, told in state.counts().values()))
    if number == run.round + 1 and state.course.open:
        commands.close(journal)
    if number > run.round and journal.state.course.finished:
        raise InputError(f"the experiment finishes with round {run.round}; leave out the rows from {label} on")
    return number
