"""One round: `open_round`, any number of `observe`, `close_round`."""

import math

from surearm.core.kernel import invoke, kernel
from surearm.core.leaders import leader, priority, rerank
from surearm.core.lift import compare_round
from surearm.core.requests import prune, request
from surearm.core.state import Arm, Arms, Run
from surearm.engine.verdict import look, refresh
from surearm.stats.moments import merge_moments

_LOOKS = 200  # at most, among single pulls


@kernel
def open_round(run: Run, arms: Arms) -> None:
    """Have the rule make the next request, and fit it to the budget, the batch, the limit on rounds and the control."""
    if run.repeat and run.ranked:
        total = arms[arms[0].listing].asked = run.batch
    else:
        run.held = False
        invoke(run.allocate, run, arms)
        total = prune(run, arms)
    left = run.budget - run.spent
    if total == 0:
        request(run, arms, leader(run, arms), 1)
        total = 1
    size = total if total > run.batch else run.batch  # here and below, min and max would slow a live pull
    if size > left or run.round + 1 == run.rounds:
        size = left
    if run.controlled:
        size = _add_control(run, arms, total, size)
    elif size != total:
        rescale(run, arms, total, size)
    run.owed = size
    run.last = size == left
    run.round += 1


@kernel
def rescale(run: Run, arms: Arms, total: int, size: int) -> None:
    """Change the request from `total` observations to `size`, keeping its proportions and, if it can, its arms."""
    reach = given = 0
    least = 1 if size >= run.listed else 0
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        reach += arm.asked
        due = size if reach == total else int(reach / total * size + 0.5)
        arm.asked = max(least, min(due, size - least * (run.listed - 1 - place)) - given)
        given += arm.asked
    prune(run, arms)


@kernel
def _add_control(run: Run, arms: Arms, total: int, size: int) -> int:
    """Make room for the control: beside k arms that are asked alike, it gets sqrt(k) times as much as each."""
    squares = 0.0
    for place in range(run.listed):
        squares += float(arms[arms[place].listing].asked) ** 2
    ratio = math.sqrt(squares) / total
    left = run.budget - run.spent
    theirs = min(left - 1, max(run.listed, int(size / (1 + ratio) + 0.5)))
    size = min(left, max(size, theirs + max(1, int(theirs * ratio))))
    if size == left - 1:  # a last round of one observation could compare nothing
        size = left
    rescale(run, arms, total, theirs)
    request(run, arms, run.arms, size - theirs)
    return size


@kernel
def observe(run: Run, arm: Arm, n: int, mean: float, m2: float, m3: float) -> None:
    """Count oriented observations of a listed arm in the open round."""
    if run.controlled:
        _, arm.round_mean, arm.round_m2, arm.round_m3 = merge_moments(
            arm.told, arm.round_mean, arm.round_m2, arm.round_m3, n, mean, m2, m3
        )
        arm.count += n
        arm.mean += (mean - arm.mean) * (n / arm.count)
    else:
        arm.count, arm.mean, arm.m2, arm.m3 = merge_moments(arm.count, arm.mean, arm.m2, arm.m3, n, mean, m2, m3)
        arm.df = arm.count - 1
    missing = arm.asked - arm.told
    if missing > 0:
        run.owed -= n if n < missing else missing
    arm.told += n
    run.spent += n


@kernel
def compare_with_control(run: Run, arms: Arms) -> None:
    """Move the open round's observations into the spreads and the comparisons."""
    control = arms[run.arms]
    for place in range(run.listed):
        i = arms[place].listing
        arm = arms[i]
        if arm.told:
            arm.m2 += arm.round_m2
            arm.m3 += arm.round_m3
            arm.df += arm.told - 1
            if control.told and i != run.arms:
                compare_round(arm, control)


@kernel
def close_round(run: Run, arms: Arms) -> None:
    """Score what came in, and leave the arms that were asked for on the list."""
    control = arms[run.arms]
    if run.controlled:
        compare_with_control(run, arms)
    stale = run.pooled and _worth_pooling(run, arms)
    if stale:
        refresh(run, arms)
    kept, run.repeat = 0, False
    for place in range(run.listed):
        i = arms[place].listing
        arm = arms[i]
        arm.listed = arm.asked > 0 and i != run.arms and not arm.dropped
        if arm.listed:
            arms[kept].listing = i
            kept += 1
        arm.asked = arm.told = 0
        arm.round_mean = arm.round_m2 = arm.round_m3 = 0.0
        if i != run.arms and not arm.dropped and not stale:
            invoke(run.score, run, arm, control)
            if run.ranked:
                value = priority(run, arm)
                if run.held and value > run.floor and run.listed == 1:
                    run.repeat = True  # it still leads, so neither the ranking nor the rule need be consulted
                else:
                    rerank(run, arms, i, value)
    run.listed, run.owed = kept, 0
    run.finished = run.last or run.spent >= run.budget
    if run.stop_early and not run.finished and (run.spent >= run.next_look or not run.held):
        run.next_look = run.spent + run.budget // _LOOKS
        look(run, arms)


@kernel
def _worth_pooling(run: Run, arms: Arms) -> bool:
    """Pooling reads every arm, so it waits for a quarter more data, or for the first spread of all."""
    if 4 * run.spent > 5 * run.pooled_at:
        return True
    for place in range(run.listed if run.pool_variance == 0 else 0):
        arm = arms[arms[place].listing]
        if arm.m2 > 0 and not arm.dropped:
            return True
    return False


def drop(run: Run, arms: Arms, i: int) -> None:
    """Take an arm out of allocation and recommendation."""
    arm = arms[i]
    run.owed -= max(0, arm.asked - arm.told)
    arm.asked, arm.dropped = min(arm.asked, arm.told), True
    refresh(run, arms)
