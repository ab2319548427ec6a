"""Simulated rates against answers that were found another way."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
from rules import paper
from scipy import stats
from simulation.reference import DATA, UNLIKELY, allowance, needs_data, papers

import surearm as sa

Z = stats.norm.isf(0.01)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


REFERENCE = rows(Path(__file__).parents[2] / "benchmarks" / "reference_success.csv")  # simulated pull by pull


@pytest.mark.parametrize("row", REFERENCE, ids=[" ".join(list(row.values())[1:6]) for row in REFERENCE])
def test_every_reference_rate(row):
    arms, good, expected = int(row["arms"]), int(row["positive_arms"]), float(row["posterior_success"])
    means = [float(row["positive_mean"])] * good + [float(row["other_mean"])] * (arms - good)
    simulation = sa.simulate(papers(arms, int(row["budget"]), rule=row["rule"]), means)
    rounding = 0.00005
    assert (
        abs(simulation.posterior_success.value - expected) <= allowance(expected, 10_000, int(row["reps"])) + rounding
    )
    assert simulation.mean_spend == pytest.approx(simulation.mean_counts.sum()) == int(row["budget"])


@pytest.mark.parametrize("seed", range(12))
def test_uniform_against_equation_59(seed):
    rng = np.random.default_rng(seed)
    arms, sigma, target, sign = int(rng.integers(1, 40)), 10 ** rng.uniform(-2, 2), rng.normal(0, 9), (-1) ** seed
    budget = int(arms * 10 ** rng.uniform(0, 10 if seed % 3 == 0 else 2))
    n = budget // arms + (np.arange(arms) < budget % arms)
    lam, mu0, delta = rng.uniform(0.1, 4), sigma * rng.normal(0, 0.3), rng.uniform(0.005, 0.1)
    mu = sigma * rng.normal(0.3, 0.7, arms) / np.sqrt(n)
    z = stats.norm.isf(delta)
    failure = stats.norm.cdf(
        z * np.sqrt(1 + lam / n) - mu / sigma * np.sqrt(n) - lam * mu0 / (sigma * np.sqrt(n))
    ).prod()
    model = sa.Gaussian(sigma, target + sign * mu0, sigma / math.sqrt(lam))
    direction = "above" if sign > 0 else "below"
    design = papers(arms, budget, rule="uniform", model=model, target=target, direction=direction, delta=delta)
    simulation = sa.simulate(design, target + sign * mu, 40_000, seed)
    assert abs(1 - simulation.posterior_success.value - failure) <= allowance(failure, 40_000)
    assert np.array_equal(simulation.mean_counts, n)


@pytest.mark.parametrize("rule", ["htg", "greedy", "sh", "uniform", "optimistic", "thompson"])
@pytest.mark.parametrize("budget", [500, 10**12])
def test_a_lone_arm_has_a_normal_score(rule, budget):
    design, mean = papers(1, budget, rule=rule), 2 / math.sqrt(budget)
    shrink = math.sqrt(budget / (budget + 1))
    for simulation in (
        sa.simulate(design, [mean], 2000),
        sa.compare(design, [mean], [rule], 2000)[rule],
        sa.replay(design, {0: mean + stats.zscore(np.arange(20.0))}, 2000),
    ):
        assert stats.kstest(simulation.outcomes["score"], stats.norm(2 * shrink, shrink).cdf).pvalue > UNLIKELY


@pytest.mark.parametrize("other", [-1e3, -1e15, -1e60])
def test_a_hopeless_rival_does_not_blur_the_leader(other):
    scores = sa.simulate(papers(2, 401, rule="greedy"), [0.1, other], 4000).outcomes["score"]
    assert stats.kstest(scores * math.sqrt(401), stats.norm(40, 20).cdf).pvalue > UNLIKELY


@pytest.mark.parametrize("rule", paper.ALGORITHMS)
def test_the_transcription_has_the_same_scores_and_truth(rule):
    rng, means = np.random.default_rng(0), np.array([0.3, 0.0, 0.1, -0.4])
    scores, good = [], []
    for _ in range(1000):
        bandit = paper.Bandit(rng.normal(means[:, None], 1, (4, 60)).tolist())
        paper.ALGORITHMS[rule](bandit, 60)
        scores.append(bandit.Z(bandit.best()))
        good.append(scores[-1] >= Z and means[bandit.best()] > 0)
    simulation = sa.simulate(papers(4, 60, rule=rule), means)
    assert stats.ks_2samp(scores, simulation.outcomes["score"]).pvalue > UNLIKELY
    true = simulation.certified_true.value
    assert abs(np.mean(good) - true) <= allowance(true, 1000, 10_000)
    assert true + simulation.certified_false.value == pytest.approx(simulation.certified.value)


@pytest.mark.parametrize(("n", "rate", "target"), [(30, 0.7, 0.5), (5000, 0.004, 0.002), (900, 0.33, 0.3)])
def test_a_rate_against_the_binomial_sum(n, rate, target):
    hits = np.arange(n + 1)
    passes = stats.beta.sf(target, hits + target, n - hits + 1 - target) >= 0.99
    expected = stats.binom.pmf(hits, n, rate)[passes].sum()
    design = papers(1, n, model=sa.Bernoulli(), target=target)
    for simulation in (
        sa.simulate(design, [rate]),
        sa.replay(design, {0: {1: round(1000 * rate), 0: round(1000 * (1 - rate))}}),
    ):
        assert abs(simulation.posterior_success.value - expected) <= allowance(expected, 10_000)


@needs_data
def test_uniform_on_the_captions_against_exact_convolution():
    data, failure = {}, 1.0
    for row in rows(DATA / "captions_138.csv"):
        data.setdefault(row["caption"], {})[int(row["rating"])] = int(row["count"])
    for i, counts in enumerate(data.values()):
        n, one = 10_000 // 138 + (i < 10_000 % 138), np.array([counts.get(rating, 0) for rating in range(4)])
        chances = np.polynomial.polynomial.polypow(one / one.sum(), n)
        failure *= chances[np.arange(len(chances)) - 1.45 * n < Z * 0.75 * math.sqrt(n + 1)].sum()
    simulation = sa.replay(papers(list(data), 10_000, rule="uniform", model=sa.Gaussian(0.75), target=1.45), data)
    assert abs(1 - simulation.posterior_success.value - failure) <= allowance(failure, 10_000)


def test_means_drawn_for_each_repetition():
    """With means from N(0, 0.2), a sum of 100 observations has a variance of 100 + 400."""
    expected = 1 - stats.norm.cdf(Z * math.sqrt(101 / 500)) ** 3
    for means in (stats.norm(0, 0.2), lambda rng: rng.normal(0, 0.2, 3)):
        simulation = sa.simulate(papers(3, 300, rule="uniform"), means, 4000)
        assert abs(simulation.posterior_success.value - expected) <= allowance(expected, 4000)


def test_noise_by_arm():
    expected = 1 - stats.norm.cdf(Z * math.sqrt(101) / 30) * stats.norm.cdf((Z * math.sqrt(101) - 20) / 5)
    design = papers(["a", "b"], 200, rule="uniform")
    simulation = sa.simulate(design, {"b": 0.2, "a": 0}, sigma={"b": 0.5, "a": 3})
    assert abs(simulation.posterior_success.value - expected) <= allowance(expected, 10_000)


def test_a_control_is_no_contender_and_sets_what_is_good():
    design = papers(["a", "old", "b"], 3000, control="old", target=1, direction="below", rounds=4)
    assert sa.simulate(design, [8, 10, 20], 200).certified_true.value == 1
    at_the_margin = sa.simulate(design, [9, 10, 20], 2000)
    assert at_the_margin.certified_true.value == 0 < at_the_margin.certified_false.value
    assert at_the_margin.mean_counts.argmin() == 2


def test_intervals_are_wilsons():
    for reps, mean in [(7, -5), (50, 0.2), (50, 5)]:
        simulation = sa.simulate(papers(1, 100), [mean], reps)
        share = simulation.certified
        wilson = stats.binomtest(round(share.value * reps), reps).proportion_ci(method="wilson")
        assert (share.low, share.high) == pytest.approx((wilson.low, wilson.high), abs=1e-12)
