"""Means and lifts with the textbook's 95% intervals, as other tools give them. No verdict rests on these."""

import math

from surearm.certificate.judgement import Judgement
from surearm.core.contrast import resolution
from surearm.core.state import Evidence
from surearm.stats.intervals import Estimate
from surearm.stats.quantiles import Z95, student

_FEW = 10  # successes or failures, under which a rate's variance is Agresti and Caffo's


class Estimates:
    """For one claim."""

    def __init__(self, judgement: Judgement, m: int) -> None:
        self.judgement, self.claim = judgement, judgement.engine.claims[m]
        self.evidence = judgement.engine.evidence[self.claim.first : self.claim.control + 1]
        self.sigma = 0.0 if self.claim.contradicted else self.claim.sigma
        self.rates = self.claim.zero_one and not judgement.design.questions[m].metric.derived

    def _variance(self, sample: Evidence) -> float:
        successes = abs(sample.mean * self.claim.sign + self.claim.origin) * sample.count
        if self.rates and min(successes, sample.count - successes) < _FEW:
            rate = (successes + 1) / (sample.count + 2)
            return rate * (1 - rate)
        return self.sigma**2 or (sample.m2 / sample.df if sample.df else 0.0)

    def _reach(self, variance: float, df: float) -> float:
        return (Z95 if self.sigma or df < 1 else student(df)) * math.sqrt(max(0.0, variance))

    def mean(self, i: int) -> Estimate | None:
        """Wilson's interval for a rate, and otherwise Student's."""
        sample, widening = self.evidence[i], 1 + self.evidence[i].dependence
        if grades := self.judgement.grades.get(self.claim.first + i):
            sample = Evidence(*grades, df=grades.n - 1)
        elif not sample.count:
            return None
        n, mean = sample.count, self.claim.origin + self.claim.sign * sample.mean + 0.0
        if self.rates:
            return Estimate.of_rate(round(mean * n) / n, max(1, round(n / widening)))
        return Estimate.around(mean, self._reach(self._variance(sample) * widening / n, sample.df))

    def lifts(self, i: int) -> tuple[Estimate | None, Estimate | None]:
        """The lift, by Welch's interval or for pairs Student's; and as a fraction, by the delta method."""
        sample, control = self.evidence[i], self.evidence[-1]
        if pairs := self.judgement.pairs.get(self.claim.first + i):
            gap, base = float(pairs.mean[0] - pairs.mean[1]), float(pairs.mean[1])
            (mine, both), (_, theirs) = (pairs.m2 * (1 + sample.dependence) / pairs.n / max(1, pairs.n - 1)).tolist()
        elif self.claim.within_rounds and sample.weight:
            gap, base, both = sample.gap_sum / sample.weight, sample.control_sum / sample.weight, 0.0
            scale = (1 + sample.dependence) / sample.weight**2
            mine = scale * self._variance(sample) * sample.arm_noise
            theirs = scale * self._variance(control) * sample.control_noise
        else:
            return None, None
        gap = gap if abs(gap) > resolution(self.claim, sample, control) else 0.0

        def reach(ratio: float) -> float:
            other, df = ratio**2 * theirs, float(sample.df)
            if not pairs and sample.df and control.df and mine + other:
                share = mine / (mine + other)
                df = 1 / (share**2 / sample.df + (1 - share) ** 2 / control.df)
            return self._reach(mine + other - 2 * ratio * both, df)

        lift = Estimate.around(gap, reach(1))
        if self.rates:
            lift = Estimate(gap, max(-1.0, lift.low), min(1.0, lift.high))
        if not base:
            return lift, None
        ratio = 1 + gap / base
        spread = reach(ratio) / abs(base)
        if ratio <= 0 or spread > 20 * ratio:
            return lift, Estimate.around(gap / abs(base), spread)
        ends = (math.copysign(1, base) * (ratio * math.exp(side * spread / ratio) - 1) for side in (-1, 1))
        return lift, Estimate(gap / abs(base), *sorted(ends))
