"""Every condition of a certificate, over every claim. docs/method.md gives the reason for each."""

import math

from surearm.certificate.bars import any_time_bar
from surearm.certificate.evidence import earned_score, may_hide_bad_values, weigh
from surearm.core.kernel import invoke, kernel
from surearm.core.leaders import rounded
from surearm.core.scores import refresh
from surearm.core.state import Engine

REASONS = ("no data", "improbable", "under the bar", "unseen values", "cut short", "unplanned data", "certified")
NO_DATA, IMPROBABLE, UNDER_THE_BAR, UNSEEN_VALUES, CUT_SHORT, UNPLANNED_DATA, CERTIFIED = range(len(REASONS))


@kernel
def examine(engine: Engine, i: int, leads: bool) -> tuple[int, float, float]:
    """Return the first condition that arm `i` fails, or CERTIFIED; and its least evidence and score over the claims.

    The bar counts on the rule to test its leaders further. An arm that it left beside a better one was spared that, so
    it must also pass a bar that needs no such help.
    """
    run, arms, claims, _, decision = engine
    arm, evidence, score, unseen = arms[i], math.inf, math.inf, False
    for m in range(run.claims):
        evidence = min(evidence, weigh(engine, m, arm, earned_score(engine, m, i)))
        score = min(score, claims[m].judged)
        unseen |= (decision.early or arm.missing > 0) and may_hide_bad_values(engine, m, i)
    if evidence == 0:
        reason = IMPROBABLE
    elif evidence <= decision.bar or (decision.adaptive and not leads and score <= decision.rule_free_bar):
        reason = UNDER_THE_BAR
    elif unseen:
        reason = UNSEEN_VALUES
    elif not (arm.missing or arm.unplanned) or evidence > any_time_bar(arm.count, decision.false_rate / 10 / run.arms):
        reason = CERTIFIED
    elif not run.stop_early and evidence * math.sqrt(arm.count / (arm.count + arm.missing)) <= _planned_bar(engine):
        reason = CUT_SHORT
    else:
        reason = UNPLANNED_DATA if arm.unplanned else CERTIFIED
    return reason, evidence, score


@kernel
def _planned_bar(engine: Engine) -> float:
    """What the evidence would have to exceed at the planned end, had the missing data been at the target."""
    return engine.decision.bar or min(engine.run.credible, engine.decision.rule_free_bar)


@kernel
def decide(engine: Engine, exactly: bool) -> bool:
    """Recommend an arm, and say whether it is certified. Unless `exactly`, the scores may be those of a recent look."""
    run, arms, claims, evidence, decision = engine
    if exactly and run.pooled and run.pooled_at != run.spent:
        refresh(engine)
    for m in range(run.claims):
        if not claims[m].pooled:
            invoke(claims[m].pool, claims[m], evidence)
    best, decision.arm = -math.inf, -1
    for i in range(run.arms):
        arm = arms[i]
        if arm.score > best and arm.size > 0 and not evidence[i].excluded and rounded(arm.score) > best:
            decision.arm, best = i, rounded(arm.score)
    if decision.arm < 0:
        decision.reason, decision.evidence, decision.score = NO_DATA, 0.0, 0.0
    else:
        decision.reason, decision.evidence, decision.score = examine(engine, decision.arm, True)
    decision.peak = max(decision.peak, decision.evidence)
    return decision.reason == CERTIFIED
