import csv
import json
import math
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import surearm as sa

KNOWN = sa.Gaussian(sigma=1)
Z99, Z90 = stats.norm.isf(0.01), stats.norm.isf(0.1)
REFERENCE = Path(__file__).parents[2] / "benchmarks" / "reference_budgets.csv"


def uniform_chance(n, effect, rest, arms):
    """The one good arm leads, above the bar that the best of `arms` null arms passes 5% of the time."""
    bar = max(stats.norm.ppf(0.95 ** (1 / arms)), Z99 * math.sqrt(1 + 1 / n))
    good, bad = effect * math.sqrt(n), rest * math.sqrt(n)
    return integrate.quad(lambda z: stats.norm.pdf(z - good) * stats.norm.cdf(z - bad) ** (arms - 1), bar, good + 9)[0]


def uniform_budget(effect, rest, arms, success=0.9):
    ends = 1 / effect**2, 100 / effect**2
    return arms * optimize.brentq(lambda n: uniform_chance(n, effect, rest, arms) - success, *ends)


@pytest.mark.parametrize(("effect", "rest", "success"), [(0.1, 0, 0.9), (0.1, -1, 0.5), (1e-3, 0, 0.99)])
def test_uniform_matches_its_closed_form(effect, rest, success):
    plan = sa.plan(sa.Design(8, model=KNOWN, rule="uniform"), [effect] + [rest] * 7, success)
    assert type(plan.budget) is int
    assert plan.budget == pytest.approx(uniform_budget(effect, rest, 8, success), rel=0.05)
    assert plan.low < plan.budget < plan.high < 1.15 * plan.low
    for budget, chance in plan.curve:
        assert chance.value == pytest.approx(uniform_chance(budget / 8, effect, rest, 8), abs=0.08)


@pytest.mark.parametrize("instance", ["hard", "four", "small"])
def test_reference_budgets(instance):
    row = next(row for row in csv.DictReader(REFERENCE.read_text().splitlines()) if row["instance"] == instance)
    means = [float(mean) for n, mean in re.findall(r"(\d+) x ([^;]+)", row["means"]) for _ in range(int(n))]
    assert sa.plan(sa.Design(len(means), model=KNOWN, delta=0.01), means).budget == pytest.approx(
        int(row["htg_budget"]), rel=0.05
    )


def test_simulate_agrees_at_the_found_and_the_given_budget():
    design, means = sa.Design(list("abcdef"), 900, model=KNOWN), [0.1, 0, 0, 0, -1, -1]
    plan = sa.plan(design, dict(zip(design.arms[::-1], means[::-1], strict=True)), seed=3)
    assert plan.design == design.replace(budget=plan.budget)
    assert plan.chance == sa.simulate(plan.design, means, seed=3).certified_true
    assert plan.given_chance == sa.simulate(design, means, seed=3).certified_true
    assert plan.budget == sa.plan(design.replace(budget=None), means, seed=3).budget
    assert plan.mean_spend == plan.budget


def test_a_seed_fixes_the_plan_however_the_work_is_spread():
    design, means = sa.Design(4, model=KNOWN, false_rate=None), "normal(0.2, 0.1)"
    with ThreadPoolExecutor(3) as pool:
        plans = [sa.plan(design, means, reps=300, **work).to_dict() for work in ({"workers": 1}, {"executor": pool})]
    assert plans[0] == plans[1]


def test_round_robin_may_succeed_under_the_cut():
    plan = sa.plan(sa.Design(16, model=KNOWN), [1.5] + [-1] * 15)
    assert plan.budget < plan.design.least_budget
    assert 16 * 6 < plan.budget <= 16 * 9  # the closed form first passes 0.9 at 8 observations an arm
    assert uniform_chance(7, 1.5, -1, 16) < 0.9 < uniform_chance(8, 1.5, -1, 16)
    assert "round-robin" in str(plan)


def test_the_jump_at_the_cut_is_found_exactly():
    plan = sa.plan(sa.Design(16, 100, model=KNOWN), [0.75] + [-2] * 15)
    assert uniform_chance(15, 0.75, -2, 16) < 0.7
    assert plan.budget == 3 * 16 * 5
    assert "round-robin" in plan.notes[0]


def test_the_first_tooth_of_a_binomial_test():
    def power(n):
        wins = np.arange(n + 1)
        return stats.binom.pmf(wins, n, 0.8)[stats.beta.sf(0.5, wins + 0.5, n - wins + 0.5) >= 0.99].sum()

    goal = 0.875
    least = next(n for n in range(1, 99) if power(n) >= goal)
    assert power(least + 1) < goal
    design = sa.Design(1, target=0.5, model=sa.Bernoulli(), rule="uniform", false_rate=None)
    assert sa.plan(design, [0.8], goal, reps=100_000).budget == least


def test_rates_with_a_control_match_the_two_sample_formula():
    design = sa.Design(["new", "old"], control="old", model=sa.Bernoulli(), rule="uniform", rounds=1)
    plan = sa.plan(design, "1 arm is 10% better", baseline=0.02)
    assert plan.budget == pytest.approx(2 * (1.96 + Z90) ** 2 * 2 * 0.021 * 0.979 / 0.002**2, rel=0.05)


def test_drawn_means_match_the_predictive_formula():
    def chance(n):
        return stats.norm.sf(Z99 * math.sqrt(n + 1) / n, 0.3, math.sqrt(0.05**2 + 1 / n))

    plan = sa.plan(sa.Design(1, model=KNOWN, rule="uniform", false_rate=None), "normal(0.3, 0.05)", 0.7, reps=4000)
    assert plan.budget == pytest.approx(optimize.brentq(lambda n: chance(n) - 0.7, 1, 1e4), rel=0.05)


