"""The `Log` of one experiment in a SQL database.

Every row ends in a checksum of the rest, and the experiment's tail says how many events there are. So an event that
was changed, moved or lost is noticed when it is read. All text is stored as ASCII, so NUL and lone
surrogates survive a database of any encoding.
"""

import hashlib
import json
import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from numbers import Integral
from typing import Any

from surearm.errors import InputError, StorageError
from surearm.storage.log import Entry, key_taken
from surearm.storage.session import Backend, Row, Session, Trouble

FORMAT = 3  # of databases and exports, and the name of the last Alembic revision

EVENT_COLUMNS = "kind, round, time, key, key_digest, data"
VERSION = "SELECT version_num FROM surearm_format"
_TAIL = f"SELECT ({VERSION}), events, checksum FROM surearm_tails AS tail WHERE experiment = ?"
_MOVE_TAIL = "UPDATE surearm_tails SET events = ?, checksum = ? WHERE experiment = ?"
APPEND = f"INSERT INTO surearm_events (experiment, number, {EVENT_COLUMNS}, checksum) VALUES ({', '.join('?' * 9)})"
_HEADER = "id, name, header FROM surearm_experiments WHERE name = ?"
_EVENTS = f"experiment, number, {EVENT_COLUMNS} FROM surearm_events WHERE experiment = ?"
_CHECKPOINT = "SELECT covered, state, checksum FROM surearm_checkpoints WHERE experiment = ?"
_SAVE_LEASE = """
INSERT INTO surearm_leases (expires, experiment, name, data, checksum) VALUES ({} + ?, ?, ?, ?, ?)
ON CONFLICT (experiment, name) DO UPDATE SET expires = excluded.expires, data = excluded.data,
checksum = excluded.checksum
"""
_END_LEASES = "DELETE FROM surearm_leases WHERE experiment = ? AND"
_JSON = json.JSONEncoder(allow_nan=False, separators=(",", ":"))


def escape(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"Expected text, not {text!r}.")
    return text.encode("unicode_escape").decode("ascii")


def unescape(text: str) -> str:
    return text.encode().decode("unicode_escape") if "\\" in text else text


def digest(key: str) -> str:
    return hashlib.blake2b(escape(key).encode(), digest_size=16).hexdigest()


def checksum(*values: Any) -> int:
    """Of a row's numbers, texts and nulls, with their types and order."""
    return zlib.crc32(ascii(values).encode())


def sealed(*values: Any) -> tuple[Any, ...]:
    return *values, checksum(*values)


def to_json(value: Any) -> str:
    try:
        return _JSON.encode(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"Only JSON with finite numbers can be stored: {error}.") from None


def to_row(event: Entry) -> tuple[Any, ...]:
    """The values of `EVENT_COLUMNS`."""
    if not isinstance(event.round, int | Integral) or abs(int(event.round)) >= 2**63:
        raise InputError(f"An event's round must be a 64-bit integer, not {event.round!r}.")
    if not isinstance(event.time, int | float) or not math.isfinite(event.time):
        raise InputError(f"An event's time must be a finite number, not {event.time!r}.")
    key = (None, None) if event.key is None else (escape(event.key), digest(event.key))
    time = float(event.time) + 0.0  # SQLite does not keep the sign of a zero
    return escape(event.kind), int(event.round), time, *key, to_json(event.data)


def from_row(kind: str, round: int, time: float, key: str | None, _: str | None, data: str) -> Entry:
    return Entry(unescape(kind), round, json.loads(data), None if key is None else unescape(key), time)


def damaged(label: str, what: str) -> StorageError:
    return StorageError(f"{label} is damaged: {what}. Restore it from a copy or an export.")


def decoded[T](label: str, what: str, decode: Callable[..., T], *values: Any) -> T:
    """A checksum that a migration added may cover earlier damage."""
    try:
        return decode(*values)
    except AttributeError, TypeError, ValueError:
        raise damaged(label, f"{what} cannot be read") from None


