"""Statements hold where options meet, and obvious winners pass. benchmarks/promise.py searches for more such cases."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surearm as sa
from benchmarks.cases import drawn
from benchmarks.shapes import quantiles
from surearm.report import headline

LIMIT = 0.06


def table(**values):
    parts = [pd.DataFrame({"arm": arm, "item": range(len(each)), "value": each}) for arm, each in values.items()]
    return pd.concat(parts)


def rate(successes, n, **options):
    exp = sa.Experiment(sa.Design(1, n, model=sa.Bernoulli(), rounds=1, **options))
    exp.tell_summary("0", n=n, successes=successes)
    return exp.result()


@pytest.mark.parametrize(("successes", "n"), [(40, 40), (99, 100), (100, 100), (700, 1_000)])
def test_a_rates_bound_is_clopper_and_pearsons(successes, n):
    exact = stats.binomtest(successes, n, alternative="greater").proportion_ci().low
    assert rate(successes, n, target=0.5).bound == pytest.approx(exact, abs=2e-4)
    assert rate(n - successes, n, target=0.5, direction="below").bound == pytest.approx(1 - exact, abs=2e-4)


def test_rare_errors_just_over_the_limit_do_not_pass():
    design = sa.Design(8, 20_000, rounds=6, target=0.001, direction="below", model=sa.Bernoulli())
    assert sa.simulate(design, [0.0001] + [0.00105] * 7, 4_000).certified_false.value <= LIMIT


@pytest.mark.slow
def test_a_relative_bound_on_items_holds():
    rng = np.random.default_rng(0)
    tables = (table(old=rng.random(200) < 0.2, new=rng.random(200) < 0.6) for _ in range(1_000))
    bounds = [sa.analyze(each, control="old", relative=True, item="item").bound for each in tables]
    assert np.mean(np.array(bounds) > 2) <= 0.07


@pytest.mark.parametrize("margin", [-0.5, 0.5])
def test_a_relative_margin_on_a_control_near_0(margin):
    design = sa.Design(3, 1_000, control="0", relative=True, target=margin, stop_early=True)
    assert sa.simulate(design, [0.1] + [0.1 * (1 + margin)] * 2, 4_000, sigma=1).certified.value <= LIMIT


@pytest.mark.parametrize("arms", [1, 3, 8])
def test_an_early_stop_waits_for_rare_slow_calls(arms):
    values = np.r_[quantiles(stats.norm(100, 10))[::10][:990], [1_000] * 10]
    design = sa.Design(arms, 1_000, target=values.mean(), direction="below", rule="optimistic", stop_early=True)
    assert sa.replay(design, dict.fromkeys(design.arms, values), 2_000).certified.value <= LIMIT


def weeks(first, weekday, weekend, arms=8, days=14, **options):
    """Without noise, and with so much traffic that any weekday's extra weight would show."""
    exp = sa.Experiment(sa.Design(arms, days * 10**6, control="0", days=days, model=sa.Bernoulli(), **options))
    while asked := exp.ask():
        lift = weekend if (first + exp.round - 1) % 7 > 4 else weekday
        for arm, n in asked.items():
            exp.tell_summary(arm, n=n, successes=round(0.04 * n * (1 if arm == "0" else lift)))
        exp.advance()
    return exp.result()


@pytest.mark.parametrize("options", [{}, {"stop_early": True}, {"days": 7}], ids=str)
@pytest.mark.parametrize("first", range(7))
def test_an_arm_that_is_better_only_at_weekends_has_no_lift(first, options):
    result = weeks(first, 0.9, 1.25, **options)
    assert not result.certified
    assert result.bound is None or result.bound <= 0


def test_a_bad_monday_is_no_reason_to_give_up():
    result = weeks(0, 0.8, 2.2, arms=2, stop_early=True)
    assert (result.certified, result.round) == (True, 7)


def test_weekdays_without_data_are_pointed_out():
    exp = sa.Experiment(sa.Design(2, 7_000, control="0", days=7))
    for day in range(7):
        for arm in exp.ask() if day < 2 else ():
            exp.tell_summary(arm, n=500, mean=int(arm), sd=1, skew=0)
        exp.ask()
        exp.advance()
    assert any("no data on 5 days of the week" in warning for warning in exp.result().warnings)


@pytest.mark.slow
def test_ratios_by_day_are_not_biased_by_small_days():
    rng, certified = np.random.default_rng(0), []
    arms = np.tile(np.repeat(np.arange(9), [130] + [45] * 8), 28)
    for _ in range(200):
        visits = np.ceil(rng.lognormal(1, 1.5, len(arms)))
        clicks = rng.binomial(visits.astype(int), 0.3 / visits**0.3)
        frame = pd.DataFrame({"arm": arms, "round": np.repeat(range(1, 29), 490), "clicks": clicks, "visits": visits})
        certified.append(sa.analyze(frame, control="0", metric="clicks", per="visits", round_column="round").certified)
    assert stats.binomtest(sum(certified), 200, 0.05, "greater").pvalue > 0.01


