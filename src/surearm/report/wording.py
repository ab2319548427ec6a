"""Findings in plain words: first for the person who decides, then for the analyst."""

import math
from collections.abc import Sequence

from surearm.core.state import WEEK
from surearm.design import Design
from surearm.display import counted as counted, labelled, paragraph, table
from surearm.metric import Metric
from surearm.models.base import Question
from surearm.report import race, scales
from surearm.report.designs import amount, claim as claim, limit, metric_name, sought, within_scale
from surearm.report.findings import ArmResult, Findings
from surearm.report.phrases import NAMED, Facts, date, listed, mean_of, name, names, observation, percent, roughly
from surearm.report.scales import PERCENT, SPEED_UP, Rounding, width_of
from surearm.stats.intervals import Estimate

_SHOWN = 10  # arms in a terminal
_FEW = 1_000  # observations, under which a certificate says what it could have missed
_RULES = {
    "htg": "measured all arms alike, then halved the field again and again, and gave the rest to the leader",
    "sh": "halved the field again and again",
    "uniform": "measured all arms alike",
    "greedy": "kept measuring the arm with the highest score",
    "optimistic": "kept measuring the arms that had the best prospect of a certificate",
    "thompson": "chose arms at random, favouring those that looked best",
    "race": "kept measuring the leader beside the rivals that could still overtake it",
    "thrift": "kept measuring the cheapest arms that could still pass",
}


def text(result: Findings, most: int = _SHOWN) -> str:
    """For a terminal, with a row for at most so many arms."""
    head = [result.design.title, verdict(result), upshot(result)]
    arms = table(rows(result, most))
    if len(result.arms) > most:
        arms += f"\nand {counted(len(result.arms) - most, 'more arm')}"
    rivals = [
        f"'{row.arm}' {percent(row.probability)}"
        for row in result.ranked[1 : NAMED + 2]
        if row.probability is not None and not row.dropped
    ]
    analyst = [*evidence(result, rivals), about_intervals(result)]
    analyst += [_restated(result)] if _restates_routinely(result) else []
    blocks = [
        "\n".join(map(paragraph, filter(None, head))),
        *(paragraph(f"Warning: {warning}") for warning in result.warnings),
        labelled(summary(result)),
        arms,
        paragraph(" ".join(["For the analyst:", *filter(None, analyst)])) if result.arm else "",
    ]
    return "\n\n".join(filter(None, blocks))


# The headline


def verdict(result: Findings) -> str:
    restated = "" if _restates_routinely(result) else _restated(result)
    return " ".join(filter(None, [_decision(result), _capped(result), _on_guardrails(result), restated]))


def _decision(result: Findings) -> str:
    design = result.design
    if result.certified:
        return f"Certified: arm '{result.arm}' {claim(design)}."
    if result.decision == "rejected":
        return f"Rejected: {_rejection(result)}."
    if not result.done:
        if design.days:
            return f"Not certified yet: the experiment is running, at day {max(1, result.round)} of {design.days}."
        state = "spent" if design.costs else "observations in"
        return f"Not certified yet: the experiment is running, with {_of_budget(design, result.spent)} {state}."
    if result.hopeless:
        spent = f"spending {_of_budget(design, result.spent)}" if design.costs else f"{result.spent:,} observations"
        return f"Not certified: stopped after {spent}, because no arm is likely to pass."
    if design.rivalry and result.arm:
        return f"Not certified: arm '{result.arm}' leads, but it was not shown that it {claim(design)}."
    return f"Not certified: it was not shown that any arm {_all_claims(design)}."


def _capped(result: Findings) -> str:
    return "" if result.design.metric.cap is None else f"That is for {metric_name(result.design.outcome)}."


def _rejection(result: Findings) -> str:
    design, best = result.design, result.at_best
    standing = [row for row in result.arms if row.arm != design.control and not row.dropped]
    who = f"'{standing[0].arm}'" if len(standing) == 1 else "every arm"
    broken = [metric_name(design.stated[m]) for m in sorted({row.fails or 0 for row in standing}) if m]
    if broken:
        either = "falls short or " if any(row.fails == 0 for row in standing) else ""
        return f"{who} {either}breaks the guardrail on {' or '.join(broken)}"
    if best is None or not math.isfinite(best):
        return f"{who} falls short" if standing else "every arm was dropped"
    question = design.outcome
    if not question.controlled:
        side, rounding = ("most", math.ceil) if question.sign > 0 else ("least", math.floor)
        target = scales.level(question, result.rates).exact(design.target)
        return f"{who} misses the target of {target}, with a mean of at {side} {_effect(result, best, rounding)}"
    if best >= 0:
        margin = within_scale(design, result.rates).exact(design.target)
        return f"{who} misses the margin of {margin} over the control: at best it is {_effect(result, best, math.ceil)}"
    scale = within_scale(design, result.rates)
    return f"{who} is worse than the control, by at least {scale.text(-best, _width(result, best), math.floor)}"


