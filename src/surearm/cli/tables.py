"""The options that say how to read a table."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from surearm.cli.options import column_option
from surearm.cli.output import warn
lazy from surearm.design import Design
lazy from surearm.tables import read_table
lazy from surearm.tables.table import Table


@dataclass
class TableOptions:
    arm: Annotated[str | None, column_option("arm names [default: arm]")] = None
    value: Annotated[str | None, column_option("observed values [default: value]")] = None
    count: Annotated[str | None, column_option("how often each value was seen")] = None
    n: Annotated[str | None, column_option("a summary's number of observations", "--n", "--trials")] = None
    mean: Annotated[str | None, column_option("a summary's means")] = None
    sd: Annotated[str | None, column_option("a summary's standard deviations")] = None
    variance: Annotated[str | None, column_option("a summary's variances, in place of --sd")] = None
    sem: Annotated[str | None, column_option("a summary's standard errors, in place of --sd")] = None
    skew: Annotated[str | None, column_option("a summary's skewness")] = None
    successes: Annotated[str | None, column_option("successes among --n trials")] = None
    round_column: Annotated[str | None, column_option("round numbers or dates")] = None
    item: Annotated[str | None, column_option("test items; an arm's rows for one item are averaged")] = None
    cluster: Annotated[str | None, column_option("passages, stores or the like, whose rows count as one")] = None
    strata: Annotated[str | None, column_option("values within each of which the arms are compared")] = None
    wide: Annotated[str | None, Option(metavar="A,B", help="The columns that each hold one arm's values.")] = None
    where: Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help="Only these rows; also !=. Repeatable.")] = (
        None
    )
    pool: Annotated[list[str] | None, Option(metavar="COLUMN", help="Pool rows whatever this column says.")] = None
    words: Annotated[str | None, Option(metavar="good=1,bad=0", help="The numbers that words stand for.")] = None
    value_unit: Annotated[str | None, Option(metavar="UNIT", help="The unit of values that name none.")] = None
    cumulative: Annotated[bool, Option("--cumulative", help="The rows are running totals.")] = False
    skip_missing: Annotated[bool, Option("--skip-missing", help="Leave out rows without a value.")] = False
    blank_as_zero: Annotated[bool, Option("--blank-as-zero", help="An empty outcome means 0.")] = False
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark, where the file leaves doubt.")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    table: Annotated[str | None, Option(metavar="N|all", help="Which of several tables in one file.")] = None

    def read(self, source: str, **more: Any) -> Table:
        """Read a table, and say what the reader decided. `more` are further arguments of `read_table`."""
        table = read_table(source, **dataclasses.asdict(self) | more)
        for note in table.notes:
            warn(note)
        return table

    def read_for(self, design: Design, source: str, **more: Any) -> Table:
        """Read the columns that a design names, unless these options name others."""
        reading = {name: value for name, value in design.reading.items() if getattr(self, name, None) is None}
        return self.read(source, **reading | more)
