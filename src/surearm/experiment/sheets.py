"""The events that a table, or a correction of items, comes to. `tables.repeats` decides what a table changes."""

import functools
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from time import time
from typing import Any

from surearm.certificate.survival import refuse_fragile
from surearm.design import Design
from surearm.display import counted
from surearm.errors import InputError
from surearm.experiment import commands, ingest
from surearm.experiment.commands import Receipt
from surearm.experiment.events import Observations, Told, encode_group, key_of, sheet_of, standing_tells
from surearm.experiment.journal import Journal
from surearm.tables import Table
from surearm.tables.figures import size
from surearm.tables.repeats.ledger import Change, Held, Standing, Terms
from surearm.tables.repeats.sheet import Sheet

type Parts = Mapping[str | None, Mapping[str, Observations]]  # by the round's label, and by arm
type Rows = dict[str, tuple[Any, ...]]  # what is kept of each item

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
        return " ".join([said, *self.notes] if self.observations or not self.replaced else self.notes)


def tell_table(
    journal: Journal, table: Table, key: str | None, number: int | None, *, cumulative: bool, replace: bool, add: bool
) -> TableReceipt:
    """Without a key, a table that was told before is passed over."""
    design, state, sources = journal.design, journal.state, journal.state.sources
    telling = _Telling(journal, key, ingest.digest(table.digest, cumulative), table.notes)
    if design.items is not None and table.rows is not None and "cluster" in table.rows.layout:
        raise InputError("the clusters of a test set are part of its design: name them with init --cluster")
    parts = dict(ingest.of_table(design, state.catalogue, table))
    metrics: list[Any] = [*(each.metric for each in design.questions), *filter(None, [design.readout])]
    binary = [each.binary for each in design.questions]
    terms = Terms(metrics, binary, bool(design.days), design.user is not None, design.control is not None, design.find)
    figures = {label: {arm: group.moments for arm, group in groups.items()} for label, groups in parts.items()}
    run, reach = state.run, functools.partial(commands.reach, journal)
    now = Standing(run.round, run.spent, state.progress.finished, sources.dates, sources.sheets, telling.held, reach)
    sheet = Sheet(now, terms, table, figures, number, cumulative, replace, add)
    sheet.refuse_nonsense()
    if retry := telling.retry():
        return retry
    if again := sources.seen.get(telling.digest) or sheet.twin():
        if key is None and not (replace or add):
            return TableReceipt(again, 0, state.run.round, repeated=True)
        sheet.add = add or not (replace or terms.by_user or (terms.daily and sheet.labels))
    _refuse_unfit(design, table)
    telling.notes += [] if cumulative else refuse_fragile(design, table)
    telling.replaces = replace or ((terms.daily or terms.by_user) and not sheet.add)
    telling.note |= {"missing": table.missing, "crossed": table.crossed, "unit": table.unit, "numbered": sheet.numbered}
    telling.note["fingerprint"] = None if design.user or design.items else table.fingerprint
    change = sheet.change() if design.items is None or cumulative else telling.change_of_items(parts, number, replace)
    if terms.daily and sheet.labels and not (sheet.numbered or now.dates):
        telling.notes.append(f"Took {sheet.labels[0]} for day {change.news[0][1]}.")
    return telling.make(change, table.skipped, by_day=terms.daily and bool(terms.by_user or sheet.labels))


def _refuse_unfit(design: Design, table: Table) -> None:
    if table.stratified:
        raise InputError("--strata is for analyze: an experiment compares its arms within its rounds")
    arms = {design.find(group.arm) for group in table.groups}
    if table.categories and len(design.arms) > 1 and (len(arms) < 2 or design.control not in (None, *arms)):
        raise InputError(f"{table.categories[0]!r} holds categories, so the table must hold all arms that are compared")


def correct_items(journal: Journal, group: Observations, key: str | None) -> TableReceipt:
    """Record these values in place of those that the arm has for the same items, each in its own round."""
    telling = _Telling(journal, key, ingest.digest(encode_group(group)))
    return telling.retry() or telling.make(telling.change_of_items({None: {group.arm: group}}, None, True))


