"""The one loop: ask, claim and make the calls, record each answer."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

from surearm.display import paragraph
from surearm.errors import MeasurementError
from surearm.experiment.experiment import Experiment
from surearm.experiment.leases import Call
from surearm.experiment.measuring import Measuring, Request
from surearm.progress import progress
from surearm.runner.calls import batches, interleave, turns
from surearm.runner.failures import Failures
from surearm.runner.samplers import Sampler
from surearm.runner.workers import Answer, Workers

# While other runs hold all the work, one looks again after a tenth of its wait so far, within these seconds.
_POLL_PER_RUN, _LONGEST_POLL = 0.0005, 0.5
_NOTICE = 10.0  # seconds of such a wait after which the user is told, once


class Runner:
    def __init__(
        self, experiment: Experiment, sampler: Sampler, workers: Workers, retry_on: Iterable[type[Exception]] = ()
    ) -> None:
        self._measuring = Measuring(experiment, sampler.units)
        self._sampler, self._workers = sampler, workers
        self._retried: tuple[type[Exception], ...] = (MeasurementError, *retry_on)
        self._failures = Failures(self._measuring, sampler.largest)
        self._measuring.lease.retries = self._failures.retries
        self._round, self._noticed = 0, False

    def finish(self) -> None:
        for note in self._measuring.design.notes:
            print(paragraph(note), file=sys.stderr)
        self._spent, budget = self._measuring.progress()
        with self._measuring.lease.held(), closing(self._workers):
            try:
                with progress("Measuring", max(budget - self._spent, 1e-9)) as self._advance:
                    self._loop()
            except BaseException as error:
                self._salvage(wait=isinstance(error, Exception))
                raise

    def _loop(self) -> None:
        while (request := self._measuring.request()).owed:
            self._round = request.round
            self._show_progress()
            busy = self._measure(self._calls(request))
            seconds = self._failures.pause(self._round)
            self._measuring.lease.clear()
            if not busy:
                self._wait_for_others()
            elif seconds:
                self._workers.pause(seconds)

    def _wait_for_others(self) -> None:
        began = time.monotonic()
        while True:
            waited = time.monotonic() - began
            if waited > _NOTICE and not self._noticed:
                self._noticed = True
                print("Waiting for other runs, which have claimed the rest of this round.", file=sys.stderr)
            self._workers.pause(min(max(waited / 10, _POLL_PER_RUN * self._measuring.lease.runs), _LONGEST_POLL))
            if not self._measuring.is_all_claimed(self._round):
                return

    def _show_progress(self) -> None:
        before, self._spent = self._spent, self._measuring.progress()[0]
        self._advance(self._spent - before)

    def _calls(self, request: Request) -> Iterable[Call]:
        design, owed, runs = self._measuring.design, request.owed, self._measuring.lease.runs
        work = {arm: self._work(request, arm, n) for arm, n in owed.items()}
        if sum(owed.values()) == 1:
            return work.popitem()[1]
        if self._sampler.batched:
            counts = batches(owed, runs)
        else:
            counts = turns(design, owed, runs * self._workers.width(design.batch), self._sampler.largest)
        return interleave(work, owed, counts, f"{design.seed} {request.round} {self._spent}")

    def _work(self, request: Request, arm: str, n: int) -> list[Call]:
        """What an arm is owed, in as few calls as can hold it."""
        if request.items is not None:
            return [Call(arm, n, None, self._failures.untried_first(arm, request.items[arm]))]
        if not self._sampler.numbered:
            return [Call(arm, n)]
        work, free = [], self._measuring.free_numbers(arm, self._failures.held(arm))
        while n:
            start, end = next(free)
            work.append(Call(arm, min(n, end - start), start))
            n -= work[-1].n
        return work

    def _measure(self, calls: Iterable[Call]) -> bool:
        """Returns whether any call was left for this run."""
        sampler, workers, due, busy = self._sampler, self._workers, self._due(calls), False
        while call := self._measuring.claim(self._round, due):
            busy = True
            if answer := workers.start(call, sampler.task(call)):
                self._settle(call, answer, due)
            else:
                for earlier, answer in workers.answers(workers.limit - 1):
                    self._settle(earlier, answer, due)
        for earlier, answer in workers.answers(withdraw=lambda: self._failures.blocked):
            self._settle(earlier, answer)
        return busy

    def _due(self, calls: Iterable[Call]) -> Iterator[Call]:
        """Calls no larger than failures allow, while they are wanted: someone else may advance or drop meanwhile."""
        failures = self._failures
        for call in calls:
            made = 0
            while made < call.n and self._measuring.wanted(self._round, call.arm):
                if failures.blocked:
                    return
                size = min(call.n - made, int(failures.size))
                yield call if size == call.n else call.part(made, size)
                made += size

    def _settle(self, call: Call, answer: Answer, then: Iterator[Call] | None = None) -> None:
        """Failures come first, so that values from the same call show that the arm works."""
        lease, failures, outcomes = self._measuring.lease, self._failures, list(self._sampler.outcomes(call, *answer))
        if len(outcomes) == 1:  # else its values stay claimed while its failures are logged
            lease.drop(call)
        for part, outcome in outcomes:
            if isinstance(outcome, self._retried) and part.n and self._measuring.wanted(self._round, part.arm):
                failures.failed(self._round, part, outcome)
        lease.drop(call)
        for part, outcome in outcomes:
            if not isinstance(outcome, BaseException):
                failures.worked(self._round, part)
                self._measuring.record(self._round, part, outcome, then if part.n == call.n else None)
                self._show_progress()
            elif not isinstance(outcome, self._retried):
                raise outcome

    def _salvage(self, *, wait: bool) -> None:
        """Keep what was paid for. Only an interrupt does not wait for the calls under way."""
        self._measuring.recover()
        try:
            if wait:
                self._keep(self._workers.answers(withdraw=lambda: True))
        finally:
            self._keep(self._workers.abandon())

    def _keep(self, answers: Iterable[tuple[Call, Answer]]) -> None:
        for call, (values, error) in answers:
            if error is None or values:
                with suppress(Exception):  # the first error is the one to report
                    self._settle(call if error is None else call.part(0, len(values)), (values, None))
