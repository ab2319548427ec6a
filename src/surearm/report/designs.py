"""A design in words: what it looks for, and a list of its settings."""

import dataclasses
from collections.abc import Sequence

from surearm.design import Design
from surearm.display import counted
from surearm.models.base import Question
from surearm.report import scales
from surearm.report.document import Section


def claim(design: Design, rates: bool = False) -> str:
    """What a certificate says of an arm. With `rates`, the target is given as a percentage."""
    if not design.rivalry:
        return _beats(design, rates)
    best = f"the {superlative(design)}"
    if design.within:
        best = f"within {within_scale(design, rates).exact(design.within)} of {best}"
    if design.guardrails:
        best += f" of those that keep to the guardrail{'s' if len(design.guardrails) > 1 else ''}"
    return f"{_beats(design, rates)} and is {best}" if design.has_target else f"is {best}"


def superlative(design: Design) -> str:
    return "fastest" if scales.about_time(design.outcome) else "best"


def within_scale(design: Design, rates: bool) -> scales.Scale:
    return scales.PERCENT if design.in_fractions else scales.difference(design.outcome, rates)


def _beats(design: Design, rates: bool) -> str:
    speed = scales.about_speed(design.outcome)
    scale = scales.PERCENT if speed else scales.tested(design.outcome, rates)
    if design.control is None:
        return f"has a {'geometric ' if design.metric.log else ''}mean {design.direction} {scale.exact(design.target)}"
    size, control = scale.exact(abs(design.target)), f"the control '{design.control}'"
    if design.target < 0:
        return f"is less than {size} {'slower' if speed else 'worse'} than {control}"
    margin = f" by more than {size}" if design.target > 0 else ""
    return f"is {'faster than' if speed else design.direction} {control}{margin}"


def sought(design: Design) -> str:
    return "the cheapest arm" if design.goal == "cheapest" else "an arm"


def metric_name(question: Question) -> str:
    metric = question.metric
    capped = f" capped at {scales.Scale(metric.unit or '').text(metric.cap)}" if isinstance(metric.cap, float) else ""
    return metric.title + capped


def limit(guardrail: Question, rates: bool) -> str:
    """Where a guardrail's metric must stay. Against a control, that is a change from the control's mean."""
    side = "above" if guardrail.sign > 0 else "below"
    scale = scales.PERCENT if guardrail.relative else scales.tested(guardrail, rates)
    if not guardrail.controlled:
        return f"{side} {scale.exact(guardrail.target)}"
    change = guardrail.sign * guardrail.target
    offset = f" {'plus' if change > 0 else 'minus'} {scale.exact(abs(change))}" if change else ""
    return f"{side} the control{offset}"


def amount(design: Design, value: float) -> str:
    """Of the budget: observations, money or time."""
    scale = scales.Scale(design.cost_unit or "")
    if scale.unit == "ms" and value >= 1000:
        return f"{value / 1000:,.1f} s"
    if value == round(value) or value >= 1000:
        return scale.with_unit(f"{value:,.0f}")
    return scale.with_unit(f"{value:,.2f}" if value >= 1 else f"{value:.3g}")


def worst_case(design: Design) -> str:
    """Where the rate of false certificates holds."""
    return "wherever the arms lie" if design.rivalry else "when no arm is good enough"


def _model(design: Design) -> str:
    settings = dataclasses.asdict(design.model)
    given = [f"{name} = {value}" for name, value in settings.items() if value is not None]
    learnt = ["spread learnt from the data"] if settings.get("sigma", 0) is None else []
    return ", ".join([type(design.model).__name__, *learnt, *given])


def _schedule(design: Design) -> dict[str, str]:
    pace = f"sequential, at least {design.batch:,} observations a request" if design.batch > 1 else "sequential"
    unit = " at the arms' prices" if design.costs else " observations expected" if design.days else " observations"
    prices = sorted(map(design.price, design.arms)) if design.costs else []
    return {
        "Budget": amount(design, design.budget) + unit if design.budget else "",
        "Prices": f"{amount(design, prices[0])} to {amount(design, prices[-1])} an observation" if prices else "",
        "Rule": design.allocation.name,
        "Days": f"{design.days:,}" if design.days else "",
        "Rounds": "" if design.days else f"at most {design.rounds:,}" if design.rounds else pace,
        "Stops early": "yes, once a certificate is earned or out of reach" if design.stop_early else "no",
    }


def section(
    design: Design, bar: float | None = None, notes: Sequence[str] = (), *, fixed_split: bool = False
) -> Section:
    rate = design.false_rate
    facts = {
        "Looks for": f"{sought(design)} that {claim(design, design.model.binary)}",
        "Guardrails": "; ".join(f"{metric_name(each)} {limit(each, each.binary)}" for each in design.stated[1:]),
        "Arms": f"{len(design.arms):,}" + ("" if design.control is None else ", with the control"),
        "Test set": counted(design.item_count, "item") if design.item_count else "",
        "Randomised by": design.user or "",
        "Adjusted for": ", ".join(design.metric.covariates),
        **({} if fixed_split else _schedule(design)),
        "Model": _model(design),
        "Posterior success": f"a probability of at least {100 * (1 - design.delta):.10g}%",
        "False certificates": f"at most {100 * rate:.3g}% {worst_case(design)}" if rate else "not calibrated",
        "Bar for evidence": f"{bar:.2f}" if bar else "",
        "Seed": "" if fixed_split else str(design.seed),
    }
    return Section("Design", notes, facts={name: fact for name, fact in facts.items() if fact})
