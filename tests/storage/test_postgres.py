import os
import traceback
from urllib.parse import urlsplit

import pytest
from storage.helpers import A, B, append, read

from surearm.errors import StorageError
from surearm.storage.sql import create_log, open_log


@pytest.fixture
def hang_up(server, postgres_schema):
    query = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = %s"
    return lambda: server.execute(query, [postgres_schema])


def test_tables_are_prefixed_and_live_beside_others(server, postgres_schema, postgres_url):
    server.execute("CREATE TABLE events AS SELECT 7 AS x; CREATE TABLE alembic_version AS SELECT 'theirs' AS v")
    create_log(postgres_url.replace("postgresql://", "postgres://"), {})
    tables = server.execute("SELECT tablename FROM pg_tables WHERE schemaname = %s", [postgres_schema])
    ours = {f"surearm_{name}" for name in ("checkpoints", "events", "experiments", "format", "tails", "leases")}
    assert {name for (name,) in tables} == ours | {"events", "alembic_version"}
    assert server.execute("SELECT * FROM events, alembic_version").fetchall() == [(7, "theirs")]


def test_a_writer_does_not_block_other_experiments(postgres_url):
    one = create_log(postgres_url, {}, name="one")
    with one.transaction(write=True):
        one.append(A)
        two = create_log(postgres_url, {}, name="two")
        with two.transaction(write=True):
            two.append(B)
            assert two.read() == [B]


def test_an_idle_connection_that_was_lost_is_replaced(postgres_url, hang_up):
    log = create_log(postgres_url, {})
    for event in (A, B):
        with log.transaction(write=True):
            log.append(event)
        hang_up()
    with log.transaction(write=False):
        assert log.read() == [A, B]


@pytest.mark.parametrize(("more", "message"), [(True, "connection was lost"), (False, "lost while saving")])
def test_a_connection_lost_in_a_transaction_is_an_error(postgres_url, hang_up, more, message):
    def write():
        with log.transaction(write=True):
            log.save_checkpoint(0, "lost")
            hang_up()
            if more:
                log.append(A)

    log = create_log(postgres_url, {})
    with pytest.raises(StorageError, match=message):
        write()
    with log.transaction(write=True):
        log.append(B)
        assert log.read() == [B]


def test_writes_are_durable_whatever_the_servers_default(postgres_url):
    log = create_log(postgres_url.replace("options=", "options=-csynchronous_commit%3Doff%20"), {})
    with log.transaction(write=True):
        assert log._session.execute("SHOW synchronous_commit") == [("on",)]


def test_times_are_exact_whatever_the_servers_default(postgres_url):
    log = create_log(postgres_url.replace("options=", "options=-cextra_float_digits%3D0%20"), {})
    append(log, event := A._replace(time=1_700_000_000.123456))
    assert read(log) == [event]


def test_passwords_stay_out_of_errors_and_reprs(postgres_url):
    parts = urlsplit(os.environ["SUREARM_TEST_POSTGRES"])
    host, secret = parts.netloc.rpartition("@")[2], "hunter" + "2"
    for url in (f"postgresql://nobody:{secret}@{host}/x", f"postgresql://nobody@{host}/x?password={secret}"):
        with pytest.raises(StorageError, match=r"\*\*\*.*nobody") as caught:
            open_log(url)
        assert secret not in "".join(traceback.format_exception(caught.value))
    shown = repr(create_log(f"{postgres_url}&sslpassword={secret}", {}))
    assert secret not in shown
    assert parts.password is None or f":{parts.password}@" not in shown
