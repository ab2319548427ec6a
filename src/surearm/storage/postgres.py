"""PostgreSQL, through psycopg. SQLAlchemy never sees the URL, so it cannot print the password."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

lazy from psycopg import Error
lazy from psycopg.conninfo import conninfo_to_dict

from surearm.errors import InputError, StorageError
from surearm.storage.session import Row, Trouble

# With any other @, libpq could take a piece of the password for a host, and quote it in an error.
_UNAMBIGUOUS = re.compile(r"postgresql://([^@/?]*@)?[^@]*")
# A server that is set to round what it sends would fail the checksum of an event's time.
_EXACT = "SET LOCAL extra_float_digits = 3"
_BEGIN_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_EXACT}"
# Read committed, so that a writer who waited for the row lock sees what its holder wrote.
_BEGIN_WRITE = f"BEGIN ISOLATION LEVEL READ COMMITTED; {_EXACT}"
_DURABLE = "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
_HASTY = "SET LOCAL synchronous_commit = off"
_READ_ONLY_STATES = ("25006", "42501")  # read_only_sql_transaction, insufficient_privilege


class Postgres:
    row_lock = " FOR UPDATE OF tail"
    schema_lock = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'surearm')})"
    clock = "extract(epoch FROM clock_timestamp())"
    find_table = "SELECT 1 FROM pg_class WHERE relname = ? AND pg_table_is_visible(oid)"
    lasting = True

    def __init__(self, url: str, label: str) -> None:
        try:
            import psycopg
        except ImportError:
            raise StorageError("PostgreSQL needs the `postgres` extra: pip install 'psycopg[binary]'") from None
        self.label = label
        self.engine: dict[str, Any] = {"url": "postgresql+psycopg://", "use_native_hstore": False}
        self.errors: tuple[type[Exception], ...] = (psycopg.Error,)
        self.connection: Any = None
        # Prepared statements do not survive connection poolers.
        self._open = partial(psycopg.connect, **_options(url), autocommit=True, prepare_threshold=None)

    def connect(self) -> None:
        self.connection = self._open()

    def disconnect(self) -> None:
        connection, self.connection = self.connection, None
        if connection is not None:
            connection.close()

    def stale(self) -> bool:
        return self.connection is None or self.connection.closed

    def begin(self, *, write: bool, durable: bool) -> None:
        self.connection.execute(f"{_BEGIN_WRITE}; {_DURABLE if durable else _HASTY}" if write else _BEGIN_READ)

    def end(self, *, commit: bool) -> None:
        self.connection.commit() if commit else self.connection.rollback()

    def execute(self, statement: str, values: Row = ()) -> list[Row]:
        cursor = self.connection.execute(statement.replace("?", "%s"), values)
        return [] if cursor.rownumber is None else cursor.fetchall()

    def execute_many(self, statement: str, rows: Sequence[Row]) -> None:
        self.connection.cursor().executemany(statement.replace("?", "%s"), rows)

    def trouble(self, error: Exception) -> Trouble | None:
        if self.connection is not None and self.connection.closed:
            return Trouble.LOST
        return Trouble.READ_ONLY if getattr(error, "sqlstate", None) in _READ_ONLY_STATES else None

    def explain(self, error: Exception) -> str:
        reason = str(error).strip().partition("\n")[0]
        return f"the connection was lost ({reason})." if self.trouble(error) is Trouble.LOST else reason


def _options(url: str) -> dict[str, Any]:
    options: dict[str, Any] | None = None
    if _UNAMBIGUOUS.fullmatch(url):
        with suppress(Error, UnicodeError):  # Their messages quote the URL.
            options = conninfo_to_dict(url)
    if options is None or not re.fullmatch(r"[0-9,]*", options.get("port", "")):
        raise InputError(
            "The PostgreSQL URL is malformed or has an unknown option. Write it as "
            "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with @ / ? & % and spaces inside any part "
            "percent-encoded (@ is %40)."
        )
    if "PGCONNECT_TIMEOUT" not in os.environ:
        options.setdefault("connect_timeout", 10)
    return {"fallback_application_name": "surearm", **options, "client_encoding": "utf8"}
