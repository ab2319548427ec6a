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
from surearm.core.state import Arms, Claim, Evidence, Run
from surearm.limits import MAX_VALUE
from surearm.stats.moments import Joint, merge_moments

ROUNDING = 1e-13  # a difference under this share of the values is none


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
    if claim.within_rounds or claim.raced:
        sample.round_count, sample.round_mean, sample.round_m2, sample.round_m3 = merge_moments(
            sample.round_count, sample.round_mean, sample.round_m2, sample.round_m3, n, mean, m2, m3
        )
    if claim.within_rounds:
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
def observe_sums(claim: Claim, sample: Evidence, n: int, centre: float, s1: float, s2: float, s3: float) -> None:
    """Add a block by the sums of the first three powers of its distances from `centre`."""
    mean = s1 / n
    observe(claim, sample, n, centre + mean, max(0.0, s2 - s1 * mean), s3 - mean * (3 * s2 - 2 * s1 * mean))


@kernel
def add_scatter(sample: Evidence, gap: float, weight: float, level: float) -> None:
    """Gaps that differ between rounds are noise too, and all there is to see of it where rounds are tiny."""
    surprise = gap - sample.gap_sum / sample.weight
    sample.df += 1
    if abs(surprise) > ROUNDING * level:
        share = weight / (sample.weight + weight)
        between = surprise * surprise * sample.weight * share
        sample.m3 += surprise * (between * (1 - 2 * share) + 3 * (sample.round_m2 - share * sample.m2))
        sample.m2 += between


@kernel
def add_comparison(sums: Evidence, n: int, mean: float, control_n: int, control_mean: float) -> None:
    """Add one round to the weighted sums. A `control_n` of 0 stands for a fixed target."""
    other = n / (n + control_n) if control_n else 0.0  # w / c
    mine = 1 - other  # w / n
    weight = mine * n
    sums.weight += weight
    sums.gap_sum += weight * (mean - control_mean)
    sums.control_sum += weight * control_mean
    sums.arm_noise += weight * mine
    sums.control_noise += weight * other
    sums.arm_skew += weight * mine * mine
    sums.control_skew += weight * other * other


@kernel
def end_round(sample: Evidence, control: Evidence, compare: bool) -> None:
    """Move the open round into an arm's spread, and into its comparison with the control, whose own turn comes last."""
    if sample.round_count == 0:
        return
    sample.m2 += sample.round_m2
    sample.m3 += sample.round_m3
    sample.df += sample.round_count - 1
    if compare and control.round_count:
        if sample.weight > 0:
            weight = sample.round_count * control.round_count / (sample.round_count + control.round_count)
            level = abs(sample.round_mean) + abs(control.round_mean)
            add_scatter(sample, sample.round_mean - control.round_mean, weight, level)
        add_comparison(sample, sample.round_count, sample.round_mean, control.round_count, control.round_mean)
    sample.round_count = 0
    sample.round_mean = sample.round_m2 = sample.round_m3 = 0.0


@kernel
def compare_with_control(run: Run, arms: Arms, claims: list[Claim], evidence: list[Evidence]) -> None:
    """Move the open round's observations into the spreads and the comparisons."""
    for m in range(run.claims):
        claim = claims[m]
        control = evidence[claim.control]
        for place in range(run.listed):
            if arms[place].listing != run.arms:
                end_round(evidence[claim.first + arms[place].listing], control, True)
        end_round(control, control, False)


@kernel
def side_of(claim: Claim, control: Evidence) -> float:
    """The sign of the control's oriented mean. A rate of 0 lies on the side of all other rates."""
    return claim.sign if claim.zero_one else math.copysign(1.0, control.mean)


@kernel
def control_factor(claim: Claim, control: Evidence) -> float:
    """What the control's mean is multiplied by to give the level to beat."""
    return 1 + claim.margin * side_of(claim, control) if claim.relative else 1.0


@kernel
def sign_in_doubt(n: int, mean: float, m2: float) -> bool:
    """Whether a mean lies within three standard errors of 0, so that a relative margin could point either way."""
    return (n * mean) ** 2 < 9 * m2


@kernel
def noise_factor(claim: Claim, control: Evidence) -> float:
    """What the control's noise is multiplied by."""
    if claim.relative and not claim.zero_one and sign_in_doubt(control.count, control.mean, control.m2):
        return 1 + abs(claim.margin)
    return control_factor(claim, control)


