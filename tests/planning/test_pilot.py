import numpy as np
import pandas as pd
import pytest

import surearm as sa
from surearm.planning.pilot import read_pilots


def draws(design, frame, count=2000):
    pilot, rng = read_pilots(design, frame)[0], np.random.default_rng(0)
    return pilot(rng, count)


def test_the_best_arm_is_not_flattered():
    rng, flattery, error = np.random.default_rng(0), [], []
    for _ in range(40):
        truth = rng.normal(0, 0.1, 50)
        seen = truth + rng.normal(0, 0.2, 50)
        best, frame = seen.argmax(), pd.DataFrame({"arm": range(50), "n": 25, "mean": seen, "sd": 1.0})
        flattery.append(seen[best] - truth[best])
        error.append(draws(sa.Design(50), frame, 100)[:, best].mean() - truth[best])
    assert np.mean(flattery) > 0.3
    assert abs(np.mean(error)) < 0.06


def test_a_large_pilot_of_rates_keeps_its_rates_and_their_errors():
    rates = np.array([0.02, 0.03, 0.05])
    frame = pd.DataFrame({"arm": [2, 1, 0], "n": 100_000, "successes": [5000, 3000, 2000]})
    found = draws(sa.Design(3, model=sa.Bernoulli(), control="0"), frame)
    assert found.mean(axis=0) == pytest.approx(rates, rel=0.005)
    assert found.std(axis=0) == pytest.approx(np.sqrt(rates * (1 - rates) / 100_000), rel=0.07)


def test_a_plan_takes_the_pilots_spread(tmp_path):
    path = tmp_path / "pilot.csv"
    path.write_text("arm,n,mean,sd\na,100000000,102,20\n")
    plan = sa.plan(sa.Design(["a"], target=100, rule="uniform", false_rate=None), path, reps=3000)
    assert plan.budget == pytest.approx(((2.326 + 1.282) * 20 / 2) ** 2, rel=0.06)
    assert "flatter" in plan.notes[0]
    assert "sd 20" in plan.notes[0]


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (sa.Design(["a", "b", "c"]), "no observation of arm 'c'"),
        (sa.Design(["a"]), "unknown arm 'b'"),
        (sa.Design(["a", "b"]), "no spread"),
        (sa.Design(["a", "b"], model=sa.Bernoulli(), target=0.5), "0s and 1s"),
    ],
)
def test_pilots_that_do_not_fit(design, message):
    with pytest.raises(sa.InputError, match=message):
        sa.plan(design, pd.DataFrame({"arm": ["a", "b"], "value": [1.0, 2.0]}))


def test_values_by_arm_are_a_pilot():
    design, logged = sa.Design(2, rounds=1, false_rate=None), {0: [1, 2, 3, 2], 1: np.array([0, 1, -1.0])}
    frame = pd.DataFrame({"arm": [0] * 4 + [1] * 3, "value": [1, 2, 3, 2, 0, 1, -1]})
    assert sa.plan(design, logged, reps=100).budget == sa.plan(design, frame, reps=100).budget
