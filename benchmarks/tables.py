"""The reader: python benchmarks/tables.py [speed] [repeats].

`speed` needs Polars and tea-tasting.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from measure import header, main, process, row

from surearm.tables import read_table

ROWS = 10**7
READ = "from surearm.metric import Metric; from surearm.tables import read_table; table = read_table({!r}, {})"
RIVAL = (
    "import polars, tea_tasting as tt; tt.Experiment(value=tt.Mean('value'), variant='arm')"
    ".analyze(polars.scan_parquet({!r}), control='arm0', all_variants=True)"
)
WRITE = """
import numpy as np, polars as pl
rng = np.random.default_rng(0)
user = rng.integers(0, 4 * 10**6, {rows})
frame = pl.DataFrame(dict(user=user, arm=user % 4, day=rng.integers(1, 15, {rows}), value=rng.normal(size={rows})))
frame = frame.with_columns(
    pl.format("arm{{}}", "arm").alias("arm"), pl.format("user-{{}}", "user").alias("user"), before=pl.col("user") % 1000
)
for name, table in (("plain", frame["arm", "value"]), ("users", frame)):
    table.write_parquet(r"{folder}/" + name + ".parquet")
    table.write_csv(r"{folder}/" + name + ".csv", float_precision=4)
"""


def speed():
    header(f"a whole process, {ROWS:,} rows", "seconds", "MB")
    users = "user='user', round_column='day', metrics=[Metric(covariates=['before'])]"
    with tempfile.TemporaryDirectory() as folder:
        process(sys.executable, "-c", WRITE.format(rows=ROWS, folder=folder))
        for name, code, file, options in (
            ("tea-tasting with Polars, Parquet", RIVAL, "plain.parquet", ""),
            ("Parquet", READ, "plain.parquet", ""),
            ("CSV", READ, "plain.csv", ""),
            ("CSV, and its fingerprint", READ + "; table.fingerprint", "plain.csv", ""),
            ("users, days and a covariate, Parquet", READ, "users.parquet", users),
            ("users, days and a covariate, CSV", READ, "users.csv", users),
        ):
            command = sys.executable, "-c", code.format(str(Path(folder, file)), options)
            seconds, memory = min(process(*command)[:2] for _ in range(2))
            row(name, f"{seconds:.2f}", f"{memory:.0f}")


# Each kind's rows in a day, and how its numbers are drawn.
KINDS = {
    "0/1 at 50%, 40 rows": (40, lambda rng, n: {"value": rng.binomial(1, 0.5, n)}),
    "0/1 at 30%, 200 rows": (200, lambda rng, n: {"value": rng.binomial(1, 0.3, n)}),
    "0/1 at 2%, 2,000 rows": (2000, lambda rng, n: {"value": rng.binomial(1, 0.02, n)}),
    "ratings, 10 rows": (10, lambda rng, n: {"value": rng.integers(1, 6, n)}),
    "ratings, 200 rows": (200, lambda rng, n: {"value": rng.integers(1, 6, n)}),
    "continuous, 6 rows": (6, lambda rng, n: {"value": rng.normal(100, 10, n).round(2)}),
    "continuous, 2,000 rows": (2000, lambda rng, n: {"value": rng.normal(100, 10, n).round(2)}),
    "summaries, 2 rows": (2, lambda rng, n: {"n": np.full(n, 1000), "successes": rng.binomial(1000, 0.05, n)}),
    "summaries, 6 rows": (6, lambda rng, n: {"n": np.full(n, 200), "successes": rng.binomial(200, 0.1, n)}),
    "means, 4 rows": (4, lambda rng, n: {"n": np.full(n, 50), "mean": rng.normal(100, 1.4, n).round(2)}),
}
CHANGES = ("grown", "sorted", "a typo", "grown, a typo", "grown, sorted", "another day", "a longer day", "both sorted")


def trial(rng, kind, extra):
    """Return whether each change of a day's table is taken for a repeat. Only the first five are."""
    size, draw = KINDS[kind]

    def day(number, n=size):
        ids = [f"{value:x}" for value in rng.integers(2**40, size=n)]
        others = {"none": {}, "row": {"row": np.arange(n)}, "date": {"date": [f"2026-03-0{number}"] * n}}
        return pa.table({"arm": np.arange(n) % 2, **draw(rng, n), **others.get(extra, {"request": ids})})

    def in_order(table):
        numbers = table.sort_by([(name, "ascending") for name in ("arm", outcome)])
        return numbers.set_column(len(first.columns) - 1, "row", table["row"]) if extra == "row" else numbers

    def mended(table):
        values = table[outcome].to_numpy().copy()
        at = rng.integers(size)
        values[at] = 1 - values[at] if kind.startswith("0/1") else values[at] + 1
        return table.set_column(table.column_names.index(outcome), outcome, [values])

    first = day(1)
    outcome = list(draw(rng, 1))[-1]
    grown = pa.concat_tables([first, day(2)])
    later = [grown, in_order(first), mended(first), mended(grown), in_order(grown), day(2), day(2, 3 * size)]
    pairs = [(first, table) for table in later] + [(in_order(first), in_order(day(2)))]
    prints = {id(table): json.loads(json.dumps(read_table(table).fingerprint)) for table in (first, pairs[-1][0])}
    return [read_table(new).repeats(prints[id(old)]) for old, new in pairs]


def repeats(trials=50):
    rng = np.random.default_rng(0)
    for extra in ("none", "row", "date", "id"):
        header(f"taken for a repeat; other column: {extra}", *CHANGES)
        for kind in KINDS:
            row(kind, *(f"{rate:.0%}" for rate in np.mean([trial(rng, kind, extra) for _ in range(trials)], axis=0)))


if __name__ == "__main__":
    main(speed, repeats)
