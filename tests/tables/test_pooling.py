"""Nothing is pooled that may not belong together, and no row, arm or unit is lost or made up."""

import pytest

from surearm.metric import Metric
from surearm.tables import read_table


def sheet(name, cells):
    return f"arm,value,{name}\n" + "".join(f"{arm},{i % 2},{cell}\n" for arm in "ab" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("name", "cells", "option"),
    [
        *((name, "xyxy", "--where") for name in ("metric", "Metric Name", "kpi")),
        ("x1", "xy" * 20, "--where"),
        *((name, [10, 20], "--per") for name in ("iterations", "iteration_count", "iters")),
        ("unit", ["ms", "s"], "--unit"),
        ("currency", ["USD", "CHF"], "--unit"),
        ("Unit", ["req/s", "rows"], "--unit"),
    ],
)
def test_a_suspicious_column_is_refused_until_an_option_settles_it(read, refusal, name, cells, option):
    assert option in refusal(sheet(name, cells))
    assert read(sheet(name, cells), pool=[name])["a"][0] == len(cells)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, "1212") for name in ("day", "device", "country", "campaign_id", "experiment_id", "units", "subject")),
        *((name, "1111") for name in ("id", "metric", "iterations", "user")),
        ("campaign_id", [*range(20)] * 2),
        ("business_unit", ["north", "B"]),
        ("user_id", ["1", "01", "", ""]),
        ("input", ["x" * 300 + end for end in "abcd"]),
    ],
)
def test_columns_that_split_traffic_are_pooled(read, name, cells):
    assert read(sheet(name, cells)) == dict.fromkeys("ab", (len(cells), 0.5))


ARMS = "a,1000,50\nb,1100,70\n"


@pytest.mark.parametrize(
    "rows",
    [
        *(f"{ARMS}{label},2100,120\n" for label in ("Total", "All", "合計", "", "--", "Total: Account")),
        f"Everything,2100,120\n{ARMS}",
        "a,1000,50\nΣ,2100,120\nb,1100,70\n",
        f"{ARMS}Campaign,2100,120\nAccount,2100,120\n",
        "a,400,20\nb,500,30\nBoth,900,50\na,600,30\nb,600,40\nBoth,1200,70\n",
        "a,400,20\na,600,30\na Total,1000,50\nb,1100,70\nb Total,1100,70\nGrand Total,2100,120\n",
        "Total,900,50\na,400,20\nb,500,30\nTotal,1200,70\na,600,30\nb,600,40\n",
    ],
)
def test_totals_are_dropped_wherever_they_stand(read, rows):
    assert read("arm,n,successes\n" + rows) == {"a": (1000, 0.05), "b": (1100, 70 / 1100)}


def test_totals_of_means_and_of_rows_left_out(read, save):
    table = read_table(save("arm,n,mean,sd\na,100,10.1,1\nb,200,12.2,1\nBoth,300,11.5,2\n"))
    assert [g.arm for g in table.groups] == ["a", "b"]
    assert "'Both'" in table.notes[0]
    assert list(read("arm,n,mean\na,101,10.1\nb,99,10.4\nBoth,200,10.2\n")) == ["a", "b"]
    assert list(read("arm,n,mean\na,100,10.1\nb,100,10.4\nc,200,10.2\n")) == ["a", "b", "c"]
    assert list(read(f"arm,n,successes\n{ARMS}c,5,1\nTotal,2105,121\n", where="arm!=c")) == ["a", "b"]


@pytest.mark.parametrize("rows", [f"{ARMS}c,2100,121\n", "a,900,9\nall,900,9\n", "a,1,0\nb,1,1\nc,2,1\n"])
def test_arms_that_are_no_totals_stay(read, rows):
    assert len(read("arm,n,successes\n" + rows)) == rows.count("\n")


@pytest.mark.parametrize(
    ("content", "label"),
    [
        (f"arm,n,successes\nTotal: Account,9000,400\n{ARMS}", "arm!=Total: Account"),
        (f"arm,n,successes\n{ARMS}Average,1050,60\n", "arm!=Average"),
        ("run,a,b\n1,1,2\n2,3,4\n3,5,6\nMean,3,4\n", "run!=Mean"),
    ],
)
def test_doubtful_totals_name_the_way_out(read, refusal, content, label):
    assert f"--where {label!r}" in refusal(content)
    assert list(read(content, where=label)) == ["a", "b"]


