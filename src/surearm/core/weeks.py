"""A test of a week or more judges the whole week, however the arms' shares moved from day to day.

Each weekday has sums of its own. An arm's are made from those, with each weekday weighted by its usual traffic.
"""

from surearm.core.contrast import add_comparison, compare_with_control
from surearm.core.kernel import kernel
from surearm.core.state import WEEK, Arms, Claim, Evidence, Run

_NEGLIGIBLE = 0.02  # of the week's traffic, which an arm may have missed


@kernel
def end_day(run: Run, arms: Arms, claims: list[Claim], evidence: list[Evidence]) -> None:
    """A weekday's last row holds its traffic: as `count` in all, on `df` days."""
    rows, traffic = run.arms + 1, 0
    for place in range(run.listed):
        traffic += arms[arms[place].listing].told
    for m in range(run.claims):
        claim, today = claims[m], claims[m].weekdays + (run.round - 1) % WEEK * rows
        evidence[today + run.arms].count += traffic
        evidence[today + run.arms].df += traffic > 0
        control = evidence[claim.control]
        for i in range(run.arms):
            sample = evidence[claim.first + i]
            if claim.within_rounds and sample.round_count and control.round_count:
                add_comparison(
                    evidence[today + i], sample.round_count, sample.round_mean, control.round_count, control.round_mean
                )
            elif not claim.within_rounds and sample.count > sample.weight:
                n, total = sample.count - int(sample.weight), sample.count * sample.mean
                for day in range(WEEK):
                    total -= evidence[claim.weekdays + day * rows + i].gap_sum
                add_comparison(evidence[today + i], n, total / n, 0, 0.0)
    compare_with_control(run, arms, claims, evidence)
    for m in range(run.claims):
        for i in range(run.arms):
            weigh_the_week(run, claims[m], evidence, i, evidence[claims[m].first + i])


@kernel
def weigh_the_week(run: Run, claim: Claim, evidence: list[Evidence], i: int, sample: Evidence) -> None:
    """Until the arm has had a whole week, its days weigh as precise as they are."""
    rows = run.arms + 1
    seen = missed = weight = 0.0
    for first in range(claim.weekdays, claim.weekdays + WEEK * rows, rows):
        traffic = evidence[first + run.arms].count / max(1, evidence[first + run.arms].df)
        weight += evidence[first + i].weight
        seen, missed = (seen + traffic, missed) if evidence[first + i].weight else (seen, missed + traffic)
    sample.part_of_a_week, sample.weight = run.round < WEEK or missed > _NEGLIGIBLE * seen, weight
    sample.gap_sum = sample.control_sum = sample.arm_noise = sample.control_noise = 0.0
    sample.arm_skew = sample.control_skew = 0.0
    for first in range(claim.weekdays, claim.weekdays + WEEK * rows, rows):
        day, traffic = evidence[first + i], evidence[first + run.arms].count / max(1, evidence[first + run.arms].df)
        scale = 1.0 if sample.part_of_a_week or not day.weight else traffic / seen * weight / day.weight
        sample.gap_sum += scale * day.gap_sum
        sample.control_sum += scale * day.control_sum
        sample.arm_noise += scale**2 * day.arm_noise
        sample.control_noise += scale**2 * day.control_noise
        sample.arm_skew += scale**3 * day.arm_skew
        sample.control_skew += scale**3 * day.control_skew
