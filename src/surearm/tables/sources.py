"""Open a file or a data frame. A file's content tells its format."""

import gzip
import hashlib
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import IO, Any, cast

import numpy as np
import pyarrow as pa
lazy import narwhals as nw
lazy from pyarrow.parquet import ParquetFile

from surearm.errors import InputError
from surearm.tables.columns import hashes
from surearm.tables.grid import MAX_BYTES, MAX_ROWS, Batches, Column, Grid, check_size
from surearm.tables.names import shown
from surearm.tables.nested import is_json, json_grid
from surearm.tables.text import BLOCK, FORMATS, Opener, encoding_of, text_grids
lazy from surearm.tables.workbook import sheet_grids

ROWS = 1 << 18
HELD_BYTES = 1 << 25
UNREAD = {
    "a PDF": rb"%PDF-",
    "an SQLite database": rb"SQLite format 3",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)",
    "an Arrow or Feather file": rb"ARROW1|FEA1",
    "a NumPy or pickle file": rb"\x93NUMPY|\x80[\2-\5]",
    "a picture": rb"\x89PNG|\xff\xd8\xff",
    "packed by zstd, bzip2, xz or 7-Zip": rb"\x28\xb5\x2f\xfd|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf",
}


class Source:
    """A path, "-" or a frame. It can be read again: a small file or a pipe is held; a large one must not change."""

    def __init__(self, source: object) -> None:
        self.frame = source
        self.path = os.fsdecode(source) if isinstance(source, str | os.PathLike) else None
        self.file = os.path.abspath(self.path or "")
        self.stamp: tuple[int, int] | None = None
        self.held: bytes | None = None
        if isinstance(source, Source):
            vars(self).update(vars(source))

    @contextmanager
    def named(self) -> Iterator[None]:
        """Errors raised meanwhile get the source's name."""
        name = "the data frame" if self.path is None else "standard input" if self.path == "-" else repr(self.path)
        try:
            yield
        except InputError as error:
            raise (error if self.path is None else InputError(f"{name}: {error}")) from None
        except RecursionError:
            raise InputError(f"{name} is nested too deeply to read") from None
        except MemoryError:
            raise InputError(f"{name} is too large for the memory that is free. Save it as CSV or Parquet") from None
        except UnicodeError:
            raise InputError(f"{name} mixes text encodings or is cut short. Save it as UTF-8") from None
        except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
            reason = getattr(error, "strerror", None) or f"it is damaged ({shown(str(error))})"
            raise InputError(f"cannot read {name}: {reason}") from None

    def grids(self, sheet: str | None = None, wanted: Sequence[Sequence[str]] = ()) -> list[Grid]:
        """Return the ways to see it. `wanted` holds the names that the outcome may have, and the other names given."""
        if self.path is None:
            self.frame = self.frame if isinstance(self.frame, Grid) else frame_grid(self.frame)
            grids = [self.frame]
        else:
            grids = self._file_grids(sheet, wanted)
        if sheet is not None and not all(grid.sheet for grid in grids):
            raise InputError("--sheet is only for workbooks")
        return grids

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.held is None and self.stamp is None:
            self.stamp = None if self.path == "-" or not os.path.isfile(self.file) else _stamp(self.file)
            if self.stamp is None or self.stamp[0] <= HELD_BYTES:
                with nullcontext(sys.stdin.buffer) if self.path == "-" else open(self.file, "rb") as file:
                    self.held = read_whole(file)
            check_size(self.stamp[0] if self.stamp else 0, MAX_BYTES, "bytes")
        if self.held is None and _stamp(self.file) != self.stamp:
            raise InputError("it changed while it was being read")
        with open(self.file, "rb") if self.held is None else io.BytesIO(self.held) as file:
            packed = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file

    def content_hash(self) -> bytes:
        if isinstance(self.frame, Grid):
            digests = [hashlib.sha256(name.encode(errors="replace")) for name in self.frame.head[0]]
            for _, cells in self.frame.read(0, 0, set(range(len(digests)))):
                for index, column in cells.items():
                    digests[index].update(hashes(column).data)
            return b"".join(digest.digest() for digest in digests)
        with self.open() as file:
            return hashlib.file_digest(cast(Any, file), "sha256").digest()

    def _file_grids(self, sheet: str | None, wanted: Sequence[Sequence[str]]) -> list[Grid]:
        with self.open() as file:
            magic = file.read(64)
            start = magic + file.read(BLOCK)
            file.seek(0)
            if magic[:4] in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
                return sheet_grids(file, sheet)
            if is_json(top_of(start)):
                return [json_grid(file, encoding_of(start), *wanted)]
        for name, pattern in UNREAD.items():
            if re.match(pattern, magic):
                raise InputError(f"the file is {name}, not text in columns. {FORMATS}")
        return [parquet_grid(self.open)] if magic[:4] == b"PAR1" else text_grids(self.open)


