"""Several metrics, items and users."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from surearm.errors import InputError
from surearm.metric import Metric
from surearm.tables import read_table


@pytest.mark.parametrize("size", [60, 300_000])
def test_groups_agree_with_scipy(size):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"arm": rng.integers(3, size=size), "day": np.arange(size)[::-1] * 2 // size})
    frame = frame.assign(value=rng.lognormal(size=size) + 1000, before=rng.normal(size=size))
    groups = read_table(frame, round_column="day", metrics=[Metric(covariates=["before"])]).groups
    assert [g.round for g in groups] == ["0"] * 3 + ["1"] * 3
    for group in groups:
        own = frame[(frame.arm == int(group.arm)) & (frame.day == int(group.round))]
        moments = [len(own) * stats.moment(own.value, order) for order in (2, 3)]
        assert group.summary == pytest.approx((len(own), own.value.mean(), *moments), rel=1e-9)
        assert group.moments[0].m2[0, 1] == pytest.approx(own.value.cov(own.before) * (len(own) - 1))
        assert (group.where, group.binary) == (f"row {own.index[0] + 1}", False)


def test_metrics_have_their_own_columns_and_units(save):
    content = "arm,spend,orders,before,wait\na,10,1,3,1 s\nb,1,1,1,1 s\na,30,2,,500 ms\na,5,1,NaN,\n"
    metrics = [Metric("spend", per="orders", covariates=["before"]), Metric("wait", unit="ms")]
    table = read_table(save(content), metrics=metrics, skip_missing=True, keep_values=True)
    joint, wait = table.groups[0].moments
    assert (joint.mean.tolist(), wait[:2], table.missing) == ([20, 1.5, 1.5, 0.5], (2, 750), {"a": 1})
    np.testing.assert_equal(table.groups[0].columns["before"], [3, np.nan])
    assert table.groups[0].summary.mean == 20


def test_a_column_of_units_goes_with_the_metric_that_it_fits(save):
    content = "arm,correct,wait,time_unit\na,1,2,s\na,0,4,ms\n"
    table = read_table(save(content), metrics=[Metric("correct"), Metric("wait", unit="ms")])
    assert ([summary.mean for summary in table.groups[0].moments], table.unit) == ([0.5, 1002], None)


def test_columns_run_beside_counted_values(save):
    content = "arm,value,count,wait\na,1,3,7\na,0,2,9\n"
    (group,) = read_table(save(content), metrics=[Metric(), Metric("wait")], keep_values=True).groups
    assert [each.tolist() for each in (group.values, group.counts, group.columns["wait"])] == [[1, 0], [3, 2], [7, 9]]


def test_guardrails_in_summaries(save, refusal):
    content = "arm,n,successes,left,wait\na,100,10,2,1.5\na,100,20,4,1.5\n"
    (group,) = read_table(save(content), metrics=[Metric("bought"), Metric("left")]).groups
    assert [summary[:2] for summary in group.moments] == [(200, 0.15), (200, 0.03)]
    assert "counts successes" in refusal(content, metrics=[Metric(), Metric("wait")])
    assert "a row for each observation" in refusal(content, metrics=[Metric(per="left")])
    assert "a row for each observation" in refusal(content, user="left")


def test_rates_become_counts(save, refusal):
    (group,) = read_table(save("arm,n,rate\na,1987,4.2%\n")).groups
    assert (group.binary, group.summary.mean) == (True, 83 / 1987)
    assert not read_table(save("arm,n,mean\na,1987,0.042\n")).groups[0].binary
    assert read_table(save("arm,n,mean\na,1987,0.042\n"), binary=["value"]).groups[0].summary.mean == 83 / 1987
    assert "not a rate" in refusal("arm,n,mean\na,10,0.425\n", binary=["value"])


def test_epochs_become_their_mean():
    frame = pd.DataFrame({"arm": list("aaabb"), "case": [7.0, 2, 7, 2, 7], "value": [1, 1, 0, 0, 1]})
    a, b = read_table(frame, item="case").groups
    assert (a.items, a.columns["value"].tolist(), a.binary, a.summary.n) == (("7", "2"), [0.5, 1], False, 2)
    assert (b.items, b.columns["value"].tolist(), b.binary) == (("2", "7"), [0, 1], True)


@pytest.mark.parametrize("spell", [int, "user-{}".format])
def test_users_agree_with_pandas(spell):
    rng = np.random.default_rng(0)
    ids = rng.integers(0, 400, 2000)
    frame = pd.DataFrame({"user": map(spell, ids), "arm": ids % 3, "day": rng.integers(0, 4, 2000)})
    frame = frame.assign(spend=rng.exponential(size=2000), bought=rng.random(2000) < 0.1)
    frame["before"] = np.where(rng.random(2000) < 0.6, np.nan, ids / 7)
    frame.loc[:3, "arm"] = (frame.arm[:4] + 1) % 3
    by_user = frame.sort_values("day", kind="stable").groupby("user")
    users = by_user.agg({"arm": "first", "day": "first", "spend": "sum", "bought": "max", "before": "mean"})
    metrics = [Metric("spend", covariates=["before"]), Metric("bought")]
    table = read_table(frame, user="user", round_column="day", metrics=metrics, binary=["bought"], keep_values=True)
    assert table.crossed == (by_user.arm.nunique() > 1).sum() > 0
    assert sum(g.summary.n for g in table.groups) == len(users)
    for group in table.groups:
        own = users[(users.arm == int(group.arm)) & (users.day == int(group.round))]
        for name, values in group.columns.items():
            np.testing.assert_allclose(np.sort(values), np.sort(own[name].astype(float)))
        assert group.items is None


def test_many_users_in_two_arms_are_refused():
    frame = pd.DataFrame({"arm": list("ab") * 10, "user": np.arange(20) // 2, "value": 2})
    with pytest.raises(InputError, match="10 of the 10 users"):
        read_table(frame, user="user")
    with pytest.raises(InputError, match="not 0 or 1"):
        read_table(frame[:2], user="user", binary=["value"])


def test_missing_cells_are_counted_by_arm(save, refusal):
    content = "arm,user,value\na,1,1\na,,1\nb,2,\nb,3,NA\n,4,1\n"
    assert "arm is missing" in refusal(content, user="user")
    table = read_table(save(content), user="user", skip_missing=True)
    assert (table.missing, table.skipped) == ({"a": 1, "b": 2, "": 1}, 4)


@pytest.mark.parametrize(
    "times",
    [
        ["2026-03-02T23:30:00-05:00", "2026-03-02 01:00", "2026-03-13"],
        ["3/2/2026 11:30 PM", "3/2/2026 1:00 AM", "3/13/2026 9:00 AM"],
        pd.to_datetime(["2026-03-02 23:30", "2026-03-02 01:00", "2026-03-13 00:00"]).tz_localize("US/Eastern"),
    ],
)
def test_times_are_cut_to_days(times):
    table = read_table(pd.DataFrame({"arm": "a", "value": 1, "seen": times}), round_column="seen", by_day=True)
    assert [(g.round, g.summary.n) for g in table.groups] == [("2026-03-02", 2), ("2026-03-13", 1)]
