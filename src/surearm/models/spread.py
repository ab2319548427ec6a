"""The score for numeric outcomes of unknown spread: ours, not the paper's. docs/method.md has the equations."""

import math
from dataclasses import dataclass

from surearm.core.contrast import contrast, contrast_moments, noise_factor, resolution, value_range
from surearm.core.kernel import declare, kernel
from surearm.core.state import Claim, Evidence
from surearm.models.base import judge_by_score
from surearm.models.tails import tail_score

WORST_LEVEL = 10  # times its level: the worst value that an arm is taken to have
_WIDE = 16.0  # an arm with this many times the variance of the calmer arms says little about them
_BORROWED = 2.0  # the degrees of freedom that an arm takes from the pool
_BORROWED_IN_CALIBRATION = 0.3  # the difference is a margin for few values that are far from normal
_WIDEST_LOGNORMAL = 3.0  # as a coefficient of variation; beyond it, the skew that is seen is the larger
_UNSEEN_RARITY = 2.0  # a tail on top of a fixed cost shows in no coefficient of variation, yet tempts an early look
_TO_SHOW_SKEW = 30.0  # observations, for each unit of its square


@dataclass(slots=True)
class Pool:
    """What the arms share, which stands in for rare values that one arm has not shown yet."""

    variance: float = 0.0
    skew: float = 0.0  # the third moment over the variance
    repeats: int = 0  # while no arm shows any spread: how often values came again,
    span: float = 0.0  # and how far from the target lies the furthest that may be a rare one
    unaided: bool = False
    too_wide: bool = False  # for a stated sigma; the rest is then worked out only when it is needed
    known: bool = False


pool_of = declare(Pool)


@kernel
def _end(claim: Claim) -> int:
    """Of the rows that are pooled. A paired control's holds its values, where the others' hold differences."""
    return claim.control + (not claim.paired)


@kernel
def pool(claim: Claim, evidence: list[Evidence]) -> None:
    shared = pool_of(claim)
    m2 = m3 = widest = 0.0
    df = 0
    for i in range(claim.first, _end(claim)):
        sample = evidence[i]
        if sample.df > 0 and not sample.excluded:
            m2 += sample.m2
            m3 += sample.m3
            df += sample.df
            if sample.m2 > widest * sample.df:
                widest = sample.m2 / sample.df
    shared.variance = shared.skew = claim.rarity = claim.worst = 0.0
    claim.blind = m2 == 0
    if claim.blind:
        shared.repeats, shared.span = df, _span(claim, evidence)
        return
    calm_m2, calm_df = 0.0, 0
    for i in range(claim.first, _end(claim)):
        sample = evidence[i]
        calm = (sample.m2 * df <= m2 * sample.df) & (not sample.excluded)  # a branch here would be a coin toss
        calm_m2 += calm * sample.m2
        calm_df += calm * sample.df
    if calm_m2 > 0 and widest * calm_df > _WIDE * calm_m2:
        m2, m3 = _capped_moments(claim, evidence, _WIDE * calm_m2 / calm_df, widest)
    shared.variance = m2 / df
    shared.skew = m3 / m2
    claim.worst = -shared.skew
    third = min(0.0, shared.skew * shared.variance)
    for i in range(claim.first, claim.control if claim.sign < 0 else 0):
        sample = evidence[i]
        if 4 * sample.df > df and not sample.excluded:
            third = min(third, _hidden_third(claim, sample, shared.variance, 0.0) / 4)
    claim.rarity = (third / shared.variance) ** 2 / shared.variance
    if claim.sign < 0 and not (claim.zero_one or claim.within_rounds or claim.paired):
        claim.rarity += _UNSEEN_RARITY


@kernel
def _span(claim: Claim, evidence: list[Evidence]) -> float:
    """An arm's only value may be a rare one that any could have; unless each is seen to keep to a level of its own."""
    span, low, high = 0.0, math.inf, -math.inf
    for i in range(claim.first, claim.control):
        if evidence[i].count > 1 and not evidence[i].excluded:
            low, high = min(low, evidence[i].mean), max(high, evidence[i].mean)
        elif evidence[i].count and not evidence[i].excluded:
            span = max(span, abs(contrast(claim, evidence[i], evidence[claim.control])[0]))
    return 0.0 if low < high else span


@kernel
def _capped_moments(claim: Claim, evidence: list[Evidence], cap: float, widest: float) -> tuple[float, float]:
    """Sum the moments with wide arms scaled down, unless rare bad values make them wide: those warn of the rest.

    One arm's do not if they are so large that, were they just common enough to sink the leader, not even one would be
    expected in all the data. No experiment of this size could rule those out. They must also lie beyond the worst value
    that any arm is taken to have.
    """
    wide, count, lead = 0, 0, 0.0
    for i in range(claim.first, _end(claim)):
        sample = evidence[i]
        if sample.df > 0 and not sample.excluded:
            wide, count = wide + (sample.m2 > cap * sample.df), count + sample.count
            lead = max(lead, contrast(claim, sample, evidence[claim.control])[0]) if i < claim.control else lead
    m2 = m3 = 0.0
    for i in range(claim.first, _end(claim)):
        sample = evidence[i]
        if sample.df > 0 and not sample.excluded:
            scale, variance, third = 1.0, sample.m2 / sample.df, sample.m3
            if variance > cap:
                skew = third / (sample.m2 * math.sqrt(sample.m2 / sample.count))
                level = abs(claim.origin + claim.sign * (sample.mean + claim.paired * evidence[claim.control].mean))
                plausible = math.log(WORST_LEVEL) if claim.logs else (WORST_LEVEL - 1) * level
                if wide == 1 and lead > 0 and max(count * lead, plausible) < -third / sample.m2:
                    scale, third = cap / variance, 0.0
                elif skew > -1.5 or (variance == widest and skew * skew < sample.count / 2):
                    scale = cap / variance
            m2 += scale * sample.m2
            m3 += scale * math.sqrt(scale) * third
    return m2, m3


