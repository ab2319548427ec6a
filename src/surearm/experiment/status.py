"""An experiment's result: the judgement's figures, with what the log knows of its course and of its data."""

import dataclasses
from collections import Counter
from datetime import UTC, datetime

from surearm.experiment.breakdowns import breakdowns
from surearm.experiment.journal import Journal
from surearm.experiment.judging import judge
from surearm.experiment.state import State
from surearm.report import readout, warnings
from surearm.report.conclusion import Conclusion
from surearm.report.findings import Point
from surearm.report.result import Result


def split_warnings(state: State) -> list[str]:
    return state.splits.warnings(state.run, state.split(), state.progress.finished)


def result_of(journal: Journal) -> Result:
    judgement = judge(journal)
    state, (run, arms, _, _, decision, _) = journal.state, judgement.engine
    sources, corrections, names = state.sources, state.corrections, state.names
    history = dataclasses.replace(state.history, points=list(state.history.points))
    if [arm.count for arm in arms] != (history.counts or [0] * len(arms)):
        history.record(run, arms)
    missing = sum((Counter(sheet["missing"]) for sheet in sources.sheets.values()), Counter())
    crossed = sum(sheet["crossed"] for sheet in sources.sheets.values())
    doubts = [*warnings.withheld(judgement), *warnings.empty_weekdays(judgement), *split_warnings(state)]
    doubts += warnings.lost(sources.failures, missing, crossed, corrections.retracted.values())
    if decision.arm >= 0:
        means = [(n, mean) for *_, changes in history.points for row, n, mean, _ in changes if row == decision.arm]
        doubts += warnings.about_spread(judgement, sources.assumed_skew)
        doubts += warnings.about_time(judgement, state.series, means, bool(state.numbering.taken))
    findings = Conclusion(judgement).findings()
    result = Result(
        **findings,
        **breakdowns(journal, findings["arm"]),
        hopeless=state.progress.hopeless,
        spent=state.spent,
        round=run.round,
        owed={} if run.daily else state.owed(),
        history=tuple(
            Point(number, spent, *({names[change[0]]: change[at] for change in changes} for at in (1, 3, 2)))
            for number, spent, changes in history.points
        ),
        warnings=tuple(doubts),
        started=_moment(state.progress.started),
        updated=_moment(state.progress.updated),
        dates=tuple(sorted(sources.dates, key=sources.dates.__getitem__)),
        joined=tuple(state.newcomers),
        restated=tuple(corrections.restated),
        restated_at=_moment(corrections.restated_at),
    )
    return dataclasses.replace(result, warnings=(*readout.remarks(result), *doubts)) if result.by_segment else result


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
