"""What simulations return."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surearm.design import Design
from surearm.display import paragraph, table
from surearm.errors import InputError
from surearm.report.axis import linear, shares
from surearm.report.document import DRAWN, LEADER, PLAIN, Document, Intervals, Mark, Row, Section, rule_colours
from surearm.report.reportable import Reportable
from surearm.stats.intervals import Estimate
from surearm.stats.quantiles import score_beyond

_LABELS = {
    "certified": "certified",
    "certified_true": "a truly good arm certified",
    "certified_false": "a false certificate",
    "posterior_success": "posterior success",
}
RATES = tuple(_LABELS)
_SHARE = "share (95% interval)"
_AXIS = shares("share of simulated experiments", pad=0.03)


def spend_text(design: Design, amount: float) -> str:
    """A whole number, except for a small sum of money."""
    return f"{amount:,.0f}" if amount >= 1_000 or design.costs is None else f"{float(f'{amount:.4g}'):g}"


def being_good(design: Design) -> str:
    if not design.has_target:
        return "keeps to the guardrails"
    return "beats the target and keeps to the guardrails" if design.guardrails else "beats the target"


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Reportable):
    """How often a design ends in each verdict. `outcomes` has a record for each repetition."""

    design: Design
    bar: float
    outcomes: NDArray[np.void]
    mean_counts: NDArray[np.float64]
    notes: tuple[str, ...] = ()

    def hits(self, rate: str) -> NDArray[np.bool_]:
        """The repetitions that count towards one of the rates."""
        if rate == "posterior_success":
            return np.asarray(self.outcomes["score"] >= score_beyond(self.design.delta))
        if rate not in RATES:
            raise InputError(f"unknown rate {rate!r}; choose from {', '.join(RATES)}")
        passed: NDArray[np.bool_] = self.outcomes["certified"]
        return passed if rate == "certified" else passed & (self.outcomes["good"] == (rate == "certified_true"))

    @property
    def reps(self) -> int:
        return len(self.outcomes)

    @cached_property
    def posterior_success(self) -> Estimate:
        """The paper's event. It is no error rate: it also happens when no arm beats the target."""
        return Estimate.of_share(self.hits("posterior_success"))

    @cached_property
    def certified(self) -> Estimate:
        return Estimate.of_share(self.hits("certified"))

    @cached_property
    def certified_true(self) -> Estimate:
        """A certificate for an arm that truly meets the goal."""
        return Estimate.of_share(self.hits("certified_true"))

    @cached_property
    def certified_false(self) -> Estimate:
        """A certificate for an arm that does not."""
        return Estimate.of_share(self.hits("certified_false"))

    @property
    def mean_spend(self) -> float:
        return float(self.outcomes["spent"].mean())

    def to_dict(self) -> dict[str, Any]:
        return {
            "rule": self.design.allocation.name,
            "budget": self.design.budget,
            "reps": self.reps,
            **{rate: asdict(getattr(self, rate)) for rate in RATES},
            "mean_spend": self.mean_spend,
            "arms": list(self.design.arms),
            "mean_counts": self.mean_counts.tolist(),
            "bar": self.bar,
            "notes": list(self.notes),
        }

    def records(self) -> list[dict[str, Any]]:
        return [{"rate": rate, **asdict(getattr(self, rate))} for rate in RATES]

    def _document(self, *, brief: bool = False) -> Document:
        return _page("Simulation", self, [_rates(self), _spending(self)])

    def __str__(self) -> str:
        return side_by_side([self])


