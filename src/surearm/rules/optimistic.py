"""Our own rule: measure the arm that could most plausibly earn the certificate. docs/method.md has the equations.

benchmarks/fit_constants.py fits its constants. Effects are weighed against 1 / sqrt(budget), so any scale will do.
"""

import math
from dataclasses import dataclass

from surearm.core.kernel import declare, kernel
from surearm.core.leaders import leader, rounded
from surearm.core.requests import prune, request, share
from surearm.core.state import Arm, Arms, Run
from surearm.rules.base import Rule
from surearm.rules.steps import OPENING, deal, fill, own_budget, prospect, room, round_size, rounds_left, spend, worth

# The index, and the survey of all arms.
SHRINKAGE = 1600  # an effect is shrunk as if this part of the budget had fallen on the target
USEFUL_EFFECT = 4  # in units of 1 / sqrt(budget)
USUAL_CROWD = 16
MOST_DOUBT = 6  # of an arm that adds to the promise
LEADERS_PROMISE = 1.3
LEAST_PROMISE, MOST_PROMISE = -2.2, 2.0
# Sequential designs. The logarithms of daring and reach are linear in the crowd, the promise and the budget left.
DARING, DARING_BY_CROWD, DARING_BY_PROMISE, DARING_BY_LEFT = 0.1, 0.65, 0.2, 1.1
REACH, REACH_BY_CROWD, REACH_BY_PROMISE = -0.4, 2.0, 1.65
LATER = 0.85  # the share of what is left that the leader can count on
UNTRIED = 2.5  # a dear arm waits for its first observation as if about this many had fallen on the target
# Designs in rounds, where "few" is 1 / rounds.
ROUNDS_DARING, CONTROL_DARING, ROUNDS_DARING_BY_FEW, ROUNDS_DARING_BY_LATER = -1.8, -0.8, 5.5, 2.4
ROUNDS_REACH, ROUNDS_REACH_BY_FEW, ROUNDS_REACH_BY_CROWD, ROUNDS_REACH_BY_PROMISE = -0.7, 6.4, 1.6, 0.4
ROUNDS_SPENT_NOW = 0.9
PACE, PACE_BY_ROUND, PACE_BY_FEW = 1.25, 1.6, 2.2  # a round's size is what is left over the pace
FIRST_ROUND, FIRST_ROUND_BY_ARMS = 0.4, 0.35
FINALISTS, WORTH_SHARING = 4, 1.4


@dataclass(slots=True)
class Aim:
    """The index's terms."""

    reach: float = 0.0
    daring: float = 0.0
    later: float = 0.0  # the size that an arm could still get
    until: int = 0  # the budget left at which the arms are surveyed again


aim_of = declare(Aim)


@kernel
def index(run: Run, arm: Arm) -> float:
    """The effect, plus optimism, less the effect that would pass, less what the open request may yet reveal."""
    aim, size = aim_of(run), max(0.5, arm.size if arm.count else UNTRIED * (arm.price - 1))
    n, unseen = size, 0.0
    if arm.asked:
        n += arm.asked * (arm.size + 1) / (spend(arm) + 1)
        unseen = math.sqrt(1 / (size + 1) - 1 / (n + 1))
    effect = arm.effect * size / (size + worth(run, run.budget) / SHRINKAGE)
    optimism = math.sqrt(aim.daring / n * math.log(1 + aim.reach / n))
    return optimism + (effect - run.credible / math.sqrt(n + min(aim.later, room(run, arm))) - unseen)


@kernel
def _survey(run: Run, arms: Arms) -> tuple[float, float]:
    """Return the crowd, a log count of the arms still in the race, and the promise that they show together."""
    root = math.sqrt(own_budget(run))
    rivals, total, top = 1.0, 0.0, -math.inf
    for i in range(run.arms):
        arm = arms[i]
        if not arm.dropped:
            doubt = arm.size * max(0.0, USEFUL_EFFECT / root - arm.effect) ** 2
            rivals += 1 / (1 + doubt * doubt / 16)
            if doubt < MOST_DOUBT:
                total += arm.size * arm.effect
                top = max(top, arm.size * arm.effect)
    return math.log(rivals / USUAL_CROWD), max(LEAST_PROMISE, min(MOST_PROMISE, (total + LEADERS_PROMISE * top) / root))


