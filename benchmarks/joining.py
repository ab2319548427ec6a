"""Arms that join, through the live interface: python benchmarks/joining.py [false_rates] [campaign] [headline].

RUNS in the environment scales the number of runs.
"""

import os
from functools import partial

import numpy as np
from measure import header, main, row

import surearm as sa

RUNS = float(os.environ.get("RUNS", "1"))
GENERATIONS, CANDIDATES = 10, 8
CALLS, PACE = 2_000, 1_400  # a generation's budget on its own; and the calls after which the next one joins
PROMISING = 1.5  # a score
HEADLINES = ["current", *"abcdefg"]


def percent(hits):
    return f"{np.mean(hits):.1%} ± {np.std(hits) / len(hits) ** 0.5:.1%}"


def runs(usual):
    return map(np.random.default_rng, range(max(2, round(usual * RUNS))))


def generation(number):
    return [f"{number}.{i}" for i in range(CANDIDATES)]


class Grader:
    """Grades with a part that all prompts share on an item. A difference has a standard deviation of 1."""

    def __init__(self, rng, lift, items):
        arms = ["current", *(arm for number in range(1, GENERATIONS + 1) for arm in generation(number))]
        self.items, difficulty = items, rng.normal(size=items)
        self.grades = {arm: difficulty + rng.normal(lift * (arm == "7.3"), 0.5**0.5, items) for arm in arms}

    def answer(self, exp):
        for arm, items in exp.todo().items():
            exp.tell(arm, self.grades[arm][items], items=items)

    def experiment(self, arms, budget, **options):
        options |= {"control": "current", "items": self.items, "stop_early": True, "batch": 40}
        return sa.Experiment(sa.Design(["current", *arms], budget, **options))


def joined_campaign(grader):
    """A generation joins when the experiment has given up on the others, or has spent their calls."""
    exp = grader.experiment(generation(1), GENERATIONS * CALLS, max_arms=GENERATIONS * CANDIDATES + 1)
    for number in range(1, GENERATIONS + 1):
        for arm in generation(number) if number > 1 else ():
            exp.add(arm)
        while not exp.done and exp.journal.state.spent < number * PACE:
            grader.answer(exp)
        if exp.done and exp.result().certified:
            break
    exp.finish()
    result = exp.result()
    return result.passed[:1], result.spent


def separate_campaign(grader):
    spent = 0
    for number in range(1, GENERATIONS + 1):
        exp = grader.experiment(generation(number), CALLS, false_rate=0.05 / GENERATIONS)
        while not exp.done:
            grader.answer(exp)
        result = exp.result()
        spent += result.spent
        if result.certified:
            break
    return result.passed[:1], spent


def campaign():
    header("80 prompts, one good in generation 7", "items", "lift", "runs", "certified", "mean calls")
    for items, lift in ((500, 0.2), (5_000, 0.2)):
        for name, way in {"one experiment": joined_campaign, "ten experiments": separate_campaign}.items():
            found, calls = zip(*(way(Grader(rng, lift, items)) for rng in runs(200)), strict=True)
            hits = [arms == ("7.3",) for arms in found]
            row(name, items, lift, len(hits), percent(hits), f"{np.mean(calls):,.0f}")


def add_while_nothing_works(design, rng, since, each):
    """From round `since` on, add arms after every round that ends without a promising leader."""
    exp = sa.Experiment(design)
    while True:
        for arm, n in exp.ask().items():
            mean = rng.normal(0.1 * (arm == "0" and design.goal == "best"), n**-0.5)
            exp.tell_summary(arm, n=n, mean=mean, sd=1, skew=0)
        if exp.journal.state.progress.open:
            exp.advance()
        if exp.done and exp.result().certified:
            return design.goal != "best" or exp.result().arm != "0"
        if exp.round >= since and max(arm.score for arm in exp.journal.state.arms) < PROMISING:
            try:
                for i in range(each):
                    exp.add(f"{exp.round}.{i}")
            except sa.InputError:
                since = np.inf
        if exp.done:
            return False


def false_rates():
    plain, early = partial(sa.Design, model=sa.Gaussian(1), rounds=10), {"stop_early": True}
    cases = {
        "8 arms, 8 more a round, room for 80": (plain(8, 20_000, max_arms=80, rule="optimistic", **early), 1, 8),
        "1 arm, 1 more a round, room for 3": (plain(1, 2_000, max_arms=3, rule="greedy", **early), 1, 1),
        "8 arms, 8 more a round, no notice": (plain(8, 20_000, rule="optimistic"), 1, 8),
        "4 arms, 1 more a round from 7 on, no notice": (plain(4, 4_000, rule="uniform"), 7, 1),
        "a race of 3, 1 more a round, room for 6": (
            plain(3, 4_000, goal="best", within=0.099, max_arms=6, **early),
            1,
            1,
        ),
        "4 arms, 1 more a round from 6 on, greedy, no notice": (plain(4, 4_000, rule="greedy"), 6, 1),
    }
    header("no arm is good, and arms join while nothing works", "runs", "false certificates")
    for name, (design, since, each) in cases.items():
        hits = [add_while_nothing_works(design, rng, since, each) for rng in runs(2_000)]
        row(name, len(hits), percent(hits))
    hits = [bool(joined_campaign(Grader(rng, 0, 500))[0]) for rng in runs(200)]
    row("the campaign of 80 prompts", len(hits), percent(hits))


def headlines(rng, lifts, first_day):
    """The guide's test. Returns the certified arm, and whether some reader of day 1 or 4 would now get another."""
    design = sa.Design(HEADLINES, 42_000, control="current", days=14, model=sa.Bernoulli())
    exp, readers, given = sa.Experiment(design), list(range(200)), {}
    for day in range(1, 15):
        if day == first_day:
            exp.add("new")
        shares, mood = exp.shares(), rng.uniform(-0.01, 0.01)
        given[day] = exp.assign(readers)
        for arm, n in zip(shares, rng.multinomial(3_000, list(shares.values())), strict=True):
            if n:
                exp.tell_summary(arm, n=n, successes=rng.binomial(n, 0.04 * lifts.get(arm, 1) + mood))
        exp.advance(day=day)
    return exp.result().passed[:1], any(exp.assign(readers, day) != arms for day, arms in given.items())


def headline():
    header("the guide's headlines", "first served", "runs", "certified", "runs in which a reader moved")
    for name, good, day in [
        ("a newcomer is 30% better", "new", 4),
        ("a newcomer is 30% better", "new", 5),
        ("an original is, and another joins", "c", 4),
        ("an original is, and none joins", "c", None),
        ("none is better", None, 4),
    ]:
        found, moved = zip(*(headlines(rng, {good: 1.3}, day) for rng in runs(1_000)), strict=True)
        hits = [arms == (good,) if good else bool(arms) for arms in found]
        row(name, f"day {day}" if day else "", len(hits), percent(hits), sum(moved))


if __name__ == "__main__":
    main(false_rates, campaign, headline)
