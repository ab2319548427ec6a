"""What every result can do: print, convert and draw. Pictures and pages are imported only when asked for."""

from __future__ import annotations

import os
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from surearm.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each rule's colour in every picture, from Okabe and Ito's palette, which colour-blind readers can tell apart.
RULE_COLOURS = {
    "htg": "#0072B2",
    "optimistic": "#009E73",
    "sh": "#D55E00",
    "uniform": "#000000",
    "greedy": "#CC79A7",
    "thompson": "#E69F00",
}


class Shown(ABC):
    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The attributes by name, ready for JSON."""

    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """The result's table, a dictionary a row."""

    def to_frame(self) -> Any:
        """The result's table as a pandas data frame."""
        try:
            import pandas
        except ImportError:
            raise InputError("to_frame needs pandas: pip install pandas. records() works without it") from None
        return pandas.DataFrame(self.records())

    def plot(self) -> Figure:
        """Draw the result."""
        from surearm.report.plots import plot

        return plot(self)

    def report(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return a self-contained HTML page, and write it to `path` if one is given."""
        from surearm.report.page import report

        return report(self, path)

    def _repr_html_(self) -> str:
        from surearm.report.notebook import fragment

        return fragment(self)

    def __repr__(self) -> str:
        return str(self)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey and not show."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def paragraph(text: str) -> str:
    return textwrap.fill(printable(text), 100, break_long_words=False, break_on_hyphens=False)


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """Lay rows out under their keys: the first column to the left, the others to the right."""
    lines = [list(rows[0]), *([printable(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip() for line in lines
    )
