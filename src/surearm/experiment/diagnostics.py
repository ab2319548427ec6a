"""Signs that the data are not what the design assumes."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from surearm.core.state import Evidence
from surearm.experiment import order
from surearm.experiment.estimates import Estimator
from surearm.experiment.state import State
from surearm.experiment.verdict import Judgement
from surearm.stats.quantiles import chi_square_unlikely

_LEAST_PERIOD = 20
_NAMED = 10


def split_warnings(state: State) -> list[str]:
    counts = {} if state.run.scarce else {state.names[row]: each for row, each in state.counts().items()}
    return state.splits.warnings(state.run, counts, state.progress.finished)


def warnings(judgement: Judgement, points: Sequence[Sequence[Any]]) -> list[str]:
    """`points` are those of the history."""
    found = [*filter(None, [judgement.objection]), *split_warnings(judgement.state), *_lost(judgement.state)]
    if judgement.engine.run.winner >= 0:
        found += [*_spread(judgement), *_in_time(judgement, points)]
    return found


def _lost(state: State) -> Iterator[str]:
    sheets = state.sources.sheets.values()
    missing: Counter[str] = Counter()
    for sheet in sheets:
        missing.update(sheet["missing"])
    for arm, n in list(state.sources.failures.items())[:_NAMED]:
        yield f"{n:,} measurements of arm '{arm}' failed and were not scored, which may flatter it."
    for arm, n in missing.most_common(_NAMED):
        yield (
            f"{n:,} rows of arm '{arm}' had no value and were left out, which may flatter it."
            if arm
            else f"{n:,} rows named no arm and were left out."
        )
    if crossed := sum(sheet["crossed"] for sheet in sheets):
        yield f"Users seen in more than one arm: {crossed:,}. Each counts in the first. Check how users are assigned."
    if retracted := state.corrections.retracted:
        yield (
            f"Tells retracted: {len(retracted):,}, with {sum(retracted.values()):,} observations. The verdict is sound "
            "only if they were withdrawn for being wrong, not for what they showed."
        )


def _variance(own: Evidence) -> float:
    return own.m2 / own.df if own.df else 0.0


def _spread(judgement: Judgement) -> Iterator[str]:
    state, (run, arms, claims, evidence) = judgement.state, judgement.engine
    name = state.names[run.winner]
    for m, claim in enumerate(claims):
        own, rows = evidence[claim.first + run.winner], evidence[claim.first : claim.control + 1]
        if claim.contradicted:
            seen = max(_variance(own), sum(each.m2 for each in rows) / sum(each.df for each in rows)) ** 0.5
            yield (
                f"The data contradict sigma = {claim.sigma:g}: their standard deviation is about {seen:.3g}. The "
                "probability rests on that sigma and is too high"
                + (", so a certificate must also hold on the observed spread." if claim.calibrated else ".")
            )
        if not claim.pooled or judgement.passed or own.df < 10 or own.effect <= 0 or claim.inflation > 1.1:
            continue
        reader = Estimator(judgement, m)
        if reader.plain_score(run.winner) > 2 * max(own.score, 1) and own.score < reader.needed():
            more = reader.more_needed(run.winner)
            yield (
                f"On its own values '{name}' would pass{f' on {reader.question.metric.name}' * (m > 0)}. It is judged "
                "cautiously because it may only have been spared so far: "
                + _reason_for_caution(own, rows)
                + (
                    f". About {float(f'{more:.2g}'):,.0f} more observations like its own would settle it."
                    if more
                    else "."
                )
            )
    if run.pooled and state.sources.assumed_skew and arms[run.winner].count < 100_000:
        yield "Some summaries gave no skew, so they are judged cautiously. Give skew, or raw values, to lift that."


def _reason_for_caution(own: Evidence, rows: Sequence[Evidence]) -> str:
    if any(_variance(each) > 2 * _variance(own) and not each.excluded for each in rows):
        return "other arms have shown far more extreme values, which it may have too"
    return "values like these can hide rare bad ones" if own.m2 else "it has shown no spread at all"


def _in_time(judgement: Judgement, points: Sequence[Sequence[Any]]) -> Iterator[str]:
    state, (run, _, claims, evidence) = judgement.state, judgement.engine
    name, claim, numbered = state.names[run.winner], claims[0], bool(state.numbering.taken)
    series = [state.series[arm] for arm in (name, state.names[-1]) if arm in state.series]
    if order.is_ordered(series, 0.01 if numbered and claim.within_rounds else 0.001 / math.sqrt(run.arms)):
        said = "The values depend on the order of measurement: they show a trend, or runs of like values. "
        if claim.within_rounds:
            said += "Arms took turns at random, so what changes with time falls alike on all. "
        elif state.design.false_rate is not None:
            said += "The evidence allows for that, and is about the average over the time measured. "
        yield said.strip() + numbered * (
            " If the sampler walks through a test set, that set is sorted, and arms were compared on unlike parts of "
            "it: do not trust this verdict. Give the design `items`, which shuffles the set."
        )
    elif state.design.control is None and not state.design.metric.derived:
        progress = [(change[1], change[2]) for point in points for change in point[2] if change[0] == run.winner]
        if _drifts(progress, _variance(evidence[run.winner]), run.arms):
            yield (
                f"Rounds disagree about arm '{name}': its mean drifts over time. The verdict is about the average over "
                "the times at which it was observed, not about its level now. A control would cancel drift that all "
                "arms share."
            )


def _drifts(progress: Sequence[tuple[int, float]], variance: float, rivals: int) -> bool:
    """Whether an arm's periods disagree. `course` holds its count and mean so far, from time to time.

    The arm was picked from `rivals` for its lucky start, so the test is that many times stricter.
    """
    count, mean = progress[-1]
    between, periods, seen, total = 0.0, 0, 0, 0.0
    for n, running in progress:
        if n - seen >= _LEAST_PERIOD and (n == count or count - n >= _LEAST_PERIOD):
            between += (n * (running - mean) - total) ** 2 / (n - seen)
            periods, seen, total = periods + 1, n, n * (running - mean)
    return periods > 1 and variance > 0 and chi_square_unlikely(between / variance, periods - 1, 0.001 / rivals)
