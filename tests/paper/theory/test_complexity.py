import math

import pytest
from hypothesis import given, settings, strategies as st

from surearm import theory

quick = settings(derandomize=True, max_examples=50, deadline=None, database=None)
gaps = st.floats(1e-3, 10)
instances = st.builds(lambda best, rest: [*rest, best], gaps, st.lists(st.floats(-10, 10) | st.just(0.0), max_size=40))


def ordered(*values):
    return all(values[i] <= values[i + 1] * (1 + 1e-12) for i in range(len(values) - 1))


def stages(arms):
    return 1 + math.ceil(math.log2(arms))


def test_easy_instance():
    found = theory.complexities([0.1] + [-1] * 31, sigma=1.0)
    assert round(found.cap, 2) == round(found.cert, 2) == 125.62
    assert (found.pos, found.htg, found.sh) == pytest.approx((3200, 131, 655))
    assert (found.cert_term, found.htg_term) == ("cap", "greedy")


def test_an_arm_at_the_target_leaves_the_halving_term():
    found = theory.complexities([0.1, 0] + [-1] * 30)
    assert (found.greedy, found.htg_term) == (math.inf, "halving")
    assert (found.htg, found.sh) == pytest.approx((1200, 16_000))


def test_one_arm():
    found = theory.complexities([0.5])
    assert (found.cap, found.pos, found.htg, found.sh) == (4, 4, 4, 0)


@quick
@given(instances, gaps)
def test_lemma_1(means, sigma):
    found = theory.complexities(means, sigma)
    assert ordered(found.cert, found.htg, stages(len(means)) * found.cert)
    assert (getattr(found, found.cert_term), getattr(found, found.htg_term)) == pytest.approx((found.cert, found.htg))


@quick
@given(gaps, st.lists(gaps, min_size=1, max_size=20), gaps)
def test_lemma_2_at_every_location(effect, shortfalls, sigma):
    search = sum(sigma**2 / (effect + gap) ** 2 for gap in shortfalls)
    for good in range(len(shortfalls)):
        means = [effect if arm == good else -gap for arm, gap in enumerate(shortfalls)]
        costs = theory.lower_complexities(means, sigma, otherwise=-shortfalls[good])
        assert (costs.certify, costs.search) == pytest.approx((sigma**2 / effect**2, search))
        assert ordered(max(costs.certify, search), theory.complexities(means, sigma).cert, costs.certify + search)


@quick
@given(instances.filter(lambda means: len(means) > 1))
def test_equation_22(means):
    found = theory.complexities(means)
    assert found.htg <= found.pos
    assert ordered(found.htg, found.sh / (stages(len(means)) - 1))


@quick
@given(st.integers(2, 300), gaps, st.floats(1, 50), gaps)
def test_strongly_negative_arms(arms, a, factor, sigma):
    b, h = factor * a * math.sqrt(arms), sigma**2 / a**2
    found = theory.complexities([a] + [-b] * (arms - 1), sigma)
    assert found.cert == pytest.approx(h + (arms - 1) * sigma**2 / (a + b) ** 2)
    assert found.htg == pytest.approx(h + (arms - 1) * sigma**2 / b**2)
    assert (found.pos, found.halving) == pytest.approx((arms * h, stages(arms) * h))
    assert ordered(h, found.cert, found.htg, 2 * h)
    assert found.htg_term == "greedy"


@quick
@given(st.integers(2, 300), gaps, gaps)
def test_many_positive_arms(arms, a, sigma):
    h = sigma**2 / a**2
    found = theory.complexities([a] * arms, sigma)
    assert (found.cap, found.pos, found.cert, found.htg) == pytest.approx((arms * h, h, h, h))
    assert found.htg_term == found.cert_term == "pos"
    offset = 3 * arms * stages(arms) + 96 * arms * 2 * 2.3263478740408408**2 * h
    assert theory.htg_offset([a] * arms, sigma) == pytest.approx(offset)


@quick
@given(st.integers(3, 300), gaps, st.floats(0, 1), st.floats(1, 50))
def test_a_competitor_near_the_target(arms, a, near, far):
    close, b, h = near * a / math.sqrt(arms), far * a * math.sqrt(arms), 1 / a**2
    found = theory.complexities([a, -close] + [-b] * (arms - 2))
    assert found.cert < 3 * h
    assert found.htg == pytest.approx(min(arms * h, stages(arms) * max(h, 2 / (a + close) ** 2)))
    assert ordered(found.htg, min(arms, 2 * stages(arms)) * h)
