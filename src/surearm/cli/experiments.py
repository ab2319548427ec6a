"""The commands on a stored experiment."""

import csv
import dataclasses
import io
import json
import os
import secrets
import sys
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Option

from surearm.cli.inputs import parse_arms
from surearm.cli.options import BUDGET, DesignOptions, Json, VerdictOptions, column_option, output_option
from surearm.cli.output import emit, say, warn, write
from surearm.cli.tables import TableOptions
from surearm.display import counted, paragraph, table
from surearm.errors import InputError
from surearm.files import csv_text
lazy from surearm.experiment import exports
lazy from surearm.experiment.experiment import Experiment
lazy from surearm.experiment.status import split_warnings
lazy from surearm.report.designs import claim
lazy from surearm.report.spending import progress


@dataclass
class Stored:
    database: Annotated[str, Argument(help="An SQLite file, or a postgresql:// URL.")]
    name: Annotated[str | None, Option(help="Which experiment, where the database holds several.")] = None

    def open(self) -> Experiment:
        return Experiment.open(self.database, name=self.name)


def init(
    *,
    stored: Stored,
    arms: Annotated[str | None, Option(help="Names such as a,b,c, a number of arms, or a file of names.")] = None,
    budget: Annotated[float | None, BUDGET] = None,
    options: DesignOptions,
    cluster: Annotated[str | None, column_option("passages or the like, which several of the --items share")] = None,
    seed: Annotated[
        int | None, Option(help="For calibration, the order of items and assign [default: 0; with --days, a new one].")
    ] = None,
    exported: Annotated[str | None, Option("--from", metavar="FILE", help="Restore a JSON export.")] = None,
    as_json: Json = False,
) -> None:
    """Create an experiment. Nothing is ever overwritten."""
    if exported is not None:
        if arms or budget or seed or cluster or options != DesignOptions():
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
        if seed is None:  # two tests with one seed would put the same users together
            seed = secrets.randbelow(10**9) if options.days else 0
        design = options.design(parse_arms(arms), budget, seed).replace(cluster=cluster)
        experiment = Experiment.create(stored.database, design, name=stored.name)
    design = experiment.design
    pace = f"in at most {counted(design.rounds, 'round')}" if design.rounds else "in sequence"
    size = f"a budget of {design.budget:,}" if design.costs else f"{design.budget:,} observations"
    if design.days:
        pace, size = f"over {counted(design.days, 'day')}, with the seed {design.seed}", f"about {size}"
    test_set = f" on {counted(design.item_count, 'item')}" if design.item_count else ""
    verb, step = ("Created", "ask") if exported is None else ("Restored", "status")
    said = (
        f"{verb} an experiment that looks for an arm that {claim(design)}: {counted(len(design.arms), 'arm')}"
        f"{test_set} and {size}, by the rule {design.allocation.name}, {pace}. Next: surearm {step}."
    )
    say([said, *design.notes], {"design": design.to_dict(), "bar": experiment.bar, "notes": design.notes}, as_json)


def ask(
    *,
    stored: Stored,
    output: Annotated[str | None, output_option("Write CSV; - prints it.", "--csv")] = None,
    as_json: Json = False,
) -> None:
    """Show what to measure next: counts, the items of a test set, or the day's shares of traffic."""
    experiment = stored.open()
    owed, shares, design = experiment.ask(), experiment.shares(), experiment.design
    run, todo = experiment.journal.state.run, None if design.items is None else experiment.todo()
    listed = {arm: owed.get(arm, 0) for arm in shares} if design.days else owed
    if output:
        rows = [{"round": run.round, "arm": arm, "count": n, "share": shares[arm]} for arm, n in listed.items()]
        if todo is not None:
            rows = [{"round": run.round, "arm": arm, "item": item} for arm, items in todo.items() for item in items]
        write(output, csv_text(["round", "arm", *(["count", "share"] if todo is None else ["item"])], rows))
    if output == "-":
        return
    if as_json:
        more = {"day": design.days and run.round, "weights": list(shares.values()), "items": todo}
        facts = {"round": run.round, "done": not owed, "counts": owed, "shares": shares}
        emit(facts | {name: value for name, value in more.items() if value})
    elif not owed:
        verdict = experiment.result().verdict  # with stop_early, this very ask may have ended it
        emit(paragraph(f"The experiment has finished, and nothing more is asked for. {verdict} See surearm status."))
    elif design.days:
        head = f"Day {run.round} of {design.days}. Split new users in these shares until the day is closed."
        cells = [{"arm": arm, "share": _share(shares[arm]), "expected": f"{n:,}"} for arm, n in listed.items()]
        emit(f"{paragraph(head)}\n\n{table(cells)}")
    else:
        head = f"Round {run.round:,}{', the last,' if run.last else ''} needs {sum(owed.values()):,} observations."
        head += " Serve the arms side by side, not one after another." if run.controlled else ""
        if todo:
            head += f" {output} lists the items." if output else " To list the items, add -o FILE."
        cells = [{"arm": arm, "count": f"{n:,}", "share": _share(shares[arm])} for arm, n in owed.items()]
        emit(f"{paragraph(head)}\n\n{table(cells)}")


def _share(share: float) -> str:
    return f"{share:.2%}" if share >= 0.001 or not share else f"{100 * share:.2g}%"


