"""Comparing with a control while everything drifts."""

import itertools

import numpy as np
import pytest
from experiment.helpers import design

import surearm as sa
from benchmarks.shapes import calls_of, drifting


@pytest.mark.parametrize("rounds", [2, 14, None])
@pytest.mark.parametrize("per_call", [True, False])
def test_a_drift_of_one_sigma_hardly_moves_a_score(rounds, per_call):
    plan, clock = design(6, 2048, control="0", rounds=rounds, rule="uniform"), itertools.count()
    ticks = calls_of(plan) if per_call else plan.budget

    def sample(arm, n):
        return [next(clock) / ticks] * n if per_call else [next(clock) / ticks for _ in range(n)]

    assert max(abs(row.score) for row in sa.run(plan, sample).arms[1:]) < 0.05


@pytest.mark.slow
def test_false_certificates_stay_rare_under_drift():
    rng, results = np.random.default_rng(0), []
    for direction, change in itertools.product(["above", "below"], [1, -1]):
        plan = sa.Design(6, 2048, control="0", rounds=4, direction=direction)
        step = change / calls_of(plan)
        results += [sa.run(plan, drifting(rng, step)) for _ in range(75)]
    assert np.mean([result.certified for result in results]) <= 0.06


@pytest.mark.parametrize("direction", ["above", "below"])
def test_the_lift_and_its_interval(direction):
    exp = sa.Experiment(
        design(["old", "new"], control="old", direction=direction, rounds=2, model=sa.Gaussian(sigma=2))
    )
    for level in (10, 50):
        exp.tell_summary("old", n=100, mean=level, sd=2)
        exp.tell_summary("new", n=100, mean=level + 1, sd=2)
        exp.advance()
    result, lift, reach = exp.result(), 1 if direction == "above" else -1, 1.959964 * 2 * (2 / 200) ** 0.5
    assert result.to_dict()["lift"] == pytest.approx({"value": lift, "low": lift - reach, "high": lift + reach})
    assert ("1.00 (0.60 to 1.40)" if lift > 0 else "-1.00 (-1.40 to -0.60)") in str(result)
    assert result.relative_lift.value == pytest.approx(lift / 30)
    assert result.warnings == ()
