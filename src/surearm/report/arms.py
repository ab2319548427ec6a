"""The table of arms."""

from surearm.core.state import WEEK
from surearm.report import race, scales
from surearm.report.designs import amount, metric_name
from surearm.report.effects import held_back, leads, oriented, tested, tested_name
from surearm.report.findings import ArmResult, Findings
from surearm.report.phrases import mean_of, name
from surearm.report.scales import width_of


def rows(result: Findings, most: int) -> list[dict[str, str]]:
    design, question = result.design, result.design.outcome
    if design.rivalry and result.decision != "rejected":
        return [race.cells(result, row) for row in result.ranked[:most]]
    level, scale = scales.level(question, result.rates), scales.tested(question, result.rates)
    standings = {arm: f"held back by {metric}" for metric, arms in held_back(result).items() for arm in arms}
    standings |= {arm: "also passed" if place else "certified" for place, arm in enumerate(result.passed)}
    found_rows = []
    for row in result.ranked[:most]:
        found, mean = tested(result, row), mean_of(row)
        cells = {"arm": name(result, row), "count": f"{row.n:,}"}
        if design.goal == "cheapest":
            cells["price"] = amount(design, design.price(row.arm))
        if design.control is not None:
            cells["rate" if result.rates else "mean"] = level.text(mean.value, width_of(mean)) if mean else ""
        heading = tested_name(design).split()[0] if design.control is not None else "rate" if result.rates else "mean"
        cells[f"{heading} (95% interval)"] = scale.interval(found)
        standing = standings.get(row.arm) if row.fails is None or row.arm in result.passed else None
        found_rows.append({**cells, "standing": standing or _standing(result, row)})
    return found_rows


def _standing(result: Findings, row: ArmResult) -> str:
    """An interval ignores the choice among arms and the many looks, so it can be clear and yet decide nothing."""
    design, found = result.design, tested(result, row)
    if found is None or row.dropped:
        return ""
    if row.fails is not None:
        return f"breaks {metric_name(design.stated[row.fails])}" if row.fails else "falls short"
    if row.arm == result.arm and leads(result):
        return "leads"
    if row.part_of_a_week and result.round >= WEEK:
        return "seen on part of a week"
    beyond = oriented(design.outcome, found)
    if found.low < found.high and not beyond.low <= 0 <= beyond.high:
        reason = "on part of a week" if row.part_of_a_week else "may be chance"
        return f"{'ahead' if beyond.low > 0 else 'behind'}, {reason}"
    return "undecided"


def about_intervals(result: Findings) -> str:
    if result.design.rivalry and result.decision != "rejected":
        return "The intervals do not allow for the choice of the leader. The standings do."
    if result.arm is None or not (len(result.design.contenders) > 1 or result.design.stop_early):
        return ""
    said = f"The interval of '{result.arm}' allows for its being picked when it looked best."
    return said + (
        " The others' do not, so clearing the target is not enough." if len(result.design.contenders) > 1 else ""
    )
