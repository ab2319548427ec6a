"""The tables of docs/guides/prompts.md: python benchmarks/prompts.py [part ...].

The parts are calls, peers, prices, false_rates, agreeing, live, guardrail and guardrail_rates. `peers` needs Optuna.
Set SUREARM_DATA to the folder that holds judge_prompts.parquet and mmlu_pro.parquet.
"""

import itertools
import math
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from measure import header, main, row
from scipy import stats
from shapes import DATA

import surearm as sa

REPS = 4_000
ENDLESS_SET = 1_000_000
FRUGAL = {"rule": "optimistic", "stop_early": True, "batch": 8}
SETTINGS = {"htg": {}, "optimistic, `stop_early`": FRUGAL, "uniform": {"rule": "uniform"}}


@cache
def grades(name, column="value"):
    """A row for each item, in the file's order, and a column for each arm."""
    table = pd.read_parquet(Path(os.environ.get("SUREARM_DATA", DATA)) / f"{name}.parquet")
    return table.pivot(index="item", columns="arm", values=column).loc[table["item"].unique()].astype(float)


def cases():
    """Each is a name, the grades, the control and the margin."""
    judges, models = grades("judge_prompts"), grades("mmlu_pro")
    for family in ("PaLM2", "GPT-4"):
        yield f"{family} prompts", judges.filter(regex=f"^{family}/"), f"{family}/Vanilla", 0.0
    yield "MMLU-Pro models", models.loc[:, models.mean() < 0.5], "Meta-Llama-3_1-8B-Instruct", 0.02


def by_arm(table):
    return {arm: table[arm].to_numpy() for arm in table}


def least(enough, guess):
    """The least whole number, to within 2%, that is enough."""
    enough, low, high = cache(enough), guess, guess
    while enough(low):
        low, high = round(low / 1.35), low
    while not enough(high):
        low, high = high, round(high * 1.35)
    while high > 1.02 * low + 1:
        middle = round(math.sqrt(low * high))
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def at_90(design, simulate, guess):
    """The simulation at the least budget that certifies a truly good arm in 90% of runs."""
    budget = least(lambda budget: simulate(design.replace(budget=budget)).certified_true.value >= 0.9, guess)
    return simulate(design.replace(budget=budget))


def percent(rate):
    return f"{100 * float(rate):.1f}"


# What a test set saves.


def calls():
    header("case", "control", "budget for 90%", "mean calls", "real set", "certified, %", "mean calls")
    for (name, table, control, margin), free in itertools.product(cases(), (False, True)):
        costs, data = {control: 0} if free else None, by_arm(table)
        design = sa.Design(table, control=control, target=margin, items=ENDLESS_SET, costs=costs, **FRUGAL)
        endless = at_90(design, lambda design, data=data: sa.replay(design, data, REPS), min(len(table) * 3, 9_000))
        real = sa.replay(endless.design.replace(items=len(table)), data, REPS)
        found = f"{endless.design.budget:,}", f"{endless.mean_spend:,.0f}"
        on_the_set = f"{len(table):,}", percent(real.certified_true), f"{real.mean_spend:,.0f}"
        row(name, "at hand" if free else "graded", *found, *on_the_set)


def holm_finds(gaps, size, reps, rng):
    """The share of runs in which one-sided paired t-tests with Holm's correction find a truly better arm."""
    hits = 0
    for _ in range(reps):
        p = stats.ttest_1samp(gaps[rng.integers(len(gaps), size=size)], 0, alternative="greater").pvalue
        best = np.nanargmin(p)  # Holm rejects anything only if it rejects this one
        hits += p[best] <= 0.05 / len(p) and gaps[:, best].mean() > 1e-12
    return hits / reps


