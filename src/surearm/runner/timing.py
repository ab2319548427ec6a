"""Timing command lines against the first of them, a limit or one another, and the verdict in those terms."""

import itertools
import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from surearm.design import Design
from surearm.display import paragraph
from surearm.errors import InputError, MeasurementError
from surearm.experiment.experiment import Experiment
from surearm.experiment.measuring import Measuring
from surearm.limits import MAX_ARMS
from surearm.metric import Metric
from surearm.progress import progress
from surearm.report import wording
from surearm.report.result import Result
from surearm.report.scales import SPEED_UP, Scale
from surearm.runner.commands import Command, execute, fill
from surearm.runner.loop import Runner
from surearm.runner.samplers import Sampler
from surearm.runner.workers import Workers

TIME = Metric("time", unit="ms")
_NUMBER = r"(-?\d{1,15}(?:\.\d{1,15})?)"
_ALIKE = 2.0  # prices within this factor are not worth telling apart
_SHOWN = 30


def parse_scan(text: str) -> tuple[str, list[str]]:
    """Read level=1..9, size=0..100:20 or mode=fast,small."""
    name, equals, listed = text.partition("=")
    if not equals or not re.fullmatch(r"\w+", name):
        raise InputError(f"a scan is written level=1..9, size=0..100:20 or mode=fast,small; not {text!r}")
    values = []
    for part in listed.split(","):
        if match := re.fullmatch(rf"{_NUMBER}\.\.{_NUMBER}(?::{_NUMBER})?", part.strip()):
            first, last, step = map(Decimal, match.groups("1"))
            if step <= 0 or not 0 <= last - first < step * MAX_ARMS:
                raise InputError(f"{part!r} must go upwards, in at most {MAX_ARMS:,} steps")
            values += [f"{first + i * step:f}" for i in range(int((last - first) / step) + 1)]
        else:
            values.append(part.strip())
    return name, list(dict.fromkeys(values))


class Stopwatch:
    """The commands to compare, by the names that they have as arms."""

    def __init__(
        self, lines: Sequence[str], scans: Sequence[tuple[str, list[str]]], prepare: str | None, timeout: float
    ) -> None:
        commands, before = [Command(line) for line in lines], [] if prepare is None else [Command(prepare)]
        scanned = dict(scans)
        if len(scanned) < len(scans):
            raise InputError("two scans have the same name")
        for name, values in scans:
            if not any(name in command.fields for command in (*commands, *before)):
                raise InputError(f"no command has {{{name}}}, so the scan of {name} would change nothing")
            for command in (*commands, *before):
                command.check(name, values)
        self._timeout = timeout
        self._steps: dict[str, list[list[str]]] = {}
        self.failed: dict[str, str] = {}
        for command in commands:
            used = [name for name in scanned if any(name in each.fields for each in (command, *before))]
            if len(self._steps) + math.prod(len(scanned[name]) for name in used) > MAX_ARMS:
                raise InputError(f"the number of commands is past the limit of {MAX_ARMS:,}")
            for setting in itertools.product(*(scanned[name] for name in used)):
                self._add(command, before, dict(zip(used, setting, strict=True)))

    def _add(self, command: Command, before: list[Command], values: Mapping[str, str]) -> None:
        """A command that a scan comes upon again is left out. One that was typed again is timed again."""
        unseen = "".join(f" ({name}={value})" for name, value in values.items() if name not in command.fields)
        name = text = fill(command.text, values).strip() + unseen
        for copy in itertools.count(2):
            if name not in self._steps or values:
                break
            name = f"{text} #{copy}"
        self._steps.setdefault(name, [each.filled(values) for each in (*before, command)])

    @property
    def names(self) -> list[str]:
        return list(self._steps)

    def time(self, name: str) -> tuple[float, float]:
        """Run a command once, and return its milliseconds and those of its preparation."""
        *before, words = self._steps[name]
        try:
            preparing = sum(execute(each, self._timeout) for each in before)
        except MeasurementError as error:
            raise InputError(f"--prepare failed before {name!r}: {error}") from None
        return 1000 * execute(words, self._timeout), 1000 * preparing

    def warm_up(self, runs: int, control: str | None) -> dict[str, float]:
        """Return what a run of each command costs, in milliseconds. These runs are no evidence."""
        prices: dict[str, float] = {}
        with progress("Warming up", runs * len(self._steps), steady=False) as advance:
            for _, name in itertools.product(range(runs), self._steps):
                try:
                    if name not in self.failed:
                        prices[name] = min(prices.get(name, math.inf), sum(self.time(name)))
                except MeasurementError as error:
                    self._fail(name, str(error), control)
                advance(1)
        return {name: price for name, price in prices.items() if name not in self.failed}

    def recall(self, experiment: Experiment) -> None:
        """Take note of the commands that failed before an experiment was resumed."""
        for event in experiment.export()["log"]:
            if event["kind"] in ("drop", "failure"):
                self._fail(event["data"]["arm"], "it failed in an earlier run", experiment.design.control)

    def race(self, experiment: Experiment) -> Timing:
        """Time the commands until the verdict. The first failure of a command takes it out for good."""
        design = experiment.design

        def sample(arm: str, n: int) -> float:
            try:
                return self.time(arm)[0]
            except MeasurementError as error:
                if self._left(design.control) == [arm]:  # which cannot be dropped, and must not pass on resuming
                    Measuring(experiment).record_failure(experiment.round, arm, 1, str(error))
                self._fail(arm, str(error), design.control)
                experiment.drop(arm)
                raise

        for name in self.failed:
            experiment.drop(name)
        Runner(experiment, Sampler(sample, design, float), Workers()).finish()
        return Timing(experiment.result(), self.failed)

    def _left(self, control: str | None) -> list[str]:
        return [name for name in self._steps if name != control and name not in self.failed]

    def _fail(self, name: str, why: str, control: str | None) -> None:
        self.failed[name] = why
        if name == control:
            raise InputError(f"the first command, which the others are compared with, failed. {name!r}: {why}")
        if not self._left(control):
            raise InputError(f"no command is left to time. {name!r}: {why}")
        print(paragraph(f"Left out {name!r}: {why}"), file=sys.stderr)


