"""One run of a command line or of a function, by the wall clock or in CPU time."""

import inspect
import itertools
import math
import timeit
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from time import perf_counter, process_time
from typing import Any
lazy import resource

lazy import psutil

from surearm.errors import InputError, MeasurementError
from surearm.limits import MAX_ARMS
from surearm.runner.commands import Command, execute, fill
from surearm.runner.sessions import adopting_orphans

type Task = str | Callable[..., Any]

_SHORTEST = 0.005  # seconds of a function's run, so that neither the clock nor our work between runs shows


def _childrens_time() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _descendants_time() -> float:
    """Also of those that still run, as the workers of a pool do."""
    seconds = _childrens_time()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
    return seconds


class _Line:
    def __init__(self, text: str, scans: Mapping[str, list[Any]], timeout: float) -> None:
        self._command, self._timeout = Command(text), timeout
        self.name, self.fields = text, self._command.fields
        for name, values in scans.items():
            self._command.check(name, map(str, values))

    def call(self, values: Mapping[str, Any], *_: Any) -> None:
        self._execute(values)

    def time(self, values: Mapping[str, Any], cpu: bool, most_calls: float) -> tuple[float, float]:
        """The seconds of a run by the chosen clock, and by the wall clock."""
        if not cpu:
            return (seconds := self._execute(values)), seconds
        with adopting_orphans():
            began, seconds = _childrens_time(), self._execute(values)
            return _childrens_time() - began, seconds

    def _execute(self, values: Mapping[str, Any]) -> float:
        return execute(self._command.filled({name: str(value) for name, value in values.items()}), self._timeout)


class _Function:
    def __init__(self, function: Callable[..., Any], timeout: float) -> None:
        self._function, self._timeout = function, timeout
        self.name, self.fields = getattr(function, "__name__", type(function).__name__), set[str]()
        with suppress(ValueError):  # some built-in functions have no signature
            self.fields = set(inspect.signature(function, annotation_format=Format.STRING).parameters)
        self._calls: dict[str, int] = {}  # in a run, for each setting

    def call(self, values: Mapping[str, Any], *arguments: Any) -> Any:
        answer = _attempt(partial(self._bound(values), *arguments))
        if inspect.iscoroutine(answer) or inspect.isgenerator(answer) or inspect.isasyncgen(answer):
            getattr(answer, "close", object)()
            raise InputError(f"calling {self.name} does not run it; wrap it in asyncio.run(...) or list(...)")
        return answer

    def time(self, values: Mapping[str, Any], cpu: bool, most_calls: float) -> tuple[float, float]:
        """The seconds of one call by the chosen clock, and of the whole loop by the wall clock."""
        timer = timeit.Timer(self._bound(values), timer=process_time if cpu else perf_counter)
        calls, elsewhere = self._calls.get(repr(values), 1), _descendants_time if cpu else float
        while True:
            asked, before, began = perf_counter(), elsewhere(), perf_counter()
            seconds = _attempt(partial(timer.timeit, calls))
            if (elapsed := perf_counter() - began) > self._timeout:
                raise MeasurementError(f"the function took more than {self._timeout:g} s")
            if elapsed >= _SHORTEST or calls >= most_calls:
                return (seconds + max(0.0, elsewhere() - before)) / calls, perf_counter() - asked
            calls = self._calls[repr(values)] = 2 * calls

    def _bound(self, values: Mapping[str, Any]) -> Callable[..., Any]:
        own = {name: value for name, value in values.items() if name in self.fields}
        return partial(self._function, **own) if own else self._function


def _attempt[T](work: Callable[[], T]) -> T:
    try:
        return work()
    except Exception as error:
        raise MeasurementError(f"the function raised {error!r}") from error


