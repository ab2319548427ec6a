"""Options that several commands share. A parameter whose type is one of these groups stands for all its fields."""

import dataclasses
import functools
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from surearm.cli.inputs import parse_count, parse_share
from surearm.errors import InputError, SurearmError

if TYPE_CHECKING:
    from surearm.design import Design
    from surearm.tables.table import Table

Json = Annotated[bool, Option("--json", help="Print for a program.")]
Budget = Annotated[int, Option(parser=parse_count, metavar="N", help="Observations in all, such as 20000 or 1e6.")]
Means = Annotated[str, Option(help="The true means, such as 0.1,-1x31 (x repeats) or a=0.1,b=0, or a file of them.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")]
Noise = Annotated[float | None, Option(help="The simulated standard deviation, where it is not --sigma.")]


@dataclass
class DesignOptions:
    target: Annotated[float, Option(help="The mean to beat; with --control, the margin over it.")] = 0.0
    direction: Annotated[str, Option(metavar="above|below", help="'below' where less is better.")] = "above"
    control: Annotated[str | None, Option(metavar="ARM", help="The arm to compare with.")] = None
    relative: Annotated[bool, Option("--relative", help="The margin is a fraction of the control's mean.")] = False
    model: Annotated[str, Option(metavar="gaussian|bernoulli", help="'bernoulli' for 0/1 outcomes.")] = "gaussian"
    sigma: Annotated[float | None, Option(help="The known standard deviation. Left out, it is learnt.")] = None
    prior_mean: Annotated[float | None, Option(help="By default, the target.")] = None
    prior_sd: Annotated[float | None, Option(help="By default, sigma. 'inf' is flat.")] = None
    rule: Annotated[str, Option(help="htg, optimistic, uniform, sh, greedy or thompson.")] = "htg"
    rounds: Annotated[int | None, Option(help="The most rounds of feedback.")] = None
    sequential: Annotated[bool, Option("--sequential", help="Feedback as often as the rule wants it.")] = False
    batch: Annotated[int, Option(help="Without --rounds: the least observations in a request.")] = 1
    delta: Annotated[float, Option(help="Posterior success is a probability of 1 - delta.")] = 0.01
    false_rate: Annotated[str, Option(metavar="RATE|none", help="The most false certificates to allow.")] = "0.05"
    stop_early: Annotated[bool, Option("--stop-early", help="Stop once a certificate is earned or hopeless.")] = False

    def design(self, arms: Any, budget: int | None, seed: int = 0) -> "Design":
        from surearm.design import Design
        from surearm.models import all_models

        fields = dataclasses.asdict(self)
        if fields.pop("sequential") and self.rounds is not None:
            raise InputError("give one of --rounds and --sequential, not both")
        settings = {
            name: value for name in ("sigma", "prior_mean", "prior_sd") if (value := fields.pop(name)) is not None
        }
        model = all_models().get(self.model.lower())
        if model is None:
            raise InputError(f"unknown model {self.model!r}; choose from {', '.join(all_models())}")
        for name in settings.keys() - {field.name for field in dataclasses.fields(model)}:
            raise InputError(f"the {self.model} model takes no --{name.replace('_', '-')}")
        try:
            rate = None if self.false_rate.lower() == "none" else parse_share(self.false_rate)
        except InputError:
            raise InputError(f"--false-rate must be a number such as 0.05, or none, not {self.false_rate!r}") from None
        words = {"direction": self.direction.lower(), "rule": self.rule.lower()}
        return Design(arms, budget, **{**fields, **words, "model": model(**settings), "false_rate": rate}, seed=seed)


def _column(holds: str, *names: str) -> Any:
    return Option(*names, metavar="COLUMN", help=f"The column of {holds}.")


@dataclass
class TableOptions:
    arm: Annotated[str | None, _column("arm names [default: arm]")] = None
    value: Annotated[str | None, _column("observed values [default: value]")] = None
    count: Annotated[str | None, _column("how often each value was seen")] = None
    n: Annotated[str | None, _column("a summary's number of observations", "--n", "--trials")] = None
    mean: Annotated[str | None, _column("a summary's means")] = None
    sd: Annotated[str | None, _column("a summary's standard deviations")] = None
    variance: Annotated[str | None, _column("a summary's variances, in place of --sd")] = None
    skew: Annotated[str | None, _column("a summary's skewness")] = None
    successes: Annotated[str | None, _column("successes among --n trials")] = None
    round_column: Annotated[str | None, _column("round numbers or dates")] = None
    item: Annotated[str | None, _column("test items; an arm's rows for one item are averaged")] = None
    wide: Annotated[str | None, Option(metavar="A,B", help="The columns that each hold one arm's values.")] = None
    where: Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help="Only these rows; also !=. Repeatable.")] = (
        None
    )
    pool: Annotated[list[str] | None, Option(metavar="COLUMN", help="Pool rows whatever this column says.")] = None
    words: Annotated[str | None, Option(metavar="good=1,bad=0", help="The numbers that words stand for.")] = None
    value_unit: Annotated[str | None, Option(metavar="UNIT", help="The unit of values that name none.")] = None
    cumulative: Annotated[bool, Option("--cumulative", help="The rows are running totals.")] = False
    skip_missing: Annotated[bool, Option("--skip-missing", help="Leave out rows without a value.")] = False
    blank_as_zero: Annotated[bool, Option("--blank-as-zero", help="An empty outcome means 0.")] = False
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark, where the file leaves doubt.")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    table: Annotated[str | None, Option(metavar="N|all", help="Which of several tables in one file.")] = None

    def read(self, source: str, **more: Any) -> "Table":
        """Read a table, and say what the reader decided. `more` are further arguments of `read_table`."""
        from surearm.cli.output import warn
        from surearm.tables import read_table

        table = read_table(source, **dataclasses.asdict(self) | more)
        for note in table.notes:
            warn(note)
        return table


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
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install surearm with its 'dask' extra") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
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
