"""The evidence that one arm meets one claim: the model's score, allowing for dependence and for early looks."""

import math

from surearm.core.contrast import value_range
from surearm.core.kernel import invoke, kernel
from surearm.core.leaders import rounded
from surearm.core.state import Arm, Engine
from surearm.rules.steps import worth

# Early stopping's constants, which benchmarks/fit_constants.py fits.
PATIENCE = 0.2  # evidence is about sum / sqrt(n + this share of the budget)
FOR_SKEW = 0.15  # how much less it counts for the skew of a mean, for the square of that, and for few data in all
FOR_SQUARED_SKEW = 0.5
FOR_FEW = 2.0

_FEW_WITHOUT_SPREAD = 300  # so many like values rule out others that are as common as 1 in 100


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
    if not run.stop_early:
        return 1.0
    patient = math.sqrt((size + 1) / (size + 1 + PATIENCE * worth(run, run.budget)))
    return patient / _skew_penalty(engine, m, arm, size)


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
def may_hide_bad_values(engine: Engine, m: int, i: int) -> bool:
    """While all values are alike nothing says how bad another could be, and the first looks would come before any."""
    claim = engine.claims[m]
    sample = engine.evidence[claim.first + i]
    unknown = claim.pooled and claim.blind and claim.calibrated and not value_range(claim, sample)
    return unknown and engine.arms[i].count < _FEW_WITHOUT_SPREAD
