"""JSON and JSON Lines. There is a row for each outcome, with the fields of all the records that enclose it.

A field is named by its dotted path within its record, or from the top.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from surearm.errors import InputError
from surearm.tables.grid import HEAD_ROWS, Batches, Grid
from surearm.tables.names import key

BETWEEN = r"(?:\s|(?:```|//|# )[^\n]*+)*+"  # space, code fences and comments around documents
Route = tuple[str, ...]  # the lists to go through, each named within its record, and then the field


def json_grid(text: str, outcomes: Sequence[str] = (), others: Sequence[str] = ()) -> Grid:
    records, at, decoder, space = [], 0, json.JSONDecoder(), re.compile(BETWEEN)
    try:
        while (at := space.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            document, at = decoder.raw_decode(text, at)
            records += document if isinstance(document, list) else [document]
        routes = sorted(dict.fromkeys(_routes(records, ())), key=len)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the JSON is damaged: {error}") from None
    found = (r for name in outcomes for r in routes if key(name) in (key(r[-1]), key(".".join(r))))
    route = next(found, None)
    rows = list(_rows(records, route or ("",), "", {}, set(map(key, [*outcomes, *others]))))
    names = list(dict.fromkeys(name for row in rows for name in row))
    if route is None and any(len(r) > 1 for r in routes):  # only so that the refusal can list the fields
        names, rows = list(dict.fromkeys(".".join(r) for r in routes)), []

    def read(start: int, width: int, columns: set[int]) -> Batches:
        yield np.arange(len(rows)) + 1, {i: [row.get(names[i]) for row in rows] for i in columns}

    return Grid([names], read, "record")


def _fields(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(record, dict):
        raise InputError('the JSON must hold records with named fields, such as {"arm": "a", "value": 1}')
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        elif value and isinstance(value, list) and all(isinstance(entry, list) for entry in value):
            yield prefix + name, list(chain.from_iterable(value))
        else:
            yield prefix + name, value


def _routes(records: list[Any], above: Route) -> Iterator[Route]:
    for record in records[:: len(records) // HEAD_ROWS + 1]:
        for name, value in _fields(record):
            inner = [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []
            yield from _routes(inner, (*above, name)) if inner else [(*above, name)]


def _rows(records: list[Any], route: Route, path: str, outer: dict[str, Any], named: set[str]) -> Iterator[Any]:
    for record in records:
        row, fields = dict(outer), dict(_fields(record))
        lists: dict[str, list[Any]] = {}
        for name, value in fields.items():
            name = path + name if path and key(path + name) in named else name
            (lists if isinstance(value, list) else row)[name] = value
        inner = fields.get(route[0])
        if len(route) > 1:
            yield from _rows(inner if isinstance(inner, list) else [{}], route[1:], f"{path}{route[0]}.", row, named)
        elif lists and (isinstance(inner, list) or not route[0]):  # lists of one length run side by side
            lists = {name: cells for name, cells in lists.items() if inner is None or len(cells) == len(inner)}
            yield from ({**row, **dict(zip(lists, cells, strict=True))} for cells in zip_longest(*lists.values()))
        else:
            yield row
