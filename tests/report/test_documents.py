import dataclasses
import time

import numpy as np
import pytest
from report.cases import CASES, case, chart, design, plan, run

import surearm as sa
from surearm.report.axis import linear, logarithmic


def shares(series):
    return [high - low for low, high in zip(series.low[1::4], series.high[1::4], strict=True)]


def test_allocation_is_each_rounds_share():
    experiment = sa.Experiment(design(["a", "b"], 400, rounds=3))
    for counts in ({"a": 30, "b": 10}, {"a": 50}):
        experiment.ask()
        for arm, n in counts.items():
            experiment.tell(arm, [float(arm == "a")] * n)
        experiment.advance()
    result = experiment.result()
    assert {each.label: shares(each) for each in chart(result, "Allocation").series} == {"a": [0.75, 1], "b": [0.25, 0]}
    assert chart(result, "Evidence").series[0].y == pytest.approx([30 / 31**0.5, 80 / 81**0.5])
    assert "round by round: 40 on 2 arms; 50 on 1 arm." in result.report()


@pytest.mark.parametrize("name", [name for name in CASES if name != "empty"])
def test_the_course_adds_up_and_ends_at_the_result(name):
    result = case(name)
    assert np.sum([shares(each) for each in chart(result, "Allocation").series], axis=0) == pytest.approx(1)
    leader = chart(result, "Evidence").series[0]
    assert (leader.label, leader.y[-1]) == (result.arm, pytest.approx(result.score))


def test_corrections_after_the_end_reach_the_charts():
    experiment = run(design(["a", "b"], 100, rounds=2), [1, 0])
    experiment.tell("b", [5] * 100, key="late", round=1)
    assert chart(experiment.result(), "Evidence").series[0].label == "b"
    experiment.retract("late")
    result = experiment.result()
    assert chart(result, "Evidence").series[0].y[-1] == result.score
    assert chart(result, "Allocation").series[0].label == "a"


def test_the_good_side_follows_the_direction():
    below, faster, rates = (chart(case(name), "Arms") for name in ("below", "faster", "rates"))
    assert below.good == (below.axis.low, 5)
    assert below.rows[0].estimate.value == case("below").means["A"]
    assert faster.good == (0.5, faster.axis.high)
    assert faster.rows[0].estimate == case("faster").interval
    assert (rates.mark.label, rates.mark.value) == ("margin 2%", 2)
    assert rates.rows[0].estimate.value == 100 * case("rates").relative_lift.value
    assert (rates.rows[1].name, rates.rows[1].estimate) == ("old (control)", None)


def test_a_wide_interval_does_not_flatten_the_leaders():
    arms = chart(case("outlier"), "Arms")
    assert -1 < arms.axis.low < 0.5 < arms.axis.high < 2
    assert max(row.estimate.high for row in arms.rows) > 10


def test_a_dropped_arm_is_named_so_everywhere():
    result = case("dropped")
    assert chart(result, "Arms").rows[-1].name == "b (dropped)"
    for title in ("Allocation", "Evidence"):
        assert "b (dropped)" in [series.label for series in chart(result, title).series]


@pytest.mark.parametrize(
    ("bar", "stop_early", "drawn", "said"),
    [
        (2.9, False, [2.9], "above a bar of 2.90"),
        (1.9, True, [], "discounted for small counts"),
        (0.0, False, [], "needs no higher bar"),
        (None, False, [], "has not been needed"),
    ],
)
def test_the_bar_is_drawn_only_on_its_own_scale(bar, stop_early, drawn, said):
    result = case("three")
    result = dataclasses.replace(result, bar=bar, design=result.design.replace(false_rate=0.05, stop_early=stop_early))
    assert [mark.value for mark in chart(result, "Evidence").levels] == pytest.approx([1.959964, *drawn])
    assert said in result.report()


def test_a_hundred_thousand_arms_make_a_small_page_quickly():
    few = case("many")
    names = list(map(str, range(100_000)))
    arms = tuple(few.arms[i % 5000]._replace(arm=name) for i, name in enumerate(names))
    result = dataclasses.replace(few, design=design(names, 10**7), arms=arms, spent=20 * few.spent)
    start = time.process_time()
    page = result.report()
    assert time.process_time() - start < 3
    assert len(page) < 700_000
    assert "The next 4,988 arms" in page
    assert len(result._repr_html_()) < 30_000


def test_a_plan_shows_both_scenarios():
    hard, curves, easy, _ = plan()._document().charts
    assert [row.estimate.value for row in hard.rows] == [answer.budget for answer in plan().rules.values()]
    assert easy.rows[0].estimate.value == plan().easy.budget
    assert list(curves.series[0].y) == [point.chance.value for point in plan().curve]
    assert [mark.value for mark in (*curves.levels, *curves.posts)] == [0.9, 300]


def test_a_plan_without_an_answer_says_why():
    hopeless = sa.plan(design(3, None), [-1, -1, -1], reps=200)
    assert "No arm beats the target" in hopeless._repr_html_()
    assert "out of reach" in hopeless.plot().get_suptitle()


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([-0.3, 0.5], ["-0.2", "0", "0.2", "0.4"]),
        ([0], ["-1.0", "-0.5", "0", "0.5", "1.0"]),
        ([1e9 - 1, 1e9 + 3], ["1,000,000,000", "1,000,000,002"]),
        ([0, 4e-12], ["0", "1e-12", "2e-12", "3e-12", "4e-12"]),
    ],
)
def test_ticks_are_round_and_distinct(values, labels):
    assert list(linear("", values).ticks.values()) == labels


def test_a_wide_range_of_budgets_is_logarithmic():
    axis = logarithmic("", [100, 1e6])
    assert list(axis.ticks.values()) == ["100", "1k", "10k", "100k", "1M"]
    assert axis.place(1e4) == 50


def test_a_very_bad_arm_leaves_the_charts_and_does_not_squash_them():
    result = run(design(["a", "b", "awful"], 900, rounds=4), [0.3, 0, -500]).result()
    arms, evidence = chart(result, "Arms"), chart(result, "Evidence")
    assert arms.axis.place(arms.rows[0].estimate.high) - arms.axis.place(arms.rows[0].estimate.low) > 10
    assert evidence.y.place(result.score) - evidence.y.place(0) > 40
    assert "An arrow points off the chart" in result.report()
