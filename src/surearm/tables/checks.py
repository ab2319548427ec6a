"""What the numbers in a row must satisfy."""

import re
from collections.abc import Collection

import numpy as np

from surearm.errors import InputError
from surearm.limits import MAX_BUDGET, MAX_VALUE
from surearm.tables.columns import BAD, BLANK, ERROR, PLAIN, WORD, last_digit
from surearm.tables.layout import LABELS, SPREADS, WHOLE, Role
from surearm.tables.names import key, shown
from surearm.tables.rows import Rows

RATE = r"\b(rate|ctr|cvr|cr|conversion|accuracy|share|proportion)\b"
PERCENT = r"%|\b(pct|percent|percentage)\b"


def settle_words(rows: Rows, given: Collection[float]) -> None:
    """A word such as "failed" is 0 or 1 only among 0s and 1s, or the partial credit that other words were `given`."""
    for role, values in rows.numbers.items():
        if (worded := rows.codes[role] == WORD).any():
            if np.isin(values[~np.isnan(values)], [0, 1, *(each for each in given if 0 < each < 1)]).all():
                rows.codes[role] = np.where(worded, np.uint8(PLAIN), rows.codes[role])
            else:
                rows.numbers[role] = np.where(worded, np.nan, values)


def drop_missing(
    rows: Rows, optional: Collection[Role], zero: bool, skip: bool | None, reported: Collection[Role] = ()
) -> dict[str, int]:
    """Refuse what is no number, and return how many rows of each arm lack a cell. Without options, `skip` is None."""
    absent = np.zeros(len(rows), bool)
    for role in (role for role in rows.layout if role in rows.numbers or role in (*LABELS, "user")):
        if role not in rows.numbers:
            empty = rows.blank(role) | (rows.labelled(role, ERROR) if role in rows.labels else False)
            problem = f"the {role} is missing"
        elif (kinds := rows.codes[role]).any():
            words = "" if skip is None or role == "count" else ". A word can be given one, as in --words good=1,bad=0"
            rows.refuse(role, kinds == BAD, f"is not a finite number{words}")
            if role in (*optional, *SPREADS):
                continue
            if zero and role != "count":
                rows.numbers[role] = np.where(kinds == BLANK, 0.0, rows.numbers[role])
            if role in reported:
                continue
            empty = np.isnan(rows.numbers[role]) & (rows.numbers.get("count", 1) != 0)
            problem = "the cell is empty or marked missing"
            if (kinds == WORD)[empty][:1].any():
                problem = "a word counts as 0 or 1 only among 0s and 1s (see --words), so the value is missing"
        else:
            continue
        if empty.any() and not skip:
            row, lines = int(empty.argmax()), rows.lines[rows.positions[empty]]
            others = ", ".join(map(str, lines[1:10])) + (f" and {len(lines) - 10:,} more" if len(lines) > 10 else "")
            problem += f" (also in {rows.grid.place} {others})" if others else ""
            fix = "drop such rows with --skip-missing"
            if role in rows.numbers and role != "count" and rows.codes[role][row] == BLANK:
                fix = "use --blank-as-zero if it means 0" + ("" if rows.measure == "successes" else f", or {fix}")
            advice = "" if skip is None else f". Fill it in, or {fix}"
            raise InputError(f"{rows.place(role, row)}: {problem}{advice}")
        absent |= empty
    missing: dict[str, int] = {}
    for code, count in zip(*np.unique(rows.codes["arm"][absent], return_counts=True), strict=True) if skip else ():
        arm = re.sub(f"^({ERROR}|-{{2,}})$", "", rows.labels["arm"][code])
        missing[arm] = missing.get(arm, 0) + int(count)
    rows.keep(~absent)
    return missing


def check_ranges(rows: Rows, counts: Collection[Role]) -> None:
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
                "for a thousands mark, see --decimal"
                if role in WHOLE
                else "in summaries any other metric counts successes"
            )
            rows.refuse(role, np.floor(values) < values, f"is not a whole number ({why})")
            rows.refuse(role, values > numbers["count"], f"is more than {shown(rows.heading('count'))}")
    if "skew" in numbers:
        impossible = (numbers["skew"] ** 2 > numbers["count"] * 1.01) & (numbers["count"] > 2)
        rows.refuse("skew", impossible, "is more skew than so few observations can have")


def count_successes(rows: Rows, binary: bool, perhaps: bool) -> None:
    """Turn rates into the nearest counts, where their rounding explains the gap and the outcome is known to be 0/1."""
    rates, n, heading = rows.numbers["mean"], rows.numbers["count"], key(rows.heading("mean"))
    percent = "%" in rows.labels["mean"]
    if not percent and re.search(PERCENT, heading):
        if not binary and not perhaps:  # the design's target and sigma are in percent too
            return
        rates = rates / 100
    step, counts = last_digit(rates), np.rint(rates * n)
    wrong = (rates < 0) | (rates > 1) | (abs(counts - rates * n) > n * (step / 2 + 1e-7))
    if binary:
        rows.refuse("mean", wrong, f"is not a rate that any count out of {shown(rows.heading('count'))} gives")
    if binary or (not wrong.any() and (percent or re.search(RATE, heading))):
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
