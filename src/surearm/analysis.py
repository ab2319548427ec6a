"""A verdict on data that is already in.

The table becomes the log of an experiment with a fixed split, which asked for just what it got.
"""

import dataclasses
import inspect
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from surearm import checks
from surearm.certificate.survival import refuse_changed_split, refuse_fragile
from surearm.core.contrast import is_zero_one
from surearm.design import Design, Guardrail, checked_guardrails, further_metrics
from surearm.errors import InputError
from surearm.experiment import ingest
from surearm.experiment.breakdowns import breakdowns
from surearm.experiment.events import Asked, Closed, Finished, Told
from surearm.experiment.items import Catalogue
from surearm.experiment.journal import Journal
from surearm.experiment.status import result_of
from surearm.metric import Metric
from surearm.models.bernoulli import Bernoulli
from surearm.models.gaussian import Gaussian
from surearm.report.readout import remarks
from surearm.report.result import Result
from surearm.report.warnings import mismatch
from surearm.stats.blocks import clearly_higher
from surearm.stats.moments import Joint, Moments
from surearm.storage.log import MemoryLog
from surearm.tables import Group, Table, read_table
from surearm.tables.inputs import Input, gather
from surearm.tables.names import shown

_QUESTION = {"goal", "within", "target", "direction", "control", "relative", "costs"}
_QUESTION |= {"model", "delta", "false_rate", "seed", "user", "title"}
_COLUMNS = inspect.signature(read_table).parameters.keys() - {"source", "metrics", "binary", "maybe_binary", "by_day"}
_COLUMNS -= {"item_cluster"}


def analyze(
    source: Any,
    *,
    metric: str | Metric = "value",
    unit: str | None = None,
    per: str | None = None,
    covariates: str | Iterable[str] = (),
    cap: float | str | None = None,
    log: bool = False,
    guardrails: Iterable[Guardrail] = (),
    shares: Mapping[Any, float] | str | None = None,
    **options: Any,
) -> Result:
    """Return the verdict on a data frame, a file, several files or a folder, whose split was fixed in advance.

    `options` are those of `Design` that state the question, and those of `read_table`. The arms come from the table,
    and 0/1 metrics are recognised unless a model is given. Of running totals (`cumulative`), the last count.
    Where each file is an arm, the first is the control, unless the goal is "best" or `control` is "".
    With no control and no target, the goal is "best". The files of the tools in docs/tools.md need no options.
    unit, per, covariates, cap, log: short for the same in a `Metric`.
    shares: the split that was intended, by arm or "even". The counts are checked against it.
    """
    for name in options.keys() - {*_QUESTION, *_COLUMNS}:
        known = name in {field.name for field in dataclasses.fields(Design)}
        why = "the table holds all there is to judge; a test set's column is `item`" if known else "there is none such"
        raise InputError(f"analyze takes no option {name!r}: {why}")
    columns = {name: value for name, value in options.items() if name in _COLUMNS}
    asked = {name: value for name, value in options.items() if name in _QUESTION and value is not None}
    asked["false_rate"] = options.get("false_rate", Design.false_rate)
    columns["also"] = further_metrics(columns.get("also") or ())
    outcome = _outcome(metric, columns, unit=unit, per=per, covariates=covariates, cap=cap, log=log)
    given = source if isinstance(source, Input) else gather(source, **options, metric=outcome.name)
    outcome = dataclasses.replace(outcome, name=given.metric or outcome.name, log=outcome.log or given.log)
    asked = {"direction": given.direction, **asked, "control": given.control}
    if given.control is None and "target" not in asked:
        asked.setdefault("goal", "best")
    guardrails = checked_guardrails(guardrails)
    stated = [
        (outcome, asked.get("model")),
        *((g.metric, None if g.model == Gaussian() else g.model) for g in guardrails),
    ]
    table = given.read(
        metrics=[each for each, _ in stated],
        binary=[each.name for each, model in stated if getattr(model, "binary", False)],
        maybe_binary=[each.name for each, model in stated if model is None and each.per is None and not each.log],
        by_day=not columns.get("cumulative"),
        **columns,
    )
    if not table.groups:
        raise InputError("the table has no observations")
    totals, table = table, _last_totals(table) if columns.get("cumulative") else table
    design = Design(
        dict.fromkeys(group.arm for group in table.groups),
        **asked,
        rule="uniform",
        rounds=len({group.round for group in table.groups}),
        items=_items(table.groups),
        metric=dataclasses.replace(table.metrics[0], unit=outcome.unit or table.unit),
        guardrails=[dataclasses.replace(g, metric=m) for g, m in zip(guardrails, table.metrics[1:], strict=False)],
        also=table.metrics[1 + len(guardrails) :],
        by=columns.get("by"),
    )
    design = design.replace(budget=math.fsum(design.price(group.arm) * group.summary.n for group in table.groups))
    _refuse_empty_ratios(design, table)
    design = _with_rates(design, table, [model is None for _, model in stated])
    result = _result(design, table)
    if columns.get("cumulative"):
        refuse_changed_split(design, totals, result.decision, result.arm)
    doubts = [] if columns.get("cumulative") else refuse_fragile(design, table, result.decision, result.arm)
    warnings = (
        *_mismatch(design, result.counts, shares),
        *_worse(design, table),
        *doubts,
        *result.warnings,
        *table.notes,
    )
    return dataclasses.replace(
        result, design=design.replace(budget=None), warnings=warnings, started=None, updated=None
    )


def _items(groups: Iterable[Group]) -> list[str] | None:
    return list(dict.fromkeys(item for group in groups for item in group.items or ())) or None


