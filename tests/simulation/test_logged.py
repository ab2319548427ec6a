"""Large blocks of logged values are drawn as moments. They must look like plain resampling."""

import numpy as np
import pytest
from scipy import stats
from simulation.reference import papers

from surearm.core.state import Evidence
from surearm.engine.start import new_engine
from surearm.simulation import logged
from surearm.simulation.sources import Truth

GRID = (np.arange(200) + 0.5) / 200
SHAPES = {
    "even": GRID,
    "lognormal": stats.lognorm(1).ppf(GRID),
    "one wild value": np.r_[GRID[1:], -40.0],
    "mostly zeros": np.r_[np.zeros(160), stats.expon.ppf(GRID[2::5])],
}


def blocks(values, n, reps):
    table = logged.stretch(values, np.ones(len(values)))
    run, _, (claim,), *_ = new_engine(papers(1, n), 0.0)
    truth = Truth(mean=values.mean(), length=logged.length(table))
    arms = [Evidence() for _ in range(reps)]
    for arm in arms:
        logged.logged_block(run, claim, arm, truth, n, table)
    return np.array([(arm.mean, arm.m2, arm.m3) for arm in arms]).T


@pytest.mark.parametrize("name", SHAPES)
def test_the_smallest_such_block_is_like_a_resample(name):
    values, reps = SHAPES[name], 10_000
    n = int(100 * stats.kurtosis(values, fisher=False)) + 1
    counts = np.random.default_rng(0).multinomial(n, np.full(len(values), 1 / len(values)), reps)
    mean = counts @ values / n
    plain = [mean, *((counts * (values - mean[:, None]) ** power).sum(axis=1) for power in (2, 3))]
    drawn = blocks(values, n, reps)
    t_scores = [(each[0] - values.mean()) / np.sqrt(each[1]) for each in (drawn, plain)]
    for ours, theirs in [*zip(drawn, plain, strict=True), t_scores]:
        assert stats.ks_2samp(ours, theirs).pvalue > 1e-4
    assert np.corrcoef(drawn) == pytest.approx(np.corrcoef(plain), abs=0.05)


def test_a_smaller_block_holds_logged_values_only():
    totals = 50 * blocks(np.arange(100.0), 50, 200)[0]
    assert totals == pytest.approx(totals.round())


def test_equal_values_have_no_spread_in_any_block():
    assert blocks(np.full(100, 0.1), 10**9, 3).tolist() == [[0.1] * 3, [0] * 3, [0] * 3]