@kernel
def contrast(claim: Claim, sample: Evidence, control: Evidence) -> tuple[float, float]:
    """Return the estimated distance above the target, and the number of observations that it is worth."""
    if not (claim.within_rounds or claim.weekdays):
        return sample.mean - claim.margin, float(sample.count)
    if sample.weight == 0:
        return 0.0, 0.0
    relative = (control_factor(claim, control) - 1) * sample.control_sum / sample.weight
    size = sample.weight * sample.weight / (sample.arm_noise + sample.control_noise)
    return sample.gap_sum / sample.weight - (relative if claim.relative else claim.margin), size


@kernel
def resolution(claim: Claim, sample: Evidence, control: Evidence) -> float:
    """The greatest distance that is none: rounding error, or too small for its cube to be a number."""
    return max(ROUNDING * (abs(claim.origin) + abs(sample.mean) + claim.paired * abs(control.mean)), 1 / MAX_VALUE)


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

    `factor` takes a relative margin out of it.
    """
    claim.low, claim.high = min(claim.low, value, control), max(claim.high, value, control)
    if abs(value - control) <= ROUNDING * abs(control):
        value = control
    gap = value - control
    above_worst, slack = gap - sample.worst_gap, 2 * ROUNDING * (abs(value) + abs(control) + claim.high - claim.low)
    if sample.at_worst == 0 or above_worst < -slack:
        sample.worst_gap, sample.at_worst = gap, 1
    elif above_worst <= slack:
        sample.at_worst += 1
    sample.ties += gap == 0
    return value - factor * control


@kernel
def value_range(claim: Claim, sample: Evidence) -> float:
    """How far one more value could fall short, where the spread shows nothing of that; else 0.

    So it is for 0s and 1s, and for pairs that mostly tie, or nearly all differ by the worst amount seen.
    """
    if claim.zero_one:
        return 1.0
    alike = 2 * sample.ties > sample.count + 1 or 5 * sample.at_worst > 4 * sample.count + 1
    return claim.high - claim.low if alike else 0.0


class Adjustment:
    """The weights that turn a metric's columns into one number an observation.

    A ratio is linearised (the delta method), and covariates are regressed out with one slope for all arms (CUPED). A
    block is a round where arms are compared within rounds, or else all the data. An arm's own ratio in one block would
    be biased by 1 / n, which adds up over the blocks. So its level there is the block's, plus the arm's lead in all.
    """

    def __init__(self, ratio: bool, blocks: Mapping[tuple[int, Hashable], Joint]) -> None:
        self._ratio = ratio
        arms: dict[int, list[Joint]] = {}
        for (block, _), joint in blocks.items():
            arms.setdefault(block, []).append(joint)
        self._totals = {block: _merged(joints) for block, joints in arms.items()}
        self._whole = _merged(self._totals.values())
        head = 1 + ratio
        within = sum((total.m2 for total in self._totals.values()), np.zeros_like(self._whole.m2))
        scales = np.sqrt(within.diagonal()[head:])
        scales[scales == 0] = 1.0
        top, bottom = self._level(self._whole) if ratio else (0.0, 1.0)
        links = within[head:, :head] @ np.array([1, -top])[:head] / (bottom or 1.0) / scales
        slopes, _, rank, _ = np.linalg.lstsq(within[head:, head:] / np.outer(scales, scales), links, rcond=1e-10)
        self._slopes = slopes / scales
        self.inflation = 1 + 2 * int(rank) / max(1, self._whole.n - int(rank) - len(blocks))  # slopes fit noise too
        self._sums: dict[Hashable, NDArray[np.float64]] = {}  # by arm: its excess, its denominator, and that expected
        for (block, arm), joint in blocks.items() if ratio else ():
            level, denominator = self._level(self._totals[block])
            sums = joint.n * np.array([joint.mean[0] - level * joint.mean[1], joint.mean[1], denominator])
            self._sums[arm] = self._sums.get(arm, 0) + sums

    def _level(self, joint: Joint) -> tuple[float, float]:
        """A block's ratio and mean denominator; those of all the data where it has none."""
        top, bottom = (joint if joint.mean[1] else self._whole).mean[:2].tolist()
        return top / (bottom or math.inf), bottom

    def weights(self, block: int, arm: Hashable) -> tuple[NDArray[np.float64], float] | None:
        """Return the columns' weights, and what to add. An arm whose denominators are all 0 has no ratio."""
        head, centre = np.ones(1), 0.0
        if self._ratio:
            (level, denominator), (excess, total, expected) = self._level(self._totals[block]), self._sums[arm].tolist()
            if not (total and expected):
                return None
            centre = level + excess / total
            head = np.array([1, -centre]) / (denominator * total / expected)
        return np.r_[head, -self._slopes], centre + float(self._slopes @ self._whole.mean[len(head) :])


def _merged(joints: Iterable[Joint]) -> Joint:
    return functools.reduce(Joint.merge, joints)
