"""A document's charts as a Matplotlib figure. Users' text is never a formula, and gets a font that has its letters."""

import io
import textwrap
import unicodedata
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from surearm.report.axis import Axis
from surearm.report.document import GOOD, Chart, Curves, Document, Intervals, Mark, spelt_out

_WIDTH = 8.0


class Picture(Figure):
    """A notebook shows a plain `Figure` only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def wrapped(text: str, width: int = 28, lines: int = 3) -> str:
    """Wrap a long text. What is too long even so loses its middle, since names tend to differ at their ends."""
    text = spelt_out(text)
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    width = width * len(text) // max(1, len(text) + wide)
    if len(text) <= width:
        return text
    parts = textwrap.wrap(text, width)
    if len(parts) > lines:
        parts[lines - 1 :] = ["…" + text[1 - width :]]
    return "\n".join(parts)


def _has(path: str, letter: str) -> bool:
    try:
        return bool(font_manager.get_font(path).get_char_index(ord(letter)))
    except OSError, RuntimeError:  # removed since Matplotlib listed it, or a font that it cannot scale
        return False


@cache
def _family_with(letter: str, usual: str) -> str | None:
    if _has(usual, letter):
        return None
    fonts = [font for font in font_manager.fontManager.ttflist if "Last" not in font.name and font.style == "normal"]
    fonts.sort(key=lambda font: (font.weight != 400, "Sans" not in font.name, font.name))
    return next((font.name for font in fonts if _has(font.fname, letter)), None)


def literal_style(text: str) -> dict[str, Any]:
    """The properties of a `Text` that shows this as it is."""
    usual = font_manager.FontProperties()
    path = font_manager.findfont(usual)
    more = dict.fromkeys(_family_with(letter, path) for letter in dict.fromkeys(text) if not letter.isascii())
    return {"parse_math": False, "usetex": False, "fontfamily": [*usual.get_family(), *filter(None, more)]}


def _scale(axes: Axes, name: str, axis: Axis) -> None:
    axes.set(**{f"{name}scale": "log" if axis.log else "linear", f"{name}label": axis.label})
    side = getattr(axes, f"{name}axis")
    side.set_ticks(list(axis.ticks), list(axis.ticks.values()), usetex=False)
    side.set_ticks([], minor=True)
    axes.set(**{f"{name}lim": (axis.low, axis.high)})


def _stroke(mark: Mark) -> dict[str, Any]:
    return {"color": "0.3", "linewidth": 1.1, "linestyle": ":" if mark.dotted else "--"}


def _legend(axes: Axes, entries: list[tuple[Artist, str]]) -> None:
    """Labels are set afterwards, because Matplotlib hides those that start with an underscore."""
    handles = [handle for handle, _ in entries]
    legend = axes.legend(handles, ["-"] * len(handles), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=wrapped(label), fontsize=9, **literal_style(label))


def _intervals(axes: Axes, chart: Intervals) -> None:
    axis = chart.axis
    for place, (_, estimate, colour, _) in enumerate(chart.rows):
        if estimate is not None:
            ends = [min(axis.high, max(axis.low, end)) for end in (estimate.low, estimate.high)]
            axes.plot(ends, [place, place], color=colour, linewidth=2)
            axes.plot(estimate.value, place, "o", color=colour, markersize=6)
            if estimate.low < axis.low:
                axes.plot(axis.low, place, "<", color=colour, markersize=5, clip_on=False)
            if estimate.high > axis.high:
                axes.plot(axis.high, place, ">", color=colour, markersize=5, clip_on=False)
    names = [wrapped(row.name) for row in chart.rows]
    axes.set_yticks(range(len(names)), names, fontsize=9, **literal_style("".join(names)))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(color="0.93")
    entries: list[tuple[Artist, str]] = []
    if chart.mark:
        entries.append((axes.axvline(chart.mark.value, **_stroke(chart.mark)), chart.mark.label))
    if chart.good:
        entries.append((axes.axvspan(*chart.good, color=GOOD, alpha=0.1, linewidth=0), "good enough"))
    if entries:
        _legend(axes, entries)
    _scale(axes, "x", axis)


def _curves(axes: Axes, chart: Curves) -> None:
    entries: list[tuple[Artist, str]] = []
    for series in reversed(chart.series):
        drawn: list[Artist] = []
        if series.low:
            style: dict[str, Any] = {"color": series.colour, "alpha": series.opacity, "linewidth": 0}
            drawn.append(axes.fill_between(series.x, series.low, series.high, **style))
        if series.y:
            drawn += axes.plot(series.x, series.y, "o-" if series.dotted else "-", color=series.colour, markersize=4)
        entries.insert(0, (drawn[-1], series.label))
    entries += [(axes.axhline(mark.value, **_stroke(mark)), mark.label) for mark in chart.levels]
    entries += [(axes.axvline(mark.value, **_stroke(mark)), mark.label) for mark in chart.posts]
    axes.grid(axis="y", color="0.93")
    _legend(axes, entries)
    _scale(axes, "x", chart.x)
    _scale(axes, "y", chart.y)


def _height(chart: Chart) -> float:
    if isinstance(chart, Intervals):
        lines = max(len(wrapped(row.name).splitlines()) for row in chart.rows)
        return 1.0 + len(chart.rows) * (0.1 + 0.16 * lines)
    return max(2.6, 1.2 + 0.18 * sum(len(wrapped(series.label).splitlines()) for series in chart.series))


def _panel(axes: Axes, chart: Chart) -> None:
    if isinstance(chart, Intervals):
        _intervals(axes, chart)
    else:
        _curves(axes, chart)
    axes.set_title(chart.title, loc="left", fontsize=11, **literal_style(chart.title))
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)


def draw(document: Document) -> Figure:
    """The charts of the page, one under another."""
    heights = [_height(chart) for chart in document.charts]
    headline = "\n".join(wrapped(text, 76, 4) for text in (document.title, document.headline, document.upshot) if text)
    figure = Picture((_WIDTH, 0.1 + sum(heights) + 0.25 * len(headline.splitlines())), layout="constrained")
    figure.suptitle(headline, x=0.01, ha="left", fontsize=12, **literal_style(headline))
    if heights:
        panels = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)
        for panel, chart in zip(panels.flat, document.charts, strict=True):
            _panel(panel.add_subplot(), chart)
    return figure
