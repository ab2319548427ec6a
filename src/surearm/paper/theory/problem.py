"""A user's problem in the paper's frame (the target at 0, sigma 1, and larger is better), and how hard it is."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from surearm.errors import InputError
from surearm.paper.theory import checks
from surearm.paper.theory.checks import MAX_RATIO


class Options(TypedDict, total=False):
    """The keywords that the bounds share. Their defaults are those of `Problem`."""

    target: float
    direction: str
    prior_mean: float | None
    prior_sd: float | None
    delta: float


class Problem:
    def __init__(
        self,
        means: ArrayLike,
        sigma: float = 1.0,
        *,
        target: float = 0.0,
        direction: str = "above",
        prior_mean: float | None = None,
        prior_sd: float | None = None,
        delta: float = 0.01,
    ) -> None:
        self.sigma, self.target = checks.positive("sigma", sigma), checks.number("target", target)
        self.direction, self.sign = direction, checks.sign(direction)
        self.means = checks.per_arm("means", means)
        self.prior_mean = self.target if prior_mean is None else checks.number("prior_mean", prior_mean)
        gaps, prior_gap = self.sign * (self.means - self.target), self.sign * (self.prior_mean - self.target)
        for name, gap in (("means", float(np.abs(gaps).max())), ("prior_mean", abs(prior_gap))):
            if gap > MAX_RATIO * self.sigma:
                raise InputError(f"{name} must lie within {MAX_RATIO:g} sigma of the target.")
        self.effects, prior_effect = gaps / self.sigma, prior_gap / self.sigma  # mu_i and mu_0, over sigma
        self.prior_weight = _prior_weight(self.sigma, prior_sd)  # lambda
        self.threshold = checks.threshold(delta)  # z
        self.prior_sd, self.delta = float(sigma if prior_sd is None else prior_sd), float(delta)
        self.arms, self.good_arms = gaps.size, int((self.effects > 0).sum())  # K and m
        self.halvings = (self.arms - 1).bit_length()  # Q - 1
        self.prior_sum = self.prior_weight * prior_effect  # what the prior adds to an arm's sum of observations
        self.margin = math.sqrt(2) * self.threshold + math.sqrt(self.prior_weight) * abs(prior_effect)  # c

    @cached_property
    def best(self) -> float:
        """The largest effect. A result that needs it is refused unless some arm beats the target."""
        if (gaps := self.sign * (self.means - self.target)).max() <= 0:
            raise InputError(
                f"No arm beats the target: the best mean, {self.means[gaps.argmax()]:.12g}, is not {self.direction} "
                f"{self.target:.12g}. The paper's guarantees need an arm that does."
            )
        if self.effects.max() < 1 / MAX_RATIO:
            raise InputError(f"The best arm beats the target by under {1 / MAX_RATIO:g} sigma, too little to bound.")
        return float(self.effects.max())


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


@dataclass(frozen=True)
class Complexities:
    """All are in observations.

    Attributes:
        cap: H_cap (5), the cost of telling the arms apart.
        pos: H_pos (6), which falls as more arms beat the target. It is uniform sampling's complexity.
        cert: H_cert (7), the smaller of `cap` and `pos`.
        htg: H_HTG (8), the smallest of `greedy`, `pos` and `halving`.
        sh: H_SH (21). It is 0 for one arm, where there is nothing to halve.
        greedy: the first term of (8); infinite if an arm is exactly at the target.
        halving: the third term of (8).
        cert_term: the term that binds in `cert`, "cap" or "pos". The first wins a tie.
        htg_term: the term that binds in `htg`, "greedy", "pos" or "halving". The first wins a tie.
    """

    cap: float
    pos: float
    cert: float
    htg: float
    sh: float
    greedy: float
    halving: float
    cert_term: str
    htg_term: str

    def __str__(self) -> str:
        lines = [
            f"H_cap   {self.cap:,.6g}",
            f"H_pos   {self.pos:,.6g}",
            f"H_cert  {self.cert:,.6g} (the {self.cert_term} term binds)",
            f"H_HTG   {self.htg:,.6g} (the {self.htg_term} term binds)",
        ]
        if self.sh:
            lines.append(f"H_SH    {self.sh:,.6g}")
        return "\n".join(lines)


def complexities(problem: Problem) -> Complexities:
    """Return the complexities of arms with these true means. Raises `InputError` if none beats the target."""
    effects, best, arms = np.sort(problem.effects)[::-1], problem.best, problem.arms
    costs = (1 / np.maximum(best, best - effects)) ** 2
    with np.errstate(divide="ignore", over="ignore"):
        greedy = float(((1 / effects) ** 2).sum())
    cap = float(costs.sum())
    pos = arms * float(costs[0]) / float(((np.maximum(effects, 0) / best) ** 2).sum())
    halving = (problem.halvings + 1) * float((np.arange(1, arms + 1) * costs).max())
    cert, cert_term = _least(cap=cap, pos=pos)
    htg, htg_term = _least(greedy=greedy, pos=pos, halving=halving)
    sh = problem.halvings * min(greedy, arms * float(costs[0]))
    return Complexities(cap, pos, cert, htg, sh, greedy, halving, cert_term, htg_term)


def _least(**terms: float) -> tuple[float, str]:
    least = min(terms.values())
    return least, next(name for name, value in terms.items() if value <= least * (1 + 1e-12))
