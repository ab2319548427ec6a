"""What a model provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from surearm.core.kernel import invoke, kernel
from surearm.core.state import Arms, Part, Run
from surearm.stats.moments import Summary


class Question(NamedTuple):
    """What a design asks, as far as a model needs to know."""

    target: float
    sign: float  # -1 for "below"
    controlled: bool
    relative: bool

    @property
    def origin(self) -> float:
        """The value that is 0 once oriented."""
        return 0.0 if self.controlled else self.target


@dataclass(frozen=True)
class Model(ABC):
    binary: ClassVar[bool] = False  # outcomes are 0 or 1

    @abstractmethod
    def settings(self, question: Question) -> dict[str, Any]:
        """Return the model's fields of `Run`, or refuse the question. Three of them are kernels:

        `score(run, arm, control)` sets the arm's `score`, `effect` and `size`;
        `pool(run, arms)` learns from all arms together;
        `judge(run, arms, i)` sets `run.winner_score` and returns the score that a certificate may rest on.
        """

    @abstractmethod
    def complete(self, summary: Summary, bad_tail: float) -> Summary:
        """Fill in the moments that a summary lacks, or refuse it. Skew of sign `bad_tail` favours a false verdict."""

    @abstractmethod
    def for_calibration(self, question: Question) -> tuple["Model", float]:
        """The model and the target, to be exceeded, that are calibrated in this one's place. A margin is set apart."""

    def parts(self, score: Part, pool: Part | None = None, judge: Part | None = None) -> dict[str, Any]:
        return {"score": score, "pool": pool or _no_pool, "judge": judge or judge_by_score}


@kernel
def _no_pool(run: Run, arms: Arms) -> None:
    pass


@kernel
def judge_by_score(run: Run, arms: Arms, i: int) -> float:
    arm = arms[i]
    fast = arm.score
    run.exact = True
    invoke(run.score, run, arm, arms[run.arms])
    run.exact = False
    run.winner_score, arm.score = arm.score, fast
    return run.winner_score