def test_statistics_without_their_rows_are_no_arms(read, refusal):
    assert "statistics" in refusal("arm,value\nx_mean,5\nx_stddev,1\ny_mean,6\ny_stddev,1\n")
    assert list(read("arm,value\npool,1\npool,3\npool_max,3\npool_max,4\npool_mean,2\npool_mean,2\n")) == [
        "pool",
        "pool_max",
        "pool_mean",
    ]


def test_a_new_title_starts_a_new_table(read, refusal):
    part = "arm,value\na,1\nb,2\n"
    for content in (f"All\n{part}\nMobile\n{part}", f"{part}\n# Mobile\n{part}", f"# All\n{part}# Mobile\n{part}"):
        assert "--table" in refusal(content, skip_missing=True)
        assert read(content, table=2) == {"a": (1, 1), "b": (1, 2)}
    for content in (part * 2, f"# Export\n{part}" * 2):
        assert read(content) == {"a": (2, 1), "b": (2, 2)}


def test_spaces_make_no_new_arm(save):
    table = read_table(save("arm,value\nnew\u00a0one,1\nnew one,1\n\u200bnew one,1\nNew one,1\n"))
    assert [(g.arm, g.summary.n) for g in table.groups] == [("new one", 3), ("New one", 1)]
    assert "differ only in spelling" in table.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        *("variant,converted\n0,1\n1,0\n", "x,y\nred,1\nblue,2\n", "1,2\n3,4\n", "id,x\n1,2\n"),
        *(",a,b\ncount,50,50\nmean,9.5,9.9\n", "day,a,b,Total\n1,3,4,7\n"),
    ],
)
def test_columns_are_not_taken_for_arms_lightly(refusal, content):
    assert "no column 'arm'" in refusal(content)


def test_a_column_for_each_arm(read, refusal, save):
    assert read("note,old,new,score\nx,1,2,9\n", wide="old,new") == {"old": (1, 1), "new": (1, 2)}
    assert "--unit" in refusal("old (s),new (ms)\n1,900\n")
    assert read("old (s),new (ms)\n1,900\n", unit="ms") == {"old (s)": (1, 1000), "new (ms)": (1, 900)}
    assert "arm 'old'" in refusal("old,new\n,2\n1,2\n")
    old, new = read_table(save("case,old,new\nq1,1,PASS\nq2,0,FAIL\n"), item="case").groups
    assert (old.items, new.columns["value"].tolist()) == (("q1", "q2"), [1, 0])


@pytest.mark.parametrize(
    ("content", "options", "mean", "unit"),
    [
        ("arm,value\na,1 s\na,3 s\n", {}, 2, "s"),
        ("arm,value\na,1 s\na,0\n", {"unit": "ms"}, 500, "ms"),
        ("arm,value\na,1 ms\na,3\n", {"unit": "msec"}, 2, "msec"),
        ("arm;value\na;1,5 MiB\na;512 KiB\n", {"metrics": [Metric(unit="MiB")]}, 1, "MiB"),
        ("arm,value\na,0:01:30\n", {"unit": "min"}, 1.5, "min"),
        ("arm,value\na,2\n", {"unit": "ms", "value_unit": "s"}, 2000, "ms"),
        ("arm,time (s)\na,2\n", {"unit": "ms", "value": "time (s)"}, 2000, "ms"),
        ("arm,time_ms\na,2\n", {"unit": "us", "value": "time_ms"}, 2000, "us"),
        ("arm,value,price,price_unit\na,2,1,USD\na,2,1,EUR\n", {}, 2, None),
        ("arm,value\na,85%\n", {"unit": "%"}, 85, "%"),
        ("arm,value\na,12 tokens\n", {"unit": "tokens"}, 12, "tokens"),
        ("arm,value,metric\na,1 s,time\na,5 MB,size\n", {"where": "metric=size"}, 5, "MB"),
        ("arm,value\na,Good\na,so-so\n", {"words": "good=1,so-so=0.5"}, 0.75, None),
    ],
)
def test_units_and_words(save, content, options, mean, unit):
    table = read_table(save(content), **options)
    assert (table.groups[0].summary.mean, table.unit) == (pytest.approx(mean), unit)


@pytest.mark.parametrize("spread", ["sd,unit\na,5,2,3,s", "variance,unit\na,5,2,9,s", "sd\na,5,2 s,3000 ms"])
def test_spreads_are_converted_too(save, spread):
    (group,) = read_table(save(f"arm,n,mean,{spread}\n"), unit="ms").groups
    assert group.summary[:3] == pytest.approx((5, 2000, 4 * 3000**2))


