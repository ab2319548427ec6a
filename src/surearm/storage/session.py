"""One connection to a database: its transactions, its errors, and its life across forks and at exit."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum, auto
from multiprocessing.util import Finalize
from typing import Any, Protocol

from surearm.errors import StorageError
from surearm.storage.forks import Guarded

LOCK_WAIT_SECONDS = 600.0

Row = tuple[Any, ...]


class Trouble(Enum):
    BUSY = auto()  # it is another writer's turn
    LOST = auto()  # the server hung up
    DAMAGED = auto()
    READ_ONLY = auto()


class ReadOnlyError(StorageError):
    """This user may not change the database, or there is no room to."""


class Backend(Protocol):
    """What differs between SQLite and PostgreSQL. It has one connection at a time."""

    label: str
    engine: dict[str, Any]  # what SQLAlchemy's create_engine needs, for migrations
    row_lock: str  # ends a SELECT that takes the writer's turn on the rows of the table `tail`
    schema_lock: str  # a statement that waits for others who are creating or migrating
    clock: str  # an expression for the present, in Unix seconds
    find_table: str  # a SELECT that has a row if there is a table of the name given
    errors: tuple[type[Exception], ...]
    connection: Any
    lasting: bool  # whether the connection may stay open between transactions

    def connect(self) -> None:
        """Open a connection whose driver starts no transactions of its own."""

    def disconnect(self) -> None:
        """Roll back and close whatever is open, and raise nothing."""

    def stale(self) -> bool:
        """Whether the connection no longer leads to the database."""

    def begin(self, *, write: bool, durable: bool) -> None: ...

    def end(self, *, commit: bool) -> None: ...

    def execute(self, statement: str, values: Row = ()) -> list[Row]:
        """Run a statement with a ? for each value."""

    def execute_many(self, statement: str, rows: Sequence[Row]) -> None: ...

    def trouble(self, error: Exception) -> Trouble | None: ...

    def explain(self, error: Exception) -> str: ...


class Session(Guarded):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self.backend = backend
        self._release: Callable[[], object] | None = None  # None without a connection
        self._writing: bool | None = None  # None between transactions

    @contextmanager
    def transaction(self, first: Callable[[], object], *, write: bool, durable: bool = True) -> Iterator[None]:
        """A transaction that starts with `first`, which is repeated if the database was busy or had hung up."""
        with self.lock:
            if self._writing is not None:
                raise RuntimeError("Transactions do not nest.")
            try:
                self._writing = write
                self._begin(first, write, durable)
                yield
                self.call(self._commit)
            except Exception:
                self._roll_back()
                raise
            except BaseException:  # An interrupt may have left the driver in the middle of a statement.
                self._disconnect()
                raise
            finally:
                self._writing = None
                if not self.backend.lasting:
                    self._disconnect()

    def require(self, *, write: bool = False) -> None:
        if self._writing is None or (write and not self._writing):
            raise RuntimeError(f"This call needs a {'write ' if write else ''}transaction.")
        if self._release is None:
            raise StorageError(f"Cannot use {self.backend.label}: the transaction was cut short and rolled back.")

    def call[T](self, work: Callable[..., T], *arguments: Any) -> T:
        """Use the back end in the open transaction. After a database error, nothing more of that transaction runs."""
        self.require()
        try:
            return work(*arguments)
        except self.backend.errors as error:
            raise self._give_up(error) from None

    def execute(self, statement: str, *values: Any) -> list[Row]:
        return self.call(self.backend.execute, statement, values)

    def close(self) -> None:
        with self.lock:
            self._disconnect()

    def before_fork(self) -> None:
        """A child would share its parent's socket, or believe that it held its SQLite locks and so lose writes."""
        if self._writing is None:
            self._disconnect()

    def _begin(self, first: Callable[[], object], write: bool, durable: bool) -> None:
        backend, deadline = self.backend, time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            if self._release and backend.stale():
                self._disconnect()
            reused = self._release is not None
            try:
                if not reused:
                    self._connect()
                backend.begin(write=write, durable=durable)
                first()
                return
            except backend.errors as error:
                trouble = backend.trouble(error)
                if trouble is Trouble.BUSY and time.monotonic() < deadline:
                    self._roll_back()
                    time.sleep(0.002)
                elif trouble is Trouble.LOST and reused:
                    self._disconnect()
                else:
                    raise self._give_up(error) from None

    def _commit(self) -> None:
        try:
            self.backend.end(commit=True)
        except self.backend.errors as error:
            if self._writing and self.backend.trouble(error) is Trouble.LOST:
                raise StorageError(
                    f"The connection to {self.backend.label} was lost while saving, so this step is recorded either "
                    "whole or not at all. Check before repeating it; a tell with a key is safe to repeat."
                ) from None
            raise

    def _roll_back(self) -> None:
        if self._release:
            with suppress(*self.backend.errors):
                self.backend.end(commit=False)
                return
            self._disconnect()

    def _connect(self) -> None:
        # Unlike weakref.finalize, this also runs when a multiprocessing worker ends, and never in a forked copy.
        self._release = Finalize(self, _release, (self.backend, self.lock), exitpriority=0)
        try:
            self.backend.connect()
        except BaseException:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        release, self._release = self._release, None
        if release:
            release()

    def _give_up(self, error: Exception) -> StorageError:
        kind = ReadOnlyError if self.backend.trouble(error) is Trouble.READ_ONLY else StorageError
        failure = kind(f"Cannot use {self.backend.label}: {self.backend.explain(error)}")
        self._disconnect()
        return failure


def _release(backend: Backend, turn: threading.RLock) -> None:
    if turn.acquire(timeout=1):  # A daemon thread may still be at work as the process ends.
        try:
            backend.disconnect()
        finally:
            turn.release()
