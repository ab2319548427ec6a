"""`time`: command lines or functions against the first of them, a limit or one another."""

import dataclasses
import itertools
import statistics
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from surearm import checks
from surearm.design import Design
from surearm.display import paragraph
from surearm.errors import InputError, MeasurementError, SurearmError
from surearm.experiment.experiment import Experiment
from surearm.experiment.measuring import Measuring
from surearm.limits import MAX_BUDGET
from surearm.progress import progress
from surearm.report import headline, wording
from surearm.report.result import Result
from surearm.report.scales import SPEED_UP
from surearm.runner.loop import Runner
from surearm.runner.samplers import Sampler
from surearm.runner.stopwatch import Stopwatch, Task
from surearm.runner.timing_design import Share, budgeted, milliseconds, question, scanned
from surearm.runner.workers import Workers
from surearm.storage.location import Location
from surearm.storage.sql import check_free

_SHOWN = 30
_PRICING = 1000  # milliseconds of warm-up before a long budget, since one run is a poor price on a busy machine


@dataclass(frozen=True, repr=False)
class Timing(Result):
    """A result with its speed-up. Times are in milliseconds. failed: why each arm that was left out failed."""

    failed: Mapping[str, str] = frozendict()

    @property
    def speedup(self) -> float | None:
        """The control's mean time over that of the recommended arm, in the rounds that they shared."""
        return None if self.relative_lift is None else _speedup(self.relative_lift.value)

    @property
    def speedup_at_least(self) -> float | None:
        """Its lower bound, which allows for the choice among the arms and for stopping early."""
        return None if self.design.control is None else _speedup(self.bound)

    @property
    def verdict(self) -> str:
        return f"{super().verdict} {headline.upshot(self)}".strip()

    def __str__(self) -> str:
        return wording.text(dataclasses.replace(self, design=self.design.replace(title=None)), _SHOWN)

    def to_dict(self) -> dict[str, Any]:
        speedups = {"speedup": self.speedup, "speedup_at_least": self.speedup_at_least}
        return super().to_dict() | speedups | {"failed": dict(self.failed)}


def _speedup(saved: float | None) -> float | None:
    return None if saved is None or saved >= 1 else SPEED_UP.shown(saved)


def time(
    arms: Mapping[str, Task] | Iterable[Task] | Task,
    *,
    scan: Mapping[str, str | Iterable[Any]] | None = None,
    faster_by: Share | None = None,
    slower_by: Share | None = None,
    limit: str | None = None,
    goal: str = "any",
    within: Share | None = None,
    clock: str = "wall",
    budget: int | str | None = None,
    warmup: int = 1,
    prepare: Task | None = None,
    verify: Task | None = None,
    timeout: float | str = 600,
    database: Location | None = None,
    seed: int = 0,
) -> Timing:
    """Time functions or command lines, given by name or as a list. The first is the one to beat.

    scan: values by name, which fill in {name} in a command line, and go to a function that has such a parameter.
    faster_by, slower_by: the share of the first one's time to save, or that may be lost: 0.02, "2%" or "1.5x".
    limit: a mean time to beat in its place, such as "200ms".
    goal: "best" finds the fastest, or one that takes at most the share `within` longer (0.05).
    clock: "wall", or "cpu" for the CPU time of a run and its children.
    budget: the most runs, or a time such as "2min". A run of a quick function is a loop of calls.
    warmup: runs of each that do not count.
    prepare: runs before every run, untimed. A function is then called once a run.
    verify: runs after the first run of each, and leaves out those that fail it. A function is given what the timed
        function returned, and fails it by raising or by returning False.
    timeout: the seconds after which a run has failed. A function is not interrupted.
    database: keeps the timings, so that the same call resumes.
    """
    if not isinstance(scan, Mapping | None):
        raise InputError(f"scan gives values by name, such as {{'level': range(1, 10)}}; not {scan!r}")
    listed = arms if isinstance(arms, Iterable) and not isinstance(arms, str) else [arms]
    seconds = milliseconds("--timeout", f"{timeout}s" if str(timeout)[-1:].isdigit() else timeout) / 1000
    stopwatch = Stopwatch(
        [(str(name), task) for name, task in arms.items()]
        if isinstance(arms, Mapping)
        else [(None, t) for t in listed],
        {name: scanned(name, values) for name, values in (scan or {}).items()},
        prepare=prepare,
        verify=verify,
        cpu=clock == "cpu",
        timeout=min(seconds, 1e6),
    )
    warmup = checks.whole("warmup", warmup, 0, MAX_BUDGET)
    span = milliseconds("--budget", budget) if isinstance(budget, str) else None
    if span is not None and not warmup:
        raise InputError("a --budget of time needs a warm-up run, which shows what each command costs")
    aim: dict[str, Any] = {"faster_by": faster_by, "slower_by": slower_by, "limit": limit, "within": within}
    design = question(stopwatch.names, **aim, goal=goal, clock=clock, seed=seed)
    count, forms = len(design.arms), stopwatch.forms_of_the_first
    if slower_by is not None and 1 < len(forms) < count:
        raise InputError(
            f"the scan makes both {forms[0]!r} and {forms[1]!r} of the first {stopwatch.noun}, so the old code could "
            "pass the gate against itself. Give each setting its own gate"
        )
    title = f"Run times of {count:,} {stopwatch.noun}s" if count > 1 else f"Run time of a {stopwatch.noun}"
    design = design.replace(budget=None if span else budget, title=title)
    comparison, close = _Comparison(stopwatch, design.control), slower_by is not None or stopwatch.functions
    if experiment := database and _resumed(database, design):
        with experiment:
            comparison.recall(experiment)
            comparison.warm_up(0 if experiment.done else warmup, 0)
            return comparison.race(experiment)
    prices = comparison.warm_up(warmup, _PRICING if close and warmup and budget is None else 0)
    design = budgeted(design, prices, span, close)
    with Experiment.create(database, design) if database else Experiment(design) as experiment:
        return comparison.race(experiment)


