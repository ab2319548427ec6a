"""The commands on a stored experiment."""

import json
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from surearm.cli.inputs import parse_arms, parse_budget
from surearm.cli.options import DesignOptions, Json, TableOptions
from surearm.cli.output import emit, say, show, write
from surearm.display import paragraph, table
from surearm.errors import InputError

if TYPE_CHECKING:
    from surearm.experiment.experiment import Experiment


@dataclass
class Stored:
    database: Annotated[str, Argument(help="An SQLite file, or a postgresql:// URL.")]
    name: Annotated[str | None, Option(help="Which experiment, where the database holds several.")] = None

    def open(self) -> "Experiment":
        from surearm.experiment.experiment import Experiment

        return Experiment.open(self.database, name=self.name)


def init(
    *,
    stored: Stored,
    arms: Annotated[str | None, Option(help="Names such as a,b,c, a number of arms, or a file of names.")] = None,
    budget: Annotated[
        float | None, Option(parser=parse_budget, metavar="N", help="Observations in all; with --costs, money.")
    ] = None,
    options: DesignOptions,
    seed: Annotated[int, Option(help="For calibration, and for rules that draw.")] = 0,
    exported: Annotated[str | None, Option("--from", metavar="FILE", help="Restore a JSON export.")] = None,
    as_json: Json = False,
) -> None:
    """Create an experiment. Nothing is ever overwritten."""
    from surearm.experiment.experiment import Experiment
    from surearm.experiment.wording import claim, counted

    if exported is not None:
        if arms or budget or seed or options != DesignOptions():
            raise InputError("an export holds its own design, so --from takes no options of one")
        experiment = Experiment.load(exported, stored.database, name=stored.name)
    elif arms is None or budget is None:
        raise InputError("init needs --arms and --budget")
    elif not options.sequential and options.rounds is options.days is None:
        raise InputError(
            "give one of --rounds R (feedback in at most R rounds), --days D (traffic that arrives by itself) and "
            "--sequential (feedback after each request)"
        )
    else:
        experiment = Experiment.create(
            stored.database, options.design(parse_arms(arms), budget, seed), name=stored.name
        )
    design = experiment.design
    pace = f"at most {counted(design.rounds, 'round')}" if design.rounds else "sequence"
    verb, step = ("Created", "ask") if exported is None else ("Restored", "status")
    said = (
        f"{verb} an experiment that looks for an arm that {claim(design)}: {counted(len(design.arms), 'arm')} and "
        f"{design.budget:,} observations, by the rule {design.allocation.name}, in {pace}. Next: surearm {step}."
    )
    say([said, *design.notes], {"design": design.to_dict(), "bar": experiment.bar, "notes": design.notes}, as_json)


