"""A quick part of the table that benchmarks/false_rates.py makes, and what its safety costs in power."""

import math

import numpy as np
import pytest
from scipy import stats

import surearm as sa
from benchmarks.shapes import DATA, LOGNORMAL, REAL_SHAPES, SHAPES, quantiles, resampled
from surearm.rules import all_rules

pytestmark = pytest.mark.slow

REPS = 8_000
LIMIT = 0.06
needs_data = pytest.mark.skipif(not DATA.exists(), reason="no real data")
OATS = pytest.param("oats, recentred", marks=needs_data)
CASES = [*SHAPES.values(), *(pytest.param(case, marks=needs_data) for case in REAL_SHAPES.values())]


@pytest.mark.parametrize("case", CASES, ids=[*SHAPES, *REAL_SHAPES])
@pytest.mark.parametrize("direction", ["above", "below"])
@pytest.mark.parametrize(
    ("arms", "options"), [(32, {"rounds": 14}), (5, {}), (32, {"rounds": 14, "stop_early": True, "rule": "optimistic"})]
)
def test_false_certificates_are_rare(case, direction, arms, options):
    assert case(sa.Design(arms, 2_048, direction=direction, **options), REPS, 1).certified.value <= LIMIT


@pytest.mark.parametrize("name", ["95% zeros, lognormal amounts", "control, 95% zeros", "control, Bernoulli 2%", OATS])
@pytest.mark.parametrize("direction", ["above", "below"])
@pytest.mark.parametrize("arms", [5, 32])
def test_also_with_a_small_budget(name, direction, arms):
    assert (SHAPES | REAL_SHAPES)[name](
        sa.Design(arms, 300, direction=direction, rounds=14), REPS, 1
    ).certified.value <= LIMIT


@pytest.mark.parametrize("sigma", [1.5, 2])
@pytest.mark.parametrize(("arms", "budget"), [(1, 150), (3, 60), (8, 1_000)])
@pytest.mark.parametrize("options", [{}, {"rule": "optimistic", "stop_early": True}])
def test_long_tails_that_a_small_sample_hides(sigma, arms, budget, options):
    case = resampled(quantiles(stats.lognorm(sigma)))
    assert case(sa.Design(arms, budget, direction="below", **options), REPS, 1).certified.value <= LIMIT


def test_rare_failures_are_safe_under_the_default_model():
    design = sa.Design(8, 500, control="0", target=-0.02, rounds=7)
    grades = {arm: {1: 99, 0: 1} if arm == "0" else {1: 97, 0: 3} for arm in design.arms}
    assert sa.replay(design, grades, REPS).certified.value <= LIMIT


def test_half_the_true_sigma_is_a_trap_for_posterior_success_alone():
    simulation = SHAPES["sigma given as half the truth"](sa.Design(32, 2_048), REPS, 1)
    assert simulation.posterior_success.low > 0.45
    assert simulation.certified.value <= LIMIT


def test_summaries_without_skew_are_judged_cautiously():
    design = sa.Design(32, 2_048, target=LOGNORMAL.mean(), direction="below", rounds=4)
    rng, runs, certified = np.random.default_rng(0), 400, 0
    for _ in range(runs):
        experiment = sa.Experiment(design)
        while not experiment.done:
            for arm, n in experiment.ask().items():
                values = rng.choice(LOGNORMAL, n)
                experiment.tell_summary(arm, n=n, mean=values.mean(), sd=values.std(ddof=1))
        certified += experiment.result().certified
    assert certified / runs <= LIMIT


@pytest.mark.parametrize(
    ("means", "budget"),
    [([0.1] + [-0.02] * 31, 16_878), ([0.1] + [-1] * 31, 2_627), ([0.1] * 4 + [-1] * 28, 2_114)],
)
def test_unknown_sigma_costs_under_5_percent(means, budget):
    known = sa.simulate(sa.Design(32, budget, model=sa.Gaussian(sigma=1)), means, 20_000)
    unknown = sa.simulate(sa.Design(32, math.floor(1.05 * budget)), means, 20_000)
    assert unknown.certified_true.high >= known.certified_true.value


def test_one_very_wide_bad_arm_costs_no_more_than_one_at_the_target():
    design, means = sa.Design(32, 2_200), [0.1] + [-1] * 31
    wide = sa.simulate(design, means, sigma=[1] * 31 + [100])
    as_close = sa.simulate(design, [*means[:31], -0.01])
    assert wide.certified_true.value > as_close.certified_true.value - 0.03


@pytest.mark.parametrize(
    ("means", "budget", "saving"),
    [([0.1] + [-0.02] * 31, 29_000, 2.5), ([0.1] + [-1] * 31, 11_500, 6), ([0.1] * 4 + [-1] * 28, 8_500, 4)],
)
def test_with_a_control_htg_needs_far_less_than_uniform(means, budget, saving):
    design = sa.Design(33, budget, control="32", rounds=14)
    uniform = design.replace(rule="uniform", rounds=1, budget=round(saving * budget))
    assert sa.simulate(design, [*means, 0]).certified_true.low > 0.9
    assert sa.simulate(uniform, [*means, 0]).certified_true.high < 0.9


@needs_data
def test_on_captions_the_default_model_needs_a_tenth_of_uniforms_budget():
    table = sa.read_table(DATA / "captions_138.csv", arm="caption", value="rating", count="count", keep_values=True)
    design = sa.Design(dict.fromkeys(group.arm for group in table.groups), 8_000, target=1.45)
    assert sa.replay(design, table, 2_000).certified_true.low > 0.9
    assert sa.replay(design.replace(rule="uniform", budget=80_000), table, 500).certified_true.high < 0.9


@pytest.mark.parametrize("rule", all_rules())
@pytest.mark.parametrize("name", ["95% zeros, lognormal amounts", "sigma given as half the truth"])
@pytest.mark.slow
def test_every_rule_may_stop_early_on_the_hardest_shapes(rule, name):
    design = sa.Design(32, 2_048, direction="below", rule=rule, stop_early=True)
    assert SHAPES[name](design, REPS, 1).certified.value <= LIMIT
