"""What `reproduce` returns: the numbers that the paper states, beside ours."""

from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

from surearm.display import paragraph, table
from surearm.paper.reproduce.bench import Row, columns, estimate_in, where
from surearm.paper.reproduce.grids import EASY, FULL, HARD, MANY
from surearm.stats.intervals import Estimate

POINTS = 0.6  # how far an allocation may be from the paper's, in percentage points
PERCENT = 10.0  # and a threshold, in percent of the paper's
SHARES_AT = 2_048

_SHARES = (
    ("htg", EASY, "total", "the positive arm", 51.5),
    ("htg", HARD, "total", "the positive arm", 15.4),
    ("uniform", EASY, "total", "the positive arm", 3.125),
    ("sh", MANY, "total", "all positive arms", 90.2),
    ("htg", MANY, "total", "all positive arms", 83.6),
    ("htg", MANY, "largest", "the top positive arm", 48.4),
    ("sh", MANY, "largest", "the top positive arm", 21.2),
)
_RANGES = {"htg": (21.6, 27.3), "sh": (19.1, 21.7), "uniform": (12.9, 13.0)}


@dataclass(frozen=True)
class Claim:
    quantity: str
    paper: float
    ours: Estimate
    relative: bool  # judged by the ratio, not the difference

    @property
    def gap(self) -> float:
        return 100 * (self.ours.value / self.paper - 1) if self.relative else self.ours.value - self.paper

    @property
    def agrees(self) -> bool:
        return abs(self.gap) <= (PERCENT if self.relative else POINTS)

    def record(self) -> Row:
        gap = {"gap": self.gap, "gap_unit": "percent" if self.relative else "points", "agrees": self.agrees}
        return {"quantity": self.quantity, "paper": self.paper, **columns("ours", self.ours), **gap}

    def cells(self) -> dict[str, str]:
        miss = "no, within chance" if self.ours.low <= self.paper <= self.ours.high else "NO"
        return {
            "": self.quantity,
            "paper": f"{self.paper:#.4g}".removesuffix("0"),
            "ours (95% interval)": f"{self.ours.value:#.4g} ({self.ours.low:#.4g} to {self.ours.high:#.4g})",
            "gap": f"{self.gap:+z.1f}%" if self.relative else f"{self.gap:+z.2f}",
            "agrees": "yes" if self.agrees else miss,
        }


def claims(trajectories: list[Row], thresholds: list[Row]) -> list[Claim]:
    found = []
    for rule, instance, share, whose, paper in _SHARES:
        (row,) = where(trajectories, instance=instance.name, rule=rule, budget=SHARES_AT, t=SHARES_AT)
        percent = estimate_in(row, share, 100)
        found.append(Claim(f"{rule}, {instance.name}: % on {whose}", paper, percent, relative=False))
    for rule, ends in _RANGES.items():
        least, *_, most = sorted(where(thresholds, rule=rule), key=itemgetter("normalised"))
        for word, row, paper in zip(("least", "greatest"), (least, most), ends, strict=True):
            quantity = f"{rule}: {word} threshold / {row['divided_by']}"
            found.append(Claim(quantity, paper, estimate_in(row, "normalised"), relative=True))
    return found


@dataclass(frozen=True)
class Reproduction:
    folder: Path
    files: tuple[str, ...]
    reps: int
    seed: int
    claims: list[Claim]

    @property
    def notes(self) -> list[str]:
        if self.reps < FULL.reps:
            return [
                f"With {self.reps:,} repetitions, chance alone can exceed these tolerances. Judge agreement by a full "
                f"run, which has {FULL.reps:,}."
            ]
        if all(claim.agrees for claim in self.claims):
            return []
        return [
            "The paper's numbers are simulated too, with errors like ours, and it reads thresholds off grids that it "
            "does not list. A gap that stays with another --seed is more than our own chance error."
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "folder": str(self.folder),
            "files": list(self.files),
            "reps": self.reps,
            "seed": self.seed,
            "numbers": [claim.record() for claim in self.claims],
            "notes": self.notes,
        }

    def __str__(self) -> str:
        head = (
            f"The paper's numbers beside ours, from {self.reps:,} repetitions. Shares are of a budget of "
            f"{SHARES_AT:,}. A threshold is the first tested budget with 90% success, at K = 8, 16, 32 or 64."
        )
        verdict = (
            f"{sum(claim.agrees for claim in self.claims)} of {len(self.claims)} agree: shares within {POINTS:g} "
            f"points, thresholds within {PERCENT:g}%."
        )
        written = f"The figures (PNG) and their numbers (CSV) are in {self.folder}"
        rows = table([claim.cells() for claim in self.claims])
        return "\n\n".join([paragraph(head), rows, paragraph(" ".join([verdict, *self.notes])), paragraph(written)])
