"""False rates for particular shapes and uses: python benchmarks/false_rates.py [parts, as listed last]."""

import itertools

import numpy as np
import pyarrow.parquet as pq
import usage
from measure import header, main, row
from shapes import DATA, REAL_SHAPES, SHAPES

import surearm as sa
from surearm.rules import all_rules

REPS, RUNS = 4_000, usage.RUNS
SETTINGS = {
    "htg": {},
    "optimistic, `stop_early`": {"rule": "optimistic", "stop_early": True},
}
INSTANCES = {"hard": [0.1] + [-0.02] * 31, "easy": [0.1] + [-1] * 31, "four": [0.1] * 4 + [-1] * 28}


def worst(case, budgets, options):
    """The largest rate. Picking it flatters noise, so the two largest are measured again on other seeds."""
    designs = [
        sa.Design(arms, budget, rounds=rounds, direction=direction, **options)
        for arms, budget, rounds, direction in itertools.product((5, 32), budgets, (14, None), ("above", "below"))
    ]
    designs.sort(key=lambda design: case(design, REPS // 2, 1).certified.value)
    return f"{100 * max(case(design, 2 * REPS, 2).certified.value for design in designs[-2:]):.1f}"


def rates():
    header("false certificates, %", *SETTINGS, "htg, T = 300")
    for name, case in (SHAPES | REAL_SHAPES).items():
        row(name, *(worst(case, (2_048, 20_000), options) for options in SETTINGS.values()), worst(case, [300], {}))


def live(name, *cases, runs=RUNS, counts=lambda result: result.certified):
    """Each cell has its runs in brackets. They stop short of `runs` once the rate is three standard errors under 6%."""
    cells = []
    for case in cases:
        rng, hits = np.random.default_rng(0), []
        while len(hits) < runs and (not hits or np.mean(hits) > 0.06 - 3 * (0.06 * 0.94 / len(hits)) ** 0.5):
            hits += [counts(case(rng)) for _ in range(250)]
        cells.append(f"{100 * np.mean(hits):.1f} ({len(hits):,})")
    row(name, *cells)


def traffic():
    header("false certificates, %", "to the end", "`stop_early`")
    for name, design, deliver, runs in usage.TRAFFIC:
        live(name, *(usage.with_traffic(design.replace(stop_early=stop), deliver) for stop in (False, True)), runs=runs)
    header("true certificates, %", "more than asked", "an even split of as much")
    means, design = [0.2] + [-0.05] * 31, sa.Design(32, 3_200, rounds=8)
    for scale in (2, 3):
        more = usage.with_traffic(design, usage.in_shares(scale), means)
        spent = more(np.random.default_rng(0)).spent
        even = usage.with_traffic(design.replace(rule="uniform", rounds=1, budget=spent), usage.in_shares(1), means)
        live(f"{scale}x", more, even, runs=RUNS // 5, counts=lambda result: result.passed[:1] == ("0",))


def order():
    header("false certificates in `run`, %", "rate")
    timings = sa.Design(4, 2_000, control="0", direction="below")
    live("the first 10 timings 50% slower, sequential", usage.warming_up(timings), runs=RUNS // 2)
    live("the same in 4 rounds", usage.warming_up(timings.replace(rounds=4)), runs=RUNS // 2)
    for budget, runs in ((2_000, RUNS // 2), (20_000, RUNS // 10)):
        noisy = usage.shared_noise(sa.Design(8, budget, control="0"), 0.5)
        live(f"shared AR(1) noise of 0.5, a control, T = {budget:,}", noisy, runs=runs)
    for rho in (0.3, 0.8):
        live(f"AR(1) noise of {rho}, a target, T = 2,000", usage.shared_noise(sa.Design(8, 2_000), rho))
    grades = pq.read_table(DATA / "mmlu_pro.parquet").group_by("item", use_threads=False).aggregate([("value", "mean")])
    chances = grades["value_mean"].to_numpy()
    orders = {
        "topic": lambda rng: np.roll(chances, -rng.integers(len(chances))),
        "difficulty": lambda rng: np.sort(rng.choice(chances, 2_000))[::-1],
    }
    for name, chances_of in orders.items():
        case = usage.sorted_set(sa.Design(8, 2_000, control="0", model=sa.Bernoulli()), chances_of)
        live(f"`start` on a set sorted by {name}, without a warning", case, runs=RUNS // 5, counts=usage.unwarned)


def skew():
    header("false certificates in `run`, %", *SETTINGS)
    for name, design, draw in usage.skewed():
        live(name, *(usage.sampled(design.replace(**options), draw) for options in SETTINGS.values()))


def days():
    design, null = usage.HEADLINES, [0.04] * 8
    good = usage.results(usage.over_days(design, [*null[:7], 0.052]), RUNS // 5)
    lossy = usage.over_days(design, [*null[:7], 0.052], lost=0.1)
    header("the headlines guide's case, %", "rate")
    on_time = [each.passed[:1] == ("7",) and each.round == 14 for each in good]
    row("a true certificate, on day 14", f"{100 * np.mean(on_time):.1f}")
    row("a sample-ratio warning", f"{100 * np.mean(list(map(usage.mismatch, good))):.1f}")
    live("the same, where an arm loses a tenth of its users", lossy, runs=RUNS // 5, counts=usage.mismatch)
    header("false certificates over 14 days, %", "to the end", "`stop_early`")
    for name, arms, options, runs in usage.DAYS:
        designs = (design.replace(arms=arms, stop_early=stop) for stop in (False, True))
        live(name, *(usage.over_days(each, [0.04] * arms, **options) for each in designs), runs=runs)


def covariates():
    plain = sa.Design(8, 8_000, control="0", days=8)
    adjusted = plain.replace(metric=sa.Metric(covariates=["before"]))
    header("with a covariate, %", "certified")
    skewed = lambda rng, n: (rng.lognormal(0, 1.5, n) - 3.08) / 9  # noqa: E731
    live("no arm better", usage.with_covariate(adjusted, 0.7), runs=RUNS // 2)
    live("no arm better; skewed, 30% missing", usage.with_covariate(adjusted, 0.7, 0, skewed, 0.3), runs=RUNS // 2)
    for name, design, correlation in [
        ("one 0.12 better; no covariate", plain, 0.0),
        ("a useless covariate", adjusted, 0.0),
        ("correlation 0.7, at 55% of the budget", adjusted.replace(budget=4_400), 0.7),
    ]:
        live(name, usage.with_covariate(design, correlation, 0.12), runs=RUNS // 5)


def bounds():
    """How often `bound` lies above the truth, and `passed` lists a bad arm."""
    header("wrong bounds (bad arm listed), %", *usage.BOUND_MEANS)
    for rule, stop_early in itertools.product(all_rules(), (False, True)):
        design, cells = sa.Design(32, 3_200, rule=rule, stop_early=stop_early, batch=100), []
        for means in usage.BOUND_MEANS.values():
            found = usage.results(usage.with_means(design, means), RUNS // 10)
            wrong = np.mean([usage.overstated(result, means) for result in found])
            listed = np.mean([any(means[int(arm)] <= 0 for arm in result.passed) for result in found])
            cells.append(f"{100 * wrong:.1f} ({100 * listed:.1f})")
        row(rule + ", `stop_early`" * stop_early, *cells)


def budgets():
    header("means", "known sigma", "unknown sigma", "extra", "control: htg", "control: uniform", "ratio")
    for name, means in INSTANCES.items():
        known, unknown = (sa.plan(sa.Design(32, model=sa.Gaussian(s)), means, reps=50_000).budget for s in (1, None))
        plan = sa.plan(sa.Design(33, control="32", rounds=14), [*means, 0])
        htg, uniform = plan.budget, plan["uniform"].budget
        cells = f"{known:,}", f"{unknown:,}", f"{unknown / known - 1:.1%}", f"{htg:,}", f"{uniform:,}"
        row(name, *cells, f"{uniform / htg:.1f}x")
    table = sa.read_table(DATA / "captions_138.csv", arm="caption", value="rating", count="count", keep_values=True)
    design = sa.Design(dict.fromkeys(group.arm for group in table.groups), target=1.45)
    plan = sa.plan(design, replay=table)
    htg, uniform = (plan[rule].budget for rule in ("htg", "uniform"))
    print(f"\ncaptions_138: htg {htg:,}, uniform {uniform:,}, {uniform / htg:.1f}x")


if __name__ == "__main__":
    main(rates, traffic, order, skew, days, covariates, bounds, budgets)