def assign(
    *,
    stored: Stored,
    users: Annotated[list[str], Argument(help="Their ids, or - to read one to a line from standard input.")],
    day: Annotated[int | None, Option(help="The day on which they were first seen [default: today].")] = None,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="Write CSV for a spreadsheet.")] = "-",
    as_json: Json = False,
) -> None:
    """Give each user's arm, by the day's shares: the arm alone for one id, and CSV with the exact ids for more."""
    experiment = stored.open()
    ids = _read_ids() if users == ["-"] else users
    arms = experiment.assign(ids, day)
    if output != "-":
        write(
            output, csv_text(["user", "arm"], [{"user": user, "arm": arm} for user, arm in zip(ids, arms, strict=True)])
        )
    if as_json:
        emit({"day": day or experiment.round, "arms": dict(zip(ids, arms, strict=True))})
    elif output != "-":
        emit(paragraph(f"Wrote the arms of {counted(len(ids), 'user')} to {output}."))
    elif len(users) == 1 and users != ["-"]:
        write("-", arms[0] + "\n")
    else:
        rows = csv.writer(text := io.StringIO(), lineterminator="\n")
        rows.writerows([("user", "arm"), *zip(ids, arms, strict=True)])
        write("-", text.getvalue())


def _read_ids() -> list[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict")
    try:
        return [user for line in sys.stdin if (user := line.strip())]
    except UnicodeDecodeError:
        raise InputError("the ids on standard input are not UTF-8 text") from None


def tell(
    *,
    stored: Stored,
    file: Annotated[str, Argument(help="CSV, TSV, XLSX, Parquet, JSON, or - for standard input.")],
    key: Annotated[
        str | None, Option(help="Names this tell, so that it is safe to retry and can be retracted.")
    ] = None,
    round_number: Annotated[
        int | None, Option("--round", "--day", help="The earlier round or day that late data belongs to.")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="This is a new version of a table told before.")] = False,
    add: Annotated[bool, Option("--add", help="Its rows are all new, though they look like earlier ones.")] = False,
    columns: TableOptions,
    as_json: Json = False,
) -> None:
    """Record a file of observations: all of it, or nothing."""
    experiment = stored.open()
    try:
        receipt = experiment.tell_table(
            file, key=key, round=round_number, replace=replace, add=add, **dataclasses.asdict(columns)
        )
        lines, facts = _standing(experiment)
        more = {name: getattr(receipt, name) for name in ("skipped", "replaced", "restated", "left_out", "notes")}
        say([str(receipt), *lines], receipt._asdict() | more | facts, as_json)
    except KeyboardInterrupt:
        warn(
            "Stopped, but the rows were recorded."
            if experiment.journal.has_told()
            else "Stopped. No rows were recorded."
        )
        raise


def _standing(experiment: Experiment) -> tuple[list[str], dict[str, Any]]:
    """Where the experiment stands, in sentences and as facts."""
    result = experiment.result() if experiment.done else None
    design, state = experiment.design, experiment.journal.state
    warnings = list(result.warnings) if result else split_warnings(state)
    owed = {} if design.days else state.owed()
    lines = [
        progress(design, state.spent, state.run.round, bool(result), owed),
        *([result.verdict] if result else []),
        *(f"Warning: {warning}" for warning in warnings),
    ]
    return lines, {"spent": state.spent, "owed": owed, "done": bool(result), "warnings": warnings}


def advance(
    *,
    stored: Stored,
    day: Annotated[int | None, Option(help="Close all days up to this one, which is safe to repeat.")] = None,
    as_json: Json = False,
) -> None:
    """Close the day, or a round that will not be completed."""
    experiment = stored.open()
    days, progress = experiment.design.days, experiment.journal.state.progress
    closes = progress.open or (days and not progress.finished)  # a day may pass without having been asked for
    closed = experiment.journal.state.run.round - progress.open
    unused = experiment.advance(day) if closes or day is not None else 0
    number, done = experiment.round, experiment.done
    if day is not None and day <= closed:
        lines = [f"Day {day} was closed already." if day else "No day is over yet.", "For today's shares: surearm ask."]
    elif not closes:
        lines = [f"No {'day' if days else 'round'} is open.", "Next: surearm ask, or surearm finish."]
    elif days:
        lines = [f"Closed day {number} of {days}.", "For the next day's shares: surearm ask."]
    else:
        lines = [f"Closed round {number:,}, {unused:,} short of its request."]
        lines.append("Later rounds spend what is left. Next: surearm ask.")
    lines[1:] = _standing(experiment)[0] if done else lines[1:]
    say(lines, {"round": number, "unused": unused, "done": done}, as_json)


def finish(*, stored: Stored, verdict: VerdictOptions) -> None:
    """End the experiment now, and give the verdict."""
    experiment = stored.open()
    experiment.finish()
    verdict.deliver(experiment.result())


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


def add(
    *,
    stored: Stored,
    arm: Annotated[str, Argument(help="The new arm's name.")],
    cost: Annotated[float, Option(help="The price of one observation.")] = 1,
    as_json: Json = False,
) -> None:
    """Let a new arm join. With --stop-early, the experiment needs room for it from init's --max-arms."""
    experiment = stored.open()
    experiment.add(arm, cost)
    design, start = experiment.design, experiment.round + 1
    price = f", at {cost:g} an observation" if design.costs else ""
    said = [f"Added '{arm}'{price}. It is asked for from {'day' if design.days else 'round'} {start:,} on."]
    if start > 1 and design.false_rate is not None and not design.max_arms:
        said.append("To keep the false rate, every arm now needs more evidence than it did before any joined.")
    say(said, {"added": arm, "round": start, "arms": list(design.arms)}, as_json)


def status(*, stored: Stored, verdict: VerdictOptions) -> None:
    """Show the verdict so far, and what is owed."""
    verdict.deliver(stored.open().result())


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
    document = stored.open().export()
    if as_csv or output.lower().endswith(".csv"):
        write(output, csv_text(exports.COLUMNS, exports.rows(document)))
    else:
        write(output, json.dumps(document) + "\n")
    if output != "-":
        events = len(document["log"])
        say([f"Wrote {events:,} events to {output}."], {"path": os.path.abspath(output), "events": events}, as_json)
