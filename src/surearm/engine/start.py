"""From a design to the state before its first round."""

import math
from statistics import fmean

from surearm.certificate.goals import goal_of
from surearm.core.state import ENDLESS, Arm, Decision, Engine, Evidence, Run
from surearm.design import WEEK, Design
from surearm.engine import scarcity, weeks
from surearm.stats.quantiles import score_beyond, sidak

_MOST_FITS = 100  # ratios and covariates are fitted to all the data after each round, so rounds must be few


def new_engine(design: Design, bar: float) -> Engine:
    prices = row_prices(design)
    evidence = [Evidence() for _ in range(evidence_rows(design))]
    arms, claims = [Arm(price=price) for price in prices], goal_of(design).claims(design)
    return Engine(new_run(design), arms, claims, evidence, new_decision(design, bar))


def evidence_rows(design: Design) -> int:
    return (len(design.contenders) + 1) * len(design.questions) * (1 + WEEK * design.weekly)


def row_prices(design: Design) -> list[float]:
    """As multiples of the cheapest."""
    if design.costs is None:
        return [1.0] * (len(design.contenders) + 1)
    return [design.price(arm) / design.price_unit for arm in (*design.contenders, design.control or design.arms[0])]


def new_decision(design: Design, bar: float) -> Decision:
    """The bar that is free of the rule is Bonferroni's, at half the false rate."""
    rate = design.false_rate or 0.0
    return Decision(
        bar=bar,
        false_rate=rate,
        rule_free_bar=score_beyond(rate / 2 / len(design.contenders)) if rate else 0.0,
        selection_bar=score_beyond(sidak(rate or 0.05, len(design.contenders))),
        adaptive=design.most_rounds != 1 and design.rule != "uniform",
    )


def new_run(design: Design) -> Run:
    rule, claims, prices = design.allocation, goal_of(design).claims(design), row_prices(design)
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
    )
