"""Tables that repeat earlier ones. Each new version must leave what telling its rows once would have."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiment.helpers import design

import surearm as sa

INPUTS = Path(__file__).parents[1] / "tables/inputs"


def rows(counts, seed=0, binary=False, **columns):
    rng = np.random.default_rng(seed)
    arms = rng.permutation(np.repeat(list(counts), list(counts.values())))
    values = rng.binomial(1, 0.3, len(arms)) if binary else rng.normal(12, 1, len(arms)).round(2)
    return pd.DataFrame({"arm": arms, "value": values, **columns})


def figures(exp):
    result = exp.result()
    return pytest.approx([x or 0 for row in result.arms for x in (row.n, row.mean, row.score)], rel=1e-7, abs=1e-9)


def same(one, other):
    return figures(one).expected == figures(other)


def learnt(**options):
    return sa.Experiment(design(**{"model": sa.Gaussian(), "rounds": 4, "rule": "uniform", **options}))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("control", [None, "a"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_sheet_that_grows_every_round_counts_each_row_once(binary, control, shuffled):
    options = {"control": control, "target": 0.1, **({"model": sa.Bernoulli()} if binary else {})}
    growing, plain, parts = learnt(**options), learnt(**options), []
    while not plain.done:
        parts.append(
            rows(plain.ask(), len(parts), binary).assign(id=lambda f: f"row-{len(parts)}-" + f.index.astype(str))
        )
        plain.tell_table(parts[-1])
        growing.ask()
        sheet = pd.concat(parts).sample(frac=1, random_state=1) if shuffled else pd.concat(parts)
        if len(parts) > 1:
            with pytest.raises(sa.InputError, match=r"--replace.*--add"):
                growing.tell_table(sheet)
        assert growing.tell_table(sheet, replace=True).observations == len(parts[-1])
        assert same(growing, plain)
    assert (growing.done, growing.result().warnings) == (True, ())


@pytest.mark.parametrize("control", [None, "a"])
@pytest.mark.parametrize("grown", [False, True])
def test_a_typo_is_mended_in_its_own_round(control, grown):
    parts = [rows(dict.fromkeys("abc", 75), seed) for seed in range(3)]
    mended, plain = learnt(control=control), learnt(control=control)
    for part in parts[: 2 + grown]:
        plain.tell_table(part)
        plain.advance()
    sheet = pd.concat(parts, ignore_index=True)
    wrong = sheet.assign(value=sheet.value * np.where(sheet.index == 5, 100, 1))
    for number in (1, 2):
        mended.tell_table(wrong[: 225 * number], replace=True)
        mended.advance()
    receipt = mended.tell_table(sheet[: 225 * (2 + grown)], replace=True)
    assert (receipt.restated, receipt.replaced) == ((1,), 75)
    assert same(mended, plain)


def test_a_sorted_sheet_is_the_same_sheet():
    exp, sheet = learnt(), rows({"a": 40, "b": 40})
    key = exp.tell_table(sheet).key
    with pytest.raises(sa.InputError, match=key):
        exp.tell_table(sheet.sort_values("value"))
    assert exp.tell_table(sheet.sort_values("value"), replace=True) == (key, 0, 1, True)
    assert exp.tell_table(sheet.sort_values("value"), add=True).observations == 80
    assert exp.result().spent == 160


def test_a_sorted_sheet_with_a_grave_typo_mended_has_the_right_totals_or_is_refused():
    sheet = rows({"a": 60, "b": 60})
    wrong = sheet[:80].assign(value=sheet.value[:80] * np.r_[100, [1] * 79])
    free, controlled = learnt(), learnt(control="a")
    for exp in (free, controlled):
        exp.tell_table(wrong)
        exp.advance()
    free.tell_table(sheet.sort_values("value"), replace=True)
    assert free.result().means == {
        **{k: pytest.approx(v) for k, v in sheet.groupby("arm").value.mean().items()},
        "c": None,
    }
    with pytest.raises(sa.InputError, match="--round-column"):
        controlled.tell_table(sheet.sort_values("value"), replace=True)
    assert controlled.result().spent == 80


def test_rows_that_a_new_version_lacks_are_gone(start):
    exp, sheet = start(design()), rows({"a": 40, "b": 40, "c": 2})
    exp.tell_table(sheet)
    assert "Restated round 1" in str(exp.tell_table(sheet[sheet.arm != "c"], replace=True))
    assert exp.again().result().counts == {"a": 40, "b": 40, "c": 0}


def test_one_sheet_replaces_the_two_that_it_holds():
    exp, parts = learnt(), [rows({"a": 50, "b": 50}, seed) for seed in range(3)]
    exp.tell_table(parts[0])
    exp.tell_table(parts[1])
    exp.tell_table(pd.concat(parts), replace=True)
    assert exp.result().spent == 300


def test_retracting_a_new_version_brings_the_old_one_back(start):
    exp, sheet = start(design(rounds=3)), rows({"a": 60, "b": 60})
    first = exp.tell_table(sheet[:100])
    before = figures(exp)
    exp.tell_table(sheet, replace=True, key="second")
    assert exp.tell_table(sheet, replace=True, key="second").repeated
    exp.retract("second")
    assert figures(exp.again()).expected == before
    exp.retract(exp.tell("a", 5, replace=True).key)
    assert figures(exp).expected == before
    assert exp.retract(first.key) == 100


def test_two_days_of_0_and_1_under_one_name_are_both_new(tmp_path):
    exp = learnt(model=sa.Bernoulli(), target=0.2)
    for seed in range(20):
        rows({"a": 20, "b": 20}, seed, binary=True).to_csv(tmp_path / "today.csv", index=False)
        assert exp.tell_table(tmp_path / "today.csv").observations == 40


@pytest.mark.parametrize("by_day", [{"round_column": "day"}, {}])
def test_a_day_exported_twice(by_day):
    exp = sa.Experiment(design(["old", "new"], 8000, model=sa.Bernoulli(), control="old", rounds=4))
    exp.tell_table(INPUTS / "monday.csv", **by_day)
    if by_day:
        with pytest.raises(sa.InputError, match=r"--replace.*--add"):
            exp.tell_table(INPUTS / "monday_again.csv", **by_day)
    exp.advance()
    exp.tell_table(INPUTS / "monday_again.csv", replace=True, **by_day)
    assert (exp.result().spent, exp.result().means, exp.round) == (2000, {"old": 0.051, "new": 0.062}, 1)


def test_replace_does_not_guess_which_of_several_tables_is_meant():
    exp = learnt()
    for seed in range(2):
        exp.tell_table(rows({"a": 30, "b": 30}, seed))
        exp.advance()
    exp.ask()
    with pytest.raises(sa.InputError, match="with --round"):
        exp.tell_table(rows({"a": 20, "b": 20}, 2), replace=True)
    exp.tell_table(rows({"a": 20, "b": 20}, 2), replace=True, round=1)
    assert exp.result().spent == 100


def test_rows_without_a_value_are_counted_by_arm_and_once(start):
    exp, sheet = start(design()), rows({"a": 60, "b": 60})
    sheet.loc[sheet.index[sheet.arm == "b"][:3], "value"] = None
    exp.tell_table(sheet[:100], skip_missing=True)
    exp.tell_table(sheet, skip_missing=True, replace=True)
    assert exp.tell_table(pd.DataFrame({"arm": ["c", "c"], "value": None}), skip_missing=True).skipped == 2
    said = [text.split(" had no value")[0] for text in exp.again().result().warnings if "no value" in text]
    assert said == ["3 rows of arm 'b'", "2 rows of arm 'c'"]


def test_a_sheet_of_items_is_filled_in_bit_by_bit():
    exp = sa.Experiment(design(["a", "b"], 40, model=sa.Gaussian(), control="a", items=20, rounds=2))
    sheet = pd.DataFrame([(arm, item, item % 3) for arm, ids in exp.todo().items() for item in ids])
    sheet.columns = ["arm", "item", "value"]
    assert exp.tell_table(sheet.assign(value=sheet.value[:5]), skip_missing=True).observations == 5
    assert exp.tell_table(sheet).observations == len(sheet) - 5
    assert not any("no value" in text for text in exp.result().warnings)
    sheet.loc[0, "value"] = 9
    with pytest.raises(sa.InputError, match="--replace"):
        exp.tell_table(sheet)
    exp.tell_table(sheet, replace=True)
    assert exp.result().means == pytest.approx(dict(sheet.groupby("arm").value.mean()))


@pytest.mark.parametrize("name", ["value", "mean", "count", "n", "item", "arm"])
def test_items_are_corrected_whatever_the_metric_is_called(name, start):
    exp = start(design(["total", "b"], 40, model=sa.Gaussian(), items=20, rounds=2, metric=sa.Metric(name)))
    items = exp.todo()["total"][:3]
    exp.tell("total", [1.5, 2.5], items=items[:2])
    receipt = exp.tell("total", [4.5, 6.0], items=items[1:], replace=True, key="mended")
    assert (receipt.key, receipt.replaced, receipt.restated) == ("mended", 2, (1,))
    assert exp.tell("total", [4.5, 6.0], items=items[1:], replace=True, key="mended").repeated
    assert exp.tell("total", 4.5, items=items[1], replace=True).repeated
    assert exp.again().result().means["total"] == 4
    exp.retract("mended")
    assert exp.result().means["total"] == 2


@pytest.mark.parametrize("options", [{}, {"round_column": "date"}])
def test_running_totals_are_never_added_up(options):
    daily = pd.DataFrame({"date": np.repeat([1, 2, 3, 4], 2), "arm": ["a", "b"] * 4, "successes": [2, 3, 9, 8] * 2})
    daily["n"] = [20, 21, 100, 98, 104, 101, 106, 110]
    totals = daily.assign(**daily.groupby("arm")[["n", "successes"]].cumsum())
    assert sa.analyze(daily, control="a", **options).spent == 660
    for table in (totals, totals[::-1]):
        with pytest.raises(sa.InputError, match=r"--cumulative.*--pool 'n'"):
            sa.analyze(table, control="a", **options)
    assert sa.analyze(totals, control="a", pool="n", **options).spent == totals.n.sum()


def test_a_file_told_to_the_first_release_is_known_again(tmp_path):
    """The log is as the first release wrote it for this file."""
    digest, file = "8d467e048f451cdb535ad49c294447cd", tmp_path / "raw.csv"
    told = {"groups": [["old", 1, 1.0, 0.0, 0.0], ["new", 2, 0.5, 0.5, 0.0]], "digest": digest, "marks": [digest]}
    log = [("round", {"asks": [["new", 150], ["old", 150]], "last": False}), ("tell", told)]
    exported = sa.Experiment(design(["old", "new"], control="old", rounds=5)).export()
    events = [{"kind": kind, "round": 1, "data": data, "key": None, "time": 0.0} for kind, data in log]
    exp = sa.Experiment.load({**exported, "surearm": 1, "log": events})
    file.write_bytes(b"arm,value\nold,1\nnew,0\nnew,1\n")
    assert exp.tell_table(file) == ("auto:2", 0, 1, True)
    file.write_bytes(b"arm,value\nold,1\nnew,0\nnew,1\nold,0\n")
    with pytest.raises(sa.InputError, match="repeats rows"):
        exp.tell_table(file)
    exp.tell_table(file, replace=True)
    assert exp.result().counts == {"old": 2, "new": 2}
