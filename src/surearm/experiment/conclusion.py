"""Gathers a judgement, its estimates and its warnings into a result."""

import dataclasses
import math
from datetime import UTC, datetime
from typing import Any

from surearm.core.state import Run
from surearm.engine.verdict import weigh
from surearm.experiment import diagnostics
from surearm.experiment.estimates import Estimator, Reading
from surearm.experiment.verdict import Judgement
from surearm.report.findings import ArmResult, GuardrailResult, Point
from surearm.report.result import Result
from surearm.stats.intervals import Estimate
from surearm.stats.quantiles import score_beyond

_UNEVEN = 1.2  # the ratio of two arms' counts from which a split is not even


def result_of(judgement: Judgement) -> Result:
    state, engine = judgement.state, judgement.engine
    design, run, progress, names = state.design, engine.run, state.progress, state.names
    readers = [Estimator(judgement, m) for m in range(run.claims)]
    readings = {name: readers[0].reading(row) for name, row in design.rows.items()}
    points = _points(judgement)
    found: dict[str, Any] = {}
    if run.winner >= 0:
        bound = readers[0].bound()
        more = [0 if _holds(judgement, reader.m) else reader.more_needed(run.winner) for reader in readers]
        found = {
            "bound": bound,
            "interval": _interval(readers[0], readings[names[run.winner]].tested, bound),
            "outcome_holds": _holds(judgement, 0),
            "guardrails": tuple(_guardrail(judgement, reader) for reader in readers[1:]),
            "more_needed": None if judgement.passed or None in more else math.ceil(max(filter(None, more), default=0)),
            "even_split": _even_split(judgement, readers) if judgement.passed else None,
        }
    return Result(
        design=design,
        arm=names[run.winner] if run.winner >= 0 else None,
        score=run.winner_score,
        posterior_success=run.winner >= 0 and run.winner_score >= run.credible,
        certified=bool(judgement.passed),
        passed=tuple(names[row] for row in judgement.passed),
        evidence=run.evidence,
        bar=judgement.bar,
        done=progress.finished,
        hopeless=progress.hopeless,
        spent=state.spent,
        round=run.round,
        owed={} if run.daily else state.owed(),
        arms=tuple(_arm(judgement, name, reading) for name, reading in readings.items()),
        history=tuple(
            Point(number, spent, {names[c[0]]: c[1] for c in changes}, {names[c[0]]: c[3] for c in changes})
            for number, spent, changes in points
        ),
        warnings=tuple(diagnostics.warnings(judgement, points)),
        rates=readers[0].rates or design.model.binary,
        started=_moment(progress.started),
        updated=_moment(progress.updated),
        dates=tuple(sorted(state.sources.dates, key=state.sources.dates.__getitem__)),
        restated=tuple(state.corrections.restated),
        restated_at=_moment(state.corrections.restated_at),
        **found,
    )


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def _points(judgement: Judgement) -> list[list[Any]]:
    history, (run, arms, _, _) = judgement.state.history, judgement.engine
    latest = dataclasses.replace(history, points=[])
    if [arm.count for arm in arms] != (history.counts or [0] * len(arms)):
        latest.record(run, arms)
    return [*history.points, *latest.points]


def _arm(judgement: Judgement, name: str, reading: Reading) -> ArmResult:
    row, mean = judgement.state.rows[name], reading.mean
    arm, score = judgement.engine.arms[row], reading.score
    if score is not None and judgement.engine.run.claims > 1:
        score = min(score, arm.score)
    value, low, high = (mean.value, mean.low, mean.high) if isinstance(mean, Estimate) else (mean, None, None)
    return ArmResult(
        name, arm.count, value, low, high, score, reading.lift, reading.relative_lift, judgement.state.is_dropped(row)
    )


def _interval(reader: Estimator, plain: Estimate | None, bound: float | None) -> Estimate | None:
    """Selection flatters an arm, so only the cautious end moves."""
    run, question = reader.engine.run, reader.question
    if plain is None or (run.arms == 1 and not run.stop_early):
        return plain
    if question.controlled or question.sign > 0:
        return dataclasses.replace(plain, low=min(plain.low, -math.inf if bound is None else bound))
    return dataclasses.replace(plain, high=max(plain.high, math.inf if bound is None else bound))


def _even_split(judgement: Judgement, readers: list[Estimator]) -> float | None:
    """The spend at which the certified arm's observed effect would just pass under the rule `uniform`.

    A score grows with the root of its size.
    """
    design, (run, arms, _, evidence) = judgement.state.design, judgement.engine
    counts = [arms[row].count for row in range(run.arms) if not judgement.state.is_dropped(row)]
    if design.rule == "uniform" or max(counts) <= _UNEVEN * min(counts) + 1:
        return None
    needed, each = _beyond_chance(run, design.false_rate), 2.0
    control = 1.0 if design.items else math.sqrt(run.arms)  # its count, in counts of another arm
    for reader in readers:
        score, size = reader.reading(run.winner).score, evidence[reader.claim.first + run.winner].size
        if not score:
            return None
        each = max(each, size * (needed / score) ** 2 * (1 + reader.claim.within_rounds / control))
    return math.ceil(each) * math.fsum(
        design.price(arm) * (control if arm == design.control else 1) for arm in design.arms
    )


def _beyond_chance(run: Run, rate: float | None) -> float:
    """Posterior success, and Sidak's bound on the best of so many chance scores."""
    return max(run.credible, score_beyond(1 - (1 - rate) ** (1 / run.arms)) if rate else 0.0)


def _holds(judgement: Judgement, m: int) -> bool:
    engine = judgement.engine
    if judgement.passed:
        return True
    evidence = weigh(engine, m, engine.run.winner)
    return evidence > 0 and engine.claims[m].judged > Estimator(judgement, m).needed()


def _guardrail(judgement: Judgement, reader: Estimator) -> GuardrailResult:
    reading, guardrail = reader.reading(judgement.engine.run.winner), judgement.state.design.guardrails[reader.m - 1]
    mean = reading.mean.value if isinstance(reading.mean, Estimate) else reading.mean
    rows = (judgement.engine.evidence[reader.claim.first + row] for row in range(judgement.engine.run.arms))
    outcome, run = judgement.engine.evidence, judgement.engine.run
    good = _beyond_chance(run, 0.05)
    blocks = [
        judgement.state.names[row]
        for row, own in enumerate(rows)
        if outcome[row].score >= good and own.score < run.credible and not own.excluded
    ]
    holds = _holds(judgement, reader.m)
    return GuardrailResult(guardrail, reading.tested, holds, mean, reading.score, reader.rates, tuple(blocks))
