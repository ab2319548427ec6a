"""The paper's rules decide as its algorithms do, pull for pull."""

import math
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from rules import paper
from rules.feeding import Feed, compiled, live
from scipy.special import ndtr

import surearm as sa

every_algorithm = pytest.mark.parametrize("rule", paper.ALGORITHMS)


def check(rule, values, budget, *, sigma=1.0, prior_mean=0.0, prior_sd=1.0, target=0.0, sign=1, delta=0.01):
    bandit = paper.Bandit(values, sigma, prior_mean, prior_sd, target, sign)
    expected = [{str(i): n for i, n in request.items()} for request in paper.ALGORITHMS[rule](bandit, budget)]
    best = bandit.best()
    design = sa.Design(
        len(values),
        budget,
        rule=rule,
        model=sa.Gaussian(sigma, prior_mean, prior_sd),
        target=target,
        direction="above" if sign > 0 else "below",
        delta=delta,
        false_rate=None,
    )
    requests, told = live(design, values)
    assert requests == expected
    feed = Feed(design, values)
    ran = sa.run(design, feed)
    pulls = (arm for arm, n in feed.calls for _ in range(n))  # `run` shuffles them within a request
    assert [Counter(islice(pulls, sum(request.values()))) for request in expected] == expected
    assert next(pulls, None) is None
    for result in (told, ran):
        assert result.spent == budget
        assert str(best) in (result.passed or [result.arm])  # of several that pass, ours is the best bound
        assert list(result.counts.values()) == bandit.N
        assert result.probability == pytest.approx(ndtr(bandit.Z(int(result.arm))), abs=1e-9)
        assert result.posterior_success == result.certified == (ndtr(bandit.Z(best)) >= 1 - delta)
    requests, outcome = compiled(design, values)
    assert requests == expected
    assert str(outcome["arm"]) == told.arm
    assert outcome["score"] == pytest.approx(bandit.Z(outcome["arm"]), abs=1e-9)
    return expected


@every_algorithm
@pytest.mark.parametrize("seed", range(25))
def test_random_problems(rule, seed):
    rng = np.random.default_rng(seed)
    arms, sigma, target = int(rng.integers(1, 21)), 10 ** rng.uniform(-3, 3), rng.normal(0, 50)
    prior_sd = math.inf if seed % 5 == 0 else sigma * 10 ** rng.uniform(-0.5, 1)
    budget = int(rng.integers(arms, 3 * paper.cutoff(arms, (sigma / prior_sd) ** 2) + 50))
    values = target + sigma * (rng.normal(0, 0.3, (arms, 1)) + rng.normal(size=(arms, budget)))
    prior = {"prior_mean": target + sigma * rng.normal(0, 0.5), "prior_sd": prior_sd}
    sign, delta = rng.choice([-1, 1]), rng.uniform(0.001, 0.3)
    check(rule, values, budget, sigma=sigma, target=target, sign=sign, delta=delta, **prior)


@every_algorithm
@pytest.mark.parametrize(("arms", "cutoff"), [(1, 3), (2, 12), (5, 60), (33, 693)])
def test_the_edges_of_the_schedule(rule, arms, cutoff):
    assert sa.Design(arms).least_budget == paper.cutoff(arms, 1) == cutoff
    halving = arms * math.ceil(math.log2(arms))
    for budget in {arms, cutoff - 1, cutoff, max(arms, halving - 1), max(arms, halving)}:
        check(rule, np.random.default_rng(budget).normal(size=(arms, budget)), budget)


def test_the_schedule_worked_by_hand():
    values = np.arange(5.0).repeat(60).reshape(5, 60)
    assert check("htg", values, 59) == [{"0": 12, "1": 12, "2": 12, "3": 12, "4": 11}]
    halving = [dict.fromkeys("01234", 4), dict.fromkeys("234", 1), dict.fromkeys("34", 2), {"4": 5}]
    assert check("htg", values, 60) == halving + [{"4": 1}] * 28
    halving = [dict.fromkeys("01234", 4), dict.fromkeys("234", 6), dict.fromkeys("34", 10)]
    assert check("sh", values, 60) == [*halving, {"4": 2}]


@pytest.mark.parametrize(("prior_sd", "cutoff"), [(0.25, 96), (0.3, 72), (math.inf, 12)])
def test_a_strong_prior_raises_the_cutoff(prior_sd, cutoff):
    values = np.random.default_rng(0).normal(size=(2, cutoff))
    assert len(check("htg", values, cutoff - 1, prior_sd=prior_sd)) == 1
    assert len(check("htg", values, cutoff, prior_sd=prior_sd)) > 2


def test_an_eliminated_arm_is_eligible_again():
    values = np.full((4, 120), -1.0)
    values[:3, :10], values[3] = 1.0, 0.5
    requests = check("htg", values, 120)
    assert "3" not in requests[1]
    assert requests[-1] == {"3": 1}


@every_algorithm
@pytest.mark.parametrize("value", [0.0, -1.0, 0.25])
def test_where_all_values_are_equal_ties_go_to_the_first(rule, value):
    check(rule, np.full((7, 150), value), 150)


@every_algorithm
@pytest.mark.parametrize("seed", range(5))
def test_ties_among_whole_numbers_survive_rounding(rule, seed):
    """The transcription's sums are exact, whereas the library keeps running means."""
    values = np.random.default_rng(seed).integers(-1, 2, (9, 400)).astype(float)
    pulls = Counter(arm for request in check(rule, values, 400) for arm in request)
    assert len(pulls) == 9
