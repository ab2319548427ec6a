"""One round: `open_round`, any number of `receive` (beside `contrast.observe`), `close_round`."""

import math

from surearm.certificate.stopping import look
from surearm.core.contrast import compare_with_control
from surearm.core.kernel import invoke, kernel
from surearm.core.leaders import leader, priority, rerank
from surearm.core.requests import prune, request
from surearm.core.scores import refresh, rescore
from surearm.core.state import Arm, Arms, Engine, Run

_LOOKS = 200  # at most, among single pulls


@kernel
def open_round(run: Run, arms: Arms) -> None:
    """Have the rule make the next request, and fit it to the budget, the batch, the limit on rounds and the control."""
    if run.daily:
        _forecast(run)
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
    if run.daily:
        size = int(left / (run.rounds - run.round) + 0.5)
    elif size > left or run.round + 1 == run.rounds:
        size = left
    if run.controlled:
        size = _add_control(run, arms, total, size)
    elif size != total and size > 0:
        rescale(run, arms, total, size)
    run.owed = size
    run.last = run.round + 1 == run.rounds if run.daily else size == left
    if run.scarce:
        invoke(run.afford, run, arms)
    run.round += 1


@kernel
def _forecast(run: Run) -> None:
    """Between days, what all will bring. The plan counts as one more day seen."""
    daily = max((run.daily + run.spent) / (run.round + 1), run.arms + 2.0)
    run.budget = run.spent + int(daily * (run.rounds - run.round) + 0.5)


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
def receive(run: Run, arm: Arm, n: int) -> None:
    """Count and pay for observations of a listed arm in the open round."""
    missing = arm.asked - arm.told
    if missing > 0:
        run.owed -= n if n < missing else missing
    arm.told += n
    arm.count += n
    if run.scarce:
        run.paid += n * arm.price
        run.spent = math.ceil(run.paid * (1 - 1e-14))
        if arm.count >= run.items:
            run.ample = math.inf
    else:
        run.spent += n


@kernel
def out_of_budget(run: Run) -> bool:
    """Days go on whatever traffic they bring."""
    return (run.funds - run.paid < 1 if run.scarce else run.spent >= run.budget) and not run.daily


def has_run_out(engine: Engine) -> bool:
    """Whether the plan leaves nothing to ask for."""
    return engine.run.last or out_of_budget(engine.run) or all(arm.dropped for arm in engine.arms[:-1])


@kernel
def take_in_round(engine: Engine) -> None:
    """Make the open round's observations part of each arm's contrast."""
    run, arms, claims, evidence, decision, _ = engine
    if decision.record:
        invoke(decision.record, engine)
    if run.end_day:
        invoke(run.end_day, run, arms, claims, evidence)
    elif run.controlled:
        compare_with_control(run, arms, claims, evidence)


@kernel
def close_round(engine: Engine) -> None:
    """Score what came in, and leave the arms that were asked for on the list."""
    run, arms, decision = engine.run, engine.arms, engine.decision
    if run.controlled or run.daily or decision.record:
        take_in_round(engine)
    stale = bool(run.end_day) or (run.pooled and _worth_pooling(engine))
    if stale:
        refresh(engine)
    kept, run.repeat = 0, False
    for place in range(run.listed):
        i = arms[place].listing
        arm = arms[i]
        arm.listed = arm.asked > 0 and i != run.arms and not arm.dropped
        if arm.listed:
            arms[kept].listing = i
            kept += 1
        arm.asked = arm.told = 0
        if i != run.arms and not stale:
            rescore(engine, i)
            if run.ranked and not arm.dropped:
                value = priority(run, arm)
                if run.held and value > run.floor and run.listed == 1:
                    run.repeat = True  # it still leads, so neither the ranking nor the rule need be consulted
                else:
                    rerank(run, arms, i, value)
    run.listed, run.owed = kept, 0
    run.finished = run.last or out_of_budget(run)
    if run.daily and not run.finished:
        _forecast(run)
    if decision.review:
        invoke(decision.review, engine)
    elif run.stop_early and not run.finished and (run.spent >= run.next_look or not run.held):
        run.next_look = run.spent + run.budget // _LOOKS
        look(engine)
    if run.scarce:
        invoke(run.retire, run, arms)


@kernel
def _worth_pooling(engine: Engine) -> bool:
    """Pooling reads every arm, so it waits for a quarter more data, or for the first spread of all."""
    run, arms, claims, evidence, _, _ = engine
    if 4 * run.spent > 5 * run.pooled_at:
        return True
    for m in range(run.claims):
        for place in range(run.listed if claims[m].pooled and claims[m].blind else 0):
            sample = evidence[claims[m].first + arms[place].listing]
            if sample.m2 > 0 and not sample.excluded:
                return True
    return False


def release(run: Run, arm: Arm, n: int) -> None:
    """Stop waiting for up to `n` of the observations that the arm owes."""
    n = min(n, max(0, arm.asked - arm.told))
    run.owed -= n
    arm.asked -= n


def drop(engine: Engine, i: int) -> None:
    """Take an arm out of allocation and recommendation."""
    arm = engine.arms[i]
    release(engine.run, arm, arm.asked)
    arm.dropped = True
    for claim in engine.claims:
        engine.evidence[claim.first + i].excluded = True
    refresh(engine)
