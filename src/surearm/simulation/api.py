"""`simulate`, `replay` and `compare`."""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

from surearm import checks
from surearm.design import Design
from surearm.errors import InputError
from surearm.limits import MAX_REPS
from surearm.rules.base import Rule
from surearm.simulation.calibration import calibrate
from surearm.simulation.jobs import Job, run_job
from surearm.simulation.results import Comparison, Simulation
from surearm.simulation.worlds import World, assumed_world, beats_target, logged_world


def simulate_world(
    design: Design,
    world: World,
    reps: int,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    *,
    bar: float | None = None,
    notes: Iterable[str] = (),
) -> Simulation:
    """Run the design in a world, against its calibrated bar unless another is given."""
    reps, seed = checks.whole("reps", reps, 1, MAX_REPS), checks.whole("seed", seed, 0, 2**63 - 1)
    if bar is None:
        bar = calibrate(design, workers=workers, executor=executor)
    outcomes, counts = run_job(Job(design, world, bar, seed), reps, workers, executor)
    notes = [*design.notes, *notes]
    if not callable(world.means) and not beats_target(design, world.means).any():
        notes.append("No arm beats the target here, so every certificate is false.")
    return Simulation(design, bar, outcomes, counts, tuple(notes))


def _check(design: Design) -> None:
    if not isinstance(design, Design):
        raise InputError(f"a simulation needs a Design, not {type(design).__name__}")
    _ = design.required_budget


def noise_notes(design: Design, sigma: Any, baseline: float | None = None) -> list[str]:
    """Without a sigma, means around 0 are read in standard deviations. Means in other units cannot be."""
    if sigma is not None or getattr(design.model, "sigma", 0) is not None:
        return []
    how = "the standard deviation of one observation as sigma= (--noise on the command line)"
    if design.target or design.relative or baseline:
        raise InputError(f"the answer depends on how noisy the values are: give {how}")
    return [f"The means were read in standard deviations. If they are in other units, give {how}."]


def simulate(
    design: Design,
    means: Any,
    reps: int = 10_000,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    *,
    sigma: Any = None,
    correlation: float | None = None,
    drift: float = 0.0,
    skip: bool = True,
) -> Simulation:
    """Run a design many times on normal or 0/1 noise. A seed gives the same result however the work is spread.

    means: the true means, in the order of the arms or by name. A SciPy distribution, or a function from a NumPy
        generator to all the means, is drawn from anew for each repetition.
    sigma: the noise, for all arms or each. By default the model's sigma; without one, 1 if the target is 0.
        With guardrails, both are given by metric: `{"value": means, "chars": means}`.
    correlation: with items, of an arm's value with the control's on one item; or of the outcome with covariates.
    drift: how much all means rise, together and evenly, from the first observation to the last.
    skip: False pulls one by one in the greedy phase, which is slower and agrees in distribution.
    """
    _check(design)
    world = assumed_world(design, means, sigma, correlation=correlation, drift=drift, skip=skip)
    return simulate_world(design, world, reps, seed, workers, executor, notes=noise_notes(design, sigma))


def replay(
    design: Design,
    data: Any,
    reps: int = 10_000,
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
    rules: Iterable[str | Rule] = ("htg", "sh", "uniform"),
    reps: int = 10_000,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    *,
    sigma: Any = None,
    correlation: float | None = None,
) -> Comparison:
    """Simulate several rules, each against its own bar. An arm's n-th observation is the same under every rule."""
    _check(design)
    designs = [design.replace(rule=rule) for rule in ([rules] if isinstance(rules, str | Rule) else rules)]
    if not designs or len({each.allocation.name for each in designs}) < len(designs):
        raise InputError("rules must name at least one rule, and none twice")
    world = assumed_world(design, means, sigma, correlation=correlation, paired=True)
    notes = noise_notes(design, sigma)
    return Comparison(
        {
            each.allocation.name: simulate_world(each, world, reps, seed, workers, executor, notes=notes)
            for each in designs
        }
    )
