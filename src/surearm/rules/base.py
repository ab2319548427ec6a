"""What a rule provides."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from surearm import checks
from surearm.core.state import Arm, Arms, Run
from surearm.errors import InputError
from surearm.rules.steps import by_score, follow_index


@dataclass(frozen=True)
class Rule:
    """A way to allocate observations. docs/own-rule.md shows how to write one.

    index(run, arm): a number; by default the arm with the largest is measured next.
    allocate(run, arms): takes over the whole schedule, and asks for each round with `core.requests`.
    least_budget(arms, prior_weight): the budget under which the rule falls back to round-robin.
    cost: about how many times dearer than HTG it is to simulate. Calibration then makes do with fewer runs.
    goals: those that a built-in rule serves.
    staged: its schedule is laid out for a fixed field, so it hands over to another rule when an arm joins.
    """

    name: str
    _: KW_ONLY
    index: Callable[[Run, Arm], float] = by_score
    allocate: Callable[[Run, Arms], None] = follow_index
    least_budget: Callable[[int, float], int] | None = None
    cost: float = 2.0
    goals: tuple[str, ...] = ("any", "cheapest")
    staged: bool = False

    def __post_init__(self) -> None:
        checks.number("cost", self.cost, above=0)
        parts = self.index, self.allocate, self.least_budget or by_score
        if not isinstance(self.name, str) or not self.name or not all(map(callable, parts)):
            raise InputError("a Rule needs a name, and functions as its index, allocate and least_budget")
