"""The simulator's speed: python benchmarks/simulation.py, or with the names of some of the parts listed last."""

import itertools
from functools import partial
from statistics import geometric_mean

import numpy as np
from baseline import grid, htg_scores
from measure import header, main, row, side_by_side

import surearm as sa
from surearm.simulation.calibration import calibrate

GRID = grid()
KNOWN = sa.Gaussian(sigma=1)
MODELS = {"known sigma": (KNOWN, 0.0), "unknown sigma": (sa.Gaussian(), 0.0), "Bernoulli": (sa.Bernoulli(), 0.3)}


def ours(means, budget, reps=10_000, workers=1, model=KNOWN, **options):
    design = sa.Design(len(means), budget, model=model, false_rate=None, **options)
    return partial(sa.simulate, design, means, reps, workers=workers)


def ratio(means, budget, **options):
    """How many times faster than the baseline a repetition is, on one thread."""
    reps = max(2, min(10_000, 30_000_000 // budget))
    baseline = partial(htg_scores, means, budget, reps, np.random.default_rng(0))
    theirs, mine = side_by_side(baseline, ours(means, budget, **options))
    return theirs / reps / (mine / 10_000)


def grid():
    header("means", *(f"T = {budget:,}" for _, _, budget in GRID[:4]))
    ratios = []
    for name, rows in itertools.groupby(GRID, lambda each: each[0]):
        ratios += [ratio(means, budget) for _, means, budget in rows]
        row(name, *(f"{each:.1f}x" for each in ratios[-4:]))
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}x")


def threads():
    header("means, T = 7,200", "two threads over one")
    for name, means, budget in GRID[1::4]:
        one, two = side_by_side(*(ours(means, budget, 100_000, workers) for workers in (1, 2)))
        row(name, f"{one / two:.2f}x")


def huge():
    header("means, T = 1e8", "over the baseline")
    for name, means, budget in (GRID[1], GRID[13]):
        row(name, f"{ratio(means * (budget / 1e8) ** 0.5, 10**8):,.0f}x")


def optimistic():
    header("means, T = 7,200", "optimistic over the baseline's HTG", "cost at T = 1e8 over 1e4")
    for name, means, budget in GRID[1::4]:
        scaled = (ours(means * (budget / other) ** 0.5, other, rule="optimistic") for other in (10**8, 10**4))
        large, small = side_by_side(*scaled, turns=3)
        row(name, f"{ratio(means, budget, rule='optimistic'):.1f}x", f"{large / small:.1f}x")


def models():
    cases = list(itertools.product((14, None), (10**4, 10**8)))
    header("µs a run", *(f"{f'{rounds} rounds' if rounds else 'sequential'}, T = {t:.0e}" for rounds, t in cases))
    for name, (model, target) in MODELS.items():
        runs = (
            ours(target + np.r_[10, np.full(31, -2)] / t**0.5, t, model=model, target=target, rounds=rounds)
            for rounds, t in cases
        )
        row(name, *(f"{100 * seconds:.1f}" for seconds in side_by_side(*runs)))


def calibration():
    cases, seeds = list(itertools.product((32, 10_000), (10**6, 10**12))), itertools.count()
    header("seconds to calibrate", *(f"K = {arms:,}, T = {budget:.0e}" for arms, budget in cases))
    for rule, (name, (model, target)) in itertools.product(("htg", "optimistic"), MODELS.items()):
        design = sa.Design(2, 10, rule=rule, model=model, target=target)
        calibrate(design)
        runs = (partial(calibrate, design.replace(arms=k, budget=t, seed=next(seeds))) for k, t in cases)
        row(f"{rule}, {name}", *(f"{seconds:.2f}" for seconds in side_by_side(*runs, turns=1)))


if __name__ == "__main__":
    main(grid, threads, huge, optimistic, models, calibration)
