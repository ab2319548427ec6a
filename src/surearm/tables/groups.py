"""Rows, reduced to an observation for each user or item, and to a group for each round and arm."""

import dataclasses
import math
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from surearm.errors import InputError
from surearm.limits import MAX_ARMS, MAX_BUDGET
from surearm.metric import Metric
from surearm.readout import Parts, Readout, as_labels
from surearm.stats.blocks import Level
from surearm.stats.contrasts import dense
from surearm.stats.moments import Moments, Summary, summarise_groups
from surearm.tables.columns import runs
from surearm.tables.figures import merged
from surearm.tables.grid import MAX_GROUPS, Floats, Ints, check_size, not_zero_one
from surearm.tables.layout import Role
from surearm.tables.names import shown
from surearm.tables.rounds import order_rounds
from surearm.tables.rows import Rows
from surearm.tables.table import Group

PIECE = 1 << 17  # rows that are grouped at a time, so that they stay in the cache
MOST_CROSSED = 0.05  # of the users
FEW_CROSSED = 5
LEAST_CATEGORY = 20  # observations; the mean of fewer would be fitted to their noise


def rank_rounds(rows: Rows, fractions: bool) -> None:
    """Recode the rounds by their place in time, under their normal spellings."""
    codes, labels = rows.codes["round"], rows.labels["round"]
    used = np.flatnonzero(np.bincount(codes))

    def describe(i: int) -> str:
        return rows.cell("round", int((codes == used[i]).argmax()))

    ordered = order_rounds([labels[i] for i in used], describe, fractions)
    places = {label: place for place, label in enumerate(dict.fromkeys(label for _, label in sorted(ordered)))}
    ranks = np.zeros(len(labels), np.int32)
    ranks[used] = [places[label] for _, label in ordered]
    rows.codes["round"], rows.labels["round"] = ranks[codes], list(places)


def merge_repeats(rows: Rows, binary: Collection[Role], covariates: Collection[Role]) -> int:
    """Leave one row for each user, or arm and item, where first seen. Count the users in two arms."""
    users, arms, crossed = "user" in rows.codes, rows.codes["arm"], 0
    order, starts = runs(rows.codes.pop("user") if users else _arm_and_item(rows))
    when = rows.codes["round"][order] * np.int64(len(rows)) + order if "round" in rows.codes else order
    first = np.minimum.reduceat(when, starts) % len(rows)
    del when
    if users:
        arms = arms[order]
        crossed = int(np.count_nonzero(np.minimum.reduceat(arms, starts) != np.maximum.reduceat(arms, starts)))
        if crossed > max(FEW_CROSSED, MOST_CROSSED * len(starts)):
            raise InputError(
                f"{crossed:,} of the {len(starts):,} users in {shown(rows.heading('user'))} are in more than one "
                "arm. Name the column that was randomised with --user, or use --item if every arm meets the same ones"
            )
    reduced = {}
    for role in list(rows.numbers):
        values = rows.numbers.pop(role)
        if users and role in binary:
            rows.refuse(role, not_zero_one(values) & ~np.isnan(values), "is not 0 or 1, as the Bernoulli model needs")
        values = values[order]
        known = ~np.isnan(values)
        values[~known] = 0
        counts = np.add.reduceat(known, starts, dtype=np.int32)
        totals = (np.maximum if role in binary else np.add).reduceat(values, starts)
        with np.errstate(invalid="ignore"):
            reduced[role] = totals / (counts > 0 if users and role not in covariates else counts)
    order = np.argsort(first)
    rows.keep(first[order])
    rows.numbers = {role: values[order] for role, values in reduced.items()}
    return crossed


def _arm_and_item(rows: Rows) -> Ints:
    return rows.codes["item"] * np.int64(len(rows.labels["arm"])) + rows.codes["arm"]


