"""The simulated chance of no posterior success lies between the paper's lower and upper bounds."""

import numpy as np
import pytest
from simulation.reference import allowance, papers

import surearm as sa
from surearm import theory
from surearm.rules import all_rules

REPS = 4000


def failure(means, budget, **options):
    return 1 - sa.simulate(papers(len(means), budget, **options), means, REPS).posterior_success.value


def instance(seed):
    """One good arm, anywhere."""
    rng = np.random.default_rng(seed)
    return rng.permutation([rng.uniform(0.05, 0.5), *-rng.uniform(0.05, 1, rng.integers(1, 9))])


@pytest.mark.parametrize("seed", range(8))
def test_htg_lies_between_equation_51_and_theorem_1(seed):
    means = instance(seed)
    small = [len(means), theory.htg_cutoff(means), round(4 / means.max() ** 2) + len(means)]
    for budget in [*small, *(theory.htg_budget(means, failure=chance) for chance in (0.5, 0.01))]:
        floor, bound = theory.failure_floor(means, budget=budget), theory.htg_failure_bound(means, budget=budget)
        assert floor - allowance(floor, REPS) <= failure(means, budget) <= bound + allowance(bound, REPS)
    assert bound <= 0.01


@pytest.mark.parametrize("rule", all_rules())
def test_no_rule_beats_equation_51_where_it_has_force(rule):
    means = [0.2, -1.5]
    for budget in (2, 5, 10):
        floor = theory.failure_floor(means, budget=budget)
        assert floor > 0.01
        assert failure(means, budget, rule=rule) >= floor


def test_uniform_meets_its_exact_failure():
    means = instance(0)
    exact = theory.uniform_failure(means, budget=301)
    assert 0.05 < exact < 0.95
    assert failure(means, 301, rule="uniform") == pytest.approx(exact, abs=allowance(exact, REPS))
