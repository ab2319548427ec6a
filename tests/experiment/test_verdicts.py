"""What a result makes of the values told."""

import copy
import math
import pickle
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from experiment.helpers import design, events, finish, obey, told
from scipy.stats import skew

import surearm as sa
from surearm.report.warnings import mismatch


def result_of(plan, **values):
    exp = sa.Experiment(plan)
    for arm, each in values.items():
        exp.tell(arm, each)
    return exp.result()


def test_an_experiment_without_data_prints():
    result = sa.Experiment(design()).result()
    assert (result.arm, result.certified, result.spent, result.means["a"]) == (None, False, 0, None)
    assert "there are no data" in str(result)


def test_an_experiment_with_only_a_dropped_arms_data_says_so():
    exp = sa.Experiment(design())
    exp.tell("a", [1, 2])
    exp.drop("a")
    assert "only dropped arms have data" in str(exp.result())


def test_the_probability_is_the_papers():
    assert result_of(design(), a=[1, 2, 3]).probability == pytest.approx(NormalDist().cdf(6 / 2))


def test_no_spread_gives_no_certainty():
    exp = sa.Experiment(design(["A", "B", "C"], model=sa.Gaussian(), rounds=1))
    for arm, values in {"A": [5], "B": [], "C": [1, 1, 1]}.items():
        exp.tell(arm, values)
    exp.advance()
    result = exp.result()
    assert (result.done, result.certified, result.probability) == (True, False, pytest.approx(2 / 3))


def test_no_successes_do_not_beat_a_small_rate():
    assert result_of(design(model=sa.Bernoulli(), target=0.001), a=[0] * 20).probability < 0.05


def test_a_negative_control():
    result = result_of(design(control="c", target=1), a=[-5] * 9, c=[-10] * 9)
    assert (result.arm, result.posterior_success, result.lift.value) == ("a", True, 5)


@pytest.mark.parametrize("model", [sa.Gaussian(sigma=1), sa.Gaussian()])
def test_the_origin_does_not_matter(model):
    far = result_of(design(target=1e9, model=model), a=1e9 + np.array([1, 2, 3]))
    assert far.probability == pytest.approx(result_of(design(model=model), a=[1, 2, 3]).probability, abs=1e-12)


def test_scores_rank_where_probabilities_round_to_one():
    result = result_of(design(), a=[6] * 3, b=[80 / 3] * 3)
    assert (result.arm, result.score) == ("b", pytest.approx(40))


def test_a_round_without_the_control_is_no_evidence():
    exp = sa.Experiment(design(["A", "control"], 900, control="control", rounds=3))
    told(exp, "A", 100, 0)
    told(exp, "control", 100, 0)
    exp.advance()
    told(exp, "A", 300, 1)
    assert (exp.result().round, exp.result().score) == (2, 0)


def test_names_match_loosely_only_where_one_fits():
    exp = sa.Experiment(design(["Blue", "red", "RED", 0]))
    exp.tell(" blue ", 1)
    exp.tell("RED", 1)
    exp.tell(0.0, 1)
    exp.tell(np.int64(0), 1)
    assert exp.result().counts == {"Blue": 1, "red": 0, "RED": 1, "0": 2}
    with pytest.raises(sa.InputError, match="nearest known name is 'Blue'"):
        exp.tell("Bleu", 1)
    with pytest.raises(sa.InputError, match="could be any of"):
        exp.tell("Red", 1)


@pytest.mark.parametrize(
    "values", [1, True, np.float32(1), np.array(1.0), [1], (1,), np.ones(1), iter([1]), pd.Series([1], index=[7])]
)
def test_one_value_in_any_wrapping(values):
    assert result_of(design(), a=values).means["a"] == 1


def test_a_masked_value_is_refused():
    with pytest.raises(sa.InputError, match="arm 'a'"):
        result_of(design(), a=np.ma.array([1.0], mask=[True]))


