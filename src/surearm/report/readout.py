"""Further metrics and segments, in words, tables and charts. No interval here allows for their number."""

from collections.abc import Iterator, Sequence

from surearm.display import counted, natural
from surearm.report import scales
from surearm.report.designs import metric_name
from surearm.report.effects import leads
from surearm.report.findings import ArmResult, Breakdown, Findings
from surearm.report.phrases import listed, mean_of
from surearm.report.scales import PERCENT, width_of
from surearm.stats.intervals import Estimate

type Cells = dict[str, str]

_SHOWN = 12  # segments


def remarks(result: Findings) -> Iterator[str]:
    """An arm that is behind overall is worse somewhere as a matter of course."""
    if worse := [each for each in result.by_segment if each.worse and leads(result)]:
        said = [f"'{each.name}' ({_in_short(result, each)})" for each in worse]
        mark = "worse than the control" if result.design.control else "short of the target"
        yield (
            f"'{result.arm}' is clearly {mark} where {result.design.by} is {listed(said, 5)}. That allows for "
            f"looking at {counted(len(result.by_segment), 'segment')}."
        )


def _in_short(result: Findings, each: Breakdown) -> str:
    means = [mean_of(each.rows[arm]) for arm in (result.arm, result.design.control) if arm is not None]
    level = scales.level(each.question, each.rates)
    return " against ".join(level.text(mean.value, width_of(mean)) for mean in means if mean)


def shown_segments(result: Findings) -> list[Breakdown]:
    """Those that are remarked on, and then the largest in the order of their names."""
    largest = sorted(result.by_segment, key=lambda each: (not each.worse, -sum(r.n for r in each.rows.values())))
    return sorted(largest[:_SHOWN], key=lambda each: (not each.worse, natural(each.name)))


def tables(result: Findings) -> Iterator[tuple[str, Sequence[Breakdown], list[Cells]]]:
    """Each table's title, and its rows for the recommended arm."""
    design, arm = result.design, result.arm
    if arm is not None and result.by_metric:
        yield f"Also measured, for '{arm}'", result.by_metric, [cells(result, x, arm) for x in result.by_metric]
    if arm is not None and (segments := shown_segments(result)):
        part = f" ({len(segments)} of {len(result.by_segment):,})" if len(segments) < len(result.by_segment) else ""
        yield f"By {design.by}{part}, for '{arm}'", segments, [cells(result, x, arm) for x in segments]


def cells(result: Findings, each: Breakdown, arm: str) -> Cells:
    """A further metric has no better side, so its lift is a plain change."""
    row, control, level = each.rows[arm], result.design.control, scales.level(each.question, each.rates)
    segment = any(each is other for other in result.by_segment)
    found = {"segment": each.name} if segment else {"metric": metric_name(each.question)}
    found["count"] = f"{row.n:,}"
    if control is None:
        return found | {"mean (95% interval)": level.interval(mean_of(row))}
    for heading, mean in (("control", mean_of(each.rows[control])), ("arm", mean_of(row))):
        found[heading] = level.text(mean.value, width_of(mean)) if mean else ""
    heading = "change" if not segment else "lift" if each.question.sign > 0 else "reduction"
    found[f"{heading} (95% interval)"] = scales.difference(each.question, each.rates).interval(row.lift, "+")
    return found | {"relative": PERCENT.interval(row.relative_lift, "+")}


def figure(result: Findings, row: ArmResult) -> Estimate | None:
    """The lift, or the mean without a control."""
    return mean_of(row) if result.design.control is None else row.lift


def figures(result: Findings, found: Sequence[Breakdown]) -> dict[str, dict[str, Estimate]]:
    return {each.name: {arm: x for arm, row in each.rows.items() if (x := figure(result, row))} for each in found}
