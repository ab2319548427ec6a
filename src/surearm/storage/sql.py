"""Create and open stored logs."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from surearm.errors import InputError, StorageError
from surearm.storage import sql_log
from surearm.storage.location import Location, describe, resolve
from surearm.storage.log import Entry, Log, key_taken
from surearm.storage.postgres import Postgres
from surearm.storage.session import Backend, ReadOnlyError, Row, Session
from surearm.storage.sql_log import APPEND, VERSION, SqlLog, decoded, escape, sealed, to_json, to_row, unescape
from surearm.storage.sqlite import Purpose, SQLite
lazy from surearm.storage.migrations import upgrade
lazy from surearm.storage.migrations.old_log import OldLog

__all__ = ["check_free", "create_log", "describe", "open_log"]

MAX_NAME_LENGTH = 200


def create_log(
    location: Location, header: dict[str, Any], *, name: str | None = None, events: Iterable[Entry] = ()
) -> Log:
    """Add an experiment with its first events, all or nothing. The database is made if need be."""
    name = _checked(name)
    # Random, so that an open log can tell its experiment from a later one of the same name.
    id, header_json = secrets.randbits(63), to_json(header)
    rows = _rows(id, events)
    check_free(location, name)
    with _visit(_backend(location, "create"), write=True) as session:
        _migrate(session)
        _refuse_taken(session, name)
        session.execute(
            "INSERT INTO surearm_experiments (id, name, header, checksum) VALUES (?, ?, ?, ?)",
            *sealed(id, escape(name), header_json),
        )
        session.execute(
            "INSERT INTO surearm_tails (experiment, events, checksum) VALUES (?, ?, ?)", *sealed(id, len(rows))
        )
        session.call(session.backend.execute_many, APPEND, rows)
        return SqlLog(_backend(location, "use"), name, sql_log.FORMAT, session)


def open_log(location: Location, *, name: str | None = None) -> Log:
    """Open the named experiment, or the only one. An older format is upgraded in place, or else can only be read."""
    if name is not None:
        _checked(name)
    version = _look(_backend(location, "look"))
    backend = _backend(location, "use")
    if version == 0:
        raise InputError(f"There is no experiment at {backend.label}.")
    if version < sql_log.FORMAT:
        with suppress(ReadOnlyError), _visit(backend, write=True) as session:
            _migrate(session)
    with _visit(backend) as session:
        version = _version(session)
        name = _choose(_names(session), name, backend.label)
        kind = SqlLog if version == sql_log.FORMAT else OldLog
        return kind(backend, name, version, session)


def check_free(location: Location, name: str | None = None) -> None:
    """Raise what `create_log` would raise for this location and name, and change nothing."""
    name = _checked(name)
    backend = _backend(location, "look")
    if _look(backend):
        with _visit(backend) as session:
            _refuse_taken(session, name)
    if isinstance(backend, SQLite):
        backend.check_writable()


def _backend(location: Location, purpose: Purpose) -> Backend:
    target, label = resolve(location), describe(location)
    return SQLite(target, label, purpose) if isinstance(target, Path) else Postgres(target, label)


def _look(backend: Backend) -> int:
    if isinstance(backend, SQLite) and not backend.holds_database():
        return 0
    with _visit(backend) as session:
        return _version(session)


@contextmanager
def _visit(backend: Backend, *, write: bool = False) -> Iterator[Session]:
    """One transaction on a connection of its own. A writer may change the schema."""
    first = (backend.schema_lock, ()) if write else (backend.find_table, ("surearm_format",))
    with closing(Session(backend)) as session, session.transaction(lambda: backend.execute(*first), write=write):
        yield session


def _version(session: Session) -> int:
    """The database's format, or 0 before the first experiment. A newer one is refused."""
    label = session.backend.label
    if not session.execute(session.backend.find_table, "surearm_format"):
        return 0
    version = "".join(str(row[0]) for row in session.execute(VERSION))
    if not version.isdecimal() or version.startswith("0"):
        raise StorageError(f"{label} has an unknown format, {version!r}. It was left as it is.")
    if int(version) > sql_log.FORMAT:
        raise StorageError(
            f"{label} has format {version}, which is newer than this surearm's ({sql_log.FORMAT}). "
            "It was left as it is. Upgrade surearm to use it."
        )
    return int(version)


def _migrate(session: Session) -> None:
    if _version(session) < sql_log.FORMAT:
        session.call(upgrade, session.backend, sql_log.FORMAT)


def _checked(name: str | None) -> str:
    if name is None:
        return "default"
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"An experiment's name must be text of 1 to {MAX_NAME_LENGTH} characters.")
    return name


def _names(session: Session) -> list[str]:
    rows = session.execute("SELECT name FROM surearm_experiments")
    return sorted(decoded(session.backend.label, "an experiment's name", unescape, *row) for row in rows)


def _choose(names: list[str], name: str | None, label: str) -> str:
    listed = ", ".join(map(repr, names))
    if not names:
        raise InputError(f"There is no experiment at {label}.")
    if name is None and len(names) > 1:
        raise InputError(f"{label} holds several experiments. Name one of them: {listed}.")
    if name is not None and name not in names:
        raise InputError(f"{label} has no experiment named {name!r}. It holds: {listed}.")
    return name or names[0]


def _refuse_taken(session: Session, name: str) -> None:
    if name in _names(session):
        raise InputError(
            f"{session.backend.label} already holds an experiment named {name!r}. "
            "Open it, or choose another location or name."
        )


def _rows(id: int, events: Iterable[Entry]) -> list[Row]:
    rows, keys = [], set()
    for number, event in enumerate(events, start=1):
        rows.append(sealed(id, number, *to_row(event)))
        if event.key is not None and event.key in keys:
            raise key_taken(event.key)
        keys.add(event.key)
    return rows
