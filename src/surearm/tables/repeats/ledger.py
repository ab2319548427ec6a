"""What reconciling a table needs of an experiment.

A cell is one arm's observations in one round. A sheet is a table in all its versions, which share the key of the first.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from surearm.metric import Metric
from surearm.tables.figures import Figures

type Cell = tuple[int, str]  # a round and an arm
type Cells = dict[Cell, Figures]


class Held(NamedTuple):
    """What one earlier tell has in one cell."""

    round: int
    key: str
    sheet: str
    arm: str
    figures: Figures
    items: Sequence[str] | None
    values: Sequence[Sequence[float]] | None  # of each metric, by item

    @property
    def cell(self) -> Cell:
        return self.round, self.arm


class Terms(NamedTuple):
    """Of the design. `find` gives the arm that a table's name stands for."""

    metrics: Sequence[Metric]
    binary: Sequence[bool]
    daily: bool
    by_user: bool
    controlled: bool
    find: Callable[[str], str]


class Standing(NamedTuple):
    """Of the experiment: what tables called its rounds, and the note on each sheet's latest version."""

    round: int
    spent: int
    finished: bool
    dates: Mapping[str, int]
    sheets: Mapping[str, Mapping[str, Any]]


class Ledger(Protocol):
    """An experiment, for the length of one telling."""

    notes: list[str]  # for the user

    @property
    def now(self) -> Standing: ...

    @property
    def held(self) -> list[Held]:
        """What stood before this telling. It takes the whole log, so a table that is plainly new does without."""

    def succeed(self, overlap: Collection[Held]) -> None:
        """Make this the next version of the sheet that it overlaps."""

    def withdraw(self, old: Collection[Held], sheets: Iterable[str | None] = (None,)) -> None:
        """Take back these cells: from the sheets named, or from all tells."""

    def record(self, groups: Mapping[str, Figures], number: int | None, label: str | None = None) -> None:
        """Add to a round, by default the open one."""

    def restating(self) -> AbstractContextManager[None]:
        """Gather many changes to past rounds."""

    def reach(self, number: int | None) -> int:
        """Return the round named, by default the open one, which is issued if need be."""

    def move_to(self, number: int | None, label: str) -> int:
        """Return the round named, by default the first without data. Moving on to the next closes a short one."""

    def reach_day(self, day: int, days: Collection[int]) -> bool:
        """Close the days before this one of a table's `days`, and say whether it is part of the experiment."""
