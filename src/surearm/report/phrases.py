"""The small pieces that sentences about findings are made of."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from surearm.design import Design
from surearm.report.findings import ArmResult, Findings
from surearm.stats.intervals import Estimate

type Facts = Iterator[tuple[str, str]]

NAMED = 3  # arms in a sentence


def percent(chance: float) -> str:
    """Never rounds to certainty."""
    if not 0.00005 < chance < 0.99995:
        return "over 99.99%" if chance > 0.5 else "under 0.01%"
    return f"{chance:.1%}" if 0.01 <= chance <= 0.98 else f"{chance:.2%}"


def roughly(value: float) -> float:
    return float(f"{value:.2g}")


def observation(design: Design) -> str:
    return "user" if design.user else "observation"


def date(moment: datetime) -> str:
    return moment.astimezone().date().isoformat()


def listed(words: Sequence[str], most: int = NAMED) -> str:
    *first, last = words if len(words) <= most else [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


def names(arms: Sequence[str]) -> str:
    return listed([f"'{arm}'" for arm in arms])


def name(result: Findings, row: ArmResult) -> str:
    return row.arm + (" (control)" if row.arm == result.design.control else " (dropped)" if row.dropped else "")


def mean_of(row: ArmResult) -> Estimate | None:
    if row.mean is None:
        return None
    return Estimate(row.mean, *(row.mean if end is None else end for end in (row.low, row.high)))
