"""Fit the constants of `optimistic` and of early stopping: python benchmarks/fit_constants.py [--short] [GROUP ...].

A group's loss is the mean log spend for 90% true certificates over its cases, plus a penalty where skewed data get too
many false ones. The search starts from the constants in the source. What it finds is then judged on fresh draws and on
the reference instances, which it never sees. It prints the values; copy them over only if both show a gain.
"""

import argparse
import ast
import inspect
import math
import os
import tempfile
from statistics import NormalDist, fmean

CACHE = tempfile.TemporaryDirectory()
os.environ["NUMBA_CACHE_DIR"] = CACHE.name  # the code compiled here reads this process's memory, so none may be kept

import numba  # noqa: E402
import numpy as np  # noqa: E402
from measure import header, row  # noqa: E402
from numba.extending import intrinsic  # noqa: E402
from planning import KNOWN, reference_cases  # noqa: E402
from scipy.optimize import minimize  # noqa: E402

import surearm as sa  # noqa: E402
from surearm.certificate import evidence, stopping  # noqa: E402
from surearm.rules import optimistic  # noqa: E402
from surearm.simulation.api import simulate_world  # noqa: E402
from surearm.simulation.calibration import calibrate, forget_bars  # noqa: E402
from surearm.simulation.worlds import assumed_world, logged_world  # noqa: E402

SLOPE = 1.3  # of the chance as a normal score, against the logarithm of the budget
GROUPS = {
    "sequential": (
        [optimistic],
        [{}],
        "SHRINKAGE USEFUL_EFFECT MOST_DOUBT LEADERS_PROMISE LEAST_PROMISE MOST_PROMISE DARING DARING_BY_CROWD "
        "DARING_BY_PROMISE DARING_BY_LEFT REACH REACH_BY_CROWD REACH_BY_PROMISE LATER",
    ),
    "rounds": (
        [optimistic],
        [{"rounds": 2}, {"rounds": 4}, {"rounds": 14}, {"rounds": 14, "control": "0"}],
        "ROUNDS_DARING CONTROL_DARING ROUNDS_DARING_BY_FEW ROUNDS_DARING_BY_LATER ROUNDS_REACH ROUNDS_REACH_BY_FEW "
        "ROUNDS_REACH_BY_CROWD ROUNDS_REACH_BY_PROMISE ROUNDS_SPENT_NOW PACE PACE_BY_ROUND PACE_BY_FEW FIRST_ROUND "
        "FIRST_ROUND_BY_ARMS WORTH_SHARING",
    ),
    "stopping": (
        [evidence, stopping],
        [{"stop_early": True, "model": sa.Gaussian()}, {"stop_early": True, "rounds": 14}],
        "PATIENCE FOR_SKEW FOR_SQUARED_SKEW FOR_FEW HOPELESS HOPELESS_AT_FIRST",
    ),
}
SOURCE = {
    name: value
    for modules, _, names in GROUPS.values()
    for module in modules
    for name, value in vars(module).items()
    if name in names.split()
}
VALUES = np.array(list(SOURCE.values()), float)


@intrinsic
def read_constant(context, address):
    def generate(context, builder, signature, arguments):
        return builder.load(builder.inttoptr(arguments[0], context.get_value_type(numba.float64).as_pointer()))

    return numba.float64(address), generate


class Unfreeze(ast.NodeTransformer):
    """Numba freezes constants. Have the kernels read them from VALUES, so that a trial need not compile."""

    def visit_Name(self, node):
        if node.id not in SOURCE:
            return node
        address = VALUES.ctypes.data + VALUES.itemsize * list(SOURCE).index(node.id)
        return ast.parse(f"read_constant({address})", mode="eval").body

    def apply(self, module):
        module.read_constant = read_constant
        for node in ast.parse(inspect.getsource(module)).body:
            if isinstance(node, ast.FunctionDef):
                node.decorator_list, found = [], {}
                exec(compile(ast.unparse(self.visit(node)), module.__file__, "exec"), vars(module), found)
                getattr(module, node.name).__code__ = found[node.name].__code__


