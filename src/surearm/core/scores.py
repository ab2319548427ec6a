"""Has the models score the arms, which is what rules go by."""

import math

from surearm.core.kernel import invoke, kernel
from surearm.core.state import Engine


@kernel
def rescore(engine: Engine, i: int) -> None:
    """An arm must meet every claim, so it is as good as its worst. A price c is like noise sqrt(c) times wider."""
    run, arms, claims, evidence, _, _ = engine
    arm, claim, sample = arms[i], claims[0], evidence[i]
    invoke(claim.score, claim, sample, evidence[run.arms])
    arm.mean, arm.score, arm.effect, arm.size = sample.mean, sample.score, sample.effect, sample.size
    if run.claims > 1 or run.scarce:
        for m in range(1, run.claims):
            claim = claims[m]
            sample = evidence[claim.first + i]
            invoke(claim.score, claim, sample, evidence[claim.control])
            arm.score, arm.effect = min(arm.score, sample.score), min(arm.effect, sample.effect)
        arm.effect /= math.sqrt(arm.price)
        arm.size *= arm.price


@kernel
def refresh(engine: Engine) -> None:
    """Score every arm anew."""
    run, _, claims, evidence, _, _ = engine
    for m in range(run.claims):
        invoke(claims[m].pool, claims[m], evidence)
    for i in range(run.arms):
        rescore(engine, i)
    run.pooled_at = run.spent
    run.ranked = False
