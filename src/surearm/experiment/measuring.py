"""An experiment as the runner sees it: what to measure, and where each call's outcome goes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from time import time
from typing import Any, NamedTuple

from surearm.certificate import order
from surearm.design import Design
from surearm.errors import InputError
from surearm.experiment import commands, ingest
from surearm.experiment.events import Failed, Told
from surearm.experiment.experiment import Experiment
from surearm.experiment.items import Numbering
from surearm.experiment.leases import Call, Lease


class Request(NamedTuple):
    round: int
    owed: dict[str, int]
    items: dict[str, list[Any]] | None  # with a test set, the ids as the user gave them


class Measuring:
    """`units` is where the sampler keeps the units that it has met. They are kept with the data, for the next run."""

    def __init__(self, experiment: Experiment, units: dict[str, str] | None = None) -> None:
        self._journal, self._units = experiment.journal, {} if units is None else units
        self._units |= self._journal.state.sources.units
        self.lease = Lease(self._journal)
        self._ahead: dict[str, int] = {}  # of the request, the observations that have not come up for a claim yet
        self._claimed: Call | None = None  # along with the last values, and not handed out yet

    @property
    def design(self) -> Design:
        """As it is now: an arm may have joined."""
        return self._journal.design

    def request(self) -> Request:
        """Ask. `owed` is empty once the experiment has finished. A day is closed when it has had what it expects."""
        journal = self._journal
        with journal.step(True, journal.durable_asks):
            state = journal.state
            if state.run.daily and state.progress.open and not state.run.owed:
                commands.close(journal)
            owed, state = commands.ask(journal), journal.state
            items = None if journal.design.items is None else state.todo()
            if items is not None:
                owed = {arm: len(each) for arm, each in items.items()}
            elif state.run.daily:
                owed = state.owed()
            self._units |= state.sources.units
            self._ahead, self._claimed = dict(owed), None
            self.lease.look()
            self.lease.orphans = False
            return Request(state.run.round, owed, items)

    def claim(self, round: int, calls: Iterator[Call]) -> Call | None:
        """Take the next of a request's calls, or the part of it, that no run has made or is making.

        All runs so go through one order together. None says that it is time to ask again.
        """
        call, self._claimed = self._claimed, None
        if call or self.lease.orphans or (first := next(calls, None)) is None:
            return call
        with self._journal.step(True, False):
            return self._claim(round, chain([first], calls))

    def _claim(self, round: int, calls: Iterable[Call]) -> Call | None:
        self.lease.look()
        for call in () if self.lease.orphans else calls:
            self._ahead[call.arm] -= call.n
            if self.wanted(round, call.arm) and (free := self._free(round, call)).n > 0:
                self.lease.take(round, free)
                return free
        return None

    def is_all_claimed(self, round: int) -> bool:
        """Whether other runs are measuring all that the round still needs. This holds up no writer."""
        with self._journal.step(False):
            self.lease.look()
            state = self._journal.state
            owed = state.owed() if state.is_open(round) else {}
            return bool(owed) and all(n <= self.lease.claimed(round, arm)[0] for arm, n in owed.items())

    def _free(self, round: int, call: Call) -> Call:
        state, arm = self._journal.state, call.arm
        under_way, theirs = self.lease.claimed(round, arm)
        room = self._room(round, arm) - under_way
        if call.items is not None:
            busy = {item for other in theirs for item in other.items or ()}
            items = [item for item in call.items if item not in busy and self._lacks(arm, item)][: max(0, room)]
            return Call(arm, len(items), None, items)
        if call.start is None:  # a call with no number is known by its place in the request
            return Call(arm, min(call.n, room - self._ahead[arm]))
        start, end = call.start, call.start + call.n
        spans = [[other.start, other.start + other.n] for other in theirs if other.start is not None]
        for low, high in sorted([*spans, *state.numbering.taken.get(arm, ())]):
            if low > start:
                end = min(end, low)
                break
            start = max(start, high)
        return Call(arm, min(end - start, room), start)

    def _room(self, round: int, name: str) -> int:
        """What that round still lacks of an arm, be it open or closed short."""
        state = self._journal.state
        arm = state.arms[state.rows[name]]
        return arm.asked - arm.told if state.is_open(round) else state.corrections.planned.get(name, 0) - arm.count

    def _lacks(self, arm: str, item: Any) -> bool:
        state = self._journal.state
        text = state.catalogue.find(item)
        return not state.grades.has(arm, text) and text not in state.grades.failed.get(arm, ())

    def wanted(self, round: int, arm: str) -> bool:
        """Whether that round is still open and the arm not dropped."""
        state = self._journal.state
        return state.is_open(round) and not state.is_dropped(state.rows[arm])

    def free_numbers(self, arm: str, held: Iterable[tuple[int, int]] = ()) -> Iterator[tuple[int, int]]:
        """The arm's free [start, end) stretches. `held` are the (start, n) of failures that are not logged yet."""
        with self._journal.lock:
            state = self._journal.state
            numbering = Numbering({arm: state.numbering.taken.get(arm, [])}, {arm: state.numbering.scored.get(arm, 0)})
            for start, n in held:
                numbering.take(arm, start, n, scored=False)
            return numbering.free(arm, state.arms[state.rows[arm]].count)

    def record(self, round: int, call: Call, values: Any, then: Iterator[Call] | None = None) -> None:
        """Check one call's values and their count, and keep them. The next claim, of `then`, shares the transaction."""
        design, (arm, n, _, items) = self._journal.design, call
        columns = ingest.checked_values(design, arm, values) if n > 1 or items is not None else None
        group = ingest.of_values(design, arm, values) if columns is None else ingest.of_columns(design, arm, columns)
        if group.n != n:
            raise InputError(f"the sampler was asked for {n:,} values of arm {arm!r} and returned {group.n:,}")
        with self._journal.step(True):
            if new := self._new(round, call):
                self._tell(Told(round, time(), [group], start=call.start), call, columns, new)
            if then is not None:
                self._claimed = self._claim(round, then)
            if then is None or self._claimed is None:
                self.lease.save()

    def _tell(self, told: Told, call: Call, columns: Mapping[str, Any] | None, new: Sequence[int]) -> None:
        journal, design, state = self._journal, self._journal.design, self._journal.state
        if len(self._units) > len(state.sources.units):
            told.units = dict(self._units)
        if columns is not None and len(new) < call.n:
            columns = {name: each[new] for name, each in columns.items()}
            told.groups = [ingest.of_columns(design, call.arm, columns)]
        if columns is not None and call.items is not None:
            told.groups = [ingest.of_items(design, state.catalogue, call.arm, columns, [call.items[i] for i in new])]
        else:
            told.order, *guardrails = (
                [] if columns is None else order.describe(columns[each.metric.name]) for each in design.questions
            )
            told.guardrail_orders = tuple(guardrails)
        commands.tell(journal, told)
        commands.settle(journal)

    def _new(self, round: int, call: Call) -> Sequence[int]:
        """The places in a call of the observations that no other run has recorded meanwhile."""
        if call.items is not None:
            return [i for i, item in enumerate(call.items) if self._lacks(call.arm, item)]
        state = self._journal.state
        if call.start is not None:
            return range(0 if state.numbering.is_taken(call.arm, call.start, call.n) else call.n)
        return range(call.n if state.is_dropped(state.rows[call.arm]) else min(call.n, self._room(round, call.arm)))

    def record_failure(
        self, round: int, arm: str, n: int, message: str, *, start: int | None = None, items: list[Any] | None = None
    ) -> None:
        """Keep a failure, unless another run has settled its numbers or items. They are never asked for again."""
        journal = self._journal
        with journal.step(True):
            if (start is None and items is None) or self._new(round, Call(arm, n, start, items)):
                texts = tuple(map(journal.state.catalogue.find, items or ()))
                journal.record(Failed(round, time(), arm, n, message, start, texts))
                commands.settle(journal)
            self.lease.save()

    def progress(self) -> tuple[float, float]:
        """What is spent, and the budget."""
        run = self._journal.state.run
        return run.spent, run.budget

    def recover(self) -> None:
        """After an interrupt, which may have come in the middle of a step."""
        self._journal.recover()
