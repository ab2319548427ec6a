"""A certificate or a rejection must survive every column of its table that no option names.

Blocks: the arms hold different mixes of the column's values, and the lead is gone within them.
Clusters: rows with one value vary together, and the lead is gone once they count as one.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from surearm.core.contrast import Adjustment
from surearm.design import Design
from surearm.errors import InputError
from surearm.metric import Metric
from surearm.models.base import Question
from surearm.stats.contrasts import Codes, Flags, Floats, centred, clustered, dense, fit, imbalance
from surearm.stats.moments import Joint
from surearm.stats.quantiles import chance, score_beyond, sidak
from surearm.tables import Table
from surearm.tables.layout import Extra, Role, column as place_of
from surearm.tables.names import option, shown
lazy from surearm.tables.rows import Rows
lazy from surearm.tables.unused import Unused

# benchmarks/columns.py measures what these let through, and what they refuse.
_SHOWN, _LIKELY, _PLAIN, _CERTAIN = 1.645, 2.33, 3.1, 4.5  # normal scores: chances of 0.05, 0.01, 0.001 and 0.000003
_MANY, _FEW = 20, 8  # values that make clusters; and that do so if each has the same few rows
_MOST_LEADS = 100


class Lead(NamedTuple):
    """That `arm` meets a question against the `other` or a target (`way` 1), fails it (-1), or may do either (0)."""

    question: Question
    arm: str
    other: str | None
    way: int


def refuse_fragile(design: Design, table: Table, decision: str | None = None, arm: str | None = None) -> list[str]:
    """Refuse a table whose `decision` for `arm` rests on an unused column. Without one, more data are yet to come.

    Return a warning if the decision survives a column that its bounds do not allow for.
    """
    if (rows := table.rows) is None:
        return []
    with table.identity.source.named():
        at, columns = rows.unused() if decision != "undecided" else (rows.positions[:0], [])
        leads = _leads(design, table, decision, arm) if columns else []
        if columns and len(at) < len(rows):
            splits = _splits(_pairs(design, rows, table.roles, leads, at), columns)
            suspects = {split.column.index for split in chain.from_iterable(splits) if split.is_suspect()}
            at, columns = rows.unused(sorted(suspects)) if suspects else (at, [])
        doubts = []
        for own in _splits(_pairs(design, rows, table.roles, leads, at), columns):
            shown_at = score_beyond(chance(-_SHOWN) / max(1, sum(split.may_be_units for split in own)))
            doubts += [split.column.heading for split in own if split.check_blocks() | split.check_clusters(shown_at)]
        if table.unclustered is not None and decision != "undecided":
            _check_within_clusters(design, table, table.unclustered, _leads(design, table, decision, arm))
        _refuse_late_covariates(design, table)
    return [
        f"The lead survives column {shown(each)}, but the estimates and bounds do not allow for it. In analyze, "
        "--strata or --cluster does."
        for each in doubts[:1]
    ]


def _check_within_clusters(design: Design, table: Table, rows: Rows, leads: list[Lead]) -> None:
    """A cluster's one row cannot show a column that varies within it, such as the date."""
    at, columns = rows.unused()
    clusters = dense(rows.codes["arm"][at], rows.codes["cluster"][at]) if columns else at
    varying = [each for each in columns if dense(clusters, each.codes).max() > clusters.max()]
    for split in chain.from_iterable(_splits(_pairs(design, rows, table.roles, leads, at), varying)):
        split.check_blocks()


def refuse_changed_split(design: Design, table: Table, decision: str, arm: str | None) -> None:
    """Refuse running totals whose `decision` is gone within their periods, if the arms' shares changed between them."""
    rounds = {label: at for at, label in enumerate(dict.fromkeys(group.round for group in table.groups))}
    for question, mine, other, way in _leads(design, table, decision, arm) if decision != "undecided" else ():
        if other is None or question.metric != design.metric:
            continue
        periods = []
        for name in (mine, other):
            totals = np.array([(rounds[g.round], *g.summary[:3]) for g in table.groups if g.arm == name])
            when, n, mean, m2 = totals.T
            added, sums = np.diff([n, n * mean], prepend=0)
            spread = m2[-1] / n[-1] if m2[-1] >= 0 else np.square(getattr(design.model, "sigma", None) or 1.0)
            periods.append(np.array([when, added, sums, added * spread, [name == mine] * len(n)])[:, added > 0])
        when, n, sums, m2, sides = np.hstack(periods)
        own, days, means = sides > 0, dense(when.astype(int)), question.sign * sums / n
        margin = question.sign * question.target * (abs(mean[-1]) if question.relative else 1)
        whole, within = (fit(own, n, means, m2, strata, margin) for strata in (0 * days, days))
        gone = (
            way * within.score < min(_needed(design, way), way * whole.score) and way * (whole.lead - within.lead) > 0
        )
        if gone and imbalance(own, n, 0 * days, days)[1] > _PLAIN and (way > 0 or whole.score < -1):
            raise InputError(
                f"the shares of arms {shown(mine)} and {shown(other)} change between the running totals, and their "
                "difference does not hold within the periods. Export each period's own counts, by the day on which "
                "users were first seen, and give --round-column without --cumulative"
            )


