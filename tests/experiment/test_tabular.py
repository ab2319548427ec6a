"""Telling files and frames."""

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from experiment.helpers import design, events

import surearm as sa
from surearm.tables import read_means


@pytest.fixture
def csv(tmp_path):
    def write(*lines):
        (tmp_path / "data.csv").write_text("\n".join(lines) + "\n")
        return tmp_path / "data.csv"

    return write


def test_numeric_arms_are_the_same_in_every_format(csv, tmp_path):
    book = openpyxl.Workbook()
    for row in [("arm", "value"), (0.0, 1), (1.0, 2), (1.0, 4)]:
        book.active.append(row)
    book.save(tmp_path / "data.xlsx")
    columns = {"arm": [0, 1, 1], "value": [1, 2, 4]}
    frames = [pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)]
    for source in [csv("arm,value", "0,1", "1,2", "1,4"), tmp_path / "data.xlsx", *frames]:
        exp = sa.Experiment(design(2))
        exp.tell_table(source)
        assert (exp.result().counts, exp.result().means) == ({"0": 1, "1": 2}, {"0": 1, "1": 3})


def test_arms_that_look_like_numbers_stay_apart(csv):
    names = ["01", "1", "1.10", "1.1", "NA"]
    exp = sa.Experiment(design(names))
    exp.tell_table(csv("arm,value", *(f"{name},{i}" for i, name in enumerate(names))))
    assert exp.result().means == {name: i for i, name in enumerate(names)}


def test_a_file_counts_once_unless_it_has_a_new_key(start, csv):
    exp, file = start(design()), csv("arm,value", "a,1", "b,2")
    first = exp.tell_table(file)
    assert exp.again().tell_table(file) == (first.key, 0, 1, True)
    assert exp.tell_table(file, round=1).repeated
    assert exp.tell_table(file, key="again").observations == 2
    assert exp.tell_table(file, key="again").repeated
    assert exp.result().spent == 4


def test_a_retracted_file_can_be_told_again(csv):
    exp, file = sa.Experiment(design()), csv("arm,value", "a,1")
    exp.retract(exp.tell_table(file).key)
    assert exp.tell_table(file).observations == exp.result().spent == 1


def test_a_file_that_fails_in_its_last_round_records_nothing(start, csv):
    exp = start(design(rounds=2))
    with pytest.raises(sa.InputError, match="finishes with round 2"):
        exp.tell_table(csv("day,arm,value", "1,a,1", "2,a,1", "3,a,1"), round_column="day")
    assert (exp.export()["log"], exp.round, exp.done, exp.result().spent) == ([], 0, False, 0)


@pytest.mark.parametrize(
    "days",
    [
        ("1", "2", "3"),
        ("0", "1", "2"),
        ("9", "10", "12"),
        ("46447", "46448", "46449"),
        ("2027-03-01", "2027-03-02", "2027-03-04"),
    ],
)
def test_a_growing_file_adds_only_its_new_rounds(csv, days):
    exp = sa.Experiment(design(rounds=4))
    rows = [f"{day},{arm},1" for day in days for arm in "ab"]
    first = exp.tell_table(csv("day,arm,value", *rows[:4]), round_column="day")
    assert exp.tell_table(csv("day,arm,value", *rows), round_column="day")[1:] == (2, 3, False)
    assert [event["round"] for event in events(exp, "tell")] == [1, 2, 3]
    with pytest.raises(sa.InputError, match=f"other rows of round {days[2]}"):
        exp.tell_table(csv("day,arm,value", *rows, f"{days[2]},a,5"), round_column="day")
    assert exp.tell_table(csv("day,arm,value", f"{days[0]},c,5"), round_column="day")[1:] == (1, 1, False)
    assert exp.retract(first.key) == 4
    assert exp.result().counts == {"a": 1, "b": 1, "c": 1}


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        (["1,a,1", "3,a,1"], {}, "not been issued"),
        (["1,a,1"], {"round": 1}, "not both"),
    ],
)
def test_bad_rounds(csv, rows, options, reason):
    with pytest.raises(sa.InputError, match=reason):
        sa.Experiment(design()).tell_table(csv("day,arm,value", *rows), round_column="day", **options)


def test_running_totals_equal_their_values():
    data = pd.DataFrame({"arm": list("ab") * 12, "value": [i * i % 7 + i / 9 for i in range(24)]})
    raw, totals = (sa.Experiment(design(model=sa.Gaussian())) for _ in range(2))
    raw.tell_table(data)
    for end in (8, 10, 24):
        so_far = data[:end].groupby("arm").value.agg(n="count", mean="mean", sd="std", skew="skew").reset_index()
        so_far["skew"] *= (so_far.n - 2) / (so_far.n * (so_far.n - 1)) ** 0.5
        totals.tell_table(so_far, cumulative=True)
    assert totals.result().counts == raw.result().counts
    for ours, theirs in zip(totals.result().arms[:2], raw.result().arms, strict=False):
        assert ours[2:6] == pytest.approx(theirs[2:6])


def test_running_totals_by_day(csv):
    exp = sa.Experiment(design(model=sa.Bernoulli(), target=0.1, rounds=4))
    rows = ["day,arm,n,successes", "1,a,100,10", "1,b,100,20", "2,a,100,10", "2,b,250,50"]
    exp.tell_table(csv(*rows[:3]), cumulative=True, round_column="day")
    assert exp.tell_table(csv(*rows), cumulative=True, round_column="day")[1:] == (150, 2, False)
    assert exp.result().means == {"a": 0.1, "b": 0.2, "c": None}
    for row, reason in [("b,200,40", "under the 250"), ("b,250,60", "mean changed"), ("b,260,40", "successes")]:
        with pytest.raises(sa.InputError, match=f"line 2.*'b'.*{reason}"):
            exp.tell_table(csv("arm,n,successes", row), cumulative=True)
    assert exp.result().spent == 350


def test_a_file_of_means_suggests_no_option_that_it_lacks(csv):
    with pytest.raises(sa.InputError, match=r"ambiguous.*Add a 0"):
        read_means(csv("arm;mean", "a;1,234"))
    assert read_means(csv("arm;mean", "a;1,2340")) == (["a"], [1.234])