@pytest.mark.parametrize("values", [0.5, [0, 1, 2]])
def test_bernoulli_takes_only_0_and_1(values):
    with pytest.raises(sa.InputError, match="0 or 1"):
        result_of(design(model=sa.Bernoulli(), target=0.5), a=values)


@pytest.mark.parametrize("key", ["", "auto:3", "k" * 201, 1.5, ["k"]])
def test_bad_keys(key):
    with pytest.raises(sa.InputError, match="a key is"):
        sa.Experiment(design()).tell("a", 1, key=key)


@pytest.mark.parametrize(
    ("summary", "column"),
    [
        ({"n": 5, "successes": 6}, "successes"),
        ({"n": -1, "mean": 0, "sd": 1}, "n must"),
        ({"n": 2.5, "mean": 0, "sd": 1}, "n must"),
        ({"n": 5, "mean": 0, "sd": -1}, "sd"),
        ({"n": 5, "mean": math.nan, "sd": 1}, "mean"),
        ({"n": 5, "mean": 0}, "needs sd"),
        ({"n": 5, "mean": 0, "successes": 1}, "either"),
        ({"n": 10**13, "mean": 0, "sd": 1}, "limit"),
    ],
)
def test_bad_summaries(summary, column):
    exp = sa.Experiment(design(model=sa.Gaussian()))
    with pytest.raises(sa.InputError, match=f"arm 'b'.*{column}"):
        exp.tell_summary("b", **summary)
    assert exp.export()["log"] == []


@pytest.mark.parametrize("control", [None, "c"])
@pytest.mark.parametrize("direction", ["above", "below"])
@pytest.mark.parametrize("model", [sa.Gaussian(sigma=2), sa.Gaussian(), sa.Bernoulli()])
def test_summaries_equal_their_values(model, direction, control):
    rng = np.random.default_rng(0)
    plan = design(model=model, direction=direction, control=control, rounds=3, target=0 if control else 0.5)
    raw, summarised = sa.Experiment(plan), sa.Experiment(plan)
    while owed := raw.ask():
        assert summarised.ask() == owed
        for arm, n in owed.items():
            values = rng.integers(2, size=n) if model.binary else rng.lognormal(size=n) - 1.15
            raw.tell(arm, values)
            if model.binary:
                summarised.tell_summary(arm, n=n, successes=values.sum())
            else:
                shape = {} if model.sigma else {"skew": skew(values)}
                summarised.tell_summary(arm, n=n, mean=values.mean(), sd=values.std(ddof=1), **shape)
    assert [row.score for row in summarised.result().arms] == pytest.approx([row.score for row in raw.result().arms])


def test_a_summary_without_skew_is_judged_cautiously():
    with_skew, without = (sa.Experiment(design(model=sa.Gaussian())) for _ in range(2))
    told(with_skew, "a", 50, 0.5)
    without.tell_summary("a", n=50, mean=0.5, sd=1)
    assert without.result().score < with_skew.result().score
    assert "gave no skew" in without.result().warnings[-1]


@pytest.mark.parametrize("model", [sa.Gaussian(sigma=1), sa.Gaussian()])
def test_the_order_of_tells_does_not_change_the_next_round(model):
    rng = np.random.default_rng(1)
    forward, backward = (sa.Experiment(design(9, 900, model=model, rounds=6)) for _ in range(2))
    while owed := forward.ask():
        assert backward.ask() == owed
        values = {arm: rng.normal(size=n) for arm, n in owed.items()}
        for arm in owed:
            forward.tell(arm, values[arm])
        for arm in reversed(owed):
            for piece in np.array_split(values[arm][::-1], 3):
                backward.tell(arm, piece)
    assert backward.result().arm == forward.result().arm


