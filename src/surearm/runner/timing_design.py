"""From the options of `time`, as numbers or as people type them, to a design with a budget."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from surearm.design import Design
from surearm.errors import InputError
from surearm.limits import MAX_ARMS
from surearm.metric import Metric
from surearm.quantities import parse_quantity
from surearm.report.scales import Scale

type Share = float | str

_METRICS = frozendict(wall=Metric("time", unit="ms"), cpu=Metric("CPU time", unit="ms"))
_NUMBER = r"(-?\d{1,15}(?:\.\d{1,15})?)"
_ALIKE = 2.0  # prices within this factor are not worth telling apart
_CLOSE_CALL, _CLOSE_CALL_RUNS = 40_000, 2_000  # the milliseconds for a small difference, unless they buy more runs


def scanned(name: str, listed: str | Iterable[Any]) -> list[Any]:
    """A scan's values, from a list or from text such as 1..9, 0..100:20 or fast,small."""
    values = list(itertools.islice(listed, MAX_ARMS + 1)) if isinstance(listed, Iterable) else []
    if not re.fullmatch(r"\w+", str(name)) or not (values or isinstance(listed, str)):
        raise InputError(f"a scan has a name and values, as in level=1..9; not {name!r} and {listed!r}")
    if not isinstance(listed, str):
        return values
    values = []
    for part in listed.split(","):
        if match := re.fullmatch(rf"{_NUMBER}\.\.{_NUMBER}(?::{_NUMBER})?", part.strip()):
            first, last, step = map(Decimal, match.groups("1"))
            if step <= 0 or not 0 <= last - first < step * MAX_ARMS:
                raise InputError(f"{part!r} must go upwards, in at most {MAX_ARMS:,} steps")
            values += [f"{first + i * step:f}" for i in range(int((last - first) / step) + 1)]
        else:
            values.append(part.strip())
    return list(dict.fromkeys(values))


def milliseconds(option: str, given: object) -> float:
    with suppress(InputError):
        value, unit = parse_quantity(str(given), "ms")
        if unit is not None and value > 0:
            return value
    raise InputError(f"{option} must be a time with its unit, such as 200ms, 1.5s or 2min; not {given!r}")


def _share(option: str, given: Share, sign: int) -> float:
    """Of the time: to save if `sign` is 1, or to lose if it is -1. A bare 5 is more likely meant as 5% than as 500%."""
    with suppress(InputError, ZeroDivisionError):
        share, unit = parse_quantity(str(given))
        if unit in ("x", "X"):
            share = sign * (1 - share**-sign)
        if unit in (None, "%", "x", "X") and 0 <= share < (math.inf if unit and sign < 0 else 1):
            return share
    raise InputError(f"{option} must be a share under 100%, such as 10%, or a factor such as 1.5x; not {given!r}")


def question(
    names: Sequence[str],
    *,
    faster_by: Share | None = None,
    slower_by: Share | None = None,
    limit: object = None,
    goal: str = "any",
    within: Share | None = None,
    clock: str = "wall",
    seed: int = 0,
) -> Design:
    """The design, without its budget. The fastest needs no control."""
    if goal not in ("any", "best") or (within is not None and goal != "best"):
        raise InputError("--goal is any or best, and --within goes with best")
    if clock not in tuple(_METRICS):
        raise InputError(f"--clock is wall or cpu, not {clock!r}")
    if sum(each is not None for each in (faster_by, slower_by, limit)) > 1:
        raise InputError("--faster-by, --slower-by and --limit each say what to beat: give one of them")
    if len(names) < (2 if limit is None else 1):
        raise InputError("give a second command or function to compare with the first, or a --limit such as 200ms")
    claim: dict[str, Any] = {"control": names[0], "relative": True, "target": 0.0}
    if faster_by is not None:
        claim["target"] = _share("--faster-by", faster_by, 1)
    elif slower_by is not None:
        claim["target"] -= _share("--slower-by", slower_by, -1)
    elif limit is not None or goal == "best":
        claim = {"target": None if limit is None else milliseconds("--limit", limit)}
    if goal == "best":
        claim |= {"goal": goal, "within": _share("--within", 0.05 if within is None else within, -1), "relative": True}
    else:
        claim |= {"rule": "optimistic"}
    return Design(names, **claim, direction="below", stop_early=True, metric=_METRICS[clock], seed=seed)


def budgeted(design: Design, prices: Mapping[str, float], span: float | None, close: bool) -> Design:
    """Give the design its budget: in milliseconds where the warm-up showed unequal prices, and otherwise in runs.

    span: the milliseconds to spend. close: a difference of a few percent matters.
    """
    count = len(design.arms)
    if design.budget is not None or not prices:
        return design.replace(budget=design.budget or 100 + 10 * count)
    costs = {name: float(f"{prices.get(name, min(prices.values())):.2g}") for name in design.arms}
    cheapest, once = min(costs.values()), sum(costs.values())
    if span is None:
        # A run near the threshold costs what the control's does, or the limit. Short ones are noisier, and get more.
        price = costs[design.control] if design.control else max(cheapest, min(design.target, max(costs.values())))
        price = cheapest if design.rivalry else price
        span = 2 * once + price * min(max(500 * count / price, 60 + 2 * count), 100 + 40 * count)
        span = max(span, min(_CLOSE_CALL, _CLOSE_CALL_RUNS * once)) if close else span
    if span < once:
        raise InputError(f"the budget cannot run each command once, which takes {Scale('ms').text(once)}")
    if max(costs.values()) <= _ALIKE * cheapest:
        return design.replace(budget=round(span / once * count))
    return design.replace(budget=math.ceil(span), costs=costs, cost_unit="ms")
