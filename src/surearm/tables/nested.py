"""JSON and JSON Lines. There is a row for each outcome, with the fields of all the records that enclose it.

A field is named by its dotted path within its record, or from the top.
"""

import io
import json
import pickle
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import batched, chain, zip_longest
from typing import IO, Any

import numpy as np
import pyarrow as pa
lazy import pyarrow.json as arrow_json

from surearm.errors import InputError
from surearm.tables.grid import HEAD_ROWS, MAX_ROWS, Batches, Column, Grid, check_size
from surearm.tables.names import key

MAX_JSON = 10**9
BETWEEN = r"(?:\s|(?:```|//|# )[^\n]*+)*+"  # space, code fences and comments around documents
_BLOCK = 1 << 22
_ROWS = 1 << 16
_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.float64(), float: pa.float64()}
Route = tuple[str, ...]  # the lists to go through, each named within its record, and then the field


def is_json(top: str) -> bool:
    return bool(re.match(BETWEEN + r'((\[\s*)*\{\s*["}]|\[\s*[]["])', top))


def documents(stream: IO[str]) -> Iterator[list[Any]]:
    """The documents of a text, some at a time. A list at the top stands for its entries."""
    text, decode, skip = "", json.JSONDecoder().raw_decode, re.compile(rf"{BETWEEN}([][,]?)\s*").match
    size, lines, in_list, ended = 0, 0, False, False
    while not ended:
        text += (more := stream.read(max(_BLOCK, 3 * len(text))))
        check_size(size := size + len(more), MAX_JSON, "characters of JSON")
        at, found, ended = 0, [], not more
        while (gap := skip(text, at)) and (gap.end() < len(text) or (ended and gap[1])):
            if gap[1] and (gap[1] == "[") != in_list:
                at, in_list = gap.end(), gap[1] != "]"
                continue
            try:
                document, at = decode(text, gap.start(1))
            except ValueError as error:
                if ended:
                    line = lines + getattr(error, "lineno", 1 + text.count("\n", 0, at))
                    raise InputError(f"the JSON is damaged in line {line}: {getattr(error, 'msg', error)}") from None
                break
            found.append(document)
        text, lines = text[at:], lines + text.count("\n", 0, at)
        if found:
            yield found
    if in_list:
        raise InputError("the JSON is damaged: it ends inside a list")


def json_grid(file: IO[bytes], encoding: str, outcomes: Sequence[str] = (), others: Sequence[str] = ()) -> Grid:
    parts = documents(io.TextIOWrapper(file, encoding))
    first = next(parts, [])
    routes = sorted(dict.fromkeys(_routes(first, ())), key=len)
    found = (r for name in outcomes for r in routes if key(name) in (key(r[-1]), key(".".join(r))))
    if (route := next(found, None)) is None and any(len(r) > 1 for r in routes):  # so that the refusal can list them
        return listed_grid({".".join(r): [] for r in routes})
    if len(first) > HEAD_ROWS and len(route or ()) < 2:
        place = file.tell()
        file.seek(0)
        with suppress(pa.ArrowInvalid):
            return _regular_lines(file, first[:HEAD_ROWS] + first[:: len(first) // HEAD_ROWS], route)
        file.seek(place)
    records, named = chain(first, chain.from_iterable(parts)), set(map(key, [*outcomes, *others]))
    fields_seen, packed = dict[str, None](), []
    for rows in batched(_rows(records, route or ("",), "", {}, named), _ROWS, strict=False):
        fields_seen |= dict.fromkeys(chain.from_iterable(rows))
        packed.append(pickle.dumps(rows))  # a tenth of the memory that the objects take
        check_size((len(packed) - 1) * _ROWS, MAX_ROWS, "rows")
    names = list(fields_seen)

    def read(start: int, width: int, columns: set[int]) -> Batches:
        for number, rows in enumerate(map(pickle.loads, packed)):
            yield np.arange(len(rows)) + number * _ROWS + 1, {i: [row.get(names[i]) for row in rows] for i in columns}

    return Grid([names], read, "record")


def listed_grid(columns: Mapping[str, Column]) -> Grid:
    cells = list(columns.values())

    def read(start: int, width: int, wanted: set[int]) -> Batches:
        yield np.arange(len(cells[0])) + 1, {i: cells[i] for i in wanted}

    return Grid([list(columns)], read, "record")


def _regular_lines(file: IO[bytes], sample: list[Any], route: Route | None) -> Grid:
    """Arrow reads JSON Lines many times faster, and raises unless all have the sample's fields and types."""
    options = arrow_json.ParseOptions(pa.schema(_type(sample)), unexpected_field_behavior="error")
    table = arrow_json.read_json(file, arrow_json.ReadOptions(use_threads=False, block_size=_BLOCK), options)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    lists = [each.name for each in table.schema if pa.types.is_list(each.type)]
    if lists and (route is None or route[0] in lists):
        raise pa.ArrowInvalid("a line holds several rows")
    table = table.drop_columns(lists)
    check_size(len(table), MAX_ROWS, "rows")

    def read(start: int, width: int, columns: set[int]) -> Batches:
        row = 1
        for part in table.to_batches():
            yield np.arange(row, row := row + len(part), dtype=np.int32), {i: part[i] for i in columns}

    return Grid([table.column_names], read, "record")


def _type(values: list[Any]) -> Any:
    values = [value for value in values if value is not None]
    if values and all(isinstance(value, dict) for value in values):
        names = dict.fromkeys(chain.from_iterable(values))
        if len(names) > 2 * max(map(len, values)):
            raise pa.ArrowInvalid("columns of mostly empty cells would fill the memory")
        return pa.struct({name: _type([value.get(name) for value in values]) for name in names})
    if values and all(isinstance(value, list) for value in values):
        return pa.list_(_type(list(chain.from_iterable(values))))
    if values and all(type(value) is int for value in values):
        return pa.int64()
    return _TYPES.get(type(values[0]), pa.null()) if values else pa.null()


def fields(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(record, dict):
        raise InputError('the JSON must hold records with named fields, such as {"arm": "a", "value": 1}')
    for name, value in record.items():
        if isinstance(value, dict):
            yield from fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _fields(record: Any) -> Iterator[tuple[str, Any]]:
    """With a list of lists as one list."""
    for name, value in fields(record):
        nested = value and isinstance(value, list) and all(isinstance(entry, list) for entry in value)
        yield name, list(chain.from_iterable(value)) if nested else value


def _routes(records: list[Any], above: Route) -> Iterator[Route]:
    for record in records[:: len(records) // HEAD_ROWS + 1]:
        for name, value in _fields(record):
            inner = [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []
            yield from _routes(inner, (*above, name)) if inner else [(*above, name)]


def _rows(records: Iterable[Any], route: Route, path: str, outer: dict[str, Any], named: set[str]) -> Iterator[Any]:
    for record in records:
        row, own = dict(outer), dict(_fields(record))
        lists: dict[str, list[Any]] = {}
        for name, value in own.items():
            name = path + name if path and key(path + name) in named else name
            (lists if isinstance(value, list) else row)[name] = value
        inner = own.get(route[0])
        if len(route) > 1:
            yield from _rows(inner if isinstance(inner, list) else [{}], route[1:], f"{path}{route[0]}.", row, named)
        elif lists and (isinstance(inner, list) or not route[0]):  # lists of one length run side by side
            lists = {name: cells for name, cells in lists.items() if inner is None or len(cells) == len(inner)}
            yield from ({**row, **dict(zip(lists, cells, strict=True))} for cells in zip_longest(*lists.values()))
        else:
            yield row
