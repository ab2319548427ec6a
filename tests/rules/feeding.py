"""Feeds fixed observations to a live experiment or to the compiled engine. Row i of `values` is the design's arm i."""

import numpy as np

import surearm as sa
from surearm.core.contrast import observe
from surearm.core.draws import restart
from surearm.engine.start import new_run
from surearm.simulation.jobs import Job, run_job
from surearm.simulation.worlds import World


class Feed:
    """A sampler that hands out each arm's values in order, and remembers its calls."""

    def __init__(self, design, values):
        self.values = dict(zip(design.arms, values, strict=True))
        self.given = dict.fromkeys(design.arms, 0)
        self.calls = []

    def __call__(self, arm, n):
        self.calls.append((arm, n))
        self.given[arm] += n
        return self.values[arm][self.given[arm] - n : self.given[arm]]


def live(design, values):
    """Return every request, and the result."""
    experiment, feed, requests = sa.Experiment(design), Feed(design, values), []
    while asked := experiment.ask():
        requests.append(asked)
        for arm, n in asked.items():
            experiment.tell(arm, feed(arm, n))
    assert experiment.done
    return requests, experiment.result()


def _from_table(run, claim, own, truth, n, table):
    """Observe the arm's next values, and leave the round's number in their place."""
    for _ in range(n):
        place = truth.start + own.count
        observe(claim, own, 1, table[place], 0.0, 0.0)
        table[place] = run.round


def compiled(design, values, bar=0.0, seed=0):
    """Return every request of one simulated repetition, and its outcome."""
    table = design.question.sign * (np.array(values, float) - design.question.origin)
    starts = table.shape[1] * np.arange(len(table))
    world = World(np.zeros(len(table)), _from_table, buffer=table.reshape(-1), starts=starts)
    outcomes, counts = run_job(Job(design, world, bar, seed), 1, workers=1)
    requests = {}
    for arm, row, count in zip(design.arms, table, counts, strict=True):
        for number, n in zip(*np.unique(row[: int(count)], return_counts=True), strict=True):
            requests.setdefault(number, {})[arm] = int(n)
    return [requests[number] for number in sorted(requests)], outcomes[0]


def twin_seeds(design):
    """Return a simulation's seed, and the design's seed that gives a rule the draws of its first repetition."""
    run = new_run(design)
    for run.seed in range(100):
        restart(run, 0, 0)
        if run.rng < 2**63:
            return run.seed, run.rng
    raise AssertionError
