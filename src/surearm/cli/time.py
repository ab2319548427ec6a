"""`surearm time`"""

import os
from typing import Annotated

from typer import Argument, Option

from surearm.cli.inputs import parse_count, parse_output
from surearm.cli.options import VerdictOptions
from surearm.cli.output import warn, write
from surearm.cli.run import interruptible
from surearm.errors import InputError
lazy from surearm.runner import timing


def time(
    *,
    commands: Annotated[list[str], Argument(help="Each in quotes. The first is the one to beat. No shell is used.")],
    scan: Annotated[
        list[str] | None, Option(metavar="NAME=VALUES", help="Fills in {NAME}: level=1..9, n=0..100:20 or mode=a,b.")
    ] = None,
    faster_by: Annotated[
        str | None,
        Option(metavar="MARGIN", help="Save at least this share of the time, such as 10%, or be 1.5x faster."),
    ] = None,
    slower_by: Annotated[
        str | None, Option(metavar="MARGIN", help="Pass a command that takes at most this share longer, such as 5%.")
    ] = None,
    goal: Annotated[
        str, Option(metavar="any|best", help="'best' finds the fastest. The first is then a command like the others.")
    ] = "any",
    within: Annotated[
        str | None,
        Option(metavar="SHARE", help="For --goal best: how much slower than the fastest will do [default: 5%]."),
    ] = None,
    limit: Annotated[str | None, Option(metavar="TIME", help="Beat a mean time such as 200ms, not a command.")] = None,
    clock: Annotated[
        str, Option(metavar="wall|cpu", help="'cpu' counts CPU time, children included, and suits a busy machine.")
    ] = "wall",
    budget: Annotated[
        str | None, Option(metavar="N|TIME", help="The most runs, or a time such as 2min [default: by the warm-up].")
    ] = None,
    warmup: Annotated[int, Option("--warmup", "-w", min=0, help="Runs of each command that do not count.")] = 1,
    prepare: Annotated[str | None, Option("--prepare", "-p", metavar="COMMAND", help="Run before every run.")] = None,
    verify: Annotated[
        str | None, Option(metavar="COMMAND", help="Run after each command's first run. If it fails, that is left out.")
    ] = None,
    timeout: Annotated[str, Option(metavar="TIME", help="A command that takes longer has failed.")] = "600s",
    database: Annotated[
        str | None, Option("--database", "--db", metavar="FILE", help="Keep the timings here, and resume from it.")
    ] = None,
    seed: Annotated[int, Option(help="For calibration, and the order of the runs.")] = 0,
    output: Annotated[str | None, Option("--output", "-o", metavar="FILE", help="Write an HTML report.")] = None,
    verdict: VerdictOptions,
) -> None:
    """Find a command that is faster than the first, or no slower; one under a limit; or the fastest."""
    if output is not None and (output == "-" or not os.path.isdir(os.path.dirname(parse_output(output)) or ".")):
        raise InputError(f"cannot write {output}: the report needs a file, in a folder that exists")
    with interruptible(resumable=database is not None):
        found = timing.time(
            commands,
            scan=_scans(scan or []),
            faster_by=faster_by,
            slower_by=slower_by,
            limit=limit,
            goal=goal.lower(),
            within=within,
            clock=clock.lower(),
            budget=parse_count(budget) if budget and budget[-1].isdigit() else budget,
            warmup=warmup,
            prepare=prepare,
            verify=verify,
            timeout=timeout,
            database=database,
            seed=seed,
        )
    try:
        verdict.deliver(found)
    finally:  # the verdict is printed even if the report cannot be written
        if output is not None:
            write(output, found.report())
            warn(f"Wrote {output}.")


def _scans(texts: list[str]) -> dict[str, str]:
    scans: dict[str, str] = {}
    for name, equals, values in (text.partition("=") for text in texts):
        if not equals:
            raise InputError(f"a scan is written level=1..9, size=0..100:20 or mode=fast,small; not {name!r}")
        if name in scans:
            raise InputError("two scans have the same name")
        scans[name] = values
    return scans
