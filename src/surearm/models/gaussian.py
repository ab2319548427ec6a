"""Numeric outcomes. With `sigma` this is the paper's model; without, see `spread`."""

import math
from dataclasses import dataclass
from typing import Any

from surearm import checks
from surearm.core.contrast import contrast, contrast_moments, noise_factor
from surearm.core.kernel import kernel
from surearm.core.state import Claim, Evidence
from surearm.errors import InputError
from surearm.models import spread
from surearm.models.base import Model, Question, judge_by_score
from surearm.stats.moments import Summary

ASSUMED_SKEW = 6.0  # of a summary that reports none: about that of a lognormal(0, 1)
_CONTRADICTION = 3.09  # a right sigma fails each of the two tests once in 1,000


@dataclass(frozen=True)
class Gaussian(Model):
    """Numeric outcomes.

    sigma: the known standard deviation of one observation. None learns each arm's spread and skew from the data.
    prior_mean, prior_sd: the prior on an arm's mean, or on its lift with a control. By default it is centred on the
        target and worth one observation. `prior_sd=math.inf` is flat, and `prior_sd` needs a `sigma`.
    """

    sigma: float | None = None
    prior_mean: float | None = None
    prior_sd: float | None = None

    def __post_init__(self) -> None:
        for name, above in (("sigma", 0.0), ("prior_mean", -math.inf), ("prior_sd", 0.0)):
            value = getattr(self, name)
            if value is not None and not (name == "prior_sd" and value == math.inf):
                object.__setattr__(self, name, checks.number(name, value, above=above))
        if self.prior_sd is not None:
            if self.sigma is None:
                raise InputError("prior_sd needs a sigma; without one the prior is worth one observation")
            if self.sigma / self.prior_sd > 1e6:
                raise InputError("prior_sd is under a millionth of sigma: no budget could move such a prior")

    @property
    def version(self) -> int:
        return 3 if self.sigma is None else 2

    def _prior_shift(self, question: Question) -> float:
        """How far the prior mean is on the good side of the target."""
        if self.prior_mean is None:
            return 0.0
        if question.relative:
            raise InputError("prior_mean cannot be combined with a relative margin")
        return (self.prior_mean - question.target) * (1.0 if question.controlled else question.sign)

    def settings(self, question: Question) -> dict[str, Any]:
        shift = self._prior_shift(question)
        if self.sigma is None:
            parts = self.parts(spread.score, spread.pool, spread.judge)
            return {**parts, "pooled": True, "prior_sum": shift, "logs": question.metric.log}
        weight = 1.0 if self.prior_sd is None else (self.sigma / self.prior_sd) ** 2
        parts = self.parts(_score, _pool, _judge)
        return {**parts, "sigma": self.sigma, "prior_weight": weight, "prior_sum": weight * shift}

    def complete(self, summary: Summary, bad_tail: float) -> Summary:
        n, mean, m2, m3 = summary
        if math.isnan(m2):
            if self.sigma is None:
                raise InputError("a summary needs sd, since the design gives no sigma")
            m2 = (n - 1) * self.sigma**2
        if math.isnan(m3):
            most = max(0, n - 2) / math.sqrt(max(1, n - 1))  # no sample of n values is more skewed
            m3 = bad_tail * min(ASSUMED_SKEW, most) * m2 * math.sqrt(m2 / n)
        return Summary(n, mean, m2, m3)

    def for_calibration(self, question: Question) -> tuple[Model, float]:
        if self.sigma is None:
            return Gaussian(), 0.0
        return Gaussian(self.sigma, self._prior_shift(question) or None, self.prior_sd), 0.0


@kernel
def _score(claim: Claim, sample: Evidence, control: Evidence) -> None:
    distance, size = contrast(claim, sample, control)
    weight = size + claim.prior_weight
    sample.size = size
    if claim.relative and size:
        distance /= math.sqrt(contrast_moments(sample, noise_factor(claim, control), size, 1.0, 0.0, 1.0, 0.0)[0])
    sample.effect = distance / claim.sigma
    sample.score = (claim.prior_sum + size * distance) / (claim.sigma * math.sqrt(weight)) if weight > 0 else 0.0


@kernel
def sum_at_score(claim: Claim, score: float, count: float) -> float:
    """The sum of `count` observations that has this score: the inverse of the paper's Z."""
    return score * claim.sigma * math.sqrt(count + claim.prior_weight) - claim.prior_sum


@kernel
def _too_wide(claim: Claim, m2: float, df: int) -> bool:
    return df > 0 and math.sqrt(2 * m2) / claim.sigma - math.sqrt(2 * df - 1) > _CONTRADICTION


@kernel
def _pool(claim: Claim, evidence: list[Evidence]) -> None:
    m2, df, shared = 0.0, 0, spread.pool_of(claim)
    for row in range(claim.first, claim.control + 1):
        if not evidence[row].excluded:
            m2 += evidence[row].m2
            df += evidence[row].df
    shared.too_wide, shared.known = _too_wide(claim, m2, df), False


@kernel
def _judge(claim: Claim, evidence: list[Evidence], row: int) -> float:
    """Where the data are more spread than sigma allows, the certificate must hold on their own spread too.

    It needs some to spare, since the wrong sigma steered the allocation away from the one that was calibrated.
    """
    sample, control, shared = evidence[row], evidence[claim.control], spread.pool_of(claim)
    stated = judge_by_score(claim, evidence, row)
    claim.contradicted = shared.too_wide or _too_wide(claim, sample.m2 + control.m2, sample.df + control.df)
    if not (claim.contradicted and claim.calibrated):
        return stated
    if not shared.known:
        spread.pool(claim, evidence)
        shared.known = True
    score, sd, _, _ = spread.read(claim, sample, control, min(0.0, claim.prior_sum))
    return min(stated, score * (claim.sigma / max(sd, claim.sigma)) ** 0.25)
