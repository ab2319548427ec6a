"""An experiment's findings as words, data, a page and a picture."""

from collections.abc import Sequence
from typing import Any

from surearm.report import analyst, charts, headline, markdown, readout, wording
from surearm.report.document import Document
from surearm.report.findings import ArmResult, Breakdown, Findings
from surearm.report.reportable import Reportable
from surearm.stats.intervals import Estimate


class Result(Findings, Reportable):
    """The verdict. `Findings` lists the attributes."""

    @property
    def verdict(self) -> str:
        """The verdict in a sentence. More follow about guardrails, and about figures that were restated."""
        return headline.verdict(self)

    @property
    def details(self) -> str:
        """The probabilities and the bar behind the verdict, for an analyst."""
        return analyst.details(self)

    @property
    def also(self) -> dict[str, dict[str, Estimate]]:
        """For each further metric, each arm's change from the control, or its mean without one."""
        return readout.figures(self, self.by_metric)

    @property
    def segments(self) -> dict[str, dict[str, Estimate]]:
        """For each segment, each arm's lift on the outcome, or its mean without a control."""
        return readout.figures(self, self.by_segment)

    def records(self) -> list[dict[str, Any]]:
        lifts = ("lift", "lift_low", "lift_high") if self.design.control is not None else ()
        return [
            {
                "arm": row.arm,
                "count": row.n,
                **{name: getattr(row, name) for name in ("mean", "low", "high", "score", "probability", "dropped")},
                **dict(zip(lifts, row.lift.to_dict().values() if row.lift else [None] * 3, strict=False)),
            }
            for row in self.arms
        ]

    def to_dict(self) -> dict[str, Any]:
        names = (
            "verdict",
            "details",
            "certified",
            "decision",
            "reason",
            "arm",
            "probability",
            "posterior_success",
            "score",
            "evidence",
            "bar",
        )
        progress = ("done", "hopeless", "spent", "round", "owed", "counts", "means")
        return {
            **{name: getattr(self, name) for name in (*names, *progress, "bound", "more_needed", "even_split")},
            **{name: getattr(self, name) for name in ("at_best", "more_to_reject", "behind")},
            "contenders": list(self.contenders),
            "gaps": {arm: gap.to_dict() for arm, gap in self.gaps.items()},
            "passed": list(self.passed),
            "interval": self.interval and self.interval.to_dict(),
            "guardrails": [each.to_dict() for each in self.guardrails],
            "also": self._breakdowns(self.by_metric),
            "segments": self._breakdowns(self.by_segment),
            "joined": list(self.joined),
            "restated": list(self.restated),
            "lift": self.lift and self.lift.to_dict(),
            "relative_lift": self.relative_lift and self.relative_lift.to_dict(),
            "warnings": list(self.warnings),
            "arms": self.records(),
            "design": self.design.to_dict(),
        }

    def _breakdowns(self, found: Sequence[Breakdown]) -> dict[str, dict[str, Any]]:
        def record(row: ArmResult, estimate: Estimate) -> dict[str, Any]:
            relative = row.relative_lift and row.relative_lift.to_dict()
            return estimate.to_dict() | {"count": row.n, "mean": row.mean, "relative": relative}

        figures = readout.figures(self, found)
        return {x.name: {arm: record(x.rows[arm], each) for arm, each in figures[x.name].items()} for x in found}

    def markdown(self, *, details: bool = False) -> str:
        """The summary for a pull request's comment."""
        return markdown.summary(self, self.details if details else "")

    def _document(self, *, brief: bool = False) -> Document:
        return charts.document(self, brief)

    def __str__(self) -> str:
        return wording.text(self)
