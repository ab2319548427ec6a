"""Verdicts on real hyperfine exports, which time each command in one block: python benchmarks/blocks.py [FOLDER].

Both commands of an export are the same, or the second has a fifth less to compress. BUSY=2 keeps so many cores busy in
bursts meanwhile. The exports stay in FOLDER if one is given, and those that are there already are judged again.
"""

import math
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from measure import header, row

import surearm as sa

EXPORTS = int(os.environ.get("EXPORTS", 200))
RUNS = int(os.environ.get("RUNS", 10))  # of each command: the least that hyperfine takes by default
BUSY = int(os.environ.get("BUSY", 0))


def bursts(seed):
    rng = random.Random(seed)
    while True:
        until = time.monotonic() + rng.expovariate(1)
        while time.monotonic() < until:
            pass
        time.sleep(rng.expovariate(1))


def export(folder, name, second, runs=(f"--runs={RUNS}",)):
    if not (file := folder / f"{name}.json").exists():
        commands = "-n", "old", "gzip -c whole.txt", "-n", "new", f"gzip -c {second}"
        line = "hyperfine", "--style=none", *runs, f"--export-json={file.name}", *commands
        subprocess.run(line, cwd=folder, check=True, capture_output=True)
    return file


def plain_test(file):
    """Whether the second command is faster by Welch's z, which takes the runs as independent."""
    old, new = sa.read_table(file, arm="command", value="times").groups
    noise = sum(each.summary.m2 / (each.summary.n - 1) / each.summary.n for each in (old, new))
    return old.summary.mean - new.summary.mean > 1.96 * math.sqrt(noise)


def measure(folder):
    lines = [f"{random.Random(line).random():.6f}\n" for line in range(30_000)]
    for name, kept in (("whole.txt", lines), ("less.txt", lines[:24_000])):
        (folder / name).write_text("".join(kept))
    load = [multiprocessing.Process(target=bursts, args=(seed,), daemon=True) for seed in range(BUSY)]
    for process in load:
        process.start()
    cases = {
        "the same": [export(folder, f"same{i}", "whole.txt") for i in range(EXPORTS)],
        "a fifth less work": [export(folder, f"less{i}", "less.txt") for i in range(EXPORTS // 4)],
        "that, with the default of 3 s of runs": [
            export(folder, f"def{i}", "less.txt", ()) for i in range(1, EXPORTS // 12 + 1)
        ],
    }
    for process in load:
        process.terminate()
    header("second command", "exports", "median gain", "certified", "rejected", "either is best", "a plain z-test")
    for name, files in cases.items():
        results = [sa.analyze(file, control="old") for file in files]
        decisions, gain = Counter(each.decision for each in results), [each.relative_lift.value for each in results]
        best = sum(sa.analyze(file).certified for file in files)
        counts = decisions["certified"], decisions["rejected"], best, sum(map(plain_test, files))
        row(name, len(files), f"{statistics.median(gain):.1%}", *(f"{count / len(files):.1%}" for count in counts))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        (place := Path(sys.argv[1] if len(sys.argv) > 1 else temporary)).mkdir(exist_ok=True)
        measure(place)
