"""An online test as its user meets it: one growing export, and `assign`."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from experiment.helpers import design
from scipy import stats

import surearm as sa

START = pd.Timestamp("2026-03-02")


def online(**options):
    return design(["old", "a", "b"], 3000, **{"model": sa.Bernoulli(), "control": "old", "days": 5, **options})


def summary(*days, n=200, successes=10):
    rows = [(day, arm, n, successes) for day in days for arm in ("old", "a", "b")]
    return pd.DataFrame(rows, columns=["day", "arm", "n", "successes"])


def dated(*days, **figures):
    return summary(*(str((START + pd.Timedelta(days=day - 1)).date()) for day in days), **figures)


def tell(exp, table, **options):
    return exp.tell_table(table, round_column="day", **options)


def test_one_growing_export_of_sessions_with_late_conversions(start):
    exp, rng, log = start(online(user="user")), np.random.default_rng(0), []
    for today in range(1, 9):
        ids = 1000 * today + np.arange(600)
        arms = np.array(exp.assign(ids, min(today, 5)))
        log.append(pd.DataFrame({"user": ids, "arm": arms, "day": today, "value": 0}))
        log.append(
            log[-1].assign(day=today + rng.integers(0, 4, 600), value=1)[rng.random(600) < 0.1 + 0.2 * (arms == "b")]
        )
        export = pd.concat(log).query("day <= @today")
        receipt = tell(exp, export.assign(day=START + pd.to_timedelta(export.day - 0.5, "D")))
        assert (receipt.left_out, bool(receipt.restated)) == (600 * max(0, today - 5), today > 1)
        exp.advance()
        assert exp.done == (today >= 5)
    users = (
        export.groupby("user").agg(arm=("arm", "first"), day=("day", "min"), value=("value", "max")).query("day <= 5")
    )
    result = exp.again().result()
    assert result.counts == dict(users.arm.value_counts())
    assert result.means == pytest.approx(dict(users.groupby("arm").value.mean()))
    assert (result.passed, result.warnings, result.dates[0], len(result.dates)) == (("b",), (), "2026-03-02", 5)
    assert "1,800 observations from after" in str(receipt)


def test_a_restated_day_is_as_if_it_had_been_told_so():
    late, prompt = (sa.Experiment(online(rule="uniform")) for _ in range(2))
    tell(late, dated(1, 2, successes=3))
    final = dated(1, 2, 3).assign(successes=range(10, 19))
    assert "Restated days from 1 to 2, in place of 1,200" in str(tell(late, final))
    tell(prompt, final)
    assert [row[:6] for row in late.result().arms] == [row[:6] for row in prompt.result().arms]
    assert tell(late, final.iloc[::-1]).repeated


@pytest.mark.parametrize(
    ("tables", "day"),
    [
        ([dated(1), dated(4)], 4),
        ([summary(1), summary(4)], 4),
        ([summary(0), summary(3)], 4),
        ([summary(61, 62), summary(62, 63)], 3),
        ([dated(1, 2), dated(90)], 2),
    ],
)
def test_days_follow_the_calendar(tables, day):
    exp = sa.Experiment(online())
    for table in tables:
        tell(exp, table)
    assert (exp.round, exp.done) == (day, False)


def test_rows_from_after_the_last_day_end_the_experiment():
    exp = sa.Experiment(online())
    assert tell(exp, dated(1, 2, 3, 4, 5, 6, 7)).left_out == 1200
    assert (exp.done, exp.result().spent) == (True, 3000)


def test_a_first_date_that_leaves_doubt_must_be_placed():
    exp = sa.Experiment(online())
    exp.tell_table(summary(1))
    exp.advance()
    with pytest.raises(sa.InputError, match="--round which day 2026-03-03 is"):
        tell(exp, dated(2, 3))
    assert "Took 2026-03-03 for day 2" in str(tell(exp, dated(2, 3), round=2))
    assert tell(exp, dated(1, 2, 3, 4)).observations == 600
    assert exp.result().spent == 2400


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        (dated(1, 2), {"cumulative": True}, "first seen"),
        (dated(0, 1), {}, "before day 1"),
        (summary(3), {}, "in one way"),
        (dated(2), {"round": 3}, "is day 2"),
        (dated(1, n=50), {}, "--replace.*--add"),
    ],
)
def test_what_cannot_be_placed_is_refused(table, options, reason):
    exp = sa.Experiment(online())
    tell(exp, dated(1, 2))
    with pytest.raises(sa.InputError, match=reason):
        tell(exp, table, **options)
    assert exp.result().spent == 1200


def test_with_users_a_table_is_all_the_data():
    exp = sa.Experiment(online(user="user"))
    export = pd.DataFrame({"user": range(60), "arm": ["old", "a", "b"] * 20, "day": np.repeat([1, 2], 30), "value": 0})
    tell(exp, export)
    with pytest.raises(sa.InputError, match="nothing of day 1"):
        tell(exp, export[30:])
    with pytest.raises(sa.InputError, match="--round-column"):
        exp.tell_table(export)
    tell(exp, pd.concat([export[export.arm != "b"], export[:1].assign(arm="a", day=2)]))
    assert exp.result().counts == {"old": 20, "a": 20, "b": 0}
    assert any("more than one arm: 1." in text for text in exp.result().warnings)


def test_a_growing_export_without_its_days_is_refused():
    exp = sa.Experiment(online(model=sa.Gaussian()))
    export = pd.DataFrame({"arm": ["old", "a", "b"] * 40, "value": np.random.default_rng(0).normal(size=120)})
    exp.tell_table(export[:60])
    exp.advance()
    for replace in (False, True):
        with pytest.raises(sa.InputError, match="--round-column"):
            exp.tell_table(export, replace=replace)


@pytest.mark.parametrize("ids", [np.arange(60_000), np.arange(60_000) << 20, [f"u{i}@x.org" for i in range(60_000)]])
def test_assign_matches_the_shares_and_experiments_are_independent(ids):
    first, *others = (sa.Experiment(online(**each)) for each in ({}, {"seed": 1}, {"seed": 2}, {"title": "Other"}))
    arms = pd.Series(first.assign(ids))
    expected = pd.Series(first.shares()) * len(ids)
    assert stats.chisquare(arms.value_counts()[expected.index], expected).pvalue > 0.001
    for other in others:
        assert stats.chi2_contingency(pd.crosstab(arms, pd.Series(other.assign(ids)))).pvalue > 0.001
    assert [first.assign(each) for each in ids[:50]] == list(arms[:50])


def test_assign_follows_the_day_and_remembers_the_past(start):
    exp, ids = start(online()), range(3000)
    monday, server = exp.assign(ids), exp.again()
    tell(exp, summary(1, 2, 3).assign(successes=[10, 0, 60] * 3))
    exp.advance()
    today = exp.assign(ids)
    assert ("a" in monday, exp.shares()["a"], "a" in today) == (True, 0, False)
    assert exp.assign(ids, day=1) == monday
    assert server.assign(ids) == (today if server.journal.stored else monday)
    with pytest.raises(sa.InputError, match="no shares yet"):
        exp.assign(7, day=5)
    exp.finish()
    assert exp.assign(ids, day=4) == today
    with pytest.raises(sa.InputError, match="finished"):
        exp.assign(7)


def test_an_id_is_its_text_in_any_process():
    exp = sa.Experiment(sa.Design(50, 5000, days=5))
    assert len({*map(exp.assign, (7, 7.0, "7", b"7", np.int64(7))), *exp.assign([7, "7"]), *exp.assign([7.0])}) == 1
    script = "import surearm as sa; print(*sa.Experiment(sa.Design(50, 5000, days=5)).assign(['ann', 'zo\\xeb', 7]))"
    said = subprocess.check_output([sys.executable, "-c", script], text=True, env=os.environ | {"PYTHONHASHSEED": "1"})
    assert said.split() == [exp.assign(each) for each in ("ann", "zoë", 7)]


@pytest.mark.parametrize("nobody", [None, "", float("nan"), ["a", None], ["a", ""]])
def test_a_user_without_an_id_is_refused(nobody):
    with pytest.raises(sa.InputError, match="needs an id"):
        sa.Experiment(online()).assign(nobody)


def daily_job(runs, served=None):
    """Readers come in two halves of each day, and `runs(day)` says how often the job runs after each."""
    made = online(days=9, false_rate=None).replace(arms=["old", *"abcdef"], budget=18_000)
    exp = sa.Experiment(made)
    rng, log, shares = np.random.default_rng(0), [], exp.shares()
    for day in range(1, 10):
        for half, times in enumerate(runs(day)):
            weights = served or shares
            for arm, n in zip(weights, rng.multinomial(1000, list(weights.values())), strict=True):
                log.append((day, arm, n, rng.binomial(n, 0.2 if arm == "c" else 0.1)))
            over = day - 1 + half
            table = pd.DataFrame(log, columns=["day", "arm", "n", "successes"]).query("n > 0 and day <= @over")
            for _ in range(times):
                tell(exp, table.groupby(["day", "arm"], as_index=False).sum())
                exp.advance(day=over)
                shares = exp.shares()
        assert exp.done == (day == 9)
    return exp


@pytest.mark.parametrize(
    "runs",
    [
        pytest.param(lambda day: (0, 2), id="twice"),
        pytest.param(lambda day: (0, day not in (3, 4, 6)), id="skipped"),
        pytest.param(lambda day: (day > 1, day == 9), id="at noon"),
        pytest.param(lambda day: (day == 6, day not in (3, 4, 5)), id="skipped, then at noon"),
    ],
)
def test_the_daily_job_may_be_repeated_skipped_or_late(runs):
    result = daily_job(runs).result()
    assert (result.arm, result.certified, result.round, result.spent, result.warnings) == ("c", True, 9, 18_000, ())


def test_shares_that_are_asked_for_and_ignored_are_still_a_mismatch():
    exp = daily_job(lambda day: (0, 1), served=dict.fromkeys(["old", *"abcdef"], 1 / 7))
    assert "Sample-ratio mismatch" in exp.result().warnings[0]


def test_a_skipped_day_keeps_the_shares_that_its_readers_got(start):
    exp, ids = start(online(false_rate=None)), list(range(500))
    exp.advance(day=1)
    served = exp.assign(ids)
    assert exp.advance(day=1) == 0
    exp.advance(day=4)
    assert exp.again().assign(ids, 4) == exp.assign(ids, 3) == served != exp.assign(ids)
    tell(exp, summary(5))
    exp.advance(day=15)
    assert (exp.done, exp.round, exp.advance(day=5)) == (True, 5, 0)


def test_a_day_that_is_told_before_it_is_asked_for_still_gets_its_own_shares(start):
    exp, ids = start(online(false_rate=None)), list(range(500))
    tell(exp, summary(1, 2, 3, 4))
    today = exp.assign(ids, 4)
    assert set(today) == {arm for arm, share in exp.shares().items() if share} != {"old", "a", "b"}
    exp.advance(day=4)
    assert exp.again().assign(ids, 4) == today


def test_a_date_in_place_of_a_day_does_not_end_the_test():
    exp = sa.Experiment(online(false_rate=None))
    with pytest.raises(sa.InputError, match="past the limit"):
        exp.advance(day=20260308)
    assert exp.round == 0


def test_advance_takes_a_day_only_where_there_are_days():
    with pytest.raises(sa.InputError, match="no days"):
        sa.Experiment(design(["a", "b"], 100)).advance(day=1)


def test_a_skipped_day_does_not_bring_back_a_dropped_arm():
    exp, ids = sa.Experiment(online(false_rate=None)), list(range(200))
    exp.ask()
    exp.drop("a")
    served = exp.assign(ids)
    exp.advance(day=2)
    assert exp.assign(ids, 2) == served
