"""A benchmark tool's results as a table, whose summaries show as much about each arm as its blocks of runs do."""

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from surearm.errors import InputError
from surearm.limits import MAX_VALUE
from surearm.metric import Metric
from surearm.quantities import convert, unit_name
from surearm.stats import blocks
from surearm.stats.blocks import Level
from surearm.stats.moments import Summary
from surearm.tables.grid import Floats
from surearm.tables.names import listed, shown
from surearm.tables.table import Group, Table
from surearm.tables.tools.layouts import Record
from surearm.tables.tools.results import SETTLED, Results

type Suites = dict[str, dict[str, Level]]  # by arm and benchmark


def unit_of(results: Results, record: Record, field: str) -> str | None:
    """A field that is a quotient, such as B/op, is its own unit."""
    if "/" in field:
        return unit_name(field)
    if field in results.layout.values or re.search(r"(?:_time|^user|^system|mean|median|min|max|score)$", field):
        return unit_name(record.get(results.layout.unit_field) or results.layout.unit or "") or None
    return None


def direction_of(results: Results) -> str:
    """More is better only of a rate."""
    record = results.records[0]
    said = f"{record['value field']} {unit_of(results, record, record['value field'])}"
    return "above" if re.search(r"/(?:[nmu]?s|min|h|d)$|per_second|\bops\b", said) else "below"


def read_timings(results: Results, metrics: Sequence[Metric], value_unit: str | None = None, **options: Any) -> Table:
    for name in options.keys() - {*SETTLED, "binary", "maybe_binary", "by_day"}:
        if options[name]:
            raise InputError(f"timings by {results.layout.tool} take no --{name.replace('_', '-')}")
    records, notes = _complete(results, bool(options.get("skip_missing")))
    settled, measured = [], []
    for place, metric in enumerate(metrics):
        if metric.derived or metric.percentile:
            raise InputError(f"timings by {results.layout.tool} take no ratio, covariate or percentile as a cap")
        field = results.field(metric.name) if place else None
        unit = metric.unit or (not place and value_unit) or unit_of(results, records[0], field or _own(records[0]))
        settled.append(dataclasses.replace(metric, unit=unit))
        measured.append(_levels(results, records, settled[-1], field, None if place else value_unit))
    moments = dict(zip(measured[0], zip(*map(_summaries, measured), strict=True), strict=True))
    if any(each.n != own[0].n for own in moments.values() for each in own):
        raise InputError("a guardrail needs a value for each run")
    for record in results.records if len(moments) == 1 else ():  # the verdict is then that the others have no data
        moments.setdefault(record["arm"], (Summary(0, 0.0),) * len(metrics))
    groups = [Group(arm, None, own[0], "the runs", None, None, "a timing", own) for arm, own in moments.items()]
    notes = [*results.notes, *notes]
    return Table(groups, {}, settled[0].unit, 0, tuple(notes), cast(Any, None), settled, levels=measured[0])


def _own(record: Record) -> str:
    return str(record["value field"])


def _complete(results: Results, skip_missing: bool) -> tuple[list[Record], list[str]]:
    """Leave out failures, and the benchmarks that not every arm has."""
    tried = [record for record in results.records if record["failed"] or record.get(_own(record)) is not None]
    records = [record for record in tried if not record["failed"]]
    if not records:
        raise InputError(f"every run failed. If that is as it should be, give --pool {results.layout.failure[0]}")
    ran = {record["item"] for record in records}
    told = Counter(record["arm"] for record in tried if record["item"] in ran)
    kept, held = Counter(record["arm"] for record in records), dict[str, dict[str, None]]()
    for record in records:
        held.setdefault(record["arm"], {})[record["item"]] = None
    notes = [
        f"{lost:,} of the {told[arm]:,} runs of arm {shown(arm)} failed and were left out, which may flatter it."
        if kept[arm]
        else f"Every run of arm {shown(arm)} failed, so it cannot be judged."
        for arm, lost in (told - kept).items()
    ]
    if broken := list(dict.fromkeys(record["item"] for record in tried if record["item"] not in ran)):
        notes.append(f"Every run of {listed(broken)} failed, so that was left out.")
    if bare := list(dict.fromkeys(record["arm"] for record in results.records).keys() - {x["arm"] for x in tried}):
        notes.append(f"There is no {shown(_own(records[0]))} for {listed(sorted(bare))}.")
    if results.control in told - kept and results.control not in held:
        raise InputError(f"every run of the control {shown(str(results.control))} failed")
    first = results.control if results.control in held else next(iter(held))
    for arm, own in held.items():
        if (lacking := [item for item in held[first] if item not in own]) and not skip_missing:
            failed = any(record["failed"] and record["arm"] == arm for record in tried)
            raise InputError(
                f"arm {shown(arm)} has {'runs that failed, and ' if failed else ''}no timing of {listed(lacking)}, "
                f"which {shown(first)} has. "
                "Give --skip-missing to judge the benchmarks that all arms have"
            )
    shared = set.intersection(*map(set, held.values()))
    if not shared:
        raise InputError("no benchmark is in every arm. Choose the arms with --arm or --where")
    if others := list(dict.fromkeys(record["item"] for record in records if record["item"] not in shared)):
        notes.append(f"Not every arm has {listed(others)}, so that was left out.")
    return [record for record in records if record["item"] in shared], notes


def _levels(results: Results, records: list[Record], metric: Metric, field: str | None, bare: str | None) -> Suites:
    runs: dict[tuple[str, str], dict[Any, list[Floats]]] = {}
    spreads = {}
    for record in records:
        name, cell = field or _own(record), (record["arm"], record["item"])
        unit = bare or unit_of(results, record, name)
        values = convert(_numbers(record, name), unit, metric.unit)
        block = record["path"], record["document"], record.get("fork")
        runs.setdefault(cell, {}).setdefault(block, []).append(metric.transform(values))
        spread, count = (record.get(each, 0) for each in results.layout.summary.get(name, ("", "")))
        if spread and count > 1:
            spread = spread / record[name] if metric.log else convert(spread, unit, metric.unit)
            spreads[cell] = spread**2, count - 1
    suites: Suites = {}
    for (arm, item), parts in runs.items():
        own = [np.concatenate(each) for each in parts.values()]
        scale = 1.0 if metric.log else float(own[0].mean())
        level = blocks.level(own, blocks.PROCESSES_DIFFER * scale if results.layout.forked else 0.0)
        if level.n == 1 and (arm, item) in spreads:  # no stretch of a block varies more than its runs do
            level = Level(1, level.mean, *spreads[arm, item])
        suites.setdefault(arm, {})[item] = level
    return suites


def _numbers(record: Record, field: str) -> Floats:
    try:
        values = np.array(record.get(field), float).ravel()
    except TypeError, ValueError, OverflowError:
        values = np.empty(0)
    if not (len(values) and (abs(values) <= MAX_VALUE).all()):
        raise InputError(f"{record['path']!r}, arm {shown(record['arm'])}: {shown(field)} is not a finite number")
    return values


def _summaries(suites: Suites) -> list[Summary]:
    items = list(next(iter(suites.values())))
    return blocks.summaries([[own[item] for item in items] for own in suites.values()])
