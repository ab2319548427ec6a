"""Where a simulation's observations come from: true means and noise, or logged values."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surearm import checks, tables
from surearm.certificate.goals import goal_of
from surearm.core.contrast import Adjustment
from surearm.core.state import ENDLESS, Part
from surearm.design import Design
from surearm.errors import InputError
from surearm.metric import Metric
from surearm.models.base import Question
from surearm.simulation import logged, paths, skipping, sources
from surearm.simulation.sources import FRESH, PATH, PULLS, Buffer
from surearm.stats.moments import Joint
from surearm.tables.grid import not_zero_one

Vector = NDArray[np.float64]
Columns = Mapping[str, Vector]
_PAIRED_PULLS = 20_000  # up to this budget, paired runs that need each observation get each


class Draws(ABC):
    """True means that are drawn anew for each repetition."""

    @abstractmethod
    def __call__(self, rng: np.random.Generator, reps: int) -> Vector:
        """Return a row of means for each."""


@dataclass(frozen=True)
class World:
    """The truth about the outcome, and in `guardrails` about each of those."""

    means: Vector | Draws  # in the data's units and the design's order
    block: Part
    skip_ahead: Part | None = None
    sd: Vector | float = 1.0
    item_sd: Vector | float = 1.0  # see `Truth`
    noise: int = FRESH
    drift: float = 0.0
    buffer: Buffer = field(default_factory=lambda: np.empty(0))
    starts: NDArray[np.int64] | int = 0
    lengths: NDArray[np.int64] | int = 0
    slack: float = 1 / 256
    correlation: Vector | float = 0.0
    guardrails: tuple[World, ...] = ()

    @property
    def metrics(self) -> tuple[World, ...]:
        return (self, *self.guardrails)

    @property
    def fixed(self) -> bool:
        return not any(callable(each.means) for each in self.metrics)

    def draw(self, rng: np.random.Generator, reps: int) -> Vector:
        """This metric's means, with a row for each repetition."""
        return self.means(rng, reps) if callable(self.means) else np.tile(self.means, (reps, 1))

    def good_arms(self, design: Design, reps: int = 1, seed: int = 0) -> NDArray[np.bool_]:
        """Which arms meet every claim, with a row for each repetition, or one where the means are fixed."""
        rng, reps = np.random.default_rng(seed), 1 if self.fixed else reps
        return goal_of(design).good_arms(design, [world.draw(rng, reps) for world in self.metrics])


def _by_arm(design: Design, name: str, given: Any) -> list[Any]:
    found = {design.find(arm): value for arm, value in given.items()}
    if len(found) < len(given):
        raise InputError(f"{name} name one arm twice")
    if missing := [arm for arm in design.arms if arm not in found]:
        raise InputError(f"{name} are missing for arm {missing[0]!r}")
    return [found[arm] for arm in design.arms]


def _per_arm(design: Design, name: str, given: Any) -> Vector:
    named = isinstance(given, Mapping) or (hasattr(given, "items") and all(isinstance(k, str) for k in given.index))
    vector = checks.numbers(name, _by_arm(design, name, given) if named else given)
    if len(vector) != len(design.arms):
        raise InputError(f"the design has {len(design.arms):,} arms, but {len(vector):,} {name} were given")
    return vector


def true_means(design: Design, given: Any, question: Question | None = None) -> Vector:
    """Check one mean for each arm, given in order or by name."""
    return _within_range(question or design.question, _per_arm(design, "means", given))


def _within_range(question: Question, means: Vector) -> Vector:
    if question.binary and not ((means >= 0) & (means <= 1)).all():
        raise InputError("with 0/1 outcomes, means are rates from 0 to 1")
    if question.metric.log and (means <= 0).any():
        raise InputError("with log, means are geometric means, which must be above 0")
    if isinstance(cap := question.metric.cap, float) and (means > cap).any():
        raise InputError(f"with a cap, means are those of the capped values, so none can be over {cap:g}")
    return np.log(means) if question.metric.log else means


@dataclass(frozen=True)
class _Given(Draws):
    """A user's distribution of one mean, or function that returns all."""

    design: Design
    question: Question
    source: Any

    def __call__(self, rng: np.random.Generator, reps: int) -> Vector:
        if not hasattr(self.source, "rvs"):
            return np.array([true_means(self.design, self.source(rng), self.question) for _ in range(reps)])
        means = checks.numbers("means", self.source.rvs(size=reps * len(self.design.arms), random_state=rng))
        return _within_range(self.question, means.reshape(reps, len(self.design.arms)))


