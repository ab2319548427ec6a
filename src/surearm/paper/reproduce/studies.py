"""What the figures show: success against the budget (1 to 3), the budget for 90% (4 and 5), and shares (6 to 8).

For the second, a budget is 2 ** power times the rule's predicted growth. The grid is coarse, then fine where success
crosses 90%.
"""

import math
from collections.abc import Callable, Mapping
from itertools import product

import numpy as np
from numpy.typing import NDArray

from surearm.design import Design
from surearm.engine.rounds import close_round, open_round, receive
from surearm.engine.start import new_engine
from surearm.paper.reproduce import grids
from surearm.paper.reproduce.bench import Bench, Row, columns
from surearm.paper.reproduce.grids import ARMS, RULES, SCALING, Effort, Instance, whole_rounds
from surearm.rules.steps import stages_of
from surearm.simulation.results import Simulation
from surearm.stats.intervals import Estimate

_RATES = {"success": "posterior_success", "true": "certified_true", "false": "certified_false"}
_SHARES = {"total": "on_good", "largest": "on_one_good"}
_TRACED = list(product(grids.MAIN, grids.TRAJECTORY_BUDGETS))
_INSTANCES = grids.NEGATIVE_SWEEP + grids.POSITIVE_SWEEP
_DISTINCT = {instance.means: instance for instance in _INSTANCES}  # b = 1 is m = 1
GOAL = 0.9
_RESAMPLES = 2_000
GROWTH: dict[str, tuple[str, Callable[[int], float]]] = {
    "htg": ("K^2", lambda arms: arms**2),
    "sh": ("(K^2 ln K)", lambda arms: arms**2 * math.log(arms)),
    "uniform": ("K^3", lambda arms: arms**3),
}
_COARSE = [half / 2 for half in range(2, 13)]


def work(effort: Effort) -> int:
    """What the three studies add to a bench's progress."""
    runs = len(_DISTINCT) * effort.sweep_budgets + sum(len(moments(*each, effort)) for each in _TRACED)
    tried = len(_COARSE) + effort.fine_steps // 2 - 1
    return len(RULES) * (runs * ARMS + tried * sum(instance.arms for instance in SCALING))


def success_row(instance: Instance, simulation: Simulation) -> Row:
    design = simulation.design
    row = {"instance": instance.name, "rule": design.allocation.name, "budget": design.budget, "reps": simulation.reps}
    for name, rate in _RATES.items():
        row |= columns(name, getattr(simulation, rate))
    return row


def sweeps(bench: Bench) -> list[Row]:
    """A row for each instance of both sweeps, budget and rule."""
    found: dict[tuple[float, ...], list[Row]] = {means: [] for means in _DISTINCT}
    for instance, budget in product(_DISTINCT.values(), bench.effort.budgets):
        comparison = bench.run(instance, budget)
        for rule in RULES:
            found[instance.means].append(row := success_row(instance, comparison[rule]))
            for name, rate in _RATES.items():
                row |= columns(f"{name}_less_htg", comparison.difference(rule, "htg", rate))
    return [row | {"instance": instance.name} for instance in _INSTANCES for row in found[instance.means]]


def threshold(hits: Mapping[int, NDArray[np.bool_]], rng: np.random.Generator) -> Estimate:
    """From each budget's successes, with a percentile bootstrap interval. Infinite where no budget is enough.

    A repetition is resampled with its results at all budgets, since they share a seed.
    """
    budgets = sorted(hits)
    patterns, counts = np.unique(np.column_stack([hits[budget] for budget in budgets]), axis=0, return_counts=True)
    reps = counts.sum()
    samples = np.vstack([counts, rng.multinomial(reps, counts / reps, _RESAMPLES)])
    firsts = np.where(samples @ patterns / reps >= GOAL, budgets, math.inf).min(axis=1)
    low, high = np.quantile(firsts[1:], [0.025, 0.975], method="inverted_cdf")
    return Estimate(float(firsts[0]), float(low), float(high))


def fine_powers(rates: list[float], steps: int) -> list[float]:
    """Fill half a doubling, centred on where straight lines through the coarse grid's rates cross the goal."""
    centre = round(steps * float(np.interp(GOAL, np.maximum.accumulate(rates), _COARSE)))
    near = [step / steps for step in range(centre - steps // 4, centre + steps // 4 + 1)]
    return [power for power in near if power not in _COARSE][: steps // 2 - 1]


def _curve(bench: Bench, instance: Instance, rule: str, unit: float) -> dict[int, Simulation]:
    def run(powers: list[float]) -> dict[int, Simulation]:
        budgets = [whole_rounds(unit * 2**power, instance.arms) for power in powers]
        return {budget: bench.run(instance, budget, [rule])[rule] for budget in budgets}

    coarse = run(_COARSE)
    fine = run(fine_powers([each.posterior_success.value for each in coarse.values()], bench.effort.fine_steps))
    return dict(sorted((coarse | fine).items()))


def scaling(bench: Bench) -> tuple[list[Row], list[Row]]:
    """Return the thresholds, and the curves that they are read from."""
    rng = np.random.default_rng(bench.seed)
    thresholds, curves = [], []
    for instance in SCALING:
        for rule in RULES:
            label, growth = GROWTH[rule]
            unit = growth(instance.arms)
            curve = _curve(bench, instance, rule, unit)
            curves += [success_row(instance, each) for each in curve.values()]
            found = threshold({budget: each.hits("posterior_success") for budget, each in curve.items()}, rng)
            thresholds.append(
                {"arms": instance.arms, "rule": rule, "reps": bench.effort.reps}
                | columns("threshold", found)
                | {"divided_by": label}
                | columns("normalised", Estimate(found.value / unit, found.low / unit, found.high / unit))
            )
    return thresholds, curves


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


def trajectories(bench: Bench) -> list[Row]:
    """The share of observations that positive arms have had: a row for each instance, budget, time and rule."""
    rows = []
    for instance, budget in _TRACED:
        halved = stage_ends(instance.design(budget))[-1]
        setting = {"instance": instance.name, "budget": budget, "htg_halving_ends": halved}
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
