"""The compiled loop: repetitions of one experiment, start to verdict."""

from typing import Any

import numpy as np

from surearm.certificate.decide import CERTIFIED
from surearm.certificate.race import add_block
from surearm.core.draws import restart, uniform
from surearm.core.kernel import invoke, kernel
from surearm.core.requests import request
from surearm.core.state import ENDLESS, Arms, Engine, Run
from surearm.engine.rounds import close_round, open_round, receive, rescale
from surearm.simulation.logged import item_value
from surearm.simulation.sources import PATH, PULLS, Buffer

OUTCOME = np.dtype(
    [
        ("score", "f8"),  # the recommended arm's Z
        ("evidence", "f8"),  # what is held against the bar
        ("spent", "f8"),
        ("on_good", "i8"),  # observations of the arms that truly beat the target, and of the most observed of them
        ("on_one_good", "i8"),
        ("arm", "i8"),  # the recommended arm's place in the design, or -1
        ("good", "?"),  # it deserves a certificate
        ("certified", "?"),
    ],
    align=True,
)
SETUP = np.dtype(
    [
        ("first", "i8"),
        ("until", "i8"),  # look at the experiment after this many observations
        ("end", "i8"),  # the round, or else the spend, at which real traffic ended
        ("by_round", "?"),
        ("drift", "f8"),
        ("unit", "f8"),
        ("serve", "i8"),  # the address of `serve`, or 0 where it is not needed
        ("before", "i8"),  # the spend at the last request
        ("step", "i8"),  # the next step of traffic, and the scale that holds until then
        ("scale", "f8"),
    ],
    align=True,
)
# From `at` on, requests are delivered `scale` times over. A step with an `n` also delivers that many to `row`, once.
STEP = np.dtype([("at", "i8"), ("scale", "f8"), ("row", "i8"), ("n", "i8")])


@kernel
def _follow_traffic(run: Run, arms: Arms, truths: Any, setup: Any, steps: Any, stalled: bool) -> None:
    now = run.round if setup.by_round else run.spent
    if stalled and not setup.by_round and setup.step < len(steps):
        now = max(now, steps[setup.step].at)
    while setup.step < len(steps) and steps[setup.step].at <= now:
        step = steps[setup.step]
        setup.step, setup.scale = setup.step + 1, step.scale
        if step.n:
            request(run, arms, step.row, 0)
            truths[step.row].unasked += step.n


