"""An experiment's state: the fold of its log. `apply` is the one way in."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from surearm.certificate import clusters, order
from surearm.certificate.order import Series
from surearm.certificate.race import add_block
from surearm.certificate.traffic import TrafficLog
from surearm.core.contrast import Adjustment, note_values, observe, paired
from surearm.core.requests import prune, request, unlist_dropped
from surearm.core.scores import rescore
from surearm.core.state import Arms, Engine, Run
from surearm.design import Design
from surearm.engine import joining
from surearm.engine.rounds import close_round, drop, open_round, out_of_budget, receive, release
from surearm.engine.start import new_engine
from surearm.experiment.corrections import Corrections
from surearm.experiment.events import (
    Asked,
    Calibrated,
    Closed,
    Dropped,
    Event,
    Failed,
    Finished,
    Joined,
    Observations,
    Retracted,
    Shown,
    Told,
    key_of,
    sheet_of,
    standing,
)
from surearm.experiment.items import Catalogue, Grades, Numbering
from surearm.experiment.splits import Splits, in_force
from surearm.stats.moments import Joint, Summary

_POINTS = 48


@dataclass
class History:
    """The course of an experiment at a bounded number of points, each `[round, spent, changes]`.

    A change is `[row, count, oriented mean, score]` of an arm with news.
    """

    points: list[list[Any]] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    due: int = 0  # the spend from which the next point is kept

    def record(self, run: Run, arms: Arms) -> None:
        before = self.counts or [0] * len(arms)
        changes = [[row, arm.count, arm.mean, arm.score] for row, arm in enumerate(arms) if arm.count != before[row]]
        self.counts = [arm.count for arm in arms]
        self.points.append([run.round, sum(self.counts), changes])
        every_round = 0 < run.rounds <= 2 * _POINTS or (len(changes) > 1 and len(self.points) < _POINTS // 2)
        self.due = 0 if every_round else run.spent + run.budget // _POINTS

    def make_room(self, row: int) -> None:
        """For a newcomer, in the row that was the control's."""
        if self.counts:
            self.counts.insert(row, 0)
        for *_, changes in self.points:
            for change in changes:
                change[0] += change[0] == row


@dataclass
class Progress:
    """Where the experiment stands."""

    open: bool = False
    finished: bool = False
    hopeless: bool = False
    opened_at: int = 0  # the spend when the open round was issued
    empty: int = 0  # how many of the latest rounds brought nothing
    asks: Sequence[Sequence[Any]] = ()  # of the latest round, as issued
    days: list[Sequence[Sequence[Any]]] = field(default_factory=list)  # the asks in force at the end of each day
    unseen: bool = False  # nobody has had the latest day's shares
    started: float | None = None
    updated: float | None = None  # when data last came in


@dataclass
class Sources:
    """What is known of where the data came from."""

    seen: dict[str, str] = field(default_factory=dict)  # the keys of the tables told, by digest
    sheets: dict[str, dict[str, Any]] = field(default_factory=dict)  # the latest version of each, by key
    dates: dict[str, int] = field(default_factory=dict)
    failures: dict[str, int] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    assumed_skew: bool = False


def method(design: Design) -> str:
    """Names the scores that a bar is calibrated for."""
    return " ".join(f"{type(each.model).__name__.lower()}-{each.model.version}" for each in design.questions)


def with_arm(design: Design, arm: str, cost: float) -> Design:
    costs = None if design.costs is None and cost == 1 else {**(design.costs or {}), arm: cost}
    return design.replace(arms=(*design.arms, arm), costs=costs)


