"""The state of an experiment. The simulator lays out the same fields as NumPy records.

Rules see `Run` and `Arm`: budgets, scores and requests. Models see `Claim` and `Evidence`: one metric's observations.

Values are oriented: more is better, and 0 is the target (without a control) or the data's own 0 (with one). Budgets and
requests count in the price of the cheapest arm, which makes them numbers of observations where all arms cost the same.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

Part = Callable[..., Any]
Row = Annotated[int, "never negative"]

ENDLESS = 2**62
WEEK = 7


@dataclass(slots=True)
class Evidence:
    """What one arm has shown of one metric."""

    # With a control, `m2`, `m3` and `df` leave out what drift adds to the spread.
    count: int = 0
    mean: float = 0.0
    m2: float = 0.0
    m3: float = 0.0
    df: int = 0
    excluded: bool = False
    part_of_a_week: bool = False  # some weekday has not been seen
    # The model's reading.
    score: float = 0.0  # Z: P(the arm beats the target) = Phi(score)
    effect: float = 0.0  # the distance above the target, in standard deviations of one observation
    size: float = 0.0  # how many observations `effect` is worth
    # With a control: the open round's moments, then sums over closed rounds (see `contrast`).
    round_count: int = 0
    round_mean: float = 0.0
    round_m2: float = 0.0
    round_m3: float = 0.0
    weight: float = 0.0
    gap_sum: float = 0.0
    control_sum: float = 0.0
    arm_noise: float = 0.0
    control_noise: float = 0.0
    arm_skew: float = 0.0
    control_skew: float = 0.0
    # With pairs: the commonest difference, and by how many it outnumbers the others.
    worst_gap: float = 0.0
    at_worst: int = 0
    ties: int = 0
    blocks: int = 0  # in a race: how many rounds or items it covers
    dependence: float = 0.0  # the share by which the order of measurement raises the variance of the mean


@dataclass(slots=True)
class Claim:
    """What a certificate must show of one metric: the outcome, or a guardrail."""

    pool: Part
    score: Part
    judge: Part
    first: Row  # the metric's rows of evidence run from `first` to `control`, which is empty where there is none
    control: Row
    within_rounds: bool  # arms are compared with the control round by round
    paired: bool  # or item by item
    weekdays: Row  # where its rows for each weekday begin (see `weeks`); 0 unless the test lasts a week
    relative: bool
    margin: float
    sign: float
    origin: float  # a value in the data's units is origin + sign * the oriented one
    calibrated: bool
    binding: bool  # False for an outcome without a target, which is only measured
    raced: bool  # a race takes in its rounds
    binary: bool  # its values are declared to be 0 or 1
    zero_one: bool  # or could be taken for such, and all have been so far
    low: float = math.inf  # the least and the greatest value in any pair
    high: float = -math.inf
    # Set by the model.
    sigma: float = 0.0  # 0 unless known
    prior_weight: float = 1.0  # lambda
    prior_sum: float = 0.0  # lambda times the prior mean
    rate: float = 0.0  # of 0/1 outcomes: an oriented mean plus this is the rate of the good outcome
    pooled: bool = False  # an arm's score depends on the other arms
    logs: bool = False  # the values are logarithms
    blind: bool = True  # pooling has found no spread yet
    rarity: float = 0.0  # the squared skew that the arms show towards bad values
    worst: float = 0.0  # about how far under their means the rare bad values lie
    contradicted: bool = False
    judged: float = 0.0  # the score of the arm that was judged last
    memory: Any = ()
    exact: bool = False  # scores are wanted to full precision
    calibrating: bool = False
    inflation: float = 1.0  # the factor by which fitting covariates raises the variance of a mean


@dataclass(slots=True)
class Arm:
    """One arm, as rules see it: by its weakest claim, and with `effect` and `size` reckoned in money."""

    count: int = 0
    price: float = 1.0
    mean: float = 0.0
    score: float = 0.0
    effect: float = 0.0
    size: float = 0.0
    scratch: float = 0.0  # a rule's own
    # The open round.
    asked: int = 0
    told: int = 0
    listed: bool = False
    dropped: bool = False  # cannot be asked for: the user dropped it, or it has had every item, or is too dear
    open: bool = True  # the goal still has a question about it
    # How its data depart from the plan.
    unplanned: bool = False  # it would not pass without data that nobody asked for
    missing: int = 0  # what it was still to get when the experiment ended
    handicap: float = 1.0  # where arms have joined, the part of its evidence that counts (see `engine.joining`)
    # The ranking (see `leaders`).
    priority: float = 0.0
    # Row j of these three columns is about no arm: the j-th of the round's list, match j's winner, and its priority.
    listing: Row = 0
    winner: Row = 0
    winning: float = 0.0


@dataclass(kw_only=True, slots=True)
class Run:
    """The design's settings and the state of allocation."""

    allocate: Part
    index: Part
    afford: Part | None  # with prices or a test set, these two keep requests to what can be had (see `scarcity`)
    retire: Part | None
    end_day: Part | None  # in a test of a week or more (see `weeks`)
    arms: int  # K: contenders only. The control, if any, is row K
    claims: int
    budget: int  # with `daily`, a forecast
    funds: float  # the budget before it is rounded down
    rounds: int  # 0: sequential
    daily: float  # the traffic expected in a round, where rounds are days; else 0
    batch: int
    items: int
    scarce: bool
    controlled: bool  # every round holds the control
    paired: bool  # an observation is a difference from the control on one item
    worth: float  # the size that one observation's share of the budget buys
    stop_early: bool
    credible: float  # z: the score that is posterior success
    seed: int
    pooled: bool
    sigma: float  # these three are the outcome's, and are known only without guardrails and prices
    prior_weight: float
    prior_sum: float
    patience: float = 0.0  # where arms join, it takes the place of `evidence.PATIENCE`
    # Progress.
    joined: int = 0  # how many rounds had been issued when an arm last joined
    spent: int = 0
    paid: float = 0.0  # where `scarce`, `spent` before it is rounded up
    ample: float = math.inf  # and while this much is left, no arm need be retired
    round: int = 0  # how many were issued
    pooled_at: int = 0
    next_look: int = 0
    hopeful: int = 0  # the arm that could still pass at the last look
    grace: int = 0  # once none can, the spend up to which a rejection is still sought
    best: int = -1  # the arm that the goal would choose now, where it has a choice to make
    finished: bool = False
    hopeless: bool = False
    faulty: bool = False  # a user's rule raised an error in compiled code
    # The open request.
    listed: int = 0
    owed: int = 0
    last: bool = False
    held: bool = False  # it would be repeated until the arm's score falls below `floor`
    floor: float = 0.0
    repeat: bool = False  # a held request still holds
    ranked: bool = False  # the tournament need not be built anew
    # The rule's own state.
    memory: Any = ()  # see `kernel.declare`
    stage: int = 0  # these two need no declaring
    scratch: float = 0.0
    rng: int = 0


