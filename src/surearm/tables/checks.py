"""What the rows must satisfy before they are pooled."""

import re
from collections.abc import Collection

import numpy as np

from surearm.errors import InputError
from surearm.limits import MAX_BUDGET, MAX_VALUE
from surearm.quantities import convert, is_unit, unit_name
from surearm.tables.columns import BAD, BLANK, ERROR, NAN, PLAIN, last_digit, mix
from surearm.tables.layout import DEFAULTS, LABELS, SPREADS, WHOLE
from surearm.tables.names import key, kind_of, listed, shown
from surearm.tables.rows import Rows
from surearm.tables.table import Ints

MANY_IDS = 12  # an id of unknown meaning with fewer values is taken to split the traffic
RATE = r"(.* )?(rate|ctr|cvr|cr|conversion|accuracy|share|proportion)( .*)?"


def watched(header: Collection[str], layout: dict[str, int], pooled: Collection[int], counted: bool) -> dict[str, int]:
    """Return roles for the unused columns whose names suggest that rows may not belong together."""
    roles = {}
    names, raw = list(header), "count" not in layout
    for index, name in enumerate(names):
        kind = None if index in layout.values() or index in pooled else kind_of(name) or key(name)
        sizes = ("count",) if raw and "user" not in layout else () if raw else (*DEFAULTS["sd"], *DEFAULTS["variance"])
        if "value" in layout and not counted and (kind in sizes or (kind and key(name) in sizes)):
            value, count = shown(names[layout["value"]]), shown(names[layout.get("count", index)])
            raise InputError(
                f"column {shown(name)} suggests that a row is more than one observation. "
                f"Use --count {count} if each {value} was seen that many times, "
                f"--n {count} with --mean {value} or --successes {value} if rows are summaries, "
                "or --count '' if each row is one observation"
            )
        if kind in ("metric", "unit") or (kind == "iterations" and raw):
            roles[f"label {index} {kind}"] = index
        elif "user" not in layout and (kind == "user" or (kind in ("item", "id") and raw and "item" not in layout)):
            roles[f"id {index} {kind}"] = index
    return roles


def refuse_pooling(rows: Rows) -> None:
    """Refuse a watched column that shows different things in one arm, or the same thing twice."""
    for role in (role for start in ("label", "id") for role in rows.layout if re.fullmatch(rf"{start} \d+ \w+", role)):
        kind, name, codes = role.split()[2], shown(rows.heading(role)), rows.codes[role]
        pool = f"--pool {name} if the rows belong together as they are"
        if kind in ("metric", "iterations") and len(found := list(filter(None, rows.present(role)))) > 1:
            if kind == "iterations":
                raise InputError(
                    f"column {name} has different counts of iterations. Use --per {name} if each value is the total "
                    f"of that many, or --pool {name} if it is the figure for one"
                )
            if "user" not in rows.layout or not key(rows.heading(role)).startswith("event"):
                choice = shown(f"{rows.heading(role)}={found[0]}")
                raise InputError(
                    f"column {name} names several metrics: {listed(found)}. Use --where {choice}, or {pool}"
                )
        if kind == "unit" and "user" not in rows.layout and key(rows.heading(role)) == "unit":
            if not all(re.search(r"\d", label) for label in rows.labels[role]):
                continue
            kind, codes = "user", mix(codes.astype(np.uint64) + np.uint64(1))
        if kind in ("user", "item", "id"):
            pairs = codes + rows.codes["arm"].astype(np.uint64)
            known = np.sort(pairs if codes.all() else pairs[codes != 0])
            different = 1 + np.count_nonzero(known[1:] != known[:-1])
            if len(known) > different > len(rows.present("arm")) * (MANY_IDS - 1 if kind == "id" else 1):
                row = int((pairs == known[(known[1:] == known[:-1]).argmax()]).argmax())
                options = [f"--user {name} to count each user once", f"--item {name} to average each item's rows"]
                options = options[:1] if kind == "user" else options[::-1] if kind == "item" else options
                raise InputError(
                    f"{rows.cell(role, row)} comes again in this arm, so the rows are not independent. "
                    f"Use {', '.join(options)}, or {pool}"
                )


