"""Goals say what a certificate claims. A new file here that defines `GOAL` is a new goal."""

from surearm.certificate.goals.base import Goal
from surearm.core.kernel import import_all
from surearm.design import Design


def goal_of(design: Design) -> Goal:
    goals: dict[str, Goal] = {
        module.GOAL.name: module.GOAL for module in import_all(__name__) if hasattr(module, "GOAL")
    }
    return goals[design.goal]
