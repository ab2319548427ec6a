"""Checks what users tell, and turns it into the groups that the log keeps."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from surearm import checks
from surearm.design import Design
from surearm.errors import InputError
from surearm.experiment.ledger import group_of
from surearm.limits import MAX_BUDGET, MAX_VALUE
from surearm.stats.moments import Summary
from surearm.tables import Group, Table

_NUMBER = (float, int)


def digest(*content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:32]


def one_value(design: Design, values: Any) -> float | None:
    """The number, if this is plainly just one, and a valid one."""
    if type(values) is not float:
        if type(values) is list and len(values) == 1:
            values = values[0]
        elif type(values) is np.ndarray and values.shape == (1,):
            values = values.item()
        if not isinstance(values, _NUMBER):
            return None
    return float(values) if (values in (0, 1) if design.model.binary else abs(values) <= MAX_VALUE) else None


def of_values(design: Design, arm: str, values: Any) -> list[Any]:
    """One number or many."""
    if (one := one_value(design, values)) is not None:
        return [arm, 1, one, 0.0, 0.0]
    name = f"the values of arm {arm!r}"
    vector = checks.numbers(name, values)
    if not len(vector):
        return [arm, 0, 0.0, 0.0, 0.0]
    if design.model.binary and len(odd := ((vector != 0) & (vector != 1)).nonzero()[0]):
        raise InputError(f"{name} must be 0 or 1 under the Bernoulli model: number {odd[0] + 1} is {vector[odd[0]]:g}")
    return group_of(arm, Summary.of_values(vector))


def of_summary(design: Design, arm: str, n: Any, mean: Any, sd: Any, skew: Any, successes: Any) -> list[Any]:
    try:
        n = checks.whole("n", n, 0, MAX_BUDGET)
        if (mean is None) == (successes is None) or (mean is None and (sd, skew) != (None, None)):
            raise InputError("give n with either mean (and sd and skew) or successes")
        if successes is not None:
            successes = checks.whole("successes", successes, 0, MAX_BUDGET)
            if successes > n:
                raise InputError(f"successes ({successes:,}) cannot exceed n ({n:,})")
            return group_of(arm, Summary.of_successes(n, successes) if n else Summary(0, 0.0))
        if n <= 1 and sd != sd:  # what pandas gives as the sd of one value
            sd = skew = None
        if sd is not None and (sd := checks.number("sd", sd)) < 0:
            raise InputError(f"sd cannot be negative: {sd!r}")
        if skew is not None and sd is None:
            raise InputError("skew needs sd")
        skew = None if skew is None or ((n <= 2 or sd == 0) and skew != skew) else checks.number("skew", skew)
        mean = checks.number("mean", mean)
        return _fitted(design, arm, Summary.of_statistics(n, mean, sd, skew)) if n else [arm, 0, 0.0, 0.0, 0.0]
    except InputError as error:
        raise InputError(f"summary of arm {arm!r}: {error}") from None


def _fitted(design: Design, arm: str, summary: Summary) -> list[Any]:
    """The model may refuse a summary. Only what it knows for sure, the moments of 0/1 outcomes, is filled in here."""
    complete = design.model.complete(summary, 0.0)
    return group_of(arm, complete if design.model.binary else summary)


def of_table(
    design: Design, table: Table, totals: dict[str, Summary] | None
) -> Iterator[tuple[str | None, list[list[Any]]]]:
    """Yield each round's label and groups. With the `totals` told so far, the rows are running totals."""
    last = table.groups[-1].round if table.groups else None
    for label, rows in itertools.groupby(table.groups, lambda group: group.round):
        yield label, list(_groups(design, rows, totals, label == last))


def _groups(
    design: Design, rows: Iterable[Group], totals: dict[str, Summary] | None, latest: bool
) -> Iterator[list[Any]]:
    seen = set()
    for row in rows:
        try:
            arm, summary = design.find(row.arm), row.summary
            if totals is not None:
                if arm in seen:
                    raise InputError("it has two running totals in one round")
                seen.add(arm)
                before = totals.get(arm, Summary(0, 0.0))
                if summary.n <= before.n and not latest:
                    continue
                totals[arm], summary = summary, _since(before, summary, design.model.binary)
            if design.model.binary and row.first_nonbinary:
                raise InputError(f"{row.first_nonbinary} is not 0 or 1, as the Bernoulli model needs")
            if summary.n:
                yield _fitted(design, arm, summary)
        except InputError as error:
            raise InputError(f"{row.where}, arm {row.arm!r}: {error}") from None


def _since(before: Summary, total: Summary, binary: bool) -> Summary:
    """The observations that turn one running total into the next."""
    n = total.n - before.n
    if n < 0:
        raise InputError(f"its running total of {total.n:,} is under the {before.n:,} observations already told")
    if n == 0 and not math.isclose(total.mean, before.mean, rel_tol=1e-3, abs_tol=1e-12):
        raise InputError("its running mean changed though its count did not; retract the tell that was wrong")
    if n == 0 or before.n == 0:
        return total._replace(n=n)
    mean = total.mean + (total.mean - before.mean) * before.n / n
    if binary:
        if not 0 <= round(n * mean) <= n:
            raise InputError(f"its running successes changed by {round(n * mean):,} in {n:,} more observations")
        return Summary(n, mean)
    m2 = total.m2 - before.merge(Summary(n, mean)).m2
    if m2 < -0.05 * total.m2:
        raise InputError("its running sd is too small for the observations already told")
    m2 = 0.0 if m2 < 0 or n == 1 else m2  # a rounded sd can leave a little less than nothing
    return Summary(n, mean, m2, total.m3 - before.merge(Summary(n, mean, m2)).m3)
