"""Algorithm 2: round-robin."""

from surearm.rules.base import Rule
from surearm.rules.steps import round_robin

RULE = Rule("uniform", allocate=round_robin, cost=1, goals=("any", "best", "cheapest"))