def test_a_replay_matches_the_closed_form_of_its_means():
    values = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    logged = {"good": values + 0.1, **{f"bad {i}": values - 0.1 for i in range(7)}}
    plan = sa.plan(sa.Design(list(logged), model=KNOWN, rule="uniform"), replay=logged)
    assert plan.budget == pytest.approx(uniform_budget(0.1, -0.1, 8), rel=0.05)


@pytest.mark.slow
def test_intervals_cover_the_closed_form_without_a_full_calibration():
    """Uniform sampling as the design's own rule, and beside another."""
    means, truth = [0.1] + [0] * 11, uniform_budget(0.1, 0, 12)
    for rule, most in (("uniform", 0.012), ("sh", 0.017)):
        plans = [sa.plan(sa.Design(12, model=KNOWN, rule=rule, seed=i), means, seed=i)["uniform"] for i in range(8)]
        errors = np.log([plan.budget / truth for plan in plans])
        assert math.sqrt(np.mean(errors**2)) < 1.5 * most
        assert sum(plan.low <= truth <= plan.high for plan in plans) >= 6
        assert all(plan.high / plan.low < 1 + 4.5 * most for plan in plans)


@pytest.mark.parametrize(
    ("means", "reason"),
    [
        ([0, -1, 0], "No arm beats"),
        (stats.norm(0, 1), r"Only about 8\d\.?\d?%"),  # 1 - 0.5 ** 3
        ([1e-7, 0, 0], "past the limit"),
    ],
)
def test_unreachable_goals(means, reason):
    plan = sa.plan(sa.Design(3, model=KNOWN), means, 0.95, reps=2000)
    assert plan.budget is plan.chance is plan.best is None
    assert re.search(reason, plan.reason)
    assert "out of reach" in str(plan)
    json.dumps(plan.to_dict(), allow_nan=False)


def test_a_plateau():
    def half_too_faint(rng):
        return [rng.choice([1.0, 1e-12])]

    plan = sa.plan(sa.Design(1, model=KNOWN, rule="uniform", false_rate=None), half_too_faint, reps=2000)
    assert plan.budget is None
    assert "levels off" in plan.reason


def test_rules_side_by_side_in_two_scenarios():
    plan = sa.plan(sa.Design(16, model=KNOWN, rule="sh", false_rate=None), effect=0.1, rules=["htg"], reps=1000)
    assert list(plan.rules) == ["sh", "htg", "uniform"]
    assert plan.budget == plan["sh"].budget
    assert plan.easy.best == "htg"
    assert plan.easy["htg"].budget < plan["htg"].budget < plan["uniform"].budget
    assert plan.saving == pytest.approx(1 - plan.budget / plan["uniform"].budget)
    assert len(plan.records()) == 6
    assert all(hasattr(plan, key) for key in json.loads(json.dumps(plan.to_dict(), allow_nan=False)))
    assert re.search("Hard scenario.*Easy scenario.*Best here: htg", repr(plan), re.DOTALL)


def test_smallest_effect_inverts_the_closed_form():
    design = sa.Design(8, 8000, model=sa.Gaussian(sigma=20), target=300, direction="below", rule="uniform")
    plan = sa.smallest_effect(design)
    for found, behind in ((plan, 0), (plan.easy, -10)):
        expected = optimize.brentq(lambda e, behind=behind: uniform_chance(1000, e, behind * e, 8) - 0.9, 0.05, 0.5)
        assert found.effect == pytest.approx(20 * expected, rel=0.025)
    assert plan.budget == 8000


def test_no_effect_is_large_enough():
    plan = sa.smallest_effect(sa.Design(3, 6, model=sa.Bernoulli(), target=0.5, rule="uniform"), reps=500)
    assert plan.effect is None
    assert "too small" in str(plan)


def test_most_arms_inverts_the_closed_form():
    budget = round(uniform_budget(0.2, 0, 12.5))
    plan = sa.most_arms(sa.Design(2, budget, model=KNOWN, rule="uniform"), "1 arm is 0.2 better")
    assert plan.arms == len(plan.design.arms) == 12


def test_no_arms_can_be_afforded():
    plan = sa.most_arms(sa.Design(["old", "new"], 50, control="old", model=KNOWN), effect=0.01, reps=500)
    assert plan.arms is None
    assert "too small" in str(plan)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either an effect"),
        ({"means": [1, 0], "effect": 1}, "not both"),
        ({"means": [1, 0, 0]}, "2 arms, but 3"),
        ({"means": [1, math.nan]}, "finite"),
        ({"means": "missing.csv"}, "neither a file"),
        ({"means": "cauchy(0, 1)"}, "cannot read the distribution"),
        ({"means": "normal(0, -1)"}, "no distribution"),
        ({"effect": -1}, "effect"),
        ({"effect": 1, "success": 90}, "success"),
        ({"effect": 1, "success": 0.999999}, "limit"),
        ({"effect": 1, "baseline": 3}, "name a control"),
        ({"effect": "5%"}, "target other than 0"),
        ({"effect": 1, "rules": ["best"]}, "unknown rule"),
        ({"effect": 1, "sigma": 0}, "sigma"),
        ({"effect": 1, "reps": 3}, "reps"),
        ({"effect": 1, "replay": {0: [1], 1: [2]}}, "a replay holds the means"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(sa.InputError, match=message):
        sa.plan(sa.Design(2), **arguments)
