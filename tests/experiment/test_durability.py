"""Kills, rivals and a full disk. Workers are forks of this warm process."""

import itertools
import os
import random
import resource
import signal
import threading
import time
import traceback

import pytest
from experiment.helpers import design, events, finish, obey

import surearm as sa
from surearm.experiment import journal
from surearm.storage import forks
from surearm.storage.session import Session
from surearm.storage.sql_log import SqlLog

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def fork(work, *arguments):
    if pid := os.fork():
        return pid
    try:
        work(*arguments)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def assert_each_round_issued_once(exp):
    assert [event["round"] for event in events(exp, "round")] == list(range(1, exp.round + 1))
    assert exp.result().to_dict() == sa.Experiment.load(exp.export()).result().to_dict()


@pytest.mark.slow
def test_200_kills_lose_and_double_nothing(location, monkeypatch):
    monkeypatch.setattr(journal, "_TAIL", 3)
    exp = sa.Experiment.create(location, design(budget=10**6, rule="greedy"))
    obey(exp)
    rng, acknowledged = random.Random(0), 0

    def work(pipe):
        for number in itertools.count(acknowledged):
            arm = next(iter(exp.ask()))
            os.write(pipe, b"-")
            try:
                exp.tell(arm, [number, -number], key=number)
            except sa.InputError:  # its last life got this far, with another arm
                assert number == acknowledged
            os.write(pipe, b"+")

    for _ in range(200):
        reader, writer = os.pipe()
        pid = fork(work, writer)
        os.close(writer)
        with open(reader, "rb") as pipe:
            assert pipe.read(1) == b"-"
            time.sleep(rng.uniform(0, 0.008))
            os.kill(pid, signal.SIGKILL)
            assert exit_code(pid) == -signal.SIGKILL
            acknowledged += pipe.read().count(b"+")
        assert (exp.result().spent - 3) / 2 in (acknowledged, acknowledged + 1)
    with sa.Experiment.open(location) as again:
        keys = [event["key"] for event in events(again, "tell")[3:]]
        assert keys == [str(number) for number in range((again.result().spent - 3) // 2)]
        assert_each_round_issued_once(again)
    exp.close()


@pytest.mark.parametrize(("writers", "each"), [(4, 25), (8, 12)])
def test_writers_take_turns_while_another_reads(location, monkeypatch, writers, each):
    monkeypatch.setattr(journal, "_TAIL", 20)
    sa.Experiment.create(location, design(budget=10**6, rule="greedy")).close()

    def write(writer):
        exp = sa.Experiment.open(location)
        for number in range(each):
            exp.tell(next(iter(exp.ask())), float(writer), key=f"{writer} {number}")
        exp.tell("a", 0.0, key="everyone's")

    def read():
        exp = sa.Experiment.open(location)
        seen = [exp.result().spent for _ in range(30)]
        assert seen == sorted(seen)

    pids = [fork(read), *(fork(write, writer) for writer in range(writers))]
    assert [exit_code(pid) for pid in pids] == [0] * len(pids)
    with sa.Experiment.open(location) as exp:
        assert exp.result().spent == writers * each + 1
        total = sum(row.n * row.mean for row in exp.result().arms)
        assert total == pytest.approx(each * sum(range(writers)))
        assert_each_round_issued_once(exp)


def test_a_fork_waits_for_another_threads_step(start):
    exp, inside = start(design(days=3)), threading.Event()

    def step():
        with exp.journal.lock:
            inside.set()
            time.sleep(0.05)

    (thread := threading.Thread(target=step)).start()
    inside.wait()
    assert exit_code(fork(lambda: (signal.alarm(20), exp.assign("ann")))) == 0
    thread.join()


def test_a_fork_that_cannot_wait_leaves_the_child_an_error_and_no_hang(start, monkeypatch):
    monkeypatch.setattr(forks, "_PATIENCE", 0.01)
    exp, inside, forked = start(design(days=3)), threading.Event(), threading.Event()

    def step():
        with exp.journal.lock:
            inside.set()
            forked.wait()

    def child():
        signal.alarm(20)
        with pytest.raises(sa.StorageError, match="was forked"):
            exp.assign("ann")

    (thread := threading.Thread(target=step)).start()
    inside.wait()
    pid = fork(child)
    forked.set()
    thread.join()
    assert (exit_code(pid), exp.assign("ann") in "abc") == (0, True)


def test_a_full_disk_is_a_clear_error_and_the_same_object_goes_on(sqlite_path):
    sa.Experiment.create(sqlite_path, design(rounds=2)).close()

    def fill():
        exp, receipts = sa.Experiment.open(sqlite_path), []
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, before[1]))
        with pytest.raises(sa.StorageError, match="disk is full"):
            receipts.extend(exp.tell("a", 1.0) for _ in range(90))
        assert exp.result().spent == len(receipts) > 0
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        finish(exp)

    assert exit_code(fork(fill)) == 0
    with sa.Experiment.open(sqlite_path) as exp:
        assert exp.result().spent == 900
        assert_each_round_issued_once(exp)


