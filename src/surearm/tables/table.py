"""What the reader starts from, what it returns, and the most that it takes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surearm.errors import InputError
from surearm.stats.moments import Moments, Summary
lazy from surearm.tables.fingerprint import Identity

MAX_BYTES = 4 * 10**9
MAX_ROWS = 50_000_000
MAX_GROUPS = 2_000_000
HEAD_ROWS = 200

type Cells = Any  # an Arrow array, or a list where the cells may differ in type
type Floats = NDArray[np.float64]
type Ints = NDArray[np.integer[Any]]
type Flags = NDArray[np.bool_]
type Batches = Iterator[tuple[Ints, dict[int, Cells]]]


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


class Group(NamedTuple):
    """One arm's observations in one round. `where` and `first_nonbinary` are places in the file, for messages.

    `moments` has an entry for each metric. `counts`, `items` and each of the `columns` run beside `values`.
    """

    arm: str
    round: str | None
    summary: Summary
    binary: bool
    where: str
    values: Floats | None = None
    counts: NDArray[np.int64] | None = None
    first_nonbinary: str | None = None
    moments: tuple[Moments, ...] = ()
    items: tuple[str, ...] | None = None
    columns: Mapping[str, Floats] | None = None


@dataclass(frozen=True)
class Table:
    """The groups, by round and then in the order of the file.

    missing: the rows left out for a missing cell, by arm; "" stands for a missing arm.
    unit: the unit that the outcome is in, if that is known.
    crossed: how many users were seen in more than one arm.
    notes: what the reader decided that the user should hear of.
    """

    groups: list[Group]
    missing: dict[str, int]
    unit: str | None
    crossed: int
    notes: tuple[str, ...]
    identity: Identity = field(repr=False, compare=False)

    @property
    def skipped(self) -> int:
        return sum(self.missing.values())

    @property
    def digest(self) -> str:
        """Identifies the content and how it was read."""
        return self.identity.digest

    @property
    def fingerprint(self) -> dict[str, Any]:
        """A few kilobytes of JSON by which `repeats` knows these rows again."""
        return self.identity.fingerprint

    def repeats(self, earlier: Mapping[str, Any]) -> bool:
        """Whether this table holds nearly all rows of the one with that fingerprint, by more than chance."""
        return self.identity.repeats(earlier)


def check_size(size: float, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"the table has more than {limit:,} {what}, which is the limit")
