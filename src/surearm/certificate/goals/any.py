"""Is any arm good enough? A certificate says that one beats the target and keeps to the guardrails."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surearm.certificate.decide import bound_score, decide, passes, recommend
from surearm.certificate.evidence import limit, to_spare
from surearm.certificate.goals.base import Goal, NullWorld
from surearm.core.kernel import kernel
from surearm.core.state import Engine
from surearm.design import Design, Guardrail
from surearm.metric import Metric
from surearm.models.base import Question
from surearm.models.gaussian import Gaussian


@kernel
def conclude(engine: Engine) -> None:
    """Of the arms that earn a certificate, take the one with the best bound."""
    decision, best = engine.decision, math.nan
    if not decide(engine, engine.run.budget > 0) or decision.calibrating:
        return
    for i in range(engine.run.arms):
        if i != decision.leader and passes(engine, i):
            if math.isnan(best):
                best = limit(engine, 0, decision.leader, bound_score(engine, decision.leader), True)
            if to_spare((engine, 0, i, bound_score(engine, i), True), best) > 1e-6:
                best = limit(engine, 0, i, bound_score(engine, i), True)
                recommend(engine, i)


def null_worlds(design: Design) -> list[NullWorld]:
    """A certificate needs every claim, so the worst case for one is where arms are far ahead on all others."""
    return [_null_world(design, question) for question in design.questions if question.binding]


def _null_world(design: Design, question: Question) -> NullWorld:
    """The plainest design that has the same bar for one claim, and means that are all at its target.

    Noise that the arms share lowers the largest of their scores, so the control is given next to none. Only a stated
    sigma says that it has as much as they, unless a relative margin scales it or arms may fail different claims.
    """
    arms, sigma = len(design.arms), None
    model, target = question.model.for_calibration(question)
    alike = getattr(model, "sigma", None) and not (question.relative or design.guardrails)
    if question.controlled and not (question.paired or alike):
        model, sigma = Gaussian(), [1.0] * (arms - 1) + [1e-3]
    null = design.bare.replace(
        arms=arms,
        control=None if design.control is None else str(arms - 1),
        costs=design.costs and {str(row): design.price(arm) for arm, row in design.rows.items()},
        items=design.item_count,
        **{"model": model, "target": target, "direction": "above", "relative": False, "within": 0},
        **{"metric": Metric(), "guardrails": (), "user": None, "title": None},
    )
    if design.control is not None and not question.controlled:
        fixed = Guardrail("limited", target, model=model, fixed=True)
        null = null.replace(model=Gaussian(1), target=0, guardrails=[fixed])
        return NullWorld(null, {"value": [1e3] * (arms - 1) + [0], "limited": [target] * arms})
    return NullWorld(null, [target] * arms, sigma)


def good_arms(design: Design, means: Sequence[NDArray[np.float64]]) -> NDArray[np.bool_]:
    return meeting(design, design.questions, means)


def meeting(design: Design, questions: Sequence[Question], means: Sequence[NDArray[np.float64]]) -> NDArray[np.bool_]:
    """The arms that meet all these questions. A difference within rounding error is none."""
    contends = np.array([arm != design.control for arm in design.arms])
    good: NDArray[np.bool_] = contends
    for question, truth in zip(questions, means, strict=True):
        level: Any = question.target
        if question.controlled:
            control = truth[..., ~contends]
            level = control + question.sign * question.target * (np.abs(control) if question.relative else 1.0)
        good = good & (
            (question.sign * (truth - level) > 1e-14 * (np.abs(truth) + np.abs(level))) | (not question.binding)
        )
    return good


GOAL = Goal("any", null_worlds, good_arms, conclude)
