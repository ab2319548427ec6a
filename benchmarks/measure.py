"""What the benchmarks share."""

import math
import os
import subprocess
import sys
import time
from pathlib import Path

SUREARM = Path(sys.executable).with_name("surearm")
# A program inherits the peak memory of the one that starts it, so a small one does.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print("", time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, file=sys.stderr)
"""


def side_by_side(*functions, turns=5):
    """Each function's least seconds, over turns that alternate so that a busy spell harms all alike."""
    best = [math.inf] * len(functions)
    for _ in range(turns):
        for i, function in enumerate(functions):
            start = time.perf_counter()
            function()
            best[i] = min(best[i], time.perf_counter() - start)
    return best


def process(*command, **environment):
    """Run a program, and return its seconds, its peak memory in MB, and what it printed."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    seconds, memory = map(float, done.stderr.split()[-2:])
    return seconds, memory, done.stdout


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names):
    print()
    row(*names)
    print("|---|" + "--:|" * (len(names) - 1))


def main(*parts):
    """Run the parts named on the command line, or all."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
