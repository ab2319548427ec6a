"""Files that surearm writes for people."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from surearm.errors import InputError


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write the whole file or none of it, and never over a database."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
            target.write_text(text, encoding="utf-8", newline="")
            return
        target = target.resolve()
        if _is_database(target) or _is_database(Path(re.sub(r"-(wal|shm|journal)$", "", str(target)))):
            raise InputError(f"{os.fspath(path)} is a database, and is not overwritten; choose another name")
        draft = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            draft.write_text(text, encoding="utf-8", errors="replace", newline="")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror}") from None


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def inert(cell: Any) -> Any:
        formula = isinstance(cell, str) and re.match(r"\s*[-=+@]|[\t\r]", cell) and not re.fullmatch(r"-[\d.]+", cell)
        return f"'{cell}" if formula else cell

    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(columns)
    writer.writerows([inert(row.get(column)) for column in columns] for row in rows)
    return out.getvalue()
