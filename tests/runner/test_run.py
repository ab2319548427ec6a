import itertools
import multiprocessing
import pickle
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from experiment.helpers import design, events, noise

import surearm as sa


class Recorder:
    def __init__(self, fails=lambda arm, start: None):
        self.calls, self.fails = [], fails

    def __call__(self, arm, n, start):
        if error := self.fails(arm, start):
            raise error
        self.calls.append((arm, n, start))
        return noise(arm, n, start)

    def numbers(self, arm):
        return sorted(i for name, n, start in self.calls if name == arm for i in range(start, start + n))


def test_halving_blocks_are_asked_for_whole():
    sample = Recorder()
    result = sa.run(design(), sample)
    survivors = sorted(sorted("abc", key=lambda arm: noise(arm, 100, 0).mean())[1:])
    assert sample.calls[:5] == [(arm, 100, 0) for arm in "abc"] + [(arm, 50, 100) for arm in survivors]
    assert (result.arm, result.certified, result.spent) == ("b", True, 900)
    assert all(sample.numbers(arm) == list(range(n)) for arm, n in result.counts.items())


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("options", [{"rounds": 3}, {"batch": 16}, {"rounds": 3, "control": "a"}])
def test_executors_give_the_same_result(options):
    plan = design(budget=200, **options)
    alone = sa.run(plan, noise)
    for pool in (ThreadPoolExecutor(3), ProcessPoolExecutor(2, multiprocessing.get_context("fork"))):
        with pool:
            together = sa.run(plan, noise, executor=pool)
        assert (together.counts, together.score) == (alone.counts, pytest.approx(alone.score))


def test_an_executor_runs_arms_side_by_side():
    all_three = threading.Barrier(3, timeout=20)
    with ThreadPoolExecutor(3) as pool:
        result = sa.run(design(rounds=1), lambda arm, n: [all_three.wait()] * n, executor=pool)
    assert sorted(result.means.values()) == [0, 1, 2]


def test_interleaving_cancels_drift_within_a_round():
    clock = itertools.count()
    plan = design(budget=3000, control="a", rounds=1)
    result = sa.run(plan, lambda arm, n: [next(clock) / 3000 for _ in range(n)])
    assert max(abs(row.lift.value) for row in result.arms[1:]) < 0.002


@pytest.mark.parametrize("threads", [0, 2])
@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_a_sampler_that_raises_loses_nothing(start, error, threads):
    sample = Recorder(lambda arm, start: error() if start >= 100 else None)
    with ThreadPoolExecutor(2) as pool, pytest.raises(error) as caught:
        sa.run(start(design(rounds=4)), sample, executor=pool if threads else None)
    assert caught.value.experiment.result().spent == 300
    sample.fails = lambda arm, start: None
    result = sa.run(caught.value.experiment.again(), sample)
    assert result.to_dict() == sa.run(design(rounds=4), noise).to_dict()
    assert sample.numbers("b") == list(range(result.counts["b"]))


def test_a_stored_experiment_runs_from_its_location(location):
    sa.Experiment.create(location, design(rounds=4)).close()
    assert sa.run(location, noise).to_dict() == sa.run(design(rounds=4), noise).to_dict()
    assert sa.run(location, lambda arm, n: 1 / 0).spent == 900


def test_the_error_can_cross_processes():
    with pytest.raises(ZeroDivisionError) as caught:
        sa.run(design(), lambda arm, n: [1 / (arm == "a")] * n)
    assert pickle.loads(pickle.dumps(caught.value)).experiment.result().spent == 100


def test_calls_under_way_are_kept_when_one_raises():
    started = threading.Barrier(3, timeout=20)

    def sample(arm, n):
        started.wait()
        return [1 / (arm != "a")] * n

    with ThreadPoolExecutor(3) as pool, pytest.raises(ZeroDivisionError) as caught:
        sa.run(design(), sample, executor=pool)
    assert caught.value.experiment.result().counts == {"a": 0, "b": 100, "c": 100}


@pytest.mark.parametrize(
    ("returned", "reason"),
    [([1] * 99, "100 values of arm 'a' and returned 99"), ([], "returned 0"), (1.0, "returned 1"), (None, "numbers")],
)
def test_a_wrong_count_is_refused(returned, reason):
    with pytest.raises(sa.InputError, match=reason) as caught:
        sa.run(design(), lambda arm, n: returned)
    assert caught.value.experiment.result().spent == 0


def test_bad_arguments():
    with pytest.raises(sa.InputError, match="sample must be"):
        sa.run(design(), [1, 2])
    with pytest.raises(sa.InputError, match="executor must be"):
        sa.run(design(), noise, executor=4)
    with pytest.raises(sa.InputError, match="no budget"):
        sa.run(design(budget=None), noise)


def test_a_failed_measurement_is_reported_and_never_scored(capsys):
    sample = Recorder(lambda arm, start: sa.MeasurementError("no answer") if (arm, start) == ("b", 5) else None)
    result = sa.run(design(budget=30, rule="greedy"), sample)
    assert result.spent == 30
    assert sample.numbers("b") == [i for i in range(result.counts["b"] + 1) if i != 5]
    assert "arm 'b', number 5: no answer" in capsys.readouterr().err
    assert "of arm 'b' failed" in result.warnings[0]


def test_failures_without_numbers_use_up_none():
    exp, script = sa.Experiment(design(["b"], 5, rule="greedy")), iter([sa.MeasurementError(), 1.0, KeyError()])

    def unnumbered(arm, n):
        if isinstance(step := next(script), Exception):
            raise step
        return step

    with pytest.raises(KeyError):
        sa.run(exp, unnumbered)
    sa.run(exp, sample := Recorder())
    assert sample.numbers("b") == [1, 2, 3, 4]


def test_an_arm_that_keeps_failing_stops_the_run_and_uses_up_no_numbers():
    exp, sample = sa.Experiment(design(rounds=2)), Recorder(lambda arm, start: arm == "b" and sa.MeasurementError())
    with pytest.raises(sa.InputError, match="'b' failed 4 times in a row"):
        sa.run(exp, sample)
    assert events(exp, "failure") == []
    sample.fails = lambda arm, start: None
    assert sa.run(exp, sample).counts["b"] == 700
    assert sample.numbers("b") == list(range(700))


def test_numbers_go_on_after_data_told_by_hand():
    exp = sa.Experiment(design(rounds=1))
    exp.tell("a", [0] * 7)
    sa.run(exp, sample := Recorder())
    assert sample.calls[0] == ("a", 293, 7)


def test_an_arm_dropped_meanwhile_is_not_measured(sqlite_path):
    with sa.Experiment.create(sqlite_path, design(rounds=2)) as exp, sa.Experiment.open(sqlite_path) as other:
        result = sa.run(exp, Recorder(lambda arm, start: other.drop("c")))
    assert (result.counts["c"], result.spent) == (0, 900)


def test_run_says_where_htg_is_round_robin(capsys):
    sa.run(design(200, 2000), lambda arm, n: [0] * n)
    assert {"round-robin", "'optimistic'"} <= set(capsys.readouterr().err.split())
