"""The bar holds false certificates to `false_rate`, on draws that the calibration never saw."""

import pytest
from scipy import stats
from simulation.reference import ERRORS, allowance, papers

import surearm as sa
from surearm.rules import all_rules
from surearm.simulation.api import simulate_world
from surearm.simulation.calibration import Null, calibrate, calibration_reps, forget_bars
from surearm.simulation.worlds import assumed_world


@pytest.mark.parametrize("rule", all_rules())
@pytest.mark.parametrize(("arms", "budget"), [(1, 100), (5, 200), (32, 640)])
def test_false_certificates(rule, arms, budget):
    design = papers(arms, budget, rule=rule, false_rate=0.05)
    null = sa.simulate(design, [0] * arms, seed=1)
    assert null.certified_false == null.certified
    assert min(0.04, null.posterior_success.value) <= null.certified.value <= 0.05 + allowance(0.05, 10_000)
    for means in some_at_the_target(arms):
        assert sa.simulate(design, means, 4000, seed=2).certified.value <= 0.05 + allowance(0.05, 4000)


@pytest.mark.parametrize("rule", all_rules())
@pytest.mark.slow
def test_false_certificates_among_500_arms(rule):
    """At T_cut. Repetitions are dear here, so the bar has fewer than usual, and its own error is allowed for."""
    design = papers(500, 15_000, rule=rule, false_rate=0.05)
    bar = calibrate(design, reps=1500)
    null = simulate_world(design, assumed_world(design, [0] * 500), 1500, seed=1, bar=bar)
    error = allowance(0.05, 1500, 1500)
    assert min(0.04, null.posterior_success.value) - error <= null.certified.value <= 0.05 + error
    for means in some_at_the_target(500):
        some = simulate_world(design, assumed_world(design, means), 300, seed=2, bar=bar)
        assert some.certified.value <= 0.05 + allowance(0.05, 1500, 300)


def some_at_the_target(arms):
    return [[0] * some + [rest] * (arms - some) for some, rest in [(arms // 2, -0.05), (min(3, arms - 1), -1)]]


@pytest.mark.parametrize(
    "options",
    [
        {"rounds": 4},
        {"batch": 50},
        {"control": "3", "target": 2.0, "direction": "below", "rounds": 8},
        {"model": sa.Gaussian(7, 12, 3), "target": 10.0},
        {"false_rate": 0.01},
    ],
)
def test_the_design_is_calibrated_as_it_runs(options):
    design = papers(16, 1000, **{"false_rate": 0.05, "delta": 0.05, **options})
    means = [design.target] * 16 if design.control is None else [5 if i == 3 else 3 for i in range(16)]
    null, rate = sa.simulate(design, means, 20_000), design.false_rate
    assert null.posterior_success.low > rate
    assert 0.8 * rate - allowance(rate, 20_000) <= null.certified.value <= rate + allowance(rate, 20_000)


def test_uniforms_bar_has_its_exact_false_rate():
    design = papers(32, 32 * 99, rule="uniform", false_rate=0.05)
    assert 1 - stats.norm.cdf(calibrate(design) * (100 / 99) ** 0.5) ** 32 == pytest.approx(0.95 * 0.05)


@pytest.mark.parametrize("seed", range(4))
def test_a_simulated_bar_has_the_exact_false_rate_where_that_is_known(seed):
    """Under its least budget, HTG is round-robin."""
    design = papers(32, 32 * 17, false_rate=0.05, seed=seed)
    exact = 1 - stats.norm.cdf(calibrate(design) * (18 / 17) ** 0.5) ** 32
    error = allowance(0.05, calibration_reps(design))
    assert exact == pytest.approx(0.05 - error / ERRORS, abs=error)


def test_no_bar_where_posterior_success_is_rare_enough():
    assert calibrate(papers(1, 100, false_rate=0.05)) == calibrate(papers(32, 2048)) == 0


def test_the_bar_follows_the_designs_seed_alone():
    design = papers(32, 640, rule="sh", false_rate=0.05)
    bars = [sa.simulate(design, [0] * 32, 1, seed).bar for seed in (0, 1)]
    assert bars[0] == bars[1] == sa.Experiment(design).bar != calibrate(design.replace(seed=1))


def test_a_simulation_with_the_calibrations_seed_has_draws_of_its_own():
    design = papers(32, 640, rule="sh", false_rate=0.05)
    simulation = sa.simulate(design, [0] * 32, calibration_reps(design), design.seed)
    assert simulation.bar not in simulation.outcomes["evidence"]


def test_a_bar_that_is_refined_is_the_bar_that_is_calibrated_at_once():
    design = sa.Design(40, 4_000, model=sa.Gaussian(sigma=1), rule="sh")
    null = Null(design)
    rough = [null.estimate(2_000, errors) for errors in (-3, 0, 3)]
    refined = null.estimate(null.reps)
    forget_bars()
    assert rough[0] < refined == calibrate(design) < rough[2]


def test_with_many_arms_a_rougher_bar_moves_a_rate_by_less_than_its_standard_error():
    """One arm is as far ahead as the bar is high, so that the bar matters as much as it can."""
    arms, bar = 1_000, stats.norm.ppf(0.952 ** (1 / 1_000))
    design = sa.Design(arms, 10_000 * arms, model=sa.Gaussian(sigma=1), rule="uniform")
    means = [bar / 100] + [-1] * (arms - 1)
    thrifty, exact = sa.simulate(design, means), sa.simulate(design, means, 4_000)
    assert (thrifty.reps, exact.bar) == (4_000, calibrate(design))
    assert thrifty.certified_true.value == pytest.approx(exact.certified_true.value, abs=0.5 / 4_000**0.5)
    assert exact.certified_true.value == pytest.approx(0.5, abs=0.035)