@kernel
def _skip_length(run: Run, reach: int) -> int:
    """How far a held request may run on unseen, or 0."""
    if not (run.held and run.listed == 1 and run.spent + run.owed < reach):
        return 0
    n = reach - run.spent
    return min(n, max(1, -((run.spent - run.next_look) // run.batch)) * run.batch) if run.stop_early else n


@kernel
def _serve_plainly(engine: Engine, truths: Any, buffer: Buffer) -> None:
    """Answer the open request just as it is, for one metric."""
    run, arms, claims, evidence, _, _ = engine
    skip_ahead = _skip_length(run, run.budget) if truths[0].skip_ahead else 0
    source = truths[0].skip_ahead if skip_ahead else truths[0].block
    for place in range(run.listed):
        i = arms[place].listing
        arm, sample = arms[i], evidence[i]
        invoke(source, run, claims[0], sample, truths[i], skip_ahead or arm.asked, buffer)
        receive(run, arm, sample.count - arm.count)


@kernel
def serve(engine: Engine, truths: Any, buffer: Buffer, setup: Any, steps: Any) -> None:
    """Answer the open request as `setup` says. It is compiled apart, so that plain simulations never wait for it."""
    run, arms, claims, evidence, _, _ = engine
    if run.spent + run.owed > setup.until:
        rescale(run, arms, run.owed, setup.until - run.spent)
    if len(steps):
        _follow_traffic(run, arms, truths, setup, steps, run.spent == setup.before)
    setup.before = run.spent
    reach = min(setup.until, run.budget, steps[setup.step].at if setup.step < len(steps) else run.budget)
    shift = setup.drift * (min(1.0, (run.spent + run.owed / 2) / run.budget) - 0.5) if setup.drift else 0.0
    skip_ahead = _skip_length(run, reach) if truths[0].skip_ahead else 0
    for place in range(run.listed):
        i = arms[place].listing
        arm, n = arms[i], skip_ahead or arms[i].asked
        if len(steps) and not skip_ahead:
            n = min(int(n * setup.scale + uniform(run)) + truths[i].unasked, run.items - arm.count)
            truths[i].unasked = 0
        for m in range(run.claims if n > 0 else 0):
            claim = claims[m]
            sample, truth = evidence[claim.first + i], truths[claim.first + i]
            mean = truth.mean
            truth.mean += shift if m == 0 else 0.0
            singly = truth.noise == PULLS and not skip_ahead
            for _ in range(0 if truth.block == 0 else n if singly else 1):
                if singly:
                    restart(run, truth.stream, sample.count)
                source = truth.skip_ahead if skip_ahead else truth.block
                invoke(source, run, claim, sample, truth, 1 if singly else n, buffer)
            truth.mean = mean
        for item in range(
            arm.count, arm.count + n if len(engine.race.claims) and run.items < ENDLESS and i < run.arms else 0
        ):
            add_block(engine, i, item, 1, item_value(run, claims[0], truths[i], buffer, item))
        receive(run, arm, evidence[i].count - arm.count if skip_ahead else n)


@kernel
def repeat(
    engine: Engine,
    words: Any,
    blank: Any,
    truths: Any,
    buffer: Buffer,
    setup: Any,
    steps: Any,
    means: Any,
    good: Any,
    outcomes: Any,
    counts: Any,
    stop: Any,
) -> None:
    """Fill `outcomes`, and add to `counts`. `means` and `good` have a row for each repetition, or one for all.

    `words` is the memory of the engine's records, which is reset that way as records copy byte by byte: to
    `blank`, and past its end to 0.
    """
    run, arms, claims, evidence, decision, _ = engine
    for rep in range(len(outcomes)):
        row = rep % len(means)
        for word in range(len(blank)):
            words[word] = blank[word]
        rest = words[len(blank) :]
        for word in range(len(rest)):
            rest[word] = 0
        restart(run, 0, setup.first + rep)
        run.seed = run.rng
        for i in range(len(truths) if rep == 0 or len(means) > 1 or truths[0].noise == PATH or run.claims > 1 else 0):
            truth = truths[i]
            truth.mean, truth.base, truth.depth, truth.height = means[row, i], means[row, truth.control], 0, 0.0
        for m in range(run.claims if run.paired else 0):  # the control's values are drawn only within differences
            evidence[claims[m].control].mean = means[row, claims[m].control]
        setup.step, setup.scale, setup.before = 0, 1.0, -1
        while not run.finished and run.spent < setup.until and (run.round if setup.by_round else run.spent) < setup.end:
            if stop[0] or run.faulty:
                return
            open_round(run, arms)
            if setup.serve:
                invoke(setup.serve, engine, truths, buffer, setup, steps)
            else:
                _serve_plainly(engine, truths, buffer)
            close_round(engine)
        if run.faulty:
            return
        outcome = outcomes[rep]
        invoke(decision.conclude, engine)
        outcome.certified, outcome.arm = decision.reason == CERTIFIED, decision.arm
        outcome.score, outcome.spent = decision.score, (run.paid if run.scarce else run.spent) * setup.unit
        outcome.evidence = decision.peak if decision.calibrating else decision.evidence
        outcome.good = decision.arm >= 0 and good[row, decision.arm]
        for i in range(run.arms + 1):
            counts[i] += arms[i].count
            if good[row, i]:
                outcome.on_good += arms[i].count
                outcome.on_one_good = max(outcome.on_one_good, arms[i].count)
