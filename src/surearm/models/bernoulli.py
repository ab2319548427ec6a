"""Outcomes of 0 or 1."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar

from surearm.core.contrast import contrast, control_factor
from surearm.core.kernel import declare, kernel
from surearm.core.state import Claim, Evidence
from surearm.errors import InputError
from surearm.models.base import Model, Question
from surearm.models.gaussian import Gaussian
from surearm.models.tails import divergence, exact_score, saddlepoint_score
from surearm.stats.moments import Summary


@dataclass(frozen=True)
class Bernoulli(Model):
    """Outcomes of 0 or 1. The prior, Beta(target, 1 - target), is centred on the target and worth one observation."""

    binary: ClassVar[bool] = True

    def settings(self, question: Question) -> dict[str, Any]:
        if question.metric.per is not None:
            raise InputError(f"a ratio is no 0/1 outcome: leave the model out for {question.metric.name!r}")
        if question.controlled:
            if not question.relative and abs(question.target) >= 1:
                raise InputError(
                    f"a margin between rates lies between -1 and 1 (0.02 for 2 points), not {question.target:g}"
                )
            return self.parts(_score_lift)
        if not 0.0001 <= question.target <= 0.9999:
            raise InputError(f"with 0/1 outcomes the target is a rate from 0.0001 to 0.9999, not {question.target:g}")
        return self.parts(_score)

    @property
    def version(self) -> int:
        return 2

    def complete(self, summary: Summary, bad_tail: float) -> Summary:
        """A rate may be rounded, if the nearest count of successes would print the same and the rounding is slight."""
        successes = round(summary.n * summary.mean)
        decimals = max(2, -int(Decimal(f"{summary.mean:.12g}").as_tuple().exponent))
        rounding = 0.5001 * 10.0**-decimals * summary.n
        noise = math.sqrt(max(0, successes * (1 - summary.mean)))
        allowed = max(1e-3, rounding if rounding <= max(0.5, noise / 2) else 0)
        if not 0 <= successes <= summary.n or abs(successes - summary.n * summary.mean) > allowed:
            raise InputError(f"a mean of {summary.mean:g} is no count of successes in {summary.n:,}; give successes")
        return Summary.of_successes(summary.n, successes)

    def for_calibration(self, question: Question) -> tuple[Model, float]:
        """The control's rate is unknown, and no one rate gives a bar that is safe at all others. Normal values do."""
        return (Gaussian(), 0.0) if question.controlled else (self, question.good_rate)


@dataclass(slots=True)
class _Memo:
    """The last exact score. With rare events, most arms of a round are alike."""

    a: float = 0.0
    b: float = 0.0
    level: float = 0.0
    score: float = 0.0


_memo = declare(_Memo)


@kernel
def _score(claim: Claim, sample: Evidence, control: Evidence) -> None:
    """The prior makes a few flawless observations look certain where the target is near 0 or 1. So a certificate rests
    on the exact binomial test, which is the same tail without the prior's share of a success."""
    distance, sample.size = contrast(claim, sample, control)
    n, level = math.floor(sample.size + 0.5), claim.rate + claim.margin
    good = math.floor(n * (distance + level) + 0.5)
    tested = claim.exact and claim.calibrated and good > n * level
    a, b = (float(good), n - good + 1.0) if tested else (good + level, n - good + 1 - level)
    sample.effect = distance / math.sqrt(claim.rate * (1 - claim.rate))
    if min(a, b) >= (2000 if claim.exact else 1):
        sample.score = saddlepoint_score(a, b, level)
        return
    memo = _memo(claim)
    if memo.a != a or memo.b != b or memo.level != level:
        memo.a, memo.b, memo.level, memo.score = a, b, level, exact_score(a, b, level)
    sample.score = memo.score


@kernel
def _score_lift(claim: Claim, sample: Evidence, control: Evidence) -> None:
    """The signed root of the likelihood ratio against the likeliest pair of rates that just meets the margin."""
    distance, sample.size = contrast(claim, sample, control)
    sample.score = sample.effect = 0.0
    if sample.size == 0:
        return
    factor = control_factor(claim, control)
    own_n, other_n = sample.weight**2 / sample.arm_noise, sample.weight**2 / sample.control_noise
    other = sample.control_sum / sample.weight + claim.rate
    mine = other + sample.gap_sum / sample.weight
    offset = mine - distance - factor * other  # at the margin, the arm's rate is factor * the control's + offset
    low, high = max(0.0, -offset / factor), min(1.0, (1 - offset) / factor)
    edge = 1e-3 * (high - low) / (own_n + other_n)
    low, high = low + max(edge, 1e-12 * high), high - max(edge, 1e-12 * high)
    null = max(low, min(high, other + distance * factor * own_n / (other_n + factor * factor * own_n)))
    for _ in range(0 if claim.margin == 0 else 30):  # Fisher scoring, kept inside a bracket
        rate = factor * null + offset
        own_info, other_info = factor * own_n / (rate * (1 - rate)), other_n / (null * (1 - null))
        slope, info = own_info * (mine - rate) + other_info * (other - null), factor * own_info + other_info
        if slope * slope < 1e-6 * info:
            break
        low, high = (null, high) if slope > 0 else (low, null)
        null = null + slope / info if low < null + slope / info < high else (low + high) / 2
    rate = factor * null + offset
    variance = rate * (1 - rate) / own_n + factor * factor * null * (1 - null) / other_n
    sample.effect = distance / math.sqrt(variance * sample.size)
    square = 2 * (own_n * divergence(mine, rate) + other_n * divergence(other, null))
    if distance > 0:
        square = min(square, distance * distance / variance)
    sample.score = math.copysign(math.sqrt(square * sample.size / (sample.size + 1)), distance)
