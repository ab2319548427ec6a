"""The first value along a stretch at which the chance reaches the goal.

Cheap trials bracket it, and a line through neighbouring trials places it, with runs added until it is precise enough.
Where the runs at that place disagree with the line, as at a step, bisection decides. Where outcomes are so coarse that
the chance has teeth, exact trials do.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from surearm.planning.trials import Bar, Measure, Sample, Trials, normal_score, runs_in, sensitivity
from surearm.stats.intervals import Estimate
from surearm.stats.quantiles import Z95

_NORMAL = NormalDist()
_STRIDE = math.log(4)
_BAR_SHARE = 0.35  # of an answer's variance, what the bar may add
_RESOLUTION = 0.01
_COARSE = 100  # fewer distinct values of the evidence than this make teeth that matter


@dataclass(frozen=True)
class Stretch:
    """Values from the most wanted to the least, over which the chance broadly rises. A place is a signed logarithm."""

    first: float
    last: float
    whole: bool = True
    toothed: bool = False

    @property
    def _sign(self) -> int:
        return 1 if self.last >= self.first else -1

    def place(self, value: float) -> float:
        return self._sign * math.log(value)

    def value(self, place: float) -> float:
        if not self.place(self.first) < place < self.place(self.last):
            return self.first if place <= self.place(self.first) else self.last
        return round(math.exp(self._sign * place)) if self.whole else math.exp(self._sign * place)

    def moved(self, value: float, step: float) -> float:
        """Move by a step, and by at least one where values are whole."""
        place = self.place(value) + step
        if self.whole and self.value(place) == value:
            place = self.place(max(0.5, value + self._sign * math.copysign(1, step)))
        return self.value(place)

    def first_from(self, place: float) -> float:
        """The first value that is not before a place."""
        value = self.value(place)
        return self.moved(value, 1e-12) if self.whole and self.place(value) < place - 1e-12 else value

    def between(self, one: float, other: float, resolution: float) -> float | None:
        """The middle, or None if the two are as close as is needed."""
        middle = self.value((self.place(one) + self.place(other)) / 2)
        return None if middle in (one, other) or abs(math.log(one / other)) <= resolution else middle


class Found(NamedTuple):
    value: float
    low: float
    high: float
    measure: Measure


def search(trials: Trials, stretch: Stretch, start: float | None = None) -> Found | None:
    """`start` is a guess; by default, the best answer of the other rules."""
    start = start or trials.effort.best or stretch.first
    rough = _bracket(trials, stretch, stretch.value(stretch.place(start)))
    if rough is None:
        return None
    if rough == stretch.first and (there := trials.measure(rough)).chance.low >= trials.work.success:
        return Found(rough, rough, rough, there)
    fitted = _fit(trials, stretch, rough)
    if fitted is None:
        return None
    (place, error), value = fitted, stretch.first_from(fitted[0])
    bar_reps, there = trials.bar(value).reps, trials.measure(value, min(0.05, 2 * error))
    if stretch.toothed and there.distinct < _COARSE:
        found = _confirm(trials, stretch, value, trials.exact(value), trials.exact)
        found = found and _first_tooth(trials, stretch, found[0])
    else:
        found = _confirm(trials, stretch, value, there, lambda each: trials.measure(each, 0, bar_reps))
    if found is None:
        return None
    place = place if found[0] == value else stretch.place(found[0])
    low, high = sorted(stretch.first_from(place + side * Z95 * error) for side in (-1, 1))
    return Found(found[0], low, high, found[1])


def _probe(trials: Trials, value: float, reach: float) -> Estimate:
    """The chance, from a few runs where it is plainly off the goal."""
    goal, bar = trials.work.success, trials.bar(value, reach=reach)
    hits = reps = 0
    few = math.ceil(4 / trials.work.rarer)
    for more in (few, 3 * few):
        hits, reps = hits + trials.sample(value, more, bar).hits(bar.value), reps + more
        chance = trials.probes[value] = Estimate.of_rate(hits / reps, reps)
        if not chance.low <= goal <= chance.high:
            break
    return chance


def _bracket(trials: Trials, stretch: Stretch, value: float) -> float | None:
    """Stride from a value until the goal is crossed, then bisect until the chance cannot be told from it cheaply."""
    goal = trials.work.success
    short: float | None = None
    enough: float | None = None
    while True:
        chance = _probe(trials, value, 1 if value == stretch.last else 4 if short and enough else 20)
        if chance.low <= goal <= chance.high:
            return value
        short, enough = (value, enough) if chance.value < goal else (short, value)
        if short and enough:
            following = stretch.between(short, enough, 0.1)
        elif short:
            following = stretch.moved(value, _STRIDE * (1.5 if chance.value < goal / 5 else 1))
        else:
            following = stretch.moved(value, -_STRIDE)
        if following is None or following == value:
            return enough
        value = following


class _Line(NamedTuple):
    """The chance as a normal score, less the goal's, against the place."""

    centre: float
    level: float
    slope: float
    weight: float
    leverage: float

    @classmethod
    def through(cls, samples: list[Sample], bar: Bar, stretch: Stretch, goal: float) -> _Line:
        points = []
        for at in dict.fromkeys(sample.at for sample in samples):
            there = [sample for sample in samples if sample.at == at]
            score = normal_score(there, bar.value)
            weight = runs_in(there) * _NORMAL.pdf(score) ** 2 / (_NORMAL.cdf(score) * _NORMAL.cdf(-score))
            points.append((stretch.place(at), score - _NORMAL.inv_cdf(goal), weight))
        places, scores, weights = np.array(points).T
        centre, level = np.average(places, weights=weights), np.average(scores, weights=weights)
        leverage = max(1e-12, weights @ (places - centre) ** 2)
        return cls(centre, level, weights @ ((places - centre) * (scores - level)) / leverage, weights.sum(), leverage)

    @property
    def steepness(self) -> float:
        """The slope, in its own standard errors."""
        return self.slope * math.sqrt(self.leverage)

    @property
    def root(self) -> float:
        return self.centre - self.level / self.slope

    @property
    def noise(self) -> float:
        """The standard error of the root."""
        return math.sqrt(1 / self.weight + (self.root - self.centre) ** 2 / self.leverage) / self.slope


