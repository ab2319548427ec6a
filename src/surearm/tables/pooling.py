"""Tables whose rows must not be added up, whatever the verdict: several metrics or tasks, and running totals."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from surearm.errors import InputError
from surearm.stats.contrasts import chi_square_score, dense
from surearm.tables.grid import Floats, Ints
from surearm.tables.layout import DEFAULTS, Extra, Role
from surearm.tables.names import key, kind_of, listed, option, shown
from surearm.tables.rows import Rows
from surearm.tables.unused import Unused

PLAIN = 3.1  # the normal score of a chance of 0.001
MOST_METRICS = 20


def declared(names: Sequence[str], layout: dict[Role, int], unused: Collection[int], counted: bool) -> list[Extra]:
    """Return roles for the unused columns whose headings say what a value is, and for the segments of summaries."""
    roles, raw = [], "count" not in layout
    sizes = ("count",) if raw and "user" not in layout else () if raw else (*DEFAULTS["sd"], *DEFAULTS["variance"])
    for index in unused:
        kind = kind_of(name := names[index]) or key(name)
        if "value" in layout and not counted and (kind in sizes or key(name) in sizes):
            value, count = shown(names[layout["value"]]), shown(names[layout.get("count", index)])
            raise InputError(
                f"column {shown(name)} suggests that a row is more than one observation. "
                f"Use --count {count} if each {value} was seen that many times, "
                f"--n {count} with --mean {value} or --successes {value} if rows are summaries, "
                "or --count '' if each row is one observation"
            )
        if kind in ("metric", "unit") or (kind == "iterations" and raw):
            roles.append(Extra(kind, index))
        if "value" not in layout and kind != "metric":
            roles.append(Extra("segment", index))
    return roles


def refuse_declared(rows: Rows) -> None:
    """Refuse a column whose heading says that it tells apart values of different things."""
    for role in rows.extras("metric", "iterations"):
        if len(found := list(filter(None, rows.present(role)))) > 1:
            if role.kind == "metric":
                raise _several(rows.heading(role), found, "metrics")
            raise InputError(
                f"column {(name := shown(rows.heading(role)))} has different counts of iterations. Use --per {name} if "
                f"each value is the total of that many, or --pool {name} if it is the figure for one"
            )


def refuse_several(rows: Rows) -> None:
    """The same for any column of names, by what it holds: it splits each item, or each id has one row of each name."""
    at, columns = rows.unused()
    arms, values = rows.codes["arm"][at].astype(np.int64), rows.numbers[rows.measure][at]
    for column in (each for each in columns if len(each.values) <= len(at) / 4 and each.numbers is None):
        sizes = np.bincount(codes := dense(column.codes))
        names = len({re.sub(r"\d+", "", label) for label in column.labels}) > 1  # and not "run 1", "run 2"
        explained, differs = _levels(codes, arms, values)
        found = [column.label(code) for code in np.flatnonzero(np.bincount(column.codes))[:100].tolist()]
        if "item" in rows.codes:
            shared = not np.ptp(arms) or dense(codes, arms).max() >= len(sizes)
            if (names or differs) and shared and _splits_evenly(_pairs(rows.codes["item"][at], arms), codes):
                both = option("item", f"{column.heading},{rows.heading('item')}")
                raise _several(column.heading, found, "tasks or metrics for one item", f"{both} for separate items, ")
        elif names and differs and len(sizes) <= MOST_METRICS and sizes.max() <= 1.25 * sizes.min():
            ids = [rows.codes["user"][at]] if "user" in rows.codes else [c.codes for c in columns if c is not column]
            least = 0.8 * (len(at) - len(at) / len(sizes)) * rows.sample.share**2
            if any(_one_of_each(_pairs(each, arms), codes, least) for each in ids) or (
                explained > 0.8 and not np.ptp(sizes)
            ):
                raise _several(column.heading, found, "metrics")


def _several(heading: str, labels: list[str], what: str, other: str = "") -> InputError:
    one = option("where", f"{heading}={labels[0]}")
    return InputError(
        f"column {shown(heading)} names several {what}: {listed(labels)}. Use {one} for one of them, "
        f"{other}or {option('pool', heading)} if the rows belong together as they are"
    )


def _pairs(one: Ints, other: Ints) -> Ints:
    return dense(np.unique(one, return_inverse=True)[1], other)


def _levels(codes: Ints, arms: Ints, values: Floats) -> tuple[float, bool]:
    """The share of the spread within arms that lies between a column's values, and whether that is beyond chance."""
    gaps = values - (np.bincount(arms, values) / np.bincount(arms).clip(1))[arms]
    explained = float((np.bincount(codes, gaps) ** 2 / np.bincount(codes)).sum() / (np.square(gaps).sum() or 1))
    return explained, chi_square_score(explained * len(values), int(codes.max())) > PLAIN


def _splits_evenly(items: Ints, codes: Ints) -> bool:
    """Whether items come again under other values, as often under each. An answer that varies by epoch does not."""
    _, first, sizes = np.unique(_pairs(items, codes), return_index=True, return_counts=True)
    usual, split = sizes == np.bincount(sizes).argmax(), np.bincount(items[first])[items[first]] > 1
    return bool(split.any() and usual.mean() >= 0.95 and usual[split].mean() > 0.5)


