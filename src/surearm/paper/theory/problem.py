"""A user's problem in the paper's frame: the target at 0, sigma 1, and larger is better."""

import math
from dataclasses import dataclass
from typing import Self, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from surearm.errors import InputError
from surearm.paper.theory import checks
from surearm.paper.theory.checks import MAX_RATIO, Floats


class Options(TypedDict, total=False):
    """The keywords that the bounds share. Their defaults are those of `Problem.of`."""

    target: float
    direction: str
    prior_mean: float | None
    prior_sd: float | None
    delta: float


@dataclass(frozen=True, eq=False)
class Problem:
    effects: Floats  # mu_i / sigma
    prior_weight: float  # lambda
    prior_effect: float  # mu_0 / sigma
    threshold: float  # z
    sigma: float
    target: float
    sign: int

    @classmethod
    def of(
        cls,
        means: ArrayLike,
        sigma: float,
        /,
        *,
        needs_good_arm: bool = True,
        target: float = 0.0,
        direction: str = "above",
        prior_mean: float | None = None,
        prior_sd: float | None = None,
        delta: float = 0.01,
    ) -> Self:
        sigma, target, sign = checks.positive("sigma", sigma), checks.number("target", target), checks.sign(direction)
        values = checks.per_arm("means", means)
        gaps = sign * (values - target)
        prior_gap = 0.0 if prior_mean is None else sign * (checks.number("prior_mean", prior_mean) - target)
        for name, gap in (("means", float(np.abs(gaps).max())), ("prior_mean", abs(prior_gap))):
            if gap > MAX_RATIO * sigma:
                raise InputError(f"{name} must lie within {MAX_RATIO:g} sigma of the target.")
        weight = _prior_weight(sigma, prior_sd)
        problem = cls(gaps / sigma, weight, prior_gap / sigma, checks.threshold(delta), sigma, target, sign)
        if needs_good_arm and gaps.max() <= 0:
            raise InputError(
                f"No arm beats the target: the best mean, {values[gaps.argmax()]:.12g}, is not {direction} "
                f"{target:.12g}. The paper's guarantees need an arm that does."
            )
        if needs_good_arm and problem.best < 1 / MAX_RATIO:
            raise InputError(f"The best arm beats the target by under {1 / MAX_RATIO:g} sigma, too little to bound.")
        return problem

    @property
    def arms(self) -> int:
        return self.effects.size

    @property
    def good_arms(self) -> int:
        """m"""
        return int((self.effects > 0).sum())

    @property
    def best(self) -> float:
        return float(self.effects.max())

    @property
    def halvings(self) -> int:
        """Q - 1"""
        return (self.arms - 1).bit_length()

    @property
    def prior_sum(self) -> float:
        """What the prior adds to an arm's sum of observations."""
        return self.prior_weight * self.prior_effect

    @property
    def margin(self) -> float:
        """c"""
        return math.sqrt(2) * self.threshold + math.sqrt(self.prior_weight) * abs(self.prior_effect)


def probability(log_value: float, log: bool) -> float:
    """Cap a bound at 1, and return it or its logarithm."""
    capped = min(0.0, float(log_value))
    return capped if log else math.exp(capped)


def _prior_weight(sigma: float, prior_sd: float | None) -> float:
    if prior_sd is None:
        return 1.0
    if isinstance(prior_sd, float | np.floating) and prior_sd == math.inf:
        return 0.0
    ratio = sigma / checks.positive("prior_sd", prior_sd)
    if ratio > math.sqrt(MAX_RATIO):
        raise InputError(f"prior_sd must be at least {1 / math.sqrt(MAX_RATIO):g} sigma, not {prior_sd:g}.")
    weight = ratio * ratio
    # The weight gets rounded up, so a change of unit must not turn 9 into 9.000000000000002.
    return float(round(weight)) if math.isclose(weight, round(weight), rel_tol=1e-14) else weight
