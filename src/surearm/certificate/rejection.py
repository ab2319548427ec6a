"""A rejection says that every arm fails some claim. It is wrong only if a good arm seems to, so the arms need no
allowance for their number."""

import math

from surearm.certificate.bars import any_time_bar
from surearm.certificate.evidence import earned_score
from surearm.core.kernel import kernel
from surearm.core.scores import refresh
from surearm.core.state import Engine

_LUCK = 1.0  # standard errors by which an arm may be worse than it looks: each of many looks could give up


@kernel
def turn_round(engine: Engine) -> None:
    """Read the same data as evidence that arms fall short. A second turn undoes it."""
    for m in range(engine.run.claims):
        claim = engine.claims[m]
        claim.sign, claim.margin, claim.prior_sum = -claim.sign, -claim.margin, -claim.prior_sum
        claim.rate, claim.low, claim.high = round(1 - claim.rate, 15), -claim.high, -claim.low
    for row in range(len(engine.evidence)):
        sample = engine.evidence[row]
        sample.mean, sample.m3 = -sample.mean, -sample.m3
        sample.gap_sum, sample.control_sum = -sample.gap_sum, -sample.control_sum
    refresh(engine)


@kernel
def rate_per_claim(engine: Engine) -> float:
    return (engine.decision.false_rate or 0.05) / engine.run.claims


@kernel
def failed_claim(opposite: Engine, i: int, bar: float) -> int:
    """The first claim that arm `i` is shown to fail, or -1. `opposite` is turned round."""
    for m in range(opposite.run.claims if opposite.arms[i].size > 0 else 0):
        claim = opposite.claims[m]
        if (
            claim.binding
            and not opposite.evidence[claim.first + i].part_of_a_week
            and earned_score(opposite, m, i) > bar
        ):
            return m
    return -1


@kernel
def rejects_at_any_time(engine: Engine) -> bool:
    turn_round(engine)
    rejected = True
    for i in range(engine.run.arms):
        if rejected and not engine.evidence[i].excluded:
            rejected = failed_claim(engine, i, any_time_bar(engine.arms[i].count, rate_per_claim(engine))) >= 0
    turn_round(engine)
    return rejected


@kernel
def spend_to_reject(engine: Engine, i: int) -> float:
    """About what it would cost to show that arm `i` falls short, if it is a little worse than it looks."""
    run, arm, lowest = engine.run, engine.arms[i], 0.0
    for m in range(int(not engine.claims[0].binding), run.claims):
        lowest = min(lowest, engine.evidence[engine.claims[m].first + i].score)
    if lowest > -1e-6:
        return math.inf
    bar = any_time_bar(arm.count, rate_per_claim(engine))
    more = 0.0 if -lowest > bar else max(1.0, arm.count * ((bar / (_LUCK - lowest)) ** 2 - 1))
    return math.inf if arm.count + more > run.items else more * (arm.price + (run.controlled or run.paired))
