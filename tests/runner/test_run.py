import asyncio
import contextvars
import functools
import itertools
import multiprocessing
import pickle
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
import pytest
from experiment.helpers import design, events, noise

import surearm as sa
from surearm.runner.copies import watching

if TYPE_CHECKING:
    from numpy.typing import NDArray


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


def test_without_a_control_arms_take_a_few_turns_in_random_order():
    result = sa.run(design(rounds=1), sample := Recorder())
    order = [arm for arm, _, _ in sample.calls]
    assert [sorted(order[i : i + 3]) for i in range(0, len(order), 3)] == [["a", "b", "c"]] * 8
    assert len({tuple(order[i : i + 3]) for i in range(0, 24, 3)}) > 1
    assert (result.arm, result.certified, result.spent) == ("b", True, 900)
    assert all(sample.numbers(arm) == list(range(n)) for arm, n in result.counts.items())


def order_of(plan):
    calls = []
    sa.run(plan, lambda arm, n: calls.append((arm, n)) or np.arange(n) % 2)
    return calls


def test_with_a_control_each_arm_is_equally_likely_in_any_place():
    orders = [order_of(design(budget=21, control="a", rounds=1, seed=seed)) for seed in range(225)]
    assert {n for order in orders for _, n in order} == {1}
    assert orders[0] == order_of(design(budget=21, control="a", rounds=1)) != orders[1]
    for arm in "abc":
        places = [np.mean([i for i, (name, _) in enumerate(order) if name == arm]) for order in orders]
        assert abs(np.mean(places) - 10) < 4 * np.std(places) / 15
        assert any(order[0][0] == arm for order in orders)


def test_a_large_round_takes_a_bounded_number_of_equal_calls():
    calls = order_of(design(budget=1_000_000, control="a", rounds=1))
    sizes = [n for _, n in calls]
    assert (sum(sizes), 300 < len(calls) < 3_000) == (1_000_000, True)
    assert max(sizes) < 1.01 * min(sizes)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("options", [{"rounds": 3}, {"batch": 16}, {"rounds": 3, "control": "a"}])
def test_executors_give_the_same_result(options):
    plan = design(budget=200, **options)
    alone = sa.run(plan, noise)
    for pool in (ThreadPoolExecutor(3), ProcessPoolExecutor(2, multiprocessing.get_context("fork"))):
        with pool:
            together = sa.run(plan, noise, executor=pool)
        assert (together.counts, together.score) == (alone.counts, pytest.approx(alone.score))


@pytest.mark.parametrize("pooled", [True, False])
def test_calls_run_side_by_side(pooled):
    all_three = threading.Barrier(3, timeout=20)
    with ThreadPoolExecutor(3) as pool:
        how = {"executor": pool} if pooled else {"concurrency": 3}
        result = sa.run(design(budget=3, rounds=1), lambda arm, n: all_three.wait(), **how)
    assert sorted(result.means.values()) == [0, 1, 2]


@pytest.mark.parametrize("awaited", [False, True])
@pytest.mark.parametrize("how", ["alone", "concurrency", "executor"])
def test_calls_see_the_callers_context_variables(how, awaited):
    model = contextvars.ContextVar("model", default=0)

    def sample(arm, n):
        return [model.get()] * n

    async def sample_later(arm, n):
        return sample(arm, n)

    with ThreadPoolExecutor(2) as pool, model.set(7):
        options = {"alone": {}, "concurrency": {"concurrency": 4}, "executor": {"executor": pool}}[how]
        arguments = design(budget=12, rounds=1), sample_later if awaited else sample
        results = sa.run(*arguments, **options), asyncio.run(sa.run_async(*arguments, **options))
    assert {mean for result in results for mean in result.means.values()} == {7}


class Drawing:
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __call__(self, arm, n):
        return self.rng.random(n) < 0.5


def fresh(arm, n):
    return np.random.default_rng().normal(size=n)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_copies_of_a_generator_are_refused_and_a_shared_one_is_not():
    plan = design(budget=300, control="a", rounds=1)
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        with pytest.raises(sa.InputError, match="same random numbers") as caught:
            sa.run(plan, Drawing(), executor=pool)
        assert max(caught.value.experiment.result().counts.values()) == 1
        assert sa.run(plan, fresh, executor=pool).spent == 300
    shared = Drawing()
    with ThreadPoolExecutor(8) as pool:
        assert sa.run(plan, lambda arm, n, rng=shared.rng: time.sleep(1e-3) or rng.random(n), executor=pool).done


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
    assert result.means == pytest.approx(sa.run(design(rounds=4), noise).means)
    assert sample.numbers("b") == list(range(result.counts["b"]))


