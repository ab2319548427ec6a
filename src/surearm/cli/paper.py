"""`bounds` and `reproduce`."""

from typing import Annotated
lazy from decimal import Decimal

from typer import Option

from surearm.cli.inputs import parse_means
from surearm.cli.options import Json, WorkOptions, count_option
from surearm.cli.output import show
from surearm.errors import InputError
lazy from surearm import theory
lazy from surearm.paper.reproduce import api, grids
lazy from surearm.paper.theory.problem import Options


def bounds(
    means: Annotated[str, Option(help="The arms' true means, such as 0.1,-1,-1.")],
    sigma: Annotated[float, Option(help="The standard deviation of one observation.")] = 1.0,
    target: Annotated[float, Option(help="The value that an arm must beat.")] = 0.0,
    direction: Annotated[str, Option(help="The good side of the target: above or below.")] = "above",
    prior_mean: Annotated[float | None, Option(help="The prior's mean.", show_default="the target")] = None,
    prior_sd: Annotated[
        float | None, Option(help="The prior's standard deviation; inf is flat.", show_default="sigma")
    ] = None,
    delta: Annotated[float, Option(help="Posterior success needs a probability of 1 - delta.")] = 0.01,
    budget: Annotated[int | None, count_option("Also bound the chance of failure at this many observations.")] = None,
    success: Annotated[float, Option(help="The chance of posterior success to find budgets for.")] = 0.9,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the paper's complexities and bounds. They are far too loose to plan with: use `surearm plan`."""
    failure = float(1 - Decimal(str(success)))  # so that 0.9 gives exactly 0.1
    if not 0 < failure < 1:
        raise InputError(f"--success must lie strictly between 0 and 1, such as 0.9, not {success:g}.")
    options = Options(target=target, direction=direction, prior_mean=prior_mean, prior_sd=prior_sd, delta=delta)
    show(theory.bounds(parse_means(means)[1], sigma, budget=budget, failure=failure, **options), as_json)


def reproduce(
    *,
    output: Annotated[
        str, Option("--output", "-o", metavar="FOLDER", help="Where the pictures and tables go.")
    ] = "reproduction",
    quick: Annotated[bool, Option("--quick", help="A rough preview: fewer repetitions and budgets.")] = False,
    work: WorkOptions,
    as_json: Json = False,
) -> None:
    """Redraw the paper's Figures 1 to 8, and set its numbers beside ours."""
    with work.arguments() as arguments:
        show(api.reproduce(output, grids.QUICK if quick else grids.FULL, **arguments), as_json)
