"""A table is judged by what its unused columns hold, and each remedy that a refusal names gives the right verdict."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surearm as sa
from surearm.tables import unused

INPUTS = Path(__file__).parents[1] / "tables" / "inputs"
TIMES = "--control old --direction below"
# Each file's options, its unused columns, and the one to be named.
REFUSED = {
    "ramp.csv": ("--control old", ["date"], 0),
    "two_experiments.csv": ("--arm variant --n users --successes conversions --control control", ["experiment"], 0),
    "suite_missing.csv": (f"--value seconds {TIMES}", ["benchmark"], 0),
    "failed_fast.csv": (f"--arm label --value elapsed {TIMES}", ["responseCode", "success"], 0),
    "replicates_prompt.csv": ("--arm model --value correct --control old", ["prompt"], 0),
    "scores_long.csv": ("--arm run --control old", ["traceId", "name"], 1),
    "running_totals.csv": ("--control old", ["elapsed"], 0),
    "bdn_report.csv": ("--arm Method --control Old --direction below", ["Job", "Error"], 1),
}


def remedies(message):
    found = re.findall(r"(?:--cumulative )?--[\w-]+ '[^']*'", message.partition(". Use ")[2])
    return [each for each in found if not each.startswith("--pool")]


@pytest.mark.parametrize("renamed", [pytest.param(False, marks=pytest.mark.slow), True])
@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_column_and_remedies_that_work(surearm, name, renamed):
    options, columns, guilty = REFUSED[name]
    header, *rows = (INPUTS / name).read_text().splitlines()
    names = {column: f"x{at}" if renamed else column for at, column in enumerate(columns, 1)}
    surearm.write(",".join(names.get(cell, cell) for cell in header.split(",")), *rows)
    message = surearm.refused(f"analyze data.csv {options}")
    assert repr(names[columns[guilty]]) in message
    assert remedies(message)
    for remedy in remedies(message):
        result = surearm.json(f"analyze data.csv {options} {remedy}")
        if name == "scores_long.csv":
            assert result["counts"] == {"old": 80, "new": 80}
        else:
            assert not result["certified"], remedy


@pytest.mark.parametrize(
    ("name", "design"),
    [
        ("ramp.csv", "--rounds 5 --budget 50130"),
        ("replicates_prompt.csv", "--rounds 1 --budget 60"),
        ("running_totals.csv", "--rounds 20 --budget 40000"),
        ("failed_fast.csv", "--rounds 1 --budget 400 --direction below"),
    ],
)
@pytest.mark.slow
def test_tell_refuses_alike_and_records_nothing(surearm, name, design):
    options = re.sub(r"--(control|direction) \w+", "", REFUSED[name][0])
    for at in range(3):
        surearm(f"init {at}.db --arms old,new --control old --rule uniform {design}")
        tell = f"tell {at}.db {shlex.quote(str(INPUTS / name))} {options}"
        found = remedies(surearm.refused(tell))
        assert found
        assert surearm.json(f"status {at}.db")["spent"] == 0
        assert surearm.json(f"{tell} {found[at]}")["spent"] > 0
        assert not surearm.json(f"finish {at}.db")["certified"]
        if at == len(found) - 1:
            break


def test_a_design_without_a_false_rate_is_checked_too():
    with pytest.raises(sa.InputError, match="--strata 'date'"):
        sa.analyze(INPUTS / "ramp.csv", control="old", false_rate=None)


def test_an_experiment_takes_no_strata():
    with pytest.raises(sa.InputError, match="--strata is for analyze"):
        sa.Experiment(sa.Design(["old", "new"], 100, rule="uniform")).tell_table(INPUTS / "ramp.csv", strata="date")


def test_strata_give_the_difference_within_them():
    table = pd.read_csv(INPUTS / "failed_fast.csv")
    means = table[table.success].groupby("label").elapsed.mean()
    result = sa.analyze(table, arm="label", value="elapsed", control="old", direction="above", strata="success")
    assert (result.lift.value, result.dates) == (pytest.approx(means["new"] - means["old"]), ())


def passages(rng, shared=True):
    passage = np.arange(40).repeat(rng.integers(2, 20, 40))
    table = pd.concat(pd.DataFrame({"arm": arm, "x1": passage, "item": range(len(passage))}) for arm in ("old", "new"))
    table["x1"] += 0 if shared else 40 * (table.arm == "new")
    luck = rng.normal(size=(2, 80))
    luck -= luck[:, :40].mean(1, keepdims=True) if shared else 0
    new = (table.arm == "new").to_numpy() * 1
    return table.assign(value=luck[new, table.x1] + 0.3 * new + rng.normal(0, 0.3, len(table)))


def test_shared_clusters_keep_each_items_weight_and_give_the_clustered_error():
    table = passages(np.random.default_rng(0))
    with pytest.raises(sa.InputError, match="--cluster 'x1'"):
        sa.analyze(table, control="old", item="item", target=0.1)
    result = sa.analyze(table, control="old", item="item", cluster="x1").to_dict()["arms"]
    gaps = table.pivot_table("value", ["x1", "item"], "arm").eval("new - old")
    error = np.sqrt(((gaps - gaps.mean()).groupby("x1").sum() ** 2).sum() * 40 / 39) / len(gaps)
    (new,) = (each for each in result if each["arm"] == "new")
    assert (new["count"], new["lift"]) == (40, pytest.approx(gaps.mean()))
    assert new["lift_high"] - new["lift_low"] == pytest.approx(2 * stats.t.ppf(0.975, 39) * error, rel=0.1)


def test_clusters_of_one_arm_each_keep_its_mean():
    table = passages(np.random.default_rng(0), shared=False)
    result = sa.analyze(table.drop(columns="item"), control="old", cluster="x1")
    assert (result.counts, result.design.items) == ({"old": 40, "new": 40}, None)
    assert result.means == pytest.approx(table.groupby("arm").value.mean().to_dict())


def test_tasks_that_share_ids_are_no_epochs(surearm):
    rng = np.random.default_rng(0)
    for labels in (["sums", "riddles"], ["epoch 1", "epoch 2"]):
        rows = [f"{arm},{x},{i},{rng.integers(2)}" for arm in "ab" for x in labels for i in range(30)]
        surearm.write("arm,x1,id,value", *rows)
        if labels[0] == "sums":
            found = remedies(surearm.refused("analyze data.csv --control a --item id"))
            assert found == ["--where 'x1=sums'", "--item 'x1,id'"]
            assert surearm.json(f"analyze data.csv --control a --item id {found[0]}")["spent"] == 60
            assert surearm.json(f"analyze data.csv --control a {found[1]}")["spent"] == 120
        else:
            assert surearm.json("analyze data.csv --control a --item id")["spent"] == 60


def test_a_covariate_from_after_assignment_is_refused():
    metric = sa.Metric(covariates=["pre"])
    with pytest.raises(sa.InputError, match="not measured before assignment"):
        sa.analyze(INPUTS / "cuped_leak.csv", control="old", metric=metric)
    with pytest.raises(sa.InputError, match="not measured before assignment"):
        sa.Experiment(sa.Design(["old", "new"], 600, control="old", metric=metric, rule="uniform")).tell_table(
            INPUTS / "cuped_leak.csv"
        )
    assert sa.analyze(INPUTS / "cuped_leak.csv", control="old").spent == 600


def test_a_covariate_of_categories_does_what_a_column_for_each_does():
    rng = np.random.default_rng(0)
    new, country = rng.integers(2, size=900), rng.integers(3, size=900)
    table = pd.DataFrame({"arm": np.where(new, "new", "old"), "country": np.array(["DE", "NO", "FR"])[country]})
    table["value"] = np.array([0, 9, 4])[country] + 0.4 * new + rng.normal(size=900)
    fitted = np.linalg.lstsq(np.c_[new, np.eye(3)[country]], table.value)[0][0]
    result = sa.analyze(table, control="old", covariates="country")
    assert (result.certified, result.lift.value) == (True, pytest.approx(fitted, abs=0.005))
    exp = sa.Experiment(sa.Design(["old", "new"], 900, control="old", metric=result.design.metric, rule="uniform"))
    with pytest.raises(sa.InputError, match="all arms that are compared"):
        exp.tell_table(table[table.arm == "new"])
    assert exp.tell_table(table).observations == 900


def test_other_outcomes_and_uneven_effects_are_no_obstacle():
    rng, n = np.random.default_rng(0), 8000
    new, country = rng.integers(2, size=n), rng.integers(30, size=n)
    visit = rng.random(n) < 0.1 + 0.05 * new * (country % 3)
    spend = visit * rng.gamma(4, 10, n)
    table = pd.DataFrame({"arm": np.where(new, "new", "old"), "value": spend, "x1": visit, "x2": visit * 1})
    table = table.assign(x3=[f"c{each}" for each in country], x4=np.where(visit, "came", "left"), x5=range(n))
    assert sa.analyze(table.assign(x6=rng.poisson(1 + 3 * visit)), control="old").certified


def test_a_column_that_is_suspect_in_a_sample_is_read_whole(monkeypatch):
    monkeypatch.setattr(unused.Sample.__init__, "__defaults__", (5000,))
    days = pd.read_csv(INPUTS / "ramp.csv")
    rows = days.loc[days.index.repeat(days.n)]
    rows = rows.assign(value=rows.groupby(level=0).cumcount() < rows.successes).drop(columns=["n", "successes"])
    with pytest.raises(sa.InputError, match="--strata 'date'"):
        sa.analyze(rows, control="old")


def test_a_word_is_a_number_only_among_0s_and_1s(surearm):
    line = f"analyze {INPUTS / 'judge_failed_word.jsonl'} --value rating --item question --control old"
    assert "only among 0s and 1s" in surearm.refused(line)
    assert surearm.json(f"{line} --skip-missing")["counts"] == {"old": 76, "new": 100}
    assert surearm.json(f"{line} --words failed=0")["counts"] == {"old": 100, "new": 100}
    surearm.write("arm,value", "a,C", "a,P", "a,I", "a,C")
    assert surearm.json("analyze data.csv --words P=0.5 --target 0.1")["means"] == {"a": 0.625}


def test_what_other_tools_export(surearm):
    result = sa.analyze(
        INPUTS / "ragas_nan.jsonl", value="faithfulness", item="question", control="old", skip_missing=True
    )
    assert (result.counts, result.certified) == ({"old": 120, "new": 75}, False)
    (_, new) = sa.read_table(INPUTS / "ax_sem.csv", arm="arm_name").groups
    assert new.summary.m2 / 2499 == pytest.approx(0.1**2 * 2500)
    table = sa.read_table(INPUTS / "labelled_total.csv", arm="Landing page", n="Users", successes="Sign-ups")
    assert [group.summary[:2] for group in table.groups] == [(2500, 130 / 2500), (2600, 176 / 2600)]
    assert "--wide" in surearm.refused(f"analyze {INPUTS / 'wandb.csv'} --control 'old - acc'")
    surearm.write("x1,old,new", *(f"{step},{step % 3},{step % 4}" for step in range(10)))
    assert list(surearm.json("analyze data.csv --control old")["counts"]) == ["old", "new"]


def ramp_by_the_second():
    days = pd.read_csv(INPUTS / "ramp.csv", parse_dates=["date"])
    rows = days.loc[days.index.repeat(days.n)]
    place = rows.groupby(level=0).cumcount()
    seconds = pd.to_timedelta(np.random.default_rng(0).integers(86_400, size=len(rows)), "s")
    return pd.DataFrame({"arm": rows.arm, "value": place < rows.successes, "x1": rows.date + seconds})


@pytest.mark.slow
@pytest.mark.parametrize("spelling", [None, "%Y-%m-%dT%H:%M:%SZ", "%d %b %Y %H:%M"])
def test_times_are_checked_by_their_days(spelling):
    rows = ramp_by_the_second()
    rows = rows.assign(x1=rows.x1.dt.strftime(spelling)) if spelling else rows
    with pytest.raises(sa.InputError, match="--round-column 'x1'"):
        sa.analyze(rows, control="old")
    assert not sa.analyze(rows, control="old", round_column="x1").certified


def test_a_lead_that_survives_is_still_said_to_be_distorted():
    days = pd.read_csv(INPUTS / "ramp.csv")
    days["successes"] *= 1 + (days.arm == "new")
    result = sa.analyze(days, control="old")
    assert (result.certified, "survives column 'date'" in result.warnings[0]) == (True, True)
    assert sa.analyze(days, control="old", strata="date").warnings == ()


def test_running_totals_of_a_ramp_up_are_refused_unless_the_lead_holds():
    def totals(days):
        return days.assign(**days.groupby("arm")[["n", "successes"]].cumsum())

    days, options = pd.read_csv(INPUTS / "ramp.csv"), {"control": "old", "round_column": "date"}
    with pytest.raises(sa.InputError, match="--round-column without --cumulative"):
        sa.analyze(totals(days), **options, cumulative=True)
    assert not sa.analyze(days, **options).certified
    days["successes"] *= 1 + (days.arm == "new")
    assert sa.analyze(totals(days), **options, cumulative=True).certified


def test_the_cases_of_an_evaluation_log_may_come_in_clusters(surearm):
    cases = [
        {"id": at, "metadata": {"passage": at // 5}, "scores": {"match": {"value": "CI"[at % 2]}}} for at in range(40)
    ]
    for model in "ab":
        log = {"version": 2, "status": "success", "eval": {"task": "qa", "model": model}, "samples": cases}
        surearm.write(json.dumps(log), name=f"{model}.json")
    assert surearm.json("analyze a.json b.json --cluster metadata.passage")["counts"] == {"a": 8, "b": 8}


def test_clusters_do_not_hide_a_ramp_up():
    days = pd.read_csv(INPUTS / "ramp.csv")
    rows = days.loc[days.index.repeat(days.n)]
    rows = rows.assign(value=1 * (rows.groupby(level=0).cumcount() < rows.successes)).drop(columns=["n", "successes"])
    rows["store"] = np.random.default_rng(0).integers(40, size=len(rows))
    with pytest.raises(sa.InputError, match="would not survive column 'date'"):
        sa.analyze(rows, control="old", cluster="store")
    days = rows.date.unique()
    assert not sa.analyze(rows, control="old", cluster="store", where=f"date={days[0]}").certified
