"""Arms that join an experiment under way."""

import copy
import dataclasses
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from experiment.helpers import RULES, design, finish, grade_all, obey, told
from scipy import stats

import surearm as sa
from surearm.certificate.bars import horizon_bar
from surearm.experiment import exports, journal
from surearm.experiment.state import State

GOALS = [("any", rule) for rule in RULES]
GOALS += [("best", rule) for rule in ("race", "sh", "uniform", "thompson")]
GOALS += [("cheapest", rule) for rule in ("thrift", "htg")]
PACES = {
    "sequential": {"batch": 40},
    "rounds": {"rounds": 5},
    "early": {"stop_early": True, "batch": 40},
    "days": {"days": 10},
    "items": {"items": 300, "batch": 40},
    "costs": {"costs": {"a": 2, "b": 3, "old": 2}, "rounds": 6},
    "guardrail": {"guardrails": [sa.Guardrail("harm", 1, "below", fixed=True)], "rounds": 5},
}


def answer(exp, rng, means, seen):
    """Answer one request, and keep the values."""
    guarded, items = bool(exp.design.guardrails), exp.design.items and exp.todo()
    for arm, n in exp.ask().items():
        values = rng.normal(means.get(arm, 0), 1, n)
        seen.setdefault(arm, []).extend(values)
        columns = {"value": values, "harm": rng.normal(0, 1, n)} if guarded else values
        exp.tell(arm, columns, items=items[arm] if items else None)
    if exp.design.days:
        exp.advance()


def timeless(result):
    return dataclasses.replace(result, started=None, updated=None).to_dict()


def join_and_finish(goal, rule, pace, control):
    options = {"goal": goal, "rule": rule, "control": control, "within": 0.2 * (goal == "best"), "max_arms": 8}
    options |= PACES[pace] | ({"costs": {"a": 2, "b": 3, "old": 2}} if goal == "cheapest" else {})
    exp, rng, seen = (
        sa.Experiment(sa.Design(["a", "old", "b", "c", "d"], 6000, **options)),
        np.random.default_rng(0),
        {},
    )
    if rule == "uniform" and pace in ("sequential", "items"):
        exp.ask()
    else:
        answer(exp, rng, {}, seen)
    exp.add("good")
    answer(exp, rng, {"good": 1}, seen) if rule != "uniform" else exp.ask()
    if not exp.done and not exp.journal.state.run.last:
        exp.add("bad")
    while not exp.done:
        answer(exp, rng, {"good": 1, "bad": -1}, seen)
    result = exp.result()
    assert (result.arm, result.certified) == ("good", True)
    assert result.means == pytest.approx(
        {arm: np.mean(seen[arm]) for arm in seen} | dict.fromkeys(result.means.keys() - seen)
    )
    assert result.spent == sum(exp.design.price(arm) * len(values) for arm, values in seen.items()) <= 6010
    assert timeless(sa.Experiment.load(exp.export()).result()) == timeless(result)
    assert "good" in result.report()


@pytest.mark.slow
@pytest.mark.parametrize("pace", PACES)
@pytest.mark.parametrize(("goal", "rule"), GOALS)
def test_a_good_newcomer_is_certified(goal, rule, pace):
    if (goal, pace) != ("cheapest", "days"):
        for control in (None, "old"):
            join_and_finish(goal, rule, pace, control)


@pytest.mark.parametrize(("goal", "rule", "pace"), [("any", "htg", "days"), ("best", "race", "items")])
def test_a_good_newcomer_beats_the_control(goal, rule, pace):
    join_and_finish(goal, rule, pace, "old")


@pytest.mark.parametrize("rule", RULES)
def test_a_newcomer_gets_its_opening_though_another_leads(rule):
    exp = sa.Experiment(design(budget=1200, rule=rule, rounds=6))
    obey(exp, a=1)
    exp.add("new")
    assert finish(exp, a=1, new=-0.2).counts["new"] >= 1200 / 4 / 3


def test_other_processes_see_a_newcomer(start):
    exp = start(design(rounds=4, control="b"))
    obey(exp)
    other = exp.again()
    exp.add("new")
    other = other if exp.journal.stored else exp.again()
    told(other, "NEW", 5, 2.0)
    assert other.design.arms == exp.again().design.arms == ("a", "b", "c", "new")
    assert finish(other, new=2).arm == "new"
    assert [row["arm"] for row in exports.rows(other.export()) if row["kind"] == "join"] == ["new"]


def test_a_checkpoint_or_a_copy_carries_on_alike():
    exp = sa.Experiment(design(budget=2000, control="a", false_rate=0.05, rule="uniform", rounds=6))
    obey(exp, b=0.1)
    exp.add("new", cost=0.5)
    obey(exp, new=0.2)
    thawed, state = copy.deepcopy(exp), State(exp.journal.origin, None)
    journal.thaw(state, exp.journal.state.events, journal.freeze(exp.journal.state))
    thawed.journal.state = state
    assert timeless(finish(thawed, new=0.2)) == timeless(finish(exp, new=0.2))
    assert 1999 <= exp.result().spent <= 2000


