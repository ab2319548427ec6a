"""Outcomes of 0 or 1."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from surearm.core.kernel import kernel
from surearm.core.lift import control_factor, lift
from surearm.core.state import Arm, Run
from surearm.errors import InputError
from surearm.models.base import Model, Question
from surearm.models.beta import divergence, exact_score, saddlepoint_score
from surearm.models.gaussian import Gaussian
from surearm.stats.moments import Summary


@dataclass(frozen=True)
class Bernoulli(Model):
    """Outcomes of 0 or 1. The prior, Beta(target, 1 - target), is centred on the target and worth one observation."""

    binary: ClassVar[bool] = True

    def settings(self, question: Question) -> dict[str, Any]:
        if question.controlled:
            if not question.relative and abs(question.target) >= 1:
                raise InputError(
                    f"a margin between rates lies between -1 and 1 (0.02 for 2 points), not {question.target:g}"
                )
            return {**self.parts(_score_lift), "rate": 0.0 if question.sign > 0 else 1.0}
        if not 0.0001 <= question.target <= 0.9999:
            raise InputError(f"with 0/1 outcomes the target is a rate from 0.0001 to 0.9999, not {question.target:g}")
        return {**self.parts(_score), "rate": _good_rate(question)}

    def complete(self, summary: Summary, bad_tail: float) -> Summary:
        successes = round(summary.n * summary.mean)
        if not 0 <= successes <= summary.n or abs(successes - summary.n * summary.mean) > 1e-3:
            raise InputError(f"a mean of {summary.mean:g} is no count of successes in {summary.n:,}; give successes")
        return Summary.of_successes(summary.n, successes)

    def for_calibration(self, question: Question) -> tuple[Model, float]:
        """The control's rate is unknown, and no one rate gives a bar that is safe at all others. Normal values do."""
        return (Gaussian(sigma=1), 0.0) if question.controlled else (self, _good_rate(question))


def _good_rate(question: Question) -> float:
    return question.target if question.sign > 0 else round(1 - question.target, 15)


@kernel
def _score(run: Run, arm: Arm, control: Arm) -> None:
    good = math.floor(arm.count * (arm.mean + run.rate) + 0.5)
    a, b = good + run.rate, arm.count - good + 1 - run.rate
    arm.size = arm.count
    arm.effect = arm.mean / math.sqrt(run.rate * (1 - run.rate))
    if min(a, b) >= (2000 if run.exact else 1):
        arm.score = saddlepoint_score(a, b, run.rate)
        return
    if run.memo_count != arm.count + 1 or run.memo_mean != good:  # with rare events, most arms of a round are alike
        run.memo_count, run.memo_mean, run.memo_score = arm.count + 1, good, exact_score(a, b, run.rate)
    arm.score = run.memo_score


@kernel
def _score_lift(run: Run, arm: Arm, control: Arm) -> None:
    """The signed root of the likelihood ratio against the likeliest pair of rates that just meets the margin."""
    distance, arm.size = lift(run, arm, control)
    arm.score = arm.effect = 0.0
    if arm.size == 0:
        return
    factor = control_factor(run, control)
    own_n, other_n = arm.weight**2 / arm.own2, arm.weight**2 / arm.other2
    other = arm.control_sum / arm.weight + run.rate
    own = other + arm.gap_sum / arm.weight
    offset = own - distance - factor * other  # at the margin, the arm's rate is factor * the control's + offset
    low, high = max(0.0, -offset / factor), min(1.0, (1 - offset) / factor)
    edge = 1e-3 * (high - low) / (own_n + other_n)
    low, high = low + edge, high - edge
    null = max(low, min(high, other + distance * factor * own_n / (other_n + factor * factor * own_n)))
    for _ in range(0 if run.margin == 0 else 30):  # Fisher scoring, kept inside a bracket
        rate = factor * null + offset
        own_info, other_info = factor * own_n / (rate * (1 - rate)), other_n / (null * (1 - null))
        slope, info = own_info * (own - rate) + other_info * (other - null), factor * own_info + other_info
        if slope * slope < 1e-6 * info:
            break
        low, high = (null, high) if slope > 0 else (low, null)
        null = null + slope / info if low < null + slope / info < high else (low + high) / 2
    rate = factor * null + offset
    variance = rate * (1 - rate) / own_n + factor * factor * null * (1 - null) / other_n
    arm.effect = distance / math.sqrt(variance * arm.size)
    square = 2 * (own_n * divergence(own, rate) + other_n * divergence(other, null))
    if distance > 0:
        square = min(square, distance * distance / variance)
    arm.score = math.copysign(math.sqrt(square * arm.size / (arm.size + 1)), distance)
