"""Repetitions, cut into chunks and spread over threads or any executor. Each repetition has its own seed."""

import os
from collections import deque
from collections.abc import Generator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surearm import checks
from surearm.certificate.goals import goal_of
from surearm.certificate.traffic import Traffic
from surearm.core.state import ENDLESS, Arm, Claim, Engine, Evidence, Race
from surearm.design import Design
from surearm.engine.start import evidence_rows, new_claims, new_decision, new_run, race_claims, row_prices
from surearm.errors import InputError
from surearm.limits import MAX_REPS
from surearm.models.base import Question
from surearm.progress import progress
from surearm.simulation import compiler, logged, loop, user_code
from surearm.simulation.sources import PATH, PULLS, Truth
from surearm.simulation.worlds import World

Outcomes = NDArray[np.void]  # of `loop.OUTCOME`
Tally = tuple[Outcomes, NDArray[np.int64]]

_MOST_ROUNDS = 4_096  # that a simulated race keeps of a sequential design, where built-in rules take some hundreds
_GLANCE = 0.25  # seconds between looks at the progress of a chunk


@dataclass(frozen=True)
class Job:
    design: Design
    world: World
    bar: float | None  # None calibrates: every run goes on to the end, and reports its peak of evidence
    seed: int
    until: int | None = None  # look at the experiment after this many observations, as if it ended there
    traffic: Traffic | None = None  # by default, requests are met exactly


