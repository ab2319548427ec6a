"""What is simulated: the paper's instances and budgets, and our choices where it lists none."""

from dataclasses import dataclass

import numpy as np

from surearm.design import Design
from surearm.models.gaussian import Gaussian

ARMS = 32
RULES = ("htg", "sh", "uniform")


@dataclass(frozen=True)
class Instance:
    name: str
    means: tuple[float, ...]

    @property
    def arms(self) -> int:
        return len(self.means)

    def design(self, budget: int, rule: str = "htg") -> Design:
        """The paper's set-up: a known sigma of 1, the prior N(0, 1), delta 0.01, and no calibrated bar."""
        return Design(self.arms, budget, model=Gaussian(sigma=1), false_rate=None, rule=rule)


def one_positive(b: float) -> Instance:
    return Instance(f"b = {b:g}", (0.1,) + (-b,) * (ARMS - 1))


def many_positive(m: int) -> Instance:
    return Instance(f"m = {m}", (0.1,) * m + (-1.0,) * (ARMS - m))


def shrinking(arms: int) -> Instance:
    return Instance(f"K = {arms}", (1 / arms,) + (-1.0,) * (arms - 1))


HARD, EASY, FEW, MANY = MAIN = one_positive(0.02), one_positive(1), many_positive(4), many_positive(16)
NEGATIVE_SWEEP = tuple(map(one_positive, (0.02, 0.05, 0.1, 0.2, 0.5, 1)))
POSITIVE_SWEEP = tuple(map(many_positive, (1, 2, 4, 8, 16, 32)))
SCALING = tuple(map(shrinking, (8, 16, 32, 64)))
TRAJECTORY_BUDGETS = (2_048, 7_200)


def whole_rounds(budget: float, arms: int = ARMS) -> int:
    """The nearest multiple of the number of arms."""
    return arms * round(budget / arms)


@dataclass(frozen=True)
class Effort:
    reps: int
    sweep_budgets: int  # how many, from 576 to 65,536
    moments: int  # evenly spaced looks at an allocation, besides the ends of stages
    fine_steps: int  # budgets to a doubling near a threshold; a multiple of 8

    @property
    def budgets(self) -> list[int]:
        return [whole_rounds(budget) for budget in np.geomspace(576, 65_536, self.sweep_budgets).tolist()]


FULL = Effort(reps=10_000, sweep_budgets=16, moments=16, fine_steps=32)
QUICK = Effort(reps=250, sweep_budgets=6, moments=4, fine_steps=16)