def test_no_reader_changes_arm():
    exp, ids = sa.Experiment(design(budget=9000, control="a", days=9)), list(range(300))
    first = exp.assign(ids)
    exp.add("new")
    assert exp.assign(ids) == first
    exp.advance(day=1)
    assert "new" in exp.assign(ids)
    assert sa.Experiment.load(exp.export()).assign(ids, 1) == first


def test_a_campaign_goes_on_after_giving_up_and_keeps_the_controls_grades():
    rng = np.random.default_rng(0)
    grades = {arm: rng.normal(mean, 1, 100) for arm, mean in {"old": 0, "a": -1, "new": 1}.items()}
    exp = sa.Experiment(sa.Design(["old", "a"], 600, control="old", items=100, stop_early=True, max_arms=3))
    before, bar = grade_all(exp, grades), exp.bar
    assert (exp.done, exp.result().certified) == (True, False)
    exp.add("new")
    graded = [item for todo in before + grade_all(exp, grades) for item in todo.get("old", ())]
    assert len(graded) == len(set(graded))
    assert (exp.result().arm, exp.result().certified, exp.bar) == ("new", True, bar)


def test_an_arm_added_before_the_start_is_like_the_others():
    options = {"rule": "uniform", "rounds": 2, "false_rate": 0.05}
    exp, whole = sa.Experiment(design(["a", "b"], **options)), sa.Experiment(design(**options))
    exp.add("c")
    assert timeless(finish(exp, c=0.2)) == timeless(finish(whole, c=0.2))


@pytest.mark.parametrize(
    ("options", "rounds", "arm", "cost", "reason"),
    [
        ({}, 0, " A", 1, "already an arm 'a'"),
        ({}, 0, "", 1, "blank"),
        ({}, 0, "new", 0, "cost must"),
        ({"days": 5}, 0, "new", 2, "with days"),
        ({"max_arms": 3}, 0, "new", 1, "no room"),
        ({"rounds": 2}, 2, "new", 1, "last round"),
        (
            {"rule": "uniform", "rounds": 12},
            11,
            "new",
            1,
            "75 of the budget, where a fair trial of 1 new arm takes 150",
        ),
        ({"days": 9, "false_rate": 0.05}, 3, "new", 1, "only 6 more days"),
    ],
)
def test_refusals_give_the_reason_and_record_nothing(options, rounds, arm, cost, reason):
    exp = sa.Experiment(design(**options))
    for _ in range(rounds):
        obey(exp)
        exp.advance() if exp.design.days else None
    events = exp.journal.state.events
    with pytest.raises(sa.InputError, match=reason):
        exp.add(arm, cost)
    assert (exp.journal.state.events, len(exp.design.arms)) == (events, 3)


@pytest.mark.slow
def test_early_stopping_needs_room():
    with pytest.raises(sa.InputError, match="max_arms"):
        sa.Experiment(design(stop_early=True, false_rate=0.05, rounds=2)).add("new")


def test_a_verdict_that_was_asked_for_stands():
    exp = sa.Experiment(design(rounds=4))
    obey(exp)
    exp.finish()
    with pytest.raises(sa.InputError, match="verdict stands"):
        exp.add("new")


def test_a_newcomer_has_no_data_from_before_it_joined():
    exp = sa.Experiment(design(rounds=4))
    obey(exp)
    obey(exp)
    exp.add("new")
    with pytest.raises(sa.InputError, match="joined in round 2"):
        told(exp, "new", 5, 0, round=1)


def test_older_formats_take_arms_and_days(tmp_path):
    first, second = (shutil.copy(Path(__file__).with_name(f"format_{n}.db"), tmp_path) for n in (1, 2))
    with sa.Experiment.open(first, name="running") as exp:
        for each in (sa.Experiment.load(exp.export()), exp):
            each.add("new")
            assert finish(each, new=2).arm == "new"
    with sa.Experiment.open(second, name="days") as exp:
        arms = exp.assign(list("hijklmnop"), 2)
        exp.add("newer")
        exp.advance(day=2)
        assert (exp.shares()["newer"] > 0, exp.round, exp.assign(list("hijklmnop"), 2)) == (True, 3, arms)


@pytest.mark.parametrize("horizon", [0.2, 8, 80])
def test_chance_crosses_the_boundary_at_about_its_rate(horizon):
    t = np.geomspace(min(horizon, 1) / 50, horizon, 400)
    sums = (np.random.default_rng(0).normal(size=(10_000, 400)) * np.sqrt(np.diff(t, prepend=0))).cumsum(axis=1)
    crossed = (sums > horizon_bar(horizon, 0.05) * np.sqrt(1 + t)).any(axis=1).mean()
    assert 0.03 < crossed <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / 10_000)


def test_a_short_horizon_gives_the_reflection_principle():
    assert horizon_bar(1e-4, 0.01) / 1e-2 == pytest.approx(stats.norm.isf(0.005), rel=1e-3)


@pytest.mark.slow
def test_simulations_reserve_the_room():
    roomy = sa.Design(4, 2000, model=sa.Gaussian(1), stop_early=True, max_arms=20)
    null = sa.simulate(roomy, [0] * 4, reps=4000)
    assert null.bar == sa.Experiment(roomy).bar > sa.Experiment(roomy.replace(max_arms=8)).bar
    assert null.outcomes["certified"].mean() <= 0.05 * 4 / 20
