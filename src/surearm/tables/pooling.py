"""Unused columns that show that an arm's rows do not belong together."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from surearm.core.draws import scramble
from surearm.errors import InputError
from surearm.tables.layout import DEFAULTS, Extra, Role
from surearm.tables.names import key, kind_of, listed, shown
from surearm.tables.rows import Rows

TIMES = r"\b(hour|day|date|week|month|as of|snapshot)\b"
MANY_IDS = 12  # an id of unknown meaning with fewer values is taken to split the traffic


def watched(names: Sequence[str], layout: dict[Role, int], pooled: Collection[int], counted: bool) -> list[Extra]:
    """Return roles for the unused columns whose names suggest that rows may not belong together."""
    roles, raw = [], "count" not in layout
    for index, name in enumerate(names):
        unused = index not in layout.values() and index not in pooled
        kind = kind_of(name) or key(name) if unused else None
        sizes = ("count",) if raw and "user" not in layout else () if raw else (*DEFAULTS["sd"], *DEFAULTS["variance"])
        if "value" in layout and not counted and (kind in sizes or (kind and key(name) in sizes)):
            value, count = shown(names[layout["value"]]), shown(names[layout.get("count", index)])
            raise InputError(
                f"column {shown(name)} suggests that a row is more than one observation. "
                f"Use --count {count} if each {value} was seen that many times, "
                f"--n {count} with --mean {value} or --successes {value} if rows are summaries, "
                "or --count '' if each row is one observation"
            )
        label = kind in ("metric", "unit") or (kind == "iterations" and raw)
        identifies = kind == "user" or (kind in ("item", "id") and raw and "item" not in layout)
        if kind and (label or (identifies and "user" not in layout)):
            roles.append(Extra(kind, index))
        if "value" not in layout and unused and kind not in ("split", "metric"):
            roles.append(Extra("segment", index))
    return roles


def refuse_pooling(rows: Rows) -> None:
    """Refuse a watched column that shows different things in one arm, or the same thing twice."""
    for role in (*rows.extras("metric", "unit", "iterations"), *rows.extras("user", "item", "id")):
        kind, name, codes = role.kind, shown(rows.heading(role)), rows.codes[role]
        pool = f"--pool {name} if the rows belong together as they are"
        if kind in ("metric", "iterations") and len(found := list(filter(None, rows.present(role)))) > 1:
            if kind == "iterations":
                raise InputError(
                    f"column {name} has different counts of iterations. Use --per {name} if each value is the total "
                    f"of that many, or --pool {name} if it is the figure for one"
                )
            if "user" not in rows.layout or not key(rows.heading(role)).startswith("event"):
                choice = shown(f"{rows.heading(role)}={found[0]}")
                raise InputError(
                    f"column {name} names several metrics: {listed(found)}. Use --where {choice}, or {pool}"
                )
        if kind == "unit" and "user" not in rows.layout and key(rows.heading(role)) == "unit":
            if not all(re.search(r"\d", label) for label in rows.labels[role]):
                continue
            kind, codes = "user", scramble(codes.astype(np.uint64) + np.uint64(1))
        if kind in ("user", "item", "id"):
            pairs = codes + rows.codes["arm"].astype(np.uint64)
            known = np.sort(pairs if codes.all() else pairs[codes != 0])
            different = 1 + np.count_nonzero(known[1:] != known[:-1])
            if len(known) > different > len(rows.present("arm")) * (MANY_IDS - 1 if kind == "id" else 1):
                row = int((pairs == known[(known[1:] == known[:-1]).argmax()]).argmax())
                options = [f"--user {name} to count each user once", f"--item {name} to average each item's rows"]
                options = options[:1] if kind == "user" else options[::-1] if kind == "item" else options
                raise InputError(
                    f"{rows.cell(role, row)} comes again in this arm, so the rows are not independent. "
                    f"Use {', '.join(options)}, or {pool}"
                )


def refuse_overlap(rows: Rows) -> None:
    """Refuse summaries whose sizes show that they count the same observations again."""
    if rows.measure != "value" and len(rows):
        dated = "round" in rows.codes or any(re.search(TIMES, key(name)) for name in rows.grid.header)
        (_refuse_running_totals if dated else _refuse_same_sizes)(rows)


def _refuse_same_sizes(rows: Rows) -> None:
    """Each arm has one size in all its rows, though the sizes are too uneven to have been planned."""
    arms, counts = rows.codes["arm"], rows.numbers["count"]
    _, first, own, repeats = np.unique(arms, return_index=True, return_inverse=True, return_counts=True)
    if repeats.min() > 1 and (counts == counts[first][own]).all() and np.ptp(counts) > 1 and (counts % 10).any():
        name = shown(rows.heading("count"))
        raise InputError(
            f"column {name} is the same in all rows of an arm, as when the same users stand in a row for each metric "
            f"or step. Choose the rows with --where, or use --pool {name} if each has observations of its own"
        )


def _refuse_running_totals(rows: Rows) -> None:
    """Every arm's counts grow as sums do: always, steadily, and in step with time."""
    arms, counts = rows.codes["arm"], rows.numbers["count"]
    for when in [rows.codes["round"]] if "round" in rows.codes else [np.arange(len(rows)), -np.arange(len(rows))]:
        order = np.lexsort((when, arms))
        ends = np.flatnonzero(np.append(np.diff(arms[order]), 1))
        lengths, within = np.diff(ends, prepend=-1), np.diff(arms[order]) == 0
        sums = counts, rows.numbers.get("successes", counts), when
        if lengths.min() < 3 or any((np.diff(each[order])[within] < (each is when)).any() for each in sums):
            continue
        first, before, last = (counts[order[at]].sum() for at in (ends - lengths + 1, ends - 1, ends))
        if last >= 0.6 * lengths.mean() * first and (last - before) * lengths.mean() >= 0.25 * last:
            name = shown(rows.heading("count"))
            raise InputError(
                f"column {name} grows as running totals do, which must not be added up. Use --cumulative with "
                f"--round-column if they are, or --pool {name} if each row has only its own period"
            )
