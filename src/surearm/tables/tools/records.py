"""Recognises a tool's file, and gives its results as flat records."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from surearm.errors import InputError
from surearm.tables.grid import check_size
from surearm.tables.nested import MAX_JSON, documents, fields, is_json
from surearm.tables.sources import Source, top_of
from surearm.tables.text import BLOCK, encoding_of
from surearm.tables.tools.layouts import GO, INSPECT, JSON_LAYOUTS, Layout, Record

_GO_RESULT = re.compile(r"(?m)^(Benchmark\S*)[ \t]+\d+((?:[ \t]+\d\S* [^\s\d]\S*)+)[ \t\r]*$")


def read_records(source: Source) -> tuple[Layout, list[Record]] | None:
    """Besides its own fields, a record has its `folder`, and the number of its `document` in the file."""
    with source.named(), source.open() as file:
        start = file.read(BLOCK)
        file.seek(0)
        try:
            layout, parts = _archive(file) if start[:2] == b"PK" else _text(file, start)
            folder = Path(source.file).parent.name
            found = [
                {"folder": folder, **record, "document": number}
                for number, records in enumerate(parts)
                for record in layout.tidy(records)  # type: ignore[union-attr]
            ]
        except (KeyError, TypeError, ValueError, ZeroDivisionError, zipfile.BadZipFile) as error:
            if isinstance(error, InputError | UnicodeError):
                raise
            raise InputError(f"the file is damaged ({type(error).__name__}: {error})") from None
        if layout and not found:
            raise InputError(f"{layout.tool} wrote no results into it")
    return (layout, found) if layout else None


def _text(file: IO[bytes], start: bytes) -> tuple[Layout | None, list[list[Record]]]:
    top = top_of(start)
    fitting = [each for each in JSON_LAYOUTS if all(f'"{mark}"' in top for mark in each.marks)] if is_json(top) else []
    if not fitting and (is_json(top) or "ns/op" not in top or not _GO_RESULT.search(top)):
        return None, []
    with io.TextIOWrapper(file, encoding_of(start)) as stream:
        if not fitting:
            check_size(len(text := stream.read(MAX_JSON + 1)), MAX_JSON, "characters")
            return GO, [list(_go(run)) for run in re.split(r"(?m)^goos: ", text)]
        found = _documents(stream)
    for layout in fitting:
        parts = [_records(each, layout.records) for each in found] if layout.records else [_flat(found)]
        if any(re.fullmatch(layout.names, name) for part in parts for each in part[:1] for name in ("folder", *each)):
            return layout, parts
    return None, []


def _documents(stream: IO[str]) -> list[Any]:
    return [document for part in documents(stream) for document in part]


def _flat(records: list[Any]) -> list[Record]:
    return [dict(fields(record)) for record in records]


def _records(document: Any, path: str) -> list[Record]:
    outer = dict(fields(document))
    inner = outer.get(path)
    outer = {name: value for name, value in outer.items() if not isinstance(value, list) or name.startswith("eval.")}
    return [outer | record for record in _flat(inner)] if isinstance(inner, list) else []


def _archive(file: IO[bytes]) -> tuple[Layout | None, list[list[Record]]]:
    """Inspect AI's `.eval` log, whose summaries hold each sample's scores."""
    if not zipfile.is_zipfile(file):
        return None, []
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        if "header.json" not in names:
            if "_journal/start.json" in names:
                raise InputError("the evaluation has not finished")
            return None, []
        samples = ["summaries.json"] if "summaries.json" in names else [x for x in names if x.startswith("samples/")]
        check_size(sum(archive.getinfo(name).file_size for name in ("header.json", *samples)), MAX_JSON, "bytes")
        parts = [each for name in samples for each in _documents(io.TextIOWrapper(archive.open(name), "utf-8"))]
        return INSPECT, [_records(json.loads(archive.read("header.json")) | {"samples": parts}, "samples")]


def _go(text: str) -> Iterator[Record]:
    package = ""
    for line in text.splitlines():
        if line.startswith("pkg: "):
            package = line[5:]
        elif result := _GO_RESULT.match(line):
            figures = result[2].split()
            yield {"name": result[1], "pkg": package, **dict(zip(figures[1::2], map(float, figures[::2]), strict=True))}
        elif failed := re.search(r"--- FAIL: (Benchmark\S*)", line):
            yield {"name": failed[1], "pkg": package, "failed": True}