def _needed(design: Design, way: int) -> float:
    """The score that a lead must keep."""
    rate = design.false_rate or 2 * design.delta
    return score_beyond(min(sidak(rate, 1 if way < 0 else len(design.contenders)), rate / 2))


def _splits(pairs: Iterable[_Pair], columns: list[Unused]) -> Iterator[list[_Split]]:
    columns = [view for column in columns for view in column.and_by_day()]
    return ([_Split(pair, column) for column in columns] for pair in (pairs if columns else ()))


def _leads(design: Design, table: Table, decision: str | None, arm: str | None) -> list[Lead]:
    names = {design.find(group.arm): group.arm for group in table.groups}
    control, way = names.get(design.control or ""), {"certified": 1, "rejected": -1, None: 0}[decision]
    chosen = [names[arm]] if arm and way > 0 else list(names.values())
    leads = [
        Lead(question, each, control if question.controlled and each != control else None, way)
        for each in chosen
        for question in design.questions
        if question.binding and (each != control or len(names) == 1)
    ]
    if (rivalry := design.rivalry) and way >= 0:
        nearest = sorted(table.groups, key=lambda group: -rivalry.sign * group.summary.mean)
        rivals = dict.fromkeys(group.arm for group in nearest if group.arm != chosen[0])
        leads += [Lead(rivalry, chosen[0], each, way) for each in rivals or ([] if way else [None])]
    return leads[:_MOST_LEADS]


def _pairs(design: Design, rows: Rows, roles: Mapping[str, Role], leads: list[Lead], at: Codes) -> Iterator[_Pair]:
    """Of a rejection, only the claims that fail."""
    arms, codes = rows.codes["arm"][at], {name: code for code, name in enumerate(rows.labels["arm"])}
    for lead in leads:
        own, others = arms == codes[lead.arm], arms == (codes[lead.other] if lead.other else -1)
        if own.any() and (others.any() or not lead.other):
            pair = _Pair(design, rows, roles, lead, at, own, others)
            if pair.fit.size and (lead.way >= 0 or pair.score > 1 or len(at) < len(rows)):
                yield pair


class _Pair:
    """The observations behind one lead, oriented so that more is better. They are `chosen` from the rows `at`."""

    def __init__(
        self, design: Design, rows: Rows, roles: Mapping[str, Role], lead: Lead, at: Codes, own: Flags, others: Flags
    ) -> None:
        self.design, self.rows, self.lead, self.chosen = design, rows, lead, np.flatnonzero(own | others)
        question, self.at, self.own = lead.question, (at := at[self.chosen]), (own := own[self.chosen])
        arms, self.needed = len(design.contenders), _needed(design, lead.way)
        self.doubt = math.sqrt(2 * math.log(arms))  # the most that chance is likely to give one of so many arms
        self.n, values, self.m2 = _observations(rows, roles, question.metric, at, own)
        self.items = dense(rows.codes["item"][at]) if "item" in rows.codes else None
        named = design.cluster and rows.codes.get(Extra("label", place_of(rows.grid.header, design.cluster, "")))
        self.units = dense(named[at]) if isinstance(named, np.ndarray) else self.items  # what the bounds count as one
        within = rows.codes.get("item", rows.codes.get("round")) if lead.other else None
        self.strata = np.zeros(len(at), int) if within is None else dense(within[at])
        self.values, self.margin = question.sign * values, question.target * (1 if lead.other else question.sign)
        if question.relative and lead.other:
            factor = np.where(own, 1, 1 + self.margin * np.sign((self.n * self.values)[~own].sum()))
            self.values, self.m2, self.margin = self.values * factor, self.m2 * factor**2, 0.0
        self.fit = fit(own, self.n, self.values, self.m2, self.strata, self.margin)
        self.way = lead.way or math.copysign(1, self.fit.score)
        self.score = self.way * self.fit.score if lead.other or not question.controlled else 0.0
        if design.cluster and self.units is not None and self.items is not None:
            plain, robust = (np.square(np.bincount(x, self.fit.pulls)).sum() for x in (self.items, self.units))
            self.score *= math.sqrt(plain / robust) if robust > plain else 1

    def is_fragile(self, gone: bool, distorted: bool) -> bool:
        """Where more data are to come, a lead that is gone must have been plain, or else the column must distort it."""
        return gone if self.lead.way else (gone and self.score > self.needed + self.doubt) or distorted


