"""Further metrics and segments. Each is judged as an experiment of its own, which had the same rounds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from surearm.certificate.judgement import Judgement
from surearm.certificate.rejection import failed_claim
from surearm.design import Design
from surearm.experiment import ingest, judging
from surearm.experiment.events import Asked, Closed, Event, Observations, Told, standing_tells
from surearm.experiment.journal import Journal
from surearm.experiment.state import State
from surearm.limits import MAX_BUDGET
from surearm.readout import Parts
from surearm.report.conclusion import Conclusion
from surearm.report.findings import Breakdown
from surearm.stats.moments import Summary
from surearm.stats.quantiles import score_beyond

type Rounds = dict[int, list[Observations]]

_REMARK_RATE = 0.05


def breakdowns(journal: Journal, arm: str | None) -> dict[str, Any]:
    """The fields of `Findings`. `arm` is the recommended one."""
    design = journal.state.design
    if design.readout is None:
        return {}
    also, segments = _of_parts(journal) if design.items is None else _of_items(journal.state)
    plain = {"control": design.control, "days": design.days, "items": design.item_count, "cluster": design.cluster}
    base = Design(design.arms, MAX_BUDGET, rule="uniform", target=0 if design.control else 0.5, **plain)
    further = [(each.title, _judged(base.replace(metric=each), also.get(each.title, {}))) for each in design.also]
    least = min(0.0, design.target) if design.control else design.target if design.has_target else base.target
    relative = design.relative and design.control is not None
    model = design.model if not getattr(design.model, "prior_mean", None) else type(design.model)()
    base = base.replace(metric=design.metric, direction=design.direction, target=least, relative=relative, model=model)
    judged = {label: _judged(base, segments[label]) for label in sorted(segments)}
    bar, row = score_beyond(_REMARK_RATE / max(1, len(judged))), design.rows.get(arm or "")

    def is_worse(each: Judgement) -> bool:
        return row is not None and design.has_target and failed_claim(each.opposite, row, bar) >= 0

    return {
        "by_metric": tuple(_breakdown(name, each, False) for name, each in further),
        "by_segment": tuple(_breakdown(name, each, is_worse(each)) for name, each in judged.items()),
    }


def _of_parts(journal: Journal) -> tuple[dict[str, Rounds], dict[str, Rounds]]:
    found: tuple[dict[str, Rounds], dict[str, Rounds]] = {}, {}
    for _, told in standing_tells(journal.events()):
        for group in (group for group in told.groups if isinstance(group.moments[-1], Parts)):
            for rounds, parts in zip(found, group.moments[-1], strict=True):
                for name, moments in parts.items():
                    rounds.setdefault(name, {}).setdefault(told.round, []).append(Observations(group.arm, (moments,)))
    return found


def _of_items(state: State) -> tuple[dict[str, Rounds], dict[str, Rounds]]:
    design = state.design
    found: tuple[dict[str, Rounds], dict[str, Rounds]] = {}, {}
    for arm, graded in ((arm, graded) for arm, graded in state.grades.values.items() if graded):
        items, columns = np.array(list(graded)), ingest.columns_of_rows(design, graded.values())
        for kind, name, column, rows in _subsets(design, columns):
            values = [columns[each][rows].tolist() for each in (column, design.cluster) if each]
            group = Observations(arm, (Summary.of_values(columns[column][rows]),), items[rows].tolist(), values)
            found[kind].setdefault(name, {1: []})[1].append(group)
    return found


def _subsets(design: Design, columns: ingest.Columns) -> Iterator[tuple[int, str, str, Any]]:
    for metric in design.also:
        if (known := ~np.isnan(columns[metric.name])).any():
            yield 0, metric.title, metric.name, known
    for label in dict.fromkeys(columns[design.by].tolist()) if design.by else ():
        yield 1, label, design.metric.name, columns[design.by or ""] == label


def _judged(design: Design, rounds: Rounds) -> Judgement:
    events: list[Event] = []
    for number, groups in sorted(rounds.items()):
        asks = list({group.arm: group.n for group in groups}.items())
        events += [Asked(number, 0.0, asks, False), Told(number, 0.0, groups), Closed(number, 0.0)]
    state = State.of_log(design, None, events)
    return Judgement(design, judging.weighed(state), None, True, *judging.paired_moments(state))


def _breakdown(name: str, judgement: Judgement, worse: bool) -> Breakdown:
    rates = judgement.engine.claims[0].zero_one
    return Breakdown(name, judgement.design.outcome, rates, Conclusion(judgement).plain_rows(), worse)
