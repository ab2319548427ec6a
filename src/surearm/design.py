"""The specification of an experiment: frozen, validated, and stored as JSON."""

import dataclasses
import difflib
import itertools
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from surearm import checks
from surearm.core.state import WEEK
from surearm.errors import InputError
from surearm.limits import MAX_ALSO, MAX_ARMS, MAX_BUDGET, MAX_DAYS, MAX_GUARDRAILS, MAX_ITEMS, MAX_ROUNDS
from surearm.metric import Metric
from surearm.models import all_models
from surearm.models.base import Model, Question
from surearm.models.gaussian import Gaussian
from surearm.readout import Readout, as_labels
from surearm.rules import all_rules
from surearm.rules.base import Rule
from surearm.tables.names import arm_text, visible

GOALS = frozendict(any="htg", best="race", cheapest="thrift")  # each with the rule that serves it best


@dataclass(frozen=True)
class Guardrail:
    """Another metric that a certified arm must be shown to keep to. The arguments are those of `Design`.

    With a control, `target` is the margin over it, negative to allow some harm; `fixed` makes it a limit of its own.
    """

    metric: Metric
    target: float = 0.0
    direction: str = "above"
    relative: bool = False
    model: Model = Gaussian()  # noqa: RUF009 - frozen
    fixed: bool = False

    if TYPE_CHECKING:

        def __init__(self, metric: str | Metric, target: float = 0.0, *more: Any, **options: Any) -> None: ...

    def __post_init__(self) -> None:
        _check_question(self)
        object.__setattr__(self, "fixed", checks.flag("fixed", self.fixed))
        if self.fixed and self.relative:
            raise InputError("a guardrail is either a fixed limit or relative to the control, not both")


class _Derived(float):
    """A default that follows other fields, also through `replace`."""


class _DerivedName(str):
    """The same for text."""

    __slots__ = ()


