"""Seeded simulations and live runs of every rule. `python tests/pinned.py` writes pinned.json, and a test compares.

A change that is meant to alter no decision must leave the file as it is.
"""

import itertools
import json
from pathlib import Path

import numpy as np

import surearm as sa

FILE = Path(__file__).with_suffix(".json")
RULES = ("htg", "optimistic", "sh", "uniform", "greedy", "thompson")
MODELS = {"known": sa.Gaussian(sigma=0.5), "learnt": sa.Gaussian(), "rates": sa.Bernoulli()}
PACES = {
    "sequential": {"target": 0.4},
    "rounds": {"target": 0.4, "rounds": 5, "stop_early": True},
    "batches": {"target": 0.4, "batch": 8, "stop_early": True},
    "control": {"control": "3", "target": 0.05, "relative": True},
}
WITH_A_BAR = {
    "sequential": {"target": 0.4},
    "stopping": {"target": 0.4, "batch": 8, "stop_early": True},
    "control": {"control": "3", "rounds": 4},
    "prices": {"target": 0.4, "rounds": 4, "costs": {"0": 2, "4": 0.5}},
}
MEANS = [0.55, 0.45, 0.4, 0.35, 0.3, 0.2]


def outcome(design):
    binary, rng = design.model.binary, np.random.default_rng(0)
    simulation, experiment = sa.simulate(design, MEANS, 200, sigma=None if binary else 0.5), sa.Experiment(design)
    while asked := experiment.ask():
        for arm, n in asked.items():
            mean = MEANS[int(arm)]
            experiment.tell(arm, rng.random(n) < mean if binary else rng.normal(mean, 0.5, n))
    result = experiment.result()
    simulated = [simulation.certified.value, simulation.mean_spend, float(simulation.outcomes["score"].mean())]
    decided = [simulation.bar, result.evidence, int(result.certified)] if design.false_rate else []
    return [round(each, 6) for each in (*simulated, *decided, result.score, *result.counts.values())]


def outcomes(rule):
    found = {}
    for (name, model), (pace, options) in itertools.product(MODELS.items(), PACES.items()):
        found[f"{name}, {pace}"] = outcome(sa.Design(6, 600, rule=rule, model=model, false_rate=None, **options))
    for (name, model), (pace, options) in itertools.product(MODELS.items(), WITH_A_BAR.items()):
        if rule in ("htg", "optimistic"):
            found[f"{name}, {pace}, a bar"] = outcome(sa.Design(6, 600, rule=rule, model=model, delta=0.05, **options))
    return found


if __name__ == "__main__":
    lines = [f'"{rule}": {json.dumps(outcomes(rule))}'.replace("], ", "],\n  ") for rule in RULES]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
