"""Every condition of a certificate, over every claim. docs/method.md gives the reason for each."""

import math

from surearm.certificate.bars import any_time_bar
from surearm.certificate.evidence import discount, earned_score, needed_score, unseen_surprise, weigh
from surearm.core.kernel import invoke, kernel
from surearm.core.leaders import rounded
from surearm.core.scores import refresh
from surearm.core.state import Engine

REASONS = (
    *("no data", "improbable", "under the bar"),
    *("part of a week", "unseen values", "cut short", "unplanned data", "certified"),
)
NO_DATA, IMPROBABLE, UNDER_THE_BAR, PART_OF_A_WEEK, UNSEEN_VALUES, CUT_SHORT, UNPLANNED_DATA, CERTIFIED = range(8)

_FOR_UNSEEN, _FOR_UNPLANNED = 0.2, 0.1  # what each may add to the false rate, as a share of it


@kernel
def examine(engine: Engine, i: int, lead: float, surprise: float) -> tuple[int, float, float]:
    """Return the first condition that arm `i` fails, or CERTIFIED; and its least evidence and score over the claims.

    `lead` is the score for what the goal claims besides, and `surprise` its `unseen_surprise`; infinite for nothing.
    """
    run, arms, claims, rows, decision, _ = engine
    arm, evidence, score, partial = arms[i], lead if lead >= run.credible else 0.0, lead, False
    for m in range(int(not claims[0].binding), run.claims):
        evidence = min(evidence, weigh(engine, m, arm, earned_score(engine, m, i)))
        score = min(score, claims[m].judged)
        partial |= rows[claims[m].first + i].part_of_a_week and claims[m].calibrated
        if decision.early or arm.missing:
            surprise = min(surprise, unseen_surprise(claims[m], rows[claims[m].first + i], rows[claims[m].control], 0))
    rate = decision.false_rate / run.arms
    if evidence == 0:
        reason = IMPROBABLE
    elif partial:
        reason, evidence = PART_OF_A_WEEK, 0.0
    elif evidence <= decision.bar or score <= rival_bar(engine, i):
        reason = UNDER_THE_BAR
    elif (decision.early or arm.missing) and math.exp(-surprise) > _FOR_UNSEEN * rate:
        reason = UNSEEN_VALUES
    elif evidence <= unplanned_bar(engine, i):
        reason = UNPLANNED_DATA if arm.unplanned else CUT_SHORT
    else:
        reason = CERTIFIED
    return reason, evidence, score


@kernel
def rival_bar(engine: Engine, i: int) -> float:
    """The bar counts on the rule to test its leader further. Any other arm must also pass one that does not."""
    decision = engine.decision
    return decision.rule_free_bar if decision.adaptive and i != decision.leader else 0.0


@kernel
def update(engine: Engine, exactly: bool) -> None:
    """Make ready to judge. Unless `exactly`, the scores may be those of a recent look."""
    run, claims = engine.run, engine.claims
    if exactly and run.pooled and run.pooled_at != run.spent:
        refresh(engine)
    for m in range(run.claims):
        if not claims[m].pooled:
            invoke(claims[m].pool, claims[m], engine.evidence)


@kernel
def decide(engine: Engine, exactly: bool) -> bool:
    """Find the leader, and say whether it is certified.

    The leader has the most evidence, or failing any the largest score. Without its certificate there is no other.
    """
    run, arms, _, rows, decision, _ = engine
    update(engine, exactly)
    best, first = -math.inf, -1
    for i in range(run.arms):
        arm = arms[i]
        if arm.score > best and arm.size > 0 and not rows[i].excluded and rounded(arm.score) > best:
            first, best = i, rounded(arm.score)
    decision.arm, decision.reason, decision.evidence, decision.score = -1, NO_DATA, 0.0, 0.0
    for turn in range(-1 if first >= 0 else 0, run.arms if best >= run.credible else 0):
        i = first if turn < 0 else turn
        if turn < 0 or (i != first and _may_exceed(engine, i, decision.evidence)):
            decision.leader = i
            reason, evidence, score = examine(engine, i, math.inf, math.inf)
            if turn < 0 or evidence > decision.evidence:
                decision.arm, decision.reason, decision.evidence, decision.score = i, reason, evidence, score
    decision.leader, decision.peak = decision.arm, max(decision.peak, decision.evidence)
    return decision.reason == CERTIFIED


@kernel
def _may_exceed(engine: Engine, i: int, evidence: float) -> bool:
    arm = engine.arms[i]
    hopeful = arm.score >= engine.run.credible and arm.score > evidence and not engine.evidence[i].excluded
    return hopeful and arm.score * discount(engine, 0, arm, arm.size) > evidence


@kernel
def passes(engine: Engine, i: int) -> bool:
    """Whether another arm earns a certificate beside the leader."""
    hopeful = engine.arms[i].score > rival_bar(engine, i) and _may_exceed(engine, i, engine.decision.bar)
    return hopeful and examine(engine, i, math.inf, math.inf)[0] == CERTIFIED


@kernel
def bound_score(engine: Engine, i: int) -> float:
    """The score at which a certified arm's bound is set. Where the bar is 0, one for the best of all arms will do,
    unless the values depend on their order: the allowance for that is only an estimate."""
    decision, needed = engine.decision, needed_score(engine, 0, engine.arms[i], engine.decision.bar)
    if not (decision.bar or engine.run.stop_early or engine.evidence[i].dependence > 0):
        needed = min(needed, decision.selection_bar)
    return max(needed, rival_bar(engine, i), unplanned_bar(engine, i))


@kernel
def unplanned_bar(engine: Engine, i: int) -> float:
    """The evidence that an arm needs where its data depart from the plan: enough for the planned end, had the missing
    data been at the target; or enough for any number of looks."""
    run, arm, decision = engine.run, engine.arms[i], engine.decision
    if not (arm.unplanned or (arm.missing and not run.stop_early)):
        return 0.0
    at_any_time = any_time_bar(arm.count, _FOR_UNPLANNED * decision.false_rate / run.arms)
    planned = decision.bar or min(run.credible, decision.rule_free_bar)
    return at_any_time if arm.unplanned else min(at_any_time, planned * math.sqrt(1 + arm.missing / arm.count))


@kernel
def recommend(engine: Engine, i: int) -> None:
    """Take another arm that passes in the leader's place."""
    decision = engine.decision
    decision.arm, (_, decision.evidence, decision.score) = i, examine(engine, i, math.inf, math.inf)


def conclude(engine: Engine) -> bool:
    """Have the goal choose an arm, and say whether that is certified."""
    engine.decision.conclude(engine)
    return engine.decision.reason == CERTIFIED
