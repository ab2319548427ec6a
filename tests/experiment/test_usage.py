"""Use that differs from the simulator's: other traffic, dependent measurements, days, covariates.

The rates are a quick part of benchmarks/false_rates.py, on cases that went wrong in a fifth of runs or more.
"""

import numpy as np
import pytest
from experiment.helpers import design, events, told
from scipy import stats

import surearm as sa
from benchmarks import usage

LIMIT = 0.06


def assert_rare(case, runs, **options):
    """So few runs cannot show a rate of 5%, but fail a rate of 12% or so."""
    assert stats.binom.sf(usage.rate(case, runs, **options) * runs - 1, runs, 0.05) > 0.001


@pytest.mark.parametrize("stop_early", [False, True])
@pytest.mark.slow
def test_more_traffic_than_was_asked_for(stop_early):
    assert_rare(usage.with_traffic(usage.PLANNED.replace(stop_early=stop_early), usage.in_shares(2)), 250)


@pytest.mark.parametrize("counts", [[99] * 16, [24, 399] * 8])
def test_the_bar_fits_the_counts_and_is_stored(sqlite_path, counts, monkeypatch):
    with sa.Experiment.create(sqlite_path, design(16, 1_500, rounds=6, false_rate=0.05)) as exp:
        planned = exp.bar
        for arm, n in zip(exp.design.arms, counts, strict=True):
            told(exp, arm, n, 0.26 * (arm == "0") * (99 / n) ** 0.5)
        exp.advance()
        bar, n = exp.bar, np.array(counts)
        assert 1 - stats.norm.cdf(bar * np.sqrt((n + 1) / n)).prod() == pytest.approx(0.048, abs=0.008)
    monkeypatch.setattr("surearm.simulation.calibration.calibrate", None)
    with sa.Experiment.open(sqlite_path) as exp:
        result = exp.result()
        assert planned < result.evidence < result.bar == bar == events(exp, "bar")[0]["data"]["bar"]
        assert (result.done, result.certified) == (True, False)


