"""The one reader behind `analyze`, `tell`, `replay` and pilots, and the lists of arms and of means."""

import inspect
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import permutations
from typing import Any

lazy import numpy as np

from surearm.errors import InputError
from surearm.limits import MAX_ARMS
from surearm.metric import Metric
from surearm.quantities import parse_quantity
from surearm.readout import Readout
from surearm.tables.grid import Grid, check_size, not_zero_one
from surearm.tables.layout import (
    FOUND,
    MEASURES,
    NAMED,
    SPREADS,
    Extra,
    Role,
    Roles,
    column,
    find_header,
    joined,
    missing,
    stacked,
)
from surearm.tables.names import arm_text, key, listed, shown, visible
from surearm.tables.table import Group, Table
lazy from surearm.tables import checks, groups, pooling, rows, totals, units
lazy from surearm.tables.columns import spelled
lazy from surearm.tables.repeats.fingerprint import Identity
lazy from surearm.tables.sources import Source
lazy from surearm.tables.text import COMMENT, encoding_of


@dataclass(frozen=True)
class Reading:
    """How to read one source. The options are those in docs/files.md."""

    source: object
    _: KW_ONLY
    # The columns, by name. None means the default name, and `count=""` that there is no count.
    arm: str | None = None
    value: str | None = None
    count: str | None = None
    n: str | None = None
    mean: str | None = None
    sd: str | None = None
    variance: str | None = None
    sem: str | None = None
    skew: str | None = None
    successes: str | None = None
    round_column: str | None = None
    item: str | None = None
    user: str | None = None
    cluster: str | None = None
    strata: str | None = None
    wide: str | Sequence[str] | None = None
    # The rows.
    sheet: str | None = None
    table: int | str | None = None
    where: str | Sequence[str] | Mapping[str, object] | None = None
    pool: str | Sequence[str] | None = None
    cumulative: bool = False  # running totals, which are returned as they stand
    skip_missing: bool = False
    # The cells.
    words: str | Mapping[str, float] | None = None
    decimal: str | None = None
    value_unit: str | None = None
    blank_as_zero: bool = False
    # What a design needs of them.
    metrics: Sequence[Metric] = ()  # the outcome and then the guardrails
    also: Sequence[Metric] = ()  # these two are only reported, so a row may lack them
    by: str | None = None
    item_cluster: str | None = None  # kept beside each item, where `cluster` merges the items
    binary: Collection[str] = ()  # the metrics that are 0 or 1
    maybe_binary: Collection[str] = ()  # and those that count as such if every row is
    unit: str | None = None
    by_day: bool = False  # cut the times in the round column to their dates
    keep_values: bool = False