class Stopwatch:
    """What is to be compared, by the names that it has as arms."""

    def __init__(
        self,
        tasks: Iterable[tuple[str | None, Task]],
        scans: Mapping[str, list[Any]] = frozendict(),
        *,
        prepare: Task | None = None,
        verify: Task | None = None,
        cpu: bool = False,
        timeout: float = 600,
    ) -> None:
        def step(task: object) -> _Line | _Function:
            if isinstance(task, str):
                return _Line(task, scans, timeout)
            if callable(task):
                return _Function(task, timeout)
            raise InputError(f"give a command line or a function, not {repr(task)[:80]}; to time f(x), lambda: f(x)")

        self._prepare, self._verify = (None if task is None else step(task) for task in (prepare, verify))
        self._cpu, self._seen = cpu, set[str]()
        self._arms: dict[str, tuple[_Line | _Function, dict[str, Any]]] = {}
        shared = {name for each in (self._prepare, self._verify) if each for name in each.fields}
        steps = [(label, step(task)) for label, task in tasks]
        self.functions = any(isinstance(each, _Function) for _, each in steps)
        self.noun = "function" if self.functions else "command"
        for name in scans.keys() - shared.union(*(each.fields for _, each in steps)):
            lack = f"no function takes {name}" if self.functions else f"no command has {{{name}}}"
            raise InputError(f"{lack}, so the scan of {name} would change nothing")
        for label, each in steps:
            used = [name for name in scans if name in each.fields | shared]
            if len(self._arms) + math.prod(len(scans[name]) for name in used) > MAX_ARMS:
                raise InputError(f"the number of {self.noun}s is past the limit of {MAX_ARMS:,}")
            for setting in itertools.product(*(scans[name] for name in used)):
                self._add(label or each.name, each, dict(zip(used, setting, strict=True)))

    def _add(self, label: str, step: _Line | _Function, values: dict[str, Any]) -> None:
        """A command that a scan comes upon again is left out. Anything else that is given again is timed again."""
        texts = {name: str(value) for name, value in values.items()}
        unseen = "".join(f" ({name}={text})" for name, text in texts.items() if f"{{{name}}}" not in label)
        name = text = fill(label, texts).strip() + unseen
        for copy in itertools.count(2):
            if name not in self._arms or (values and isinstance(step, _Line)):
                break
            name = f"{text} #{copy}"
        self._arms.setdefault(name, (step, values))

    @property
    def names(self) -> list[str]:
        return list(self._arms)

    @property
    def forms_of_the_first(self) -> list[str]:
        """The arms that scans made of the first command."""
        steps = {name: step for name, (step, _) in self._arms.items()}
        return [name for name, step in steps.items() if step is steps[self.names[0]]]

    def time(self, name: str) -> tuple[float, float]:
        """Run an arm once. Return its milliseconds, and those that the run cost with its preparation."""
        step, values = self._arms[name]
        if name not in self._seen and isinstance(step, _Function):  # the first call fills caches, and shows its answer
            self._make_ready(name, values)
            self._check(name, values, step.call(values))
        preparing = self._make_ready(name, values)
        seconds, elapsed = step.time(values, self._cpu, 1 if self._prepare else math.inf)
        if name not in self._seen:
            self._check(name, values, None)
        return 1000 * seconds, 1000 * (preparing + elapsed)

    def _make_ready(self, name: str, values: Mapping[str, Any]) -> float:
        try:
            return self._prepare.time(values, False, 1)[1] if self._prepare else 0.0
        except MeasurementError as error:
            raise InputError(f"--prepare failed before {name!r}: {error}") from error.__cause__

    def _check(self, name: str, values: Mapping[str, Any], answer: Any) -> None:
        self._seen.add(name)
        try:
            passed = self._verify.call(values, answer) if self._verify else None
        except MeasurementError as error:
            raise MeasurementError(f"it did not pass --verify: {error}") from error.__cause__
        if passed is not None and not _attempt(partial(bool, passed)):
            raise MeasurementError(f"it did not pass --verify, which returned {passed!r}")
