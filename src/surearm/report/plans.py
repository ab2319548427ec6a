"""The document of a plan."""

from surearm.planning.results import Plan
from surearm.report import designs
from surearm.report.axis import linear, logarithmic, shares
from surearm.report.document import Curves, Document, Intervals, Mark, Row, Section, Series, rule_colours
from surearm.stats.intervals import Estimate

_SOUGHT = {
    "budget": "budget needed",
    "days": "days needed",
    "effect": "smallest effect detected",
    "arms": "arms afforded",
}


def _percent(plan: Plan) -> int:
    return 100 if plan.sought == "effect" and plan.relative else 1


def _whole(plan: Plan) -> bool:
    return plan.sought != "effect" and plan.design.costs is None


def _answers(plan: Plan, title: str) -> Intervals | None:
    colours, rows = rule_colours(plan.rules), []
    for (rule, answer), cells in zip(plan.rules.items(), plan.rows(), strict=False):
        value = getattr(answer, plan.sought)
        found = Estimate(value, answer.low or value, answer.high or value) if answer.chance else None
        rows.append(Row(cells, found, colours[rule], strong=rule == plan.best))
    ends = [_percent(plan) * row.estimate.high for row in rows if row.estimate]
    if not ends:
        return None
    axis = linear(_SOUGHT[plan.sought], [0, *ends], unit="%" * (_percent(plan) > 1), whole=_whole(plan))
    return Intervals(title, axis.scaled(1 / _percent(plan)), rows)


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
    values = [_percent(plan) * at for at in [*(at for each in series for at in each.x), *(m.value for m in posts)]]
    x = logarithmic(plan.sought, values, unit="%" * (_percent(plan) > 1), whole=_whole(plan))
    goal = Mark(f"the goal, {100 * plan.success:.6g}%", plan.success, dotted=True)
    return Curves(
        title, x.scaled(1 / _percent(plan)), shares("chance of a true certificate", 0.03), series, [goal], posts
    )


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


def document(plan: Plan) -> Document:
    sections = [each for label, part in plan.parts() for each in _sections(part, label, answered=part is plan)]
    return Document(
        kind="Plan",
        headline=plan.headline(),
        text=[plan.parts()[0][0] + plan.scenario, *plan.all_notes()],
        sections=[*sections, designs.section(plan.design)],
        tone="no" if plan.reason else "open",
    )
