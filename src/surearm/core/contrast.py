"""From observations to a contrast: an arm's distance above the target, with its size, variance and third moment.

Against a target, the contrast is the arm's own mean. Against a control it is measured within rounds, so that common
drift cancels: a round in which the arm has n observations and the control c weighs w = 1 / (1/n + 1/c). Paired items,
ratios and covariates are first made into one number an observation, by `paired` and `Adjustment`.
"""

import functools
import math
from collections.abc import Hashable, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from surearm.core.kernel import kernel
from surearm.core.state import Claim, Evidence
from surearm.stats.moments import Joint, merge_moments

_ENOUGH_FOR_A_RATIO = 30  # observations, from which a ratio's bias is small beside its noise


@kernel
def is_zero_one(n: int, mean: float, m2: float, tolerance: float) -> bool:
    """Whether values have the spread of 0s and 1s with their mean."""
    return abs(m2 - n * mean * (1 - mean)) <= tolerance * m2 + 1e-12 * n * abs(mean)


@kernel
def note_values(claim: Claim, n: int, mean: float, m2: float) -> None:
    """Oriented values are taken for rates until one is neither 0 nor 1."""
    if claim.zero_one and not claim.binary:
        claim.zero_one = is_zero_one(n, claim.origin + claim.sign * mean, m2, 0.01)


@kernel
def observe(claim: Claim, sample: Evidence, n: int, mean: float, m2: float, m3: float) -> None:
    """Add oriented observations."""
    if claim.zero_one and not claim.paired:
        note_values(claim, n, mean, m2)
    if claim.within_rounds:
        sample.round_count, sample.round_mean, sample.round_m2, sample.round_m3 = merge_moments(
            sample.round_count, sample.round_mean, sample.round_m2, sample.round_m3, n, mean, m2, m3
        )
        sample.count += n
        sample.mean += (mean - sample.mean) * (n / sample.count)
    elif sample.count == 0:
        sample.count, sample.mean, sample.m2, sample.m3, sample.df = n, mean, m2, m3, n - 1
    else:
        sample.count, sample.mean, sample.m2, sample.m3 = merge_moments(
            sample.count, sample.mean, sample.m2, sample.m3, n, mean, m2, m3
        )
        sample.df = sample.count - 1


@kernel
def _add_scatter(sample: Evidence, gap: float, weight: float, level: float) -> None:
    """Gaps that differ between rounds are noise too, and all there is to see of it where rounds are tiny."""
    surprise = gap - sample.gap_sum / sample.weight
    sample.df += 1
    if abs(surprise) > 1e-13 * level:  # rounding error is no spread
        share = weight / (sample.weight + weight)
        between = surprise * surprise * sample.weight * share
        sample.m3 += surprise * (between * (1 - 2 * share) + 3 * (sample.round_m2 - share * sample.m2))
        sample.m2 += between


@kernel
def end_round(sample: Evidence, control: Evidence, compare: bool) -> None:
    """Move the open round into an arm's spread, and into its comparison with the control, whose own turn comes last."""
    if sample.round_count == 0:
        return
    sample.m2 += sample.round_m2
    sample.m3 += sample.round_m3
    sample.df += sample.round_count - 1
    if compare and control.round_count:
        other = sample.round_count / (sample.round_count + control.round_count)  # w / c
        mine = 1 - other  # w / n
        weight = mine * sample.round_count
        gap = sample.round_mean - control.round_mean
        if sample.weight > 0:
            _add_scatter(sample, gap, weight, abs(sample.round_mean) + abs(control.round_mean))
        sample.weight += weight
        sample.gap_sum += weight * gap
        sample.control_sum += weight * control.round_mean
        sample.arm_noise += weight * mine
        sample.control_noise += weight * other
        sample.arm_skew += weight * mine * mine
        sample.control_skew += weight * other * other
    sample.round_count = 0
    sample.round_mean = sample.round_m2 = sample.round_m3 = 0.0


@kernel
def control_factor(claim: Claim, control: Evidence) -> float:
    """What the control's mean is multiplied by to give the level to beat."""
    return 1 + claim.margin * math.copysign(1.0, control.mean) if claim.relative else 1.0


