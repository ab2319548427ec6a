"""Experiments drawn at random: a design, a population for each arm, and a way to run and end it. See promise.py."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import signal, stats

import surearm as sa
from surearm.design import GOALS
from surearm.rules import all_rules

ROWS = 4_000
GRID = (np.arange(ROWS) + 0.5) / ROWS
RATES = {"rates of 50%": 0.5, "rates of 10%": 0.1, "rates of 1%": 0.01, "rates of 98%": 0.98}
# A shape's sorted values, and whether an arm is moved by a factor, since none can be negative.
SHAPES = {
    "normal": (stats.norm(10, 2).ppf(GRID), False),
    "normal, near 0": (stats.norm(0.1, 1).ppf(GRID), False),
    "normal, unequal spreads": (stats.norm(-10, 2).ppf(GRID), False),
    "Student-t": (stats.t(3, 20).ppf(GRID), False),
    "lognormal": (stats.lognorm(1).ppf(GRID), True),
    "exponential": (stats.expon.ppf(GRID), True),
    "90% zeros": (np.where(GRID < 0.9, 0, stats.lognorm(1).ppf(np.clip(10 * GRID - 9, 1e-9, 1))), True),
    "ratings": (np.searchsorted([0.05, 0.15, 0.4, 0.7], GRID) + 1.0, False),
    "1% slow calls": (np.where(GRID < 0.99, stats.norm(100, 10).ppf(np.clip(GRID / 0.99, 0, 1 - 1e-9)), 1000), True),
    "2% zeros": (np.where(GRID < 0.02, 0, stats.norm(0.85, 0.05).ppf(np.clip((GRID - 0.02) / 0.98, 1e-9, 1))), True),
    **{name: (1.0 * (1 - rate < GRID), False) for name, rate in RATES.items()},
}
RARE = {"1% slow calls": lambda values: values > 400, "2% zeros": lambda values: values == 0}
# Each arm's distance from the limit, in units of an effect that an even split would find half of the time.
LAYOUTS = {
    "all at the limit": lambda k: np.zeros(k),
    "some at the limit": lambda k: -1.0 * (np.arange(k) % 2),
    "one at the limit": lambda k: -0.5 * (np.arange(k) != k // 2),
    "one good": lambda k: 1.0 * (np.arange(k) == k // 2),
    "all good": lambda k: np.full(k, 0.5),
}
WEEKEND = np.array([-0.4] * 5 + [1.0] * 2)  # adds up to 0


@dataclass(frozen=True)
class Case:
    """`use` is how a live run departs from the simulator. Under `log`, the outcome's `data` are logarithms."""

    seed: int
    design: sa.Design
    shape: str
    layout: str
    use: str
    data: dict

    def __str__(self):
        plain, own = sa.Design(2).to_dict(), self.design.to_dict()
        shown = {name: value for name, value in own.items() if value != plain[name] and name not in ("arms", "seed")}
        shown |= {name: bool(shown[name]) for name in ("costs", "guardrails") if name in shown}
        shown |= {"model": self.design.model} if "model" in shown else {}
        options = ", ".join(
            f"{name}={value:.3g}" if type(value) is float else f"{name}={value}" for name, value in shown.items()
        )
        return f"{self.seed}: {len(self.design.contenders)} arms, {self.shape}, {self.layout}, {self.use}; {options}"

    @property
    def rare(self):
        """Whether a run may never see a bad value, which the simulator does not tell."""
        return self.shape in RARE

    @cached_property
    def truth(self):
        """For each claim, each arm's figure that the target is about, and its distance beyond the target."""
        found = []
        for question in self.design.questions:
            means = {arm: columns[question.metric.name].mean() for arm, columns in self.data.items()}
            base = means.get(self.design.control) if question.controlled else None
            figures = {
                arm: mean if base is None else question.sign * (mean - base) / (abs(base) if question.relative else 1)
                for arm, mean in means.items()
            }
            side = 1 if question.controlled else question.sign
            found.append((figures, {arm: side * (each - question.target) for arm, each in figures.items()}))
        return found

    @cached_property
    def behind(self):
        """In a race, each arm's gap to the best of those that keep to the guardrails."""
        design = self.design
        means = {arm: design.question.sign * self.data[arm]["value"].mean() for arm in design.contenders}
        allowed = [mean for arm, mean in means.items() if all(beyond[arm] > 1e-9 for _, beyond in self.truth[1:])]
        if not (design.rivalry and allowed):
            return {}
        return {
            arm: (max(allowed) - mean) / (abs(max(allowed)) or 1 if design.relative else 1)
            for arm, mean in means.items()
        }

    def wrongs(self, result):
        """Which of a result's statements are untrue."""
        question, arms = self.design.question, self.design.contenders
        claims = [beyond for _, beyond in self.truth[not question.binding :]]
        least = {arm: min((beyond[arm] for beyond in claims), default=1) for arm in arms}
        side, behind = 1 if question.controlled else question.sign, self.behind.get(result.arm, 0)
        bound = result.bound if result.bound is None else _scored(self.design.outcome, result.bound)
        most = result.behind and -_scored(self.design.stated_rivalry, -result.behind)
        within = -self.design.rivalry.target if self.design.rivalry else 0
        best = [arm for arm, gap in self.behind.items() if gap == 0]
        return {
            "certificate": result.certified and (least[result.arm] < 1e-9 or behind > within + 1e-9),
            "bound": result.bound is not None and side * (bound - self.truth[0][0][result.arm]) > 1e-9,
            "behind": result.behind is not None and behind > most + 1e-9,
            "contenders": bool(best and result.arm) and not set(best) & set(result.contenders),
            "passed": any(least[arm] < 1e-9 for arm in result.passed),
            "rejection": result.decision == "rejected" and max(least.values()) > -1e-9,
        }

    @cached_property
    def measured(self):
        if not self.design.metric.log:
            return self.data
        return {arm: columns | {"value": np.exp(columns["value"])} for arm, columns in self.data.items()}

    def simulated(self, runs, seed):
        return sa.replay(self.design, self.measured, runs, seed, workers=1).certified_false.value

    def live(self, rng):
        """Return one run's result, and whether its shape has a rare bad value that never came up."""
        design, seen = self.design, []
        test_set = rng.integers(ROWS, size=design.item_count or 0)

        def draw(arm, wanted):
            rows = test_set[wanted] if design.items else rng.integers(ROWS, size=wanted)
            seen.append(self.data[arm]["value"][rows])
            return {name: values[rows] for name, values in self.measured[arm].items()}

        if self.use == "run, correlated noise":
            result = _with_correlated_noise(design, draw, self.data, rng)
        elif self.use == "analyze":
            result = _analyzed(design, draw)
        else:
            result = _by_hand(design, draw, self, rng)
        return result, self.rare and not RARE[self.shape](np.concatenate(seen)).any()


