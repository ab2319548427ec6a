"""What the engine does with a rule's request, and with what comes back."""

import math

import numpy as np
import pytest
from scipy import stats
from simulation.reference import papers

import surearm as sa
from surearm.core.contrast import contrast, observe
from surearm.core.requests import request
from surearm.engine.rounds import close_round, open_round, receive
from surearm.engine.start import new_engine
from surearm.stats.moments import Summary


def opened(asks, budget, **options):
    """The state in the first round of a rule that always asks for `asks`."""

    def allocate(run, arms):
        for i, n in enumerate(asks):
            request(run, arms, i, n)

    names = len(asks) + ("control" in options)
    engine = new_engine(papers(names, budget, rule=sa.Rule("fixed", allocate=allocate), **options), 0.0)
    open_round(engine.run, engine.arms)
    return engine


def arrive(engine, row, n, *moments):
    receive(engine.run, engine.arms[row], n)
    observe(engine.claims[0], engine.evidence[row], n, *moments)


@pytest.mark.parametrize(
    ("asks", "budget", "options", "expected"),
    [
        ([10, 0, 30], 100, {}, [10, 0, 30, 0]),
        ([10, 0, 30], 20, {}, [5, 0, 15, 0]),
        ([10, 0, 30], 100, {"rounds": 1}, [25, 0, 75, 0]),
        ([1, 0, 3], 100, {"batch": 8}, [2, 0, 6, 0]),
        ([1000, 1, 1], 10, {}, [8, 1, 1, 0]),
        ([0, 0], 10, {}, [1, 0, 0]),
        ([150] * 4, 1000, {"control": "0"}, [100, 100, 100, 100, 200]),
        ([0, 80], 1000, {"control": "0"}, [0, 40, 40]),
        ([1], 3, {"control": "0"}, [1, 2]),
    ],
)
def test_a_request_is_fitted(asks, budget, options, expected):
    run, arms, *_ = opened(asks, budget, **options)
    assert [arm.asked for arm in arms] == expected
    assert (run.owed, run.last) == (sum(expected), sum(expected) == budget)


@pytest.mark.parametrize("seed", range(20))
def test_rescaling_is_exact_and_proportional_at_any_size(seed):
    rng = np.random.default_rng(seed)
    asks = rng.integers(10**6, 10 ** rng.integers(7, 13), rng.integers(1, 50))
    budget = int(rng.integers(10**11, 10**12))
    asked = np.array([arm.asked for arm in opened(asks.tolist(), budget, rounds=1)[1][:-1]])
    assert asked.sum() == budget
    assert np.abs(asked - asks / asks.sum() * budget).max() <= 1.001


def test_pieces_add_up_to_the_moments_of_the_whole():
    values = 1e6 + np.random.default_rng(0).lognormal(size=100)
    run, _, _, (own, _), *_ = engine = opened([60], 1000)
    for piece, owed in zip(np.split(values, [1, 3, 50]), [59, 57, 10, 0], strict=True):
        arrive(engine, 0, *Summary.of_values(piece))
        assert run.owed == owed
    assert (run.spent, own.count, own.df) == (100, 100, 99)
    expected = values.mean(), 100 * stats.moment(values, 2), 100 * stats.moment(values, 3)
    assert (own.mean, own.m2, own.m3) == pytest.approx(expected, rel=1e-8)


def test_rounds_are_compared_apart_and_weighted_by_precision():
    run, arms, (claim,), evidence, *_ = engine = opened([10], 10_000, control="0", target=0.25)
    rounds = [(10, 1.0, 30, 0.5), (200, 9.0, 50, 8.0), (300, 50.0, 0, 0.0)]  # the arm's n and mean, the control's
    for n, mean, control_n, control_mean in rounds:
        arrive(engine, 0, n, mean, 0.0, 0.0)
        if control_n:
            arrive(engine, 1, control_n, control_mean, 0.0, 0.0)
        close_round(engine)
        open_round(run, arms)
    distance = (7.5 * 0.5 + 40 * 1.0) / 47.5 - 0.25
    assert contrast(claim, *evidence) == pytest.approx((distance, 47.5))
    assert arms[0].score == pytest.approx(47.5 * distance / math.sqrt(48.5))


def test_later_rounds_absorb_a_surplus_or_a_shortfall():
    for told in (1, 300):
        experiment = sa.Experiment(papers(3, 900, rounds=4))
        for arm, n in experiment.ask().items():
            experiment.tell(arm, np.zeros(told if arm == "0" else n))
        experiment.advance()
        result = sa.run(experiment, lambda arm, n: np.zeros(n))
        assert (result.spent, result.round) == (900, 4)