def read_table(source: object, **options: Any) -> Table:
    """Read a path, "-" for standard input, or a data frame. The options are the fields of `Reading`."""
    how, opened = Reading(source, **options), Source(source)
    how = replace(how, cluster=None) if how.cluster == how.item_cluster else how
    claimed = list(how.metrics) or [Metric()]
    metrics = [*claimed, *how.also]
    with opened.named():
        data, role_of, settings, stated_error = _collect(how, opened, metrics)
        labels = {name: Extra("label", column(data.grid.header, name, "by")) for name in _labels(how)}
        segment = labels.get(how.by or "")
        covariates = {role_of[name] for m in metrics for name in m.covariates}
        covariates -= {role_of[name] for m in metrics for name in (m.name, m.per) if name}
        categories = {x: role for x, role in role_of.items() if role in covariates and rows.as_categories(data, role)}
        checks.settle_words(data, _meanings(how.words).values())
        reported = {role_of[name] for name in _reported(how)}
        left_out = checks.drop_missing(data, covariates, how.blank_as_zero, bool(how.skip_missing), reported)
        wanted = {role_of[m.name]: m.unit for m in metrics} | {data.measure: how.unit or metrics[0].unit}
        unit = units.convert_units(
            data, wanted, covariates - {*categories.values()}, how.value_unit or units.of_tool(data)
        )
        checks.check_ranges(data, () if data.measure == "value" else [role_of[m.name] for m in metrics[1:]])
        if data.measure == "mean" and not unit and not data.layout.keys() & set(SPREADS):
            checks.count_successes(data, metrics[0].name in how.binary, metrics[0].name in how.maybe_binary)
            role_of[metrics[0].name] = data.measure
        if stated_error:
            data.numbers["sd"] = data.numbers["sd"] * data.numbers["count"] ** 0.5
        if "round" in data.layout and len(data):
            groups.rank_rounds(data, how.cumulative)
        if how.cumulative:
            keys = [
                (data.codes | data.numbers)[x] for x in ("arm", "round", "value", segment) if x and x in data.layout
            ]
            advice = "Name the rounds with --round-column, and segments with --by, or choose the rows with --where"
            checks.refuse_repeats(data, keys, f"Running totals take one row for each arm and round. {advice}")
        groups.drop_empty(data, how.cumulative)
        if "count" not in data.layout:
            pooling.refuse_several(data)
        elif not how.cumulative and data.layout["count"] not in _columns(data.grid, how.pool, "pool"):
            pooling.refuse_overlap(data)
        identity, crossed = Identity(opened, data, settings), 0
        if "user" in data.layout and len(data):
            flags = [*how.maybe_binary, *_reported(how) - {name for m in how.also if m.per for name in m.columns}]
            flags = [x for x in flags if not not_zero_one(np.nan_to_num(data.numbers[role_of[x]])).any()]
            either = {role_of[name] for name in (*how.binary, *flags) if name in role_of}
            crossed = groups.merge_repeats(data, either, covariates)
        metrics = groups.transform(data, metrics, role_of)
        levels = {}
        if "item" in data.layout and "user" not in data.layout and len(data):
            levels = groups.item_levels(data) if metrics[0].log else {}
            groups.refuse_split_items(data, labels.values())
            groups.merge_repeats(data, (), covariates)
        if "strata" in data.layout:
            groups.split_rounds(data, "strata")
        for role in categories.values() if len(data) else ():
            groups.encode_categories(data, role)
        readout = Readout(metrics[0], tuple(metrics[len(claimed) :]), how.by) if how.also or how.by else None
        grouping = groups.Grouping(metrics[: len(claimed)], role_of, readout, labels, how.keep_values)
        found: list[Group] = []
        apart: list[Group] = []
        unclustered = None
        if "cluster" in data.layout and len(data):
            unclustered = data.copy()
            paired = not (how.user or any(m.derived for m in claimed))
            found, apart = groups.group_clusters(data, grouping, paired, segment)
        elif len(data):
            found = groups.group_rows(data, grouping)
    notes = (*data.notes, *_alike(found))
    return Table(
        found,
        left_out,
        unit,
        crossed,
        notes,
        identity,
        metrics,
        [*categories],
        data,
        role_of,
        levels,
        apart,
        unclustered,
    )


# So that help() and notebooks list the options.
read_table.__signature__ = inspect.signature(Reading).replace(return_annotation=Table)  # type: ignore[attr-defined]