def _fit(trials: Trials, stretch: Stretch, value: float) -> tuple[float, float] | None:
    """Return the place where a local line crosses the goal, with its standard error.

    Runs go either side of the value until the slope is known, and then to the value itself, where no bend misleads.
    """
    goal, best = trials.work.success, trials.effort.best
    care = trials.care(value, behind=True)
    width, error, sides, spent = 0.3, math.inf, True, 0.0
    batch = least = min(care.runs / 3, 60 / trials.work.rarer)
    bar_reps = care.runs / 2 if trials.case(value)[0].stop_early else 0.0
    for _ in range(16):
        window = sorted({stretch.moved(value, -width), value, stretch.moved(value, width)}, key=stretch.place)
        if len(window) == 1:
            return stretch.place(value), 0.0
        bar, spent = trials.bar(value, bar_reps), spent + batch
        for each in window if sides else [value]:
            trials.sample(each, batch / (len(window) if sides else 1), bar)
        here = stretch.place(value)
        reach = max(abs(stretch.place(each) - here) for each in window)
        samples = trials.near(value, max(0.35, 1.5 * reach), bar)
        line = _Line.through(samples, bar, stretch, goal)
        if line.steepness < 3:  # too flat to trust: look wider, and move if the level says which way
            off = line.level * math.sqrt(line.weight)
            if off < -3 and value == stretch.last:
                return None
            width, error, sides = min(1.6 * width, 2 * _STRIDE), math.inf, True
            value = stretch.moved(value, -math.copysign(width, off)) if abs(off) > 3 else value
            continue
        care = trials.care(value, behind=best is not None and line.root - 3 * line.noise > stretch.place(best))
        runs = runs_in(samples)
        aim = max(care.error, line.noise * math.sqrt(min(1, runs / care.runs)))
        pull = sensitivity(samples, bar) / line.slope  # how far the root moves with the bar
        if (needed := min(care.runs, bar.reps * (pull * bar.error / aim) ** 2 / _BAR_SHARE)) > 2 * bar.reps:
            bar = trials.bar(value, bar_reps := needed)
            if (moved := _Line.through(samples, bar, stretch, goal)).steepness > 0:
                line = moved
        error = math.hypot(line.noise, pull * bar.error)
        before, value = value, stretch.value(min(here + 3 * reach, max(here - 3 * reach, line.root)))
        if value == before == stretch.last and line.root > here + 3 * error:
            return None
        close = abs(line.root - here) <= reach / 2
        wanted = runs * (line.noise**2 / max(care.error**2 - (pull * bar.error) ** 2, care.error**2 / 2) - 1)
        wanted = min(wanted, care.runs - spent)
        pinned = value == before and value in (stretch.first, stretch.last) and abs(line.root - here) > 3 * error
        if pinned or (close and wanted < runs / 10):
            return stretch.place(value) if pinned else line.root, error
        width, sides = min(_STRIDE, max(0.1, 0.25 / line.slope)), not close or line.steepness < 5
        batch = max(least, min(wanted, runs * (1 if sides else 2.5)))
    return stretch.place(value), error


def _confirm(
    trials: Trials, stretch: Stretch, value: float, there: Measure, measure: Callable[[float], Measure]
) -> tuple[float, Measure] | None:
    """Keep a value whose chance agrees with the goal. Otherwise step across the goal, then bisect."""
    goal, step = trials.work.success, 2 * _RESOLUTION
    short: float | None = None
    enough: tuple[float, Measure] | None = None
    while True:
        chance = there.chance.value
        agrees = abs(chance - goal) <= 3 * math.sqrt(goal * (1 - goal) / there.reps)
        if agrees and (chance >= goal or not (enough or (stretch.toothed and there.distinct < _COARSE))):
            return value, there
        short, enough = (short, (value, there)) if chance >= goal else (value, enough)
        if short is not None and enough is not None:
            following = stretch.between(short, enough[0], _RESOLUTION)
        else:
            following, step = stretch.moved(value, step if enough is None else -step), 2 * step
        if following is None or following == value:
            return enough
        value, there = following, measure(following)


def _first_tooth(trials: Trials, stretch: Stretch, value: float) -> tuple[float, Measure]:
    """With few possible outcomes the chance zigzags, and a smaller value may reach the goal too."""
    goal, span = trials.work.success, min(0.4, 4 / trials.exact(value).distinct)
    for each in dict.fromkeys(map(stretch.value, stretch.place(value) - np.linspace(span, 0, 24))):
        if each == value:
            break
        reps = max(100, trials.reps(each) // 4)
        likely = trials.sample(each, reps, trials.bar(each, 4 * reps, 1)).simulation.certified_true.high >= goal
        if likely and trials.exact(each).chance.value >= goal:
            return each, trials.exact(each)
    return value, trials.exact(value)
