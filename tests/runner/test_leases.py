"""Several runs on one experiment."""

import asyncio
import itertools
import os
import random
import signal
import statistics
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from experiment.helpers import design, events, noise
from experiment.test_durability import exit_code, fork

import surearm as sa
from surearm.experiment import leases

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


class Grader:
    """`before` runs at the start of each call."""

    def __init__(self, before=lambda: time.sleep(0.002), fails=lambda arm, key: False):
        self.before, self.fails, self.paid, self.threads = before, fails, [], set()

    def _values(self, arm, keys):
        self.before()
        if any(self.fails(arm, key) for key in keys):
            raise sa.MeasurementError("no answer")
        self.paid += [(arm, key) for key in keys]
        self.threads.add(threading.get_ident())
        return [random.Random(f"{arm} {key}").gauss(arm == "b", 1) for key in keys]

    def block(self, arm, n):
        return self._values(arm, [random.random() for _ in range(n)])

    def numbered(self, arm, n, start):
        return self._values(arm, range(start, start + n))

    def item(self, arm, item):
        return self._values(arm, [item])[0]

    def items(self, arm, items):
        return self._values(arm, items)


SHAPES = ["block", "numbered", "item", "items"]


def plan(shape, budget=60, **options):
    return design(budget=budget, **options, **({"items": 200} if shape.startswith("item") else {}))


def together(experiment, sample, runs=4, **options):
    with ThreadPoolExecutor(runs) as pool:
        return list(pool.map(lambda _: sa.run(experiment, sample, **options), range(runs)))


def assert_each_paid_once(result, grader):
    assert result.done
    assert len(grader.paid) == len(set(grader.paid))
    assert Counter(result.counts) == Counter(arm for arm, _ in grader.paid)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("options", [{"batch": 16}, {"rounds": 2, "control": "a"}])
def test_runs_share_the_work(location, shape, options):
    sa.Experiment.create(location, plan(shape, **options)).close()
    results = together(location, getattr(grader := Grader(), shape))
    for result in results:
        assert_each_paid_once(result, grader)
    with sa.Experiment.open(location) as exp:
        assert {event["kind"] for event in exp.export()["log"]} <= {"round", "tell", "close"}
        if shape != "block":
            assert exp.result().means == pytest.approx(sa.run(exp.design, getattr(Grader(bool), shape)).means)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_run_gets_a_call_at_the_same_time(start, shape):
    """The first round shows the runs that there are others."""
    exp, all_three, calls = start(plan(shape, rounds=2)), threading.Barrier(3), Counter()

    def before():
        if exp.round == 1:
            while len(current_leases(exp)) < 3:
                time.sleep(0.001)
        elif (me := threading.get_ident()) not in calls:
            calls[me] += 1
            all_three.wait(20)

    results = together(exp, getattr(grader := Grader(before), shape), runs=3)
    assert_each_paid_once(results[0], grader)
    assert (len(calls), current_leases(exp)) == (3, {})


def current_leases(exp):
    with exp.journal.transaction(write=False):
        return dict(exp.journal.log.leases())


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["block", "item"])
@pytest.mark.parametrize(
    "options",
    [
        {"goal": "best", "within": 0.1, "stop_early": True, "batch": 8, "false_rate": 0.05},
        {"stop_early": True, "control": "a", "batch": 8, "false_rate": 0.05},
        {"costs": {"a": 1, "b": 2, "c": 0.5}, "batch": 8},
    ],
)
def test_runs_stop_together(sqlite_path, shape, options):
    sa.Experiment.create(sqlite_path, plan(shape, 300, **options)).close()
    results = together(sqlite_path, getattr(grader := Grader(), shape), concurrency=2)
    assert_each_paid_once(results[0], grader)
    assert all(result.to_dict() == results[0].to_dict() for result in results)


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES[1:])
def test_what_always_fails_is_left_out_once(sqlite_path, shape):
    sa.Experiment.create(sqlite_path, plan(shape, rounds=2)).close()
    grader = Grader(fails=lambda arm, key: key % 10 == 3)
    assert_each_paid_once(together(sqlite_path, getattr(grader, shape), runs=3)[0], grader)
    with sa.Experiment.open(sqlite_path) as exp:
        failed = [
            (e["data"]["arm"], e["data"].get("start"), *e["data"].get("items", ())) for e in events(exp, "failure")
        ]
    assert 0 < len(failed) == len(set(failed))


@pytest.mark.parametrize("shape", SHAPES)
def test_an_arm_that_joins_is_measured_by_the_runs_at_work(sqlite_path, shape):
    calls = itertools.count()
    with sa.Experiment.create(sqlite_path, plan(shape, 90, control="a", rounds=3)) as editor:
        grader = Grader(lambda: editor.add("d") if next(calls) == 2 else time.sleep(0.002))
        results = together(sqlite_path, getattr(grader, shape), runs=3)
    assert_each_paid_once(results[0], grader)
    assert results[0].counts["d"] > 0