def top_of(start: bytes) -> str:
    """A file's first bytes as text, as far as they are ASCII."""
    return start.decode("utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")


def _stamp(path: str) -> tuple[int, int]:
    return os.path.getsize(path), os.stat(path).st_mtime_ns


def read_whole(file: IO[bytes]) -> bytes:
    held = io.BytesIO()
    while block := file.read(1 << 20):
        check_size(held.tell() + held.write(block), MAX_BYTES, "bytes")
    return held.getvalue()


def parquet_grid(opened: Opener) -> Grid:
    with opened() as file:
        parquet = ParquetFile(file)
        names, facts = parquet.schema_arrow.names, parquet.metadata
    check_size(facts.num_rows, MAX_ROWS, "rows")
    chunks = map(facts.row_group(0).column, range(facts.num_columns)) if facts.num_row_groups else ()
    repetitive = [c.path_in_schema for c in chunks if c.total_uncompressed_size < 3 * c.num_values]

    def read(start: int, width: int, columns: set[int]) -> Batches:
        with opened() as file:
            parquet = ParquetFile(file, metadata=facts, read_dictionary=set(repetitive) & set(names))
            parts = parquet.iter_batches(ROWS, columns=[names[i] for i in columns])
            yield from _numbered({i: part[names[i]] for i in columns} for part in parts)

    return Grid([[name.strip() for name in names]], read)


def frame_grid(native: Any) -> Grid:
    """Only the columns that are read are converted."""
    names = None
    if nw.dependencies.is_pandas_like_dataframe(native):  # whose names may repeat, or be in the index
        native = native.reset_index([n for n in native.index.names if n is not None and n not in native.columns])
        names = [str(name[-1] or name[0] if isinstance(name, tuple) else name) for name in native.columns]
        native = native.set_axis([str(i) for i in range(len(names))], axis=1)
    elif isinstance(native, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        names = native.schema.names
        native = pa.table(native).rename_columns([str(i) for i in range(len(names))])
    frame = nw.from_native(native, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(f"expected a path, '-', or a pandas, Polars or Arrow frame, not {type(native).__name__}")
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    check_size(len(frame), MAX_ROWS, "rows")

    def cells(column: Any) -> Column:
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            if column.dtype != nw.Object or column.implementation.is_pandas_like():
                array = column.to_arrow()
                array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
                if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
                    return array
        return [None if gap else cell for cell, gap in zip(column.to_list(), column.is_null().to_list(), strict=True)]

    def read(start: int, width: int, columns: set[int]) -> Batches:
        whole = {i: cells(frame.get_column(frame.columns[i])) for i in columns}
        return _numbered({i: whole[i][at : at + ROWS] for i in columns} for at in range(0, len(frame), ROWS))

    return Grid([[name.strip() for name in names or frame.columns]], read)


def _numbered(parts: Iterable[dict[int, Column]]) -> Batches:
    row = 1
    for cells in parts:
        length = max(map(len, cells.values()), default=0)
        yield np.arange(row, row + length, dtype=np.int32), cells
        row += length
