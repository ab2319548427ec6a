"""Means, lifts and their intervals; and the bounds that allow for selection, found by moving the target."""

import copy
import math
from typing import NamedTuple

import numpy as np

from surearm.core.contrast import contrast
from surearm.core.state import Claim, Evidence
from surearm.engine.verdict import discount
from surearm.experiment.verdict import Judgement
from surearm.stats.intervals import Estimate
from surearm.stats.quantiles import Z95, score_beyond, student, student_score

_MOST_FOR_A_LEADER = 3.1  # standard errors: only a few arms can get so much of the budget, however many there are
_FOR_LOOKS = 0.7  # what stopping at the best of many looks adds, about as in Pocock's boundary
_FEW = 10  # successes or failures, under which a rate's variance is Agresti and Caffo's


class Reading(NamedTuple):
    """One arm's figures for one metric. `tested` is the one of them that the target is about."""

    mean: Estimate | float | None = None
    lift: Estimate | None = None
    relative_lift: Estimate | None = None
    tested: Estimate | None = None
    score: float | None = None


class _Gap(NamedTuple):
    """An oriented difference from the control, whose mean is `base`: the variances of both means, and more."""

    gap: float
    base: float
    own: float
    other: float
    covariance: float
    own_df: float
    other_df: float


class Estimator:
    """For one metric of a judged experiment."""

    def __init__(self, judgement: Judgement, metric: int) -> None:
        self.judgement, self.m = judgement, metric
        self.state, self.engine = judgement.state, judgement.engine
        self.question, self.claim = self.state.design.questions[metric], self.engine.claims[metric]
        self.control = self.engine.evidence[self.claim.control]
        self._fitting = self.state.engine.claims[metric].inflation  # what fitting covariates takes from a score
        self.known = self.claim.sigma > 0 and not self.claim.contradicted
        self.rates = self.question.model.binary or self.state.sources.zero_one[metric]

    def _own(self, row: int) -> Evidence:
        return self.engine.evidence[self.claim.first + row]

    def _inflation(self, row: int) -> float:
        """For the order of measurement, which is worked out for the recommended arm."""
        return self.claim.inflation / self._fitting if row == self.engine.run.winner else 1.0

    def _widening(self, row: int) -> float:
        return math.sqrt(self._inflation(row) * self._fitting)

    def _variance(self, own: Evidence) -> float:
        if self.rates and not self.question.paired:
            successes = abs(own.mean * self.claim.sign + self.claim.origin) * own.count
            if min(successes, own.count - successes) < _FEW:
                rate = (successes + 1) / (own.count + 2)
                return rate * (1 - rate)
        return self.claim.sigma**2 if self.known else own.m2 / own.df if own.df else 0.0

    def _quantile(self, df: float) -> float:
        return Z95 if self.known or not df >= 1 else student(df)

    def _mean(self, row: int) -> Estimate | float | None:
        own, claim = self._own(row), self.claim
        n, mean, variance, df = own.count, claim.origin + claim.sign * own.mean + 0.0, self._variance(own), own.df
        if self.question.paired:
            values = [each[self.m] for each in self.state.grades.values.get(self.state.names[row], {}).values()]
            n, df = len(values), len(values) - 1
            mean, variance = float(np.mean(values or 0.0)), float(np.var(values, ddof=1)) if df > 0 else 0.0
        if not n:
            return None
        if self.rates:
            mean = round(mean * n) / n
            return Estimate.of_rate(mean, max(1, round(n / self._inflation(row))))
        return _around(mean, self._quantile(df) * math.sqrt(variance * self._inflation(row) / n)) if variance else mean

    def _gap(self, row: int) -> _Gap | None:
        own, scale = self._own(row), self._inflation(row)
        if self.claim.within_rounds and own.weight:
            mine, other = self._variance(own) * own.arm_noise, self._variance(self.control) * own.control_noise
            variances = scale * mine / own.weight**2, scale * other / own.weight**2
            return _Gap(
                own.gap_sum / own.weight, own.control_sum / own.weight, *variances, 0.0, own.df, self.control.df
            )
        if self.question.paired and own.count and row != self.engine.run.arms:
            graded, theirs = (self.state.grades.values[self.state.names[each]] for each in (row, -1))
            pairs = self.claim.sign * np.array(
                [(v[self.m], theirs[i][self.m]) for i, v in graded.items() if i in theirs]
            )
            (a, both), (_, c) = np.cov(pairs.T) / len(pairs) if len(pairs) > 1 else np.zeros((2, 2))
            gap, base = float((pairs[:, 0] - pairs[:, 1]).mean()), float(pairs[:, 1].mean())
            return _Gap(gap, base, float(a), float(c), float(both), len(pairs) - 1, 0)
        return None

    def _reach(self, found: _Gap, own: float, other: float, covariance: float) -> float:
        """Welch's interval, or for pairs Student's."""
        variance, df = max(0.0, own + other - 2 * covariance), found.own_df
        if found.own_df and found.other_df and variance:
            df = variance**2 / (own**2 / found.own_df + other**2 / found.other_df)
        return self._quantile(df) * math.sqrt(variance)

    def _lifts(self, row: int) -> tuple[Estimate | None, Estimate | None]:
        found = self._gap(row)
        if found is None:
            return None, None
        gap, base, own, other, covariance, *_ = found
        lift = _around(gap, self._reach(found, own, other, covariance))
        if self.rates:
            lift = Estimate(gap, max(-1.0, lift.low), min(1.0, lift.high))
        if not base:
            return lift, None
        ratio = 1 + gap / base
        reach = self._reach(found, own, ratio**2 * other, ratio * covariance) / abs(base)
        if ratio <= 0 or reach > 20 * ratio:
            return lift, _around(gap / abs(base), reach)
        ends = (math.copysign(1, base) * (ratio * math.exp(side * reach / ratio) - 1) for side in (-1, 1))
        return lift, Estimate(gap / abs(base), *sorted(ends))  # by the delta method on the ratio's logarithm

    def reading(self, row: int) -> Reading:
        """The plain 95% intervals and the score, kept from contradicting each other about the target."""
        question, own, mean = self.question, self._own(row), self._mean(row)
        lift, relative = self._lifts(row)
        if not own.size or row == self.engine.run.arms:
            return Reading(mean, lift, relative)
        score = own.score / self._widening(row)
        tested = (relative if question.relative else lift) if question.controlled else mean
        if isinstance(tested, float):
            tested = Estimate(tested, tested, tested)
        if tested is None:
            return Reading(mean, lift, relative, None, score)
        side = 1 if question.controlled else question.sign
        inside = tested.low < question.target < tested.high
        if inside and abs(score) > Z95 and (score < 0 or self.claim.contradicted) and not self.question.model.binary:
            reach = (tested.high - tested.low) / 2 / self._quantile(own.df)
            plain = student_score(side * (tested.value - question.target) / reach, max(1, own.df))
            score = max(-Z95, min(Z95, plain))
        elif inside == (abs(score) > Z95) or tested.low == tested.high:
            ends = [self.limit(row, side * z) for z in (Z95, -Z95)]
            tested = Estimate(tested.value, min(tested.value, ends[0]), max(tested.value, ends[1]))
            known = math.isfinite(tested.low) and math.isfinite(tested.high)
            if not question.controlled:
                mean = tested if known else tested.value
            elif question.relative:
                relative = tested
            else:
                lift = tested
        return Reading(mean, lift, relative, tested, score)

    def plain_score(self, row: int) -> float:
        """The score that the arm's own mean and spread would give, with no caution."""
        own = self._own(row)
        distance, size = contrast(self.claim, own, self.control)
        variance = max(own.m2 / own.df, self.control.m2 / max(1, self.control.df) if self.claim.within_rounds else 0.0)
        return distance * math.sqrt(size / variance) if variance else math.copysign(math.inf, distance)

    def _score_at(self, claim: Claim, own: Evidence, margin: float) -> float:
        claim.margin = margin
        claim.score(claim, own, self.control)
        return own.score

    def limit(self, row: int, z: float) -> float:
        """The target against which the arm would have the score `z`, in the units of the design's own target."""
        claim, own, question = copy.deepcopy(self.claim), copy.copy(self._own(row)), self.question
        if claim.calibrated:
            claim.prior_sum = min(0.0, claim.prior_sum)
        if claim.contradicted:
            claim.sigma = max(claim.sigma, math.sqrt(self._variance(own)), math.sqrt(self._variance(self.control)))
        wanted, start = z * self._widening(row), claim.margin
        least, most = -math.inf, math.inf
        if claim.relative:  # the control's factor stays positive
            least, most = (-1, math.inf) if self.control.mean >= 0 else (-math.inf, 1)
        elif question.model.binary:
            least, most = (-1, 1) if claim.within_rounds else (-claim.rate, 1 - claim.rate)
        way = 1 if self._score_at(claim, own, start) > wanted else -1
        gap = own.gap_sum / own.weight if claim.within_rounds else own.mean
        step = 1e-3 if claim.relative else 1e-3 * (abs(gap - start) + math.sqrt(self._variance(own)) or 1.0)
        near, edge = start, most if way > 0 else least
        for _ in range(24):
            far = near + way * min(step, abs(edge - near) / 2)
            if way * (self._score_at(claim, own, far) - wanted) <= 0:
                break
            near, step = far, 4 * step
        else:
            near = far = edge
        for _ in range(40 if near != far else 0):
            middle = (near + far) / 2
            near, far = (middle, far) if way * (self._score_at(claim, own, middle) - wanted) > 0 else (near, middle)
        margin = (near + far) / 2
        if question.paired and question.relative:
            return question.target + margin / (abs(self.control.mean) or 1e-300)
        return margin if question.controlled else claim.origin + claim.sign * margin

    def needed(self) -> float:
        """The score that the recommended arm needs for a certificate, as far as is known."""
        run = self.engine.run
        arm, bar = self.engine.arms[run.winner], self.judgement.bar
        if bar is None:
            return max(run.credible, self._selection()) if self.state.design.false_rate else run.credible
        return max(run.credible, bar / discount(self.engine, self.m, arm, arm.size))

    def _selection(self) -> float:
        """Sidak's bound on the largest of so many chance scores."""
        return score_beyond(1 - 0.95 ** (1 / self.engine.run.arms))

    def bound(self) -> float | None:
        """What the recommended arm is at least as good as, but for one experiment in twenty.

        It gives up what selection among the arms and the looks can add to a score. Without a certificate that is at
        least what one needs; with one, at most half of what the score has to spare. So the two never disagree.
        """
        run, arms, rate = self.engine.run, self.engine.arms, self.state.design.false_rate
        sure = bool(self.judgement.passed) and (rate or 1) <= 0.05
        z = self._selection() + _FOR_LOOKS * run.stop_early
        if 4 * arms[run.winner].count > sum(arm.count for arm in arms[:-1]):
            z = min(z, _MOST_FOR_A_LEADER)
        if sure:
            z = min(z, (min(z, self.needed()) + self.claim.judged) / 2)
        elif self.judgement.bar:
            z = max(z, self.needed())
        found = self.limit(run.winner, z)
        if sure:  # a hopeful prior or a contradicted sigma is allowed for more roughly here
            target, side = self.question.target, 1 if self.question.controlled else self.question.sign
            found = found if side * (found - target) > 0 else math.nextafter(target, side * math.inf)
        return found if math.isfinite(found) else None

    def more_needed(self, row: int) -> float | None:
        """About how many more observations of the arm would earn a certificate, if they were like those so far."""
        own, claim, needed = self._own(row), copy.deepcopy(self.claim), self.needed() * self._widening(row)

        def score(times: float) -> float:
            grown = [_times(each, times) for each in (own, self.control)]
            claim.score(claim, *grown)
            return grown[0].score

        if own.effect <= 0 or score(1e6) < needed:
            return None
        low, high = 1.0, 1e6
        for _ in range(20):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if score(middle) < needed else (low, middle)
        return (high - 1) * own.count


def _times(own: Evidence, times: float) -> Evidence:
    grown = copy.copy(own)
    for name in (
        "count",
        "m2",
        "m3",
        "df",
        "weight",
        "gap_sum",
        "control_sum",
        "arm_noise",
        "control_noise",
        "arm_skew",
        "control_skew",
    ):
        setattr(grown, name, getattr(own, name) * times)
    return grown


def _around(value: float, reach: float) -> Estimate:
    return Estimate(value, value - reach, value + reach)
