"""Algorithm 1: Halve-Then-Greedy. The schedules for days, and for fewer rounds than it has stages, are ours."""

import math

from surearm.core.kernel import kernel
from surearm.core.state import Arms, Run
from surearm.rules.base import Rule
from surearm.rules.steps import (
    continue_stage,
    greedy_step,
    halvings,
    round_robin,
    share_day,
    stages_of,
    start_stage,
    thinned,
)


@kernel
def least_budget(arms: int, prior_weight: float) -> int:
    """T_cut."""
    return 3 * arms * max(math.ceil(prior_weight - 1e-9), 1 + halvings(arms))


@kernel
def allocate(run: Run, arms: Arms) -> None:
    stages = stages_of(run)
    if not stages.over:
        if stages.left > 0:
            continue_stage(run, arms)
        elif run.budget < least_budget(run.arms, run.prior_weight) or run.rounds == 1:
            round_robin(run, arms)
        else:
            stages.over = _next_day(run, arms) if run.daily else _next_stage(run, arms)
    if stages.over:
        greedy_step(run, arms, stages.rounds)


@kernel
def _next_stage(run: Run, arms: Arms) -> bool:
    """Begin a stage, or return True after the last."""
    begun, count = stages_of(run).begun, 1 + halvings(run.arms)
    few = 0 < run.rounds <= count
    if begun == 0:
        keep, total = run.arms, run.budget // 3
    elif begun == (run.rounds - 1 if few else count):
        return True
    elif few:
        left = run.rounds - begun
        keep, total = thinned(run.arms, (left - 1) / (run.rounds - 1)), (run.budget - run.spent) // left
    else:
        keep, total = (run.listed + 1) // 2, run.budget // (3 * count)
    start_stage(run, arms, keep, total)
    return False


@kernel
def _next_day(run: Run, arms: Arms) -> bool:
    """A third of the days are even, and a third thin the arms out. Returns True after those."""
    even = (run.rounds + 1) // 3
    thinning = (run.rounds - even) // 2
    if run.round >= even + thinning:
        return True
    share_day(run, arms, thinned(run.arms, min(1.0, 1 - (run.round + 1 - even) / (thinning + 1))))
    return False


RULE = Rule("htg", allocate=allocate, least_budget=least_budget, cost=1, staged=True)
