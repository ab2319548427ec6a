"""Our rule for the best arm: measure the leader beside the rivals that are still open. docs/method.md has the reasons.

With budget to spare that is all of them. As it runs out, the field is cut to the most promising, as in halving.
"""

import math

from surearm.core.kernel import kernel
from surearm.core.requests import keep_best, prune, request
from surearm.core.state import ENDLESS, Arms, Run
from surearm.rules.base import Rule
from surearm.rules.steps import deal, needs_every_arm, round_size, thinned

OPENING = 6  # observations of each arm, if that takes at most the larger of these parts of the budget
LEAST_OPENING, MOST_OPENING = 256, 6
GROWTH, GROWTH_TO_THE_END = 8, 4  # a round adds one part in so many to an arm's count
OPTIMISM = 2.0  # standard errors
NARROWING = 1.0
RISK = 0.005  # at which a rival counts as settled, in judging whether the budget can settle them all


@kernel
def _list_rivals(run: Run, arms: Arms) -> None:
    prune(run, arms)
    to_settle = 0.0
    for i in range(run.arms):
        arm = arms[i]
        if arm.open and not arm.dropped and i != run.best:
            arm.score = arm.effect + OPTIMISM / math.sqrt(arm.count + 1)
            request(run, arms, i, 0)
            enough = 4 * math.log(run.arms / RISK) / min(arm.effect, -1e-6) ** 2
            to_settle += arm.price * max(enough - arm.count, arm.count / GROWTH_TO_THE_END)
    if run.listed and to_settle > run.budget - run.spent and not needs_every_arm(run):
        keep_best(run, arms, thinned(run.arms, (1 - run.spent / run.budget) ** NARROWING))


@kernel
def allocate(run: Run, arms: Arms) -> None:
    rounds = run.rounds - run.round if run.rounds else 0
    if run.round == 0 or run.best < 0:
        opening = max(run.budget // LEAST_OPENING, min(OPENING * run.arms, run.budget // MOST_OPENING))
        deal(run, arms, round_size(run, rounds) if rounds else opening)
        return
    _list_rivals(run, arms)
    leader, growth = arms[run.best], GROWTH if run.stop_early else GROWTH_TO_THE_END
    each = round_size(run, rounds) / (run.listed + 1) if rounds else 0.0
    furthest, squares = 0, 0.0
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        n = max(1, int(each / arm.price) if rounds else arm.count // growth)
        arm.asked = math.ceil(n * arm.price)
        furthest, squares = max(furthest, arm.count + n), squares + float(n) ** 2 * arm.price / leader.price
    # On a test set the leader need only keep up. Otherwise it is the control of all its rivals.
    n = furthest - leader.count if run.items < ENDLESS else math.ceil(math.sqrt(squares))
    if leader.open or not run.listed:
        n = max(n, 1, int(each / leader.price) if rounds else leader.count // growth)
    request(run, arms, run.best, max(0, math.ceil(n * leader.price)))


RULE = Rule("race", allocate=allocate, cost=4, goals=("best",))
