"""From a design to the state before its first round."""

import math
from statistics import NormalDist, fmean

from surearm.core.state import ENDLESS, Arm, Claim, Engine, Evidence, Run
from surearm.design import Design
from surearm.engine import scarcity
from surearm.models.base import Question

_MOST_FITS = 100  # ratios and covariates are fitted to all the data after each round, so rounds must be few


def new_engine(design: Design, bar: float) -> Engine:
    prices = row_prices(design)
    evidence = [Evidence() for _ in range(len(prices) * len(design.questions))]
    return Engine(new_run(design, bar), [Arm(price=price) for price in prices], new_claims(design), evidence)


def row_prices(design: Design) -> list[float]:
    """As multiples of the cheapest."""
    if design.costs is None:
        return [1.0] * (len(design.contenders) + 1)
    return [design.price(arm) / design.price_unit for arm in (*design.contenders, design.control or design.arms[0])]


def new_claims(design: Design) -> list[Claim]:
    rows = len(design.contenders) + 1

    def claim(place: int, question: Question) -> Claim:
        relative = question.relative and not question.paired  # pairing takes a relative margin out of each difference
        return Claim(
            first=place * rows,
            control=(place + 1) * rows - 1,
            within_rounds=question.controlled and not question.paired,
            paired=question.paired,
            relative=relative,
            margin=question.target if question.controlled and relative == question.relative else 0.0,
            sign=question.sign,
            origin=question.origin,
            calibrated=design.false_rate is not None,
            rate=question.good_rate,
            value_range=float(question.binary),
            **question.model.settings(question),
        )

    return [claim(place, question) for place, question in enumerate(design.questions)]


def new_run(design: Design, bar: float) -> Run:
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
        credible=-NormalDist().inv_cdf(design.delta),
        bar=bar,
        seed=design.seed,
        pooled=any(claim.pooled for claim in claims),
        sigma=claims[0].sigma if plain else 0.0,
        prior_weight=claims[0].prior_weight if plain else 1.0,
        prior_sum=claims[0].prior_sum if plain else 0.0,
    )
