"""`surearm time` beside hyperfine: python benchmarks/timing.py [overhead] [scan] [fastest] [quiet] [busy].

It needs hyperfine, zstd and gzip, and a machine that does nothing else.
"""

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

from surearm import Experiment
from surearm.runner import timing

RUNS = int(os.environ.get("RUNS", 300))  # comparisons of identical commands


def hyperfine(*arguments):
    """Its wall time, and the timings of each command in milliseconds."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "times.json")
        seconds = process("hyperfine", "--shell=none", "--style=none", "--export-json", file, *arguments)[0]
        return seconds, [[1000 * each for each in found["times"]] for found in json.loads(file.read_text())["results"]]


def overhead():
    header("median ms", "surearm", "hyperfine --shell=none", "difference")
    for command, runs in (("true", 200), ("sleep 0.01", 40), ("sleep 0.1", 6)):
        stopwatch, ours, theirs = timing.Stopwatch([command], [], None, 600), [], []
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
    stopwatch = timing.Stopwatch(["true"] * 20, [], None, 600)
    design = timing.question(stopwatch.names, None, 0.0, None, 0).replace(budget=int(os.environ.get("BUDGET", 200)))
    certified = sum(stopwatch.race(Experiment(design)).result.certified for _ in range(RUNS))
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


def busy():
    loads = [multiprocessing.Process(target=load, args=[i], daemon=True) for i in range(os.cpu_count() + 1)]
    for each in loads:
        each.start()
    try:
        identical("busy machine")
    finally:
        for each in loads:
            each.terminate()


if __name__ == "__main__":
    main(overhead, scan, fastest, quiet, busy)
