"""Hands a copy of a state to `certificate.decide`, with its bar and with what the log knows of its data."""

import math
from time import time

import numpy as np

from surearm.certificate.bars import bar_for_the_data
from surearm.certificate.decide import conclude
from surearm.certificate.judgement import Judgement, copied, differences, passing
from surearm.certificate.traffic import Traffic
from surearm.core.scores import refresh
from surearm.core.state import Engine
from surearm.design import Design
from surearm.engine.rounds import has_run_out, take_in_round
from surearm.engine.start import new_engine
from surearm.experiment.events import Calibrated
from surearm.experiment.journal import Journal
from surearm.experiment.state import State, method
from surearm.stats.moments import Joint, Summary
lazy from surearm.simulation.calibration import calibrate, calibration_reps

_REFIT_EXCEEDANCES = 600  # a bar for one experiment's traffic serves no other, so it gets fewer runs


def calibration(design: Design, traffic: Traffic | None = None, number: int = 0) -> Calibrated:
    bar = 0.0
    if design.fixed_split:  # its bar follows the data, and this one stands in until there are any
        bar = bar_for_the_data(design, new_engine(design, 0.0))
    elif design.false_rate is not None:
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
    return state.traffic.traffic(end, stop_early=run.stop_early, foresee=run.stop_early and not run.daily)


def bar_is_outdated(state: State) -> bool:
    known, traffic = state.calibration, _traffic(state)
    if state.fixed_split or state.run.patience:  # these bars hold whatever the traffic
        return False
    if known is None:
        return traffic is not None
    return (known.method, known.traffic) != (method(state.design), traffic and traffic.digest)


def new_calibration(state: State) -> Calibrated | None:
    """The bar that is needed now, if that is not the one in force."""
    return calibration(state.design, _traffic(state), state.run.round) if bar_is_outdated(state) else None


def bar_of(state: State) -> float:
    if state.fixed_split:
        return bar_for_the_data(state.design, weighed(state))
    return (new_calibration(state) or state.calibration or calibration(state.design)).bar


def weighed(state: State) -> Engine:
    """A copy of the engine with the open round counted in, decided against the bar in force."""
    engine = copied(state.engine)
    if state.progress.open:
        take_in_round(engine)
    if any(question.paired and question.relative for question in state.design.questions):
        _settle_signs(state, engine)
    refresh(engine)
    engine.decision.early = engine.run.stop_early and not has_run_out(engine)
    if state.design.false_rate is not None:  # without one, the criterion is the paper's as it is
        if engine.race.claims:  # dependence is that between the leader and each rival
            conclude(engine)
        state.allow_for_dependence(engine)
        _note_shortfalls(state, engine)
    conclude(engine)
    return engine


def _settle_signs(state: State, engine: Engine) -> None:
    """Pairs were taken in by the sign that the control's mean had at the time."""
    for row, pairs in paired_moments(state)[0].items():
        question, sample = state.design.questions[row // len(engine.arms)], engine.evidence[row]
        if question.relative and question.target:
            _, sample.mean, sample.m2, sample.m3 = differences(pairs, question.target)


def _note_shortfalls(state: State, engine: Engine) -> None:
    """Correcting the data behind a certificate cannot be a way to earn it, so that arm is spared."""
    run, corrections = engine.run, state.corrections
    unspent = corrections.unspent + run.daily * state.progress.empty  # days that passed empty at the end were not run
    for name, arm in zip(state.design.contenders if state.progress.finished else (), engine.arms, strict=False):
        if name != corrections.certified:
            later = round(unspent / arm.price * math.sqrt(run.worth))
            arm.missing = min(run.items - arm.count, max(0, corrections.planned.get(name, 0) - arm.count) + later)


def judge(journal: Journal) -> Judgement:
    """The bar and the log can be dear, and are called for only if the verdict rests on them."""
    state = journal.current()
    design, engine, finished, bar = state.design, weighed(state), state.progress.finished, None
    if state.fixed_split and (finished or design.rivalry):
        bar = bar_for_the_data(design, engine)
    elif (finished and engine.decision.evidence > 0) or (design.rivalry and engine.decision.arm >= 0):
        bar = bar_of(state)
    elif state.calibration and state.calibration.method == method(design):
        bar = state.calibration.bar or None
    engine.decision.bar = bar or 0.0
    if conclude(engine) and finished and state.corrections.excess and design.false_rate is not None:
        planned = weighed(State.of_log(journal.origin, journal.first, journal.events(), excess=False))
        planned.decision.bar = engine.decision.bar
        for arm in planned.arms:
            arm.missing = 0
        conclude(planned)
        passed = {state.names[i] for i in passing(planned)}
        for name, arm in zip(design.contenders, engine.arms, strict=False):
            arm.unplanned = name not in passed and name != state.corrections.certified
        conclude(engine)
    return Judgement(design, engine, bar, finished, *paired_moments(state))


def paired_moments(state: State) -> tuple[dict[int, Joint], dict[int, Summary]]:
    """See `Judgement`."""
    pairs, grades, graded = {}, {}, state.grades.values
    claims = [(m, claim) for m, claim in enumerate(state.engine.claims) if claim.paired]
    for name, row in state.rows.items() if claims else ():
        if not (values := graded.get(name)):
            continue
        control = {} if name == state.design.control else graded.get(state.names[-1], {})
        claimed = slice(state.run.claims)
        shared = np.array(
            [(value[claimed], control[item][claimed]) for item, value in values.items() if item in control]
        )
        for m, claim in claims:
            grades[claim.first + row] = Summary.of_values(claim.sign * np.array([each[m] for each in values.values()]))
            if len(shared):
                pairs[claim.first + row] = Joint.of_values(claim.sign * shared[:, :, m].T)
    return pairs, grades