def test_rare_events_in_a_split_of_ones_own_are_calibrated_as_such():
    def bar(successes):
        exp = sa.Experiment(sa.Design(33, 3_250, control="32", model=sa.Bernoulli(), rounds=1))
        for arm in exp.design.arms:
            exp.tell_summary(arm, n=50 if arm == "32" else 100, successes=successes // (1 + (arm == "32")))
        exp.finish()
        return exp.bar

    assert bar(94) > bar(50) + 0.05


def test_a_split_that_half_follows_the_request_does_not_lower_the_bar_of_early_looks():
    exp = sa.Experiment(usage.PLANNED.replace(stop_early=True))
    planned, rng = exp.bar, np.random.default_rng(0)
    for number in range(3):
        for arm, n in usage.split_as([1], following=0.5)(rng, number, exp.ask(), exp.design.arms).items():
            usage.tell_normal(exp, rng, arm, n)
        exp.advance()
    assert exp.bar > 0.97 * planned


def test_traffic_as_planned_needs_no_second_calibration():
    exp = sa.Experiment(usage.HEADLINES)
    while asked := exp.ask():
        for arm, n in asked.items():
            exp.tell_summary(arm, n=n + 1, successes=round(n * (0.06 if arm == "3" else 0.04)))
        exp.advance()
    assert (exp.result().certified, events(exp, "bar")) == (True, [])


def test_a_machine_that_warms_up():
    assert_rare(usage.warming_up(sa.Design(4, 200, control="0", direction="below", rounds=2)), 100)


@pytest.mark.slow
def test_correlated_noise_against_a_target():
    assert_rare(usage.shared_noise(sa.Design(4, 600, rounds=3), 0.6), 200)


@pytest.mark.parametrize("rho", [0.0, 0.5])
def test_the_evidence_allows_for_the_long_run_variance(rho):
    noise = usage.lfilter([(1 - rho**2) ** 0.5], [1, -rho], np.random.default_rng(0).normal(size=20_000)) + 0.1
    result = sa.run(design(["a"], 20_000, rounds=1, false_rate=0.05), lambda arm, n, start: noise[start : start + n])
    assert result.score == pytest.approx(noise.mean() * (20_000 * (1 - rho) / (1 + rho)) ** 0.5, rel=0.03)
    assert any("order" in warning for warning in result.warnings) == (rho > 0)


def test_large_calls_are_weighed_by_their_means():
    rng = np.random.default_rng(0)
    plan = design(2, 400_000, control="0", rounds=1, model=sa.Gaussian(), false_rate=0.05)
    calls = {"0": [], "1": []}

    def sample(arm, n):
        calls[arm].append(0.3 * int(arm) + rng.normal())
        return calls[arm][-1] + rng.normal(size=n)

    score = sa.run(plan, sample).score
    assert score == pytest.approx(stats.ttest_ind(calls["1"], calls["0"]).statistic, rel=0.05)


def test_a_sorted_test_set_is_named():
    case = usage.sorted_set(design(4, 600, control="0", model=sa.Bernoulli()), lambda rng: np.linspace(0.95, 0, 400))
    assert "set is sorted" in case(np.random.default_rng(0)).warnings[0]


@pytest.mark.parametrize("rule", ["htg", "optimistic", "sh", "uniform", "greedy", "thompson"])
@pytest.mark.parametrize("traffic", [0, 0.3, 4])
def test_every_rule_ends_on_the_last_day(rule, traffic):
    plan = usage.HEADLINES.replace(rule=rule, false_rate=None)
    result = usage.over_days(plan, [0.04] * 7 + [0.08], lambda day: traffic)(np.random.default_rng(0))
    assert (result.done, result.round, result.arm) == (True, 14, "7" if traffic else None)
    assert result.spent == pytest.approx(traffic * 40_000, rel=0.03)


def test_days_certify_the_headline():
    assert sa.simulate(usage.HEADLINES, [0.04] * 7 + [0.052], 4_000).certified_true.value >= 0.92


def test_a_day_stays_open_until_it_is_closed_or_a_later_one_is_told():
    exp = sa.Experiment(usage.HEADLINES)
    shares = exp.shares()
    for arm in shares:
        exp.tell_summary(arm, n=9_000, successes=360)
    assert (exp.shares(), exp.round, exp.done) == (shares, 1, False)
    assert exp.tell_summary("0", n=10, successes=1, round=4).round == exp.round == 4
    with pytest.raises(sa.InputError, match="day 15"):
        exp.tell_summary("0", n=10, successes=1, round=15)


def test_restated_days_end_as_if_all_had_come_at_once(start):
    plan = design(3, 3_000, control="0", model=sa.Bernoulli(), days=3, rule="uniform")
    late, timely = start(plan), start(plan)
    for exp, share in ((late, 0.5), (timely, 1)):
        for _ in range(3):
            for arm in plan.arms:
                exp.tell_summary(arm, n=400, successes=int(share * (40 + 20 * int(arm))))
            exp.advance()
    for day in (1, 2, 3):
        for arm in plan.arms:
            late.tell_summary(arm, n=400, successes=40 + 20 * int(arm), round=day, replace=True)
    result = late.again().result()
    assert (result.arms, result.certified, result.restated) == (timely.result().arms, True, (1, 2, 3))


def test_an_arm_that_loses_users_every_day_is_flagged():
    plan = usage.HEADLINES.replace(false_rate=None, rule="uniform")
    assert usage.rate(usage.over_days(plan, [0.04] * 8, lost=0.1), 10, usage.mismatch) == 1
    assert usage.rate(usage.over_days(plan, [0.04] * 8), 10, usage.mismatch) == 0


def test_covariates_and_ratios_are_the_textbooks():
    rng = np.random.default_rng(0)
    before, visits = rng.normal(size=(2, 500)), rng.poisson(3, (2, 500)) + 1.0
    value = visits + before + rng.normal(size=(2, 500)) + [[0], [0.3]]

    def lift(metric):
        exp = sa.Experiment(design(2, 1_000, control="0", rounds=1, metric=metric, model=sa.Gaussian()))
        for arm in range(2):
            exp.tell(arm, {"value": value[arm], "before": before[arm], "visits": visits[arm]})
        found = exp.result().lift
        return found.low, found.high

    adjusted = value - stats.linregress(before.ravel(), value.ravel()).slope * before
    ratio = (value.sum(axis=1) / visits.sum(axis=1))[:, None]
    linear = ratio + (value - ratio * visits) / visits.mean(axis=1, keepdims=True)
    for metric, rows in [(sa.Metric(covariates=["before"]), adjusted), (sa.Metric(per="visits"), linear)]:
        expected = stats.ttest_ind(rows[1], rows[0], equal_var=False).confidence_interval()
        assert lift(metric) == pytest.approx(tuple(expected), abs=1e-4)


def test_a_covariate_that_is_missing_more_in_one_arm_is_no_lift():
    rng = np.random.default_rng(0)
    exp = sa.Experiment(design(2, 40_000, control="0", rounds=1, metric=sa.Metric(covariates=["x"])))
    for arm, missing in enumerate((0.1, 0.6)):
        x = rng.normal(100, 1, 20_000)
        exp.tell(arm, {"value": x + rng.normal(size=20_000), "x": np.where(rng.random(20_000) < missing, np.nan, x)})
    assert exp.result().lift.low < 0 < exp.result().lift.high


@pytest.mark.slow
def test_the_bound_allows_for_selection_among_equally_good_arms():
    means, plan = [0.2] * 16, sa.Design(16, 800, rule="optimistic", stop_early=True, rounds=5)
    results = usage.results(usage.with_means(plan, means), 300)
    assert np.mean([usage.overstated(result, means) for result in results]) <= LIMIT
    assert np.mean([result.ranked[0].low > 0.2 for result in results]) > 2 * LIMIT
    assert all(result.bound > 0 for result in results if result.certified)
