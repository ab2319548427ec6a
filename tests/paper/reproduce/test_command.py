import csv
import json
import math
from pathlib import Path

import pytest
from scipy.stats import binomtest
from typer.testing import CliRunner

from surearm import theory
from surearm.cli import app
from surearm.paper.reproduce import grids
from surearm.paper.reproduce.bench import where

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper") / "new" / "folder"
    result = CliRunner().invoke(app, ["reproduce", "--quick", "--json", "-o", str(folder)], catch_exceptions=False)
    assert result.exit_code == 0
    return json.loads(result.stdout)


def read(printed, name):
    def cell(text):
        try:
            return float(text)
        except ValueError:
            return text

    with (Path(printed["folder"]) / f"{name}.csv").open() as file:
        return [{key: cell(text) for key, text in row.items()} for row in csv.DictReader(file)]


def test_files(printed):
    folder, names = Path(printed["folder"]), [*(f"figure-{n}" for n in range(1, 9)), "certificates"]
    expected = {f"{name}.{kind}" for name in names for kind in ("png", "csv")} | {"paper-numbers.csv"}
    assert {path.name for path in folder.iterdir()} == set(printed["files"]) == expected
    assert all((folder / f"{name}.png").read_bytes().startswith(b"\x89PNG") for name in names)
    assert {row["instance"] for row in read(printed, "figure-1")} == {"b = 0.02", "b = 1", "m = 4", "m = 16"}


def test_table_sets_each_stated_number_beside_the_figures(printed):
    rows = read(printed, "paper-numbers")
    stated = [51.5, 15.4, 3.125, 90.2, 83.6, 48.4, 21.2, 21.6, 27.3, 19.1, 21.7, 12.9, 13.0]
    assert [row["paper"] for row in rows] == stated
    assert [row["ours"] for row in rows] == pytest.approx([row["ours"] for row in printed["numbers"]])
    (top,) = where(read(printed, "figure-8"), instance="m = 16", rule="htg", budget=2_048, t=2_048)
    assert rows[5]["ours"] == pytest.approx(100 * top["largest"])
    halving = [row["normalised"] for row in where(read(printed, "figure-4"), rule="sh")]
    assert (rows[9]["ours"], rows[10]["ours"]) == (min(halving), max(halving))
    assert "chance alone" in printed["notes"][0]


def test_uniform_matches_its_closed_form(printed):
    means = {each.name: each.means for each in grids.NEGATIVE_SWEEP + grids.POSITIVE_SWEEP + grids.SCALING}
    rows = [row for n in (2, 3, 5) for row in where(read(printed, f"figure-{n}"), rule="uniform")]
    assert len(rows) == 12 * 6 + 4 * 18
    for row in rows:
        exact = 1 - theory.uniform_failure(means[row["instance"]], budget=row["budget"])
        assert binomtest(round(row["success"] * row["reps"]), int(row["reps"]), exact).pvalue > 0.001 / len(rows)


def test_split_intervals_and_differences(printed):
    rows = read(printed, "figure-2")
    for row in rows:
        (htg,) = where(rows, instance=row["instance"], budget=row["budget"], rule="htg")
        assert row["true"] + row["false"] == pytest.approx(row["success"])
        assert row["true_less_htg"] == pytest.approx(row["true"] - htg["true"])
    (lead,) = where(rows, instance="b = 0.02", budget=576, rule="uniform")
    wilson = binomtest(round(lead["success"] * 250), 250).proportion_ci(method="wilson")
    assert (lead["success_low"], lead["success_high"]) == pytest.approx(wilson)
    assert lead["false_low"] > lead["true_high"]


def test_thresholds_are_read_from_the_curves(printed):
    curves, thresholds = read(printed, "figure-5"), read(printed, "figure-4")
    for arms in (8, 16, 32, 64):
        htg, sh, uniform = rows = where(thresholds, arms=arms)
        assert htg["threshold"] < sh["threshold"] < uniform["threshold"]
        for row, growth in zip(rows, (arms**2, arms**2 * math.log(arms), arms**3), strict=True):
            curve = where(curves, instance=f"K = {arms}", rule=row["rule"])
            assert row["threshold"] == min(point["budget"] for point in curve if point["success"] >= 0.9)
            assert row["normalised"] == pytest.approx(row["threshold"] / growth)
