"""Whatever a user knows about the true means, as a world to simulate and a sentence that describes it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from surearm import checks
from surearm.design import Design
from surearm.errors import InputError
from surearm.planning.pilot import is_pilot, read_pilots
from surearm.planning.scenario import Scenario
from surearm.simulation.api import noise_notes
from surearm.simulation.worlds import Draws, Vector, World, assumed_world, logged_world

_FORMS = "normal(mean, sd), uniform(low, high) or beta(a, b)"
_CALL = re.compile(r"\s*([a-z]+)\s*\((.*)\)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Distribution:
    """Of true means, written as text: "normal(-0.1, 0.1)"."""

    name: str
    first: float
    second: float

    @classmethod
    def parse(cls, text: str) -> Distribution | None:
        """Return None for text that does not look like a distribution at all."""
        match = _CALL.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
        if match is None:
            return None
        try:
            first, second = (checks.number("a parameter", float(part)) for part in match[2].split(","))
            valid = {"normal": second > 0, "uniform": second > first, "beta": min(first, second) > 0}[match[1].lower()]
        except ValueError, KeyError:
            raise InputError(f"cannot read the distribution {text[:100]!r}; write {_FORMS}") from None
        if not valid:
            raise InputError(f"{text!r} is no distribution: in {_FORMS}, sd, a and b exceed 0, and high exceeds low")
        return cls(match[1].lower(), first, second)

    def rvs(self, size: int, random_state: np.random.Generator) -> Any:
        return getattr(random_state, self.name)(self.first, self.second, size)

    def __str__(self) -> str:
        return f"{self.name}({self.first:g}, {self.second:g})"


class Assumption(NamedTuple):
    world: World
    text: str
    notes: list[str]


@dataclass(frozen=True)
class Stated:
    """What a user states besides the outcome's means. The fields are arguments of `plan`."""

    baseline: float | None
    sigma: Any
    correlation: Any
    guardrail_means: Mapping[str, Any]

    @classmethod
    def checked(cls, design: Design, baseline: Any, sigma: Any, correlation: Any, guardrail_means: Any) -> Stated:
        if baseline is not None:
            if design.control is None and design.has_target:
                raise InputError(
                    "baseline is the control's mean: name a control, or give the mean to beat as the target"
                )
            baseline = checks.number("baseline", baseline, **({"above": 0, "below": 1} if design.model.binary else {}))
        names = [guardrail.metric.name for guardrail in design.guardrails]
        given = {} if guardrail_means is None else guardrail_means
        if not isinstance(given, Mapping) or given.keys() - names:
            known = ", ".join(map(repr, names)) or "none"
            raise InputError(f"guardrail means are given by the guardrail's metric, and the design has {known}")
        return cls(baseline, sigma, correlation, given)

    def world(self, design: Design, means: Any) -> World:
        """`means` are the outcome's."""
        if design.guardrails:
            means = {name: from_text(each) for name, each in self.guardrail_means.items()} | {design.metric.name: means}
            if lacking := [each.metric.name for each in design.guardrails if each.metric.name not in means]:
                raise InputError(
                    f"say what you expect of the guardrail {lacking[0]!r}: give a pilot, or a mean for all arms or for "
                    f"each as guardrail_means={{{lacking[0]!r}: ...}} (--guardrail-means on the command line)"
                )
        return assumed_world(design, means, self.sigma, correlation=self.correlation)

    def of_scenario(self, design: Design, scenario: Scenario) -> World:
        return self.world(design, scenario.means(design, self.baseline))

    def notes(self, design: Design) -> list[str]:
        return noise_notes(design, self.sigma, self.correlation, self.baseline)

    def refuse(self, source: str, *allowed: str) -> None:
        for name, value in vars(self).items():
            if not (name in allowed or value is None or (isinstance(value, Mapping) and not value)):
                raise InputError(f"{source} holds the means, the noise and the correlation, so leave {name} out")


def from_text(given: Any) -> Any:
    """Turn a sentence into a scenario or a distribution, and leave anything else as it is."""
    if not isinstance(given, str) or is_pilot(given):
        return given
    if distribution := Distribution.parse(given):
        return distribution
    if " " not in given.strip():
        raise InputError(f"{given[:100]!r} is neither a file, a scenario nor a distribution")
    return Scenario.parse(given)


def assume(design: Design, given: Any, stated: Stated) -> Assumption:
    given, baseline = from_text(given), stated.baseline
    drawn = callable(given) or hasattr(given, "rvs")
    if baseline is not None and not (drawn or isinstance(given, Scenario)):
        raise InputError("baseline goes with a scenario or a distribution; these means already hold the control's")
    if is_pilot(given):
        return _from_pilot(design, given, stated)
    if isinstance(given, Scenario):
        world, text = stated.of_scenario(design, given), given.describe(design, baseline)
    elif not drawn:
        world = stated.world(design, given)
        text = f"The true means are as given: {_good_enough(design, world)}."
    else:
        world = stated.world(design, given)
        text = "Each experiment draws its true means from "
        text += str(given) if isinstance(given, Distribution) else "a distribution"
        if baseline is not None and design.control is None:
            raise InputError("baseline goes with a scenario here; a distribution gives all the means itself")
        if baseline is not None:
            assert callable(world.means)
            world = replace(world, means=_WithControl(world.means, design.arms.index(design.control), baseline))
        control = ", the control's too." if baseline is None else f". The control's mean is {baseline:.10g}."
        text += "." if design.control is None else control
    return Assumption(world, text, stated.notes(design))


def _good_enough(design: Design, world: World) -> str:
    return f"{round(world.good_arms(design, 1_000).sum(axis=1).mean()):,} of them good enough"


def replayed(design: Design, data: Any, stated: Stated) -> Assumption:
    stated.refuse("a replay")
    world = logged_world(design, data)
    note = "The logged means are taken as true. If they rest on few values, the best is flattered: use them as a pilot."
    return Assumption(world, f"The logged values of all arms are resampled: {_good_enough(design, world)}.", [note])


def _from_pilot(design: Design, source: Any, stated: Stated) -> Assumption:
    stated.refuse("a pilot", "sigma")
    pilots = read_pilots(design, source, stated.sigma)
    outcome = pilots[0]
    world, *guardrails = (
        pilot.world(design, question) for pilot, question in zip(pilots, design.questions, strict=True)
    )
    note = (
        "A pilot's means are noisy and flatter its best arm, so each simulated experiment draws true means that the "
        "pilot leaves plausible, pulled towards one another. The pilot's own observations are not counted."
    )
    if outcome.sd is not None and stated.sigma is None:
        note += f" The noise is normal, with the pilot's spread: sd {np.median(outcome.sd):.3g} for the median arm."
    if outcome.correlation is not None:
        links = np.delete(outcome.correlation, design.arms.index(design.control))
        other = "control" if design.items else "covariates"
        note += f" The median arm's correlation with the {other} is {np.median(links):.2f}."
    text = f"The true means are judged from a pilot of {outcome.observations:,} observations."
    return Assumption(replace(world, guardrails=tuple(guardrails)), text, [note])


@dataclass(frozen=True)
class _WithControl(Draws):
    draws: Draws
    place: int
    baseline: float

    def __call__(self, rng: np.random.Generator, reps: int) -> Vector:
        means = self.draws(rng, reps)
        means[:, self.place] = self.baseline
        return means
