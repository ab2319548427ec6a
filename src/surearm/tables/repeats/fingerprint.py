"""Knowing a table again after it has grown, been sorted, mended or saved in another format.

The fingerprint samples runs of each arm's outcomes, and single rows: by arm and outcome alone, and with each of a few
other columns. Each sample carries the chance that fresh data would agree with it. Agreement counts in bits: the
logarithm of how much likelier it is in a repeat than in fresh data.

Without its rows, a table's fingerprint is its `moments`: [round, arm, n, mean, m2] for each group.
"""

import hashlib
import math
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from surearm.core.draws import scramble
from surearm.stats.moments import Summary
from surearm.tables.columns import arrow, distinct, hashes, is_text, last_digit, runs, spelled
from surearm.tables.figures import Figures, merged_by, moments_of, same
from surearm.tables.grid import Column, Floats, Ints
from surearm.tables.names import key
from surearm.tables.rows import Rows
from surearm.tables.sources import Source

type Hashes = NDArray[np.uint64]

RUNS, RUN_ROWS, ROWS, COLUMNS = 24, 2048, 20, 3  # the most that are sampled
NEEDED = 6.5  # bits
NEEDED_IF_CONTRADICTED = 30  # when another column, such as the date, says that the rows are new
MISS = -4.5  # bits for a sample that is not found, as after a typo
SHIFT = -5  # bits for a run that is found a row away
ID = 4  # bits for an id that is too long to be a row's number
NEARLY_ALL = 0.7


