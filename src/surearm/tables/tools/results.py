"""A tool's records with the user's options applied: those that count, their arms and items, and their values."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from surearm.errors import InputError
from surearm.tables.layout import column
from surearm.tables.names import arm_text, key, listed, shown
from surearm.tables.reader import _conditions, _names
from surearm.tables.tools.arms import divide
from surearm.tables.tools.layouts import Layout, Record

SETTLED = ("arm", "item", "value", "where", "pool", "skip_missing")  # the options that apply to records


@dataclass
class Results:
    """Each record has gained `arm`, `item`, `failed`, and the name of its `value` field."""

    layout: Layout
    records: list[Record]
    notes: list[str]
    by_file: bool
    control: str | None

    def field(self, name: str, option: str = "") -> str:
        return _field(self.layout, self.records, name, option)


def results(layout: Layout, files: Sequence[list[Record]], options: Mapping[str, Any], control: str | None) -> Results:
    records, notes = [record for file in files for record in file], list[str]()
    arm, item, value = (
        options.get(role) and _field(layout, records, options[role], role) for role in ("arm", "item", "value")
    )
    tests = [(_field(layout, records, name, "where"), *test) for name, *test in _conditions(options.get("where"))]
    pooled = {_field(layout, records, name, "pool") for name in _names(options.get("pool"))}
    files = [kept for file in files if (kept := _selected(file, tests))]
    if not files:
        raise InputError("--where leaves no rows")
    if layout.first_of and layout.first_of not in {*pooled, arm}:
        files = [_first_of(file, layout.first_of, notes) for file in files]
    records = [record for file in files for record in file]
    if len(measures := list(dict.fromkeys(arm_text(record.get(layout.one_of)) for record in records))) > 1:
        raise InputError(
            f"the field {layout.one_of!r} names several measures: {listed(measures)}. "
            f"Choose one, as with --where {shown(f'{layout.one_of}={measures[0]}')}"
        )
    chosen = [value] * len(files) if value else _values(layout, files, notes)
    division, (flag, fails) = divide(layout, records, arm, item, control), layout.failure
    names = (name for name, file in zip(chosen, files, strict=True) for _ in file)
    for record, name, own, case in zip(records, names, division.arms, division.items, strict=True):
        failed = flag in record and flag not in pooled and fails(record[flag])
        record.update({"arm": own, "item": case, "value field": name, "failed": failed})
    return Results(layout, records, list(dict.fromkeys(notes)), division.by_file, control)


def _fields(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def _field(layout: Layout, records: Sequence[Record], name: str, option: str) -> str:
    known = _fields(records)
    return known[column(known, name if name in known else name.removeprefix(f"{layout.records}."), option)]


def _selected(records: list[Record], tests: Sequence[tuple[Any, ...]]) -> list[Record]:
    """Those that have one of the values asked for in each field, and none of those ruled out."""
    for name, equal in {test[:2] for test in tests}:
        texts = {key(text) for *test, text in tests if test == [name, equal]}
        records = [record for record in records if (key(arm_text(record.get(name, ""))) in texts) == equal]
    return records


def _first_of(records: list[Record], name: str, notes: list[str]) -> list[Record]:
    first, *others = Counter(arm_text(record.get(name)) for record in records)
    if others:
        notes.append(f"Read the {name} {shown(first)}, and not {listed(others)}. Choose with --where {name}=...")
    return [record for record in records if arm_text(record.get(name)) == first]


def _values(layout: Layout, files: Sequence[list[Record]], notes: list[str]) -> list[str]:
    """Each file's field of values. Of several that fit, all files take the same if they have it."""
    known, chosen = _fields([record for file in files for record in file]), []
    for file in files:
        own = set(_fields(file))
        fits = ([name for name in known if name in own and re.fullmatch(each, name)] for each in layout.values)
        first, *others = next(filter(None, fits), [layout.values[0]])
        chosen.append(first)
        if others:
            notes.append(f"Read {shown(first)}, and not {listed(others)}. Choose with --value.")
    if not set(chosen) & set(known):
        raise InputError(f"{layout.tool} wrote no values. If another field holds them, name it with --value")
    return chosen
