"""Experiments in every state that a page must show."""

from functools import cache

import numpy as np

import surearm as sa

HOSTILE = ["<script>", "=1+1", "a; rm x", "[red]", "$x^$", "_hidden", "<img src=x onerror=alert(1)>", "{{ 7*7 }}"]
LONG = [
    "prompt/" + "very_long_name_" * 12 + "v2",
    "新しい購入ボタンの色と配置",
    "العنوان الجديد",
    "Кнопка  два",
    "a\x1b[31m\u202eb",
]


def design(arms, budget, **options):
    return sa.Design(arms, budget, **{"model": sa.Gaussian(sigma=1), "false_rate": None, **options})


def run(design, means, rounds=10**9):
    experiment, means, rng = sa.Experiment(design), dict(zip(design.arms, means, strict=True)), np.random.default_rng(1)
    while not experiment.done and (rounds := rounds - 1) >= 0:
        for arm, n in experiment.ask().items():
            experiment.tell(
                arm, rng.binomial(1, means[arm], n) if design.model.binary else rng.normal(means[arm], 1, n)
            )
    return experiment


def dropped():
    experiment = run(design(["a", "b", "c", "d"], 2000, rounds=4), [0.1, 0.5, 0, -0.2], rounds=1)
    experiment.drop("b")
    experiment.ask()
    experiment.tell("d", np.linspace(-2, 2, 300))
    return experiment


def outlier():
    experiment = sa.Experiment(design(["a", "b", "c"], 900, model=sa.Gaussian()))
    experiment.tell("a", np.linspace(0, 1, 200))
    experiment.tell("b", [-3, 3])
    experiment.tell("c", 0.1)
    return experiment


CASES = {
    "three": lambda: run(design(["a", "b", "c"], 900, rounds=4), [0, 0.4, -0.2]),
    "empty": lambda: sa.Experiment(design(["a", "b", "c"], 900, rounds=4)),
    "sequential": lambda: run(design(32, 3000), np.linspace(-0.5, 0.3, 32)),
    "rates": lambda: run(
        design(
            ["old", "green", "blue", "big"],
            60_000,
            rounds=4,
            control="old",
            relative=True,
            target=0.02,
            model=sa.Bernoulli(),
        ),
        [0.1, 0.12, 0.1, 0.095],
    ),
    "below": lambda: run(design(["A", "B"], 40, rounds=1, direction="below", target=5, model=sa.Gaussian()), [4, 6]),
    "faster": lambda: run(
        design(["A", "B", "now"], 900, rounds=3, direction="below", control="now", target=0.5), [4, 6, 5]
    ),
    "dropped": dropped,
    "hopeless": lambda: run(design(4, 2000, stop_early=True), [-1, -1, -2, -1]),
    "hostile": lambda: run(design(HOSTILE, 1600, rounds=3), [1, 0, 0, 0.6, 0.9, 0.8, 0.7, 0]),
    "long": lambda: run(design(LONG, 1000, rounds=3, control=LONG[1]), [0.6, 0, 0.1, 0.2, 0]),
    "billion": lambda: run(design(3, 30, rounds=2, target=1e9), [1e9 + 1, 1e9, 1e9 - 1]),
    "outlier": outlier,
    "many": lambda: run(design(5000, 300_000, rounds=3, model=sa.Gaussian()), np.linspace(-2, 0.5, 5000)),
}


@cache
def case(name):
    return CASES[name]().result()


@cache
def plan():
    return sa.plan(design(4, 300), effect=0.5, reps=100)


def chart(result, title):
    return next(each for each in result._document().charts if each.title == title)
