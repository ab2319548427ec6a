"""A seed gives the same result however the work is spread."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
from scipy import stats
from simulation.reference import assert_identical, papers

import surearm as sa
from surearm.simulation import calibration, jobs

MEANS = [0.2, 0.1, 0.0, -0.3]
DESIGN = papers(4, 200, delta=0.1, false_rate=0.2)
WORK = {
    "simulate": lambda **how: sa.simulate(DESIGN, MEANS, 1001, **how),
    "drawn means": lambda **how: sa.simulate(DESIGN, stats.norm(0, 0.2), 101, **how),
    "a rule that draws": lambda **how: sa.simulate(papers(4, 200, rule="thompson", rounds=4), MEANS, 301, **how),
    "compare": lambda **how: sa.compare(DESIGN, MEANS, ["sh", "htg"], 301, **how)["htg"],
    "replay": lambda **how: sa.replay(DESIGN, {i: [m - 1, m + 1] for i, m in enumerate(MEANS)}, 301, **how),
}


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        yield executor


@pytest.mark.parametrize("work", WORK.values(), ids=WORK)
@pytest.mark.slow
def test_workers_and_executors_change_nothing(work, processes):
    expected = work(seed=5, workers=1)
    with ThreadPoolExecutor(3) as threads:
        for how in ({"workers": 2}, {"workers": 7}, {"executor": threads}, {"executor": processes}):
            calibration._bars.clear()
            assert_identical(work(seed=5, **how), expected)
    assert not np.array_equal(work(seed=6).outcomes, expected.outcomes)


def test_repetitions_are_distinct_and_more_of_them_extend_fewer():
    few, many = (sa.simulate(DESIGN, MEANS, reps).outcomes for reps in (10, 20_000))
    assert np.array_equal(few, many[:10])
    assert len(np.unique(many["score"])) == 20_000


def test_simulations_called_from_several_threads_do_not_mix():
    def work(seed):
        return sa.compare(papers(4, 500), MEANS, "htg", 500, seed)["htg"]

    with ThreadPoolExecutor(4) as threads:
        for seed, simulation in enumerate(threads.map(work, range(4))):
            assert_identical(simulation, work(seed))


def test_progress_is_shown_from_inside_a_chunk_and_adds_up(monkeypatch):
    steps = []
    monkeypatch.setattr(jobs, "progress", lambda label, total: nullcontext(steps.append))
    monkeypatch.setattr(jobs, "_GLANCE", 0.001)
    sa.simulate(papers(4, 20_000), MEANS, 400, workers=2, skip=False)
    assert sum(steps) == 400
    assert min(steps) >= 0
    assert np.count_nonzero(steps) > 8  # the number of chunks
