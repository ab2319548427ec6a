"""What there is to show, apart from how it is drawn."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Literal, NamedTuple

from surearm.display import RULE_COLOURS
from surearm.report.axis import Axis
from surearm.stats.intervals import Estimate

PALETTE = tuple(colour for colour in RULE_COLOURS.values() if colour != "#000000")
LEADER, PLAIN, FAINT, GOOD = PALETTE[0], "#6B7280", "#C3C8D0", PALETTE[1]


def rule_colours(rules: Iterable[str]) -> dict[str, str]:
    """Users' own rules take the colours that are left. Black gives way to grey, which a dark notebook can show."""
    known = {rule: RULE_COLOURS.get(rule, "").replace("#000000", PLAIN) for rule in rules}
    spare = cycle([colour for colour in PALETTE if colour not in known.values()] or [FAINT])
    return {rule: colour or next(spare) for rule, colour in known.items()}


def unwrapped(paragraph: str) -> str:
    """A paragraph that was laid out for a terminal."""
    return paragraph.replace("\n", " ")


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
    kind: str
    headline: str
    text: Sequence[str]
    sections: Sequence[Section]
    warnings: Sequence[str] = ()
    tone: Literal["yes", "no", "open"] = "open"

    @property
    def charts(self) -> list[Chart]:
        return [section.chart for section in self.sections if section.chart]