class _Machine:
    """A job, compiled and laid out in this process."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.stop = np.zeros(1, bool)
        self.under_way: dict[int, Outcomes] = {}
        with compiler.compiling_loop():
            self._prepare(job)
        self.repeat = compiler.compiled_loop()

    def _prepare(self, job: Job) -> None:
        design, world = job.design, job.world
        self.rows = np.fromiter(design.rows.values(), np.int64)
        run, claims, decision = new_run(design), new_claims(design), new_decision(design, job.bar or 0.0)
        run.seed, decision.calibrating = job.seed, job.bar is None
        self.fixed = self._draw_means(0, 1) if world.fixed else None
        if self.fixed and decision.calibrating and self.fixed[1].any():
            decision.deserving = int(self.fixed[1].argmax())
        arms = compiler.records([Arm()]).repeat(run.arms + 1)
        arms["price"] = row_prices(design)
        evidence, rivals = (compiler.records([Evidence()]).repeat(rows) for rows in evidence_rows(design))
        settings = [compiler.records(each) for each in ([run], [decision], claims)]
        self.state = [*settings, compiler.records(race_claims(design), Claim), arms, evidence, rivals]
        blocks = min(run.items, run.budget) if design.items else run.rounds or _MOST_ROUNDS
        self.cells = (len(arms), 2 * blocks) if design.rivalry else (0, 0)
        self.blank = np.concatenate([part.view(np.int64) for part in self.state])
        self.start = self.blank[: np.flatnonzero(self.blank)[-1] + 1]
        self.buffer = np.concatenate([each.buffer for each in world.metrics]) if world.guardrails else world.buffer
        self.truths = compiler.records([Truth()]).repeat(len(arms) * len(claims))
        offset = 0
        for claim, question, each in zip(claims, design.questions, world.metrics, strict=True):
            self._lay_out(self.truths[claim.first : claim.control + 1], claim, question, each, offset)
            offset += len(each.buffer)
        traffic = job.traffic or Traffic(False, (), None)
        self.steps = np.array(list(traffic.steps), loop.STEP)
        paired = (design.rivalry or design.question).paired
        plain = not (job.until or traffic.steps or world.drift or world.guardrails or paired)
        serve = 0 if plain and world.noise != PULLS else compiler.address(loop.serve, "serve")
        limits = job.until or ENDLESS, traffic.end or ENDLESS, traffic.by_round
        drift = design.question.sign * world.drift
        self.setup = np.array([(0, *limits, drift, design.price_unit, serve, 0, 0, 1)], loop.SETUP)

    def _lay_out(self, truths: Any, claim: Claim, question: Question, world: World, offset: int) -> None:
        design = self.job.design
        skip_ahead = world.skip_ahead if user_code.is_built_in(design.allocation.index) else None  # it follows scores
        truth = Truth(world.block, skip_ahead, claim.control, noise=world.noise, slack=world.slack)
        truth.margin, truth.logged = question.relative * question.target, world.block is logged.row_block
        truths[:] = compiler.records([truth])
        streams = 1 + claim.first + self.rows
        if world.block is logged.row_block:
            streams = 1 + self.rows * (design.items is None)
        columns = {"stream": streams, "sd": world.sd, "start": offset + world.starts, "length": world.lengths}
        for name, values in {**columns, "correlation": world.correlation, "item_sd": world.item_sd}.items():
            truths[name][self.rows] = values
        truths["partner"] = truths["start"][-1]
        if design.question.paired:
            truths["block"][-1] = 0

    def _draw_means(self, first: int, reps: int) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Return the oriented means, and which arms truly meet every claim."""
        design, rng = self.job.design, np.random.default_rng([self.job.seed, first])
        oriented = np.zeros((len(design.questions), reps, len(design.contenders) + 1))
        drawn = [world.draw(rng, reps) for world in self.job.world.metrics]
        good = np.zeros(oriented.shape[1:], bool)
        good[:, self.rows] = goal_of(design).good_arms(design, drawn)
        for engine_means, question, means in zip(oriented, design.questions, drawn, strict=True):
            engine_means[:, self.rows] = question.sign * (means - question.origin)
            if question.paired:
                control = engine_means[:, -1:]
                engine_means[:, :-1] -= control + question.relative * question.target * np.abs(control)
        return np.hstack(list(oriented)), good

    def __call__(self, first: int, reps: int) -> Tally:
        setup = self.setup.copy()
        setup["first"] = first
        words = self.blank.copy()
        pieces = np.split(words, np.cumsum([part.nbytes // 8 for part in self.state[:-1]]))
        state = (piece.view(part.dtype) for piece, part in zip(pieces, self.state, strict=True))
        (run,), (decision,), claims, rivalry, arms, evidence, rivals = state
        engine = Engine(run, arms, claims, evidence, decision, Race(rivalry, rivals, np.empty(self.cells)))  # type: ignore[arg-type]
        truths = self.truths.view(np.int64).copy().view(self.truths.dtype)
        buffer = self.buffer.copy() if any(each.noise == PATH for each in self.job.world.metrics) else self.buffer
        outcomes, counts = np.zeros(reps, loop.OUTCOME), np.zeros(len(arms), np.int64)
        self.under_way[first] = outcomes
        truth = (truths, buffer, setup[0], self.steps, *(self.fixed or self._draw_means(first, reps)))
        self.repeat(engine, words, self.start, *truth, outcomes, counts, self.stop)
        if run["faulty"]:
            raise InputError(
                f"the rule {self.job.design.allocation.name!r} failed in a simulation: it raised an error, such as a "
                "division by zero or an arm out of range, or its index was not a number. `run` with false_rate=None "
                "calls it as plain Python, and shows where"
            )
        outcomes["arm"] = np.append(np.argsort(self.rows), -1)[outcomes["arm"]]
        return outcomes, counts[self.rows]


def _run_chunk(job: Job, first: int, reps: int) -> Tally:
    return _Machine(job)(first, reps)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _tallies(
    job: Job, chunks: list[tuple[int, int]], workers: int, executor: Executor | None, label: str
) -> Generator[Tally]:
    """Yield each chunk's tally in order, with a bounded number under way."""
    pending: deque[Future[Tally]] = deque()
    under_way: dict[int, Outcomes] = {}
    with ExitStack() as stack:
        task: Any = (_run_chunk, job)
        window = 256
        if executor is None:
            machine = _Machine(job)
            task, window, under_way = (machine,), 4 * workers, machine.under_way
            executor = stack.enter_context(ThreadPoolExecutor(workers))
            stack.callback(machine.stop.fill, True)  # so that Ctrl-C does not wait for the chunks under way
        stack.callback(lambda: [future.cancel() for future in pending])
        advance = stack.enter_context(progress(label, sum(chunks[-1]) - chunks[0][0]))
        unsent, shown = iter(chunks), chunks[0][0]
        for first, reps in chunks:
            pending.extend(executor.submit(*task, *chunk) for chunk in islice(unsent, window - len(pending)))
            while not wait([pending[0]], _GLANCE).done:  # one chunk can take minutes, so look inside
                done = first + sum(int(np.count_nonzero(part["spent"])) for part in list(under_way.values()))
                advance(max(0, done - shown))
                shown = max(shown, done)
            yield pending.popleft().result()
            under_way.pop(first, None)
            advance(max(0, first + reps - shown))
            shown = max(shown, first + reps)


def run_job(
    job: Job,
    reps: int,
    workers: int | None = None,
    executor: Executor | None = None,
    label: str = "Simulating",
    start: int = 0,
) -> tuple[Outcomes, NDArray[np.float64]]:
    """Return the outcome of each repetition from number `start` on, and each arm's mean count."""
    reps = checks.whole("reps", reps, 1, MAX_REPS)
    workers = _cores() if workers is None else checks.whole("workers", workers, 1, 1024)
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    size = max(1, min(64_000 // len(job.design.arms), 2_000, -(-reps // 8)))
    chunks = [(start + first, min(size, reps - first)) for first in range(0, reps, size)]
    outcomes, counts = np.zeros(reps, loop.OUTCOME), np.zeros(len(job.design.arms))
    with closing(_tallies(job, chunks, workers, executor, label)) as tallies:
        for (first, n), (part, part_counts) in zip(chunks, tallies, strict=True):
            outcomes[first - start : first - start + n] = part
            counts += part_counts
    return outcomes, counts / reps