def _all_claims(design: Design, rates: bool = False) -> str:
    guardrails = 0 if design.rivalry else len(design.guardrails)
    return claim(design, rates) + (
        f" and keeps to the guardrail{'s' if guardrails > 1 else ''}" if guardrails > 0 else ""
    )


def _held_back(result: Findings) -> dict[str, list[str]]:
    """By guardrail, the arms that look good on the outcome and are not shown to keep to it."""

    def looks_good(question: Question, found: Estimate | None) -> bool:
        return found is not None and _oriented(question, found).value > 0

    held: dict[str, list[str]] = {}
    ahead = looks_good(result.design.outcome, result.interval)
    for each, question in zip(result.guardrails, result.design.stated[1:], strict=False):
        leader = not each.holds and (result.outcome_holds or (ahead and not looks_good(question, each.estimate)))
        if arms := [result.arm, *each.blocks] if leader and result.arm else list(each.blocks):
            held.setdefault(metric_name(question), []).extend(arms)
    return held


def _on_guardrails(result: Findings) -> str:
    if result.certified and result.guardrails:
        return "The guardrail held." if len(result.guardrails) == 1 else "The guardrails held."
    obstacles = _held_back(result)
    if not obstacles or result.decision == "rejected":
        return ""
    arms = list(dict.fromkeys(arm for arms in obstacles.values() for arm in arms))
    which = "guardrail on {} stands" if len(obstacles) == 1 else "guardrails on {} stand"
    return (
        f"{'The' if result.done else 'So far the'} {which.format(listed(list(obstacles)))} in the way of "
        f"{names(arms)}, which otherwise look{'s' if len(arms) == 1 else ''} good."
    )


def _restates_routinely(result: Findings) -> bool:
    """In an online test, late conversions change earlier days as a matter of course."""
    return bool(result.design.days or result.design.user)


def _restated(result: Findings) -> str:
    if not result.restated:
        return ""
    first, last, n = min(result.restated), max(result.restated), len(result.restated)
    which = f"{first} to {last}" if last - first + 1 == n > 2 else listed(list(map(str, result.restated)), _SHOWN)
    when = f" on {date(result.restated_at)}" if result.restated_at else ""
    word = ("day" if result.design.days else "round") + ("s" if n > 1 else "")
    return f"Restated{when}, with new figures for {word} {which}."


def upshot(result: Findings) -> str:
    """How good the certified arm is; and in a race, certified or not, how far behind the best."""
    return f"{race.how_far_behind(result)} {_how_good(result)}".strip()


def _how_good(result: Findings) -> str:
    found, question = result.interval, result.design.outcome
    if not (result.certified and result.design.has_target) or found is None:
        return ""
    if scales.about_speed(question):
        bound = "" if result.bound is None else f", {_at_least(result, result.bound)}"
        both_faster = found.value >= 0 and result.bound is not None and result.bound >= 0
        return f"It is {_effect(result, found.value)}{bound.removesuffix(' faster' if both_faster else '')}."
    subject = "Its mean" + (f" {metric_name(question)}" if question.metric != Metric() else "")
    if result.rates and question.metric != Metric():
        subject = f"Its rate of '{metric_name(question)}'"
    bound = "" if result.bound is None else f"{_at_least(result, result.bound)}, and "
    return f"{subject} is {bound}{_effect(result, found.value)} as observed."


def _width(result: Findings, limit: float | None) -> float:
    """What sets a figure's digits. A limit gets those that tell it from the target."""
    width = width_of(result.interval) if result.interval else 0.0
    return width if limit is None else min(width, max(width / 10, abs(limit - result.design.target)))


def _effect(result: Findings, value: float, rounding: Rounding | None = None) -> str:
    """A mean, or a lift as a change from the control."""
    question, scale = result.design.outcome, scales.tested(result.design.outcome, result.rates)
    width = _width(result, value if rounding else None)
    if not question.controlled:
        return scale.text(value, width, rounding)
    if value < 0 and rounding:
        rounding = math.floor if rounding is math.ceil else math.ceil
    if scale is SPEED_UP:
        if value < 0:
            return f"{scale.text(value / (value - 1), width, rounding)} slower"
        return f"{scale.text(value, width, rounding) if value < 1 else 'far'} faster"
    size = scale.text(abs(value), width, rounding)
    if not rounding and (base := _control_level(result)):  # a limit over an observed mean would be no limit
        other, factor = (scales.difference(question, result.rates), base) if question.relative else (PERCENT, 1 / base)
        size += f" ({other.text(abs(value) * factor, width * factor, rounding)})"
    return f"{size} {'higher' if (value >= 0) == (question.sign > 0) else 'lower'}"


