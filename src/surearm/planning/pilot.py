"""True means that a pilot leaves plausible.

The arms' means are taken to come from one normal distribution, whose centre and width are uncertain too (Gelman's
hierarchical normal model). Draws from that posterior pull a lucky arm back towards the others. Rates are handled on
the arcsine scale, where their noise is the same at any level. On a test set, an arm's noise is that of its differences
from the control.
"""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from surearm import tables
from surearm.design import Design
from surearm.errors import InputError
from surearm.models.base import Question
from surearm.simulation import worlds
from surearm.simulation.worlds import Columns, Draws, Vector, World
from surearm.stats.moments import Summary

_BORROWED = 4  # degrees of freedom that each arm's variance takes from the pooled one
_MOST_CORRELATION = 0.999


def is_pilot(given: Any) -> bool:
    if isinstance(given, str):
        return given == "-" or os.path.exists(given)
    if isinstance(given, Mapping):
        return any(isinstance(values, Iterable) and not isinstance(values, str) for values in given.values())
    return isinstance(given, tables.Table | os.PathLike) or hasattr(given, "columns")


@dataclass(frozen=True, eq=False)
class Pilot(Draws):
    """`widths` is a grid, on which the next three fields are laid."""

    seen: Vector
    errors: Vector
    pooled: Vector  # 1 for the arms that share a distribution, 0 for the control
    widths: Vector
    cumulative: Vector
    centres: Vector
    centre_errors: Vector
    sd: Vector | None  # of one observation; None for rates
    observations: int
    correlation: Vector | None = None  # with the control on one item, or with the covariates

    def __call__(self, rng: np.random.Generator, reps: int) -> Vector:
        i = self.cumulative.searchsorted(rng.random((reps, 1)))
        centre = self.centres[i] + self.centre_errors[i] * rng.standard_normal((reps, 1))
        pull = self.pooled / (1 + (self.widths[i] / self.errors) ** 2)
        noise = self.errors * np.sqrt(1 - pull) * rng.standard_normal(pull.shape)
        means: Vector = self.seen + pull * (centre - self.seen) + noise
        return np.sin(means.clip(0, math.pi / 2)) ** 2 if self.sd is None else means

    def world(self, design: Design, question: Question) -> World:
        return worlds.metric_world(design, question, self, self.sd, 0 if self.correlation is None else self.correlation)


def needs_rows(design: Design) -> bool:
    """Whether a count, a mean and a spread for each arm would not do."""
    return len(design.columns) > 1 or bool(design.guardrails) or design.question.paired


def read_pilots(design: Design, source: Any, sigma: Any = None) -> list[Pilot]:
    """The outcome's, then each guardrail's. `sigma`, if given, is used in place of the pilot's own spread."""
    sigmas = worlds.by_metric(design, sigma)
    if not (isinstance(source, Mapping) or needs_rows(design)):
        moments = np.array([summary[:3] for summary in _summaries(design, source)], float).T
        return [_fit(design, design.question, moments, sigma)]
    columns, counts = worlds.logged_columns(design, source)
    return [_from_rows(design, each, columns, counts, sigmas.get(each.metric.name)) for each in design.questions]


def _moments(values: Iterable[Vector], counts: list[Vector]) -> Vector:
    """Rows of counts, means and sums of squares, with a column for each arm."""
    pairs = [(column, n, np.average(column, weights=n)) for column, n in zip(values, counts, strict=True)]
    return np.array([(n.sum(), mean, n @ (column - mean) ** 2) for column, n, mean in pairs]).T