@pytest.mark.parametrize("crashed", [False, True])
def test_a_file_can_be_read_where_there_is_no_room_for_its_side_files(sqlite_path, crashed):
    def write():
        (exp := sa.Experiment.create(sqlite_path, design(rounds=2))).tell("a", [1, 2, 6])
        os._exit(0) if crashed else exp.close()

    def read():
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, before[1]))
        try:
            exp = sa.Experiment.open(sqlite_path)
            assert (exp.result().means["a"], len(events(exp, "tell"))) == (3, 1)
            with pytest.raises(sa.StorageError, match="disk is full"):
                exp.tell("a", 1.0)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        exp.tell("a", 7.0)
        assert exp.result().means["a"] == 4

    assert exit_code(fork(write)) == 0
    sqlite_path.with_name("exp.db-shm").unlink(missing_ok=True)
    assert exit_code(fork(read)) == 0


@pytest.mark.parametrize("committed", [False, True])
def test_an_interrupt_during_a_commit_says_whether_the_tell_stands(location, monkeypatch, committed):
    commit = Session._commit

    def interrupted(session):
        monkeypatch.undo()
        if committed:
            commit(session)
        raise KeyboardInterrupt

    with sa.Experiment.create(location, design(rounds=2)) as exp:
        exp.tell("b", 1.0)
        monkeypatch.setattr(Session, "_commit", interrupted)
        with pytest.raises(KeyboardInterrupt) as caught:
            exp.tell("a", [1, 2])
        assert ("were recorded" in str(getattr(caught.value, "__notes__", ""))) == committed
        assert (exp.journal.has_told(), exp.result().counts["a"]) == (committed, 2 * committed)


@pytest.mark.parametrize(("options", "asks"), [({}, 1), ({"rounds": 3}, 2), ({"control": "a"}, 2)])
def test_every_tell_is_synced_and_so_is_every_round_that_matters(sqlite_path, monkeypatch, options, asks):
    append, levels = SqlLog.append, set()

    def watched(log, event):
        levels.add((event.kind, log._session.execute("PRAGMA synchronous")[0][0]))
        append(log, event)

    monkeypatch.setattr(SqlLog, "append", watched)
    with sa.Experiment.create(sqlite_path, design(**options)) as exp:
        obey(exp)
        obey(exp)
    assert levels == {("round", asks), ("tell", 2)}  # 1 is NORMAL and 2 is FULL


def test_a_long_log_is_not_read_again(sqlite_path, monkeypatch):
    source = sa.Experiment(design(budget=10**6, rule="greedy"))
    for _ in range(1000):
        obey(source)
    sa.Experiment.load(source.export(), sqlite_path).close()
    read, lengths = SqlLog.read, []
    monkeypatch.setattr(SqlLog, "read", lambda *given: lengths.append(len(found := read(*given))) or found)
    with sa.Experiment.open(sqlite_path) as exp:
        exp.tell("b", 5.0, round=3, key="late")
        obey(exp)
    with sa.Experiment.open(sqlite_path) as exp:
        assert (exp.result().spent, exp.result().arm) == (1004, "b")
    assert sum(lengths) < 10
