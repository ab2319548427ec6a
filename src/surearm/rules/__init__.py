"""Rules turn evidence into the next request. A new file here that defines `RULE` is a new rule."""

from surearm.core.kernel import import_all
from surearm.rules.base import Rule


def all_rules(goal: str | None = "any") -> dict[str, Rule]:
    """The built-in rules that serve a goal, by name; all of them for None."""
    rules = (module.RULE for module in import_all(__name__) if hasattr(module, "RULE"))
    return {rule.name: rule for rule in rules if goal is None or goal in rule.goals}