def question(
    names: Sequence[str], limit: float | None, faster_by: float | None, within: float | None, seed: int
) -> Design:
    """The design, without its budget. `within` asks for the fastest, which needs no control."""
    if limit is None and len(names) < 2:
        raise InputError("give a second command to compare with the first, or a --limit such as 200ms")
    claim: dict[str, Any] = {"target": limit}
    if faster_by is not None or (limit is None and within is None):
        claim = {"control": names[0], "relative": True, "target": faster_by or 0.0}
    claim |= {"rule": "optimistic"} if within is None else {"goal": "best", "within": within, "relative": True}
    title = f"Run times of {len(names):,} commands" if len(names) > 1 else "Run time of a command"
    return Design(names, **claim, title=title, direction="below", stop_early=True, metric=TIME, seed=seed)


def budgeted(design: Design, prices: Mapping[str, float], runs: int | None, milliseconds: float | None) -> Design:
    """Give the design its budget: in milliseconds where the warm-up showed unequal prices, and otherwise in runs."""
    count = len(design.arms)
    if runs is not None or not prices:
        return design.replace(budget=runs or 100 + 10 * count)
    costs = {name: float(f"{prices.get(name, min(prices.values())):.2g}") for name in design.arms}
    cheapest, once = min(costs.values()), sum(costs.values())
    if milliseconds is None:
        # A run near the threshold costs what the control's does, or the limit. Short ones are noisier, and get more.
        price = costs[design.control] if design.control else max(cheapest, min(design.target, max(costs.values())))
        price = cheapest if design.rivalry else price
        milliseconds = 2 * once + price * min(max(500 * count / price, 60 + 2 * count), 100 + 40 * count)
    if milliseconds < once:
        raise InputError(f"the budget cannot run each command once, which takes {Scale('ms').text(once)}")
    if max(costs.values()) <= _ALIKE * cheapest:
        return design.replace(budget=round(milliseconds / once * count))
    return design.replace(budget=math.ceil(milliseconds), costs=costs)


@dataclass(frozen=True)
class Timing:
    """A result with its speed-up. failed: why each command that is out failed."""

    result: Result
    failed: dict[str, str]

    @property
    def speedup(self) -> float | None:
        """The control's mean time over that of the recommended command, in the rounds that they shared."""
        lift = self.result.relative_lift
        return None if lift is None else _speedup(lift.value)

    @property
    def speedup_at_least(self) -> float | None:
        """Its lower bound, which allows for the choice among the commands and for stopping early."""
        return None if self.result.design.control is None else _speedup(self.result.bound)

    @property
    def verdict(self) -> str:
        return f"{self.result.verdict} {wording.upshot(self.result)}".strip()

    def __str__(self) -> str:
        design = self.result.design
        untitled = replace(self.result, design=design.replace(title=None))
        notes = [f"Failed, and left out: '{name}': {why}" for name, why in self.failed.items()]
        notes += [] if design.costs is None else ["The budget is in milliseconds."]
        return "\n\n".join([wording.text(untitled, _SHOWN), *map(paragraph, notes)])

    def to_dict(self) -> dict[str, Any]:
        names = ("verdict", "speedup", "speedup_at_least", "failed")
        return self.result.to_dict() | {name: getattr(self, name) for name in names}


def _speedup(saved: float | None) -> float | None:
    return None if saved is None or saved >= 1 else SPEED_UP.shown(saved)
