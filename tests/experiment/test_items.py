from collections import Counter

import numpy as np
import pytest
from experiment.helpers import PACES, RULES, assert_alike, grade_all
from scipy import stats

import surearm as sa
from surearm.experiment.measuring import Measuring

ARMS = ["good", "old", "same", "bad"]
LIFTS = [0.3, 0.0, 0.0, -0.3]


def design(budget=120, **options):
    return sa.Design(ARMS, budget, **{"control": "old", "items": 40, "false_rate": None, **options})


def grades(size=40, seed=0, level=0.0):
    """Items differ far more than arms do."""
    rng = np.random.default_rng(seed)
    ease = rng.normal(level, 2, size)
    return {arm: ease + rng.normal(lift, 0.7, size) for arm, lift in zip(ARMS, LIFTS, strict=True)}


def handed_out(requests):
    return {arm: [item for todo in requests for item in todo.get(arm, [])] for arm in ARMS}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("control", ["old", None])
def test_every_arm_walks_one_shuffle_and_the_run_ends(rule, control):
    for pace in PACES:
        for budget in (4, 61, 120, 5_000):
            exp = sa.Experiment(design(budget, rule=rule, control=control, **pace))
            given = handed_out(grade_all(exp, grades()))
            longest, result = max(given.values(), key=len), exp.result()
            assert all(items == longest[: len(items)] and items for items in given.values())
            assert len(set(longest)) == len(longest)
            assert result.counts == {arm: len(items) for arm, items in given.items()}
            assert result.done
            assert result.spent <= budget
            if control:
                assert result.counts["old"] == max(result.counts[arm] for arm in exp.design.contenders)
            if not pace:
                assert result.spent >= min(budget - 1, 160)


def test_the_shuffle_follows_the_seed_and_not_the_order_of_the_file():
    first, same, other = (sa.Experiment(design(400, items=4_000, rounds=1, seed=s)).todo()["old"] for s in (1, 1, 2))
    assert first == same != other
    assert stats.kstest(np.array(first) / 4_000, "uniform").pvalue > 0.001


def test_the_last_tell_ends_it_when_the_items_run_out():
    exp = sa.Experiment(design(5_000, rule="uniform"))
    grade_all(exp, grades(), rounds=1)
    assert exp.done


def test_nothing_is_asked_once_the_last_arm_with_items_is_dropped():
    exp = sa.Experiment(design(5_000, control=None))
    exp.ask()
    for arm in ARMS[:3]:
        exp.tell(arm, grades()[arm], items=range(40))
    exp.drop("bad")
    assert exp.ask() == {}
    assert exp.done


@pytest.mark.parametrize("direction", ["above", "below"])
@pytest.mark.parametrize("level", [20, -20])
@pytest.mark.parametrize("relative", [False, True])
def test_a_pair_is_judged_as_its_difference(direction, level, relative):
    values, sign = grades(300, level=level), 1 if direction == "above" else -1
    options = {"direction": direction, "relative": relative, "target": 0.005 if relative else 0.1}
    exp = sa.Experiment(design(1_200, items=300, rounds=1, **options))
    grade_all(exp, values)
    result, best = exp.result(), "good" if sign > 0 else "bad"
    gaps = sign * (values[best] - values["old"])
    test = stats.ttest_1samp(gaps - (0.005 * np.abs(values["old"]) if relative else 0.1), 0)
    assert result.arm == best
    assert result.score == pytest.approx(test.statistic, rel=0.06)
    assert (result.lift.low, result.lift.high) == pytest.approx(stats.ttest_1samp(gaps, 0).confidence_interval(), 1e-3)
    assert result.means[best] == pytest.approx(values[best].mean())


@pytest.mark.parametrize("offset", [0, 0.1])
def test_pairs_that_nearly_always_differ_alike_earn_no_false_certificate(offset):
    """An arm is ahead of what it needs by 0.04, but for one item in 25, where it loses all of that."""
    rng, old = np.random.default_rng(0), np.tile([1, 0.5, 0, 1, 1], 100)
    logged = {arm: old + offset * (arm != "old") for arm in ARMS}
    for arm in ("good", "same", "bad"):
        logged[arm][rng.choice(np.flatnonzero(old == 1), 20, replace=False)] -= 1
    small, certified = design(100, items=25, target=offset - 0.04, rounds=1, false_rate=0.05), []
    for _ in range(40):
        exp, picked = sa.Experiment(small), rng.integers(500, size=25)
        grade_all(exp, {arm: values[picked] for arm, values in logged.items()})
        certified.append(exp.result().certified)
    assert np.mean(certified) <= 0.05
    assert sa.replay(small, logged, 1_000).certified.value <= 0.05


