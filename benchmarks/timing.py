"""`surearm time`: python benchmarks/timing.py [overhead] [scan] [fastest] [quiet] [busy] [gate] [functions] [twins].

It needs hyperfine, zstd and gzip, and a machine that does nothing else. The last three keep every core busy
themselves; LOADS=0 is for a machine that is busy already.
"""

import itertools
import json
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from measure import SUREARM, header, main, process, row

import surearm as sa
from surearm.runner.stopwatch import Stopwatch

RUNS = int(os.environ.get("RUNS", 300))  # comparisons of identical commands
GATES = int(os.environ.get("GATES", 30))
LOADS = int(os.environ.get("LOADS", os.cpu_count()))


def hyperfine(*arguments):
    """Its wall time, and the timings of each command in milliseconds."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "times.json")
        seconds = process("hyperfine", "--shell=none", "--style=none", "--export-json", file, *arguments)[0]
        return seconds, [[1000 * each for each in found["times"]] for found in json.loads(file.read_text())["results"]]


def overhead():
    header("median ms", "surearm", "hyperfine --shell=none", "difference")
    for command, runs in (("true", 200), ("sleep 0.01", 40), ("sleep 0.1", 6)):
        stopwatch, ours, theirs = Stopwatch([(None, command)]), [], []
        for _ in range(5):
            ours += [stopwatch.time(command)[0] for _ in range(runs)]
            theirs += hyperfine("--runs", runs, command)[1][0]
        we, they = statistics.median(ours), statistics.median(theirs)
        row(f"`{command}`", f"{we:.2f}", f"{they:.2f}", f"{we - they:+.2f}")


@contextmanager
def _text():
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlucmfwyp", k=rng.randint(2, 9))) for _ in range(20_000)]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "big.txt")
        file.write_text(" ".join(rng.choices(words, [1 / rank for rank in range(1, 20_001)], k=150_000)))
        for goal in ("any", "best"):
            process(SUREARM, "time", "true", "sleep 0.01", "--goal", goal)  # compiles, the first time
        yield file


def scan():
    header("20 settings", "surearm, s", "runs", "hyperfine, s", "runs", "ratio", "verdict")
    with _text() as file:
        scanned = f"zstd -{{level}} -c {file}"
        theirs, times = hyperfine("--parameter-scan", "level", 1, 19, scanned)
        for name, control in (("some are faster", "gzip -6"), ("none is faster", "zstd --fast=5")):
            more, control_times = hyperfine(line := f"{control} -c {file}")
            ours, _, printed = process(
                SUREARM, "time", line, scanned, "--scan=level=1..19", "--faster-by=10%", "--json"
            )
            result, runs = json.loads(printed), sum(map(len, times + control_times))
            verdict = (
                f"{result['speedup']:.1f}x, at least {result['speedup_at_least']:.1f}x"
                if result["certified"]
                else "none"
            )
            spent = sum(result["counts"].values()) + 20
            row(name, f"{ours:.1f}", spent, f"{theirs + more:.1f}", runs, f"{ours / (theirs + more):.2f}", verdict)


def fastest():
    header("the fastest of 20", "surearm, s", "runs", "hyperfine, s", "runs", "ratio", "verdict")
    with _text() as file:
        for scanned, first, last in (("zstd -{level} -c", 0, 19), ("xz -T1 --lzma2=preset=0,nice={level} -c", 4, 23)):
            theirs, times = hyperfine("--parameter-scan", "level", first, last, f"{scanned} {file}")
            options = (f"--scan=level={first}..{last}", "--goal=best", "--within=5%", "--json")
            ours, _, printed = process(SUREARM, "time", f"{scanned} {file}", *options)
            result = json.loads(printed)
            verdict = f"{result['arm'].removesuffix(f' {file}')}, {result['decision']}, {result['behind']}"
            spent, runs = sum(result["counts"].values()) + 20, sum(map(len, times))
            row(f"`{scanned}`", f"{ours:.1f}", spent, f"{theirs:.1f}", runs, f"{ours / theirs:.2f}", verdict)


def identical(machine):
    """Fewer runs than the default budget of so short a command, to keep this quick."""
    budget = int(os.environ.get("BUDGET", 200))
    certified = sum(sa.time(["true"] * 20, budget=budget, warmup=0).certified for _ in range(RUNS))
    header("20 identical commands", "comparisons", "certified", "standard error at 5%")
    row(machine, RUNS, f"{certified / RUNS:.1%}", f"{(0.05 * 0.95 / RUNS) ** 0.5:.1%}")


def quiet():
    identical("quiet machine")


def load(seed):
    """Spells of work and of rest, of a few milliseconds to a second."""
    rng = random.Random(seed)
    while True:
        until = time.perf_counter() + 10 ** rng.uniform(-2.5, 0)
        while time.perf_counter() < until:
            pass
        time.sleep(10 ** rng.uniform(-2.5, 0))


def spin(_):
    while True:
        pass


@contextmanager
def loaded(work, count):
    loads = [multiprocessing.Process(target=work, args=[i], daemon=True) for i in range(count)]
    for each in loads:
        each.start()
    try:
        yield
    finally:
        for each in loads:
            each.terminate()


def busy():
    with loaded(load, os.cpu_count() + 1):
        identical("busy machine")


def decisions(title, cases, **options):
    """Each case is compared GATES times."""
    header(title, "comparisons", "certified", "rejected", "undecided", "mean ms", "median s", "longest s", "mean load")
    with loaded(spin, LOADS):
        for name, arms in cases.items():
            results, seconds, loads = [], [], []
            for seed in range(GATES):
                began = time.perf_counter()
                results.append(sa.time(arms, seed=seed, **options))
                seconds.append(time.perf_counter() - began)
                loads.append(os.getloadavg()[0])
            counts = [sum(each.decision == word for each in results) for word in ("certified", "rejected", "undecided")]
            means = " and ".join(f"{statistics.mean(each.means[arm] for each in results):.3g}" for arm in arms)
            times = (f"{figure:.1f}" for figure in (statistics.median(seconds), max(seconds), statistics.mean(loads)))
            row(name, GATES, *counts, means, *times)


def gate():
    """A command that takes 50 ms of CPU time, beside itself and beside one with 15% more to compress."""
    with _text() as file:
        text, line = file.read_bytes() * 20, f"gzip -c {file}"
        file.write_bytes(text)
        whole = min(Stopwatch([("all", line)], cpu=True).time("all")[0] for _ in range(3))
        file.write_bytes(text[: round(len(text) * 50 / whole)])
        (larger := file.with_name("larger.txt")).write_bytes(text[: round(len(text) * 57.5 / whole)])
        cases = {"15% slower": {"old": line, "new": f"gzip -c {larger}"}, "identical": {"old": line, "new": line}}
        decisions("--clock cpu --slower-by 5%", cases, clock="cpu", slower_by="5%")


def functions():
    def summing(n):
        return lambda: sum(1.5 * x for x in itertools.repeat(1.5, n))

    decisions("sa.time", {"1.12x faster": {"old": summing(1120), "new": summing(1000)}})


def twins():
    """False certificates between functions so quick that any difference in how they are called would show."""
    decisions("sa.time, 100 runs", {"identical": {"old": lambda: 1, "new": lambda: 1}}, budget=100)


if __name__ == "__main__":
    main(overhead, scan, fastest, quiet, busy, gate, functions, twins)
