"""Unused columns: python benchmarks/columns.py [unsound] [sound] [told] [real] [speed].

`real` needs ../shared/data.
"""

import os
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from measure import SUREARM, header, main, process, row

import surearm as sa

RUNS = int(os.environ.get("RUNS", 1000))
DATA = Path(os.environ.get("SUREARM_DATA", Path(__file__).parents[2] / "shared" / "data"))
ARMS = np.array(["old", "new"])


def named(prefix, codes):
    return np.char.add(prefix, np.asarray(codes).astype(str))


def words(codes):
    return np.array([a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in "lmnrs"])[codes]


def dates(days):
    return (np.datetime64("2026-03-01") + days).astype(str)


def shuffled(rng, columns):
    order = rng.permutation(len(columns["arm"]))
    return {name: cells[order] for name, cells in columns.items()}


def ramp(rng, label=dates, summaries=True, shuffle=False, effect=0.0):
    """The new arm's share grows from 5% to half, and the rate drifts."""
    days = int(rng.integers(4, 15))
    rates = 0.1 * np.exp(np.cumsum(rng.normal(0.04, 0.1, days)))
    new = rng.binomial(1000, np.geomspace(0.05, 0.5, days))
    n, arm, day = np.r_[1000 - new, new], np.repeat([0, 1], days), np.tile(np.arange(days), 2)
    rates = rates[day] * (1 + effect * arm)
    if summaries:
        return {"arm": ARMS[arm], "x1": label(day), "n": n, "successes": rng.binomial(n, rates)}, {}
    columns = {"arm": ARMS[arm].repeat(n), "x1": label(day.repeat(n)), "value": rng.binomial(1, rates.repeat(n))}
    return shuffled(rng, columns) if shuffle else columns, {}


def passages(rng, label=words, item=True, effect=0.0, control=True):
    """Each arm has its own luck with each passage."""
    count = int(rng.integers(20, 80))
    passage = np.arange(count).repeat(rng.integers(4, 16, count))
    skill = rng.normal(0, 1, count) + rng.normal(0, 1, (2, count)) + [[0], [effect]]
    correct = rng.random((2, len(passage))) < 1 / (1 + np.exp(-skill[:, passage]))
    columns = {"arm": ARMS.repeat(len(passage)), "x1": np.tile(label(passage), 2), "value": correct.ravel() * 1}
    columns["item"] = np.tile(np.arange(len(passage)), 2)
    if not control:
        return {x: cells[len(passage) :] for x, cells in columns.items()}, {
            "item": "item",
            "control": None,
            "target": 0.5,
        }
    return columns, {"item": "item"} if item else {}


def users(rng, label=np.asarray):
    """Users are randomised, and each visit has a row."""
    user = np.arange(600).repeat(rng.geometric(0.3, 600))
    value = rng.normal(size=600)[user] + rng.normal(size=len(user))
    return shuffled(rng, {"arm": ARMS[rng.integers(2, size=600)[user]], "x1": label(user), "value": value}), {}


