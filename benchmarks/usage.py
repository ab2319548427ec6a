"""Live experiments, used as people use them. Each case takes a generator, runs one experiment and returns its result.

benchmarks/false_rates.py makes tables of them, and the tests run a quick part.
"""

import itertools

import numpy as np
import pyarrow as pa
from scipy.signal import lfilter

import surearm as sa

RUNS = 5_000  # enough to tell 6% from 7%; cases that calibrate in every run get fewer
WEEK = (1.3, 1.2, 1.1, 1.1, 1.0, 0.6, 0.7)


def tell_normal(experiment, rng, arm, n, mean=0.0, **options):
    if n:
        experiment.tell(arm, rng.normal(mean, 1, n), **options)


def in_shares(*scales):
    """Each round brings this many times its request, the scales taken in turn."""

    def deliver(rng, number, asked, arms):
        return {arm: round(n * scales[number % len(scales)]) for arm, n in asked.items()}

    return deliver


def split_as(weights, scale=1.0, following=0.0):
    """The round's traffic is split by fixed weights, but for the part that follows the request."""

    def deliver(rng, number, asked, arms):
        shares = np.resize(weights, len(arms)) / np.resize(weights, len(arms)).sum()
        total = scale * sum(asked.values()) * (1 - following)
        return {
            arm: round(total * share + scale * following * asked.get(arm, 0))
            for arm, share in zip(arms, shares, strict=True)
        }

    return deliver


def at_random(rng, number, asked, arms):
    """From 0.3 to 10 times the request, and each user assigned at random."""
    shares = np.array(list(asked.values())) / sum(asked.values())
    total = round(sum(asked.values()) * np.exp(rng.uniform(np.log(0.3), np.log(10))))
    return dict(zip(asked, rng.multinomial(total, shares).tolist(), strict=True))


def with_traffic(design, deliver, means=None):
    """A round's data come in together, those that were not asked for first."""

    def case(rng):
        experiment = sa.Experiment(design)
        while asked := experiment.ask():
            number = experiment.round
            counts = deliver(rng, number - 1, asked, design.arms)
            for arm in sorted(counts, key=asked.__contains__):
                tell_normal(experiment, rng, arm, counts[arm], means[int(arm)] if means else 0.0, round=number)
            if experiment.round == number and experiment.journal.state.progress.open:
                experiment.advance()
        return experiment.result()

    return case


def warming_up(design, slow=10):
    """Alike arms, whose first timings are half as slow again."""

    def case(rng):
        clock = itertools.count()
        return sa.run(design, lambda arm, n: [rng.normal(100, 2) * (1 + (next(clock) < slow) / 2) for _ in range(n)])

    return case


def shared_noise(design, rho):
    """One AR(1) series, from which every arm takes the next values."""

    def case(rng):
        series = lfilter([(1 - rho**2) ** 0.5], [1, -rho], rng.normal(size=design.budget + 200))[200:]
        ends = [0]

        def sample(arm, n):
            ends.append(ends[-1] + n)
            return series[ends[-2] : ends[-1]]

        return sa.run(design, sample)

    return case


def sorted_set(design, chances):
    """Alike arms walk through a test set by `start`. `chances(rng)` gives each case's chance of a pass, in order."""

    def case(rng):
        ordered = chances(rng)
        return sa.run(design, lambda arm, n, start: rng.random(n) < ordered[start : start + n])

    return case


def sampled(design, draw):
    """Independent values, `draw(rng, arm, n)`, through `run`."""
    return lambda rng: sa.run(design, lambda arm, n: draw(rng, arm, n))


def over_days(design, rates, traffic=lambda day: 1.0, drift=0.0, lag=0, lost=0.0):
    """Users arrive at random. With a lag, conversions come in evenly over so many days, and one export grows.

    The second arm loses the share `lost` of its users.
    """

    def case(rng):
        experiment, days = sa.Experiment(design), []

        def restate(today):
            rows = [
                {"arm": arm, "n": int(n), "successes": int(by_lag[: today - day + 1].sum()), "round": day}
                for day, (counts, conversions) in enumerate(days, 1)
                for arm, n, by_lag in zip(design.arms, counts, conversions, strict=True)
                if n and (lag or day == today)
            ]
            if lag:
                experiment.tell_table(pa.Table.from_pylist(rows), round_column="round")
            else:
                for each in rows:
                    experiment.tell_summary(**each)

        while shares := experiment.shares():
            day = experiment.round
            counts = rng.multinomial(rng.poisson(traffic(day) * design.budget / design.days), list(shares.values()))
            counts[1] = rng.binomial(counts[1], 1 - lost)
            converted = rng.binomial(counts, np.array(rates) * (1 + drift * (day / design.days - 0.5)))
            days.append((counts, rng.multinomial(converted, np.full(lag + 1, 1 / (lag + 1)))))
            restate(day)
            experiment.advance()
        for later in range(1, lag + 1):
            restate(len(days) + later)
        return experiment.result()

    return case