def training_means(short):
    """Fifteen instances with 3 to 400 arms: one or a few good arms among near or far ones, and ladders."""
    for arms in (12,) if short else (3, 12, 50, 150, 400):
        few = max(1, arms // 12)
        yield [-0.03] * (arms - 1) + [0.12]
        yield [-0.5] * (arms - few) + [0.08] * few
        yield list(np.linspace(-0.6, 0.15, arms))


def planned(instances, variants):
    """Each instance under each variant, at the budget that the constants in the source need."""
    for means in instances:
        for options in variants:
            given = [0.0, *means] if "control" in options else list(means)
            design = sa.Design(len(given), **{"model": KNOWN, "rule": "optimistic", **options})
            yield sa.plan(design, given).design, assumed_world(design, given)


def skewed_nulls():
    """Arms exactly at the target, whose bad values are rare and large."""
    times = np.exp(np.random.default_rng(0).normal(size=20_000))
    for arms, budget in ((3, 1_500), (32, 3_000), (32, 30_000)):
        design = sa.Design(arms, budget, rule="optimistic", stop_early=True)
        for values in (times.mean() - times, np.array([1.0] * 49 + [-49.0])):
            yield design, logged_world(design, dict.fromkeys(design.arms, values - 1e-9))


def simulated(design, world, reps, seed):
    reps = max(200, min(reps, 40 * reps // len(design.arms)))
    return simulate_world(design, world, reps, seed, bar=calibrate(design.replace(seed=seed), reps=reps))


def judged(cases, nulls, reps, seed):
    """Return the mean log spend for 90%, and the false rates."""
    score, runs = NormalDist().inv_cdf, [simulated(*case, reps, seed) for case in cases]
    missed = [score(0.9) - score(min(0.999, max(0.001, run.certified_true.value))) for run in runs]
    spend = fmean(math.log(run.mean_spend) for run in runs) + fmean(missed) / SLOPE
    return spend, [simulated(*case, reps, seed).certified.value for case in nulls]


def fit(group, short):
    _, variants, names = GROUPS[group]
    places = [list(SOURCE).index(name) for name in names.split()]
    start, reps = VALUES[places], 1_000 if short else 10_000
    cases = list(planned(training_means(short), variants))
    unseen = list(planned([means for _, _, means, _ in reference_cases()][: 2 if short else None], variants))
    nulls = list(skewed_nulls()) if group == "stopping" else []

    def at(changes, cases=cases, seed=1):
        VALUES[places] = start * np.exp(changes)
        forget_bars()
        return judged(cases, nulls, reps, seed)

    def loss(changes):
        spend, false = at(changes)
        return spend + 10 * sum(max(0.0, rate - 0.05) for rate in false)

    nothing, trials = np.zeros(len(places)), len(places) + 5 if short else 20 * len(places)
    best = minimize(loss, nothing, method="COBYLA", options={"rhobeg": 0.25, "maxiter": trials}).x
    header(group, "in the source", "fitted")
    for name, old, new in zip(names.split(), start, start * np.exp(best), strict=True):
        row(name, f"{old:g}", f"{new:.3g}")
    for label, each in (("spend, on fresh draws", cases), ("spend, on the reference instances", unseen)):
        old, new = at(nothing, each, 2), at(best, each, 2)
        row(label, "1", f"{math.exp(new[0] - old[0]):.3f}")
    if nulls:
        row("the highest false rate", f"{max(old[1]):.1%}", f"{max(new[1]):.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--short", action="store_true", help="few instances, runs and trials: about half a minute for each group"
    )
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"unknown group {unknown.pop()!r}")
    for module in (optimistic, evidence, stopping):
        Unfreeze().apply(module)
    for group in arguments.groups or GROUPS:
        fit(group, arguments.short)


if __name__ == "__main__":
    main()
