import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest
from storage.helpers import A, B, append, read, unprivileged

from surearm.errors import InputError, StorageError
from surearm.storage import session
from surearm.storage.log import Entry
from surearm.storage.sql import check_free, create_log, open_log
from surearm.storage.sqlite import uri


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.endswith("-shm")}


def assert_refused(path, error, match):
    before, names = files(path.parent), sorted(os.listdir(path.parent))
    for attempt in (open_log, check_free, lambda path: create_log(path, {}, name="new")):
        with pytest.raises(error, match=match):
            attempt(path)
        assert (files(path.parent), sorted(os.listdir(path.parent))) == (before, names)


@pytest.mark.parametrize("content", [b"x", b"arm,value\na,1\n" * 500, b"SQLite format 3\0", bytes(8192)], ids=len)
def test_a_file_that_is_no_database_is_untouched(sqlite_path, content):
    sqlite_path.write_bytes(content)
    assert_refused(sqlite_path, InputError, "not a surearm database")


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_foreign_database_is_untouched(sqlite_path, journal):
    with closing(sqlite3.connect(sqlite_path)) as other:
        other.executescript(f"PRAGMA journal_mode={journal}; CREATE TABLE trials (x)")
    assert_refused(sqlite_path, InputError, "not a surearm database")


def test_a_newer_format_is_untouched_even_after_a_crash(sqlite_path, tmp_path_factory):
    create_log(sqlite_path, {})
    with closing(sqlite3.connect(sqlite_path)) as other:
        other.executescript("UPDATE surearm_format SET version_num = '99'")
        crashed = shutil.copytree(sqlite_path.parent, tmp_path_factory.mktemp("crash"), dirs_exist_ok=True)
    assert sorted(files(crashed)) == ["exp.db", "exp.db-wal"]
    for path in (sqlite_path, crashed / "exp.db"):
        assert_refused(path, StorageError, "format 99, which is newer")


def test_a_truncated_file_is_called_damaged(sqlite_path):
    create_log(sqlite_path, {})
    os.truncate(sqlite_path, 8192)
    assert_refused(sqlite_path, StorageError, "damaged")


def test_a_missing_path_stays_missing(tmp_path):
    with pytest.raises(InputError, match="no experiment at"):
        open_log(tmp_path / "exp.db")
    check_free(tmp_path / "exp.db")
    with pytest.raises(InputError, match="folder does not exist"):
        create_log(tmp_path / "absent" / "exp.db", {})
    with pytest.raises(InputError, match="not a file"):
        create_log(tmp_path, {})
    assert os.listdir(tmp_path) == []


def test_an_empty_file_is_free(sqlite_path):
    sqlite_path.touch()
    assert read(create_log(sqlite_path, {}, events=[A])) == [A]


@pytest.mark.parametrize("name", ["a b?mode=ro#c%41.db", "é 😀.db", "file:x.db", "me@work.db"])
def test_odd_paths_and_a_change_of_folder(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    log = create_log(name, {})
    monkeypatch.chdir(tmp_path.parent)
    append(log, A)
    log.close()
    assert os.listdir(tmp_path) == [name]
    assert read(open_log(f"sqlite:///{tmp_path / name}")) == [A]


@pytest.mark.parametrize(
    ("path", "expected"), [(r"\\server\share\a b.db", "//server/share/a%20b.db"), (r"C:\lab\a.db", "/C:/lab/a.db")]
)
def test_a_windows_path_gives_a_uri_without_a_host(path, expected):
    assert uri(PureWindowsPath(path), "ro") == f"file://{expected}?mode=ro"


@pytest.mark.parametrize("held_open", [False, True])
def test_the_file_is_whole_after_a_process_ends_without_closing(sqlite_path, held_open):
    log = create_log(sqlite_path, {})
    if held_open:
        read(log)
    script = """
import sys
from surearm.storage.sql import Entry, open_log
log = open_log(sys.argv[1])
with log.transaction(write=True):
    log.append(Entry("ask", 2, {"x": 1}))
"""
    assert subprocess.run([sys.executable, "-c", script, sqlite_path], capture_output=True).stderr == b""
    assert len(os.listdir(sqlite_path.parent)) == (3 if held_open else 1)
    assert read(open_log(shutil.copy(sqlite_path, sqlite_path.with_name("copy.db")))) == [B]


def test_a_deleted_or_replaced_file_takes_no_writes(sqlite_path):
    first, second = create_log(sqlite_path, {}), open_log(sqlite_path)
    append(first, A)
    read(second)
    sqlite_path.unlink()
    with pytest.raises(StorageError, match="moved or deleted"):
        append(first, B)
    new = create_log(sqlite_path, {})
    append(new, B)
    with pytest.raises(StorageError, match="deleted or replaced"):
        append(second, A)
    new.close()
    assert read(open_log(sqlite_path)) == [B]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o777), (0o444, 0o555), (0o666, 0o555)])
def test_a_read_only_file_can_be_read(file_mode, folder_mode):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        path = Path(folder, "exp.db")
        create_log(path, {}, events=[A])
        path.chmod(file_mode)
        path.parent.chmod(folder_mode)
        with unprivileged():
            log = open_log(path)
            for attempt in (lambda: append(log, B), lambda: check_free(path, "other")):
                with pytest.raises(StorageError, match="read-only"):
                    attempt()
            assert read(log) == [A]
        assert os.listdir(folder) == ["exp.db"]
        path.parent.chmod(0o700)
        path.chmod(0o600)
        append(log, B)
        assert read(log) == [A, B]
        log.close()


def test_a_full_disk_spoils_the_whole_transaction_and_no_later_one(sqlite_path):
    def overfill():
        with log.transaction(write=True):
            log.append(B)
            log._session.execute("PRAGMA max_page_count=20")
            with pytest.raises(StorageError, match="the disk is full"):
                log.save_checkpoint(2, "x" * 500_000)

    log = create_log(sqlite_path, {}, events=[A])
    with pytest.raises(StorageError, match="rolled back"):
        overfill()
    append(log, B)
    assert read(log) == [A, B]


def test_a_lock_that_is_never_released_is_an_error(sqlite_path, monkeypatch):
    monkeypatch.setattr(session, "LOCK_WAIT_SECONDS", 0)
    log, other = create_log(sqlite_path, {}), open_log(sqlite_path)
    with other.transaction(write=True), pytest.raises(StorageError, match="keeps it locked"):
        append(log, A)
    append(log, B)
    assert read(log) == [B]


def test_writes_are_synchronous_and_cost_the_same_in_a_long_log(tmp_path):
    def steps(length):
        log = create_log(tmp_path / f"{length}.db", {}, events=[A._replace(key=str(i)) for i in range(length)])
        ticks = []
        with log.transaction(write=True):
            assert log._session.execute("PRAGMA synchronous") == [(2,)]
            log._session.backend.connection.set_progress_handler(lambda: ticks.append(1), 1)
            assert (len(log.read(length - 1)), log.find("5")[0]) == (1, 6)
            log.append(A)
        return len(ticks)

    assert steps(3000) == steps(10)


def test_a_commit_that_does_not_fit_is_an_error_and_records_nothing(sqlite_path):
    resource = pytest.importorskip("resource")
    log = create_log(sqlite_path, {}, events=[A])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(StorageError, match="the disk is full"):
            append(log, Entry("tell", 1, "x" * 1_000_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    append(log, B)
    assert read(log) == [A, B]
