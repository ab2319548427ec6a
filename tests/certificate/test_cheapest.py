"""The goal "cheapest"."""

import numpy as np
import pandas as pd
import pytest

import surearm as sa
from surearm.report import wording

RATES = [0.40, 0.48, 0.55, 0.61, 0.67, 0.73, 0.78, 0.80, 0.84, 0.86, 0.88, 0.90]
PRICES = dict(enumerate(np.geomspace(1, 50, 12)))


def cheapest(budget, **options):
    return sa.Design(12, budget, goal="cheapest", target=0.7, model=sa.Bernoulli(), costs=PRICES, **options)


@pytest.mark.parametrize("pace", [{"batch": 8, "stop_early": True}, {"rounds": 20}], ids=str)
@pytest.mark.slow
def test_the_sixth_arm_is_found_for_a_fifth_of_an_even_split(pace):
    outcomes = sa.simulate(cheapest(578_000 / 5, **pace), RATES, 500).outcomes
    assert np.mean(outcomes["certified"] & (outcomes["arm"] == 5)) >= 0.9


@pytest.mark.parametrize("pace", [{"batch": 8, "stop_early": True}, {"batch": 8}, {"rounds": 6}], ids=str)
@pytest.mark.slow
def test_false_certificates_with_every_cheap_arm_at_the_target(pace):
    assert sa.simulate(cheapest(20_000, **pace), [0.7] * 11 + [0.9], 2_000).certified_false.value <= 0.06


def test_an_arm_that_is_too_close_to_call_is_passed_over_and_named():
    rates, seen = {"tiny": 0.4, "small": 0.7, "medium": 0.85, "large": 0.95}, {}

    def evenly(arm, n):
        start, seen[arm] = seen.get(arm, 0), seen.get(arm, 0) + n
        return np.diff(np.round(np.arange(start, start + n + 1) * rates[arm]))

    costs = dict(zip(rates, [1, 2, 4, 8], strict=True))
    result = sa.run(cheapest(5_000, batch=8).replace(arms=list(rates), costs=costs), evenly)
    assert (result.arm, result.certified, result.contenders) == ("medium", True, ("small",))
    assert dict(wording.summary(result))["Doubt"].startswith("'small' (at 2) costs less, and is neither shown to pass")
    (chart,) = (chart for chart in result._document().charts if chart.title == "Quality against price")
    assert list(chart.series[0].x) == [1, 2, 4, 8]
    assert list(chart.series[0].y) == pytest.approx([100 * result.means[arm] for arm in rates])


@pytest.mark.parametrize("stop_early", [False, True])
def test_of_arms_that_plainly_pass_the_cheapest_is_measured(stop_early):
    costs = {i: 1 + i / 2 for i in range(5)}
    design = sa.Design(5, 2_000, goal="cheapest", control="0", direction="below", costs=costs, batch=8)
    outcomes = sa.simulate(design.replace(stop_early=stop_early), [20, 18, 16, 14, 12], 500).outcomes
    assert np.mean(outcomes["certified"] & (outcomes["arm"] == 1)) > 0.95


def test_a_table_gives_the_cheapest_arm_that_passes():
    frame = pd.DataFrame({"arm": ["a", "b", "c"], "n": 1_000, "successes": [500, 800, 950]})
    result = sa.analyze(frame, goal="cheapest", target=0.7, costs={"a": 0.1, "b": 0.2, "c": 0.9})
    assert (result.passed, result.contenders) == (("b", "c"), ())
