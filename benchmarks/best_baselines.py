"""Ways to pick the best arm that a user could write, each from its own description. See best.py.

`values` has a row for each item and a column for each arm. Each function returns the arm picked and the calls made.
"""

import math

import numpy as np


def kim_nelson(draw, arms, within, first, rate=0.05):
    """Kim and Nelson's fully sequential procedure (2001), with c = 1. `draw(n)` gives the next n rows."""
    eta = ((2 * rate / (arms - 1)) ** (-2 / (first - 1)) - 1) / 2
    rows = draw(first)
    reach = eta * (first - 1) * (rows[:, :, None] - rows[:, None, :]).var(axis=0, ddof=1) / within
    alive, sums, n, calls = np.arange(arms), rows.sum(axis=0), first, first * arms
    while True:
        paths = sums[alive] + np.vstack([np.zeros(len(alive)), draw(32)[:, alive].cumsum(axis=0)])
        slack = np.maximum(0, reach[np.ix_(alive, alive)] - within / 2 * (n + np.arange(33))[:, None, None])
        beaten = (paths[:, :, None] < paths[:, None, :] - slack).any(axis=2)
        step = int(beaten.any(axis=1).argmax()) if beaten.any() else 32
        sums[alive], n, calls = paths[step], n + step, calls + step * len(alive)
        alive = alive[~beaten[step]]
        if len(alive) == 1 or not slack[step].any():
            return alive[sums[alive].argmax()], calls


def even_split(values, budget):
    n = min(len(values), budget // values.shape[1])
    return values[:n].mean(axis=0).argmax(), n * values.shape[1]


def paired_halving(values, budget):
    """Each stage spends an equal part of what is left on the next items, and keeps the better half by all grades."""
    alive, n, left = np.arange(values.shape[1]), 0, budget
    for stages in range(math.ceil(math.log2(len(alive))), 0, -1):
        more = min(len(values) - n, max(1, left // stages // len(alive)))
        n, left = n + more, left - more * len(alive)
        alive = alive[np.argsort(-values[:n, alive].mean(axis=0), kind="stable")[: (len(alive) + 1) // 2]]
    return alive[0], budget - left


def ucb_e(values, budget, a=1.0, batch=8):
    """Audibert, Bubeck and Munos (2010), with the a = 1 of Zhou et al. (2024) for grades from 0 to 1."""
    totals = np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0)])
    counts, arms = np.ones(values.shape[1], int), np.arange(values.shape[1])
    while (left := budget - counts.sum()) > 0 and counts.min() < len(values):
        best = np.where(counts < len(values), totals[counts, arms] / counts + np.sqrt(a / counts), -np.inf).argmax()
        counts[best] = min(len(values), counts[best] + min(batch, left))
    return (totals[counts, arms] / counts).argmax(), counts.sum()
