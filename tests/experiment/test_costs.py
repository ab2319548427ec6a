from fractions import Fraction

import numpy as np
import pytest
from experiment.helpers import PACES, RULES, assert_alike, design, grade_all, noise

import surearm as sa

PRICES = {"a": 0.1, "b": 0.7, "c": 2.3}


def requests(exp, rounds=None):
    asked = []
    while len(asked) != rounds and (owed := exp.ask()):
        asked.append(owed)
        for arm, n in owed.items():
            exp.tell(arm, noise(arm, n, exp.journal.state.arms[exp.design.rows[arm]].count))
    return asked


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("control", ["a", "c", None])
def test_the_budget_is_used_and_never_exceeded(rule, control):
    for pace in PACES:
        for budget in (3.1, 7.75, 40):
            exp = sa.Experiment(design(budget=budget, costs=PRICES, rule=rule, control=control, **pace))
            asked = requests(exp)
            paid = sum(Fraction(str(PRICES[arm])) * n for owed in asked for arm, n in owed.items())
            assert exp.result().spent == float(paid)
            assert paid <= Fraction(str(budget))
            assert pace.get("stop_early") or paid > budget - 3.1
            assert asked[0].keys() == PRICES.keys() or (rule == "optimistic" and "rounds" not in pace)
            assert control is None or all(control in owed and len(owed) > 1 for owed in asked)
            assert sa.simulate(exp.design, [0, 0.5, 0], 20).outcomes["spent"].max() <= budget * (1 + 1e-12)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("control", ["c", None])
def test_equal_prices_change_no_decision(rule, control):
    for pace in PACES:
        plain = design(budget=70, rule=rule, control=control, **pace)
        priced = plain.replace(budget=7, costs=dict.fromkeys("abc", 0.1))
        assert requests(sa.Experiment(priced)) == requests(sa.Experiment(plain))
        one, other = (sa.simulate(each, [0, 0.5, 0], 50) for each in (plain, priced))
        assert (one.outcomes["score"] == other.outcomes["score"]).all()
        assert one.mean_spend == pytest.approx(10 * other.mean_spend)


def test_money_that_an_arm_has_no_items_for_goes_to_the_others():
    exp = sa.Experiment(design(budget=100, costs=PRICES, items=50, rounds=1))
    assert exp.ask() == {"a": 50, "b": 50, "c": 26}


def test_a_dear_arm_does_not_hold_up_the_last_round():
    exp = sa.Experiment(design(["a", "b"], 100, costs={"b": 60}, rule="uniform", rounds=2))
    assert sum(owed.get("a", 0) + 60 * owed.get("b", 0) for owed in requests(exp)) == 100


def test_a_free_control_takes_none_of_the_budget():
    exp = sa.Experiment(design(budget=60, control="c", items=100, costs={"c": 0}))
    grade_all(exp, {arm: noise(arm, 100, 0) for arm in "abc"})
    result = exp.result()
    assert result.spent == result.counts["a"] + result.counts["b"] == 60
    assert result.counts["c"] == result.counts["b"]


def test_of_two_good_arms_the_cheap_one_is_measured():
    options = {"rule": "optimistic", "stop_early": True, "costs": {"a": 30}}
    counts = sa.simulate(design(budget=2_000, **options), [0.2, 0.2, -0.2], 500).mean_counts
    assert counts[1] > 20 * counts[0]


def test_a_dear_arm_is_tried_only_once_the_cheap_ones_disappoint():
    priced = design(budget=1_000, costs={"c": 50}, rule="optimistic", stop_early=True)
    assert sa.simulate(priced, [1, 0, 1], 200).mean_counts[2] < 0.2
    assert sa.simulate(priced, [-0.3, -0.3, 1.5], 200).certified_true.value > 0.95


def test_a_priced_run_resumes(start):
    priced = design(budget=30.05, costs=PRICES, rule="optimistic", batch=4, control="b")
    exp = start(priced)
    assert requests(exp, rounds=3) + requests(exp.again()) == requests(sa.Experiment(priced))


@pytest.mark.parametrize(
    "options", [{"rule": "optimistic", "stop_early": True, "batch": 16}, {"control": "c", "rounds": 3}]
)
def test_simulation_agrees_with_live_runs(options):
    priced, means, rng = (
        design(budget=60, costs=PRICES, **options),
        {"a": 0.1, "b": 0.4, "c": 0},
        np.random.default_rng(0),
    )
    results = []
    for _ in range(100):
        exp = sa.Experiment(priced)
        while owed := exp.ask():
            for arm, n in owed.items():
                exp.tell(arm, rng.normal(means[arm], 1, n))
        results.append(exp.result())
    assert_alike(results, sa.simulate(priced, means, 2_000))
