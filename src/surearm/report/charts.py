"""An experiment's page: the arms against the target, and how allocation and evidence went."""

import bisect
import heapq
import math
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import islice, pairwise, product

from surearm.display import counted
from surearm.report import analyst, arms, designs, effects, headline, race, readout, scales, wording
from surearm.report.axis import Axis, linear, logarithmic, shares
from surearm.report.document import (
    BAD,
    DRAWN,
    FAINT,
    LEADER,
    PALETTE,
    PLAIN,
    Curves,
    Document,
    Intervals,
    Mark,
    Row,
    Section,
    Series,
)
from surearm.report.findings import Findings, Point
from surearm.report.phrases import name, percent
from surearm.stats.intervals import Estimate
from surearm.stats.quantiles import score_beyond

_LISTED = 5_000
_REACH = 3  # how far other arms may stretch the chart, in spans of the leader's interval and the target
_RECITED = 10  # the most rounds that a sentence goes through
_BAR = 0.42  # half the width of a round's bar


def document(result: Findings, brief: bool) -> Document:
    history = _history(result) if result.history and result.spent and not result.fixed_split else []
    design = designs.section(result.design, result.bar, result.design.notes, fixed_split=result.fixed_split)
    return Document(
        kind="Analysis" if result.fixed_split else "Finished experiment" if result.done else "Running experiment",
        title=result.design.title,
        headline=headline.verdict(result),
        upshot=headline.upshot(result),
        facts=wording.summary(result),
        text=(),
        sections=[
            _arms(result, brief),
            *_quality_by_price(result),
            *_readout(result, brief),
            _for_the_analyst(result),
            *history,
            design,
        ],
        warnings=result.warnings,
        tone="yes" if result.certified else "no" if result.done else "open",
    )


def _arms_axis(label: str, scale: scales.Scale, target: float, estimates: list[Estimate]) -> Axis:
    """A very bad arm, or an interval on a handful of observations, runs off the end and leaves room for the leader."""
    core = [target, *(end for each in estimates[:1] for end in (each.low, each.value, each.high) if math.isfinite(end))]
    reach = _REACH * (max(core) - min(core)) or math.inf
    core += [each.value for each in estimates if min(core) - reach <= each.value <= max(core) + reach]
    low, high = min(core), max(core)
    spare = (high - low) / 2
    ends = [min(high + spare, max(low - spare, end)) for each in estimates for end in (each.low, each.high)]
    return _axis(label, scale, core + ends)


def _axis(label: str, scale: scales.Scale, values: Iterable[float]) -> Axis:
    """`label` has a place for the unit."""
    on_ticks = scale.unit if scale.unit in ("%", "x") else ""
    unit = "" if scale.unit == on_ticks else f", {scale.unit}"
    return linear(label.replace("{unit}", unit), filter(math.isfinite, values), unit=on_ticks)


def _tested_label(result: Findings) -> str:
    return (
        f"{effects.tested_name(result.design)}{{unit}} ({'lower' if _less_is_better(result) else 'higher'} is better)"
    )


def _less_is_better(result: Findings) -> bool:
    return result.design.control is None and result.design.direction == "below"


def _shown(scale: scales.Scale, found: Estimate | None) -> Estimate | None:
    return found and Estimate(*map(scale.shown, (found.value, found.low, found.high)))


def _arms_chart(result: Findings) -> Intervals:
    design, scale, rows = result.design, race.gap_scale(result), []
    for row, cells in zip(result.ranked, arms.rows(result, DRAWN), strict=False):
        out = row.dropped or (design.rivalry and row.arm not in result.contenders)
        colour = LEADER if row.arm == result.arm else FAINT if out else PLAIN
        found = effects.tested(result, row)
        if design.rivalry:
            found = Estimate(0, 0, 0) if row.arm == result.arm else result.gaps.get(row.arm)
        rows.append(Row(cells, _shown(scale, found), colour, strong=row.arm == result.arm))
    title = "Arms" if len(result.arms) <= DRAWN else f"The leading {DRAWN} of {len(result.arms):,} arms"
    estimates = [row.estimate for row in rows if row.estimate]
    if design.rivalry:
        limit = scale.shown(-design.within)
        label = f"better by {designs.within_scale(design, result.rates).exact(design.within)}"
        axis = _arms_axis(f"{race.gap_name(result)}{{unit}}", scale, limit, estimates[1:] + estimates[:1])
        return Intervals(title, axis, rows, Mark(label if design.within else "level with the leader", limit))
    target = _target(result)
    axis = _arms_axis(_tested_label(result), scale, target.value, estimates)
    good = (axis.low, target.value) if _less_is_better(result) else (target.value, axis.high)
    return Intervals(title, axis, rows, target, good)


