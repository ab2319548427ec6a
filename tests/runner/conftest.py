import pytest
from experiment.conftest import start  # noqa: F401
from storage.conftest import location, postgres_schema, postgres_url, server, sqlite_path  # noqa: F401

from surearm.runner import failures


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(failures, "_PAUSE", 1e-4)
    monkeypatch.setattr(failures, "_PATIENCE", (0.01, 0.01))
