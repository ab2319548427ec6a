"""What is reported beside a verdict and is no part of it: further metrics, and the outcome in each segment."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surearm.errors import InputError
from surearm.limits import MAX_SEGMENTS
from surearm.metric import Metric
from surearm.stats.moments import Moments

NO_LABEL = "(none)"


class Parts(NamedTuple):
    """The moments of one arm's observations for each further metric, and for each segment. Each has its own count."""

    also: Mapping[str, Moments]
    segments: Mapping[str, Moments]

    def merge(self, other: Parts) -> Parts:
        return self.combined(other, lambda a, b: a.merge(b))

    def combined(self, other: Parts, how: Callable[[Any, Any], Any]) -> Parts:
        """A part that only one of them has stays as it is, and one that is left empty goes."""
        found = (
            {**mine, **{name: how(mine[name], each) if name in mine else each for name, each in theirs.items()}}
            for mine, theirs in zip(self, other, strict=True)
        )
        return Parts(*({name: each for name, each in parts.items() if each.n} for parts in found))


@dataclass(frozen=True)
class Readout:
    """Its `moments` follow those of the outcome and the guardrails."""

    outcome: Metric
    also: tuple[Metric, ...]
    by: str | None

    def moments(
        self,
        columns: Mapping[str, NDArray[Any]],
        labels: Any = None,
        summarise: Callable[[Metric, NDArray[np.intp]], Moments] | None = None,
    ) -> Parts:
        """With `labels`, the column of segments holds places in it. `summarise` is for rows that are summaries."""

        def of_rows(metric: Metric, rows: NDArray[np.intp]) -> Moments:
            return metric.moments({name: columns[name][rows] for name in metric.columns})

        summarise = summarise or of_rows
        also: dict[str, Moments] = {}
        segments: dict[str, Moments] = {}
        for metric in self.also:
            known = np.flatnonzero(~np.isnan(columns[metric.name] + columns[metric.per or metric.name]))
            also |= {metric.title: summarise(metric, known)} if len(known) else {}
        if self.by is not None:
            order = np.argsort(columns[self.by], kind="stable")
            ordered = columns[self.by][order]
            starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
            if len(starts) > MAX_SEGMENTS:
                raise InputError(
                    f"{self.by!r} has over {MAX_SEGMENTS:,} values, which is past the limit for segments (by)"
                )
            for label, rows in zip(ordered[starts].tolist(), np.split(order, starts[1:]), strict=True):
                segments[(label if labels is None else labels[label]) or NO_LABEL] = summarise(self.outcome, rows)
        return Parts(also, segments)


def as_labels(texts: Iterable[str]) -> NDArray[Any]:
    return np.array([text or NO_LABEL for text in texts], object)
