"""What every result can do: print, convert and draw. Jinja and Matplotlib are imported only when they are needed."""

import os
from abc import ABC, abstractmethod
from typing import Any

lazy import pandas
lazy from matplotlib.figure import Figure

from surearm.errors import InputError
from surearm.files import write_text
from surearm.report.document import Document
lazy from surearm.report.figure import draw
lazy from surearm.report.html import render


class Reportable(ABC):
    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The attributes by name, ready for JSON."""

    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """The result's table, a dictionary a row."""

    @abstractmethod
    def _document(self, *, brief: bool = False) -> Document:
        """What to show. `brief` leaves out the long tables that only a page has room for."""

    def to_frame(self) -> Any:
        """The result's table as a pandas data frame."""
        try:
            return pandas.DataFrame(self.records())
        except ImportError:
            raise InputError("to_frame needs pandas: pip install pandas. records() works without it") from None

    def plot(self) -> Figure:
        """Draw the result."""
        return draw(self._document(brief=True))

    def report(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return a self-contained HTML page, and write it to `path` if one is given."""
        page = render("page.html", self._document())
        if path is not None:
            write_text(path, page)
        return page

    def _repr_html_(self) -> str:
        return render("fragment.html", self._document(brief=True))

    def __repr__(self) -> str:
        return str(self)