def assumed_world(
    design: Design,
    means: Any,
    sigma: Any = None,
    *,
    correlation: Any = None,
    drift: float = 0.0,
    paired: bool = False,
    skip: bool = True,
) -> World:
    """Normal or 0/1 noise around means that are fixed, or drawn for each repetition.

    With guardrails, `means` and `sigma` are given by metric, as `correlation` may be.
    `paired` gives an arm the same noise under every rule.
    """
    names = [question.metric.name for question in design.questions]
    if design.guardrails and not (isinstance(means, Mapping) and means.keys() == set(names)):
        wanted = ", ".join(f"{name!r}: ..." for name in dict.fromkeys(names))
        raise InputError(
            f"with guardrails, give the true means of every metric, as {{{wanted}}} (--guardrail-means on the command "
            "line); one number serves for all arms"
        )
    means, sigma = by_metric(design, means), by_metric(design, sigma)
    linked = [question.metric.name for question in design.questions if question.paired or question.metric.covariates]
    linked += [design.metric.name] if design.rivalry and design.items else []
    if correlation is not None and not linked:
        raise InputError(
            "a correlation is that of an arm with the control on one item, or of the outcome with its covariates, "
            "so it needs items and a control or the goal 'best', or covariates"
        )
    links = by_metric(design, correlation) if isinstance(correlation, Mapping) else dict.fromkeys(linked, correlation)
    links = {name: checks.number("correlation", link or 0, above=-1, below=1) for name, link in links.items()}
    if (drift := checks.number("drift", drift)) and (design.rivalry or design.question).paired:
        raise InputError("on a test set arms are compared item by item, so common drift cancels")
    worlds = [
        metric_world(design, question, means[name], sigma.get(name), links.get(name, 0.0), skip and not drift)
        for name, question in zip(names, design.questions, strict=True)
    ]
    worlds = [_with_own_noise(design, world) for world in worlds] if paired else worlds
    return replace(worlds[0], drift=drift, guardrails=tuple(worlds[1:]))


def by_metric(design: Design, given: Any) -> dict[str, Any]:
    """What is not given by metric is about the outcome."""
    names = {question.metric.name for question in design.questions}
    named = design.guardrails and isinstance(given, Mapping) and given.keys() <= names
    return dict(given) if named else {design.metric.name: given}


def stated_sigma(design: Design, question: Question) -> float | None:
    """The sigma that the design states for a metric, even where the scores do not use it."""
    return getattr(design.demands[design.questions.index(question)].model, "sigma", None)


def noise(design: Design, question: Question, sigma: Any) -> Vector | float:
    """The standard deviation to simulate, for all arms or each."""
    if sigma is None:
        return stated_sigma(design, question) or 1.0
    if question.binary:
        raise InputError("0/1 outcomes take no sigma: their noise follows from their rates")
    sd = checks.number("sigma", sigma) if np.isscalar(sigma) else _per_arm(design, "sigmas", sigma)
    if np.min(sd) <= 0:
        raise InputError(f"sigma must be greater than 0, not {np.min(sd):g}")
    return sd


def metric_world(
    design: Design, question: Question, means: Any, sigma: Any, correlation: Vector | float, skip: bool = True
) -> World:
    if (hasattr(means, "rvs") or callable(means)) and not isinstance(means, Draws):
        means = _Given(design, question, means)
    elif isinstance(means, Real) and question is not design.question:
        means = [means] * len(design.arms)
    sd = item_sd = noise(design, question, sigma)
    block = sources.binary_block if question.binary else sources.normal_block
    if question.metric.covariates:
        sd = sd * np.sqrt(1 - correlation**2)
        block = sources.adjusted_binary_block if question.binary else block
    elif question.paired and question.binary:
        block = sources.paired_binary_block
    elif question.paired:
        own = np.broadcast_to(sd, len(design.arms))
        control = own[design.arms.index(design.control)] * (1 + question.relative * question.sign * question.target)
        sd = np.sqrt(own**2 + control**2 - 2 * correlation * own * control)
    skip_ahead = skipping.normal_skip if skip and getattr(question.model, "sigma", None) else None
    return World(
        means if callable(means) else true_means(design, means, question),
        block,
        skip_ahead,
        sd,
        item_sd,
        correlation=correlation,
    )


def _with_own_noise(design: Design, world: World) -> World:
    observations = math.ceil(design.required_budget / design.price_unit)
    if not getattr(design.model, "sigma", None) and observations <= _PAIRED_PULLS:
        return replace(world, noise=PULLS)
    along_paths = {sources.binary_block: paths.binary_block, sources.normal_block: paths.normal_block}
    if world.block not in along_paths:
        return world
    room = paths.room(ENDLESS if design.days else observations)  # days are not held to the budget
    return replace(
        world,
        block=along_paths[world.block],
        skip_ahead=world.skip_ahead and skipping.normal_path_skip,
        noise=PATH,
        buffer=np.empty(room * len(design.arms)),
        starts=room * np.arange(len(design.arms)),
        lengths=paths.first_stretch(observations, len(design.arms)),
    )


def _given_columns(design: Design, arm: Any, given: Any) -> tuple[Columns, Vector | None]:
    name = f"the values of arm {arm!r}"
    if isinstance(given, Mapping) and not any(isinstance(key, str) for key in given):
        values = design.metric.transform(checks.numbers(name, list(given)))
        return {design.metric.name: values}, checks.numbers(name, list(given.values()))
    return design.bare.checked_columns(name, given), None


