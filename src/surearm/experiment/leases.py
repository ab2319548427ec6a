"""How the runs of one experiment share its work: each keeps a lease, which lists the calls that it has under way.

A lease ends when its run does, when its process is seen to be gone, or when it has not been renewed for a while.
Leases only save calls. That no value counts twice is up to `Measuring.record`.
"""

import os
import socket
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

lazy import psutil

from surearm.errors import StorageError
from surearm.experiment.journal import Journal

_TERM = 30.0  # seconds for which a lease lasts
_RENEWAL = 1.0  # seconds between two renewals


class Call(NamedTuple):
    arm: str
    n: int
    start: int | None = None
    items: list[Any] | None = None

    def part(self, first: int, n: int) -> Call:
        start = None if self.start is None else self.start + first
        return Call(self.arm, n, start, None if self.items is None else self.items[first : first + n])

    def starts_in(self, other: Call) -> bool:
        mine, its = (call.items or range(call.start or 0, (call.start or 0) + call.n) for call in (self, other))
        return self.arm == other.arm and mine[0] in its


class Lease:
    """One run's. `look`, `take` and `save` belong inside one of the journal's steps."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._name, self._machine = journal, uuid.uuid4().hex, ""
        self._round = 0
        self.orphans = False  # a lease was seen to end with calls unmade
        self.retries: Callable[[], list[Call]] = list  # calls that failed, and stay with this run to be tried again
        self._calls: dict[int, Call] = {}  # by identity, since equal calls may be under way together
        self._counts: Counter[str] = Counter()
        self._saved: tuple[int, list[Call]] = 0, []
        self._others: dict[str, tuple[int, list[Call]]] = {}  # each one's round and calls, at the last look

    @property
    def runs(self) -> int:
        return 1 + len(self._others)

    @contextmanager
    def held(self) -> Iterator[None]:
        """A thread renews it, so that a call may take any time."""
        journal, over = self._journal, threading.Event()
        renewer = threading.Thread(target=self._keep, args=(over,), name="surearm lease", daemon=True)
        try:
            if journal.stored:
                self._machine = _machine()
                self._renew()
                renewer.start()
            yield
        finally:
            over.set()
            if renewer.is_alive():
                renewer.join()
            with suppress(StorageError), journal.log.transaction(write=True, durable=False):
                journal.log.end_lease(self._name)

    def look(self) -> None:
        """Read the other leases."""
        before, leases = self._others, self._journal.log.leases()
        self._others = {
            name: (data[2], [Call(*call) for call in data[3]]) for name, data in leases.items() if name != self._name
        }
        self.orphans |= bool(before) and any(calls for name, (_, calls) in before.items() if name not in leases)

    def claimed(self, round: int, arm: str) -> tuple[int, list[Call]]:
        """The arm's observations that are under way in that round, and the calls that other runs are making of it."""
        n, theirs = self._counts[arm], []
        for its_round, calls in self._others.values():
            theirs += (same := [call for call in calls if call.arm == arm])
            n += sum(call.n for call in same) if its_round == round else 0
        return n, theirs

    def take(self, round: int, call: Call) -> None:
        self._round, self._calls[id(call)] = round, call
        self._counts[call.arm] += call.n
        self.save()

    def drop(self, call: Call) -> None:
        """Others see this at the next `save`, which can so go with the call's values."""
        if self._calls.pop(id(call), None):
            self._counts[call.arm] -= call.n

    def save(self) -> None:
        calls = list(self._calls.values())
        self._saved = self._round, calls + [each for each in self.retries() if not any(map(each.starts_in, calls))]
        self._write()

    def clear(self) -> None:
        """Give up the calls that were withdrawn, or failed and are not among the retries."""
        if self._saved[1]:
            self._calls.clear()
            self._counts.clear()
            with self._journal.step(True, False):
                self.save()

    def _write(self) -> None:
        self._journal.log.save_lease(self._name, (self._machine, os.getpid(), *self._saved), _TERM)

    def _keep(self, over: threading.Event) -> None:
        while not over.wait(_RENEWAL):
            with suppress(StorageError):  # the run's own next step will meet it
                self._renew()

    def _renew(self) -> None:
        """Also ends the leases of runs that are gone."""
        log = self._journal.log
        with log.transaction(write=True, durable=False):
            self._write()
            log.end_expired_leases()
            for name, (machine, pid, *_) in log.leases().items():
                if machine == self._machine and not _is_running(pid):
                    log.end_lease(name)


def _machine() -> str:
    """Equal for processes that know each other by the same ids. Containers on one host may not."""
    return f"{socket.gethostname()} {psutil.boot_time():.0f} {Path('/proc/self/ns/pid').resolve().name}"


def _is_running(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:  # which may only mean that it is another user's
        return bool(psutil.pid_exists(pid))
