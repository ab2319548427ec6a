"""The figures behind a verdict. `wording` and `charts` show them, and `Result` is what users get."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from surearm.design import Design, Guardrail
from surearm.models.base import Question
from surearm.stats.intervals import Estimate
from surearm.stats.quantiles import chance


class ArmResult(NamedTuple):
    """One arm. No figure here allows for selection.

    low, high, lift, relative_lift: the textbook's 95% intervals.
    interval: for the figure that the target is about, the targets that the arm's evidence leaves open at 95%.
    """

    arm: str
    n: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    score: float | None = None
    lift: Estimate | None = None  # over the control within rounds, reversed for "below"
    relative_lift: Estimate | None = None
    dropped: bool = False
    interval: Estimate | None = None
    part_of_a_week: bool = False  # so its figures say nothing of the other weekdays
    fails: int | None = None  # what it is shown to fall short on: 0 for the outcome, 1 for the first guardrail

    @property
    def probability(self) -> float | None:
        return None if self.score is None else chance(self.score)


class GuardrailResult(NamedTuple):
    """One guardrail, for the recommended arm.

    estimate: its mean, or with a control its lift, with a 95% interval.
    holds: whether it is shown to hold, as surely as a certificate needs.
    blocks: the arms that look better on the outcome than chance would make them, and are not shown to keep to this.
    """

    guardrail: Guardrail
    estimate: Estimate | None
    holds: bool
    mean: float | None
    score: float | None
    rates: bool
    blocks: tuple[str, ...]

    @property
    def metric(self) -> str:
        return self.guardrail.metric.name

    def to_dict(self) -> dict[str, Any]:
        estimate, probability = self.estimate and self.estimate.to_dict(), self.score and chance(self.score)
        names = ("metric", "holds", "mean")
        return {**{name: getattr(self, name) for name in names}, "estimate": estimate, "probability": probability}


class Breakdown(NamedTuple):
    """A further metric, or the outcome in one segment. worse: the recommended arm is clearly so in this segment."""

    name: str
    question: Question
    rates: bool
    rows: Mapping[str, ArmResult]
    worse: bool


class Point(NamedTuple):
    """The state after a round: the counts and scores of the arms that got data since the point before."""

    round: int
    spent: int
    counts: dict[str, int]
    scores: dict[str, float]
    means: Mapping[str, float] = frozendict()  # oriented; in a race, less the leader's


@dataclass(frozen=True, repr=False)
class Findings:
    """
    arm: the recommended arm: of those that pass, the one with the best bound; else the leader. None without data.
    posterior_success: the paper's event, `probability` >= 1 - delta. It is no error rate.
    certified: the verdict to act on: posterior success, and `evidence` above the calibrated `bar`, once `done`.
    decision: "certified"; "rejected", where every arm is shown to fall short or to break a guardrail; or "undecided".
    reason: "certified", "running", or the first condition that the arm fails (see `certificate.decide`).
    hopeless: the experiment stopped early on a rejection, or because no arm was likely to pass.
    passed: every arm that earns a certificate, the recommended one first.
    bound: the recommended arm's mean, or its lift, is at least this good; selection and stopping are allowed for.
    interval: its mean or lift with an interval that allows for them too. Both are fractions where `relative` is set.
    outcome_holds: the outcome alone is shown to beat its target, whatever the guardrails say.
    more_needed: about how many more observations of it would earn a certificate, if they were like those so far.
    more_to_reject: about how many more observations, over all arms, would earn a rejection likewise.
    at_best: where every arm is shown to fall short on the outcome, no mean or lift is better than this.
    even_split: with a certificate, about what an even split would have spent on it; None if the split was even.
    behind: for "best", certified or not: the recommended arm is at most this far behind the best, as for `within`.
    contenders: for "best", the arms not ruled out as the best; for "cheapest", the cheaper ones not ruled out.
    gaps: for "best", how far each other arm is behind the recommended one, with its 95% interval.
    by_metric, by_segment: for `also` and `by`, each arm's count, mean and lifts.
    rates: the outcomes are 0 or 1.
    dates: what the tables called the rounds. restated: the rounds whose figures were replaced.
    """

    design: Design
    arm: str | None
    score: float
    posterior_success: bool
    certified: bool
    decision: str
    reason: str
    evidence: float
    bar: float | None
    done: bool
    hopeless: bool
    spent: float
    round: int
    owed: dict[str, int]
    arms: tuple[ArmResult, ...]
    history: tuple[Point, ...]
    warnings: tuple[str, ...]
    passed: tuple[str, ...] = ()
    bound: float | None = None
    interval: Estimate | None = None
    outcome_holds: bool = False
    guardrails: tuple[GuardrailResult, ...] = ()
    more_needed: int | None = None
    more_to_reject: int | None = None
    at_best: float | None = None
    even_split: float | None = None
    behind: float | None = None
    contenders: tuple[str, ...] = ()
    gaps: Mapping[str, Estimate] = frozendict()
    by_metric: tuple[Breakdown, ...] = ()
    by_segment: tuple[Breakdown, ...] = ()
    rates: bool = False
    started: datetime | None = None
    updated: datetime | None = None
    dates: tuple[str, ...] = ()
    joined: tuple[str, ...] = ()  # the arms that were added after the start
    restated: tuple[int, ...] = ()
    restated_at: datetime | None = None

    @property
    def probability(self) -> float:
        """The posterior probability that the recommended arm beats the target."""
        return chance(self.score)

    @cached_property
    def counts(self) -> dict[str, int]:
        return {row.arm: row.n for row in self.arms}

    @cached_property
    def means(self) -> dict[str, float | None]:
        """Observed means; None for an arm without data."""
        return {row.arm: row.mean for row in self.arms}

    @cached_property
    def ranked(self) -> list[ArmResult]:
        """The recommended arm, the control, and then the others by score, or in a race by their gap."""
        first = {self.design.control: 1, self.arm: 0}

        def place(row: ArmResult) -> tuple[int, bool, bool, float]:
            score = -self.gaps[row.arm].value if row.arm in self.gaps else None if self.gaps else row.score
            return first.get(row.arm, 2), row.dropped, score is None, -(score or 0)

        return sorted(self.arms, key=place)

    @property
    def control(self) -> ArmResult | None:
        return next((row for row in self.ranked[:2] if row.arm == self.design.control), None)

    @property
    def fixed_split(self) -> bool:
        """Whether the data were already in, as for `analyze`, so that budgets and rules mean nothing."""
        return self.design.budget is None

    @property
    def lift(self) -> Estimate | None:
        """The recommended arm's lift over the control, with its 95% interval."""
        return None if self.arm is None else self.ranked[0].lift

    @property
    def relative_lift(self) -> Estimate | None:
        """The same, as a fraction of the control's mean."""
        return None if self.arm is None else self.ranked[0].relative_lift
