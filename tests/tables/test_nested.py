"""JSON is read a block at a time, and by Arrow where its lines are regular."""

import json

import pytest

from surearm.tables import nested, read_table

RECORDS = [{"arm": "ab"[i % 2], "score": {"value": i % 5}, "tags": ["x"], "day": "2026-01-01"} for i in range(1000)]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize("block", [50, 1 << 15, 1 << 22])
@pytest.mark.parametrize(
    "content",
    [
        LINES,
        json.dumps(RECORDS),
        json.dumps(RECORDS[:300], indent=1) + "\n// more\n" + json.dumps(RECORDS[300:]),
        LINES[:-100] + LINES[-100:].replace('"value": 4', '"value": "4", "late": null'),
    ],
    ids=["lines", "list", "lists", "a late surprise"],
)
def test_every_way_to_read_agrees(read, monkeypatch, block, content):
    monkeypatch.setattr(nested, "_BLOCK", block)
    assert read(content, value="score.value") == {"a": (500, pytest.approx(2)), "b": (500, pytest.approx(2))}


def test_long_ids_stay_apart(save):
    lines = (json.dumps({"arm": "a", "value": i, "user": i + 2**60 * (i > 200)}) for i in range(300))
    assert read_table(save("\n".join(lines)), user="user").groups[0].summary.n == 300


@pytest.mark.parametrize(("opening", "closing"), [('{"a":', "}"), ('[{"a":', "}]")])
def test_deep_nesting_is_refused(refusal, opening, closing):
    late = f'{{"arm": "a", "score": {{"value": {opening * 2000}1{closing * 2000}}}}}'
    assert "data.csv" in refusal(LINES + late, value="score.value")


@pytest.mark.parametrize(
    ("content", "reason"),
    [(LINES + '{"arm": \n', "line 1002"), (json.dumps(RECORDS)[:-1], "inside a list")],
    ids=[0, 1],
)
def test_damage_is_placed(refusal, monkeypatch, content, reason):
    monkeypatch.setattr(nested, "_BLOCK", 1000)
    assert reason in refusal(content, value="score.value")