def _result(design: Design, table: Table) -> Result:
    """A cluster that the arms share is an item, and in a segment only that part of it is."""
    if not (table.segmented and design.items):
        return result_of(_journal(design, table))
    result = result_of(_journal(design.replace(by=None), table))
    budget = math.fsum(design.price(group.arm) * group.summary.n for group in table.segmented)
    split = design.replace(items=_items(table.segmented), budget=budget)
    found = breakdowns(_journal(split, dataclasses.replace(table, groups=[*table.segmented])), result.arm)
    result = dataclasses.replace(result, design=design, by_segment=found["by_segment"])
    return dataclasses.replace(result, warnings=(*remarks(result), *result.warnings))


def _outcome(metric: str | Metric, columns: Mapping[str, Any], **parts: Any) -> Metric:
    """A metric without a name of its own goes by its column's."""
    outcome = metric if isinstance(metric, Metric) else Metric(metric)
    column = outcome.name == "value" and (columns.get("value") or columns.get("successes"))
    return dataclasses.replace(outcome, **{name: part for name, part in {"name": column, **parts}.items() if part})


def _last_totals(table: Table) -> Table:
    last: dict[str, Any] = {}
    for group in table.groups:
        if group.arm in last and group.summary.n < last[group.arm].summary.n:
            raise InputError(
                f"{group.where}, arm {group.arm!r}: its count falls from {last[group.arm].summary.n:,} to "
                f"{group.summary.n:,}, so these are no running totals; leave out --cumulative"
            )
        last[group.arm] = group
    return dataclasses.replace(table, groups=[group._replace(round=None) for group in last.values()])


def _refuse_empty_ratios(design: Design, table: Table) -> None:
    for place, metric in enumerate(question.metric for question in design.questions):
        counted = {group.arm for group in table.groups if not metric.per or np.ravel(group.moments[place].mean)[1]}
        for arm in (arm for arm in design.arms if arm not in counted):
            raise InputError(
                f"column {metric.per!r} is 0 in every row of arm {arm!r}, so its {metric.name!r} per {metric.per!r} is "
                f"undefined. Leave that arm out with --where, or leave out --per"
            )


def _with_rates(design: Design, table: Table, unstated: Sequence[bool]) -> Design:
    """Give `Bernoulli` to each metric without a model whose values are all 0 or 1, if its target can be a rate's."""
    for place, free in enumerate(unstated):
        if free and all(_zero_one(group.moments[place]) for group in table.groups):
            guardrails = [
                dataclasses.replace(each, model=Bernoulli()) if at == place else each
                for at, each in enumerate(design.guardrails, 1)
            ]
            with suppress(InputError):
                design = design.replace(guardrails=guardrails) if place else design.replace(model=Bernoulli())
    return design


def _zero_one(moments: Moments) -> bool:
    n, mean, m2, m3 = (np.ravel(part)[0] for part in moments) if isinstance(moments, Joint) else moments
    return is_zero_one(n, mean, m2, 1e-9) and not math.isnan(m3)


def _journal(design: Design, table: Table) -> Journal:
    log: Any = MemoryLog({})
    sheet = {"fingerprint": None, "missing": table.missing, "crossed": table.crossed}
    for number, (label, groups) in enumerate(ingest.of_table(design, Catalogue(design), table), 1):
        last = number == design.rounds
        log.append(Asked(number, 0.0, [(arm, group.n) for arm, group in groups.items()], last))
        date = None if label == str(number) or table.stratified else label
        log.append(Told(number, 0.0, list(groups.values()), sheet=sheet if last else None, date=date))
        log.append(Finished(number, 0.0, False) if last else Closed(number, 0.0))
    journal = Journal(log, design, None)
    with journal.transaction(write=False):
        return journal


def _worse(design: Design, table: Table) -> Iterator[str]:
    """Name the benchmarks that a suite's mean may hide."""
    levels, sign = table.levels, design.stated[0].sign
    if design.metric.log and len(control := levels.get(design.control or "", {})) > 1:
        for arm in (arm for arm in design.contenders if control.keys() & levels.get(arm, ())):
            items = [item for item in control if item in levels[arm]]
            own, other = ([suite[item] for item in items] for suite in (levels[arm], control))
            rate = (design.false_rate or 2 * design.delta) / len(design.contenders)
            found = clearly_higher(*((other, own) if sign > 0 else (own, other)), rate)
            named = [f"{shown(items[i])} ({math.expm1(own[i].mean - other[i].mean):+.1%})" for i in found[:10]]
            if found:
                rest = f" and {len(found) - 10} more" * (len(found) > 10)
                yield f"Arm {shown(arm)} is clearly worse than the control on {', '.join(named)}{rest}."


def _mismatch(design: Design, counts: Mapping[str, int], shares: Any) -> list[str]:
    if shares is None:
        return []
    if isinstance(shares, str) and shares == "even":
        shares = dict.fromkeys(counts, 1)
    if not hasattr(shares, "items"):
        raise InputError(f"shares are 'even' or name each arm's share, not {repr(shares)[:80]}")
    intended = {}
    for arm, share in shares.items():
        with suppress(InputError):  # an arm that got nothing is not in the table
            arm = design.find(arm)
        intended[str(arm)] = checks.number(f"the share of {arm!r}", share, above=0)
    for arm in counts.keys() - intended:
        raise InputError(f"the shares name none for arm {arm!r}, which is in the table")
    return mismatch("", {arm: (share, counts.get(arm, 0)) for arm, share in intended.items()})
