"""What an experiment needs from storage, and the same in memory."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, Protocol

from surearm.errors import InputError
from surearm.storage.forks import Guarded


class Entry(NamedTuple):
    """One entry of a log. `data` is JSON without NaN, and `time` is in Unix seconds."""

    kind: str
    round: int
    data: Any
    key: str | None = None
    time: float = 0.0


class Log(Protocol):
    """Events numbered 1, 2, 3... under a fixed header. Every call but `close` happens inside a transaction."""

    header: dict[str, Any]

    @property
    def lock(self) -> AbstractContextManager[Any]:
        """What a thread holds during a transaction. It may take it before."""

    def transaction(self, *, write: bool, durable: bool = True) -> AbstractContextManager[None]:
        """Take a turn among the writers and commit durably, or read one consistent state.

        Any exception rolls back. Transactions do not nest, and threads that share one object take turns.
        A power cut may undo a write that is not `durable`, until a durable one follows it.
        """

    def read(self, after: int = 0) -> list[Entry]:
        """The events numbered above `after`, in order."""

    def append(self, event: Entry) -> None:
        """Add an event. A key that this log already holds is an `InputError`."""

    def find(self, key: str) -> tuple[int, Entry] | None:
        """The number of the event with this key, and the event."""

    def checkpoint(self) -> tuple[int, Any] | None:
        """The last state saved, after the number of events that it covers. It is only a cache."""

    def save_checkpoint(self, covered: int, state: Any) -> None:
        """Replace the checkpoint with a JSON `state`."""

    def leases(self) -> dict[str, Any]:
        """What each run has said of its work, by the run's name. Leases are no part of the experiment's record."""

    def save_lease(self, name: str, data: Any, seconds: float) -> None:
        """Add or replace a lease, with JSON `data`. It expires after so many seconds by the database's clock."""

    def end_lease(self, name: str) -> None: ...

    def close(self) -> None:
        """Release the connection. A later transaction takes a new one."""


def key_taken(key: str) -> InputError:
    return InputError(f"The key {key!r} is already in this experiment.")


class MemoryLog(Guarded):
    """A `Log` that holds what it is given without copying it. `append` also works outside a transaction."""

    def __init__(self, header: dict[str, Any]) -> None:
        super().__init__()
        self.header = header
        self.entries: list[Any] = []
        self._numbers: dict[str, int] = {}
        self._checkpoint: tuple[int, Any] | None = None
        self._leases: dict[str, Any] = {}  # which never expire, since their runs share the process

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_leases": {}}

    @contextmanager
    def transaction(self, *, write: bool, durable: bool = True) -> Iterator[None]:
        with self.lock:
            length, checkpoint = len(self.entries), self._checkpoint
            try:
                yield
            except BaseException:
                while self._numbers and next(reversed(self._numbers.values())) > length:
                    self._numbers.popitem()
                del self.entries[length:]
                self._checkpoint = checkpoint
                raise

    def read(self, after: int = 0) -> list[Entry]:
        return self.entries[after:]

    def append(self, event: Entry) -> None:
        if event.key in self._numbers:
            raise key_taken(event.key)
        self.entries.append(event)
        if event.key is not None:
            self._numbers[event.key] = len(self.entries)

    def find(self, key: str) -> tuple[int, Entry] | None:
        number = self._numbers.get(key)
        return None if number is None else (number, self.entries[number - 1])

    def checkpoint(self) -> tuple[int, Any] | None:
        return self._checkpoint

    def save_checkpoint(self, covered: int, state: Any) -> None:
        self._checkpoint = covered, state

    def leases(self) -> dict[str, Any]:
        return self._leases

    def save_lease(self, name: str, data: Any, seconds: float) -> None:
        self._leases[name] = data

    def end_lease(self, name: str) -> None:
        self._leases.pop(name, None)

    def close(self) -> None:
        pass
