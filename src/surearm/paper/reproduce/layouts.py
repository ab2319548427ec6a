"""Which rows and panels each figure has."""

from typing import NamedTuple

from surearm.paper.reproduce import grids
from surearm.paper.reproduce.bench import Row, where
from surearm.paper.reproduce.grids import EASY, FEW, HARD, MANY, Instance


class Panel(NamedTuple):
    title: str
    only: Row  # the rows that it shows have these values
    y: str
    y_label: str


class Layout(NamedTuple):
    title: str
    study: str  # "sweeps", "thresholds", "curves" or "trajectories"
    across: int
    panels: list[Panel]

    def select(self, rows: list[Row]) -> list[Row]:
        """The rows that some panel shows."""
        return [row for row in rows if any(where([row], **panel.only) for panel in self.panels)]


def _rates(*instances: Instance, y: str = "success", label: str = "Posterior success") -> list[Panel]:
    return [Panel(instance.name, {"instance": instance.name}, y, label) for instance in instances]


def _shares(title: str, *instances: Instance, y: str = "total", label: str) -> Layout:
    panels = [
        Panel(f"{instance.name}, budget {budget:,}", {"instance": instance.name, "budget": budget}, y, label)
        for budget in grids.TRAJECTORY_BUDGETS
        for instance in instances
    ]
    return Layout(title, "trajectories", 2, panels)


_THRESHOLDS = [
    Panel("First tested budget with 90% success", {}, "threshold", "Budget"),
    Panel("Over its predicted growth (not a ranking)", {}, "normalised", "Budget / growth"),
]
_ONE = "One arm at 0.1 and 31 at -b"
_MANY = "m of 32 arms at 0.1 and the rest at -1"
_SHRINKING = "One of K arms at 1/K and the rest at -1"
LAYOUTS = {
    "figure-1": Layout(f"Figure 1. {_ONE} (left); {_MANY} (right)", "sweeps", 2, _rates(HARD, FEW, EASY, MANY)),
    "figure-2": Layout(f"Figure 2. {_ONE}", "sweeps", 3, _rates(*grids.NEGATIVE_SWEEP)),
    "figure-3": Layout(f"Figure 3. {_MANY}", "sweeps", 3, _rates(*grids.POSITIVE_SWEEP)),
    "figure-4": Layout(f"Figure 4. {_SHRINKING}", "thresholds", 2, _THRESHOLDS),
    "figure-5": Layout(f"Figure 5. {_SHRINKING}", "curves", 2, _rates(*grids.SCALING)),
    "figure-6": _shares(f"Figure 6. {_ONE}", HARD, EASY, label="Share on the positive arm"),
    "figure-7": _shares(f"Figure 7. {_MANY}", FEW, MANY, label="Share on all positive arms"),
    "figure-8": _shares(f"Figure 8. {_MANY}", FEW, MANY, y="largest", label="Largest share on one positive arm"),
    "certificates": Layout(
        f"Posterior success, split into true (top) and false (bottom) certificates. {_ONE}",
        "sweeps",
        3,
        _rates(*grids.NEGATIVE_SWEEP[:3], y="true", label="Certifies the positive arm")
        + _rates(*grids.NEGATIVE_SWEEP[:3], y="false", label="Certifies a negative arm"),
    ),
}
