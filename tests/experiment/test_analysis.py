"""`analyze`, against closed forms."""

import bisect
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surearm as sa


def ends(estimate):
    return estimate.value, estimate.low, estimate.high


def welch(new, old):
    return new.mean() - old.mean(), *stats.ttest_ind(new, old, equal_var=False).confidence_interval()


def summaries(counts, **columns):
    return pd.DataFrame({"arm": range(len(counts)), "n": counts, **columns})


@pytest.fixture
def users():
    rng = np.random.default_rng(0)
    arm = rng.choice(["old", "new"], 3000, p=[0.7, 0.3])
    before, visits = rng.gamma(2, 5, 3000), 1 + rng.poisson(2, 3000)
    spend = before + rng.normal(visits + 0.9 * (arm == "new"), 3)
    return pd.DataFrame({"arm": arm, "spend": spend, "before": before, "sessions": visits})


def by_arm(frame, values):
    return values[frame.arm == "new"], values[frame.arm == "old"]


def test_lifts_are_welchs_and_the_delta_methods(users):
    result, (new, old) = sa.analyze(users, metric="spend", control="old", count=""), by_arm(users, users.spend)
    assert ends(result.lift) == pytest.approx(welch(new, old))
    ratio, reach = new.mean() / old.mean(), 1.961 * math.hypot(new.sem() / new.mean(), old.sem() / old.mean())
    expected = [ratio * math.exp(side * reach) - 1 for side in (0, -1, 1)]
    assert ends(result.relative_lift) == pytest.approx(expected, abs=1e-4)
    assert (result.warnings, result.design.budget, result.spent) == ((), None, 3000)


def test_a_ratio_is_linearised(users):
    totals = users.groupby("arm")[["spend", "sessions"]].transform("mean")
    ratio = totals.spend / totals.sessions
    linear = ratio + (users.spend - ratio * users.sessions) / totals.sessions
    result = sa.analyze(users, metric="spend", per="sessions", control="old", count="")
    assert ends(result.lift) == pytest.approx(welch(*by_arm(users, linear)))


def test_a_covariate_is_regressed_out(users):
    adjusted = users.spend - np.polyfit(users.before, users.spend, 1)[0] * users.before
    result = sa.analyze(users, metric="spend", covariates="before", control="old", count="")
    assert ends(result.lift) == pytest.approx(welch(*by_arm(users, adjusted)), abs=1e-3)
    assert result.certified


def test_items_are_paired():
    rng = np.random.default_rng(0)
    old = rng.normal(0, 5, 200)
    new = old + rng.normal(0.4, 1, 200)
    frame = pd.DataFrame({"arm": ["old"] * 200 + ["new"] * 200, "case": [*range(200)] * 2, "value": [*old, *new]})
    result = sa.analyze(frame.sample(frac=1, random_state=0), control="old", item="case")
    assert ends(result.lift) == pytest.approx(((new - old).mean(), *stats.ttest_rel(new, old).confidence_interval()))
    assert (result.certified, sa.analyze(frame, control="old").certified) == (True, False)


@pytest.mark.parametrize(
    ("options", "mean", "binary"),
    [({}, 0.5, True), ({"model": sa.Gaussian()}, 1, False), ({"per": "one"}, 2 / 3, False)],
)
def test_a_user_converts_once_unless_the_metric_is_a_count(options, mean, binary):
    frame = pd.DataFrame({"arm": "a", "id": [1, 1, 2], "value": [1, 1, 0], "one": 1})
    result = sa.analyze(frame, user="id", target=0.2, **options)
    assert (result.counts["a"], result.means["a"], result.design.model.binary) == (2, pytest.approx(mean), binary)


def test_values_of_0_and_1_are_no_rates_against_a_limit_of_5():
    frame = pd.DataFrame({"arm": "a", "value": [0, 1] * 50, "errors": [0, 0, 0, 1] * 25})
    result = sa.analyze(frame, target=0.2, guardrails=[sa.Guardrail("errors", 5, "below")])
    assert (result.certified, [each.model.binary for each in result.design.demands]) == (True, [True, False])


