"""Where calls are made: in this thread, on an event loop, in threads of our own, or on a user's executor."""

import asyncio
import contextvars
import functools
import os
import queue
import sys
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Executor, Future, InterpreterPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any

from surearm.errors import InputError, SurearmError
from surearm.experiment.leases import Call
from surearm.runner.copies import watching

Answer = tuple[Any, BaseException | None]

_QUEUED = 1024  # calls that an executor holds at once
_AWAITED = 16  # coroutines, likewise
_HOLD = 1.0  # seconds for which an answer from an executor waits for those before it
_TICK = 0.1  # seconds between two looks at whether to stop
_COPIED = (
    "two calls drew the same random numbers, because each process has a copy of the sampler's generator. Make one "
    "inside the sampler, unseeded or seeded from `arm` and `start`"
)
_LOST = "a call was cancelled where it ran, as when a cluster's scheduler is lost"
_starting = threading.Lock()


class Workers:
    """Makes calls, and hands back their answers in the order of the calls, as far as that risks no paid work."""

    def __init__(
        self,
        executor: Executor | None = None,
        concurrency: int | None = None,
        loop: asyncio.AbstractEventLoop | None = None,
    ) -> None:
        self.concurrency = concurrency
        self.limit = concurrency or (1 if executor is None else _QUEUED)
        self._executor, self._loop = executor, loop
        self._threads: ThreadPoolExecutor | None = None
        self._under_way: dict[Future[Any], Call] = {}
        self._signals: queue.SimpleQueue[Future[Answer]] = queue.SimpleQueue()
        self._finished: dict[Future[Answer], float] = {}  # and when each is handed back at the latest
        self._stopped = threading.Event()
        self._draws: set[tuple[str, bytes]] = set()

    def width(self, batch: int) -> int:
        """How many calls can run at once. For an executor only the design's batch gives a hint."""
        return batch if self._executor is not None and self.concurrency is None else self.limit

    def start(self, call: Call, task: Callable[[], Any]) -> Answer | None:
        """Return the answer if it is there at once."""
        self._check()
        if self._executor is not None:
            watch = call.start is None and call.items is None
            future: Future[Any] = _submit(self._executor, _attempt, task, uuid.uuid4().hex, watch)
        elif (self.concurrency or 1) > 1:
            self._threads = self._threads or ThreadPoolExecutor(self.limit)
            future = _on_loop(_in_thread(self._threads, task), self._loop)
        else:
            answer, error = _answer(task)
            if not hasattr(answer, "__await__"):
                return answer, error
            self.limit = self.concurrency or _AWAITED
            future = _on_loop(_awaited(answer), self._loop)
        self._under_way[future] = call
        future.add_done_callback(self._signals.put)
        return None

    def answers(self, leaving: int = 0, *, withdraw: Callable[[], bool] = bool) -> Iterator[tuple[Call, Answer]]:
        """Yield answers until only `leaving` calls are under way. Those not started are cancelled once `withdraw()`."""
        since, told = time.monotonic(), False
        while len(self._under_way) > leaving:
            self._check()
            # Dask's futures never show as running, and cancelling one throws away what it is measuring.
            if withdraw() and any(future.running() for future in self._under_way):
                self._cancel()
            if withdraw() and not told and time.monotonic() - since > 5:
                told = True
                print(f"Waiting for {len(self._under_way):,} calls under way, to keep their values.", file=sys.stderr)
            if future := self._next():
                yield self._take(future)

    def abandon(self) -> Iterator[tuple[Call, Answer]]:
        """Yield the answers that are there, and wait for no other."""
        self._cancel()
        for future in [future for future in self._under_way if future.done()]:
            yield self._take(future)

    def pause(self, seconds: float) -> None:
        self._stopped.wait(seconds)
        self._check()

    def stop(self) -> None:
        """Interrupt the run from another thread."""
        self._stopped.set()

    def close(self) -> None:
        if self._threads is not None:
            self._threads.shutdown(wait=False, cancel_futures=True)

    def _check(self) -> None:
        if self._stopped.is_set():
            raise asyncio.CancelledError

    def _cancel(self) -> None:
        self._under_way = {future: call for future, call in self._under_way.items() if not future.cancel()}
        self._finished = {future: due for future, due in self._finished.items() if future in self._under_way}

    def _next(self) -> Future[Answer] | None:
        if (first := next(iter(self._under_way), None)) is None or first in self._finished:
            return first
        for future, due in self._finished.items():
            if due <= time.monotonic():
                return future
            break
        with suppress(queue.Empty):
            if (future := self._signals.get(timeout=_TICK)) in self._under_way:
                hold = self._executor is not None and self.concurrency is None and not self._under_way[future].items
                self._finished[future] = time.monotonic() + _HOLD * hold
        return None

    def _take(self, future: Future[Any]) -> tuple[Call, Answer]:
        self._finished.pop(future, None)
        call = self._under_way.pop(future)
        if future.cancelled():
            return call, (None, SurearmError(_LOST))
        if error := future.exception():
            return call, (None, error)
        values, error, *marks = future.result()
        draws = {(call.arm, mark) for mark in marks}
        if draws & self._draws:
            return call, (None, InputError(_COPIED))
        self._draws |= draws
        return call, (values, error)


def _answer(task: Callable[[], Any]) -> Answer:
    """What a generator has yielded is kept when it raises."""
    values = None
    try:
        if not hasattr(answer := task(), "__next__"):
            return answer, None
        values = []
        for value in answer:
            values.append(value)
    except BaseException as error:
        return values, error
    return values, None


def _attempt(task: Callable[[], Any], unique: str, watch: bool) -> tuple[Any, ...]:
    """Make a call on an executor's worker, and return its answer and the marks of its draws.

    Dask would take calls with equal arguments for one, hence `unique`.
    """
    with ExitStack() as stack:
        marks = stack.enter_context(watching(task)) if watch else []
        answer, error = _answer(task)
        if hasattr(answer, "__await__"):
            answer, error = _on_loop(_awaited(answer), None).result()
    if error is not None and not answer:
        raise error  # so that the executor brings its traceback along
    return answer, error, *marks


def _submit[T](executor: Executor, work: Callable[..., T], *arguments: Any) -> Future[T]:
    """Context variables go along to a thread. They cannot be sent any further."""
    if isinstance(executor, ThreadPoolExecutor) and not isinstance(executor, InterpreterPoolExecutor):
        return executor.submit(contextvars.copy_context().run, work, *arguments)
    return executor.submit(work, *arguments)


async def _in_thread(threads: Executor, task: Callable[[], Any]) -> Answer:
    answer, error = await asyncio.wrap_future(_submit(threads, _answer, task))
    return await _awaited(answer) if hasattr(answer, "__await__") else (answer, error)


async def _awaited(answer: Awaitable[Any]) -> Answer:
    try:
        values = await answer
    except (Exception, KeyboardInterrupt, SystemExit) as error:  # the last two would end the loop
        return None, error
    return _answer(lambda: values)


def _on_loop(work: Coroutine[Any, Any, Answer], loop: asyncio.AbstractEventLoop | None) -> Future[Answer]:
    with _starting:
        return asyncio.run_coroutine_threadsafe(work, loop or _own_loop(os.getpid()))


@functools.cache
def _own_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for all runs, since a client or a semaphore stays bound to the loop on which it was first used."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="surearm samplers", daemon=True).start()
    return loop
