import numpy as np

import surearm as sa


def design(arms=("a", "b", "c"), budget=900, **options):
    return sa.Design(arms, budget, **{"model": sa.Gaussian(sigma=1), "false_rate": None, **options})


def told(exp, arm, n, mean, **options):
    return exp.tell_summary(arm, n=n, mean=mean, sd=1, skew=0, **options)


def obey(exp, **means):
    """Answer one request."""
    for arm, n in exp.ask().items():
        told(exp, arm, n, means.get(arm, 0.0))


def finish(exp, **means):
    while not exp.done:
        obey(exp, **means)
    return exp.result()


def events(exp, kind):
    return [event for event in exp.export()["log"] if event["kind"] == kind]


def noise(arm, n, start):
    """The same value for the same arm and number, however the calls are cut. Arm 'b' is good."""
    return np.random.default_rng(list(arm.encode())).normal(size=start + n)[start:] + (0.5 if arm == "b" else -0.5)


RULES = ("htg", "optimistic", "sh", "uniform", "greedy", "thompson")
PACES = ({}, {"stop_early": True, "batch": 8}, {"rounds": 1}, {"rounds": 3}, {"rounds": 3, "stop_early": True})


def grade_all(exp, grades, rounds=None):
    """Answer `todo` from `{arm: values}` or `{arm: {column: values}}` by item number, and return the requests."""
    requests = []
    while len(requests) != rounds and (todo := exp.todo()):
        requests.append(todo)
        for arm, items in todo.items():
            own = grades[arm]
            exp.tell(arm, {c: v[items] for c, v in own.items()} if isinstance(own, dict) else own[items], items=items)
    return requests


def assert_alike(results, simulation):
    """Live runs and simulated ones agree, within four standard errors, on the verdict, the score and the spend."""
    for name, live in {
        "certified": [result.certified for result in results],
        "score": [result.score for result in results],
        "spent": [result.spent for result in results],
    }.items():
        simulated = simulation.outcomes[name].astype(float)
        error = max(simulated.std(), np.std(live)) * np.sqrt(1 / len(live) + 1 / len(simulated))
        assert abs(np.mean(live) - simulated.mean()) <= 4 * error + 1e-9, (name, np.mean(live), simulated.mean())
