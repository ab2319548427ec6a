"""The arms, with their intervals against the target."""

from surearm.design import Design
from surearm.experiment.result import ArmResult, Result
from surearm.experiment.wording import cells, claim
from surearm.report.axis import Axis, linear
from surearm.report.document import FAINT, LEADER, PLAIN, Intervals, Mark, Row, Section
from surearm.stats.intervals import Estimate

DRAWN = 12
LISTED = 5_000


def _estimate(design: Design, row: ArmResult) -> Estimate | None:
    if design.control is None:
        if row.mean is None:
            return None
        return Estimate(row.mean, *(row.mean if end is None else end for end in (row.low, row.high)))
    if not design.relative:
        return row.lift
    lift = row.relative_lift
    return lift and Estimate(100 * lift.value, 100 * lift.low, 100 * lift.high)


def _axis(design: Design, target: float, estimates: list[Estimate]) -> Axis:
    """Intervals on a handful of observations may run off the ends, so that they do not flatten the leader's."""
    core = [target, *(each.value for each in estimates), *(end for e in estimates[:1] for end in (e.low, e.high))]
    low, high = min(core), max(core)
    ends = [min(2 * high - low, max(2 * low - high, end)) for each in estimates for end in (each.low, each.high)]
    if design.control is None:
        label = f"mean ({'higher' if design.direction == 'above' else 'lower'} is better)"
    else:
        label = "lift over the control" if design.direction == "above" else "lift: how far below the control"
    return linear(label, core + ends, unit="%" * design.relative)


def _chart(result: Result) -> Intervals:
    design, rows = result.design, []
    for row in result.ranked[:DRAWN]:
        colour = LEADER if row.arm == result.arm else FAINT if row.dropped else PLAIN
        rows.append(Row(cells(design, row), _estimate(design, row), colour, strong=row.arm == result.arm))
    target = design.target * (100 if design.relative else 1)
    axis = _axis(design, target, [row.estimate for row in rows if row.estimate])
    mark = Mark(f"{'target' if design.control is None else 'margin'} {target:.12g}{'%' * design.relative}", target)
    good = (axis.low, target) if design.control is None and design.direction == "below" else (target, axis.high)
    title = "Arms" if len(result.arms) <= DRAWN else f"The leading {DRAWN} of {len(result.arms):,} arms"
    return Intervals(title, axis, rows, mark, good)


def section(result: Result, brief: bool) -> Section:
    design, chart, rest = result.design, _chart(result), result.ranked[DRAWN:]
    text = [
        f"On the shaded side an arm {claim(design)}; the last column is the probability of that, by which arms are "
        "ranked. The 95% intervals do not allow for selection, so clearing the line is not enough for a certificate."
    ]
    if design.control is not None:
        text[0] += " Lifts compare an arm with the control within rounds, so they need not be differences of the means."
    if rest:
        others = f"The other {len(rest):,} arms" if len(rest) > 1 else "One more arm"
        text.append(f"{others} got {sum(row.n for row in rest):,} of the {result.spent:,} observations.")
    listed = [] if brief else [cells(design, row) for row in rest[: LISTED - DRAWN]]
    folded = "The other arms" if len(result.arms) <= LISTED else f"The next {len(listed):,} arms"
    if listed and len(result.arms) > LISTED:
        text[-1] += " All are in the output of surearm status --json, and of result.to_frame()."
    return Section(chart.title, text, chart, listed, folded)
