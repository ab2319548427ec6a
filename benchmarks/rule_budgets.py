"""The table and the picture of docs/evidence.md: python benchmarks/rule_budgets.py."""

import csv
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from measure import header, row
from planning import KNOWN, reference_cases
from shapes import DATA

import surearm as sa
from surearm.display import RULE_COLOURS

PICTURE = Path(__file__).parents[1] / "docs" / "rules.png"
LIMIT, EARLY = "best arm known", "optimistic, stop_early: mean spend"
_EDGE = 128  # of the picture, where larger ratios are drawn
COLUMNS = {
    **{rule: {"rule": rule} for rule in ("htg", "optimistic", "thompson", "sh", "greedy", "uniform")},
    **{f"{rule}, 14 rounds": {"rule": rule, "rounds": 14} for rule in ("htg", "optimistic")},
    EARLY: {"rule": "optimistic", "stop_early": True},
}


def needed(design, **truth):
    """The mean spend at the budget with 90% true certificates."""
    return sa.plan(design, **truth).mean_spend or math.inf


def measure(design, truth, best):
    limit = needed(design.replace(arms=1, rule="uniform"), **best)
    return {LIMIT: limit, **{name: needed(design.replace(**options), **truth) for name, options in COLUMNS.items()}}


def assumed(means):
    return measure(sa.Design(len(means), model=KNOWN), {"means": means}, {"means": [max(means)]})


def replayed(arms, model):
    """Each arm is {value: count}, and the target is the 90th percentile of their means."""
    values = [np.repeat(list(arm), list(arm.values())) for arm in arms]
    target = np.quantile([each.mean() for each in values], 0.9)
    best = arms[np.argmax([(each.mean() - target) / each.std() for each in values])]
    design = sa.Design(len(arms), model=model, target=target)
    return measure(design, {"replay": dict(enumerate(arms))}, {"replay": {0: best}})


def records(name):
    return list(csv.DictReader((DATA / f"{name}.csv").read_text().splitlines()))


def logged(name, arm, value):
    arms = defaultdict(lambda: defaultdict(int))
    for record in records(name):
        arms[record[arm]][float(record[value])] += int(record.get("count", 1))
    return [counts for counts in arms.values() if sum(counts.values()) >= 20]


def headlines():
    """The first of the tests with the most arms."""
    tests = defaultdict(list)
    for record in records("headlines"):
        clicks = int(record["clicks"])
        tests[record["test"]].append({1: clicks, 0: int(record["impressions"]) - clicks})
    return max(tests.values(), key=len)


def cases():
    nine = []
    for name, _, means, _ in reference_cases():
        nine.append(assumed(list(means)))
        yield name, nine[-1]
    yield "geometric mean", {name: math.exp(np.mean([math.log(case[name]) for case in nine])) for name in nine[0]}
    yield "200 arms", assumed([0.4] * 5 + [-0.3] * 195)
    for name in ("captions_27", "captions_138"):
        yield name, replayed(logged(name, "caption", "rating"), sa.Gaussian())
    yield "oats", replayed(logged("oats", "gen", "yield"), sa.Gaussian())
    yield "headlines", replayed(headlines(), sa.Bernoulli())


def draw(table):
    figure = Figure(figsize=(9, 6), layout="constrained")
    axes = figure.subplots()
    styles = {LIMIT: {"marker": "|", "color": "0.45", "markersize": 16, "markeredgewidth": 2.5}}
    for name, options in COLUMNS.items():
        marker = "*" if name == EARLY else "D" if "rounds" in options else "o"
        styles[name] = {"marker": marker, "color": RULE_COLOURS[options["rule"]], "markersize": 6 + 5 * (name == EARLY)}
    for name, style in styles.items():
        in_rounds = style["marker"] == "D"
        ratios = [min(case[name] / case["htg"], _EDGE) for case in table.values()]
        places = np.arange(len(table)) + 0.27 * in_rounds
        style["zorder"] = 3 if name == "optimistic" else 2
        axes.plot(ratios, places, linestyle="", label=name, fillstyle="none" if in_rounds else "full", **style)
    ticks = 2.0 ** np.arange(-6, 7)
    axes.set(xscale="log", xlabel="observations for a true certificate in 90% of runs, as a multiple of htg's")
    axes.set_xticks([*ticks, _EDGE], [*(f"{x:g}" if x >= 1 else f"1/{1 / x:g}" for x in ticks), f"{_EDGE}+"])
    axes.set_yticks(range(len(table)), list(table))
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.grid(color="0.92")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(PICTURE, dpi=110)


def main():
    header("", LIMIT, *COLUMNS)
    table = {}
    for name, case in cases():
        table[name] = case
        row(name, *(f"{float(f'{spend:.3g}'):,.0f}" if spend < math.inf else "out of reach" for spend in case.values()))
    draw(table)
    for rule in ("htg", "optimistic"):
        simulation = sa.simulate(sa.Design(200, 2_000, model=KNOWN, rule=rule), [0.4] * 5 + [-0.3] * 195, workers=1)
        print(f"200 arms with a budget of 2,000, {rule}: {simulation.certified_true}")


if __name__ == "__main__":
    main()