def _collect(how: Reading, opened: Source, metrics: list[Metric]) -> tuple[rows.Rows, dict[str, Role], object, bool]:
    """Return the rows that are data, the role of each column that the metrics name, and what a digest must include."""
    conditions, meanings, outcome = _conditions(how.where), _meanings(how.words), metrics[0].name
    named = {role: getattr(how, role) for role in ("arm", *MEASURES, "count", "n", *SPREADS, "sem", *NAMED[1:])}
    roles = Roles(named | {"round": how.round_column or None}, outcome)
    needed = [name for name in dict.fromkeys(name for m in metrics for name in m.columns) if name != outcome]
    others = [*needed, *_names(how.pool), *(name for name, _, _ in conditions)]
    others += [*_names(how.item), *_labels(how)]
    grids = opened.grids(how.sheet, (roles.outcomes, [*roles.named.values(), *others]))
    grid = find_header(grids, roles.rank, "Choose one with --sheet")
    parts: list[int] = []
    arms = _columns(grid, how.wide, "wide") or roles.arm_columns(grid, others)
    notes = [f"Read the columns {listed([grid.header[i] for i in arms])} as arms."] if arms and not how.wide else []
    grid = stacked(grid, arms) if arms else grid
    if how.item and "," in how.item and key(how.item) not in map(key, grid.header):
        grid, parts = joined(grid, _names(how.item)), _columns(grid, how.item, "item")
    layout = roles.resolve(grid.header)
    tests = [(column(grid.header, name, "where"), equal, text) for name, equal, text in conditions]
    unusual = [needed, arms, tests, sorted(meanings.items()), how.table, how.blank_as_zero, how.value_unit]
    settings = (grid.sheet, sorted(layout.items()), *(unusual if any(unusual) else ()))
    _check_fit(layout, metrics, how.cumulative)
    numbers = {name: Extra("number", column(grid.header, name, "")) for name in needed}
    layout |= {role: role.column for role in numbers.values()}
    if stated_error := "sem" in layout:  # it is read as a spread, and scaled once the counts are known
        layout["sd"] = layout.pop("sem")
    reported = {numbers[name] for name in _reported(how) if name in numbers}  # checked as if no option named them
    used = {*parts, *_columns(grid, how.pool, "pool"), *_columns(grid, how.item_cluster, "cluster")}
    used |= {index for role, index in layout.items() if role not in reported}
    unused = [index for index in range(len(grid.header)) if index not in used]
    watched = pooling.declared(grid.header, layout, unused, how.count is not None)
    layout |= {role: role.column for role in (*watched, *(Extra("where", index) for index, _, _ in tests))}
    layout |= {Extra("label", index): index for index in _columns(grid, _labels(how), "by")}

    data = rows.collect(grid, layout, how.decimal, meanings, how.by_day, unused=unused)
    data.notes += notes
    rows.drop_decoration(data, how.table, padded=bool(arms) and how.item is None)
    totals.drop_totals(data, rows.select(data, tests))
    pooling.refuse_declared(data)
    return data, {outcome: data.measure, **numbers}, settings, stated_error


def _reported(how: Reading) -> set[str]:
    """The columns that only further metrics need."""
    claimed = {name for metric in how.metrics or [Metric()] for name in metric.columns}
    return {name for metric in how.also for name in metric.columns} - claimed


def _labels(how: Reading) -> list[str]:
    return [name for name in (how.by, how.item_cluster) if name is not None]


def _columns(grid: Grid, names: str | Sequence[str] | None, option: str) -> list[int]:
    return [column(grid.header, name, option) for name in _names(names)]


def _alike(groups: list[Group]) -> list[str]:
    """Point out arms that may be one, misspelled."""
    first: dict[str, str] = {}
    for group in groups:
        other = first.setdefault(key(group.arm).strip(".*"), group.arm)
        if other != group.arm:
            return [f"The arms {listed([other, group.arm])} differ only in spelling."]
    return []


def _check_fit(layout: dict[Role, int], metrics: Sequence[Metric], cumulative: bool) -> None:
    for metric, other in permutations(metrics, 2):
        alike = (other.name, other.cap, other.log) == (metric.name, metric.cap, metric.log)
        if metric.transformed and metric.name in (other.name, other.per) and not alike:
            raise InputError(f"{shown(metric.name)} has a cap or a log, so another metric needs a copy of that column")
    if cumulative and "count" not in layout:
        raise InputError("running totals need a number of observations: give --n with --mean or --successes")
    if cumulative and "strata" in layout:
        raise InputError("running totals cannot be split into --strata: give each row's own counts")
    for index, metric in enumerate(metrics if "count" in layout else ()):
        if metric.transformed and "value" not in layout:
            raise InputError(f"a cap or a log needs each observation of {shown(metric.name)}, and not summaries")
        if metric.derived or (index and metric.unit and "value" not in layout):
            what = "a ratio or covariates" if metric.derived else "a guardrail that is not a count of successes"
            raise InputError(f"{shown(metric.name)} needs a row for each observation: summaries cannot give {what}")


def _names(given: str | Sequence[str] | None) -> list[str]:
    return [name for name in (given.split(",") if isinstance(given, str) else given or ()) if name]


def _conditions(where: str | Sequence[str] | Mapping[str, object] | None) -> list[tuple[str, bool, str]]:
    """Return each condition's column, whether it must be equal, and its value."""
    if isinstance(where, Mapping):
        return [(name, True, arm_text(value)) for name, value in where.items()]
    conditions = []
    for text in [where] if isinstance(where, str) else where or ():
        if not (match := re.fullmatch(r"(.*?[^<>])(!=|==?)(.*)", str(text), re.DOTALL)):
            raise InputError(f"--where takes COLUMN=VALUE or COLUMN!=VALUE, not {shown(str(text))}")
        conditions.append((match[1], match[2] != "!=", match[3]))
    return conditions