class Identity:
    """A table's rows, kept so that its digest and fingerprint need be worked out only if they are asked for."""

    def __init__(self, source: Source, rows: Rows, reading: object) -> None:
        self.source, self.reading, self.grid = source, reading, rows.grid
        self.positions, self.arms, self.names = rows.positions, rows.codes["arm"], rows.labels["arm"]
        self.measure, self.values, self.counts = rows.measure, rows.numbers[rows.measure], rows.numbers.get("count")
        used = {rows.layout.get(role) for role in ("arm", "user", "count", rows.measure)}
        self.others = {key(name)[:40]: i for i, name in enumerate(rows.grid.header) if i not in used and key(name)}
        self.first = {rows.layout.get(role) for role in ("round", "item")}
        self.hashed: dict[str, Hashes] = {}

    @cached_property
    def digest(self) -> str:
        with self.source.named():
            return hashlib.sha256(self.source.content_hash() + repr(self.reading).encode()).hexdigest()

    @cached_property
    def fingerprint(self) -> dict[str, Any]:
        if not len(self.values):
            return {"runs": [], "rows": {}}
        length = min(-(-len(self.values) // RUNS), RUN_ROWS)
        spans = [(arm, at) for arm, own in self._by_arm.items() for at in range(0, len(own), length)]
        spans = [spans[i] for i in np.unique(np.linspace(0, len(spans) - 1, RUNS).round().astype(int))]
        parts = [self._by_arm[arm][at : at + length] for arm, at in spans]
        pool = np.concatenate(parts)
        bits = -np.log2(self._chances(pool))
        worth = np.add.reduceat(bits, np.cumsum([0, *map(len, parts[:-1])])).round(1).tolist()
        found: dict[str, Any] = {"runs": [], "rows": {}}
        for (arm, at), part, own in zip(spans, parts, worth, strict=True):
            found["runs"].append([arm, len(self._by_arm[arm]), at, len(part), self._run(part), own])
        draw = np.random.default_rng(0).exponential(size=len(pool)) / (bits + 0.01)  # rare outcomes first
        columns = self._telling()
        self._read(list(columns))
        for name, bonus in {"": 0, **columns}.items():
            keys, contexts = self._keys(name)
            drawn = np.argsort(draw)
            drawn = drawn[np.sort(np.unique(keys[pool[drawn]], return_index=True)[1])[:ROWS]]
            sample = keys[pool[drawn]], contexts[pool[drawn]]
            fields = *sample, _count(keys, sample[0]), _count(contexts, sample[1]), (bits[drawn] + bonus).round(1)
            found["rows"][name] = [field.tolist() for field in fields]
        return found

    def repeats(self, earlier: Mapping[str, Any]) -> bool:
        if "moments" in earlier:
            totals = merged_by((arm, figures) for (_, arm), figures in moments_of(earlier).items())
            varied = any(each[0].m2 > 0 for each in totals.values())
            return varied and all(map(self._starts_with, totals, totals.values(), strict=True))
        if not earlier["runs"] or not len(self.values):
            return False
        shared = [name for name in earlier["rows"] if name in self.others]
        self._read(shared)
        beside = [self._rows_found(name, earlier["rows"][name]) for name in shared]
        alone = [self._rows_found("", earlier["rows"][""]), *(self._runs_found(earlier["runs"], end) for end in (0, 1))]
        needed = NEEDED_IF_CONTRADICTED if any(share < 0.25 for _, share in beside) else NEEDED
        return any(bits >= needed and share >= NEARLY_ALL for bits, share in alone + beside)

    def _starts_with(self, arm: str, figures: Figures) -> bool:
        """Whether these are the moments of the arm's first observations."""
        spell = str if arm in self.names else key
        own, n = np.array([spell(name) == spell(arm) for name in self.names])[self.arms], figures[0].n
        counts = np.ones(own.sum(), np.int64) if self.counts is None else self.counts[own].astype(np.int64)
        taken = np.diff(counts.cumsum().clip(max=n), prepend=0)
        if taken.sum() < n or self.measure == "mean":
            return False
        if self.measure == "successes":
            return same((Summary.of_successes(n, int(self.values[own] @ (taken > 0))),), figures)
        return same((Summary.of_values(self.values[own], taken),), figures)

    @cached_property
    def _arm_hashes(self) -> Hashes:
        return np.array([zlib.crc32(key(name).encode(errors="replace")) for name in self.names], np.uint64)

    @cached_property
    def _outcomes(self) -> Hashes:
        """Each row's arm and numbers, to the precision that every format keeps."""
        found = self._arm_hashes[self.arms] << np.uint64(32)
        for values in (self.values, *([] if self.counts is None else [self.counts])):
            with np.errstate(over="ignore"):
                found = scramble(found ^ (values + 0.0).astype(np.float32).view(np.uint32))
        return found

    @cached_property
    def _by_arm(self) -> dict[int, Ints]:
        order, starts = runs(self.arms)
        return {int(self._arm_hashes[self.arms[own[0]]]): own for own in np.split(order, starts[1:])}

    def _run(self, rows: Ints) -> int:
        return zlib.crc32(self._outcomes[rows].astype("<u8").data) & 0xFFFFFF

    def _keys(self, name: str) -> tuple[Ints, Ints]:
        """Return 32 bits for each row, and for its context: the row without its numbers."""
        other = self.hashed[name] if name else np.uint64(0)
        return (self._outcomes + other).astype(np.uint32), (self._arm_hashes[self.arms] + other).astype(np.uint32)

    def _chances(self, pool: Ints) -> Floats:
        """Return the chance that a fresh row in each one's place has its outcome."""
        values, counts = self.values[pool], 1 if self.counts is None else self.counts[pool]
        _, kinds, tally = np.unique(self._outcomes[pool], return_inverse=True, return_counts=True)
        _, arms, sizes = np.unique(self.arms[pool], return_inverse=True, return_counts=True)
        if self.measure == "successes":
            spread = np.sqrt(values * (1 - values / counts))
        else:
            steps = abs(np.diff(values))[(np.diff(arms) == 0) & (np.diff(values) != 0)]
            spread = np.median(steps) if len(steps) else 0.05 * abs(values) / np.sqrt(counts)
        digits = 1 / (1 + 3.5 * np.minimum(spread / last_digit(values), 1e5))
        once = 2 * (tally == 2).sum() / max((tally == 1).sum(), 1)  # Good and Turing's estimate
        chances = (tally[kinds] - 1 + np.minimum(1, np.maximum(once, sizes[arms] * digits))) / sizes[arms]
        chances = digits if self.measure == "successes" else chances
        same = np.concatenate([[False], kinds[1:] == kinds[:-1], [False]])  # if sorted, a neighbour gives it away
        stays = np.bincount(kinds, same[1:]) / np.maximum(tally - 1, 1) * (tally > 2)
        return np.asarray(np.maximum(chances, (same[1:] | same[:-1]) * stays[kinds]))

    def _telling(self) -> dict[str, int]:
        """Choose the other columns that tell rows apart best, and return the bits that each adds to a row."""
        ranked = []
        with self.source.named():
            for _, cells in self.grid.batches(set(self.others.values())) if self.others else ():
                for name, index in self.others.items():
                    texts = [text for text in spelled(distinct(cells[index][:1000])[0]) if text]
                    ids = len(texts) > max(1, min(len(cells[index]), 1000) / 2) and min(map(len, texts)) >= 6
                    ranked += [(index in self.first, len(texts), name, ID * ids)] if texts else []
                break
        return {name: bonus for *_, name, bonus in sorted(ranked, reverse=True)[:COLUMNS]}

    def _read(self, names: list[str]) -> None:
        parts: dict[str, list[Hashes]] = {name: [] for name in names if name not in self.hashed}
        with self.source.named():
            for _, cells in self.grid.batches({self.others[name] for name in parts}) if parts else ():
                for name, part in parts.items():
                    part.append(hashes(_typed(cells[self.others[name]])))
        self.hashed |= {name: np.concatenate(part)[self.positions] for name, part in parts.items()}

    def _rows_found(self, name: str, sample: list[list[Any]]) -> tuple[float, float]:
        """Return the bits of evidence and the share found. In a repeat, no count grows more than its context."""
        keys, contexts = self._keys(name)
        count, size, bits = map(np.array, sample[2:])
        now, size_now = _count(keys, sample[0]), _count(contexts, sample[1])
        growth = np.maximum(size_now - size, 0)
        off = np.maximum(count - now, 0) + np.maximum(now - count - growth, 0)
        weight = 1 - count / size  # the counts of a context's outcomes add up, so one of them tells nothing
        by_count = weight * (np.log2(np.sqrt(1 + 4 * math.pi * count * weight) / (growth + 1 + 2 * off)).clip(0) - off)
        by_rarity = np.where((off == 0) & (count == 1), bits - np.log2(np.maximum(size_now, 1)), MISS)
        evidence = np.where(now > 0, np.maximum(np.where(count > 1, by_count, 0), by_rarity).clip(MISS), MISS)
        return float(evidence.sum()), _share(np.minimum(now / count, 1), np.ones(len(now)))

    def _runs_found(self, sample: list[list[Any]], end: int) -> tuple[float, float]:
        """The same for runs, counted from the start of each arm's rows or from their end."""
        evidence, found = 0.0, []
        for arm, size, at, length, expected, bits in sample:
            own = self._by_arm.get(arm, self.arms[:0])
            at += end * (len(own) - size)
            tried = [(0, bits), (-1, bits + SHIFT), (1, bits + SHIFT)] if bits + SHIFT > 0 else [(0, bits)]
            hits = [b for shift, b in tried if at + shift >= 0 and self._run(own[at + shift :][:length]) == expected]
            evidence += max(hits, default=MISS)
            found.append(bool(hits))
        return evidence, _share(np.array(found), np.array([run[-1] + 0.01 for run in sample]))


def _share(found: NDArray[Any], weights: Floats) -> float:
    return float(found @ weights / weights.sum())


def _count(keys: Ints, wanted: Any) -> Ints:
    keys, wanted = np.sort(keys), np.asarray(wanted, keys.dtype)
    return np.asarray(keys.searchsorted(wanted, "right") - keys.searchsorted(wanted))


def _typed(cells: Column) -> Column:
    """Give numbers and times one type each, whatever format they came in."""
    cells = arrow(cells)
    times = (pa.timestamp("us"), pa.timestamp("us", "UTC"))
    for kind in times if pa.types.is_temporal(cells.type) else (pa.float64(), *times):
        with suppress(pa.ArrowException):
            cells[:8].cast(kind, safe=is_text(cells))  # failing is slow, so try a few first
            return cells.cast(kind, safe=is_text(cells))
    return cells