def _one_of_each(ids: Ints, codes: Ints, least: float) -> bool:
    """Whether ids come again at least so often, and nearly always under another value."""
    again, twice = (len(ids) - len(np.unique(each)) for each in (ids, _pairs(ids, codes)))
    return again >= least and twice <= 0.02 * again


def refuse_overlap(rows: Rows) -> None:
    """Refuse summaries whose sizes show that they count the same observations again, or count something else."""
    if rows.measure == "value" or not len(rows):
        return
    at, columns = rows.unused()
    columns = columns if len(at) == len(rows) else rows.unused([each.index for each in columns])[1]
    arms, counts, name = rows.codes["arm"], rows.numbers["count"], shown(rows.heading("count"))
    for heading, when, counted in _orders(rows, columns):
        if _accumulates(rows, when, counted):
            rounds = option("round-column", heading) if heading else "with --round-column"
            raise InputError(
                f"column {name} grows as running totals do, which must not be added up. Use --cumulative {rounds} if "
                f"they are, or --pool {name} if each row has only its own period"
            )
    _, first, own, repeats = np.unique(arms, return_index=True, return_inverse=True, return_counts=True)
    unplanned = np.ptp(counts) > 1 and (counts % 10).any()
    dated = "round" in rows.codes or any(each.dates for each in columns)
    if unplanned and not dated and repeats.min() > 1 and (counts == counts[first][own]).all():
        raise InputError(
            f"column {name} is the same in all rows of an arm, as when the same users stand in a row for each metric "
            f"or step. Choose the rows with --where, or use --pool {name} if each has observations of its own"
        )
    for column in columns if "sd" in rows.numbers else ():
        _refuse_wide_error(rows, column)


def _refuse_wide_error(rows: Rows, column: Unused) -> None:
    """A mean's error is a few times the spread over the root of n. A column of far wider ones shows that n is wrong."""
    if column.numbers is not None and len(column.numbers) == len(column.values) and rows.numbers["sd"].all():
        ratios = column.numbers[column.codes] / rows.numbers["sd"]
        in_step = np.ptp(ratios) < 0.002 * ratios.mean() < 0.01 and not np.isclose(ratios, 1).all()
        if (in_step or kind_of(column.heading) == "error") and (ratios**2 * rows.numbers["count"] > 100).all():
            raise InputError(
                f"column {shown(column.heading)} looks like the error of each mean, and is far more than "
                f"{shown(rows.heading('sd'))} gives for {shown(rows.heading('count'))} observations. Use "
                f"{option('sem', column.heading)} to go by it, or {option('pool', column.heading)} if it is none"
            )


def _orders(rows: Rows, columns: list[Unused]) -> Iterator[tuple[str, Ints, bool]]:
    """The orders that time may have: a column's heading, each row's place, and whether the column holds numbers."""
    if "round" in rows.codes:
        yield rows.heading("round"), rows.codes["round"], True
        return
    for column in (each for each in columns if 2 * len(np.unique(each.codes)) <= len(rows)):
        counted = bool(re.search(r"\d", "".join(column.labels)))
        for when in (column.codes, -column.codes, np.argsort(column.order)[column.codes]):
            yield column.heading, when, counted
    alone = not np.ptp(rows.codes["arm"])
    own = next(
        (each.heading for each in columns if each.dates or (each.measured and alone)), ""
    )  # each row may have a time of its own
    for when in (np.arange(len(rows)), -np.arange(len(rows))):
        yield own, when, bool(own)


def _accumulates(rows: Rows, when: Ints, counted: bool) -> bool:
    """Whether every arm's counts always grow, and either as steadily as sums do, or with means that barely move."""
    arms, counts, outcomes = rows.codes["arm"], rows.numbers["count"], rows.numbers[rows.measure]
    _, first, cells = np.unique(_pairs(arms, np.unique(when, return_inverse=True)[1]), True, True)
    n, sums = np.bincount(cells, counts), np.bincount(cells, outcomes * (counts if rows.measure == "mean" else 1))
    ends = np.flatnonzero(np.append(np.diff(arms[first]), 1))
    lengths, within = np.diff(ends, prepend=-1), np.diff(arms[first]) == 0
    if lengths.min() < 3 or any((np.diff(x)[within] < 0).any() for x in (n, n if rows.measure == "mean" else sums)):
        return False
    start, before, last = (n[at].sum() for at in (ends - lengths + 1, ends - 1, ends))
    counted = counted and (np.diff(n)[within] > 0).mean() > 0.5
    if counted and last >= 0.6 * lengths.mean() * start and (last - before) * lengths.mean() >= 0.25 * last:
        return True
    rate = sums.sum() / n.sum()
    spread = rows.numbers.get("variance", rows.numbers.get("sd", np.zeros(1)) ** 2).mean()
    spread = rate * (1 - rate) if rows.measure == "successes" else spread
    if lengths.min() < 5 or last < 1.2 * start or not spread > 0:
        return False
    steps = (np.diff(sums / n) ** 2 / (1 / n[1:] + 1 / n[:-1]))[within] / spread
    return chi_square_score(steps.sum() / 1.5, len(steps) / 1.5) < -2.33  # neighbouring steps share a mean