def _control_level(result: Findings) -> float | None:
    """The control's mean where the leader was compared with it, if that is surely positive."""
    lift, share, control = result.lift, result.relative_lift, result.control and mean_of(result.control)
    if not (lift and share and control) or control.low <= 0:
        return None
    return abs(lift.value / share.value) if share.value else control.value


def _at_least(result: Findings, bound: float) -> str:
    question = result.design.outcome
    if question.controlled:
        return f"at {'least' if bound >= 0 else 'most'} {_effect(result, bound, math.floor)}"
    if question.sign > 0:
        return f"at least {_effect(result, bound, math.floor)}"
    return f"at most {_effect(result, bound, math.ceil)}"


# The first screen


def summary(result: Findings) -> list[tuple[str, str]]:
    """What the person who decides needs to know, each under a label."""
    facts = [*_subject(result)]
    if result.arm is None:
        lack = "only dropped arms have data" if result.control is None else "none was observed beside the control"
        lack = lack if result.spent else "there are no data"
        facts.append(("Leader", f"No arm can be judged{'' if result.done else ' yet'}: {lack}."))
    else:
        facts += [*_observed(result), *_guardrails(result)]
        if result.design.rivalry:
            facts += race.rivals(result)
        elif result.certified:
            facts += race.prices(result) if result.design.goal == "cheapest" else _others_passed(result)
        if result.decision == "undecided":
            facts += [*(() if result.design.rivalry and result.outcome_holds else _ruled_out(result)), *_next(result)]
    return [*facts, *_spent(result), *(() if result.decision == "undecided" else _risk(result))]


def _subject(result: Findings) -> Facts:
    design, metric = result.design, result.design.metric
    if metric != Metric():
        unit = f", in {metric.unit}" if metric.unit else (", as a rate" if result.rates else "")
        each = " for each user" if design.user and not metric.per else ""
        better = "higher" if design.direction == "above" else "lower"
        means = " Means are geometric." if metric.log else ""
        yield "Metric", f"{metric_name(design.outcome)}{each}{unit}; {better} is better.{means}"
    if result.hopeless or not result.done or result.decision == "rejected":  # other verdicts state it
        yield "Goal", f"{sought(design).capitalize()} that {_all_claims(design, result.rates)}."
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
            said += f" overall. Compared {alike}, it is {_effect(result, found.value)}."
        else:
            said += "." if result.certified else f": {_effect(result, found.value)}."
    said += " That may be chance." if _oriented(question, found).value > 0 and not result.outcome_holds else ""
    yield "Leader" if _leads(result) and not result.certified else "Observed", said


def _leads(result: Findings) -> bool:
    """Whether the recommended arm is ahead of anything: of the target, or in a race of its rivals."""
    question, found = result.design.outcome, result.interval
    ahead = found is not None and (not question.binding or _oriented(question, found).value > 0)
    return ahead and result.ranked[0].fails is None


