"""`surearm run`"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

from typer import Option

from surearm.cli.experiments import Stored
from surearm.cli.options import Scheduler, VerdictOptions, cluster
from surearm.cli.output import warn
lazy from surearm.runner.commands import stop
lazy from surearm.runner.loop import Runner
lazy from surearm.runner.program import Program
lazy from surearm.runner.workers import Workers


def run(
    *,
    stored: Stored,
    command: Annotated[str, Option(help="Prints one observation. {arm}, and {index} or {item}, are filled in.")],
    jobs: Annotated[int, Option(min=1, max=1024, help="How many to run at once.")] = 1,
    timeout: Annotated[float, Option(min=0.001, max=1e6, help="Seconds after which a program has failed.")] = 600.0,
    pattern: Annotated[
        str | None, Option(help="A regular expression whose group is the number [default: the last line].")
    ] = None,
    scheduler: Scheduler = None,
    verdict: VerdictOptions,
) -> None:
    """Run a program for each observation, to the verdict. Run it again to resume."""
    experiment = stored.open()
    design = experiment.design
    program = Program(command, design, timeout)
    sampler, end_programs = program.sampler(design, pattern), partial(stop, program.group)
    if jobs > design.batch and design.rounds is None and design.control is None:
        warn(f"Sequential requests can be a single observation. init --batch {jobs} would keep all {jobs} jobs busy.")
    with interruptible(resumable=True), cluster(scheduler, at_end=end_programs) as remote:
        try:
            Runner(experiment, sampler, Workers(remote, jobs)).finish()
        finally:
            end_programs()
    verdict.deliver(experiment.result())


@contextmanager
def interruptible(*, resumable: bool) -> Iterator[None]:
    """Programs run in sessions of their own, so `kill` or a closed terminal would otherwise leave them behind."""
    wanted = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    may_handle = threading.current_thread() is threading.main_thread()
    handled = [number for number in wanted if may_handle and signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        warn("Stopped. What was measured is kept: run the same command to resume." if resumable else "Stopped.")
        raise
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
