"""`simulate`, `replay` and `compare`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from surearm.cli.inputs import parse_count, parse_means
from surearm.cli.options import Budget, DesignOptions, Json, Means, Noise, TableOptions, WorkOptions
from surearm.cli.output import emit, show, warn
from surearm.errors import InputError

if TYPE_CHECKING:
    from surearm.tables.table import Table

Reps = Annotated[int, Option(parser=parse_count, metavar="N", help="How many experiments to simulate.")]


def simulate(
    *,
    means: Means,
    budget: Budget,
    options: DesignOptions,
    noise: Noise = None,
    reps: Reps = 10_000,
    work: WorkOptions,
    as_json: Json = False,
) -> None:
    """See how often a design certifies, given the true means."""
    arms, values = parse_means(means)
    design = options.design(arms, budget)
    from surearm.simulation import api

    with work.arguments() as arguments:
        show(api.simulate(design, values, reps, sigma=noise, **arguments), as_json)


def compare(
    *,
    means: Means,
    budget: Budget,
    rules: Annotated[str, Option(help="The rules to set beside --rule.")] = "optimistic,sh,uniform",
    options: DesignOptions,
    noise: Noise = None,
    reps: Reps = 10_000,
    work: WorkOptions,
    as_json: Json = False,
) -> None:
    """Run several rules on the same simulated observations."""
    arms, values = parse_means(means)
    design = options.design(arms, budget)
    from surearm.simulation import api

    chosen = dict.fromkeys([design.rule, *(rule.strip().lower() for rule in rules.split(","))])
    with work.arguments() as arguments:
        show(api.compare(design, values, chosen, reps, sigma=noise, **arguments), as_json)


def replay(
    *,
    file: Annotated[str, Argument(help="A table of logged values: CSV, TSV, XLSX, Parquet, or - for standard input.")],
    budget: Budget,
    options: DesignOptions,
    columns: TableOptions,
    reps: Reps = 10_000,
    work: WorkOptions,
    as_json: Json = False,
) -> None:
    """See what a design would have found in logged data, beside uniform sampling."""
    table, arms = read_observations(file, columns, keep_values=True)
    design = options.design(arms, budget)
    from surearm.simulation import api
    from surearm.simulation.results import side_by_side

    with work.arguments() as arguments:
        found = {
            rule: api.replay(design.replace(rule=rule), table, reps, **arguments)
            for rule in {design.rule: 0, "uniform": 0}
        }
    if as_json:
        emit({**found[design.rule].to_dict(), "uniform": found["uniform"].to_dict()})
    else:
        emit(side_by_side(list(found.values())))


def read_observations(source: str, columns: TableOptions, *, keep_values: bool) -> tuple["Table", list[str]]:
    """Return a table of past observations, and its arms."""
    if columns.cumulative:
        raise InputError("this file is read as observations, not running totals: give the latest totals alone")
    table = columns.read(source, keep_values=keep_values)
    if table.skipped:
        warn(f"Left out {table.skipped:,} rows without a value.")
    return table, list(dict.fromkeys(group.arm for group in table.groups))
