"""Findings in plain words, for the person who decides."""

import math

from surearm.display import counted, labelled, paragraph, table
from surearm.metric import Metric
from surearm.report import race, readout, scales
from surearm.report.arms import rows
from surearm.report.designs import amount, limit, metric_name, sought
from surearm.report.effects import all_claims, effect, leads, oriented, tested
from surearm.report.findings import Findings
from surearm.report.headline import upshot, verdict
from surearm.report.phrases import NAMED, Facts, date, mean_of, names, observation, roughly
from surearm.report.scales import PERCENT, width_of
from surearm.report.spending import spent_facts
from surearm.stats.intervals import Estimate

_SHOWN = 10  # arms in a terminal
_FEW = 1_000  # observations, under which a certificate says what it could have missed


def text(result: Findings, most: int = _SHOWN) -> str:
    """For a terminal, with a row for at most so many arms."""
    head = [result.design.title, verdict(result), upshot(result)]
    arms = table(rows(result, most))
    if len(result.arms) > most:
        arms += f"\nand {counted(len(result.arms) - most, 'more arm')}"
    blocks = [
        "\n".join(map(paragraph, filter(None, head))),
        *(paragraph(f"Warning: {warning}") for warning in result.warnings),
        labelled(summary(result)),
        arms,
        *(f"{paragraph(title)}:\n{table(cells)}" for title, _, cells in readout.tables(result)),
    ]
    return "\n\n".join(filter(None, blocks))


def summary(result: Findings) -> list[tuple[str, str]]:
    """What the person who decides needs to know, each under a label."""
    facts = [*_subject(result)]
    if result.arm is None:
        lack = "only dropped arms have data" if result.control is None else "none was observed beside the control"
        lack = lack if result.spent else "there are no data"
        facts.append(("Leader", f"No arm can be judged{'' if result.done else ' yet'}: {lack}."))
    else:
        facts += [*_observed(result), *_guardrails(result)]
        if result.design.rivalry and result.decision != "rejected":
            facts += race.rivals(result)
        elif result.certified:
            facts += race.prices(result) if result.design.goal == "cheapest" else _others_passed(result)
        if result.decision == "undecided":
            facts += [*(() if result.design.rivalry and result.outcome_holds else _ruled_out(result)), *_next(result)]
    return [*facts, *spent_facts(result), *(() if result.decision == "undecided" else _risk(result))]


def _subject(result: Findings) -> Facts:
    design, metric = result.design, result.design.metric
    if metric != Metric():
        unit = f", in {metric.unit}" if metric.unit else (", as a rate" if result.rates else "")
        each = " for each user" if design.user and not metric.per else ""
        better = "higher" if design.direction == "above" else "lower"
        means = " Means are geometric." if metric.log else ""
        yield "Metric", f"{metric_name(design.outcome)}{each}{unit}; {better} is better.{means}"
    if result.hopeless or not result.done or result.decision == "rejected":  # other verdicts state it
        yield "Goal", f"{sought(design).capitalize()} that {all_claims(design, result.rates)}."
    labels = [label for label in result.dates if not label.isdigit() or len(label) == 8]
    if labels:
        yield "Dates", " to ".join(dict.fromkeys([labels[0], labels[-1]]))
    elif result.started and result.updated:
        days = dict.fromkeys(map(date, (result.started, result.updated)))
        yield "Dates" if len(days) > 1 else "Date", " to ".join(days)