def hosts(rng):
    """Each arm was timed on four machines of its own."""
    host = np.arange(8).repeat(40)
    return {"arm": ARMS[host // 4], "x1": words(host), "value": rng.normal(size=8)[host] + rng.normal(size=320)}, {}


def running_totals(rng, label=lambda step: (step + 1) / 2, fading=0.0):
    """With `fading`, most users come at the start."""
    steps = int(rng.integers(6, 30))
    n = rng.poisson(1000 * (1 + np.arange(steps)) ** -fading, (2, steps))
    totals = {"n": n.cumsum(1).ravel(), "successes": rng.binomial(n, 0.1).cumsum(1).ravel()}
    return {"arm": ARMS.repeat(steps), "x1": label(np.tile(np.arange(steps), 2)), **totals}, {}


def visits(rng, binary=False, balanced=False, control=True, rounds=False):
    """Ten unused columns, and an effect that is near the bar on average and differs by segment."""
    n = int(rng.choice([400, 2000, 6000]))
    day, device, country = np.sort(rng.integers(rng.integers(7, 29), size=n)), *rng.integers([[3], [30]], size=(2, n))
    arm = (rng.random(n) < (0.1 + 0.4 * day / day.max() if rounds else 0.5)) * 1
    if balanced:
        arm, device, country = np.arange(n) % 2, np.arange(n) // 2 % 3, np.arange(n) // 2 % 25
    by_segment = (1 + np.array([-1, 0, 1])[device]) * rng.uniform(0, 2, 30)[country]
    level = rng.normal(0, 0.3, 3)[device] + rng.normal(0, 0.3, 30)[country] + rng.normal(0, 0.2, 29)[day]
    latent = level + arm * by_segment * rng.uniform(2, 6) * 2 / n**0.5 + rng.normal(size=n)
    value = (latent > 0.8) * 1 if binary else latent.round(3)
    clicked = (latent > 0.8) | (rng.random(n) < 0.2 + 0.1 * arm)
    columns = {
        **{"arm": ARMS[arm], "value": value, "x1": dates(day), "x2": words(device), "x3": words(country)},
        **{"x4": named("u", rng.permutation(n)), "x5": rng.integers(18, 70, n), "x6": clicked},
        **{"x7": rng.poisson(3 + 2 * (latent > 0.8) + 0.5 * arm), "x8": (latent + arm + rng.normal(size=n)).round(2)},
        **{"x9": np.where(latent > 0.8, "bought", "left"), "x10": np.digitize(latent, [-1, 0, 1, 2])},
    }
    if not control:
        return columns, {"control": None, "target": float(value[arm == 0].mean())}
    return columns, {"round_column": "x1"} if rounds else {}


def dashboard(rng):
    """A row for each day, device and arm, with traffic that grows or not, and other counts beside the outcome."""
    day, device, arm = np.indices((int(rng.integers(3, 29)), int(rng.integers(1, 4)), 2)).reshape(3, -1)
    traffic = 500 * rng.lognormal(0, 0.2, 29)[day] * rng.choice([1, 1.04]) ** day / (1 + device)
    n = rng.poisson(traffic)
    rate = 0.1 * rng.lognormal(0, 0.2, 29)[day] * (1 + arm * (1 + device) * rng.uniform(1, 4) * 4 / n.sum() ** 0.5)
    wins = rng.binomial(n, rate)
    others = {"x3": wins + rng.binomial(n - wins, 0.3), "x4": (wins * rng.gamma(20, 2, len(n))).round(2)}
    return {"arm": ARMS[arm], "n": n, "successes": wins, "x1": dates(day), "x2": words(device), **others}, {}


def grades(rng):
    """Items in eight topics, with each answer, its length and its time."""
    n = int(rng.choice([100, 300, 1000]))
    topic, truth, arm = (
        np.tile(np.sort(rng.integers(8, size=n)), 2),
        np.tile(rng.integers(4, size=n), 2),
        np.arange(2).repeat(n),
    )
    skill = np.tile(rng.normal(size=n), 2) + arm * rng.uniform(0, 2, 8)[topic] * rng.uniform(2, 6) * 3 / n**0.5
    cut = rng.random(2 * n) < 0.08 - 0.06 * arm
    correct = (rng.random(2 * n) < 1 / (1 + np.exp(-skill))) & ~cut
    answer = np.where(correct, truth, (truth + rng.integers(1, 4, 2 * n)) % 4)
    columns = {"arm": ARMS[arm], "item": np.tile(np.arange(n), 2), "value": correct * 1, "x1": words(topic)}
    columns |= {"x2": words(truth), "x3": words(answer), "x4": np.where(cut, "length", "stop")}
    return columns | {"x5": rng.poisson(80 + 40 * arm - 20 * correct), "x6": rng.gamma(3 + arm).round(2)}, {
        "item": "item"
    }


UNSOUND = {
    "a ramp-up, summaries by date": ramp,
    "a ramp-up, rows with numbered days": lambda rng: ramp(rng, np.asarray, False),
    "a ramp-up, shuffled rows with dates": lambda rng: ramp(rng, dates, False, True),
    "a ramp-up, shuffled rows with numbered days": lambda rng: ramp(rng, np.asarray, False, True),
    "questions that share a passage": passages,
    "the same, with numbered passages and no --item": lambda rng: passages(rng, np.asarray, False),
    "the same, against a target": lambda rng: passages(rng, control=False),
    "users with several rows": users,
    "four machines for each arm": hosts,
    "running totals by elapsed time": running_totals,
    "running totals that fade, by name": lambda rng: running_totals(rng, words, 1.0),
}
SOUND = {
    "visits": visits,
    "visits, 0/1": lambda rng: visits(rng, True),
    "visits, segments balanced by design": lambda rng: visits(rng, balanced=True),
    "visits, against a target": lambda rng: visits(rng, control=False),
    "visits, a ramp-up with its rounds named": lambda rng: visits(rng, True, rounds=True),
    "a dashboard": dashboard,
    "grades": grades,
}


def analyzed(columns, options):
    try:
        return sa.analyze(pa.table(columns), **{"control": "old", **options}).decision
    except sa.InputError:
        return "refused"


def recorded(columns, options):
    """Tell the table to an experiment that asks for nothing else."""
    question = {"control": options.get("control", "old"), "target": options.get("target")}
    items = np.unique(columns["item"]).tolist() if "item" in options else None
    rounds = len(np.unique(columns[options["round_column"]])) if "round_column" in options else 1
    budget = int(columns["n"].sum()) if "n" in columns else len(columns["arm"])
    design = sa.Design(
        np.unique(columns["arm"]).tolist(), budget, **question, rule="uniform", rounds=rounds, items=items
    )
    try:
        sa.Experiment(design).tell_table(pa.table(columns), round_column=options.get("round_column"))
    except sa.InputError:
        return "refused"
    return "recorded"


def shares(judge, make, runs=RUNS):
    rng = np.random.default_rng(0)
    found = Counter(judge(*make(rng)) for _ in range(runs))
    return Counter({outcome: count / runs for outcome, count in found.items()})


def unsound():
    header(f"no effect, {RUNS:,} tables", "certified with --pool", "certified", "rejected", "refused")
    for name, make in UNSOUND.items():
        pool = ["x1", "n"] if "running" in name else ["x1"]
        blind = shares(lambda columns, options, pool=pool: analyzed(columns, options | {"pool": pool}), make)
        found = shares(analyzed, make)
        row(name, *(f"{x:.1%}" for x in (blind["certified"], found["certified"], found["rejected"], found["refused"])))


def sound():
    header(f"sound, {RUNS:,} tables", "certified", "refused")
    for name, make in SOUND.items():
        found = shares(analyzed, make)
        row(name, f"{found['certified']:.1%}", f"{found['refused']:.1%}")


def told():
    header(f"told to an experiment, {RUNS:,} tables", "refused")
    for name, make in (UNSOUND | SOUND).items():
        row(name, f"{shares(recorded, make)['refused']:.1%}")


def real():
    """Pairs of real arms, on all items or on some, with the table's own unused columns."""
    table = pq.read_table(DATA / "mmlu_pro.parquet")
    columns = {name: table[name].to_numpy() for name in table.column_names}
    names, arms = np.unique(columns["arm"], return_inverse=True)
    items = np.unique(columns["item"], return_inverse=True)[1]

    def pair(rng, options):
        chosen = rng.choice(len(names), 2, replace=False)
        rows = np.isin(arms, chosen) & (rng.random(items.max() + 1) < rng.choice([0.02, 0.1, 1]))[items]
        return {name: cells[rows] for name, cells in columns.items()}, {"control": names[chosen[0]], **options}

    header(f"mmlu_pro, {RUNS // 4} pairs of models", "certified", "refused")
    for name, options in {"with --item": {"item": "item"}, "without": {}, "of lengths": {"value": "chars"}}.items():
        found = shares(analyzed, lambda rng, options=options: pair(rng, options), RUNS // 4)
        row(name, f"{found['certified']:.1%}", f"{found['refused']:.1%}")


def speed(n=10**7):
    rng = np.random.default_rng(0)
    arm = rng.integers(2, size=n)
    picks = {"arm": (ARMS, arm), "date": (dates(np.arange(28)), np.sort(rng.integers(28, size=n)))}
    picks |= {name: (words(np.arange(k)), rng.integers(k, size=n)) for name, k in (("device", 3), ("country", 36))}
    columns = {name: pa.array(labels).take(codes) for name, (labels, codes) in picks.items()}
    columns |= {"user": pa.array(rng.permutation(n)).cast(pa.string()), "pages": rng.poisson(3 + 0.1 * arm)}
    table = pa.table(columns | {"value": rng.normal(10 + 0.02 * arm, 3).round(2)})
    pooled = [f"--pool={name}" for name in ("date", "device", "country", "user", "pages")]
    header(f"CPU seconds to certify {n:,} rows", "five unused columns", "all five under --pool")
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(table, parquet := Path(folder, "visits.parquet"))
        pyarrow.csv.write_csv(table, csv := Path(folder, "visits.csv"), pyarrow.csv.WriteOptions(quoting_style="none"))

        def seconds(file, options):
            before = sum(os.times()[2:4])
            process(SUREARM, "analyze", file, "--control", "old", "--check", *options)
            return sum(os.times()[2:4]) - before

        for file in (csv, parquet):
            row(file.suffix, *(f"{min(seconds(file, options) for _ in range(3)):.2f}" for options in ([], pooled)))


if __name__ == "__main__":
    main(unsound, sound, told, real, speed)
