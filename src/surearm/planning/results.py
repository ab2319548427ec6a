"""What planning returns, and how it reads."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple

from surearm.design import Design
from surearm.display import counted, paragraph, table
from surearm.planning.scenario import size_text
from surearm.report import designs
from surearm.report.axis import Axis, linear, logarithmic, shares
from surearm.report.document import Curves, Document, Intervals, Mark, Row, Section, Series, rule_colours
from surearm.report.reportable import Reportable
from surearm.simulation.results import spend_text
from surearm.stats.intervals import Estimate

_MISSING = "-"
_SOUGHT = {
    "budget": "budget needed",
    "days": "days needed",
    "effect": "smallest effect detected",
    "arms": "arms afforded",
}


class Point(NamedTuple):
    """The chance of a true certificate at one budget, effect or number of arms."""

    at: float
    chance: Estimate


@dataclass(frozen=True, kw_only=True)
class Answer:
    """One rule's answer. Of `budget`, `days`, `effect` and `arms`, the one sought is None where `reason` says why.

    design: the design that gives the answer, ready to run.
    low, high: the 95% interval of what was sought, from simulation noise alone.
    chance, mean_spend: `certified_true` and the mean spend there, against that design's own bar.
    saving: the share of uniform sampling's budget that is saved.
    given_chance, given_spend: the same at the budget that the design came with.
    items_needed: where the test set is too small, the size that would do.
    """

    design: Design
    budget: int | None
    arms: int | None
    days: int | None = None
    effect: float | None = None
    low: float | None = None
    high: float | None = None
    chance: Estimate | None = None
    mean_spend: float | None = None
    saving: float | None = None
    given_chance: Estimate | None = None
    given_spend: float | None = None
    items_needed: int | None = None
    reason: str | None = None
    curve: tuple[Point, ...] = ()

    @property
    def rule(self) -> str:
        return self.design.allocation.name

    def to_dict(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(Answer) if field.name != "design"}
        plain = {name: asdict(value) if isinstance(value, Estimate) else value for name, value in values.items()}
        return {"rule": self.rule, **plain, "curve": [{"at": at, "chance": asdict(c)} for at, c in self.curve]}


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan(Reportable, Answer):
    """The answer for the design's own rule, with every rule's in `rules`. `plan[rule]` is one of those.

    sought: "budget", "days", "effect" or "arms".
    scenario: what was assumed about the true means.
    relative: `effect` is a fraction of the control's mean, or of the target.
    best: the rule with the least budget, the smallest effect or the most arms.
    easy: where only an effect size is known, this plan is for the hard scenario, and `easy` for the easy one.
    null_rate, looser: where `delta` sets the bar, the false rate that it gives, and the answer with `delta=false_rate`.
    """

    sought: str
    success: float
    scenario: str
    rules: dict[str, Answer]
    best: str | None
    given_budget: int | None = None
    given_days: int | None = None
    daily: float | None = None
    relative: bool = False
    notes: tuple[str, ...] = ()
    easy: Plan | None = None
    null_rate: float | None = None
    looser: Answer | None = None

    def __getitem__(self, rule: str) -> Answer:
        return self.rules[rule]

    def to_dict(self) -> dict[str, Any]:
        nested = {
            "design": self.design.to_dict(),
            "rules": {rule: answer.to_dict() for rule, answer in self.rules.items()},
            "notes": list(self.notes),
            "looser": self.looser and self.looser.to_dict(),
            "easy": self.easy and self.easy.to_dict(),
        }
        plain = Answer.to_dict(self)
        return plain | {name: value for name, value in vars(self).items() if name not in plain | nested} | nested

    def records(self) -> list[dict[str, Any]]:
        rows = []
        for answer in self.rules.values():
            row = {"scenario": self.scenario, **answer.to_dict()}
            del row["curve"]
            rows.append({name: cell["value"] if isinstance(cell, dict) else cell for name, cell in row.items()})
        return rows + (self.easy.records() if self.easy else [])

    def _document(self, *, brief: bool = False) -> Document:
        sections = [each for label, part in self.parts() for each in _sections(part, label, part is self)]
        return Document(
            kind="Plan",
            headline=self.headline(),
            text=[self.parts()[0][0] + self.scenario, *self.all_notes()],
            sections=[*sections, designs.section(self.design)],
            tone="no" if self.reason else "open",
        )

    def parts(self) -> list[tuple[str, Plan]]:
        """The plan for each scenario, with the words that introduce it."""
        return [("Hard scenario: ", self), ("Easy scenario: ", self.easy)] if self.easy else [("", self)]

    def all_notes(self) -> list[str]:
        return list(dict.fromkeys(note for _, part in self.parts() for note in part.notes))

    def headline(self) -> str:
        goal = f"a {100 * self.success:.6g}% chance of certifying a truly good arm"
        goal = "an" + goal[1:] if goal.startswith(("a 8", "a 11%", "a 18%")) else goal
        arms = counted(self.arms or 0, "arm") + ("" if self.design.control is None else " (the control included)")
        if self.reason:
            text = f"With {self.rule}, {goal} is out of reach. {self.reason}"
        elif self.sought == "arms":
            text = f"With a budget of {self.budget:,}, {self.rule} can afford {arms} and keep {goal}."
        else:
            daily = f" and {self.daily:,.10g} a day" if self.sought == "days" else ""
            budget = f" and a budget of {self.budget:,}" if self.sought == "effect" else ""
            text = f"With {arms}{daily}{budget}, {self.rule} needs {self._need(self)} for {goal}."
        if self.given_chance:
            text += f" {'In your' if self.given_days else 'At your budget of'} {self._given()} the chance is"
            text += f" {self.given_chance}."
        return text

    def _given(self) -> str:
        return counted(self.given_days, "day") if self.given_days else f"{self.given_budget:,}"

    def _need(self, answer: Answer) -> str:
        if self.sought == "days":
            return counted(answer.days or 0, "day")
        if self.sought == "effect":
            return f"an effect of {self._number(answer.effect)}"
        text = f"a budget of {self._number(answer.budget)}"
        if answer.days and answer.budget:
            text += f" ({math.ceil(answer.budget / answer.days):,} a day for {counted(answer.days, 'day')})"
        return text

    def rows(self) -> list[dict[str, str]]:
        """The table of rules as text; empty where there is nothing to tabulate."""
        answers = self.rules.values()
        return [self._row(each) for each in answers] if any(a.chance or a.given_chance for a in answers) else []

    def remarks(self) -> list[str]:
        """Which rule is best, and why others have no answer."""
        remarks = [f"{a.rule}: {a.reason}" for a in self.rules.values() if a.reason not in (None, self.reason)]
        remarks += [self._delta_remark(self.looser)] if self.looser else []
        return [self._verdict(self[self.best]), *remarks] if self.best and len(self.rules) > 1 else remarks

    def _delta_remark(self, looser: Answer) -> str:
        rate = looser.design.delta
        text = (
            f"Here delta ({self.design.delta:g}) sets the bar, not false_rate: if no arm is good, "
            f"{100 * (self.null_rate or 0):.1f}% of runs are certified, not the {100 * rate:.3g}% allowed. "
            f"With delta={rate:g} (--delta {rate:g}), false_rate would set it, and {self.rule} "
        )
        if self.sought == "arms":
            return text + f"could afford {counted(looser.arms or 0, 'arm')}."
        saved = 1 - getattr(looser, self.sought) / getattr(self, self.sought)
        return text + f"would need {self._need(looser)}" + (f": {saved:.0%} less." if saved > 0.005 else ".")

    def _number(self, value: float | None) -> str:
        if value is None:
            return _MISSING
        return size_text(value, self.relative) if self.sought == "effect" else f"{value:,.15g}"

    def _row(self, answer: Answer) -> dict[str, str]:
        row = {
            "rule": answer.rule,
            self.sought: self._number(getattr(answer, self.sought)),
            "95% interval": f"{self._number(answer.low)} to {self._number(answer.high)}" if answer.chance else _MISSING,
            "chance": f"{answer.chance.value:.3f}" if answer.chance else _MISSING,
            "mean spend": spend_text(self.design, answer.mean_spend) if answer.mean_spend else _MISSING,
        }
        if self.sought in ("budget", "days"):
            row["saving over uniform"] = _MISSING if answer.saving is None else f"{answer.saving:z.0%}"
        if answer.given_chance:
            row[f"chance at {self._given()}"] = f"{answer.given_chance.value:.3f}"
        return row

    def _verdict(self, best: Answer) -> str:
        answered = [answer for answer in self.rules.values() if answer.chance]
        close = [a.rule for a in answered if a is not best and _overlap(a, best)]
        text = f"Best here: {best.rule}" + (f", too close to call against {', '.join(close)}." if close else ".")
        thrifty = min(answered, key=lambda answer: answer.mean_spend or 0)
        if self.design.stop_early and thrifty is not best:
            text += f" {thrifty.rule} spends the least on average."
        return text

    def _curve_text(self) -> str:
        title = f"chance with {self.rule}".ljust(25)
        bars = ((at, f"{chance.value:.2f} {'#' * round(20 * chance.value):20}") for at, chance in self.curve)
        return table([{self.sought: self._number(at), title: bar} for at, bar in bars])

    def __str__(self) -> str:
        blocks = []
        for label, part in self.parts():
            blocks += [paragraph(label + part.scenario), paragraph(part.headline())]
            blocks += [table(rows)] if (rows := part.rows()) else []
            blocks += map(paragraph, part.remarks())
        blocks += map(paragraph, self.all_notes())
        return "\n\n".join(blocks if self.easy or self.reason else [*blocks, self._curve_text()])


def _overlap(one: Answer, other: Answer) -> bool:
    return max(one.low or 0, other.low or 0) <= min(one.high or 0, other.high or 0)


# On a page


def _axis(plan: Plan, kind: Callable[..., Axis], label: str, values: list[float]) -> Axis:
    """For what is sought, which is in percent where it is a relative effect."""
    factor, unit = (100, "%") if plan.sought == "effect" and plan.relative else (1, "")
    whole = plan.sought != "effect" and plan.design.costs is None
    return kind(label, [factor * value for value in values], unit=unit, whole=whole).scaled(1 / factor)


def _answers(plan: Plan, title: str) -> Intervals | None:
    colours, rows = rule_colours(plan.rules), []
    for (rule, answer), cells in zip(plan.rules.items(), plan.rows(), strict=False):
        value = getattr(answer, plan.sought)
        found = Estimate(value, answer.low or value, answer.high or value) if answer.chance else None
        rows.append(Row(cells, found, colours[rule], strong=rule == plan.best))
    ends = [row.estimate.high for row in rows if row.estimate]
    return Intervals(title, _axis(plan, linear, _SOUGHT[plan.sought], [0, *ends]), rows) if ends else None


def _curves(plan: Plan, title: str) -> Curves | None:
    series = []
    for rule, colour in rule_colours(plan.rules).items():
        if curve := plan[rule].curve:
            chances = zip(*((c.value, c.low, c.high) for _, c in curve), strict=True)
            series.append(Series(rule, colour, [at for at, _ in curve], *chances))
    if not series:
        return None
    given = plan.given_budget or plan.given_days
    posts = [Mark(f"your {plan.sought}, {given:,}", given)] if given else []
    x = _axis(plan, logarithmic, plan.sought, [*(at for each in series for at in each.x), *(m.value for m in posts)])
    goal = Mark(f"the goal, {100 * plan.success:.6g}%", plan.success, dotted=True)
    return Curves(title, x, shares("chance of a true certificate", 0.03), series, [goal], posts)


def _sections(plan: Plan, label: str, answered: bool) -> list[Section]:
    title = (label + _SOUGHT[plan.sought]).capitalize()
    answers = _answers(plan, title)
    said = [*([] if answered else [f"{plan.scenario} {plan.headline()}"]), *plan.remarks()]
    found = []
    if said or plan.rows():
        found.append(Section(title, said, answers, () if answers else plan.rows()))
    if curves := _curves(plan, f"{label}chance by {plan.sought}".capitalize()):
        note = "The chance of certifying a truly good arm. Bands are 95% intervals, from simulation noise alone."
        found.append(Section(curves.title, [note], curves))
    return found