class SqlLog:
    def __init__(self, backend: Backend, name: str, format: int, visit: Session) -> None:
        """The experiment is looked up in `visit`, another session's open transaction."""
        self._session, self._backend, self._label = Session(backend), backend, backend.label
        self._name, self._format = name, format
        self._known = 0  # events at the start of the last transaction
        self._tail_checked = False  # against the events themselves
        # Of the open transaction. Appended rows wait for its end, or for a read.
        self._length = 0
        self._waiting: list[Row] = []
        self._keys: dict[str, Row | None] = {}
        design = f"the design of {name!r}"
        found = self._sealed(visit, _HEADER, escape(name))
        if not (sound := [row for row in found if row == sealed(row[0], escape(name), row[2])]):
            raise damaged(self._label, f"{design} fails its checksum")
        self._id, self.header = sound[0][0], decoded(self._label, design, json.loads, sound[0][2])

    def __repr__(self) -> str:
        return f"<log of {self._name!r} in {self._label}>"

    @property
    def lock(self) -> AbstractContextManager[Any]:
        lock: AbstractContextManager[Any] = self._session.lock
        return lock

    @contextmanager
    def transaction(self, *, write: bool, durable: bool = True) -> Iterator[None]:
        with self._session.transaction(lambda: self._enter(write), write=write, durable=durable):
            yield
            if self._length > self._known:
                self._flush()
                self._session.execute(_MOVE_TAIL, self._length, checksum(self._id, self._length), self._id)

    def read(self, after: int = 0) -> list[Entry]:
        self._session.require()
        if after == self._length and self._tail_checked:
            return []
        self._flush()
        rows = self._select("number > ? ORDER BY number", int(after))
        if [row[1] for row in rows] != list(range(after + 1, self._length + 1)):
            raise damaged(self._label, f"events of {self._name!r} are missing or out of place")
        self._tail_checked |= after <= self._length
        return [self._event(row) for row in rows]

    def append(self, event: Entry) -> None:
        self._session.require(write=True)
        row = sealed(self._id, self._length + 1, *to_row(event))
        if event.key is not None:
            if self.find(event.key):
                raise key_taken(event.key)
            self._keys[event.key] = row
        self._waiting.append(row)
        self._length += 1

    def find(self, key: str) -> tuple[int, Entry] | None:
        """Should a damaged index hide the key, its twin refuses to take that key again."""
        self._session.require()
        if key not in self._keys:
            self._keys[key] = next(iter(self._select("key_digest = ?", digest(key))), None)
        if (row := self._keys[key]) is None:
            return None
        if (event := self._event(row)).key != key:
            raise damaged(self._label, f"the keys of {self._name!r} are out of place")
        return row[1], event

    def checkpoint(self) -> tuple[int, Any] | None:
        for covered, state, stored in self._session.call(self._read_checkpoint):
            if stored == checksum(self._id, covered, state):
                return covered, json.loads(state)
        return None

    def save_checkpoint(self, covered: int, state: Any) -> None:
        self._session.require(write=True)
        row = sealed(self._id, int(covered), to_json(state))
        self._session.execute("DELETE FROM surearm_checkpoints WHERE experiment = ?", self._id)
        self._session.execute(
            "INSERT INTO surearm_checkpoints (experiment, covered, state, checksum) VALUES (?, ?, ?, ?)", *row
        )

    def leases(self) -> dict[str, Any]:
        rows = self._session.execute("SELECT name, data, checksum FROM surearm_leases WHERE experiment = ?", self._id)
        return {name: json.loads(data) for name, data, stored in rows if stored == checksum(self._id, name, data)}

    def save_lease(self, name: str, data: Any, seconds: float) -> None:
        self._session.execute(_SAVE_LEASE.format(self._backend.clock), seconds, *sealed(self._id, name, to_json(data)))

    def end_lease(self, name: str) -> None:
        self._session.execute(f"{_END_LEASES} name = ?", self._id, name)

    def end_expired_leases(self) -> None:
        self._session.execute(f"{_END_LEASES} expires < {self._backend.clock}", self._id)

    def close(self) -> None:
        self._session.close()

    def _enter(self, write: bool) -> None:
        """Take the writer's lock or the reader's snapshot, and see that this is still what was opened."""
        length = self._read_tail(write)
        if length < self._known:
            raise StorageError(f"{self._label} has lost events of {self._name!r} since it was opened. Open it again.")
        self._known = self._length = length
        self._waiting, self._keys = [], {}

    def _read_tail(self, write: bool) -> int:
        rows = self._backend.execute(_TAIL + self._backend.row_lock if write else _TAIL, (self._id,))
        if not rows:
            if self._backend.execute("SELECT 1 FROM surearm_experiments WHERE id = ?", (self._id,)):
                raise damaged(self._label, f"the number of events of {self._name!r} is missing")
            raise StorageError(
                f"The experiment {self._name!r} in {self._label} was deleted or replaced after it was opened."
            )
        version, length, stored = rows[0]
        if version != str(self._format):
            raise StorageError(f"{self._label} was changed to format {version} after it was opened. Upgrade surearm.")
        if stored != checksum(self._id, length):
            raise damaged(self._label, f"the number of events of {self._name!r} fails its checksum")
        return int(length)

    def _flush(self) -> None:
        if self._waiting:
            self._session.call(self._backend.execute_many, APPEND, self._waiting)
            self._waiting = []

    def _sealed(self, session: Session, selection: str, *values: Any) -> list[Row]:
        """The rows of "columns FROM table WHERE...", each followed by its checksum."""
        return session.execute(f"SELECT {selection.replace(' FROM', ', checksum FROM')}", *values)

    def _select(self, condition: str, value: Any) -> list[Row]:
        return self._sealed(self._session, f"{_EVENTS} AND {condition}", self._id, value)

    def _event(self, row: Row) -> Entry:
        if row[-1] != checksum(self._id, *row[1:-1]):
            raise damaged(self._label, f"event {row[1]} of {self._name!r} fails its checksum")
        return decoded(self._label, "an event", from_row, *row[2:-1])

    def _read_checkpoint(self) -> list[Row]:
        try:
            return self._backend.execute(_CHECKPOINT, (self._id,))
        except self._backend.errors as error:
            if self._backend.trouble(error) is Trouble.DAMAGED:
                return []
            raise
