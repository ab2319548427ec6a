"""Is any arm good enough? A certificate says that one beats the target and keeps to the guardrails."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surearm.certificate.goals.base import Goal, NullWorld
from surearm.core.state import Claim
from surearm.design import WEEK, Design, Guardrail
from surearm.metric import Metric
from surearm.models.base import Question
from surearm.models.gaussian import Gaussian


def claims(design: Design) -> list[Claim]:
    rows = len(design.contenders) + 1

    def claim(place: int, question: Question) -> Claim:
        relative = question.relative and not question.paired  # pairing takes a relative margin out of each difference
        return Claim(
            first=place * rows,
            control=(place + 1) * rows - 1,
            within_rounds=question.controlled and not question.paired,
            paired=question.paired,
            weekdays=(len(design.questions) + WEEK * place) * rows if design.weekly else 0,
            relative=relative,
            margin=question.target if question.controlled and relative == question.relative else 0.0,
            sign=question.sign,
            origin=question.origin,
            calibrated=design.false_rate is not None,
            rate=question.good_rate,
            binary=question.binary,
            zero_one=question.binary or question.may_be_binary,
            **question.model.settings(question),
        )

    return [claim(place, question) for place, question in enumerate(design.questions)]


def null_worlds(design: Design) -> list[NullWorld]:
    """A certificate needs every claim, so the worst case for one is where arms are far ahead on all others."""
    return [_null_world(design, question) for question in design.questions]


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
    null = design.replace(
        arms=arms,
        control=None if design.control is None else str(arms - 1),
        costs=design.costs and {str(row): design.price(arm) for arm, row in design.rows.items()},
        items=design.item_count,
        **{"model": model, "target": target, "direction": "above", "relative": False},
        **{"metric": Metric(), "guardrails": (), "user": None, "title": None},
    )
    if design.control is not None and not question.controlled:
        limit = Guardrail("limited", target, model=model, fixed=True)
        null = null.replace(model=Gaussian(1), target=0, guardrails=[limit])
        return NullWorld(null, {"value": [1e3] * (arms - 1) + [0], "limited": [target] * arms})
    return NullWorld(null, [target] * arms, sigma)


def good_arms(design: Design, means: Sequence[NDArray[np.float64]]) -> NDArray[np.bool_]:
    """A difference within rounding error is none."""
    contends = np.array([arm != design.control for arm in design.arms])
    good: NDArray[np.bool_] = contends
    for question, truth in zip(design.questions, means, strict=True):
        level: Any = question.target
        if question.controlled:
            control = truth[..., ~contends]
            level = control + question.sign * question.target * (np.abs(control) if question.relative else 1.0)
        good = good & (question.sign * (truth - level) > 1e-14 * (np.abs(truth) + np.abs(level)))
    return good


GOAL = Goal("any", claims, null_worlds, good_arms)
