"""The upgrade from format 1, on the rows that the first release wrote."""

import json
import shutil
import sqlite3
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from storage.helpers import A, B, append, execute, read, unprivileged

from surearm.errors import InputError, StorageError
from surearm.storage import migrations, sql
from surearm.storage.log import Entry
from surearm.storage.migrations.content import upgraded_events, upgraded_header
from surearm.storage.sql import create_log, open_log

FORMAT_1 = Path(__file__).parents[1] / "experiment" / "format_1.db"


def released(query, *values):
    with closing(sqlite3.connect(f"{FORMAT_1.as_uri()}?immutable=1", uri=True)) as connection:
        return connection.execute(query, values).fetchall()


def assert_whole(location):
    experiments = released("SELECT id, name, header FROM surearm_experiments")
    assert len(experiments) == 2
    for id, name, header in experiments:
        rows = released(
            "SELECT kind, round, data, key, time FROM surearm_events WHERE experiment = ? ORDER BY number", id
        )
        events = upgraded_events(
            Entry(kind, round, json.loads(data), key, time) for kind, round, data, key, time in rows
        )
        with closing(open_log(location, name=name)) as log, log.transaction(write=False):
            assert (log.header, log.read(), log.checkpoint()) == (upgraded_header(json.loads(header)), events, None)
            assert all(log.find(event.key) == (n, event) for n, event in enumerate(events, start=1) if event.key)


@pytest.fixture
def format_1(location):
    if isinstance(location, Path):
        return shutil.copy(FORMAT_1, location)
    with sql._visit(sql._backend(location, "create"), write=True) as session:
        migrations.upgrade(session.backend, 1)
        for table in ("surearm_experiments", "surearm_events", "surearm_checkpoints"):
            for row in released(f"SELECT * FROM {table}"):
                session.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
    return location


def test_it_opens_whole_and_goes_on(format_1):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(assert_whole, [format_1] * 3))
    assert execute(format_1, "SELECT * FROM surearm_format") == [("3",)]
    log = open_log(format_1, name="running")
    before = read(log)
    with pytest.raises(InputError, match="already in this experiment"):
        append(log, A._replace(key="by hand"))
    append(log, A, B)
    assert read(open_log(format_1, name="running")) == [*before, A, B]


def test_only_what_has_another_shape_today_is_changed(format_1):
    query = "SELECT data FROM surearm_events JOIN surearm_experiments ON id = experiment WHERE name = ? ORDER BY number"
    expected = [json.loads(data) for (data,) in released(query, "running")]
    fingerprint = {"moments": [["1", "c", 2, -2.0, 2.0]]}
    expected[6]["sheet"] = {"missing": {}, "crossed": 0, "unit": None, "fingerprint": fingerprint}
    expected[7] = {"planned": {"c": 100}}
    log = open_log(format_1, name="running")
    assert [event.data for event in read(log)] == expected
    ((header,),) = released("SELECT header FROM surearm_experiments WHERE name = 'running'")
    assert log.header == {**json.loads(header), "method": "gaussian-1"}


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE surearm_events SET data = replace(data, '100', '101') WHERE kind = 'close'",
        "UPDATE surearm_experiments SET header = replace(header, '900', '901')",
    ],
)
def test_damage_in_format_2_is_not_sealed_by_the_upgrade(format_1, damage):
    with sql._visit(sql._backend(format_1, "use"), write=True) as session:
        migrations.upgrade(session.backend, 2)
    execute(format_1, damage)
    with pytest.raises(StorageError, match="fails its checksum"):
        read(open_log(format_1, name="running"))


def test_adding_an_experiment_upgrades_the_others(format_1):
    assert read(create_log(format_1, {}, name="new", events=[A])) == [A]
    assert_whole(format_1)


def test_a_long_log_is_upgraded_to_its_end(format_1):
    ((id, length),) = released(
        "SELECT id, count(*) FROM surearm_experiments JOIN surearm_events ON id = experiment WHERE name = 'running'"
    )
    rows = ", ".join(f"({id}, {length + i + 1}, 'more', 1, 0, NULL, NULL, '{i}')" for i in range(2500))
    execute(format_1, f"INSERT INTO surearm_events VALUES {rows}")
    assert [event.data for event in read(open_log(format_1, name="running"))[length:]] == list(range(2500))


@pytest.mark.parametrize("damage", ["DELETE FROM surearm_events", "UPDATE surearm_events SET data = '{'"])
def test_damage_from_before_the_upgrade_is_named(format_1, damage):
    execute(format_1, f"{damage} WHERE number = 2")
    with pytest.raises(StorageError, match="is damaged"):
        read(open_log(format_1, name="running"))


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_a_read_only_file_is_read_as_it_is():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        path = Path(shutil.copy(FORMAT_1, folder))
        path.chmod(0o444)
        path.parent.chmod(0o755)
        upgraded = read(open_log(shutil.copyfile(path, Path(folder, "writable.db")), name="running"))
        with unprivileged():
            log = open_log(path, name="running")
            assert read(log) == upgraded
            with pytest.raises(StorageError, match="read-only"):
                append(log, B)
        assert path.read_bytes() == FORMAT_1.read_bytes()


@pytest.mark.parametrize("location", ["postgres_url"], indirect=True)
def test_a_read_only_server_is_read_as_it_is_and_after_its_owner_upgrades(format_1):
    reader = format_1.replace("options=", "options=-cdefault_transaction_read_only%3Don%20")
    assert_whole(reader)
    log = open_log(reader, name="running")
    before = read(log)
    with pytest.raises(StorageError, match="may upgrade"):
        append(log, B)
    assert execute(format_1, "SELECT * FROM surearm_format") == [("1",)]
    append(open_log(format_1, name="running"), B)
    assert read(log) == [*before, B]
