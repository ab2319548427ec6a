"""The columns that no option names. A random sample of their cells is kept, and a column is read whole on demand."""

import math
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from surearm.errors import InputError
from surearm.tables.columns import BAD, EMPTY, WORD, Numbers, array, arrow, distinct, matches, spelled
from surearm.tables.grid import Column, Floats, Grid, Ints
from surearm.tables.rounds import CLOCK, days, order_rounds

SAMPLE = 1 << 17  # rows
_SEED = 0x9E3779B97F4A7C15  # none that the table itself may have been drawn with
_JUDGED = 200  # distinct values, which tell what kind of column it is


class Unused:
    """One column. Each row has one of `codes` into the distinct `values`, which may be times `cut` to days."""

    def __init__(self, index: int, heading: str, values: Column, codes: Ints, cut: bool = False) -> None:
        self.index, self.heading, self.values, self.codes, self.cut = index, heading, values, codes, cut

    def and_by_day(self) -> list[Unused]:
        if not CLOCK.search("".join(self.labels[:1]).lower()):
            return [self]
        values, codes = distinct(days(self.values))
        return [self, Unused(self.index, self.heading, values, codes[self.codes], cut=True)]

    def label(self, code: int) -> str:
        return spelled(self.values[code : code + 1])[0]

    @cached_property
    def labels(self) -> list[str]:
        return list(filter(None, spelled(self.values[:_JUDGED])))

    @cached_property
    def _read(self) -> tuple[Floats, Ints]:
        (read := Numbers({})).add(self.values[:_JUDGED].cast(pa.large_string()))
        return read.values["."][0], read.kinds[0]

    @property
    def numbers(self) -> Floats | None:
        """The first values as numbers, or None if they are text, dates or truth values."""
        return None if np.isin(self._read[1], (BAD, WORD)).any() else self._read[0]

    @property
    def measured(self) -> bool:
        """Whether the values are numbers or truth values, as those of an outcome are."""
        return BAD not in self._read[1]

    @cached_property
    def dates(self) -> bool:
        with suppress(InputError):
            return any("-" in label for _, label in order_rounds(self.labels, str))
        return False

    @cached_property
    def blank(self) -> Ints:
        """The codes of empty cells."""
        texts = self.values.cast(pa.large_string())
        return np.flatnonzero(matches(texts, f"(?i){EMPTY}|n/?a|nan|null|none") | ~matches(texts, "(?s).*"))

    @cached_property
    def order(self) -> Ints:
        """The codes, by value."""
        with suppress(pa.ArrowException):
            return np.argsort(array(self.values.cast(pa.float64())))
        return array(pc.sort_indices(self.values))


class Sample:
    """Takes cells a batch at a time. In the end, each row has had the same chance to be among about `size`."""

    def __init__(self, grid: Grid, columns: Collection[int], size: float = SAMPLE) -> None:
        self.grid, self.size, self.seen, self.rng = grid, size, 0, np.random.default_rng(_SEED)
        self.cells: dict[int, list[Column]] = {index: [] for index in columns}
        self.parts: list[tuple[Ints, np.ndarray]] = []  # the rows' positions, and the least share that takes each

    @property
    def share(self) -> float:
        return min(1.0, self.size / max(self.seen, 1))

    def add(self, length: int, cells: dict[int, Column]) -> None:
        self.seen += length
        if self.cells:
            draws = self.rng.random(length, np.float32)
            taken = np.flatnonzero(draws < self.share)
            self.parts.append((taken + (self.seen - length), draws[taken]))
            for index, parts in self.cells.items():
                parts.append(arrow(cells[index] if len(taken) == length else _take(cells[index], taken)))

    def columns(self, positions: Ints) -> tuple[Ints, list[Unused]]:
        """Return which of the rows at these rising positions are in the sample, and their cells."""
        if not (self.cells and len(positions)):
            return positions[:0], []
        sampled, rows = self._positions, positions.searchsorted(self._positions.astype(positions.dtype))
        found = np.flatnonzero(positions.take(rows, mode="clip") == sampled)
        columns = [Unused(i, self.grid.header[i], values, codes[found]) for i, (values, codes) in self._coded.items()]
        return rows[found], [each for each in columns if len(found) and np.ptp(each.codes)]

    def whole(self, columns: Collection[int]) -> Sample:
        whole = Sample(self.grid, columns, math.inf)
        for lines, cells in self.grid.batches(set(columns)):
            whole.add(len(lines), cells)
        return whole

    @cached_property
    def _kept(self) -> Ints:
        return np.flatnonzero(np.concatenate([draws for _, draws in self.parts]) < self.share)

    @cached_property
    def _positions(self) -> Ints:
        return np.concatenate([positions for positions, _ in self.parts])[self._kept]

    @cached_property
    def _coded(self) -> dict[int, tuple[Column, Ints]]:
        return {index: distinct(_take(_joined(parts), self._kept)) for index, parts in self.cells.items()}


def _joined(parts: list[Column]) -> Column:
    alike = len({part.type for part in parts}) == 1
    return pa.concat_arrays(parts if alike else [part.cast(pa.large_string()) for part in parts])


def _take(cells: Column, rows: Ints) -> Column:
    if isinstance(cells, list) or cells.type == pa.string_view():
        cells = arrow(cells)
    return cells.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows)]))