class State:
    def __init__(self, design: Design, calibration: Calibrated | None) -> None:
        self.design, self.calibration = design, calibration
        self.engine = new_engine(design, calibration.bar if calibration else 0.0)
        self.run, self.arms = self.engine.run, self.engine.arms
        self.names, self.rows = [*design.contenders, design.control or ""], design.rows
        self.events = 0
        self.joins: list[Joined] = []
        self.progress, self.history, self.corrections = Progress(), History(), Corrections()
        self.traffic, self.splits = TrafficLog(self.run.rounds, self.run.budget), Splits()
        self.grades, self.numbering = Grades(design.control), Numbering()
        self.series: dict[int, Series] = {}  # by row of evidence
        self.sources = Sources()
        self.stale = False  # ratios and covariates wait for a fold of the whole log, which gives their weights
        self._derived = any(question.metric.derived for question in design.questions)
        self._adjustments: dict[int, Adjustment] = {}
        self._proposal: tuple[tuple[str, int], ...] | None = None

    @functools.cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.design)

    @classmethod
    def of_log(
        cls, design: Design, calibration: Calibrated | None, events: Sequence[Event], *, excess: bool = True
    ) -> State:
        """Fold a whole log, without retracted data, and with late data in its round."""
        state = cls(design, calibration)
        late: dict[int, list[tuple[int, Event]]] = {}
        timely, tells, current = [], [], 0
        for number, event in standing(events):
            if isinstance(event, Asked | Closed | Finished):
                current = event.round if isinstance(event, Asked) else 0
            if isinstance(event, Told):
                if not excess and event.excess:
                    event = dataclasses.replace(event, groups=[g for g in event.groups if g.arm not in event.excess])
                tells.append(event)
            if isinstance(event, Told) and event.round != current and state.rounds_matter:
                late.setdefault(event.round, []).append((number, event))
            else:
                timely.append((number, event))
        state._adjust(tells)
        for number, event in timely:
            if isinstance(event, Asked | Closed | Finished):
                for late_number, late_event in late.pop(state.run.round, []):
                    state.apply(late_number, late_event)
            state.apply(number, event)
        state.corrections = Corrections()
        for event in events:
            state.corrections.follow(event)
        state.events, state._adjustments = len(events), {}
        return state

    def _adjust(self, tells: list[Told]) -> None:
        for m, (question, claim) in enumerate(zip(self.design.questions, self.engine.claims, strict=True)):
            blocks: dict[Any, Joint] = {}
            for event in tells if question.metric.derived else ():
                for group in event.groups:
                    place, joint = (event.round * claim.within_rounds, group.arm), group.moments[m]
                    assert isinstance(joint, Joint)
                    blocks[place] = blocks[place].merge(joint) if place in blocks else joint
            if blocks:
                self._adjustments[m] = Adjustment(question.metric.per is not None, blocks)
                claim.inflation = self._adjustments[m].inflation

    @property
    def rounds_matter(self) -> bool:
        """Whether data must be counted in the round that it belongs to."""
        return (
            bool(self.run.rounds)
            or self.design.control is not None
            or self.design.items is not None
            or self.design.goal != "any"
        )

    def is_open(self, round_number: int) -> bool:
        return self.progress.open and round_number == self.run.round

    def apply(self, number: int, event: Event) -> bool:
        """Follow an event. What it says was decided stands, whatever the data now say.

        Returns False if that takes the whole log: the event takes data back, changes a closed round, or needs weights.
        """
        self.events = number
        return _HANDLERS[type(event)](self, event) is not False

    # A command must know what comes next in order to record it. These two work that out ahead of `apply`, once.

    def may_end_here(self) -> bool:
        """Score the round that is over. Unless this says so, the next request closes it, with no event of its own."""
        run = self.run
        self._close()
        return run.finished or self._derived or (run.stop_early and run.rounds > 0 and self.traffic.departed)

    def proposal(self) -> tuple[tuple[str, int], ...]:
        """What the rule asks for next."""
        if self._proposal is None:
            run, arms, asks = self.run, self.arms, []
            run.finished = run.hopeless = False
            if not out_of_budget(run):
                open_round(run, arms)
                for place in range(run.listed):
                    row = arms[place].listing
                    asks.append((self.names[row], arms[row].asked))
            self._proposal = tuple(asks)
        return self._proposal

    def _asked(self, event: Asked) -> None:
        run, progress = self.run, self.progress
        if progress.open:
            self._close()
        if self._proposal is not event.asks and self.proposal() != tuple(map(tuple, event.asks)):
            for row in self.listed():
                self.arms[row].asked = 0
            prune(run, self.arms)
            for name, n in event.asks:
                request(run, self.arms, self.rows[name], n)
            run.owed, run.ranked = prune(run, self.arms), False
        run.round, run.last, self._proposal = event.round, event.last, None
        progress.open, progress.opened_at, progress.asks = True, run.spent, event.asks
        progress.started = progress.started or event.time
        if run.daily:
            progress.unseen = event.unseen
            kept = event.unseen and [ask for ask in progress.days[-1] if not self.is_dropped(self.rows[ask[0]])]
            progress.days.append(kept or event.asks)

    def _shown(self, event: Shown) -> None:
        self.progress.days[-1], self.progress.unseen = self.progress.asks, False

    def _told(self, event: Told) -> bool:
        run, timely = self.run, self.progress.open and event.round == self.run.round
        if not timely and self.rounds_matter:
            return False
        for group in event.groups:
            row, n = self.rows[group.arm], group.moments[0].n
            arm = self.arms[row]
            before = arm.told, run.owed
            if timely and not arm.listed:
                request(run, self.arms, row, 0)
            receive(run, arm, n)
            self._observe(group, row, event.round)
            if not timely:  # only where rounds do not matter, so it joins the arm's moments where they stand
                (arm.told, run.owed), run.ranked = before, False
                rescore(self.engine, row)
                self.traffic.add_late(row, n)
                self.splits.add_late(event.round, group.arm, n)
            if event.start is not None:
                self.numbering.take(group.arm, event.start, n, scored=True)
            if event.order is not None:
                orders = (event.order, *event.guardrail_orders)
                for claim, moments, own in zip(self.engine.claims, group.moments, orders, strict=False):
                    if isinstance(moments, Summary):
                        self.series.setdefault(claim.first + row, Series()).add(moments, own)
        if event.time > (self.progress.updated or 0.0):
            self.progress.updated = event.time
        if event.marks:
            self.sources.seen |= dict.fromkeys(event.marks, key_of(self.events, event))
        if event.sheet:
            known = self.sources.sheets.get(key := sheet_of(self.events, event))
            if "fingerprint" in event.sheet and (not known or known["number"] < self.events):
                self.sources.sheets[key] = {**event.sheet, "number": self.events}
        if event.units:
            self.sources.units |= event.units
        if event.date is not None:
            self.sources.dates[event.date] = event.round
        if event.excess or event.awaited:
            self.corrections.follow(event)
        return True

    def _observe(self, group: Observations, row: int, round_number: int) -> None:
        claims, evidence = self.engine.claims, self.engine.evidence
        for m, claim in enumerate(claims):
            moments = group.moments[m]
            if type(moments) is Summary:
                n, mean, m2, m3 = moments
            elif m in self._adjustments and isinstance(moments, Joint):
                weights = self._adjustments[m].weights(round_number * claim.within_rounds, group.arm)
                if weights is None:
                    continue
                n, mean, m2, m3 = moments.combined(*weights)
            else:
                self.stale = True
                continue
            if m3 != m3:  # NaN, as is a missing m2
                bad_tail = claim.sign if row == self.run.arms else -claim.sign
                n, mean, m2, m3 = self.design.questions[m].model.complete(Summary(n, mean, m2, m3), bad_tail)
                self.sources.assumed_skew = True
            if claim.paired:
                note_values(claim, n, claim.sign * mean, m2)
            if group.items is None or not self.design.questions[m].paired or row == self.run.arms:
                observe(claim, evidence[claim.first + row], n, claim.sign * (mean - claim.origin), m2, claim.sign * m3)
        if self.engine.race.cells and row < self.run.arms:
            self._enter_race(group, row, round_number)
        if group.items is not None and group.values is not None:
            self._pair(group.arm, group.items, group.values)

    def _enter_race(self, group: Observations, row: int, round_number: int) -> None:
        """Make room for the round, or add the items: they are numbered as they first come up."""
        places, cells = self.grades.places, self.engine.race.cells[row]
        blocks = [places.setdefault(item, len(places)) for item in group.items or ()]
        cells += [0.0] * (2 * max(blocks, default=round_number - 1) + 2 - len(cells))
        for block, value in sorted(zip(blocks, group.values[0] if group.values else (), strict=True)):
            add_block(self.engine, row, block, 1, self.design.question.sign * value)

    def _pair(self, name: str, items: Sequence[str], values: Sequence[Sequence[float]]) -> None:
        run, arms, claims, evidence, _, _ = self.engine
        pairs: dict[str, list[tuple[Sequence[float], Sequence[float]]]] = {}
        for arm, own, control in self.grades.add(name, items, values):
            pairs.setdefault(arm, []).append((own, control))
        for arm, completed in pairs.items():
            row = self.rows[arm]
            request(run, arms, row, 0)
            for m, (question, claim) in enumerate(zip(self.design.questions, claims, strict=True)):
                if question.paired:
                    sample, sign = evidence[claim.first + row], claim.sign
                    factor = 1 + question.relative * question.target * math.copysign(1.0, evidence[claim.control].mean)
                    gaps = [paired(claim, sample, sign * own[m], sign * other[m], factor) for own, other in completed]
                    observe(claim, sample, *Summary.of_values(np.array(gaps)))

    def _closed(self, event: Closed) -> bool:
        self._close()
        if event.planned or self.corrections.planned:
            self.corrections.follow(event)
        return not self.stale

    def _finished(self, event: Finished) -> None:
        self._close()
        self.progress.finished, self.progress.hopeless, self.run.round = True, event.hopeless, event.round
        self.corrections.follow(event)

    def _close(self) -> None:
        run, progress = self.run, self.progress
        if not progress.open:
            return
        first = self.arms[self.arms[0].listing]
        if run.listed == 1 and first.asked == first.told:
            self.traffic.add(run.round, progress.opened_at, first.asked, None)
        else:
            counts = self.counts()
            self.traffic.add(run.round, progress.opened_at, sum(asked for asked, _ in counts.values()), counts)
            self.splits.add(run, self.split())
        if self.engine.decision.review and self.design.false_rate is not None:  # it settles arms by their evidence
            self.allow_for_dependence(self.engine)
        close_round(self.engine)
        progress.open, progress.empty = False, 0 if run.spent > progress.opened_at else progress.empty + 1
        if self.grades.failed:
            self._retire()
        if run.spent >= self.history.due or run.finished:
            self.history.record(run, self.arms)

    def allow_for_dependence(self, engine: Engine) -> None:
        """On the order of measurement, or within clusters. `engine` is this state's, or a copy."""
        order.allow_for(engine, self.series)
        if self.design.cluster is not None:
            clusters.allow_for(engine, [self.grades.values.get(name, {}) for name in self.names])

    def _retire(self) -> None:
        """An arm that has failed on some items runs out before its count says so."""
        for name, arm in zip(self.design.contenders, self.arms, strict=False):
            if not arm.dropped and not self.grades.next_items(self.catalogue, name, 1):
                arm.dropped, self.run.ranked = True, False
        unlist_dropped(self.run, self.arms)

    def _failed(self, event: Failed) -> None:
        self.sources.failures[event.arm] = self.sources.failures.get(event.arm, 0) + event.n
        if event.start is not None:
            self.numbering.take(event.arm, event.start, event.n, scored=False)
        if event.items:
            self.grades.failed.setdefault(event.arm, {}).update(dict.fromkeys(event.items, True))
            if self.is_open(event.round):
                release(self.run, self.arms[self.rows[event.arm]], len(event.items))
            owed = self.owed()
            due = self.grades.todo(self.catalogue, owed)
            for name, n in owed.items():  # nothing can be owed of items that no longer exist
                release(self.run, self.arms[self.rows[name]], n - len(due.get(name, ())))

    def _dropped(self, event: Dropped) -> None:
        drop(self.engine, self.rows[event.arm])
        if not self.progress.open:
            unlist_dropped(self.run, self.arms)

    def _joined(self, event: Joined) -> None:
        run, progress, row, budget = self.run, self.progress, self.run.arms, self.run.budget
        self.design = design = with_arm(self.design, event.arm, event.cost)
        self.names, self.rows = [*design.contenders, design.control or ""], design.rows
        self.joins.append(event)
        joining.make_room(self.engine, design)
        self.history.make_room(row)
        self.series = {at + (at + 1) // (row + 1): series for at, series in self.series.items()}
        if newcomers := self.newcomers:
            progress.finished, progress.hopeless, self._proposal = False, False, None
            run.joined, progress.opened_at = event.round, progress.opened_at * run.budget // budget
            joining.welcome(run, design, {self.rows[arm]: each.round for arm, each in newcomers.items()})
            if design.false_rate is not None:
                joining.share_false_rate(self.engine, design, [each.left for each in newcomers.values()])
                self.calibration = Calibrated(event.round, event.time, self.engine.decision.bar, method(design))
            joining.resume(self.engine, between_rounds=not progress.open)
            if self.grades.failed and not progress.open:
                self._retire()

    @property
    def newcomers(self) -> dict[str, Joined]:
        """An arm that joins before the first round is like those of the design."""
        return {event.arm: event for event in self.joins if event.round}

    @property
    def fixed_split(self) -> bool:
        return self.design.fixed_split and not self.run.joined

    def _calibrated(self, event: Calibrated) -> None:
        self.calibration, self.engine.decision.bar = event, event.bar

    def listed(self) -> list[int]:
        return [self.arms[place].listing for place in range(self.run.listed)]

    def is_dropped(self, row: int) -> bool:
        """By the user."""
        return self.engine.evidence[row].excluded

    def counts(self) -> dict[int, list[int]]:
        """What the open round asked of each row and what it got, leaving out a paired control, which follows them."""
        rows = sorted(self.listed(), key=self.design.places.__getitem__) if self.progress.open else []
        left_out = self.run.arms if self.run.paired else None
        return {r: [self.arms[r].asked, self.arms[r].told] for r in rows if r != left_out and not self.is_dropped(r)}

    def split(self) -> dict[str, list[float]]:
        """By arm, what the shares in force should have brought in the open round, and what came."""
        counts: dict[str, list[float]] = {self.names[row]: list(each) for row, each in self.counts().items()}
        if self.run.scarce or len(self.progress.days) < 2:
            return {} if self.run.scarce else counts
        before, after = (
            {arm: n for arm, n in asks if not self.is_dropped(self.rows[arm])} for asks in self.progress.days[-2:]
        )
        return in_force(before, after, {arm: told for arm, (_, told) in counts.items()})

    def owed(self) -> dict[str, int]:
        rows = sorted(self.listed(), key=self.design.places.__getitem__) if self.progress.open else []
        return {self.names[r]: n for r in rows if (n := self.arms[r].asked - self.arms[r].told) > 0}

    def todo(self) -> dict[str, list[Any]]:
        """The items that are owed, by their ids."""
        due = self.grades.todo(self.catalogue, self.owed())
        return {arm: list(map(self.catalogue.id_of, items)) for arm, items in due.items()}

    @property
    def spent(self) -> float:
        """Observations, or with prices money."""
        if self.design.costs is None:
            return self.run.spent
        money = math.fsum(self.design.price(name) * self.arms[row].count for name, row in self.rows.items())
        return int(money) if money.is_integer() else float(f"{money:.13g}")


_HANDLERS: dict[type, Any] = {
    Asked: State._asked,
    Shown: State._shown,
    Told: State._told,
    Closed: State._closed,
    Finished: State._finished,
    Retracted: lambda state, event: False,
    Failed: State._failed,
    Dropped: State._dropped,
    Joined: State._joined,
    Calibrated: State._calibrated,
}
