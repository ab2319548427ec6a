"""A verdict on data that is already in.

The table becomes the log of an experiment that asked for just what it got. Nothing adapted to the outcomes, so the bar
needs no simulation: it is the level that the largest of the arms' chance scores exceeds at the false rate.
"""

import dataclasses
import inspect
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import betainc, log_ndtr

from surearm import checks
from surearm.core.contrast import control_factor
from surearm.core.state import Claim, Engine, Evidence
from surearm.design import Design, Guardrail
from surearm.errors import InputError
from surearm.experiment import ingest, splits, verdict
from surearm.experiment.conclusion import result_of
from surearm.experiment.events import Asked, Calibrated, Closed, Finished, Told
from surearm.experiment.items import Catalogue
from surearm.experiment.journal import Journal
from surearm.metric import Metric
from surearm.models.bernoulli import Bernoulli
from surearm.models.gaussian import Gaussian
from surearm.report.result import Result
from surearm.stats.moments import Joint, Moments
from surearm.stats.quantiles import score_beyond
from surearm.storage.log import MemoryLog
from surearm.tables import Table, read_table

_QUESTION = ("target", "direction", "control", "relative", "model", "delta", "false_rate", "seed", "user", "title")
_COLUMNS = inspect.signature(read_table).parameters.keys() - {"source", "metrics", "binary", "maybe_binary", "by_day"}
_TO_SPARE = 0.95  # of the false rate, since scores are only nearly normal
_FEW_EVENTS = 3  # chosen on exact binomial false rates, for 7 to 199 arms of 20 to 400 observations


def analyze(
    source: Any,
    *,
    metric: str | Metric = "value",
    unit: str | None = None,
    per: str | None = None,
    covariates: str | Iterable[str] = (),
    guardrails: Iterable[Guardrail] = (),
    shares: Mapping[Any, float] | str | None = None,
    **options: Any,
) -> Result:
    """Return the verdict on a file or a data frame whose split was fixed in advance.

    `options` are those of `Design` that state the question, and those of `read_table`. The arms come from the table,
    and 0/1 metrics are recognised unless a model is given. Of running totals (`cumulative`), the last count.
    unit, per, covariates: short for the same in a `Metric`.
    shares: the split that was intended, by arm or "even". The counts are checked against it.
    """
    for name in options.keys() - {*_QUESTION, *_COLUMNS}:
        known = name in {field.name for field in dataclasses.fields(Design)}
        why = "the table holds all there is to judge; a test set's column is `item`" if known else "there is none such"
        raise InputError(f"analyze takes no option {name!r}: {why}")
    columns = {name: value for name, value in options.items() if name in _COLUMNS}
    asked = {name: value for name, value in options.items() if name in _QUESTION and value is not None}
    asked["false_rate"] = options.get("false_rate", Design.false_rate)
    outcome = _outcome(metric, columns, unit=unit, per=per, covariates=covariates)
    guardrails = Design(2, control="0", guardrails=guardrails).guardrails
    stated = [
        (outcome, asked.get("model")),
        *((g.metric, None if g.model == Gaussian() else g.model) for g in guardrails),
    ]
    table = read_table(
        source,
        metrics=[each for each, _ in stated],
        binary=[each.name for each, model in stated if getattr(model, "binary", False)],
        maybe_binary=[each.name for each, model in stated if model is None and each.per is None],
        by_day=not columns.get("cumulative"),
        **columns,
    )
    if not table.groups:
        raise InputError("the table has no observations")
    if columns.get("cumulative"):
        table = _last_totals(table)
    design = Design(
        dict.fromkeys(group.arm for group in table.groups),
        sum(group.summary.n for group in table.groups),
        **asked,
        rule="uniform",
        rounds=len({group.round for group in table.groups}),
        items=list(dict.fromkeys(item for group in table.groups for item in group.items or ())) or None,
        metric=dataclasses.replace(outcome, unit=outcome.unit or table.unit),
        guardrails=guardrails,
    )
    design = _with_rates(design, table, [model is None for _, model in stated])
    result = result_of(verdict.judge(_journal(design, table)))
    warnings = (*_mismatch(design, result.counts, shares), *_no_question(result), *result.warnings, *table.notes)
    return dataclasses.replace(
        result, design=design.replace(budget=None), warnings=warnings, started=None, updated=None
    )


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
    spread = n * mean * (1 - mean)
    return bool(np.allclose([m2, m3], [spread, spread * (1 - 2 * mean)], 1e-9, 1e-12 * n))


