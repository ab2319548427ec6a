"""Each model's probability, against closed forms and SciPy."""

import math

import numpy as np
import pytest
from scipy import stats

import surearm as sa
from surearm.models.tails import exact_score, saddlepoint_score


def told(values, **options):
    experiment = sa.Experiment(sa.Design(list(values), 10**9, rounds=5, **options))
    for arm, observed in values.items():
        if len(observed):
            experiment.tell(arm, observed)
    return experiment.result()


@pytest.mark.parametrize(("prior_mean", "prior_sd"), [(None, None), (3.0, 0.5), (-4.0, 7.0), (None, math.inf)])
@pytest.mark.parametrize("direction", ["above", "below"])
def test_known_sigma_is_the_conjugate_posterior(prior_mean, prior_sd, direction):
    values, sigma, target = np.array([1.0, 4.5, 2.0, 0.5]), 2.0, 1.5
    prior_precision = (prior_sd or sigma) ** -2
    precision = prior_precision + len(values) / sigma**2
    mean = (prior_precision * (target if prior_mean is None else prior_mean) + values.sum() / sigma**2) / precision
    posterior = stats.norm(mean, precision**-0.5)
    result = told({"a": values}, target=target, direction=direction, model=sa.Gaussian(sigma, prior_mean, prior_sd))
    assert result.probability == pytest.approx(posterior.sf(target) if direction == "above" else posterior.cdf(target))


@pytest.mark.parametrize("target", [0.0001, 0.001, 0.3, 0.95, 0.9999])
@pytest.mark.parametrize("n", [1, 20, 1_000, 10**5, 10**8])
@pytest.mark.parametrize("direction", ["above", "below"])
def test_bernoulli_is_the_exact_beta_tail_and_for_a_certificate_the_binomial_test(target, n, direction):
    for z in (-3, 0, 1, 2.5):
        successes = int(np.clip(round(n * target + z * math.sqrt(n * target * (1 - target))), 0, n))
        design = sa.Design(1, 10**9, target=target, direction=direction, model=sa.Bernoulli(), rounds=2)
        experiment = sa.Experiment(design.replace(false_rate=None))
        experiment.tell_summary("0", n=n, successes=successes)
        posterior = stats.beta(successes + target, n - successes + 1 - target)
        expected = posterior.sf(target) if direction == "above" else posterior.cdf(target)
        assert experiment.result().probability == pytest.approx(expected, abs=1e-6)
        if (successes - n * target) * design.question.sign > 1e-6:
            experiment = sa.Experiment(design)
            experiment.tell_summary("0", n=n, successes=successes)
            p = stats.binomtest(successes, n, target, "greater" if direction == "above" else "less").pvalue
            assert experiment.result().probability == pytest.approx(1 - p, abs=1e-6)


def test_beta_scores_hold_far_out_in_the_tails():
    rng = np.random.default_rng(0)
    for a, b, x in zip(*rng.uniform(1, 150, (2, 300)), rng.uniform(0.05, 0.95, 300), strict=True):
        below, above = stats.beta.cdf(x, a, b), stats.beta.sf(x, a, b)
        expected = stats.norm.isf(below) if below < above else stats.norm.ppf(above)
        assert exact_score(a, b, x) == pytest.approx(expected, abs=1e-6)
        assert saddlepoint_score(a, b, x) == pytest.approx(expected, abs=0.03)


def test_no_successes_are_no_evidence_for_a_rare_rate():
    assert told({"a": [0] * 20}, target=0.001, model=sa.Bernoulli()).probability < 0.01


def test_unknown_spread_approaches_students_t():
    values = np.random.default_rng(1).normal(0, 3, 100)
    values = 0.6 + np.r_[values, -values]  # no skew
    expected = stats.ttest_1samp(values, 0, alternative="greater").pvalue
    assert told({"a": values}).score == pytest.approx(stats.norm.isf(expected), rel=0.01)


def test_a_tail_of_bad_values_lowers_the_score_and_one_of_good_values_does_not_raise_it():
    skewed = stats.lognorm(1).ppf((np.arange(200) + 0.5) / 200)
    skewed = (skewed - skewed.mean()) / skewed.std()
    even = np.tile([-1.0, 1.0], 100)
    bad, plain, good = (told({"a": 0.25 + values}).score for values in (-skewed, even, skewed))
    assert bad < 0.8 * plain
    assert good == pytest.approx(plain)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_unknown_spread_needs_no_tuning_at_any_scale(scale):
    values = dict(zip("abc", np.random.default_rng(2).gamma(2, size=(3, 40)), strict=True))
    scaled = told({arm: scale * each for arm, each in values.items()}, target=1.7 * scale)
    assert scaled.score == pytest.approx(told(values, target=1.7).score)


def test_constant_and_single_values_earn_no_certainty():
    assert told({"a": [5], "b": [], "c": [1, 1, 1]}).probability == pytest.approx(2 / 3, abs=1e-6)
    assert not told({"a": [50], "b": [-1, 0, 1], "c": [0.5, -0.5]}).posterior_success


@pytest.mark.parametrize("model", [sa.Gaussian(), sa.Bernoulli()])
def test_rates_against_a_control_are_close_to_the_score_test(model):
    result = told({"a": [1] * 260 + [0] * 740, "c": [1] * 200 + [0] * 800}, control="c", model=model)
    chi_square = stats.chi2_contingency([[260, 740], [200, 800]], correction=False).statistic
    assert result.score == pytest.approx(math.sqrt(chi_square), rel=0.03)


def rounds_with_a_control(pairs):
    experiment = sa.Experiment(sa.Design(["a", "c"], 10**6, control="c", rounds=100))
    for own, control in pairs:
        experiment.ask()
        experiment.tell("a", own)
        experiment.tell("c", control)
        experiment.advance()
    return experiment.result()


def test_rounds_of_one_pair_give_the_paired_t_test():
    rng = np.random.default_rng(3)
    level, noise = 50 * rng.normal(size=60), rng.normal(size=30)
    own = level + 0.3 + np.r_[noise, -noise]
    expected = stats.norm.isf(stats.ttest_rel(own, level, alternative="greater").pvalue)
    assert rounds_with_a_control(zip(own, level, strict=True)).score == pytest.approx(expected, rel=0.07)


def test_rounding_error_between_rounds_is_no_spread():
    drifting = rounds_with_a_control(([0.3 + day / 7] * 2, [0.1 + day / 7] * 2) for day in range(3))
    assert drifting.probability == rounds_with_a_control([([0.5] * 2, [0.25] * 2)] * 3).probability < 0.999
