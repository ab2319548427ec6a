"""Sample-ratio checks: could the counts have come from splitting traffic in the shares asked for?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from surearm.certificate.traffic import misfits
from surearm.core.roots import crossing
from surearm.core.state import Run
from surearm.report import warnings
from surearm.stats.quantiles import score_beyond

Counts = Mapping[str, Sequence[float]]  # by arm: asked, told

_AT_THE_END, _MEANWHILE = 0.012, 0.001  # the chance of a false alarm over all rounds together


def in_force(before: Mapping[str, int], after: Mapping[str, int], told: Mapping[str, float]) -> dict[str, list[float]]:
    """A day's counts, as asked and told. Its shares may have taken the place of the last day's at any hour: if its own
    do not explain the counts, they are held to the likeliest blend of the two."""
    counts = {arm: [after.get(arm, 0), told.get(arm, 0)] for arm in {**told, **after}}
    if not (before and misfits(counts)):
        return counts
    scale = sum(after.values()) / sum(before.values())
    rows = {arm: (after.get(arm, 0), scale * before.get(arm, 0), told.get(arm, 0)) for arm in {**counts, **before}}

    def slope(_: None, late: float) -> float:
        return sum(n * (old - new) / (new + late * (old - new)) for new, old, n in rows.values() if old != new)

    late = crossing(slope, None, 1e-9, 1 - 1e-9)
    return {arm: [new + late * (old - new), n] for arm, (new, old, n) in rows.items()}


@dataclass
class Splits:
    odd: dict[str, dict[str, list[float]]] = field(
        default_factory=dict
    )  # the closed rounds that looked wrong, by round
    totals: dict[str, list[float]] = field(default_factory=dict)  # by arm: expected, told, and the variance

    def add(self, run: Run, counts: dict[str, list[float]]) -> None:
        if len(self.odd) < 10 and misfits(counts, _level(run)):
            self.odd[str(run.round)] = counts
        asked, told = (sum(each[side] for each in counts.values()) for side in (0, 1))
        for arm, (its_asked, its_told) in counts.items() if run.rounds and asked else ():
            share, total = its_asked / asked, self.totals.setdefault(arm, [0.0, 0.0, 0.0])
            total[:] = total[0] + share * told, total[1] + its_told, total[2] + told * share * (1 - share)

    def add_late(self, round_number: int, arm: str, n: int) -> None:
        self.odd.get(str(round_number), {}).setdefault(arm, [0, 0])[1] += n

    def warnings(self, run: Run, open_round: Counts, done: bool) -> list[str]:
        word, level = "day" if run.daily else "round", _level(run)
        found = warnings.mismatches(word, self.odd, level) or self._steady_loss(_AT_THE_END if done else _MEANWHILE)
        return found + warnings.mismatch(f" in {word} {run.round}", open_round, level, closed=False)

    def _steady_loss(self, level: float) -> list[str]:
        """An arm that loses a small share of its traffic shows only in the sum of the rounds."""
        losses = {arm: (due - told) / math.sqrt(noise) for arm, (due, told, noise) in self.totals.items() if noise > 5}
        arm = max(losses, key=losses.__getitem__, default=None)
        if arm is None or losses[arm] < score_beyond(level / len(losses)):
            return []
        return [warnings.steady_loss(arm, *self.totals[arm][:2])]


def _level(run: Run) -> float:
    return 0.003 / max(3, run.rounds)
