"""Bounds and intervals: the targets against which an arm's evidence would just do. So none can contradict a verdict."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager

from surearm.certificate.decide import bound_score, unplanned_bar
from surearm.certificate.evidence import earned_score, limit, margins, needed_score, to_spare
from surearm.certificate.judgement import Judgement, differences
from surearm.core.contrast import ROUNDING, resolution
from surearm.core.roots import crossing, falls_at
from surearm.core.state import Claim, Engine
from surearm.stats.intervals import Estimate
from surearm.stats.moments import Joint
from surearm.stats.quantiles import Z95

_WEIGHTS = ("weight", "arm_noise", "control_noise", "arm_skew", "control_skew")
_SUMS = ("count", "m2", "m3", "df", "gap_sum", "control_sum", "ties", "at_worst", *_WEIGHTS)
_MOST_GROWTH = 1e6


def found_or_endless(margin: float, claim: Claim) -> float:
    """The search for a relative margin ends where it takes the whole mean. Only a rate surely goes no further.

    Against a rate of 0, only rounding error ends it.
    """
    endless = abs(margin) > _MOST_GROWTH if claim.zero_one else margin == -1
    return math.copysign(math.inf, margin) if endless else margin


class Limits:
    """For one claim. Figures are in the units of its target."""

    def __init__(self, judgement: Judgement, m: int) -> None:
        self.judgement, self.engine, self.m = judgement, judgement.engine, m
        self.question, self.claim = judgement.design.questions[m], judgement.engine.claims[m]

    def score(self, i: int) -> float:
        """Above 0 the evidence that the arm meets the claim, and below 0 the evidence that it does not."""
        score = earned_score(self.engine, self.m, i)
        return score if score >= 0 else min(0.0, -earned_score(self.judgement.opposite, self.m, i))

    def interval(self, i: int, value: float, *, picked: bool = False) -> Estimate:
        """Around the observed `value`. Being picked flatters an arm, so the cautious end is then at least its bound."""
        cautious = self._limit(
            self.engine, i, max(min(Z95, self.engine.run.credible), self.bound_score()) if picked else Z95, bound=picked
        )
        ends = cautious, self._limit(self.judgement.opposite, i, Z95)
        sample, control = self.engine.evidence[self.claim.first + i], self.engine.evidence[self.claim.control]
        none = 4 * (ROUNDING if self.question.relative else resolution(self.claim, sample, control))
        apart = [value, *(end for end in ends if abs(end - value) > none)]
        return Estimate(value, min(apart), max(apart))

    def needed(self) -> float:
        """The score that the recommended arm needs for a certificate, as far as is known."""
        decision, bar = self.engine.decision, self.judgement.bar
        needed = needed_score(self.engine, self.m, self.engine.arms[decision.arm], bar or 0.0)
        return max(needed, decision.selection_bar) if bar is None and decision.false_rate else needed

    def bound_score(self) -> float:
        """The bar holds for targets at least as hard as the design's. Short of that, one that is free of the rule must
        be met too."""
        decision = self.engine.decision
        if self.judgement.passed and self.claim.binding:
            return bound_score(self.engine, decision.arm)
        dependent = self.engine.evidence[self.claim.first + decision.arm].dependence > 0
        needed = self.needed() if self.judgement.bar or self.engine.run.stop_early or dependent else 0.0
        return max(needed, decision.selection_bar, unplanned_bar(self.engine, decision.arm))

    def bound(self) -> float | None:
        """What the recommended arm is at least as good as."""
        sample = self.engine.evidence[self.claim.first + self.engine.decision.arm]
        if not sample.size or (self.claim.calibrated and sample.part_of_a_week):
            return None
        found = self._limit(self.engine, self.engine.decision.arm, self.bound_score(), bound=True)
        return found if math.isfinite(found) else None

    @contextmanager
    def _trying(self, engine: Engine, i: int) -> Iterator[None]:
        """Lets the evidence of the arm and the control be changed meanwhile."""
        rows = self.claim.first + i, self.claim.control
        kept = [engine.evidence[row] for row in rows]
        engine.evidence[rows[0]], engine.evidence[rows[1]] = map(copy.copy, kept)
        yield
        engine.evidence[rows[0]], engine.evidence[rows[1]] = kept

    def _limit(self, engine: Engine, i: int, z: float, bound: bool = False) -> float:
        """The target against which the arm would have the score `z`."""
        claim, question = engine.claims[self.m], self.question
        turn = claim.sign * question.sign  # -1 for the opposite claim
        if not (claim.paired and question.relative):
            margin = limit(engine, self.m, i, z, bound)
            margin = found_or_endless(margin, claim) if question.relative else margin
            return turn * margin if question.controlled else claim.origin + claim.sign * margin
        with self._trying(engine, i):
            sample, control = engine.evidence[claim.first + i], engine.evidence[claim.control]

            def refolded(pairs: Joint, margin: float) -> float:
                """A relative margin is part of each difference."""
                _, sample.mean, sample.m2, sample.m3 = differences(pairs, margin)
                return to_spare((engine, self.m, i, z, bound), 0.0)

            n, mean, m2, m3 = self.judgement.pairs[claim.first + i]
            pairs, steps = Joint(n, turn * mean, m2, turn * m3), margins(claim, sample, control, True)
            return turn * found_or_endless(falls_at(refolded, pairs, turn * question.target, *steps), claim)

    def at_best(self, i: int) -> float:
        """What an arm that fails the claim is at most as good as."""
        return self._limit(self.judgement.opposite, i, self.judgement.rejection_bar(i))

    def more_needed(self) -> float | None:
        """About how many more observations of the recommended arm would do, if they were like those so far."""
        return self._more(self.engine, self.engine.decision.arm, self.needed())

    def more_to_reject(self, i: int) -> float | None:
        return self._more(self.judgement.opposite, i, self.judgement.rejection_bar(i)) if self.claim.binding else None

    def _more(self, engine: Engine, i: int, needed: float) -> float | None:
        rows, evidence = (self.claim.first + i, self.claim.control), engine.evidence
        seen = [evidence[row] for row in rows]

        def shortfall(_: None, log_growth: float) -> float:
            for row, sample in zip(rows, seen, strict=True):
                for name in _SUMS:
                    setattr(evidence[row], name, getattr(sample, name) * math.exp(log_growth))
                evidence[row].count = round(evidence[row].count)
            return needed - earned_score(engine, self.m, i)

        with self._trying(engine, i):
            if seen[0].effect <= 0 or shortfall(None, math.log(_MOST_GROWTH)) > 0:
                return None
            if shortfall(None, 0.0) <= 0:
                return 0.0
            return math.expm1(crossing(shortfall, None, 0.0, math.log(_MOST_GROWTH))) * seen[0].count
