"""Top-two Thompson sampling (Russo, 2020) with beta = 1/2, on normal posteriors of the arms' effects.

Each request is split by the probabilities with which that rule picks each arm, as experiment platforms do.
"""

import math

from surearm.core.draws import normal, restart, uniform
from surearm.core.kernel import kernel
from surearm.core.requests import list_all
from surearm.core.state import Arm, Arms, Run
from surearm.rules.base import Rule
from surearm.rules.steps import deal, needs_every_arm, round_size, rounds_left


@kernel
def _posterior(arm: Arm) -> tuple[float, float]:
    return arm.effect * arm.size / (arm.size + 1), math.sqrt(arm.size + 1)


@kernel
def _add_chances(run: Run, arms: Arms) -> None:
    """Draw the best effect, and add to each arm's `scratch` the chance that it is the arm that has it."""
    best = -math.inf
    for place in range(run.listed):
        mean, sharpness = _posterior(arms[arms[place].listing])
        best = max(best, mean + normal(run) / sharpness)
    total = 0.0
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        mean, sharpness = _posterior(arm)
        z = (best - mean) * sharpness
        below = math.erfc(-z / math.sqrt(2)) / 2 if z < 2.5 else 1.0
        arm.priority = sharpness * math.exp(-min(z * z / 2, 200.0)) / below
        total += arm.priority
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        arm.scratch += arm.priority / total


@kernel
def _top_two(run: Run, arms: Arms) -> float:
    """Turn the chances of being best into the chances of being picked, and return their sum."""
    total = top = rest = 0.0
    for place in range(run.listed):  # `rest` is summed apart, as 1 - top would round to 0
        chance = arms[arms[place].listing].scratch
        total += chance
        rest += min(top, chance)
        top = max(top, chance)
    odds = 0.0
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        arm.priority = arm.scratch / (rest + (top - arm.scratch))
        odds += arm.priority if arm.scratch < top or rest > total / 4 else 0.0
    lone = top / rest if rest <= total / 4 else 0.0  # a clear leader's odds, which would swamp the sum
    picked = 0.0
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        others = odds if lone and arm.scratch == top else lone + odds - arm.priority
        arm.scratch *= (1 + others) / (2 * total)
        picked += arm.scratch
    return picked


@kernel
def allocate(run: Run, arms: Arms) -> None:
    rounds = rounds_left(run, 1)
    if run.round == 0 or needs_every_arm(run):
        deal(run, arms, round_size(run, rounds) if rounds else max(run.arms, run.budget // 128))
        return
    size = round_size(run, rounds) if rounds else max(run.batch, min(run.spent // 6, run.budget // 16))
    size = min(size, run.budget - run.spent)
    list_all(run, arms)
    if run.listed == 1:
        arms[arms[0].listing].asked = size
        return
    restart(run, 0, run.round)
    for place in range(run.listed):
        arms[arms[place].listing].scratch = 0.0
    for _ in range(max(2, 48 // run.rounds) if run.rounds else 2):
        _add_chances(run, arms)
    scale = size / _top_two(run, arms)
    reach, given = uniform(run), 0
    for place in range(run.listed):  # systematic sampling: each count is right on average
        arm = arms[arms[place].listing]
        reach += arm.scratch * scale
        arm.asked = (min(size, int(reach)) if place < run.listed - 1 else size) - given
        given += arm.asked


RULE = Rule("thompson", allocate=allocate, cost=4, goals=("any", "best", "cheapest"))
