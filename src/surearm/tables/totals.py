"""Rows that sum up other rows. An arm may be called "total" or "sum", so the label alone decides nothing."""

import re

import numpy as np

from surearm.errors import InputError
from surearm.tables.columns import PERHAPS_TOTAL, TOTAL, last_digit
from surearm.tables.grid import Flags, Floats
from surearm.tables.names import listed, shown
from surearm.tables.rows import Rows

MEANS, SPREADS = {"mean", "avg", "average"}, {"stddev", "stdev", "std", "sd", "cv"}
STATISTIC = re.compile(rf"(.+)[_ /-]({'|'.join(MEANS | SPREADS)}|median|min|max|sum|total)", re.IGNORECASE)
LEAST_TOTAL = 20  # observations; fewer add up by chance too easily


def drop_totals(rows: Rows, wanted: Flags) -> None:
    """Keep the `wanted` rows, less the totals among them. Refuse a row that only looks like one."""
    summaries = rows.measure != "value"
    marked, perhaps = (rows.labelled("arm", label) | rows.labelled("lead", label) for label in (TOTAL, PERHAPS_TOTAL))
    dropped, doubtful = _statistics(rows) if "count" not in rows.numbers else np.zeros((2, len(rows)), bool)
    if summaries or marked.any() or perhaps.any():
        sums, slack = _addends(rows)
        if summaries:
            marked |= rows.blank("arm") | rows.labelled("arm", r".+ total")
            dropped |= _all_segments(rows, sums, slack, ~marked & ~rows.labelled("arm", PERHAPS_TOTAL), wanted)
            sums[dropped] = 0
        if 0 < marked.sum() <= (len(rows) - 1 if summaries else len(rows) / 2):
            borne_out, suspects = _labelled(rows, sums, slack, marked)
            dropped, doubtful = dropped | borne_out, doubtful | suspects
        if summaries:
            dropped |= _unlabelled(rows, sums, slack, ~dropped)
        if perhaps.any():
            doubtful |= _averages(rows, sums, perhaps, ~perhaps & ~marked)
    if not (wanted & ~dropped).any():  # the user asked for the totals themselves
        dropped = doubtful = np.zeros(len(rows), bool)
    if (doubtful := doubtful & wanted & ~dropped).any():
        row = int(doubtful.argmax())
        role = "arm" if rows.labelled("arm", f"{TOTAL}|{PERHAPS_TOTAL}|{STATISTIC.pattern}")[row] else "lead"
        raise _doubt(rows, row, rows.grid.header[rows.layout.get(role, 0)], rows.label(role, row))
    rows.keep(wanted & ~dropped)


def _doubt(rows: Rows, row: int, heading: str, label: str) -> InputError:
    return InputError(
        f"{rows.place('arm', row)}: this looks like a row of totals or statistics, but is not the sum of the "
        f"others. Leave it out with --where {shown(f'{heading}!={label}')}, or rename it if it is data"
    )


def _addends(rows: Rows) -> tuple[Floats, Floats]:
    """Return each row's numbers that a total adds up, and how far each may be off for each observation."""
    outcomes = rows.numbers[rows.measure]
    counts = rows.numbers.get("count", outcomes)
    if rows.measure == "mean":
        columns, slack = [counts, outcomes * counts], [0, last_digit(outcomes)]
    else:
        columns = [counts, outcomes] if rows.measure == "successes" else [counts]
        slack = [0] * len(columns)
    return np.nan_to_num(np.array(columns).T, posinf=0, neginf=0), np.array(slack, float)


def _equal(one: Floats, other: Floats, slack: Floats) -> Flags:
    return np.asarray((abs(one - other) <= slack + 1e-9 * abs(other)).all(-1) & (other != 0).any(-1))


def _labelled(rows: Rows, sums: Floats, slack: Floats, marked: Flags) -> tuple[Flags, Flags]:
    """Of the `marked` rows, return those that add up all the others or their own part, and those in doubt."""
    summaries, named = rows.measure != "value", rows.labelled("arm", TOTAL)
    running = np.cumsum(sums * ~marked[:, None], axis=0)
    parts = np.diff(running[marked], axis=0, prepend=0, append=running[-1:])
    totals = (running[-1], parts[:-1], parts[1:]) if summaries else (running[-1], parts[:-1])
    fits, own = marked.copy(), sums[marked]
    fits[marked] = np.any([_equal(own, total, slack * own[:, :1]) for total in totals], axis=0)
    together = _equal(sums[marked & ~fits].sum(0), running[-1], slack * own[:, 0].sum())
    if summaries:
        dropped = marked if together else fits
        doubtful = rows.labelled("lead", TOTAL) & ~named | rows.labelled("arm", ".*:.*") & named
        doubtful |= named & (sums[:, 0] > sums[~marked, 0].max(initial=0))
    else:
        dropped, doubtful = marked & fits[marked].all(), marked & ~named & together
    doubtful[-1] |= marked.sum() == 1 and (named if summaries else marked)[-1]
    return dropped, doubtful