def test_runs_on_one_event_loop(sqlite_path):
    grader = Grader(bool)

    async def grade(arm, item):
        await asyncio.sleep(0.002)
        return grader.item(arm, item)

    async def main():
        return await asyncio.gather(*(sa.run_async(sqlite_path, grade, concurrency=4) for _ in range(3)))

    sa.Experiment.create(sqlite_path, plan("item", control="a", batch=16)).close()
    assert_each_paid_once(asyncio.run(main())[0], grader)


def test_runs_together_still_cancel_drift():
    exp, clock = sa.Experiment(design(budget=900, control="a", rounds=1)), iter(range(900))

    def sample(arm, n):
        now = next(clock)
        time.sleep(1e-4)
        return now / 900

    assert max(abs(row.lift.value) for row in together(exp, sample)[0].arms[1:]) < 0.003


@pytest.mark.parametrize("shape", SHAPES)
def test_a_killed_run_is_not_waited_for(location, shape, monkeypatch):
    monkeypatch.setattr(leases, "_TERM", 1e6)
    sa.Experiment.create(location, plan(shape, rounds=1)).close()
    pid = fork(sa.run, location, getattr(Grader(lambda: os.kill(os.getpid(), signal.SIGKILL)), shape))
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)  # which leaves a zombie
    with sa.Experiment.open(location) as exp:
        assert len(current_leases(exp)) == 1
        monkeypatch.setattr(sa.runner.workers.Workers, "pause", lambda *_: pytest.fail("it waited"))
        assert_each_paid_once(sa.run(exp, getattr(grader := Grader(bool), shape)), grader)
    assert exit_code(pid) == -signal.SIGKILL


class Held:
    """A run whose first call waits until it is let go."""

    def __init__(self, pool, location, shape):
        calling, self.go = threading.Event(), threading.Event()
        self.grader = Grader(lambda: (calling.set(), self.go.wait(20)))
        self.run = pool.submit(sa.run, location, getattr(self.grader, shape))
        assert calling.wait(20)


@pytest.mark.slow
def test_a_slow_call_keeps_its_lease(location, monkeypatch):
    monkeypatch.setattr(leases, "_RENEWAL", 0.02)
    monkeypatch.setattr(leases, "_TERM", 0.6)
    sa.Experiment.create(location, plan("item", 6, rounds=1)).close()
    with ThreadPoolExecutor(2) as pool:
        slow = Held(pool, location, "item")
        other = pool.submit(sa.run, location, (grader := Grader(bool)).item)
        time.sleep(1.2)
        slow.go.set()
        assert (other.result().spent, len(grader.paid), len(slow.grader.paid)) == (6, 5, 1)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("first", [0, 1])
def test_a_value_counts_once_after_a_takeover(location, shape, first, monkeypatch):
    """Both runs make the only call, and either may answer first."""
    monkeypatch.setattr(leases, "_RENEWAL", 1e6)
    monkeypatch.setattr(leases, "_TERM", -1.0)
    sa.Experiment.create(location, plan(shape, 1, rounds=1, arms=["b"])).close()
    with ThreadPoolExecutor(2) as pool:
        runs = [Held(pool, location, shape) for _ in range(2)]
        for held in (runs[first], runs[1 - first]):
            held.go.set()
            assert (held.run.result().spent, len(held.grader.paid)) == (1, 1)


def test_a_process_on_another_machine_is_not_looked_for_here(sqlite_path):
    with sa.Experiment.create(sqlite_path, design(rounds=1)) as exp:
        with exp.journal.transaction(write=True):
            for name, machine in (("here", leases._machine()), ("there", "another")):
                exp.journal.log.save_lease(name, [machine, 2**22 + 1, 0, []], 60)
        sa.run(exp, noise)
        assert list(current_leases(exp)) == ["there"]


def test_a_call_is_kept_when_its_round_is_closed_short(start):
    exp = start(design(["b"], 100, rounds=2))
    result = sa.run(exp, lambda arm, n: (exp.round == 1 and exp.advance(), np.arange(n))[1])
    assert [event["round"] for event in events(exp, "tell")][:1] == [1]
    assert result.spent == 100


@pytest.mark.parametrize("runs", [1, 4])
@pytest.mark.parametrize("shape", ["item", "items"])
def test_bad_items_get_three_tries_in_all_and_stop_no_run(shape, runs):
    exp, tries = sa.Experiment(design(budget=180, items=60, rule="uniform", rounds=1)), []

    def item(arm, item):
        time.sleep(0.001)
        tries.extend([(arm, item)] * (item < 6))
        return None if item < 6 else random.Random(f"{arm} {item}").random()

    results = together(exp, item if shape == "item" else lambda arm, items: [item(arm, each) for each in items], runs)
    assert [result.spent for result in results] == [3 * 54] * runs
    assert len(set(tries)) == 18
    assert statistics.median(Counter(tries).values()) == 3
