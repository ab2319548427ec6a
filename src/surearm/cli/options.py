"""Options that several commands share. A parameter whose type is one of these groups stands for all its fields."""

import dataclasses
import functools
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from typer import Exit, Option
lazy from distributed import Client

from surearm.cli import inputs
from surearm.cli.output import emit
from surearm.display import paragraph
from surearm.errors import InputError, SurearmError
lazy from surearm.design import Design, Guardrail
lazy from surearm.metric import Metric
lazy from surearm.models import all_models
lazy from surearm.models.base import Model
lazy from surearm.models.bernoulli import Bernoulli

Json = Annotated[bool, Option("--json", help="Print for a program.")]
BUDGET = Option(parser=inputs.parse_budget, metavar="N", help="Observations in all; with --costs, money.")
GOAL = Option(metavar="any|best|cheapest", help="Any arm that is good enough, the best, or the cheapest that will do.")
WITHIN = Option(metavar="GAP", help="For --goal best: how far behind the best an arm may be.")
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")]


def count_option(help: str) -> Any:
    return Option(parser=inputs.parse_count, metavar="N", help=help)


def output_option(help: str, *names: str) -> Any:
    return Option("--output", "-o", *names, parser=inputs.parse_output, metavar="FILE", help=help)


def column_option(holds: str, *names: str) -> Any:
    return Option(*names, metavar="COLUMN", help=f"The column of {holds}.")


