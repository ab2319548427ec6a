"""A local Dask cluster of processes gives what threads give."""

import json
import os
import signal
from concurrent.futures import Executor

import numpy as np
import pytest
from simulation.reference import assert_identical, papers
from typer.testing import CliRunner

import surearm as sa
from surearm.cli import app
from surearm.simulation import calibration

distributed = pytest.importorskip("distributed")

MEANS = [0.4, 0.1, 0.0, -0.3]
DESIGN = papers(4, 200, delta=0.1, false_rate=0.2)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


class Watched(Executor):
    """Counts the tasks, and has the worker that gets the `fatal` one killed in the middle of it, once."""

    def __init__(self, client, marker=None, fatal=0):
        self.executor, self.marker, self.fatal, self.tasks = client.get_executor(pure=False), marker, fatal, 0

    def submit(self, function, /, *args, **kwargs):
        self.tasks += 1
        marker = self.marker

        def die_once(*args, **kwargs):
            answer = function(*args, **kwargs)
            if not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return answer

        return self.executor.submit(die_once if self.tasks == self.fatal else function, *args, **kwargs)


def simulated(work):
    def outcomes(executor):
        simulation = work(executor)
        return simulation.bar, simulation.outcomes.tolist(), simulation.mean_counts.tolist()

    return outcomes


def measured(executor):
    def sample(arm, n, start):
        return np.random.default_rng(int(arm)).normal(MEANS[int(arm)], 1, start + n)[start:]

    result = sa.run(papers(4, 200, rounds=5), sample, executor=executor)
    return result.arm, result.counts, result.probability


LOGGED = {i: [mean - 1, mean + 1] for i, mean in enumerate(MEANS)}
WORK = {
    "simulate": simulated(lambda executor: sa.simulate(DESIGN, MEANS, 500, executor=executor)),
    "compare": simulated(lambda executor: sa.compare(DESIGN, MEANS, ["sh", "htg"], 500, executor=executor)["htg"]),
    "replay": simulated(lambda executor: sa.replay(DESIGN, LOGGED, 500, executor=executor)),
    "plan": lambda executor: sa.plan(papers(4, None, rule="uniform"), MEANS, reps=300, executor=executor).to_dict(),
    "run": measured,
}


@pytest.mark.parametrize("work", WORK.values(), ids=WORK)
def test_the_same_result_as_threads(client, work):
    expected, executor = work(None), Watched(client)
    calibration._bars.clear()
    assert work(executor) == expected
    assert executor.tasks >= 8


def test_a_rule_that_was_never_imported_is_compiled_once_a_worker(client):
    def bonus(n):
        return 1 / (n + 1)

    design = papers(4, 200, rule=sa.Rule("mine", index=lambda run, arm: arm.effect + bonus(arm.count)))

    def compiled():
        from surearm.simulation import compiler

        return sum(role == "index" for _, role in compiler._compiled)

    expected = sa.simulate(design, MEANS, 500)
    assert_identical(sa.simulate(design, MEANS, 500, executor=client.get_executor(pure=False)), expected)
    assert max(client.run(compiled).values()) <= 2  # this one, and the built-in rules' own


def test_the_command_line_takes_the_schedulers_address(client):
    line = ["simulate", "--means", "0.2,0", "--budget", "99", "--sigma", "1", "--false-rate", "none", "--json"]
    with distributed.get_task_stream(client) as stream:
        remote = CliRunner().invoke(app, [*line, "--scheduler", client.scheduler.address])
    assert json.loads(remote.stdout) == json.loads(CliRunner().invoke(app, line).stdout)
    assert len(stream.data) >= 8


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["simulate", "run"])  # the others spread their work as `simulate` does
def test_the_same_result_when_a_worker_is_killed_midway(client, name, tmp_path):
    assert WORK[name](None) == WORK[name](Watched(client, tmp_path / "killed", fatal=5))
    assert (tmp_path / "killed").exists()
