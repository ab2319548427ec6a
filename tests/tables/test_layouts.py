import math
from pathlib import Path

import numpy as np
import pytest

from surearm.errors import InputError
from surearm.stats.moments import Summary
from surearm.tables import arm_text, read_means, read_table

SHARED = Path(__file__).parents[3] / "shared" / "data"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("arm,value\na,1\na,0\na,0\na,0\n", {}),
        ("arm,value,count\na,7,0\na,1,1\na,0,3\nb,1,0\n", {}),
        ("arm,value,n\na,1,1\na,0,2\na,0,1\n", {"count": "n"}),
        ("arm,value,n\na,1,1\na,0,2\na,0,3\na,0,4\n", {"count": ""}),
        ("arm,count\na,1\na,0\na,0\na,0\n", {"value": "count"}),
        ("arm,trials,successes\na,4,1\nb,0,0\n", {}),
        ("arm,count,successes\na,3,0\na,1,1\n", {}),
        ("Variant,Views,Clicks\na,4,1\n", {"arm": "variant", "n": "views", "successes": "clicks"}),
    ],
)
def test_layouts_agree(save, content, options):
    (group,) = read_table(save(content), keep_values=True, **options).groups
    assert group.summary == pytest.approx((4, 0.25, 0.75, 0.375))
    assert (group.arm, group.round, group.binary, group.first_nonbinary) == ("a", None, True, None)
    assert sorted(np.repeat(group.values, group.counts)) == [0, 0, 0, 1]


def test_summaries_merge(save):
    content = "arm,n,mean,sd,skew\na,3,2,1,0\nb,5,1,,\na,1,10,,\nc,0,,,\n"
    a, b = read_table(save(content), keep_values=True).groups
    assert a.summary == pytest.approx(Summary.of_values(np.array([1.0, 2, 3, 10])))
    assert (a.values, a.binary, a.first_nonbinary) == (None, False, "line 2, column 'mean'")
    assert b.summary[:2] == (5, 1)
    assert math.isnan(b.summary.m2)


def test_moments_are_centred(save):
    content = "arm,value\n" + "b,0.1\n" * 7 + "c,1\nc,2\n" + "".join(f"a,{10**9 + i}\n" for i in (1, 2, 3))
    b, c, a = read_table(save(content)).groups
    assert (a.summary, b.summary) == ((3, 1e9 + 2, 2, 0), (7, 0.1, 0, 0))
    assert (c.where, c.first_nonbinary, c.values) == ("line 9", "line 10, column 'value'", None)


@pytest.mark.parametrize(
    ("content", "options", "parts"),
    [
        ("arm,n,successes\na,3,4\n", {}, ["line 2", "'successes'", "arm 'a'"]),
        ("arm,n,mean\na,-1,4\n", {}, ["line 2", "'n'", "arm 'a'", "negative"]),
        ("arm,n,mean\na,2.5,4\n", {}, ["line 2", "'n'", "arm 'a'", "whole"]),
        ("arm,n,mean\na,1e13,4\n", {}, ["limit"]),
        ("arm,n,mean,sd\na,2,4,-1\n", {}, ["line 2", "'sd'", "arm 'a'"]),
        ("arm,n,mean,sd,skew\na,4,4,1,9\n", {}, ["'skew'"]),
        ("variant,score\na,1\n", {}, ["'variant', 'score'", "--arm"]),
        ("arm,score\na,1\n", {}, ["'arm', 'score'", "--value"]),
        ("arm,value\na,1\n", {"round_column": "day"}, ["'day'", "--round-column"]),
        ("arm,mean\na,1\n", {}, ["--n"]),
        ("arm,value,n\na,1,5\n", {}, ["--count 'n'", "--mean 'value'"]),
        ("arm,impressions,clicks\na,9,5\n", {"value": "clicks"}, ["--successes 'clicks'"]),
        ("arm,value,count,sd\na,1,5,2\n", {}, ["--mean 'value'"]),
        ("arm,value,mean,n\na,1,1,5\n", {}, ["--value 'value' or --mean 'mean'"]),
        ("arm,value,Value\na,1,2\n", {}, ["'value', 'Value'"]),
        ("arm,value,k\na,1,2\n", {"n": "k"}, ["--n does not fit"]),
        ("arm,value\na,1\n", {"sheet": "x"}, ["workbooks"]),
        ("arm,value\na,1\n", {"cumulative": True}, ["running totals"]),
        ("arm,n,mean\na,1,1\nb,1,1\na,2,1\n", {"cumulative": True}, ["line 4", "repeats line 2"]),
    ],
)
def test_refusals(refusal, content, options, parts):
    message = refusal(content, **options)
    assert [part for part in parts if part not in message] == []


