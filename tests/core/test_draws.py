"""Random draws against SciPy's distributions."""

import numba
import numpy as np
import pytest
from scipy import stats
from simulation.reference import UNLIKELY, papers

from surearm.core.draws import binomial, chi_square, normal, restart, uniform
from surearm.engine.start import new_run
from surearm.simulation import compiler

UNIFORM, NORMAL, FIRST_BY_STREAM, FIRST_BY_POSITION = range(0, -4, -1)  # or chi-square's degrees of freedom


def fill(run, kind, out):
    restart(run, 3, 5)
    for i in range(len(out)):
        if kind == FIRST_BY_STREAM:
            restart(run, i, 0)
        elif kind == FIRST_BY_POSITION:
            restart(run, 1, i)
        out[i] = chi_square(run, kind) if kind > 0 else uniform(run) if kind == UNIFORM else normal(run)


def fresh(seed=0):
    return new_run(papers(1, 1, seed=seed))


@pytest.fixture(scope="module")
def draw():
    compiler.register_kernels()
    compiled = numba.njit(fill)

    def draw(kind, n, seed=0):
        out = np.empty(n)
        compiled(compiler.records([fresh(seed)])[0], kind, out)
        return out

    return draw


def assert_follows(values, distribution):
    """In 200 bins that are equally likely, and in tails down to 30 expected values."""
    tail = np.geomspace(30 / len(values), 1 / 400, 8)
    edges = np.concatenate([[0], tail, np.arange(1, 200) / 200, 1 - tail[::-1], [1]])
    seen, _ = np.histogram(values, distribution.ppf(edges))
    assert stats.chisquare(seen, np.diff(edges) * len(values)).pvalue > UNLIKELY


def test_uniform(draw):
    values = draw(UNIFORM, 1_000_000)
    assert 0 < values.min() < values.max() < 1
    assert_follows(values, stats.uniform())


def test_normal_far_into_its_tails(draw):
    assert_follows(draw(NORMAL, 8_000_000), stats.norm())


@pytest.mark.parametrize("df", [1, 2, 3, 10, 1000, 10**12])
def test_chi_square(draw, df):
    assert_follows(draw(df, 500_000), stats.chi2(df) if df < 10**9 else stats.norm(df, (2 * df) ** 0.5))


@pytest.mark.parametrize("kind", [NORMAL, FIRST_BY_STREAM, FIRST_BY_POSITION])
def test_neighbouring_draws_streams_and_seeds_are_independent(draw, kind):
    one, other = draw(kind, 500_000), draw(kind, 500_000, seed=1)
    assert_follows(one, stats.norm())
    for a, b in [(one[::2], one[1::2]), (one, other), (one[1:], other[:-1]), (one[:-1], other[1:])]:
        assert_follows(a * a + b * b, stats.chi2(2))
        assert abs(np.corrcoef(a, b)[0, 1]) < 4 / len(a) ** 0.5


@pytest.mark.parametrize("kind", [UNIFORM, NORMAL, FIRST_BY_STREAM, 1, 7])
@pytest.mark.parametrize("seed", [0, 2**63 - 1])
def test_interpreted_draws_are_the_compiled_ones(draw, kind, seed):
    out = np.empty(3000)
    fill(fresh(seed), kind, out)
    assert out == pytest.approx(draw(kind, 3000, seed), rel=1e-12)


@pytest.mark.parametrize(
    ("n", "p"),
    [(1, 0.3), (7, 0.9), (47, 0.5), (49, 0.5), (130, 0.1), (140, 0.9), (12_100, 0.001), (10**12, 1e-12), (10**9, 0.3)],
)
def test_binomial_is_the_quantile_of_its_normal_draw(n, p):
    chances = np.concatenate([[1e-7, 1e-5], np.linspace(0.0001, 0.9999, 2000), [1 - 1e-5, 1 - 1e-7]])
    hits = np.array([binomial(n, p, z) for z in stats.norm.ppf(chances)])
    error = 1e-9 if n * p * (1 - p) < 12 else 0.001
    assert (stats.binom.cdf(hits - 1, n, p) - error <= chances).all()
    assert (chances <= stats.binom.cdf(hits, n, p) + error).all()
    assert (np.diff(hits) >= 0).all()


@pytest.mark.parametrize("z", [-9.0, 0.0, 9.0])
def test_binomial_at_its_edges(z):
    assert (binomial(50, 0.0, z), binomial(50, 1.0, z), binomial(0, 0.4, z)) == (0, 50, 0)
    assert 0 <= binomial(49, 0.5, z) <= 49