@dataclass(kw_only=True, slots=True)
class Decision:
    """What a certificate is held to, and what `certificate.decide` last found."""

    record: Part | None  # the goal's kernels (see `Goal`)
    review: Part | None
    conclude: Part
    within: float
    relative: bool
    bar: float
    false_rate: float  # 0 where nothing is calibrated
    rule_free_bar: float  # one that holds under any rule, for a score
    selection_bar: float  # what the best of so many chance scores exceeds at the false rate
    adaptive: bool
    calibrating: bool = False  # never stop, and keep the peak
    early: bool = False  # the experiment would end before its plan does
    rejected: bool = False  # it stopped early because every arm fell short
    settled: bool = True  # the goal has no reason to go on, once it has a certificate
    leader: int = -1
    arm: int = -1  # the recommended one
    reason: int = 0
    score: float = 0.0
    evidence: float = 0.0  # what must exceed the bar; 0 without posterior success
    peak: float = 0.0  # the most evidence at any look, but for that of `deserving`
    deserving: int = -1


Arms = list[Arm]


class Race(NamedTuple):
    """Arms compared with one another (see `certificate.race`). All three are empty under other goals."""

    claims: list[Claim]
    rows: list[Evidence]
    cells: list[list[float]]  # by arm: its count and mean in each round, or on each item


class Engine(NamedTuple):
    run: Run
    arms: Arms
    claims: list[Claim]
    evidence: list[Evidence]
    decision: Decision
    race: Race
