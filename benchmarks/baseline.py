"""The speed baseline: HTG compiled with Numba, one draw per halving block and one per greedy pull.

It is the straightforward way to simulate fast, for sigma = 1, prior N(0, 1), target 0 and budget >= T_cut.
"""

import math

import numba
import numpy as np


@numba.njit
def htg_scores(means: np.ndarray, budget: int, reps: int, rng: np.random.Generator) -> np.ndarray:
    """Return each repetition's largest terminal Z-score."""
    arms = len(means)
    stages = 1 + math.ceil(math.log2(arms))
    best = np.empty(reps)
    for rep in range(reps):
        counts = np.zeros(arms, np.int64)
        sums = np.zeros(arms)
        active = np.arange(arms)
        for stage in range(stages):
            block = budget // (3 * arms) if stage == 0 else budget // (3 * stages * len(active))
            for arm in active:
                sums[arm] += block * means[arm] + math.sqrt(block) * rng.standard_normal()
                counts[arm] += block
            active = active[np.argsort(-sums[active])[: (len(active) + 1) // 2]]
        scores = sums / np.sqrt(counts + 1.0)
        left = budget - counts.sum()
        while left > 0:
            leader = np.argmax(scores)
            scores[leader] = -np.inf
            runner_up = scores.max()
            total, count = sums[leader], counts[leader]
            while left > 0:
                total += means[leader] + rng.standard_normal()
                count += 1
                left -= 1
                if total < runner_up * math.sqrt(count + 1.0):
                    break
            sums[leader], counts[leader] = total, count
            scores[leader] = total / math.sqrt(count + 1.0)
        best[rep] = scores.max()
    return best


def grid() -> list[tuple[str, np.ndarray, int]]:
    """Return the benchmark's (name, means, budget) rows; at 1e6 the means shrink to keep the problem hard."""
    shapes = {"easy": (1, -1.0), "hard": (1, -0.02), "many": (16, -1.0), "null": (0, 0.0)}
    rows = []
    for name, (positive, other) in shapes.items():
        means = np.r_[np.full(positive, 0.1), np.full(32 - positive, other)]
        rows += [(name, means, budget) for budget in (2_048, 7_200, 65_536)]
        rows.append((name, means * math.sqrt(7_200 / 1e6), 1_000_000))
    return rows
