"""SQLite: one file with a write-ahead log, so that readers and writers do not block each other."""

import os
import sqlite3
import stat
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Literal
from urllib.parse import quote

from surearm.errors import InputError, StorageError
from surearm.storage.locks import Locks
from surearm.storage.session import ReadOnlyError, Row, Trouble

APPLICATION_ID = int.from_bytes(b"SArm")

_READ_ONLY = "the file or its folder is read-only."
_DAMAGED = "the file is damaged or was copied incompletely."
_REASONS = {
    sqlite3.SQLITE_BUSY: "another program keeps it locked.",
    sqlite3.SQLITE_CANTOPEN: "the file cannot be opened; check its permissions and its folder's.",
    sqlite3.SQLITE_CONSTRAINT: _DAMAGED,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_FULL: "the disk is full.",
    sqlite3.SQLITE_IOERR: "the disk is full, over its quota or failing.",
    sqlite3.SQLITE_READONLY: _READ_ONLY,
}
_TROUBLES = {
    sqlite3.SQLITE_BUSY: Trouble.BUSY,
    sqlite3.SQLITE_PROTOCOL: Trouble.BUSY,
    sqlite3.SQLITE_CORRUPT: Trouble.DAMAGED,
    sqlite3.SQLITE_READONLY: Trouble.READ_ONLY,
    sqlite3.SQLITE_FULL: Trouble.READ_ONLY,
}
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
_WAIT_MS = 1000  # The session repeats a short wait, which lets Ctrl-C through.

Purpose = Literal["look", "use", "create"]  # A look changes no byte of the database.


