"""What reconciling a table needs to know of an experiment, and what it answers.

A cell is one arm's observations in one round. A sheet is a table in all its versions, which share the key of the first.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from surearm.metric import Metric
from surearm.readout import Readout
from surearm.tables.figures import Figures

type Cell = tuple[int, str]  # a round and an arm
type Cells = dict[Cell, Figures]
type Groups = dict[str, Figures]  # by arm


class Held(NamedTuple):
    """What one earlier tell has in one cell."""

    round: int
    key: str
    sheet: str
    arm: str
    figures: Figures
    items: Sequence[str] | None
    values: Sequence[Sequence[Any]] | None  # of each metric, by item

    @property
    def cell(self) -> Cell:
        return self.round, self.arm


class Terms(NamedTuple):
    """Of the design. `find` gives the arm that a table's name stands for."""

    metrics: Sequence[Metric | Readout]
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
    held: Callable[[], list[Held]]  # it takes the whole log, so a table that is plainly new does without
    reach: Callable[[int | None], int]  # the round named, by default the open one, which is issued if need be


class Change(NamedTuple):
    """What a table does to an experiment."""

    news: Sequence[tuple[Mapping[str, Any], int | None, str | None]]  # groups by arm, their round, and its label
    overlap: Sequence[Held] = ()  # the table is the next version of the sheet that has these
    old: Sequence[Held] = ()  # the cells to take back
    sheets: Sequence[str | None] = (None,)  # from these, where None stands for all tells
