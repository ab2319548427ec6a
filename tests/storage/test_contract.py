"""What every log does: in memory, on SQLite and on PostgreSQL."""

import copy
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from storage.helpers import append

from surearm.errors import InputError
from surearm.storage.log import Entry, MemoryLog
from surearm.storage.sql import create_log

HEADER = {"design": {"arms": ["01", "1", "é\0"], "target": 0.1}, "bar": None}
A = Entry("ask", 1, {"a": 3}, time=1_700_000_000.123456)
B = Entry("tell", 1, [0.1 + 0.2, 5e-324, 1.7976931348623157e308, 2**70, None, True], "b")
C = Entry("advance", 2**40, None, "c")


@pytest.fixture(params=["memory", "sqlite_path", "postgres_url"])
def log(request):
    log = MemoryLog(HEADER) if request.param == "memory" else create_log(request.getfixturevalue(request.param), HEADER)
    yield log
    log.close()


def test_a_new_log_has_only_its_header(log):
    assert log.header == HEADER
    with log.transaction(write=False):
        assert (log.read(), log.find("a"), log.checkpoint()) == ([], None, None)


def test_events_come_back_exactly_and_in_order(log):
    append(log, A, B)
    append(log, A, C)
    with log.transaction(write=False):
        assert [log.read(after) for after in (0, 1, 3, 4, 9)] == [[A, B, A, C], [B, A, C], [C], [], []]
        assert [log.find(key) for key in "bcB"] == [(2, B), (4, C), None]


def test_a_writer_sees_its_own_writes(log):
    with log.transaction(write=True):
        log.append(B)
        log.save_checkpoint(1, "state")
        assert (log.find("b"), log.read(), log.checkpoint()) == ((1, B), [B], (1, "state"))
        log.append(A)
        log.append(C)
        assert (log.read(3), log.read(1), log.find("c")) == ([], [A, C], (3, C))


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_an_exception_undoes_everything_and_leaves_no_gap(log, error):
    def fail():
        with log.transaction(write=True):
            log.append(B)
            log.save_checkpoint(2, "lost")
            raise error

    append(log, A)
    with pytest.raises(error):
        fail()
    append(log, C)
    with log.transaction(write=False):
        assert (log.read(), log.find("b"), log.find("c"), log.checkpoint()) == ([A, C], None, (2, C), None)


def test_a_key_is_used_once_and_the_transaction_goes_on(log):
    append(log, B)
    with log.transaction(write=True):
        with pytest.raises(InputError, match="'b' is already"):
            log.append(A._replace(key="b"))
        log.append(C)
    with log.transaction(write=False):
        assert log.read() == [B, C]


def test_text_stays_text(log):
    long = random.Random(0).randbytes(10_000).hex()
    keys = ["", "1", "01", "1.0", "a", "A", "a ", "a\0", "a\0b", "a\\x00", "é", "e\u0301", "😀", "\udcff", "'%s;", long]
    events = [Entry(key, 0, {key: key}, key) for key in keys]
    append(log, *events)
    with log.transaction(write=False):
        assert [log.find(key) for key in keys] == list(enumerate(events, start=1))


def test_a_checkpoint_replaces_the_last(log):
    for covered, state in [(1, {"big": "x" * 20_000_000}), (2, [0.1])]:
        with log.transaction(write=True):
            log.save_checkpoint(covered, state)
        with log.transaction(write=False):
            assert log.checkpoint() == (covered, state)


def test_threads_that_share_a_log_take_turns(log):
    def count(_):
        with log.transaction(write=True):
            log.append(Entry("tell", 0, len(log.read())))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(40)))
    with log.transaction(write=False):
        assert [event.data for event in log.read()] == list(range(40))


def test_a_closed_log_can_be_used_again(log):
    append(log, A)
    log.close()
    log.close()
    with log.transaction(write=False):
        assert log.read() == [A]


def test_a_memory_log_needs_no_transaction_and_can_be_copied():
    log = MemoryLog(HEADER)
    log.append(B)
    other = copy.deepcopy(log)
    append(other, C)
    assert (log.read(), other.read(), other.find("b")) == ([B], [B, C], (1, B))
