"""The tournament and the round's list, against plain sorting."""

import math

import numpy as np
import pytest
from simulation.reference import papers

from surearm.core.leaders import leader, rerank, runner_up
from surearm.core.requests import keep_best, list_all, prune, request, share
from surearm.core.state import Arm
from surearm.engine.start import new_run


def state(scores, dropped=()):
    arms = [Arm(score=float(score), dropped=i in dropped) for i, score in enumerate(scores)]
    return new_run(papers(len(scores), 1000)), [*arms, Arm()]


def ranking(arms):
    return sorted((i for i, arm in enumerate(arms[:-1]) if not arm.dropped), key=lambda i: (-arms[i].score, i))


def listed(run, arms):
    return [arms[place].listing for place in range(run.listed)]


@pytest.mark.parametrize("size", [1, 2, 3, 4, 9, 64])
def test_the_leader_and_runner_up_follow_every_change(size):
    rng = np.random.default_rng(size)
    run, arms = state(rng.integers(-3, 4, size), dropped={2, 7})
    for _ in range(300):
        first, *rest = order = ranking(arms)
        assert leader(run, arms) == first
        assert runner_up(run, arms, first) == (arms[rest[0]].score if rest else -math.inf)
        moved = int(rng.choice([first, rng.choice(order)]))
        arms[moved].score = float(rng.integers(-3, 4))
        rerank(run, arms, moved, arms[moved].score)


@pytest.mark.parametrize("size", [1, 2, 5, 33, 200])
def test_keep_best_keeps_the_best(size):
    rng = np.random.default_rng(size)
    for keep in range(size + 2):
        run, arms = state(rng.integers(-5, 6, size), dropped={3})
        keep_best(run, arms, keep)
        expected = sorted(ranking(arms)[: max(1, keep)])
        assert sorted(listed(run, arms)) == [i for i, arm in enumerate(arms) if arm.listed] == expected


def test_rounding_error_breaks_no_tie():
    run, arms = state([0.3, 0.1 + 0.2, 0.3 - 1e-8])
    assert leader(run, arms) == 0


def test_a_share_is_dealt_round_robin():
    run, arms = state([0] * 5, dropped={1})
    list_all(run, arms)
    share(run, arms, 11)
    assert [arm.asked for arm in arms] == [3, 0, 3, 3, 2, 0]


def test_pruning_leaves_only_what_can_be_asked_for():
    run, arms = state([0] * 5, dropped={1})
    for i, n in [(4, 2), (1, 5), (0, 0), (2, -3), (4, 1), (3, 2.9)]:
        request(run, arms, i, n)
    assert prune(run, arms) == 5
    assert listed(run, arms) == [4, 3]
    assert [arm.asked for arm in arms] == [0, 0, 0, 2, 3, 0]