def pruned_study(values, rng):
    """Optuna tries each column in turn, the first being the control, and returns the best one and its calls."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.WilcoxonPruner())
    order, spent = [0, *rng.permutation(np.arange(1, values.shape[1]))], 0
    for arm in order:
        trial, items, look = study.ask(), rng.permutation(len(values)), 8
        for seen, item in enumerate(items, 1):
            trial.report(values[item, arm], int(item))
            if seen == look:
                look += max(8, seen // 10)
                if trial.should_prune():
                    break
        spent += seen
        study.tell(trial, values[items[:seen], arm].mean())  # as its tutorial advises for a pruned trial
    return order[study.best_trial.number], spent


def peers():
    """Every run draws its set from the logged items, with replacement. Optuna gets at most 2,000 of them."""
    import warnings

    warnings.simplefilter("ignore")
    names = "t-test and Holm: calls for 90%", "on the real set: calls", "found, %"
    header("case", *names, "WilcoxonPruner: items", "calls", "truly better, %", "leaves the control under the null, %")
    rng = np.random.default_rng(0)
    for name, table, control, margin in cases():
        values = table[[control, *table.columns.drop(control)]].to_numpy(copy=True)
        gaps, arms = values[:, 1:] - values[:, :1] - margin, values.shape[1]
        size = least(lambda size, gaps=gaps: holm_finds(gaps, size, 300, rng) >= 0.9, 1_000)
        holm = f"{size * arms:,}", f"{values.size:,}", percent(holm_finds(gaps, len(gaps), 600, rng))
        size, reps = min(len(values), 2_000), 20 if len(values) < 2_000 else 5
        values[:, 0] += margin
        real, null = (
            np.array([pruned_study(each[rng.integers(len(each), size=size)], rng) for _ in range(reps)])
            for each in (values, values - values.mean(axis=0))
        )
        better, fooled = values.mean(axis=0)[real[:, 0]] > values[:, 0].mean(), null[:, 0] > 0
        row(name, *holm, f"{size:,}", f"{real[:, 1].mean():,.0f}", percent(better.mean()), percent(fooled.mean()))


def prices():
    """Mean money spent at each one's own budget for 90%. The blind rule pays the same prices."""
    ladder, rising = np.linspace(-0.4, 0.3, 24), np.geomspace(1, 50, 24)
    worlds = {
        f"24 means, shuffled prices ({seed + 1})": (ladder, np.random.default_rng(seed).permutation(rising))
        for seed in range(4)
    }
    worlds["a cheap and a dear good arm"] = [0.15, 0.2] + [-0.2] * 18, [1, 30] + [1, 3, 10] * 6
    worlds["24 means, price rises with the mean"] = ladder, rising
    worlds["only a dear arm is good, and by far"] = [0] * 6 + [-0.3] * 5 + [0.8], [1, 2, 3] * 2 + [30] * 6
    header("case", "blind to prices", "with `costs`", "ratio")
    for name, (means, costs) in worlds.items():
        design = sa.Design(len(means), model=sa.Gaussian(1), rule="optimistic", stop_early=True)

        def simulate(design, means=means):
            return sa.simulate(design, means, REPS)

        blind = at_90(design, simulate, 600).mean_counts @ costs
        priced = at_90(design.replace(costs=dict(enumerate(costs))), simulate, 3_000).mean_spend
        row(name, f"{blind:,.0f}", f"{priced:,.0f}", f"{blind / priced:.2f}x")


# False certificates.


def regraded(values, mean, rng):
    """Move grades that are picked at random one step up or down, until their mean is the largest not above `mean`."""
    values, step = values.copy(), np.diff(np.unique(values)).min()
    moves = math.floor((mean * len(values) - values.sum()) / step + 1e-9)
    movable = np.flatnonzero(values < values.max() if moves > 0 else values > values.min())
    values[rng.choice(movable, abs(moves), replace=False)] += math.copysign(step, moves)
    return values


def nulls():
    """Each is a name, grades on which every arm is at its target, and the design's options."""
    rng = np.random.default_rng(0)
    for name, table, control, margin in cases():
        level = table[control].mean()
        model = {"model": sa.Bernoulli()} if table.isin([0, 1]).all(axis=None) else {}
        for paired, shifted in itertools.product((True, False), repeat=2):
            means = {arm: level + margin * (paired and arm != control) for arm in table}
            data = {
                arm: values - values.mean() + means[arm] if shifted else regraded(values, means[arm], rng)
                for arm, values in by_arm(table).items()
            }
            question = {"control": control, "target": margin} if paired else {"target": level}
            words = "control" if paired else "target", "shifted" if shifted else "regraded"
            yield ", ".join([name, *words]), data, question | ({} if shifted else model)


def false_rate(data, size, budget, reps=REPS, **options):
    return sa.replay(sa.Design(data, budget, items=size, **options), data, reps).certified.value


