"""`run` and `run_async`: drive an experiment with a function that measures."""

import asyncio
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from surearm import checks
from surearm.design import Design
from surearm.errors import InputError
from surearm.experiment.experiment import Experiment
from surearm.report.result import Result
from surearm.runner.loop import Runner
from surearm.runner.samplers import Sampler
from surearm.runner.workers import Workers
from surearm.storage.location import Location

Errors = type[Exception] | tuple[type[Exception], ...]


def run(
    design: Design | Experiment | Location,
    sample: Callable[..., Any],
    *,
    executor: Executor | None = None,
    concurrency: int | None = None,
    retry_on: Errors = (),
) -> Result:
    """Run a design, or carry on with an experiment or the one stored at a path or URL, to its verdict.

    sample(arm, n): returns n values. If it takes `start`, that is the number of the first within its arm, from 0.
        For a design with `items` it is sample(arm, item), or sample(arm, items) with a value for each.
        With guardrails it returns {column: values}. It may be `async def`.
    executor: runs the calls of a round side by side.
    concurrency: the most calls under way at once; 16 for `async def`. A plain function then runs in threads.
    retry_on: the errors that count as a failed measurement, as `MeasurementError` does.

    If `sample` raises another, that error's `experiment` attribute holds all that was measured; pass it here to go on.
    """
    workers, retried = _checked(sample, executor, concurrency, retry_on, None)
    experiment = _experiment(design)
    with _keeping(experiment, design):
        return _finish(experiment, sample, workers, retried)


async def run_async(
    design: Design | Experiment | Location,
    sample: Callable[..., Any],
    *,
    executor: Executor | None = None,
    concurrency: int | None = None,
    retry_on: Errors = (),
) -> Result:
    """`run`, with an `async def` sampler on the caller's event loop, which storage and calibration do not block."""
    workers, retried = _checked(sample, executor, concurrency, retry_on, asyncio.get_running_loop())
    experiment = await asyncio.to_thread(_experiment, design)
    with _keeping(experiment, design):
        running = asyncio.create_task(asyncio.to_thread(_finish, experiment, sample, workers, retried))
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            workers.stop()
            await asyncio.gather(running, return_exceptions=True)
            raise


def _checked(
    sample: Any, executor: Any, concurrency: Any, retry_on: Any, loop: asyncio.AbstractEventLoop | None
) -> tuple[Workers, tuple[type[Exception], ...]]:
    if not callable(sample):
        raise InputError(f"sample must be a function of (arm, n) or (arm, item), not {sample!r}")
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    if concurrency is not None:
        concurrency = checks.whole("concurrency", concurrency, 1, 100_000)
    retried = tuple(retry_on) if isinstance(retry_on, tuple | list) else (retry_on,)
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in retried):
        raise InputError(f"retry_on must be a class of exception or a tuple of them, not {retry_on!r}")
    return Workers(executor, concurrency, loop), retried


def _experiment(design: Design | Experiment | Location) -> Experiment:
    if isinstance(design, str | os.PathLike):
        return Experiment.open(design)
    return design if isinstance(design, Experiment) else Experiment(design)


def _finish(
    experiment: Experiment, sample: Callable[..., Any], workers: Workers, retried: tuple[type[Exception], ...]
) -> Result:
    Runner(experiment, Sampler(sample, experiment.design), workers, retried).finish()
    return experiment.result()


@contextmanager
def _keeping(experiment: Experiment, given: object) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        error.experiment = experiment  # type: ignore[attr-defined]
        error.add_note("The observations made so far are in this error's `experiment`; pass that to `run` to go on.")
        raise
    finally:
        if isinstance(given, str | os.PathLike):
            experiment.close()