def _meanings(words: str | Mapping[str, float] | None) -> dict[str, float]:
    pairs = words.items() if isinstance(words, Mapping) else [text.rpartition("=")[::2] for text in _names(words)]
    if not all(str(word).strip() for word, _ in pairs):
        raise InputError(f"--words gives each word a number, as in good=1,bad=0; not {words!r}")
    return {str(word).strip().casefold(): parse_quantity(str(number))[0] for word, number in pairs}


def read_means(source: object, headings: Sequence[str] = ("mean", "value")) -> tuple[list[str] | None, list[float]]:
    """Return arm names, if given, and true means: one number a line, or a table with a mean or value column."""
    opened, roles = Source(source), Roles({})
    with opened.named():
        grids = opened.grids(None, (headings,))
        advice = f"Save the one with the {headings[0]}s as a file of its own"
        grid = find_header(grids, lambda row: FOUND * any(key(cell) in headings for cell in row), advice)
        found = [i for role in headings if (i := roles.find(grid.header, role)) is not None]
        layout: dict[Role, int] = {"value": found[0] if found else 0}
        if not found:
            header, grid = grid.header, grids[0] if grid.separator else grid
            top = next((row for row in grid.head if any(row) and not row[0].startswith("# ")), [""])
            if not re.match(r"\W*\d", top[0]) or any(top[1:]):
                wanted = " or ".join(map(shown, headings))
                raise missing(header, f"{wanted}, and the file is not a list of numbers, one to a line", [])
            grid = grid._replace(start=grid.head.index(top), header=[""])
        elif (arm := roles.find(grid.header, "arm")) is not None:
            layout["arm"] = arm
        data = rows.collect(grid, layout, None, {}, advice="Add a 0 if it marks decimals, or else leave the mark out")
        rows.drop_decoration(data, "all")
        if "arm" in layout:
            totals.drop_totals(data, rows.select(data, []))
            checks.refuse_repeats(data, [data.codes["arm"]], f"Give each arm one {headings[0]}")
        checks.settle_words(data, ())
        checks.drop_missing(data, (), False, None)
        units.convert_units(data, {}, (), None)
        checks.check_ranges(data, ())
        check_size(len(data), MAX_ARMS, "arms")
        names = data.labels_at("arm", slice(None)) if "arm" in layout else None
        return names, data.numbers["value"].tolist()


def read_arms(path: object, heading: str = "arm") -> list[str]:
    """Return the distinct names in a table's column of that heading, or a list with a name to a line."""
    opened = Source(path)
    with opened.named():
        grids = opened.grids(None, ([heading],))
        firsts = [(g, next(i for i, row in enumerate(g.head) if any(row))) for g in grids if any(map(any, g.head))]
        tops = [(grid, top, list(filter(None, grid.head[top]))) for grid, top in firsts if grid.separator != " "]
        for grid, top, header in tops:
            keys = list(map(key, grid.head[top]))
            if heading in keys and (len(header) > 1 or not grid.separator):
                batches = grid.read(top + 1, max(i for i, x in enumerate(keys, 1) if x), {index := keys.index(heading)})
                found = dict.fromkeys(visible(x) for _, cells in batches for x in spelled(cells[index]))
                return [name for name in found if name not in ("", COMMENT)]
        for grid, top, header in tops:
            # Names may hold commas too, so text is a table only if every line splits alike under single words.
            widths = {sum(map(bool, row)) for row in grid.head if any(row)}
            words = len(widths) == 1 and all(re.fullmatch(r"[\w.-]*", cell) for cell in header)
            if max(widths) > 1 and (words or not grid.separator):
                raise missing(grid.head[top], f"{shown(heading)} to take the names from", [])
        if grids and grids[0].separator:
            with opened.open() as file:
                lines = map(str.strip, (data := file.read()).decode(encoding_of(data)).splitlines())
            names = [x[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', x) else x for x in lines]
        else:
            names = [x for grid, top, _ in tops[:1] for _, cells in grid.read(top, 1, {0}) for x in spelled(cells[0])]
        names = list(filter(None, map(visible, names)))
        return names[1:] if names and key(names[0]) in (heading, f"{heading}s") else names
