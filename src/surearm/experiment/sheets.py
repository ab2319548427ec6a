"""Telling a table: several rounds at once, running totals, and rows that were told before.

A cell is one arm's observations in one round. No table may add to a cell what it already holds. A sheet is a table in
all its versions, which share the key of the first.
"""

import functools
import itertools
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from time import time
from typing import Any, NamedTuple

import numpy as np

from surearm.errors import InputError
from surearm.experiment import commands, ingest, periods, versions
from surearm.experiment.commands import Receipt
from surearm.experiment.events import Observations, Told, key_of, sheet_of, standing_tells
from surearm.experiment.journal import Journal
from surearm.experiment.state import Sources
from surearm.experiment.versions import Cell, Cells
from surearm.tables import Table

Parts = list[tuple[str | None, dict[str, Observations]]]

_CHOOSE = "If it takes their place, tell it with --replace; if its rows are all new, with --add"
_LEAST_RESTATED = 0.75  # of a day's observations: late data does not make a day shrink
RUNNING_TOTALS = (
    "running totals cannot be split into days: earlier users go on converting, and would be credited to a day with "
    "other shares. Export a row for each user, or for each arm and day, by the day on which users were first seen, "
    "and name that column with --round-column"
)


class TableReceipt(Receipt):
    """Also says what else the telling did. `notes` has that in sentences, after what the reader decided."""

    skipped = 0  # rows without a value
    replaced = 0  # observations that no longer count
    restated: tuple[int, ...] = ()  # the rounds that those were in
    left_out = 0  # observations from after the last day
    notes: tuple[str, ...] = ()
    period = "round"
    unchanged = False  # the table was compared with what stands, and not just known by its content or key

    def __str__(self) -> str:
        said = super().__str__().replace("up to round", f"up to {self.period}", 1)
        if self.unchanged:
            said = "Nothing in this table is new or changed, so it had no effect."
        return " ".join([said] * bool(self.observations or not self.replaced) + list(self.notes))


class _Held(NamedTuple):
    """What one earlier tell has in one cell."""

    cell: Cell
    key: str
    sheet: str
    group: Observations