def test_a_stored_experiment_runs_from_its_location(location):
    sa.Experiment.create(location, design(rounds=4)).close()
    assert sa.run(location, noise).to_dict() == sa.run(design(rounds=4), noise).to_dict()
    assert sa.run(location, lambda arm, n: 1 / 0).spent == 900


def test_the_error_can_cross_processes():
    with pytest.raises(ZeroDivisionError) as caught:
        sa.run(design(), lambda arm, n, start: [1 / (start < 100)] * n)
    assert pickle.loads(pickle.dumps(caught.value)).experiment.result().spent == 300


def test_calls_under_way_are_kept_when_one_raises():
    started = threading.Barrier(3, timeout=20)

    def sample(arm, n):
        started.wait()
        return [1 / (arm != "a")] * n

    with ThreadPoolExecutor(3) as pool, pytest.raises(ZeroDivisionError) as caught:
        sa.run(design(budget=3), sample, executor=pool)
    assert caught.value.experiment.result().counts == {"a": 0, "b": 1, "c": 1}


@pytest.mark.parametrize(
    ("returned", "reason"),
    [([1] * 99, "100 values of arm 'a' and returned 99"), ([], "returned 0"), (1.0, "returned 1"), (None, "numbers")],
)
def test_a_wrong_count_is_refused(returned, reason):
    with pytest.raises(sa.InputError, match=reason) as caught:
        sa.run(design(["a"], 100, rounds=1), lambda arm, n: returned)
    assert caught.value.experiment.result().spent == 0


def test_bad_arguments():
    with pytest.raises(sa.InputError, match="sample must be"):
        sa.run(design(), [1, 2])
    with pytest.raises(sa.InputError, match="executor must be"):
        sa.run(design(), noise, executor=4)
    with pytest.raises(sa.InputError, match="no budget"):
        sa.run(design(budget=None), noise)
    with pytest.raises(sa.InputError, match="concurrency must be"):
        sa.run(design(), noise, concurrency=0)
    with pytest.raises(sa.InputError, match="retry_on must be"):
        sa.run(design(), noise, retry_on="timeout")
    with pytest.raises(sa.InputError, match="no test set"):
        sa.run(design(), lambda arm, item: 1)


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
    with pytest.raises(sa.InputError, match="'b' keeps failing"):
        sa.run(exp, sample)
    assert events(exp, "failure") == []
    sample.fails = lambda arm, start: None
    assert sa.run(exp, sample).counts["b"] == 700
    assert sample.numbers("b") == list(range(700))


def test_numbers_go_on_after_data_told_by_hand():
    exp = sa.Experiment(design(rounds=1))
    exp.tell("a", [0] * 7)
    sa.run(exp, sample := Recorder())
    assert sample.numbers("a") == list(range(7, 300))


def test_an_arm_dropped_meanwhile_is_not_measured(sqlite_path):
    with sa.Experiment.create(sqlite_path, design(rounds=2)) as exp, sa.Experiment.open(sqlite_path) as other:
        result = sa.run(exp, sample := Recorder(lambda arm, start: other.drop("c")))
    assert result.counts["c"] <= sample.calls[0][1]
    assert (result.spent, [arm for arm, _, _ in sample.calls[1:] if arm == "c"]) == (900, [])


def test_run_says_where_htg_is_round_robin(capsys):
    sa.run(design(200, 2000), lambda arm, n: [0] * n)
    assert {"round-robin", "'optimistic'"} <= set(capsys.readouterr().err.split())


def annotated(arm: str, n: int, start: int) -> NDArray[np.float64]:
    return noise(arm, n, start)


class Annotated:
    def __call__(self, arm: str, n: int, start: int) -> NDArray[np.float64]:
        return noise(arm, n, start)


@pytest.mark.parametrize("sample", [annotated, functools.partial(annotated), functools.cache(annotated), Annotated()])
def test_annotations_may_name_what_only_a_type_checker_imports(sample):
    assert sa.run(design(rounds=1), sample).counts == sa.run(design(rounds=1), noise).counts


def test_a_generator_is_watched_before_its_lazy_import(tmp_path, monkeypatch):
    (tmp_path / "one_generator.py").write_text("import random\nrng = random.Random(0)")
    monkeypatch.syspath_prepend(tmp_path)
    exec("lazy from one_generator import rng\ndef task(): return rng.random()", module := {})
    with watching(module["task"]) as marks:
        module["task"]()
    assert len(marks) == 1
