"""`run`: drive an experiment with a function that measures."""

import heapq
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from surearm.design import Design
from surearm.display import paragraph
from surearm.errors import InputError, MeasurementError
from surearm.experiment.experiment import Experiment, Location
from surearm.experiment.measuring import Measuring
from surearm.experiment.result import Result
from surearm.progress import progress

_TURNS = 16  # how often each arm comes up within a round that holds a control
_LARGEST_CALL = 10_000_000
_PATIENCE = 4  # failed calls in a row, of one arm


class Call(NamedTuple):
    arm: str
    n: int
    start: int


def run(
    design: Design | Experiment | Location, sample: Callable[..., Any], *, executor: Executor | None = None
) -> Result:
    """Run a design, or carry on with an experiment or the one stored at a path or URL, to its verdict.

    sample(arm, n): returns n values. If it takes `start`, that is the number of the first within its arm, from 0.
    executor: runs the calls of a round side by side.

    If `sample` raises, the error's `experiment` attribute holds all that was measured; pass it here to carry on.
    """
    if not callable(sample):
        raise InputError(f"sample must be a function of (arm, n), not {sample!r}")
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    if isinstance(design, str | os.PathLike):
        with Experiment.open(design) as stored:
            return run(stored, sample, executor=executor)
    experiment = design if isinstance(design, Experiment) else Experiment(design)
    try:
        Runner(experiment, sample, executor).finish()
    except BaseException as error:
        Measuring(experiment).recover()
        error.experiment = experiment  # type: ignore[attr-defined]
        error.add_note("The observations made so far are in this error's `experiment`; pass that to `run` to go on.")
        raise
    return experiment.result()


def _takes_start(sample: Callable[..., Any]) -> bool:
    try:
        return "start" in inspect.signature(sample).parameters
    except ValueError:
        return False


@dataclass
class Runner:
    experiment: Experiment
    sample: Callable[..., Any]
    executor: Executor | None = None
    largest: int = _LARGEST_CALL
    under_way: int = 1024
    # Failures reach the log only once their arm works again, so that a broken set-up uses up no numbers.
    _failed: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    _round: int = 0

    def finish(self) -> None:
        experiment = self.experiment
        self._measuring = Measuring(experiment)
        spent, budget = self._measuring.progress()
        for note in experiment.design.notes:
            print(paragraph(note), file=sys.stderr)
        self._numbered = _takes_start(self.sample)
        with progress("Measuring", max(1, budget - spent)) as self._advance:
            while True:
                self._round, owed, _ = self._measuring.request()
                if not owed:
                    return
                if self.executor is not None:
                    self._side_by_side(self.executor, self._calls(owed))
                    continue
                for call in self._calls(owed):
                    try:
                        values = self.sample(call.arm, call.n, **self._keywords(call))
                    except MeasurementError as error:
                        self._fail(call, error)
                    else:
                        self._tell(call, values)

    def _keywords(self, call: Call) -> dict[str, int]:
        return {"start": call.start} if self._numbered else {}

    def _calls(self, owed: dict[str, int]) -> Iterator[Call]:
        """Whole blocks, unless a control or a batch calls for pieces. Those are spread evenly over the round, in
        alternating order, so that steady drift falls alike on every arm."""
        design = self.experiment.design
        if len(owed) == 1 and not self._numbered:
            ((arm, n),) = owed.items()
            if n == 1:
                yield Call(arm, 1, 0)
                return
        turns = _TURNS if design.control is not None else 1
        if self.executor is not None:
            turns = max(turns, min(64, design.batch // len(owed)))
        pieces = [self._pieces(arm, n, min(n, turns), place) for place, (arm, n) in enumerate(owed.items())]
        for _, _, call in pieces[0] if len(pieces) == 1 else heapq.merge(*pieces):
            if self._measuring.wanted(self._round, call.arm):  # someone else may advance or drop meanwhile
                yield call

    def _pieces(self, arm: str, n: int, turns: int, place: int) -> Iterator[tuple[float, int, Call]]:
        free = iter([(0, n)])
        if self._numbered:
            free = self._measuring.free_numbers(arm, [(each["start"], each["n"]) for each in self._failed.get(arm, ())])
        turns, start, end = max(turns, -(-n // self.largest)), 0, 0
        for turn in range(turns):
            left = n * (turn + 1) // turns - n * turn // turns
            while left:
                if start == end:
                    start, end = next(free)
                size = min(left, end - start)
                yield (turn + 0.5) / turns, place if turn % 2 == 0 else -place, Call(arm, size, start)
                start, left = start + size, left - size

    def _side_by_side(self, executor: Executor, calls: Iterator[Call]) -> None:
        pending: dict[Future[Any], Call] = {}

        def settle(future: Future[Any]) -> None:
            call = pending.pop(future)
            try:
                values = future.result()
            except MeasurementError as error:
                self._fail(call, error)
            else:
                self._tell(call, values)

        def settle_some() -> None:
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                settle(future)

        try:
            for call in calls:
                pending[executor.submit(self.sample, call.arm, call.n, **self._keywords(call))] = call
                if len(pending) >= self.under_way:
                    settle_some()
            while pending:
                settle_some()
        except BaseException as error:  # keep what was paid for; only Ctrl-C does not wait for calls under way
            self._measuring.recover()
            started = [future for future in pending if not future.cancel()]
            for future in wait(started, timeout=None if isinstance(error, Exception) else 0).done:
                if future.exception() is None:
                    with suppress(InputError):
                        settle(future)
            raise

    def _tell(self, call: Call, values: Any) -> None:
        for failure in self._failed.pop(call.arm, ()):
            self._measuring.record_failure(self._round, **failure)
        self._measuring.record(self._round, call.arm, values, call.n, start=call.start if self._numbered else None)
        self._advance(call.n)

    def _fail(self, call: Call, error: MeasurementError) -> None:
        failures = self._failed.setdefault(call.arm, [])
        failures.append({"arm": call.arm, "n": call.n, "message": str(error), **self._keywords(call)})
        if len(failures) >= _PATIENCE:
            raise InputError(
                f"arm {call.arm!r} failed {len(failures)} times in a row: {error}. What was measured is kept. Mend the "
                "cause or drop the arm, then run again"
            )
        number = f", number {call.start}" if self._numbered else ""
        print(paragraph(f"Failed, and not scored: arm '{call.arm}'{number}: {error}"), file=sys.stderr)
