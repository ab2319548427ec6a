"""Prices and test sets. A rule asks in money, and is not told of items; this makes that a request that can be met."""

import math

from surearm.core.kernel import kernel
from surearm.core.requests import prune, request, unlist_dropped
from surearm.core.state import Arm, Arms, Run


@kernel
def _scaled(arm: Arm, scale: float, least: int) -> int:
    return max(least, int(arm.asked * scale))


@kernel
def _bill(run: Run, arms: Arms, scale: float, least: int) -> tuple[float, int]:
    """The cost of the request at this scale, and the control's observations in it."""
    cost, furthest, control = 0.0, 0, arms[run.arms]
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        n = _scaled(arm, scale, least)
        cost += n * arm.price
        furthest = max(furthest, arm.count + n if n else 0)
    theirs = max(0, furthest - control.count) if run.paired else _scaled(control, scale, int(run.controlled))
    return cost + theirs * control.price, theirs


@kernel
def _shrink(run: Run, arms: Arms, left: float) -> None:
    """Scale the request down until it can be paid for, keeping every arm in it if possible."""
    least = int(_bill(run, arms, 0.0, 1)[0] <= left)
    low, high = 0.0, 1.0
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if _bill(run, arms, middle, least)[0] <= left else (low, middle)
    cost, theirs = _bill(run, arms, low, least)
    control = arms[run.arms]
    for place in range(run.listed):  # rounding down has left room for one more of some
        arm = arms[arms[place].listing]
        n = _scaled(arm, low, least)
        more = max(0, arm.count + n + 1 - control.count - theirs) if run.paired else 0
        if n < arm.asked and cost + arm.price + more * control.price <= left:
            n, theirs, cost = n + 1, theirs + more, cost + arm.price + more * control.price
        arm.asked = n
    control.asked = theirs


@kernel
def afford(run: Run, arms: Arms) -> None:
    """Turn the request into counts that the test set and the funds allow, and add what a paired control lacks."""
    control, total = arms[run.arms], 0
    if control.listed:  # it was listed last
        control.listed, run.listed = False, run.listed - 1
        control.asked = max(1, int(control.asked / control.price + 0.5))
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        arm.asked = max(1, int(arm.asked / arm.price + 0.5))
        total += arm.asked
    growth = max(1.0, run.batch / (total + control.asked))
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        arm.asked = min(math.ceil(arm.asked * growth), run.items - arm.count)
    left = run.funds - run.paid
    if _bill(run, arms, 1.0, 0)[0] > left:
        _shrink(run, arms, left)
    cost, theirs = _bill(run, arms, 1.0, 0)
    control.asked = 0
    if theirs:
        request(run, arms, run.arms, theirs)
    run.owed = prune(run, arms)
    run.last = run.round + 1 == run.rounds or left - cost < 1


@kernel
def retire(run: Run, arms: Arms) -> None:
    """Take out the arms that have had every item or can no longer be paid for, and finish when none is left."""
    control, left, playing = arms[run.arms], run.funds - run.paid, False
    for i in range(run.arms):
        arm = arms[i]
        beside = run.controlled or (run.paired and arm.count >= control.count)
        if not arm.dropped and (arm.count >= run.items or arm.price + beside * control.price > left):
            arm.dropped, run.ranked = True, False
        playing |= not arm.dropped
    unlist_dropped(run, arms)
    run.finished |= not playing
