"""Rules turn evidence into the next request. A new file here that defines `RULE` is a new rule."""

from surearm.core.kernel import import_all
from surearm.rules.base import Rule


def all_rules() -> dict[str, Rule]:
    """Every built-in rule, by name."""
    return {module.RULE.name: module.RULE for module in import_all(__name__) if hasattr(module, "RULE")}
