"""Further metrics, segments and clusters, against SciPy and plain pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surearm as sa


def visits(seed=0, n=6_000, harmed=0.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"arm": rng.choice(["old", "new"], n), "country": rng.choice(["DE", "FR", "US"], n)})
    lift = np.where(frame.country == "FR", 0.5 - harmed, 0.5) * (frame.arm == "new")
    load = np.where(rng.random(n) < 0.1, np.nan, rng.normal(200, 30, n))
    return frame.assign(value=rng.normal(10, 2, n) + lift, load=load, day=rng.integers(1, 4, n))


def welch(frame, column="value"):
    new, old = (frame[column][frame.arm == arm].dropna() for arm in ("new", "old"))
    return new.mean() - old.mean(), *stats.ttest_ind(new, old, equal_var=False).confidence_interval()


def ends(estimate):
    return pytest.approx((estimate.value, estimate.low, estimate.high), rel=1e-4)


def test_the_lifts_are_welchs_and_change_no_verdict():
    frame = visits()
    result = sa.analyze(frame, control="old", also="load", by="country")
    assert ends(result.also["load"]["new"]) == welch(frame, "load")
    assert {x: ends(each["new"]) for x, each in result.segments.items()} == {
        country: welch(rows) for country, rows in frame.groupby("country")
    }
    plain = sa.analyze(frame, control="old")
    assert (result.bound, result.counts, result.warnings) == (plain.bound, plain.counts, ())
    assert result.to_dict()["segments"]["FR"]["new"]["value"] == result.segments["FR"]["new"].value
    assert all("By country" in text for text in (str(result), result.markdown(), result.report()))


def test_without_a_control_they_are_means():
    frame = visits()
    result = sa.analyze(frame, target=9, also=["load"], by="country")
    assert result.also["load"]["old"].value == pytest.approx(frame.load[frame.arm == "old"].mean())
    assert result.segments["US"]["new"].value == pytest.approx(
        frame.query("arm == 'new' and country == 'US'").value.mean()
    )


def test_a_segment_where_the_winner_is_worse_is_named():
    result = sa.analyze(visits(harmed=1.0, n=20_000), control="old", by="country")
    assert result.certified
    assert result.warnings[0].startswith("'new' is clearly worse than the control where country is 'FR' (9.")


def test_summaries_give_what_their_rows_give():
    frame = visits().assign(value=lambda x: 1 * (x.value > 11), slow=lambda x: 1 * (x.load > 200))
    sums = frame.groupby(["arm", "country"]).agg(n=("value", "size"), successes=("value", "sum"), slow=("slow", "sum"))
    rows, summed = (sa.analyze(x, control="old", by="country", also="slow") for x in (frame, sums.reset_index()))
    assert tuple(vars(rows.segments["DE"]["new"]).values()) == ends(summed.segments["DE"]["new"])
    assert tuple(vars(rows.also["slow"]["new"]).values()) == ends(summed.also["slow"]["new"])


def test_a_stored_test_follows_restated_days(tmp_path):
    design = sa.Design(["old", "new"], 6_000, control="old", days=3, also=["load"], by="country", false_rate=None)
    frame = visits()
    with sa.Experiment.create(tmp_path / "exp.db", design) as experiment:
        experiment.tell_table(frame.assign(load=0.0, country="XX"), round_column="day")
        experiment.tell_table(frame, round_column="day")
        exported = experiment.export()
    whole = sa.analyze(frame, control="old", also="load", by="country", round_column="day")
    with sa.Experiment.open(tmp_path / "exp.db") as experiment:
        for result in (experiment.result(), sa.Experiment.load(exported).result()):
            assert result.segments.keys() == {"DE", "FR", "US"}
            assert tuple(vars(result.also["load"]["new"]).values()) == ends(whole.also["load"]["new"])


def test_values_and_summaries_are_told_with_their_segment():
    design = sa.Design(["a"], 100, target=0, rounds=1, also=["load"], by="country", false_rate=None)
    experiment = sa.Experiment(design)
    experiment.tell("a", {"value": [1, 3, 8], "load": [10, None, 30], "country": ["DE", "DE", None]}, key="rows")
    experiment.tell_summary("a", n=2, mean={"value": 6, "load": 50}, sd={"value": 1, "load": 1}, segment="DE")
    result = experiment.result()
    assert (result.also["load"]["a"].value, result.segments["DE"]["a"].value) == (35, 4)
    assert result.segments["(none)"]["a"].value == 8
    experiment.retract("rows")
    assert experiment.result().segments.keys() == {"DE"}
    with pytest.raises(sa.InputError, match="have no 'load'"):
        experiment.tell("a", 1.0)


def test_a_test_set_is_compared_item_by_item():
    rng = np.random.default_rng(1)
    tokens = {arm: rng.normal(mean, 5, 60) + 100 * np.arange(60) for arm, mean in (("old", 0), ("new", 9))}

    def grade(arm, item):
        return {"value": rng.random(), "tokens": tokens[arm][item], "topic": "odd" if item % 2 else "even"}

    design = sa.Design(["old", "new"], 120, control="old", items=60, rounds=1, also="tokens", by="topic")
    result = sa.run(design, grade)
    paired = stats.ttest_rel(tokens["new"], tokens["old"]).confidence_interval()
    assert ends(result.also["tokens"]["new"]) == (np.mean(paired), *paired)
    assert result.segments.keys() == {"odd", "even"}


def test_a_column_of_ids_is_no_segment():
    with pytest.raises(sa.InputError, match="past the limit for segments"):
        sa.analyze(visits().assign(id=range(6_000)), control="old", by="id")


def test_copies_within_a_cluster_count_as_one():
    gaps = np.random.default_rng(2).normal(0.2, 1, 50)
    design = sa.Design(["old", "new"], 1_000, control="old", items=500, rounds=1, cluster="passage")
    result = sa.run(design, lambda arm, item: {"value": 5 + gaps[item // 10] * (arm == "new"), "passage": item // 10})
    by_passage = stats.ttest_1samp(gaps, 0).confidence_interval()
    assert (result.lift.high - result.lift.low) == pytest.approx(by_passage.high - by_passage.low, rel=0.05)
    assert not result.certified


def questions(shared=True):
    """The passages of one topic are four times as long. Each has questions of both kinds."""
    rng = np.random.default_rng(0)
    passage = np.arange(60).repeat([4] * 30 + [16] * 30)
    own = {"item": range(len(passage)), "passage": passage, "topic": np.where(passage < 30, "short", "long")}
    frame = pd.concat((pd.DataFrame({"arm": arm, **own}) for arm in ("old", "new")), ignore_index=True)
    new = 1 * (frame.arm == "new")
    value = rng.normal(size=(2, 60))[new, frame.passage] + new * (0.2 + frame.item % 2) + rng.normal(0, 0.3, len(new))
    return frame.assign(value=value, kind=frame.item % 2, passage=frame.passage + 60 * new * (not shared))


@pytest.mark.parametrize("by", ["topic", "kind"])
@pytest.mark.parametrize("shared", [True, False])
def test_a_segment_of_clusters_is_what_its_rows_alone_give(by, shared):
    frame = questions(shared).drop(columns="item")
    result = sa.analyze(frame, control="old", cluster="passage", by=by)
    assert result.bound == sa.analyze(frame, control="old", cluster="passage").bound
    for label, rows in frame.groupby(by):
        assert result.segments[str(label)]["new"].value == pytest.approx(welch(rows)[0])
        alone = sa.analyze(rows, control="old", cluster="passage").to_dict()["arms"]
        (new,) = (each for each in alone if each["arm"] == "new")
        assert ends(result.segments[str(label)]["new"]) == (new["lift"], new["lift_low"], new["lift_high"])


def test_clusters_are_told_with_their_segments():
    frame = questions().drop(columns="item")
    experiment = sa.Experiment(sa.Design(["old", "new"], 120, control="old", rule="uniform", rounds=1, by="kind"))
    experiment.tell_table(frame, cluster="passage")
    assert experiment.result().segments["1"]["new"].value == pytest.approx(welch(frame[frame.kind == 1])[0])


def test_a_design_with_clusters_takes_the_table_that_asked_for_it():
    frame = questions().assign(title=lambda x: "On " + x.passage.astype(str))
    frame["value"] -= 0.4 * (frame.arm == "new")
    design = sa.Design(["old", "new"], 1200, control="old", rule="uniform", rounds=1, items=600)
    for options in ({}, {"cluster": "passage"}):
        with pytest.raises(sa.InputError, match="init --cluster"):
            sa.Experiment(design).tell_table(frame, **options)
        assert sa.Experiment(design.replace(cluster="passage")).tell_table(frame, **options).observations == 1200


def test_the_rows_of_an_item_need_one_segment():
    with pytest.raises(sa.InputError, match=r"column 'kind'.* differs from an earlier row of this item"):
        sa.analyze(questions(), control="old", item="passage", by="kind")


@pytest.mark.parametrize("also", ["value", sa.Metric("value", per="day"), sa.Metric("day", per="value")])
def test_a_further_metric_lifts_no_cap(also):
    with pytest.raises(sa.InputError, match="needs a copy of that column"):
        sa.analyze(visits(n=50), control="old", cap=11, also=also)


def test_a_further_metric_hides_no_ramp_and_drops_no_row():
    day = np.arange(2).repeat(500)
    arm = np.where(np.arange(1000) % 10 < 1 + 4 * day, "new", "old")
    ramp = pd.DataFrame({"arm": arm, "x1": day, "value": day + np.random.default_rng(0).normal(size=1000)})
    with pytest.raises(sa.InputError, match="would not survive column 'x1'"):
        sa.analyze(ramp, control="old", also="x1")
    gaps = visits(n=50).assign(load=["NA", ""] * 25)
    assert sa.analyze(gaps, control="old", also="load", blank_as_zero=True, skip_missing=True).spent == 50


def test_a_users_clicks_are_summed_for_a_ratio():
    frame = visits(n=400).assign(user=lambda x: x.arm + (x.index % 20).astype(str), click=lambda x: 1 * (x.value > 10))
    found = sa.analyze(frame, target=0, user="user", also=["click", sa.Metric("click", per="day")]).also
    old = frame[frame.arm == "old"]
    assert found["click per day"]["old"].value == pytest.approx(old.click.sum() / old.day.sum())


def test_running_totals_may_come_by_segment():
    frame = visits().assign(value=lambda x: 1 * (x.value > 11))
    days = frame.groupby(["arm", "country", "day"]).value.agg(n="size", successes="sum")
    totals = days.groupby(["arm", "country"]).cumsum().reset_index()
    options = {"control": "old", "cumulative": True, "round_column": "day"}
    with pytest.raises(sa.InputError, match="segments with --by"):
        sa.analyze(totals, **options)
    result = sa.analyze(totals, **options, by="country")
    assert result.spent == len(frame)
    assert result.segments["DE"]["new"].value == pytest.approx(welch(frame[frame.country == "DE"])[0])
