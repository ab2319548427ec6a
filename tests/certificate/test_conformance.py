"""One certificate on every path: for any claim, live or simulated, from a table or from an experiment."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import surearm as sa


def assert_same_rate(one, other):
    """Within three standard errors."""
    rate = np.mean([*one, *other])
    assert abs(np.mean(one) - np.mean(other)) <= 3 * np.sqrt(rate * (1 - rate) * (1 / len(one) + 1 / len(other)))


def swapped(**options):
    """Two designs that ask the same of `latency` and `load`, with each as the outcome in turn."""
    limits = {"latency": 100, "load": 10}
    for outcome, other in (("latency", "load"), ("load", "latency")):
        guardrail = sa.Guardrail(other, limits[other], "below", fixed=True)
        yield sa.Design(metric=outcome, target=limits[outcome], direction="below", guardrails=[guardrail], **options)


@pytest.mark.parametrize(("mean", "least", "most"), [(100, 0, 0.08), (94, 0.3, 1)])
def test_swapping_the_outcome_with_a_guardrail_changes_no_verdict(mean, least, most):
    def verdicts(design):
        rng = np.random.default_rng(0)
        for _ in range(100):
            noise = iter(lfilter([0.6], [1, -0.8], rng.normal(size=1000))[200:])

            def sample(arm, n, noise=noise):
                return {"latency": [mean + 10 * next(noise) for _ in range(n)], "load": rng.normal(5, 1, n)}

            yield sa.run(design, sample).certified

    one, other = (list(verdicts(design)) for design in swapped(arms=4, budget=800, rounds=4))
    assert one == other
    assert least <= np.mean(one) <= most


@pytest.mark.parametrize("stop_early", [False, True])
def test_the_same_in_simulation(stop_early):
    means, sigma = {"latency": [97, 100, 100, 103], "load": [9.8, 9, 10, 9]}, {"latency": 10, "load": 1}
    designs = swapped(arms=4, budget=800, rule="optimistic", stop_early=stop_early)
    assert_same_rate(*(sa.simulate(each, means, 4_000, sigma=sigma).outcomes["certified"] for each in designs))


RARE_LOSS = np.repeat([1.0, -20.0, 0.0], [20, 1, 179])
POPULATIONS = {
    "a loss that may not come up": ({"old": np.zeros(200), "new": RARE_LOSS}, {"items": 200, "control": "old"}),
    "grades that mostly agree": (
        {"old": np.repeat([0.0, 0.5, 1.0], [60, 40, 100]), "new": np.repeat([0.0, 0.5, 1.0], [61, 39, 100])},
        {"items": 200, "control": "old", "target": -0.02},
    ),
    "0 or 1 but for a rare value": (
        {"old": np.repeat([0.0, 1.0], [100, 100]), "new": np.repeat([1.5, 1.0], [1, 199])},
        {"target": 0.96, "rule": "uniform"},
    ),
}


@pytest.mark.parametrize("name", POPULATIONS)
@pytest.mark.slow
def test_run_and_replay_agree_on_one_population(name):
    (data, options), rng = POPULATIONS[name], np.random.default_rng(0)
    design, live = sa.Design(list(data), 400, batch=50, **options), []
    for _ in range(100):
        rows = rng.integers(200, size=200)
        if design.items:
            live.append(sa.run(design, lambda arm, items, rows=rows: data[arm][rows[items]]).certified)
        else:
            live.append(sa.run(design, lambda arm, n: rng.choice(data[arm], n)).certified)
    assert 0.1 < np.mean(live) < 0.9
    assert_same_rate(live, sa.replay(design, data, 4_000).outcomes["certified"])


@pytest.mark.parametrize("model", [sa.Gaussian(), sa.Gaussian(sigma=0.5), sa.Bernoulli()], ids=str)
@pytest.mark.parametrize("question", [{"target": 0.4}, {"control": "0"}], ids=str)
def test_analyze_and_a_one_round_experiment_agree_on_one_table(model, question):
    rng, verdicts = np.random.default_rng(0), []
    means = np.repeat([0.4] * 29 + [0.62], 60)
    for _ in range(25):
        values = rng.random(1800) < means if model.binary else rng.normal(means, 0.5)
        table = pd.DataFrame({"arm": np.arange(30).repeat(60), "value": values})
        experiment = sa.Experiment(sa.Design(30, 1800, rule="uniform", rounds=1, model=model, **question))
        experiment.tell_table(table)
        experiment.finish()
        told, analyzed = experiment.result(), sa.analyze(table, model=model, **question)
        assert (told.passed, told.bar, told.bound) == (analyzed.passed, analyzed.bar, pytest.approx(analyzed.bound))
        verdicts.append(told.certified)
    assert len(set(verdicts)) == 2


def test_finishing_is_held_to_the_conditions_of_an_early_stop():
    experiment = sa.Experiment(sa.Design(1, 1_000, rule="optimistic", stop_early=True))
    while experiment.result().spent < 90:
        experiment.tell("0", [1.0] * experiment.ask()["0"])
    experiment.finish()
    result = experiment.result()
    assert (result.posterior_success, result.certified, result.reason) == (True, False, "unseen values")
    assert "too few to rule out rare bad values" in result.warnings[0]