@pytest.mark.parametrize(
    ("content", "options", "part"),
    [
        ("arm,value\na,1 s\na,30\n", {"unit": "ms"}, "different units"),
        ("arm,value\na,1 MB\n", {"unit": "ms"}, "cannot be converted"),
        ("arm,value\na,1.2k\n", {}, "not a plain number"),
        ("arm,n,successes\na,100,100%\n", {}, "not a plain number"),
        ("arm,value\na,good\n", {}, "--words"),
        ("arm,value\na,1\n", {"words": "good"}, "--words"),
        ("arm,value\na,1\n", {"where": "value>=1"}, "COLUMN=VALUE"),
        ("arm,value\na,1\n", {"where": "arm!=a"}, "no rows"),
        ("arm,value\na,NA\n", {"blank_as_zero": True}, "--skip-missing"),
    ],
)
def test_refusals(refusal, content, options, part):
    assert part in refusal(content, **options)


def test_conditions_combine(read):
    content = "arm,value,day,os\na,1,1,x\na,2,2.0,x\na,4,3,x\na,8,1,y\n"
    assert read(content, where=["day=1", "day=2", "os!=Y", "os!=z"]) == {"a": (2, 1.5)}


def segments(label, a="1000,50", b="1100,70"):
    rows = f"a,x,400,20\na,{label},{a}\na,y,600,30\nb,x,500,30\nb,y,600,40\nb,{label},{b}\n"
    return "arm,device,n,successes\n" + rows


@pytest.mark.parametrize("label", ["Total", "All Visitors", "", "合計"])
@pytest.mark.parametrize("end", ["", ",,2100,120\n", "Total,,2100,120\n", "All,,2100,120\n"])
def test_a_segment_that_sums_the_others_is_dropped(read, label, end):
    assert read(segments(label) + end) == {"a": (1000, 0.05), "b": (1100, 70 / 1100)}


def test_segments_that_do_not_add_up(read, refusal):
    overlapping = segments("All users", "950,48", "1050,66")
    assert "--where 'device!=All users'" in refusal(overlapping)
    assert read(overlapping, where="device=All users")["a"][0] == 950
    assert read(overlapping, where="device!=All users")["a"][0] == 1000
    assert read(overlapping, pool="device")["a"][0] == 1950
    assert read(segments("z", b="1100,71"))["a"][0] == 2000


def test_totals_can_be_asked_for(read):
    content = "day,arm,n,successes\n1,a,10,1\n1,b,10,2\n2,a,30,3\n2,b,30,4\nTotal,a,40,4\nTotal,b,40,6\n"
    assert read(content, where="day=Total") == read(content) == {"a": (40, 0.1), "b": (40, 0.15)}


@pytest.mark.parametrize("name", ["sem", "SE", "std_err", "Standard error", "Score Error (99.9%)"])
def test_the_error_of_a_mean_is_no_spread(read, refusal, name):
    assert "error of a mean" in refusal(f"arm,n,mean,{name}\na,9,5,1\n", sd=name)
    assert read("arm,n,mean,error_std\na,9,5,1\n", sd="error_std") == {"a": (9, 5)}


@pytest.mark.parametrize("name", ["CTR (%)", "ctr_pct", "Open rate, percent"])
def test_rates_whose_heading_says_percent(read, name):
    content = f'arm,n,"{name}"\na,25000,0.48\n'
    assert read(content, mean=name, binary=["value"]) == {"a": (25000, 0.0048)}
    assert read(content, mean=name, maybe_binary=["value"]) == {"a": (25000, 0.0048)}
    assert read(content, mean=name) == {"a": (25000, 0.48)}


def test_a_rollup_of_two_levels(read):
    rows = ["x,de,101,5", "x,fr,202,7", "y,de,303,9", "y,fr,404,11", "x,,303,12", "y,,707,20", ",,1010,32"]
    assert read("arm,os,country,n,successes\n" + "".join(f"a,{row}\n" for row in rows)) == {"a": (1010, 32 / 1010)}


def test_planned_batches_may_add_up_by_chance(read):
    assert read("arm,batch,n,successes\na,1,100,5\na,2,100,6\na,3,200,11\n")["a"][0] == 400


def test_the_same_users_in_several_rows(read, refusal):
    content = "window,arm,n,successes\n1d,a,{0},30\n7d,a,{0},50\n1d,b,{1},41\n7d,b,{1},66\n"
    assert "--pool 'n'" in refusal(content.format(1000, 1013))
    assert read(content.format(1000, 1013), where="window=7d")["a"] == (1000, 0.05)
    assert read(content.format(1000, 1013), pool="n")["a"] == (2000, 0.04)
    for planned in ((100, 300), (334, 333)):
        assert read(content.format(*planned))["a"][0] == 2 * planned[0]
