"""Sample-ratio checks: could the counts have come from splitting traffic in the shares asked for?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from surearm.certificate.traffic import misfits
from surearm.core.state import Run
from surearm.report import warnings
from surearm.stats.quantiles import score_beyond

Counts = Mapping[str, Sequence[float]]  # by arm: asked, told

_AT_THE_END, _MEANWHILE = 0.012, 0.001  # the chance of a false alarm over all rounds together


@dataclass
class Splits:
    odd: dict[str, dict[str, list[int]]] = field(default_factory=dict)  # the closed rounds that looked wrong, by round
    totals: dict[str, list[float]] = field(default_factory=dict)  # by arm: expected, told, and the variance

    def add(self, run: Run, counts: dict[str, list[int]]) -> None:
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
