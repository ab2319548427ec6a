"""Documents as HTML. Charts are SVG shapes under ordinary text, so that a narrow screen never shrinks the letters."""

from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from surearm.report.axis import LETTERS, Axis
from surearm.report.document import GOOD, Curves, Document, Intervals, spelt_out

_OVERHANG = 3.5  # how far a label may pass an end of its axis, in hundredths of the axis


def _path(chart: Curves, xs: Sequence[float], ys: Sequence[float]) -> str:
    heights = (min(9999, 100 - chart.y.place(y, clipped=False)) for y in ys)
    return " ".join(f"{chart.x.place(x):g},{y:.4g}" for x, y in zip(xs, heights, strict=True))


def _pinned(axis: Axis, value: float, label: str) -> str:
    """The style that centres a label on a value, or as near as it goes without leaving the page."""
    at, width = axis.place(value), min(100, 100 * len(label) / LETTERS)
    before = min(at + _OVERHANG, max(width / 2, at + width - 100 - _OVERHANG))
    return f"left:{at:g}%;transform:translateX({-100 * before / width:.0f}%)"


def _columns(rows: Sequence[Mapping[str, str]]) -> list[str]:
    """The styles that share a narrow screen among the columns, and never split a number."""
    styles = []
    for name in rows[0]:
        number = max((len(word) for row in rows for word in row[name].split()), default=0)
        longest = max(len(name), *(len(row[name]) for row in rows))
        least = max(0.55 * max(map(len, name.split())), 0.68 * number)
        styles.append(f"flex-grow:{longest};flex-basis:{least:.1f}em")
    return styles


_environment = Environment(
    loader=PackageLoader("surearm.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: spelt_out(value) if type(value) is str else value,
)
_environment.globals.update(path=_path, pinned=_pinned, columns=_columns, GOOD=GOOD)
_environment.tests["intervals"] = lambda chart: isinstance(chart, Intervals)


def render(template: str, document: Document) -> str:
    return _environment.get_template(template).render(document=document)
