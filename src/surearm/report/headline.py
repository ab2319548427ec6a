"""The verdict in a sentence, and how good the arm is."""

import math

from surearm.metric import Metric
from surearm.models.base import Question
from surearm.report import race, scales
from surearm.report.designs import claim, metric_name, within_scale
from surearm.report.effects import all_claims, at_least, digits_width, effect, held_back
from surearm.report.findings import Findings
from surearm.report.phrases import date, listed, names
from surearm.report.spending import of_budget


def verdict(result: Findings) -> str:
    revised = "" if restates_routinely(result) else restated(result)
    return " ".join(filter(None, [_decision(result), _capped(result), _on_guardrails(result), revised]))


def _decision(result: Findings) -> str:
    design = result.design
    points = result.rates and design.control is not None  # a bare margin of 0.05 could be taken for a share
    if result.certified:
        return f"Certified: arm '{result.arm}' {claim(design, points)}."
    if result.decision == "rejected":
        return f"Rejected: {_rejection(result)}."
    if not result.done:
        if design.days:
            return f"Not certified yet: the experiment is running, at day {max(1, result.round)} of {design.days}."
        state = "spent" if design.costs else "observations in"
        return f"Not certified yet: the experiment is running, with {of_budget(design, result.spent)} {state}."
    if result.hopeless:
        spent = f"spending {of_budget(design, result.spent)}" if design.costs else f"{result.spent:,} observations"
        return f"Not certified: stopped after {spent}, because no arm is likely to pass."
    if design.rivalry and result.arm:
        return f"Not certified: arm '{result.arm}' leads, but it was not shown that it {claim(design, points)}."
    return f"Not certified: it was not shown that any arm {all_claims(design, points)}."


def _capped(result: Findings) -> str:
    return "" if result.design.metric.cap is None else f"That is for {metric_name(result.design.outcome)}."


def _rejection(result: Findings) -> str:
    design, best = result.design, result.at_best
    standing = [row for row in result.arms if row.arm != design.control and not row.dropped]
    who = f"'{standing[0].arm}'" if len(standing) == 1 else "every arm"
    broken = [metric_name(design.stated[m]) for m in sorted({row.fails or 0 for row in standing}) if m]
    if broken:
        either = "falls short or " if any(row.fails == 0 for row in standing) else ""
        return f"{who} {either}breaks the guardrail on {' or '.join(broken)}"
    if best is None or not math.isfinite(best):
        return f"{who} falls short" if standing else "every arm was dropped"
    question = design.outcome
    if not question.controlled:
        side, rounding = ("most", math.ceil) if question.sign > 0 else ("least", math.floor)
        target, limit = scales.level(question, result.rates).exact(design.target), effect(result, best, rounding)
        return f"{who} misses the target of {target}, with a {_mean(question)} of at {side} {limit}"
    if best >= 0:
        margin = scales.tested(question, result.rates).exact(design.target)
        return f"{who} misses the margin of {margin} over the control: at best it is {effect(result, best, math.ceil)}"
    scale = within_scale(design, result.rates)
    return f"{who} is worse than the control, by at least {scale.text(-best, digits_width(result, best), math.floor)}"


def _mean(question: Question) -> str:
    return "geometric mean" if question.metric.log else "mean"


def _on_guardrails(result: Findings) -> str:
    if result.certified and result.guardrails:
        return "The guardrail held." if len(result.guardrails) == 1 else "The guardrails held."
    obstacles = held_back(result)
    if not obstacles or result.decision == "rejected":
        return ""
    arms = list(dict.fromkeys(arm for arms in obstacles.values() for arm in arms))
    which = "guardrail on {} stands" if len(obstacles) == 1 else "guardrails on {} stand"
    return (
        f"{'The' if result.done else 'So far the'} {which.format(listed(list(obstacles)))} in the way of "
        f"{names(arms)}, which otherwise look{'s' if len(arms) == 1 else ''} good."
    )


def restates_routinely(result: Findings) -> bool:
    """In an online test, late conversions change earlier days as a matter of course."""
    return bool(result.design.days or result.design.user)


def restated(result: Findings) -> str:
    if not result.restated:
        return ""
    first, last, n = min(result.restated), max(result.restated), len(result.restated)
    which = f"{first} to {last}" if last - first + 1 == n > 2 else listed(list(map(str, result.restated)), 10)
    when = f" on {date(result.restated_at)}" if result.restated_at else ""
    word = ("day" if result.design.days else "round") + ("s" if n > 1 else "")
    return f"Restated{when}, with new figures for {word} {which}."


def upshot(result: Findings) -> str:
    """How good the certified arm is; and in a race that is not rejected, how far behind the best."""
    return "" if result.decision == "rejected" else f"{race.how_far_behind(result)} {_how_good(result)}".strip()


def _how_good(result: Findings) -> str:
    found, question = result.interval, result.design.outcome
    if not (result.certified and result.design.has_target) or found is None:
        return ""
    if scales.about_speed(question):
        bound = "" if result.bound is None else f", {at_least(result, result.bound)}"
        both_faster = found.value >= 0 and result.bound is not None and result.bound >= 0
        return f"It is {effect(result, found.value)}{bound.removesuffix(' faster' if both_faster else '')}."
    subject = f"Its {_mean(question)}" + (f" {metric_name(question)}" if question.metric != Metric() else "")
    if result.rates and question.metric != Metric():
        subject = f"Its rate of '{metric_name(question)}'"
    bound = "" if result.bound is None or found.low == found.high else f"{at_least(result, result.bound)}, and "
    return f"{subject} is {bound}{effect(result, found.value)} as observed."