def drop_missing(rows: Rows, optional: Collection[str], zero: bool, skip: bool | None) -> dict[str, int]:
    """Refuse what is no number, and return how many rows of each arm lack a cell. Without options, `skip` is None."""
    absent = np.zeros(len(rows), bool)
    for role in (role for role in rows.layout if role in rows.numbers or role in (*LABELS, "user")):
        if role not in rows.numbers:
            empty = rows.blank(role) | (rows.labelled(role, ERROR) if role in rows.labels else False)
            problem = f"the {role} is missing"
        elif (kinds := rows.codes[role]).any():
            words = "" if skip is None or role == "count" else ". A word can be given one, as in --words good=1,bad=0"
            rows.refuse(
                role, (kinds == BAD) | ((kinds == NAN) & (role not in optional)), f"is not a finite number{words}"
            )
            if role in (*optional, *SPREADS):
                continue
            if zero and role != "count":
                rows.numbers[role] = np.where(kinds == BLANK, 0.0, rows.numbers[role])
            empty = np.isnan(rows.numbers[role]) & (rows.numbers.get("count", 1) != 0)
            problem = "the cell is empty or marked missing"
        else:
            continue
        if empty.any() and not skip:
            row, lines = int(empty.argmax()), rows.lines[rows.positions[empty]]
            others = ", ".join(map(str, lines[1:10])) + (f" and {len(lines) - 10:,} more" if len(lines) > 10 else "")
            problem += f" (also in {rows.grid.place} {others})" if others else ""
            fixes = ["drop such rows with --skip-missing"]
            if role in rows.numbers and role != "count" and rows.codes[role][row] == BLANK:
                fixes = ["use --blank-as-zero if it means 0", *fixes * (rows.measure != "successes")]
            raise InputError(
                f"{rows.place(role, row)}: {problem}" + f". Fill it in, or {', or '.join(fixes)}" * (skip is False)
            )
        absent |= empty
    missing: dict[str, int] = {}
    for code, count in zip(*np.unique(rows.codes["arm"][absent], return_counts=True), strict=True) if skip else ():
        arm = re.sub(f"^({ERROR}|-{{2,}})$", "", rows.labels["arm"][code])
        missing[arm] = missing.get(arm, 0) + int(count)
    rows.keep(~absent)
    return missing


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


def check_ranges(rows: Rows, counts: Collection[str]) -> None:
    """Refuse impossible numbers. The roles in `counts` are successes."""
    numbers = rows.numbers
    for role, values in numbers.items():
        whole = role in (*WHOLE, *counts)
        limit = MAX_BUDGET if whole else MAX_VALUE ** (1 + (role == "variance"))
        if not -limit <= values.min(initial=0) <= values.max(initial=0) <= limit:
            rows.refuse(role, abs(values) > limit, f"is past the limit of {limit:g}")
        if whole or role in ("sd", "variance"):
            rows.refuse(role, values < 0, "is negative")
        if whole:
            why = (
                "in summaries a guardrail counts successes"
                if role not in WHOLE
                else "for a thousands mark, see --decimal"
            )
            rows.refuse(role, np.floor(values) < values, f"is not a whole number ({why})")
            rows.refuse(role, values > numbers["count"], f"is more than {shown(rows.heading('count'))}")
    if "skew" in numbers:
        impossible = (numbers["skew"] ** 2 > numbers["count"] * 1.01) & (numbers["count"] > 2)
        rows.refuse("skew", impossible, "is more skew than so few observations can have")


def count_successes(rows: Rows, binary: bool) -> None:
    """Turn rates into the nearest counts, where their rounding explains the gap and the outcome is known to be 0/1."""
    rates, n = rows.numbers["mean"], rows.numbers["count"]
    step, counts = last_digit(rates), np.rint(rates * n)
    wrong = (rates < 0) | (rates > 1) | (abs(counts - rates * n) > n * (step / 2 + 1e-7))
    if binary:
        rows.refuse("mean", wrong, f"is not a rate that any count out of {shown(rows.heading('count'))} gives")
    if binary or (not wrong.any() and ("%" in rows.labels["mean"] or re.fullmatch(RATE, key(rows.heading("mean"))))):
        if (n * (step / 2) ** 2 > np.maximum(rates * (1 - rates), step)).any():
            rows.notes.append("If the rates are rounded, that moves them by more than chance does: give the counts.")
        rows.layout["successes"], rows.numbers["successes"] = rows.layout.pop("mean"), counts
        del rows.numbers["mean"]


def refuse_repeats(rows: Rows, keys: list[np.ndarray], advice: str) -> None:
    """Refuse the first row that agrees with an earlier one in every key."""
    order = np.lexsort(keys)
    same = np.flatnonzero(np.logical_and.reduce([np.diff(key[order]) == 0 for key in keys]))
    if len(same):
        at = same[order[same + 1].argmin()]
        raise InputError(f"{rows.place('arm', order[at + 1])}: repeats {rows.line(order[at])}. {advice}")
