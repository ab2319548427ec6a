"""What a race shows, certified or not: how far behind the leader can be, and who else may be the best."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from surearm.certificate import race
from surearm.certificate.judgement import Judgement
from surearm.certificate.limits import found_or_endless
from surearm.core.roots import crossing, falls_at
from surearm.stats.intervals import Estimate
from surearm.stats.quantiles import Z95, chance, score_beyond

_MOST_GROWTH = 1e6


class Standings:
    """Figures are in the units of `within`."""

    def __init__(self, judgement: Judgement) -> None:
        self.judgement, self.engine, self.names = judgement, judgement.engine, judgement.design.contenders
        self.run, self.decision, self.claim = self.engine.run, self.engine.decision, self.engine.race.claims[0]
        self.rivals = [j for j in range(self.run.arms) if j != self.run.best and not self.engine.evidence[j].excluded]
        self.needed = max(
            self.run.credible, self.decision.bar if judgement.bar is not None else self.decision.rule_free_bar
        )
        self._level = abs(self.engine.race.rows[self.run.best].mean) if self.decision.relative else 1.0
        self._sd = race.pool(self.engine) / (self._level or 1.0)

    @contextmanager
    def _at(self, within: float, rivals: list[int]) -> Iterator[None]:
        """Meanwhile, these rivals are judged against another `within`. A relative one is part of paired differences."""

        def put(value: float) -> None:
            self.decision.within = value
            if not (self.claim.paired and self.decision.relative):
                self.claim.margin = -value
                return
            for j in rivals:
                race.forget(self.engine, j)
                race.catch_up(self.engine, j)

        stated = self.decision.within
        put(within)
        yield
        put(stated)

    def _search(self, to_spare: Callable[[None, float], float], start: float) -> float:
        """The margin at which nothing is to spare, among those that make sense."""
        if not self.decision.relative:
            most = 1.0 if self.claim.zero_one else math.inf
            return falls_at(to_spare, None, start, self._sd, -most, most)
        ends = (-1.0, math.inf) if self.claim.sign > 0 else (-math.inf, 1.0)
        return found_or_endless(falls_at(to_spare, None, start, min(0.5, self._sd), *ends), self.claim)

    def behind(self) -> float | None:
        """The least `within` at which the leader's evidence would do."""

        def to_spare(_: None, margin: float) -> float:
            with self._at(-margin, self.rivals):
                return race.lead(self.engine)[0] - self.needed

        if to_spare(None, 0.0) > 0:
            return 0.0
        found = -self._search(to_spare, -self.decision.within)
        return found if math.isfinite(found) else None

    def contenders(self) -> tuple[str, ...]:
        """The leader, and the rivals that are shown neither to break a guardrail nor to lose to a leader that keeps
        to them all."""
        level = chance(-max(self.needed, self.decision.selection_bar))
        allowed = race.guardrail_score(self.engine, self.run.best)
        with self._at(0.0, self.rivals):
            scores = {j: min(allowed, race.lead_over(self.engine, j, True)[0]) for j in self.rivals}
        tails = {j: race.tail(self.engine, j, score) for j, score in scores.items()}
        left, risk, most = sorted(self.rivals, key=lambda j: -tails[j]), 0.0, chance(-self.needed)
        if sum(tails.values()) < most:  # as when `behind` is 0
            left = []
        while left and tails[left[-1]] <= level and (risk := risk + tails[left[-1]]) < most:
            left.pop()
        return tuple(self.names[j] for j in (self.run.best, *left))

    def gaps(self) -> dict[str, Estimate]:
        """How far each rival is behind the leader, with the gaps that their evidence leaves open at 95%."""
        found = {}
        for j in self.rivals:
            gap, shared = race.gap_to(self.engine, j)
            if shared:
                gap /= (abs(self.engine.race.rows[j].mean) or math.inf) if self.decision.relative else 1.0
                ends = [self._limit(j, z) for z in (Z95, -Z95)]
                found[self.names[j]] = Estimate(gap, min(gap, *ends), max(gap, *ends))
        return found

    def _limit(self, j: int, z: float) -> float:
        def to_spare(_: None, margin: float) -> float:
            with self._at(-margin, [j]):
                return race.lead_over(self.engine, j, True)[0] - z

        pair = race.pair_row(self.engine, j)
        partial, pair.part_of_a_week = pair.part_of_a_week, False  # the gap is about the days that were seen
        found = self._search(to_spare, 0.0)
        pair.part_of_a_week = partial
        return found

    def more_needed(self) -> int | None:
        """Observations of the leader, to get the rivals out of the way: a score grows with the root of its count."""
        scores = {j: race.lead_over(self.engine, j, True)[0] for j in self.rivals}

        def excess(_: None, log_growth: float) -> float:
            risk = sum(race.tail(self.engine, j, score * math.exp(log_growth / 2)) for j, score in scores.items())
            return self.needed - score_beyond(min(0.5, risk or 1e-300))

        if excess(None, 0.0) <= 0:
            return 0
        if excess(None, math.log(_MOST_GROWTH)) > 0:
            return None
        growth = math.expm1(crossing(excess, None, 0.0, math.log(_MOST_GROWTH)))
        return math.ceil(growth * self.engine.arms[self.run.best].count)