def _observed(result: Findings) -> Facts:
    leader, control, question = result.ranked[0], result.control, result.design.outcome
    found, mean, level = result.interval, mean_of(leader), scales.level(question, result.rates)
    if found is None or mean is None:
        return
    width = width_of(mean)
    said = f"{level.text(mean.value, width)} for '{leader.arm}'"
    if not question.binding:
        said += "."
    elif control is None or control.mean is None:
        gap = mean.value - question.target
        share = f" ({PERCENT.text(abs(gap) / question.target, width / question.target)})" if question.target > 0 else ""
        size = scales.difference(question, result.rates).text(abs(gap), width) + share
        said += f", which is {size} {'above' if gap >= 0 else 'below'} the target of {level.exact(question.target)}."
    else:
        said += f" and {level.text(control.mean, width)} for the control"
        gap = question.sign * (mean.value - control.mean) / ((abs(control.mean) or 1) if question.relative else 1)
        if abs(gap - found.value) > width_of(found) / 25 > 0:
            alike = "item by item" if question.paired else "day by day" if result.design.days else "round by round"
            said += f" overall. Compared {alike}, it is {effect(result, found.value)}."
        else:
            said += "." if result.certified else f": {effect(result, found.value)}."
    said += " That may be chance." if oriented(question, found).value > 0 and not result.outcome_holds else ""
    yield "Leader" if leads(result) and not result.certified else "Observed", said


def _guardrails(result: Findings) -> Facts:
    for m, (each, question) in enumerate(zip(result.guardrails, result.design.stated[1:], strict=True), 1):
        found, level = each.estimate, scales.level(question, each.rates)
        doubt = "looks broken" if found and oriented(question, found).high < 0 else "is not shown to hold"
        state = "held" if each.holds else "is broken" if result.ranked[0].fails == m else doubt
        said = f"{metric_name(question)} {state}{'' if result.done else ' so far'} for '{result.arm}'"
        if found and question.controlled:
            change = Estimate(question.sign * found.value, *sorted(question.sign * e for e in (found.low, found.high)))
            scale = PERCENT if question.relative else scales.difference(question, each.rates)
            said += f": {scale.interval(change, '+')} against the control"
        elif found:
            said += f": {level.interval(found)}"
        yield "Guardrail", f"{said}. It must stay {limit(question, each.rates)}."


def _others_passed(result: Findings) -> Facts:
    question, others = result.design.outcome, set(result.passed[1:])
    found = {row.arm: each for row in result.ranked if row.arm in others and (each := tested(result, row))}
    if not found or result.interval is None:
        return
    said, best = f"{names(list(found))}.", max(found, key=lambda arm: oriented(question, found[arm]).value)
    if oriented(question, found[best]).value > oriented(question, result.interval).value:
        said += (
            f" '{best}' looks better than '{result.arm}', at {effect(result, found[best].value)}, "
            "though with less certainty."
        )
    yield "Also passed", said


def _ruled_out(result: Findings) -> Facts:
    """The best arm lies under its own upper limit, and so under the highest of them, however many arms there are."""
    question = result.design.outcome
    standing = [row for row in result.ranked if row.arm != result.design.control and not row.dropped]
    judged = {row.arm: tested(result, row) for row in standing if not row.part_of_a_week}
    found = {arm: each for arm, each in judged.items() if each and each.low < each.high}
    short = [row.arm for row in standing if row.fails == 0]
    limits = {arm: oriented(question, each).high for arm, each in found.items()}
    said = []
    if short:
        who = "Every arm" if len(short) == len(standing) > 1 else names(short)
        if len(standing) > len(short) > NAMED:
            who = f"{len(short):,} of the {len(standing):,} arms"
        one = len(short) in (1, len(standing))
        said.append(f"{who} {'falls' if one else 'fall'} short.")
    highest = max(limits, key=limits.__getitem__) if len(limits) == len(standing) > 1 else None
    if highest and limits[highest] > limits[result.arm or ""] + width_of(found[result.arm or ""]):
        highest = None  # some arm is barely measured, so that only the leader's limit says much
    arm = highest or result.arm
    if arm in limits and math.isfinite(limits[arm]):
        up = question.controlled or question.sign > 0
        best = effect(result, found[arm].high if up else found[arm].low, math.ceil if up else math.floor)
        if question.controlled and found[arm].high < 0:
            said.append(f"{'Every arm' if highest else f"'{arm}'"} is likely {best} than the control, or worse.")
        else:
            said.append(f"{'No arm is likely' if highest else f"'{arm}' is unlikely"} to do better than {best}.")
    if said and max(limits.values(), default=1) >= 0 and result.done and not result.outcome_holds:
        said.append("A good arm may have been missed.")
    yield "Ruled out", " ".join(said) or "Nothing, on these data."


