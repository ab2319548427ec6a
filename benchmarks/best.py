"""The goals `best` and `cheapest`: python benchmarks/best.py [proof] [picks] [pruner] [cheapest] [tuning].

`pruner` needs Optuna. Every run draws its items from the logged ones, with replacement.
"""

import numpy as np
from best_baselines import even_split, kim_nelson, paired_halving, ucb_e
from measure import header, main, row
from prompts import ENDLESS_SET, by_arm, grades, least, percent, pruned_study

import surearm as sa

REPS = 2_000
RACING = {"goal": "best", "stop_early": True, "batch": 8}


def real():
    judges, models = grades("judge_prompts"), grades("mmlu_pro")
    yield "28 models", models
    yield "the 23 under 50%", models.loc[:, models.mean() < 0.5]
    yield "58 judge prompts", judges
    for family in ("PaLM2", "GPT-4"):
        table = judges.filter(regex=f"^{family}/")
        yield f"{table.shape[1]} {family} prompts", table


def instances():
    """Each is a name, a table of grades or the means of normal values, and `within`."""
    yield from ((name, table, 0.02) for name, table in real())
    yield "normal, 32 means from 0 to -2", np.linspace(0, -2, 32), 0.1
    yield "normal, one at 0.3 and 31 at 0", np.r_[0.3, np.zeros(31)], 0.1


def others():
    """The instances on which the rule's constants were chosen."""
    judges, models = grades("judge_prompts"), grades("mmlu_pro")
    yield "every third model", models.iloc[:, 1::3], 0.03
    yield "the weaker 15 models", models.loc[:, models.mean().rank() <= 15], 0.015
    yield "judges of other families", judges.filter(regex="^(?!PaLM2/|GPT-4/)"), 0.03
    yield "normal, 12 means from 0 to -1", np.linspace(0, -1, 12), 0.15
    yield "normal, 100 means", np.random.default_rng(0).normal(0, 0.3, 100), 0.1


def raced(truth, within, budget, reps=REPS, items=ENDLESS_SET, **options):
    if isinstance(truth, np.ndarray):
        return sa.simulate(sa.Design(len(truth), budget, within=within, **RACING | options), truth, reps, sigma=1)
    return sa.replay(sa.Design(truth, budget, within=within, items=items, **RACING | options), by_arm(truth), reps)


def drawing(truth, rng):
    """Returns the true means, and a function that draws so many rows."""
    if isinstance(truth, np.ndarray):
        return truth, lambda n: rng.normal(truth, 1, (n, len(truth)))
    values = truth.to_numpy()
    return values.mean(axis=0), lambda n: values[rng.integers(len(values), size=n)]


def proof():
    """surearm's budget is twice what Kim and Nelson's procedure spends, at the best of three first stages."""
    header("instance", "surearm", "certified, %", "false, %", "Kim and Nelson", "ratio", "even split, for 90%")
    ratios = []
    for name, truth, within in instances():
        means, draw = drawing(truth, np.random.default_rng(0))
        theirs = min(np.mean([kim_nelson(draw, len(means), within, n)[1] for _ in range(100)]) for n in (20, 40, 80))
        ours = raced(truth, within, round(2 * theirs))
        ratios.append(theirs / ours.mean_spend)

        def enough(budget, truth=truth, within=within):
            return raced(truth, within, budget, 200, rule="uniform", stop_early=False).certified_true.value >= 0.9

        rates = percent(ours.certified_true), percent(ours.certified_false)
        even = least(enough, round(2 * theirs))
        row(name, f"{ours.mean_spend:,.0f}", *rates, f"{theirs:,.0f}", f"{ratios[-1]:.1f}x", f"{even:,}")
    print(f"\ngeometric mean: {np.exp(np.mean(np.log(ratios))):.2f}x")


def missed(table, budget, items=400, **options):
    """The share of surearm's picks that lie over 2 points below the best."""
    means = table.mean().to_numpy()
    return np.mean(means[raced(table, 0.02, budget, items=items, **options).outcomes["arm"]] < means.max() - 0.02)


def picks(cases=real):
    header("over 2 points off, %", "calls", "surearm", "paired halving", "UCB-E", "even split")
    for name, table in cases():
        means, draw = drawing(table, np.random.default_rng(0))
        for budget in (35 * len(means), 100 * len(means)):
            found = [[way(draw(400), budget)[0] for _ in range(REPS)] for way in (paired_halving, ucb_e, even_split)]
            theirs = (percent(np.mean(means[each] < means.max() - 0.02)) for each in found)
            row(name, f"{budget:,}", percent(missed(table, budget)), *theirs)


def pruner():
    header("WilcoxonPruner on 400 items", "its calls", "over 2 points off, %", "surearm on as many calls")
    for name, table in real():
        means, draw = drawing(table, rng := np.random.default_rng(0))
        found = np.array([pruned_study(draw(400), rng) for _ in range(40)])
        calls = round(found[:, 1].mean())
        row(
            name, f"{calls:,}", percent(np.mean(means[found[:, 0]] < means.max() - 0.02)), percent(missed(table, calls))
        )


def cheapest():
    rates = [0.40, 0.48, 0.55, 0.61, 0.67, 0.73, 0.78, 0.80, 0.84, 0.86, 0.88, 0.90]
    design = sa.Design(
        12, costs=dict(enumerate(np.geomspace(1, 50, 12))), target=0.7, goal="cheapest", model=sa.Bernoulli()
    )
    header("budget", "stop_early", "the sixth, %", "the seventh, %", "false, %", "mean spend")
    for budget in (20_000, 60_000, 115_000):
        for stop_early in (False, True):
            found = sa.simulate(design.replace(budget=budget, stop_early=stop_early), rates, REPS)
            chosen = (percent(np.mean(found.outcomes["certified"] & (found.outcomes["arm"] == i))) for i in (5, 6))
            row(f"{budget:,}", stop_early, *chosen, percent(found.certified_false), f"{found.mean_spend:,.0f}")


def tuning():
    header("instance", "mean spend", "certified, %", "false, %")
    for name, truth, within in others():
        ours = raced(
            truth,
            within,
            round(
                8
                * np.shape(truth)[-1] ** 0.5
                * (np.std(np.asarray(truth)) if np.ndim(truth) > 1 else 1) ** 2
                * 3
                / within**2
            ),
        )
        row(
            name,
            f"{ours.mean_spend:,.0f} of {ours.design.budget:,}",
            percent(ours.certified_true),
            percent(ours.certified_false),
        )
    picks(lambda: ((name, truth) for name, truth, _ in others() if np.ndim(truth) > 1))


if __name__ == "__main__":
    main(proof, picks, pruner, cheapest, tuning)