@dataclass
class QuestionOptions:
    """What is asked of the data, however it is gathered."""

    goal: Annotated[str | None, GOAL] = None
    within: Annotated[str | None, WITHIN] = None
    target: Annotated[
        str | None,
        Option(metavar="NUMBER", help="The mean to beat: 0.4, 200ms. With --control, the margin over it."),
    ] = None
    direction: Annotated[str | None, Option(metavar="above|below", help="'below' where less is better.")] = None
    control: Annotated[str | None, Option(metavar="ARM", help="The arm to compare with.")] = None
    relative: Annotated[bool, Option("--relative", help="The margin, or --within, is a fraction of a mean.")] = False
    metric: Annotated[str | None, column_option("outcomes, which reports name [default: value]")] = None
    unit: Annotated[str | None, Option("--unit", metavar="UNIT", help="Of the target and the report, such as ms.")] = (
        None
    )
    per: Annotated[str | None, column_option("denominators, where the metric is a ratio")] = None
    cap: Annotated[
        str | None, Option(metavar="VALUE|99%", help="Values over this count as this. For a table, also a percentile.")
    ] = None
    log: Annotated[bool, Option("--log", help="Compare geometric means. A margin is then relative.")] = False
    covariate: Annotated[list[str] | None, column_option("something measured before assignment. Repeatable")] = None
    user: Annotated[str | None, column_option("who was randomised; a user's rows are one observation")] = None
    guardrail: Annotated[
        list[str] | None,
        Option(metavar="LIMIT", help="Such as 'chars<350', 'errors<control+0.002' or 'sales>control-5%'. Repeatable."),
    ] = None
    also: Annotated[list[str] | None, column_option("a further metric to report, or 'A / B'. Repeatable")] = None
    by: Annotated[str | None, column_option("segments, for the lift in each")] = None
    binary: Annotated[list[str] | None, column_option("a guardrail that is 0 or 1. Repeatable")] = None
    model: Annotated[str | None, Option(metavar="gaussian|bernoulli", help="'bernoulli' for 0/1 outcomes.")] = None
    sigma: Annotated[float | None, Option(help="The known standard deviation. Left out, it is learnt.")] = None
    prior_mean: Annotated[float | None, Option(help="By default, the target.")] = None
    prior_sd: Annotated[float | None, Option(help="By default, sigma. 'inf' is flat.")] = None
    delta: Annotated[float | None, Option(help="Posterior success is 1 - delta [default: half the false rate].")] = None
    false_rate: Annotated[str, Option(metavar="RATE|none", help="The most false certificates to allow.")] = "0.05"
    costs: Annotated[
        str | None, Option(metavar="PRICES", help="Of one observation: a=1,b=0.5 or a file. A budget is then money.")
    ] = None
    title: Annotated[str | None, Option(help="For reports.")] = None

    def arguments(self) -> dict[str, Any]:
        """As `Design` takes them. `model`, `goal` and `direction` are there only if an option states them."""
        try:
            rate = None if self.false_rate.lower() == "none" else inputs.parse_share(self.false_rate)
        except InputError:
            raise InputError(f"--false-rate must be a number such as 0.05, or none, not {self.false_rate!r}") from None
        target, unit = self._amount("target", self.target, self.unit, difference=self.control is not None)
        within, unit = self._amount("within", self.within, unit, difference=True)
        cap: float | str | None = self.cap
        if self.cap is not None and not self.cap.strip().endswith("%"):
            cap, unit = self._amount("cap", self.cap, unit, difference=False)
        return {
            **{name: getattr(self, name) for name in ("control", "relative", "user", "delta", "title", "by")},
            "also": [_further(each) for each in self.also or ()],
            **({"model": model} if (model := self._model()) else {}),
            **({"goal": self.goal.lower()} if self.goal else {}),
            **({"direction": self.direction.lower()} if self.direction else {}),
            "target": target,
            "within": within or 0.0,
            "costs": None if self.costs is None else inputs.parse_costs(self.costs),
            "metric": Metric(self.metric or "value", unit, self.per, tuple(self.covariate or ()), cap, self.log),
            "guardrails": self._guardrails(),
            "false_rate": rate,
        }

    def _amount(
        self, option: str, text: str | None, unit: str | None, *, difference: bool
    ) -> tuple[float | None, str | None]:
        """A figure, and the metric's unit, which by default is the figure's. Only a difference can be relative."""
        if text is None:
            return None, unit
        relative = (self.relative or self.log) and difference
        try:
            value, typed = inputs.parse_amount(text, None if relative else unit)
        except InputError as error:
            raise InputError(f"--{option}: {error}") from None
        if relative and typed not in (None, "%"):
            raise InputError(f"with --relative, --{option} is a fraction such as 0.05 or 5%, not {text!r}")
        if typed == "%" and value and difference and not relative and unit is None:
            raise InputError(
                f"--{option} {text} can mean two margins: add --relative for that share of the "
                f"{'best' if option == 'within' else "control's"} mean, or write {value:g} for a difference"
            )
        return value, unit or (None if typed == "%" else typed)

    def _model(self) -> Model | None:
        settings = {
            key: value for key in ("sigma", "prior_mean", "prior_sd") if (value := getattr(self, key)) is not None
        }
        name = self.model or ("bernoulli" if (self.metric or "value") in (self.binary or ()) else None)
        model = all_models().get((name or "gaussian").lower())
        if model is None:
            raise InputError(f"unknown model {name!r}; choose from {', '.join(all_models())}")
        for setting in settings.keys() - {field.name for field in dataclasses.fields(model)}:
            raise InputError(f"the {name} model takes no --{setting.replace('_', '-')}")
        return model(**settings) if name or settings else None

    def _guardrails(self) -> list[Guardrail]:
        guardrails, binary = list(map(inputs.parse_guardrail, self.guardrail or ())), set(self.binary or ())
        for name in binary - {self.metric or "value", *(each.metric.name for each in guardrails)}:
            raise InputError(f"--binary names {name!r}, which is neither the metric nor a guardrail's column")
        if self.control is None and not all(each.fixed for each in guardrails):
            raise InputError("a guardrail compares with the control, so name that with --control")
        return [dataclasses.replace(g, model=Bernoulli()) if g.metric.name in binary else g for g in guardrails]


def _further(text: str) -> Metric:
    name, _, per = text.partition(" / ")
    return Metric(name.strip(), per=per.strip() or None)


