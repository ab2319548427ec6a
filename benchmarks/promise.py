"""Does the 5% promise hold with the options combined? python benchmarks/promise.py [DESIGNS [FIRST]]

Each design of cases.py is screened, in the simulator and live. The worst for each kind of statement are then measured
again on fresh seeds, since the worst of many is partly bad luck. The table is that of docs/evidence.md.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from cases import drawn
from measure import header, row

KINDS = ("certificate", "bound", "behind", "contenders", "passed", "rejection")
SCREEN_SIMULATED, SCREEN_LIVE = 2_000, 40
RETESTS = ((8, 200), (2, 1_500))  # the worst so many of each kind get so many live runs


def live(seed, runs):
    """The rate of each kind of wrong statement. Those where a rare bad value never came up are counted apart."""
    case, rng = drawn(seed), np.random.default_rng([seed, runs])
    found = [(case.wrongs(result), unseen) for result, unseen in (case.live(rng) for _ in range(runs))]
    rates = {kind: np.mean([wrong[kind] and not unseen for wrong, unseen in found]) for kind in KINDS}
    return rates | {"unseen": np.mean([wrong["certificate"] and unseen for wrong, unseen in found])}


def simulated(seed, runs):
    return drawn(seed).simulated(runs, runs)


def worst(rates, most):
    return sorted(rates, key=rates.get, reverse=True)[:most]


def survey(seeds, pool):
    def measured(how, seeds, runs):
        return dict(zip(seeds, pool.map(partial(how, runs=runs), seeds), strict=True))

    screened, rates = measured(simulated, seeds, SCREEN_SIMULATED), measured(live, seeds, SCREEN_LIVE)
    header("wrong, %", "mean of all designs", "worst, measured again")
    means = {kind: np.mean([each[kind] for each in rates.values()]) for kind in KINDS}
    again = measured(simulated, worst(screened, 24), 10 * SCREEN_SIMULATED)
    common = [rate for seed, rate in again.items() if not drawn(seed).rare]
    suspects = {kind: [] for kind in KINDS} | {"certificate": [seed for seed in again if again[seed] > 0.06]}
    for most, runs in RETESTS:
        for kind in KINDS:
            suspects[kind] += worst({seed: each[kind] for seed, each in rates.items()}, most)
        rates, suspects = measured(live, sorted(set().union(*suspects.values())), runs), {kind: [] for kind in KINDS}
    row("certificate, simulated", f"{100 * np.mean(list(screened.values())):.1f}", f"{100 * max(common):.1f}")
    for kind in KINDS:
        row(f"{kind}, live", f"{100 * means[kind]:.1f}", f"{100 * max(each[kind] for each in rates.values()):.1f}")
    print()
    for seed in worst(again, 12):
        print(f"simulated {100 * again[seed]:.1f}  {drawn(seed)}")
    for seed, each in rates.items():
        print(" ".join(f"{kind} {100 * rate:.1f}" for kind, rate in each.items()), "", drawn(seed))


if __name__ == "__main__":
    count, first = map(int, [*sys.argv[1:], *("500", "0")[len(sys.argv) - 1 :]])
    with ProcessPoolExecutor() as pool:
        survey(range(first, first + count), pool)