def _journal(design: Design, table: Table) -> Journal:
    log: Any = MemoryLog({})
    sheet = {"fingerprint": None, "missing": table.missing, "crossed": table.crossed}
    for number, (label, groups) in enumerate(ingest.of_table(design, Catalogue(design), table), 1):
        last = number == design.rounds
        log.append(Asked(number, 0.0, [(arm, group.n) for arm, group in groups.items()], last))
        date = None if label == str(number) else label
        log.append(Told(number, 0.0, list(groups.values()), sheet=sheet if last else None, date=date))
        log.append(Finished(number, 0.0, False) if last else Closed(number, 0.0))
    journal = Journal(log, design, None)
    with journal.transaction(write=True):
        bar = _bar(design, verdict.weighed(journal.current()))
        journal.record(Calibrated(journal.state.run.round, 0.0, bar, verdict.method(design)))
    return journal


def _bar(design: Design, engine: Engine) -> float:
    """A certificate needs every claim, so the highest of their bars serves."""
    bars = [0.0]
    for question, claim in zip(design.questions, engine.claims, strict=True):
        arms = [own for own in engine.evidence[claim.first : claim.control] if own.size]
        if design.false_rate is None or not arms:
            continue
        if question.model.binary and not question.controlled:
            bars.append(_binomial_bar(claim, [own.count for own in arms], design.false_rate))
            continue
        control = engine.evidence[claim.control]
        shared = np.array([_shared_noise(claim, own, control) for own in arms])
        if question.binary and claim.within_rounds:
            shared *= _normality(arms, control)
        z = _dunnett(shared, _TO_SPARE * design.rate_to_calibrate(sum(each.controlled for each in design.questions)))
        for size in {own.size for own in arms} if claim.sigma else ():  # a stated prior moves and narrows the score
            bars.append((claim.prior_sum / claim.sigma + z * math.sqrt(size)) / math.sqrt(size + claim.prior_weight))
        bars.append(0.0 if claim.sigma else z)
    return max(bars) if max(bars) > engine.run.credible else 0.0


def _shared_noise(claim: Claim, own: Evidence, control: Evidence) -> float:
    """The control's share of a contrast's variance: by the counts, or by the observed spreads if that is less.

    Paired differences may have next to nothing in common, as where arms nearly always agree with the control.
    """
    if not claim.within_rounds or not control.m2:
        return 0.0
    wider = max(1.0, own.m2 * control.df / (max(1, own.df) * control.m2))
    other = control_factor(claim, control) ** 2 * own.control_noise
    return other / (other + wider * own.arm_noise)


def _normality(arms: Sequence[Evidence], control: Evidence) -> NDArray[np.float64]:
    """How far each contrast of rates can be credited with shared noise: less, the fewer the rarer outcomes.

    With few, a control's unlucky draw lifts all scores by more than a normal one would.
    """
    counts = np.array([own.count for own in (*arms, control)])
    rate = abs(np.average([own.mean for own in (*arms, control)], weights=counts))
    events = np.minimum(counts[:-1], control.count) * max(0.0, min(rate, 1 - rate))
    return np.asarray(1 - np.sqrt(_FEW_EVENTS / (_FEW_EVENTS + events)))


def _dunnett(shared: NDArray[np.float64], rate: float) -> float:
    """What the largest of normal scores exceeds at this rate, given the share of each that is one common noise."""
    share, times = np.unique(np.floor(np.minimum(shared, 0.99) * 100 + 1e-9) / 100, return_counts=True)
    common = np.linspace(-8, 8, 321)[:, None]
    weights = np.exp(-(common[:, 0] ** 2) / 2)
    low, high = score_beyond(rate), score_beyond(rate / len(shared))
    while high - low > 1e-4:
        z = (low + high) / 2
        exceeds = -np.expm1(log_ndtr((z - np.sqrt(share) * common) / np.sqrt(1 - share)) @ times)
        low, high = (z, high) if np.average(exceeds, weights=weights) > rate else (low, z)
    return high


def _binomial_bar(claim: Claim, counts: Sequence[int], rate: float) -> float:
    """The score of the most successes that are not yet rare enough, by Sidak's level for each arm."""
    level, bar = -math.expm1(math.log1p(-rate) / len(counts)), 0.0
    for n in set(counts):
        low, high = 0, n + 1
        while high - low > 1:
            good = (low + high) // 2
            low, high = (good, high) if betainc(good, n - good + 1, claim.rate) > level else (low, good)
        own = Evidence(count=n, mean=low / n - claim.rate)
        bar = max(bar, claim.judge(claim, [own] * (claim.control + 1), 0) + 1e-6)
    return bar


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
    return splits.mismatch("", {arm: (share, counts.get(arm, 0)) for arm, share in intended.items()})


def _no_question(result: Result) -> list[str]:
    design = result.design
    if design.control is not None or design.target or any((mean or 0) < 0 for mean in result.means.values()):
        return []
    return ["The arms were compared with 0. Name a --control to compare them with one another, or give a --target."]
