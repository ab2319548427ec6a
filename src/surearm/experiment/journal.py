"""A state kept in step with a log that other processes may write too.

A checkpoint spares opening a stored experiment its whole log. Only the very code that wrote one trusts it.
"""

import dataclasses
import gc
import hashlib
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any
lazy from importlib.metadata import version

from surearm.certificate.order import Series
from surearm.design import Design
from surearm.experiment.events import Asked, Calibrated, Event, Joined, Told, decode, encode
from surearm.experiment.state import State
from surearm.storage.log import Log, MemoryLog

_TAIL = 300  # about the most entries that opening an experiment has to follow past its checkpoint
_PACKAGE = Path(__file__).parents[1]
_PARTS = ("progress", "history", "corrections", "traffic", "splits", "grades", "numbering", "sources")


class Journal:
    """`origin` is the design that the experiment was created with, and `first` its calibration, if it needed one."""

    def __init__(self, log: Log, design: Design, first: Calibrated | None) -> None:
        self.log: Any = log  # in memory it holds events as they are, and in a database encoded
        self.origin, self.first = design, first
        self.stored = not isinstance(log, MemoryLog)
        self.state = State(design, first)
        # Where it does not matter which round data falls in, a request that a power cut undid is simply made again.
        self.durable_asks = self.state.rounds_matter
        self._sound = False
        self._unsaved = 0
        self._restating = False
        self._read: list[Event] = []  # of a stored log, from the first: a correction needs them all, and more than once
        self._last_tell: tuple[int, float] | None = None  # its number and time

    def __getstate__(self) -> dict[str, Any]:
        if self.stored:
            raise TypeError("a stored experiment cannot be copied or sent to another process; open it there")
        return vars(self)

    @property
    def lock(self) -> AbstractContextManager[Any]:
        """The log's own, which a fork waits for."""
        lock: AbstractContextManager[Any] = self.log.lock
        return lock

    @property
    def design(self) -> Design:
        """With the arms that have joined."""
        return self.state.design

    def step(self, write: bool, durable: bool = True) -> AbstractContextManager[Any]:
        """In memory, a step that checks before it changes anything needs no more than its turn."""
        return self.transaction(write=write, durable=durable) if self.stored else self.log.lock

    @contextmanager
    def transaction(self, *, write: bool, durable: bool = True) -> Iterator[None]:
        """Bring the state up to date. If anything fails, log and state are both as they were."""
        with self.lock:
            last_tell = self._last_tell
            try:
                with self.log.transaction(write=write, durable=durable):
                    self._catch_up()
                    yield
                    size = len(self.design.arms) // 2 + self.state.grades.held // 8
                    if write and self.stored and self._unsaved > _TAIL + size:
                        self.log.save_checkpoint(self.state.events, freeze(self.state))
                        self._unsaved = 0
            except BaseException as error:
                self.recover()
                if isinstance(error, KeyboardInterrupt) and self._last_tell != last_tell and self.has_told():
                    error.add_note("The observations were recorded before the interrupt took effect.")
                raise

    def recover(self) -> None:
        """Read the state from the log again, after an interrupt that may have come in the middle of a step."""
        with self.lock:
            self._sound, self._read = False, []
            if not self.stored:
                self._catch_up()

    def has_told(self) -> bool:
        """Whether the last tell made here is in the database, which an interrupt during its commit leaves open."""
        if self._last_tell is None:
            return False
        number, time = self._last_tell
        with self.log.transaction(write=True, durable=False):  # as a writer, to wait for a commit under way
            return any(entry.time == time for entry in self.log.read(number - 1)[:1])

    def record(self, event: Event) -> None:
        """Append an event, and have the state follow it."""
        if self.stored:
            self.log.append(encode(event))
            self._unsaved += _entries(event)
            if isinstance(event, Told):
                self._last_tell = self.state.events + 1, event.time
        else:
            self.log.append(event)
        if self._restating:
            self.state.events += 1
        elif not self.state.apply(self.state.events + 1, event):
            self._refold()

    @contextmanager
    def restating(self) -> Iterator[None]:
        """Within a transaction, record many changes to past rounds, which the state follows in one fold at the end."""
        before, self._restating = self.state.events, True
        try:
            yield
        finally:
            self._restating = False
        if self.state.events > before:
            self._refold()

    def events(self) -> list[Event]:
        if not self.stored:
            return self._after(0)
        with _without_collecting():
            self._read += self._after(len(self._read))
        return self._read.copy()

    def _after(self, number: int) -> list[Event]:
        found: list[Any] = self.log.read(number)
        return list(map(decode, found)) if self.stored else found

    def find(self, key: str) -> Told | None:
        found = self.log.find(key)
        event = found and (decode(found[1]) if self.stored else found[1])
        return event if isinstance(event, Told) else None

    def current(self) -> State:
        """The state, with ratios and covariates worked in."""
        if self.state.stale:
            self._refold()
        return self.state

    def _refold(self) -> None:
        events = self.events()
        self.state, self._unsaved = State.of_log(self.origin, self.first, events), len(events)

    def _catch_up(self) -> None:
        if not self._sound:
            self.state, self._unsaved = State(self.origin, self.first), 0
            if saved := self.log.checkpoint():
                thaw(self.state, *saved)
            self._sound = True
        for event in self._after(self.state.events):
            if not self.state.apply(self.state.events + 1, event):
                self._refold()
                break
            self._unsaved += _entries(event)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A long log makes many objects and no garbage, and sweeping them is a third of reading it."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _entries(event: Event) -> int:
    return len(event.groups) if isinstance(event, Told) else len(event.asks) if isinstance(event, Asked) else 1


def _fingerprint() -> str:
    """A version number would miss an edit between releases. Without source to read, the number has to do."""
    sources = [path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))]
    if not sources:
        sources = [version("surearm").encode()]
    return hashlib.sha256(b"".join(sources)).hexdigest()


RELEASE = _fingerprint()  # now, since an upgrade may replace the files while this process runs


def _plain(value: Any) -> Any:
    """A record as the list of its fields, and a NumPy number as Python's. A part of the engine is not saved."""
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return None if callable(value) else value.item()


def freeze(state: State) -> dict[str, str]:
    """The state is text within the JSON, since it may hold infinities."""
    saved = {name: getattr(state, name) for name in (*_PARTS, "engine", "series", "calibration", "stale", "joins")}
    return {"release": RELEASE, "state": json.dumps(saved, separators=(",", ":"), default=_plain)}


def thaw(state: State, covered: int, checkpoint: Any) -> None:
    """Bring a new state to a checkpoint, if it is one of ours."""
    if not isinstance(checkpoint, dict) or checkpoint.get("release") != RELEASE:
        return
    saved = json.loads(checkpoint["state"])
    for values in saved["joins"]:
        state.apply(0, Joined(*values))
    *rows, (claims, rivals, cells) = saved["engine"]
    state.engine.race.cells[:] = cells
    records: Any
    for records, values in zip((*state.engine[:-1], *state.engine.race[:2]), (*rows, claims, rivals), strict=True):
        for record, its_values in (
            zip(records, values, strict=True) if isinstance(records, list) else [(records, values)]
        ):
            for field, value in zip(dataclasses.fields(record), its_values, strict=True):
                if value is not None:
                    setattr(record, field.name, value)
    for name in _PARTS:
        setattr(state, name, type(getattr(state, name))(*saved[name]))
    state.series = {int(row): Series(*values) for row, values in saved["series"].items()}
    state.calibration = saved["calibration"] and Calibrated(*saved["calibration"])
    state.stale, state.events = saved["stale"], covered
