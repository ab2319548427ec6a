"""Whether to stop early: for a certificate, for a rejection, or because neither is within reach."""

from surearm.certificate.decide import decide
from surearm.certificate.evidence import discount
from surearm.certificate.rejection import rejects_at_any_time, spend_to_reject
from surearm.core.kernel import kernel
from surearm.core.state import Arm, Engine
from surearm.rules.steps import in_first_week, prospect, room, worth

# Chances as normal scores, which benchmarks/fit_constants.py fits.
HOPELESS = -3.0  # 0.13%: many looks each risk giving up on a good arm
HOPELESS_AT_FIRST = -2.6  # 0.5%, for the one look that follows the first of a limited number of rounds


@kernel
def may_pass(engine: Engine, arm: Arm) -> bool:
    """Whether the arm has a chance worth having, were the whole remaining budget spent on it."""
    run = engine.run
    size = arm.size + min(worth(run, run.budget - run.spent), room(run, arm))
    least = HOPELESS_AT_FIRST if run.rounds and run.round == 1 else HOPELESS
    needed = max(run.credible, engine.decision.bar / discount(engine, 0, arm, size))
    return not arm.dropped and arm.count < run.items and prospect(run, arm, needed, 1.0) > least


@kernel
def _has_hope(engine: Engine) -> bool:
    run = engine.run
    for _ in range(run.arms):
        if may_pass(engine, engine.arms[run.hopeful]):
            return True
        run.hopeful = (run.hopeful + 1) % run.arms
    return False


@kernel
def give_up_if_hopeless(engine: Engine) -> None:
    """Stop on a rejection. Where no arm may pass, part of what is left may still go to reaching one: all of it for
    the one arm of a gate, and next to none in a search among many."""
    run, decision = engine.run, engine.decision
    if in_first_week(run):
        return
    hope = _has_hope(engine)
    run.grace = 0 if hope else run.grace or run.spent + (run.budget - run.spent) // run.arms**2
    needed, spare = 0.0, max(0, run.grace - run.spent)
    for turn in range(run.arms):
        i = (run.hopeful + turn) % run.arms
        needed += 0.0 if engine.evidence[i].excluded else spend_to_reject(engine, i)
        if needed > spare:
            break
    decision.rejected = needed == 0 and rejects_at_any_time(engine)
    next_round = (run.budget - run.spent) // max(1, run.rounds - run.round) if run.rounds else run.batch * run.arms
    if decision.rejected or (not hope and max(needed, float(next_round)) > spare):
        run.finished = run.hopeless = decision.early = True


@kernel
def look(engine: Engine) -> None:
    """Finish if a certificate is earned, or if none is within reach. Calibration goes on to the end."""
    run, arms, _, _, decision, _ = engine
    to_beat = decision.peak if decision.calibrating else decision.bar
    for place in range(run.listed):
        arm = arms[arms[place].listing]
        if arm.score >= run.credible and arm.score * discount(engine, 0, arm, arm.size) > to_beat:
            decision.early = True
            run.finished = decision.early = decide(engine, not decision.calibrating) and not decision.calibrating
            return
    if not decision.calibrating:
        give_up_if_hopeless(engine)
