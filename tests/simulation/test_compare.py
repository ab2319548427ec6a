"""In `compare`, an arm's n-th observation is the same under every rule."""

import numpy as np
import pytest
from scipy import stats
from simulation.reference import assert_alike, assert_identical, papers

import surearm as sa
from surearm.rules import all_rules
from surearm.simulation.api import simulate_world
from surearm.simulation.worlds import assumed_world

MEANS = [0.1, 0.05, 0.0, -0.1]


def noise(model):
    return {} if isinstance(model, sa.Bernoulli) else {"sigma": 1}


@pytest.mark.parametrize(
    ("model", "budget"), [(sa.Gaussian(1), 777), (sa.Gaussian(1), 10**9), (sa.Gaussian(), 300), (sa.Bernoulli(), 300)]
)
def test_a_lone_arm_ends_alike_however_its_observations_are_cut_up(model, budget):
    comparison = sa.compare(papers(1, budget, model=model, target=0.3), [0.3], all_rules(), 200, **noise(model))
    first, *others = (simulation.outcomes["score"] for simulation in comparison.simulations.values())
    assert first.std() > 0.7
    for scores in others:
        assert scores == pytest.approx(first, abs=1e-6)


@pytest.mark.parametrize("model", [sa.Gaussian(), sa.Bernoulli()])
def test_large_budgets_of_other_models_share_their_noise(model):
    comparison = sa.compare(papers(1, 100_000, model=model, target=0.3), [0.3], ["htg", "uniform"], 300, **noise(model))
    assert np.corrcoef(comparison["htg"].outcomes["score"], comparison["uniform"].outcomes["score"])[0, 1] > 0.999


@pytest.mark.parametrize("options", [{}, {"batch": 5}, {"rule": "greedy"}, {"model": sa.Gaussian(1, -0.4, 0.5)}])
def test_on_a_path_skipping_makes_the_very_decisions_of_pulling(options):
    design = papers(4, 1000, **options)
    skipped, pulled = (
        simulate_world(design, assumed_world(design, MEANS, paired=True, skip=skip), 500) for skip in (True, False)
    )
    assert np.array_equal(skipped.outcomes["on_good"], pulled.outcomes["on_good"])
    assert skipped.outcomes["score"] == pytest.approx(pulled.outcomes["score"], abs=1e-8)


@pytest.mark.parametrize(("model", "budget"), [(sa.Gaussian(), 200), (sa.Bernoulli(), 200), (sa.Gaussian(), 30_000)])
def test_pairing_changes_no_rules_own_chances(model, budget):
    design, means = papers(4, budget, model=model, target=0.3, rounds=6), 0.3 + np.array(MEANS) * 10 / budget**0.5
    paired = sa.compare(design, means, ["htg"], 4000, seed=1, **noise(model))["htg"]
    assert_alike(paired, sa.simulate(design, means, 4000, seed=2, **noise(model)))


def test_a_rule_does_not_depend_on_its_company():
    design = papers(4, 500, false_rate=0.05, delta=0.1)
    among = sa.compare(design, MEANS, ["uniform", "sh", "htg"], 500)
    assert_identical(among["htg"], sa.compare(design, MEANS, "htg", 500)["htg"])
    assert among["sh"].bar == sa.simulate(design.replace(rule="sh"), MEANS, 1).bar != among["htg"].bar


def test_the_interval_of_a_difference_is_paired():
    comparison = sa.compare(papers(4, 1000), MEANS, ["htg", "sh"], 4000)
    one, other = (comparison[rule].hits("certified_true").astype(float) for rule in ("htg", "sh"))
    difference, paired = comparison.difference("htg", "sh"), stats.ttest_rel(one, other).confidence_interval()
    assert (difference.low, difference.high) == pytest.approx((paired.low, paired.high), abs=1e-4)
    apart = stats.ttest_ind(one, other).confidence_interval()
    assert difference.high - difference.low < 0.75 * (apart.high - apart.low)


def test_days_share_their_noise_too():
    comparison = sa.compare(papers(1, 70_000, days=7), [0.0], ["htg", "uniform"], 300)
    assert comparison["htg"].outcomes["score"] == pytest.approx(comparison["uniform"].outcomes["score"], abs=1e-6)
