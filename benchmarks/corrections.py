"""CPU seconds of a late tell and of a retract, each just after opening a long log: python benchmarks/corrections.py."""

import random
import shutil
import tempfile
import time
from pathlib import Path

import surearm as sa

TELLS = 100_000
CORRECTIONS = {"a late tell": lambda exp: exp.tell("b", 0.5, round=1), "a retract": lambda exp: exp.retract("5")}


def build(path):
    experiment = sa.Experiment(sa.Design(["a", "b", "c"], 2 * TELLS, control="a", rounds=10, false_rate=None))
    told = 0
    while told < TELLS:
        for arm in [arm for arm, n in experiment.ask().items() for _ in range(n)][: TELLS - told]:
            experiment.tell(arm, random.random(), key=told)
            told += 1
    sa.Experiment.load(experiment.export(), path).close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        build(original := Path(folder, "long.db"))
        for name, correct in CORRECTIONS.items():
            with sa.Experiment.open(shutil.copy(original, Path(folder, "copy.db"))) as experiment:
                began = time.process_time()
                correct(experiment)
                print(f"{name}: {time.process_time() - began:.1f} s")