def _guardrails(result: Findings) -> Facts:
    for m, (each, question) in enumerate(zip(result.guardrails, result.design.stated[1:], strict=True), 1):
        found, level = each.estimate, scales.level(question, each.rates)
        broken = result.ranked[0].fails == m
        state = "held" if each.holds else "is broken" if broken else "is not shown to hold"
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
    said, best = f"{names(list(found))}.", max(found, key=lambda arm: _oriented(question, found[arm]).value)
    if _oriented(question, found[best]).value > _oriented(question, result.interval).value:
        said += (
            f" '{best}' looks better than '{result.arm}', at {_effect(result, found[best].value)}, "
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
    limits = {arm: _oriented(question, each).high for arm, each in found.items()}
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
        best = _effect(result, found[arm].high if up else found[arm].low, math.ceil if up else math.floor)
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
        yield "Next", f"If the results keep up, about {more_data} would show that {who} falls short."
        return
    if more is None and result.interval and not _oriented(design.outcome, result.interval).value:
        advice = " To allow a small loss, give a margin below 0." if design.control else ""
        yield "Next", f"'{result.arm}' is exactly at the limit, where no amount of data settles it.{advice}"
        return
    if more is None:
        said = f"More data like these would not certify '{result.arm}'."
        yield "Next", said + (" Other candidates are the better bet." if result.done else " The lead can still change.")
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
        said += f", at a cost of about {amount(roughly(more * (design.price(leader.arm) + others)))}"
    said += "."
    if design.item_count and leader.n + more > design.item_count:
        said += f" The test set has only {design.item_count:,}."
    if result.done:
        said += " A lead often shrinks, so plan a new experiment for more than that."
    yield "Next", said


def _spent(result: Findings) -> Facts:
    design, observations = result.design, sum(result.counts.values())
    if result.fixed_split:
        items = f", on {counted(design.item_count, 'item')}" if design.item_count else ""
        yield "Data", f"{counted(observations, observation(design))} in {counted(len(design.arms), 'arm')}{items}."
        return
    said = _progress(design, result.spent, result.round, result.done, result.owed)
    if design.costs and result.done:
        said += f" That bought {counted(observations, 'observation')}."
    if design.item_count and result.arm:
        said += f" '{result.arm}' was tried on {result.ranked[0].n:,} of the {counted(design.item_count, 'item')}."
    if even := result.even_split:
        needed = amount(roughly(even))
        if design.days:
            needed = counted(math.ceil(roughly(even / result.spent * result.round)), "day")
        if design.item_count and even > design.item_count * math.fsum(map(design.price, design.arms)):
            needed += ", which is more than the test set allows"
        spare = even < result.spent and not design.stop_early
        said += " An effect this large did not need all that: an" if spare else " An"
        said += f" even split would have needed about {needed} (an estimate from the observed effect)."
    yield "Spent", said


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


def progress(design: Design, spent: float, round_number: int, done: bool, owed: dict[str, int]) -> str:
    return "Spent " + _progress(design, spent, round_number, done, owed)


def _progress(design: Design, spent: float, round_number: int, done: bool, owed: dict[str, int]) -> str:
    if design.days:
        data = counted(round(spent), observation(design))
        return f"{round_number:,} of {counted(design.days, 'day')}, with {data}{'' if done else ' so far'}."
    so_far = _of_budget(design, spent) + ("" if design.costs else " observations")
    if done:
        return f"{so_far} in {counted(round_number, 'round')}."
    if not owed:
        look = ", which first checks whether to stop early" if design.stop_early and spent > 0 else ""
        return f"{so_far}. Nothing is owed: ask for the next round{look}."
    number = f"{round_number:,}" + (f" of at most {design.rounds:,}" if design.rounds else "")
    named = ", ".join(f"'{arm}' {n:,}" for arm, n in list(owed.items())[:_SHOWN])
    more = f", and {counted(len(owed) - _SHOWN, 'more arm')}" if len(owed) > _SHOWN else ""
    way_out = (
        " The budget is spent: `advance` closes the round and gives the verdict."
        if spent >= design.required_budget
        else ""
    )
    total = f"{sum(owed.values()):,}" + (" observations" if design.costs else "")
    return f"{so_far}. Round {number} is still owed {total}: {named}{more}.{way_out}"


def _of_budget(design: Design, spent: float) -> str:
    return f"{amount(spent)} of {'a budget of ' if design.costs else ''}{amount(design.required_budget)}"


# The table of arms


def rows(result: Findings, most: int) -> list[dict[str, str]]:
    design, question = result.design, result.design.outcome
    if design.rivalry:
        return [race.cells(result, row) for row in result.ranked[:most]]
    level, scale = scales.level(question, result.rates), scales.tested(question, result.rates)
    standings = {arm: f"held back by {metric}" for metric, arms in _held_back(result).items() for arm in arms}
    standings |= {arm: "also passed" if place else "certified" for place, arm in enumerate(result.passed)}
    found_rows = []
    for row in result.ranked[:most]:
        found, mean = tested(result, row), mean_of(row)
        cells = {"arm": name(result, row), "count": f"{row.n:,}"}
        if design.goal == "cheapest":
            cells["price"] = amount(design.price(row.arm))
        if design.control is not None:
            cells["rate" if result.rates else "mean"] = level.text(mean.value, width_of(mean)) if mean else ""
        heading = tested_name(design).split()[0] if design.control is not None else "rate" if result.rates else "mean"
        cells[f"{heading} (95% interval)"] = scale.interval(found)
        found_rows.append({**cells, "standing": standings.get(row.arm) or _standing(result, row)})
    return found_rows


def _standing(result: Findings, row: ArmResult) -> str:
    """An interval ignores the choice among arms and the many looks, so it can be clear and yet decide nothing."""
    design, found = result.design, tested(result, row)
    if found is None or row.dropped:
        return ""
    if row.fails is not None:
        return f"breaks {metric_name(design.stated[row.fails])}" if row.fails else "falls short"
    if row.arm == result.arm and _leads(result):
        return "leads"
    if row.part_of_a_week and result.round >= WEEK:
        return "seen on part of a week"
    beyond = _oriented(design.outcome, found)
    if found.low < found.high and not beyond.low <= 0 <= beyond.high:
        return f"{'ahead' if beyond.low > 0 else 'behind'}, may be chance"
    return "undecided"


def tested(result: Findings, row: ArmResult) -> Estimate | None:
    """The arm's figure that the target is about. The recommended arm's allows for selection."""
    return result.interval if row.arm == result.arm else row.interval


def tested_name(design: Design) -> str:
    if design.control is None:
        return "mean" + (f" {metric_name(design.outcome)}" if design.metric != Metric() else "")
    if scales.about_speed(design.outcome):
        return "speed-up over the control"
    return "lift over the control" if design.direction == "above" else "reduction from the control"


def about_intervals(result: Findings) -> str:
    if result.design.rivalry:
        return "The intervals do not allow for the choice of the leader. The standings do."
    if result.arm is None or not (len(result.design.contenders) > 1 or result.design.stop_early):
        return ""
    said = f"The interval of '{result.arm}' allows for its being picked when it looked best."
    return said + (
        " The others' do not, so clearing the target is not enough." if len(result.design.contenders) > 1 else ""
    )


def _oriented(question: Question, found: Estimate) -> Estimate:
    """As a distance beyond the target, so that more is better."""
    side = 1 if question.controlled else question.sign
    value, *ends = (side * (each - question.target) for each in (found.value, found.low, found.high))
    return Estimate(value, *sorted(ends))


# For the analyst


def evidence(result: Findings, rivals: Sequence[str] = ()) -> list[str]:
    """Why the evidence does or does not earn a certificate. `rivals` are other arms' probabilities, to go with it."""
    design, probability = result.design, result.ranked[0].probability
    if design.rivalry and result.arm and result.score <= 0:
        return [f"So far the data do not favour the claim that '{result.arm}' {claim(design, result.rates)}."]
    if design.rivalry:
        probability, rivals = result.probability, ()
    if result.arm is None or probability is None:
        return []
    said = f"Selection aside, the probability that '{result.arm}' {_all_claims(design, result.rates)} is "
    said += f"{'at least ' if design.rivalry and 0.5 < probability < 0.99995 else ''}{percent(probability)}"
    said += f" ({', '.join(rivals)})." if rivals else "."
    level = f"{100 * (1 - design.delta):.10g}%"
    said += f' A certificate needs {level}, called "posterior success"'
    if design.false_rate is None:
        return [f"{said}, and here nothing else."]
    if result.bar == 0:
        return [f"{said}. That is rare enough by chance in this design, so it needs no higher bar."]
    luck = f"among {len(design.contenders):,} arms one" if len(design.contenders) > 1 else "an arm"
    said += f". Since {luck} can get there by chance, it also needs evidence above a"
    said += f" bar of {result.bar:.2f}" if result.bar else " bar, which has not been needed here"
    said += f"; the evidence is {result.evidence:.2f}." if result.evidence > 0 and result.bar else "."
    if not result.done and not design.stop_early:
        said += f" Only the evidence after the last {'day' if design.days else 'round'} counts."
    return [said]


def method(result: Findings) -> list[str]:
    """What the names of the settings stand for."""
    design, said = result.design, []
    if (result.behind or (result.certified and result.bound is not None)) and (design.false_rate or 1) <= 0.05:
        said.append(
            'The figure after "at least" or "at most" is wrong in at most 1 experiment in 20, allowing for the '
            "choice among the arms and for any early stop. The observed figure does not allow for them."
        )
    if result.fixed_split:
        said.append("The split among the arms is taken as fixed in advance, and the bar fits the counts as they are.")
    else:
        rule = design.allocation.name
        does = f": it {_RULES[rule]}" if rule in _RULES else ""
        said.append(f"The rule, {rule}, decided which arms to measure{does}.")
        if result.joined:
            said.append(f"After the start, {names(list(result.joined))} joined.")
        if design.false_rate is not None and (result.joined or design.max_arms):
            said.append("The bar gives each arm its own part of the false rate, and holds whenever arms join.")
        elif design.false_rate is not None:
            worst = "rivals only just too far behind" if design.rivalry else "every arm exactly at the target"
            said.append(f"The bar comes from simulating this very design with {worst}.")
        said.append(f"The seed, {design.seed}, fixes every random choice, so that the same data give the same result.")
    return [" ".join(said)]