@dataclass
class DesignOptions(QuestionOptions):
    rule: Annotated[
        str | None,
        Option(help="htg, optimistic, uniform, sh, greedy, thompson, race or thrift [default: by the goal]."),
    ] = None
    rounds: Annotated[int | None, Option(help="The most rounds of feedback.")] = None
    days: Annotated[int | None, Option(help="In place of --rounds, where traffic arrives by itself.")] = None
    sequential: Annotated[bool, Option("--sequential", help="Feedback as often as the rule wants it.")] = False
    batch: Annotated[int, Option(help="Without --rounds: the least observations in a request.")] = 1
    stop_early: Annotated[bool, Option("--stop-early", help="Stop once a certificate is earned or hopeless.")] = False
    max_arms: Annotated[int | None, Option(help="With --stop-early: room for arms that join, all counted.")] = None
    items: Annotated[
        str | None, Option(metavar="N|IDS", help="A test set that all arms share: its size, a,b,c or a file of ids.")
    ] = None

    def design(self, arms: Any, budget: float | None, seed: int = 0) -> Design:
        if self.sequential and (self.rounds, self.days) != (None, None):
            raise InputError("give one of --rounds, --days and --sequential, not two")
        return Design(
            arms,
            budget,
            **self.arguments(),
            **{name: getattr(self, name) for name in ("rounds", "days", "batch", "stop_early", "max_arms")},
            rule=self.rule and self.rule.lower(),
            items=None if self.items is None else inputs.parse_names(self.items, "item"),
            seed=seed,
        )


@dataclass
class VerdictOptions:
    format: Annotated[
        Literal["text", "json", "markdown"], Option(case_sensitive=False, help="'markdown' suits a pull request.")
    ] = "text"
    as_json: Json = False
    details: Annotated[bool, Option("--details", help="Add the probabilities and the bar, for an analyst.")] = False
    check: Annotated[bool, Option("--check", help="Exit 0 if certified, 1 if rejected and 3 if undecided.")] = False

    def deliver(self, result: Any, *, quietly: bool = False) -> None:
        """Print a verdict. This comes last, since `--check` ends the command."""
        if not quietly:
            emit(result.to_dict() if self.as_json or self.format == "json" else self._text(result))
        if self.check:
            raise Exit({"certified": 0, "rejected": 1, "undecided": 3}[result.decision])

    def _text(self, result: Any) -> str:
        if self.format == "markdown":
            return str(result.markdown(details=self.details))
        return f"{result}\n\n{paragraph(result.details)}".rstrip() if self.details else str(result)


@dataclass
class WorkOptions:
    seed: Annotated[int, Option(help="The same seed gives the same result.")] = 0
    workers: Annotated[int | None, Option(help="Threads to use [default: all cores].")] = None
    scheduler: Scheduler = None

    @contextmanager
    def arguments(self) -> Iterator[dict[str, Any]]:
        """Yield `seed`, `workers` and `executor`, as the simulating functions take them."""
        with cluster(self.scheduler) as executor:
            yield {"seed": self.seed, "workers": self.workers, "executor": executor}


@contextmanager
def cluster(scheduler: str | None, at_end: Callable[[], None] | None = None) -> Iterator[Any]:
    """Yield the executor of a Dask cluster, or None without an address. Each worker calls `at_end` afterwards."""
    if scheduler is None:
        yield None
        return
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except ImportError:
        raise InputError("--scheduler needs Dask: install surearm with its 'dask' extra") from None
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler!r}: {error}") from None
    for name in ("distributed", "distributed.client"):  # they log tracebacks when a connection breaks
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with client:
        try:
            yield client.get_executor(pure=False)
        except Exception:
            if client.status == "running":
                raise
            raise SurearmError(f"the Dask scheduler at {scheduler!r} was lost") from None
        finally:
            if at_end is not None and client.status == "running":
                with suppress(OSError):
                    client.run(at_end, on_error="ignore")


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each group's fields as options, and hand the command the group."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if isinstance(parameter.annotation, type) and dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def flat(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in dataclasses.fields(group)})
        command(**given)

    flat.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat
