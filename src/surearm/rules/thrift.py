"""Our rule for the cheapest arm that will do: earn the cheapest certificate, then try only arms that cost less."""

import math

from surearm.core.kernel import kernel
from surearm.core.state import Arm, Arms, Run
from surearm.rules.base import Rule
from surearm.rules.steps import follow_index, worth

_AMPLE = 4.5  # a score that is expected to pass
_PLAIN = 0.3  # standard deviations. A larger effect is no quicker to certify, as other conditions take their time
_BEHIND = 1e4  # more than any effect


@kernel
def index(run: Run, arm: Arm) -> float:
    """The effect for its money, plus optimism. Arms that are closed, or that were asked for enough, come last."""
    size = arm.size + worth(run, arm.asked) + 1
    effect = min(arm.effect, _PLAIN / math.sqrt(arm.price))
    if not arm.open or effect * math.sqrt(size) > _AMPLE > effect * math.sqrt(arm.size):
        return -_BEHIND * (2 - arm.open) - arm.price / (1 + arm.price)
    return effect + math.sqrt(2 * math.log(1 + run.budget / (run.arms * size)) / size)


@kernel
def allocate(run: Run, arms: Arms) -> None:
    run.ranked = False
    follow_index(run, arms)


RULE = Rule("thrift", index=index, allocate=allocate, goals=("cheapest",))
