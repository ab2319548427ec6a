"""What a model provides."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from surearm.core.kernel import invoke, kernel
from surearm.core.state import Claim, Evidence, Part
from surearm.metric import Metric
from surearm.stats.moments import Summary


class Question(NamedTuple):
    """What a design asks of one metric: of its outcome, or of a guardrail."""

    metric: Metric
    model: Model  # the one that scores it
    binary: bool  # its values are 0 or 1
    target: float
    sign: float  # -1 for "below"
    controlled: bool
    relative: bool
    paired: bool  # with the control, item by item
    binding: bool = True  # False for an outcome without a target

    @property
    def scored(self) -> Question:
        """The question about the logarithms, for a geometric mean."""
        if not self.metric.log:
            return self
        target = self.sign * math.log1p(self.sign * self.target) if self.controlled else math.log(self.target or 1)
        return self._replace(target=target, relative=False)

    def unscored(self, figure: float) -> float:
        """Undo `scored`, for a mean or a lift."""
        if not self.metric.log:
            return figure
        power = min(self.sign * figure if self.controlled else figure, 700.0)
        return self.sign * math.expm1(power) if self.controlled else math.exp(power)

    @property
    def origin(self) -> float:
        """The value that is 0 once oriented."""
        return 0.0 if self.controlled else self.target

    @property
    def may_be_binary(self) -> bool:
        """Whether values of 0 and 1 would be taken for rates, though the model does not say so."""
        learnt = not self.model.binary and getattr(self.model, "sigma", 0) is None and not self.metric.derived
        return learnt and not self.metric.log and (self.controlled or 0 < self.target < 1 or not self.binding)

    @property
    def good_rate(self) -> float:
        """With 0/1 outcomes, what turns an oriented mean into the rate of the good outcome."""
        return self.origin if self.sign > 0 else round(1 - self.origin, 15)


@dataclass(frozen=True)
class Model(ABC):
    binary: ClassVar[bool] = False  # outcomes are 0 or 1

    @abstractmethod
    def settings(self, question: Question) -> dict[str, Any]:
        """Return the model's fields of `Claim`, or refuse the question. Three of them are kernels:

        `score(claim, own, control)` sets the evidence's `score`, `effect` and `size`;
        `pool(claim, evidence)` learns from all arms together;
        `judge(claim, evidence, row)` sets `claim.judged` and returns the score that a certificate may rest on.
        """

    @abstractmethod
    def complete(self, summary: Summary, bad_tail: float) -> Summary:
        """Fill in the moments that a summary lacks, or refuse it. Skew of sign `bad_tail` favours a false verdict."""

    @abstractmethod
    def for_calibration(self, question: Question) -> tuple[Model, float]:
        """The model and the target, to be exceeded, that are calibrated in this one's place. A margin is set apart."""

    @property
    def version(self) -> int:
        """Of the scores. Raise it when they change, and stored bars are calibrated again."""
        return 1

    def parts(self, score: Part, pool: Part | None = None, judge: Part | None = None) -> dict[str, Any]:
        return {"score": score, "pool": pool or _no_pool, "judge": judge or judge_by_score}


@kernel
def _no_pool(claim: Claim, evidence: list[Evidence]) -> None:
    pass


@kernel
def judge_by_score(claim: Claim, evidence: list[Evidence], row: int) -> float:
    """The exact score against the claim's margin as it now is. The arm's reading stays as rules know it."""
    sample = evidence[row]
    reading, claim.exact = (sample.score, sample.effect, sample.size), True
    invoke(claim.score, claim, sample, evidence[claim.control])
    claim.judged, claim.exact = sample.score, False
    sample.score, sample.effect, sample.size = reading
    return claim.judged
