"""The score for numeric outcomes of unknown spread: ours, not the paper's. docs/method.md has the equations."""

import math
from dataclasses import dataclass

from surearm.core.contrast import contrast, contrast_moments, control_factor
from surearm.core.kernel import declare, invoke, kernel
from surearm.core.state import Claim, Evidence

_WIDE = 16.0  # an arm with this many times the variance of the calmer arms says little about them


@dataclass(slots=True)
class Pool:
    """What the arms share, which stands in for rare values that one arm has not shown yet."""

    variance: float = 0.0
    skew: float = 0.0  # the third moment over the variance


pool_of = declare(Pool)


@kernel
def pool(claim: Claim, evidence: list[Evidence]) -> None:
    shared = pool_of(claim)
    m2 = m3 = widest = 0.0
    df = 0
    for i in range(claim.first, claim.control + 1):
        own = evidence[i]
        if own.df > 0 and not own.excluded:
            m2 += own.m2
            m3 += own.m3
            df += own.df
            if own.m2 > widest * own.df:
                widest = own.m2 / own.df
    shared.variance = shared.skew = claim.rarity = 0.0
    claim.blind = m2 == 0
    if claim.blind:
        return
    calm_m2, calm_df = 0.0, 0
    for i in range(claim.first, claim.control + 1):
        own = evidence[i]
        if own.m2 * df <= m2 * own.df and not own.excluded:
            calm_m2 += own.m2
            calm_df += own.df
    if calm_m2 > 0 and widest * calm_df > _WIDE * calm_m2:
        m2, m3 = _capped_moments(claim, evidence, _WIDE * calm_m2 / calm_df, widest)
    shared.variance = m2 / df
    shared.skew = m3 / m2
    if shared.skew < 0:
        claim.rarity = shared.skew * shared.skew / shared.variance


@kernel
def _capped_moments(claim: Claim, evidence: list[Evidence], cap: float, widest: float) -> tuple[float, float]:
    """Sum the moments with wide arms scaled down, unless rare bad values make them wide: those warn of the rest."""
    m2 = m3 = 0.0
    for i in range(claim.first, claim.control + 1):
        own = evidence[i]
        if own.df > 0 and not own.excluded:
            scale = 1.0
            variance = own.m2 / own.df
            if variance > cap:
                skew = own.m3 / (own.m2 * math.sqrt(own.m2 / own.count))
                if skew > -1.5 or (variance == widest and skew * skew < own.count / 2):
                    scale = cap / variance
            m2 += scale * own.m2
            m3 += scale * math.sqrt(scale) * own.m3
    return m2, m3


@kernel
def _variance(shared: Pool, own: Evidence) -> float:
    """The pool can raise an arm's variance, and never lower it."""
    if own.m2 == 0:
        return shared.variance
    return max(own.m2 / own.df, (own.m2 + 2 * shared.variance) / (own.df + 2))


@kernel
def read(claim: Claim, own: Evidence, control: Evidence, prior_sum: float) -> tuple[float, float, float, float]:
    """Return the arm's score, the standard deviation that it rests on, its size, and its effect."""
    shared = pool_of(claim)
    distance, size = contrast(claim, own, control)
    variance = _variance(shared, own)
    if size == 0 or variance == 0:
        return 0.0, math.sqrt(variance), size, 0.0
    third = min(own.m3 / own.count, shared.skew * variance)
    if claim.within_rounds:
        other = _variance(shared, control)
        other_third = max(0.0, control.m3 / control.count, shared.skew * other)  # its skew never excuses the arm's
        factor = control_factor(claim, control)
        variance, third = contrast_moments(own, factor, size, variance, third, other, other_third)
    sd = math.sqrt(variance)
    z = (prior_sum + size * distance) / sd
    square = z * z / (size + 1)
    if z > 0:
        x = -1.5 * (third / variance) * (distance / variance)
        if third < 0 and x > 1e-5:
            square *= 2 * (x - math.log1p(x)) / (x * x)
        square /= 1 + square / (2 * own.count)  # as Student's t does: few observations cannot give certainty
    return math.copysign(math.sqrt(square), z), sd, size, distance / sd


@kernel
def score(claim: Claim, own: Evidence, control: Evidence) -> None:
    own.score, _, own.size, own.effect = read(claim, own, control, claim.prior_sum)


@kernel
def judge(claim: Claim, evidence: list[Evidence], row: int) -> float:
    """What a hopeful prior mean adds depends on the unknown scale and cannot be calibrated, so it earns nothing."""
    own = evidence[row]
    claim.judged = own.score
    if claim.prior_sum > 0 and claim.calibrated:
        hoped, claim.prior_sum = claim.prior_sum, 0.0
        invoke(claim.score, claim, own, evidence[claim.control])
        earned, own.score, claim.prior_sum = own.score, claim.judged, hoped
        return earned
    return own.score
