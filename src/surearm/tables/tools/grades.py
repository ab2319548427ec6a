"""An evaluation tool's results as a table with a row for each grade."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any

from surearm.metric import Metric
from surearm.tables.names import listed
from surearm.tables.nested import listed_grid
from surearm.tables.reader import read_table
from surearm.tables.table import Table
from surearm.tables.tools.results import SETTLED, Results


def read_grades(results: Results, metrics: Sequence[Metric], **options: Any) -> Table:
    """A case that failed or has no score is missing."""
    records, outcome = results.records, metrics[0].name
    columns = {name: [record[name] for record in records] for name in ("arm", "item")}
    columns[outcome] = [None if record["failed"] else record.get(record["value field"]) for record in records]
    named = {name for metric in (*metrics, *options.get("also", ())) for name in metric.columns}
    for name in filter(None, {*named, options.get("by"), options.get("cluster")} - {outcome}):
        field = results.field(name)
        columns[name] = [record.get(field) for record in records]
    cases = {(record["arm"], record["item"], record["file"]) for record in records}
    twice = sorted({arm for (arm, _), files in Counter(case[:2] for case in cases).items() if files > 1})
    notes = [f"Several files grade {listed(twice)} on the same cases, and were averaged."] if twice else []
    options = {name: given for name, given in options.items() if name not in SETTLED}
    options["words"] = options.get("words") or results.layout.words
    table = read_table(listed_grid(columns), item="item", value=outcome, metrics=metrics, skip_missing=True, **options)
    return dataclasses.replace(table, notes=(*results.notes, *notes, *table.notes))
