"""A table's data as arrays, without the rows that only decorate it or that the user leaves out."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat, takewhile
from typing import Any

import numpy as np
import pyarrow.compute as pc

from surearm.errors import InputError
from surearm.limits import MAX_ARMS, MAX_ITEMS, MAX_ROUNDS
from surearm.quantities import OTHER_MARK
from surearm.tables.columns import (
    BAD,
    BLANK,
    EMPTY,
    PERHAPS_TOTAL,
    PLAIN,
    TOTAL,
    Labels,
    Numbers,
    arrow,
    flags,
    hashes,
    is_text,
    spelled,
)
from surearm.tables.grid import Column, Flags, Floats, Grid, Ints
from surearm.tables.layout import LABELS, LOOKED_AT, MEASURES, WHOLE, Extra, Role
from surearm.tables.names import key, listed, shown, visible
from surearm.tables.rounds import days
from surearm.tables.unused import Sample, Unused

LIMITS: dict[Role, int] = {"arm": MAX_ARMS, "round": MAX_ROUNDS, "strata": MAX_ROUNDS}


@dataclass
class Rows:
    """Columns by role. A row's `position` is its place among all that were read.

    A role of text has `codes` into its `labels`. A role of numbers has NaN for a cell that is none, and as its codes
    the cells' kinds. A role of ids has hashes as its codes. "lead" is the first column, as far as it marks a row.
    """

    grid: Grid
    layout: dict[Role, int]
    lines: Ints
    positions: Ints
    labels: dict[Role, list[str]]
    codes: dict[Role, Ints]
    sample: Sample
    numbers: dict[Role, Floats] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def measure(self) -> str:
        return next(role for role in MEASURES if role in self.layout)

    def extras(self, *kinds: str) -> list[Extra]:
        return [role for role in self.layout if isinstance(role, Extra) and role.kind in kinds]

    def unused(self, whole: Collection[int] = ()) -> tuple[Ints, list[Unused]]:
        """The rows in the sample and their unused columns; or all rows, and the columns named as `whole`."""
        return (self.sample.whole(whole) if whole else self.sample).columns(self.positions)

    def keep(self, wanted: Flags | Ints) -> None:
        if wanted.dtype != bool or not wanted.all():
            self.positions = self.positions[wanted]
            for columns in (self.codes, self.numbers):
                for role in columns:
                    columns[role] = columns[role][wanted]  # type: ignore[assignment]

    def piece(self, part: slice) -> Rows:
        codes, numbers = ({role: cells[part] for role, cells in own.items()} for own in (self.codes, self.numbers))
        return Rows(self.grid, self.layout, self.lines, self.positions[part], self.labels, codes, self.sample, numbers)  # type: ignore[arg-type]

    def copy(self) -> Rows:
        return replace(self, labels=dict(self.labels), codes=dict(self.codes), numbers=dict(self.numbers))

    def labelled(self, role: Role, test: str | Callable[[str], object]) -> Flags:
        """Mark the rows whose label passes a test, or fits a pattern in any case."""
        passes = re.compile(test, re.IGNORECASE | re.DOTALL).fullmatch if isinstance(test, str) else test
        hits = np.fromiter(map(passes, self.labels[role]), bool)
        return hits[self.codes[role]] if hits.any() else np.zeros(len(self), bool)

    def present(self, role: Role) -> list[str]:
        return [self.labels[role][code] for code in np.flatnonzero(np.bincount(self.codes[role]))]

    def blank(self, role: Role) -> Flags:
        if role in self.numbers or role not in self.labels:
            return np.asarray(self.codes[role] == (BLANK if role in self.numbers else 0))
        return self.labelled(role, f"(?!-$){EMPTY}")

    def label(self, role: Role, row: int) -> str:
        return self.labels[role][self.codes[role][row]] if role in self.codes else ""

    def labels_at(self, role: Role, rows: Ints | slice) -> list[str]:
        return [self.labels[role][code] for code in self.codes[role][rows].tolist()]

    def lines_at(self, rows: Ints | list[int]) -> list[str]:
        return [f"{self.grid.place} {line}" for line in self.lines[self.positions[rows]].tolist()]

    def heading(self, role: Role) -> str:
        return self.grid.header[self.layout[role]]

    def line(self, row: int) -> str:
        return self.lines_at([row])[0]

    def place(self, role: Role, row: int) -> str:
        parts = {"column": self.heading(role), "arm": self.label("arm", row)}
        return ", ".join([self.line(row), *(f"{name} {shown(text)}" for name, text in parts.items() if text)])

    def text(self, role: Role, row: int) -> str:
        """Read a cell again."""
        at, index = int(self.positions[row]), self.layout[role]
        for lines, cells in self.grid.batches({index}):
            if at < len(lines):
                return spelled(cells[index][at : at + 1])[0]
            at -= len(lines)
        return ""

    def cell(self, role: Role, row: int) -> str:
        return f"{self.place(role, row)}: {shown(self.text(role, row))}"

    def refuse(self, role: Role, bad: Flags, problem: str) -> None:
        if bad.any():
            raise InputError(f"{self.cell(role, int(bad.argmax()))} {problem}")


def collect(
    grid: Grid,
    layout: dict[Role, int],
    decimal: str | None,
    words: Mapping[str, float],
    by_day: bool = False,
    advice: str = "",
    unused: Collection[int] = (),
) -> Rows:
    if decimal not in (None, *OTHER_MARK):
        raise InputError(f"--decimal is '.' or ',', not {decimal!r}")
    labels: dict[Role, Labels] = {}
    coders: dict[Role, Callable[[Column], Any]] = {}
    numbers: dict[Role, Numbers] = {}
    for role in layout:
        if role in LABELS:
            spell = str if role == "item" else visible
            coders[role] = labels[role] = Labels(LIMITS.get(role, MAX_ITEMS), f"{role}s", spell)
        elif isinstance(role, Extra) and role.kind in LOOKED_AT:
            coders[role] = labels[role] = Labels(MAX_ITEMS, "labels", visible)
        elif role == "user" or (isinstance(role, Extra) and role.kind == "segment"):
            coders[role] = hashes
        else:
            numbers[role] = Numbers(words)
    if by_day and "round" in labels:
        coders["round"] = lambda cells: labels["round"](days(cells))
    if (lead := next((role for role in labels if layout[role] == 0), "lead")) == "lead":
        labels["lead"] = Labels(MAX_ITEMS, "leads", visible)
        coders["lead"] = lambda cells: _leads(cells, labels["lead"])
    parts: dict[Role, list[Ints]] = {role: [] for role in ("line", *coders)}
    batches, sample = grid.batches({0, *layout.values(), *unused}), Sample(grid, unused)
    with ThreadPoolExecutor(1) as pool:  # which reads the next batch while this one is worked on
        for lines, cells in takewhile(bool, pool.map(partial(next, batches), repeat(None), buffersize=1)):
            parts["line"].append(lines)
            sample.add(len(lines), cells)
            for role, coder in coders.items():
                parts[role].append(coder(cells[layout.get(role, 0)]))
            for role, column in numbers.items():
                column.add(cells[layout[role]])
    if not sum(map(len, parts["line"])):
        raise InputError("the table has a header but no rows")
    codes = {role: np.concatenate(parts.pop(role)) for role in list(parts)}
    codes |= {role: np.concatenate(column.kinds) for role, column in numbers.items()}
    texts = {role: column.texts for role, column in labels.items()} | {role: c.units for role, c in numbers.items()}
    codes["lead"], texts["lead"], lines = codes[lead], texts[lead], codes.pop("line")
    rows = Rows(grid, layout, lines, np.arange(len(lines), dtype=np.int32), texts, codes, sample)
    mark = _decimal_mark(rows, numbers, decimal)
    for role in list(numbers):
        column = numbers.pop(role)
        rows.numbers[role] = np.concatenate(column.values[mark or _assumed_mark(rows, role, column, advice)])
    return rows


def _leads(cells: Column, labels: Labels) -> Ints:
    """Code the first cells that mark their row, and give all others one code."""
    cells = arrow(cells)
    if not is_text(cells):
        return np.full(len(cells), labels.code("..."), np.uint8)
    codes = np.full(len(cells), labels.code("..."), np.int32)
    hit = pc.match_substring_regex(cells, rf"(?i)^\s*(?:# .*|{TOTAL}|{PERHAPS_TOTAL}|[-=:`]*)\s*$")
    hit = pc.or_kleene(hit, cells.is_null())
    codes[flags(hit)] = labels(cells.filter(hit))
    return codes


def _decimal_mark(rows: Rows, numbers: dict[Role, Numbers], decimal: str | None) -> str | None:
    """A file has one mark, which any of its numbers can settle."""
    settled = None
    telling = [(row, role, mark) for role, column in numbers.items() for mark, row in column.telling.items()]
    for row, role, mark in sorted(telling, key=lambda each: (each[0], str(each[1]))):
        if decimal is None:
            decimal, settled = mark, (role, row)
        elif mark != decimal:
            reason = f"{rows.cell(*settled)} has {decimal!r}" if settled else f"--decimal is {decimal!r}"
            raise InputError(f"{rows.cell(role, row)} needs {mark!r} as the decimal mark, but {reason}. Use one mark")
    return decimal


def _assumed_mark(rows: Rows, role: Role, column: Numbers, advice: str) -> str:
    """Read numbers such as 1.234 where nothing else in the file tells how."""
    separator = rows.grid.separator if len(rows.grid.header) > 1 else ""
    for mark, row in sorted(column.doubtful.items()):
        dot, comma = (np.concatenate(values) for values in column.values.values())
        if role in WHOLE and (mark == "," or (separator != "," and (separator == ";" or (dot % 1 > 0).any()))):
            return OTHER_MARK[mark]
        large = role not in WHOLE and separator and (abs(dot[dot == comma]) >= 100).any()
        if mark == "," or (separator != "," and (role in WHOLE or separator == ";" or large)):
            advice = advice or f"Give the decimal mark with --decimal {mark!r} or --decimal {OTHER_MARK[mark]!r}"
            raise InputError(f"{rows.cell(role, row)} is ambiguous: {mark!r} may mark decimals or thousands. {advice}")
    return "."


def as_categories(rows: Rows, role: Role) -> bool:
    """Read a column again as ids, if it holds more text than numbers."""
    kinds = rows.codes[role]
    if (kinds == BAD).sum() <= ((kinds == PLAIN) | (kinds > BAD)).sum():
        return False
    index = rows.layout[role]
    rows.codes[role] = np.concatenate([hashes(x[index]) for _, x in rows.grid.batches({index})])[rows.positions]
    del rows.numbers[role], rows.labels[role]
    return True


def drop_decoration(rows: Rows, table: int | str | None, padded: bool = False) -> None:
    """Drop empty rows, ruled lines, comments and repeats of the header. Where a title comes first, a table starts."""
    tables = np.ones(1, int)
    if rows.codes[rows.measure].any():
        used = [role for role in rows.layout if role in rows.numbers or role in (*LABELS, "user")]
        blanks = [(rows.layout[role], rows.blank(role)) for role in used]
        empty = np.logical_and.reduce([blank for _, blank in blanks])
        lone = np.logical_and.reduce([np.ones(len(rows), bool), *(blank for index, blank in blanks if index)])
        comments, titles = lone & rows.labelled("lead", "# .*"), lone & ~rows.blank("lead")
        dropped = empty | comments
        if "arm" in rows.layout:
            again = rows.labelled("arm", rows.heading("arm").__eq__) & (rows.codes[rows.measure] == BAD)
            if again.any():
                titles &= ~np.isin(rows.codes["arm"], rows.codes["arm"][~lone & ~rows.blank("arm")])
                starts, titled = np.zeros(len(rows), int), any(map(any, rows.grid.head[: rows.grid.start - 1]))
                for row in np.flatnonzero(again).tolist():
                    top = row
                    while top and (titles[top - 1] or dropped[top - 1]):
                        top -= 1
                    starts[row] = titles[top:row].any() and (titled or not comments[top] or "count" in rows.layout)
                    dropped[top : row + 1] = True
                tables = 1 + starts.cumsum()
        if table is None and tables[-1] > 1:
            raise InputError(
                f"{rows.line(int((tables > 1).argmax()))}: the table starts again under a new title, and its parts may "
                f"overlap. Choose one of the {tables[-1]} with --table 1, or add them up with --table all"
            )
        rows.keep(~dropped & ((tables.astype(str) == str(table)) | (table in (None, "all"))))
    if table not in (None, "all") and str(table) not in map(str, range(1, tables[-1] + 1)):
        raise InputError(f"--table is 'all' or a number from 1 to {tables[-1]}, not {table!r}")
    if padded:
        _drop_padding(rows)
    if not len(rows):
        raise InputError("the table has a header but no rows")


def _drop_padding(rows: Rows) -> None:
    """Of a table with a column for each arm, drop empty rows, and the cells below the end of a shorter column."""
    lines, filled = rows.lines[rows.positions], ~rows.blank("value")
    ends = np.zeros(len(rows.labels["arm"]), lines.dtype)
    np.maximum.at(ends, rows.codes["arm"][filled], lines[filled])
    rows.keep(np.isin(lines, lines[filled]) & ((lines <= ends[rows.codes["arm"]]) | (ends[rows.codes["arm"]] == 0)))


def select(rows: Rows, conditions: Sequence[tuple[int, bool, str]]) -> Flags:
    """Mark the rows that have one of the values asked for in each column, and none of those ruled out."""
    wanted = np.ones(len(rows), bool)
    chosen: dict[int, Flags] = {}
    for index, equal, value in conditions:
        role, value = Extra("where", index), visible(value)
        labels = rows.labels[role]
        same = {value} & set(labels) or {
            x for x in labels if key(x).removesuffix(".0") == key(value).removesuffix(".0")
        }
        hit = rows.labelled(role, same.__contains__)
        if not equal:
            wanted &= ~hit
        elif hit.any():
            chosen[index] = hit | chosen.get(index, False)
        else:
            found = listed(rows.present(role))
            raise InputError(f"--where: column {shown(rows.heading(role))} never has {shown(value)}; it has {found}")
    for hit in chosen.values():
        wanted &= hit
    if conditions and not wanted.any():
        raise InputError("--where leaves no rows")
    return wanted
