"""A live experiment or a table, once it is decided: the engine, and what it takes to put figures on it."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from surearm.certificate.bars import any_time_bar
from surearm.certificate.decide import CERTIFIED, REASONS, passes
from surearm.certificate.rejection import failed_claim, rate_per_claim, turn_round
from surearm.core.contrast import sign_in_doubt
from surearm.core.state import Engine, Race
from surearm.design import Design
from surearm.stats.moments import Joint, Summary
from surearm.stats.quantiles import score_beyond


def copied(engine: Engine) -> Engine:
    run, arms, claims, evidence, decision, race = engine
    rows = [copy.copy(arm) for arm in arms], copy.deepcopy(claims), [copy.copy(sample) for sample in evidence]
    rivals = Race(copy.deepcopy(race.claims), list(map(copy.copy, race.rows)), list(map(list, race.cells)))
    return Engine(copy.copy(run), *rows, copy.copy(decision), rivals)


def differences(pairs: Joint, margin: float) -> Summary:
    """An arm's values less the control's and a relative margin. If that could point either way, the worse counts."""
    level = float(pairs.mean[1])
    signs = (-1.0, 1.0) if sign_in_doubt(pairs.n, level, pairs.m2[1, 1]) else (math.copysign(1.0, level),)
    found = [pairs.combined(np.array([1, -1 - margin * sign])) for sign in signs]
    return min(found, key=lambda each: math.atan2(each.mean, math.sqrt(each.m2)))


def passing(engine: Engine) -> list[int]:
    """The rows that earn a certificate, the recommended one first."""
    run, arms, _, _, decision, _ = engine
    if decision.reason != CERTIFIED:
        return []
    passed = [
        i
        for i in range(0 if engine.race.claims else run.arms)
        if i != decision.arm and (i == decision.leader or passes(engine, i))
    ]
    return [decision.arm, *sorted(passed, key=lambda i: -arms[i].score)]


@dataclass(frozen=True)
class Judgement:
    """bar: None while it has not been needed.
    pairs: by row of evidence, the oriented values of an arm and a paired control on the items that both have.
    grades: by the same rows, the oriented values on all of the arm's items.
    """

    design: Design
    engine: Engine
    bar: float | None
    finished: bool
    pairs: Mapping[int, Joint] = field(default_factory=dict)
    grades: Mapping[int, Summary] = field(default_factory=dict)

    @cached_property
    def passed(self) -> list[int]:
        return passing(self.engine) if self.finished else []

    @property
    def reason(self) -> str:
        return REASONS[self.engine.decision.reason] if self.finished else "running"

    @property
    def outcome(self) -> str:
        if self.passed:
            return "certified"
        return "rejected" if self.finished and all(self.failed[i] >= 0 for i in self.standing) else "undecided"

    @property
    def standing(self) -> list[int]:
        """The rows of the contenders that are not dropped."""
        return [i for i in range(self.engine.run.arms) if not self.engine.evidence[i].excluded]

    def rejection_bar(self, i: int) -> float:
        """A rule leaves an arm just when it looks bad, as a person may end the experiment, so only a plan that was
        fixed and kept is spared the bar that holds at any time."""
        run, arm, rate = self.engine.run, self.engine.arms[i], rate_per_claim(self.engine)
        steered = run.stop_early or (self.engine.decision.adaptive and run.arms > 1)
        fixed = self.finished and not (steered or arm.missing or arm.unplanned)
        return score_beyond(rate / 2) if fixed else any_time_bar(arm.count, rate)

    @cached_property
    def failed(self) -> list[int]:
        """By row, the first claim that the arm is shown to fail, or -1."""
        return [failed_claim(self.opposite, i, self.rejection_bar(i)) for i in range(self.engine.run.arms)]

    @cached_property
    def opposite(self) -> Engine:
        """The same data, as evidence that arms fall short."""
        turn_round(engine := copied(self.engine))
        return engine