def budgets(arms, size):
    """One that covers every item, and a tight one."""
    return (arms * size, arms * size // 5) if size < 5_000 else (arms * size // 20,)


def false_rates():
    """The largest rate over the budgets, by the number of items."""
    sizes = 50, 419, 12_000
    header("false certificates, %", *(f"{name}: {', '.join(map(str, sizes))} items" for name in SETTINGS), "prices")
    for name, data, question in nulls():
        cells = [
            ", ".join(
                percent(max(false_rate(data, n, budget, **question, **options) for budget in budgets(len(data), n)))
                for n in sizes
            )
            for options in SETTINGS.values()
        ]
        costs = dict(zip(data, np.random.default_rng(0).permutation(np.geomspace(0.1, 5, len(data))), strict=True))
        row(name, *cells, percent(false_rate(data, 419, 200 * len(data), costs=costs, **question, **FRUGAL)))


def near_copies(control, gains, losses, arms=8):
    """Arms that differ from the control only where they gain the best grade or lose it, on these shares of items."""
    rng, best, worst = np.random.default_rng(1), control.max(), control.min()
    data = {"control": control}
    for arm in range(arms):
        data[f"arm {arm}"] = values = control.copy()
        values[rng.choice(np.flatnonzero(control == worst), round(gains * len(control)), replace=False)] = best
        values[rng.choice(np.flatnonzero(control == best), round(losses * len(control)), replace=False)] = worst
    return data


def agreeing_nulls():
    passes = grades("mmlu_pro")["Qwen1.5-110B"].to_numpy()[:10_000]
    judged = np.resize(grades("judge_prompts")["PaLM2/Vanilla"].to_numpy(), 10_000)
    for (kind, control, model), (gains, losses) in itertools.product(
        [("0/1", passes, sa.Bernoulli()), ("0, 0.5, 1", judged, sa.Gaussian())],
        [(0.002, 0.002), (0.02, 0.02), (0, 0.005), (0, 0.02), (0.01, 0.06)],
    ):
        question = {"control": "control", "target": gains - losses, "model": model}
        yield f"{kind}: gains {gains:.1%}, loses {losses:.1%}", near_copies(control, gains, losses), question


def agreeing():
    """The margin is what the arms gain less what they lose, and the budget covers every item."""
    sizes = 50, 200, 2_000
    header("false certificates, %", *(f"{name}: {', '.join(map(str, sizes))} items" for name in SETTINGS))
    for name, data, question in agreeing_nulls():
        rates = [[false_rate(data, n, 9 * n, **question, **options) for n in sizes] for options in SETTINGS.values()]
        row(name, *(", ".join(map(percent, each)) for each in rates))


def live():
    """`run` on sets drawn from the logged items and sorted as the file is, which for MMLU-Pro is by topic."""
    rng, reps = np.random.default_rng(0), 200
    header("false certificates in `run`, %", "items", "budget", "live", "replay")
    named = {name: rest for name, *rest in itertools.chain(nulls(), agreeing_nulls())}
    for name, size, budget in [
        ("MMLU-Pro models, target, regraded", 12_000, 600),
        ("GPT-4 prompts, control, shifted", 50, 150),
        ("MMLU-Pro models, control, regraded", 12_000, 400),
    ]:
        data, question = named[name]
        design, certified = sa.Design(data, budget, items=size, **question, **FRUGAL), 0
        for _ in range(reps):
            picked = np.sort(rng.integers(len(data[design.arms[0]]), size=size))
            certified += sa.run(design, lambda arm, items, data=data, picked=picked: data[arm][picked[items]]).certified
        row(
            name,
            f"{size:,}",
            f"{budget:,}",
            percent(certified / reps),
            percent(sa.replay(design, data, REPS).certified),
        )


# Guardrails.


def guardrail():
    """Accuracy over 0.45 and a mean output under 350 characters. The last row knows nothing of the limit."""
    right, chars = grades("mmlu_pro"), grades("mmlu_pro", "chars")
    data = {arm: {"value": right[arm].to_numpy(), "chars": chars[arm].to_numpy()} for arm in right}
    limit = sa.Guardrail("chars", target=350, direction="below")
    design = sa.Design(right, target=0.45, model=sa.Bernoulli(), guardrails=[limit])
    header("rule", "budget for 90%", "mean spend", "certified though it breaks either, %")
    for name, options in {
        "optimistic, `stop_early`": {"rule": "optimistic", "stop_early": True},
        "the same, with `items`": {"rule": "optimistic", "stop_early": True, "items": len(right)},
        "htg": {},
        "an even split": {"rule": "uniform"},
    }.items():
        found = at_90(design.replace(**options), lambda design: sa.replay(design, data, REPS), 2_000)
        row(name, f"{found.design.budget:,}", f"{found.mean_spend:,.0f}", percent(found.certified_false))


def two_metrics(arms, failing, correlation, controlled):
    """Arm i is at the target on the metric `failing(i)`, and one standard deviation ahead on the other."""
    rng = np.random.default_rng(0)
    shared, data = rng.normal(size=(2, 20_000)), {}
    for arm in range(arms + controlled):
        first, other = (shared + rng.normal(size=shared.shape)) / math.sqrt(2)
        values = np.array([first, correlation * first + math.sqrt(1 - correlation**2) * other])
        values -= values.mean(axis=1, keepdims=True)
        values[1 - failing(arm)] += arm < arms
        data[str(arm)] = {"value": values[0], "other": values[1]}
    return data


def guardrail_rates():
    """The largest rate over the correlations -0.9, 0 and 0.9, with 8 arms and a budget of 2,000."""
    questions = {"target": {}, "control": {"control": "8"}, "paired": {"control": "8", "items": 1_000}}
    failings = {"the outcome": lambda arm: 0, "the guardrail": lambda arm: 1, "half on each": lambda arm: arm % 2}
    header("false certificates, %", *SETTINGS)
    for (against, question), (name, failing) in itertools.product(questions.items(), failings.items()):
        worlds = [two_metrics(8, failing, correlation, bool(question)) for correlation in (-0.9, 0, 0.9)]
        design = sa.Design(worlds[0], 2_000, guardrails=[sa.Guardrail("other")], **question)
        rates = [
            [sa.replay(design.replace(**each), data, REPS).certified.value for data in worlds]
            for each in SETTINGS.values()
        ]
        row(f"{against}: {name}", *(percent(max(each)) for each in rates))


if __name__ == "__main__":
    main(calls, peers, prices, false_rates, agreeing, live, guardrail, guardrail_rates)
