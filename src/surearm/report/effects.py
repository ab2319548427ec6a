"""An arm's figures as they read against the target."""

import math

from surearm.design import Design
from surearm.metric import Metric
from surearm.models.base import Question
from surearm.report import scales
from surearm.report.designs import claim, metric_name
from surearm.report.findings import ArmResult, Findings
from surearm.report.phrases import mean_of
from surearm.report.scales import PERCENT, SPEED_UP, Rounding, width_of
from surearm.stats.intervals import Estimate


def effect(result: Findings, value: float, rounding: Rounding | None = None) -> str:
    """A mean, or a lift as a change from the control."""
    question, scale = result.design.outcome, scales.tested(result.design.outcome, result.rates)
    width = digits_width(result, value if rounding else None)
    if not question.controlled:
        return scale.text(value, width, rounding)
    if value < 0 and rounding:
        rounding = math.floor if rounding is math.ceil else math.ceil
    if scale is SPEED_UP:
        if value < 0:
            return f"{scale.text(value / (value - 1), width, rounding)} slower"
        return f"{scale.text(value, width, rounding) if value < 1 else 'far'} faster"
    size = scale.text(abs(value), width, rounding)
    if not rounding and (base := _control_level(result)):  # a limit over an observed mean would be no limit
        other, factor = (scales.difference(question, result.rates), base) if question.relative else (PERCENT, 1 / base)
        size += f" ({other.text(abs(value) * factor, width * factor, rounding)})"
    return f"{size} {'higher' if (value >= 0) == (question.sign > 0) else 'lower'}"


def digits_width(result: Findings, limit: float | None) -> float:
    """What sets a figure's digits. A limit gets those that tell it from the target."""
    width = width_of(result.interval) if result.interval else 0.0
    return width if limit is None else min(width, max(width / 10, abs(limit - result.design.target)))


def _control_level(result: Findings) -> float | None:
    """The control's mean where the leader was compared with it, if that is surely positive."""
    lift, share, control = result.lift, result.relative_lift, result.control and mean_of(result.control)
    if not (lift and share and control) or control.low <= 0:
        return None
    return abs(lift.value / share.value) if share.value else control.value


def at_least(result: Findings, bound: float) -> str:
    question = result.design.outcome
    if question.controlled:
        return f"at {'least' if bound >= 0 else 'most'} {effect(result, bound, math.floor)}"
    if question.sign > 0:
        return f"at least {effect(result, bound, math.floor)}"
    return f"at most {effect(result, bound, math.ceil)}"


def oriented(question: Question, found: Estimate) -> Estimate:
    """As a distance beyond the target, so that more is better."""
    side = 1 if question.controlled else question.sign
    value, *ends = (side * (each - question.target) for each in (found.value, found.low, found.high))
    return Estimate(value, *sorted(ends))


def leads(result: Findings) -> bool:
    """Whether the recommended arm is ahead of anything: of the target, or in a race of its rivals."""
    question, found = result.design.outcome, result.interval
    ahead = found is not None and (not question.binding or oriented(question, found).value > 0)
    return ahead and result.ranked[0].fails is None


def tested(result: Findings, row: ArmResult) -> Estimate | None:
    """The arm's figure that the target is about. The recommended arm's allows for selection."""
    return result.interval if row.arm == result.arm else row.interval


def tested_name(design: Design) -> str:
    if design.control is None:
        return "mean" + (f" {metric_name(design.outcome)}" if design.metric != Metric() else "")
    if scales.about_speed(design.outcome):
        return "speed-up over the control"
    return "lift over the control" if design.direction == "above" else "reduction from the control"


def held_back(result: Findings) -> dict[str, list[str]]:
    """By guardrail, the arms that look good on the outcome and are not shown to keep to it."""

    def looks_good(question: Question, found: Estimate | None) -> bool:
        return found is not None and oriented(question, found).value > 0

    held: dict[str, list[str]] = {}
    ahead = looks_good(result.design.outcome, result.interval)
    for each, question in zip(result.guardrails, result.design.stated[1:], strict=False):
        leader = not each.holds and (result.outcome_holds or (ahead and not looks_good(question, each.estimate)))
        if arms := [result.arm, *each.blocks] if leader and result.arm else list(each.blocks):
            held.setdefault(metric_name(question), []).extend(arms)
    return held


def all_claims(design: Design, rates: bool = False) -> str:
    guardrails = 0 if design.rivalry else len(design.guardrails)
    return claim(design, rates) + (
        f" and keeps to the guardrail{'s' if guardrails > 1 else ''}" if guardrails > 0 else ""
    )
