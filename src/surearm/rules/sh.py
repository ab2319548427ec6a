"""Algorithm 3: sequential halving. With fewer rounds than it has stages, each cut is deeper."""

from surearm.core.kernel import kernel
from surearm.core.requests import keep_best, share
from surearm.core.state import Arms, Run
from surearm.rules.base import Rule
from surearm.rules.steps import continue_stage, halvings, round_robin, share_day, stages_of, start_stage, thinned


@kernel
def least_budget(arms: int, prior_weight: float) -> int:
    return arms * halvings(arms)


@kernel
def allocate(run: Run, arms: Arms) -> None:
    stages, count = stages_of(run), halvings(run.arms)
    if stages.left > 0:
        continue_stage(run, arms)
    elif run.arms == 1 or run.budget < least_budget(run.arms, run.prior_weight) or run.rounds == 1:
        round_robin(run, arms)
    elif run.daily:
        share_day(run, arms, thinned(run.arms, 1 - run.round * count // run.rounds / count))
    elif 0 < run.rounds < count:
        start_stage(run, arms, thinned(run.arms, 1 - stages.begun / run.rounds), run.budget // run.rounds)
    elif stages.begun < count:
        start_stage(run, arms, (run.listed + 1) // 2 if stages.begun else run.arms, run.budget // count)
    else:
        keep_best(run, arms, 1)
        share(run, arms, run.budget - run.spent)


RULE = Rule("sh", allocate=allocate, least_budget=least_budget, cost=1, goals=("any", "best", "cheapest"), staged=True)
