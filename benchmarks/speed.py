"""Six commands beside an older checkout: python benchmarks/speed.py CHECKOUT [ROW ...], with rows from 1 to 6.

CHECKOUT is a folder made by `git worktree add CHECKOUT 2ac259e`. All six take it about seven minutes, five in the last.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import header, process, row

HERE = Path(__file__).resolve().parents[1]
RATINGS = "ratings.csv"
COMMANDS = [
    ["plan", "2 of 100 arms are 0.1 better, the rest 0.05 worse"],
    ["plan", "--effect", "0.1", "--arms", "40"],
    ["plan", "--effect", "0.1", "--arms", "1000"],
    ["compare", "--means", "0.1,-0.1x999", "--budget", "100000"],
    ["replay", RATINGS, "--count", "count", "--target", "1.6", "--budget", "200000"],
    ["compare", "--means", "0.1,-0.1x9999", "--budget", "1000000"],
]


def write_ratings(path, arms=4_500):
    """Ratings from 1 to 3 as a caption contest gets them: most arms are poor, and a few average over 1.6."""
    rng = np.random.default_rng(0)
    appeal = rng.beta(4, 24, arms)
    counts = [rng.multinomial(rng.integers(50, 500), [(1 - p) ** 2, 2 * p * (1 - p), p**2]) for p in appeal]
    lines = [f"caption {arm},{value + 1},{n}" for arm, each in enumerate(counts) for value, n in enumerate(each)]
    path.write_text("\n".join(["arm,value,count", *lines]))


def seconds(checkout, command):
    """After a small run of the same command, which compiles what it needs."""
    launch = sys.executable, "-m", "surearm", *command
    process(*launch, "--false-rate", "none", "--reps", "100", PYTHONPATH=str(checkout / "src"))
    return process(*launch, PYTHONPATH=str(checkout / "src"))[0]


def main():
    if len(sys.argv) < 2 or not (Path(sys.argv[1]) / "src" / "surearm").is_dir():
        sys.exit(__doc__)
    ratios = []
    header("command", "seconds before", "seconds now", "faster by")
    with tempfile.TemporaryDirectory() as folder:
        write_ratings(Path(folder, RATINGS))
        for command in [COMMANDS[int(number) - 1] for number in sys.argv[2:]] or COMMANDS:
            given = [Path(folder, word) if word == RATINGS else word for word in command]
            before, now = (seconds(checkout, given) for checkout in (Path(sys.argv[1]).resolve(), HERE))
            ratios.append(before / now)
            row(f"`{' '.join(command)}`", f"{before:.1f}", f"{now:.1f}", f"{ratios[-1]:.1f}x")
    row("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}x")


if __name__ == "__main__":
    main()
