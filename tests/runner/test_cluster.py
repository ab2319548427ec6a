"""A local Dask cluster whose workers are threads of this process, so that the tests see what they do."""

import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from cli.test_run_command import alive, wait_until
from experiment.helpers import design

import surearm as sa

distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.slow


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=4,
            processes=False,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path),
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def note_call(arm, n):
    with open("calls", "a") as file:
        file.write(f"{arm}\n")
    return [1.0] * n


def test_equal_calls_are_each_measured_and_an_error_discards_none(client):
    assert sa.run(design(budget=30, control="a", rounds=1), note_call, executor=client.get_executor()).spent == 30
    assert len(Path("calls").read_text().split()) == 30

    def sample(arm, n):
        return 1 / 0 if arm == "a" else time.sleep(0.05) or note_call(arm, n)

    with pytest.raises(ZeroDivisionError) as caught:
        sa.run(design(budget=12, rounds=1), sample, executor=client.get_executor())
    assert caught.value.experiment.result().spent == len(Path("calls").read_text().split()) - 30 == 8


@pytest.mark.parametrize("event", ["SIGTERM", "lost scheduler"])
def test_the_command_ends_cleanly(client, event):
    sa.Experiment.create("exp.db", design(["a"], 4, rounds=1)).close()
    line = ["run", "exp.db", "--scheduler", client.scheduler.address, "--command", "sh -c 'echo $$ > p; exec sleep 60'"]
    process = subprocess.Popen([sys.executable, "-m", "surearm", *line], stderr=subprocess.PIPE, text=True)
    wait_until(lambda: os.path.exists("p") and Path("p").read_text())
    program = Path("p").read_text().strip()
    if event == "SIGTERM":
        process.terminate()
        assert "Traceback" not in process.communicate(timeout=60)[1]
        wait_until(lambda: not alive(program))
    else:
        client.loop.add_callback(lambda: [s.comm.abort() for s in client.cluster.scheduler.client_comms.values()])
        said = process.communicate(timeout=60)[1]
        with suppress(ProcessLookupError):
            os.kill(int(program), signal.SIGKILL)
        assert (process.returncode, said.count("\n"), "scheduler" in said) == (2, 1, True)
