from pathlib import Path

import pytest

from surearm.paper.reproduce import grids, studies
from surearm.paper.reproduce.bench import Bench
from surearm.paper.reproduce.figures import LAYOUTS, draw
from surearm.paper.reproduce.result import Claim, Reproduction
from surearm.stats.intervals import Estimate


@pytest.mark.parametrize(
    ("instance", "rule", "field", "percent"),
    [
        (grids.EASY, "htg", "on_good", 51.5),
        (grids.MANY, "sh", "on_good", 90.2),
        (grids.MANY, "htg", "on_good", 83.6),
        (grids.MANY, "htg", "on_one_good", 48.4),
        (grids.MANY, "sh", "on_one_good", 21.2),
    ],
)
def test_allocations_are_the_papers(instance, rule, field, percent):
    outcomes = Bench(grids.FULL).run(instance, 2_048, [rule])[rule].outcomes
    assert 100 * outcomes[field].mean() / 2_048 == pytest.approx(percent, abs=0.6)


def test_allocation_among_close_competitors_is_the_papers():
    bench = Bench(grids.Effort(50_000, 16, 16, 32))  # the share varies by 20 points from one repetition to the next
    outcomes = bench.run(grids.HARD, 2_048, ["htg"])["htg"].outcomes
    assert 100 * outcomes["on_good"].mean() / 2_048 == pytest.approx(15.4, abs=0.6)


def test_rules_see_the_same_observations():
    comparison = Bench(grids.QUICK).run(grids.HARD, 2_048, until=384)  # all three are still in round-robin
    for rule in ("sh", "uniform"):
        assert comparison[rule].outcomes["score"] == pytest.approx(comparison["htg"].outcomes["score"])


def test_picture_shows_its_rows_and_the_end_of_halving():
    rows = studies.trajectories(Bench(grids.Effort(8, 2, 1, 8)))
    layout = LAYOUTS["figure-6"]
    panels = draw(layout, layout.select(rows)).axes
    assert [axes.get_title() for axes in panels[:2]] == ["b = 0.02, budget 2,048", "b = 1, budget 2,048"]
    lines = [{line.get_label(): line for line in axes.lines} for axes in panels]
    assert [each["End of HTG's halving"].get_xdata()[0] for each in lines] == [1_233, 1_233, 4_400, 4_400]
    assert list(lines[1]["Uniform"].get_xydata()[-1]) == [2_048, 1 / 32]
    assert len({axes.get_ylim() for axes in panels}) == 1


@pytest.mark.parametrize(
    ("ours", "relative", "gap", "agrees"),
    [(20.5, False, 0.5, True), (19.3, False, -0.7, False), (21.9, True, 9.5, True), (17.8, True, -11, False)],
)
def test_agreement(ours, relative, gap, agrees):
    claim = Claim("x", 20.0, Estimate(ours, ours, ours), relative)
    assert (claim.gap, claim.agrees) == (pytest.approx(gap), agrees)


def test_disagreement_is_printed():
    claim = Claim("a share", 13.0, Estimate(14.0, 13.9, 14.1), relative=False)
    words = " ".join(str(Reproduction(Path("out"), (), 10_000, 0, [claim])).split())
    assert "a share 13.0 14.00 (13.90 to 14.10) +1.00 NO" in words
    assert "0 of 1 agree" in words
    assert "another --seed" in words


def test_disagreement_inside_the_interval_is_put_down_to_chance():
    assert Claim("a share", 15.4, Estimate(16.2, 13.6, 18.8), relative=False).cells()["agrees"] == "no, within chance"
