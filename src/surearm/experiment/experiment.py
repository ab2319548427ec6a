"""An experiment that is driven by asking and telling, in memory or in a database."""

from collections.abc import Mapping
from contextlib import nullcontext
from time import time
from typing import Any, Self

from surearm import checks, tables
from surearm.design import Design
from surearm.errors import InputError
from surearm.experiment import commands, exports, ingest, judging, newcomers, sheets
from surearm.experiment.assignment import Assignment
from surearm.experiment.commands import Receipt
from surearm.experiment.events import Calibrated, Observations, Told, encode, encode_group
from surearm.experiment.journal import Journal
from surearm.experiment.sheets import RUNNING_TOTALS, TableReceipt
from surearm.experiment.status import result_of
from surearm.limits import MAX_DAYS
from surearm.report.result import Result
from surearm.rules.base import Rule
from surearm.storage.location import Location
from surearm.storage.log import Log, MemoryLog
lazy from surearm.storage.sql import check_free, create_log, open_log


def _checked(design: Design) -> Design:
    if not isinstance(design, Design):
        raise InputError(f"an experiment needs a Design, not {type(design).__name__}; Experiment.open opens one")
    _ = design.required_budget
    return design


def _round(number: Any) -> int | None:
    return None if number is None else checks.whole("round", number, 1, 2**62)


def _key(key: Any) -> str | None:
    return None if key is None else commands.checked_key(key)


