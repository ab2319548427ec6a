"""An experiment's state, as the fold of its log.

The events, by kind, with their data:

    round    closes the open round and issues one: {"asks": [[arm, n], ...], "last": bool}
    close    closes the open round: {"finished": bool, "hopeless": bool}. If it was short, also "planned": the count
             that each arm that still owed would have reached
    tell     {"groups": [[arm, n, mean, m2, m3], ...]}, in the data's units, with null for a moment not reported.
             Optional: "digest" of what was told; "marks", the digests by which a table is recognised; "of", the key of
             the tell that this continues; "date"; "start", the number of its first observation; "excess" and
             "awaited", the arms that were not asked for this at the end, and those that make up for missing data
    failure  {"arm", "n", "message"}, and "start" if observations are numbered
    retract  {"key", "n", "awaited"}
    drop     {"arm"}
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from surearm.core.requests import prune, request
from surearm.core.state import Arm
from surearm.design import Design
from surearm.engine.rounds import close_round, drop, observe, open_round
from surearm.engine.start import new_run
from surearm.experiment import warnings
from surearm.experiment.corrections import Corrections
from surearm.experiment.history import History
from surearm.experiment.numbering import Numbering
from surearm.stats.moments import Summary
from surearm.storage.log import Event


class Ledger:
    def __init__(self, design: Design, bar: float) -> None:
        self.design = design
        self.run = new_run(design, bar)
        self.arms = [Arm() for _ in range(self.run.arms + 1)]
        self.names = [*design.contenders, design.control or ""]
        self.rows = design.rows
        self.sign, self.origin = design.question.sign, design.question.origin
        self.events = 0
        self.open = False
        self.assumed_skew = False
        self.corrections = Corrections()
        self.history = History()
        self.numbering = Numbering()
        self.seen: dict[str, str] = {}  # the keys of the tables told, and of their parts, by digest
        self.dates: dict[str, int] = {}
        self.misfits: dict[str, dict[str, list[int]]] = {}  # the traffic of closed rounds that looked wrong, by round
        self.failures: dict[str, int] = {}

    @classmethod
    def of_log(cls, design: Design, bar: float, events: Sequence[Event], *, excess: bool = True) -> "Ledger":
        """Fold a whole log, without retracted data."""
        ledger = cls(design, bar)
        late: dict[int, list[tuple[int, Event]]] = {}
        timely = []
        current = 0
        for number, event in standing(events):
            if event.kind == "tell" and not excess and "excess" in event.data:
                unasked = set(event.data["excess"])
                event = event._replace(data={"groups": [g for g in event.data["groups"] if g[0] not in unasked]})
            if event.kind in ("round", "close"):
                current = event.round if event.kind == "round" else 0
            if event.kind == "tell" and event.round != current and ledger.run.controlled:
                late.setdefault(event.round, []).append((number, event))
            else:
                timely.append((number, event))
        for number, event in timely:
            if event.kind in ("round", "close"):
                for late_number, late_event in late.pop(ledger.run.round, []):
                    ledger._fold(late_number, late_event)
            ledger._fold(number, event)
        for event in events:
            ledger.corrections.follow(event)
        ledger.events = len(events)
        return ledger

    def is_open(self, round_number: int) -> bool:
        return self.open and round_number == self.run.round

    def needs_whole_log(self, event: Event) -> bool:
        """Whether the event takes data back, or changes a closed round's comparison with the control."""
        late = event.kind == "tell" and not self.is_open(event.round)
        return event.kind == "retract" or (late and self.run.controlled)

    def apply(self, number: int, event: Event) -> None:
        """Follow an event that was recorded earlier. What it says was decided stands, whatever the data now say."""
        self._fold(number, event)
        self.corrections.follow(event)

    def _fold(self, number: int, event: Event) -> None:
        data, run = event.data, self.run
        if event.kind == "tell":
            if self.is_open(event.round):
                self.observe(data["groups"])
            else:
                self._observe_late(data["groups"], event.round)
            if len(data) > 1:
                self._remember(number, event)
        elif event.kind == "round":
            self.close()
            run.finished = run.hopeless = False
            if run.spent < run.budget:
                self.issue()
            if not self.open or self.asks() != [tuple(ask) for ask in data["asks"]]:
                self._impose(data["asks"])
            run.round, run.last = event.round, data["last"]
        elif event.kind == "close":
            self.close()
            run.finished, run.hopeless = data["finished"], data["hopeless"]
        elif event.kind == "drop":
            self._drop(self.rows[data["arm"]])
        elif event.kind == "failure":
            self.failures[data["arm"]] = self.failures.get(data["arm"], 0) + data["n"]
            if "start" in data:
                self.numbering.take(data["arm"], data["start"], data["n"], scored=False)
        self.events = number

    def _remember(self, number: int, event: Event) -> None:
        data = event.data
        self.seen |= dict.fromkeys(data.get("marks", ()), key_of(number, event))
        if "date" in data:
            self.dates[data["date"]] = event.round
        if "start" in data:
            self.numbering.take(data["groups"][0][0], data["start"], data["groups"][0][1], scored=True)

    def issue(self) -> None:
        open_round(self.run, self.arms)
        self.open = True

    def asks(self) -> list[tuple[str, int]]:
        """The request of the round just issued."""
        return [(self.names[row], self.arms[row].asked) for row in self.listed()]

    def _impose(self, asks: Iterable[Sequence[Any]]) -> None:
        for row in self.listed():
            self.arms[row].asked = 0
        prune(self.run, self.arms)
        for name, n in asks:
            request(self.run, self.arms, self.rows[name], n)
        self.run.owed, self.run.ranked = prune(self.run, self.arms), False
        self.open = True

    def _drop(self, row: int) -> None:
        drop(self.run, self.arms, row)
        if not self.open and self.arms[row].listed:  # between rounds, the list is the rule's survivors
            survivors = [other for other in self.listed() if other != row]
            self.arms[row].listed, self.run.listed = False, len(survivors)
            for place, other in enumerate(survivors):
                self.arms[place].listing = other

    def observe(self, groups: Iterable[Sequence[Any]]) -> None:
        """Count groups in the open round."""
        for group in groups:
            row = self.rows[group[0]]
            arm = self.arms[row]
            if not arm.listed:
                request(self.run, self.arms, row, 0)
            self._count(arm, group)

    def _observe_late(self, groups: Iterable[Sequence[Any]], round_number: int) -> None:
        """Without a control an arm's moments do not depend on rounds, so late data joins them where they stand."""
        run, traffic = self.run, self.misfits.get(str(round_number), {})
        for group in groups:
            arm = self.arms[self.rows[group[0]]]
            open_round_counts = arm.told, run.owed
            self._count(arm, group)
            arm.told, run.owed = open_round_counts
            run.score(run, arm, self.arms[-1])
            traffic.setdefault(group[0], [0, 0])[1] += group[1]
        run.ranked = False

    def _count(self, arm: Arm, group: Sequence[Any]) -> None:
        name, n, mean, m2, m3 = group
        if m3 is None or m2 is None:
            bad_tail = self.sign if name == self.design.control else -self.sign
            n, mean, m2, m3 = self.design.model.complete(summary_of(group), bad_tail)
            self.assumed_skew = True
        observe(self.run, arm, n, self.sign * (mean - self.origin), m2, self.sign * m3)

    def close(self) -> None:
        if self.open:
            run = self.run
            if run.listed > 1 and len(self.misfits) < 10:
                traffic = self.traffic()
                if warnings.misfit(run.round, traffic, closed=True):
                    self.misfits[str(run.round)] = traffic
            close_round(run, self.arms)
            self.open = False
            if run.spent >= self.history.due or run.finished:
                self.history.record(run, self.arms)

    def listed(self) -> list[int]:
        return [self.arms[place].listing for place in range(self.run.listed)]

    def traffic(self) -> dict[str, list[int]]:
        """What the open round asked of each arm and what it got, in the design's order."""
        rows = sorted(self.listed(), key=self.design.places.__getitem__) if self.open else []
        return {self.names[r]: [self.arms[r].asked, self.arms[r].told] for r in rows if not self.arms[r].dropped}

    def owed(self) -> dict[str, int]:
        return {name: asked - told for name, (asked, told) in self.traffic().items() if asked > told}

    def mismatches(self) -> list[str]:
        """Warnings about rounds whose counts do not fit their request."""
        closed = [text for n, traffic in self.misfits.items() for text in warnings.misfit(int(n), traffic, closed=True)]
        if len(closed) > 3:
            closed = [closed[0], f"Sample-ratio mismatch in at least {len(closed) - 1} later rounds too."]
        return closed + warnings.misfit(self.run.round, self.traffic(), closed=False)


def key_of(number: int, event: Event) -> str:
    """The key that retracts a tell. One that was given none goes by its number in the log."""
    return event.key or event.data.get("of") or f"auto:{number}"


def standing(events: Sequence[Event]) -> Iterator[tuple[int, Event]]:
    """The numbered events, without retractions and what they withdrew."""
    retracted = {event.data["key"] for event in events if event.kind == "retract"}
    for number, event in enumerate(events, 1):
        if event.kind != "retract" and not (retracted and event.kind == "tell" and key_of(number, event) in retracted):
            yield number, event


def summary_of(group: Sequence[Any]) -> Summary:
    return Summary(group[1], *(math.nan if moment is None else moment for moment in group[2:]))


def group_of(arm: str, summary: Summary) -> list[Any]:
    return [arm, int(summary.n), *(None if math.isnan(moment) else float(moment) for moment in summary[1:])]
