"""Allocation and evidence as an experiment went on."""

import heapq
import math
from collections.abc import Container, Sequence
from itertools import pairwise
from statistics import NormalDist

from surearm.experiment.result import Point, Result
from surearm.experiment.wording import cells
from surearm.report.axis import Axis, linear, shares
from surearm.report.document import FAINT, PALETTE, PLAIN, Curves, Mark, Section, Series

_RECITED = 10  # the most rounds that a sentence goes through
_BAR = 0.42  # half the width of a round's bar


def _points(result: Result) -> list[Point]:
    """The last point is the result itself, whose scores may be more exact, and whose data may have been corrected."""
    past = {point.spent: point for point in result.history[:-1] if 0 < point.spent < result.spent}
    scores = {row.arm: row.score for row in result.arms if row.score is not None}
    return [*past.values(), Point(result.history[-1].round, sum(result.counts.values()), result.counts, scores)]


def _followed(result: Result) -> dict[str, str]:
    """The arms that get a colour: the recommended one, and those that were measured most."""
    rows = [row for row in result.ranked if row.n and row.arm != result.design.control]
    chosen = heapq.nlargest(len(PALETTE), rows, key=lambda row: (row.arm == result.arm, row.n))
    return {row.arm: colour for row, colour in zip(chosen, PALETTE, strict=False)}


def _labels(result: Result, arms: Container[str]) -> dict[str, str]:
    return {row.arm: cells(result.design, row)["arm"] for row in result.arms if row.arm in arms}


def _others(n: int) -> str:
    return f"{n:,} other arms" if n > 1 else "1 other arm"


def _allocation(
    result: Result, points: list[Point], x: Axis, spans: Sequence[tuple[float, float]], said: str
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
        stack(_others(rest), FAINT, [1.0] * len(points))
    chart = Curves("Allocation", x, shares("share of new observations"), series)
    return Section(chart.title, [said], chart)


def _bar_in_words(result: Result) -> list[str]:
    if result.design.false_rate is None:
        return ["Nothing was calibrated, so posterior success is all that a certificate needs."]
    if result.bar is None:
        return ["A certificate also needs evidence above a calibrated bar, which has not been needed here."]
    if not result.bar:
        return ["In this design posterior success is rare enough by chance, so a certificate needs no higher bar."]
    said = [f"A certificate also needs evidence above the calibrated bar of {result.bar:.2f}."]
    if result.design.stop_early:
        said.append("With early stopping, evidence is the score discounted for small counts, so the bar is not drawn.")
    elif not result.done:
        said.append("Only the evidence after the last round counts.")
    if result.evidence > 0:
        said.append(f"The evidence for '{result.arm}' is {result.evidence:.2f}.")
    return said


def _evidence(result: Result, points: list[Point], x: Axis, places: Sequence[float]) -> Section:
    design, colours = result.design, _followed(result)
    labels = _labels(result, colours)
    judged = {row.arm for row in result.arms if row.score is not None and (row.arm in colours or not row.dropped)}
    courses: dict[str | None, dict[float, float]] = {arm: {} for arm in [*colours, None]}
    rest: dict[str, float] = {}
    latest: dict[str, float] = {}
    for place, point in zip(places, points, strict=True):
        for arm, score in point.scores.items():
            if arm in judged and math.isfinite(score):
                (latest if arm in colours else rest)[arm] = score
        for arm, score in latest.items():
            courses[arm][place] = score
        if rest:
            courses[None][place] = max(rest.values())
    others = "the best of " * (len(rest) > 1) + _others(len(rest))
    series = [
        Series(labels[arm] if arm else others, colours[arm] if arm else FAINT, list(course), list(course.values()))
        for arm, course in courses.items()
        if course
    ]
    levels = [Mark("posterior success", -NormalDist().inv_cdf(design.delta), dotted=True)]
    if result.bar and not design.stop_early:
        levels.append(Mark("bar for a certificate", result.bar))
    y = linear("score", [0, *(mark.value for mark in levels), *(score for each in series for score in each.y)])
    meaning = (
        "A score is an arm's probability on the scale of standard errors: 0 is even odds, and posterior success "
        f"starts at {levels[0].value:.2f}."
    )
    chart = Curves("Evidence", x, y, series, levels)
    return Section(chart.title, [" ".join([meaning, *_bar_in_words(result)])], chart)


def sections(result: Result) -> list[Section]:
    if not result.spent:
        return []
    points = _points(result)
    said = "Where the observations went as the experiment ran."
    places: list[float] = [point.round for point in points]
    if (result.design.rounds or len(points) <= _RECITED) and places == list(range(1, len(points) + 1)):
        x = linear("round", [0.5, len(points) + 0.5], pad=0, whole=True)
        spans = [(place - _BAR, place + _BAR) for place in places]
        if 1 < len(points) == len(result.history) <= _RECITED:
            sizes = [f"{after - before:,}" for before, after in pairwise([0, *(point.spent for point in points)])]
            arms = [len(point.counts) for point in result.history]
            each = [f"{size} on {n:,} arm{'s' * (n != 1)}" for size, n in zip(sizes, arms, strict=True)]
            said = f"Observations spent, round by round: {'; '.join(each)}."
    else:
        places = [point.spent for point in points]
        x = linear("observations so far", [0, 1.01 * result.spent], pad=0, whole=True)
        spans = list(pairwise([0, *places]))
    found = [_allocation(result, points, x, spans, said)]
    return found if result.arm is None else [*found, _evidence(result, points, x, places)]
