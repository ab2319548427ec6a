"""What the reader returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from surearm.metric import Metric
from surearm.stats.moments import Moments, Summary
from surearm.tables.grid import Floats, Ints

if TYPE_CHECKING:  # a dataclass would resolve a lazy import, and load Arrow
    from surearm.tables.fingerprint import Identity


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
    metrics: as they were asked for, with a percentile cap as its value.
    """

    groups: list[Group]
    missing: dict[str, int]
    unit: str | None
    crossed: int
    notes: tuple[str, ...]
    identity: Identity = field(repr=False, compare=False)
    metrics: Sequence[Metric] = ()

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
