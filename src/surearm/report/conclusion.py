"""Puts figures on a judgement: for each arm, and for the recommended one."""

import math
from typing import Any

from surearm.certificate.estimates import Estimates
from surearm.certificate.goals import goal_of
from surearm.certificate.judgement import Judgement
from surearm.certificate.limits import Limits
from surearm.report import geometric
from surearm.report.findings import ArmResult, GuardrailResult
from surearm.stats.intervals import Estimate

_UNEVEN = 1.2  # the ratio of two arms' counts from which a split is not even
_FORETOLD = 100  # the most open arms for which a rejection is forecast


class Conclusion:
    def __init__(self, judgement: Judgement) -> None:
        self.judgement, self.design, self.engine = judgement, judgement.design, judgement.engine
        self.run, self.decision = judgement.engine.run, judgement.engine.decision
        self.limits = [Limits(judgement, m) for m in range(self.run.claims)]
        self.estimates = [Estimates(judgement, m) for m in range(self.run.claims)]

    def findings(self) -> dict[str, Any]:
        """The fields of `Findings` that follow from the evidence."""
        judgement, decision, names = self.judgement, self.decision, self.design.contenders
        found = {
            "design": self.design,
            "arm": names[decision.arm] if decision.arm >= 0 else None,
            "score": decision.score,
            "posterior_success": decision.arm >= 0 and decision.score >= self.run.credible,
            "certified": bool(judgement.passed),
            "decision": judgement.outcome,
            "reason": judgement.reason,
            "passed": tuple(names[i] for i in judgement.passed),
            "evidence": decision.evidence,
            "bar": judgement.bar,
            "done": judgement.finished,
            "arms": tuple(self._arm(name, i) for name, i in self.design.rows.items()),
            "rates": self.engine.claims[0].zero_one and (decision.arm >= 0 or self.design.model.binary),
            **(self._recommended() if decision.arm >= 0 else {}),
            **({} if judgement.passed else self._rejection()),
        }
        return geometric.unscored(self.design, found)

    def _rejection(self) -> dict[str, Any]:
        judgement, outcome = self.judgement, self.design.question
        failed = {i: judgement.failed[i] for i in judgement.standing}
        if judgement.outcome == "rejected":
            best = max if outcome.controlled or outcome.sign > 0 else min
            return {"at_best": best(map(self.limits[0].at_best, failed)) if set(failed.values()) == {0} else None}
        left = [i for i, m in failed.items() if m < 0]
        if not 0 < len(left) <= _FORETOLD:
            return {}
        more = [min(filter(None, (each.more_to_reject(i) for each in self.limits)), default=math.inf) for i in left]
        return {"more_to_reject": math.ceil(sum(more))} if sum(more) < math.inf else {}

    def _interval(self, m: int, i: int, *, picked: bool = False) -> Estimate | None:
        """Of the figure that the claim is about."""
        question, estimates = self.design.questions[m], self.estimates[m]
        seen = estimates.lifts(i)[question.relative] if question.controlled else estimates.mean(i)
        sample = estimates.evidence[i]
        if not (seen and sample.size):
            return None
        if sample.count == 1 and not (question.binary or estimates.sigma):  # one value has no spread to go by
            return Estimate.around(seen.value, 0.0)
        over_the_week = sample.weight and not question.controlled
        value = question.origin + question.sign * sample.gap_sum / sample.weight if over_the_week else seen.value
        return self.limits[m].interval(i, value, picked=picked)

    def plain_rows(self) -> dict[str, ArmResult]:
        """Each arm's count, mean and lifts."""
        rows = [self._plain(name, i) for name, i in self.design.rows.items()]
        return {row.arm: row for row in geometric.unscored(self.design, {"arms": rows})["arms"]}

    def _is_judged(self, i: int) -> bool:
        return i < self.run.arms and self.engine.evidence[i].size > 0

    def _plain(self, name: str, i: int) -> ArmResult:
        mean = self.estimates[0].mean(i)
        row = ArmResult(name, self.engine.arms[i].count, dropped=self.engine.evidence[i].excluded)
        if mean:
            row = row._replace(mean=mean.value)
        if mean and mean.low < mean.high:
            row = row._replace(low=mean.low, high=mean.high)
        lift, relative = self.estimates[0].lifts(i) if self._is_judged(i) else (None, None)
        return row._replace(lift=lift, relative_lift=relative)

    def _arm(self, name: str, i: int) -> ArmResult:
        row = self._plain(name, i)
        if not self._is_judged(i):
            return row
        score = min((limits.score(i) for limits in self.limits if limits.claim.binding), default=None)
        row = row._replace(part_of_a_week=self.engine.evidence[i].part_of_a_week and self.engine.claims[0].calibrated)
        row = row._replace(fails=m if (m := self.judgement.failed[i]) >= 0 else None)
        return row._replace(score=score, interval=self._interval(0, i))

    def _recommended(self) -> dict[str, Any]:
        passed, i, outcome = bool(self.judgement.passed), self.decision.arm, self.limits[0]
        holds = [passed or not limits.claim.binding or limits.score(i) > limits.needed() for limits in self.limits]
        more = [0 if held else limits.more_needed() for held, limits in zip(holds, self.limits, strict=True)]
        own = findings(self.judgement) if (findings := goal_of(self.design).findings) else {}
        more.append(own.pop("more_needed", 0))
        return own | {
            "bound": outcome.bound(),
            "interval": self._interval(0, i, picked=True),
            "outcome_holds": holds[0],
            "guardrails": tuple(self._guardrail(m, holds[m]) for m in range(1, self.run.claims)),
            "more_needed": None if passed or None in more else math.ceil(max(filter(None, more), default=0)),
            "even_split": self._even_split() if passed and self.design.goal == "any" else None,
        }

    def _beyond_chance(self) -> float:
        """Posterior success, and the bound on the best of so many chance scores."""
        return max(self.run.credible, self.decision.selection_bar)

    def _guardrail(self, m: int, holds: bool) -> GuardrailResult:
        i, good = self.decision.arm, self._beyond_chance()
        rows = zip(self.design.contenders, self.engine.evidence, self.estimates[m].evidence, strict=False)
        blocks = [
            name
            for name, outcome, sample in rows
            if outcome.score >= good
            and self.design.goal != "best"
            and sample.score < self.run.credible
            and not sample.excluded
        ]
        mean, rates = self.estimates[m].mean(i), self.engine.claims[m].zero_one
        figures = (
            self._interval(m, i),
            holds,
            mean.value if mean else None,
            self.limits[m].score(i),
            rates,
            tuple(blocks),
        )
        return GuardrailResult(self.design.guardrails[m - 1], *figures)

    def _even_split(self) -> float | None:
        """The spend at which the certified arm's observed effect would just pass under the rule `uniform`.

        A score grows with the root of its size.
        """
        design, (run, arms, claims, evidence, decision, _) = self.design, self.engine
        counts = [arms[i].count for i in range(run.arms) if not evidence[i].excluded]
        if design.rule == "uniform" or max(counts) <= _UNEVEN * min(counts) + 1:
            return None
        control, each = 1.0 if design.items else math.sqrt(run.arms), 2.0  # its count, in counts of another arm
        for claim, limits in zip(claims, self.limits, strict=True):
            growth = (self._beyond_chance() / limits.score(decision.arm)) ** 2
            each = max(each, evidence[claim.first + decision.arm].size * growth * (1 + claim.within_rounds / control))
        prices = (design.price(arm) * (control if arm == design.control else 1) for arm in design.arms)
        spend = math.ceil(each) * math.fsum(prices)
        return spend if design.costs else math.ceil(spend)