def _resumed(database: Location, design: Design) -> Experiment | None:
    try:
        experiment = Experiment.open(database)
    except SurearmError:
        with suppress(SurearmError):
            check_free(database, None)
            return None
        raise
    asked = ("arms", "control", "target", "direction", "metric", "goal", "within")
    if any(getattr(experiment.design, name) != getattr(design, name) for name in asked):
        experiment.close()
        raise InputError("the database holds other commands or another question; repeat those, or name a new file")
    _note(f"The database holds a {'finished' if experiment.done else 'started'} comparison, whose budget stands.")
    return experiment


class _Comparison:
    """The runs of all arms. The first failure of an arm takes it out for good."""

    def __init__(self, stopwatch: Stopwatch, control: str | None) -> None:
        self._stopwatch, self._control = stopwatch, control
        self._failed: dict[str, str] = {}

    def warm_up(self, runs: int, span: float) -> dict[str, float]:
        """Go on for `span` milliseconds at least, and return what a run of each costs. These runs are no evidence."""
        prices: dict[str, list[float]] = {name: [] for name in self._stopwatch.names if name not in self._failed}
        with progress("Warming up", runs * len(prices), steady=False) as advance:
            for turn in itertools.count():
                if turn >= runs and span <= 0:
                    break
                for name in list(prices):
                    try:
                        prices[name].append(self._stopwatch.time(name)[1])
                        span -= max(prices[name][-1], 1)
                    except MeasurementError as error:
                        del prices[name]
                        self._fail(name, error)
                    advance(turn < runs)
        return {name: statistics.median_low(seen) for name, seen in prices.items() if seen}

    def recall(self, experiment: Experiment) -> None:
        """Take note of the arms that failed before an experiment was resumed."""
        for event in experiment.export()["log"]:
            if event["kind"] in ("drop", "failure"):
                self._fail(event["data"]["arm"], MeasurementError("it failed in an earlier run"))

    def race(self, experiment: Experiment) -> Timing:
        def sample(arm: str, n: int) -> float:
            try:
                return self._stopwatch.time(arm)[0]
            except MeasurementError as error:
                if self._left() == [arm]:  # which cannot be dropped, and must not pass on resuming
                    Measuring(experiment).record_failure(experiment.round, arm, 1, str(error))
                self._fail(arm, error)
                experiment.drop(arm)
                raise

        for name in self._failed:
            experiment.drop(name)
        Runner(experiment, Sampler(sample, experiment.design, float), Workers()).finish()
        result = experiment.result()
        found = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
        found["warnings"] += tuple(f"'{name}' failed, and was left out: {why}" for name, why in self._failed.items())
        return Timing(**found, failed=self._failed)

    def _left(self) -> list[str]:
        return [name for name in self._stopwatch.names if name != self._control and name not in self._failed]

    def _fail(self, name: str, error: MeasurementError) -> None:
        self._failed[name] = str(error)
        first = f"the first {self._stopwatch.noun}, which the others are compared with, failed"
        if name == self._control or not self._left():
            problem = first if name == self._control else f"no {self._stopwatch.noun} is left to time"
            raise InputError(f"{problem}. {name!r}: {error}") from error.__cause__
        _note(f"Left out {name!r}: {error}")


def _note(text: str) -> None:
    print(paragraph(text), file=sys.stderr)
