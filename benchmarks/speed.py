"""Whole commands, warm, with their default options: python benchmarks/speed.py [CHECKOUT].

With another checkout, such as one made by `git worktree add`, the two take turns.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import header, process, row

HERE = Path(__file__).resolve().parents[1]
GRADES = HERE.parent / "shared" / "data" / "mmlu_pro.parquet"
PAIRED = "--item item --control Yi-34B"
COMMANDS = [
    "compare --means 0.12x2,-0.15x398 --budget 40000",
    "plan --effect 0.2 --arms 12",
    "plan --effect 0.2 --arms 30 --goal best --within 0.05",
    f"replay mmlu_pro.parquet {PAIRED} --budget 3000",
    f"analyze mmlu_pro.parquet {PAIRED}",
    "analyze two_rows.csv --control old",
    "analyze million_rows.jsonl --control old",
]


def write_tables(folder):
    (folder / GRADES.name).symlink_to(GRADES)
    (folder / "two_rows.csv").write_text("arm,n,successes\nold,5000,200\nnew,5000,275\n")
    values = np.random.default_rng(0).normal(10, 2, 1_000_000).round(3).tolist()
    lines = (json.dumps({"arm": ("old", "new")[i % 2], "value": value}) for i, value in enumerate(values))
    (folder / "million_rows.jsonl").write_text("\n".join(lines))


def seconds(checkouts, words):
    """The least of three runs, of which the first may compile. A checkout that lacks an option is left out."""
    found = {}
    for checkout in checkouts * 3:
        try:
            took = process(sys.executable, "-m", "surearm", *words, PYTHONPATH=str(checkout / "src"))[0]
        except RuntimeError:
            if checkout == HERE:
                raise
            continue
        found[checkout] = min(took, found.get(checkout, took))
    return list(found.values())


def main():
    checkouts, ratios = [HERE, *(Path(each).resolve() for each in sys.argv[1:2])], []
    header("command", "seconds", *["the other's", "faster by"] * (len(checkouts) - 1))
    with tempfile.TemporaryDirectory() as name:
        write_tables(folder := Path(name))
        for command in COMMANDS:
            ours, *theirs = seconds(checkouts, [folder / x if (folder / x).exists() else x for x in command.split()])
            ratios += [each / ours for each in theirs]
            row(
                f"`{command}`",
                f"{ours:.1f}",
                *(cell for each in theirs for cell in (f"{each:.1f}", f"{each / ours:.2f}x")),
            )
    if ratios:
        print(f"\ngeometric mean: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
