"""Files in the layouts that other tools write. The values in inputs/ are generated."""

import gzip
import json
from pathlib import Path

import pytest

from surearm.errors import InputError
from surearm.tables import read_table

INPUTS = Path(__file__).parent / "inputs"
BENCH = {"arm": "name", "value": "real_time"}
GROWTH = {"arm": "variation", "n": "users", "successes": "totalValue"}
GA4 = {"arm": "Variant", "n": "Sessions", "successes": "Key events"}
META = {"arm": "Ad name", "n": "Impressions", "successes": "Results"}
ADS = {"n": "Impr.", "successes": "Clicks"}
SPREAD = {"arm": "variation", "n": "users", "mean": "perUserValue", "sd": "perUserValueStdDev"}


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("unit_column.csv", {**BENCH, "unit": "us"}, [("BM_old", 15, 851.9), ("BM_new", 15, 1298.9)]),
        ("durations.csv", {"unit": "ms"}, [("a", 2, 12.4), ("b", 2, 1250)]),
        ("aggregate_rows.csv", BENCH, [("BM_old", 10, 847.2), ("BM_new", 10, 794.3)]),
        ("timings.json", {"arm": "command", "value": "times"}, [("old", 10, 0.120611), ("new", 10, 0.098449)]),
        ("timings.json", {"arm": "command", "value": "times", "unit": "ms"}, [("old", 10, 120.61), ("new", 10, 98.45)]),
        ("two_metrics.csv", {**GROWTH, "where": "metric=Bought"}, [("old", 2000, 0.1), ("new", 2000, 0.085)]),
        ("two_metrics.csv", {**SPREAD, "where": ["metric!=Bought"]}, [("old", 2000, 0.3), ("new", 2000, 0.4)]),
        ("stacked_tables.csv", {**GA4, "table": 1}, [("red", 2000, 0.05), ("blue", 2000, 0.061)]),
        ("stacked_tables.csv", {**GA4, "table": "2"}, [("red", 1800, 84 / 1800), ("blue", 1800, 112 / 1800)]),
        ("stacked_tables.csv", {**GA4, "table": "all"}, [("red", 3800, 184 / 3800), ("blue", 3800, 234 / 3800)]),
        ("blank_results.csv", {**META, "blank_as_zero": True}, [("old", 10000, 0.005), ("new", 10000, 0.004)]),
        (
            "dashed_results.csv",
            {**ADS, "arm": "Campaign", "blank_as_zero": True},
            [("red", 4000, 0.03), ("blue", 4100, 0.05), ("paused", 100, 0)],
        ),
        (
            "total_rows.csv",
            {**ADS, "arm": "Ad group"},
            [("red", 4000, 0.03), ("blue", 4100, 0.05), ("green", 3900, 0.03)],
        ),
        ("monday_again.csv", {"round_column": "day"}, [("old", 1000, 0.051), ("new", 1000, 0.062)]),
        ("compact_dates.csv", GA4, [("red", 2000, 0.0305), ("blue", 2000, 0.051)]),
        ("rates.csv", {"arm": "variant", "n": "visitors", "mean": "rate"}, [("A", 2000, 0.042), ("B", 2000, 0.065)]),
        (
            "extra_group.csv",
            {"arm": "variant", "n": "users", "successes": "converted", "where": "variant!=$multiple"},
            [("control", 2000, 0.1), ("test", 2000, 0.13)],
        ),
        ("pass_fail.csv", {"arm": "prompt", "value": "status"}, [("terse", 10, 0.6), ("stepwise", 10, 0.9)]),
        ("samples.jsonl", {}, [("terse", 10, 0.6), ("stepwise", 10, 0.9)]),
        ("day1.csv.gz", {}, [("a", 2, 2), ("b", 2, 4)]),
        ("wide.csv", {}, [("old", 3, 12.1), ("new", 3, 10.2)]),
    ],
)
def test_right_values(name, options, expected):
    groups = read_table(INPUTS / name, **options).groups
    assert [(g.arm, g.summary.n) for g in groups] == [row[:2] for row in expected]
    assert [g.summary.mean for g in groups] == pytest.approx([row[2] for row in expected], rel=1e-4)


@pytest.mark.parametrize(
    ("name", "options", "parts"),
    [
        ("unit_column.csv", BENCH, ["(ms)", "(us)", "--unit"]),
        ("durations.csv", {}, ["'12.3 ms'", "'1.2 s'", "--unit"]),
        ("two_metrics.csv", GROWTH, ["'Bought', 'Left at once'", "--where 'metric=Bought'"]),
        ("two_metrics.csv", {**GROWTH, "where": "metric=Sold"}, ["never has 'Sold'", "'Bought'"]),
        ("stacked_tables.csv", GA4, ["line 17", "--table"]),
        ("stacked_tables.csv", {**GA4, "table": 3}, ["from 1 to 2"]),
        ("blank_results.csv", META, ["line 3", "--blank-as-zero"]),
        ("dashed_results.csv", {**ADS, "arm": "Campaign"}, ["line 4", "--blank-as-zero"]),
        ("timings.json", {"arm": "command", "value": "time"}, ["'results.times'"]),
    ],
)
def test_refusals(name, options, parts):
    with pytest.raises(InputError) as error:
        read_table(INPUTS / name, **options)
    assert [part for part in parts if part not in str(error.value)] == []
    assert "--skip-missing" not in str(error.value)


