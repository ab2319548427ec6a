"""Which observations an arm has had: the items of a test set, or else numbers counted from 0."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from surearm.core.draws import scramble
from surearm.design import Design
from surearm.errors import InputError
from surearm.tables import arm_text

Values = Sequence[float]  # one item's, for each metric


class Catalogue:
    """A design's items in their seeded shuffle. The log knows an item by its id as text."""

    def __init__(self, design: Design) -> None:
        self.ids = design.items if isinstance(design.items, tuple) else range(design.items or 0)
        places = np.arange(len(self.ids), dtype=np.uint64)
        self._order = np.argsort(scramble(scramble(places) ^ np.uint64(design.seed)))

    @functools.cached_property
    def _by_text(self) -> dict[str, str | int]:
        """A table's cells lose their outer spaces, so an id is known without them too."""
        return {str(each).strip(): each for each in self.ids} | {str(each): each for each in self.ids}

    def id_of(self, text: str) -> str | int:
        return int(text) if isinstance(self.ids, range) else self._by_text[text]

    def find(self, item: object) -> str:
        text = arm_text(item)
        if isinstance(self.ids, range):
            if not (text.isdecimal() and len(text) < 12 and int(text) in self.ids):
                raise InputError(f"unknown item {text[:80]!r}; the items are 0 to {len(self.ids) - 1}")
            return str(int(text))
        if text not in self._by_text and text[:1] == "'":  # as our CSV files guard ids that look like formulas
            text = text[1:]
        if text not in self._by_text:
            raise InputError(f"unknown item {text[:80]!r}; the design's items are like {self.ids[0]!r}")
        return str(self._by_text[text])

    def onwards(self, position: int) -> Iterator[str]:
        return (str(self.ids[self._order[place]]) for place in range(position, len(self.ids)))


@dataclass
class Grades:
    """Each arm's values by item."""

    control: str | None
    values: dict[str, dict[str, Values]] = field(default_factory=dict)
    failed: dict[str, dict[str, bool]] = field(default_factory=dict)
    passed: dict[str, int] = field(default_factory=dict)  # how far into the shuffle nothing is left for the arm
    waiting: dict[str, list[str]] = field(default_factory=dict)  # the arms that have an item which the control lacks
    held: int = 0
    places: dict[str, int] = field(default_factory=dict)  # the items' numbers in a race

    def has(self, arm: str, item: str) -> bool:
        return item in self.values.get(arm, ())

    def _is_left(self, arm: str, item: str) -> bool:
        failed = item in self.failed.get(arm, ()) or item in self.failed.get(self.control or "", ())
        return not failed and not self.has(arm, item)

    def add(self, arm: str, items: Sequence[str], values: Sequence[Values]) -> Iterator[tuple[str, Values, Values]]:
        """Keep the values, and yield the pairs that they complete: the arm, its values, and the control's."""
        own, control = self.values.setdefault(arm, {}), self.values.setdefault(self.control or "", {})
        self.held += len(items)
        for item, mine in zip(items, zip(*values, strict=True), strict=True):
            own[item] = mine
            if arm == self.control:
                yield from ((other, self.values[other][item], mine) for other in self.waiting.pop(item, ()))
            elif item in control:
                yield arm, mine, control[item]
            elif self.control is not None:
                self.waiting.setdefault(item, []).append(arm)

    def next_items(self, catalogue: Catalogue, arm: str, n: int) -> list[str]:
        start = self.passed.get(arm, 0)
        start += sum(1 for _ in itertools.takewhile(lambda i: not self._is_left(arm, i), catalogue.onwards(start)))
        self.passed[arm] = start
        return list(itertools.islice((item for item in catalogue.onwards(start) if self._is_left(arm, item)), n))

    def lacking(self, due: dict[str, list[str]]) -> list[str]:
        """The items that the control lacks, of those that some arm has or is due."""
        wanted = dict.fromkeys(itertools.chain(self.waiting, *due.values()))
        return [item for item in wanted if self._is_left(self.control or "", item)]

    def todo(self, catalogue: Catalogue, owed: dict[str, int]) -> dict[str, list[str]]:
        due = {arm: self.next_items(catalogue, arm, n) for arm, n in owed.items() if arm != self.control}
        if self.control in owed:  # where an arm's item failed, the control may be owed more than any arm needs yet
            n = owed[self.control]
            lacking = self.lacking(due)
            spare = self.next_items(catalogue, self.control, n) if len(lacking) < n else []
            due[self.control] = list(dict.fromkeys([*lacking, *spare]))[:n]
        return {arm: due[arm] for arm in owed if due[arm]}


@dataclass
class Numbering:
    """Each observation's number within its arm, so that a resumed run neither repeats nor skips one."""

    taken: dict[str, list[list[int]]] = field(default_factory=dict)  # sorted, disjoint [start, end) stretches
    scored: dict[str, int] = field(default_factory=dict)

    def take(self, arm: str, start: int, n: int, *, scored: bool) -> None:
        stretches: list[list[int]] = []
        for low, high in sorted([*self.taken.get(arm, []), [start, start + n]]):
            if stretches and low <= stretches[-1][1]:
                stretches[-1][1] = max(stretches[-1][1], high)
            else:
                stretches.append([low, high])
        self.taken[arm] = stretches
        self.scored[arm] = self.scored.get(arm, 0) + n * scored

    def is_taken(self, arm: str, start: int, n: int) -> bool:
        return any(low < start + n and start < high for low, high in self.taken.get(arm, []))

    def free(self, arm: str, count: int) -> Iterator[tuple[int, int]]:
        """Yield the free stretches of an arm with `count` observations. Those told without numbers hold the lowest."""
        unnumbered, here = count - self.scored.get(arm, 0), 0
        for low, high in [*self.taken.get(arm, []), [2**62, 2**62]]:
            used = min(unnumbered, low - here)
            unnumbered -= used
            if here + used < low:
                yield here + used, low
            here = high
