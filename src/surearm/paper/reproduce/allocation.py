"""The share of observations that positive arms have had, as an experiment goes on (Figures 6 to 8)."""

from surearm.design import Design
from surearm.engine.rounds import close_round, open_round, receive
from surearm.engine.start import new_engine
from surearm.paper.reproduce.bench import Bench, Row, columns
from surearm.paper.reproduce.grids import ARMS, MAIN, RULES, TRAJECTORY_BUDGETS, Effort, Instance, whole_rounds
from surearm.rules.steps import stages_of
from surearm.stats.intervals import Estimate

_SHARES = {"total": "on_good", "largest": "on_one_good"}


def stage_ends(design: Design) -> list[int]:
    """When each stage of a halving rule ends. No data can move that, so the engine is run on zeros."""
    run, arms, *_ = engine = new_engine(design, 0.0)
    stages, ends = stages_of(run), []
    while not run.finished:
        begun = stages.begun
        open_round(run, arms)
        if stages.begun == begun:
            break
        for arm in arms:
            receive(run, arm, arm.asked)
        close_round(engine)
        ends.append(run.spent)
    return ends


def moments(instance: Instance, budget: int, effort: Effort) -> list[int]:
    """Evenly spaced times, and those where a curve has a corner."""
    even = [whole_rounds(budget * (i + 1) / effort.moments) for i in range(effort.moments)]
    return sorted({ARMS, *even, *(end for rule in RULES for end in stage_ends(instance.design(budget, rule)))})


def work(effort: Effort) -> int:
    looks = sum(len(moments(instance, budget, effort)) for instance in MAIN for budget in TRAJECTORY_BUDGETS)
    return looks * len(RULES) * ARMS


def trajectory(bench: Bench, instance: Instance, budget: int) -> list[Row]:
    """A row for each time and rule."""
    setting = {"instance": instance.name, "budget": budget, "htg_halving_ends": stage_ends(instance.design(budget))[-1]}
    rows = []
    for t in moments(instance, budget, bench.effort):
        comparison = bench.run(instance, budget, until=t)
        for rule in RULES:
            row: Row = {**setting, "rule": rule, "t": t, "reps": bench.effort.reps}
            for name, field in _SHARES.items():
                share, htg = (comparison[each].outcomes[field] / t for each in (rule, "htg"))
                row |= columns(name, Estimate.of_mean(share))
                row |= columns(f"{name}_less_htg", Estimate.of_mean(share - htg))
            rows.append(row)
    return rows


def trajectories(bench: Bench) -> list[Row]:
    return [row for instance in MAIN for budget in TRAJECTORY_BUDGETS for row in trajectory(bench, instance, budget)]