@dataclass(frozen=True)
class Design:
    """What to find out, and how.

    arms: names, or a number K, which names them "0" to "K-1". A control is one of them.
    budget: observations in all (the paper's T). Only `plan` does without.
    target: the mean to beat; with a control, the margin over it.
    direction: "above", or "below" where less is better.
    control: the arm to compare with. `relative` makes the margin a fraction of its mean.
    model: `Gaussian` or `Bernoulli`.
    rule: "htg", "uniform", "sh", "greedy", "optimistic", "thompson", "race", "thrift", or a `Rule`. Left out, the one
        that serves the goal best.
    rounds: the most rounds of feedback. None is as sequential as the rule is.
    batch: with `rounds=None`, the least observations in a request.
    delta: posterior success is a probability of at least 1 - delta. Left out, half of `false_rate`; 0.01 without one.
    false_rate: the most that a certificate may be issued when no arm beats the target. None calibrates nothing.
    stop_early: stop once a certificate is earned or out of reach.
    seed: for calibration, for the order of items, for `assign`, and for rules that draw.
    items: a test set that all arms share: its ids, or a size N for the ids 0 to N-1.
    costs: the price of one observation, by arm; 1 where not named. The budget is then money.
    days: in place of `rounds`, where traffic arrives by itself. The budget is then what is expected in all.
    user: the column that names who was randomised.
    metric: the outcome's column and name, or a `Metric`.
    guardrails: what else a certified arm must keep to.
    title: for reports.
    goal: "any" arm that beats the target; the "best" arm; or the "cheapest" that beats it, by `costs`.
    within: for "best", how far behind the best an arm may be; a fraction where `relative` is set.
    max_arms: room for arms that join an experiment that may stop early, counting those that it starts with.
    cost_unit: of `costs` and the budget, for reports, such as "$" or "ms".
    also, by: further metrics, and a column of segments. They are reported, and are no part of the certificate.
    cluster: with `items`, the column that says which belong together, as questions share a passage.
    """

    arms: tuple[str, ...]
    budget: int | None = None  # with costs it may have a fraction
    _: KW_ONLY
    target: float = _Derived()
    direction: str = "above"
    control: str | None = None
    relative: bool = False
    model: Model = Gaussian()  # noqa: RUF009 - frozen
    rule: str | Rule = _DerivedName()  # noqa: RUF009 - immutable
    rounds: int | None = None
    batch: int = 1
    delta: float = _Derived()
    false_rate: float | None = 0.05
    stop_early: bool = False
    seed: int = 0
    items: int | tuple[str | int, ...] | None = None
    costs: Mapping[str, float] | None = None
    days: int | None = None
    user: str | None = None
    metric: Metric = Metric()  # noqa: RUF009 - frozen
    guardrails: tuple[Guardrail, ...] = ()
    title: str | None = None
    goal: str = "any"
    within: float = 0.0
    max_arms: int | None = None
    cost_unit: str | None = None
    also: tuple[Metric, ...] = ()
    by: str | None = None
    cluster: str | None = None

    if TYPE_CHECKING:

        def __init__(self, arms: int | Iterable[Any], budget: float | None = None, **options: Any) -> None: ...

    def __post_init__(self) -> None:
        def keep(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        keep("arms", _names(self.arms))
        unstated = self.target is None or isinstance(self.target, _Derived)
        keep("target", 0.0 if unstated else self.target)
        _check_question(self)
        keep("target", _Derived() if unstated else self.target)
        if not isinstance(self.goal, str) or self.goal not in GOALS:
            raise InputError(f"goal must be one of {', '.join(GOALS)}, not {self.goal!r}")
        if self.rule is None or isinstance(self.rule, _DerivedName):
            keep("rule", _DerivedName(GOALS[self.goal]))
        keep("within", checks.number("within", self.within))
        keep("batch", checks.whole("batch", self.batch, 1, MAX_BUDGET))
        keep("seed", checks.whole("seed", self.seed, 0, 2**63 - 1))
        keep("stop_early", checks.flag("stop_early", self.stop_early))
        keep("guardrails", checked_guardrails(self.guardrails))
        keep("also", further_metrics(self.also))
        for name in ("user", "title", "cost_unit", "by", "cluster"):
            if (text := getattr(self, name)) is not None and not (isinstance(text, str) and text.strip()):
                raise InputError(f"{name} must be text, not {text!r}")
        if self.budget is not None and self.costs is None:
            keep("budget", checks.whole("budget", self.budget, 1, MAX_BUDGET))
        elif self.budget is not None:
            money = checks.number("budget", self.budget, above=0)
            keep("budget", int(money) if money.is_integer() else money)
        if self.items is not None:
            keep("items", _items(self.items))
        if self.max_arms is not None:
            keep("max_arms", checks.whole("max_arms", self.max_arms, len(self.arms), MAX_ARMS))
        if self.days is not None:
            keep("days", checks.whole("days", self.days, 1, MAX_DAYS))
        if self.rounds is not None:
            keep("rounds", checks.whole("rounds", self.rounds, 1, MAX_ROUNDS))
        if self.false_rate is not None:
            keep("false_rate", checks.number("false_rate", self.false_rate, above=0, below=1))
        if self.delta is None or isinstance(self.delta, _Derived):
            keep("delta", _Derived(self.false_rate / 2 if self.false_rate else 0.01))
        else:
            keep("delta", checks.number("delta", self.delta, above=0, below=0.5))
        if self.control is not None:
            try:
                keep("control", self.find(self.control))
            except InputError as error:
                raise InputError(f"the control must be one of the arms: {error}") from None
        if self.costs is not None:
            keep("costs", self._prices(self.costs))
        self._check_together()
        self._check_budget()
        self._check_questions()

    def _prices(self, costs: Any) -> frozendict[str, float]:
        if not hasattr(costs, "items"):
            raise InputError(f"costs must give a price by arm, not {repr(costs)[:80]}")
        prices = {self.find(arm): checks.number(f"the cost of {arm!r}", cost) for arm, cost in costs.items()}
        if len(prices) < len(costs):
            raise InputError("costs name one arm twice")
        for arm, price in prices.items():
            if price < 0 or (price == 0 and (arm != self.control or self.items is None)):
                raise InputError(
                    f"the cost of {arm!r} must be greater than 0; only a control on a test set (items) can be free"
                )
        return frozendict(prices)

    def _check_budget(self) -> None:
        if self.budget is None:
            return
        if self.budget < self.opening_cost * (1 - 1e-14):
            each = f"each of {len(self.arms):,} arms {'once a day' if self.days else 'once'}"
            raise InputError(f"a budget of {self.budget:,} cannot observe {each}")
        if self.budget > MAX_BUDGET * self.price_unit:
            raise InputError(f"the budget buys more than {MAX_BUDGET:,} observations, which is past the limit")

    def _check_together(self) -> None:
        if self.days is not None and (self.rounds is not None or self.batch > 1):
            raise InputError("days take the place of rounds and batch: give one of them")
        if self.days is not None and (self.items is not None or self.costs is not None):
            raise InputError("with days, traffic arrives by itself, so no test set (items) or costs can limit it")
        if self.cluster is not None and self.items is None:
            raise InputError("cluster groups the items of a test set (items); for the rows of one person, give user")
        if self.items is not None and self.user is not None:
            raise InputError("items are shared by all arms, and a user belongs to one: give items or user, not both")
        if self.false_rate is not None and self.false_rate < 1e-4:
            raise InputError("a false_rate under 0.0001 is past the limit of what simulation can calibrate")
        if self.rounds is not None and self.batch > 1:
            raise InputError("batch applies to sequential designs only: give rounds or batch, not both")
        if not self.contenders:
            raise InputError("there must be at least one arm besides the control")
        if self.within < 0 or (self.within and self.goal != "best"):
            raise InputError(
                "within is how far behind the best an arm may be: it needs goal='best', and is not negative"
            )
        if self.goal == "cheapest" and self.costs is None:
            raise InputError("goal='cheapest' needs each arm's price (costs)")
        if isinstance(self.rule, Rule):
            if all_rules(None).get(self.rule.name, self.rule) != self.rule:
                raise InputError(f"{self.rule.name!r} is a built-in rule; give your own another name")
        elif not isinstance(self.rule, str) or self.rule not in all_rules(self.goal):
            known = isinstance(self.rule, str) and self.rule in all_rules(None)
            problem = (
                f"the rule {self.rule!r} does not seek the goal {self.goal!r}"
                if known
                else f"unknown rule {self.rule!r}"
            )
            raise InputError(f"{problem}; choose from {', '.join(all_rules(self.goal))}, or pass a Rule")

    def _check_questions(self) -> None:
        counted: dict[str, object] = {}
        for metric in self.metrics:
            if metric.percentile:
                raise InputError("a percentile is known only once all data are in: give the cap as a value")
            if counted.setdefault(metric.name, (metric.cap, metric.log)) != (metric.cap, metric.log):
                raise InputError(f"{metric.name!r} is used twice, and needs the same cap and log in both places")
            if metric.derived and self.items is not None:
                raise InputError(
                    f"items, and clusters that arms share, take one number each. So {metric.title!r} can have no "
                    "covariates, which pairing replaces, and be no ratio: divide first"
                )
            for name in set(metric.columns) & {*self.labels}:
                raise InputError(f"{name!r} holds a metric's numbers, so it cannot name segments or clusters too")
        for asked, question in zip(self.demands, self.stated, strict=True):
            metric = question.metric
            if metric.transformed and question.binary:
                raise InputError("outcomes of 0 or 1 take no cap and no log")
            if metric.log and question.binding and not question.controlled and question.target <= 0:
                raise InputError("a geometric mean (log) needs a control, or a target above 0")
            if question.relative and self.control is None:
                raise InputError("relative makes the target a fraction of the control's mean, so it needs a control")
            if question.relative and question.sign * question.target <= -1:
                raise InputError(
                    f"a relative margin is a fraction (0.05 for 5%): {question.target:g} would take the whole mean"
                )
            if question.metric.covariates and not question.controlled:
                raise InputError("covariates adjust a comparison, so they need a control")
            asked.model.settings(question.scored)
        if self.goal == "best":
            if self.in_fractions and self.within >= 1:
                raise InputError(f"with relative, within is a fraction (0.05 for 5%), not {self.within:g}")
            if self.model.binary and self.within >= 1:
                raise InputError(f"between rates, within is under 1 (0.02 for 2 points), not {self.within:g}")

    @cached_property
    def contenders(self) -> tuple[str, ...]:
        """The arms other than the control."""
        return tuple(arm for arm in self.arms if arm != self.control)

    @cached_property
    def rows(self) -> dict[str, int]:
        """Each arm's row in the engine's state, where the control comes last."""
        rows = {arm: row for row, arm in enumerate(self.contenders)}
        return {arm: rows.get(arm, len(rows)) for arm in self.arms}

    @cached_property
    def places(self) -> dict[int, int]:
        """Each row's place in `arms`."""
        return {row: place for place, row in enumerate(self.rows.values())}

    @property
    def demands(self) -> tuple[Design | Guardrail, ...]:
        """What each of the `questions` was made from."""
        return (self, *self.guardrails)

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        """The outcome's, then each guardrail's, about the values that are scored."""
        return tuple(question.scored for question in self.stated)

    @cached_property
    def stated(self) -> tuple[Question, ...]:
        """The same in the user's terms, which differ for a geometric mean."""

        def question(asked: Design | Guardrail, controlled: bool) -> Question:
            paired, model = controlled and self.items is not None, asked.model
            if paired or asked.metric.derived:  # the spread of differences and of adjusted values must be learnt
                model = Gaussian(prior_mean=getattr(model, "prior_mean", None))
            sign = 1.0 if asked.direction == "above" else -1.0
            target, relative = float(asked.target), asked.relative and (controlled or asked is not self or not raced)
            relative = relative or (controlled and asked.metric.log)
            binding = asked is not self or self.has_target
            if not binding and asked.model.binary:
                target = 0.5  # any rate will do to measure from
            return Question(
                asked.metric, model, asked.model.binary, target, sign, controlled, relative, paired, binding
            )

        controlled, raced = self.control is not None, self.goal == "best"
        return question(self, controlled), *(question(each, controlled and not each.fixed) for each in self.guardrails)

    @property
    def has_target(self) -> bool:
        """Whether a certificate says that the arm beats a target or a control."""
        return self.goal != "best" or self.control is not None or not isinstance(self.target, _Derived)

    @property
    def in_fractions(self) -> bool:
        """Whether a margin and `within` are fractions of a mean."""
        return self.relative or self.metric.log

    @cached_property
    def rivalry(self) -> Question | None:
        """What the best arm must show against each other one, as if that were its control."""
        return self.stated_rivalry and self.stated_rivalry.scored

    @cached_property
    def stated_rivalry(self) -> Question | None:
        if self.goal != "best":
            return None
        paired, sigma = self.items is not None, getattr(self.model, "sigma", None)
        learnt = paired or self.metric.derived or not (sigma or self.model.binary)
        model = Gaussian() if learnt else Gaussian(sigma) if sigma else self.model
        sign, relative = self.stated[0].sign, self.in_fractions
        return Question(self.metric, model, self.model.binary, -self.within, sign, True, relative, paired)

    @property
    def question(self) -> Question:
        return self.questions[0]

    @property
    def outcome(self) -> Question:
        return self.stated[0]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """What an observation is made of."""
        return tuple(dict.fromkeys(name for question in self.questions for name in question.metric.columns))

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """The outcome, the guardrails', and the further ones."""
        return (self.metric, *(each.metric for each in self.guardrails), *self.also)

    @property
    def labels(self) -> tuple[str, ...]:
        """The columns that hold text."""
        return tuple(name for name in (self.by, self.cluster) if name is not None)

    @cached_property
    def all_columns(self) -> tuple[str, ...]:
        """Those that are only reported too."""
        return tuple(dict.fromkeys([*(name for metric in self.metrics for name in metric.columns), *self.labels]))

    @cached_property
    def readout(self) -> Readout | None:
        return Readout(self.metric, self.also, self.by) if self.also or self.by else None

    @property
    def has_parts(self) -> bool:
        """Whether observations keep moments for the readout. A test set keeps each item's values instead."""
        return self.readout is not None and self.items is None

    @property
    def bare(self) -> Design:
        """Without what is only reported, or is known only from real data."""
        return self.replace(also=(), by=None, cluster=None) if self.also or self.labels else self

    def checked_columns(self, name: str, given: Any) -> dict[str, NDArray[Any]]:
        """One arm's observations by column: from numbers, from `{column: values}`, or from a list of such rows."""
        columns = self.all_columns
        if isinstance(given, list | tuple) and given and all(isinstance(row, Mapping) for row in given):
            given = {each: [row.get(each) for row in given] for each in columns if any(each in row for row in given)}
        if not (isinstance(given, Mapping) or hasattr(given, "columns")):
            given = {self.metric.name: given}
        if lacking := [column for column in columns if column not in given]:
            wanted = ", ".join(f"{column!r}: ..." for column in columns)
            raise InputError(f"{name} have no {lacking[0]!r}; give them as {{{wanted}}}")
        needed = {column for each in self.questions for column in (each.metric.name, each.metric.per)}
        found: dict[str, NDArray[Any]] = {
            each: checks.numbers(f"{name} ({each})" if len(columns) > 1 else name, given[each], gaps=each not in needed)
            for each in columns
            if each not in self.labels
        }
        found |= {each: _labels(given[each], len(found[self.metric.name])) for each in self.labels}
        if len(set(map(len, found.values()))) > 1:
            raise InputError(f"{name} must have equally many numbers in every column")
        metrics = {each.name: each for each in self.metrics}
        return found | {column: metric.transform(found[column]) for column, metric in metrics.items()}

    @property
    def reading(self) -> dict[str, Any]:
        """What `read_table` must know to read this design's observations."""
        binary = [question.metric.name for question in self.questions if question.binary]
        metrics = [question.metric for question in self.questions]
        columns: dict[str, Any] = {"user": self.user, "item": None if self.items is None else "item"}
        columns |= {"also": self.also, "by": self.by, "item_cluster": self.cluster}
        return {"metrics": metrics, "binary": binary, "by_day": self.days is not None, **columns}

    @property
    def most_rounds(self) -> int | None:
        return self.days or self.rounds

    @property
    def fixed_split(self) -> bool:
        """Whether neither the requests nor the end depend on the data."""
        return not (self.stop_early or self.max_arms) and (self.most_rounds == 1 or self.rule == "uniform")

    @property
    def weekly(self) -> bool:
        """Whether the test is long enough to judge a whole week."""
        return (self.days or 0) >= WEEK

    @property
    def item_count(self) -> int | None:
        return len(self.items) if isinstance(self.items, tuple) else self.items

    def price(self, arm: str) -> float:
        return 1.0 if self.costs is None else self.costs.get(arm, 1.0)

    @cached_property
    def price_unit(self) -> float:
        """The lowest price that is not 0."""
        return 1.0 if self.costs is None else min(filter(None, map(self.price, self.arms)))

    @property
    def opening_cost(self) -> float:
        """The least budget that is accepted."""
        return (len(self.arms) if self.costs is None else math.fsum(map(self.price, self.arms))) * (self.days or 1)

    @property
    def allocation(self) -> Rule:
        return self.rule if isinstance(self.rule, Rule) else all_rules(None)[self.rule]

    @property
    def required_budget(self) -> int:
        if self.budget is None:
            raise InputError("the design has no budget; give one, or find one with plan")
        return self.budget

    @property
    def least_budget(self) -> int:
        """The budget under which the rule is plain round-robin (for HTG, the paper's T_cut); 0 if there is none."""
        least = self.allocation.least_budget
        weight = self.question.model.settings(self.question).get("prior_weight", 1.0)
        return math.ceil(least(len(self.contenders), weight) * self.price_unit) if least else 0

    @property
    def notes(self) -> list[str]:
        """What a person should know before spending the budget."""
        simple = len(self.contenders) == 1 or self.most_rounds == 1
        if self.budget is None or self.budget >= self.least_budget or simple:
            return []
        return [
            f"With {len(self.arms):,} arms and a budget under {self.least_budget:,}, {self.allocation.name} is "
            "plain round-robin (uniform). The rule 'optimistic' does far better at such budgets."
        ]

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for arm in self.arms:
            spellings.setdefault(_spelling(arm), []).append(arm)
        return spellings

    def find(self, arm: object) -> str:
        """Return the design's name for an arm. Case and outer spaces may differ, if just one arm fits."""
        text = arm_text(arm)
        fits = self._spellings.get(_spelling(text), [])
        if text in fits or len(fits) == 1:
            return text if text in fits else fits[0]
        if fits:
            raise InputError(f"arm {text!r} could be any of {', '.join(map(repr, fits))}")
        if text[:1] == "'" and text[1:] in self.rows:  # as our CSV files guard names that look like formulas
            return text[1:]
        nearest = difflib.get_close_matches(text[:100], self.arms[:5000], n=1, cutoff=0)[0]
        raise InputError(f"unknown arm {text!r}; the nearest known name is {nearest!r}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[Any, ...]:
        return *(getattr(self, field.name) for field in dataclasses.fields(self)), self.has_target

    def replace(self, **changes: Any) -> Design:
        """Return a copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    def to_dict(self) -> dict[str, Any]:
        target = float(self.target) if self.has_target else None
        return {**_to_dict(self), "target": target, "rule": self.allocation.name, "delta": float(self.delta)}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any], *, rule: Rule | None = None) -> Design:
        """Undo `to_dict`. Only the name of a user's own rule is kept, so it must be given again."""
        if rule is not None and getattr(rule, "name", None) != fields["rule"]:
            raise InputError(f"this experiment runs the rule {fields['rule']!r}, not {getattr(rule, 'name', rule)!r}")
        if rule is None and fields["rule"] not in all_rules(None):
            raise InputError(f"this experiment runs its own rule, {fields['rule']!r}: open it from Python with rule=")
        guardrails = [Guardrail(**_from_dict(each)) for each in fields.get("guardrails", ())]
        parts = {"guardrails": guardrails, "also": [Metric(**each) for each in fields.get("also", ())]}
        return cls(**{**_from_dict(fields), "rule": rule or fields["rule"], **parts})


def _to_dict(value: Any) -> Any:
    if isinstance(value, Model):
        settings = {name: "inf" if each == math.inf else each for name, each in dataclasses.asdict(value).items()}
        return {"name": type(value).__name__.lower(), **settings}
    if isinstance(value, Design | Guardrail | Metric):
        return {field.name: _to_dict(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, tuple):
        return list(map(_to_dict, value)) if value and isinstance(value[0], Guardrail | Metric) else list(value)
    return dict(value) if isinstance(value, frozendict) else value


def _from_dict(fields: Mapping[str, Any]) -> dict[str, Any]:
    settings = {name: math.inf if value == "inf" else value for name, value in fields["model"].items()}
    model = all_models()[str(settings.pop("name"))](**settings)
    return {**fields, "model": model, "metric": Metric(**fields.get("metric", {}))}


def _check_question(asked: Design | Guardrail) -> None:
    """Check the fields that a design and a guardrail share."""
    metric: object = asked.metric
    object.__setattr__(asked, "metric", metric if isinstance(metric, Metric) else Metric(metric))  # type: ignore[arg-type]
    object.__setattr__(asked, "target", checks.number("target", asked.target))
    object.__setattr__(asked, "relative", checks.flag("relative", asked.relative))
    if asked.direction not in ("above", "below"):
        raise InputError(f"direction must be 'above' or 'below', not {asked.direction!r}")
    if not isinstance(asked.model, Model):
        raise InputError(f"model must be Gaussian(...) or Bernoulli(), not {asked.model!r}")


def checked_guardrails(given: Any) -> tuple[Guardrail, ...]:
    listed = tuple(itertools.islice(given, MAX_GUARDRAILS + 1)) if isinstance(given, Iterable) else (given,)
    if not all(isinstance(each, Guardrail) for each in listed):
        raise InputError(f"guardrails must be a list of Guardrail(...), not {repr(given)[:80]}")
    if len(listed) > MAX_GUARDRAILS:
        raise InputError(f"the number of guardrails is past the limit of {MAX_GUARDRAILS}")
    return listed


def further_metrics(given: Any) -> tuple[Metric, ...]:
    listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    found = [each if isinstance(each, Metric) else Metric(each) for each in itertools.islice(listed, MAX_ALSO + 1)]
    checks.whole("the number of further metrics (also)", len(found), 0, MAX_ALSO)
    if len({each.title for each in found}) < len(found):
        raise InputError("also names one metric twice")
    return tuple(found)


def _labels(given: Any, n: int) -> NDArray[Any]:
    """One label may stand for all n."""
    listed = [given] * n if isinstance(given, str) or not isinstance(given, Iterable) else given
    return as_labels("" if each is None or each != each else arm_text(each).strip() for each in listed)


def _items(given: Any) -> int | tuple[str | int, ...]:
    if isinstance(given, Real):
        return checks.whole("the number of items", given, 1, MAX_ITEMS)
    if isinstance(given, str | bytes | set | frozenset) or not isinstance(given, Iterable):
        raise InputError(f"items must be a list of ids or a number, not {repr(given)[:80]}")
    ids = list(itertools.islice(given, MAX_ITEMS + 1))
    checks.whole("the number of items", len(ids), 1, MAX_ITEMS)
    for each in ids:
        if not isinstance(each, str | Integral):
            raise InputError(f"an item's id is text or a whole number, not {repr(each)[:80]}; give the cases' numbers")
    if len(set(map(str, ids))) < len(ids):
        raise InputError(f"duplicate item {Counter(map(str, ids)).most_common(1)[0][0]!r}")
    return tuple(str(each) if isinstance(each, str) else int(each) for each in ids)


def _spelling(name: str) -> str:
    return unicodedata.normalize("NFC", visible(name)).strip().casefold()


def _names(arms: Any) -> tuple[str, ...]:
    if isinstance(arms, Real):
        return tuple(map(str, range(checks.whole("the number of arms", arms, 1, MAX_ARMS))))
    if isinstance(arms, str | bytes | set | frozenset) or not isinstance(arms, Iterable):
        raise InputError(f"arms must be a list of names or a number, not {arms!r}")
    given = itertools.islice(arms, MAX_ARMS + 1)
    names = tuple("" if arm is None or (isinstance(arm, float) and math.isnan(arm)) else arm_text(arm) for arm in given)
    if len(names) > MAX_ARMS:
        raise InputError(f"the number of arms is past the limit of {MAX_ARMS:,}")
    if not names or not all(name.strip() for name in names):
        raise InputError("arms must hold at least one name, and no name may be blank")
    if len(set(names)) < len(names):
        raise InputError(f"duplicate arm {Counter(names).most_common(1)[0][0]!r}")
    return names
