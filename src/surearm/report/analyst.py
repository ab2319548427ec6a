"""Why the evidence does or does not earn a certificate, and how it was gathered."""

from collections.abc import Sequence

from surearm.report.arms import about_intervals
from surearm.report.designs import claim
from surearm.report.effects import all_claims
from surearm.report.findings import Findings
from surearm.report.headline import restated, restates_routinely
from surearm.report.phrases import NAMED, names, percent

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


def evidence(result: Findings, rivals: Sequence[str] = ()) -> list[str]:
    """Why the evidence does or does not earn a certificate. `rivals` are other arms' probabilities, to go with it."""
    design, probability = result.design, result.ranked[0].probability
    if design.rivalry and result.arm and result.score <= 0:
        return [f"So far the data do not favour the claim that '{result.arm}' {claim(design, result.rates)}."]
    if design.rivalry:
        probability, rivals = result.probability, ()
    if result.arm is None or probability is None:
        return []
    said = f"Selection aside, the probability that '{result.arm}' {all_claims(design, result.rates)} is "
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


def details(result: Findings) -> str:
    """The paragraph for a terminal."""
    rivals = [
        f"'{row.arm}' {percent(row.probability)}"
        for row in result.ranked[1 : NAMED + 2]
        if row.probability is not None and not row.dropped
    ]
    said = [*evidence(result, rivals), about_intervals(result), restated(result) if restates_routinely(result) else ""]
    return " ".join(["For the analyst:", *filter(None, said)]) if result.arm else ""