def refuse_split_items(rows: Rows, roles: Collection[Role]) -> None:
    for role in roles:
        _, first, own = np.unique(_arm_and_item(rows), return_index=True, return_inverse=True)
        problem = "differs from an earlier row of this item. An item's rows are averaged, so they need one value here"
        rows.refuse(role, rows.codes[role] != rows.codes[role][first][own], problem)


def split_rounds(rows: Rows, role: Role) -> None:
    """Make a round of each label of this role, or of each in each round, so that groups are formed within them."""
    codes, labels = rows.codes.pop(role), [f"{rows.heading(role)}={label}" for label in rows.labels[role]]
    if "round" in rows.codes:
        pairs, codes = np.unique(rows.codes["round"] * np.int64(len(labels)) + codes, return_inverse=True)
        labels = [f"{rows.labels['round'][at // len(labels)]}, {labels[at % len(labels)]}" for at in pairs.tolist()]
    rows.codes["round"], rows.labels["round"] = codes, labels


def group_clusters(rows: Rows, how: Grouping, paired: bool, by: Role | None) -> tuple[list[Group], list[Group]]:
    """Return the groups, and with segments the groups in which each cluster is split by them."""
    apart = rows.copy()
    _merge_clusters(rows, paired, None)
    found = group_rows(rows, how)
    if by is None:
        return found, []
    apart.codes["cluster"] = dense(apart.codes["cluster"], apart.codes[by])
    apart.labels["cluster"] = list(map(str, range(apart.codes["cluster"].max() + 1)))
    _merge_clusters(apart, paired, by)
    segmented = group_rows(apart, how)
    parts: dict[Any, Any] = {group[:2]: group.moments[-1] for group in segmented}
    for at, group in enumerate(found):
        *claimed, own = cast(Any, group.moments)
        found[at] = group._replace(moments=(*claimed, own._replace(segments=parts[group[:2]].segments)))
    return found, segmented


def _merge_clusters(rows: Rows, paired: bool, by: Role | None) -> None:
    """Leave one row for each arm and cluster. If they may be `paired`, shared clusters become items.

    A large cluster's distance from the mean of its segment, or of all, is stretched, so that each row counts alike.
    """
    rows.codes["item"], rows.labels["item"] = rows.codes.pop("cluster"), rows.labels["cluster"]
    _, own, counts = np.unique(_arm_and_item(rows), return_inverse=True, return_counts=True)
    if "round" in rows.codes:
        (rounds := np.zeros(len(counts), int))[own] = rows.codes["round"]
        problem = "is also in another round or stratum, and a cluster must lie within one. Leave out one of the options"
        rows.refuse("cluster", rounds[own] != rows.codes["round"], problem)
    rows.numbers["size"] = counts[own].astype(float)
    merge_repeats(rows, (), ())
    clusters, arms, sizes = rows.codes["item"], rows.codes["arm"], rows.numbers.pop("size")
    shared, segments = np.bincount(clusters)[clusters] > 1, rows.codes[by] if by else np.zeros(len(rows), int)
    if paired and 2 * shared.sum() > len(rows):
        weights = _means(sizes, clusters) / _means(sizes, segments)
    else:
        weights = sizes / _means(sizes, dense(arms, segments))
        del rows.codes["item"]
    for values in rows.numbers.values():
        counted = _means(sizes * ~np.isnan(values), segments).clip(1e-300)
        values += (weights - 1) * (values - _means(sizes * np.nan_to_num(values), segments) / counted)


def _means(values: Floats, codes: Ints) -> Floats:
    """For each row, the mean of the rows with its code."""
    return np.asarray((np.bincount(codes, values) / np.bincount(codes).clip(1))[codes])


def encode_categories(rows: Rows, role: Role) -> None:
    """Give a covariate of categories one number for each: how far its observations lie above their arm's mean."""
    categories, outcomes = np.unique(rows.codes[role], return_inverse=True)[1], rows.numbers[rows.measure]
    cells = rows.codes["arm"] + rows.codes.get("round", 0) * np.int64(len(rows.labels["arm"]))
    gaps = _means(outcomes - _means(outcomes, dense(cells)), categories)
    rows.numbers[role] = np.where(np.bincount(categories)[categories] < LEAST_CATEGORY, 0, gaps)


