"""`surearm analyze`"""

import dataclasses
import os
from typing import Annotated

from typer import Argument, Option

from surearm.cli.inputs import parse_shares
from surearm.cli.options import QuestionOptions, VerdictOptions, output_option
from surearm.cli.output import warn, write
from surearm.cli.tables import TableOptions
lazy from surearm import analysis
lazy from surearm.tables.inputs import gather


def analyze(
    *,
    files: Annotated[
        list[str],
        Argument(
            metavar="FILE...",
            help="Tables (CSV, XLSX, Parquet, JSON), a benchmark or evaluation tool's results, a folder, or - for "
            "standard input.",
        ),
    ],
    question: QuestionOptions,
    shares: Annotated[
        str | None, Option(metavar="even|A=1,B=2", help="The intended split, to check the counts against.")
    ] = None,
    columns: TableOptions,
    output: Annotated[str | None, output_option("Also write an HTML report.")] = None,
    verdict: VerdictOptions,
) -> None:
    """Give the verdict on a finished test whose split was fixed in advance."""
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")  # or Arrow reserves a gigabyte of a limit on memory
    intended = None if shares is None else parse_shares(shares)
    reading = dataclasses.asdict(columns)
    given = gather(files, **reading, **dataclasses.asdict(question))
    question = dataclasses.replace(question, control=given.control, log=question.log or given.log)
    result = analysis.analyze(given, shares=intended, **question.arguments(), **reading)
    if output is not None:
        write(output, result.report())
    if output not in (None, "-"):
        warn(f"Wrote {output}.")
    verdict.deliver(result, quietly=output == "-")
