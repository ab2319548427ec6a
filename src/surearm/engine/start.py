"""From a design to the state before its first round."""

import math
from statistics import fmean

from surearm.certificate.evidence import PATIENCE
from surearm.certificate.goals import goal_of
from surearm.core import weeks
from surearm.core.state import ENDLESS, WEEK, Arm, Claim, Decision, Engine, Evidence, Race, Run
from surearm.design import Design
from surearm.engine import scarcity
from surearm.models.base import Question
from surearm.stats.quantiles import score_beyond, sidak

_MOST_FITS = 100  # ratios and covariates are fitted to all the data after each round, so rounds must be few


def new_engine(design: Design, bar: float) -> Engine:
    arms, (rows, race_rows) = [Arm(price=price) for price in row_prices(design)], evidence_rows(design)
    race = Race(race_claims(design), [Evidence() for _ in range(race_rows)], [[] for _ in arms if race_rows])
    evidence = [Evidence() for _ in range(rows)]
    return Engine(new_run(design), arms, new_claims(design), evidence, new_decision(design, bar), race)


def evidence_rows(design: Design) -> tuple[int, int]:
    """How many the claims take, and a race."""
    rows, weekdays = len(design.contenders) + 1, WEEK * design.weekly
    return rows * len(design.questions) * (1 + weekdays), rows * (2 + weekdays) if design.rivalry else 0


def _claim(design: Design, question: Question, first: int, weekdays: int, *, raced: bool = False) -> Claim:
    """`first` and `weekdays` count in blocks of a row for each arm."""
    rows = len(design.contenders) + 1
    relative = question.relative and not question.paired  # pairing takes a relative margin out of each difference
    return Claim(
        first=first * rows,
        control=(first + 1) * rows - 1,
        weekdays=weekdays * rows if design.weekly else 0,
        within_rounds=question.controlled and not question.paired,
        paired=question.paired,
        relative=relative,
        margin=question.target if question.controlled and relative == question.relative else 0.0,
        sign=question.sign,
        origin=question.origin,
        calibrated=design.false_rate is not None,
        binding=question.binding,
        raced=raced,
        rate=question.good_rate,
        binary=question.binary,
        zero_one=question.binary or question.may_be_binary,
        **question.model.settings(question),
    )


def new_claims(design: Design) -> list[Claim]:
    count, raced = len(design.questions), design.rivalry is not None and design.items is None
    return [_claim(design, each, m, count + WEEK * m, raced=raced and not m) for m, each in enumerate(design.questions)]


def race_claims(design: Design) -> list[Claim]:
    """Its pool is of the arms' values, or on a test set of their differences."""
    return [_claim(design, design.rivalry, int(design.rivalry.paired), 2)] if design.rivalry else []


def row_prices(design: Design) -> list[float]:
    """As multiples of the cheapest."""
    if design.costs is None:
        return [1.0] * (len(design.contenders) + 1)
    return [design.price(arm) / design.price_unit for arm in (*design.contenders, design.control or design.arms[0])]


def places(design: Design) -> int:
    """How many contenders the budget is for."""
    return (design.max_arms or len(design.arms)) - (design.control is not None)


def new_decision(design: Design, bar: float) -> Decision:
    """The bar that is free of the rule is Bonferroni's, at half the false rate."""
    rate, goal = design.false_rate or 0.0, goal_of(design)
    return Decision(
        record=goal.record,
        review=goal.review,
        conclude=goal.conclude,
        within=-design.rivalry.target if design.rivalry else 0.0,
        relative=bool(design.rivalry and design.rivalry.relative),
        bar=bar,
        false_rate=rate,
        rule_free_bar=score_beyond(rate / 2 / len(design.contenders)) if rate else 0.0,
        selection_bar=score_beyond(sidak(rate or 0.05, len(design.contenders))),
        adaptive=bool(design.max_arms) or (design.most_rounds != 1 and design.rule != "uniform"),
    )


def new_run(design: Design) -> Run:
    rule, claims, prices = design.allocation, new_claims(design), row_prices(design)
    priced, paired = any(price != 1 for price in prices), design.question.paired
    controlled = design.control is not None and not paired
    scarce, plain = priced or design.items is not None, not priced and len(claims) == 1
    funds = design.required_budget / design.price_unit * (1 + 1e-14)  # so that 0.3 buys three at 0.1
    fitted = not design.most_rounds and any(question.metric.derived for question in design.questions)
    return Run(
        allocate=rule.allocate,
        index=rule.index,
        afford=scarcity.afford if scarce else None,
        retire=scarcity.retire if scarce else None,
        end_day=weeks.end_day if design.weekly else None,
        arms=len(design.contenders),
        claims=len(claims),
        budget=math.floor(funds),
        funds=funds,
        rounds=design.most_rounds or 0,
        daily=design.required_budget / design.days if design.days else 0.0,
        batch=max(design.batch, int(funds / max(prices) / _MOST_FITS) if fitted else 1),
        items=design.item_count or ENDLESS,
        scarce=scarce,
        controlled=controlled,
        paired=paired,
        # Half goes to a control, and both are noisy. A paired control costs its price, and its noise is in the effect.
        worth=0.25 if controlled else 1 / (1 + prices[-1] / fmean(prices[:-1])) if paired else 1.0,
        stop_early=design.stop_early,
        credible=score_beyond(design.delta),
        seed=design.seed,
        pooled=any(claim.pooled for claim in claims),
        sigma=claims[0].sigma if plain else 0.0,
        prior_weight=claims[0].prior_weight if plain else 1.0,
        prior_sum=claims[0].prior_sum if plain else 0.0,
        patience=min(PATIENCE, len(design.contenders) / places(design))
        if design.max_arms and design.false_rate
        else 0.0,
    )