class Sheet:
    """One telling of a table. Its first event keeps `note`, which describes this version of the sheet."""

    def __init__(
        self,
        journal: Journal,
        table: Table,
        *,
        key: str | None,
        number: int | None,
        cumulative: bool,
        replace: bool,
        add: bool,
    ) -> None:
        self.journal, self.design, self.table = journal, journal.design, table
        self.key, self.round, self.cumulative, self.replace, self.add = key, number, cumulative, replace, add
        self.digest = ingest.digest(table.digest, cumulative)
        self.note: dict[str, Any] = {"missing": table.missing, "crossed": table.crossed, "unit": table.unit}
        self.receipt = Receipt(None, 0, journal.state.run.round)
        self.period = "day" if self.design.days else "round"
        self.restated: Counter[int] = Counter()
        self.left_out, self.said = 0, list(table.notes)

    def tell(self) -> TableReceipt:
        """Without a key, a table that was told before is passed over."""
        journal, design = self.journal, self.design
        parts = list(ingest.of_table(design, journal.state.catalogue, self.table))
        first = parts[0][0] if parts else None
        labelled = first is not None
        self._refuse_nonsense(labelled)
        if self.key is not None and (retry := commands.earlier(journal, self.key, self.digest)):
            return TableReceipt(*retry)
        if again := journal.state.sources.seen.get(self.digest) or self._unprinted_twin(parts):
            if self.key is None and not (self.replace or self.add):
                return TableReceipt(again, 0, journal.state.run.round, repeated=True)
            self.add = self.add or not (self.replace or design.user or (design.days and labelled))
        self.note["numbered"] = periods.is_numbered(journal.state, first or "") and self.round is None
        self.note["fingerprint"] = None if design.user or design.items else self.table.fingerprint
        if self.cumulative:
            self._tell_totals(parts)
        elif design.items is not None:
            self._tell_items(parts)
        elif design.user is not None or labelled:
            self._tell_rounds(parts)
        else:
            self._tell_sheet(parts[0][1] if parts else {})
        self._close_note()
        commands.settle(journal)
        return self._full_receipt()

    def _refuse_nonsense(self, labelled: bool) -> None:
        design, state, unit = self.design, self.journal.state, self.table.unit
        if self.replace + self.add + self.cumulative > 1:
            raise InputError("give only one of --replace, --add and --cumulative")
        if labelled and self.round is not None and not design.days:
            raise InputError("name the rounds in a column or give one round, not both")
        if design.user is not None and (self.add or (self.round or 1) > 1 > labelled):
            raise InputError("with user, each table is all the data so far and replaces the last: no --add or --round")
        if design.user is not None and not labelled and state.run.round > 1:
            raise InputError(
                f"a user belongs to the {self.period} on which they were first seen: name that with --round-column"
            )
        for key, sheet in state.sources.sheets.items() if unit else ():
            if sheet["unit"] not in (None, unit):
                raise InputError(
                    f"this table is in {unit}, and the one told under {key!r} was in {sheet['unit']}. The design names "
                    "no unit (--unit) to convert them to"
                )

    # What was told before, and how it is changed.

    @functools.cached_property
    def held(self) -> list[_Held]:
        """What stood before this telling. It takes the whole log, so a table that is plainly new does without."""
        return [
            _Held((told.round, group.arm), key_of(number, told), sheet_of(number, told), group)
            for number, told in standing_tells(self.journal.events())
            for group in told.groups
        ]

    def _repeated_sheets(self) -> list[str]:
        sources = self.journal.state.sources
        prints = {key: sheet["fingerprint"] for key, sheet in reversed(sources.sheets.items())}
        found = [key for key, each in prints.items() if each and self.table.repeats(each)]
        return found + [
            key
            for key in unprinted(sources)
            if versions.begins_with(self.design, self.table, _cells(each for each in self.held if each.sheet == key))
        ]

    def _unprinted_twin(self, parts: Parts) -> str | None:
        """The key of a table with just these moments. Counts of 0 and 1 can agree by chance, unless rounds do too."""
        state = self.journal.state
        if not (keys := unprinted(state.sources)):
            return None
        numbered = bool(parts) and periods.is_numbered(state, parts[0][0] or "")
        rounds = {label: periods.known_round(state, label, numbered) for label, _ in parts if label}
        groups = [(label, group) for label, own in parts for group in own.values()]
        telling = any(not row.binary and row.summary.m2 > 0 for row in self.table.groups)
        for key in keys if groups and (telling or rounds) else ():
            own = _cells(each for each in self.held if each.key == key)
            first = min((number for number, _ in own), default=0)
            cells = {(rounds[label] if label else first, group.arm): group for label, group in groups}
            if len(own) == len(groups) == len(_unchanged(own, cells)):
                return key
        return None

    def _continue(self, overlap: Collection[_Held]) -> None:
        """Make this the next version of the sheet that it overlaps. The others keep their counts of missing rows."""
        if overlap:
            self.note["key"], *others = dict.fromkeys(each.sheet for each in overlap)
            for sheet in filter(None, map(self.journal.state.sources.sheets.get, others)):
                self.note["missing"] = dict(Counter(self.note["missing"]) - Counter(sheet["missing"]))

    def _withdraw(self, old: Collection[_Held], sheets: Iterable[str | None] = (None,)) -> None:
        for sheet in sheets if old else ():
            commands.retract(self.journal, sheet, sorted({each.cell for each in old}))
        for each in old:
            self.restated[each.cell[0]] += each.group.n

    def _event(self, groups: list[Observations], number: int | None) -> Told:
        told = Told(number or 0, time(), groups, digest=self.digest, marks=[self.digest], replaces=bool(self.restated))
        if self.receipt.key is None:
            told.key, told.sheet = self.key, self.note
        else:
            told.of, told.sheet = self.receipt.key, {"key": self.note["key"]} if "key" in self.note else None
        return told

    def _record(self, groups: Iterable[Observations], number: int | None, label: str | None = None) -> None:
        if listed := list(groups):
            told = self._event(listed, number)
            told.date = label if label != str(number) else None
            restating = self.replace or (bool(self.design.days or self.design.user) and not self.add)
            receipt = commands.tell(self.journal, told, restating=restating)
            self.receipt = receipt._replace(observations=self.receipt.observations + receipt.observations)

    def _close_note(self) -> None:
        """A table that brings no observation may still have taken some back, or have left rows out."""
        journal = self.journal
        if self.receipt.key is not None:
            return
        known = journal.state.sources.sheets.get(self.note.get("key", ""), {"missing": {}, "crossed": 0})
        if self.restated or any(known[name] != self.note[name] for name in ("missing", "crossed")):
            told = self._event([], journal.state.run.round or commands.reach(journal, None))
            journal.record(told)
            self.receipt = Receipt(key_of(journal.state.events, told), 0, told.round)
        elif keys := [each.key for each in self.held if each.sheet == self.note.get("key")]:
            self.receipt = self.receipt._replace(key=keys[-1], repeated=True)

    def _full_receipt(self) -> TableReceipt:
        receipt, rounds, skipped = TableReceipt(*self.receipt), sorted(self.restated), self.table.skipped
        receipt.skipped, receipt.left_out, receipt.period = skipped, self.left_out, self.period
        receipt.replaced, receipt.restated = self.restated.total(), tuple(rounds)
        if rounds:
            span = f" {rounds[0]}" if len(rounds) == 1 else f"s from {rounds[0]} to {rounds[-1]}"
            self.said.append(
                f"Restated {self.period}{span}, in place of {receipt.replaced:,} observations told before."
            )
        if skipped:
            self.said.append(f"Left out {skipped:,} row{'s' * (skipped > 1)} without a value.")
        receipt.notes, receipt.unchanged = tuple(self.said), receipt.repeated
        return receipt

    # A table without rounds.

    def _tell_sheet(self, groups: dict[str, Observations]) -> None:
        repeated = [] if self.add else self._repeated_sheets()
        if repeated and not self.replace:
            by_day = " A growing export needs --round-column, to name each row's day." * bool(self.design.days)
            raise InputError(
                f"this table repeats rows that were told under the key {repeated[0]!r}. {_CHOOSE}.{by_day}"
            )
        if self.replace and not repeated and self.round is not None:
            old = [each for each in self.held if each.cell[0] == self.round and each.cell[1] in groups]
            self._continue(old)
            self._withdraw(old)
        elif self.replace and self.held:
            self._tell_version(repeated or [self._last_sheet(groups)], groups)
            return
        self._record(groups.values(), self.round)

    def _last_sheet(self, groups: dict[str, Observations]) -> str:
        """A table too small or too changed to be known again replaces the last one, unless others could be meant."""
        sheets, last = self.journal.state.sources.sheets, self.held[-1].sheet
        own = [each.cell for each in self.held if each.sheet == last]
        recent = all(number == self.journal.state.run.round for number, _ in own)
        if last in sheets and all(arm in groups for _, arm in own) and (recent or len(sheets) == 1):
            return last
        raise InputError(f"this table repeats no earlier one: name the {self.period} that it replaces with --round")

    def _tell_version(self, sheets: list[str], groups: dict[str, Observations]) -> None:
        held = [each for each in self.held if each.sheet in sheets]
        old, state = _cells(held), self.journal.state
        latest = max((number for number, _ in old), default=state.run.round)
        if any(n > 0 for n in versions.growth(old, groups).values()) and (self.round or not state.progress.finished):
            latest = commands.reach(self.journal, self.round)
        if self.design.days and any(number != latest for number, _ in old):
            raise InputError("this table holds rows of an earlier day: name that with --round, or use --round-column")
        cells = versions.spread(self.design, self.table, groups, old, latest)
        stays = _unchanged(old, cells)
        self._continue(held)
        self._withdraw([each for each in held if each.cell not in stays], sheets)
        for number, news in itertools.groupby(sorted(cells.keys() - stays), lambda cell: cell[0]):
            self._record((cells[cell] for cell in news), number)

    # A table with rounds, users, items or running totals.

    def _tell_rounds(self, parts: Parts) -> None:
        """Days and users are restated as a matter of course. Otherwise that must be asked for."""
        design, state, held = self.design, self.journal.state, [] if self.add else self.held
        labels, numbered = [label for label, _ in parts if label is not None], self.note["numbered"]
        numbers: Sequence[int | None] = [1] * len(parts)
        if labels and design.days:
            numbers = periods.days_of(state, labels, self.round, numbered)
            self.said += [f"Took {labels[0]} for day {numbers[0]}."] * (not numbered and not state.sources.dates)
        elif labels:
            numbers = [periods.known_round(state, label, numbered) for label in labels]
        rounds = [(number, label, groups) for number, (label, groups) in zip(numbers, parts, strict=True)]
        cells = {(number, arm): group for number, _, groups in rounds for arm, group in groups.items()}
        stays = _unchanged(_cells(held), cells)
        self._continue([each for each in held if each.cell in cells or design.user])
        sheets = self._repeated_sheets() if self.replace and not design.user else ()
        old = [
            each
            for each in held
            if each.cell not in stays
            and (each.cell in cells or design.user or (each.sheet in sheets and each.cell[0] in numbers))
        ]
        if not self.replace:
            self._refuse_restating(old, cells, {number: label for number, label, _ in rounds})
        news = [
            (number, label, [group for arm, group in groups.items() if (number, arm) not in stays])
            for number, label, groups in rounds
        ]
        if design.days:
            self._tell_days(old, news)
            return
        self._withdraw(old)
        for number, label, groups in news:
            if groups:
                self._record(groups, number if label is None else self._round_of(label), label)

    def _tell_days(self, old: list[_Held], news: list[tuple[Any, str | None, list[Observations]]]) -> None:
        days, today = [day for day, _, _ in news], self.journal.state.run.round if old else 0
        with self.journal.restating():
            self._withdraw(old)
            for day, label, groups in news[: bisect(days, today)]:
                self._record(groups, day, label)
        for day, label, groups in news[bisect(days, today) :]:
            if periods.reach_day(self.journal, day, days):
                self._record(groups, day, label)
            else:
                self.left_out += sum(group.n for group in groups)
        if self.left_out:
            self.said.append(f"Left out {self.left_out:,} observations from after the experiment's last day.")

    def _refuse_restating(
        self, old: list[_Held], cells: Mapping[tuple[Any, str], Observations], labels: Mapping[Any, str | None]
    ) -> None:
        for number in sorted({each.cell[0] for each in old}):
            before = _cells(each for each in old if each.cell[0] == number)
            if self.design.user is not None:
                if number not in labels:
                    raise InputError(
                        f"with user, each table is all the data so far, and this one has nothing of {self.period} "
                        f"{number}. If those users are to go, tell it with --replace"
                    )
                continue
            was, now = sum(group.n for group in before.values()), sum(cells[cell].n for cell in before)
            if not self.design.days:
                arm = next(iter(before))[1]
                raise InputError(f"other rows of round {labels[number]} were told for arm {arm!r}. {_CHOOSE}")
            if now < _LEAST_RESTATED * was:
                raise InputError(
                    f"this table has {now:,} observations of day {number}, where {was:,} were told. {_CHOOSE}"
                )

    def _tell_items(self, parts: Parts) -> None:
        """An item is known by its id, so one that was told before is passed over, or corrected where it stands."""
        rows = {
            (arm, i): row for _, groups in parts for arm, group in groups.items() for i, row in _rows(group).items()
        }
        graded = self.journal.state.grades.values
        known = {(arm, i): tuple(graded[arm][i]) for arm, i in rows if i in graded.get(arm, ())}
        changed = {place: rows[place] for place, row in known.items() if row != rows[place]}
        if changed and not self.replace:
            arm, item = next(iter(changed))
            raise InputError(f"arm {arm!r} already has another value for item {item!r}. To correct it, use --replace")

        def holding(places: Collection[tuple[str, str]]) -> list[_Held]:
            held = self.held if places else ()
            return [each for each in held if any((each.cell[1], i) in places for i in each.group.items or ())]

        self._continue(holding(known))
        cells = {each.cell for each in holding(changed)}
        old = [each for each in self.held if each.cell in cells] if cells else []
        self._withdraw(old)
        for (number, arm), group in _cells(old).items():
            self._record(self._of_rows(arm, {i: changed.get((arm, i), row) for i, row in _rows(group).items()}), number)
        for label, groups in parts:
            fresh = {arm: {i: row for i, row in _rows(g).items() if (arm, i) not in known} for arm, g in groups.items()}
            if news := [group for arm, own in fresh.items() for group in self._of_rows(arm, own)]:
                self._record(news, self._round_of(label), label)

    def _of_rows(self, arm: str, rows: dict[str, tuple[float, ...]]) -> list[Observations]:
        names = [question.metric.name for question in self.design.questions]
        columns = dict(zip(names, np.array(list(rows.values())).T, strict=False))
        return [ingest.of_items(self.design, self.journal.state.catalogue, arm, columns, rows)] if rows else []

    def _tell_totals(self, parts: Parts) -> None:
        totals: dict[str, Observations] = {}
        for (_, arm), _, _, group in self.held:
            totals[arm] = ingest.merged(totals[arm], group) if arm in totals else group
        places = {(group.round, self.design.find(group.arm)): group.where for group in self.table.groups}
        if len(places) < len(self.table.groups):
            raise InputError("running totals take one row for each arm and round, and an arm is spelled in two ways")
        for label, groups in parts:
            news = []
            for arm, total in groups.items():
                if arm in totals and total.n <= totals[arm].n and label != parts[-1][0]:
                    continue
                try:
                    new = ingest.since(self.design, totals[arm], total) if arm in totals else total
                except InputError as error:
                    raise InputError(f"{places[label, arm]}, arm {arm!r}: {error}") from None
                totals[arm] = total
                news += [new] * (new.n > 0)
            if news:
                self._record(news, self._round_of(label), label)

    def _round_of(self, label: str | None) -> int | None:
        return self.round if label is None else periods.round_of(self.journal, label, self.note["numbered"])


def unprinted(sources: Sources) -> list[str]:
    """The keys of tables that left no fingerprint under them, as in format 1."""
    return [key for key in dict.fromkeys(sources.seen.values()) if key not in sources.sheets]


def _unchanged(old: Cells, new: Mapping[Any, Observations]) -> set[Cell]:
    return {cell for cell, group in old.items() if cell in new and ingest.same(group, new[cell])}


def _cells(held: Iterable[_Held]) -> Cells:
    cells: Cells = {}
    for cell, _, _, group in held:
        cells[cell] = ingest.merged(cells[cell], group) if cell in cells else group
    return cells


def _rows(group: Observations) -> dict[str, tuple[float, ...]]:
    return dict(zip(group.items or (), zip(*group.values or (), strict=True), strict=True))
