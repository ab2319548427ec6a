"""`simulate`, `replay` and `compare`."""

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from surearm import checks
from surearm.design import GOALS, Design
from surearm.errors import InputError
from surearm.limits import MAX_REPS
from surearm.rules.base import Rule
from surearm.simulation.calibration import Null, calibrate
from surearm.simulation.jobs import Job, Outcomes, run_job
from surearm.simulation.results import Comparison, Simulation, being_good
from surearm.simulation.worlds import World, assumed_world, by_metric, logged_world, stated_sigma

USUAL_REPS = 10_000


def affordable_reps(design: Design, least: int) -> int:
    """The default: as many as take some seconds, which is fewer than usual with over 400 arms."""
    return max(least, min(USUAL_REPS, 4_000_000 // len(design.arms)))


def simulate_world(
    design: Design,
    world: World,
    reps: int | None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    *,
    bar: float | None = None,
    notes: Iterable[str] = (),
) -> Simulation:
    """Run the design in a world, against its calibrated bar unless another is given."""
    if design.cluster is not None:
        raise InputError("a simulation draws items independently: leave out cluster, and take each cluster as one item")
    seed, notes = checks.whole("seed", seed, 0, 2**63 - 1), [*design.notes, *notes]
    count = affordable_reps(design, 1_000) if reps is None else checks.whole("reps", reps, 1, MAX_REPS)
    thrifty = reps is None and count < USUAL_REPS
    if thrifty:
        notes.append("With so many arms, the runs are fewer than usual. Ask for more reps to narrow the intervals.")
    if bar is None and thrifty and design.false_rate and not design.stop_early and design.goal == "any":
        outcomes, counts = run_job(Job(design, world, 0.0, seed), count, workers, executor)
        bar = _fine_enough(Null(design, None, workers, executor), outcomes)
        outcomes["certified"] = outcomes["evidence"] > bar
    else:
        bar = calibrate(design, workers=workers, executor=executor) if bar is None else bar
        outcomes, counts = run_job(Job(design, world, bar, seed), count, workers, executor)
    if world.fixed and not world.good_arms(design).any():
        notes.append(f"No arm {being_good(design)} here, so every certificate is false.")
    return Simulation(design, bar, outcomes, counts, tuple(notes))


def _fine_enough(null: Null, outcomes: Outcomes) -> float:
    """The bar, from just so many of its runs that the rest could move no rate by over half its standard error."""
    reps = math.ceil(20 / null.rate)
    while True:
        low, bar, high = (null.estimate(reps, errors) for errors in (-2, 0, 2))
        excess = 0.0
        for evidence in (outcomes["evidence"][outcomes["good"] == good] for good in (True, False)):
            doubtful, passed = np.sum((low < evidence) & (evidence <= high)), np.sum(evidence > bar)
            excess = max(excess, (doubtful / 2) ** 2 / (1 + passed * (1 - passed / len(outcomes))))
        if excess <= 1:
            return bar
        reps = math.ceil(reps * min(4.0, max(1.5, excess)))


def _check(design: Design) -> None:
    if not isinstance(design, Design):
        raise InputError(f"a simulation needs a Design, not {type(design).__name__}")
    _ = design.required_budget


def noise_notes(design: Design, sigma: Any, correlation: Any = None, baseline: float | None = None) -> list[str]:
    """Say what was assumed. Without a sigma, means around 0 are read in standard deviations; others cannot be."""
    notes, given = [], by_metric(design, sigma)
    how = "the standard deviation of one observation as sigma= (--noise on the command line)"
    for question in design.questions:
        name, outcome = question.metric.name, question is design.question
        if question.metric.log and given.get(name) is not None:
            notes.append(f"The noise of {name!r} was read as that of its logarithms, where 0.1 is about 10%.")
        if given.get(name) is not None or question.binary or stated_sigma(design, question):
            continue
        if not outcome:
            raise InputError(
                f"the answer depends on how noisy {name!r} is: give the standard deviation of one observation as "
                f"sigma={{{name!r}: ...}} (--guardrail-noise on the command line)"
            )
        if design.target or design.in_fractions or baseline:
            raise InputError(f"the answer depends on how noisy the values are: give {how}")
        notes.append(f"The means were read in standard deviations. If they are in other units, give {how}.")
    if correlation is None and any(each.paired or each.metric.covariates for each in design.questions):
        what = "pairing items with the control's gains" if design.items else "the covariates gain"
        notes.append(f"No correlation was given (--correlation), so {what} nothing here. Real data may do far better.")
    return notes


def simulate(
    design: Design,
    means: Any,
    reps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    *,
    sigma: Any = None,
    correlation: Any = None,
    drift: float = 0.0,
    skip: bool = True,
) -> Simulation:
    """Run a design many times on normal or 0/1 noise. A seed gives the same result however the work is spread.

    means: the true means, in the order of the arms or by name. A SciPy distribution, or a function from a NumPy
        generator to all the means, is drawn from anew for each repetition.
    reps: by default 10,000. With over 400 arms, fewer, and the bar is calibrated only as finely as the rates need.
    sigma: the noise, for all arms or each. By default the model's sigma; without one, 1 if the target is 0.
        Under `log`, means are geometric and this is of the logarithms.
        With guardrails, both are given by metric: `{"value": means, "chars": means}`.
    correlation: with items, of an arm's value with the control's on one item; or of the outcome with covariates.
    drift: how much all means rise, together and evenly, from the first observation to the last.
    skip: False pulls one by one in the greedy phase, which is slower and agrees in distribution.
    """
    _check(design)
    world = assumed_world(design, means, sigma, correlation=correlation, drift=drift, skip=skip)
    return simulate_world(design, world, reps, seed, workers, executor, notes=noise_notes(design, sigma, correlation))


def replay(
    design: Design,
    data: Any,
    reps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    *,
    skip: bool = True,
) -> Simulation:
    """Like `simulate`, resampling each arm's logged values: `{arm: values}`, `{arm: {value: count}}` or a table.

    With several columns, give `{arm: {column: values}}`. With `items`, position i is the same item in every arm, and
    each run draws the design's number of items from them, with replacement.
    An arm is truly good if the mean of its logged values beats the target.
    """
    _check(design)
    return simulate_world(design, logged_world(design, data, skip=skip), reps, seed, workers, executor)


def compare(
    design: Design,
    means: Any,
    rules: Iterable[str | Rule] | None = None,
    reps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    *,
    sigma: Any = None,
    correlation: Any = None,
) -> Comparison:
    """Simulate several rules, each against its own bar. An arm's n-th observation is the same under every rule.

    rules: by default the one that serves the goal best, "sh" and "uniform".
    """
    _check(design)
    rules = (GOALS[design.goal], "sh", "uniform") if rules is None else rules
    designs = [design.replace(rule=rule) for rule in ([rules] if isinstance(rules, str | Rule) else rules)]
    if not designs or len({each.allocation.name for each in designs}) < len(designs):
        raise InputError("rules must name at least one rule, and none twice")
    world = assumed_world(design, means, sigma, correlation=correlation, paired=True)
    notes = noise_notes(design, sigma, correlation)
    return Comparison(
        {
            each.allocation.name: simulate_world(each, world, reps, seed, workers, executor, notes=notes)
            for each in designs
        }
    )
