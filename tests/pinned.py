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
MEANS = [0.55, 0.45, 0.4, 0.35, 0.3, 0.2]


def outcomes(rule):
    found = {}
    for (name, model), (pace, options) in itertools.product(MODELS.items(), PACES.items()):
        design = sa.Design(6, 600, rule=rule, model=model, false_rate=None, **options)
        simulation, rng = sa.simulate(design, MEANS, 200, sigma=None if model.binary else 0.5), np.random.default_rng(0)
        experiment = sa.Experiment(design)
        while asked := experiment.ask():
            for arm, n in asked.items():
                mean = MEANS[int(arm)]
                experiment.tell(arm, rng.random(n) < mean if model.binary else rng.normal(mean, 0.5, n))
        result = experiment.result()
        simulated = [simulation.certified.value, simulation.mean_spend, float(simulation.outcomes["score"].mean())]
        found[f"{name}, {pace}"] = [round(each, 6) for each in (*simulated, result.score, *result.counts.values())]
    return found


if __name__ == "__main__":
    lines = [f'"{rule}": {json.dumps(outcomes(rule))}'.replace("], ", "],\n  ") for rule in RULES]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