@pytest.mark.parametrize("arms", [1, 2, 5, 33])
def test_exactly_the_budget_is_spent(arms):
    cut = design(arms, None).least_budget
    assert cut == 3 * arms * (1 + math.ceil(math.log2(arms)))
    for budget in (arms, cut - 1, cut):
        exp = sa.Experiment(design(arms, budget))
        first = sum(exp.ask().values())
        assert first == (budget // 3 if budget == cut else budget)
        assert finish(exp).spent == budget


@pytest.mark.parametrize(
    ("counts", "warned"), [((0, 100, 100), True), ((100, 100, 100), False), ((95, 108, 99), False)]
)
def test_sample_ratio(counts, warned):
    exp = sa.Experiment(design(rounds=3))
    for arm, n in zip("abc", counts, strict=True):
        told(exp, arm, n, 0)
    assert any("Sample-ratio" in each and "'a'" in each for each in exp.result().warnings) == warned
    exp.advance()
    assert any("Sample-ratio" in each for each in exp.result().warnings) == warned


def test_unequal_shares_that_were_asked_for_are_no_mismatch():
    exp = sa.Experiment(design(["control", *map(str, range(16))], 2880, control="control", rounds=3))
    assert exp.ask()["control"] == 4 * exp.ask()["0"] == 2880 / 3 / 5
    obey(exp)
    exp.advance()
    assert mismatch("", {"a": (50, 50), "b": (50, 50), "c": (200, 200)}, closed=True) == []
    assert exp.result().warnings == ()


@pytest.mark.parametrize("model", [sa.Gaussian(sigma=1), sa.Gaussian()])
@pytest.mark.parametrize(("means", "flagged"), [((0, 0.5, 1), True), ((1, 0.5, 0), True), ((0.45, 0.55, 0.5), False)])
def test_drift_is_flagged(model, means, flagged):
    exp = sa.Experiment(design(["a"], rounds=3, rule="uniform", model=model))
    for mean in means:
        obey(exp, a=mean)
    assert any("drifts" in warning for warning in exp.result().warnings) == flagged


@pytest.mark.parametrize(("mean", "certified"), [(0.5, False), (5, True)])
def test_a_contradicted_sigma_is_named_and_no_certificate_rests_on_it(mean, certified):
    result = result_of(design(["a"], 100, rounds=1, false_rate=0.05), a=[mean - 7, mean + 7] * 50)
    assert (result.done, result.posterior_success, result.certified) == (True, True, certified)
    assert "contradict sigma = 1: their standard deviation is about 7.04" in " ".join(str(result).split())


@pytest.mark.parametrize("options", [{}, {"control": "a", "target": 0.1}, {"rounds": 3}, {"stop_early": True}])
def test_single_values_are_logged_as_any_other_tell(options):
    plan, rng = design(budget=120, **{"target": 3, "direction": "below", **options}), np.random.default_rng(0)
    single, general = sa.Experiment(plan), sa.Experiment(plan)
    while (owed := single.ask()) | general.ask():
        assert general.ask() == owed
        arm, value = next(iter(owed)), rng.normal(3)
        assert single.tell(arm, value) == general.tell(arm, iter([value]))
    assert single.result().to_dict() == general.result().to_dict()
    ours, theirs = ([{**event, "time": 0} for event in exp.export()["log"]] for exp in (single, general))
    assert ours == theirs


def test_an_experiment_in_memory_can_be_copied(tmp_path):
    exp = sa.Experiment(design(rounds=3))
    obey(exp, a=1)
    for twin in (copy.deepcopy(exp), pickle.loads(pickle.dumps(exp))):
        assert finish(twin, a=1).spent == 900
    assert (exp.result().spent, len(events(exp, "round"))) == (300, 1)
    with sa.Experiment.create(tmp_path / "exp.db", design()) as stored, pytest.raises(TypeError, match="open it"):
        pickle.dumps(stored)


def test_a_url_in_the_wrong_place_keeps_its_password():
    for misuse in (sa.Experiment, sa.Experiment.load):
        with pytest.raises(sa.InputError) as caught:
            misuse("postgresql://me:hunter2@host/db")
        assert "hunter2" not in str(caught.value)