def side_by_side(simulations: list[Simulation], differences: dict[str, Estimate] | None = None) -> str:
    """Simulations of one question under different rules, as text."""
    first, names = simulations[0], [simulation.design.allocation.name for simulation in simulations]
    labels = ("certified", "  a truly good arm", "  a false certificate", "posterior success")
    lines = {label: [str(getattr(s, rate)) for s in simulations] for label, rate in zip(labels, RATES, strict=True)}
    lines["mean spend"] = [spend_text(simulation.design, simulation.mean_spend) for simulation in simulations]
    if differences:
        lines[f"truly good, less {names[0]}'s"] = [str(differences.get(name, "")) for name in names]
    rows = [{"": label, **dict(zip(names, cells, strict=True))} for label, cells in lines.items()]
    rate = first.design.false_rate
    limit = "Wherever the arms lie, at most {} of runs certify a wrong one."
    if not first.design.rivalry:
        limit = "When no arm beats the target, at most {} of runs are certified."
    meaning = (
        "Nothing was calibrated, so 'certified' is posterior success, which is no error rate."
        if rate is None
        else f"{limit.format(f'{100 * rate:.3g}%')} Posterior success, a "
        f"probability of {1 - first.design.delta:.10g} for the best-looking arm, has no such limit."
    )
    head = (
        f"{len(first.design.arms):,} arms, a budget of {first.design.budget:,}. "
        f"Share of {first.reps:,} simulated experiments, with 95% intervals:"
    )
    notes = dict.fromkeys(note for simulation in simulations for note in simulation.notes)
    return "\n\n".join([paragraph(head), table(rows), *map(paragraph, [meaning, *notes])])


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Reportable):
    """Rules run on the same observations. `comparison[rule]` is that rule's `Simulation`."""

    simulations: dict[str, Simulation]

    def __getitem__(self, rule: str) -> Simulation:
        return self.simulations[rule]

    def difference(self, rule: str, other: str, rate: str = "certified_true") -> Estimate:
        """One rule's rate less another's, with the interval of the paired differences."""
        return Estimate.of_mean(self[rule].hits(rate).astype(np.int8) - self[other].hits(rate))

    def _against_first(self, rate: str) -> dict[str, Estimate]:
        first, *others = self.simulations
        return {rule: self.difference(rule, first, rate) for rule in others}

    def to_dict(self) -> dict[str, Any]:
        differences = {rate: {rule: asdict(d) for rule, d in self._against_first(rate).items()} for rate in RATES}
        return {"simulations": {rule: s.to_dict() for rule, s in self.simulations.items()}, "differences": differences}

    def records(self) -> list[dict[str, Any]]:
        return [{"rule": rule, **row} for rule, simulation in self.simulations.items() for row in simulation.records()]

    def _document(self, *, brief: bool = False) -> Document:
        (first, head), *_ = self.simulations.items()
        colours, true, false = rule_colours(self.simulations), [], []
        for rule, simulation in self.simulations.items():
            gain = "" if rule == first else str(self.difference(rule, first))
            cells = {"rule": rule, _SHARE: str(simulation.certified_true), f"less {first}'s": gain}
            cells["mean spend"] = spend_text(simulation.design, simulation.mean_spend)
            true.append(Row(cells, simulation.certified_true, colours[rule]))
            cells = {"rule": rule, _SHARE: str(simulation.certified_false)}
            cells["posterior success, true or false"] = str(simulation.posterior_success)
            false.append(Row(cells, simulation.certified_false, colours[rule]))
        rate = head.design.false_rate
        highest = max(rate or 0.01, *(each.certified_false.high for each in self.simulations.values()))
        percents = linear(_AXIS.label, [0, 100 * highest], unit="%")
        limit = Mark("the limit", rate) if rate else None
        charts = [
            Intervals(_LABELS["certified_true"].capitalize(), _AXIS, true),
            Intervals(_LABELS["certified_false"].capitalize(), percents.scaled(0.01), false, limit),
        ]
        return _page("Comparison", self, charts)

    def __str__(self) -> str:
        return side_by_side(list(self.simulations.values()), self._against_first("certified_true"))


# On a page


def _page(kind: str, result: Simulation | Comparison, charts: list[Intervals]) -> Document:
    """The sentences are those that are printed around the table."""
    head, _, *text = (block.replace("\n", " ") for block in str(result).split("\n\n"))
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
        cells = {"arm": f"{arm} (control)" if arm == design.control else arm, "mean count": f"{count:,.1f}"}
        rows.append(Row(cells, Estimate(count, count, count)))
    title = f"Mean spend: {spend_text(design, simulation.mean_spend)}"
    title += f" (the {DRAWN} most measured of {len(counts):,} arms)" if len(counts) > DRAWN else ""
    return Intervals(title, linear("mean observations", [0, float(counts.max())], whole=True), rows)