class SQLite:
    row_lock = schema_lock = ""  # BEGIN IMMEDIATE has locked the whole file
    clock = "(julianday('now') - 2440587.5) * 86400"
    find_table = "SELECT 1 FROM sqlite_master WHERE name = ?"
    # SQLite's message about a damaged schema quotes it, and need not be UTF-8.
    errors: tuple[type[Exception], ...] = (sqlite3.Error, OSError, UnicodeDecodeError)
    connection: sqlite3.Connection

    def __init__(self, path: Path, label: str, purpose: Purpose) -> None:
        self.path, self.label, self._purpose = path, label, purpose
        self.engine: dict[str, Any] = {"url": "sqlite://"}
        self._mode, self._unwritable = "", _READ_ONLY
        self._opened: os.stat_result | None = None
        self._closing = ExitStack()
        self._logged = self.lasting = self._writing = False
        self._durable: bool | None = None

    def holds_database(self) -> bool:
        """False for a missing or empty file. Anything that surearm did not make is refused, unchanged."""
        try:
            status = self.path.stat()
        except FileNotFoundError, NotADirectoryError:
            return False
        except OSError as error:
            raise StorageError(f"Cannot use {self.label}: {error.strerror}.") from None
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{self.label} is not a file.")
        if status.st_size == 0:
            return False
        if self._application_id() != APPLICATION_ID:
            raise InputError(f"{self.label} is not a surearm database. It was left as it is.")
        return True

    def check_writable(self) -> None:
        if not os.path.isdir(self.path.parent):
            raise InputError(f"Cannot create {self.label}: its folder does not exist.")
        if not self._writable():
            raise StorageError(f"Cannot use {self.label}: {_READ_ONLY}")

    def connect(self) -> None:
        orphan = os.path.exists(f"{self.path}-shm") and not os.path.exists(self.path)
        if not (self.holds_database() or self._purpose == "create"):
            raise StorageError(f"Cannot use {self.label}: the file was moved or deleted.")
        if orphan:  # It indexes a deleted database, which some process may still have open.
            with suppress(OSError):
                os.unlink(f"{self.path}-shm")
        try:
            self._connect(self._choose_mode(), _READ_ONLY)
        except sqlite3.Error as error:
            if _code(error) not in _NO_ROOM or self._purpose == "create":
                raise
            self.disconnect()  # Reading can do without the side files that there is no room for.
            side_log = Path(f"{self.path}-wal")
            logged = side_log.exists() and side_log.stat().st_size
            self._connect("ro&readonly_shm=1" if logged else "ro&immutable=1", self.explain(error))

    def _connect(self, mode: str, unwritable: str) -> None:
        self._mode, self._unwritable = mode, unwritable
        self.connection = self._closing.enter_context(closing(self._open(mode)))
        self._opened = self._stat()
        if mode.startswith("ro&"):  # which takes no locks, so `end` sees whether the file has changed
            return
        self._locks = Locks.of(self.path, writable=self._mode != "ro")
        self._closing.callback(self._locks.release)
        self._closing.callback(self.connection.close)
        self._closing.callback(self._locks.disconnect)
        self._locks.connect()
        # With foreign keys on, a migration that rebuilds the experiments table would delete every event.
        for setting in ("synchronous=FULL", "fullfsync=ON", "foreign_keys=OFF", f"journal_size_limit={2**23}"):
            self.execute(f"PRAGMA {setting}")
        self._durable = True
        if self.execute("PRAGMA journal_mode") == [("wal",)]:
            self._keep_log()
        elif self._purpose == "use" and self._mode == "rw":
            self._offer_log()

    def disconnect(self) -> None:
        with self._closing, suppress(*self.errors):
            if self._logged and self._mode != "ro" and not self.stale():
                self.end(commit=False)
                # SQLite folds the side log into the file only when the last connection closes; do not wait for that.
                with self._locks.writing():
                    self.execute("PRAGMA wal_checkpoint(PASSIVE)")
        self._logged = self.lasting = self._writing = False

    def stale(self) -> bool:
        now = self._stat()
        return now is None or self._opened is None or not os.path.samestat(now, self._opened)

    def begin(self, *, write: bool, durable: bool) -> None:
        if not write:
            if self._logged:
                self._locks.set_reading(True)
            self.connection.execute("BEGIN")
            return
        if self._mode.startswith("ro"):
            raise ReadOnlyError(f"Cannot write to {self.label}: {self._unwritable}")
        self._writing = True
        self._locks.set_writing(True)
        if not self._logged:
            self._start_log()
        if self._durable != durable:
            self._durable = None  # unknown, should the next line fail
            self.connection.execute("PRAGMA synchronous=FULL" if durable else "PRAGMA synchronous=NORMAL")
            self._durable = durable
        self.connection.execute("BEGIN IMMEDIATE")

    def end(self, *, commit: bool) -> None:
        if commit and self._mode.startswith("ro&") and _contents(self._stat()) != _contents(self._opened):
            raise StorageError(f"{self.label} changed while it was being read. Try again.")
        if commit:
            self.connection.execute("COMMIT" if self._writing else "ROLLBACK")  # a reader may have passed over damage
        else:
            self.connection.rollback()
        if self._writing:
            self._locks.set_writing(False)
            self._writing = False
        elif self._logged:
            self._locks.set_reading(False)

    def execute(self, statement: str, values: Row = ()) -> list[Row]:
        return self.connection.execute(statement, values).fetchall()

    def execute_many(self, statement: str, rows: Sequence[Row]) -> None:
        self.connection.executemany(statement, rows)

    def trouble(self, error: Exception) -> Trouble | None:
        return _TROUBLES.get(_code(error))

    def explain(self, error: Exception) -> str:
        return _REASONS.get(_code(error), f"{error}.")

    def _choose_mode(self) -> str:
        side_log = os.path.exists(f"{self.path}-wal")
        # Closing a connection that can write would fold the side log into the file.
        if self._writable() and not (side_log and self._purpose == "look"):
            return "rwc" if self._purpose == "create" else "rw"
        # A plain read-only connection makes side files that it cannot remove, or fails if it cannot make them.
        return "ro" if side_log else "ro&immutable=1"

    def _offer_log(self) -> None:
        """A copy made by VACUUM INTO has no log, so its readers hold up writers. Add one if nobody is there."""
        self.execute("PRAGMA busy_timeout=0")
        with suppress(*self.errors), self._locks.writing():
            self._start_log()
        self.execute(f"PRAGMA busy_timeout={_WAIT_MS}")

    def _start_log(self) -> None:
        if self._purpose == "create" and not self.execute("SELECT 1 FROM sqlite_master"):
            # In this order the mark reaches the file itself, not only its side log.
            self.execute(f"PRAGMA application_id={APPLICATION_ID}")
        if self.execute("PRAGMA journal_mode=WAL") == [("wal",)]:
            self._keep_log()

    def _keep_log(self) -> None:
        self.execute("PRAGMA schema_version")  # any read opens the log
        self._logged = True
        # A connection whose log cannot be kept holds it for no longer than one transaction.
        self.lasting = self._locks.keep_log() and self._mode != "ro"

    def _open(self, mode: str) -> sqlite3.Connection:
        connection = sqlite3.connect(
            uri(self.path, mode), uri=True, timeout=_WAIT_MS / 1000, isolation_level=None, check_same_thread=False
        )
        connection.text_factory = partial(str, encoding="latin-1")  # Damaged text is for its checksum to refuse.
        return connection

    def _application_id(self) -> int:
        # Not with open(): closing that would drop the locks of this process's other connections to the file.
        try:
            with closing(self._open("ro&immutable=1")) as connection:
                # This lets the header be read while another process is extending the file.
                connection.execute("PRAGMA writable_schema=ON")
                return int(connection.execute("PRAGMA application_id").fetchone()[0])
        except self.errors as error:
            if _code(error) == sqlite3.SQLITE_NOTADB:
                return 0
            raise StorageError(f"Cannot use {self.label}: {self.explain(error)}") from None

    def _writable(self) -> bool:
        effective = os.access in os.supports_effective_ids
        paths = (self.path.parent, self.path)
        return all(os.access(path, os.W_OK, effective_ids=effective) for path in paths if os.path.exists(path))

    def _stat(self) -> os.stat_result | None:
        try:
            return os.stat(self.path)
        except OSError:
            return None


def uri(path: PurePath, mode: str) -> str:
    """`Path.as_uri` makes the server of a Windows share the URI's host, which SQLite refuses."""
    text = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file:///{text.removeprefix('/')}?mode={mode}"


def _code(error: Exception) -> int:
    if isinstance(error, BlockingIOError):
        return sqlite3.SQLITE_BUSY
    if isinstance(error, UnicodeDecodeError):
        return sqlite3.SQLITE_CORRUPT
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _contents(status: os.stat_result | None) -> tuple[int, int] | None:
    return None if status is None else (status.st_size, status.st_mtime_ns)
