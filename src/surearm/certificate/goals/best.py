"""Which arm is the best? A certificate also says that none which keeps to the guardrails is better by over `within`.

Each rival has a tail: the chance of data like these if it were that much better. Their sum is the risk, and the normal
score of that is held to the bar like any claim's.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surearm.certificate import race
from surearm.certificate.decide import CERTIFIED, NO_DATA, examine, update
from surearm.certificate.goals import any as any_arm
from surearm.certificate.goals.base import Goal, NullWorld
from surearm.certificate.judgement import Judgement
from surearm.certificate.standings import Standings
from surearm.certificate.stopping import give_up_if_hopeless
from surearm.core.kernel import invoke, kernel
from surearm.core.requests import unlist_dropped
from surearm.core.scores import rescore
from surearm.core.state import Engine
from surearm.design import Design
from surearm.limits import MAX_ARMS
from surearm.metric import Metric
from surearm.models.gaussian import Gaussian
from surearm.models.tails import tail_score

_AIM = 0.1  # the risk that rules work towards, as a share of the false rate: they must not depend on the bar
_SURE = 3.0  # likewise, the score at which the leader's other claims need no more data
# How many rivals are close, and `within` in standard errors, were they to share the budget evenly with the best arm.
_WORLDS = ((1, 2.0), (4, 4.0), (MAX_ARMS, 1.6), (MAX_ARMS, 2.6), (MAX_ARMS, 3.5))
_CHANGES = 3  # of leader in one look. Comparisons on unlike data can go round in a circle


@kernel
def _first_leader(engine: Engine) -> int:
    best, rows = -1, engine.race.rows
    for i in range(engine.run.arms):
        if rows[i].count and not engine.evidence[i].excluded and (best < 0 or rows[i].mean > rows[best].mean):
            best = i
    return best


@kernel
def _challenger(engine: Engine, sd: float) -> int:
    """The rival that should lead instead, or -1. One with fewer data must be further ahead, and one that looks to keep
    to the guardrails comes before one that does not."""
    run, rows = engine.run, engine.race.rows
    allowed = race.guardrail_score(engine, run.best) >= 0
    found, most = -1, 0.0
    for j in range(run.arms):
        gap, shared = race.gap_to(engine, j)
        if not shared and j != run.best:  # all that can be compared is their means
            gap, shared = rows[run.best].mean - rows[j].mean, float(min(rows[run.best].count, rows[j].count))
        if shared and (gap < 0 or not allowed) and not engine.evidence[j].excluded:
            ahead = -gap / sd - max(0.0, math.log(rows[run.best].count / rows[j].count)) * math.sqrt(2 / shared)
            ahead = ahead / (1 + abs(ahead)) + 2 * (int(race.guardrail_score(engine, j) >= 0) - int(allowed))
            found, most = (j, ahead) if ahead > most + 1e-9 else (found, most)
    return found


@kernel
def _rank(engine: Engine) -> float:
    """Find the leader, and return the standard deviation of one observation. Rivals with news are scored again."""
    run, sd = engine.run, 1.0
    new = _first_leader(engine) if run.best < 0 or engine.evidence[run.best].excluded else run.best
    for change in range(_CHANGES + 1):
        for j in range(run.arms if new != run.best else 0):
            race.forget(engine, j)
        run.best = new
        if new < 0:
            break
        for j in range(run.arms):
            if j != new and race.catch_up(engine, j):
                race.pair_row(engine, j).effect = math.nan  # which keeps its tail
        sd = race.pool(engine)
        new = _challenger(engine, sd) if change < _CHANGES else -1
        if new < 0:
            break
    return sd


@kernel
def conclude(engine: Engine) -> None:
    run, decision = engine.run, engine.decision
    update(engine, not decision.calibrating)
    if not decision.calibrating or run.best < 0:
        _rank(engine)
    decision.arm = decision.leader = run.best
    if run.best < 0:
        decision.reason, decision.evidence, decision.score = NO_DATA, 0.0, 0.0
        return
    lead, surprise = race.lead(engine)
    decision.reason, decision.evidence, decision.score = examine(engine, run.best, lead, surprise)
    decision.peak = max(decision.peak, decision.evidence * (run.best != decision.deserving))


@kernel
def _open_rivals(engine: Engine, sd: float) -> float:
    """Show rules each arm's gap to the leader, and leave open the rivals that have more of the risk than of the spend,
    which is how the risk is cheapest to bring down. Returns the risk."""
    run, arms, claims, evidence, decision, _ = engine
    risk = spend = 0.0
    for j in range(run.arms):
        pair = race.pair_row(engine, j)
        if j != run.best and not evidence[j].excluded:
            if math.isnan(pair.effect) or not pair.blocks or run.claims > 1:
                pair.effect = race.tail(engine, j, race.lead_over(engine, j, False)[0])
            risk, spend = risk + pair.effect, spend + (arms[j].count + 1) * arms[j].price
    unmet = claims[0].binding and evidence[run.best].score < _SURE
    allowed = 0.999 * min(risk, _AIM * (decision.false_rate or 0.05)) / max(1.0, spend)
    for j in range(run.arms):
        arm, (gap, shared) = arms[j], race.gap_to(engine, j)
        arm.mean, arm.effect = -gap, -gap / sd
        arm.open = race.pair_row(engine, j).effect >= allowed * (arm.count + 1) * arm.price
        arm.open |= unmet and gap / sd * math.sqrt(shared / 2) < 2  # the target may take the very best
        for m in range(1, run.claims):
            guardrail = evidence[claims[m].first + j].effect
            arm.effect = min(arm.effect, guardrail) if guardrail < 0 else arm.effect
        arm.score = arm.effect
    arms[run.best].open, run.ranked = unmet or race.guardrail_score(engine, run.best) < _SURE, False
    return risk


@kernel
def review(engine: Engine) -> None:
    """Stop for a certificate if that may be; and in any case once no open question can have more data."""
    run, arms, claims, _, decision, _ = engine
    sd = _rank(engine)
    if run.best < 0:
        return
    if run.stop_early and not (run.finished or decision.calibrating) and (claims[0].binding or run.claims > 1):
        for i in range(run.arms):
            rescore(engine, i)
            if not claims[0].binding:
                arms[i].effect = race.guardrail_effect(engine, i)
        give_up_if_hopeless(engine)
    risk = _open_rivals(engine, sd)
    to_beat = max(run.credible, decision.peak if decision.calibrating else decision.bar)
    worth_a_look = risk < 0.5 and tail_score(math.log(max(risk, 1e-300))) > to_beat and run.best != decision.deserving
    if run.stop_early and worth_a_look and not run.finished:
        decision.early = True
        invoke(decision.conclude, engine)
        run.finished = decision.early = decision.reason == CERTIFIED and not decision.calibrating
        _open_rivals(engine, sd)
    for j in range(run.arms):
        if arms[j].count < run.items and not arms[j].dropped and (arms[j].open or j == run.best):
            return
    for j in range(run.arms):
        arms[j].dropped = True
    unlist_dropped(run, arms)
    run.finished = True


def null_worlds(design: Design) -> list[NullWorld]:
    """Some or all rivals lie just over `within` behind the last arm, and any others far behind.

    How hard that is depends on `within` in standard deviations, which is not known. So a range of them is tried.
    """
    k, worlds = len(design.contenders), []
    budget = min(design.required_budget, design.opening_cost * (design.item_count or math.inf))
    null = design.bare.replace(
        arms=len(design.arms),
        budget=budget,
        control=None if design.control is None else k,
        costs=design.costs and {str(row): design.price(arm) for arm, row in design.rows.items()},
        **{"model": Gaussian(), "target": None, "direction": "above", "relative": False, "items": None},
        **{"metric": Metric(), "guardrails": (), "user": None, "title": None},
    )
    for rivals, errors in dict.fromkeys((min(m, k - 1), r) for m, r in _WORLDS):
        each = budget / design.opening_cost * (design.days or 1) * len(design.arms) / (rivals + 1)
        within = errors * math.sqrt(2 / each)
        means = [90.0] * (k - 1 - rivals) + [100 - within - 1e-9] * rivals + [100.0] + [0.0] * (len(design.arms) - k)
        worlds.append(NullWorld(null.replace(within=within, title=f"{rivals} rivals"), means))
    others = [each._replace(design=each.design.replace(within=1e6)) for each in any_arm.null_worlds(design)]
    return worlds + others


def good_arms(design: Design, means: Sequence[NDArray[np.float64]]) -> NDArray[np.bool_]:
    outcome = design.question.sign * means[0]
    allowed = any_arm.meeting(design, design.questions[1:], means[1:])
    best = np.where(allowed, outcome, -np.inf).max(axis=-1, keepdims=True)
    best = np.where(np.isfinite(best), best, 0.0)
    rivalry = design.rivalry or design.question
    least = best + rivalry.target * (np.abs(best) if rivalry.relative else 1.0)
    return np.asarray(any_arm.good_arms(design, means) & (outcome >= least - 1e-14 * np.abs(best)))


def findings(judgement: Judgement) -> dict[str, Any]:
    standings = Standings(judgement)
    return {name: getattr(standings, name)() for name in ("behind", "contenders", "gaps", "more_needed")}


GOAL = Goal("best", null_worlds, good_arms, conclude, review, race.record, findings)
