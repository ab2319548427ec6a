"""The bars that need no simulation: for a split that was fixed in advance, and for looks at any time under any rule.

Any other is calibrated on the goal's null worlds, by `simulation.calibration`.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import log_ndtr

from surearm.core.contrast import control_factor
from surearm.core.kernel import kernel
from surearm.core.roots import crossing
from surearm.core.state import Claim, Engine, Evidence
from surearm.design import Design
from surearm.stats.quantiles import score_beyond, sidak

Vector = NDArray[np.float64]

_TO_SPARE = 0.95  # of the false rate, since scores are only nearly normal
_FEW_EVENTS = 3  # chosen on exact binomial false rates, for 7 to 199 arms of 20 to 400 observations


@kernel
def any_time_bar(count: int, rate: float) -> float:
    """Robbins' normal-mixture boundary, which a chance score ever exceeds at no more than this rate."""
    return math.sqrt(math.log(count + 1) - 2 * math.log(rate))


@functools.lru_cache
def horizon_bar(horizon: float, rate: float) -> float:
    """The c for which a chance sum of up to `horizon` units exceeds c * sqrt(1 + its length) at no more than this rate.

    The boundary is concave, so Brownian motion first crosses it no faster than it does the tangent.
    """
    t = np.geomspace(min(1.0, horizon) / 100, horizon, 1000)
    scale = math.sqrt(horizon / (1 + horizon))

    def excess(_: None, z: float) -> float:
        score = z * scale * np.sqrt(1 + 1 / t)
        density = score * (t + 2) / (2 * t + 2) * np.exp(-(score**2) / 2) / math.sqrt(2 * math.pi)
        return math.log(np.trapezoid(density, np.log(t)) / rate)

    return scale * crossing(excess, None, score_beyond(min(0.25, rate)), 12.0)


def fixed_split_bar(
    design: Design, claims: Sequence[Claim], sizes: Sequence[Vector], shared: Sequence[Vector]
) -> float:
    """What the largest of the arms' chance scores exceeds at the false rate, for the claim where that is highest.

    For each claim, `sizes` has the arms' sizes and `shared` the share of each arm's noise that is the control's.
    """
    if design.false_rate is None:
        return 0.0
    rivals = len(design.contenders) - 1 if design.rivalry else 0  # the best arm must beat each that could pass for it
    bars = [score_beyond(sidak(_TO_SPARE * design.false_rate, rivals)) if rivals else 0.0]
    several = sum(claim.within_rounds for claim in claims) > 1  # arms may fail different ones
    for claim, size, share in zip(claims, sizes, shared, strict=True):
        size, z = size[size > 0], _dunnett(0 * share if several else share, _TO_SPARE * design.false_rate)
        if claim.sigma and len(size):  # a stated prior moves and narrows the score
            z = float(np.max((claim.prior_sum / claim.sigma + z * np.sqrt(size)) / np.sqrt(size + claim.prior_weight)))
        bars.append(z if claim.binding else 0.0)
    return max(bars) if max(bars) > score_beyond(design.delta) else 0.0


def bar_for_the_data(design: Design, engine: Engine) -> float:
    """`fixed_split_bar` for the counts and spreads as they are."""
    sizes, shared = [], []
    for claim in engine.claims:
        *arms, control = engine.evidence[claim.first : claim.control + 1]
        sizes.append(np.array([sample.size for sample in arms], float))
        shared.append(np.array([_shared_noise(claim, sample, control) for sample in arms]))
        if claim.binary and shared[-1].any():
            shared[-1] *= _normality(arms, control)
    return fixed_split_bar(design, engine.claims, sizes, shared)


def _shared_noise(claim: Claim, sample: Evidence, control: Evidence) -> float:
    """The control's share of a contrast's variance: by the counts, or by the observed spreads if that is less.

    Paired differences may have next to nothing in common, as where arms nearly always agree with the control.
    """
    if not (claim.within_rounds and control.m2 and sample.weight):
        return 0.0
    wider = max(1.0, sample.m2 * control.df / (max(1, sample.df) * control.m2))
    other = control_factor(claim, control) ** 2 * sample.control_noise
    return other / (other + wider * sample.arm_noise)


def _normality(arms: Sequence[Evidence], control: Evidence) -> Vector:
    """How far each contrast of rates can be credited with shared noise: less, the fewer the rarer outcomes.

    With few, a control's unlucky draw lifts all scores by more than a normal one would.
    """
    counts = np.array([sample.count for sample in (*arms, control)])
    rate = abs(np.average([sample.mean for sample in (*arms, control)], weights=counts))
    events = np.minimum(counts[:-1], control.count) * max(0.0, min(rate, 1 - rate))
    return np.asarray(1 - np.sqrt(_FEW_EVENTS / (_FEW_EVENTS + events)))


def _dunnett(shared: Vector, rate: float) -> float:
    """What the largest of normal scores exceeds at this rate, given the share of each that is one common noise."""
    if len(shared) == 1 or not shared.any():
        return score_beyond(sidak(rate, len(shared)))
    share, times = np.unique(np.floor(np.minimum(shared, 0.99) * 100 + 1e-9) / 100, return_counts=True)
    common = np.linspace(-8, 8, 321)[:, None]

    def to_spare(_: None, z: float) -> float:
        exceeds = -np.expm1(log_ndtr((z - np.sqrt(share) * common) / np.sqrt(1 - share)) @ times)
        return math.log(rate / np.average(exceeds, weights=np.exp(-(common[:, 0] ** 2) / 2)))

    return crossing(to_spare, None, score_beyond(rate / len(shared)), score_beyond(rate))
