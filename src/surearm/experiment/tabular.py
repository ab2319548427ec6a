"""Telling a table: several rounds at once, running totals, and what was told before."""

from typing import Any

from surearm.errors import InputError
from surearm.experiment import intake, steps
from surearm.experiment.journal import Journal
from surearm.experiment.ledger import standing, summary_of
from surearm.experiment.steps import Receipt
from surearm.stats.moments import Summary
from surearm.tables import Table


def tell(journal: Journal, table: Table, key: str | None, round_number: int | None, cumulative: bool) -> Receipt:
    """Record a table. Without a key, a table or a round's part of one that was told before is passed over."""
    whole = intake.digest(table.digest, cumulative)
    if key is not None and (retry := steps.earlier(journal, key, whole)):
        return retry
    seen = journal.ledger.seen.copy() if key is None else {}
    if whole in seen:
        return Receipt(seen[whole], 0, journal.ledger.run.round, repeated=True)
    parts = list(intake.of_table(journal.design, table, _totals(journal) if cumulative else None))
    receipt = Receipt(None, 0, journal.ledger.run.round)
    for label, groups in parts:
        if label is not None and round_number is not None:
            raise InputError("name the rounds in a column or give one round, not both")
        marks = [whole]
        if label is not None and not cumulative:
            same_rows, same_round = intake.digest(label, sorted(groups, key=repr)), intake.digest(label)
            marks += [same_rows, same_round]
            if same_rows in seen:
                if not receipt.observations:
                    receipt = receipt._replace(key=seen[same_rows], repeated=True)
                continue
            if same_round in seen and len(parts) > 1:
                raise InputError(
                    f"other rows of round {label} were told under the key {seen[same_round]!r}. If these replace them, "
                    "retract that key first; if they add to them, give a new key, which records every row of the table"
                )
        if groups:
            data: dict[str, Any] = {"groups": groups, "digest": whole, "marks": marks}
            if receipt.observations:
                data["of"] = receipt.key
            if label and _is_date(journal, label):
                data["date"] = label
            number = round_number if label is None else _round_of(journal, label)
            told = steps.tell(journal, data, None if receipt.observations else key, number)
            receipt = told._replace(observations=receipt.observations + told.observations)
    return receipt


def _totals(journal: Journal) -> dict[str, Summary]:
    totals: dict[str, Summary] = {}
    for _, event in standing(journal.log.read()):
        for group in event.data.get("groups", ()):
            totals[group[0]] = totals.get(group[0], Summary(0, 0.0)).merge(summary_of(group))
    return totals


def _is_date(journal: Journal, label: str) -> bool:
    """A year counts as a date where the design has too few rounds for it to be a round's number."""
    return not label.isdigit() or (journal.design.rounds or 1900) < 1900 <= int(label) <= 2100


def _round_of(journal: Journal, label: str) -> int:
    """The round that a table's number or date stands for. Moving on to the next one closes a short round."""
    ledger = journal.ledger
    run = ledger.run
    if not _is_date(journal, label):
        number = int(label)
        if number == 0:
            raise InputError("rounds are counted from 1, and the table has a round 0")
        if number > run.round + 1 and 36_000 < number < 73_000:  # the years 2000 to 2100, as spreadsheets count days
            raise InputError(f"round {number} has not been issued; if that is a date, format its column as dates")
    elif label in ledger.dates:
        number = ledger.dates[label]
    elif label < max(ledger.dates, default=""):
        raise InputError(f"{label} is earlier than dates already told and is none of them; tell it with its round")
    else:
        number = run.round + (not ledger.open or any(told for _, told in ledger.traffic().values()))
    if number == run.round + 1 and ledger.open:
        steps.close(journal)
    if number > run.round and run.finished:
        raise InputError(f"the experiment finishes with round {run.round}; leave out the rows from {label} on")
    return number
