"""What there is to say of a race for the best arm, and of a search for the cheapest."""

import math

from surearm.display import counted
from surearm.report import scales
from surearm.report.designs import amount, superlative, within_scale
from surearm.report.findings import ArmResult, Findings
from surearm.report.phrases import NAMED, Facts, listed, mean_of, name, names
from surearm.report.scales import SPEED_UP, Scale, width_of


def gap_scale(result: Findings) -> Scale:
    return scales.tested(result.design.rivalry or result.design.question, result.rates)


def gap_name(result: Findings) -> str:
    return "time over the leader's" if gap_scale(result) is SPEED_UP else "behind the leader"


def how_far_behind(result: Findings) -> str:
    """Until the end, the bar allows for a look only where the experiment may stop early."""
    design, behind = result.design, result.behind
    if behind is None or not result.gaps or not (result.done or design.stop_early):
        return ""
    if not behind:
        return f"It is in fact the very {superlative(design)}." if design.within or not result.certified else ""
    subject = "It" if result.done else f"'{result.arm}'"
    size = within_scale(design, result.rates).text(behind, behind, math.ceil)
    return f"{subject} is at most {size} behind the {superlative(design)}."


def rivals(result: Findings) -> Facts:
    design, others = result.design, result.contenders[1:]
    out = sum(not row.dropped and row.arm != design.control for row in result.arms) - len(result.contenders)
    if not (others or out):
        return
    said = f"{names(others)} may yet be the {superlative(design)}." if others else "None."
    if out:
        said += f" {'The other' if others else 'All'} {out:,} are ruled out." if out > 1 else " One arm is ruled out."
    yield "Contenders", said


def next_without_a_lead(result: Findings) -> str:
    if result.design.within:
        return f"More data like these would not certify '{result.arm}': a rival is as far ahead on the data they share."
    return "Arms that are level cannot be told apart. Say how small a gap does not matter, with `within`."


def cells(result: Findings, row: ArmResult) -> dict[str, str]:
    level, mean = scales.level(result.design.question, result.rates), mean_of(row)
    standing = "in contention" if row.arm in result.contenders else "ruled out"
    if row.arm == result.arm:
        standing = "certified" if result.certified else "leads"
    return {
        "arm": name(result, row),
        "count": f"{row.n:,}",
        "rate" if result.rates else "mean": level.text(mean.value, width_of(mean)) if mean else "",
        f"{gap_name(result)} (95% interval)": gap_scale(result).interval(result.gaps.get(row.arm)),
        "standing": "" if row.dropped or row.arm == result.design.control else standing,
    }


def prices(result: Findings) -> Facts:
    design, doubts = result.design, result.contenders
    price = design.price(result.arm or "")
    said = f"At {amount(price)} an observation, '{result.arm}' is the cheapest arm shown to pass."
    cheaper = sum(design.price(arm) < price for arm in design.contenders)
    if cheaper and not doubts:
        said += f" The {counted(cheaper, 'cheaper arm')} fell short." if cheaper > 1 else " The cheaper arm fell short."
    yield "Price", said
    if doubts:
        priced = listed([f"'{arm}' (at {amount(design.price(arm))})" for arm in doubts], NAMED + 1)
        are = "cost less, and are" if len(doubts) > 1 else "costs less, and is"
        yield "Doubt", f"{priced} {are} too close to call: neither shown to pass nor ruled out."
