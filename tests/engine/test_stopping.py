"""Early stopping: on a certificate, and where none is within reach."""

import numpy as np
import pytest

import surearm as sa
from benchmarks.shapes import SHAPES
from surearm.rules import all_rules
from surearm.simulation.api import simulate_world
from surearm.simulation.calibration import calibrate
from surearm.simulation.jobs import Job, run_job
from surearm.simulation.worlds import assumed_world

KNOWN = sa.Gaussian(sigma=1)
every_rule = pytest.mark.parametrize("rule", all_rules())


def stopping(arms, budget, rule, **options):
    return sa.Design(arms, budget, rule=rule, stop_early=True, **{"model": KNOWN, **options})


def outcomes(design, means, reps, bar=None):
    return simulate_world(design, assumed_world(design, means), reps, bar=bar or calibrate(design, reps=2_000)).outcomes


@every_rule
@pytest.mark.parametrize("model", [KNOWN, sa.Gaussian()], ids=["known", "unknown"])
@pytest.mark.slow
def test_a_hopeless_sequential_design_spends_a_fifth(rule, model):
    assert outcomes(stopping(32, 5_000, rule, model=model), [-1] * 32, 300)["spent"].mean() <= 1_000


@every_rule
@pytest.mark.parametrize("rounds", [4, 14])
def test_a_hopeless_design_in_rounds_stops_after_the_first(rule, rounds):
    design = stopping(32, 5_000, rule, rounds=rounds)
    first = sum(sa.Experiment(design.replace(false_rate=None)).ask().values())
    assert (outcomes(design, [-1] * 32, 1_000)["spent"] == first).mean() >= 0.98


@every_rule
@pytest.mark.parametrize("rounds", [None, 14])
@pytest.mark.parametrize(("means", "budget"), [([0.1], 1_400), ([0.1] + [-1] * 15, 2_000)], ids=["alone", "among bad"])
def test_giving_up_costs_at_most_a_point(rule, rounds, means, budget):
    """Without a bar the same runs go on to the end, and report the most evidence that any look saw."""
    design = stopping(len(means), budget, rule, rounds=rounds)
    bar = calibrate(design, reps=2_000)
    runs = (run_job(Job(design, assumed_world(design, means), each, 0), 5_000)[0] for each in (None, bar))
    persistent, stopped = ((each["evidence"] > bar).mean() for each in runs)
    assert persistent - stopped <= 0.01


@every_rule
@pytest.mark.parametrize("options", [{}, {"rounds": 14}, {"control": "0"}], ids=str)
@pytest.mark.slow
def test_the_bar_covers_every_look(rule, options):
    """The allowance is two standard errors of the calibration and the simulation together."""
    assert sa.simulate(stopping(5, 1_000, rule, **options), [0] * 5, 50_000, seed=1).certified.value <= 0.053


@pytest.mark.parametrize("shape", ["lognormal(0, 1)", "95% zeros, lognormal amounts", "0/1 at 1%, Bernoulli()"])
@pytest.mark.slow
def test_early_looks_are_safe_where_bad_values_are_rare(shape):
    design = stopping(5, 2_048, "optimistic", model=sa.Gaussian(), direction="below")
    assert SHAPES[shape](design, 20_000, 1).certified.value <= 0.06


@pytest.mark.parametrize(("mean", "certified"), [(1.0, True), (-1.0, False)])
def test_a_live_experiment_stops_and_says_why(mean, certified):
    rng = np.random.default_rng(0)
    result = sa.run(stopping(4, 4_000, "optimistic"), lambda arm, n: rng.normal(mean, 1, n))
    assert (result.done, result.certified, result.hopeless) == (True, certified, not certified)
    assert result.spent < 800
    assert result.decision == ("certified" if certified else "rejected")
