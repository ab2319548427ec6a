"""Arms that join, through the live interface: python benchmarks/joining.py [false_rates] [campaign] [headline].

RUNS in the environment scales the number of runs.
"""

import os
from functools import partial

import numpy as np
from measure import header, main, row

import surearm as sa

RUNS = float(os.environ.get("RUNS", "1"))
GENERATIONS, CANDIDATES, ITEMS, CALLS = 10, 8, 500, 2_000  # calls are a generation's, in an experiment of its own
HEADLINES = ["current", *"abcdefg"]


def percent(hits):
    return f"{np.mean(hits):.1%} ± {np.std(hits) / len(hits) ** 0.5:.1%}"


def runs(usual):
    return map(np.random.default_rng, range(max(2, round(usual * RUNS))))


def generation(number):
    return [f"{number}.{i}" for i in range(CANDIDATES)]


class Grader:
    """Grades with a part that all prompts share on an item. A difference has a standard deviation of 1."""

    def __init__(self, rng, lift):
        self.rng, self.lift, self.difficulty = rng, lift, rng.normal(size=ITEMS)

    def answer(self, exp):
        for arm, items in exp.todo().items():
            noise = self.rng.normal(self.lift * (arm == "7.3"), 0.5**0.5, len(items))
            exp.tell(arm, self.difficulty[items] + noise, items=items)


def prompts(arms, budget, **options):
    return sa.Design(["current", *arms], budget, control="current", items=ITEMS, stop_early=True, **options)


def joined_campaign(grader):
    """A generation joins when the experiment has given up on the others, or has spent their calls."""
    design = prompts(generation(1), GENERATIONS * CALLS, rule="optimistic", max_arms=GENERATIONS * CANDIDATES + 1)
    exp, spent = sa.Experiment(design.replace(batch=40)), 0
    for number in range(1, GENERATIONS + 1):
        for arm in generation(number) if number > 1 else ():
            exp.add(arm)
        until = spent + CALLS * 3 // 4 if number < GENERATIONS else np.inf
        while not exp.done and (spent := exp.journal.state.spent) < until:
            grader.answer(exp)
        if exp.done and exp.result().certified:
            break
    return exp.result().passed[:1], exp.result().spent


def separate_campaign(grader, rule):
    spent = 0
    for number in range(1, GENERATIONS + 1):
        exp = sa.Experiment(prompts(generation(number), CALLS, rule=rule, batch=40, false_rate=0.05 / GENERATIONS))
        while not exp.done:
            grader.answer(exp)
        result = exp.result()
        spent += result.spent
        if result.certified:
            break
    return result.passed[:1], spent


def campaign():
    header("80 prompts, one good in generation 7", "lift", "runs", "certified", "mean calls")
    ways = {"one experiment": joined_campaign}
    ways |= {f"ten, under {rule}": partial(separate_campaign, rule=rule) for rule in ("htg", "optimistic")}
    for lift in (0.2, 0.3):
        for name, way in ways.items():
            found, calls = zip(*(way(Grader(rng, lift)) for rng in runs(200)), strict=True)
            row(name, lift, len(found), percent([arms == ("7.3",) for arms in found]), f"{np.mean(calls):,.0f}")


def serve(exp, rng, means=None):
    """Answer one request with summaries of normal values."""
    for arm, n in exp.ask().items():
        mean = rng.normal((means or {}).get(arm, 0), n**-0.5)
        exp.tell_summary(arm, n=n, mean=mean, sd=1, skew=0)


def add_while_nothing_works(design, rng, since, each, enough=2.0):
    """From round `since` on, add arms after every round that ends without a promising leader."""
    exp, number = sa.Experiment(design), 0
    while True:
        serve(exp, rng)
        if exp.done and exp.result().certified:
            return True
        if exp.round >= since and max(arm.score for arm in exp.journal.state.arms) < enough:
            try:
                for number in range(number, number + each):  # noqa: B020
                    exp.add(f"new {number}")
            except sa.InputError:
                since = np.inf
            number += 1
        if exp.done:
            return False


def false_rates():
    plain, early = partial(sa.Design, model=sa.Gaussian(1), rounds=10), {"stop_early": True}
    cases = {
        "8 arms, 8 more a round, room for 80": (plain(8, 20_000, max_arms=80, rule="optimistic", **early), 1, 8),
        "1 arm, 1 more a round, room for 3": (plain(1, 2_000, max_arms=3, rule="greedy", **early), 1, 1),
        "8 arms, 8 more a round, no notice": (plain(8, 20_000, rule="optimistic"), 1, 8),
        "4 arms, 1 more at round 7, no notice": (plain(4, 4_000, rule="uniform"), 7, 1),
        "4 arms, 1 more at round 6, greedy, no notice": (plain(4, 4_000, rule="greedy"), 6, 1),
    }
    header("no arm is good, and arms join while nothing works", "runs", "false certificates")
    for name, (design, since, each) in cases.items():
        hits = [add_while_nothing_works(design, rng, since, each, 1.0) for rng in runs(2_000)]
        row(name, len(hits), percent(hits))
    hits = [bool(joined_campaign(Grader(rng, 0))[0]) for rng in runs(200)]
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
