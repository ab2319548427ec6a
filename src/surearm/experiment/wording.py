"""A result in plain words."""

import math

from surearm.design import Design
from surearm.display import paragraph, table
from surearm.experiment.result import ArmResult, Result

_SHOWN = 10


def claim(design: Design) -> str:
    """What a certificate says of an arm."""
    if design.control is None:
        return f"has a mean {design.direction} {design.target:.12g}"
    size = f"{100 * abs(design.target):.6g}%" if design.relative else f"{abs(design.target):.12g}"
    control = f"the control '{design.control}'"
    if design.target < 0:
        return f"is less than {size} worse than {control}"
    return f"is {design.direction} {control}" + (f" by more than {size}" if design.target else "")


def percent(chance: float) -> str:
    """Never rounds to certainty."""
    if not 0.00005 < chance < 0.99995:
        return "over 99.99%" if chance > 0.5 else "under 0.01%"
    return f"{chance:.1%}" if 0.01 <= chance <= 0.98 else f"{chance:.2%}"


def figure(value: float, width: float | None = None) -> str:
    """With the digits that an interval this wide can bear."""
    if not width or not 1e-9 < width < 1e9:
        return f"{value:.6g}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(width)))}f}"


def interval(value: float | None, low: float | None, high: float | None) -> str:
    if value is None or low is None or high is None:
        return "" if value is None else figure(value)
    return "{} ({} to {})".format(*(figure(each, high - low) for each in (value, low, high)))


def verdict(result: Result) -> str:
    design = result.design
    if result.certified:
        return f"Certified: arm '{result.arm}' {claim(design)}."
    if not result.done:
        return (
            f"Not certified yet: the experiment is running, with {result.spent:,} of {design.budget:,} observations in."
        )
    if result.hopeless:
        return f"Not certified: stopped after {result.spent:,} observations, because no arm is likely to pass."
    return f"Not certified: it was not shown that any arm {claim(design)}."


def explanation(result: Result) -> list[str]:
    """What was shown, and what was not."""
    design = result.design
    if result.arm is None:
        lack = "only dropped arms have data" if design.control is None else "none was observed beside the control"
        return [f"No arm can be judged{' yet' * (not result.done)}: {lack if result.spent else 'there are no data'}."]
    found = f"The probability that '{result.arm}' {claim(design)} is {percent(result.probability)}"
    level = f"the {100 * (1 - design.delta):.10g}% of posterior success"
    if result.certified and design.false_rate is None:
        said = f"{found}, which reaches {level}. Nothing was calibrated, so the rate of false certificates is unknown."
    elif result.certified:
        said = (
            f"{found}, and its evidence clears the bar for this design: if no arm did, at most "
            f"{100 * (design.false_rate or 0):.3g}% of such experiments would end in a certificate."
        )
    elif not result.done:
        said = f"{found}, the highest so far. That is no verdict: an arm often leads for a while by chance."
    elif result.posterior_success:
        luck = f"among {len(design.contenders):,} arms one" if len(design.contenders) > 1 else "an arm"
        said = (
            f"{found}, which reaches {level}. But {luck} can get there by chance, "
            "and the evidence falls short of what a certificate needs."
        )
    else:
        said = f"{found}, the highest of any arm, and short of {level}."
    if result.certified:
        said += " It was not shown to be the best arm." * (len(design.contenders) > 1)
    elif result.done:
        said += " This does not show that no arm does."
    flattered = "Its mean is flattered by selection: it was picked for looking good, so expect less of it in use."
    return [said, flattered] if len(design.contenders) > 1 or design.stop_early else [said]


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def progress_line(result: Result) -> str:
    return progress(result.design, result.spent, result.round, result.done, result.owed)


def progress(design: Design, spent: float, round_number: int, done: bool, owed: dict[str, int]) -> str:
    if design.budget is None:
        return f"{spent:,} observations."
    so_far = f"Spent {spent:,} of {design.budget:,} observations"
    if done:
        return f"{so_far} in {counted(round_number, 'round')}."
    if not owed:
        look = ", which first checks whether to stop early" * (design.stop_early and spent > 0)
        return f"{so_far}. Nothing is owed: ask for the next round{look}."
    number = f"{round_number:,}" + (f" of at most {design.rounds:,}" if design.rounds else "")
    named = ", ".join(f"'{arm}' {n:,}" for arm, n in list(owed.items())[:_SHOWN])
    more = f", and {counted(len(owed) - _SHOWN, 'more arm')}" if len(owed) > _SHOWN else ""
    way_out = " The budget is spent: `advance` closes the round and gives the verdict." * (
        spent >= design.required_budget
    )
    return f"{so_far}. Round {number} is still owed {sum(owed.values()):,}: {named}{more}.{way_out}"


def cells(design: Design, row: ArmResult) -> dict[str, str]:
    """One arm's row of the table."""
    role = " (control)" if row.arm == design.control else " (dropped)" if row.dropped else ""
    found = {"arm": row.arm + role, "count": f"{row.n:,}", "mean (95% interval)": interval(row.mean, row.low, row.high)}
    if design.control is not None:
        lift, scale = (row.relative_lift, 100) if design.relative else (row.lift, 1)
        name = "lift, % (95% interval)" if design.relative else "lift (95% interval)"
        found[name] = interval(scale * lift.value, scale * lift.low, scale * lift.high) if lift else ""
    return {**found, "probability": "" if row.probability is None else percent(row.probability)}


def text(result: Result) -> str:
    rows = table([cells(result.design, row) for row in result.ranked[:_SHOWN]])
    if len(result.arms) > _SHOWN:
        rows += f"\nand {len(result.arms) - _SHOWN:,} more arms"
    before = [verdict(result), " ".join(explanation(result)), *(f"Warning: {warning}" for warning in result.warnings)]
    return "\n\n".join([*map(paragraph, before), rows, paragraph(progress_line(result))])
