"""Rows that sum up other rows. An arm may be called "total" or "sum", so the label alone decides nothing."""

import re

import numpy as np

from surearm.errors import InputError
from surearm.tables.columns import last_digit
from surearm.tables.names import listed, shown
from surearm.tables.rows import PERHAPS_TOTAL, TOTAL, Rows
from surearm.tables.table import Flags, Floats

STATISTIC = re.compile(r"(.+)[_ /-](mean|avg|average|median|stddev|stdev|std|sd|cv|min|max|sum|total)", re.IGNORECASE)
LEAST_TOTAL = 20  # observations; fewer add up by chance too easily


def drop_totals(rows: Rows, wanted: Flags) -> None:
    """Keep the `wanted` rows, less the totals. Refuse a row that only looks like one."""
    summaries = rows.measure != "value"
    marked, perhaps = (rows.labelled("arm", label) | rows.labelled("lead", label) for label in (TOTAL, PERHAPS_TOTAL))
    dropped, doubtful = _statistics(rows) if "count" not in rows.numbers else np.zeros((2, len(rows)), bool)
    if summaries or marked.any() or perhaps.any():
        sums, slack = _addends(rows)
        named = rows.labelled("arm", TOTAL)
        if summaries:
            marked |= rows.blank("arm") | rows.labelled("arm", r".+ total")
        if 0 < marked.sum() <= (len(rows) - 1 if summaries else len(rows) / 2):
            fits = _fitting(sums, slack, marked, summaries)
            together = _equal(sums[marked & ~fits].sum(0), sums[~marked].sum(0), slack * sums[marked, 0].sum())
            if summaries:
                dropped |= marked if together else fits
                doubtful |= rows.labelled("lead", TOTAL) & ~named | rows.labelled("arm", ".*:.*") & named
                doubtful |= named & (sums[:, 0] > sums[~marked, 0].max(initial=0))
            else:
                dropped |= marked & fits[marked].all()
                doubtful |= marked & ~named & together
            doubtful[-1] |= marked.sum() == 1 and (named if summaries else marked)[-1]
        if summaries:
            dropped |= _unlabelled(rows, sums, slack, ~dropped)
        if perhaps.any():
            doubtful |= _averages(rows, sums, perhaps, ~perhaps & ~marked)
    if (doubtful := doubtful & wanted & ~dropped).any():
        row = int(doubtful.argmax())
        role = "arm" if rows.labelled("arm", f"{TOTAL}|{PERHAPS_TOTAL}|{STATISTIC.pattern}")[row] else "lead"
        condition = f"{rows.grid.header[rows.layout.get(role, 0)]}!={rows.label(role, row)}"
        raise InputError(
            f"{rows.place('arm', row)}: this looks like a row of totals or statistics, but is not the sum of the "
            f"others. Leave it out with --where {shown(condition)}, or rename it if it is data"
        )
    rows.keep(wanted & ~dropped)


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


def _fitting(sums: Floats, slack: Floats, marked: Flags, above: bool) -> Flags:
    """Mark the `marked` rows that add up all the others, or their own part: below it or, if allowed, `above` it."""
    running = np.cumsum(sums * ~marked[:, None], axis=0)
    parts = np.diff(running[marked], axis=0, prepend=0, append=running[-1:])
    fits, own = marked.copy(), sums[marked]
    totals = (running[-1], parts[:-1], parts[1:])[: 2 + above]
    fits[marked] = np.any([_equal(own, total, slack * own[:, :1]) for total in totals], axis=0)
    return fits


def _unlabelled(rows: Rows, sums: Floats, slack: Floats, among: Flags) -> Flags:
    """Mark summaries under any name that are the sum of at least two other arms: each of them, or all together."""
    arms, sizes = rows.codes["arm"], sums[:, 0] * among
    largest = among & (sizes == sizes.max())
    for suspects, each in ((largest, True), (among & (arms == np.bincount(arms, sizes).argmax()), False)):
        rest = among & ~suspects
        own, total = sums[suspects] if each else sums[suspects].sum(0), sums[rest].sum(0)
        if total[0] >= LEAST_TOTAL and total.all() and _equal(own, total, slack * total[0]).all():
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
    close = np.any([np.isclose(sums, total / size, 1e-3).all(1) for size in (1, max(data.sum(), 1))], axis=0)
    alone = (np.bincount(arms)[arms] == 1) & close & ~np.isin(sums[:, -1], sums[data, -1])
    return np.asarray(suspects & (alone | (~rows.labelled("arm", PERHAPS_TOTAL) & (suspects.sum() < data.sum() / 2))))


def _statistics(rows: Rows) -> tuple[Flags, Flags]:
    """Mark rows such as BM_old_mean and BM_old_stddev: those that the rows of BM_old bear out, and the others."""
    codes, arms, values = (
        {label: i for i, label in enumerate(rows.labels["arm"])},
        rows.codes["arm"],
        rows.numbers["value"],
    )
    families: dict[str, dict[str, int]] = {}
    for match in filter(None, map(STATISTIC.fullmatch, codes)):
        families.setdefault(match[1], {})[match[2].lower()] = codes[match[0]]
    verdicts = np.zeros((2, len(codes)), bool)
    if not families:
        return np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    sizes = np.bincount(arms, minlength=len(codes))
    means = np.bincount(arms, np.nan_to_num(values), len(codes)) / np.maximum(sizes, 1)
    for base, family in families.items():
        members, mean = (
            list(family.values()),
            next((family[w] for w in ("mean", "avg", "average") if w in family), None),
        )
        few = base in codes and 2 * sizes[members].max() <= sizes[codes[base]]
        spread = bool(family.keys() & {"stddev", "stdev", "std", "sd", "cv"})
        if (
            mean is not None
            and few
            and (spread or sizes[mean] == 1)
            and np.isclose(means[mean], means[codes[base]], 5e-3)
        ):
            verdicts[0, members] = True
        elif (mean is not None and spread) or (few and sizes[members].max() == 1 and len(members) > 1):
            verdicts[1, members] = True
    if verdicts[0].any():
        rows.notes.append(f"Left out {listed([x for x in codes if verdicts[0, codes[x]]])}: statistics of other rows.")
    return verdicts[0][arms], verdicts[1][arms]
