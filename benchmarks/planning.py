"""Time `plan`, and hold its budgets against reference ones: python benchmarks/planning.py [reference]."""

import csv
import re
import sys
import time
from pathlib import Path

import numpy as np

import surearm as sa

KNOWN = sa.Gaussian(sigma=1)
HARD = np.array([0.1] + [-0.02] * 31)
RATES = sa.Design(20, model=sa.Bernoulli(), control="0", rounds=14)
CASES = [
    *((f"32 arms, hard, {rule}", sa.Design(32, model=KNOWN, rule=rule), HARD) for rule in ("htg", "optimistic", "sh")),
    ("32 arms, hard, unknown sigma", sa.Design(32), HARD),
    ("32 arms, effects 77 times smaller", sa.Design(32, model=KNOWN), HARD / 77),
    ("32 arms, means drawn", sa.Design(32, model=KNOWN), "normal(-0.1, 0.15)"),
    ("20 arms, a control at 2%, 14 rounds", RATES, [0.02, 0.022] + [0.02] * 18),
    ("10,000 arms", sa.Design(10_000, model=KNOWN), [0.1] * 10 + [-0.1] * 9_990),
    ("past the limit", sa.Design(32, model=KNOWN), HARD * 1e-6),
]


def reference_cases():
    """Nine instances, each with HTG's budget for 90% success at a false rate of 5%, computed apart from surearm."""
    for row in csv.DictReader(Path(__file__).with_name("reference_budgets.csv").read_text().splitlines()):
        if ladder := re.fullmatch(r"(\d+) evenly spaced from (\S+) to (\S+)", row["means"]):
            means = np.linspace(float(ladder[2]), float(ladder[3]), int(ladder[1]))
        else:
            means = [float(mean) for n, mean in re.findall(r"(\d+) x ([^;]+)", row["means"]) for _ in range(int(n))]
        yield row["instance"], sa.Design(len(means), model=KNOWN), means, int(row["htg_budget"])


def main():
    cases = reference_cases() if "reference" in sys.argv[1:] else ((*case, None) for case in CASES)
    print("| case | budget | 95% interval | off the reference | seconds, with uniform's plan | CPU seconds |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, design, means, reference in cases:
        sa.simulate(design.replace(budget=len(design.arms), false_rate=None), [0.5] * len(design.arms), reps=1)
        wall, cpu = time.perf_counter(), time.process_time()
        plan = sa.plan(design, means)
        seconds = f"{time.perf_counter() - wall:.1f} | {time.process_time() - cpu:.1f}"
        found = f"{plan.budget:,} | {plan.low:,} to {plan.high:,}" if plan.budget else "none | "
        print(
            f"| {name} | {found} | {f'{plan.budget / reference - 1:+.1%}' if reference else ''} | {seconds} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
