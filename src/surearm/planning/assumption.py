"""Whatever a user knows about the true means, as a world to simulate and a sentence that describes it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from surearm import checks
from surearm.design import Design
from surearm.errors import InputError
from surearm.planning.distribution import Distribution
from surearm.planning.pilot import is_pilot, read_pilot
from surearm.planning.scenario import Scenario
from surearm.simulation.api import noise_notes
from surearm.simulation.worlds import Vector, World, assumed_world, beats_target, logged_world, true_means


@dataclass(frozen=True)
class Assumption:
    world: World
    text: str
    notes: list[str]


def check_baseline(design: Design, baseline: Any) -> float | None:
    if baseline is None:
        return None
    if design.control is None:
        raise InputError("baseline is the control's mean: name a control, or give the mean to beat as the target")
    bounds = {"above": 0, "below": 1} if design.model.binary else {}
    return checks.number("baseline", baseline, **bounds)


def from_text(given: Any) -> Any:
    """Turn a sentence into a scenario or a distribution, and leave anything else as it is."""
    if not isinstance(given, str) or is_pilot(given):
        return given
    if distribution := Distribution.parse(given):
        return distribution
    if " " not in given.strip():
        raise InputError(f"{given[:100]!r} is neither a file, a scenario nor a distribution")
    return Scenario.parse(given)


def assume(design: Design, given: Any, sigma: Any, baseline: float | None) -> Assumption:
    given = from_text(given)
    pilot = is_pilot(given)
    notes = [] if pilot else noise_notes(design, sigma, baseline)
    if isinstance(given, Scenario):
        world = assumed_world(design, given.means(design, baseline), sigma)
        return Assumption(world, given.describe(design, baseline), notes)
    if baseline is not None and not (callable(given) or hasattr(given, "rvs")):
        raise InputError("baseline goes with a scenario or a distribution; these means already hold the control's")
    if pilot:
        return _from_pilot(design, given, sigma)
    world = assumed_world(design, given, sigma)
    if not callable(world.means):
        good = int(beats_target(design, world.means).sum())
        return Assumption(world, f"The true means are as given: {good:,} of them good enough.", notes)
    text = f"Each experiment draws its true means from {given if isinstance(given, Distribution) else 'a distribution'}"
    if baseline is not None:
        world = replace(world, means=_WithControl(design, world.means, baseline))
        text += f". The control's mean is {baseline:.10g}"
    elif design.control is not None:
        text += ", the control's too"
    return Assumption(world, text + ".", notes)


def replayed(design: Design, data: Any) -> Assumption:
    world = logged_world(design, data)
    assert not callable(world.means)
    good = int(beats_target(design, world.means).sum())
    note = "The logged means are taken as true. If they rest on few values, the best is flattered: use them as a pilot."
    return Assumption(world, f"The logged values are resampled: {good:,} of their means good enough.", [note])


def _from_pilot(design: Design, source: Any, sigma: Any) -> Assumption:
    given = None if sigma is None else assumed_world(design, np.zeros(len(design.arms)), sigma).sd
    pilot = read_pilot(design, source, given)
    note = (
        "A pilot's means are noisy and flatter its best arm, so each simulated experiment draws true means that the "
        "pilot leaves plausible, pulled towards one another. The pilot's own observations are not counted."
    )
    if pilot.sd is not None and sigma is None:
        note += f" The noise is normal, with the pilot's spread: sd {np.median(pilot.sd):.3g} for the median arm."
    text = f"The true means are judged from a pilot of {pilot.observations:,} observations."
    return Assumption(assumed_world(design, pilot, pilot.sd), text, [note])


@dataclass(frozen=True)
class _WithControl:
    design: Design
    draw: Callable[[np.random.Generator], Any]
    baseline: float

    def __call__(self, rng: np.random.Generator) -> Vector:
        means = true_means(self.design, self.draw(rng))
        means[self.design.arms.index(self.design.control)] = self.baseline
        return means


def share_with_good_arm(design: Design, world: World, draws: int, seed: int) -> float:
    """The share of experiments in which any arm beats the target. No budget has a better chance."""
    if not callable(world.means):
        return float(beats_target(design, world.means).any())
    rng = np.random.default_rng(seed)
    means = np.array([true_means(design, world.means(rng)) for _ in range(draws)])
    return float(beats_target(design, means).any(axis=1).mean())
