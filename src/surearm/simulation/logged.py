"""Observations resampled from logged values.

An arm's stretch of the buffer holds its sorted values, the count up to and including each, and then their `_shape`.
"""

import math

import numpy as np

from surearm.core.contrast import note_values, observe_sums, paired
from surearm.core.draws import binomial, normal, restart, uniform
from surearm.core.kernel import kernel
from surearm.core.state import Claim, Evidence, Run
from surearm.simulation.sources import Buffer, Truth, control_factor

_FEW = 32  # so few values are quick to resample exactly
_AMPLE = 100  # times the kurtosis: a block whose sums are close to normal, however rare its wild values
_SHAPE = 7
_NO_SHAPE = [math.inf] * _SHAPE  # no block is large enough


def _shape(values: Buffer, counts: Buffer) -> list[float]:
    """The least block that may be drawn as moments, the values' sd, and how their standardised powers vary together."""
    if len(values) <= _FEW:
        return _NO_SHAPE
    weights = counts / counts.sum()
    gaps = values - values @ weights
    sd = math.sqrt(gaps**2 @ weights)
    if sd == 0:
        return _NO_SHAPE
    z = gaps / sd
    cubes = z * z * z
    skew, kurtosis = float(cubes @ weights), float(cubes * z @ weights)
    squares = z**2 - 1 - skew * z  # what z leaves unexplained of its square, and both of its cube
    squares_sd = math.sqrt(squares**2 @ weights)
    squares /= squares_sd or 1.0
    link = float(cubes * squares @ weights)
    cubes -= skew + kurtosis * z + link * squares
    return [_AMPLE * kurtosis, sd, skew, kurtosis, squares_sd, link, math.sqrt(cubes**2 @ weights)]


def stretch(values: Buffer, counts: Buffer) -> Buffer:
    """Lay out one arm's oriented values."""
    distinct, which = np.unique(values, return_inverse=True)
    if 2 * len(distinct) > len(values) == counts.sum():  # with each value once, a draw needs no search
        distinct = np.sort(values)
    else:
        counts = np.bincount(which, counts).astype(float)
    return np.concatenate([distinct, np.cumsum(counts), _shape(distinct, counts)])


def length(laid_out: Buffer) -> int:
    """How many values a stretch holds."""
    return (len(laid_out) - _SHAPE) // 2


@kernel
def _large_block(run: Run, claim: Claim, sample: Evidence, truth: Truth, n: int, buffer: Buffer, at: int) -> None:
    """Draw the sum by Cornish and Fisher's expansion, and the higher sums as normal given it."""
    sd, skew, kurtosis, root = buffer[at + 1], buffer[at + 2], buffer[at + 3], math.sqrt(n)
    z, second = normal(run), root * normal(run)
    bend = (kurtosis - 3) * (z * z - 3) / 24 - skew * skew * (2 * z * z - 5) / 36
    s1 = root * z + skew * (z * z - 1) / 6 + z * bend / root
    s2 = n + skew * s1 + buffer[at + 4] * second
    s3 = n * skew + kurtosis * s1 + buffer[at + 5] * second + buffer[at + 6] * root * normal(run)
    observe_sums(claim, sample, n, truth.mean, sd * s1, sd * sd * s2, sd * sd * sd * s3)


@kernel
def _logged_value(run: Run, truth: Truth, buffer: Buffer) -> float:
    counts = truth.start + truth.length
    total = buffer[counts + truth.length - 1]
    pick = uniform(run) * total
    if total == truth.length:
        return float(buffer[truth.start + int(pick)])
    low, left = 0, truth.length
    while left > 1:
        half = left // 2
        low += half * int(buffer[counts + low + half - 1] <= pick)
        left -= half
    return float(buffer[truth.start + low])


@kernel
def logged_block(run: Run, claim: Claim, sample: Evidence, truth: Truth, n: int, buffer: Buffer) -> None:
    """Resample with replacement: a large block as moments, else one by one or by how often each value comes up."""
    counts = truth.start + truth.length
    if n >= buffer[counts + truth.length]:
        _large_block(run, claim, sample, truth, n, buffer, counts + truth.length)
        return
    first = math.nan  # sums are taken around the first value drawn, so that equal values have no spread at all
    s1 = s2 = s3 = 0.0
    one_by_one = n < 6 * truth.length
    left, passed, j = n, 0.0, 0
    while left > 0:
        if one_by_one:
            value, times = _logged_value(run, truth, buffer), 1
        else:
            chance = (buffer[counts + j] - passed) / (buffer[counts + truth.length - 1] - passed)
            value, times = buffer[truth.start + j], binomial(left, chance, normal(run))
            passed = buffer[counts + j]
            j += 1
        if times:
            if left == n:
                first = value
            gap = value - first
            s1 += times * gap
            s2 += times * gap * gap
            s3 += times * gap * gap * gap
            left -= times
    observe_sums(claim, sample, n, first, s1, s2, s3)


@kernel
def row_block(run: Run, claim: Claim, sample: Evidence, truth: Truth, n: int, buffer: Buffer) -> None:
    """Resample rows of values as they were logged. The j-th draw of a stream is the same row for all who share it: an
    arm's metrics, and with a test set all arms."""
    first = s1 = s2 = s3 = 0.0
    for j in range(n):
        restart(run, truth.stream, sample.count + j)
        row = int(uniform(run) * truth.length)
        value = buffer[truth.start + row]
        if claim.paired:
            control = buffer[truth.partner + row]
            note_values(claim, 1, value, 0.0)
            note_values(claim, 1, control, 0.0)
            value = paired(claim, sample, value, control, control_factor(truth))
        first = first if j else value
        gap = value - first
        s1, s2, s3 = s1 + gap, s2 + gap * gap, s3 + gap * gap * gap
    observe_sums(claim, sample, n, first, s1, s2, s3)


@kernel
def item_value(run: Run, claim: Claim, truth: Truth, buffer: Buffer, item: int) -> float:
    """An arm's oriented value on an item, for a race: the logged one that `row_block` took, or else a fresh draw.

    Two arms have the same draw as often as their correlation says.
    """
    restart(run, 1 if truth.logged else 0xFFFF_FFFF, item)
    offset = claim.sign * claim.origin
    if truth.logged:
        return float(buffer[truth.start + int(uniform(run) * truth.length)]) + offset
    shared = normal(run)
    restart(run, 0xFFFF_FFFF + truth.stream, item)
    z = shared if uniform(run) ** 2 < truth.correlation else normal(run)
    mean = truth.mean + claim.paired * control_factor(truth) * truth.base
    if claim.binary:
        return (math.erfc(z / math.sqrt(2)) / 2 < mean + claim.rate) - claim.rate + offset
    return mean + offset + truth.item_sd * z
