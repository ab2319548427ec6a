"""Several tables as one. A table that names no arms is an arm; the rows of the others are added together."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from surearm.errors import InputError
from surearm.tables.grid import Batches, Grid
from surearm.tables.layout import MEASURES, Roles, find_header
from surearm.tables.names import key
from surearm.tables.reader import read_table
from surearm.tables.sources import Source
from surearm.tables.table import Table


class Joined:
    """`files` have the name of the arm that each would be. Where tables name their arms, that is the column `file`."""

    def __init__(self, files: Sequence[tuple[str, Source]], options: Mapping[str, Any]) -> None:
        roles = Roles({role: options.get(role) for role in ("arm", *MEASURES)}, options.get("metric") or "value")
        others = [each for each in options.values() if isinstance(each, str)]
        self.files, self.ends = files, [0] * len(files)
        self.grids = [_grid(source, roles, others, options.get("sheet")) for _, source in files]
        self.header = list({key(name): name for grid in self.grids for name in grid.header}.values())
        keys = set(map(key, self.header))
        long = bool(keys & set(map(key, roles.outcomes)))
        self.by_file = long and key(options.get("arm") or "file") == "file" and not keys & {"file"}
        self.by_file &= bool(options.get("arm")) or "arm" not in keys
        self.added = (options.get("arm") or "arm") if self.by_file else "file" if long and "file" not in keys else None
        seen: dict[tuple[str, bytes], Source] = {}
        for name, source in files:
            if (first := seen.setdefault((name * self.by_file, source.content_hash()), source)) is not source:
                raise InputError(f"{source.path!r} is a copy of {first.path!r}, and its rows would count twice")

    def read(self, **options: Any) -> Table:
        header, first = [*self.header, *filter(None, [self.added])], self.grids[0]
        try:
            return read_table(Grid([header], self._batches, "line", first.separator), **options | {"sheet": None})
        except InputError as error:
            raise InputError(re.sub(r"\bline (\d+)\b(?! of| has| opens)", self._place, str(error))) from None

    def _batches(self, start: int, width: int, columns: set[int]) -> Batches:
        before = 0
        for at, ((name, source), grid) in enumerate(zip(self.files, self.grids, strict=True)):
            places = {key(each): place for place, each in enumerate(grid.header)}
            own = {i: places[key(each)] for i, each in enumerate(self.header) if i in columns and key(each) in places}
            self.ends[at] = before
            with source.named():
                for lines, cells in grid.batches({0, *own.values()}):
                    absent = {i: pa.repeat(name if i == len(self.header) else None, len(lines)) for i in columns}
                    self.ends[at] = before + int(lines.max(initial=0))
                    yield lines + before, absent | {i: cells[place] for i, place in own.items()}
            before = self.ends[at]
            self.ends[at + 1 :] = [max(before, end) for end in self.ends[at + 1 :]]

    def _place(self, match: re.Match[str]) -> str:
        at = min(bisect_left(self.ends, line := int(match[1])), len(self.ends) - 1)
        return f"{self.grids[at].place} {line - (at and self.ends[at - 1])} of {self.files[at][1].path!r}"


def _grid(source: Source, roles: Roles, others: Sequence[str], sheet: str | None) -> Grid:
    """A list of numbers, one to a line, is a column of values."""
    with source.named():
        grids = source.grids(sheet, (roles.outcomes, others))
        top = [row for row in grids[0].head if any(row)][:1]
        if top and len(top[0]) == 1 and re.fullmatch(r"[-+]?[\d.]+(?:e[-+]?\d+)? ?\w*", top[0][0]):
            return grids[0]._replace(header=[roles.outcomes[0]])
        return find_header(grids, roles.rank, "Choose one with --sheet")