def _observations(rows: Rows, roles: Mapping[str, Role], metric: Metric, at: Codes, own: Flags) -> tuple[Floats, ...]:
    """Each row's count, mean and sum of squared deviations."""
    numbers, role = rows.numbers, roles[metric.name]
    n, values = numbers["count"][at] if "count" in numbers else np.ones(len(at)), numbers[role][at]
    if metric.derived:
        columns = metric.rows({name: numbers[roles[name]][at] for name in metric.columns})
        sides = {side: own == side for side in np.unique(own).tolist()}
        joints = {(0, side): Joint.of_values(columns[:, part]) for side, part in sides.items()}
        adjustment = Adjustment(metric.per is not None, joints)
        for side, part in sides.items():
            weights, offset = adjustment.weights(0, side) or (np.zeros(len(columns)), 0.0)
            values[part] = weights @ columns[:, part] + offset
    if "value" in numbers:
        return n, values, np.zeros(len(at))
    if role != "mean":
        return n, values / n, values * (1 - values / n)
    variances = numbers["sd"] ** 2 if "sd" in numbers else numbers.get("variance")
    if variances is None:  # nothing but the scatter of the means shows their noise
        return np.ones(len(at)), values, np.zeros(len(at))
    return n, values, np.nan_to_num(variances[at]) * (n - 1)


