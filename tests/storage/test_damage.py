"""Damage is an error or has no effect. It never changes what is read."""

import sqlite3
from contextlib import closing

import pytest
from storage.helpers import A, B, append, execute, read

from benchmarks.damage import flip_bits
from surearm.errors import StorageError, SurearmError
from surearm.storage.sql import create_log, open_log
from surearm.storage.sql_log import checksum


@pytest.fixture
def stored(location):
    with closing(create_log(location, {"bar": 2.5}, events=[A, B, B])) as log, log.transaction(write=True):
        log.save_checkpoint(2, "x" * 20_000)
    return location


def test_the_checksum_is_the_one_that_databases_hold():
    assert checksum(7, 1, "tell", 1.5, None, "[1]") == 2638085688  # the CRC-32 of that tuple as text


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE surearm_events SET data = '[1.6]' WHERE number = 1",
        "UPDATE surearm_events SET round = 7, time = 2.5000000000000004 WHERE number = 1",
        "UPDATE surearm_events SET number = 4 WHERE number = 3",
        "UPDATE surearm_events SET checksum = (SELECT checksum FROM surearm_events WHERE number = 3) WHERE number = 2",
        "DELETE FROM surearm_events WHERE number = 2",
        "DELETE FROM surearm_events WHERE number = 3",
        "DELETE FROM surearm_events",
        "UPDATE surearm_tails SET events = 2",
        "DELETE FROM surearm_tails",
        """UPDATE surearm_experiments SET header = '{"bar":2.4}'""",
        "UPDATE surearm_experiments SET name = 'other'",
    ],
)
def test_a_changed_or_lost_row_is_noticed(stored, damage):
    execute(stored, damage)
    with pytest.raises(StorageError, match="is damaged"):
        read(open_log(stored))


def test_an_event_of_another_experiment_is_noticed(location):
    one, two = (create_log(location, {}, name=name, events=[B]) for name in ("one", "two"))
    execute(location, f"DELETE FROM surearm_events WHERE experiment = {one._id}")
    execute(location, f"UPDATE surearm_events SET experiment = {one._id} WHERE experiment = {two._id}")
    with pytest.raises(StorageError, match="event 1 of 'one' fails its checksum"):
        read(one)


def test_a_log_that_went_back_in_time_is_noticed(stored):
    log = open_log(stored)
    read(log)
    execute(stored, f"UPDATE surearm_tails SET events = 2, checksum = {checksum(log._id, 2)}")
    with pytest.raises(StorageError, match="out of place"):
        read(open_log(stored))
    execute(stored, "DELETE FROM surearm_events WHERE number = 3")
    with pytest.raises(StorageError, match="has lost events"):
        read(log)


@pytest.mark.parametrize("damage", ["covered = 3", "state = '[]'", "checksum = NULL"])
def test_a_damaged_checkpoint_is_ignored_and_replaced(stored, damage):
    execute(stored, f"UPDATE surearm_checkpoints SET {damage}")
    log = open_log(stored)
    with log.transaction(write=True):
        assert (log.checkpoint(), log.read()) == (None, [A, B, B])
        log.save_checkpoint(3, "new")
        assert log.checkpoint() == (3, "new")


def overwrite_root_page(path, name, offset, data):
    with closing(sqlite3.connect(path)) as connection:
        ((page,),) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [name]).fetchall()
    with open(path, "r+b") as file:
        file.seek((page - 1) * 4096 + offset)
        file.write(data)


@pytest.mark.parametrize("location", ["sqlite_path"], indirect=True)
def test_a_checkpoint_on_a_damaged_page_is_ignored(stored):
    overwrite_root_page(stored, "surearm_checkpoints", 0, bytes(8))
    log = open_log(stored)
    with log.transaction(write=False):
        assert (log.checkpoint(), log.read()) == (None, [A, B, B])


@pytest.mark.parametrize("location", ["sqlite_path"], indirect=True)
@pytest.mark.parametrize("index", ["surearm_events_key", "surearm_events_key_twin"])
def test_a_key_that_an_index_hides_is_not_taken_twice(stored, index):
    overwrite_root_page(stored, index, 3, bytes(2))  # its number of entries
    log = open_log(stored)
    with pytest.raises(SurearmError, match=r"damaged|already in"):
        append(log, A)
    assert read(log) == [A, B, B]


def test_random_bit_flips_are_refused_or_have_no_effect(tmp_path):
    assert set(flip_bits(tmp_path, 60, tells=30)) == {"no effect", "refused with a SurearmError"}