def item_levels(rows: Rows) -> dict[str, dict[str, Level]]:
    """By arm, the items that have several rows."""
    order, starts = runs(_arm_and_item(rows))
    arms, items = (rows.labels_at(role, order[starts]) for role in ("arm", "item"))
    levels: dict[str, dict[str, Level]] = {}
    for arm, item, own in zip(arms, items, summarise_groups(rows.numbers["value"][order], starts, None), strict=True):
        if own.n > 1:
            levels.setdefault(arm, {})[item] = Level(own.n, own.mean, own.m2 / (own.n - 1) / own.n, own.n - 1)
    return levels


def transform(rows: Rows, metrics: Sequence[Metric], roles: Mapping[str, Role]) -> list[Metric]:
    """Apply caps and logs. Return the metrics, with each percentile as its value."""
    settled = {metric.name: metric for metric in metrics}
    for name, metric in settled.items():
        if metric.transformed and len(values := rows.numbers[roles[name]]):
            if metric.log:
                rows.refuse(roles[name], values <= 0, "is not above 0, as a geometric mean (--log) needs")
            if share := metric.percentile:
                cap = np.nanpercentile(values, share, weights=rows.numbers.get("count"), method="inverted_cdf")
                if cap == np.nanmin(values):
                    raise InputError(f"{share:g}% of {shown(name)} is {cap:g}, so that cap leaves nothing: raise it")
                settled[name] = dataclasses.replace(metric, cap=float(cap))
            rows.numbers[roles[name]] = settled[name].transform(values)
    return [dataclasses.replace(metric, cap=settled[metric.name].cap) for metric in metrics]


class Grouping(NamedTuple):
    """`roles` has the role of each column of numbers that is named, and `labels` that of each column of text."""

    metrics: Sequence[Metric]
    roles: Mapping[str, Role]
    readout: Readout | None
    labels: Mapping[str, Role]
    keep_values: bool


def group_rows(rows: Rows, how: Grouping) -> list[Group]:
    step = max(PIECE, 1000 * len(rows.labels["arm"]) * len(rows.labels.get("round", [""])))
    step = len(rows) if how.keep_values or "item" in rows.codes or "count" in rows.numbers else step
    pieces = [rows.piece(slice(at, at + step)) for at in range(0, len(rows), step)]
    found: dict[tuple[str | None, str], Group] = {}
    with ThreadPoolExecutor(2) as pool:
        for new in chain.from_iterable(pool.map(lambda piece: _groups(piece, how), pieces)):
            if (old := found.setdefault((new.round, new.arm), new)) is not new:
                found[new.round, new.arm] = old._replace(
                    summary=old.summary.merge(new.summary),
                    moments=merged(old.moments, new.moments),
                    first_nonbinary=old.first_nonbinary or new.first_nonbinary,
                )
    check_size(len({arm for _, arm in found}), MAX_ARMS, "arms")
    ranks = {label: rank for rank, label in enumerate(rows.labels.get("round", []))}
    return sorted(found.values(), key=lambda group: ranks.get(group.round or "", 0))


