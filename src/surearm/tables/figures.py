"""Adding, comparing and subtracting observations by their moments."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from surearm.errors import InputError
from surearm.readout import Parts
from surearm.stats.moments import Summary

type Figures = tuple[Any, ...]  # an arm's `Moments` of the outcome and of each guardrail; then perhaps its `Parts`


def size(figures: Iterable[Figures]) -> int:
    return sum(each[0].n for each in figures)


def merged(one: Figures, other: Figures) -> Figures:
    return tuple(a.merge(b) for a, b in zip(one, other, strict=True))


def merged_by[K](pairs: Iterable[tuple[K, Figures]]) -> dict[K, Figures]:
    """Merge the figures that have the same key."""
    found: dict[K, Figures] = {}
    for key, figures in pairs:
        found[key] = merged(found[key], figures) if key in found else figures
    return found


def moments_of(fingerprint: Mapping[str, Any]) -> dict[tuple[str, str], Figures]:
    """The figures in a fingerprint, if it has any, by round and arm."""
    return merged_by(
        ((label, arm), (Summary(n, mean, math.nan if m2 is None else m2),))
        for label, arm, n, mean, m2 in fingerprint.get("moments", ())
    )


def same(one: Figures, other: Figures) -> bool:
    """Whether two figures are the same, but for the order in which they were summed."""

    def alike(a: Any, b: Any) -> bool:
        if isinstance(a, Parts):
            return all(x.keys() == y.keys() and all(alike(x[k], y[k]) for k in x) for x, y in zip(a, b, strict=True))
        scale = np.sqrt(np.nan_to_num(np.max(np.abs(a.m2))) / a.n)
        means = np.allclose(a.mean, b.mean, 1e-12, 1e-9 * scale)
        return bool(a.n == b.n and means and np.allclose(a.m2, b.m2, 1e-7, 1e-9 * a.n * scale**2, equal_nan=True))

    return all(map(alike, one, other, strict=True))


def since(before: Figures, total: Figures, binary: Sequence[bool]) -> Figures:
    """The observations that turn one running total into the next."""
    was, now = before[0].n, total[0].n
    if now < was:
        raise InputError(f"its running total of {now:,} is under the {was:,} observations already told")
    claimed = map(_since, before, total, binary, strict=False)
    return (*claimed, *map(_parts_since, before[len(binary) :], total[len(binary) :], strict=True))


def _parts_since(before: Parts, total: Parts) -> Parts:
    for mine, theirs in zip(before, total, strict=True):
        for name in (name for name in mine if name not in theirs or theirs[name].n < mine[name].n):
            raise InputError(f"its running total for {name!r} is under what was already told")
    return before.combined(total, lambda was, now: _since(was, now, False))


def _since(before: Any, total: Any, binary: bool) -> Any:
    n = total.n - before.n
    late = "which happens when earlier users go on converting; export each user or day once, with the day first seen"
    if n == 0:
        if not np.allclose(total.mean, before.mean, 1e-3, 1e-12):
            raise InputError(f"its running mean changed though its count did not, {late}")
        return total._replace(n=0)
    rest = total.merge(before._replace(n=-before.n, m2=-before.m2, m3=-before.m3))
    if not isinstance(rest, Summary):
        return rest
    if binary:
        if not 0 <= round(n * rest.mean) <= n:
            raise InputError(f"its running successes changed by {round(n * rest.mean):,} in {n:,} observations, {late}")
        return Summary.of_successes(n, round(n * rest.mean))
    if rest.m2 < -0.05 * total.m2:
        raise InputError("its running sd is too small for the observations already told")
    flat = rest.m2 < 0 or n == 1  # a rounded sd can leave a little less than nothing
    return Summary(n, rest.mean) if flat and not math.isnan(rest.m2) else rest
