"""What flipped bits in a database do to its results: python benchmarks/damage.py [FLIPS]."""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import surearm as sa


def build(path, tells=400):
    """A running experiment with keyed tells, long enough to have a checkpoint."""
    rng = np.random.default_rng(0)
    design = sa.Design(["a", "b", "c"], 10**6, model=sa.Gaussian(sigma=1), rule="greedy", false_rate=None)
    told = []
    with sa.Experiment.create(path, design) as experiment:
        for key in range(tells):
            arm, values = next(iter(experiment.ask())), rng.normal(size=2).tolist()
            experiment.tell(arm, values, key=f"tell {key}")
            told.append((arm, values, f"tell {key}"))
    return told


def use(path, told):
    """All that a user sees in reading the experiment, repeating some tells and adding one."""
    with sa.Experiment.open(path) as experiment:
        yield experiment.result().to_dict()
        yield experiment.export()
        yield [experiment.tell(arm, values, key=key).repeated for arm, values, key in told]
        experiment.tell("a", [1.0, 2.0])
    with sa.Experiment.open(path) as experiment:
        yield experiment.result().to_dict()


def flip_bits(folder, flips, tells=400):
    path = Path(folder, "exp.db")
    told = build(path, tells)[:: max(1, tells // 100)]
    sound, rng, outcomes = path.read_bytes(), random.Random(0), Counter()
    expected = list(use(path, told))
    for flip in range(flips):
        path, data = Path(folder, f"{flip}.db"), bytearray(sound)
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        path.write_bytes(data)
        try:
            same = all(seen == right for seen, right in zip(use(path, told), expected, strict=True))
            outcomes["no effect" if same else "silently changed"] += 1
        except sa.SurearmError:
            outcomes["refused with a SurearmError"] += 1
        except Exception as error:
            outcomes[f"raised {type(error).__name__}"] += 1
        path.unlink()
    return outcomes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for outcome, count in flip_bits(folder, int(sys.argv[1]) if sys.argv[1:] else 500).most_common():
            print(f"{count:6,} {outcome}")
