"""Arms compared with their leader, on the items or within the rounds that they share.

Each arm's count and mean in each such block are kept, since any may become the leader. Of the race's rows, the first
K + 1 hold the arms' values, and the next K + 1 the leader's contrast with each. The race's one claim scores a contrast
as it would any other against a control, with the rival copied into the control's row.
"""

import math

from surearm.certificate.evidence import unseen_surprise
from surearm.core.contrast import add_comparison, add_scatter, contrast, observe_sums, paired
from surearm.core.kernel import invoke, kernel
from surearm.core.state import WEEK, Engine, Evidence
from surearm.core.weeks import weigh_the_week
from surearm.models.tails import tail_score

PATIENCE = 10.0  # where there are many looks, a score on m observations counts for sqrt(m / (m + this))


@kernel
def pair_row(engine: Engine, j: int) -> Evidence:
    return engine.race.rows[engine.run.arms + 1 + j]


@kernel
def _clear(sums: Evidence) -> None:
    sums.count = sums.df = sums.blocks = sums.ties = sums.at_worst = 0
    sums.mean = sums.m2 = sums.m3 = sums.score = sums.weight = sums.gap_sum = sums.control_sum = 0.0
    sums.arm_noise = sums.control_noise = sums.arm_skew = sums.control_skew = 0.0


@kernel
def forget(engine: Engine, j: int) -> None:
    """The contrast with rival `j` is then worked out from the start."""
    _clear(pair_row(engine, j))
    weekdays = engine.race.claims[0].weekdays
    for day in range(WEEK if weekdays else 0):
        _clear(engine.race.rows[weekdays + day * (engine.run.arms + 1) + j])


@kernel
def add_block(engine: Engine, i: int, block: int, n: int, mean: float) -> None:
    """Keep an arm's oriented mean in one round, or its value on one item."""
    cells, values = engine.race.cells[i], engine.race.rows[i]
    if 2 * block >= len(cells):
        return
    for j in range(engine.run.arms if block < values.blocks else 0):  # it fills a gap
        if (j == i or i == engine.run.best) and block < pair_row(engine, j).blocks:
            forget(engine, j)
    for skipped in range(values.blocks, block):
        cells[2 * skipped] = 0
    cells[2 * block], cells[2 * block + 1] = n, mean
    values.blocks, values.count = max(values.blocks, block + 1), values.count + n
    values.mean += (mean - values.mean) * (n / values.count)


@kernel
def record(engine: Engine) -> None:
    """Take in the open round. Items are added as they come."""
    run, arms, claims, evidence, _, race = engine
    outcome, claim = claims[0], race.claims[0]
    for place in range(run.listed if outcome.raced else 0):
        i = arms[place].listing
        sample, values = evidence[i], race.rows[i]
        if claim.weekdays:
            race.rows[claim.weekdays + (run.round - 1) % WEEK * (run.arms + 1) + run.arms].count += sample.round_count
        if i < run.arms and sample.round_count:
            add_block(engine, i, run.round - 1, sample.round_count, sample.round_mean + outcome.sign * outcome.origin)
            values.m2, values.m3 = values.m2 + sample.round_m2, values.m3 + sample.round_m3
            values.df += sample.round_count - 1
        if not outcome.within_rounds:
            sample.round_count = 0
            sample.round_mean = sample.round_m2 = sample.round_m3 = 0.0
    if claim.weekdays:
        race.rows[claim.weekdays + (run.round - 1) % WEEK * (run.arms + 1) + run.arms].df += 1


