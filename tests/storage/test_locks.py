"""Closing any descriptor of a file drops the process's POSIX locks on it, SQLite's among them."""

import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from storage.helpers import A, B, append, read

from surearm.errors import InputError
from surearm.files import write_text
from surearm.storage.log import Entry
from surearm.storage.sql import create_log, open_log

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX locks")

WRITER = """
import sys
from surearm.storage.log import Entry
from surearm.storage.sql import open_log
print(flush=True)
for _ in range(int(sys.argv[2])):
    log = open_log(sys.argv[1])
    with log.transaction(write=True):
        log.append(Entry("theirs", 0, len(log.read())))
    log.close()
"""
SHELL = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
connection.execute(sys.argv[2]).fetchall()
connection.close()
"""


def start_writer(path, times=1):
    writer = subprocess.Popen([sys.executable, "-c", WRITER, path, str(times)], stdout=subprocess.PIPE)
    writer.stdout.readline()
    writer.stdout.close()
    return writer


def shell(path, statement="SELECT * FROM surearm_events"):
    subprocess.run([sys.executable, "-c", SHELL, path, statement], check=True)


def read_file(path):
    path.read_bytes()


def read_folder(path):
    for each in path.parent.iterdir():
        each.read_bytes()


def write_over(path):
    with pytest.raises(InputError, match="not overwritten"):
        write_text(path, "a report")


@pytest.fixture(params=["own locks", "none"])
def system(request, monkeypatch):
    if request.param == "none":
        monkeypatch.setattr("surearm.storage.locks.SET_LOCK", None)


@pytest.mark.usefixtures("system")
@pytest.mark.parametrize("touch", [read_file, read_folder, write_over])
def test_nothing_is_lost_after_the_process_opens_its_own_files(sqlite_path, touch):
    log = create_log(sqlite_path, {})
    append(log, A)
    touch(sqlite_path)
    shell(sqlite_path)
    assert start_writer(sqlite_path).wait() == 0
    append(log, B)
    assert start_writer(sqlite_path).wait() == 0
    log.close()
    assert read(open_log(sqlite_path)) == [A, Entry("theirs", 0, 1), B, Entry("theirs", 0, 3)]


@pytest.mark.parametrize("touch", [read_file, read_folder])
def test_a_writer_keeps_its_turn_when_the_files_are_opened_in_the_middle(sqlite_path, touch):
    log = create_log(sqlite_path, {})
    with log.transaction(write=True):
        log.append(A)
        touch(sqlite_path)
        shell(sqlite_path)
        writer = start_writer(sqlite_path)
        with pytest.raises(subprocess.TimeoutExpired):
            writer.wait(0.2)
    assert writer.wait() == 0
    assert read(log) == [A, Entry("theirs", 0, 1)]
    log.close()
    assert os.listdir(sqlite_path.parent) == ["exp.db"]


def test_a_reader_keeps_its_snapshot_when_the_files_are_opened_in_the_middle(sqlite_path):
    log = create_log(sqlite_path, {}, events=[A])
    with log.transaction(write=False):
        read_folder(sqlite_path)
        assert start_writer(sqlite_path).wait() == 0
        assert log.read() == [A]
    assert read(log) == [A, Entry("theirs", 0, 1)]


def test_writers_come_and_go_while_a_thread_keeps_opening_the_files(sqlite_path):
    def write():
        times = 0
        while any(writer.poll() is None for writer in writers):
            with log.transaction(write=True):
                log.append(Entry("ours", 0, len(log.read())))
            times += 1
            if times % 3 == 0:
                log.close()
        return times

    log = create_log(sqlite_path, {})
    writers = [start_writer(sqlite_path, 15) for _ in range(2)]
    with ThreadPoolExecutor(1) as pool:
        ours = pool.submit(write)
        while not ours.done():
            for suffix in ("", "-shm"):
                with suppress(FileNotFoundError):
                    os.close(os.open(f"{sqlite_path}{suffix}", os.O_RDONLY))
    assert [writer.returncode for writer in writers] == [0, 0]
    assert [event.data for event in read(open_log(sqlite_path))] == list(range(30 + ours.result()))


def test_the_programs_own_connection_keeps_its_locks_and_no_descriptors_pile_up(sqlite_path):
    create_log(sqlite_path, {}, events=[A])
    with closing(sqlite3.connect(sqlite_path)) as own:
        own.execute("SELECT * FROM surearm_events").fetchall()
        counts = []
        for _ in range(10):
            with closing(open_log(sqlite_path)) as log:
                append(log, B)
            counts.append(len(os.listdir("/dev/fd")))
        assert counts[-1] <= counts[0]
        assert start_writer(sqlite_path).wait() == 0
        assert own.execute("SELECT count(*) FROM surearm_events").fetchall() == [(12,)]


@pytest.mark.parametrize("suffix", ["-wal", "-shm"])
def test_side_files_are_not_written_over(sqlite_path, suffix):
    log = create_log(sqlite_path, {})
    append(log, A)
    write_over(f"{sqlite_path}{suffix}")
    assert start_writer(sqlite_path).wait() == 0
    assert read(log) == [A, Entry("theirs", 0, 1)]


@pytest.fixture
def vacuumed(sqlite_path):
    """A copy of a database that is in use. It has a rollback journal in place of a write-ahead log."""
    with closing(create_log(sqlite_path, {})) as log:
        append(log, A)
        shell(sqlite_path, f"VACUUM INTO '{sqlite_path}.copy'")
    return shutil.move(f"{sqlite_path}.copy", sqlite_path.with_name("copy.db"))


def test_a_reader_of_a_vacuumed_copy_blocks_no_writer(vacuumed):
    reader = open_log(vacuumed)
    with reader.transaction(write=False):
        assert start_writer(vacuumed).wait(30) == 0
        assert reader.read() == [A]
    assert read(reader) == [A, Entry("theirs", 0, 1)]


def test_a_writer_waits_for_another_program_that_was_reading_the_copy_first(vacuumed):
    with closing(sqlite3.connect(vacuumed, isolation_level=None)) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM surearm_events").fetchall()
        assert read(open_log(vacuumed)) == [A]
        writer = start_writer(vacuumed)
        with pytest.raises(subprocess.TimeoutExpired):
            writer.wait(0.3)
    assert writer.wait() == 0
    assert read(open_log(vacuumed)) == [A, Entry("theirs", 0, 1)]
