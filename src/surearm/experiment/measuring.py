"""An experiment as the runner sees it: what to measure, and where each call's outcome goes."""

from collections.abc import Iterable, Iterator
from itertools import compress
from time import time
from typing import Any, NamedTuple

from surearm.certificate import order
from surearm.errors import InputError
from surearm.experiment import commands, ingest
from surearm.experiment.events import Failed, Told
from surearm.experiment.experiment import Experiment
from surearm.experiment.items import Numbering


class Request(NamedTuple):
    round: int
    owed: dict[str, int]
    items: dict[str, list[Any]] | None  # with a test set, the ids as the user gave them


class Measuring:
    """`units` is where the sampler keeps the units that it has met. They are kept with the data, for the next run."""

    def __init__(self, experiment: Experiment, units: dict[str, str] | None = None) -> None:
        self._journal, self._units = experiment.journal, {} if units is None else units
        self._units |= self._journal.state.sources.units

    def request(self) -> Request:
        """Ask. `owed` is empty once the experiment has finished. A day is closed when it has had what it expects."""
        journal = self._journal
        with journal.step(True, journal.durable_asks):
            state = journal.state
            if state.run.daily and state.progress.open and not state.run.owed:
                commands.close(journal)
            owed, state = commands.ask(journal), journal.state
            if journal.design.items is not None:
                items = state.todo()
                return Request(state.run.round, {arm: len(each) for arm, each in items.items()}, items)
            return Request(state.run.round, state.owed() if state.run.daily else owed, None)

    def wanted(self, round: int, arm: str) -> bool:
        """Whether that round is still open and the arm not dropped."""
        state = self._journal.state
        return state.is_open(round) and not state.is_dropped(state.rows[arm])

    def free_numbers(self, arm: str, held: Iterable[tuple[int, int]] = ()) -> Iterator[tuple[int, int]]:
        """The arm's free [start, end) stretches. `held` are the (start, n) of failures that are not logged yet."""
        state = self._journal.state
        numbering = Numbering({arm: state.numbering.taken.get(arm, [])}, {arm: state.numbering.scored.get(arm, 0)})
        for start, n in held:
            numbering.take(arm, start, n, scored=False)
        return numbering.free(arm, state.arms[state.rows[arm]].count)

    def record(
        self, round: int, arm: str, values: Any, n: int, *, start: int | None = None, items: list[Any] | None = None
    ) -> None:
        """Check one call's values and their count, and keep them. What another run has recorded is ignored."""
        journal, design = self._journal, self._journal.design
        columns = ingest.checked_values(design, arm, values) if n > 1 or items is not None else None
        group = ingest.of_values(design, arm, values) if columns is None else ingest.of_columns(design, arm, columns)
        if group.n != n:
            raise InputError(f"the sampler was asked for {n:,} values of arm {arm!r} and returned {group.n:,}")
        with journal.step(True):
            state, told = journal.state, Told(round, time(), [group], start=start)
            if len(self._units) > len(state.sources.units):
                told.units = dict(self._units)
            if columns is not None and items is not None:
                new = [not state.grades.has(arm, state.catalogue.find(item)) for item in items]
                columns, items = {name: each[new] for name, each in columns.items()}, list(compress(items, new))
                told.groups = [ingest.of_items(design, state.catalogue, arm, columns, items)]
            else:
                told.order, *guardrails = (
                    [] if columns is None else order.describe(columns[each.metric.name]) for each in design.questions
                )
                told.guardrail_orders = tuple(guardrails)
            if start is None or not state.numbering.is_taken(arm, start, n):
                commands.tell(journal, told)
                commands.settle(journal)

    def record_failure(
        self, round: int, arm: str, n: int, message: str, *, start: int | None = None, items: list[Any] | None = None
    ) -> None:
        """Keep a failure. Its numbers or items are never asked for again."""
        journal = self._journal
        with journal.step(True):
            texts = tuple(map(journal.state.catalogue.find, items or ()))
            journal.record(Failed(round, time(), arm, n, message, start, texts))
            commands.settle(journal)

    def progress(self) -> tuple[float, float]:
        """What is spent, and the budget."""
        run = self._journal.state.run
        return run.spent, run.budget

    def recover(self) -> None:
        """After an interrupt, which may have come in the middle of a step."""
        self._journal.recover()
