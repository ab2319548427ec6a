"""How what arrived differed from what was asked for. A bar is calibrated for the rounds as they happened."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from surearm.stats.quantiles import chi_square_unlikely

Counts = Mapping[int, Sequence[int]]  # by row: asked, told

_STRETCHES = 200  # more rounds than this are taken together, by the spend at which they began
_NEGLIGIBLE = 0.03
_NEARLY = 0.05  # a split that is off by no more than this share follows the request, however many observations show it
_GRAIN = 8  # scales are rounded to this many in a doubling, so that like traffic shares a bar


class Step(NamedTuple):
    """From round or spend `at` on, requests bring `scale` times as much. With an `n`, `row` gets that many, once."""

    at: int
    scale: float
    row: int = 0
    n: int = 0


class Traffic(NamedTuple):
    by_round: bool
    steps: tuple[Step, ...]
    end: int | None  # the round or spend at which the experiment was ended early
    as_asked: Traffic | None = None  # the same totals in the shares asked for, whose bar must be met too

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:16]


def misfits(counts: Mapping[Any, Sequence[float]], level: float = 0.001) -> dict[Any, float]:
    """Each row's term of the chi-square test of the counts against the shares asked for; none if the test passes."""
    asked, told = (sum(each[side] for each in counts.values()) for side in (0, 1))
    if not asked or not told or len(counts) < 2:
        return {}
    terms = {row: (t - a * told / asked) ** 2 / max(1.0, a * told / asked) for row, (a, t) in counts.items()}
    return terms if chi_square_unlikely(sum(terms.values()), len(terms) - 1, level) else {}


def _follows(counts: Counts, asked: int, told: int) -> bool:
    if not asked or sum(t for a, t in counts.values() if not a) > _NEARLY * told:
        return False
    return sum(abs(t - a * told / asked) for a, t in counts.values()) <= 2 * _NEARLY * told or not misfits(counts)


@dataclass
class TrafficLog:
    """A round that follows its request is that request scaled. Any other is taken as split in advance, as it fell.

    That gives up the rule's further tests of its leaders, which raises the bar. But with early stopping, evidence
    counts for more in an arm with many observations, so the rule's choice can raise it too, and both are simulated.
    """

    rounds: int
    budget: int
    stretches: list[list[int]] = field(default_factory=list)  # [at, asked, followed]
    unasked: list[list[int]] = field(default_factory=list)  # [at, row, n]
    asked: int = 0
    departure: int = 0

    @property
    def by_round(self) -> bool:
        return 0 < self.rounds <= _STRETCHES

    @property
    def departed(self) -> bool:
        return self.departure > _NEGLIGIBLE * self.asked

    def add(self, number: int, opened_at: int, asked: int, counts: Counts | None) -> None:
        """Record a round. `counts` is None if it brought just what it asked for."""
        stretches = self.stretches
        if self.by_round or not stretches or opened_at > stretches[-1][0] + self.budget // _STRETCHES:
            stretches.append([number if self.by_round else opened_at, 0, 0])
        stretch = stretches[-1]
        stretch[1] += asked
        self.asked += asked
        if counts is None:
            stretch[2] += asked
            return
        told = sum(t for _, t in counts.values())
        if _follows(counts, asked, told):
            stretch[2] += told
            self.departure += abs(told - asked)
        else:
            self.unasked += [[stretch[0], row, t] for row, (_, t) in counts.items() if t]
            self.departure += sum(abs(t - a) for a, t in counts.values())

    def add_late(self, row: int, n: int) -> None:
        self.unasked.append([self.stretches[-1][0], row, n])
        self.departure += n

    def traffic(self, end: int | None, *, stop_early: bool, foresee: bool) -> Traffic | None:
        """None if it was as planned. With `foresee`, the rounds to come are scaled as those so far were."""
        if not self.departed:
            return None if end is None else Traffic(self.by_round, (), end)
        scales = {at: _rounded(followed / asked) if asked else 1.0 for at, asked, followed in self.stretches}
        fixed: dict[tuple[int, int], int] = {}
        totals = {at: followed for at, _, followed in self.stretches}
        for at, row, n in self.unasked:
            fixed[at, row] = fixed.get((at, row), 0) + n
            totals[at] += n
        steps = [Step(at, scale) for at, scale in scales.items()]
        steps += [Step(at, scales[at], row, n) for (at, row), n in fixed.items()]
        last, *_ = self.stretches[-1]
        told = sum(totals.values())
        after = last + (1 if self.by_round else max(1, self.stretches[-1][2], self.budget // _STRETCHES))
        steps.append(Step(after, _rounded(told / self.asked) if foresee and told and self.asked else 1.0))
        as_asked = None
        if stop_early and fixed:
            scaled = [Step(at, _rounded(totals[at] / max(1, asked))) for at, asked, _ in self.stretches]
            as_asked = Traffic(self.by_round, (*scaled, steps[-1]), end)
        return Traffic(self.by_round, tuple(sorted(steps)), end, as_asked=as_asked)


def _rounded(scale: float) -> float:
    return 2 ** (round(_GRAIN * math.log2(scale)) / _GRAIN) if scale else 0.0
