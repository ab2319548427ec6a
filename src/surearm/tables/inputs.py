"""What `analyze` is given: a table, several, a folder or a tool's results; and what that says of the question."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from surearm.display import natural
from surearm.errors import InputError
from surearm.tables.grid import check_size
from surearm.tables.names import arm_text, listed, shown
from surearm.tables.reader import read_table
from surearm.tables.sources import Source
from surearm.tables.table import Table
from surearm.tables.tools.layouts import Layout, Record
from surearm.tables.tools.records import read_records
lazy from surearm.tables.joined import Joined
lazy from surearm.tables.tools import timings
lazy from surearm.tables.tools.grades import read_grades
lazy from surearm.tables.tools.results import results

MAX_FILES = 10_000
# With any of these, a tool's file is a table like any other.
_OF_TABLES: tuple[str, ...] = ("count", "n", "mean", "sd", "variance", "sem", "skew", "successes")
_OF_TABLES += ("wide", "round_column", "user", "strata", "sheet")


@dataclass(frozen=True)
class Input:
    """`read` takes the options of `read_table`. `metric` is the outcome's name, where a tool gives it one."""

    read: Callable[..., Table]
    control: Any = None
    direction: str = "above"
    log: bool = False
    metric: str | None = None


def gather(source: Any, **options: Any) -> Input:
    """`options` are those of `analyze`, with the metric's name."""
    control, several = options.get("control"), isinstance(source, list | tuple)
    implied = control is None and str(options.get("goal")).lower() != "best" and not options.get("within")
    control = None if control == "" else control
    if not (several or isinstance(source, str | os.PathLike)):
        return Input(partial(read_table, source), control)
    parts = _parts(source if several else [source])
    if control is not None and len(parts) > 1:
        control = next((name for name, (given, _) in parts.items() if Path(arm_text(control)) == given), control)
    files = [(name, each) for name, (_, sources) in parts.items() for each in sources]
    found = [None if any(map(options.get, _OF_TABLES)) else read_records(each) for _, each in files]
    if any(found):
        named = {os.fsdecode(each) for each in (source if several else [source])}
        return _of_tool(files, found, named, options, control, implied)
    if len(files) == 1:
        return Input(partial(read_table, files[0][1]), control)
    joined = Joined(files, options)
    return Input(joined.read, next(iter(parts)) if implied and joined.by_file and len(parts) > 1 else control)


def _parts(sources: Sequence[Any]) -> dict[str, tuple[Path | None, list[Source]]]:
    """What was given, by a short name: its path and its files. A folder on its own stands for what it holds."""
    if not all(isinstance(each, str | os.PathLike) for each in sources) or not sources:
        raise InputError("several sources are a list of paths. Join data frames into one, with a column for the arm")
    paths = list(map(os.fsdecode, sources))
    while len(paths) == 1 and os.path.isdir(paths[0]):
        paths = _inside(paths[0])
    stems = [re.sub(r"(?<=.)(\.\w+)?(\.gz)?$", "", os.path.basename(os.path.abspath(path)), count=1) for path in paths]
    stems = [Path(path).resolve().name if os.path.isdir(path) else x for path, x in zip(paths, stems, strict=True)]
    folders = [os.path.basename(os.path.dirname(os.path.abspath(path))) for path in paths]
    names = next((each for each in (stems, folders) if len(set(each)) == len(paths)), paths)
    files = list(islice(((at, file) for at, path in enumerate(paths) for file in _files(path)), MAX_FILES + 1))
    check_size(len(files), MAX_FILES, "files")
    seen: set[str] = set()
    parts: dict[str, tuple[Path | None, list[Source]]] = {}
    for at, file in files:
        if (real := os.path.realpath(file)) in seen:
            raise InputError(f"{file!r} is given twice")
        seen.add(real)
        parts.setdefault(names[at], (Path(paths[at]), []))[1].append(Source(file))
    return parts


def _inside(folder: str) -> list[str]:
    """By name, with numbers in their order, and without hidden files."""
    with Source(folder).named():
        names = [name for name in os.listdir(folder) if not name.startswith(".")]
        if not names:
            raise InputError("the folder is empty")
    names.sort(key=natural)
    return [os.path.join(folder, name) for name in names]


def _files(path: str) -> Iterator[str]:
    if os.path.isdir(path):
        yield from (file for each in _inside(path) for file in _files(each))
    else:
        yield path


def _of_tool(
    files: Sequence[tuple[str, Source]],
    found: Sequence[tuple[Layout, list[Record]] | None],
    named: set[str],
    options: Mapping[str, Any],
    control: Any,
    implied: bool,
) -> Input:
    """A folder may hold other files too."""
    layout, parts, others = next(filter(None, found))[0], [], []
    for (name, source), own in zip(files, found, strict=True):
        if own and own[0] is layout:
            parts.append([record | {"file": name, "path": source.path} for record in own[1]])
        elif own or source.path in named:
            raise InputError(f"{source.path!r} holds no results of {layout.tool}, as the other files do")
        else:
            others.append(str(source.path))
    metric = None if options.get("metric") == "value" else options.get("metric")
    control = None if control is None else arm_text(control)
    told = results(layout, parts, {**options, "value": options.get("value") or metric}, control)
    if others:
        told.notes.append(f"Passed over {listed(others)}, with no results of {layout.tool}.")
    first = told.records[0]
    if len({record["arm"] for record in told.records}) == 1 and options.get("target") is None:
        raise InputError(f"there is one arm, {shown(first['arm'])}. Give a --target, or the field of arms with --arm")
    margin = options.get("relative") or (not layout.items and str(options.get("target")).startswith("-"))
    told.control = first["arm"] if implied and (told.by_file or margin) else control
    beside = {record["file"] for record in told.records if record["arm"] == told.control}
    if implied and margin and not told.by_file and (apart := [x for x in told.records if x["file"] not in beside]):
        raise InputError(
            f"{apart[0]['path']!r} has no {shown(first['arm'])}, so it cannot be compared with {first['path']!r}. "
            "Give the same benchmark the same name in each file, or name one arm as --control"
        )
    metric = metric or options.get("value")
    if layout.items:
        return Input(partial(read_grades, told), told.control, metric=metric or first["value field"])
    direction, suite = timings.direction_of(told), len({x["item"] for x in told.records if not x["failed"]}) > 1
    metric = metric or ("time" if direction == "below" else "throughput")
    return Input(partial(timings.read_timings, told), told.control, direction, suite, metric)
