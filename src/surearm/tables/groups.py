"""Rows, reduced to one group for each round and arm."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from surearm.limits import MAX_ARMS, MAX_BUDGET
from surearm.stats.moments import Summary
from surearm.tables.arrays import Flags, Floats, Ints, to_numpy
from surearm.tables.checks import refuse_repeats
from surearm.tables.names import shown
from surearm.tables.rounds import order_rounds
from surearm.tables.rows import Rows
from surearm.tables.table import MAX_GROUPS, Group, check_size

STEP = 1 << 19


def group_rows(rows: Rows, cumulative: bool, keep_values: bool) -> list[Group]:
    rounds = _order_rounds(rows)
    numbers = rows.numbers
    if cumulative:
        keys = [*rows.codes.values(), *([numbers["value"]] if "value" in numbers else [])]
        refuse_repeats(rows, keys, "Running totals take one row for each arm and round; see --round-column")
    if "count" in numbers:
        rows.keep(numbers["count"] > 0)
        check_size(numbers["count"].sum() * (not cumulative), MAX_BUDGET, "observations")
    if not len(rows.lines):
        return []
    ids, first = _identify(rows)
    arms = rows.codes["arm"][first]
    check_size(int(np.count_nonzero(np.bincount(arms))), MAX_ARMS, "arms")
    size = len(first)
    samples: list[tuple[Floats | None, NDArray[np.int64] | None]] = [(None, None)] * size
    nonbinary: list[str | None] = [None] * size
    if "successes" in numbers:
        totals = [np.bincount(ids, numbers[role]).astype(np.int64).tolist() for role in ("count", "successes")]
        summaries = list(map(Summary.of_successes, *totals))
        if keep_values:
            samples = [(np.array([0.0, 1.0]), np.array([n - wins, wins])) for n, wins in zip(*totals, strict=True)]
    else:
        role = "value" if "value" in numbers else "mean"
        values, counts = numbers[role], numbers.get("count")
        spreads = _spreads(numbers) if role == "mean" else None
        summaries = _summarise(ids, first, values, counts, spreads)
        other = (values != 0) & (values != 1)
        if spreads is not None:
            other |= spreads[:, 0] != 0
        heading = shown(rows.headings[role])
        lines = np.append(rows.lines, np.int32(0))[_first_rows(ids, size, other)].tolist()
        nonbinary = [f"{rows.unit} {line}, column {heading}" if line else None for line in lines]
        if keep_values and role == "value":
            samples = list(_samples(ids, values, counts))
    when = rows.codes["round"][first] if "round" in rows.codes else np.zeros(size, int)
    names = [rows.labels["arm"][code] for code in arms.tolist()]
    labels = [rounds.get(rank) for rank in when.tolist()]
    places = [f"{rows.unit} {line}" for line in rows.lines[first].tolist()]
    return [
        Group(
            names[i],
            labels[i],
            summaries[i],
            nonbinary[i] is None,
            places[i],
            samples[i][0],
            samples[i][1],
            nonbinary[i],
        )
        for i in np.lexsort((first, when)).tolist()
    ]


def _order_rounds(rows: Rows) -> dict[int, str]:
    """Recode the rounds by their place in time, and return their names by code."""
    if "round" not in rows.codes:
        return {}
    codes, labels = rows.codes["round"], rows.labels["round"]
    first = _first_rows(codes, len(labels))
    used = np.flatnonzero(first < len(codes))
    ordered = order_rounds(
        [labels[i] for i in used], lambda i: f"{rows.place('round', first[used[i]])}: {shown(labels[used[i]])}"
    )
    ranks = np.zeros(len(labels), np.int32)
    ranks[used] = [rank for rank, _ in ordered]
    rows.codes["round"] = ranks[codes]
    return dict(ordered)


def _identify(rows: Rows) -> tuple[Ints, Ints]:
    """Return each row's group, and each group's first row."""
    keys = rows.codes["arm"].astype(np.int64)
    if "round" in rows.codes:
        keys *= len(rows.labels["round"])
        keys += rows.codes["round"]
    encoded = pa.Array.from_buffers(pa.int64(), len(keys), [None, pa.py_buffer(keys)]).dictionary_encode()
    del keys
    check_size(len(encoded.dictionary), MAX_GROUPS, "pairs of round and arm")
    ids = to_numpy(encoded.indices, np.int32)
    return ids, _first_rows(ids, len(encoded.dictionary))


def _steps(length: int) -> Iterator[slice]:
    return (slice(start, min(start + STEP, length)) for start in range(0, length, STEP))


def _first_rows(ids: Ints, size: int, among: Flags | None = None) -> Ints:
    """Return each group's first row, or the number of rows if it has none."""
    first = np.full(size, len(ids))
    for part in _steps(len(ids)):
        found = np.arange(part.start, part.stop) if among is None else part.start + np.flatnonzero(among[part])
        np.minimum.at(first, ids[found], found)
    return first


def _spreads(numbers: dict[str, Floats]) -> Floats:
    """Return m2 and m3 of each row of summaries."""
    sd, skew = (numbers.get(role, np.full(len(numbers["mean"]), math.nan)) for role in ("sd", "skew"))
    summaries = map(Summary.of_statistics, map(int, numbers["count"]), numbers["mean"].data, sd.data, skew.data)
    return np.fromiter((summary[2:] for summary in summaries), (np.float64, 2), len(sd))


def _summarise(ids: Ints, first: Ints, values: Floats, counts: Floats | None, spreads: Floats | None) -> list[Summary]:
    """`Summary.of_values` for all groups at once, where a row may have a spread of its own."""
    size = len(first)
    origin = values[first]  # so that equal values give a spread of exactly 0
    n, mean, m2, m3 = np.zeros((4, size))
    for part in _steps(len(ids)):
        group, weights = ids[part], np.ones(len(ids[part])) if counts is None else counts[part]
        n += np.bincount(group, weights, size)
        mean += np.bincount(group, (values[part] - origin[group]) * weights, size)
    mean /= n
    for part in _steps(len(ids)):
        group = ids[part]
        gaps = values[part] - origin[group] - mean[group]
        squares = gaps * gaps * (1 if counts is None else counts[part])
        own2, own3 = (0.0, 0.0) if spreads is None else spreads[part].T
        m2 += np.bincount(group, squares + own2, size)
        m3 += np.bincount(group, gaps * (squares + 3 * own2) + own3, size)
    return list(map(Summary, n.astype(np.int64).tolist(), (origin + mean).tolist(), m2.tolist(), m3.tolist()))


def _samples(ids: Ints, values: Floats, counts: Floats | None) -> Iterator[tuple[Floats, NDArray[np.int64]]]:
    ends = np.cumsum(np.bincount(ids)).tolist()
    order = np.argsort(ids, kind="stable")
    values, weights = values[order], None if counts is None else counts[order].astype(np.int64)
    del order
    if weights is None:
        weights = np.ones(len(ids), np.int64)
    return ((values[start:end], weights[start:end]) for start, end in zip([0, *ends], ends, strict=False))