def _groups(rows: Rows, how: Grouping) -> list[Group]:
    metrics, roles, readout, labels, keep_values = how
    measure, arms, when = rows.measure, rows.codes["arm"], rows.codes.get("round")
    order, starts = runs(arms if when is None else when * np.int64(len(rows.labels["arm"])) + arms)
    check_size(len(starts), MAX_GROUPS, "pairs of round and arm")
    first, spans = order[starts], [slice(*ends) for ends in pairwise([*starts.tolist(), len(order)])]
    numbers = {role: values.take(order) for role, values in rows.numbers.items()}
    summaries = {role: _summaries(numbers, role, starts) for role in {measure, *(roles[m.name] for m in metrics)}}

    def columns(span: slice) -> dict[str, Floats]:
        return {name: numbers[role][span] for name, role in roles.items()}

    def parts(readout: Readout, span: slice) -> Parts:
        def summarise(metric: Metric, taken: Ints) -> Moments:
            if metric.derived:
                return metric.moments({name: numbers[roles[name]][span][taken] for name in metric.columns})
            return _summaries({role: x[span][taken] for role, x in numbers.items()}, roles[metric.name], starts[:1])[0]

        codes = {name: rows.codes[role][order[span]] for name, role in labels.items()}
        return readout.moments(columns(span) | codes, readout.by and rows.labels[labels[readout.by]], summarise)

    moments: list[Sequence[Any]] = [
        [m.moments(columns(s)) for s in spans] if m.derived else summaries[roles[m.name]] for m in metrics
    ]
    moments += [[parts(readout, span) for span in spans]] if readout else []
    names, places = rows.labels_at("arm", first), rows.lines_at(first)
    rounds = [None] * len(first) if when is None else rows.labels_at("round", first)
    odd = _first_nonbinary(rows, numbers, order, spans)
    groups = []
    for i, own in enumerate(zip(*moments, strict=True)):
        summary, span = summaries[measure][i], spans[i]
        kept: dict[str, Any] = {}
        if measure == "value" and (keep_values or "item" in rows.codes):
            counts = numbers["count"][span] if "count" in numbers else np.ones(summary.n)
            kept = {"values": numbers["value"][span], "counts": counts.astype(np.int64), "columns": columns(span)}
            kept["columns"] |= {name: as_labels(rows.labels_at(role, order[span])) for name, role in labels.items()}
            kept["items"] = tuple(rows.labels_at("item", order[span])) if "item" in rows.codes else None
        elif measure == "successes" and keep_values:
            wins = int(numbers["successes"][span].sum())
            kept = {"values": np.array([0.0, 1.0]), "counts": np.array([summary.n - wins, wins])}
            kept["columns"] = {metrics[0].name: kept["values"]} if len(metrics) == 1 else None
        groups.append(Group(names[i], rounds[i], summary, places[i], first_nonbinary=odd[i], moments=own, **kept))
    return [groups[i] for i in np.argsort(first).tolist()]


def _first_nonbinary(rows: Rows, numbers: dict[Role, Floats], order: Ints, spans: list[slice]) -> list[str | None]:
    """Return the place of each group's first row that is not of 0s and 1s."""
    if "successes" in numbers:
        return [None] * len(spans)
    odd = not_zero_one(numbers[rows.measure])
    if "mean" in numbers:
        odd |= (numbers["count"] != 1) & (numbers.get("sd", numbers.get("variance", math.nan)) != 0)
    first, heading = [span.start + odd[span].argmax() for span in spans], shown(rows.heading(rows.measure))
    places = zip(rows.lines_at(order[first]), odd[first].tolist(), strict=True)
    return [f"{line}, column {heading}" if found else None for line, found in places]


def drop_empty(rows: Rows, cumulative: bool) -> None:
    if "count" in rows.numbers:
        rows.keep(rows.numbers["count"] > 0)
        check_size(0 if cumulative else rows.numbers["count"].sum(), MAX_BUDGET, "observations")


def _summaries(numbers: dict[Role, Floats], role: Role, starts: Ints) -> list[Summary]:
    values, counts = numbers[role], numbers.get("count")
    if counts is None or "value" in numbers:
        return summarise_groups(values, starts, counts)
    if role != "mean":
        totals = (np.add.reduceat(column, starts).astype(np.int64).tolist() for column in (counts, values))
        return list(map(Summary.of_successes, *totals, strict=True))
    unknown = np.full(len(values), math.nan)
    sd, skew = numbers.get("sd", np.sqrt(numbers.get("variance", unknown))), numbers.get("skew", unknown)
    own = map(Summary.of_statistics, map(int, counts), values.data, sd.data, skew.data, strict=True)
    return summarise_groups(values, starts, counts, *np.fromiter((row[2:] for row in own), (float, 2), len(sd)).T)
