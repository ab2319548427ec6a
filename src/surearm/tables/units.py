"""The units of a table's numbers: found in cells, a column or the heading, and converted."""

import re
from collections.abc import Collection

import numpy as np

from surearm.errors import InputError
from surearm.quantities import convert, is_unit, unit_name
from surearm.tables.columns import BAD, PLAIN
from surearm.tables.grid import Ints
from surearm.tables.layout import SPREADS, WHOLE, Role
from surearm.tables.names import key, shown
from surearm.tables.rows import Rows

OUTCOME = ("value", "mean", "sd", "variance")
CURRENCIES = set("$€£¥₹")

type Units = dict[Role, str | None]


def convert_units(rows: Rows, units: Units, covariates: Collection[Role], bare: str | None) -> str | None:
    """Convert each role of numbers to its unit, and return the outcome's. `bare` is that of its plain numbers."""
    for role in covariates:
        if _convertible(rows.labels[role], units[rows.measure]):
            units[role] = units[rows.measure]
    found = {role: _convert(rows, role, units, bare) for role in rows.numbers if role not in SPREADS}
    for role in rows.numbers.keys() & {"sd", "variance"}:
        _convert(rows, role, {role: found["mean"]}, bare)
    return found[rows.measure]


def of_tool(rows: Rows) -> str | None:
    """The JSON of hyperfine and of pytest-benchmark is in seconds, and does not say so."""
    known = rows.grid.place == "record" and any(name.endswith(("command", "fullname")) for name in rows.grid.header)
    return "s" if known and rows.heading(rows.measure).endswith(("times", "stats.data", "stats.mean")) else None


def _convertible(names: Collection[str], unit: str | None) -> bool:
    try:
        return bool(unit and any(names)) and all(is_unit(x) and convert(1.0, x, unit) for x in names if x)
    except InputError:
        return False


def _written(rows: Rows, role: Role, units: Units, bare: str | None) -> tuple[list[str], Ints]:
    """Return units, and each row's among them: the one in its cell, or else in a column, or else in the heading."""
    names, codes, heading = rows.labels[role], rows.codes[role], key(rows.heading(role))
    hint = re.search(r"[ (\[](?!min$)([^ (\[]+?)[)\]]?$", heading)
    if not (bare and role in OUTCOME):
        bare = hint[1] if hint and _convertible([hint[1]], units.get(role)) else None
    for other in () if role in WHOLE else rows.extras("unit"):
        owner, labels = " ".join(key(rows.heading(other)).split()[:-1]), list(filter(None, rows.present(other)))
        fitting = [each for each, unit in units.items() if _convertible(labels, unit)] or OUTCOME
        mine = owner == heading if owner and owner in map(key, rows.grid.header) else role in fitting
        if mine and (all(map(is_unit, labels)) or (owner in ("", heading) and not re.search(r"\d", "".join(labels)))):
            codes = np.where(codes == PLAIN, rows.codes[other] + np.int32(len(names)), codes)
            names = [*names, *map(unit_name, rows.labels[other])]
    return [name or unit_name(bare or "") for name in names], codes


def _convert(rows: Rows, role: Role, units: Units, bare: str | None) -> str | None:
    (names, codes), unit = _written(rows, role, units, bare), units.get(role)
    if not any(names):
        return unit
    values = rows.numbers[role].copy()
    first: dict[str, int] = {}  # the first row in each unit; 0 is in any, and 0.5 may stand beside 50%
    for code in np.flatnonzero(np.bincount(codes[~np.isnan(values)])):
        name, own = names[code], codes == code
        if name and role in WHOLE:
            rows.refuse(role, own, "is not a plain number")
        if BAD < code < len(rows.labels[role]) and not unit and not is_unit(name):
            rows.refuse(role, own, f"is not a plain number. If {shown(name)} is its unit, give --unit")
        try:
            for _ in range(1 + (role == "variance")):
                values[own] = convert(values[own], name or None, unit)
        except InputError as error:
            raise InputError(f"{rows.cell(role, int(own.argmax()))}: {error}; see --unit") from None
        if name or (own := own & (abs(values) > ("%" in names and not unit))).any():
            first.setdefault(name, int(own.argmax()))
    if first.keys() <= {"", *CURRENCIES, unit_name(unit or "")}:
        first.pop("", None)
    if len(first) > 1 and (unit is None or "" in first):
        one, other = (f"{rows.cell(role, row)} ({name or 'no unit'})" for name, row in sorted(first.items())[:2])
        advice = "Give each its unit" if "" in first else "Name the one to convert to with --unit"
        if len(names) > len(rows.labels[role]):
            advice += ", or pass over a column that holds no units with --pool"
        raise InputError(f"{one} and {other} are in different units. {advice}")
    rows.numbers[role] = values
    return unit or next((name for name in first if name != "%"), None)
