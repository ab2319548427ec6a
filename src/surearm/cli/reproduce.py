"""`surearm reproduce`"""

from typing import Annotated

from typer import Option

from surearm.cli.options import Json, WorkOptions
from surearm.cli.output import show
lazy from surearm.paper.reproduce import api, grids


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
