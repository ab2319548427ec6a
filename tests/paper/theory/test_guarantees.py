import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats

from surearm import theory

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)
gaps = st.floats(1e-3, 10)
instances = st.builds(lambda best, rest: [*rest, best], gaps, st.lists(st.floats(-10, 10), min_size=1, max_size=20))
priors = st.fixed_dictionaries(
    {"prior_mean": st.floats(-2, 2), "prior_sd": st.floats(0.05, 10) | st.just(math.inf), "delta": st.floats(1e-6, 0.4)}
)
budgets = st.integers(21, 10**4) | st.integers(21, 10**12)
EASY = [0.1] + [-1] * 31
Z = stats.norm.isf(0.01)
PRIOR = {"prior_mean": -0.3, "prior_sd": 0.5}  # with sigma 2, lambda is 16
C = math.sqrt(2) * Z + 0.6


def stall(x, sigma=2):
    return stats.norm.cdf(Z * math.sqrt(17) + 16 * 0.3 / sigma - 1 + x / sigma) * (1 - math.exp(-2 * x / sigma))


def test_easy_instance():
    assert theory.htg_cutoff(EASY) == 576
    assert round(theory.htg_offset(EASY)) == 136_696
    assert theory.htg_explicit_budget(EASY, failure=0.1) == 1_739_242
    assert theory.htg_failure_bound(EASY, budget=136_696) == 1


def test_theorem_1_with_a_prior():
    means, complexity = [1, 1, -2, -4], 8
    offset = 3 * 4 * 16 + 96 * 2 * C**2 * complexity
    assert theory.htg_offset(means, 2, **PRIOR) == pytest.approx(offset)
    expected = math.log(8e5) - (1e5 - offset) / (192 * complexity)
    assert theory.htg_failure_bound(means, 2, budget=1e5, log=True, **PRIOR) == pytest.approx(expected)


def test_rounding_in_the_prior_weight_does_not_move_the_cutoff():
    assert theory.htg_cutoff([1, -1], 2.1, prior_sd=0.7) == theory.htg_cutoff([1, -1], 3, prior_sd=1) == 54


def test_theorem_3_and_equation_60_with_a_prior():
    means, complexity = [1, 1, -2, -4], 2 * 9.25
    radius = math.sqrt(2e4 / (16 * complexity)) - C
    assert theory.sh_failure_bound(means, 2, budget=2e4, **PRIOR) == pytest.approx(48 * math.exp(-(radius**2) / 2))
    expected = math.exp(-((0.5 * 10 - C) ** 2) / 2)
    assert theory.uniform_failure_bound(means, 2, budget=403, **PRIOR) == pytest.approx(expected)


def test_bounds_say_nothing_while_the_prior_outweighs_the_data():
    for bound, least in ((theory.uniform_failure_bound, 200), (theory.sh_failure_bound, 400)):
        assert bound([50, -50], budget=least - 1, prior_sd=0.1) == 1
        assert bound([50, -50], budget=least, prior_sd=0.1) < 1e-9


@quick
@given(instances, priors, st.floats(1e-300, 0.99))
def test_budgets_are_the_least_that_meet_their_bounds(means, prior, failure):
    for find, bound in (
        (theory.htg_budget, theory.htg_failure_bound),
        (theory.sh_budget, theory.sh_failure_bound),
        (theory.uniform_budget, theory.uniform_failure_bound),
    ):
        budget = find(means, failure=failure, **prior)
        assert bound(means, budget=budget, **prior) <= failure
        assert budget == len(means) or bound(means, budget=budget - 1, **prior) > failure
    explicit = theory.htg_explicit_budget(means, failure=failure, **prior)
    assert explicit >= theory.htg_budget(means, failure=failure, **prior)


def test_a_huge_effect_needs_one_more_than_the_cutoff():
    assert theory.htg_budget([1e30, -1e30], failure=0.1) == 13
    assert theory.htg_failure_bound([1e30, -1e30], budget=13) == 0


@pytest.mark.parametrize("means", [[1, 0.5, -1], [0, 0, 0], [-0.1, -0.2, -1]])
def test_uniform_failure_from_the_posterior(means):
    counts = np.array([34, 34, 33])
    precision = counts / 4 + 1 / 0.25
    needed_mean = (Z * np.sqrt(precision) + 0.3 / 0.25) * 4 / counts
    expected = stats.norm.logcdf(needed_mean, means, 2 / np.sqrt(counts)).sum()
    assert theory.uniform_failure(means, 2, budget=101, log=True, **PRIOR) == pytest.approx(expected)


def test_uniform_failure_under_a_flat_prior_is_independent_tests():
    assert theory.uniform_failure([0] * 32, budget=2048, prior_sd=math.inf) == pytest.approx(0.99**32)


@quick
@given(gaps, st.lists(gaps, max_size=20), priors, budgets)
def test_exact_uniform_failure_lies_between_the_bounds(effect, shortfalls, prior, budget):
    means, at = [effect] + [-gap for gap in shortfalls], {"budget": budget, "log": True, **prior}
    exact = theory.uniform_failure(means, **at)
    assert theory.failure_floor(means, **at) <= exact <= theory.uniform_failure_bound(means, **at)


