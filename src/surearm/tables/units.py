"""The units of a table's numbers: found in cells, a column or the heading, and converted."""

import re
from collections.abc import Collection

import numpy as np

from surearm.errors import InputError
from surearm.quantities import convert, is_unit, unit_name
from surearm.tables.columns import BAD, PLAIN
from surearm.tables.layout import SPREADS, WHOLE
from surearm.tables.names import key, shown
from surearm.tables.rows import Rows
from surearm.tables.table import Ints


def convert_units(
    rows: Rows, units: dict[str, str | None], covariates: Collection[str], bare: str | None
) -> str | None:
    """Convert each role of numbers to its unit, and return the outcome's. `bare` is that of its plain numbers."""
    for role in covariates:
        if all(_convertible(name, units[rows.measure]) for name in rows.labels[role] if name) and any(
            rows.labels[role]
        ):
            units[role] = units[rows.measure]
    found = {role: _convert(rows, role, units.get(role), bare) for role in rows.numbers if role not in SPREADS}
    for role in rows.numbers.keys() & {"sd", "variance"}:
        _convert(rows, role, units.get("mean") or found["mean"], bare)
    return found[rows.measure]


def _written_units(rows: Rows, role: str, unit: str | None, bare: str | None) -> tuple[list[str], Ints]:
    """Return each row's unit: the one in its cell, or else in a column of units, or else in the heading."""
    names, codes, heading = rows.labels[role], rows.codes[role], key(rows.heading(role))
    outcome = role in ("value", "mean", "sd", "variance")
    hint = re.search(r"[ (\[]([^ (\[]+?)[)\]]?$", heading) if unit else None
    bare = bare if outcome and bare else hint[1] if hint and _convertible(hint[1], unit) and hint[1] != "min" else None
    for other in (other for other in rows.layout if re.fullmatch(r"label \d+ unit", other) and role not in WHOLE):
        owner, labels = " ".join(key(rows.heading(other)).split()[:-1]), rows.present(other)
        mine = owner == heading or (outcome and owner not in map(key, rows.grid.header)) or (outcome and not owner)
        if mine and (any(map(is_unit, labels)) or not (owner or re.search(r"\d", "".join(labels)))):
            codes = np.where(codes == PLAIN, rows.codes[other] + np.int32(len(names)), codes)
            names = [*names, *map(unit_name, rows.labels[other])]
    return [name or unit_name(bare or "") for name in names], codes


def _convertible(old: str, new: str | None) -> bool:
    try:
        return is_unit(old) and bool(convert(1.0, old, new))
    except InputError:
        return False


def _convert(rows: Rows, role: str, unit: str | None, bare: str | None) -> str | None:
    names, codes = _written_units(rows, role, unit, bare)
    if not any(names):
        return unit
    values = rows.numbers[role].copy()
    first: dict[str, int] = {}
    for code in np.flatnonzero(np.bincount(codes[~np.isnan(values)])):
        name, own = names[code], codes == code
        in_cell = BAD < code < len(rows.labels[role])
        if name and (role in WHOLE or (in_cell and not unit and not is_unit(name))):
            rows.refuse(
                role,
                own,
                "is not a plain number" + f". If {shown(name)} is its unit, give --unit" * (role not in WHOLE),
            )
        try:
            for _ in range(1 + (role == "variance")):
                values[own] = convert(values[own], name or None, unit)
        except InputError as error:
            raise InputError(f"{rows.cell(role, int(own.argmax()))}: {error}; see --unit") from None
        if name or (own := own & (abs(values) > ("%" in names and not unit))).any():
            first.setdefault(name, int(own.argmax()))
    if "" in first and first.keys() <= {"", *"$€£¥₹", unit_name(unit or "")}:
        del first[""]
    if len(first) > 1 and (unit is None or "" in first):
        one, other = (f"{rows.cell(role, row)} ({name or 'no unit'})" for name, row in sorted(first.items())[:2])
        advice = "Give each its unit" if "" in first else "Name the one to convert to with --unit"
        raise InputError(f"{one} and {other} are in different units. {advice}")
    rows.numbers[role] = values
    return unit or next((name for name in first if name != "%"), None)
