"""Prices and test sets. A rule asks in money, and is not told of items; this makes that a request that can be met."""

import math

from surearm.core.kernel import kernel
from surearm.core.requests import prune, request, unlist_dropped
from surearm.core.roots import crossing
from surearm.core.state import Arm, Arms, Run


@kernel
def _scaled(run: Run, arm: Arm, scale: float) -> int:
    return min(run.items - arm.count, max(min(1, arm.asked), int(arm.asked * scale)))


@kernel
def _bill(run: Run, arms: Arms, scale: float) -> tuple[float, int]:
    """The cost of the request at this scale, and the control's observations in it."""
    cost, furthest, control = 0.0, 0, arms[run.arms]
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        n = _scaled(run, arm, scale)
        cost += n * arm.price
        furthest = max(furthest, arm.count + n if n else 0)
    theirs = max(0, furthest - control.count) if run.paired else _scaled(run, control, scale)
    return cost + theirs * control.price, theirs


@kernel
def _one_more(run: Run, arm: Arm, has: int, control: Arm, control_has: int) -> tuple[float, int]:
    """The cost of an arm's next observation, which is infinite if it can have none, and what the control then lacks."""
    lacks = max(0, has + 1 - control_has) if run.paired else int(run.controlled and control_has == control.count)
    return (math.inf if arm.dropped or has >= run.items else arm.price + lacks * control.price), lacks


@kernel
def _leave_out(run: Run, arms: Arms, left: float) -> None:
    """Take out of the request the arms for which not even one observation is left."""
    control = arms[run.arms]
    control_has = control.count
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        price, lacks = _one_more(run, arm, arm.count, control, control_has)
        if price <= left:
            left, control_has = left - price, control_has + lacks
        else:
            arm.asked = 0


@kernel
def _affordable(context: tuple[Run, Arms, float], scale: float) -> float:
    run, arms, left = context
    return 1.0 if _bill(run, arms, scale)[0] <= left else -1.0


@kernel
def _can_go_on(run: Run, arms: Arms, left: float) -> bool:
    """Whether any arm could be asked for once the request is met, with this much left."""
    control = arms[run.arms]
    control_has = control.count + control.asked * run.paired
    for i in range(run.arms):
        if _one_more(run, arms[i], arms[i].count + arms[i].asked, control, control_has)[0] <= left:
            return True
    return False


@kernel
def _to_counts(run: Run, arms: Arms) -> None:
    """From money to observations, of which there are at least a batch. The control is taken off the list."""
    total, control = 0, arms[run.arms]
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        arm.asked = max(1, int(arm.asked / arm.price + 0.5))
        total += arm.asked
    for place in range(run.listed if total < run.batch else 0):
        arm = arms[arms[place].listing]
        arm.asked = -(-arm.asked * run.batch // total)
    if control.listed:  # it was listed last
        control.listed, run.listed = False, run.listed - 1


@kernel
def afford(run: Run, arms: Arms) -> None:
    """Turn the request into counts that the test set and the funds allow, and add what a paired control lacks.

    In the last of a number of rounds, what one arm has no items for goes to the others that are asked for.
    """
    _to_counts(run, arms)
    control, left, final = arms[run.arms], run.funds - run.paid, run.round + 1 == run.rounds
    scale = 1.0
    cost, theirs = _bill(run, arms, scale)
    fitted = final or cost > left
    if fitted:
        _leave_out(run, arms, left)
        scale = crossing(_affordable, (run, arms, left), 0.0, left if final else 1.0)
        cost, theirs = _bill(run, arms, scale)
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        n = _scaled(run, arm, scale)
        if fitted and arm.asked > (0 if final else n):  # rounding down may have left room for one more
            price, lacks = _one_more(run, arm, arm.count + n, control, control.count + theirs)
            if cost + price <= left:
                n, theirs, cost = n + 1, theirs + lacks, cost + price
        arm.asked = n
    control.asked = 0
    if theirs:
        request(run, arms, run.arms, theirs)
    run.owed = prune(run, arms)
    run.last = final or not _can_go_on(run, arms, left - cost)


@kernel
def retire(run: Run, arms: Arms) -> None:
    """Take out the arms that have had every item or can no longer be paid for, and finish when none is left."""
    control, left = arms[run.arms], run.funds - run.paid
    if left >= run.ample:
        return
    run.ample = 0.0
    for i in range(run.arms):
        arm = arms[i]
        if _one_more(run, arm, arm.count, control, control.count)[0] <= left:
            run.ample = max(run.ample, arm.price + control.price)
        else:
            arm.dropped, run.ranked = True, False
    unlist_dropped(run, arms)
    run.finished |= run.ample == 0
