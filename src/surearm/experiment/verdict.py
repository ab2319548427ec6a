"""From a state to its verdict, leaving the state as it is."""

import copy
import math
from time import time
from typing import NamedTuple

from surearm.core.state import Engine
from surearm.core.traffic import Traffic
from surearm.design import Design
from surearm.engine.rounds import compare_with_control
from surearm.engine.verdict import certify, refresh, weigh
from surearm.experiment import order, peeking
from surearm.experiment.events import Calibrated
from surearm.experiment.journal import Journal
from surearm.experiment.state import State
from surearm.stats.quantiles import score_beyond
lazy from surearm.simulation.calibration import calibrate, calibration_reps

_FEW_EVENTS = 30  # for each arm
_REFIT_EXCEEDANCES = 600  # a bar for one experiment's traffic serves no other, so it gets fewer runs


class Judgement(NamedTuple):
    state: State
    engine: Engine  # a copy, with exact scores
    bar: float | None  # None while it has not been needed
    passed: list[int]  # the rows that earn a certificate, the recommended one first
    objection: str | None

    @property
    def certified_arm(self) -> str | None:
        return self.state.names[self.passed[0]] if self.passed else None


def method(design: Design) -> str:
    """Names the scores that a bar is calibrated for."""
    return " ".join(f"{type(each.model).__name__.lower()}-{each.model.version}" for each in design.questions)


def calibration(design: Design, traffic: Traffic | None = None, number: int = 0) -> Calibrated:
    bar = 0.0
    if design.false_rate is not None:
        reps = traffic and min(calibration_reps(design), math.ceil(_REFIT_EXCEEDANCES / design.false_rate))
        readings = [traffic, traffic.as_asked] if traffic and traffic.as_asked else [traffic]
        bar = max(calibrate(design, traffic=each, reps=reps) for each in readings)
    return Calibrated(number, time(), bar, method(design), traffic and traffic.digest)


def _traffic(state: State) -> Traffic | None:
    """What the bar must fit: the plan while the rounds are to come, unless every round is a look."""
    run = state.run
    if state.design.false_rate is None or not (state.progress.finished or run.stop_early):
        return None
    cut_short = state.corrections.unspent and not run.stop_early
    end = (run.round if state.traffic.by_round else run.spent) if cut_short else None
    traffic = state.traffic.traffic(end, stop_early=run.stop_early, foresee=run.stop_early and not run.daily)
    return traffic and traffic._replace(rate=_sparse_rate(state))


def _sparse_rate(state: State) -> float | None:
    """The rules keep a control large enough for rates to be calibrated as normal values. Another split may not."""
    claim, rows = state.engine.claims[0], state.engine.evidence[: state.run.arms + 1]
    total = sum(own.count for own in rows)
    if not (state.traffic.unasked and claim.within_rounds and state.design.question.model.binary):
        return None
    ones = round(abs(sum(own.count * own.mean for own in rows)))
    if min(ones, total - ones) > _FEW_EVENTS * len(rows):
        return None
    return 1 / (1 + 2 ** (round(2 * math.log2((total - ones + 0.5) / (ones + 0.5))) / 2))  # rounded, to share a bar


def bar_is_outdated(state: State) -> bool:
    known, traffic = state.calibration, _traffic(state)
    if known is None:
        return traffic is not None
    return (known.method, known.traffic) != (method(state.design), traffic and traffic.digest)


def new_calibration(state: State) -> Calibrated | None:
    """The bar that is needed now, if that is not the one in force."""
    return calibration(state.design, _traffic(state), state.run.round) if bar_is_outdated(state) else None


def bar_of(state: State) -> float:
    return (new_calibration(state) or state.calibration or calibration(state.design)).bar


def allow_for_order(state: State, engine: Engine, row: int) -> None:
    """Set the outcome's inflation for one arm. Without a false rate to hold, the criterion is the paper's as it is."""
    claim, own = engine.claims[0], state.series.get(state.names[row])
    claim.inflation = state.engine.claims[0].inflation
    if not own or state.design.false_rate is None:
        return
    if claim.within_rounds:
        control = state.series.get(state.names[-1], order.Series())
        claim.inflation *= order.inflation_between_calls(
            [(own, engine.evidence[row]), (control, engine.evidence[claim.control])]
        )
    else:
        claim.inflation *= own.inflation()


def weighed(state: State) -> Engine:
    """A copy of the engine with the open round counted in, and the evidence for its recommended arm."""
    run, arms, claims, evidence = state.engine
    engine = Engine(copy.copy(run), [copy.copy(a) for a in arms], copy.deepcopy(claims), list(map(copy.copy, evidence)))
    if run.controlled and state.progress.open:
        compare_with_control(engine)
    refresh(engine)
    certify(engine)
    if state.series and engine.run.winner >= 0:
        allow_for_order(state, engine, engine.run.winner)
        certify(engine)
    return engine


def judge(journal: Journal) -> Judgement:
    """The bar and the log can be dear, and are called for only if the verdict rests on them."""
    state = journal.current()
    design, engine = state.design, weighed(state)
    run, bar, objection = engine.run, None, None
    if state.progress.finished and run.evidence > 0:
        run.bar = bar = bar_of(state)
    elif state.calibration and state.calibration.method == method(design):
        bar = state.calibration.bar or None
    certified = state.progress.finished and certify(engine)
    if certified:
        objection = peeking.objection(
            engine,
            state.names[run.winner],
            state.corrections,
            design.false_rate,
            lambda: weighed(State.of_log(design, journal.first, journal.events(), excess=False)).run,
        )
    passed = [run.winner, *_others_passing(state, engine)] if certified and not objection else []
    for claim in engine.claims:
        claim.exact = True
    if any(question.model.binary for question in design.questions):
        refresh(engine)
    return Judgement(state, engine, bar, passed, objection)


def _others_passing(state: State, engine: Engine) -> list[int]:
    """The bar counts on the rule to test its leaders further. An arm that it left beside a better one was spared that,
    so it must also pass a bound that needs no such help."""
    run, rate = engine.run, state.design.false_rate
    adaptive = rate is not None and run.rounds != 1 and state.design.rule != "uniform"
    least = score_beyond(rate / 2 / run.arms) if rate and adaptive else 0.0
    spare = engine._replace(claims=copy.deepcopy(engine.claims))
    passing = []
    for row in sorted(range(run.arms), key=lambda row: -engine.arms[row].score):
        if row != run.winner and engine.arms[row].score >= max(least, run.credible) and not state.is_dropped(row):
            allow_for_order(state, spare, row)
            if all(weigh(spare, m, row) > run.bar and spare.claims[m].judged > least for m in range(run.claims)):
                passing.append(row)
    return passing
