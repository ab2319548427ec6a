"""`surearm time`"""

import os
import re
from contextlib import suppress
from typing import Annotated

from typer import Argument, Option

from surearm.cli.inputs import parse_count, parse_output, parse_share
from surearm.cli.options import Json
from surearm.cli.output import show, warn, write
from surearm.cli.run import interruptible
from surearm.errors import InputError, SurearmError
lazy from surearm.design import Design
lazy from surearm.experiment.experiment import Experiment
lazy from surearm.quantities import parse_quantity
lazy from surearm.runner import timing
lazy from surearm.storage.sql import check_free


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
    goal: Annotated[
        str, Option(metavar="any|best", help="'best' finds the fastest. The first is then a command like the others.")
    ] = "any",
    within: Annotated[
        str | None,
        Option(metavar="SHARE", help="For --goal best: how much slower than the fastest will do [default: 5%]."),
    ] = None,
    limit: Annotated[str | None, Option(metavar="TIME", help="Beat a mean time such as 200ms, not a command.")] = None,
    budget: Annotated[
        str | None, Option(metavar="N|TIME", help="The most runs, or a time such as 2min [default: by the warm-up].")
    ] = None,
    warmup: Annotated[int, Option("--warmup", "-w", min=0, help="Runs of each command that do not count.")] = 1,
    prepare: Annotated[str | None, Option("--prepare", "-p", metavar="COMMAND", help="Run before every run.")] = None,
    timeout: Annotated[str, Option(metavar="TIME", help="A command that takes longer has failed.")] = "600s",
    database: Annotated[
        str | None, Option("--database", "--db", metavar="FILE", help="Keep the timings here, and resume from it.")
    ] = None,
    seed: Annotated[int, Option(help="For calibration, and the order of the runs.")] = 0,
    output: Annotated[str | None, Option("--output", "-o", metavar="FILE", help="Write an HTML report.")] = None,
    as_json: Json = False,
) -> None:
    """Find a command that is faster than the first, or than a limit; or find the fastest."""
    if goal.lower() not in ("any", "best") or (within is not None and goal.lower() != "best"):
        raise InputError("--goal is any or best, and --within goes with best")
    if limit is not None and faster_by is not None:
        raise InputError("--faster-by compares with the first command, and --limit with a time: give one of them")
    if output is not None and (output == "-" or not os.path.isdir(os.path.dirname(parse_output(output)) or ".")):
        raise InputError(f"cannot write {output}: the report needs a file, in a folder that exists")
    runs = parse_count(budget) if budget is not None and budget[-1:].isdigit() else None
    span = _milliseconds("--budget", budget) if budget is not None and runs is None else None
    if span is not None and not warmup:
        raise InputError("a --budget of time needs a warm-up run, which shows what each command costs")
    seconds = _milliseconds("--timeout", f"{timeout}s" if timeout[-1:].isdigit() else timeout) / 1000
    stopwatch = timing.Stopwatch(commands, [timing.parse_scan(each) for each in scan or ()], prepare, min(seconds, 1e6))
    target = None if limit is None else _milliseconds("--limit", limit)
    margin = None if faster_by is None else _margin(faster_by)
    gap = parse_share(within or "5%") if goal.lower() == "best" else None
    design = timing.question(stopwatch.names, target, margin, gap, seed).replace(budget=runs)
    with interruptible(resumable=database is not None):
        if experiment := database and _resumed(database, design):
            stopwatch.recall(experiment)
            stopwatch.warm_up(0 if experiment.done else warmup, design.control)
        else:
            design = timing.budgeted(design, stopwatch.warm_up(warmup, design.control), runs, span)
            experiment = Experiment.create(database, design) if database else Experiment(design)
        with experiment:
            found = stopwatch.race(experiment)
    show(found, as_json)
    if output is not None:
        write(output, found.result.report())
        warn(f"Wrote {output}.")


def _milliseconds(option: str, text: str) -> float:
    with suppress(InputError):
        value, unit = parse_quantity(text, "ms")
        if unit is not None and value > 0:
            return value
    raise InputError(f"{option} must be a time with its unit, such as 200ms, 1.5s or 2min; not {text!r}")


def _margin(text: str) -> float:
    """The share of the time to save."""
    with suppress(InputError, ZeroDivisionError):
        factor = re.fullmatch(r"\s*([\d.]+) ?[xX]\s*", text)
        if 0 <= (share := 1 - 1 / parse_share(factor[1]) if factor else parse_share(text)) < 1:
            return share
    raise InputError(f"--faster-by must be a share under 100%, such as 10%, or a factor such as 1.5x; not {text!r}")


def _resumed(database: str, design: Design) -> Experiment | None:
    try:
        experiment = Experiment.open(database)
    except SurearmError:
        with suppress(SurearmError):
            check_free(database, None)
            return None
        raise
    asked = ("arms", "control", "target", "direction", "metric", "goal", "within")
    if any(getattr(experiment.design, name) != getattr(design, name) for name in asked):
        raise InputError("the database holds other commands or another question; repeat those, or name a new file")
    warn(f"The database holds a {'finished' if experiment.done else 'started'} comparison, whose budget stands.")
    return experiment