def test_the_order_of_tells_within_a_round_changes_nothing():
    one, other, values = sa.Experiment(design()), sa.Experiment(design()), grades()
    grade_all(one, values)
    while todo := other.todo():
        for arm in reversed(todo):
            for item in reversed(todo[arm]):
                other.tell(arm, values[arm][item], items=item)
    assert other.result().counts == one.result().counts
    assert other.result().score == pytest.approx(one.result().score)


def test_a_control_with_grades_at_hand_is_asked_only_for_what_it_lacks():
    exp, values = sa.Experiment(design(90, costs={"old": 0})), grades()
    exp.tell("old", values["old"][::2], items=range(0, 40, 2))
    given = handed_out(grade_all(exp, values))
    assert sorted(given.pop("old")) == sorted({item for items in given.values() for item in items if item % 2})
    assert exp.result().spent == sum(map(len, given.values())) == 90


def test_an_item_is_told_once_and_its_epochs_are_one_observation():
    exp = sa.Experiment(design(items=["x", "y", "01"]))
    exp.tell("good", [1, 0, 0, 4], items=["x", "x", "x", "01"])
    for items, message in ((["x"], "already has item 'x'"), (["1"], "unknown item"), (["y", "y"], "1 values for 2")):
        with pytest.raises(sa.InputError, match=message):
            exp.tell("good", [1], items=items)
    assert (exp.result().counts["good"], exp.result().means["good"]) == (2, pytest.approx((1 / 3 + 4) / 2))


def test_retracted_items_are_asked_for_again():
    exp, values = sa.Experiment(design()), grades()
    first = exp.todo()
    exp.retract(exp.tell("old", values["old"][first["old"]], items=first["old"]).key)
    assert exp.todo() == first


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("control", ["old", None])
def test_a_failure_costs_its_item_and_no_other(rule, control):
    exp, values = sa.Experiment(design(5_000, items=12, rule=rule, control=control)), grades(12)
    broken, asked = {("good", 3), ("old", 5), *(("bad", item) for item in range(12))}, Counter()
    while todo := exp.todo():
        arm, (item, *_) = next(iter(todo.items()))
        asked[arm, item] += 1
        if (arm, item) in broken:
            Measuring(exp).record_failure(exp.round, arm, 1, "no answer", items=[item])
        else:
            exp.tell(arm, values[arm][item], items=item)
    assert exp.done
    assert set(asked.values()) == {1}
    assert all((arm, item) in asked for arm in ARMS for item in range(12) if item != 5)


def test_reopening_and_loading_change_no_request(start):
    options = {"rule": "optimistic", "batch": 8, "items": 30, "costs": {"good": 0.7, "old": 0.1}}
    whole, exp, values = sa.Experiment(design(70, **options)), start(design(70, **options)), grades()
    expected = grade_all(whole, values)
    requests = grade_all(exp, values, rounds=3)
    reopened = exp.again()
    requests += grade_all(reopened, values, rounds=3)
    loaded = sa.Experiment.load(reopened.export())
    assert requests + grade_all(loaded, values) == expected
    assert loaded.result().arms == whole.result().arms


@pytest.mark.parametrize(
    "options",
    [
        {"rule": "optimistic", "stop_early": True, "batch": 24, "false_rate": 0.2},
        {"rounds": 3, "direction": "below", "relative": True, "target": 0.01},
        {"rounds": 2, "control": None, "target": 9.7},
    ],
)
def test_replay_agrees_with_live_runs(options):
    logged, rng, results = grades(500, level=10), np.random.default_rng(1), []
    for _ in range(100):
        exp, picked = sa.Experiment(design(150, items=60, **options)), rng.integers(500, size=60)
        grade_all(exp, {arm: values[picked] for arm, values in logged.items()})
        results.append(exp.result())
    assert_alike(results, sa.replay(exp.design, logged, 2_000))


@pytest.mark.parametrize("direction", ["above", "below"])
def test_simulated_pairs_of_passes_agree_with_replayed_ones(direction):
    passes = {"good": (np.arange(100) >= 5) & (np.arange(100) < 65), "old": np.arange(100) < 50}
    logged = {arm: 1.0 * (values == (direction == "above")) for arm, values in passes.items()}
    options = {"model": sa.Bernoulli(), "direction": direction, "relative": True, "target": 0.04, "rounds": 1}
    two = design(400, items=1_000, **options).replace(arms=list(logged))
    means, correlation = [values.mean() for values in logged.values()], np.corrcoef(*logged.values())[0, 1]
    simulated = sa.simulate(two, means, 4_000, correlation=correlation).certified.value
    assert 0.2 < simulated == pytest.approx(sa.replay(two, logged, 4_000).certified.value, abs=0.045)
