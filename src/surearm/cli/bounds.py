"""`surearm bounds`"""

from typing import Annotated
lazy from decimal import Decimal

import typer

from surearm.cli.inputs import parse_count, parse_means
from surearm.errors import InputError
lazy from surearm import theory
lazy from surearm.cli.output import show


def bounds(
    means: Annotated[str, typer.Option(help="The arms' true means, such as 0.1,-1,-1.")],
    sigma: Annotated[float, typer.Option(help="The standard deviation of one observation.")] = 1.0,
    target: Annotated[float, typer.Option(help="The value that an arm must beat.")] = 0.0,
    direction: Annotated[str, typer.Option(help="The good side of the target: above or below.")] = "above",
    prior_mean: Annotated[float | None, typer.Option(help="The prior's mean.", show_default="the target")] = None,
    prior_sd: Annotated[
        float | None, typer.Option(help="The prior's standard deviation; inf is flat.", show_default="sigma")
    ] = None,
    delta: Annotated[float, typer.Option(help="Posterior success needs a probability of 1 - delta.")] = 0.01,
    budget: Annotated[
        int | None,
        typer.Option(
            parser=parse_count, help="Also bound the chance of failure at this many observations.", metavar="N"
        ),
    ] = None,
    success: Annotated[float, typer.Option(help="The chance of posterior success to find budgets for.")] = 0.9,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the paper's complexities and bounds. They are far too loose to plan with: use `surearm plan`."""
    failure = float(1 - Decimal(str(success)))  # so that 0.9 gives exactly 0.1
    if not 0 < failure < 1:
        raise InputError(f"--success must lie strictly between 0 and 1, such as 0.9, not {success:g}.")
    _, values = parse_means(means)
    result = theory.bounds(
        values,
        sigma,
        target=target,
        direction=direction,
        prior_mean=prior_mean,
        prior_sd=prior_sd,
        delta=delta,
        budget=budget,
        failure=failure,
    )
    show(result, as_json)
