"""Observations drawn a block at a time: each source gives an arm `n` more of one metric, as their moments."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from surearm.core.contrast import observe, observe_sums
from surearm.core.draws import binomial, chi_square, normal
from surearm.core.kernel import kernel
from surearm.core.state import Claim, Evidence, Part, Row, Run

Buffer = NDArray[np.float64]  # logged values to resample, or room for paths

FRESH, PATH, PULLS = range(3)  # where noise comes from: the next draws, the arm's own path, or a stream for each pull


@dataclass(slots=True)
class Truth:
    """What a simulation knows of one arm and metric, and the engine does not."""

    block: Part | None = None  # None for a paired control, whose values are in the others' differences
    skip_ahead: Part | None = None
    control: Row = 0
    stream: int = 1
    mean: float = 0.0  # oriented, like everything that the engine sees
    base: float = 0.0  # the control's
    sd: float = 1.0
    margin: float = 0.0  # with pairs: a relative one, the control's correlation with the arm, and its stretch
    correlation: float = 0.0
    partner: int = 0
    item_sd: float = 1.0  # of the arm's own values, where `sd` is that of differences
    logged: bool = False
    noise: int = FRESH
    slack: float = 0.0  # see `skipping._floor`
    start: int = 0  # this arm's stretch of the buffer
    length: int = 0
    depth: int = 0  # of a path: the points drawn ahead, and the height reached
    height: float = 0.0
    unasked: int = 0  # observations that the round brings whatever it asked for


@kernel
def control_factor(truth: Truth) -> float:
    """What a paired control's value is multiplied by."""
    return 1 + truth.margin * math.copysign(1.0, truth.base)


@kernel
def observe_normal(run: Run, claim: Claim, sample: Evidence, sd: float, n: int, mean: float) -> None:
    """Add a block of normal values with this mean. Their spread is drawn only where it can change a verdict."""
    m2 = (n - 1) * sd * sd
    m3, claim.zero_one = 0.0, claim.binary
    if n > 1 and sd != claim.sigma:
        m2 = chi_square(run, n - 1) * sd * sd
        # The sample skew of normal values is independent of their mean and variance, and close to normal itself.
        m3 = normal(run) * m2 * math.sqrt(6.0 * m2 * (n - 2) / ((n + 1.0) * (n + 3.0) * n))
    observe(claim, sample, n, mean, m2, m3)


@kernel
def _rate(claim: Claim, mean: float) -> float:
    return max(0.0, min(1.0, mean + claim.rate))


@kernel
def observe_binary(claim: Claim, sample: Evidence, truth: Truth, n: int, z: float) -> None:
    share = binomial(n, _rate(claim, truth.mean), z) / n
    m2 = n * share * (1 - share)
    observe(claim, sample, n, share - claim.rate, m2, m2 * (1 - 2 * share))


@kernel
def normal_block(run: Run, claim: Claim, sample: Evidence, truth: Truth, n: int, buffer: Buffer) -> None:
    observe_normal(run, claim, sample, truth.sd, n, truth.mean + truth.sd / math.sqrt(n) * normal(run))


@kernel
def binary_block(run: Run, claim: Claim, sample: Evidence, truth: Truth, n: int, buffer: Buffer) -> None:
    observe_binary(claim, sample, truth, n, normal(run))


@kernel
def adjusted_binary_block(run: Run, claim: Claim, sample: Evidence, truth: Truth, n: int, buffer: Buffer) -> None:
    """0/1 outcomes less what covariates explain, taken as normal."""
    rate = _rate(claim, truth.mean)
    sd = truth.sd * math.sqrt(rate * (1 - rate))
    observe_normal(run, claim, sample, sd, n, truth.mean + sd / math.sqrt(n) * normal(run))


@kernel
def paired_binary_block(run: Run, claim: Claim, sample: Evidence, truth: Truth, n: int, buffer: Buffer) -> None:
    """Differences of 0/1 outcomes, by how many items the control gets right, and the arm among those and the rest."""
    factor = control_factor(truth)
    mine, theirs = _rate(claim, truth.mean + factor * truth.base), _rate(claim, truth.base)
    both = mine * theirs + truth.correlation * math.sqrt(mine * (1 - mine) * theirs * (1 - theirs))
    both = max(0.0, mine + theirs - 1, min(both, mine, theirs))
    right = binomial(n, theirs, normal(run))
    agreed = binomial(right, min(1.0, both / max(theirs, 1e-300)), normal(run))
    gained = binomial(n - right, min(1.0, (mine - both) / max(1 - theirs, 1e-300)), normal(run))
    s1 = s2 = s3 = 0.0
    for times, gap in ((agreed, 1 - factor), (right - agreed, -factor), (gained, 1.0)):
        s1, s2, s3 = s1 + times * gap, s2 + times * gap * gap, s3 + times * gap * gap * gap
    observe_sums(claim, sample, n, (factor - 1) * claim.rate, s1, s2, s3)