def test_compact_dates_are_rounds():
    groups = read_table(INPUTS / "compact_dates.csv", round_column="Date", **GA4).groups
    assert [g.round for g in groups] == ["2026-03-02"] * 2 + ["2026-03-03"] * 2


def inspect_log(model, grades):
    samples = [
        {
            "id": item,
            "epoch": epoch,
            "input": f"question {item}",
            "messages": [{"id": "m", "role": "user"}],
            "output": {"model": model},
            "scores": {"match": {"value": grade, "answer": "4"}} if grade else None,
        }
        for item, epochs in enumerate(grades, 1)
        for epoch, grade in enumerate(epochs, 1)
    ]
    reductions = [{"scorer": "match", "samples": [{"value": 0.5, "sample_id": 1}]}]
    return json.dumps(
        {"eval": {"task_id": model, "model": model}, "samples": samples, "reductions": reductions}, indent=1
    )


def test_inspect_logs(save):
    logs = inspect_log("small", ["CI", "II", "CC"]) + inspect_log("large", ["CC", "IC", ["C", None]])
    options = {"arm": "eval.model", "value": "scores.match.value", "skip_missing": True}
    for item in ("id", "samples.id"):
        table = read_table(save(logs), item=item, **options)
        found = [(g.arm, g.items, g.columns["value"].tolist()) for g in table.groups]
        assert found == [("small", ("1", "2", "3"), [0.5, 0, 1]), ("large", ("1", "2", "3"), [1, 0.5, 1])]
        assert table.missing == {"large": 1}


@pytest.mark.parametrize("value", ["success", "score", "gradingResult.pass"])
def test_promptfoo_results(read, value):
    results = [
        {
            "id": f"{label}{case}",
            "prompt": {"label": label},
            "testIdx": case,
            "success": passed,
            "score": int(passed),
            "gradingResult": {"pass": passed, "componentResults": [{"score": 0.3}, {"score": 0.1}]},
        }
        for label in ("terse", "stepwise")
        for case in range(4)
        for passed in [case < len(label) / 3]
    ]
    content = json.dumps({"results": {"prompts": [{"label": "terse", "metrics": {"score": 2}}], "results": results}})
    found = read(content, arm="prompt.label", item="testIdx", value=value)
    assert found == {"terse": (4, 0.5), "stepwise": (4, 0.75)}


def test_pytest_benchmark_times_are_seconds(read):
    content = json.dumps({"benchmarks": [{"name": "a", "fullname": "t::a", "stats": {"data": [0.001, 0.003]}}]})
    assert read(content, arm="name", value="stats.data", unit="ms") == {"a": (2, 2)}


def test_an_item_logged_for_each_filter(read, refusal):
    rows = [
        {"arm": "a", "doc_id": i, "filter": name, "resps": [["x"]], "exact_match": float(i < right)}
        for name, right in (("strict-match", 1), ("flexible-extract", 3))
        for i in range(4)
    ]
    content = gzip.compress("\n".join(map(json.dumps, rows)).encode())
    assert "--where 'filter=strict-match'" in refusal(content, value="exact_match", item="doc_id")
    assert read(content, value="exact_match", item="doc_id", where={"filter": "strict-match"}) == {"a": (4, 0.25)}


@pytest.mark.parametrize(
    "content",
    [
        '[{"arm": "a", "value": 1}, {"arm": "a", "value": "3"}, {"arm": "b", "value": 5}]',
        '{"arm": ["a", "a", "b"], "value": [1, 3, 5], "tags": ["x"]}',
        '{"a": [1, 3], "b": [5]}',
        '```json\n// two arms\n{"a": [1, 3], "b": [5]}\n```\n',
        '{"runs": [{"arm": "a", "value": [1, 3]}, {"arm": "b", "value": [5]}]}',
        '[{"arm": "a", "value": [[1], [3]]}, {"arm": "b", "value": [[5]]}]',
        "| arm | value |\n|:--|--:|\n| a | 1 |\n| a | 3 |\n| b | 5 |\n",
        "a,b\n1,5\n3,\n",
        "day;a;b\n2026-03-02;1,0;5\n\n2026-03-03;3\n",
        ",a,b\n0,1,5\n1,3,\n",
    ],
)
def test_other_shapes(read, content):
    assert read(content) == {"a": (2, 2), "b": (1, 5)}
