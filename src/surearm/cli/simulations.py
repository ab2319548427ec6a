"""`simulate`, `replay` and `compare`."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from typer import Argument, Option

from surearm.cli.inputs import parse_amount, parse_means
from surearm.cli.options import BUDGET, DesignOptions, Json, WorkOptions, count_option
from surearm.cli.output import emit, show, warn
from surearm.cli.tables import TableOptions
from surearm.errors import InputError
lazy from surearm.design import GOALS, Design
lazy from surearm.planning.pilot import needs_rows
lazy from surearm.rules import all_rules
lazy from surearm.simulation import api
lazy from surearm.simulation.results import side_by_side
lazy from surearm.simulation.worlds import logged_world
lazy from surearm.tables.table import Table

Budget = Annotated[float, BUDGET]
Means = Annotated[str, Option(help="The true means, such as 0.1,-1x31 (x repeats) or a=0.1,b=0, or a file of them.")]
Reps = Annotated[int | None, count_option("Experiments to simulate [default: 10000; fewer over 400 arms].")]


@dataclass
class TruthOptions:
    """What is assumed besides the outcome's means."""

    noise: Annotated[float | None, Option(help="The simulated standard deviation, where it is not --sigma.")] = None
    correlation: Annotated[
        float | None,
        Option(help="With --items: of an arm with the control on one item. With --covariate: of the outcome with it."),
    ] = None
    guardrail_means: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=MEANS", help="True means, of all arms or each: chars=300, chars=300,400x3. Repeatable."),
    ] = None
    guardrail_noise: Annotated[
        list[str] | None, Option(metavar="COLUMN=SD", help="A guardrail's standard deviation. Repeatable.")
    ] = None

    def arguments(self, design: Design) -> dict[str, Any]:
        """`sigma`, `correlation` and `guardrail_means`, as `plan` takes them."""
        noise = _by_guardrail(design, "--guardrail-noise", self.guardrail_noise)
        return {
            "sigma": {design.metric.name: self.noise, **noise} if noise else self.noise,
            "correlation": self.correlation,
            "guardrail_means": _by_guardrail(design, "--guardrail-means", self.guardrail_means),
        }


def _by_guardrail(design: Design, option: str, given: list[str] | None) -> dict[str, Any]:
    """Read COLUMN=NUMBERS, with one number for all arms or one for each."""
    found: dict[str, Any] = {}
    units = {guardrail.metric.name: guardrail.metric.unit for guardrail in design.guardrails}
    for name, _, text in (each.partition("=") for each in given or ()):
        if name not in units or not text:
            known = ", ".join(map(repr, units)) or "there is none: add --guardrail"
            raise InputError(f"{option} takes COLUMN=NUMBERS, with a guardrail's column ({known})")
        try:
            found[name] = parse_amount(text, units[name])[0] if "," not in text else _for_each(text)
        except InputError:
            found[name] = _for_each(text)
    return found


def _for_each(text: str) -> Any:
    arms, values = parse_means(text)
    return values if arms == list(map(str, range(len(arms)))) else dict(zip(arms, values, strict=True))


def _assumed(means: str, budget: float, options: DesignOptions, truth: TruthOptions) -> tuple[Design, dict[str, Any]]:
    """Return the design, and `means`, `sigma` and `correlation`."""
    arms, values = parse_means(means)
    design = options.design(arms, budget)
    arguments = truth.arguments(design)
    others = arguments.pop("guardrail_means")
    return design, {"means": {design.metric.name: values, **others} if design.guardrails else values, **arguments}


def simulate(
    *,
    means: Means,
    budget: Budget,
    options: DesignOptions,
    truth: TruthOptions,
    reps: Reps = None,
    work: WorkOptions,
    as_json: Json = False,
) -> None:
    """See how often a design certifies, given the true means."""
    design, assumed = _assumed(means, budget, options, truth)
    with work.arguments() as arguments:
        show(api.simulate(design, reps=reps, **assumed, **arguments), as_json)


def compare(
    *,
    means: Means,
    budget: Budget,
    rules: Annotated[str | None, Option(help="The rules to set beside --rule [default: the usual ones].")] = None,
    options: DesignOptions,
    truth: TruthOptions,
    reps: Reps = None,
    work: WorkOptions,
    as_json: Json = False,
) -> None:
    """Run several rules on the same simulated observations."""
    design, assumed = _assumed(means, budget, options, truth)
    chosen = dict.fromkeys([design.rule, *parse_rules(rules, design.goal), *([] if rules else ["uniform"])])
    with work.arguments() as arguments:
        show(api.compare(design, rules=chosen, reps=reps, **assumed, **arguments), as_json)


def replay(
    *,
    file: Annotated[str, Argument(help="A table of logged values: CSV, TSV, XLSX, Parquet, or - for standard input.")],
    budget: Budget,
    options: DesignOptions,
    columns: TableOptions,
    reps: Reps = None,
    work: WorkOptions,
    as_json: Json = False,
) -> None:
    """See what a design would have found in logged data, beside uniform sampling.

    With --item, the test set is as large as the file's, unless --items gives another size.
    """
    table, arms, options = read_observations(file, columns, options, replayed=True)
    design = options.design(arms, budget)
    world = logged_world(design, table)
    with work.arguments() as arguments:
        found = {
            rule: api.simulate_world(design.replace(rule=rule), world, reps, **arguments)
            for rule in dict.fromkeys([design.rule, "uniform"])
        }
    if as_json:
        emit({**found[design.rule].to_dict(), "uniform": found["uniform"].to_dict()})
    else:
        emit(side_by_side(list(found.values())))


def parse_rules(text: str | None, goal: str) -> list[str]:
    known = all_rules(goal)
    if text is None:
        return [rule for rule in (GOALS[goal], "optimistic", "sh") if rule in known]
    return list(known) if text.lower() == "all" else [rule.strip().lower() for rule in text.split(",")]


def numbered(count: int, control: str | None) -> list[str]:
    """Numbered arms, the first of which takes the control's name if no other has it."""
    names = list(map(str, range(count)))
    return names if control is None or control in names else [control, *names[1:]]


def read_observations(
    source: str, columns: TableOptions, options: DesignOptions, *, replayed: bool
) -> tuple[Table, list[str], DesignOptions]:
    """Return a table of past observations, its arms, and the options with the test set that it implies."""
    if columns.cumulative:
        raise InputError("this file is read as observations, not running totals: give the latest totals alone")
    if columns.item and options.items is None and not replayed:
        raise InputError("a pilot does not tell how large the whole test set is: give that with --items")
    sketch = replace(
        options,
        costs=None,
        goal=None if options.goal == "cheapest" else options.goal,
        rule=None,
        items=options.items or (columns.item and "1"),
    )
    design = sketch.design(numbered(2, options.control), None)
    if replayed or needs_rows(design):
        table = columns.read_for(design.bare, source, keep_values=True)
    else:
        table = columns.read_for(design.bare.replace(items=None), source)
    if table.skipped:
        warn(f"Left out {table.skipped:,} rows without a value.")
    if columns.item and options.items is None:
        options = replace(options, items=str(len({item for group in table.groups for item in group.items or ()})))
    return table, list(dict.fromkeys(group.arm for group in table.groups)), options
