from experiment.conftest import start  # noqa: F401
from storage.conftest import location, postgres_schema, postgres_url, server, sqlite_path  # noqa: F401