def days(*labels):
    return "day;arm;value\n" + "".join(f"{label};a;1\n" for label in labels)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["10", "02", "2.0"], ["2", "10"]),
        (["Day 10", "day 9"], ["9", "10"]),
        *(
            (labels, ["2024-01-13", "2024-02-01"])
            for labels in (
                ["2024-02-01", "2024/1/13 00:00:00"],
                ["01/02/2024", "13/01/2024"],
                ["2/1/24", "1/13/24"],
                ["01.02.2024", "13.01.2024"],
                ["Feb 1st, 2024", "Sat, 13 January 2024"],
            )
        ),
        (["2024-01-01 1:00 PM", "2024-01-01T09:30"], ["2024-01-01T09:30:00", "2024-01-01T13:00:00"]),
    ],
)
def test_rounds_are_ordered(save, labels, expected):
    assert [g.round for g in read_table(save(days(*labels)), round_column="day").groups] == expected


@pytest.mark.parametrize("labels", [["01/02/2024"], ["soon"], ["1", "2024-01-01"], ["13/01/2024", "01/13/2024"], [""]])
def test_unclear_rounds_are_refused(refusal, labels):
    assert "column 'day'" in refusal(days(*labels), round_column="day")


def test_running_totals_and_subtotals(save):
    content = "day,arm,n,successes\n2,b,20,3\n2,a,30,4\n2,Total,50,7\n1,a,10,1\n1,b,5,2\n1,Total,15,3\n"
    groups = read_table(save(content), round_column="day", cumulative=True).groups
    found = [(g.round, g.arm, g.summary.n) for g in groups]
    assert found == [("1", "a", 10), ("1", "b", 5), ("2", "b", 20), ("2", "a", 30)]


def test_digest_follows_content_and_columns(save):
    content = "arm,value,other,at\na,1,1,monday\n"
    first = read_table(save(content)).digest
    assert first == read_table(save(content), value="VALUE").digest
    assert first != read_table(save(content), value="other").digest
    assert first != read_table(save(content.replace("monday", "tuesday"))).digest


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0.5\n\n-1.234\n", (None, [0.5, -1.234])),
        ("# truth\n0,5\n-1\n", (None, [0.5, -1])),
        ("Mean\n0,5\n2\n", (None, [0.5, 2])),
        ("arm,value\n01,0.5\n1,2\n", (["01", "1"], [0.5, 2])),
    ],
)
def test_means(save, content, expected):
    assert read_means(save(content)) == expected


@pytest.mark.parametrize("content", ["1\nnan\n", "1,2,3\n", "1 2\n", "arm,rate\n0,1\n", "arm,mean\na,1\na,2\n", ""])
def test_bad_means(save, content):
    with pytest.raises(InputError):
        read_means(save(content))


def test_arm_text():
    values = [0, 0.0, np.int8(0), np.float32(0), np.float32(1.1), "0.0", " a"]
    assert list(map(arm_text, values)) == ["0", "0", "0", "0", "1.1", "0.0", " a"]


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data")
def test_real_files():
    groups = read_table(SHARED / "shop_clicks.csv", arm="item_id", value="click").groups
    assert (len(groups), sum(g.summary.n for g in groups)) == (34, 10_000)
    assert sum(g.summary.n * g.summary.mean for g in groups) == pytest.approx(46)
    assert len(read_table(SHARED / "captions_138.csv", arm="caption", value="rating").groups) == 138
    assert len(read_table(SHARED / "oats.csv", arm="gen", value="yield").groups) == 80
