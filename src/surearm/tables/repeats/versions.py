"""Which round has which rows of a sheet that names no rounds, once it has grown or been mended or sorted.

The log keeps moments, not rows. So the rows are cut where the earlier tells ended, if the pieces mostly have the
moments that were told; and else the earlier rounds are subtracted from the whole.
"""

import functools
from collections.abc import Iterable, Mapping
from contextlib import suppress

from surearm.errors import InputError
from surearm.tables.figures import Figures, merged, same, since, size
from surearm.tables.repeats.ledger import Cells, Terms
from surearm.tables.table import Table

type Rounds = dict[int, Figures]  # of one arm

_MOST_SPELLED = 10**7  # observations that an arm's counted rows are spelled out to


def grown(old: Cells, groups: Mapping[str, Figures]) -> list[str]:
    """The arms that have more observations."""
    before = _by_arm(old, groups)
    return [arm for arm, whole in groups.items() if whole[0].n > size(before[arm].values())]


def spread(terms: Terms, table: Table, groups: Mapping[str, Figures], old: Cells, latest: int) -> Cells:
    """The new version's cells. An arm's rows stay in the rounds that had them, and any more go to the `latest`."""
    before, more = _by_arm(old, groups), set(grown(old, groups))
    rests = {arm: latest if arm in more else max(before[arm]) for arm in groups}
    cut = _cut(terms, table, before, rests)
    matches = [same(cut[arm][n], before[arm][n]) for arm in cut for n in cut[arm] if n != rests[arm]]
    cells: Cells = {}
    for arm, whole in groups.items():
        if arm not in more and same(_total(before[arm]), whole):
            own = before[arm]
        elif arm in cut and 2 * sum(matches) >= len(matches):
            own = cut[arm]
        elif not (own := _subtract(terms, before[arm], rests[arm], whole, cut.get(arm, {}))):
            raise InputError(
                f"the earlier rows of arm {arm!r} changed too much to tell which round had which. Keep the rows in the "
                "order in which they were told, or give each its round with --round-column"
            )
        cells |= {(number, arm): figures for number, figures in own.items()}
    return cells


def _total(rounds: Rounds) -> Figures:
    return functools.reduce(merged, rounds.values())


def _by_arm(cells: Cells, arms: Iterable[str]) -> dict[str, Rounds]:
    found: dict[str, Rounds] = {arm: {} for arm in arms}
    for number, arm in sorted(cells):
        found.setdefault(arm, {})[number] = cells[number, arm]
    return found


def _cut(terms: Terms, table: Table, before: Mapping[str, Rounds], rests: Mapping[str, int]) -> dict[str, Rounds]:
    """Each arm's rounds, if its rows still stand in the order in which they were told. One round takes the rest."""
    cut: dict[str, Rounds] = {}
    for row in table.groups:
        arm, start, rows = terms.find(row.arm), 0, row.summary.n
        if row.columns is None or row.counts is None or arm in cut or rows > max(len(row.counts), _MOST_SPELLED):
            return {}
        whole = {name: values.repeat(row.counts) for name, values in row.columns.items()}
        sizes = {number: figures[0].n for number, figures in before[arm].items() if number != rests[arm]}
        for number, n in {**sizes, rests[arm]: rows}.items():
            if start < rows:
                columns = {name: values[start : start + n] for name, values in whole.items()}
                cut.setdefault(arm, {})[number] = tuple(metric.moments(columns) for metric in terms.metrics)
                start += n
    return cut


def _subtract(terms: Terms, before: Rounds, rest: int, whole: Figures, cut: Rounds) -> Rounds:
    """Leave all rounds but one as they are. Failing that, without a control any cut gives the right totals."""
    rounds = {number: figures for number, figures in before.items() if number != rest}
    with suppress(InputError):
        new = since(_total(rounds), whole, terms.binary) if rounds else whole
        rounds |= {rest: new} if new[0].n else {}
        if not cut or same(_total(rounds), whole):  # a summary's figures may be rounded
            return rounds
    return {} if terms.controlled else cut
