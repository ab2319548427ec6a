import numpy as np
import pytest
from experiment.helpers import PACES, RULES, assert_alike, grade_all

import surearm as sa

MEANS = {"wordy": (1.5, 420), "fit": (0.6, 300), "weak": (-0.5, 250), "old": (0.0, 340)}
LIMIT = sa.Guardrail("chars", target=350, direction="below", fixed=True)
QUESTIONS = {
    "target": {},
    "control": {"control": "old", "guardrails": [sa.Guardrail("chars", -10, "below")]},
    "relative": {"control": "old", "guardrails": [sa.Guardrail("chars", -0.03, "below", relative=True)]},
    "fixed": {"control": "old"},
}


def design(budget=600, **options):
    return sa.Design(MEANS, budget, **{"guardrails": [LIMIT], "false_rate": None, **options})


def logged(size=600, seed=0):
    rng = np.random.default_rng(seed)
    return {
        arm: {"value": rng.normal(value, 1, size), "chars": rng.normal(chars, 80, size)}
        for arm, (value, chars) in MEANS.items()
    }


def finish(exp, data, rounds=None):
    if exp.design.items:
        grade_all(exp, data, rounds)
        return exp.result()
    while exp.round != rounds and (owed := exp.ask()):
        counts = exp.journal.state.arms
        for arm, n in owed.items():
            had = counts[exp.design.rows[arm]].count
            exp.tell(arm, {column: values[had : had + n] for column, values in data[arm].items()})
    return exp.result()


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("items", [None, 600])
def test_the_best_arm_is_passed_over_if_it_breaks_a_guardrail(question, items):
    result = finish(sa.Experiment(design(items=items, rounds=4, **QUESTIONS[question])), logged())
    assert (result.passed, result.guardrails[0].holds, result.guardrails[0].blocks) == (("fit",), True, ("wordy",))
    assert result.guardrails[0].mean == pytest.approx(300, abs=15)
    assert result.counts["fit"] > 2 * result.counts["wordy"]


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_finds_the_arm_that_meets_both(rule):
    for pace in PACES:
        for options in ({}, {"control": "old", "items": 600, "costs": {"old": 0, "fit": 0.5}}):
            simulation = sa.replay(design(rule=rule, **pace, **options), logged(), 100)
            assert simulation.certified_true.value >= 0.9


def test_a_guardrail_alone_can_stand_in_the_way():
    result = finish(sa.Experiment(design(target=1.0, rule="uniform")), logged())
    assert not result.certified
    assert result.guardrails[0].blocks == ("wordy",)


def test_every_column_is_needed():
    exp = sa.Experiment(design())
    for values in ([1.0], {"value": [1.0]}, {"value": [1.0], "chars": [np.nan]}, {"value": [1.0], "chars": [1, 2]}):
        with pytest.raises(sa.InputError, match="'fit'"):
            exp.tell("fit", values)
    assert exp.result().spent == 0


@pytest.mark.parametrize("items", [None, 600])
def test_guardrails_survive_reopening(start, items):
    both = design(items=items, rounds=4, **QUESTIONS["relative"])
    exp = start(both)
    finish(exp, logged(), rounds=2)
    result, whole = finish(exp.again(), logged()), finish(sa.Experiment(both), logged())
    assert (result.counts, result.guardrails) == (whole.counts, whole.guardrails)


@pytest.mark.parametrize("options", [{}, {"items": 100, **QUESTIONS["relative"]}, {"items": 100, **QUESTIONS["fixed"]}])
def test_replay_agrees_with_live_runs(options):
    data, rng, small, results = logged(), np.random.default_rng(1), design(100, rounds=3, **options), []
    for _ in range(80):
        picked = rng.integers(600, size=100)
        drawn = {arm: {column: values[picked] for column, values in own.items()} for arm, own in data.items()}
        results.append(finish(sa.Experiment(small), drawn))
    assert_alike(results, sa.replay(small, data, 2_000))


@pytest.mark.parametrize("failing", ["value", "chars"])
@pytest.mark.parametrize("options", [{}, {"control": "old", "items": 100}])
def test_the_false_rate_holds_when_only_one_metric_is_at_its_target(failing, options):
    means = {"value": [2, 2, 2, 0], "chars": [200] * 4} | {failing: [0] * 4 if failing == "value" else [350] * 4}
    calibrated = design(200, false_rate=0.05, delta=0.2, rounds=3, **options)
    simulation = sa.simulate(calibrated, means, 4_000, sigma={"value": 1, "chars": 80})
    assert 0.02 < simulation.certified.value < 0.06


def test_the_bar_allows_for_arms_that_fail_different_metrics_beside_a_control():
    """Their scores then share less of the control's noise than those of arms that all fail the same one."""
    one = sa.Design(9, 900, control="8", rule="sh", model=sa.Gaussian(1), delta=0.1)
    both = one.replace(guardrails=[sa.Guardrail("other", model=sa.Gaussian(1))])
    simulation = sa.simulate(both, {"value": [0, 3] * 4 + [0], "other": [3, 0] * 4 + [0]}, 20_000)
    assert simulation.bar > sa.Experiment(one).bar
    assert 0.035 < simulation.certified.value < 0.053
