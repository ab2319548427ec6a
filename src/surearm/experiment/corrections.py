"""How the log departs from the looks that were planned, which are those that the bar is calibrated for."""

from dataclasses import dataclass, field

from surearm.experiment.events import Closed, Event, Finished, Retracted, Told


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
