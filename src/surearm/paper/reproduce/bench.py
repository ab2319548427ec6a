"""Runs the rules on common observations. Results are flat rows, from which a figure and its CSV file are made."""

import csv
import io
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from surearm.paper.reproduce.grids import RULES, Effort, Instance
from surearm.simulation.jobs import Job, run_job
from surearm.simulation.results import Comparison, Simulation
from surearm.simulation.worlds import assumed_world
from surearm.stats.intervals import Estimate

Row = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    effort: Effort
    seed: int = 0
    workers: int | None = None
    executor: Executor | None = None
    advance: Callable[[float], object] = lambda done: None  # after each rule's run, with its number of arms

    def run(
        self, instance: Instance, budget: int, rules: Iterable[str] = RULES, until: int | None = None
    ) -> Comparison:
        """With `until`, each experiment is seen after that many of its observations."""
        world = assumed_world(instance.design(budget), instance.means, paired=True)
        simulations = {}
        for rule in rules:
            job = Job(instance.design(budget, rule), world, 0.0, self.seed, until)
            outcomes, counts = run_job(job, self.effort.reps, self.workers, self.executor)
            simulations[rule] = Simulation(job.design, 0.0, outcomes, counts)
            self.advance(instance.arms)
        return Comparison(simulations)


def columns(name: str, estimate: Estimate) -> Row:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def estimate_in(row: Row, name: str, factor: float = 1) -> Estimate:
    """Undo `columns`."""
    return Estimate(*(factor * row[name + end] for end in ("", "_low", "_high")))


def where(rows: Iterable[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if wanted.items() <= row.items()]


def as_csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows([f"{cell:.10g}" if isinstance(cell, float) else cell for cell in row.values()] for row in rows)
    return text.getvalue().encode()
