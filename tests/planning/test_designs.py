"""Planning with test sets, prices, days, covariates and guardrails, against the two-sample formulas."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surearm as sa

Z = stats.norm.isf(0.01) + stats.norm.isf(0.1)  # with one contender, delta sets the bar
PAIR = sa.Design(["new", "old"], control="old", rule="uniform", false_rate=None)
ADJUSTED = PAIR.replace(metric=sa.Metric("value", covariates=["before"]), rounds=1)
LIMITED = sa.Design(1, rule="uniform", false_rate=None, guardrails=[sa.Guardrail("chars", 350, "below")])


def normal(count, columns, correlation=0.0):
    """Columns whose means, spreads and correlation are exactly as stated."""
    draws = np.random.default_rng(0).normal(size=(count, columns))
    plain = np.linalg.qr(draws - draws.mean(axis=0))[0] * math.sqrt(count)
    return (plain @ np.linalg.cholesky(correlation + (1 - correlation) * np.eye(columns)).T).T


def test_a_test_set_from_a_correlation_a_pilot_and_a_replay():
    design, expected = PAIR.replace(items=5_000), 2 * Z**2 * 2 * (1 - 0.8) / 0.1**2
    new, old = normal(100_000, 2, 0.8)
    assert sa.plan(design, [0.1, 0], sigma=1, correlation=0.8).budget == pytest.approx(expected, rel=0.05)
    assert sa.plan(design, replay={"new": new + 0.1, "old": old}, reps=3_000).budget == pytest.approx(
        expected, rel=0.06
    )
    piloted = sa.plan(design, {"new": new + 0.1, "old": old})
    assert piloted.budget == pytest.approx(expected, rel=0.05)
    assert "correlation with the control is 0.80" in str(piloted).replace("\n", " ")


def test_a_pilot_in_which_arms_always_agree_promises_nothing():
    grades = [0, 1] * 25
    plan = sa.plan(PAIR.replace(items=500, model=sa.Bernoulli()), {"new": grades, "old": grades}, reps=500)
    assert plan.budget is None


def test_a_test_set_that_is_too_small_and_the_size_that_would_do():
    plan = sa.plan(PAIR.replace(items=200), [0.1, 0], sigma=1, correlation=0.8)
    assert plan.budget is None
    assert plan.items_needed == pytest.approx(Z**2 * 2 * (1 - 0.8) / 0.1**2, rel=0.07)
    said = int(re.search(r"the chance is about (\d+)%", plan.reason)[1])
    assert said == pytest.approx(100 * stats.norm.sf(2.326 - 0.1 * math.sqrt(200 / 0.4)), abs=3)
    assert sa.plan(PAIR.replace(items=plan.items_needed), [0.1, 0], sigma=1, correlation=0.8).budget


@pytest.mark.slow
def test_a_budget_that_covers_the_set_is_not_taken_for_the_least():
    """The chance peaks once the good arm has had every item, since more then only raises the bar."""
    design, means = sa.Design(12, items=1_600, model=sa.Gaussian(sigma=1), rule="optimistic"), [0.1] + [-0.3] * 11
    assert sa.simulate(design.replace(budget=12 * 1_600), means).certified_true.high < 0.93
    plan = sa.plan(design, means, 0.93)
    assert plan.budget < 3_000
    assert sa.simulate(plan.design, means, 4_000).certified_true.value == pytest.approx(0.93, abs=0.015)


def test_a_budget_of_money():
    design = sa.Design(["a"], 2.5, costs={"a": 0.002}, model=sa.Gaussian(sigma=1), rule="uniform", false_rate=None)
    plan = sa.plan(design, [0.1])
    assert plan.budget == pytest.approx(0.002 * (Z / 0.1) ** 2, rel=0.04)
    assert plan.low < plan.budget == plan.design.budget < plan.high < 3
    assert plan.given_chance == sa.simulate(design, [0.1]).certified_true
    assert f"a budget of {plan.budget:g} for" in plan.headline()


def test_daily_traffic_gives_days():
    """Each weekday counts alike, so ten days are worth 49 / (3 / 2 + 4) = 8.9, and nine days 8.2."""
    daily = round(4 * (Z / 0.1) ** 2 / 8.55)
    plan = sa.plan(PAIR.replace(days=7), [0.1, 0], sigma=1, daily=daily)
    assert (plan.sought, plan.days, plan.budget, plan.design.days) == ("days", 10, 10 * daily, 10)
    assert plan.given_chance.value == pytest.approx(stats.norm.sf(2.326 - Z * math.sqrt(7 / 8.55)), abs=0.02)
    assert "needs 10 days" in plan.headline()
    assert "your days, 7" in plan.report()
    json.dumps(plan.to_dict(), allow_nan=False)


def test_covariates_from_a_correlation_and_a_pilot():
    expected = 4 * Z**2 * (1 - 0.7**2) / 0.2**2
    value, before = normal(50_000, 2, 0.7)
    arms = [
        pd.DataFrame({"arm": arm, "value": value + lift, "before": before}) for arm, lift in (("new", 0.2), ("old", 0))
    ]
    assert sa.plan(ADJUSTED, [0.2, 0], sigma=1, correlation=0.7).budget == pytest.approx(expected, rel=0.05)
    assert sa.plan(ADJUSTED, pd.concat(arms)).budget == pytest.approx(expected, rel=0.05)


def test_a_guardrail_that_is_harder_to_show_sets_the_budget():
    expected, (value, chars) = (Z * 100 / 10) ** 2, normal(200_000, 2)
    by_metric = sa.plan(LIMITED, {"value": [1], "chars": [340]}, sigma={"chars": 100})
    assert by_metric.budget == pytest.approx(expected, rel=0.05)
    assert sa.plan(LIMITED, effect=1, guardrail_means={"chars": 340}, sigma={"chars": 100}).budget == by_metric.budget
    pilot = {"0": {"value": value + 1, "chars": 340 + 100 * chars}}
    assert sa.plan(LIMITED, pilot).budget == pytest.approx(expected, rel=0.05)
    assert "guardrails" in sa.plan(LIMITED, [1], guardrail_means={"chars": 360}, sigma={"chars": 100}).reason


def test_where_delta_sets_the_bar_the_plan_says_what_a_looser_one_saves():
    design = PAIR.replace(model=sa.Gaussian(sigma=1), false_rate=0.05, delta=0.01)
    plan = sa.plan(design, [0.1, 0])
    assert plan.null_rate == pytest.approx(0.01, abs=0.003)
    assert plan.looser.budget / plan.budget == pytest.approx(((1.645 + 1.282) / Z) ** 2, rel=0.06)
    assert "With delta=0.05" in plan.remarks()[-1]
    assert sa.plan(design.replace(arms=20, control=None), [0.3] + [0] * 19).looser is None


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: sa.plan(PAIR, effect=1, correlation=0.5), "needs items and a control or the goal"),
        (lambda: sa.plan(PAIR.replace(items=9), effect=1, correlation=1), "correlation"),
        (lambda: sa.plan(PAIR.replace(items=9), {"new": [1, 2], "old": [0, 2]}, correlation=0.5), "a pilot holds"),
        (lambda: sa.plan(PAIR.replace(items=9), effect=1, daily=100), "traffic arrives by itself"),
        (lambda: sa.plan(PAIR, effect=1, daily=1), "once a day"),
        (lambda: sa.plan(PAIR, effect=1, guardrail_means={"chars": 1}), "the design has none"),
        (lambda: sa.plan(LIMITED, effect=1), "what you expect of the guardrail 'chars'"),
        (lambda: sa.plan(LIMITED, effect=1, guardrail_means={"chars": 1}), "how noisy 'chars' is"),
        (lambda: sa.most_arms(PAIR.replace(budget=99, costs={"new": 2}), effect=1), "costs name the arms"),
        (lambda: sa.simulate(PAIR.replace(budget=99, items=99), [1, 0], drift=1), "drift cancels"),
    ],
)
def test_options_that_make_no_sense_together(ask, message):
    with pytest.raises(sa.InputError, match=message):
        ask()
