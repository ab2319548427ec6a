"""Which round has which rows of a sheet that names no rounds, once it has grown or been mended or sorted.

The log keeps moments, not rows. So the rows are cut where the earlier tells ended, if the pieces mostly have the
moments that were told; and else the earlier rounds are subtracted from the whole.
"""

import functools
from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np

from surearm.design import Design
from surearm.errors import InputError
from surearm.experiment import ingest
from surearm.experiment.events import Observations
from surearm.tables import Table

Cell = tuple[int, str]  # a round and an arm
Cells = dict[Cell, Observations]


def total(groups: Iterable[Observations]) -> Observations:
    return functools.reduce(ingest.merged, groups)


def growth(old: Cells, groups: Mapping[str, Observations]) -> dict[str, int]:
    """How many more observations each arm has."""
    found = {arm: group.n for arm, group in groups.items()}
    for (_, arm), group in old.items():
        found[arm] = found.get(arm, 0) - group.n
    return found


def spread(design: Design, table: Table, groups: Mapping[str, Observations], old: Cells, latest: int) -> Cells:
    """The new version's cells. An arm's rows stay in the rounds that had them, and any more go to the `latest`."""
    before, more = _by_arm(old, groups), growth(old, groups)
    rests = {arm: latest if more[arm] > 0 else max(before[arm]) for arm in groups}
    cut = _cut(design, table, before, rests)
    matches = [ingest.same(cut[arm][n], before[arm][n]) for arm in cut for n in cut[arm] if n != rests[arm]]
    cells: Cells = {}
    for arm, whole in groups.items():
        if not more[arm] and ingest.same(total(before[arm].values()), whole):
            own = before[arm]
        elif arm in cut and 2 * sum(matches) >= len(matches):
            own = cut[arm]
        else:
            own = _subtract(design, before[arm], rests[arm], whole, cut.get(arm))
        cells |= {(number, arm): group for number, group in own.items()}
    return cells


def begins_with(design: Design, table: Table, old: Cells) -> bool:
    """Whether each arm's first rows have the moments of these cells, which are not all alike."""
    cut = _cut(design, table, _by_arm(old, design.arms), dict.fromkeys(design.arms, 0))
    found = all(n in cut.get(arm, ()) and ingest.same(cut[arm][n], group) for (n, arm), group in old.items())
    return found and any(np.any(group.moments[0].m2 > 0) for group in old.values())


def _by_arm(cells: Cells, arms: Iterable[str]) -> dict[str, dict[int, Observations]]:
    found: dict[str, dict[int, Observations]] = {arm: {} for arm in arms}
    for number, arm in sorted(cells):
        found.setdefault(arm, {})[number] = cells[number, arm]
    return found


def _cut(
    design: Design, table: Table, before: Mapping[str, Mapping[int, Observations]], rests: Mapping[str, int]
) -> dict[str, dict[int, Observations]]:
    """Each arm's rounds, if its rows still stand in the order in which they were told. One round takes the rest."""
    cut: dict[str, dict[int, Observations]] = {}
    most = 10**7  # observations that an arm's counted rows are spelled out to
    for row in table.groups:
        arm, start = design.find(row.arm), 0
        if row.columns is None or row.counts is None or arm in cut or row.summary.n > max(len(row.counts), most):
            return {}
        whole = {name: values.repeat(row.counts) for name, values in row.columns.items()}
        sizes = {number: group.n for number, group in before[arm].items() if number != rests[arm]}
        for number, n in {**sizes, rests[arm]: row.summary.n}.items():
            if start < row.summary.n:
                columns = {name: values[start : start + n] for name, values in whole.items()}
                cut.setdefault(arm, {})[number], start = ingest.of_columns(design, arm, columns), start + n
    return cut


def _subtract(
    design: Design,
    before: Mapping[int, Observations],
    rest: int,
    whole: Observations,
    cut: dict[int, Observations] | None,
) -> dict[int, Observations]:
    """Leave all rounds but one as they are. Failing that, without a control any cut gives the right totals."""
    rounds = {number: group for number, group in before.items() if number != rest}
    with suppress(InputError):
        new = ingest.since(design, total(rounds.values()), whole) if rounds else whole
        rounds |= {rest: new} if new.n else {}
        if not cut or ingest.same(total(rounds.values()), whole):  # a summary's figures may be rounded
            return rounds
    if cut and design.control is None:
        return cut
    raise InputError(
        f"the earlier rows of arm {whole.arm!r} changed too much to tell which round had which. Keep the rows in the "
        "order in which they were told, or give each its round with --round-column"
    )