@kernel
def contrast(claim: Claim, sample: Evidence, control: Evidence) -> tuple[float, float]:
    """Return the estimated distance above the target, and the number of observations that it is worth."""
    if not claim.within_rounds:
        return sample.mean - claim.margin, float(sample.count)
    if sample.weight == 0:
        return 0.0, 0.0
    factor = control_factor(claim, control)
    needed = (factor - 1) * sample.control_sum / sample.weight if claim.relative else claim.margin
    return sample.gap_sum / sample.weight - needed, sample.weight * sample.weight / (
        sample.arm_noise + factor * factor * sample.control_noise
    )


@kernel
def contrast_moments(
    sample: Evidence, factor: float, size: float, variance: float, third: float, other: float, other_third: float
) -> tuple[float, float]:
    """The variance and third moment, per unit of size, of a contrast within rounds: from those of both arms."""
    scale = size / sample.weight
    return (
        (variance * sample.arm_noise + factor**2 * other * sample.control_noise) * scale / sample.weight,
        (third * sample.arm_skew - factor**3 * other_third * sample.control_skew) * scale * scale / sample.weight,
    )


@kernel
def paired(claim: Claim, sample: Evidence, value: float, control: float, factor: float) -> float:
    """Take note of an arm's and the control's oriented values on one item, and return their difference.

    `factor` takes a relative margin out of it. The commonest difference is found by Boyer and Moore's vote.
    """
    claim.low, claim.high = min(claim.low, value, control), max(claim.high, value, control)
    gap = value - control
    if sample.votes == 0:
        sample.usual_gap = gap
    sample.votes += 1 if abs(gap - sample.usual_gap) <= 1e-9 * (claim.high - claim.low) else -1
    return value - factor * control


@kernel
def value_range(claim: Claim, sample: Evidence) -> float:
    """How far one more value could fall short, where the spread shows nothing of that; else 0.

    So it is for 0s and 1s, and for pairs that mostly differ by one amount.
    """
    if claim.zero_one:
        return 1.0
    return claim.high - claim.low if 10 * (sample.votes - 1) > sample.count else 0.0


class Adjustment:
    """The weights that turn a metric's columns into one number an observation.

    A ratio is linearised around each arm's own ratio in a block (the delta method), and covariates are regressed out
    with one slope for all arms (CUPED). A block is a round where arms are compared within rounds, or else all the data.
    """

    def __init__(self, ratio: bool, blocks: Mapping[tuple[int, Hashable], Joint]) -> None:
        self._ratio, self._blocks = ratio, blocks
        arms: dict[int, list[Joint]] = {}
        for (block, _), joint in blocks.items():
            arms.setdefault(block, []).append(joint)
        self._totals = {block: _merged(joints) for block, joints in arms.items()}
        self._whole = _merged(self._totals.values())
        head = 1 + ratio
        within = sum((total.m2 for total in self._totals.values()), np.zeros_like(self._whole.m2))
        scales = np.sqrt(within.diagonal()[head:])
        scales[scales == 0] = 1.0
        links = within[head:, :head] @ self._linearised(self._whole)[0] / scales
        slopes, _, rank, _ = np.linalg.lstsq(within[head:, head:] / np.outer(scales, scales), links, rcond=1e-10)
        self._slopes = slopes / scales
        self.inflation = 1 + 2 * int(rank) / max(1, self._whole.n - int(rank) - len(blocks))  # slopes fit noise too

    def _linearised(self, joint: Joint) -> tuple[NDArray[np.float64], float]:
        if not self._ratio:
            return np.ones(1), 0.0
        top, bottom = joint.mean[:2]
        return (np.array([1, -top / bottom]) / bottom, float(top / bottom)) if bottom else (np.zeros(2), 0.0)

    def weights(self, block: int, arm: Hashable) -> tuple[NDArray[np.float64], float]:
        """Return the columns' weights, and what to add."""
        sample = self._blocks[block, arm]
        sound = sample.n >= _ENOUGH_FOR_A_RATIO or len(self._totals) == 1
        choices = [sample] * sound + [self._totals[block], self._whole]
        head, offset = self._linearised(next((joint for joint in choices if joint.mean[1]), sample))
        return np.r_[head, -self._slopes], offset + float(self._slopes @ self._whole.mean[len(head) :])


def _merged(joints: Iterable[Joint]) -> Joint:
    return functools.reduce(Joint.merge, joints)