def test_many_arms_beside_a_quiet_control():
    design = sa.Design(33, 2_000, control="0", rounds=8)
    assert sa.simulate(design, [0] * 33, 8_000, sigma=[0.2] + [1] * 32).certified.value <= LIMIT


@pytest.mark.parametrize("item", [None, "item"])
def test_rounding_noise_is_no_lift(item):
    assert not sa.analyze(table(old=[0.3] * 500, new=[0.1 + 0.2] * 500), control="old", item=item).certified


@pytest.mark.parametrize("grades", [np.arange(300) % 3 > 0, np.linspace(0, 1, 500)], ids=["0 or 1", "0 to 1"])
def test_the_controls_own_grades_pass_a_negative_margin(grades):
    assert sa.analyze(table(old=grades, new=grades), control="old", target=-0.02, item="item").certified


@pytest.mark.parametrize("same", [40, 60, 90])
def test_the_order_of_the_items_changes_no_verdict(same):
    old = np.linspace(100, 2_000, 100)
    new = old - np.r_[np.random.default_rng(0).normal(10, 1, 100 - same), [10] * same]
    bounds = [sa.analyze(table(old=old[::s], new=new[::s]), control="old", item="item").bound for s in (1, -1)]
    assert bounds[0] == pytest.approx(bounds[1])


def test_a_hang_in_a_third_arm_blocks_no_winner():
    old, new, third = np.random.default_rng(0).normal([[100], [90], [100]], 5, (3, 200))
    third[0] = 30_000
    result = sa.analyze(table(old=old, new=new, third=third), control="old", direction="below")
    assert (result.arm, result.certified) == ("new", True)


def test_a_guardrail_that_never_varies_is_taken_as_it_is():
    times, sizes = {"a": 80, "b": 30, "c": 20, "d": 50}, {"a": 1_200, "b": 1_800, "c": 90_000, "d": 1_900}
    design = sa.Design(
        list(times), 300, target=90, direction="below", guardrails=[sa.Guardrail("size", 2_000, "below")]
    )
    rng = np.random.default_rng(0)
    result = sa.run(design, lambda arm, n: {"value": rng.normal(times[arm], 2, n), "size": [sizes[arm]] * n})
    assert (result.arm, result.certified) == ("b", True)


@pytest.mark.parametrize("false_rate", [0.05, 0.2])
@pytest.mark.parametrize("z", [-0.03, 0.03])
def test_two_arms_are_certified_when_the_usual_interval_clears_the_target(false_rate, z):
    n, lift = 5_000, (stats.norm.isf(false_rate / 2) + z) * (2 / 5_000) ** 0.5
    frame = pd.DataFrame({"arm": ["old", "new"], "n": n, "mean": [0, lift], "sd": 1, "skew": 0})
    assert sa.analyze(frame, control="old", false_rate=false_rate).certified == (z > 0)


def test_delta_follows_the_false_rate_unless_it_was_stated():
    assert [sa.Design(2, false_rate=rate).delta for rate in (0.05, 0.2, None)] == [0.025, 0.1, 0.01]
    assert sa.Design(2).replace(false_rate=0.1).delta == 0.05
    assert sa.Design(2, delta=0.01).replace(false_rate=0.1).delta == 0.01


def test_of_arms_that_pass_the_best_bound_is_recommended():
    steady, fast = np.random.default_rng(0).normal([[90], [30]], [[0.1], [8]], (2, 100))
    result = sa.analyze(table(steady=steady, fast=fast), target=100, direction="below")
    assert result.passed == ("fast", "steady")
    assert headline.upshot(result).startswith("Its mean is at most 3")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_designs_drawn_at_random(seed):
    case, rng, runs = drawn(seed), np.random.default_rng(seed), 20
    found = [case.wrongs(result) for result, unseen in (case.live(rng) for _ in range(runs)) if not unseen]
    for kind in found[0] if found else ():
        assert sum(each[kind] for each in found) <= stats.binom.isf(1e-4, runs, 0.05), (kind, str(case))
    assert case.rare or case.simulated(4_000, seed) <= LIMIT, str(case)


def test_a_slow_call_in_a_rival_widens_the_leaders_bound():
    spared, other = np.random.default_rng(0).normal([[107], [100]], 10, (2, 150))
    result = sa.analyze(table(spared=spared, other=np.r_[other[1:] + 10, 1_000]), target=109, direction="below")
    assert (result.arm, result.decision) == ("spared", "undecided")
    assert result.bound > stats.ttest_1samp(spared, 0).confidence_interval(0.999).high
