"""Online tests and finished ones: `analyze` beside tea-tasting, its false certificates, a day's tell, and `assign`.

python -m benchmarks.online [speed] [day] [assign] [agreement] [rates]
"""

import math
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import surearm as sa
from benchmarks.measure import header, main, process, row, side_by_side

ROWS = 10_000_000
RUNS = int(os.environ.get("RUNS", 1_000))
SUREARM = sys.executable, "-m", "surearm"
TEA_TASTING = """
import sys, polars, tea_tasting as tt
metric = tt.Mean("revenue", *sys.argv[2:])
print(tt.Experiment(revenue=metric, variant="arm").analyze(polars.scan_parquet(sys.argv[1]), "old"))
"""


def _users(n, rng):
    new, before, visits = rng.random(n) < 0.4, rng.gamma(2, 5, n), 1 + rng.poisson(2, n)
    revenue = rng.gamma(2, (before + visits + 0.5 * new) / 2)
    arm = pa.array(["old", "new"]).take(new.astype(np.int8))
    return pa.table({"arm": arm, "revenue": revenue, "before": before, "pages": visits})


def speed():
    """Whole programs, on the same Parquet file."""
    header("analyze", "seconds", "MB", "tea-tasting's seconds", "MB", "ratio of times")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "users.parquet")
        for n in (1_000, ROWS):
            pq.write_table(_users(n, np.random.default_rng(0)), path)
            for covariate in ([], ["before"]):
                ours = *SUREARM, "analyze", path, "--metric=revenue", "--control=old"
                ours += tuple(f"--covariate={name}" for name in covariate)
                theirs = sys.executable, "-c", TEA_TASTING, path, *covariate
                turns = [[process(*command)[:2] for command in (ours, theirs)] for _ in range(3)]
                (a, a_memory), (b, b_memory) = np.min(turns, axis=0)
                figures = f"{a:.2f}", f"{a_memory:,.0f}", f"{b:.2f}", f"{b_memory:,.0f}", f"{a / b:.2f}"
                row(f"{n:,} rows" + ", a covariate" * len(covariate), *figures)


def day():
    """The last day's export of a fortnight: sessions of 4 million users, with text ids, times and a covariate."""
    rng, arms = np.random.default_rng(0), ["old", *"abcdefg"]
    user = rng.integers(0, ROWS * 9 // 20, ROWS)
    ids = pa.array(user * 7919 + 10**12).cast(pa.string())
    seen = np.datetime64("2026-03-02T00:00:00") + user * 104_729 % (14 * 86_400)
    before = user * 15_485_863 % 1000 / 10
    table = {"user_id": ids, "first_seen": seen, "arm": pa.array(arms).take(user % 8), "before": before}
    table = pa.table(table | {"revenue": rng.exponential(before + 1).round(2)})
    design = sa.Design(
        arms, 4_000_000, control="old", days=14, user="user_id", metric=sa.Metric("revenue", covariates="before")
    )
    header(f"tell, {ROWS:,} rows", "seconds", "MB")
    with tempfile.TemporaryDirectory() as folder:
        from pyarrow.csv import write_csv

        for name, write in (("Parquet", pq.write_table), ("CSV", write_csv)):
            path, database = Path(folder, name), Path(folder, f"{name}.db")
            write(table, path)
            sa.Experiment.create(database, design).close()
            seconds, memory, _ = process(*SUREARM, "tell", database, path, "--round-column=first_seen")
            row(name, f"{seconds:.1f}", f"{memory:,.0f}")


def assign():
    exp = sa.Experiment(sa.Design(8, 40_000, control="0", days=14))
    numbers = list(range(1_000_000))
    texts = [f"user-{each}" for each in numbers]
    ways = {
        "a list of numbers": lambda: exp.assign(numbers),
        "a list of text": lambda: exp.assign(texts),
        "a call for each": lambda: list(map(exp.assign, texts)),
    }
    header("assign, a million ids", "seconds")
    for name, seconds in zip(ways, side_by_side(*ways.values(), turns=3), strict=True):
        row(name, f"{seconds:.2f}")


def agreement():
    """The largest difference in a lift or an end of its interval, as a share of the interval's width."""
    import tea_tasting as tt

    cases = {
        "mean": ({}, tt.Mean("revenue")),
        "ratio": ({"per": "pages"}, tt.RatioOfMeans("revenue", "pages")),
        "mean with a covariate": ({"covariates": "before"}, tt.Mean("revenue", "before")),
        "ratio with a covariate": (
            {"per": "pages", "covariates": "before"},
            tt.RatioOfMeans("revenue", "pages", "before"),
        ),
    }
    header("against tea-tasting", "users", "lift", "relative lift")
    for n in (400, 20_000):
        table = _users(n, np.random.default_rng(0))
        for name, (options, metric) in cases.items():
            ours = sa.analyze(table, metric="revenue", control="old", **options)
            theirs = tt.Experiment(it=metric, variant="arm").analyze(table, "old")["it"]._asdict()
            gaps = []
            for own, prefix in ((ours.lift, "effect_size"), (ours.relative_lift, "rel_effect_size")):
                other = [theirs[prefix + end] for end in ("", "_ci_lower", "_ci_upper")]
                gaps.append(max(abs(np.array([own.value, own.low, own.high]) - other)) / (other[2] - other[1]))
            row(name, f"{n:,}", *(f"{gap:.4%}" for gap in gaps))


def _values(rng, counts, draw):
    return {"arm": np.repeat(range(len(counts)), counts), "value": draw(rng, counts.sum())}


def _sessions(rng, users):
    """A/A: each user has a rate of their own, and from one session to many."""
    user = np.repeat(range(users), rng.geometric(0.2, users))
    return {"arm": user % 2, "user": user, "value": rng.random(len(user)) < rng.beta(0.3, 1.2, users)[user]}


def _null_cases():
    """Each case's name, what makes a table in which no arm is better, and the options."""
    for arms in (2, 16, 200):
        splits = {"even": np.full(arms, 200), "uneven": np.resize([30, 1000, 100], arms)}
        splits["large control"] = np.array([5000] + [100] * (arms - 1))
        for split, n in splits.items():
            name = f"{arms} arms, {split}"
            yield f"{name}, normal", lambda rng, n=n: _values(rng, n, lambda rng, k: rng.normal(size=k)), {"control": 0}

            def counts(rng, n=n):
                return {"arm": range(len(n)), "n": n, "successes": rng.binomial(n, 0.1)}

            yield f"{name}, rates", counts, {"control": 0}
            if split != "large control":
                yield f"{name}, rates against a target", counts, {"target": 0.1}
    yield "A/A sessions with user", lambda rng: _sessions(rng, 600), {"control": 0, "user": "user"}
    sums = {"control": 0, "user": "user", "model": sa.Gaussian()}
    yield "A/A sessions with user, summed", lambda rng: _sessions(rng, 600), sums


def rates():
    """RUNS in the environment sets the number of runs."""
    header("analyze", "false certificates", "standard error")
    rng = np.random.default_rng(0)
    for name, table, options in _null_cases():
        rate = np.mean([sa.analyze(pa.table(table(rng)), **options).certified for _ in range(RUNS)])
        row(name, f"{rate:.1%}", f"{math.sqrt(rate * (1 - rate) / RUNS):.1%}")


if __name__ == "__main__":
    main(speed, day, assign, agreement, rates)