class Experiment:
    """A design and the log of what was asked and told. `Experiment(design)` lives in memory."""

    def __init__(self, design: Design) -> None:
        # Calibrating can wait for a verdict, unless every look needs the bar or a user's rule might not compile.
        early = _checked(design).stop_early or design.goal != "any" or isinstance(design.rule, Rule)
        self._attach(MemoryLog({}), design, judging.calibration(design) if early else None)

    def _attach(self, log: Log, design: Design, first: Calibrated | None) -> Self:
        self._closed = False
        self.journal = Journal(log, design, first)
        self._assignments: dict[Any, Assignment] = {}
        with self.journal.transaction(write=False):
            return self

    @classmethod
    def create(cls, location: Location, design: Design, *, name: str | None = None) -> Self:
        """Store a new experiment in an SQLite file, or at a PostgreSQL URL. Nothing is ever overwritten."""
        check_free(location, name)
        first = judging.calibration(_checked(design))
        return cls.__new__(cls)._attach(create_log(location, exports.header(design, first), name=name), design, first)

    @classmethod
    def open(cls, location: Location, *, name: str | None = None, rule: Rule | None = None) -> Self:
        """Open a stored experiment. If it runs a rule of your own, give that again."""
        log = open_log(location, name=name)
        return cls.__new__(cls)._attach(log, *exports.parse_header(log.header, rule))

    @classmethod
    def load(
        cls,
        exported: Location | Mapping[str, Any],
        location: Location | None = None,
        *,
        name: str | None = None,
        rule: Rule | None = None,
    ) -> Self:
        """Rebuild an experiment from `export()` or its JSON file: in memory, or stored at `location`."""
        design, first, events = exports.parse(exported, rule)
        log: Any = MemoryLog({})
        if location is None:
            for event in events:
                log.append(event)
        else:
            log = create_log(location, exports.header(design, first), name=name, events=list(map(encode, events)))
        experiment = cls.__new__(cls)._attach(log, design, first)
        with experiment.journal.transaction(write=True):  # leaves a checkpoint
            return experiment

    @property
    def design(self) -> Design:
        """The design, with the arms that have joined."""
        with nullcontext() if self._closed else self.journal.step(False):
            return self.journal.design

    def _find(self, arm: Any) -> str:
        """Another process may have added it."""
        return arm if type(arm) is str and arm in self.journal.state.rows else self.design.find(arm)

    @property
    def bar(self) -> float:
        """The calibrated evidence that a certificate must exceed: once finished, for the rounds as they happened."""
        with self.journal.step(False):
            return judging.bar_of(self.journal.state)

    @property
    def done(self) -> bool:
        """Whether the experiment has finished."""
        with self.journal.step(False):
            return self.journal.state.progress.finished

    @property
    def round(self) -> int:
        """The number of the latest round or day, counted from 1; 0 before the first."""
        with self.journal.step(False):
            return self.journal.state.run.round

    def ask(self) -> dict[str, int]:
        """Return what the open round still needs, by arm. If that is nothing, close it and issue the next.

        With `days`, return what the open day is expected to bring.
        """
        journal = self.journal
        with journal.step(True, journal.durable_asks):
            return commands.ask(journal)

    def todo(self) -> dict[str, list[Any]]:
        """Return the items that `ask` counts, by arm."""
        if self.journal.origin.items is None:
            raise InputError("todo lists the items of a test set, and this design has no items; use ask")
        with self.journal.step(True):
            commands.ask(self.journal)
            return self.journal.state.todo()

    def shares(self) -> dict[str, float]:
        """Ask, and return the round's shares of traffic as they were issued: for every arm, in the design's order."""
        with self.journal.step(True, self.journal.durable_asks):
            counts = commands.issued(self.journal.state) if commands.ask(self.journal) else {}
        total = sum(counts.values())
        return {arm: n / total for arm, n in counts.items()}

    def assign(self, user_id: Any, day: int | None = None) -> Any:
        """Return the arm for a user first seen today or on the given day; for a list of ids, a list of arms."""
        known, journal = self._assignments.get(day), self.journal
        if known is None or (day is None and (journal.stored or known.events != journal.state.events)):
            known = self._assignment(day)  # a past day's never changes, and today's only with the log
        return known.of(user_id)

    def _assignment(self, day: int | None) -> Assignment:
        if self.journal.origin.days is None:
            raise InputError("assign splits traffic by the day's shares, so it needs a design with days")
        journal, number = self.journal, None if day is None else checks.whole("day", day, 1, 2**62)
        with journal.step(False):
            state = journal.state
            today, progress = state.run.round + (not state.progress.open), state.progress
            waiting = (progress.unseen or not progress.open) and not progress.finished and number in (None, today)
        if waiting:
            self.ask()
        with journal.lock:
            state, known = journal.state, self._assignments.get(day)
            if number is None and state.progress.finished:
                raise InputError("the experiment has finished: serve the arm that you chose, or name a past day")
            if (number or 0) > state.run.round:
                raise InputError(f"day {number} has no shares yet: the experiment is at day {state.run.round}")
            if known is None or known.events != state.events:
                counts = commands.issued(state, None if number is None else state.progress.days[number - 1])
                known = self._assignments[day] = Assignment(journal.origin, counts, state.events)
            return known

    def tell(
        self,
        arm: Any,
        values: Any,
        *,
        items: Any = None,
        key: str | None = None,
        round: int | None = None,
        replace: bool = False,
    ) -> Receipt:
        """Record one number or many, asked for or not. With several columns, give `{column: values}`.

        items: with a test set, the id of each value's item.
        key: makes the tell safe to retry, and names it for `retract`.
        round: the earlier round that late data belongs to.
        replace: these take the place of all that the arm has in that round; with items and no round, of those items.
        """
        arm, state = self._find(arm), self.journal.state
        design = state.design
        if (items is None) != (design.items is None):
            raise InputError("give items=[...] if, and only if, the design has a test set (items)")
        if items is None:
            return self._tell(ingest.of_values(design, arm, values), key, round, replace)
        group = ingest.of_items(design, state.catalogue, arm, ingest.checked_values(design, arm, values), items)
        if replace and round is None and group.n:
            with self.journal.transaction(write=True):
                return sheets.correct_items(self.journal, group, _key(key))
        return self._tell(group, key, round, replace)

    def tell_summary(
        self,
        arm: Any,
        *,
        n: int,
        mean: Any = None,
        sd: Any = None,
        skew: Any = None,
        successes: Any = None,
        segment: Any = None,
        key: str | None = None,
        round: int | None = None,
        replace: bool = False,
    ) -> Receipt:
        """Record `n` observations by their `successes`, or by `mean`, `sd` (over n - 1) and `skew` (as in SciPy).

        With guardrails or `also`, give each of those by metric. With `by`, name the `segment`.
        """
        given = {"mean": mean, "sd": sd, "skew": skew, "successes": successes}
        return self._tell(
            ingest.of_summary(self.journal.origin, self._find(arm), n, given, segment), key, round, replace
        )

    def _tell(self, group: Observations, key: str | None, number: int | None, replace: bool) -> Receipt:
        journal, told = self.journal, Told(0 if number is None else _round(number) or 0, time(), (group,))
        if key is not None:
            told.key, told.digest = commands.checked_key(key), ingest.digest(encode_group(group))
        # Replacing, or naming a later round, takes several events, which must be undone if the tell is then refused.
        with journal.transaction(write=True) if replace or told.round > journal.state.run.round else journal.step(True):
            if told.key and told.digest and (retry := commands.earlier(journal, told.key, told.digest)):
                return retry
            receipt = commands.replace(journal, told) if replace else commands.tell(journal, told)
            commands.settle(journal)
            return receipt

    def tell_table(
        self,
        source: Any,
        *,
        key: str | None = None,
        round: int | None = None,
        cumulative: bool = False,
        replace: bool = False,
        add: bool = False,
        **columns: Any,
    ) -> TableReceipt:
        """Record a file or a data frame, all or nothing. `columns` are the options of `read_table`.

        A table that repeats an earlier one's rows is refused, unless it is to `replace` that one or `add` to it.
        With `days` it restates the days that it holds, and `round` is the day of its first date.
        """
        design, key, round = self.journal.origin, _key(key), _round(round)
        if cumulative and (design.days or design.user):
            raise InputError(RUNNING_TOTALS)
        if not isinstance(source, tables.Table):
            given = {name: value for name, value in columns.items() if value is not None}
            reading = {**design.reading, "keep_values": replace and design.user is None, **given}
            source = tables.read_table(source, cumulative=cumulative, **reading)
        with self.journal.transaction(write=True):
            return sheets.tell_table(self.journal, source, key, round, cumulative=cumulative, replace=replace, add=add)

    def advance(self, day: int | None = None) -> int:
        """Close the open round or day though it is short, and return what it still owed, which later ones may spend.

        day: close all days up to this one instead, which is safe to repeat.
        """
        if day is not None and self.journal.origin.days is None:
            raise InputError("this design has no days: advance without a day closes the open round")
        with self.journal.step(True):
            if day is None:
                return commands.advance(self.journal)
            return commands.close_days(self.journal, checks.whole("day", day, 0, MAX_DAYS))

    def finish(self) -> None:
        """End the experiment now. Without `stop_early`, a certificate must then allow for the budget left unspent."""
        with self.journal.step(True):
            commands.finish(self.journal)

    def retract(self, key: str) -> int:
        """Withdraw a tell, and return how many observations went with it. The log keeps both."""
        with self.journal.step(True):
            n = commands.retract(self.journal, str(key))
            if self.journal.state.progress.finished:
                commands.settle(self.journal)
            return n

    def drop(self, arm: Any) -> None:
        """Stop measuring an arm, and never recommend it."""
        with self.journal.step(True):
            commands.drop(self.journal, self.journal.design.find(arm))

    def add(self, arm: Any, cost: float = 1) -> None:
        """Let a new arm join from the next round on. `cost` is the price of one observation.

        With `stop_early` the design must have room for it (`max_arms`). An experiment that ended by itself without a
        certificate goes on, if it has budget left.
        """
        with self.journal.step(True):
            newcomers.add(self.journal, arm, cost)

    def result(self) -> Result:
        """Return the verdict so far. Reading it changes nothing."""
        with self.journal.step(False):
            return result_of(self.journal)

    def export(self) -> dict[str, Any]:
        """Return the design and the whole log, ready for JSON. `load` takes it back."""
        journal = self.journal
        with journal.step(False):
            return exports.document(
                journal.origin, journal.first or judging.calibration(journal.origin), journal.events()
            )

    def close(self) -> None:
        """Release the database. It happens by itself at exit."""
        self._closed = True
        self.journal.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        design, spent = self.journal.design, self.journal.state.spent
        unit = "spent" if design.costs else "observations"
        return f"<Experiment: {len(design.arms):,} arms, {spent:,} of {design.budget:,} {unit}>"
