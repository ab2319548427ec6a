"""What the reader returns, and the most that it takes."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from surearm.errors import InputError
from surearm.stats.moments import Summary

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_BYTES = 4 * 10**9
MAX_WORKBOOK_BYTES = 10**9
MAX_ROWS = 50_000_000
MAX_GROUPS = 2_000_000
MAX_LINE = 1_000_000


class Group(NamedTuple):
    """One arm's observations in one round. `where` and `first_nonbinary` are places in the file, for messages."""

    arm: str
    round: str | None
    summary: Summary
    binary: bool
    where: str
    values: NDArray[np.float64] | None = None
    counts: NDArray[np.int64] | None = None
    first_nonbinary: str | None = None


class Table(NamedTuple):
    """`digest` identifies the content and the columns read; `skipped` counts rows dropped for a missing value."""

    groups: list[Group]
    digest: str
    skipped: int


def check_size(size: float, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"the table has more than {limit:,} {what}, which is the limit")
