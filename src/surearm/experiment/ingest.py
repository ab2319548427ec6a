"""Checks what users tell, and turns it into the groups that the log keeps."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surearm import checks, tables
from surearm.design import Design
from surearm.errors import InputError
from surearm.experiment.events import Observations
from surearm.experiment.items import Catalogue
from surearm.limits import MAX_BUDGET, MAX_VALUE
from surearm.models.base import Question
from surearm.models.gaussian import Gaussian
from surearm.readout import Parts
from surearm.stats.moments import Summary
from surearm.tables.figures import merged
from surearm.tables.grid import not_zero_one

type Columns = Mapping[str, NDArray[Any]]
_NUMBER = (float, int)
_new = tuple.__new__  # a named tuple in half the time


def digest(*content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:32]


def checked_values(design: Design, arm: str, values: Any) -> Columns:
    """One number or many, or the same for each column."""
    name = f"the values of arm {arm!r}"
    columns = design.checked_columns(name, values)
    for vector in (columns[question.metric.name] for question in design.questions if question.binary):
        if len(odd := not_zero_one(vector).nonzero()[0]):
            raise InputError(
                f"{name} must be 0 or 1 under the Bernoulli model: number {odd[0] + 1} is {vector[odd[0]]:g}"
            )
    return columns


def of_values(design: Design, arm: str, values: Any) -> Observations:
    one = values
    if type(one) is not float:
        one = one[0] if (type(one) is list or (type(one) is np.ndarray and one.ndim == 1)) and len(one) == 1 else one
        one = one.item() if isinstance(one, np.bool_ | np.integer | np.floating) else one
    plain = isinstance(one, _NUMBER) and not design.guardrails and len(design.columns) == 1
    plain = plain and not (design.metric.transformed or design.readout)
    if plain and (one in (0, 1) if design.model.binary else abs(one) <= MAX_VALUE):  # NumPy would be slow
        return _new(Observations, (arm, (_new(Summary, (1, float(one), 0.0, 0.0)),), None, None))
    return of_columns(design, arm, checked_values(design, arm, values))


def of_columns(design: Design, arm: str, columns: Columns) -> Observations:
    if not len(columns[design.metric.name]):
        return Observations(arm, (Summary(0, 0.0),))
    moments = tuple(question.metric.moments(columns) for question in design.questions)
    parts = [design.readout.moments(columns)] if design.readout and design.has_parts else []
    return Observations(arm, (*moments, *parts))


def of_items(design: Design, catalogue: Catalogue, arm: str, columns: Columns, items: Any) -> Observations:
    """Several values of one item are its epochs, and count as their mean."""
    texts = [catalogue.find(item) for item in ([items] if isinstance(items, str) or np.isscalar(items) else items)]
    if len(texts) != len(columns[design.metric.name]):
        raise InputError(f"arm {arm!r} has {len(columns[design.metric.name]):,} values for {len(texts):,} items")
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    if len(places) < len(texts):
        ids = np.array([places[text] for text in texts])
        first = np.unique(ids, return_index=True)[1]
        columns = {
            name: values[first] if name in design.labels else np.bincount(ids, values) / np.bincount(ids)
            for name, values in columns.items()
        }
    for question in design.questions:
        if question.model.binary and (columns[question.metric.name] % 1).any():
            raise InputError(f"arm {arm!r} has epochs that disagree, whose mean is no 0/1 outcome: leave the model out")
    values = [columns[name].tolist() for name in _kept(design)]
    reported = slice(len(design.questions), len(design.metrics))
    values[reported] = [[None if x != x else x for x in column] for column in values[reported]]
    return of_columns(design, arm, columns)._replace(items=list(places), values=values)


def _kept(design: Design) -> list[str]:
    return [*(metric.name for metric in design.metrics), *design.labels]


def columns_of_rows(design: Design, rows: Iterable[Sequence[Any]]) -> Columns:
    """Undo `of_items`, from what is kept of each item."""
    columns = zip(_kept(design), zip(*rows, strict=True), strict=True)
    return {name: np.array(values, object if name in design.labels else float) for name, values in columns}


def of_summary(design: Design, arm: str, n: Any, given: Mapping[str, Any], segment: Any) -> Observations:
    """`given` has `mean`, `sd`, `skew` and `successes`: with guardrails, each by metric."""
    if design.items is not None or any(metric.derived or metric.transformed for metric in design.metrics):
        raise InputError("items, ratios, covariates, caps and logs need each observation, which a summary lacks")
    if (segment is None) != (design.by is None):
        raise InputError("give segment= if, and only if, the design reports segments (by)")

    def of_metric(question: Question) -> Summary:
        name, outcome = question.metric.name, question is design.question
        own = {
            key: each.get(name) if isinstance(each, Mapping) else each if outcome else None
            for key, each in given.items()
        }
        if not outcome and own["mean"] is own["successes"] is None:
            raise InputError(f"the metric {name!r} needs its figures too, as in mean={{{name!r}: ...}}")
        return _summary(question, checks.whole("n", n, 0, MAX_BUDGET), **own)

    try:
        moments = tuple(map(of_metric, design.questions))
        also = {
            x.title: of_metric(design.question._replace(metric=x, model=Gaussian(), binary=False)) for x in design.also
        }
        parts = Parts(also, {} if segment is None else {tables.arm_text(segment): moments[0]})
        return Observations(arm, (*moments, parts) if design.readout else moments)
    except InputError as error:
        raise InputError(f"summary of arm {arm!r}: {error}") from None


def _summary(question: Question, n: int, mean: Any, sd: Any, skew: Any, successes: Any) -> Summary:
    if (mean is None) == (successes is None) or (mean is None and (sd, skew) != (None, None)):
        raise InputError("give n with either mean (and sd and skew) or successes")
    if successes is not None:
        successes = checks.whole("successes", successes, 0, MAX_BUDGET)
        if successes > n:
            raise InputError(f"successes ({successes:,}) cannot exceed n ({n:,})")
        return Summary.of_successes(n, successes) if n else Summary(0, 0.0)
    if n <= 1 and sd != sd:  # what pandas gives as the sd of one value
        sd = skew = None
    if sd is not None and (sd := checks.number("sd", sd)) < 0:
        raise InputError(f"sd cannot be negative: {sd!r}")
    if skew is not None and sd is None:
        raise InputError("skew needs sd")
    skew = None if skew is None or ((n <= 2 or sd == 0) and skew != skew) else checks.number("skew", skew)
    mean = checks.number("mean", mean)
    return _fitted(question, Summary.of_statistics(n, mean, sd, skew)) if n else Summary(0, 0.0)


def _fitted(question: Question, summary: Summary) -> Summary:
    """The model may refuse a summary. Only what it knows for sure, the moments of 0/1 outcomes, is filled in here."""
    complete = question.model.complete(summary, 0.0)
    return complete if question.binary else summary


def of_table(
    design: Design, catalogue: Catalogue, table: tables.Table
) -> Iterator[tuple[str | None, dict[str, Observations]]]:
    """Each round's label, and its observations by arm."""
    for label, rows in itertools.groupby(table.groups, lambda row: row.round):
        groups: dict[str, Observations] = {}
        for row in rows:
            group = _of_table_group(design, catalogue, row)
            if group.arm in groups:
                if design.items is not None or design.user is not None:
                    raise InputError(f"{row.where}: arm {group.arm!r} is spelled in two ways in one round")
                group = Observations(group.arm, merged(groups[group.arm].moments, group.moments))
            if group.n:
                groups[group.arm] = group
        yield label, groups


def _of_table_group(design: Design, catalogue: Catalogue, row: tables.Group) -> Observations:
    """One arm's rows of one round."""
    try:
        arm = design.find(row.arm)
        if design.items is not None:
            if row.items is None or row.columns is None:
                raise InputError("a test set needs each row's item: name its column with --item")
            return of_items(design, catalogue, arm, row.columns, row.items)
        if design.model.binary and row.first_nonbinary:
            raise InputError(f"{row.first_nonbinary} is not 0 or 1, as the Bernoulli model needs")
        expected = len(design.questions) + design.has_parts
        if len(row.moments) != expected or design.metric.derived == isinstance(row.moments[0], Summary):
            raise InputError("the table was read without the design's columns; give tell_table the file itself")
        pairs = zip(design.questions, row.moments, strict=False)
        fitted = (_fitted(q, m) if isinstance(m, Summary) and m.n else m for q, m in pairs)
        return Observations(arm, (*fitted, *row.moments[len(design.questions) :]))
    except InputError as error:
        raise InputError(f"{row.where}, arm {row.arm!r}: {error}") from None
