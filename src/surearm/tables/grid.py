"""What the reader starts from, and the most that it takes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surearm.errors import InputError

MAX_BYTES = 4 * 10**9
MAX_ROWS = 50_000_000
MAX_GROUPS = 2_000_000
HEAD_ROWS = 200

type Column = Any  # an Arrow array, or a list where the cells may differ in type
type Floats = NDArray[np.float64]
type Ints = NDArray[np.integer[Any]]
type Flags = NDArray[np.bool_]
type Batches = Iterator[tuple[Ints, dict[int, Column]]]


class Grid(NamedTuple):
    """One way to see a source: a sheet, or text split at one separator.

    `read(start, width, columns)` yields the line numbers and cells of some rows at a time, from `head[start]` on.
    """

    head: list[list[str]]
    read: Callable[[int, int, set[int]], Batches]
    place: str = "row"
    separator: str = ""
    sheet: str = ""
    start: int = 0
    header: Sequence[str] = ()

    def batches(self, columns: set[int]) -> Batches:
        return self.read(self.start, len(self.header), columns)


def check_size(size: float, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"the table has more than {limit:,} {what}, which is the limit")


def not_zero_one(values: Floats) -> Flags:
    return np.asarray((values != 0) & (values != 1))
