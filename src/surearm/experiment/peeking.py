"""The bar is calibrated for the looks that were planned. These checks keep other looks from earning a certificate."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from surearm.core.state import Engine, Run
from surearm.experiment.events import Closed, Event, Finished, Retracted, Told
from surearm.stats.quantiles import score_beyond


@dataclass
class Corrections:
    """What was closed short, retracted or told past the plan. Follows the log's events in order, retracted or not."""

    awaited: dict[str, int] = field(default_factory=dict)  # the late tells that each arm may make without being excess
    planned: dict[str, int] = field(default_factory=dict)  # what the arms short at the latest close would have had
    unspent: int = 0
    retracted: dict[str, int] = field(default_factory=dict)  # observations, by key
    restated: list[int] = field(default_factory=list)  # rounds
    restated_at: float | None = None
    certified: str | None = None
    excess: bool = False

    def follow(self, event: Event) -> None:
        if isinstance(event, Closed | Finished):
            self.planned = dict(event.planned or {})
            self.awaited = dict.fromkeys(self.planned, 1) | self.awaited
            self.unspent = event.unspent if isinstance(event, Finished) else 0
        elif isinstance(event, Retracted):
            if event.cells:
                self.restated = sorted({*self.restated, *(number for number, _ in event.cells)})
                self.restated_at = event.time
            elif event.tell is not None:
                self.retracted[event.tell] = event.n
            self.certified = event.certified or self.certified
            for arm in event.awaited:
                self.awaited[arm] = self.awaited.get(arm, 0) + 1
        elif isinstance(event, Told):
            self.excess |= bool(event.excess)
            for arm in event.awaited:
                if (left := self.awaited.pop(arm, 0) - 1) > 0:
                    self.awaited[arm] = left


def beyond_any_look(run: Run, count: int, false_rate: float) -> bool:
    """Robbins' normal-mixture boundary: all the looks that could ever be taken add under a tenth to the false rate."""
    return run.evidence > math.sqrt(math.log(count + 1) + 2 * math.log(10 * run.arms / false_rate))


def objection(
    engine: Engine, name: str, corrections: Corrections, rate: float | None, without_excess: Callable[[], Run]
) -> str | None:
    """Why the evidence for the arm of this name, which is above the bar, earns no certificate, if it does not."""
    run = engine.run
    arm = engine.arms[run.winner]
    if rate is None or beyond_any_look(run, arm.count, rate):  # without a rate, a certificate is posterior success
        return None
    if corrections.certified == name:  # correcting the data behind a certificate cannot be a way to earn it
        return None
    later = corrections.unspent / arm.price * math.sqrt(run.worth)
    missing = min(run.items - arm.count, max(0, corrections.planned.get(name, 0) - arm.count) + round(later))
    if missing > 0 and not run.stop_early:
        needed = run.bar or min(run.credible, score_beyond(rate / (2 * run.arms)))
        if run.evidence * math.sqrt(arm.count / (arm.count + missing)) <= needed:
            return (
                f"The experiment ended with '{name}' {missing:,} short of its plan, and the evidence would not pass if "
                "those observations were no better than the target. That earns no certificate, since stopping at a "
                "lucky moment would give one."
            )
    if corrections.excess:
        strict = without_excess()
        if strict.winner != run.winner or strict.evidence <= run.bar:
            return (
                "The evidence passes only with data that nobody asked for, told once the last round was issued or the "
                "budget spent. That earns no certificate, since enough looks would give one by chance."
            )
    return None
