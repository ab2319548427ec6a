"""The steps that rules are put together from."""

import math
from dataclasses import dataclass

from surearm.core.kernel import declare, kernel
from surearm.core.leaders import leader, priority, rerank, runner_up
from surearm.core.requests import keep_best, list_all, request, share
from surearm.core.state import WEEK, Arm, Arms, Run

CONTROL_ROUNDS = 32  # what a sequential phase becomes when every round must hold the control
OPENING = 22  # a small opening is one part in this many of the budget
_LOOKS_PER_STAGE = 16
_ENOUGH_TO_GIVE_UP = 39  # observations that expose an arm one standard deviation short of the target


@dataclass(slots=True)
class Stages:
    """The state of a rule that halves."""

    begun: int = 0
    left: int = 0  # what each arm is still to get in this stage
    piece: int = 0
    rounds: int = 0  # that the stages have used
    over: bool = False


stages_of = declare(Stages)


@kernel
def by_score(run: Run, arm: Arm) -> float:
    return arm.score


@kernel
def worth(run: Run, observations: float) -> float:
    """The size that this many observations can buy one arm."""
    return observations * run.worth


@kernel
def own_budget(run: Run) -> int:
    """The budget without the part that a paired control is likely to take."""
    return math.ceil(worth(run, run.budget)) if run.paired else run.budget


@kernel
def room(run: Run, arm: Arm) -> float:
    """The size that the rest of the test set can add to an arm."""
    return max(0.01, (run.items - arm.count) * arm.price)


@kernel
def spend(arm: Arm) -> int:
    """What has gone to the arm: its count, where all cost the same."""
    return int(arm.count * arm.price)


@kernel
def prospect(run: Run, arm: Arm, needed: float, part: float) -> float:
    """The predicted chance, as a normal score, that the arm ends above `needed` with this part of what is left."""
    more = min(part * worth(run, max(1, run.budget - run.spent)), room(run, arm))
    weight = max(1.0, arm.size + run.prior_weight)
    so_far = arm.size * arm.effect + (run.prior_sum / run.sigma if run.sigma else 0.0)
    short = needed * math.sqrt(arm.size + more + run.prior_weight) - so_far * (1 + more / weight)
    return -short / math.sqrt(more + more * more / weight)


@kernel
def halvings(arms: int) -> int:
    """ceil(log2(arms)): the paper's Q - 1."""
    count = 0
    while (1 << count) < arms:
        count += 1
    return count


@kernel
def thinned(arms: int, power: float) -> int:
    """ceil(arms ** power), unmoved by rounding error."""
    return math.ceil(math.pow(arms, power) - 1e-9)


@kernel
def rounds_left(run: Run, opening: int) -> int:
    """The rounds still to issue, this one included; 0 when sequential. `opening` rounds precede the adaptive phase."""
    if run.rounds:
        return run.rounds - run.round
    return max(1, opening + CONTROL_ROUNDS + run.joined - run.round) if run.controlled else 0


@kernel
def in_first_week(run: Run) -> bool:
    """Of a test that judges the whole week, or of its latest arm."""
    return run.daily > 0 and run.round - run.joined < WEEK <= run.rounds


@kernel
def needs_every_arm(run: Run) -> bool:
    """A race must see each rival on every weekday."""
    return run.best >= 0 and in_first_week(run)


@kernel
def round_size(run: Run, rounds: int) -> int:
    """An equal share of what is left."""
    return max(run.batch, -((run.spent - run.budget) // rounds))


@kernel
def _least_round(run: Run) -> int:
    """What a first round must hold for early stopping: enough to give up after, or to show rare values."""
    if run.round or not run.stop_early:
        return 0
    if not run.rounds:  # it takes three values to show a skew
        return max(own_budget(run) // OPENING, min(3 * run.arms, run.budget // 8)) if run.pooled else 0
    ample = min(1.0, run.budget / (4 * _ENOUGH_TO_GIVE_UP * run.arms))  # a tight budget could not give up anyway
    return math.ceil(_ENOUGH_TO_GIVE_UP * ample * ample) * run.arms


@kernel
def deal(run: Run, arms: Arms, total: int) -> None:
    """Ask all arms for equal counts, about `total` in all; exactly so where that ends the budget."""
    list_all(run, arms)
    total = max(total, _least_round(run))
    if run.listed == 0:  # only the control has items left
        return
    each = max(total // run.listed, -(-run.batch // run.listed))
    left = run.budget - run.spent
    share(run, arms, left if total >= left else min(left, each * run.listed))


@kernel
def round_robin(run: Run, arms: Arms) -> None:
    """Algorithm 2. It needs no feedback, so it takes one round unless there is a reason to look."""
    rounds = run.rounds or (CONTROL_ROUNDS + run.joined if run.stop_early else 1)
    deal(run, arms, round_size(run, max(1, rounds - run.round)))


@kernel
def start_stage(run: Run, arms: Arms, keep: int, total: int) -> None:
    """Keep the best `keep` arms of the last stage, and ask each for an equal part of `total`, rounded down."""
    keep_best(run, arms, keep)
    stages = stages_of(run)
    stages.begun += 1
    stages.left = max(1, max(total, _least_round(run)) // run.listed)
    sliced = run.stop_early and not run.rounds
    stages.piece = -(-stages.left // _LOOKS_PER_STAGE) if sliced else stages.left
    continue_stage(run, arms)


@kernel
def continue_stage(run: Run, arms: Arms) -> None:
    """Ask for the next slice of a stage, which has several only where the experiment may stop between them."""
    if run.listed == 0:
        keep_best(run, arms, 1)
    stages = stages_of(run)
    each = max(min(stages.piece, stages.left), -(-run.batch // run.listed))
    stages.left -= each
    share(run, arms, each * run.listed)
    stages.rounds = run.round + 1


@kernel
def share_day(run: Run, arms: Arms, keep: int) -> None:
    """Split a day among the best `keep` of all arms. One that was cut can come back, as its conversions come in."""
    list_all(run, arms)
    keep_best(run, arms, run.arms if needs_every_arm(run) else keep)
    share(run, arms, round_size(run, run.rounds - run.round))


@kernel
def greedy_step(run: Run, arms: Arms, opening: int) -> None:
    """Ask for the arm with the largest score."""
    i = leader(run, arms)
    rounds = rounds_left(run, opening)
    if rounds:
        request(run, arms, i, round_size(run, rounds))
    elif run.sigma and not run.scarce:
        request(run, arms, i, run.batch)
        run.held, run.floor = True, runner_up(run, arms, i)
    else:
        request(run, arms, i, max(run.batch, spend(arms[i]) // 32))


@kernel
def fill(run: Run, arms: Arms, total: int, growth: int) -> None:
    """Hand out `total` observations by index, an arm's step being 1 / `growth` of its count."""
    least = max(1, total // (4 * run.arms))
    while total > 0:
        i = leader(run, arms)
        n = min(total, max(least, (spend(arms[i]) + arms[i].asked) // growth))
        request(run, arms, i, n)
        total -= n
        if total > 0:
            rerank(run, arms, i, priority(run, arms[i]))


@kernel
def follow_index(run: Run, arms: Arms) -> None:
    """Open with every arm, then follow the index in steps that grow with an arm's count."""
    rounds = rounds_left(run, 1)
    if run.round == 0:
        deal(run, arms, round_size(run, rounds or 32))
    elif rounds:
        fill(run, arms, round_size(run, rounds), 4)
    else:
        step = min(spend(arms[leader(run, arms)]) // 4, run.budget // 32)
        fill(run, arms, max(run.batch, step), 4)
