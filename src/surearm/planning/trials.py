"""The chance of a true certificate at one value of whatever is sought, and the bars that it is held against."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from surearm.design import Design
from surearm.simulation.api import USUAL_REPS, affordable_reps, simulate_world
from surearm.simulation.calibration import Null, calibration_reps
from surearm.simulation.results import Simulation
from surearm.simulation.worlds import World
from surearm.stats.intervals import Estimate
from surearm.stats.quantiles import score_beyond

NEAR = 1.5  # a bar serves designs whose budget and arms are within this factor of its own
_CLOSE = 1.15  # and is refined for those within this one
_FEW_ARMS = 10  # up to here a full calibration takes about a tenth of a second


class Care(NamedTuple):
    """A search ends at this standard error, as a fraction of the answer, or after so many times `reps` runs."""

    error: float
    runs: float


CHOSEN, RIVAL, BEHIND = Care(0.01, 2.0), Care(0.013, 1.0), Care(0.02, 0.25)


class Bar(NamedTuple):
    design: Design
    reps: int
    value: float

    @property
    def error(self) -> float:
        """The standard error: in the tail, the density of the evidence is about its value times the rate."""
        rate = self.design.false_rate
        return 1 / (max(2.5, self.value) * math.sqrt(rate * self.reps)) if rate else 0.0


@dataclass(frozen=True)
class Work:
    """What all the searches of one plan share."""

    success: float
    reps: int | None
    seed: int
    workers: int | None
    executor: Executor | None
    bars: dict[Design, Bar] = field(default_factory=dict)
    nulls: dict[Design, Null] = field(default_factory=dict)

    def reps_for(self, design: Design) -> int:
        """Fewer with many arms, and more where failures or successes are rare."""
        return self.reps or affordable_reps(design, max(500, math.ceil(50 / self.rarer)))

    @property
    def rarer(self) -> float:
        return min(self.success, 1 - self.success)

    def bar(self, design: Design, reps: float = 0, reach: float = NEAR) -> Bar:
        """The best bar at hand within a factor `reach` of the design, refined or made anew to rest on `reps` runs."""
        if design.false_rate is None:
            return Bar(design, 0, 0.0)
        reps = math.ceil(min(calibration_reps(design), max(reps, 10 / design.false_rate)))
        if known := [bar for bar in self.bars.values() if bar.reps >= reps and _near(design, bar.design, reach)]:
            return max(known, key=lambda bar: bar.reps)
        close = [bar for bar in self.bars.values() if _near(design, bar.design, min(reach, _CLOSE))]
        design = max(close, key=lambda bar: bar.reps).design if close else design
        self.bars[design] = Bar(design, reps, self.null(design).estimate(reps))
        return self.bars[design]

    def null(self, design: Design) -> Null:
        if design not in self.nulls:
            self.nulls[design] = Null(design, None, self.workers, self.executor)
        return self.nulls[design]


class Meter:
    """One progress bar for many answers."""

    def __init__(self, advance: Callable[[float], object]) -> None:
        self._advance, self._left = advance, 1.0

    def add(self, share: float) -> None:
        step = min(share, self._left / 2)
        self._left -= step
        self._advance(step)

    def next_answer(self) -> None:
        self._advance(self._left * (1 - 1e-9))
        self._left = 1.0


@dataclass(frozen=True)
class Effort:
    """How hard to look for one rule's answer: hardest for the design's `chosen` rule. `best` is the best so far."""

    work: Work
    meter: Meter
    chosen: bool = True
    best: float | None = None


class Sample(NamedTuple):
    at: float
    simulation: Simulation

    def hits(self, bar: float) -> int:
        """True certificates against another bar. A run that may stop early knows only the bar that it ran against."""
        runs, bar = self.simulation.outcomes, self.simulation.bar if self.simulation.design.stop_early else bar
        return int((runs["good"] & (runs["evidence"] > bar)).sum())


class Measure(NamedTuple):
    chance: Estimate
    spend: float
    reps: int
    distinct: float  # how many values the evidence takes; infinite where too few runs repeat one to tell


class Trials:
    """Simulations along one search. `case` gives the design and the world at a value."""

    def __init__(self, case: Callable[[float], tuple[Design, World]], effort: Effort) -> None:
        self.case, self.effort, self.work = cache(case), effort, effort.work
        self.probes: dict[float, Estimate] = {}
        self._samples: list[Sample] = []
        self._exact: dict[float, Measure] = {}
        self._seeds = np.random.default_rng(self.work.seed)

    def reps(self, value: float) -> int:
        return self.work.reps_for(self.case(value)[0])

    def thorough(self, value: float) -> bool:
        """Whether the answer is checked against its very own bar: where `reps` asks for it, or that costs little."""
        return self.effort.chosen and (self.work.reps is not None or len(self.case(value)[0].arms) <= _FEW_ARMS)

    def care(self, value: float, behind: bool) -> Care:
        """With `runs` as a count. Uniform sampling is the yardstick, and cheap, so it is never left rough."""
        design = self.case(value)[0]
        behind = behind and design.rule != "uniform" and len(design.arms) > _FEW_ARMS
        error, runs = CHOSEN if self.effort.chosen else BEHIND if behind else RIVAL
        more = max(1.0, self.reps(value) / USUAL_REPS) if self.work.reps else 1.0
        more *= 2 if self.thorough(value) else 1
        return Care(error / math.sqrt(more), max(runs * self.reps(value) * min(2, more), 30 / self.work.rarer))

    def bar(self, value: float, reps: float = 0, reach: float = NEAR) -> Bar:
        return self.work.bar(self.case(value)[0], reps, reach)

    def _simulate(self, value: float, reps: float, seed: int, bar: Bar) -> Simulation:
        work, reps = self.work, math.ceil(reps)
        simulation = simulate_world(*self.case(value), reps, seed, work.workers, work.executor, bar=bar.value)
        self.effort.meter.add(reps / self.reps(value) / 2)
        return simulation

    def sample(self, value: float, reps: float, bar: Bar) -> Sample:
        """Simulate on draws of its own."""
        self._samples.append(Sample(value, self._simulate(value, reps, int(self._seeds.integers(2**63)), bar)))
        return self._samples[-1]

    def near(self, value: float, reach: float, bar: Bar) -> list[Sample]:
        """The samples that can be held against a bar, within `reach` of a value on the log scale."""
        design = self.case(value)[0]
        return [
            sample
            for sample in self._samples
            if abs(math.log(sample.at / value)) <= reach
            and round_robin(sample.simulation.design) == round_robin(design)
            and (not design.stop_early or abs(sample.simulation.bar - bar.value) <= 3 * bar.error)
        ]

    def sketch(self, value: float) -> Estimate:
        """A point of the curve. All points share their draws, so that it is smooth."""
        reps = self.reps(value) // (10 if self.thorough(value) else 25 if self.effort.chosen else 50)
        return self._simulate(value, max(100, reps), self.work.seed, self.bar(value, reps, 4.5)).certified_true

    def exact(self, value: float) -> Measure:
        """What `simulate` gives."""
        if value not in self._exact:
            bar = self.bar(value, math.inf, 1)
            sample = Sample(value, self._simulate(value, self.reps(value), self.work.seed, bar))
            self._exact[value] = _measure(sample.simulation.design, [sample], bar)
        return self._exact[value]

    def measure(self, value: float, reach: float = 0.0, bar_reps: float = 0, share: float = 1 / 4) -> Measure:
        """The chance from the runs within `reach` of a value, topped up to this share of what a search may take."""
        if self.thorough(value):
            return self.exact(value)
        bar, least = self.bar(value, bar_reps), self.care(value, behind=True).runs * share
        if (missing := least - runs_in(self.near(value, reach, bar))) > 0:
            self.sample(value, missing, bar)
        return _measure(self.case(value)[0], self.near(value, reach, bar), bar)


def _measure(design: Design, samples: list[Sample], bar: Bar) -> Measure:
    runs, reps = [sample.simulation for sample in samples], runs_in(samples)
    used = np.average([each.mean_spend / each.design.required_budget for each in runs], weights=[e.reps for e in runs])
    evidence = max(runs, key=lambda each: each.reps).outcomes["evidence"]
    distinct = len(np.unique(evidence))
    return Measure(
        Estimate.of_rate(sum(sample.hits(bar.value) for sample in samples) / reps, reps),
        float(used * design.required_budget),
        reps,
        distinct if 5 * distinct < np.count_nonzero(evidence) else math.inf,
    )


def normal_score(samples: list[Sample], bar: float, fewer: int = 0) -> float:
    """The chance against a bar, as a normal score, with so many `fewer` successes."""
    hits = max(0, sum(sample.hits(bar) for sample in samples) - fewer)
    return -score_beyond((hits + 0.5) / (runs_in(samples) + 1))


def runs_in(samples: list[Sample]) -> int:
    return sum(sample.simulation.reps for sample in samples)


def sensitivity(samples: list[Sample], bar: Bar) -> float:
    """How far the chance falls, as a normal score, when the bar rises by 1. Often the bar is hardly what decides."""
    if bar.design.stop_early:
        return 1.0
    level, step = max(bar.value, score_beyond(bar.design.delta)), 0.4
    fall = normal_score(samples, level - step / 2) - normal_score(samples, level + step, fewer=1)
    return fall / (step * (1.5 if bar.value else 1))


def round_robin(design: Design) -> bool:
    return design.required_budget < design.least_budget


def _near(one: Design, other: Design, reach: float) -> bool:
    kinds = [(each.rule, each.delta, round_robin(each)) for each in (one, other)]
    sizes = [(each.required_budget, len(each.arms), each.item_count or 1) for each in (one, other)]
    reach = reach if one.items is None else reach**0.4  # the bar climbs as arms run out of items
    return kinds[0] == kinds[1] and all(1 / reach <= a / b <= reach for a, b in zip(*sizes, strict=True))