@quick
@given(gaps, st.integers(1, 20), gaps, priors, budgets)
def test_the_worst_location_is_above_its_floor(effect, arms, shortfall, prior, budget):
    means, at = [-shortfall] * (arms - 1) + [effect], {"budget": budget, "log": True, **prior}
    assert theory.worst_failure_floor(means, **at) <= theory.uniform_failure(means, **at)


@quick
@given(gaps, st.integers(2, 20), priors, budgets)
def test_equal_means_bounds_hold_for_uniform(effect, arms, prior, budget):
    means, at = [effect] * arms, {"budget": budget, "log": True, **prior}
    exact = theory.uniform_failure(means, **at)
    assert theory.equal_means_failure_floor(means, **at) <= exact <= theory.equal_means_failure_bound(means, **at)


def test_proposition_1():
    means, at = [-1, 0.5, -3], {"budget": 50, "log": True, **PRIOR}
    cost = -math.log(stall(1) * stall(3) * stall(0.2))
    assert theory.failure_floor(means, 2, beta=0.2, **at) == pytest.approx(-((0.35 * 5 + math.sqrt(cost)) ** 2))
    search = 4 / 1.5**2 + 4 / 0.7**2 + 4 / 3.5**2
    expected = -((math.sqrt(25 / search) + math.sqrt(cost)) ** 2)
    assert theory.worst_failure_floor(means, 2, otherwise=-0.2, **at) == pytest.approx(expected)
    assert theory.worst_failure_floor(means, 2, **at) == theory.worst_failure_floor(means, 2, otherwise=-1, **at)


def test_equations_56_and_57():
    means, at = [1.5] * 3, {"budget": 200, "log": True, **PRIOR}
    expected = -((0.85 * 10 + math.sqrt(-3 * math.log(stall(0.2)))) ** 2)
    assert theory.equal_means_failure_floor(means, 2, beta=0.2, **at) == pytest.approx(expected)
    expected = stats.norm.logcdf(Z * 2 * math.sqrt(3 * 248) + 3 * 16 * 0.3, 300, 2 * math.sqrt(200))
    assert theory.equal_means_failure_bound(means, 2, **at) == pytest.approx(expected)


@pytest.mark.parametrize("budget", [32, 2000, 10**12])
def test_the_default_beta_is_the_tightest(budget):
    tried = [theory.failure_floor(EASY, budget=budget, beta=beta, log=True) for beta in np.geomspace(1e-9, 10, 100)]
    assert theory.failure_floor(EASY, budget=budget, log=True) >= max(tried)


def test_log_probabilities_reach_their_exponents():
    def rate(function, means):
        return -function(means, budget=10**24, log=True) / 10**24

    assert rate(theory.uniform_failure, EASY) == pytest.approx(theory.uniform_exponent(EASY))
    assert rate(theory.htg_failure_bound, EASY) == pytest.approx(1 / (192 * 131))
    assert rate(theory.failure_floor, EASY) == pytest.approx(theory.lower_complexities(EASY).exponent)
    hard = [0.1] + [-0.02] * 31
    assert rate(theory.worst_failure_floor, hard) == pytest.approx(theory.lower_complexities(hard).exponent)
    assert theory.budget_floor(hard, failure=0.001) == pytest.approx(2 * 32 / 0.12**2 * math.log(1000))
    for function in (theory.equal_means_failure_floor, theory.equal_means_failure_bound):
        assert rate(function, [0.2] * 5) == pytest.approx(theory.equal_means_exponent([0.2] * 5))


@pytest.mark.parametrize("arms", [2, 8, 1024])
def test_theorem_4(arms):
    means, found, halvings = [1 / arms] + [-1] * (arms - 1), theory.separation(arms), math.log2(arms)
    assert found.uniform == pytest.approx(1 / theory.uniform_exponent(means))
    assert found.htg == pytest.approx(192 * theory.complexities(means).greedy)
    assert found.sh == pytest.approx(2 * arms**3 * halvings / (arms - 1))
    assert found.uniform_ratio == pytest.approx(arms**3 / (96 * (arms**2 + arms - 1)))
    assert found.sh_ratio == pytest.approx(found.uniform_ratio * halvings / (arms - 1))
    assert theory.bounds(means).separation == found
    assert theory.bounds(means, prior_mean=1).separation is None


@pytest.mark.parametrize(("direction", "tail"), [("above", stats.norm.sf), ("below", stats.norm.cdf)])
def test_p_values_and_confidence_bounds(direction, tail):
    means, counts = np.array([9.0, 10, 10.7]), np.array([25, 1, 100])
    errors, at = 2 / np.sqrt(counts), {"counts": counts, "direction": direction}
    assert theory.p_values(means, 2, target=10, **at) == pytest.approx(tail(means, 10, errors))
    assert tail(means, theory.confidence_bounds(means, 2, delta=0.05, **at), errors) == pytest.approx([0.05] * 3)


def test_tiny_p_values_survive_as_logarithms():
    assert theory.p_values([1], counts=10**6, log=True) == pytest.approx([stats.norm.logsf(1000)])