class _Telling:
    """One telling of a sheet. Its first event keeps `note`, which describes this version of the sheet."""

    def __init__(self, journal: Journal, key: str | None, digest: str, notes: Sequence[str] = ()) -> None:
        self.journal, self.key, self.digest, self.notes = journal, key, digest, list(notes)
        self.note: dict[str, Any] = {"missing": {}, "crossed": 0, "unit": None, "numbered": False, "fingerprint": None}
        self.replaces = True  # it restates what was told, and does not add to it
        self.receipt = Receipt(None, 0, journal.state.run.round)
        self.restated: Counter[int] = Counter()
        self.held = functools.cache(lambda: _held(journal))  # what stood before this telling

    def retry(self) -> TableReceipt | None:
        earlier = None if self.key is None else commands.earlier(self.journal, self.key, self.digest)
        return TableReceipt(*earlier) if earlier else None

    def make(self, change: Change, skipped: int = 0, *, by_day: bool = False) -> TableReceipt:
        if change.overlap:  # The other sheets that it overlaps keep their counts of missing rows.
            self.note["key"], *others = dict.fromkeys(each.sheet for each in change.overlap)
            for sheet in filter(None, map(self.journal.state.sources.sheets.get, others)):
                self.note["missing"] = dict(Counter(self.note["missing"]) - Counter(sheet["missing"]))
        if by_day:
            return self._close(skipped, self._make_by_day(change))
        self._withdraw(change)
        for groups, number, label in change.news:
            if groups:
                self._record(groups, number if label is None else self._round_of(label), label)
        return self._close(skipped, 0)

    def _make_by_day(self, change: Change) -> int:
        """Return how many observations come after the last day. A stray date far ahead does not end the experiment."""
        journal, last, left_out = self.journal, self.journal.state.run.rounds, 0
        days: list[Any] = [day for _, day, _ in change.news]
        past = bisect(days, journal.state.run.round if change.old else 0)
        with journal.restating():
            self._withdraw(change)
            for new in change.news[:past]:
                self._record(*new)
        for day, (groups, _, label) in zip(days[past:], change.news[past:], strict=True):
            stray = day > last and last not in days and journal.state.run.round < last
            if not stray:
                commands.open_day(journal, day)
            if day <= journal.state.run.round:
                self._record(groups, day, label)
            else:
                left_out += size(groups.values())
        if left_out:
            self.notes.append(f"Left out {left_out:,} observations from after the experiment's last day.")
        return left_out

    def _withdraw(self, change: Change) -> None:
        for sheet in change.sheets if change.old else ():
            commands.retract(self.journal, sheet, sorted({each.cell for each in change.old}))
        for each in change.old:
            self.restated[each.round] += each.figures[0].n

    def _record(self, groups: Mapping[str, Any], number: int | None, label: str | None) -> None:
        if groups:
            own = [each if isinstance(each, Observations) else Observations(arm, each) for arm, each in groups.items()]
            told = self._event(own, number)
            told.date = label if label != str(number) else None
            receipt = commands.tell(self.journal, told, restating=self.replaces)
            self.receipt = receipt._replace(observations=self.receipt.observations + receipt.observations)

    def _event(self, groups: list[Observations], number: int | None) -> Told:
        told = Told(number or 0, time(), groups, digest=self.digest, marks=[self.digest], replaces=bool(self.restated))
        if self.receipt.key is None:
            told.key, told.sheet = self.key, self.note
        else:
            told.of, told.sheet = self.receipt.key, {"key": self.note["key"]} if "key" in self.note else None
        return told

    def _round_of(self, label: str) -> int:
        """A label that is new stands for the first round without data. Moving on to the next closes a short one."""
        state = self.journal.state
        if (number := int(label) if self.note["numbered"] else state.sources.dates.get(label)) is None:
            if any(_is_before(label, each) for each in state.sources.dates):
                raise InputError(
                    f"{label} is earlier than rounds already told and is none of them; tell it with its round"
                )
            number = state.run.round + (not state.progress.open or any(told for _, told in state.counts().values()))
        if number == state.run.round + 1 and state.progress.open:
            commands.close(self.journal)
        if number > state.run.round and self.journal.state.progress.finished:
            raise InputError(
                f"the experiment finishes with round {state.run.round}; leave out the rows from {label} on"
            )
        return number

    def change_of_items(self, parts: Parts, number: int | None, replace: bool) -> Change:
        """An item is known by its id, so one that was told before is passed over, or corrected where it stands."""
        rows = {(arm, i): row for own in parts.values() for arm in own for i, row in _rows(own[arm]).items()}
        graded = self.journal.state.grades.values
        known = {(arm, i): tuple(graded[arm][i]) for arm, i in rows if i in graded.get(arm, ())}
        changed = {place: rows[place] for place, row in known.items() if row != rows[place]}
        if changed and not replace:
            arm, item = next(iter(changed))
            raise InputError(f"arm {arm!r} already has another value for item {item!r}. To correct it, use --replace")
        standing = self.held() if known else []

        def holding(places: Collection[tuple[str, str]]) -> list[Held]:
            return [each for each in standing if any((each.arm, i) in places for i in each.items or ())]

        cells: dict[tuple[int, str], Rows] = {}
        touched = {each.cell for each in holding(changed)}
        old = [each for each in standing if each.cell in touched]
        for each in old:
            cells.setdefault(each.cell, {}).update(_rows(each))
        news: list[Any] = [
            ({arm: self._of_rows(arm, {i: changed.get((arm, i), row) for i, row in own.items()})}, earlier, None)
            for (earlier, arm), own in cells.items()
        ]
        for label, groups in parts.items():
            fresh = {arm: {i: row for i, row in _rows(g).items() if (arm, i) not in known} for arm, g in groups.items()}
            news.append(({arm: self._of_rows(arm, own) for arm, own in fresh.items() if own}, number, label))
        return Change(news, holding(known), old)

    def _of_rows(self, arm: str, rows: Rows) -> Observations:
        design = self.journal.design
        columns = ingest.columns_of_rows(design, rows.values())
        return ingest.of_items(design, self.journal.state.catalogue, arm, columns, rows)

    def _close(self, skipped: int, left_out: int) -> TableReceipt:
        if self.receipt.key is None:
            self._keep_note()
        commands.settle(self.journal)
        receipt, rounds = TableReceipt(*self.receipt), sorted(self.restated)
        receipt.skipped, receipt.left_out = skipped, left_out
        receipt.period = "day" if self.journal.design.days else "round"
        receipt.replaced, receipt.restated = self.restated.total(), tuple(rounds)
        if rounds:
            span = f" {rounds[0]}" if len(rounds) == 1 else f"s from {rounds[0]} to {rounds[-1]}"
            self.notes.append(
                f"Restated {receipt.period}{span}, in place of {receipt.replaced:,} observations told before."
            )
        if skipped:
            self.notes.append(f"Left out {counted(skipped, 'row')} without a value.")
        receipt.notes, receipt.unchanged = tuple(self.notes), receipt.repeated
        return receipt

    def _keep_note(self) -> None:
        """A table that brings no observation may still have taken some back, or have left rows out."""
        known = self.journal.state.sources.sheets.get(self.note.get("key", ""), {"missing": {}, "crossed": 0})
        if self.restated or any(known[name] != self.note[name] for name in ("missing", "crossed")):
            told = self._event([], self.journal.state.run.round or commands.reach(self.journal, None))
            self.journal.record(told)
            self.receipt = Receipt(key_of(self.journal.state.events, told), 0, told.round)
        elif keys := [each.key for each in self.held() if each.sheet == self.note.get("key")]:
            self.receipt = self.receipt._replace(key=keys[-1], repeated=True)


def _held(journal: Journal) -> list[Held]:
    tells = standing_tells(journal.events())
    return [Held(told.round, key_of(n, told), sheet_of(n, told), *group) for n, told in tells for group in told.groups]


def _is_before(label: str, other: str) -> bool:
    numbers = [float(each) for each in (label, other) if "-" not in each]  # the others are dates
    return numbers[0] < numbers[1] if len(numbers) == 2 else not numbers and label < other


def _rows(group: Observations | Held) -> Rows:
    return dict(zip(group.items or (), zip(*group.values or (), strict=True), strict=True))
