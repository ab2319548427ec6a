"""Skip-ahead. Each skip pulls an arm, a batch at a time, until its score is below `run.floor` or `n` are spent.

They agree with pulling in distribution, and take a few draws for each change of leader, whatever the budget.
"""

import math

from surearm.core.draws import normal, uniform
from surearm.core.kernel import kernel
from surearm.core.state import Claim, Evidence, Run
from surearm.models.gaussian import sum_at_score
from surearm.simulation.logged import logged_block
from surearm.simulation.paths import ahead, move, split, walk
from surearm.simulation.sources import Buffer, Truth, observe_normal

_NEVER = 27.7  # -log of a chance that is ignored: 1e-12
_DEEPEST = 1e4  # a floor further below, such as a lone arm's, would swamp the sums; ending a skip sooner is harmless


@kernel
def _floor(run: Run, sample: Evidence, truth: Truth) -> float:
    """Near ties swap the lead about sqrt(count) times. Once a pull moves a score by less than `slack`, the leader
    keeps its turn until it trails by that much, which bounds the swaps and moves rates by about slack squared."""
    floor = max(run.floor, sample.score - abs(sample.score) - _DEEPEST)
    return floor - truth.slack if sample.count * truth.slack * truth.slack > 1 else floor


@kernel
def _slope(run: Run, floor: float, here: int, steps: int) -> float:
    """The slope of a line from the boundary that stays above it: its tangent if it is concave, else its chord."""
    now = math.sqrt(here + run.prior_weight)
    return floor * run.sigma / (now + (now if floor > 0 else math.sqrt(here + steps + run.prior_weight)))


@kernel
def _meeting(run: Run, gap: float, end_gap: float, steps: int) -> float:
    """When a Brownian bridge that touches a line first does so: an inverse Gaussian draw (Michael, Schucany, Haas)."""
    mean = gap / max(abs(end_gap), 1e-100)
    w = mean * normal(run) ** 2 * steps / (2 * gap * gap)
    odds = mean / (1 + w + math.sqrt(w * (w + 2)))
    if uniform(run) * (mean + odds) > mean:
        odds = mean * mean / odds
    return steps * odds / (1 + odds)


@kernel
def normal_skip(run: Run, claim: Claim, sample: Evidence, truth: Truth, n: int, buffer: Buffer) -> None:
    """The sums are a Brownian motion at whole times, which must meet a line above the boundary before crossing it."""
    floor = _floor(run, sample, truth)
    here, end = sample.count, sample.count + n
    before = total = sample.count * sample.mean
    stride = run.batch
    stride_sd = truth.sd * math.sqrt(stride)
    while here < end:
        edge = sum_at_score(claim, floor, here)
        if total < edge and here > sample.count:
            break
        left = end - here
        if total - edge < 4 * stride_sd and stride <= left:
            total += stride * truth.mean + stride_sd * normal(run)
            here += stride
            continue
        gap = (total - edge) / truth.sd
        slope = _slope(run, floor, here, left)
        end_gap = gap + (truth.mean - slope) * left / truth.sd + math.sqrt(left) * normal(run)
        if left <= stride or (end_gap > 0 and uniform(run) > math.exp(-2 * gap * end_gap / left)):
            total, here = edge + slope * left + truth.sd * end_gap, end
        else:
            time = _meeting(run, gap, end_gap, left)
            steps = min(left, (int(time / stride) + 1) * stride)
            rest = max(0.0, steps - time)
            total = edge + slope * time + truth.mean * rest + truth.sd * math.sqrt(rest) * normal(run)
            here += steps
    observe_normal(run, claim, sample, truth.sd, here - sample.count, (total - before) / (here - sample.count))


@kernel
def normal_path_skip(run: Run, claim: Claim, sample: Evidence, truth: Truth, n: int, buffer: Buffer) -> None:
    """Go to the next point of the path if the bridge to it surely stays above the boundary; else draw a nearer one."""
    floor = _floor(run, sample, truth)
    here, end = sample.count, sample.count + n
    before = total = sample.count * sample.mean
    gap = total - sum_at_score(claim, floor, here)
    while here < end:
        there, height = ahead(run, truth, buffer, here)
        steps = there - here
        gain = truth.mean * steps + truth.sd * (height - truth.height)
        if there > end:
            split(run, truth, buffer, here)
            continue
        if steps > 1:
            end_gap = gap + gain - _slope(run, floor, here, steps) * steps
            if gap <= 0 or 2 * gap * end_gap < _NEVER * steps * truth.sd * truth.sd:
                split(run, truth, buffer, here)
                continue
        move(truth, buffer)
        total, here = total + gain, there
        gap = total - sum_at_score(claim, floor, here)
        if gap < 0:
            steps = min(end - here, (sample.count - here) % run.batch)  # the rest of the batch
            total += truth.mean * steps + truth.sd * walk(run, truth, buffer, here, steps)
            here += steps
            gap = total - sum_at_score(claim, floor, here)
            if gap < 0:
                break
    observe_normal(run, claim, sample, truth.sd, here - sample.count, (total - before) / (here - sample.count))


@kernel
def logged_skip(run: Run, claim: Claim, sample: Evidence, truth: Truth, n: int, buffer: Buffer) -> None:
    """Draw as many at once as cannot reach the boundary: surely, or by Hoeffding's maximal inequality."""
    floor = _floor(run, sample, truth)
    lowest = buffer[truth.start]
    width = buffer[truth.start + truth.length - 1] - lowest
    first, end = sample.count, sample.count + n
    while sample.count < end and (
        sample.count < first + 100_000 or truth.length < 100
    ):  # long work must stay stoppable
        gap = sample.count * sample.mean - sum_at_score(claim, floor, sample.count)
        if gap < 0 and sample.count > first:
            break
        left = end - sample.count
        steps = min(run.batch, left)
        if gap > 0:
            slope = _slope(run, floor, sample.count, left)
            safe = gap / max(slope - lowest, gap / left)
            if width > 0:
                root = width * math.sqrt(_NEVER / 2)
                fall = slope - truth.mean  # solve fall * m + root * sqrt(m) = gap for m
                reach = root * root + 4 * fall * gap
                safe = max(safe, (2 * gap / (root + math.sqrt(reach))) ** 2 if reach > 0 else left)
            steps = left if safe >= left else max(steps, int(safe / run.batch) * run.batch)
        logged_block(run, claim, sample, truth, steps, buffer)