@kernel
def _variance(shared: Pool, sample: Evidence, borrowed: float) -> float:
    """The pool can raise an arm's variance, and never lower it."""
    if sample.m2 == 0:
        return shared.variance
    weight = borrowed * (sample.m2 < shared.variance * sample.df)
    return (sample.m2 + weight * shared.variance) / (sample.df + weight)


@kernel
def _hidden_third(claim: Claim, sample: Evidence, variance: float, distance: float) -> float:
    """Where large values are the bad ones and none can be negative, a small sample hides the long tail that such
    values tend to have. So the skew is taken to be a lognormal's, until there are enough values to show it.
    Returns the most that the third moment is taken to be."""
    level = claim.origin - sample.mean
    if claim.sign > 0 or claim.zero_one or level <= 0 or sample.m2 == 0 or claim.paired:
        return math.inf
    seen = sample.m2 / sample.count
    if -sample.m3 / sample.count < seen * (seen / level - level) * (
        1 - 1e-9
    ):  # only negative values give so little skew
        return math.inf
    luck = math.pow(1 + distance / level, 0.25)  # a sample that is spared the tail is too even, too
    variation = min(luck * math.sqrt(variance) / level, _WIDEST_LOGNORMAL)
    skew = variation * (3 + variation * variation)
    return -variance * math.sqrt(variance) * skew / (1 + sample.count / (_TO_SHOW_SKEW * skew * skew))


@kernel
def unseen_score(distance: float, n: float, reach: float) -> float:
    """The score at which n values rule out the share of others, each `reach` away, that would undo this distance."""
    surprise = -n * math.log1p(-min(0.999, abs(distance) / reach))
    return math.copysign(max(0.0, tail_score(-surprise - math.log1p(math.exp(-surprise)))), distance)


@kernel
def read(claim: Claim, sample: Evidence, control: Evidence, prior_sum: float) -> tuple[float, float, float, float]:
    """Return the arm's score, the standard deviation that it rests on, its size, and its effect."""
    shared = pool_of(claim)
    distance, size = contrast(claim, sample, control)
    borrowed = _BORROWED_IN_CALIBRATION if shared.unaided else _BORROWED
    variance = _variance(shared, sample, borrowed)
    if size == 0:
        return 0.0, math.sqrt(variance), size, 0.0
    count = min(sample.count, control.count) if claim.within_rounds else sample.count
    if abs(distance) <= resolution(claim, sample, control):
        distance = 0.0
    reach = value_range(claim, sample)
    if variance == 0:
        z = 0.0
        if distance and reach:
            z = unseen_score(distance, count, reach)
        elif distance and shared.span > abs(distance):
            z = unseen_score(distance, count, abs(distance) + shared.span)
        elif distance:  # all that is to rule out is the toss of a coin, and every arm's repeats speak against that
            z = unseen_score(distance, 1 + (max(count - 1, shared.repeats) if count > 1 else 0), 2 * abs(distance))
        return z, 0.0, size, z / math.sqrt(size + 1)
    third = min(sample.m3 / sample.count, shared.skew * variance)
    if claim.sign < 0 and distance > 0:
        third = min(third, _hidden_third(claim, sample, variance, distance))
    if claim.within_rounds:
        other = _variance(shared, control, borrowed)
        other_third = max(0.0, control.m3 / control.count, shared.skew * other)  # its skew never excuses the arm's
        factor = noise_factor(claim, control)
        variance, third = contrast_moments(sample, factor, size, variance, third, other, other_third)
    sd = math.sqrt(variance)
    total = prior_sum + size * distance
    square = (total / variance) * (total / (size + 1))
    if total > 0:
        x = -1.5 * (third / variance) * (distance / variance)
        if third < 0 and x > 1e-5:
            square *= 2 * (x - math.log1p(x)) / (x * x)
        square /= 1 + square / (2 * sample.count)  # as Student's t does: few observations cannot give certainty
        if reach and distance * count < reach * (square + 3):
            square = min(square, unseen_score(distance, count, reach) ** 2)
    return math.copysign(math.sqrt(square), total), sd, size, distance / sd


@kernel
def score(claim: Claim, sample: Evidence, control: Evidence) -> None:
    sample.score, _, sample.size, sample.effect = read(claim, sample, control, claim.prior_sum)


@kernel
def judge(claim: Claim, evidence: list[Evidence], row: int) -> float:
    """What a hopeful prior mean adds depends on the unknown scale and cannot be calibrated, so it earns nothing."""
    shared, prior_sum = pool_of(claim), claim.prior_sum
    earned = judge_by_score(claim, evidence, row)
    if claim.calibrating or (prior_sum > 0 and claim.calibrated):
        judged, claim.prior_sum, shared.unaided = earned, min(0.0, prior_sum), claim.calibrating
        earned = judge_by_score(claim, evidence, row)
        claim.judged, claim.prior_sum, shared.unaided = judged, prior_sum, False
    return earned
