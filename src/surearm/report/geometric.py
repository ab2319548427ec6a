"""Findings about logarithms, as geometric means and their ratios."""

import math
from typing import Any

from surearm.design import Design
from surearm.models.base import Question
from surearm.report.findings import ArmResult, GuardrailResult
from surearm.stats.intervals import Estimate


def unscored(design: Design, found: dict[str, Any]) -> dict[str, Any]:
    """`found` has the fields of `Findings`."""
    found = found | {"guardrails": tuple(map(_guardrail, design.stated[1:], found.get("guardrails", ()), strict=False))}
    if not design.metric.log:
        return found
    outcome, rivalry = design.outcome, design.stated_rivalry
    base = next((row.mean for row in found["arms"] if row.arm == design.control), None)
    found["arms"] = tuple(_arm(outcome, row, math.exp(base or 0)) for row in found["arms"])
    found |= {name: _figure(outcome, found.get(name)) for name in ("bound", "at_best", "interval")}
    if rivalry and "gaps" in found:
        found["gaps"] = {arm: _figure(rivalry, gap) for arm, gap in found["gaps"].items()}
        found["behind"] = found["behind"] and -rivalry.unscored(-found["behind"])
    return found


def _figure(question: Question, found: Any) -> Any:
    if isinstance(found, Estimate):
        return Estimate(*map(question.unscored, (found.value, found.low, found.high)))
    return None if found is None else question.unscored(found)


def _arm(outcome: Question, row: ArmResult, base: float) -> ArmResult:
    level, share = outcome._replace(controlled=False), _figure(outcome, row.lift)
    return row._replace(
        **{name: _figure(level, getattr(row, name)) for name in ("mean", "low", "high")},
        lift=share and Estimate(base * share.value, base * share.low, base * share.high),
        relative_lift=share,
        interval=_figure(outcome, row.interval),
    )


def _guardrail(question: Question, found: GuardrailResult) -> GuardrailResult:
    mean = _figure(question._replace(controlled=False), found.mean)
    return found._replace(estimate=_figure(question, found.estimate), mean=mean)
