"""Extra calls and the gain from eight workers on one experiment: python benchmarks/workers.py [POSTGRES_URL].

The grader waits 50 ms for each observation. Workers are processes, timed from when all have started.
"""

import multiprocessing
import random
import sys
import tempfile
import time
import uuid
from pathlib import Path

import surearm as sa

WAIT, WORKERS, BUDGET = 0.05, 8, 640
SKILL = {"a": 0.5, "b": 0.55, "c": 0.6, "d": 0.45}
CASES = {
    "(arm, n)": ("block", {"batch": 64}),
    "(arm, n, start), control": ("numbered", {"batch": 64, "control": "a"}),
    "(arm, item), control": ("item", {"batch": 64, "control": "a", "items": 1000}),
    "(arm, item), best": ("item", {"batch": 64, "goal": "best", "within": 0.02, "items": 1000, "stop_early": True}),
    "(arm, items), 4 rounds": ("items", {"rounds": 4, "control": "a", "items": 1000}),
}


class Grader:
    def __init__(self, paid):
        self.paid = paid

    def block(self, arm, n):
        with self.paid.get_lock():
            self.paid.value += n
        time.sleep(WAIT * n)
        return [random.gauss(SKILL[arm], 0.5) for _ in range(n)]

    def numbered(self, arm, n, start):
        return self.block(arm, n)

    def item(self, arm, item):
        return self.block(arm, 1)[0]

    def items(self, arm, items):
        return self.block(arm, len(items))


def work(location, name, grade, started):
    with sa.Experiment.open(location, name=name) as experiment:
        started.wait()
        sa.run(experiment, grade)


def measure(location, design, shape, workers):
    """The seconds for each recorded observation, and the share of calls that were not recorded."""
    context, name = multiprocessing.get_context("fork"), uuid.uuid4().hex
    paid, started = context.Value("i"), context.Barrier(workers + 1)
    sa.Experiment.create(location, design, name=name).close()
    arguments = location, name, getattr(Grader(paid), shape), started
    processes = [context.Process(target=work, args=arguments) for _ in range(workers)]
    for process in processes:
        process.start()
    started.wait()
    began = time.perf_counter()
    for process in processes:
        process.join()
    seconds = time.perf_counter() - began
    with sa.Experiment.open(location, name=name) as experiment:
        result = experiment.result()
    assert result.done
    return seconds / result.spent, paid.value / result.spent - 1


def main(location):
    print(f"{'':28}ms an observation\n{'grader and design':28}{'one':>7}{'eight':>8}{'gain':>7}{'extra calls':>13}")
    for label, (shape, options) in CASES.items():
        design = sa.Design(list(SKILL), BUDGET, **options)
        (one, _), (eight, extra) = (measure(location, design, shape, workers) for workers in (1, WORKERS))
        print(f"{label:28}{1000 * one:7.1f}{1000 * eight:8.1f}{one / eight:6.1f}x{extra:13.1%}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1] if sys.argv[1:] else Path(folder, "workers.db"))
