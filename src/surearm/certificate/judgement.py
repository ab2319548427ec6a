"""A live experiment or a table, once it is decided: the engine, and what it takes to put figures on it."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from surearm.certificate.decide import CERTIFIED, REASONS, examine
from surearm.core.scores import refresh
from surearm.core.state import Engine
from surearm.design import Design
from surearm.stats.moments import Joint, Summary


def copied(engine: Engine) -> Engine:
    run, arms, claims, evidence, decision = engine
    rows = [copy.copy(arm) for arm in arms], copy.deepcopy(claims), [copy.copy(sample) for sample in evidence]
    return Engine(copy.copy(run), *rows, copy.copy(decision))


def passing(engine: Engine) -> list[int]:
    """The rows that earn a certificate, the recommended one first."""
    run, arms, _, evidence, decision = engine
    if decision.reason != CERTIFIED:
        return []
    others = (i for i in range(run.arms) if i != decision.arm and arms[i].score >= run.credible)
    passed = [i for i in others if not evidence[i].excluded and examine(engine, i, False)[0] == CERTIFIED]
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

    @cached_property
    def opposite(self) -> Engine:
        """The same data, as evidence that arms fall short."""
        engine = copied(self.engine)
        for claim in engine.claims:
            claim.sign, claim.margin, claim.prior_sum = -claim.sign, -claim.margin, -claim.prior_sum
            claim.rate, claim.low, claim.high = 1 - claim.rate, -claim.high, -claim.low
        for sample in engine.evidence:
            sample.mean, sample.m3 = -sample.mean, -sample.m3
            sample.gap_sum, sample.control_sum = -sample.gap_sum, -sample.control_sum
        refresh(engine)
        return engine
