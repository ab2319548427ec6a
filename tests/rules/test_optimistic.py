"""What the optimistic rule promises against HTG, and that Thompson sampling is a fair baseline."""

from statistics import geometric_mean

import numpy as np
import pytest
from scipy.stats import norm

import surearm as sa
from benchmarks.planning import reference_cases
from surearm.simulation.api import simulate_world
from surearm.simulation.calibration import calibrate
from surearm.simulation.worlds import assumed_world

KNOWN = sa.Gaussian(sigma=1)


def outcome(design, means, reps=4_000):
    """Like `simulate`, with a calibration that is no larger than the simulation needs."""
    return simulate_world(design, assumed_world(design, means), reps, bar=calibrate(design, reps=2 * reps))


def success(design, means, reps=4_000):
    return outcome(design, means, reps).certified_true.value


@pytest.fixture(scope="module")
def nine():
    """Each reference instance: a design at HTG's budget for 90% success, and the means."""
    cases = reference_cases()
    return {name: (design.replace(rule="optimistic", budget=budget), means) for name, design, means, budget in cases}


def cut(design, gain, **options):
    return design.replace(budget=round(design.budget / gain), **options)


@pytest.fixture(scope="module")
def gains(nine):
    """How many times less than HTG's budget reaches 90%, read off a line through the normal scores at two budgets."""
    found = {}
    for name, (design, means) in nine.items():
        bar, world = calibrate(cut(design, 1.3), reps=8_000), assumed_world(design, means)
        runs = (simulate_world(cut(design, gain), world, 5_000, bar=bar) for gain in (1.05, 1.6))
        more, less = (norm.ppf(run.certified_true.value) for run in runs)
        found[name] = 1.05 * (1.6 / 1.05) ** ((more - norm.ppf(0.9)) / (more - less))
    return found


@pytest.mark.slow
def test_the_budget_is_1_3_times_less_in_geometric_mean(gains):
    assert round(geometric_mean(gains.values()), 1) >= 1.3


@pytest.mark.slow
def test_no_instance_needs_5_percent_more(nine):
    for design, means in nine.values():
        assert success(cut(design, 1 / 1.05), means) >= 0.9


@pytest.mark.slow
def test_early_stopping_spends_half_of_htgs_budget(nine, gains):
    runs = [outcome(cut(d, 0.9 * gains[name], stop_early=True), means) for name, (d, means) in nine.items()]
    shares = [run.mean_spend / design.budget for run, (design, _) in zip(runs, nine.values(), strict=True)]
    assert np.mean([run.certified_true.value for run in runs]) >= 0.9
    assert np.exp(np.log(shares).mean()) <= 0.5


@pytest.mark.parametrize("rounds", [4, 14])
@pytest.mark.slow
def test_in_few_rounds_it_beats_htg_in_as_many(nine, rounds):
    ours, theirs = (
        np.mean([success(design.replace(rule=rule, rounds=rounds), means, 1_000) for design, means in nine.values()])
        for rule in ("optimistic", "htg")
    )
    assert ours > theirs + 0.02


def test_it_serves_where_htg_is_round_robin():
    design, means = sa.Design(200, 2_000, model=KNOWN), [0.4] * 5 + [-0.3] * 195
    assert success(design, means, 1_000) < 0.15
    assert success(design.replace(rule="optimistic"), means, 1_000) > 0.99


@pytest.mark.parametrize(
    ("design", "means"),
    [
        (sa.Design(2, 1_200, model=KNOWN), [0.1, -0.3]),
        (sa.Design(2_000, 9_000, model=KNOWN), [0.3] * 3 + [-0.3] * 1_997),
        (sa.Design(20, 1_600), [0.1] + [-0.6] * 19),
        (sa.Design(20, 16_000, model=sa.Bernoulli(), target=0.01), [0.014] + [0.002] * 19),
        (sa.Design(21, 5_000, control="20"), [0.1] + [-0.6] * 19 + [0]),
        (sa.Design(100, 2_500, model=KNOWN, batch=50), [0.15] * 2 + [-0.4] * 98),
    ],
    ids=["2 arms", "2,000 arms", "unknown sigma", "rare events", "a control", "batches"],
)
def test_it_beats_htg_elsewhere(design, means):
    reps = min(4_000, 200_000 // len(means))
    assert success(design.replace(rule="optimistic"), means, reps) > success(design, means, reps) + 0.02


def test_a_batch_is_spread_over_arms_of_which_little_is_known():
    experiment = sa.Experiment(sa.Design(500, 5_000, model=KNOWN, rule="optimistic", batch=60, false_rate=None))
    rng = np.random.default_rng(0)
    for arm, n in experiment.ask().items():
        experiment.tell(arm, rng.normal(size=n))
    assert len(experiment.ask()) >= 10


def test_the_number_of_requests_does_not_grow_with_the_budget():
    rng = np.random.default_rng(0)
    experiment = sa.Experiment(sa.Design(32, 10**8, model=KNOWN, rule="optimistic", false_rate=None))
    while asked := experiment.ask():
        for arm, n in asked.items():
            experiment.tell_summary(arm, n=n, mean=rng.normal() / n**0.5, sd=1)
    assert experiment.result().round < 500


def test_thompson_gives_a_clear_leader_half_and_the_nearest_rival_most_of_the_rest():
    design = sa.Design(4, 4_000, model=KNOWN, rule="thompson", false_rate=None)
    shares = sa.simulate(design, [0.5, 0.3, -0.5, -0.5], reps=500).mean_counts / design.budget
    assert shares[:2] == pytest.approx([0.5, 0.47], abs=0.03)


def test_the_second_of_two_rounds_hedges_among_close_arms():
    design = sa.Design(32, 6_600, model=sa.Gaussian(sigma=1), rule="optimistic", rounds=2)
    assert sa.simulate(design, [0.3] + [0] * 31, 4_000).certified_true.low > 0.85