def _table_columns(design: Design, data: Any) -> dict[str, tuple[Columns, Vector | None]]:
    if not isinstance(data, tables.Table):
        data = tables.read_table(data, keep_values=True, **design.bare.reading)
    parts: dict[str, list[tables.Group]] = {}
    for group in data.groups:
        if group.values is None:
            raise InputError(f"{group.where}: each observation is needed here; for a mean and sd, use simulate")
        parts.setdefault(group.arm, []).append(group)
    found: dict[str, tuple[Columns, Vector | None]] = {}
    for arm, groups in parts.items():
        columns = {design.metric.name: np.concatenate([group.values for group in groups])}
        for name in design.columns[1:]:
            if name not in (groups[0].columns or ()):
                raise InputError(f"the table was read without the column {name!r}")
            columns[name] = np.concatenate([(group.columns or {})[name] for group in groups])
        counts: Any = np.concatenate([np.ones(g.summary.n) if g.counts is None else g.counts for g in groups])
        found[arm] = columns, counts
    if design.items is None or data.groups[0].items is None:
        return found
    places = {
        arm: {item: i for i, item in enumerate(i for g in gs for i in g.items or ())} for arm, gs in parts.items()
    }
    common = sorted(set.intersection(*map(set, places.values())))
    if 2 * len(common) < max(map(len, places.values())):
        raise InputError(
            f"every arm must have been graded on the same items, and only {len(common):,} are shared by all"
        )
    rows = {arm: [places[arm][item] for item in common] for arm in found}
    return {arm: ({name: v[rows[arm]] for name, v in columns.items()}, None) for arm, (columns, _) in found.items()}


def logged_columns(design: Design, data: Any) -> tuple[list[Columns], list[Vector]]:
    """Each arm's columns, and each row's count: from a table, or by arm as values, `{value: count}` or columns."""
    if isinstance(data, Mapping):
        found = {arm: _given_columns(design, arm, given) for arm, given in data.items()}
    else:
        found = _table_columns(design, data)
    columns: list[Columns] = []
    weights = []
    for arm, (own, given) in zip(design.arms, _by_arm(design, "values", found), strict=True):
        counts = np.ones(len(own[design.metric.name])) if given is None else given
        if not counts.any() or counts.min() < 0 or (counts % 1).any():
            raise InputError(f"arm {arm!r} needs at least one value, and counts that are whole and not negative")
        if (design.items is not None or len(design.columns) > 1) and (counts != 1).any():
            raise InputError("items, guardrails, ratios and covariates need each observation, not counts of values")
        for question in design.questions:
            if question.binary and not_zero_one(own[question.metric.name][counts > 0]).any():
                raise InputError(f"the values of arm {arm!r} must all be 0 or 1 under the Bernoulli model")
        columns.append({name: values[counts > 0] for name, values in own.items()})
        weights.append(counts[counts > 0])
    if design.items is not None and len(set(map(len, weights))) > 1:
        raise InputError("with items, position i is the same item in every arm, so all need equally many values")
    return columns, weights


def logged_world(design: Design, data: Any, *, skip: bool = True) -> World:
    """Resampling of each arm's values."""
    columns, weights = logged_columns(design, data)
    worlds = [_logged(design, question, columns, weights, skip) for question in design.questions]
    return replace(worlds[0], guardrails=tuple(worlds[1:]))


def single_values(metric: Metric, columns: list[Columns]) -> tuple[list[Vector], list[Vector]]:
    """Each arm's values, and the same before covariates are taken out: they cannot move a true mean."""
    if not metric.derived:
        return ([own[metric.name] for own in columns],) * 2
    rows = [metric.rows(own) for own in columns]
    adjustment = Adjustment(metric.per is not None, {(0, i): Joint.of_values(own) for i, own in enumerate(rows)})
    adjusted, plain, head = [], [], 1 + (metric.per is not None)
    for i, own in enumerate(rows):
        if (found := adjustment.weights(0, i)) is None:
            raise InputError(f"one arm's {metric.per!r} adds up to 0, so it has no ratio; leave that arm out")
        centred = found[0] @ (own - own.mean(axis=1, keepdims=True))
        plain.append(np.full(own.shape[1], own[0].sum() / (own[1].sum() if head > 1 else own.shape[1])))
        adjusted.append(plain[-1] + centred)
    return adjusted, plain


def _logged(design: Design, question: Question, columns: list[Columns], counts: list[Vector], skip: bool) -> World:
    sign, origin = question.sign, question.origin
    values, plain = single_values(question.metric, columns)
    means = np.array([origin + ((own - origin) * n).sum() / n.sum() for own, n in zip(plain, counts, strict=True)])
    oriented = [sign * (own - origin) for own in values]
    by_row = design.items is not None or bool(design.guardrails)
    stretches = oriented if by_row else [logged.stretch(own, n) for own, n in zip(oriented, counts, strict=True)]
    sizes = np.array([len(stretch) for stretch in stretches])
    return World(
        means,
        logged.row_block if by_row else logged.logged_block,
        skipping.logged_skip if skip and not by_row and getattr(question.model, "sigma", None) else None,
        buffer=np.concatenate(stretches),
        starts=np.cumsum(sizes) - sizes,
        lengths=sizes if by_row else np.array([logged.length(stretch) for stretch in stretches]),
    )
