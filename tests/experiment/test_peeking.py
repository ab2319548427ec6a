"""Looking again and again does not buy a certificate."""

from functools import partial

import numpy as np
import pytest
from experiment import helpers
from experiment.helpers import finish, obey, told

import surearm as sa

design = partial(helpers.design, false_rate=0.05)
PLAN = design(["a", "b"], 200, rounds=1, rule="uniform", delta=0.2)


def nudge(exp, rng, looks, step=None, **options):
    """Add null data to arm 'a' until it would pass: by default a third more each time, so that each look is fresh."""
    for _ in range(looks):
        if (result := exp.result()).evidence > exp.bar:
            return
        n = step or result.counts["a"] // 3
        told(exp, "a", n, rng.normal() / n**0.5, **options)


def honestly(exp, rng, arm, **options):
    """Tell the 100 null values that were asked for, and return whether they pass the bar."""
    mean = rng.normal() / 10
    told(exp, arm, 100, mean, **options)
    return 100 * mean / 101**0.5 > exp.bar


def hold_the_last_round_open(exp, rng):
    earned = honestly(exp, rng, "a")
    nudge(exp, rng, 15)
    return honestly(exp, rng, "b") or earned


def add_corrections(exp, rng):
    earned = honestly(exp, rng, "a") | honestly(exp, rng, "b")
    nudge(exp, rng, 15, round=1)
    return earned


def close_short_then_add_late_data(exp, rng):
    earned = honestly(exp, rng, "b")
    exp.advance()
    nudge(exp, rng, 25, step=4, round=1)
    return earned


def stop_at_a_lucky_moment(exp, rng):
    earned = honestly(exp, rng, "b")
    nudge(exp, rng, 24, step=4)
    exp.advance()
    return earned


def replace_until_it_passes(exp, rng):
    """One replacement is allowed, since a tell may really be wrong."""
    passes = [honestly(exp, rng, "b"), honestly(exp, rng, "a", key=0)]
    for key in range(8):
        if not any(passes):
            exp.retract(key)
            passes.append(honestly(exp, rng, "a", key=key + 1, round=1))
    return any(passes[:3])


@pytest.mark.parametrize(
    "peek",
    [
        hold_the_last_round_open,
        add_corrections,
        close_short_then_add_late_data,
        stop_at_a_lucky_moment,
        replace_until_it_passes,
    ],
)
@pytest.mark.slow
def test_peeking_passes_the_bar_often_and_certifies_seldom(peek):
    rng, unearned = np.random.default_rng(0), []
    for _ in range(250):
        exp = sa.Experiment(PLAN)
        if not peek(exp, rng):
            unearned.append(exp.result())
    assert all(result.done for result in unearned)
    assert np.mean([result.evidence > exp.bar for result in unearned]) > 0.05
    assert np.mean([result.certified for result in unearned]) <= 0.025  # what one honest look at the arm would give


def test_an_earlier_round_is_no_back_door():
    exp = sa.Experiment(design(rounds=2))
    obey(exp, a=0.1)
    assert exp.ask() == {"a": 600}
    told(exp, "a", 300, 0.3, round=1)
    result = finish(exp)
    assert (result.posterior_success, result.certified, result.spent) == (True, False, 1200)
    assert "nobody asked for" in result.warnings[0]


def test_excess_can_cost_a_certificate():
    exp = sa.Experiment(design(rounds=1))
    assert finish(exp, a=0.2).certified
    told(exp, "a", 300, -0.2, round=1)
    assert not exp.result().certified


def test_excess_leaves_a_certificate_that_was_earned():
    exp = sa.Experiment(design(rounds=1))
    finish(exp, a=0.15)
    told(exp, "a", 30, 0.15, round=1)
    assert exp.result().certified


def test_evidence_that_no_number_of_looks_explains_is_certified():
    exp = sa.Experiment(design(rounds=1))
    finish(exp)
    told(exp, "a", 300, 0.6, round=1)
    assert exp.result().certified


def test_a_wrong_tell_can_be_replaced_after_the_end():
    exp = sa.Experiment(design(rounds=1))
    told(exp, "a", 300, -0.15, key="sign lost")
    assert not finish(exp).certified
    exp.retract("sign lost")
    told(exp, "a", 300, 0.15, round=1)
    assert exp.result().certified


def test_data_that_a_short_round_was_owed_may_come_late():
    exp = sa.Experiment(design(rounds=1))
    told(exp, "a", 100, 0.15)
    exp.advance()
    told(exp, "a", 200, 0.15, round=1)
    assert exp.result().certified


def test_real_traffic_that_misses_the_request_a_little_is_certified():
    exp = sa.Experiment(PLAN)
    told(exp, "a", 96, 0.25)
    told(exp, "b", 107, 0)
    exp.advance()
    assert (exp.result().certified, exp.result().warnings) == (True, ())


def test_a_last_round_that_is_split_otherwise_is_not_cut_short():
    exp = sa.Experiment(design(rounds=2))
    obey(exp, a=0.16)
    assert exp.ask() == {"a": 600}
    for arm in "abc":
        told(exp, arm, 200, 0.16 * (arm == "a"))
    exp.advance()
    assert exp.result().certified


def test_without_a_false_rate_a_certificate_is_posterior_success():
    exp = sa.Experiment(design(rounds=1, false_rate=None))
    finish(exp)
    told(exp, "a", 300, 0.22, round=1)
    assert exp.result().posterior_success
    assert exp.result().certified
