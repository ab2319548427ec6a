import inspect
import itertools
import json
import math
import pickle

import numpy as np
import pytest

from surearm import theory
from surearm.errors import InputError

EASY = [0.1] + [-1] * 31
PARTS = ("complexities", "htg", "uniform", "sh", "lower", "equal_means", "separation")


@pytest.mark.parametrize(
    ("means", "missing"),
    [
        (EASY, {"equal_means", "separation"}),
        ([0.1, 0, -1], {"lower", "equal_means", "separation"}),
        ([0.1, 0.2], {"lower", "equal_means", "separation"}),
        ([0.1, 0.1], {"lower", "separation"}),
        ([0.1], {"sh", "separation"}),
        ([-1, 0.5], {"equal_means"}),
    ],
)
@pytest.mark.parametrize("budget", [None, np.int64(5000)])
def test_gathers_what_applies(means, missing, budget):
    result = theory.bounds(means, budget=budget, prior_sd=math.inf)
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert {part for part in PARTS if data[part] is None} == missing
    assert data["prior_sd"] is None
    assert (data["uniform"]["log_failure"] is None) == (budget is None)
    assert "surearm plan" in str(result)


def test_prints_chances_too_small_for_a_float():
    text = str(theory.bounds(EASY, budget=10**12))
    assert "1,739,242" in text
    assert "at most 10^-1.72668e+07" in text


@pytest.mark.parametrize("means", [EASY, [0.2] * 3, [0.5, 0, 0.1, -1], [0.25, -1, -1, -1]])
@pytest.mark.parametrize(("direction", "sign"), [("above", 1), ("below", -1)])
def test_unit_origin_and_direction_change_nothing(means, direction, sign):
    plain = theory.bounds(means, budget=10**6, prior_mean=-0.2, prior_sd=0.5).to_dict()
    moved = theory.bounds(
        200 + sign * 30 * np.array(means),
        30,
        target=200,
        direction=direction,
        budget=10**6,
        prior_mean=200 - sign * 6,
        prior_sd=15,
    ).to_dict()
    for part in PARTS:
        assert (moved[part] is None) == (plain[part] is None)
        for name, value in (plain[part] or {}).items():
            assert moved[part][name] == (pytest.approx(value, rel=1e-9) if isinstance(value, float) else value)


def test_extremes_stay_finite():
    instances = [[1e-40, -1e40], [1e40, -1e-300], [1e40] * 2, [1e-40] * 2]
    priors = [{}, {"prior_mean": 1e40, "prior_sd": 1e-19}, {"prior_mean": -1e40, "prior_sd": 1e-19}]
    for means, prior, budget in itertools.product(instances, priors, [2, 1e200]):
        result = theory.bounds(means, budget=budget, delta=1e-300, failure=5e-324, **prior)
        json.dumps(result.to_dict(), allow_nan=False)
        assert "inf" not in str(result)


def test_the_most_arms():
    result = theory.bounds([0.1] + [-1] * 99_999, budget=10**12)
    assert result.complexities.greedy == pytest.approx(100_099)
    assert result.lower.log_failure_floor < result.htg.log_failure_bound < 0


@pytest.mark.parametrize("function", [theory.complexities, theory.bounds, theory.htg_offset, theory.uniform_exponent])
def test_no_arm_beats_the_target(function):
    with pytest.raises(InputError, match="No arm beats the target: the best mean, 5, is not below 5"):
        function([7, 5], target=5, direction="below")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"means": []}, "one for each arm"),
        ({"means": [[1, 2]]}, "one for each arm"),
        ({"means": {"a": 1}}, "one for each arm"),
        ({"means": [1, math.nan]}, r"means\[1\]"),
        ({"means": np.ones(100_001)}, "limit"),
        ({"means": [1e-60]}, "too little"),
        ({"sigma": 1e-300}, "sigma of the target"),
        ({"sigma": 0}, "sigma must be above 0"),
        ({"sigma": None}, "sigma must be a number"),
        ({"target": math.inf}, "target"),
        ({"direction": "up"}, "direction"),
        ({"prior_mean": math.nan}, "prior_mean"),
        ({"prior_sd": -1}, "prior_sd"),
        ({"prior_sd": 1e-200}, "prior_sd"),
        ({"delta": 0.5}, "delta"),
        ({"failure": 1}, "failure"),
        ({"budget": 31}, "number of arms"),
        ({"budget": 100.5}, "whole"),
        ({"budget": 10**400}, "budget"),
        ({"otherwise": 0.1}, "otherwise must fall short"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        theory.bounds(**{"means": EASY, **arguments})


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: theory.failure_floor([1, 1, -1], budget=9), "2 arms beat"),
        (lambda: theory.failure_floor([1, -1], budget=9, beta=0), "beta"),
        (lambda: theory.lower_complexities([1, 0]), "exactly at"),
        (lambda: theory.equal_means_exponent([1, 2]), "differ"),
        (lambda: theory.sh_budget([1], failure=0.1), "2 arms"),
        (lambda: theory.separation(12), "power of two"),
        (lambda: theory.p_values([1, 2], counts=[3]), "same length"),
        (lambda: theory.confidence_bounds([1, 2], counts=[3, 0]), "whole"),
    ],
)
def test_results_refuse_what_they_do_not_cover(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_function_lists_what_affects_it_and_takes_nothing_else():
    listed = ["means", "sigma", "target", "direction", "prior_mean", "prior_sd", "delta", "failure"]
    assert list(inspect.signature(theory.htg_budget).parameters) == listed
    assert pickle.loads(pickle.dumps(theory.htg_budget)) is theory.htg_budget
    with pytest.raises(TypeError, match="delta"):
        theory.complexities(EASY, delta=0.05)
