"""A table that holds an earlier one's rows is known again, and another day's is not."""

import json

import numpy as np
import pandas as pd
import pytest

from surearm.errors import InputError
from surearm.tables import read_table, sources

DRAWS = {
    "0/1": lambda rng, n: rng.binomial(1, 0.3, n),
    "rare": lambda rng, n: rng.binomial(1, 0.04, n),
    "ratings": lambda rng, n: rng.integers(1, 6, n),
    "continuous": lambda rng, n: rng.normal(size=n).round(4),
}


def day(rng, kind, n=900):
    return pd.DataFrame({"arm": np.arange(n) % 3, "value": DRAWS[kind](rng, n)})


def repeats(later, earlier, **options):
    stored = json.dumps(read_table(earlier, **options).fingerprint)
    assert len(stored) < 5000
    return read_table(later, **options).repeats(json.loads(stored))


@pytest.mark.parametrize("kind", DRAWS)
def test_a_changed_copy_is_a_repeat(kind):
    rng = np.random.default_rng(0)
    first, more = day(rng, kind), day(rng, kind)
    mended = first.assign(value=first.value.where(first.index != 100, 1 - first.value))
    copies = [
        pd.concat([first, more[:1]]),
        pd.concat([more, first]),
        pd.concat([mended, more]).sort_values("arm", kind="stable"),
        pd.concat([first.drop(400), more]),
        first.sort_values("value"),
        mended,
    ]
    assert [repeats(copy, first) for copy in copies] == [True] * len(copies)


@pytest.mark.parametrize("kind", DRAWS)
@pytest.mark.parametrize("order", ["random", "sorted"])
def test_other_days_are_not(kind, order):
    rng = np.random.default_rng(1)
    days = [day(rng, kind, n) for n in [900] * 6 + [2700] * 2]
    days = [frame.sort_values(["arm", "value"]) if order == "sorted" else frame for frame in days]
    tables = [read_table(frame.assign(row=np.arange(len(frame)))) for frame in days]
    assert sum(new.repeats(old.fingerprint) for i, new in enumerate(tables) for old in tables[:i]) <= 1


@pytest.mark.parametrize("other", ["request", "seen"])
def test_ids_and_times_are_evidence_in_any_format(other, tmp_path):
    rng = np.random.default_rng(2)
    seen = pd.Timestamp("2026-03-02") + pd.to_timedelta(np.arange(200) * 977, "s")
    both = day(rng, "0/1", 200).assign(**{other: seen if other == "seen" else rng.integers(10**9, size=200)})
    both[:100].to_csv(tmp_path / "first.csv", index=False)
    shuffled = both.sample(frac=1, random_state=0)
    shuffled.to_parquet(tmp_path / "both.parquet", index=False)
    shuffled.to_excel(tmp_path / "both.xlsx", index=False)
    assert all(repeats(tmp_path / name, tmp_path / "first.csv") for name in ("both.parquet", "both.xlsx"))
    assert not repeats(both[100:], tmp_path / "first.csv")


@pytest.mark.parametrize("options", [{}, {"round_column": "day"}])
def test_a_summary_sheet_that_grows(options):
    monday = pd.DataFrame({"day": "2026-03-02", "arm": ["old", "new"], "n": 1000, "successes": [50, 60]})
    tuesday = monday.assign(day="2026-03-03", successes=[47, 66])
    assert repeats(pd.concat([tuesday, monday]), monday, **options)
    assert not repeats(tuesday, monday, **options)
    assert not repeats(monday.assign(day="2026-03-03"), monday, **options)


def test_few_small_rows_agree_by_chance():
    first = pd.DataFrame({"arm": list("abab"), "value": [1, 0, 1, 1]})
    assert not repeats(pd.concat([first, first]), first)


def test_a_large_file_must_not_change_before_its_digest_is_taken(save, monkeypatch):
    monkeypatch.setattr(sources, "HELD_BYTES", 0)
    table = read_table(save("arm,value\na,1\n"))
    save("arm,value\na,1\na,2\n")
    with pytest.raises(InputError, match="changed"):
        _ = table.digest