def _target(result: Findings) -> Mark:
    design, scale = result.design, race.gap_scale(result)
    word = "target" if design.control is None else "margin"
    label = f"{word} {scale.exact(design.target)}" if design.control is None or design.target else "the control"
    return Mark(label, scale.shown(design.target))


def _quality_by_price(result: Findings) -> list[Section]:
    design, scale = result.design, race.gap_scale(result)
    found = {row.arm: _shown(scale, effects.tested(result, row)) for row in result.arms if design.goal == "cheapest"}
    priced = sorted((design.price(arm), each.value, each.low, each.high) for arm, each in found.items() if each)
    if len(priced) < 2 or result.arm is None:
        return []
    prices, values, lows, highs = zip(*priced, strict=True)
    target = _target(result)
    y = _axis(_tested_label(result), scale, [target.value, *values])
    band = ([min(y.high, max(y.low, end)) for end in ends] for ends in (lows, highs))
    series = Series("arms, with their intervals", LEADER, prices, values, *band)
    chosen = Mark(result.arm, design.price(result.arm), dotted=True)
    chart = Curves(
        "Quality against price", logarithmic("price of one observation", prices), y, [series], [target], [chosen]
    )
    return [Section(chart.title, ["An arm that is far from mattering gets few observations, and a wide band."], chart)]


def _arms(result: Findings, brief: bool) -> Section:
    chart, rest = _arms_chart(result), result.ranked[DRAWN:]
    said = "A dot is what was observed, and its line is where the truth likely lies."
    said += " The shaded side is good enough." if chart.good else " A rival whose line crosses the mark is in the way."
    places = [end for row in chart.rows if row.estimate for end in (row.estimate.low, row.estimate.high)]
    if not all(chart.axis.low <= place <= chart.axis.high for place in places):
        said += " An arrow points off the chart."
    text = [f"{said} {arms.about_intervals(result)}".strip()]
    if rest:
        others = f"The other {len(rest):,} arms" if len(rest) > 1 else "One more arm"
        text.append(f"{others} got {sum(row.n for row in rest):,} of the {sum(result.counts.values()):,} observations.")
    listed = [] if brief else arms.rows(result, _LISTED)[DRAWN:]
    folded = "The other arms" if len(result.arms) <= _LISTED else f"The next {len(listed):,} arms"
    if listed and len(result.arms) > _LISTED:
        text[-1] += " All are in the output of surearm status --json, and of result.to_frame()."
    return Section(chart.title, text, chart, listed, folded)


