"""Which rows and panels each figure has, and its picture."""

import io
from typing import NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from surearm.display import RULE_COLOURS
from surearm.paper.reproduce import grids
from surearm.paper.reproduce.bench import Row, where
from surearm.paper.reproduce.grids import EASY, FEW, HARD, MANY, Instance
from surearm.paper.reproduce.studies import GOAL

_RULES = {"htg": ("HTG", "o"), "sh": ("Sequential halving", "s"), "uniform": ("Uniform", "^")}
_STUDIES = {
    "sweeps": ("budget", "Budget", "Wilson"),
    "curves": ("budget", "Budget", "Wilson"),
    "thresholds": ("arms", "Number of arms, K", "bootstrap"),
    "trajectories": ("t", "Observations so far", "normal"),
}
_GREY = "0.4"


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


def _lines(axes: Axes, rows: list[Row], x: str, y: str, size: float) -> None:
    for rule, (label, marker) in _RULES.items():
        keys = (x, y, f"{y}_low", f"{y}_high")
        at, value, low, high = np.array([[row[key] for key in keys] for row in where(rows, rule=rule)]).T
        colour = RULE_COLOURS[rule]
        axes.plot(at, value, color=colour, marker=marker, markersize=size, linewidth=1.2, label=label)
        axes.errorbar(
            at, (low + high) / 2, (high - low) / 2, fmt="none", color=colour, linewidth=0.8, capsize=0.8 * size
        )


def _frame_thresholds(axes: Axes, rows: list[Row], y: str) -> None:
    arms = sorted({row["arms"] for row in rows})
    axes.set_xscale("log")
    axes.set_xticks(arms)
    if y == "threshold":
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:,.0f}")
        return
    axes.set_ylim(0, None)
    growths = {row["rule"]: row["divided_by"].replace("^2", "²").replace("^3", "³") for row in rows}
    labels = [f"{label} / {growths[rule]}" for rule, (label, _) in _RULES.items()]
    axes.legend(axes.get_legend_handles_labels()[0], labels, loc="lower right", frameon=False)


def _draw_panel(axes: Axes, study: str, panel: Panel, all_rows: list[Row]) -> None:
    x, x_label, _ = _STUDIES[study]
    rows = where(all_rows, **panel.only)
    _lines(axes, rows, x, panel.y, 1.5 if study == "curves" else 3)
    axes.set(title=panel.title, xlabel=x_label, ylabel=panel.y_label)
    if study == "thresholds":
        _frame_thresholds(axes, rows, panel.y)
    else:
        top = max(row[f"{panel.y}_high"] for row in all_rows)  # the same in every panel, so that they compare
        axes.set_ylim(-0.03 * top, 1.05 * top)
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if study == "trajectories":
        axes.axvline(rows[0]["htg_halving_ends"], color=_GREY, linestyle=":", label="End of HTG's halving")
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    elif x == "budget":
        axes.set_xscale("log")
    if study == "sweeps":
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    if study == "curves":
        axes.axhline(GOAL, color=_GREY, linestyle=":", label=f"{GOAL:.0%} success")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)


def draw(layout: Layout, rows: list[Row]) -> Figure:
    down = len(layout.panels) // layout.across
    width, height = 3.5 + 3.5 * layout.across, 1.4 + 3.3 * down
    figure = Figure((width, height))
    # Margins in inches, since an automatic layout would draw everything twice.
    figure.subplots_adjust(1.2 / width, 1.25 / height, 1 - 0.3 / width, 1 - 0.8 / height, wspace=0.24, hspace=0.38)
    for place, panel in enumerate(layout.panels, 1):
        _draw_panel(figure.add_subplot(down, layout.across, place), layout.study, panel, rows)
    figure.suptitle(layout.title)
    note = f"{rows[0]['reps']:,} repetitions; bars are 95% {_STUDIES[layout.study][2]} intervals"
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="lower center", ncols=len(labels), frameon=False, title=note)
    return figure


def as_png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()