def test_only_the_last_running_totals_count():
    rows = [(2, "old", 2000, 100), (1, "old", 900, 30), (1, "new", 1000, 70), (2, "new", 2100, 126)]
    frame = pd.DataFrame(rows, columns=["day", "arm", "n", "successes"])
    result = sa.analyze(frame, control="old", round_column="day", cumulative=True)
    assert (result.counts, result.means) == ({"old": 2000, "new": 2100}, {"old": 0.05, "new": 0.06})
    with pytest.raises(sa.InputError, match="no running totals"):
        sa.analyze(frame.assign(day=3 - frame.day), control="old", round_column="day", cumulative=True)


def test_named_rounds_are_compared_within_themselves():
    rows = [(1, "old", 9000, 180), (1, "new", 1000, 20), (2, "old", 5000, 400), (2, "new", 5000, 400)]
    result = sa.analyze(pd.DataFrame(rows, columns=["day", "arm", "n", "successes"]), control="old", round_column="day")
    assert (result.lift.value, result.warnings) == (pytest.approx(0), ())


@pytest.mark.parametrize("control", [None, 10, 100, 3000])
def test_the_bar_is_what_the_largest_chance_score_exceeds_at_the_false_rate(control):
    counts, rng = np.array([50, 400] * 20), np.random.default_rng(0)
    means = rng.normal(size=(100_000, 41)) / np.sqrt([*counts, control or math.inf])
    sizes = 1 / (1 / counts + 1 / (control or math.inf))
    scores = (means[:, :-1] - means[:, -1:]) * sizes / np.sqrt(sizes + 1)
    frame = summaries([*counts, control] if control else counts, mean=0.0)
    bar = sa.analyze(frame, control=control and 40, model=sa.Gaussian(1), delta=0.05).bar
    assert 0.04 < (scores.max(axis=1) > bar).mean() < 0.05


def test_a_control_without_noise_of_its_own_lowers_no_bar():
    frame = summaries([100] * 41, mean=0.0, sd=[1] * 40 + [0.01], skew=0)
    assert stats.norm.cdf(sa.analyze(frame, control=40).bar) ** 40 == pytest.approx(0.95, abs=0.003)


@pytest.mark.parametrize(("arms", "n", "rate"), [(200, 30, 0.02), (40, 100, 0.5), (20, 1000, 0.003), (50, 40, 0.8)])
def test_rates_are_certified_from_the_first_count_that_is_rare_enough(arms, n, rate):
    rare = next(k for k in range(n + 1) if stats.binom.cdf(k - 1, n, rate) ** arms >= 0.95)
    found = [sa.analyze(summaries([n] * arms, successes=[k] + [0] * (arms - 1)), target=rate) for k in (rare - 1, rare)]
    assert [result.certified for result in found] == [False, True]


def test_a_small_control_with_few_failures_keeps_the_false_rate():
    """The exact rate, by summing over the control's count. With normal theory's bar it is 8.6%."""

    def certified(control, best):
        return sa.analyze(summaries([50] + [100] * 50, successes=[control, best] + [95] * 49), control=0).certified

    rate = stats.binom.cdf(40, 50, 0.95)
    for control in range(41, 51):
        least = 91 + bisect.bisect_left(range(91, 101), True, key=lambda best, c=control: certified(c, best))
        rate += stats.binom.pmf(control, 50, 0.95) * (1 - stats.binom.cdf(least - 1, 100, 0.95) ** 50)
    assert 0.02 < rate < 0.05


def test_what_the_reader_left_out_is_in_the_verdict():
    frame = pd.DataFrame({"arm": list("aaabbb"), "value": [1, 2, None, 3, 4, 5]})
    assert "of arm 'a' had no value" in " ".join(sa.analyze(frame, target=1, skip_missing=True).warnings)
    assert "'c'" in sa.analyze(summaries([900, 900], successes=9), target=0.1, shares={0: 1, 1: 1, "c": 1}).warnings[0]


@pytest.mark.parametrize("option", ["budget", "rule", "stop_early", "items", "contorl"])
def test_options_that_make_no_sense_are_refused(option):
    with pytest.raises(sa.InputError, match=f"no option '{option}'"):
        sa.analyze(summaries([9], successes=1), **{option: 1})
