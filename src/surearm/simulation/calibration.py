"""The bar: the evidence that a design exceeds in at most `false_rate` of experiments with every arm at the target."""

import math
from collections.abc import Hashable
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from surearm.certificate.bars import fixed_split_bar
from surearm.certificate.goals import goal_of
from surearm.certificate.goals.base import NullWorld
from surearm.certificate.traffic import Traffic
from surearm.design import Design
from surearm.engine.joining import reserved_bar
from surearm.engine.start import new_claims
from surearm.simulation.jobs import Job, run_job
from surearm.simulation.user_code import fingerprint
from surearm.simulation.worlds import assumed_world

_OWN_STREAM = 1 << 63  # no seed that a user can give has this bit, so no simulation shares the calibration's draws
_SCREENED = 40  # expected exceedances, from which a world that has under half as many is plainly not the worst
_bars: dict[Hashable, float] = {}


def forget_bars() -> None:
    _bars.clear()


def calibration_reps(design: Design) -> int:
    """Enough to know the rate to a 45th of itself where runs are cheap, a 22nd to 1,000 arms, and a tenth beyond."""
    assert design.false_rate is not None
    arms = len(design.arms)
    affordable = 2_000 * math.sqrt(32 / arms) / design.allocation.cost / (4 if design.rivalry else 1)
    exceedances = max(100, min(2_000, max(500, affordable), 500_000 // arms))
    return max(2_000, math.ceil(exceedances / design.false_rate))


class Null:
    """A design's runs with no good arm. The first runs are always the same, so a rough bar is refined at no loss.

    traffic: the rounds as they happened, where that is not as they were asked for.
    """

    def __init__(
        self,
        design: Design,
        traffic: Traffic | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> None:
        self.rate, self.reps = design.false_rate or 0.0, calibration_reps(design)
        self._traffic, self._spread = traffic, (workers, executor)
        self._worlds = goal_of(design).null_worlds(design)
        self._runs: dict[Design, NDArray[np.float64]] = {}
        self._exact = self._for_the_plan(design) if design.fixed_split else None
        if design.max_arms:
            self._exact = reserved_bar(design)

    def _job(self, null: NullWorld) -> Job:
        world = replace(assumed_world(*null), slack=1 / 32)
        return Job(null.design, world, None, null.design.seed | _OWN_STREAM, traffic=self._traffic)

    def _for_the_plan(self, design: Design) -> float:
        """One run gives the counts. The control's noise is not counted on, as its spread is not known in advance."""
        claims, (_, counts) = new_claims(design), run_job(self._job(self._worlds[0]), 1, 1)
        arms = counts[: len(design.contenders)]
        sizes = [arms * counts[-1] / np.maximum(1, arms + counts[-1]) if c.within_rounds else arms for c in claims]
        return fixed_split_bar(design, claims, sizes, [0 * arms] * len(claims))

    def _evidence(self, null: NullWorld, reps: int) -> NDArray[np.float64]:
        known = self._runs.get(null.design, np.empty(0))
        if len(known) < reps:
            outcomes, _ = run_job(self._job(null), reps - len(known), *self._spread, "Calibrating", len(known))
            known = self._runs[null.design] = np.concatenate([known, outcomes["evidence"]])
        return known[:reps]

    def _exceeded(self, allowed: int, reps: int) -> float:
        """The evidence that so many of the first runs exceed, for the claim where it is highest."""
        if self._exact is not None:
            return self._exact
        highest, allowed = 0.0, max(0, min(reps - 1, allowed))
        few = min(reps, math.ceil(_SCREENED / self.rate))
        for null in self._worlds:
            rule = null.design.allocation
            key = null.design, self._traffic, allowed, reps, fingerprint(rule.index), fingerprint(rule.allocate)
            if (bar := _bars.get(key)) is None:
                if null is not self._worlds[0] and np.mean(self._evidence(null, few) > highest) < self.rate / 2:
                    continue
                if len(_bars) > 256:
                    forget_bars()
                bar = _bars[key] = float(np.sort(self._evidence(null, reps))[-1 - allowed])
            highest = max(highest, bar)
        return highest

    def _allowed(self, reps: int) -> float:
        """A standard error to the safe side."""
        return self.rate * reps - math.sqrt(self.rate * reps * (1 - self.rate))

    def bar(self, reps: int | None = None) -> float:
        return self._exceeded(int(self._allowed(reps or self.reps)), reps or self.reps)

    def estimate(self, reps: int, errors: float = 0.0) -> float:
        """What `bar()` will be, judged from its first runs, plus so many standard errors of that judgement."""
        if reps >= self.reps:
            return self.bar()
        expected = self._allowed(self.reps) * reps / self.reps
        return self._exceeded(int(expected - errors * math.sqrt(expected * (1 - reps / self.reps))), reps)

    def share_over(self, bar: float, reps: int) -> float:
        """How often a certificate is issued against this bar."""
        return max(float(np.mean(self._evidence(null, reps) > bar)) for null in self._worlds)


def calibrate(
    design: Design,
    *,
    traffic: Traffic | None = None,
    reps: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> float:
    """Return the bar, which is 0 where posterior success is rare enough by itself, or nothing is calibrated."""
    return 0.0 if design.false_rate is None else Null(design, traffic, workers, executor).bar(reps)