def _next(result: Findings) -> Facts:
    design, more, leader = result.design, result.more_needed, result.ranked[0]
    if leader.n == 1:
        yield "Next", "One observation shows no spread. Measure each arm several times."
        return
    if more == 0:
        said = "The evidence is close to what is needed." if result.reason == "under the bar" else "See the warning."
        yield "Next", said if result.done else "Keep going. The evidence would do as it stands, but it can still fade."
        return
    if more is None and design.rivalry and result.outcome_holds and all(each.holds for each in result.guardrails):
        yield "Next", race.next_without_a_lead(result)
        return
    noun = "item" if design.items else observation(design)
    if more is None and result.more_to_reject:
        who = f"'{result.arm}'" if len(design.contenders) == 1 else "every arm"
        more_data = counted(int(roughly(result.more_to_reject)), f"more {noun}")
        said = f"If the results keep up, about {more_data} would show that {who} falls short."
        unsettled = [row.n for row in result.arms if row.arm != design.control and row.fails is None]
        few = design.item_count and sum(unsettled) + result.more_to_reject > len(unsettled) * design.item_count
        yield "Next", said + (f" The test set has only {design.item_count:,}." if few else "")
        return
    if more is None and result.interval and not oriented(design.outcome, result.interval).value:
        advice = " To allow a small loss, give a margin below 0." if design.control else ""
        yield "Next", f"'{result.arm}' is exactly at the limit, where no amount of data settles it.{advice}"
        return
    if more is None:
        said = f"More data like these would not certify '{result.arm}'."
        yield "Next", said + (" Other candidates are the better bet." if result.done else " That can still change.")
        return
    said = f"If its results keep up, '{result.arm}' needs about {counted(int(roughly(more)), 'more ' + noun)}"
    said += f" (it has {leader.n:,})"
    beside = [
        row for row in result.arms if row.arm == design.control or (design.rivalry and row.arm in result.contenders[1:])
    ]
    if beside:
        said += f", and the {'contenders' if design.rivalry else 'control'} in proportion"
    if design.days and result.round:
        said += f": about {counted(math.ceil(roughly(more / leader.n * result.round)), 'day')} at its pace so far"
    elif design.costs:
        others = sum(design.price(row.arm) * (1 if design.items else row.n / leader.n) for row in beside)
        said += f", at a cost of about {amount(design, roughly(more * (design.price(leader.arm) + others)))}"
    said += "."
    if design.item_count and leader.n + more > design.item_count:
        said += f" The test set has only {design.item_count:,}."
    if result.done:
        said += " A lead often shrinks, so plan a new experiment for more than that."
    yield "Next", said


def _risk(result: Findings) -> Facts:
    design, n = result.design, result.ranked[0].n
    if result.decision == "rejected":
        yield (
            "Risk",
            f"When an arm is good enough, at most {100 * (design.false_rate or 0.05):.3g}% of such tests reject.",
        )
        return
    if design.false_rate is None:
        said = "Nothing was calibrated, so the rate of false certificates is unknown."
    elif design.rivalry:
        said = f"Wherever the arms lie, at most {100 * design.false_rate:.3g}% of such tests certify a wrong one."
    else:
        said = f"When no arm is good enough, at most {100 * design.false_rate:.3g}% of such tests still certify one."
    if len(design.contenders) > 1 and design.goal == "any":
        said += f" '{result.arm}' was not shown to be the best."
    if n < _FEW and not all(question.binary for question in design.stated):
        rarity = max(2, round(roughly(1 / (1 - 0.05 ** (1 / n)))))
        said += f" Its {counted(n, 'observation')} could have missed a bad value as common as 1 in {rarity:,}."
    yield "Risk", said
