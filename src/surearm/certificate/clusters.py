"""Items that come in clusters, as questions share a passage, are fewer independent observations than they seem."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from surearm.core.state import Engine

type Graded = Mapping[str, Sequence[Any]]  # by item: its value of each metric, and last its cluster

_ONE_CLUSTER = 1e6  # shows nothing of how clusters differ


def allow_for(engine: Engine, grades: Sequence[Graded]) -> None:
    """Set the `dependence` of each row of evidence. `grades` are by row, the control's last."""
    run, arms, claims, evidence, _, race = engine
    for i, own in enumerate(grades):
        for m, claim in enumerate(claims):
            other = grades[-1] if claim.paired and i < run.arms else None
            evidence[claim.first + i].dependence = _inflation(own, other, m) - 1
        if race.rows and run.best >= 0 and i not in (run.best, run.arms):
            race.rows[len(arms) + i].dependence = _inflation(own, grades[run.best], 0) - 1


def _inflation(own: Graded, other: Graded | None, m: int) -> float:
    """The cluster-robust variance of a mean over the plain one, allowing for few clusters as Student's t does."""
    items = [item for item in own if other is None or item in other]
    gaps = np.array([own[item][m] - (0.0 if other is None else other[item][m]) for item in items])
    names, clusters = np.unique([own[item][-1] for item in items], return_inverse=True)
    if len(names) == len(items):
        return 1.0
    if len(names) == 1:
        return _ONE_CLUSTER
    gaps -= gaps.mean()
    sizes = np.bincount(clusters)
    if not gaps.any():  # values that are all alike may be so only within their clusters
        return float(sizes @ sizes / len(items))
    robust = np.sum(np.bincount(clusters, gaps) ** 2 / (1 - sizes / len(items)))
    worth = len(items) ** 2 / float(sizes @ sizes)  # so many clusters of one size
    return max(1.0, float(robust / (gaps @ gaps)) * (1 + 4 / max(worth - 1, 0.1)))
