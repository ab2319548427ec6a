"""What the reader returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from surearm.metric import Metric
from surearm.stats.blocks import Level
from surearm.stats.moments import Moments, Summary
from surearm.tables.grid import Floats, Ints

if TYPE_CHECKING:  # a dataclass would resolve a lazy import, and load Arrow
    from surearm.tables.layout import Role
    from surearm.tables.repeats.fingerprint import Identity
    from surearm.tables.rows import Rows


class Group(NamedTuple):
    """One arm's observations in one round. `where` and `first_nonbinary` are places in the file, for messages.

    `moments` has an entry for each metric. `counts`, `items` and each of the `columns` run beside `values`.
    """

    arm: str
    round: str | None
    summary: Summary
    where: str
    values: Floats | None = None
    counts: Ints | None = None
    first_nonbinary: str | None = None
    moments: tuple[Moments, ...] = ()
    items: tuple[str, ...] | None = None
    columns: Mapping[str, Floats] | None = None

    @property
    def binary(self) -> bool:
        return self.first_nonbinary is None


@dataclass(frozen=True)
class Table:
    """The groups, by round and then in the order of the file.

    missing: the rows left out for a missing cell, by arm; "" stands for a missing arm.
    unit: the unit that the outcome is in, if that is known.
    crossed: how many users were seen in more than one arm.
    notes: what the reader decided that the user should hear of.
    metrics: as they were asked for, the further ones last, with a percentile cap as its value.
    levels: of a geometric mean over items, what the runs of each show, by arm and item.
    segmented: with clusters and segments, the groups again, with each cluster split by segment.
    categories: the covariates that hold categories.
    rows, roles: the observations behind the groups, and the role there of each column that the metrics name.
    """

    groups: list[Group]
    missing: dict[str, int]
    unit: str | None
    crossed: int
    notes: tuple[str, ...]
    identity: Identity = field(repr=False, compare=False)
    metrics: Sequence[Metric] = ()
    categories: Sequence[str] = ()
    rows: Rows | None = field(default=None, repr=False, compare=False)
    roles: Mapping[str, Role] = field(default_factory=dict, repr=False, compare=False)
    levels: Mapping[str, Mapping[str, Level]] = field(default_factory=dict, repr=False, compare=False)
    segmented: Sequence[Group] = field(default=(), repr=False, compare=False)
    unclustered: Rows | None = field(default=None, repr=False, compare=False)  # the rows before `cluster` merged them

    @property
    def skipped(self) -> int:
        return sum(self.missing.values())

    @property
    def stratified(self) -> bool:
        """Whether the groups' rounds are strata."""
        return self.rows is not None and "strata" in self.rows.layout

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
