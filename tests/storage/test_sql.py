"""What SQLite and PostgreSQL share beyond the contract."""

import multiprocessing
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.script import ScriptDirectory
from storage.helpers import A, B, read

from surearm.errors import InputError, StorageError
from surearm.storage import migrations, sql_log
from surearm.storage.log import Entry
from surearm.storage.sql import check_free, create_log, open_log


def count(log, times):
    for _ in range(times):
        with log.transaction(write=True):
            log.append(Entry("tell", 0, len(log.read())))


def test_reopening_gives_what_was_written(location):
    log = create_log(location, {"bar": 2.5}, events=iter([A, B]))
    with log.transaction(write=True):
        log.append(B)
        log.save_checkpoint(3, {"n": 3})
    log.close()
    log = open_log(location)
    with log.transaction(write=False):
        assert (log.header, log.read(), log.find("a")) == ({"bar": 2.5}, [A, B, B], (1, A))
        assert log.checkpoint() == (3, {"n": 3})


def test_named_experiments_are_separate(location):
    names = ["one", "One", "a\0b", "\udcff", "😀" * 200]
    create_log(location, {"i": 0}, name="one", events=[A])
    assert open_log(location).header == {"i": 0}
    for i, name in enumerate(names[1:], start=1):
        create_log(location, {"i": i}, name=name, events=[A._replace(round=i + 1)])
    for i, name in enumerate(names):
        log = open_log(location, name=name)
        assert (log.header, read(log)) == ({"i": i}, [A._replace(round=i + 1)])
    with pytest.raises(InputError, match=r"several experiments.*'One', 'a\\x00b', 'one'"):
        open_log(location)
    with pytest.raises(InputError, match=r"no experiment named 'two'.*'one'"):
        open_log(location, name="two")


@pytest.mark.parametrize("name", ["", "x" * 201, 7])
def test_a_bad_name_is_refused(sqlite_path, name):
    with pytest.raises(InputError, match="1 to 200 characters"):
        create_log(sqlite_path, {}, name=name)
    assert not sqlite_path.exists()


def test_create_never_overwrites(location):
    check_free(location)
    create_log(location, {"first": True}, events=[A])
    for attempt in (lambda: check_free(location), lambda: create_log(location, {}, name="default")):
        with pytest.raises(InputError, match="already holds an experiment named 'default'"):
            attempt()
    check_free(location, "other")
    log = open_log(location)
    assert (log.header, read(log)) == ({"first": True}, [A])


@pytest.mark.parametrize(
    "bad", [A, Entry("x", 0, float("nan")), Entry("x", 0, {1}), Entry("x", 0.5, 1), Entry("x", 0, 1, 7)]
)
def test_a_bad_event_is_refused_whole(location, bad):
    with pytest.raises(InputError):
        create_log(location, {}, events=[A, bad])
    with pytest.raises(InputError, match="no experiment"):
        open_log(location)
    log = create_log(location, {}, events=[A])
    with log.transaction(write=True), pytest.raises(InputError):
        log.append(bad)
    assert read(log) == [A]


def test_a_killed_create_leaves_no_experiment(location):
    script = """
import os, sys
from surearm.storage.session import Session
from surearm.storage.sql import Entry, create_log
commit = Session._commit
Session._commit = lambda session: os._exit(9) if session._writing else commit(session)
create_log(sys.argv[1], {}, events=[Entry("tell", 0, "x" * 5_000_000)])
"""
    assert subprocess.run([sys.executable, "-c", script, location]).returncode == 9
    with pytest.raises(InputError, match="no experiment"):
        open_log(location)
    assert read(create_log(location, {}, events=[A])) == [A]


def test_of_racing_creators_one_wins_each_name(location):
    def create(i):
        try:
            return create_log(location, {"i": i}, name=str(i % 2)).header["i"]
        except InputError as error:
            return str(error)

    with ThreadPoolExecutor(6) as pool:
        outcomes = list(pool.map(create, range(6)))
    winners = {open_log(location, name=name).header["i"] for name in "01"}
    assert {outcome for outcome in outcomes if "already holds" not in str(outcome)} == winners


def test_a_reader_keeps_its_snapshot_and_blocks_no_writer(location):
    writer, reader = create_log(location, {}, events=[A]), open_log(location)
    with reader.transaction(write=False):
        with writer.transaction(write=True):
            writer.append(B)
            assert read(open_log(location)) == [A]
        assert reader.read() == [A]
    assert read(reader) == [A, B]


def test_threads_with_their_own_logs_are_serialised(location):
    log = create_log(location, {})
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: count(open_log(location), 15), range(6)))
    assert [event.data for event in read(log)] == list(range(90))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_can_use_the_log_that_their_parent_closes(location):
    log = create_log(location, {})
    count(log, 1)
    workers = [multiprocessing.get_context("fork").Process(target=count, args=(log, 25)) for _ in range(4)]
    for worker in workers:
        worker.start()
    count(log, 1)
    log.close()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 4
    assert [event.data for event in read(log)] == list(range(102))


def test_calls_need_the_right_transaction(location):
    log = create_log(location, {})
    with pytest.raises(RuntimeError, match="needs a transaction"):
        log.read()
    with log.transaction(write=False):
        with pytest.raises(RuntimeError, match="needs a write transaction"):
            log.append(A)
        with pytest.raises(RuntimeError, match="nest"):
            read(log)
        assert log.read() == []


def test_the_last_migration_is_the_format():
    assert ScriptDirectory(str(migrations.SCRIPTS)).get_current_head() == str(sql_log.FORMAT)


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Act as a later surearm, whose one further migration runs these statements."""

    def release(*statements):
        scripts = shutil.copytree(migrations.SCRIPTS, tmp_path / "100% later", dirs_exist_ok=True)
        (scripts / "versions" / "later.py").write_text(
            f"from alembic import op\nrevision, down_revision = '{sql_log.FORMAT + 1}', '{sql_log.FORMAT}'\n"
            f"def upgrade():\n    for statement in {statements!r}:\n        op.execute(statement)\n"
        )
        monkeypatch.setattr(migrations, "SCRIPTS", scripts)
        monkeypatch.setattr(sql_log, "FORMAT", sql_log.FORMAT + 1)

    return release


def test_an_older_format_is_upgraded_once_and_then_refused_by_the_older_release(location, release, monkeypatch):
    old = create_log(location, {}, events=[A])
    release("CREATE TABLE surearm_later (x INTEGER)")
    assert read(open_log(location)) == read(open_log(location)) == [A]
    monkeypatch.undo()
    for attempt in (lambda: open_log(location), lambda: create_log(location, {}, name="b"), lambda: count(old, 1)):
        with pytest.raises(StorageError, match=rf"format {sql_log.FORMAT + 1}.*Upgrade surearm"):
            attempt()


def test_a_failed_upgrade_changes_nothing(location, release, monkeypatch):
    create_log(location, {}, events=[A])
    release("DROP TABLE surearm_events", "SELECT * FROM absent")
    with pytest.raises(StorageError, match="absent"):
        open_log(location)
    monkeypatch.undo()
    assert read(open_log(location)) == [A]


def test_opening_imports_neither_alembic_nor_sqlalchemy(location):
    create_log(location, {})
    script = """
import sys
from surearm.storage.sql import open_log
open_log(sys.argv[1])
assert not {"alembic", "sqlalchemy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, location], check=True)