def with_covariate(design, correlation, effect=0.0, shape=None, missing=0.0):
    """The second arm is better by `effect`. The covariate is normal, or drawn by `shape`."""

    def draw(rng, arm, n):
        before = rng.normal(size=n) if shape is None else shape(rng, n)
        value = effect * (arm == design.arms[1]) + correlation * before + rng.normal(0, (1 - correlation**2) ** 0.5, n)
        return {"value": value, "before": np.where(rng.random(n) < missing, np.nan, before)}

    return by_rounds(design, draw)


def by_rounds(design, draw):
    """Independent values, `draw(rng, arm, n)`, through ask and tell."""

    def case(rng):
        experiment = sa.Experiment(design)
        while asked := experiment.ask():
            for arm, n in asked.items():
                experiment.tell(arm, draw(rng, arm, n))
            if design.days:
                experiment.advance()
        return experiment.result()

    return case


def results(case, runs, seed=0):
    rng = np.random.default_rng(seed)
    return [case(rng) for _ in range(runs)]


def rate(case, runs, counts=lambda result: result.certified, seed=0):
    rng = np.random.default_rng(seed)
    return sum(bool(counts(case(rng))) for _ in range(runs)) / runs


def with_means(design, means):
    return by_rounds(design, lambda rng, arm, n: rng.normal(means[int(arm)], 1, n))


def unwarned(result):
    return result.certified and not any("order" in warning for warning in result.warnings)


def mismatch(result):
    return any("Sample-ratio" in warning for warning in result.warnings)


def overstated(result, means):
    return result.bound is not None and result.bound > means[int(result.arm)]


def skewed():
    """Names, designs and draws."""
    for sigma, arms, budget in ((1.5, 3, 60), (2, 3, 60), (2, 8, 1_000)):
        design = sa.Design(arms, budget, target=np.exp(sigma**2 / 2), direction="below")
        yield (
            f"lognormal(0, {sigma}), K = {arms}, T = {budget:,}",
            design,
            lambda g, _, n, s=sigma: g.lognormal(0, s, n),
        )
    design = sa.Design(8, 500, control="0", target=-0.02, rounds=7)
    yield "0/1, a control at 99%, margin -0.02", design, lambda g, arm, n: g.random(n) < (0.99 if arm == "0" else 0.97)


PLANNED = sa.Design(32, 3_200, rounds=8)
TRAFFIC = [
    *((f"{scale}x the request", PLANNED, in_shares(scale), RUNS) for scale in (0.3, 2, 3, 10)),
    ("4x, 100 arms", PLANNED.replace(arms=100, budget=10_000), in_shares(4), RUNS),
    ("0.5x, 4x and 1x in turn", PLANNED, in_shares(0.5, 4, 1), RUNS),
    ("2x, sequential", PLANNED.replace(rounds=None), in_shares(2), RUNS // 5),
    ("an even split, whatever was asked", PLANNED, split_as([1]), RUNS // 2),
    ("2x, with every third arm favoured", PLANNED, split_as([5, 1, 1], 2), RUNS // 2),
    ("half as asked, half even", PLANNED, split_as([1], following=0.5), RUNS // 20),
    ("0.3x to 10x at random", PLANNED, at_random, RUNS // 10),
]
HEADLINES = sa.Design(8, 40_000, control="0", model=sa.Bernoulli(), days=14)
DAYS = [
    ("0.3x the traffic", 8, {"traffic": lambda day: 0.3}, RUNS // 10),
    ("4x, 32 arms", 32, {"traffic": lambda day: 4}, RUNS // 10),
    (
        "a weekly rhythm, an empty day, drift",
        8,
        {"traffic": lambda d: WEEK[d % 7] * (d != 6), "drift": 0.5},
        RUNS // 10,
    ),
    ("conversions that lag by up to a week", 8, {"lag": 7}, RUNS // 10),
]
BOUND_MEANS = {
    "none good": [0] * 32,
    "all 0.1": [0.1] * 32,
    "a ladder": np.linspace(0.2, -0.4, 32),
    "one good": [0.3] + [0] * 31,
}