@kernel
def _aim(run: Run, reach: float, daring: float, later: float) -> None:
    """Set the index's terms. Between two calls an arm's index depends on that arm alone, so the ranking holds."""
    aim = aim_of(run)
    aim.reach, aim.daring, aim.later = run.budget / USUAL_CROWD * math.exp(reach), math.exp(daring), worth(run, later)
    run.ranked = False


@kernel
def _step(run: Run, arms: Arms) -> None:
    left = run.budget - run.spent
    if aim_of(run).daring == 0 or left < aim_of(run).until:
        crowd, promise = _survey(run, arms)
        daring = DARING - DARING_BY_CROWD * crowd + DARING_BY_PROMISE * promise - DARING_BY_LEFT * left / run.budget
        _aim(run, REACH - REACH_BY_CROWD * crowd - REACH_BY_PROMISE * promise, daring, LATER * left)
        aim_of(run).until = 3 * left // 4 if 12 * left > run.budget else 0
    growth, looks = (6, 50) if run.stop_early else (3, 16)
    i, budget = leader(run, arms), own_budget(run)
    step = 1 + min(max(spend(arms[i]) // growth, budget // (OPENING * run.arms)), budget // looks)
    if step >= run.batch:
        request(run, arms, i, step)
    else:
        fill(run, arms, run.batch, growth)


@kernel
def _round(run: Run, arms: Arms, rounds: int) -> None:
    left, few = run.budget - run.spent, 1 / (run.round + rounds)
    pace = PACE + (rounds - 1) * (PACE_BY_ROUND - PACE_BY_FEW * few)
    size = round_size(run, rounds) if run.daily else min(left, max(run.batch, int(left / pace)))
    later = left - ROUNDS_SPENT_NOW * size
    crowd, promise = _survey(run, arms)
    daring = ROUNDS_DARING_BY_FEW * few + ROUNDS_DARING_BY_LATER * later / run.budget
    reach = ROUNDS_REACH + ROUNDS_REACH_BY_FEW * few - ROUNDS_REACH_BY_CROWD * crowd - ROUNDS_REACH_BY_PROMISE * promise
    _aim(run, reach, daring + (CONTROL_DARING if run.controlled else ROUNDS_DARING), later)
    fill(run, arms, size, 4)


@kernel
def _failure(run: Run, arm: Arm, part: float) -> float:
    """The arm's chance of not passing, which is never taken for nil: the best-looking of many is flattered."""
    return 0.01 + math.erfc(prospect(run, arm, run.credible, part) / math.sqrt(2)) / 2


@kernel
def _last_round(run: Run, arms: Arms) -> None:
    """Share what is left among the best prospects, for as long as one more makes failure clearly less likely."""
    prune(run, arms)
    risk = math.inf
    while run.listed < min(FINALISTS, max(1, run.budget - run.spent)):
        best, best_chance = -1, -math.inf
        for i in range(run.arms):
            chance = rounded(prospect(run, arms[i], run.credible, 1.0))
            if chance > best_chance and not arms[i].dropped and not arms[i].listed:
                best, best_chance = i, chance
        if best < 0:
            break
        part = 1 / (run.listed + 1)
        shared = _failure(run, arms[best], part)
        for place in range(run.listed):
            shared *= _failure(run, arms[arms[place].listing], part)
        if (
            shared >= WORTH_SHARING / (run.round + 1) * risk
        ):  # sharing also raises the bar, so it pays only after few rounds
            break
        request(run, arms, best, 0)
        risk = shared
    share(run, arms, run.budget - run.spent)


@kernel
def _opening(run: Run, rounds: int) -> float:
    """The share of the budget that goes evenly to all arms."""
    part = FIRST_ROUND * math.pow(run.arms / USUAL_CROWD, FIRST_ROUND_BY_ARMS) / math.sqrt(rounds)
    return 1.0 if rounds == 1 else min(0.5, part)


@kernel
def allocate(run: Run, arms: Arms) -> None:
    rounds = rounds_left(run, 1)
    if run.round == 0 or (run.daily and run.round + 0.5 < _opening(run, run.rounds) * run.rounds):
        total = int(_opening(run, rounds) * run.budget) if rounds else own_budget(run) // OPENING
        deal(run, arms, total + run.arms // 2)
        for i in range(run.arms if run.scarce and not rounds else 0):  # the index says when to try the dear ones
            if arms[i].asked < arms[i].price:
                arms[i].asked = 0
    elif rounds == 0:
        _step(run, arms)
    elif rounds > 1:
        _round(run, arms, rounds)
    else:
        _last_round(run, arms)


RULE = Rule("optimistic", index=index, allocate=allocate)
