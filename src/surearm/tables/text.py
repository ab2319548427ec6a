"""Text files. Arrow splits CSV and its relatives, a block at a time."""

import io
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import IO, Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv

from surearm.errors import InputError
from surearm.tables.columns import TOTAL, matches, spelled
from surearm.tables.grid import HEAD_ROWS, MAX_ROWS, Batches, Column, Grid, Ints, check_size
from surearm.tables.names import shown

BLOCK = 1 << 22
MAX_LINE = 1_000_000
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
SEPARATORS = ";,\t|"
COMMENT = "# ..."  # the only cell of a row that was a comment
FORMATS = "The formats that can be read are CSV, JSON, JSON Lines, Parquet and workbooks, plain or packed by gzip"

type Opener = Callable[[], AbstractContextManager[IO[bytes]]]


def encoding_of(sample: bytes) -> str:
    return chardet.detect(sample, max_bytes=BLOCK, include_encodings=ENCODINGS)["encoding"] or "utf-8"


def text_grids(opened: Opener) -> list[Grid]:
    with opened() as file:
        encoding = encoding_of(sample := file.read(BLOCK))
    top = io.TextIOWrapper(io.BytesIO(sample), encoding, "replace").read(1 << 16)
    if "\0" in top[:100]:
        raise InputError(f"the file has bytes that are not text, and its format is unknown. {FORMATS}")
    with opened() as file, io.TextIOWrapper(file, encoding) as stream:
        top = "".join(f"{line}\n" for line in _block(stream, 1 << 16).split("\n")[:HEAD_ROWS])

    def grid(separator: str) -> Grid:
        starts, cells = _split(top, separator, 1, 1, None)
        head = [list(row) for row in zip(*map(spelled, cells.values()), strict=True)]

        def read(start: int, width: int, columns: set[int]) -> Batches:
            with opened() as file, io.TextIOWrapper(file, encoding) as stream:
                above = {stream.readline() for _ in range(starts[start] - 1)}
                line = int(starts[start])
                while text := _block(stream, BLOCK):
                    for known in above if "#" in text else ():  # a title that only comes again starts no new table
                        text = re.sub(f"(?m)^{re.escape(known)}", "\n", text) if known[:2] == "# " else text
                    while (parts := _split(text, separator, line, width, columns))[0][-1] < 0:
                        rest = [_block(stream, 0)]
                        while rest[-1] and not rest[-1].count('"') % 2 and len(rest) < MAX_LINE:
                            rest.append(_block(stream, 0))
                        if not rest[-1].count('"') % 2:
                            raise _open_quote(text, line, -parts[0][-1])
                        text += "".join(rest)
                    yield parts[0][:-1], parts[1]
                    line = int(parts[0][-1])
                    check_size(line, MAX_ROWS, "lines")

        return Grid(head, read, "line", separator)

    found = [mark for mark in SEPARATORS if mark in top]
    return [grid(mark) for mark in dict.fromkeys([";", *(found or " ")])]


def _block(stream: IO[str], size: int) -> str:
    text, rest = stream.read(size), stream.readline(MAX_LINE + 1)
    check_size(len(rest), MAX_LINE, "characters in a line")
    return text + rest


def _split(
    text: str, separator: str, line: int, width: int, columns: set[int] | None
) -> tuple[Ints, dict[int, Column]]:
    """Return the line that each row starts on, then the next line, and the cells. Without `columns`, take any row.

    If the text ends inside quotes, the last number is minus the line on which they open.
    """
    quoted = rf'(?m)(?:^|(?<=[{separator}])) *("(?:[^"]+|"")*+("?))'
    if separator == " ":
        text = re.sub(r'(?m)("[^"\n]*")|^ +|(?<= ) +', r"\1", text)
    elif '"' in text and f'{separator} "' in text:
        text = re.sub(quoted, r"\1", text)
    text = text if text.endswith("\n") else text + "\n"
    if columns is not None and text[: text.find("\n")].count(separator) == width and '"' not in text:
        text = text.replace(f"{separator}\n", "\n")  # or every row with a trailing separator would need mending
    ragged: dict[int, int] = {}
    data = text.encode() + b"\n"  # an empty last row, unless quotes swallow it
    table = _parse(data, separator, width, columns, ragged)
    starts = np.arange(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")), dtype=np.int32)
    if len(table) + len(ragged) < len(starts):
        inside, row, seen = np.zeros(len(starts), bool), 0, 0
        for cell in (cell for cell in re.finditer(quoted, text) if "\n" in cell[1]):
            row, seen = row + text.count("\n", seen, cell.start()), cell.start()
            if columns is not None and not cell[2]:
                return np.array([-line - row]), {}
            if columns is not None and text[cell.end()] not in f"{separator} \n":
                raise _open_quote(text, line, line + row)
            if not cell[2] or text[cell.end()] not in f"{separator} \n":  # the head ends where the quotes go wrong
                return _split("".join(f"{x}\n" for x in text.split("\n")[:row]), separator, line, width, columns)
            inside[row + 1 : row + 1 + cell[1].count("\n")] = True
        starts = starts[~inside]
    if ragged:  # pad every row to the widest, and parse again
        lines, widest = text.split("\n"), max(width, *ragged.values())
        for row, (first, after) in enumerate(pairwise(starts.tolist())):
            remark = columns is not None and row in ragged and lines[first].startswith("# ")
            if remark and lines[first].rstrip(f"{separator} ").count(separator) + 1 != width:
                lines[first], ragged[row] = f'"{COMMENT}"', 1
            lines[after - 1] += separator * (widest - ragged.get(row, width)) if lines[after - 1] else ""
        more = None if columns is None else {*columns, *range(width, widest)}
        table = _parse("\n".join(lines).encode() + b"\n", separator, widest, more, {})
        for index in range(width, widest) if columns is not None else ():
            if (
                filled := matches(extra := table[str(index)].chunk(0), r"(?s).*\S.*") & ~matches(extra, f"(?i){TOTAL}")
            ).any():
                first = starts[filled.argmax()]
                raise InputError(
                    f"line {line + first} has more cells than the {width} expected: {shown(lines[first].strip())}. "
                    f"Name every column, and put quotes round a number or name that holds {separator!r}"
                )
    return starts + line, {i: table[str(i)].chunk(0)[:-1] for i in columns or range(table.num_columns)}


def _parse(data: bytes, separator: str, width: int, columns: set[int] | None, ragged: dict[int, int]) -> Any:
    """Rows of another width are left out, and their widths noted in `ragged`."""

    def note(row: Any) -> str:
        ragged[row.number - 1] = row.actual_columns
        return "skip"

    names = [str(i) for i in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=separator, ignore_empty_lines=False, newlines_in_values=True, invalid_row_handler=note
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[names[i] for i in columns or ()],
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )


def _open_quote(text: str, first: int, line: int) -> InputError:
    opening = text.split("\n")[line - first].strip()
    return InputError(f"line {line} opens a quote that is not closed: {shown(opening)}")