def _scored(question, figure):
    return question._replace(target=figure).scored.target


def _by_hand(design, draw, case, rng):
    experiment, weekday = sa.Experiment(design), rng.integers(7)
    last = rng.uniform(0.1, 1) * design.budget
    while asked := experiment.todo() if design.items else experiment.ask():
        number, scale = experiment.round, {"half the traffic": 0.5, "thrice the traffic": 3}.get(case.use, 1)
        for arm, wanted in asked.items():
            if design.items:
                experiment.tell(arm, draw(arm, wanted), items=wanted)
            elif n := round(scale * wanted):
                values = draw(arm, n)
                if case.use == "better at weekends" and arm != design.control:
                    lift = design.question.sign * WEEKEND[(weekday + number) % 7] * case.data[arm]["value"].std()
                    values["value"] = values["value"] + 6 * lift * (len(design.arms) / design.budget) ** 0.5
                experiment.tell(arm, values, round=number)
        state = experiment.journal.state
        if state.is_open(number) and (design.days or scale < 1 or case.use.startswith("finish")):
            experiment.advance()
        lucky = case.use == "finish when it looks good" and _score(experiment) > 2.5
        if lucky or (case.use == "finish at some point" and state.spent > last):
            experiment.finish()
    return experiment.result()


def _score(experiment):
    if experiment.design.rivalry:
        return experiment.result().score
    return max(arm.score for arm in experiment.journal.state.arms[:-1])