def _all_segments(rows: Rows, sums: Floats, slack: Floats, among: Flags, wanted: Flags) -> Flags:
    """Mark the summaries of a segment, in any unused column, that is in every arm the sum of the other segments."""
    arms, dropped = rows.codes["arm"], np.zeros(len(rows), bool)
    for role in rows.extras("segment"):
        codes, left = rows.codes[role], among & ~dropped
        largest = int((sums[:, 0] * left).argmax())
        suspects = left & (codes == codes[largest])
        rest = left & ~suspects
        own, total = (np.array([np.bincount(arms, x * part) for x in sums.T], float).T for part in (suspects, rest))
        split = total[:, 0] > 0  # the arms that have other segments
        if not (split.any() and own[split, 0].all() and (wanted & suspects).any() and (wanted & rest).any()):
            continue
        total *= max(1, round(own[split, 0].sum() / total[:, 0].sum()))  # a rollup has a total at each level
        label, exact = rows.text(role, largest), _equal(own, total, slack * 0)[split].all()
        named = re.fullmatch(rf"(?i){TOTAL}|{PERHAPS_TOTAL}|\(all\)|all \w+", label)
        beyond_chance = (sums[left, 0] % 10).any() or (exact and split.sum() > 1)
        telling = named or (np.ptp(codes[rest]) > 0 and _ample(total.sum(0)) and beyond_chance)
        if telling and _equal(own, total, slack * total[:, :1])[split].all():
            rows.notes.append(f"Left out {shown(label)} in {shown(rows.heading(role))}: it is the sum of the others.")
            dropped |= suspects & split[arms]
        elif named:
            raise _doubt(rows, largest, rows.heading(role), label)
    return dropped


def _ample(total: Floats) -> bool:
    return bool(total[0] >= LEAST_TOTAL and total.all())


def _unlabelled(rows: Rows, sums: Floats, slack: Floats, among: Flags) -> Flags:
    """Mark summaries under any name that are the sum of at least two other arms: each of them, or all together."""
    arms, sizes = rows.codes["arm"], sums[:, 0] * among
    largest = among & (sizes == sizes.max())
    for suspects, each in ((largest, True), (among & (arms == np.bincount(arms, sizes).argmax()), False)):
        rest = among & ~suspects
        own, total = sums[suspects] if each else sums[suspects].sum(0), sums[rest].sum(0)
        if _ample(total) and _equal(own, total, slack * total[0]).all():
            others = np.unique(arms[rest])
            if len(others) > 1 and not np.isin(arms[suspects], others).any():
                names = [rows.labels["arm"][code] for code in np.unique(arms[suspects])]
                # Planned sizes add up by design, and rounded means then agree by chance too often.
                if not (sizes % 10).any() and not _equal(own, total, slack * 0).all():
                    rows.notes.append(f"Kept {listed(names)} as an arm. If it is a total, leave it out with --where.")
                    break
                rows.notes.append(f"Left out {listed(names)} as a total: it is the sum of the other rows.")
                return np.asarray(suspects)
    return np.zeros(len(rows), bool)


def _averages(rows: Rows, sums: Floats, suspects: Flags, data: Flags) -> Flags:
    """Mark last rows such as "Average" that stand beside an arm's name, or are the sum or mean of the others."""
    lines, arms, total = rows.lines[rows.positions], rows.codes["arm"], sums[data].sum(0)
    suspects = suspects & (lines > lines[data].max(initial=0)) & (data.sum() > 1)
    close = np.any([np.isclose(sums, total / size, 1e-3).all(1) for size in (1, max(int(data.sum()), 1))], axis=0)
    alone = (np.bincount(arms)[arms] == 1) & close & ~np.isin(sums[:, -1], sums[data, -1])
    return np.asarray(suspects & (alone | (~rows.labelled("arm", PERHAPS_TOTAL) & (suspects.sum() < data.sum() / 2))))


def _statistics(rows: Rows) -> tuple[Flags, Flags]:
    """Mark rows such as BM_old_mean and BM_old_stddev: those that stand beside rows of BM_old, and those in doubt."""
    families: dict[str, dict[str, str]] = {}
    for match in filter(None, map(STATISTIC.fullmatch, rows.labels["arm"])):
        families.setdefault(match[1], {})[match[2].lower()] = match[0]
    sizes = dict(zip(rows.labels["arm"], np.bincount(rows.codes["arm"]), strict=False)) if families else {}
    dropped: list[str] = []
    doubtful: list[str] = []
    for base, family in families.items():
        most = max(sizes.get(arm, 0) for arm in family.values())
        beside = 2 * most <= sizes.get(base, 0)
        if family.keys() & MEANS and family.keys() & SPREADS:
            (dropped if beside else doubtful).extend(family.values())
        elif beside and most == 1 and (len(family) > 1 or family.keys() & MEANS):
            doubtful += family.values()
    if dropped:
        rows.notes.append(f"Left out {listed(dropped)}: statistics of other rows.")
    return rows.labelled("arm", set(dropped).__contains__), rows.labelled("arm", set(doubtful).__contains__)
