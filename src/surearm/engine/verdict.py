"""The recommendation, the certificate, and whether to stop early."""

import math

from surearm.core.kernel import invoke, kernel
from surearm.core.leaders import rounded
from surearm.core.state import Arm, Engine
from surearm.rules.steps import prospect, room, worth

# Early stopping's constants, which benchmarks/fit_constants.py fits.
PATIENCE = 0.2  # evidence is about sum / sqrt(n + this share of the budget)
WARY_OF_SKEW = 0.15  # how much less it counts for the skew of a mean, for the square of that, and for few data in all
WARY_OF_SQUARE = 0.5
WARY_OF_FEW = 2.0
HOPELESS = -3.0  # a chance of 0.13%, as a normal score: many looks each risk giving up on a good arm
HOPELESS_AT_FIRST = -2.6  # 0.5%, for the one look that follows the first of a limited number of rounds

_FEW_WITHOUT_SPREAD = 300  # so many like values rule out others that are as common as 1 in 100


@kernel
def rescore(engine: Engine, i: int) -> None:
    """An arm must meet every claim, so it is as good as its worst. A price c is like noise sqrt(c) times wider."""
    run, arms, claims, evidence = engine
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
    run, _, claims, evidence = engine
    for m in range(run.claims):
        invoke(claims[m].pool, claims[m], evidence)
    for i in range(run.arms):
        rescore(engine, i)
    run.pooled_at = run.spent
    run.ranked = False


@kernel
def _wariness(engine: Engine, m: int, arm: Arm, size: float) -> float:
    """Many looks would find a lucky stretch without the rare bad values, or with small ones only."""
    run, claim = engine[0], engine[2][m]
    if not (run.stop_early and claim.pooled and claim.rarity > 0):
        return 1.0
    n, rarity = size / arm.price + 1, claim.rarity
    return 1.0 + (WARY_OF_SKEW * math.sqrt(rarity / n) + rarity * (WARY_OF_SQUARE / n + WARY_OF_FEW / run.spent))


@kernel
def discount(engine: Engine, m: int, arm: Arm, size: float) -> float:
    """Early looks see many chance highs, so a score that rests on few observations counts for less."""
    run = engine[0]
    if not run.stop_early:
        return 1.0
    return math.sqrt((size + 1) / (size + 1 + PATIENCE * worth(run, run.budget))) / _wariness(engine, m, arm, size)


@kernel
def weigh(engine: Engine, m: int, i: int) -> float:
    """The evidence that arm `i` meets claim `m`, which is 0 without posterior success."""
    run, arms, claims, evidence = engine
    claim = claims[m]
    claim.calibrating = run.bar == math.inf
    widening = math.sqrt(claim.inflation)
    score: float = invoke(claim.judge, claim, evidence, claim.first + i) / widening
    claim.judged /= widening
    least = run.credible  # the bar may be 0, so that a discount alone would change nothing
    if claim.calibrated:
        least *= _wariness(engine, m, arms[i], arms[i].size)
    return rounded(score * discount(engine, m, arms[i], arms[i].size)) if score >= least else 0.0


@kernel
def certify(engine: Engine) -> bool:
    """Recommend the arm with the largest score, and say whether its evidence for every claim exceeds the bar."""
    run, arms, claims, evidence = engine
    best = -math.inf
    for i in range(run.arms):
        arm = arms[i]
        if arm.score > best and arm.size > 0 and not evidence[i].excluded and rounded(arm.score) > best:
            run.winner, best = i, rounded(arm.score)
    if best == -math.inf:
        run.winner, run.winner_score, run.evidence = -1, 0.0, 0.0
        return False
    run.winner_score = run.evidence = math.inf
    for m in range(run.claims):
        run.evidence = min(run.evidence, weigh(engine, m, run.winner))
        run.winner_score = min(run.winner_score, claims[m].judged)
    run.peak = max(run.peak, run.evidence)
    return run.evidence > run.bar


@kernel
def conclude(engine: Engine, exactly: bool) -> bool:
    """`certify`, on scores that are up to date unless only a rough look is wanted."""
    run = engine[0]
    if exactly and run.pooled and run.pooled_at != run.spent:
        refresh(engine)
    return certify(engine)


@kernel
def may_stop(engine: Engine, arm: Arm) -> bool:
    """While all values are alike nothing says how bad another could be, and the first looks would come before any."""
    run, _, claims, _ = engine
    for m in range(run.claims if arm.count < _FEW_WITHOUT_SPREAD else 0):
        if claims[m].pooled and claims[m].blind and claims[m].calibrated and not claims[m].value_range:
            return False
    return True


@kernel
def _may_pass(engine: Engine, arm: Arm) -> bool:
    """Whether the arm has a chance worth having, were the whole remaining budget spent on it."""
    run = engine[0]
    size = arm.size + min(worth(run, run.budget - run.spent), room(run, arm))
    least = HOPELESS_AT_FIRST if run.rounds and run.round == 1 else HOPELESS
    needed = max(run.credible, run.bar / discount(engine, 0, arm, size))
    return not arm.dropped and arm.count < run.items and prospect(run, arm, needed, 1.0) > least


@kernel
def look(engine: Engine) -> None:
    """Finish if a certificate is earned, or if none is within reach. Calibration has an infinite bar and goes on."""
    run, arms = engine[0], engine[1]
    calibrating = run.bar == math.inf
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        if arm.score >= run.credible and arm.score * discount(engine, 0, arm, arm.size) > (
            run.peak if calibrating else run.bar
        ):
            run.finished = conclude(engine, not calibrating) and may_stop(engine, arms[run.winner])
            return
    if calibrating:
        return
    for _ in range(run.arms):
        if _may_pass(engine, arms[run.hopeful]):
            return
        run.hopeful = (run.hopeful + 1) % run.arms
    run.finished = run.hopeless = True
