"""Bounds and intervals: the targets against which an arm's evidence would just do. So none can contradict a verdict."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from surearm.certificate.evidence import earned_score, needed_score
from surearm.certificate.judgement import Judgement
from surearm.core.contrast import contrast
from surearm.core.roots import crossing, falls_at
from surearm.core.state import Engine
from surearm.stats.intervals import Estimate
from surearm.stats.quantiles import Z95, score_beyond, sidak

_WEIGHTS = ("weight", "arm_noise", "control_noise", "arm_skew", "control_skew")
_SUMS = ("count", "m2", "m3", "df", "gap_sum", "control_sum", "votes", *_WEIGHTS)
_MOST_GROWTH = 1e6


class Limits:
    """For one claim. Figures are in the units of its target."""

    def __init__(self, judgement: Judgement, m: int) -> None:
        self.judgement, self.engine, self.m = judgement, judgement.engine, m
        self.question, self.claim = judgement.design.questions[m], judgement.engine.claims[m]

    def score(self, i: int) -> float:
        """Above 0 the evidence that the arm meets the claim, and below 0 the evidence that it does not."""
        score = earned_score(self.engine, self.m, i)
        return score if score >= 0 else min(0.0, -earned_score(self.judgement.opposite, self.m, i))

    def interval(self, i: int, value: float, z: float = Z95) -> Estimate:
        """Around the observed `value`. Only the cautious end is held to `z`."""
        ends = self._limit(self.engine, i, z), self._limit(self.judgement.opposite, i, Z95)
        return Estimate(value, min(value, *ends), max(value, *ends))

    def needed(self) -> float:
        """The score that the recommended arm needs for a certificate, as far as is known."""
        decision, bar = self.engine.decision, self.judgement.bar
        needed = needed_score(self.engine, self.m, self.engine.arms[decision.arm], bar or 0.0)
        return max(needed, self._selection()) if bar is None and decision.false_rate else needed

    def _selection(self) -> float:
        """The largest of so many chance scores exceeds this at the false rate, whatever the rule."""
        return score_beyond(sidak(self.engine.decision.false_rate or 0.05, self.engine.run.arms))

    def bound_score(self) -> float:
        """The score at which the recommended arm's bound is set.

        The bar holds for targets at least as hard as the design's. Short of that, the rule has treated all arms as bad
        ones, and one that is free of the rule must be met too. Where the bar is 0, that one alone will do.
        """
        if not self.judgement.passed:
            return max(self._selection(), self.needed() if self.judgement.bar or self.engine.run.stop_early else 0.0)
        return (
            self.needed() if self.judgement.bar or self.engine.run.stop_early else min(self.needed(), self._selection())
        )

    def bound(self) -> float | None:
        """What the recommended arm is at least as good as."""
        found = self._limit(self.engine, self.engine.decision.arm, self.bound_score())
        return found if math.isfinite(found) else None

    @contextmanager
    def _trying(self, engine: Engine, i: int) -> Iterator[None]:
        """Lets the claim's margin and the evidence of the arm and the control be changed meanwhile."""
        claim, evidence = engine.claims[self.m], engine.evidence
        rows = claim.first + i, claim.control
        margin, kept = claim.margin, [evidence[row] for row in rows]
        for row in rows:
            evidence[row] = copy.copy(evidence[row])
        yield
        claim.margin, evidence[rows[0]], evidence[rows[1]] = margin, *kept

    def _limit(self, engine: Engine, i: int, z: float) -> float:
        """The target against which the arm would have the score `z`."""
        claim, question = engine.claims[self.m], self.question
        turn = claim.sign * question.sign  # -1 for the opposite claim
        pairs = self.judgement.pairs.get(claim.first + i) if question.relative else None
        with self._trying(engine, i):
            sample, control = engine.evidence[claim.first + i], engine.evidence[claim.control]

            def to_spare(_: None, margin: float) -> float:
                if pairs is None:
                    claim.margin = margin
                else:  # a relative margin is part of each difference
                    factor = 1 + margin * math.copysign(1.0, control.mean)
                    sample.mean, sample.m2, sample.m3 = pairs.combined(turn * np.array([1, -factor]))[1:]
                return earned_score(engine, self.m, i) - z

            distance, size = contrast(claim, sample, control)
            step = abs(distance) + 3 * math.sqrt((sample.m2 + control.m2) / (sample.df + control.df + 1) / size)
            step, least, most = step or abs(sample.mean) or 1.0, -math.inf, math.inf
            if question.relative:  # the control's factor stays positive
                step = min(1.0, step / (abs(control.mean) or step))
                least, most = (-1, math.inf) if math.copysign(1, control.mean) > 0 else (-math.inf, 1)
            elif self.question.model.binary or (claim.zero_one and not question.metric.derived):
                least, most = (-1, 1) if question.controlled else (-claim.rate, 1 - claim.rate)
            start = turn * question.target if question.controlled else 0.0
            margin = falls_at(to_spare, None, start, step, least, most)
        return turn * margin if question.controlled else claim.origin + claim.sign * margin

    def more_needed(self) -> float | None:
        """About how many more observations of the recommended arm would do, if they were like those so far."""
        i, needed, evidence = self.engine.decision.arm, self.needed(), self.engine.evidence
        rows = self.claim.first + i, self.claim.control
        seen = [evidence[row] for row in rows]

        def shortfall(_: None, log_growth: float) -> float:
            for row, sample in zip(rows, seen, strict=True):
                for name in _SUMS:
                    setattr(evidence[row], name, getattr(sample, name) * math.exp(log_growth))
                evidence[row].count = round(evidence[row].count)
            return needed - earned_score(self.engine, self.m, i)

        with self._trying(self.engine, i):
            if seen[0].effect <= 0 or shortfall(None, math.log(_MOST_GROWTH)) > 0:
                return None
            if shortfall(None, 0.0) <= 0:
                return 0.0
            return math.expm1(crossing(shortfall, None, 0.0, math.log(_MOST_GROWTH))) * seen[0].count
