"""The documents of simulations and comparisons."""

import numpy as np

from surearm.report.arms import DRAWN
from surearm.report.axis import linear, shares
from surearm.report.document import LEADER, PLAIN, Document, Intervals, Mark, Row, Section, rule_colours, unwrapped
from surearm.simulation.results import Comparison, Simulation, spend_text
from surearm.stats.intervals import Estimate

_LABELS = {
    "certified": "certified",
    "certified_true": "a truly good arm certified",
    "certified_false": "a false certificate",
    "posterior_success": "posterior success",
}
_SHARE = "share (95% interval)"
_AXIS = shares("share of simulated experiments", pad=0.03)


def _document(kind: str, result: Simulation | Comparison, charts: list[Intervals]) -> Document:
    """The sentences are those that are printed around the table."""
    head, _, *text = map(unwrapped, str(result).split("\n\n"))
    return Document(kind, head.rstrip(":") + ".", text, [Section(chart.title, chart=chart) for chart in charts])


def _rates(simulation: Simulation) -> Intervals:
    rows = []
    for rate, label in _LABELS.items():
        share, main = getattr(simulation, rate), rate == "certified_true"
        rows.append(Row({"verdict": label, _SHARE: str(share)}, share, LEADER if main else PLAIN, strong=main))
    return Intervals(f"Verdicts under {simulation.design.allocation.name}", _AXIS, rows)


def _spending(simulation: Simulation) -> Intervals:
    design, counts, rows = simulation.design, simulation.mean_counts, []
    for i in np.argsort(-counts, kind="stable")[:DRAWN]:
        arm, count = design.arms[i], float(counts[i])
        cells = {"arm": arm + " (control)" * (arm == design.control), "mean count": f"{count:,.1f}"}
        rows.append(Row(cells, Estimate(count, count, count)))
    title = f"Mean spend: {spend_text(design, simulation.mean_spend)}"
    title += f" (the {DRAWN} most measured of {len(counts):,} arms)" * (len(counts) > DRAWN)
    return Intervals(title, linear("mean observations", [0, float(counts.max())], whole=True), rows)


def of_simulation(simulation: Simulation) -> Document:
    return _document("Simulation", simulation, [_rates(simulation), _spending(simulation)])


def of_comparison(comparison: Comparison) -> Document:
    (first, head), *_ = comparison.simulations.items()
    colours, true, false = rule_colours(comparison.simulations), [], []
    for rule, simulation in comparison.simulations.items():
        gain = "" if rule == first else str(comparison.difference(rule, first))
        cells = {"rule": rule, _SHARE: str(simulation.certified_true), f"less {first}'s": gain}
        cells["mean spend"] = spend_text(simulation.design, simulation.mean_spend)
        true.append(Row(cells, simulation.certified_true, colours[rule]))
        cells = {"rule": rule, _SHARE: str(simulation.certified_false)}
        cells["posterior success, true or false"] = str(simulation.posterior_success)
        false.append(Row(cells, simulation.certified_false, colours[rule]))
    rate = head.design.false_rate
    highest = max(rate or 0.01, *(each.certified_false.high for each in comparison.simulations.values()))
    percents = linear(_AXIS.label, [0, 100 * highest], unit="%")
    limit = Mark("limit when no arm is good", rate) if rate else None
    charts = [
        Intervals(_LABELS["certified_true"].capitalize(), _AXIS, true),
        Intervals(_LABELS["certified_false"].capitalize(), percents.scaled(0.01), false, limit),
    ]
    return _document("Comparison", comparison, charts)