def ask(
    *,
    stored: Stored,
    output: Annotated[
        str | None, Option("--output", "-o", "--csv", metavar="FILE", help="Write CSV; - prints it.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what to measure next, as counts and traffic shares."""
    experiment = stored.open()
    owed = experiment.ask()
    run, total, shares = experiment.journal.state.run, sum(owed.values()), experiment.shares()
    if output:
        from surearm.files import csv_text

        rows = [{"round": run.round, "arm": arm, "count": n, "share": shares[arm]} for arm, n in owed.items()]
        write(output, csv_text(["round", "arm", "count", "share"], rows))
    if output == "-":
        return
    if as_json:
        emit({"round": run.round, "done": not owed, "counts": owed, "shares": shares})
    elif owed:
        cells = [{"arm": arm, "count": f"{n:,}", "share": _share(shares[arm])} for arm, n in owed.items()]
        together = " Serve the arms side by side, not one after another." * run.controlled
        head = f"Round {run.round:,}{', the last,' * run.last} needs {total:,} observations.{together}"
        emit(f"{paragraph(head)}\n\n{table(cells)}")
    else:
        verdict = experiment.result().verdict  # with stop_early, this very ask may have ended it
        emit(paragraph(f"The experiment has finished, and nothing more is asked for. {verdict} See surearm status."))


def _share(share: float) -> str:
    return f"{share:.2%}" if share >= 0.001 else f"{100 * share:.2g}%"


def tell(
    *,
    stored: Stored,
    file: Annotated[str, Argument(help="CSV, TSV, XLSX, Parquet, or - for standard input.")],
    key: Annotated[
        str | None, Option(help="Names this tell, so that it is safe to retry and can be retracted.")
    ] = None,
    round_number: Annotated[int | None, Option("--round", help="The earlier round that late data belongs to.")] = None,
    columns: TableOptions,
    as_json: Json = False,
) -> None:
    """Record a file of observations: all of it, or nothing."""
    from surearm.experiment.wording import counted, progress

    experiment, found = stored.open(), columns.read(file)
    receipt = experiment.tell_table(found, key=key, round=round_number, cumulative=columns.cumulative)
    from surearm.experiment.diagnostics import split_warnings

    run, owed, done = experiment.journal.state.run, experiment.journal.state.owed(), experiment.done
    result = experiment.result() if done else None
    warnings = list(result.warnings) if result else split_warnings(experiment.journal.state)
    lines = [
        f"{receipt}" + f" Left out {counted(found.skipped, 'row')} without a value." * (found.skipped > 0),
        progress(experiment.design, run.spent, run.round, done, owed),
        *([result.verdict] if result else []),
        *(f"Warning: {warning}" for warning in warnings),
    ]
    state = {"spent": run.spent, "owed": owed, "done": done, "warnings": warnings}
    say(lines, {**receipt._asdict(), "skipped": found.skipped, **state}, as_json)


def advance(*, stored: Stored, as_json: Json = False) -> None:
    """Close a round that will not be completed."""
    experiment = stored.open()
    was_open = experiment.journal.state.course.open
    unused, done = experiment.advance(), experiment.done
    closed = f"Closed round {experiment.round:,}, {unused:,} short of its request." if was_open else "No round is open."
    after = ["Later rounds spend what is left. Next: surearm ask."]
    if done:
        result = experiment.result()
        after = [result.verdict, *(f"Warning: {warning}" for warning in result.warnings)]
    say([closed, *after], {"round": experiment.round, "unused": unused, "done": done}, as_json)


def retract(
    *, stored: Stored, key: Annotated[str, Argument(help="The key that tell printed.")], as_json: Json = False
) -> None:
    """Withdraw a tell. The log keeps a trace."""
    n = stored.open().retract(key)
    said = f"Retracted '{key}': {n:,} observations no longer count." if n else f"'{key}' was already retracted."
    say([said], {"key": key, "observations": n}, as_json)


def drop(*, stored: Stored, arm: Annotated[str, Argument(help="The arm's name.")], as_json: Json = False) -> None:
    """Take a broken arm out of the experiment."""
    experiment = stored.open()
    arm = experiment.design.find(arm)
    experiment.drop(arm)
    say(
        [f"Dropped '{arm}'. It will be neither measured nor recommended, and the bar stays."], {"dropped": arm}, as_json
    )


def status(*, stored: Stored, as_json: Json = False) -> None:
    """Show the verdict so far, and what is owed."""
    show(stored.open().result(), as_json)


def report(
    *,
    stored: Stored,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The page to write.")] = "report.html",
    as_json: Json = False,
) -> None:
    """Write one HTML file that can be sent to a colleague."""
    result = stored.open().result()
    write(output, result.report())
    if output != "-":
        say([result.verdict, f"Wrote {output}."], {"path": os.path.abspath(output), "verdict": result.verdict}, as_json)


def export(
    *,
    stored: Stored,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="A .json or .csv file.")] = "-",
    as_csv: Annotated[bool, Option("--csv", help="CSV, whatever the file is called.")] = False,
    as_json: Json = False,
) -> None:
    """Write the design and the whole log: JSON that init --from restores, or CSV."""
    from surearm.experiment import exports
    from surearm.files import csv_text

    document = stored.open().export()
    if as_csv or output.lower().endswith(".csv"):
        write(output, csv_text(exports.COLUMNS, exports.rows(document)))
    else:
        write(output, json.dumps(document) + "\n")
    if output != "-":
        events = len(document["log"])
        say([f"Wrote {events:,} events to {output}."], {"path": os.path.abspath(output), "events": events}, as_json)