class _Split:
    """A pair's observations by the values of one column."""

    def __init__(self, pair: _Pair, column: Unused) -> None:
        self.pair, self.column, self.codes = pair, column, column.codes[pair.chosen]
        self.values, self.summaries = dense(self.codes), "value" not in pair.rows.numbers
        self.mine, self.theirs = (np.bincount(self.values, pair.n * side) for side in (pair.own, ~pair.own))
        self.sizes, self.numeric = self.mine + self.theirs, column.numbers is not None
        self.excess, self.imbalance = imbalance(pair.own, pair.n, pair.strata, self.values)
        same = self.mine == self.theirs
        self.matched = same.sum() > 2 and self.mine[same].sum() >= 0.8 * min(self.mine.sum(), self.theirs.sum())

    @cached_property
    def planned(self) -> bool:
        """Whether the rows were laid out by the column, which an outcome could not have done."""
        sides = [side for side in (self.pair.own, ~self.pair.own) if side.any()]
        changes = sum(np.count_nonzero(np.diff(self.values[side])) for side in sides)
        at_random = sum(n.sum() - np.square(n).sum() / n.sum() for n in (self.mine, self.theirs) if n.any())
        return bool(self.summaries or changes < at_random / 4 or (self.matched and self.pair.items is None))

    @cached_property
    def within(self) -> tuple[float, float, float]:
        """The lead's score within the values, the score of how far that moved it, and the share of the data left."""
        pair = self.pair
        found = fit(pair.own, pair.n, pair.values, pair.m2, dense(pair.strata, self.values), pair.margin)
        if not found.size:
            return 0.0, 0.0, 0.0
        noise = np.square(found.pulls - pair.fit.pulls).sum() if not self.summaries else 0.0
        noise = noise or pair.fit.variance * abs(pair.fit.size / found.size - 1)
        moved = (pair.fit.lead - found.lead) / math.sqrt(noise or math.inf)
        return pair.way * found.score, pair.way * moved, found.size / pair.fit.size

    @cached_property
    def signs_of_an_outcome(self) -> int:
        """An arm changes the mix of another outcome too, and within that its lead may rightly be gone."""
        pair, cells = self.pair, dense(self.pair.strata, self.values)
        shares = np.array([self.mine / self.mine.sum(), self.theirs / self.theirs.sum()])
        mild = not ((shares.max(0) >= 0.1) & (shares.max(0) >= 3 * shares.min(0))).any()
        spreads = np.bincount(self.values, pair.m2 + np.square(centred(pair.values, pair.n, cells)))
        settles = (
            self.sizes[(spreads <= 1e-9 * spreads.sum() + 1e-20) & (shares.min(0) > 0)].sum() > self.sizes.sum() / 50
        )
        restates = self.excess < (abs(pair.score) + _PLAIN) ** 2 and self.within[0] > -_LIKELY
        return self.column.measured + mild + bool(settles and not self.summaries) + restates - self.planned

    @cached_property
    def has_blocks(self) -> bool:
        shared = (np.minimum(self.mine, self.theirs) > 0)[self.values]
        uneven = self.imbalance > _PLAIN or (self.matched and (self.mine != self.theirs).any())
        if not (uneven and shared.any()) or (self.numeric and self.summaries and shared.mean() < 0.5):
            return False
        return self.signs_of_an_outcome < 2

    def check_blocks(self) -> bool:
        """Refuse a lead that is gone, and say whether one that is not has plainly moved."""
        if not self.has_blocks:
            return False
        pair, (score, moved, left) = self.pair, self.within
        plain = self.signs_of_an_outcome <= 0 and left > 0.25
        gone = score < min(pair.needed, pair.score) and (moved > _LIKELY or (plain and moved > 0))
        distorted = abs(moved) > _PLAIN + pair.doubt
        if pair.is_fragile(gone, distorted and score < _PLAIN):
            raise self._error(
                f"arms {shown(pair.lead.arm)} and {shown(pair.lead.other or '')} hold different mixes of its "
                f"{'days' if self.column.cut else 'values'}, and their difference does not hold within them",
                self._remedies_for_blocks(),
            )
        return distorted

    def _remedies_for_blocks(self) -> list[str]:
        pair, column, remedies = self.pair, self.column, []
        if column.cut and "cluster" in pair.rows.codes:
            return [f"{option('round-column', column.heading)} in place of --cluster"]
        if column.cut:
            cuts = pair.lead.way or pair.design.days
            return [option("round-column", column.heading) if cuts else "a column of their dates with --round-column"]
        if pair.items is None and pair.lead.way and not pair.rows.layout.keys() & {"strata", "cluster"}:
            remedies.append(f"{option('strata', column.heading)} to compare within them")
        dated = column.dates if pair.lead.way else self._fits_the_rounds()
        if pair.items is None and dated and not pair.rows.codes.keys() & {"round", "cluster"}:
            remedies.append(f"{option('round-column', column.heading)} if they are rounds")
        usual = column.label(self.codes[(self.values == np.minimum(self.mine, self.theirs).argmax()).argmax()])
        return [*remedies, f"{option('where', f'{column.heading}={usual}')} for one of them"]

    def _fits_the_rounds(self) -> bool:
        most, numbers = self.pair.design.most_rounds or math.inf, self.column.numbers
        if numbers is None:
            return self.column.dates and len(self.sizes) <= most
        return bool(((numbers % 1 == 0) & (numbers >= 1) & (numbers <= most)).all())

    @cached_property
    def nested(self) -> bool:
        """Whether values that come again mostly keep to one arm."""
        again = self.sizes * (np.bincount(self.values) > 1)
        apart = again[np.minimum(self.mine, self.theirs) == 0]
        return self.imbalance > _LIKELY and bool(apart.sum() > 0.6 * again.sum())

    @cached_property
    def may_cluster(self) -> bool:
        pair, count, numbers = self.pair, len(self.sizes), self.column.numbers
        if count > len(self.values) / (1 + self.summaries) - 1 or (numbers is not None and (numbers % 1 > 0).any()):
            return False
        if self.column.cut or (self.numeric and count < _MANY and not self.planned):
            return False
        largest = float(self.sizes.max())
        repeats = pair.items is None and self.mine.sum() <= 2 * count**2 and largest <= 1.5 * self.sizes.min()
        return self.nested or (count >= (_FEW if repeats else _MANY) and largest < float(self.sizes.sum()) / 4)

    @cached_property
    def clusters(self) -> tuple[float, float, float]:
        """An empty cell belongs to no cluster, and both rows of an item belong to one."""
        pair, ordered = self.pair, self.numeric and len(self.sizes) >= _MANY
        codes = np.argsort(self.column.order)[self.codes] if ordered else self.codes
        codes = np.where(np.isin(self.codes, self.column.blank), codes.max() + 1 + np.arange(len(codes)), codes)
        if pair.units is None:
            return clustered(pair.fit.pulls, pair.fit.noise, pair.n, dense(codes), ordered)
        units, first = np.unique(pair.units[pair.own], return_index=True)
        pulls = np.bincount(pair.units, pair.fit.pulls)[units]
        return clustered(pulls, np.square(pulls), np.ones(len(units)), dense(codes[pair.own][first]), ordered)

    def is_suspect(self) -> bool:
        """In a sample of the rows, which no longer shows whether the arms' mixes were made the same."""
        return self.has_blocks or (self.may_cluster and self.clusters[1] > _LIKELY)

    @cached_property
    def may_be_units(self) -> bool:
        """Rows that were dealt to the arms one by one at random make a fair test, however the effect varies."""
        pair, count = self.pair, len(self.sizes)
        if pair.lead.other:
            by_design = self.nested or self.matched or self.imbalance < -_LIKELY
        else:
            by_design = pair.items is not None or count**2 >= self.sizes.sum() or not np.ptp(self.sizes)
        return bool(by_design and self.may_cluster)

    def check_clusters(self, shown_at: float) -> bool:
        """`shown_at` is the score that shows clusters, allowing for the number of columns that could hold some."""
        if not self.may_be_units:
            return False
        pair, count, (factor, plainly, df) = self.pair, len(self.sizes), self.clusters
        if plainly < shown_at or factor < 1.1:
            return False
        score = pair.score / math.sqrt(factor)
        gone = score < -stdtrit(df, chance(-min(pair.needed, pair.score)))
        distorted = plainly > _PLAIN + pair.doubt
        if pair.is_fragile(gone, distorted and score < _CERTAIN):
            raise self._error(
                f"rows that share one of its {count:,} values vary together, and tell only as much as "
                f"{pair.n.sum() / factor:,.0f} independent ones would, not {pair.n.sum():,.0f}",
                self._remedies_for_clusters(),
            )
        return distorted

    def _remedies_for_clusters(self) -> list[str]:
        pair, heading, rows = self.pair, self.column.heading, self.pair.rows
        if "count" in rows.layout:
            return ["a row for each of them with its mean as the value"]
        spans = "round" in rows.codes and dense(self.values, rows.codes["round"][pair.at]).max() >= len(self.sizes)
        if not pair.lead.way and pair.design.items is not None:
            return [f"a new experiment, made with init {option('cluster', heading)}"]
        if not pair.lead.way and (spans or pair.design.model.binary):
            if self.nested:
                return [f"a new experiment with {option('user', heading)}"]
            return [f"a new experiment with these values as its --items, told with {option('item', heading)}"]
        remedies = [f"{option('cluster', heading)} {'without the rounds or strata' if spans else 'to count each once'}"]
        if pair.lead.way and not rows.layout.keys() & {"item", "user", "strata", "cluster"}:
            if self.nested:
                remedies.insert(not spans, f"{option('user', heading)} to sum each user's rows")
            elif not pair.lead.question.metric.derived:
                remedies.insert(0, f"{option('item', heading)} to average each test item's rows")
        return remedies

    def _error(self, cause: str, remedies: list[str]) -> InputError:
        return InputError(
            f"the verdict would not survive column {shown(self.column.heading)}: {cause}. Use {', '.join(remedies)}, "
            f"or {option('pool', self.column.heading)} if the rows belong together as they are"
        )


