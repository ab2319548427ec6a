"""Spreadsheets."""

import re
import zipfile
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from surearm.errors import InputError
from surearm.tables.columns import spelled
from surearm.tables.grid import HEAD_ROWS, Batches, Grid, check_size
from surearm.tables.names import listed, shown

MAX_UNPACKED = 10**9
# Calamine reads a formula that was never calculated as an empty cell.
UNCALCULATED = rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'


def sheet_grids(file: IO[bytes], sheet: str | None) -> list[Grid]:
    """A sheet that cannot be loaded, as with a stray cell far out, matters only if no other holds a table."""
    grids, failure = [], None
    try:
        archive = zipfile.ZipFile(file) if zipfile.is_zipfile(file) else None
        if archive and not any(re.match(r"xl/|content\.xml", name) for name in archive.namelist()):
            raise InputError("the file is a ZIP archive, and not a workbook. Unpack it")
        check_size(sum(m.file_size for m in archive.infolist()) if archive else 0, MAX_UNPACKED, "bytes unpacked")
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        names = [entry.name for entry in book.sheets_metadata if entry.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            names = [name for name in book.sheet_names if name.strip().casefold() == sheet.strip().casefold()]
            if not names:
                raise InputError(f"there is no sheet {shown(sheet)}; the sheets are {listed(book.sheet_names)}")
        for name in names:
            try:
                page = book.get_sheet_by_name(name, load_merged_cells=False)
            except CalamineError as error:
                failure = f"sheet {shown(name)} cannot be loaded; look for a stray cell far out ({shown(str(error))})"
            else:
                grids += [_grid(page, _uncalculated(archive, name))] if page.height else []
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, ElementTree.ParseError) as error:
        raise InputError(f"the file is damaged, locked or not a workbook: {shown(str(error))}") from None
    if failure and not any(sum(sum(map(bool, row)) > 1 for row in grid.head) > 1 for grid in grids):
        raise InputError(failure)
    return grids


def _uncalculated(archive: zipfile.ZipFile | None, sheet: str) -> dict[int, list[int]]:
    """Return the columns of such formulas, by row."""
    found: dict[int, list[int]] = {}
    if archive and "xl/workbook.xml" in archive.namelist():
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{p}")) for p in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        ids = [v for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet for v in entry.attrib.values()]
        targets = tuple(link.attrib["Target"].lstrip("/") for link in links if link.get("Id") == ids[-1])
        for member in (name for name in archive.namelist() if name.endswith(targets)):
            for letters, row in re.findall(UNCALCULATED, xml) if b"<f" in (xml := archive.read(member)) else ():
                column = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(letters)))
                found.setdefault(int(row) - 1, []).append(column - 1)
    return found


def _grid(page: CalamineSheet, uncalculated: dict[int, list[int]]) -> Grid:
    (_, left), (bottom, _) = page.start or (0, 0), page.end or (0, 0)

    def rows() -> Iterator[list[Any]]:
        padded: Iterator[Any] = chain(page.iter_rows(preserve_errors=True), repeat([""] * page.width))
        for index, row in enumerate(islice(padded, max([bottom, *uncalculated]) + 1)):
            gaps = uncalculated.get(index)
            yield ["#N/A" if left + i in gaps else cell for i, cell in enumerate(row)] if gaps else row

    def read(start: int, width: int, columns: set[int]) -> Batches:
        remaining = islice(rows(), start, None)
        while part := list(islice(remaining, 50_000)):
            cells = {i: ["#N/A" if isinstance(row[i], CellError) else row[i] for row in part] for i in columns}
            yield np.arange(start, start + len(part)) + 1, cells
            start += len(part)

    return Grid([spelled(row) for row in islice(rows(), HEAD_ROWS)], read, sheet=page.name)