def _readout(result: Findings, brief: bool) -> Iterator[Section]:
    """Metrics have units of their own, so all are drawn as shares of the control's mean."""
    design, said = result.design, "These are no part of the verdict. One such interval in 20 misses by chance."
    for title, shown, cells in readout.tables(result):
        found = result.by_metric if shown is result.by_metric else result.by_segment
        arms = design.contenders if not brief and (len(design.contenders) > 1 or len(found) > len(shown)) else ()
        pairs = islice(product(found, arms), _LISTED)
        everything = [readout.cells(result, each, arm) | {"of": arm} for each, arm in pairs]
        if design.control is None:
            yield Section(title, [said], table=cells)
            continue
        shares = [_shown(scales.PERCENT, each.rows[result.arm or ""].relative_lift) for each in shown]
        rows = [
            Row({name: text for name, text in own.items() if name != "count"}, share, BAD if each.worse else LEADER)
            for each, own, share in zip(shown, cells, shares, strict=True)
        ]
        word = "change from" if found is result.by_metric else "better than"
        widest = sorted(filter(None, shares), key=scales.width_of, reverse=True)
        axis = _arms_axis(f"{word} the control", scales.PERCENT, 0.0, widest[len(widest) // 4 :] + widest)
        chart = Intervals(title, axis, rows, Mark("the control", 0))
        yield Section(title, [said], chart, everything, "All arms")


def _for_the_analyst(result: Findings) -> Section:
    scores = [
        {
            "arm": name(result, row),
            "score": f"{row.score:z.2f}",
            "probability": percent(row.probability),
        }
        for row in result.ranked[:DRAWN]
        if row.score is not None and row.probability is not None
    ]
    text = [*analyst.evidence(result), *analyst.method(result)]
    return Section(
        "For the analyst", text, table=() if result.design.rivalry else scores, folded="Scores and probabilities"
    )


def _points(result: Findings) -> list[Point]:
    """The last point is the result itself, whose scores may be more exact, and whose data may have been corrected."""
    total = sum(result.counts.values())
    past = {point.spent: point for point in result.history[:-1] if 0 < point.spent < total}
    scores = {row.arm: row.score for row in result.arms if row.score is not None}
    return [*past.values(), result.history[-1]._replace(spent=total, counts=result.counts, scores=scores)]


def _followed(result: Findings) -> dict[str, str]:
    """The arms that get a colour: the recommended one, and those that were measured most."""
    rows = [row for row in result.ranked if row.n and row.arm != result.design.control]
    chosen = heapq.nlargest(len(PALETTE), rows, key=lambda row: (row.arm == result.arm, row.n))
    return {row.arm: colour for row, colour in zip(chosen, PALETTE, strict=False)}


def _labels(result: Findings, arms: Container[str]) -> dict[str, str]:
    return {row.arm: name(result, row) for row in result.arms if row.arm in arms}


def _allocation(
    result: Findings, points: list[Point], x: Axis, spans: Sequence[tuple[float, float]], said: str
) -> Section:
    control, colours = result.design.control, _followed(result)
    if control is not None:
        colours[control] = PLAIN
    labels = _labels(result, colours)
    edges = [edge for start, end in spans for edge in (start, start, end, end)]
    added = [after - before for before, after in pairwise([0, *(point.spent for point in points)])]
    series, floor = [], [0.0] * len(points)

    def stack(label: str, colour: str, top: list[float]) -> None:
        low, high = ([edge for share in side for edge in (0, share, share, 0)] for side in (floor, top))
        series.append(Series(label, colour, edges, low=low, high=high))
        floor[:] = top

    for arm, colour in colours.items():
        counts = [0]
        for point in points:
            counts.append(point.counts.get(arm, counts[-1]))
        got = [max(0, after - before) / n for (before, after), n in zip(pairwise(counts), added, strict=True)]
        stack(labels[arm], colour, [min(1, a + b) for a, b in zip(floor, got, strict=True)])
    if rest := sum(row.n > 0 and row.arm not in colours for row in result.arms):
        stack(counted(rest, "other arm"), FAINT, [1.0] * len(points))
    chart = Curves("Allocation", x, shares("share of new observations"), series)
    return Section(chart.title, [said], chart)


def _evidence(result: Findings, points: list[Point], x: Axis, places: Sequence[float]) -> Section:
    design, colours = result.design, _followed(result)
    labels = _labels(result, colours)
    judged = {row.arm for row in result.arms if row.score is not None and (row.arm in colours or not row.dropped)}
    paths: dict[str | None, dict[float, float]] = {arm: {} for arm in [*colours, None]}
    rest: dict[str, float] = {}
    latest: dict[str, float] = {}
    for place, point in zip(places, points, strict=True):
        for arm, score in point.scores.items():
            if arm in judged and math.isfinite(score):
                (latest if arm in colours else rest)[arm] = score
        for arm, score in latest.items():
            paths[arm][place] = score
        if rest:
            paths[None][place] = max(rest.values())
    others = ("the best of " if len(rest) > 1 else "") + counted(len(rest), "other arm")
    series = [
        Series(labels[arm] if arm else others, colours[arm] if arm else FAINT, list(path), list(path.values()))
        for arm, path in paths.items()
        if path
    ]
    levels = [Mark("posterior success", score_beyond(design.delta), dotted=True)]
    if result.bar and not design.stop_early:
        levels.append(Mark("bar for a certificate", result.bar))
    seen = [0, *(mark.value for mark in levels), *(score for each in series for score in each.y)]
    floor = min(-4, -max(seen) / 2)  # a very bad arm leaves by the bottom
    chart = Curves("Evidence", x, linear("score", [max(floor, score) for score in seen]), series, levels)
    said = (
        "A score is an arm's probability on the scale of standard errors: 0 is even odds, and posterior success "
        f"starts at {levels[0].value:.2f}."
    )
    if result.bar and design.stop_early:
        said += " With early stopping, evidence is the score discounted for small counts, so the bar is not drawn."
    if min(seen) < chart.y.low:
        said += " The lowest scores lie under the chart."
    return Section(chart.title, [said], chart)


def _race(result: Findings, points: list[Point], x: Axis, places: Sequence[float]) -> list[Section]:
    """An arm's line ends where it was last measured."""
    scale, colours = scales.difference(result.design.outcome, result.rates), _followed(result)
    scale = scales.PERCENT if result.design.metric.log else scale
    rivalry = result.design.stated_rivalry or result.design.outcome
    paths: dict[str, dict[float, float]] = {arm: {} for arm in result.design.contenders}
    for place, point in zip(places, points, strict=True):
        for arm in point.means.keys() & paths:
            paths[arm][place] = scale.shown(-rivalry.unscored(point.means[arm]))
    ends = sorted(max(path) for path in paths.values() if path)
    if not ends:
        return []
    labels, left = _labels(result, colours), [len(ends) - bisect.bisect_left(ends, place) for place in places]
    series = [Series(labels[arm], colours[arm], list(paths[arm]), list(paths[arm].values())) for arm in colours]
    later = [gap for each in series for gap in each.y[len(each.y) // 4 :]]  # the first gaps are mostly noise
    y = _axis("behind the leader of the time{unit}", scale, [0, *later])
    gaps = Curves("The race", x, y, [each for each in series if each.y])
    field = Series("arms", PLAIN, places, left)
    fallen = Curves("When arms fell out", x, linear("arms still measured", [0, len(ends)], whole=True), [field])
    return [
        Section(gaps.title, ["The arms that lasted longest. A line ends where its arm was last measured."], gaps),
        Section(fallen.title, [f"Of {counted(len(ends), 'arm')}, {left[-1]:,} lasted to the end."], fallen),
    ]


def _history(result: Findings) -> list[Section]:
    points = _points(result)
    said = "Where the observations went as the experiment ran."
    places: list[float] = [point.round for point in points]
    if (result.design.most_rounds or len(points) <= _RECITED) and places == list(range(1, len(points) + 1)):
        word = "day" if result.design.days else "round"
        x = linear(word, [0.5, len(points) + 0.5], pad=0, whole=True)
        spans = [(place - _BAR, place + _BAR) for place in places]
        if 1 < len(points) == len(result.history) <= _RECITED:
            sizes = [f"{after - before:,}" for before, after in pairwise([0, *(point.spent for point in points)])]
            arms = [len(point.counts) for point in result.history]
            each = [f"{size} on {counted(n, 'arm')}" for size, n in zip(sizes, arms, strict=True)]
            said = f"Observations, {word} by {word}: {'; '.join(each)}."
    else:
        places = [point.spent for point in points]
        x = linear("observations so far", [0, 1.01 * points[-1].spent], pad=0, whole=True)
        spans = list(pairwise([0, *places]))
    found = [_allocation(result, points, x, spans, said)]
    if result.arm is None:
        return found
    return [
        *found,
        *(_race(result, points, x, places) if result.design.rivalry else [_evidence(result, points, x, places)]),
    ]
