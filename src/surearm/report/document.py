"""What there is to show, apart from how it is drawn."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Literal, NamedTuple

from surearm.display import RULE_COLOURS
from surearm.report.axis import Axis
from surearm.stats.intervals import Estimate

PALETTE = tuple(colour for colour in RULE_COLOURS.values() if colour != "#000000")
LEADER, PLAIN, FAINT, GOOD, BAD = PALETTE[0], "#6B7280", "#C3C8D0", PALETTE[1], PALETTE[2]
DRAWN = 12  # the most arms in a chart

# Controls, lone surrogates, and the marks that would reverse the words after a name. Joiners are part of spelling.
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")


def spelt_out(text: str) -> str:
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def rule_colours(rules: Iterable[str]) -> dict[str, str]:
    """Users' own rules take the colours that are left. Black gives way to grey, which a dark notebook can show."""
    known = {rule: RULE_COLOURS.get(rule, "").replace("#000000", PLAIN) for rule in rules}
    spare = cycle([colour for colour in PALETTE if colour not in known.values()] or [FAINT])
    return {rule: colour or next(spare) for rule, colour in known.items()}


class Mark(NamedTuple):
    """A value to compare with, drawn as a line."""

    label: str
    value: float
    dotted: bool = False


class Row(NamedTuple):
    """The first cell names the row."""

    cells: Mapping[str, str]
    estimate: Estimate | None
    colour: str = PLAIN
    strong: bool = False

    @property
    def name(self) -> str:
        return next(iter(self.cells.values()))


@dataclass(frozen=True)
class Intervals:
    """A table whose rows are also drawn as intervals. `good` is the span of the axis to shade."""

    title: str
    axis: Axis
    rows: Sequence[Row]
    mark: Mark | None = None
    good: tuple[float, float] | None = None


@dataclass(frozen=True)
class Series:
    """A line through `y`, an area from `low` to `high`, or both."""

    label: str
    colour: str
    x: Sequence[float]
    y: Sequence[float] = ()
    low: Sequence[float] = ()
    high: Sequence[float] = ()

    @property
    def opacity(self) -> float:
        return 0.2 if self.y else 1.0

    @property
    def dotted(self) -> bool:
        """Whether the points are few enough to mark each."""
        return len(self.y) <= 16


@dataclass(frozen=True)
class Curves:
    """The first series is drawn on top. `levels` lie across the chart, and `posts` stand upright."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    levels: Sequence[Mark] = ()
    posts: Sequence[Mark] = ()


Chart = Intervals | Curves


@dataclass(frozen=True)
class Section:
    """A `folded` table opens under that caption, and is left out of print until it is opened."""

    title: str
    text: Sequence[str] = ()
    chart: Chart | None = None
    table: Sequence[Mapping[str, str]] = ()
    folded: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Document:
    """The `upshot` goes under the headline, and `facts`, each with its label, under that."""

    kind: str
    headline: str
    text: Sequence[str]
    sections: Sequence[Section]
    warnings: Sequence[str] = ()
    tone: Literal["yes", "no", "open"] = "open"
    title: str | None = None
    upshot: str = ""
    facts: Sequence[tuple[str, str]] = ()

    @property
    def charts(self) -> list[Chart]:
        return [section.chart for section in self.sections if section.chart]
