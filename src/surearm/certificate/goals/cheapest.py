"""Which is the cheapest arm that will do? A certificate says what it does under `any`.

An arm that passes is left alone while cheaper ones are tried. So every round is a look, even without `stop_early`.
"""

import math
from typing import Any

from surearm.certificate.decide import CERTIFIED, decide, passes, recommend
from surearm.certificate.goals.any import good_arms, null_worlds
from surearm.certificate.goals.base import Goal
from surearm.certificate.judgement import Judgement
from surearm.certificate.limits import Limits
from surearm.certificate.stopping import give_up_if_hopeless, may_pass
from surearm.core.kernel import invoke, kernel
from surearm.core.state import Engine
from surearm.stats.quantiles import Z95


@kernel
def conclude(engine: Engine) -> None:
    run, arms, _, _, decision, _ = engine
    if decide(engine, not decision.calibrating) and not decision.calibrating:
        for i in range(run.arms):
            if arms[i].price < arms[decision.arm].price and passes(engine, i):
                recommend(engine, i)


@kernel
def review(engine: Engine) -> None:
    """Leave open the arms that may pass and cost less than the cheapest that has; failing any, that one."""
    run, arms, _, _, decision, _ = engine
    if run.finished:
        return
    decision.early = True
    invoke(decision.conclude, engine)
    run.best = decision.arm if decision.reason == CERTIFIED and not decision.calibrating else -1
    decision.settled, price = run.best >= 0, arms[run.best].price if run.best >= 0 else math.inf
    for i in range(run.arms):
        arms[i].open = arms[i].price < price and may_pass(engine, arms[i])
        decision.settled &= not arms[i].open
    if decision.settled:
        arms[run.best].open = True
    run.finished = decision.early = decision.settled and run.stop_early
    if run.stop_early and run.best < 0 and not decision.calibrating:
        give_up_if_hopeless(engine)


def findings(judgement: Judgement) -> dict[str, Any]:
    run, arms, _, evidence, decision, _ = judgement.engine
    limits = [Limits(judgement, m) for m in range(run.claims)]
    price = arms[decision.arm].price if judgement.passed else math.inf
    cheaper = sorted((i for i in range(run.arms) if arms[i].price < price), key=lambda i: arms[i].price)
    doubts = [i for i in cheaper if not (evidence[i].excluded or any(each.score(i) < -Z95 for each in limits))]
    return {"contenders": tuple(judgement.design.contenders[i] for i in doubts)}


GOAL = Goal("cheapest", null_worlds, good_arms, conclude, review, findings=findings)
