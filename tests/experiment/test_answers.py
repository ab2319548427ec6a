"""Plain data get the plain answer, and the figures of a result agree with one another."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from experiment.helpers import design, events, finish, told
from scipy import stats

import surearm as sa


@pytest.mark.parametrize("rule", ["htg", "optimistic", "uniform"])
@pytest.mark.parametrize("budget", [4, 200])
def test_constant_outputs(rule, budget):
    outputs = {"a": 130, "b": 120, "c": 50, "d": 110}
    plan = sa.Design(list(outputs), budget, target=100, direction="below", rule=rule)
    result = sa.run(plan, lambda arm, n: [outputs[arm]] * n)
    assert (result.arm, result.certified) == ("c", budget == 200)
    assert result.counts["c"] == max(result.counts.values())


@pytest.mark.parametrize("control", [None, "fails"])
def test_always_passing_beats_always_failing(control):
    plan = sa.Design(["fails", "fails too", "passes"], 90, target=0 if control else 0.5, control=control)
    result = sa.run(plan, lambda arm, n: [arm == "passes"] * n)
    assert (result.arm, result.certified) == ("passes", True)


@pytest.mark.parametrize(("n", "target"), [(1000, 0.5), (30, 0.9), (100, 0.99)])
def test_passes_alone_are_weighed_by_their_binomial_chance(n, target):
    exp = sa.Experiment(sa.Design(["a"], n, target=target, false_rate=None))
    exp.tell("a", [1] * n)
    assert exp.result().probability == pytest.approx(1 / (1 + target**n))


def test_a_constant_arm_must_rule_out_a_value_that_another_has_shown_once():
    def certified(n):
        exp = sa.Experiment(design(["good", "bad"], n + 1, model=sa.Gaussian(), rounds=1))
        exp.tell("good", [2] * n)
        exp.tell("bad", [-198])
        exp.finish()
        return exp.result().certified

    assert [0.99**n < 0.01 for n in (400, 500)] == [certified(400), certified(500)] == [False, True]


def test_caution_for_the_values_of_rivals_is_explained():
    rng = np.random.default_rng(0)
    exp = sa.Experiment(sa.Design(["a", "b", "c"], 3639, target=100, direction="below", rounds=1))
    exp.tell("a", rng.normal(80, 5, 1213))
    for arm in "bc":
        exp.tell(arm, np.r_[rng.normal(90, 5, 1212), 30_000])
    result = exp.result()
    assert (result.arm, result.certified) == ("a", False)
    assert "other arms have shown far more extreme values" in result.warnings[0]
    assert result.interval.high > 100
    exp.tell("a", rng.normal(80, 5, round(1.1 * result.more_needed)), round=1)
    assert exp.result().posterior_success


@pytest.mark.parametrize("model", [sa.Gaussian(), sa.Gaussian(sigma=3), sa.Bernoulli()])
@pytest.mark.parametrize("options", [{}, {"control": "0"}, {"control": "0", "relative": True, "target": 0.1}])
@pytest.mark.parametrize("direction", ["above", "below"])
def test_no_interval_contradicts_its_probability(model, options, direction):
    rng = np.random.default_rng(0)
    plan = sa.Design(9, 10**6, model=model, direction=direction, rounds=2, **{"target": 0.9, **options})
    for _ in range(12):
        exp = sa.Experiment(plan)
        for arm in plan.arms:
            n = rng.choice([2, 3, 8, 60])
            exp.tell(arm, rng.random(n) < rng.uniform(0.6, 1) if model.binary else rng.lognormal(rng.normal(), 1, n))
        for row in (row for row in exp.result().arms if row.score is not None):
            if (shown := row.interval) and abs(abs(row.score) - 1.96) > 1e-3:
                assert (shown.low < plan.target < shown.high) == (abs(row.score) < 1.96), row


def test_restating_twice_keeps_a_certificate():
    exp = sa.Experiment(design(rounds=1, false_rate=0.05))
    told(exp, "a", 300, 0.148, key=0)
    assert finish(exp).certified
    for key, mean in enumerate([0.16, 0.178]):
        exp.retract(key)
        told(exp, "a", 300, mean, key=key + 1, round=1)
        assert exp.result().certified


@pytest.mark.parametrize(("budget", "count"), [(150, 100), (900, 300)])
def test_stopping_early_waits_for_a_rare_bad_value(budget, count):
    plan = sa.Design(3, budget, rule="optimistic", stop_early=True)
    result = sa.run(plan, lambda arm, n: [2.0 if arm == "1" else -2.0] * n)
    assert result.certified
    assert count <= result.counts["1"] < 2 * count


def test_a_sequential_experiment_fits_its_ratio_a_bounded_number_of_times():
    exp, rng = (
        sa.Experiment(design(model=sa.Gaussian(), rule="greedy", metric=sa.Metric("y", per="x"))),
        np.random.default_rng(0),
    )
    while request := exp.ask():
        for arm, n in request.items():
            exp.tell(arm, {"y": rng.normal(1, size=n), "x": np.ones(n)})
    assert exp.round <= 100


def test_a_day_that_brings_the_whole_budget_leaves_the_other_days_their_chance():
    exp = sa.Experiment(design(days=4, stop_early=True))
    for arm in "abc":
        told(exp, arm, 2000, 0.02)
    exp.advance()
    assert not exp.done
    exp.finish()
    assert events(exp, "close")[-1]["data"]["unspent"] > 6000


def test_advancing_comes_to_an_end():
    exp = sa.Experiment(design(rounds=4))
    for _ in range(4):
        assert not exp.done
        exp.advance()
    assert exp.done
    sequential = sa.Experiment(design())
    for _ in range(50):
        assert not sequential.done
        sequential.advance()
    assert sequential.done
    assert not sequential.result().certified


def test_a_days_traffic_goes_to_the_other_arms_when_its_only_arm_is_dropped():
    exp = sa.Experiment(design(days=3))
    for _ in range(2):
        for arm, n in exp.ask().items():
            told(exp, arm, n, float(arm == "b"))
        exp.advance()
    assert exp.shares() == {"a": 0, "b": 1, "c": 0}
    exp.drop("b")
    assert exp.shares() == {"a": 0.5, "b": 0, "c": 0.5}
    assert set(exp.assign(range(50))) == {"a", "c"}


def test_replacing_an_item_leaves_the_arms_other_items(start):
    exp = start(design(["a", "b"], 100, control="a", items=50))
    exp.tell("b", [1.0, 2.0, 3.0], items=[0, 1, 2])
    exp.advance()
    exp.tell("b", [4.0, 5.0], items=[3, 4])
    exp.tell("b", [12.0, 14.0], items=[1, 3], replace=True, key="fix")
    assert exp.tell("b", [12.0, 14.0], items=[1, 3], replace=True, key="fix").repeated
    result = exp.again().result()
    assert (result.counts["b"], result.means["b"]) == (5, 7.0)
    exp.retract("fix")
    assert exp.result().means["b"] == 3.0


def test_an_item_with_outer_spaces_can_be_told_by_table():
    exp = sa.Experiment(design(["a"], 10, items=["What is 2 + 2? ", "x"]))
    exp.tell_table(pd.DataFrame({"arm": ["a"], "item": ["What is 2 + 2? "], "value": [1.0]}))
    assert exp.todo() == {"a": ["x"]}


def test_a_lift_in_rates_is_at_most_one():
    result = sa.run(
        design(["fails", "passes"], 200, model=sa.Gaussian(), control="fails"), lambda arm, n: [arm == "passes"] * n
    )
    assert 0.9 < result.lift.low < result.lift.high == 1


def test_an_interval_without_an_end_is_valid_json():
    exp = sa.Experiment(design(["a", "b"], model=sa.Gaussian(), control="a", relative=True))
    exp.tell("a", [2.0, 2.0])
    exp.tell("b", [3.0, 3.0])
    assert exp.result().interval.high == math.inf
    assert json.loads(json.dumps(exp.result().to_dict(), allow_nan=False))["interval"]["high"] is None


def test_a_ratio_that_falls_short_is_put_into_words():
    exp = sa.Experiment(design(["a"], model=sa.Gaussian(), target=5, metric=sa.Metric("clicks", per="views")))
    exp.tell("a", {"clicks": [1, 2, 3], "views": [2, 3, 7]})
    assert type(exp.result().means["a"]) is float
    assert "below the target of 5" in str(exp.result())


def test_shares_are_the_rounds_as_issued():
    exp = sa.Experiment(design(["old", "a", "b", "c", "d"], 3000, control="old", rounds=4))
    before = exp.shares()
    told(exp, "old", exp.ask()["old"], 0)
    assert exp.shares() == before == pytest.approx({"old": 1 / 3, **dict.fromkeys("abcd", 1 / 6)}, abs=0.003)
    while exp.round < 4:
        for arm, n in exp.ask().items():
            if exp.round < 4:
                told(exp, arm, n, float(arm == "c"))
    assert list(exp.shares().items()) == [("old", 0.5), ("a", 0), ("b", 0), ("c", 0.5), ("d", 0)]


@pytest.mark.parametrize("direction", ["above", "below"])
def test_the_bound_of_one_arm_is_the_plain_one_sided_limit(direction):
    sign = 1 if direction == "above" else -1
    exp = sa.Experiment(design(["a"], 400, direction=direction, model=sa.Gaussian(2, prior_sd=math.inf)))
    exp.tell_summary("a", n=400, mean=sign, sd=2)
    assert exp.result().bound == pytest.approx(sign * stats.norm(1, 0.1).ppf(0.05))


def test_the_bound_of_a_rate_is_a_quantile_of_its_posterior():
    exp = sa.Experiment(design(["a"], 400, target=0.5, model=sa.Bernoulli()))
    exp.tell_summary("a", n=400, successes=360)
    bound = exp.result().bound
    assert stats.beta(360 + bound, 40 + 1 - bound).cdf(bound) == pytest.approx(0.05)


def test_every_arm_that_earns_a_certificate_is_listed():
    result = finish(sa.Experiment(design(5, 2000, rounds=1, false_rate=0.05)), **{"1": 0.2, "3": 0.3, "4": 0.1})
    assert result.passed == ("3", "1")
    assert 0 < result.bound == result.interval.low < result.arms[3].low


def test_finishing_early_at_a_lucky_moment_earns_nothing():
    for mean, certified in [(0.3, False), (0.6, True)]:
        exp = sa.Experiment(design(rounds=4, false_rate=0.05))
        for arm, n in exp.ask().items():
            told(exp, arm, n, mean * (arm == "a"))
        exp.finish()
        result = exp.result()
        assert (result.done, result.posterior_success, result.certified, exp.ask()) == (True, True, certified, {})
