"""A database of an older format that this user may not upgrade."""

from typing import Any, override

from surearm.errors import StorageError
from surearm.storage.log import Entry
from surearm.storage.migrations.content import upgraded_events, upgraded_header
from surearm.storage.session import Backend, Row, Session
from surearm.storage.sql_log import FORMAT, VERSION, SqlLog, sealed


class OldLog(SqlLog):
    """Reads it as if it had been upgraded, and goes on once its owner has done so."""

    def __init__(self, backend: Backend, name: str, format: int, visit: Session) -> None:
        super().__init__(backend, name, format, visit)
        self.header = upgraded_header(self.header)

    @override
    def read(self, after: int = 0) -> list[Entry]:
        return upgraded_events(super().read(after))

    @override
    def find(self, key: str) -> tuple[int, Entry] | None:
        found = super().find(key)
        return found and (found[0], self.read(found[0] - 1)[0])

    @override
    def checkpoint(self) -> tuple[int, Any] | None:
        return super().checkpoint() if self._format == FORMAT else None

    @override
    def _read_tail(self, write: bool) -> int:
        self._format = min(int(self._backend.execute(VERSION)[0][0]), FORMAT)
        if write and self._format < FORMAT:
            raise StorageError(
                f"Cannot write to {self._label}: it has format {self._format}, and must first be opened by a user who "
                "may upgrade it."
            )
        if self._format > 1:
            return super()._read_tail(write)
        return int(self._backend.execute("SELECT count(*) FROM surearm_events WHERE experiment = ?", (self._id,))[0][0])

    @override
    def _sealed(self, session: Session, selection: str, *values: Any) -> list[Row]:
        """Format 1 has no checksums."""
        if self._format > 1:
            return super()._sealed(session, selection, *values)
        return [sealed(*row) for row in session.execute(f"SELECT {selection}", *values)]