def _from_rows(design: Design, question: Question, columns: list[Columns], counts: list[Vector], sigma: Any) -> Pilot:
    values = worlds.single_values(replace(question.metric, covariates=()), columns)[0]
    moments = _moments(values, counts)
    if question.metric.covariates:
        left = _moments(worlds.single_values(question.metric, columns)[0], counts)[2].sum()
        fitted = len(question.metric.covariates) / max(1, moments[0].sum() - len(values))  # what chance alone explains
        explained = 1 - left / (moments[2].sum() or 1) / max(1e-9, 1 - fitted)
        link = min(_MOST_CORRELATION, math.sqrt(max(0.0, explained)))
        return replace(_fit(design, question, moments, sigma), correlation=np.full(len(values), link))
    if not question.paired:
        return _fit(design, question, moments, sigma)
    place = design.arms.index(design.control)
    n, means, m2 = moments
    sd = np.sqrt(np.maximum(means * (1 - means), 0.5 / n)) if question.binary else _spreads(design, question, n, m2)
    gaps = _moments((column - values[place] for column in values), counts)[2]
    gaps += (sd**2 + sd[place] ** 2) / 2  # as if one more item had shown a difference, since a pilot may show none
    link = ((sd**2 + sd[place] ** 2 - gaps / n) / (2 * sd * sd[place])).clip(-_MOST_CORRELATION, _MOST_CORRELATION)
    narrowing = np.where(np.arange(len(n)) == place, 1e-9, np.sqrt(gaps / n) / sd)
    pilot = _fit(design, question, moments, sigma, narrowing)
    return replace(pilot, correlation=link)


def _fit(design: Design, question: Question, moments: Vector, sigma: Any, narrowing: Vector | float = 1.0) -> Pilot:
    n, means, m2 = moments
    sd = None if sigma is None else np.full(len(n), worlds.noise(design, question, sigma))
    if question.binary:
        seen, errors = np.arcsin(np.sqrt((n * means + 3 / 8) / (n + 3 / 4))), narrowing * 0.5 / np.sqrt(n + 0.5)
    else:
        sd = _spreads(design, question, n, m2) if sd is None else sd
        seen, errors = means, narrowing * sd / np.sqrt(n)
    pooled = np.array([arm != design.control for arm in design.arms])
    scale = math.hypot(seen[pooled].std(), np.median(errors[pooled]))
    widths = scale * np.tan(np.pi / 2 * (np.arange(400) + 0.5) / 400)  # equally likely under a half-Cauchy prior
    fits = np.array([_given_width(seen[pooled], errors[pooled], width) for width in widths])
    cumulative = np.exp(fits[:, 0] - fits[:, 0].max()).cumsum()
    return Pilot(
        seen, errors, pooled * 1.0, widths, cumulative / cumulative[-1], fits[:, 1], fits[:, 2], sd, int(n.sum())
    )


def _given_width(seen: Vector, errors: Vector, width: float) -> tuple[float, float, float]:
    """The width's log likelihood, and the centre that goes with it, with its standard error."""
    weights = 1 / (errors**2 + width**2)
    centre = np.average(seen, weights=weights)
    likelihood = (np.log(weights).sum() - math.log(weights.sum()) - weights @ (seen - centre) ** 2) / 2
    return likelihood, centre, weights.sum() ** -0.5


def _summaries(design: Design, source: Any) -> list[Summary]:
    found: dict[str, Summary] = {}
    reading: dict[str, Any] = {**design.bare.reading, "item": None}
    for group in (source if isinstance(source, tables.Table) else tables.read_table(source, **reading)).groups:
        if design.model.binary and not group.binary:
            place = group.first_nonbinary or group.where
            raise InputError(f"{place}: under the Bernoulli model a pilot holds 0s and 1s, or successes")
        try:
            arm = design.find(group.arm)
        except InputError as error:
            raise InputError(f"the pilot's arms must be the design's: {error}") from None
        if group.summary.n:
            found[arm] = found[arm].merge(group.summary) if arm in found else group.summary
    if missing := [arm for arm in design.arms if arm not in found]:
        raise InputError(f"the pilot has no observation of arm {missing[0]!r}")
    return [found[arm] for arm in design.arms]


def _spreads(design: Design, question: Question, n: Vector, m2: Vector) -> Vector:
    df, m2 = np.where(np.isnan(m2), 0, n - 1), np.nan_to_num(m2)
    if m2.any():
        return np.asarray(np.sqrt((m2 + _BORROWED * m2.sum() / df.sum()) / (df + _BORROWED)))
    known = worlds.stated_sigma(design, question)
    if known is None:
        raise InputError("the pilot shows no spread: it needs values that differ within an arm, an sd, or a sigma")
    return np.full(len(n), known)
