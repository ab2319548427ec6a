"""Bring a database to the current format. All that knows of older formats is in this package."""

import threading
from pathlib import Path
from typing import Any

lazy from alembic import command
lazy from alembic.config import Config
lazy from alembic.util import CommandError
lazy from sqlalchemy import NullPool, create_engine
lazy from sqlalchemy.exc import DBAPIError

from surearm.errors import StorageError
from surearm.storage.session import Backend

SCRIPTS = Path(__file__).parent

_turn = threading.Lock()  # Alembic keeps the running migration in module globals.


class _Borrowed:
    """A driver's connection, whose transaction is not SQLAlchemy's to end."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def __getattr__(self, name: str) -> Any:
        return (lambda: None) if name in ("commit", "rollback", "close") else getattr(self._connection, name)


def upgrade(backend: Backend, version: int) -> None:
    """Migrate to `version`, inside the caller's transaction."""
    engine = create_engine(**backend.engine, creator=lambda: _Borrowed(backend.connection), poolclass=NullPool)
    try:
        with _turn, engine.connect() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
            command.upgrade(config, str(version))
    except DBAPIError as error:
        raise error.orig or error from None
    except CommandError as error:
        raise StorageError(f"Cannot upgrade {backend.label}: {error}") from None
