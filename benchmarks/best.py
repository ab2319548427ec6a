"""The goals `best` and `cheapest`: python benchmarks/best.py [proof] [wrong] [picks] [pruner] [cheapest] [tuning].

`pruner` needs Optuna. Every run draws its items from the logged ones, with replacement.
"""

import itertools

import numpy as np
from best_baselines import even_split, kim_nelson, paired_halving, ucb_e
from measure import header, main, row
from prompts import ENDLESS_SET, by_arm, grades, least, percent, pruned_study, regraded
from scipy import stats
from shapes import quantiles

import surearm as sa

REPS, LIVE = 2_000, 400
RACING = {"goal": "best", "stop_early": True, "batch": 8}
LESS = {"direction": "below"}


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


def _close_rivals(close):
    """Eight arms, of which so many are just over `within` behind the first. Each is a name, data and options."""
    steps = np.array([0] + [1] * close + [4] * (7 - close))
    normal, tailed = quantiles(stats.norm()), quantiles(stats.lognorm(1))
    yield "normal", [normal - 0.15 * step for step in steps], {"within": 0.1499}
    rates = [np.arange(10_000) < max(0, 300 - 150 * step) for step in steps]
    yield "rates of 3%", rates, {"within": 0.0149, "model": sa.Bernoulli()}
    yield "lognormal", [tailed * (1 + 0.2 * step) for step in steps], {"within": 0.199, "relative": True} | LESS
    judged, rng = list(real())[3][1].to_numpy().T, np.random.default_rng(0)
    regrades = [regraded(values, 0.7 - 0.052 * step, rng) for values, step in zip(judged, steps, strict=True)]
    yield "judges' grades, recentred", regrades, {"within": 0.05, "items": 1_000}
    timings = [100 + 5 * normal + step for step in steps]
    yield "timings that drift by 20%", timings, {"within": 0.999} | LESS


def _live(design, data, drift, rng):
    rows, calls = rng.integers(len(data[0]), size=design.item_count or 0), itertools.count()
    if design.items:
        return sa.run(design, lambda arm, items: data[int(arm)][rows[items]])

    def sample(arm, n):
        times = np.fromiter(itertools.islice(calls, n), float) / design.budget
        return data[int(arm)][rng.integers(len(data[0]), size=n)] + drift * np.exp(-3 * times)

    return sa.run(design, sample)


def wrong():
    header("wrong, %", "close rivals", "certificate, simulated", "certificate, live", "`behind`", "`contenders`")
    for close in (1, 7):
        for name, data, options in _close_rivals(close):
            design, rng = (
                sa.Design(8, 2_000, goal="best", rounds=12, stop_early=True, **options),
                np.random.default_rng(1),
            )
            means, drift = np.array([design.question.sign * each.mean() for each in data]), 20 * ("drift" in name)
            gaps = (means[0] - means) / (abs(means[0]) if design.relative else 1)
            found = [_live(design, data, drift, rng) for _ in range(LIVE)]
            wrongs = [
                (
                    r.certified and r.arm != "0",
                    r.behind is not None and r.behind < gaps[int(r.arm)],
                    "0" not in r.contenders,
                )
                for r in found
            ]
            simulated = "" if drift else percent(sa.replay(design, dict(enumerate(data)), 5 * REPS).certified_false)
            row(name, close, simulated, *map(percent, np.mean(wrongs, axis=0)))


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
        sd = np.std(np.asarray(truth)) if np.ndim(truth) > 1 else 1
        ours = raced(truth, within, round(24 * np.shape(truth)[-1] ** 0.5 * (sd / within) ** 2))
        row(
            name,
            f"{ours.mean_spend:,.0f} of {ours.design.budget:,}",
            percent(ours.certified_true),
            percent(ours.certified_false),
        )
    picks(lambda: ((name, truth) for name, truth, _ in others() if np.ndim(truth) > 1))


if __name__ == "__main__":
    main(proof, wrong, picks, pruner, cheapest, tuning)
