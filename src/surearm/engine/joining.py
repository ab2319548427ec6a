"""Arms that join: their rows, their opening, and bars that hold whenever and whyever they come.

No simulation can foresee who joins. So each arm gets a part of the false rate that is fixed before it has data, and a
boundary that its evidence crosses by chance at no more than that rate, however it is measured.
"""

import functools
import math
from collections.abc import Mapping, Sequence

from surearm.certificate.bars import horizon_bar
from surearm.certificate.evidence import PATIENCE
from surearm.certificate.race import PATIENCE as RACE_PATIENCE
from surearm.core.requests import prune, request
from surearm.core.scores import refresh
from surearm.core.state import WEEK, Arm, Arms, Engine, Evidence, Part, Run
from surearm.design import GOALS, Design
from surearm.engine.rounds import release
from surearm.engine.start import new_engine, places
from surearm.rules import all_rules
from surearm.rules.steps import needs_every_arm, round_robin, spend, worth

OPENING = 3  # a newcomer is sure of one part in so many of an even share of the budget, as in HTG's first stage
_UNANNOUNCED = 0.1  # of the false rate, for the first arms and again for newcomers, once one comes without notice
_FOLLOW_THE_ARMS = ("arms", "funds", "scarce", "afford", "retire", "batch", "sigma", "prior_weight", "prior_sum")


def make_room(engine: Engine, design: Design) -> None:
    """Give the design's last contender its rows, which come before the control's."""
    run, arms, claims, evidence, decision, race = engine
    row, fresh = run.arms, new_engine(design, decision.bar)
    listed = [arm.listing + (arm.listing == row) for arm in arms[: run.listed]]
    arms.insert(row, Arm())
    for arm, listing in zip(arms, listed, strict=False):
        arm.listing = listing
    for rows in (evidence, race.rows):
        for place in reversed(range(row, len(rows), row + 1)):
            rows.insert(place, Evidence())
    if race.claims:
        race.cells.insert(row, [])
    for claim, moved in zip((*claims, *race.claims), (*fresh.claims, *fresh.race.claims), strict=True):
        claim.first, claim.control, claim.weekdays = moved.first, moved.control, moved.weekdays
    for name in _FOLLOW_THE_ARMS if run.round else (*_FOLLOW_THE_ARMS, "worth", "patience"):
        setattr(run, name, getattr(fresh.run, name))
    for arm, priced in zip(arms, fresh.arms, strict=True):
        arm.price = priced.price
    if run.scarce:  # the cheapest price is the unit, and may be the newcomer's
        run.budget, run.paid = fresh.run.budget, math.fsum(arm.count * arm.price for arm in arms)
        run.spent, run.ample = math.ceil(run.paid * (1 - 1e-14)), math.inf
    decision.rule_free_bar, decision.selection_bar = fresh.decision.rule_free_bar, fresh.decision.selection_bar


def resume(engine: Engine, *, between_rounds: bool) -> None:
    """Take back what the engine had concluded without the newcomer."""
    run, arms, _, evidence, decision, _ = engine
    if run.last and not run.rounds:  # a request for all that is left is made again
        for arm in arms:
            release(run, arm, arm.asked)
    run.finished = run.last = False
    refresh(engine)
    if between_rounds:
        for arm, sample in zip(arms, evidence, strict=False):
            arm.asked, arm.listed, arm.dropped = 0, False, sample.excluded
        run.listed = run.owed = 0
        if decision.review:
            decision.review(engine)
        if run.retire:
            run.retire(run, arms)
    run.finished = run.hopeless = run.repeat = decision.early = decision.rejected = False
    run.grace = 0


def welcome(run: Run, design: Design, first_rounds: Mapping[int, int]) -> None:
    """Have the rule make way for these rows. One whose stages are laid out for a fixed field hands over."""
    rule = design.allocation
    if rule.staged:
        rule = all_rules(None)["optimistic" if design.goal == "any" else GOALS[design.goal]]
    if rule in all_rules(None).values():
        run.memory = ()
    run.index = rule.index
    run.allocate = functools.partial(_allocate, rule.allocate, places(design), first_rounds)


def _allocate(rule: Part, room: int, first_rounds: Mapping[int, int], run: Run, arms: Arms) -> None:
    """Until it has had its opening, a newcomer is asked for as much as the rule's arms are on average. Where the whole
    week is judged, it also gets an even share of each of its first seven days."""
    if needs_every_arm(run):
        round_robin(run, arms)
        return
    rule(run, arms)
    total, opening = prune(run, arms), run.budget / (OPENING * room)
    usual = total / run.listed if total else opening
    for row, first in first_rounds.items():
        arm, due = arms[row], min(usual, opening - spend(arms[row]))
        if run.end_day and run.round < first + WEEK:
            due = max(due, total / run.arms)
        if due > arm.asked and not arm.dropped:
            request(run, arms, row, math.ceil(due) - arm.asked)
            run.held = False


def _bar(engine: Engine, arm: Arm, rate: float, left: float) -> float:
    """For an arm that could get all of this part of the budget."""
    run = engine.run
    patience = run.patience * worth(run, run.budget)
    most = min(left * run.budget * (1 if run.scarce else run.worth), run.items * arm.price)
    hope = max((claim.prior_sum / claim.sigma for claim in engine.claims if claim.sigma), default=0.0)
    return horizon_bar(most / patience, rate) + max(0.0, hope) / math.sqrt(patience)


def _lead_bar(run: Run, rate: float) -> float:
    """A wrong leader must have beaten the first rival that is truly too good for it, which is one contrast an arm."""
    return horizon_bar(min(run.budget, run.items) / RACE_PATIENCE, rate)


def reserved_bar(design: Design) -> float:
    """With `max_arms`, every place has an equal part of the false rate."""
    engine = new_engine(design, 0.0)
    rate, dearest = engine.decision.false_rate / places(design), max(engine.arms[:-1], key=lambda arm: arm.price)
    return max(_bar(engine, dearest, rate, 1.0), _lead_bar(engine.run, rate) if design.rivalry else 0.0)


def share_false_rate(engine: Engine, design: Design, lefts: Sequence[float]) -> None:
    """Set every arm's bar, as one bar and a handicap each. `lefts` is what was left of the plan for each newcomer."""
    run, arms, _, _, decision, race = engine
    founders = run.arms - len(lefts)
    if design.max_arms:
        parts = [(decision.false_rate / places(design), 1.0)] * run.arms
    else:
        spare = _UNANNOUNCED * decision.false_rate
        most = min(1.0, 1 / (founders * run.worth)) if design.fixed_split else 1.0  # of the budget, for one arm
        parts = [(spare / founders, most)] * founders
        parts += [(spare * (j**-2 - (j + 1) ** -2), left * most) for j, left in enumerate(lefts, 1)]
        run.patience, decision.adaptive = PATIENCE * most, True
    bars = [_bar(engine, arm, *part) for arm, part in zip(arms, parts, strict=False)]
    decision.bar = max(*bars, _lead_bar(run, min(parts)[0])) if race.claims else min(bars)
    for arm, bar in zip(arms, bars, strict=False):
        arm.handicap = min(1.0, decision.bar / bar)
