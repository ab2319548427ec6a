"""The goal "best", through each interface."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surearm as sa
from benchmarks.shapes import quantiles
from surearm.report import headline
from surearm.rules import all_rules

LIMIT = 0.06
MEANS = {"a": 0.0, "b": 1.0, "c": 0.6, "d": -1.0}
PACES = [{"batch": 8, "stop_early": True}, {"rounds": 4}, {"days": 7}, {"items": 500, "rounds": 5}, {"rounds": 1}]


def best(arms=tuple(MEANS), budget=2_000, **options):
    return sa.Design(arms, budget, **{"goal": "best", "within": 0.1, **options})


def sampler(means, seed=0):
    rng = np.random.default_rng(seed)
    return lambda arm, n: rng.normal(means[arm], 1, n)


def summaries(n, **means):
    return pd.DataFrame({"arm": list(means), "n": n, "mean": list(means.values()), "sd": 1, "skew": 0})


@pytest.mark.parametrize("question", [{}, {"target": 0.5}, {"control": "a"}], ids=str)
@pytest.mark.parametrize("pace", PACES, ids=str)
def test_the_best_arm_is_certified(pace, question):
    noise = sampler(MEANS)
    result = sa.run(best(**pace, **question), (lambda arm, item: noise(arm, None)) if "items" in pace else noise)
    assert (result.arm, result.certified, result.passed) == ("b", True, ("b",))
    assert result.behind <= 0.1
    assert "d" not in result.contenders
    assert result.gaps["d"].low < 2 < result.gaps["d"].high


def test_the_best_arm_must_also_beat_the_target():
    result = sa.run(best(target=1.5, rounds=3), sampler(MEANS))
    assert (result.arm, result.decision) == ("b", "rejected")


def test_an_arm_that_breaks_a_guardrail_is_no_rival():
    noise, sizes = sampler(MEANS), sampler({"a": 0, "b": 3, "c": 0, "d": 0})
    design = best(rounds=5, guardrails=[sa.Guardrail("size", 1, "below")])
    result = sa.run(design, lambda arm, n: {"value": noise(arm, n), "size": sizes(arm, n)})
    assert (result.arm, result.certified) == ("c", True)
    assert "of those that keep to the guardrail" in result.verdict


def test_a_leader_that_may_break_a_guardrail_rules_out_no_other():
    frame = pd.DataFrame({"arm": ["a", "b"] * 200, "value": [9, 0, 8, 1] * 100, "size": [0, 0, 1.99, 1] * 100})
    assert sa.analyze(frame, guardrails=[sa.Guardrail("size", 1, "below")]).contenders == ("a", "b")


def test_two_arms_are_behind_by_the_usual_interval():
    result = sa.analyze(summaries(20_000, a=0.01, b=0))
    assert (result.design.goal, result.certified, result.contenders) == ("best", False, ("a", "b"))
    assert result.behind == pytest.approx(1.96 * 0.01 - 0.01, rel=0.02)
    assert [result.gaps["b"].low, result.gaps["b"].high] == pytest.approx([-0.0096, 0.0296], abs=2e-4)
    assert result.more_needed == pytest.approx(20_000 * (1.96**2 - 1), rel=0.02)
    assert headline.upshot(result) == "'a' is at most 0.0097 behind the best."
    for factor in (0.98, 1.02):
        assert sa.analyze(summaries(20_000, a=0.01, b=0), within=factor * result.behind).certified == (factor > 1)


def test_a_relative_gap_is_a_share_of_the_best_mean():
    frame = summaries(10**6, a=100, b=104, c=120)
    design = best(3, 300, direction="below", relative=True, within=0.05, rounds=1)
    assert sa.analyze(frame, direction="below", relative=True).gaps["c"].value == pytest.approx(20 / 120)
    outcomes = sa.simulate(design, [100, 104.9, 105.1], 2_000, sigma=30).outcomes
    assert set(outcomes["arm"][outcomes["good"]]) == {0, 1}


def test_a_share_of_a_mean_that_may_be_0_is_no_bound():
    frame = summaries(30, a=0.1, b=0.05)
    assert sa.analyze(frame, relative=True).behind is None
    assert sa.analyze(frame, control="b", relative=True).bound is None


@pytest.mark.parametrize("rule", all_rules("best"))
def test_every_rule_sees_each_rival_on_every_weekday(rule):
    assert sa.simulate(best(5, days=7, rule=rule), [0, 2, 4, 6, 8], 200).certified_true.value == 1


def test_no_more_data_help_a_leader_that_falls_short():
    result = sa.analyze(summaries(200, a=1, b=1.05), goal="best", within=0.1, target=5)
    assert (result.decision, result.more_needed) == ("rejected", None)


@pytest.mark.parametrize("lead", np.linspace(0.1, 0.5, 9))
def test_no_contender_is_left_just_when_the_leader_is_not_behind(lead):
    result = sa.analyze(summaries(200, a=lead, **dict.fromkeys("bcdefgh", 0)))
    assert (result.behind == 0) == (result.contenders == ("a",)) == result.certified


def test_a_broken_guardrail_outweighs_any_lead():
    noise = np.random.default_rng(0).normal(size=(2, 200))
    frame = pd.DataFrame(
        {"arm": ["a", "b"] * 100, "value": [5, 3] * 100 + 1e-10 * noise[0], "size": [3, -3] * 100 + noise[1]}
    )
    result = sa.analyze(frame, guardrails=[sa.Guardrail("size", 0, "below")])
    assert (result.arm, result.certified) == ("b", True)


def test_arms_that_share_no_round_are_not_ruled_out():
    exp = sa.Experiment(best(["a", "b", "c"], rounds=4))
    assert "ruled out" not in str(exp.result())
    for arm, mean in {"a": 0, "b": 2, "c": 4}.items():
        exp.ask()
        exp.tell_summary(arm, n=100, mean=mean, sd=1, skew=0)
        exp.advance()
    result = exp.result()
    assert (result.arm, set(result.contenders), result.behind) == ("c", {"a", "b", "c"}, None)
    assert "beside 'c', in the same rounds" in " ".join(str(result).split())


def test_a_change_that_all_arms_share_cancels():
    rng, calls = np.random.default_rng(0), iter(range(10**6))
    design = best(budget=1_200, batch=4, stop_early=True, direction="below")
    result = sa.run(design, lambda arm, n: [MEANS[arm] - next(calls) / 200 + rng.normal() for _ in range(n)])
    assert (result.arm, result.certified) == ("d", True)


def test_the_run_ends_once_more_grades_cannot_help():
    grades = {"a": np.arange(100) % 2, "b": np.arange(100) % 4 > 1, "c": np.zeros(100)}
    result = sa.run(best(grades, 10_000, items=100, within=0.01, batch=8), lambda arm, items: grades[arm][items])
    assert (result.done, result.certified, set(result.contenders)) == (True, False, {"a", "b"})
    assert result.counts["a"] == result.counts["b"] == 100
    assert "The test set has only 100" in " ".join(str(result).split())


def test_a_stored_race_gives_the_same_verdict(tmp_path):
    design, noise = best(rounds=4), sampler(MEANS)
    sa.Experiment.create(tmp_path / "race.db", design).close()
    for _ in range(4):
        with sa.Experiment.open(tmp_path / "race.db") as exp:
            for arm, n in exp.ask().items():
                exp.tell(arm, noise(arm, n))
            result, exported = exp.result(), exp.export()
    assert (result.design, result.arm, result.certified) == (design, "b", True)
    assert sa.Experiment.load(exported).result().to_dict() == result.to_dict()


SHAPES = {
    "normal": (quantiles(stats.norm()), 0.15, "above"),
    "rare rates": (np.arange(10_000) < 100, 0.01, "above"),
    "long tails": (quantiles(stats.lognorm(1)), 0.3, "below"),
}


@pytest.mark.parametrize("rule", all_rules("best"))
@pytest.mark.parametrize("close", [1, 7])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow
def test_false_certificates_with_rivals_just_too_far_behind(shape, close, rule):
    values, gap, direction = SHAPES[shape]
    steps = [0] + [1] * close + [4] * (7 - close)
    data = {str(i): values + gap * step * (1 if direction == "below" else -1) for i, step in enumerate(steps)}
    if shape == "rare rates":
        data = {str(i): np.arange(10_000) < max(0, 200 - 100 * step) for i, step in enumerate(steps)}
    design = best(8, 2_000, within=0.999 * gap, direction=direction, rule=rule, rounds=8, stop_early=True)
    assert sa.replay(design, data, 2_000).certified_false.value <= LIMIT


@pytest.mark.slow
def test_a_race_spends_under_half_of_an_even_split_that_stops_early():
    design = best(16, 20_000, stop_early=True, rounds=40, model=sa.Gaussian(1))
    found = sa.compare(design, np.linspace(0, -2, 16), ["race", "uniform"], 300)
    assert found["race"].certified_true.value > 0.95
    assert found["race"].mean_spend < found["uniform"].mean_spend / 2


@pytest.mark.slow
def test_2000_arms():
    means = {str(i): 0.0 for i in range(2_000)} | {"1234": 2.0}
    result = sa.run(best(2_000, 100_000, rounds=6), sampler(means))
    assert (result.arm, result.certified) == ("1234", True)


def test_a_plan_reaches_its_chance():
    plan = sa.plan(best(5, None, model=sa.Gaussian(1), rounds=4), effect=0.5, reps=2_000)
    assert plan.rule == "race"
    assert sa.simulate(plan.design, [0.5, 0, 0, 0, 0], 4_000, seed=1).certified_true.value == pytest.approx(
        0.9, abs=0.03
    )


def test_the_report_shows_the_race():
    result = sa.run(best(batch=8, stop_early=True), sampler(MEANS))
    charts = {chart.title: chart for chart in result._document().charts}
    assert [row.estimate.value for row in charts["Arms"].rows] == [0, *(result.gaps[arm].value for arm in "cad")]
    assert {series.label for series in charts["The race"].series} == set(MEANS)
    (field,) = charts["When arms fell out"].series
    assert list(field.y) == sorted(field.y, reverse=True)
    assert field.y[0] == 4 > field.y[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "fastest"}, "goal must be one of"),
        ({"goal": "any"}, "needs goal='best'"),
        ({"within": -1}, "not negative"),
        ({"within": 2, "model": sa.Bernoulli()}, "0.02 for 2 points"),
        ({"within": 5, "relative": True}, "0.05 for 5%"),
        ({"rule": "htg"}, "does not seek the goal"),
        ({"goal": "cheapest", "within": 0}, "needs each arm's price"),
    ],
)
def test_options_that_make_no_sense(options, message):
    with pytest.raises(sa.InputError, match=message):
        best(**options)


@pytest.mark.parametrize("items", [None, 50])
def test_a_leader_that_is_told_before_the_control_has_no_bound_yet(items):
    exp = sa.Experiment(sa.Design(["a", "b", "old"], 900, control="old", goal="best", items=items, false_rate=None))
    for arm, values in {"a": [3, 4, 5], "b": [0, 1, 3]}.items():
        exp.tell(arm, values, items=items and [0, 1, 2])
    result = exp.result()
    assert (result.arm, result.bound, result.certified) == ("a", None, False)
    assert "old" in str(result)
    assert "old" in result.report()


@pytest.mark.parametrize("n", [3, 10, 37, 200])
def test_a_rival_without_errors_leaves_a_relative_gap_open(n):
    options = {"model": sa.Bernoulli(), "direction": "below", "relative": True, "rounds": 1}
    exp = sa.Experiment(best(["a", "b"], 2 * n, **options))
    for arm in "ab":
        exp.tell_summary(arm, n=n, successes=0)
    assert (exp.result().behind, exp.result().contenders) == (None, ("a", "b"))