def _refuse_late_covariates(design: Design, table: Table) -> None:
    """What was measured before assignment differs between arms by chance alone."""
    for place, metric in enumerate(question.metric for question in design.questions):
        joints = [group.moments[place] for group in table.groups] if metric.covariates else []
        if joints and isinstance(joints[0], Joint):
            n, head = np.array([joint.n for joint in joints], float), 1 + (metric.per is not None)
            arms, rounds = (
                np.unique([getattr(g, x) or "" for g in table.groups], return_inverse=True)[1] for x in ("arm", "round")
            )
            others = 1 - n / np.bincount(rounds, n)[rounds]
            for at in range(head, head + 2 * len(metric.covariates)):  # each one's values, and whether it is missing
                means, m2 = np.array([(np.ravel(x.mean)[at], np.diag(x.m2)[at]) for x in joints]).T
                gaps = centred(means, n, rounds)
                pooled = (m2 + n * gaps**2).sum() / n.sum()
                variances = np.maximum(np.bincount(arms, n * others * pooled), np.bincount(arms, others * m2))
                if (np.bincount(arms, n * gaps) ** 2 > _CERTAIN**2 * variances + 1e-20 * (n * means).sum() ** 2).any():
                    raise InputError(
                        f"the covariate {shown(metric.covariates[(at - head) // 2])} differs between the arms far "
                        "beyond chance, so it was not measured before assignment. Leave out its --covariate, or name "
                        "the rounds with --round-column if the split changed"
                    )