def _with_correlated_noise(design, draw, data, rng):
    """Half of the outcome's variance is one AR(0.6) series, which runs through all calls."""
    series = iter(signal.lfilter([0.8], [1, -0.6], rng.normal(size=2 * design.budget + 50))[50:])

    def sample(arm, n):
        values = draw(arm, n)
        return values | {
            "value": values["value"] + data[arm]["value"].std() * np.fromiter(itertools.islice(series, n), float)
        }

    return sa.run(design, sample)


def _analyzed(design, draw):
    n = min(design.budget // len(design.arms), design.item_count or design.budget)
    drawn = [draw(arm, np.arange(n) if design.items else n) for arm in design.arms]
    columns = {name: np.concatenate([each[name] for each in drawn]) for name in drawn[0]}
    columns["arm"] = np.repeat(design.arms, n)
    columns |= {"item": np.tile(np.arange(n), len(drawn))} if design.items else {}
    asked = {
        name: getattr(design, name) for name in ("goal", "within", "direction", "control", "relative", "guardrails")
    }
    asked["metric"] = design.metric
    asked["target"] = design.target if design.has_target else None
    model = None if design.model == sa.Gaussian() else design.model
    return sa.analyze(pa.table(columns), model=model, item="item" if design.items else None, **asked)


def _population(shape, mean, sign, order, spread):
    """The shape's values with this mean; for rates, the nearest that is no better."""
    values, by_factor = SHAPES[shape]
    if shape in RATES:
        ones = np.clip(sign * np.floor(sign * mean * ROWS + 1e-6), 0, ROWS)
        return 1.0 * (order >= ROWS - ones)
    if by_factor:
        return (values * max(0.05, mean / values.mean()))[order]
    return (mean + spread * (values - values.mean()))[order]


def _options(rng, shape, arms):
    """All but the question."""
    pace = rng.choice(["sequential", "rounds", "days"], p=[0.35, 0.4, 0.25])
    budget = max(int(rng.choice([300, 1_000, 4_000])), 30 * arms)
    goal = rng.choice(["any", "best", "any" if pace == "days" else "cheapest"], p=[0.6, 0.27, 0.13]).item()
    rule = rng.choice([*all_rules(goal), *[GOALS[goal]] * 2 * (goal != "any")]).item()
    options = {"goal": goal, "rule": rule, "stop_early": rng.random() < 0.5, "budget": budget}
    if pace == "days":
        options |= {"days": int(rng.choice([3, 7, 10, 14])), "budget": 4 * budget}
    else:
        options |= {"batch": budget // 40} if pace == "sequential" else {"rounds": int(rng.choice([1, 2, 4, 8]))}
        options |= {"items": int(budget // rng.choice([2, 8]))} if rng.random() < 0.3 else {}
        if rng.random() < 0.2 or goal == "cheapest":
            options["costs"] = dict(enumerate(rng.choice([0.5, 1, 3], arms).tolist()))
    if shape in RATES and rng.random() < 0.7:
        options["model"] = sa.Bernoulli()
    return options


def _use(rng, design, shape):
    uses = ["as asked", "finish at some point", "finish when it looks good"]
    plain = design.items is None and design.costs is None
    if plain and design.most_rounds:
        uses += ["half the traffic", "thrice the traffic"]
    if design.fixed_split and design.costs is None:
        uses += ["analyze"] * 2
    if shape.startswith("normal") and design.model == sa.Gaussian():
        uses += ["run, correlated noise"] * (plain and design.budget <= 1_200) + [
            "better at weekends"
        ] * 3 * design.weekly
    return rng.choice(uses).item()


def drawn(seed):
    rng = np.random.default_rng([20, seed])
    shape, layout = (rng.choice(list(each)).item() for each in (SHAPES, LAYOUTS))
    values, controlled = SHAPES[shape][0], rng.random() < 0.55
    k = int(rng.choice([1, 2, 3, 5, 8, 16, 32], p=[0.15, 0.15, 0.2, 0.2, 0.15, 0.1, 0.05]))
    options, level = _options(rng, shape, k + controlled), values.mean()
    sign = {"1% slow calls": -1, "2% zeros": 1}.get(shape) or int(rng.choice([-1, 1]))
    options |= {"direction": "above" if sign > 0 else "below", "target": level}
    effect = 2.5 * values.std() * ((k + 3 * controlled) / options["budget"]) ** 0.5
    limit = level
    if controlled:
        margin = rng.choice([0, 0, -1, 1]) * min(effect, 0.5 * abs(level), 0.01 if shape in RATES else np.inf)
        relative, limit = rng.random() < 0.4, level + sign * margin
        options |= {"control": k, "relative": relative, "target": margin / abs(level) if relative else margin}
    if shape == "normal" and rng.random() < 0.5:
        options["model"] = sa.Gaussian(sigma=2)
    means = [*(limit + sign * effect * LAYOUTS[layout](k)), *[level] * controlled]
    if options["goal"] == "best":  # one arm is put just over `within` ahead of the rest
        gap = min(rng.choice([0.3, 1, 2]) * effect, 0.01 if shape in RATES else 0.3 * abs(level))
        means[k // 2] = sign * (max(sign * mean for mean in means[:k]) + 1.02 * gap + (shape in RATES) / ROWS)
        options |= {} if controlled else {"target": None, "relative": rng.random() < 0.3}
        options["within"] = min(0.9, gap / (abs(means[k // 2]) or 1)) if options["relative"] else gap
    spreads = rng.choice([0.2, 1, 3], len(means)) if "unequal" in shape else np.ones(len(means))
    orders = (rng.choice([0, 1, 5]) * rng.normal(size=ROWS) + rng.normal(size=(len(means), ROWS))).argsort().argsort()
    data = {str(i): {"value": _population(shape, means[i], sign, orders[i], spreads[i])} for i in range(len(means))}
    if rng.random() < 0.25:  # arms that are at the limit take turns to be so on the guardrail instead
        fixed = not controlled or rng.random() < 0.5
        options["guardrails"] = [sa.Guardrail("other", 10 * fixed, "below", fixed=fixed)]
        for i, columns in enumerate(data.values()):
            swapped = i < k and i % 2 == 0 and layout == "all at the limit"
            columns["other"] = rng.permutation(SHAPES["normal"][0]) - (0 if swapped or i == k else 2)
            if swapped:
                columns["value"] = _population(shape, limit + 3 * sign * effect, sign, orders[i], spreads[i])
    design = sa.Design(len(means), seed=seed, **options)
    use = _use(rng, design, shape)
    if design.stop_early and rng.random() < 0.15:
        design = design.replace(max_arms=len(means) + 4)
    shifted = use in ("run, correlated noise", "better at weekends")
    if shape in ("normal", "Student-t", "ratings") and not (design.relative or shifted) and rng.random() < 0.4:
        design = _geometric(design)
    return Case(seed, design, shape, layout, use, data)


def _geometric(design):
    """The same question, asked of values whose logarithms are the data."""
    metric = sa.Metric(log=True)
    target = design.question._replace(metric=metric).unscored(design.target) if design.has_target else None
    within = -design.rivalry._replace(metric=metric).unscored(-design.within) if design.rivalry else 0
    return design.replace(metric=metric, target=target, within=within) if within < 1 else design
