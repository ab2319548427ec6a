import numpy as np
import pytest

from surearm.paper.reproduce import grids
from surearm.paper.reproduce.studies import fine_powers, stage_ends, threshold
from surearm.stats.intervals import Estimate


def test_budgets_are_the_papers():
    budgets = grids.FULL.budgets
    assert (len(budgets), budgets[0], budgets[-1]) == (16, 576, 65_536)
    assert {2_048, 7_200} < set(budgets)
    assert all(budget % 32 == 0 for budget in budgets)


@pytest.mark.parametrize(
    ("rule", "budget", "ends"),
    [
        ("htg", 2_048, [672, 784, 896, 1_008, 1_120, 1_233]),
        ("htg", 7_200, [2_400, 2_800, 3_200, 3_600, 4_000, 4_400]),
        ("sh", 2_048, [384, 784, 1_192, 1_600, 2_008]),
        ("uniform", 2_048, []),
    ],
)
def test_stage_ends(rule, budget, ends):
    assert stage_ends(grids.EASY.design(budget, rule)) == ends


def test_fine_grid_surrounds_the_crossing():
    rates = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.85, 0.95, 1, 1, 1]  # 90% lies halfway from 2 ** 4 to 2 ** 4.5
    assert fine_powers(rates, 16) == [4 + step / 16 for step in range(1, 8)]


def test_threshold_is_the_first_budget_to_reach_the_goal_even_if_success_dips():
    rank = np.arange(10_000)
    hits = {400: rank < 9_900, 100: rank < 5_000, 200: rank < 9_500, 300: rank < 8_000}
    assert threshold(hits, np.random.default_rng(0)) == Estimate(200, 200, 200)


def test_bootstrap_covers_the_budgets_that_chance_cannot_tell_apart():
    rank = np.arange(10_000)  # a standard error is 30 successes
    hits = {1: rank < 8_850, 2: rank < 8_970, 3: rank < 9_000, 4: rank < 9_030, 5: rank < 9_150, 6: rank < 9_500}
    assert threshold(hits, np.random.default_rng(0)) == Estimate(3, 2, 5)


def test_threshold_out_of_reach():
    assert threshold({100: np.arange(1_000) < 500}, np.random.default_rng(0)).value == np.inf
