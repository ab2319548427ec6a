"""The evidence that one arm meets one claim: the model's score, allowing for dependence and for early looks."""

import math

from surearm.core.contrast import contrast, side_of
from surearm.core.kernel import invoke, kernel
from surearm.core.leaders import rounded
from surearm.core.roots import falls_at
from surearm.core.state import Arm, Claim, Engine, Evidence
from surearm.models.spread import WORST_LEVEL
from surearm.rules.steps import worth

# Early stopping's constants, which benchmarks/fit_constants.py fits.
PATIENCE = 0.2  # evidence is about sum / sqrt(n + this share of the budget)
FOR_SKEW = 0.15  # how much less it counts for the skew of a mean, for the square of that, and for few data in all
FOR_SQUARED_SKEW = 0.5
FOR_FEW = 2.0

_WITHOUT_SPREAD = 100  # where all values are alike, nothing gives a scale: others as rare as 1 in so many are ruled out


@kernel
def earned_score(engine: Engine, m: int, i: int) -> float:
    """The score of arm `i` that a certificate may rest on, against the margin that claim `m` now has."""
    claim = engine.claims[m]
    claim.calibrating = engine.decision.calibrating
    widening = math.sqrt(claim.inflation * (1 + engine.evidence[claim.first + i].dependence))
    score: float = invoke(claim.judge, claim, engine.evidence, claim.first + i) / widening
    claim.judged /= widening
    return score


@kernel
def _skew_penalty(engine: Engine, m: int, arm: Arm, size: float) -> float:
    """Many looks would find a lucky stretch without the rare bad values, or with small ones only."""
    run, claim = engine.run, engine.claims[m]
    if not (run.stop_early and claim.pooled and claim.rarity > 0):
        return 1.0
    n, rarity = size / arm.price + 1, claim.rarity
    return 1.0 + (FOR_SKEW * math.sqrt(rarity / n) + rarity * (FOR_SQUARED_SKEW / n + FOR_FEW / run.spent))


@kernel
def discount(engine: Engine, m: int, arm: Arm, size: float) -> float:
    """Early looks see many chance highs, so a score that rests on few observations counts for less."""
    run = engine.run
    if not (run.stop_early or run.patience):
        return 1.0
    patient = math.sqrt((size + 1) / (size + 1 + (run.patience or PATIENCE) * worth(run, run.budget)))
    return arm.handicap * patient / _skew_penalty(engine, m, arm, size)


@kernel
def least_score(engine: Engine, m: int, arm: Arm) -> float:
    """Posterior success. The bar may be 0, so that a discount alone would change nothing."""
    return engine.run.credible * (_skew_penalty(engine, m, arm, arm.size) if engine.claims[m].calibrated else 1.0)


@kernel
def weigh(engine: Engine, m: int, arm: Arm, score: float) -> float:
    """The evidence that a score amounts to, which is 0 without posterior success."""
    return rounded(score * discount(engine, m, arm, arm.size)) if score >= least_score(engine, m, arm) else 0.0


@kernel
def needed_score(engine: Engine, m: int, arm: Arm, bar: float) -> float:
    """The score whose evidence is just at the bar."""
    return max(least_score(engine, m, arm), bar / discount(engine, m, arm, arm.size))


@kernel
def unseen_surprise(claim: Claim, sample: Evidence, control: Evidence, more: int) -> float:
    """Minus the log of the chance that the arm has been spared bad values, were they common enough to undo its lead.

    The worst value is 0 where more is better and the level to beat is positive. Otherwise it is taken to lie at ten
    times the arm's level; or at the worst that any arm has shown. Only a learnt spread leaves room for such values.
    `more` are observations of the arm beyond those of this contrast.
    """
    if not (claim.pooled and claim.calibrated):
        return math.inf
    distance = contrast(claim, sample, control)[0]
    if distance <= 0:
        return 0.0
    level = abs(claim.origin + claim.sign * (sample.mean + claim.paired * control.mean))
    if claim.zero_one:
        reach = 1.0
    elif claim.logs:
        reach = math.log(WORST_LEVEL)
    elif claim.sign > 0 and (control.mean if claim.within_rounds or claim.paired else claim.origin) > 0:
        reach = max(level, claim.high)
    else:
        reach = _WITHOUT_SPREAD * distance if claim.blind else (WORST_LEVEL - 1) * level
    return -(sample.count + more) * math.log1p(-distance / max(reach, claim.worst, 1.001 * distance))


@kernel
def to_spare(context: tuple[Engine, int, int, float, bool], margin: float) -> float:
    """By how much arm `i` would exceed the score `z` for claim `m`, against another margin.

    After an early end, a bound must not rest on unseen values either; at the false rate itself, as it is one look.
    """
    engine, m, i, z, bound = context
    claim, decision = engine.claims[m], engine.decision
    stated, claim.margin = claim.margin, margin
    spare = earned_score(engine, m, i) - z
    if decision.early and decision.false_rate and bound:
        surprise = unseen_surprise(claim, engine.evidence[claim.first + i], engine.evidence[claim.control], 0)
        spare = min(spare, surprise + math.log(decision.false_rate))
    claim.margin = stated
    return spare


@kernel
def margins(claim: Claim, sample: Evidence, control: Evidence, relative: bool) -> tuple[float, float, float]:
    """A step that is likely to pass an arm's limit, and the least and the greatest margin that make sense."""
    distance, size = contrast(claim, sample, control)
    noise = math.sqrt((sample.m2 + control.m2 * claim.within_rounds) / (sample.df + 1) / size)
    step = abs(distance) + 3 * noise or abs(sample.mean) or 1.0
    if relative:  # the control's factor stays positive
        step = min(1.0, step / (abs(control.mean) or step))
        return (step, -1.0, math.inf) if side_of(claim, control) > 0 else (step, -math.inf, 1.0)
    if not claim.zero_one:
        return step, -math.inf, math.inf
    return (step, -1.0, 1.0) if claim.within_rounds or claim.paired else (step, -claim.rate, 1 - claim.rate)


@kernel
def limit(engine: Engine, m: int, i: int, z: float, bound: bool) -> float:
    """The margin against which arm `i` would have the score `z`."""
    claim = engine.claims[m]
    sample, control = engine.evidence[claim.first + i], engine.evidence[claim.control]
    step, least, most = margins(claim, sample, control, claim.relative)
    return falls_at(to_spare, (engine, m, i, z, bound), claim.margin, step, least, most)
