"""What there is to say of a race for the best arm, and of a search for the cheapest."""

import math

from surearm.display import counted
from surearm.report import scales
from surearm.report.designs import amount, superlative, within_scale
from surearm.report.findings import ArmResult, Findings
from surearm.report.phrases import NAMED, Facts, listed, mean_of, name, names
from surearm.report.scales import SPEED_UP, Scale, width_of


def gap_scale(result: Findings) -> Scale:
    return scales.tested(result.design.stated_rivalry or result.design.outcome, result.rates)


def gap_name(result: Findings) -> str:
    if gap_scale(result) is SPEED_UP:
        return "time over the leader's"
    return "the leader's lead" if result.design.in_fractions else "behind the leader"


def how_far_behind(result: Findings) -> str:
    """Until the end, the bar allows for a look only where the experiment may stop early."""
    design, behind = result.design, result.behind
    if behind is None or not result.gaps or not (result.done or design.stop_early):
        return ""
    subject = "It" if result.certified else f"'{result.arm}'"
    aside = ", dropped arms aside" if any(row.dropped for row in result.arms) else ""
    if behind:
        size = within_scale(design, result.rates).text(behind, behind, math.ceil)
        return f"{subject} is at most {size} behind the {superlative(design)}{aside}."
    if not result.certified:
        return f"No rival{' that keeps to the guardrails' if design.guardrails else ''} is ahead of {subject}{aside}."
    return f"No other arm is ahead of it{aside}." if design.within or aside else ""


def rivals(result: Findings) -> Facts:
    design, others = result.design, result.contenders[1:]
    out = sum(not row.dropped and row.arm != design.control for row in result.arms) - len(result.contenders)
    if not (others or out):
        return
    said = f"{names(others)} may yet be the {superlative(design)}." if others else "None."
    if out:
        said += f" {counted(out, 'arm')} {'are' if out > 1 else 'is'} ruled out."
    yield "Contenders", said


def next_without_a_lead(result: Findings) -> str:
    if apart := [arm for arm in result.contenders[1:] if arm not in result.gaps]:
        shared = "on the same items" if result.design.items else "in the same rounds"
        return f"Measure {names(apart)} beside '{result.arm}', {shared}."
    if result.design.weekly and all(gap.value > -result.design.within for gap in result.gaps.values()):
        return f"Each contender must be measured beside '{result.arm}' on every day of the week."
    if result.design.within:
        return (
            f"More data like these would not certify '{result.arm}': a rival is too far ahead on the data they share."
        )
    return "Arms that are level cannot be told apart. Say how small a gap does not matter, with `within`."


def cells(result: Findings, row: ArmResult) -> dict[str, str]:
    level, mean = scales.level(result.design.outcome, result.rates), mean_of(row)
    standing = "in contention" if row.arm in result.contenders else "ruled out"
    if row.arm == result.arm:
        standing = "certified" if result.certified else "leads"
    return {
        "arm": name(result, row),
        "count": f"{row.n:,}",
        "rate" if result.rates else "mean": level.text(mean.value, width_of(mean)) if mean else "",
        f"{gap_name(result)} (95% interval)": gap_scale(result).interval(result.gaps.get(row.arm)),
        "standing": ""
        if row.dropped or not row.n or result.arm is None or row.arm == result.design.control
        else standing,
    }


def prices(result: Findings) -> Facts:
    design, doubts = result.design, result.contenders
    price = design.price(result.arm or "")
    said = f"At {amount(design, price)} an observation, '{result.arm}' is the cheapest arm shown to pass"
    said += ", dropped arms aside." if any(row.dropped for row in result.arms) else "."
    cheaper = sum(design.price(row.arm) < price and not row.dropped for row in result.arms if row.arm != design.control)
    if cheaper and not doubts:
        said += f" The {counted(cheaper, 'cheaper arm')} fell short." if cheaper > 1 else " The cheaper arm fell short."
    yield "Price", said
    if doubts:
        priced = listed([f"'{arm}' (at {amount(design, design.price(arm))})" for arm in doubts], NAMED + 1)
        are = "cost less, and are" if len(doubts) > 1 else "costs less, and is"
        yield "Doubt", f"{priced} {are} neither shown to pass nor ruled out."