@kernel
def catch_up(engine: Engine, j: int) -> bool:
    """Bring the leader's contrast with rival `j` up to date, and say whether that changed it."""
    run, (claims, rows, cells), pair = engine.run, engine.race, pair_row(engine, j)
    claim, reach = claims[0], min(rows[run.best].blocks, rows[j].blocks)
    if reach <= pair.blocks and not claim.weekdays:
        return False
    mine, theirs, n, first = cells[run.best], cells[j], 0, 0.0
    factor = 1 - engine.decision.relative * engine.decision.within * math.copysign(1.0, rows[j].mean)
    s1 = s2 = s3 = 0.0
    for at in range(2 * pair.blocks, 2 * reach, 2):
        if mine[at] and theirs[at]:
            count, mean, other_count, other = int(mine[at]), mine[at + 1], int(theirs[at]), theirs[at + 1]
            if claim.paired:
                gap = paired(claim, pair, mean, other, factor)
                first, n = first if n else gap, n + 1
                s1, s2, s3 = s1 + (gap - first), s2 + (gap - first) ** 2, s3 + (gap - first) ** 3
                continue
            if pair.weight > 0:
                add_scatter(pair, mean - other, count * other_count / (count + other_count), abs(mean) + abs(other))
            add_comparison(pair, count, mean, other_count, other)
            if claim.weekdays:
                weekday = rows[claim.weekdays + at // 2 % WEEK * (run.arms + 1) + j]
                add_comparison(weekday, count, mean, other_count, other)
    pair.blocks = max(pair.blocks, reach)
    if n:
        observe_sums(claim, pair, n, first, s1, s2, s3)
    if claim.weekdays:
        weigh_the_week(run, claim, rows, j, pair)
    return True


@kernel
def gap_to(engine: Engine, j: int) -> tuple[float, float]:
    """How far the leader is ahead of rival `j`, and on how many observations of each."""
    pair, decision = pair_row(engine, j), engine.decision
    if engine.race.claims[0].paired:
        return pair.mean - decision.relative * decision.within * abs(engine.race.rows[j].mean), float(pair.count)
    if not pair.weight:
        return 0.0, 0.0
    return pair.gap_sum / pair.weight, 2 * pair.weight**2 / (pair.arm_noise + pair.control_noise)


@kernel
def pool(engine: Engine) -> float:
    """Have the model learn from all arms, and return the standard deviation of one observation."""
    claim, rows = engine.race.claims[0], engine.race.rows
    claim.zero_one, claim.inflation = engine.claims[0].zero_one, engine.claims[0].inflation
    _clear(rows[claim.control])
    m2, df = 0.0, 0
    for j in range(engine.run.arms):
        pooled = rows[claim.first + j]
        pooled.excluded = engine.evidence[j].excluded
        m2, df = m2 + pooled.m2 * (not pooled.excluded), df + pooled.df * (not pooled.excluded)
    invoke(claim.pool, claim, rows)
    return (
        math.sqrt(m2 / df / (1 + claim.paired)) if m2 else claim.sigma or abs(rows[engine.run.best].mean) / 100 or 1.0
    )


@kernel
def lead_over(engine: Engine, j: int, exactly: bool) -> tuple[float, float]:
    """The score for the leader's being within the claim's margin of rival `j`, and its `unseen_surprise`."""
    run, claim, rows, pair = engine.run, engine.race.claims[0], engine.race.rows, pair_row(engine, j)
    leader, rival, control = rows[run.best], rows[j], rows[claim.control]
    kept = pair.count, pair.mean, pair.m2, pair.m3, pair.df
    control.count, control.mean, control.m2, control.m3, control.df = (
        rival.count,
        rival.mean,
        rival.m2,
        rival.m3,
        rival.df,
    )
    if not claim.paired:  # the contrast holds just the scatter between rounds
        pair.count, pair.mean, pair.df = leader.count, leader.mean, pair.df + leader.df
        pair.m2, pair.m3 = pair.m2 + leader.m2, pair.m3 + leader.m3
    score = surprise = 0.0
    if contrast(claim, pair, control)[1] and not (pair.part_of_a_week and claim.calibrated):
        if exactly:
            score = invoke(claim.judge, claim, rows, run.arms + 1 + j)
            surprise = unseen_surprise(claim, pair, control, leader.count - pair.count)
        else:
            invoke(claim.score, claim, pair, control)
            score = pair.score
    pair.count, pair.mean, pair.m2, pair.m3, pair.df = kept
    shared = gap_to(engine, j)[1]
    patience = PATIENCE if run.stop_early or engine.decision.adaptive else 0.0
    return score * math.sqrt(shared / max(1e-9, shared + patience) / claim.inflation / (1 + pair.dependence)), surprise


@kernel
def guardrail_score(engine: Engine, j: int) -> float:
    """The least over the guardrails. Below 0 it is discounted as Student's t is, which the models leave out there."""
    least = math.inf
    for m in range(1, engine.run.claims):
        sample = engine.evidence[engine.claims[m].first + j]
        score = sample.score / math.sqrt(1 + sample.dependence)
        least = min(
            least, score if score >= 0 else score * math.sqrt(sample.count / (sample.count + PATIENCE + score**2 / 2))
        )
    return least


@kernel
def guardrail_effect(engine: Engine, j: int) -> float:
    least = math.inf
    for m in range(1, engine.run.claims):
        least = min(least, engine.evidence[engine.claims[m].first + j].effect / math.sqrt(engine.arms[j].price))
    return least


@kernel
def tail(engine: Engine, j: int, score: float) -> float:
    """A rival is also out of the way if it breaks a guardrail, of which each is one more chance to be wrong."""
    broken = engine.run.claims * math.erfc(-guardrail_score(engine, j) / math.sqrt(2)) / 2
    return max(1e-300, min(math.erfc(score / math.sqrt(2)) / 2, broken))


@kernel
def lead(engine: Engine) -> tuple[float, float]:
    """The normal score of the rivals' tails together, and the least `unseen_surprise` among those that are allowed."""
    risk, least = 1e-300, math.inf
    engine.race.claims[0].calibrating = engine.decision.calibrating
    for j in range(engine.run.arms):
        if j != engine.run.best and not engine.evidence[j].excluded:
            score, surprise = lead_over(engine, j, True)
            risk += tail(engine, j, score)
            least = min(least, surprise) if score > -guardrail_score(engine, j) else least
    return tail_score(math.log(risk)) if risk < 0.5 else 0.0, least
