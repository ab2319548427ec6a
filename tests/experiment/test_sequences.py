"""Random sequences of steps, over every kind of design."""

import dataclasses
import itertools
import json
import random

import numpy as np
import pytest
from experiment.helpers import design

import surearm as sa
from surearm.experiment import journal as journals
from surearm.rules import all_rules

MODELS = {"known": sa.Gaussian(sigma=1), "unknown": sa.Gaussian(), "binary": sa.Bernoulli()}
PACES = [{"rounds": 1}, {"rounds": 2}, {"rounds": 4}, {"rounds": 14}, {}, {"batch": 7}]


def designs(rule, model, rng):
    for pace, control, stop_early in itertools.product(PACES, [None, "0"], [False, True]):
        arms = rng.choice([2, 3, 5, 9])
        yield design(
            arms,
            rng.choice([arms, arms + 1, 40, 121, 200]),
            rule=rule,
            model=MODELS[model],
            control=control,
            stop_early=stop_early,
            target=0 if control else 0.4,
            direction=rng.choice(["above", "below"]),
            seed=rng.randrange(99),
            **pace,
        )


def values(plan, n, rng):
    def column(binary):
        return [float(rng.random() < 0.5) if binary else rng.gauss(0.4, 1) for _ in range(n)]

    own = column(plan.model.binary)
    return own if len(plan.columns) == 1 else {name: column(False) for name in plan.columns} | {"value": own}


def random_step(exp, rng, keys):
    """A method's name, and its arguments."""
    plan, owed = exp.design, exp.journal.state.owed()
    kind = rng.choices(["ask", "obey", "tell", "late", "advance", "retract", "drop"], [5, 8, 2, 2, 1.5, 1, 0.7])[0]
    if kind in ("ask", "advance") or (kind == "obey" and not owed):
        return "advance" if kind == "advance" else "ask", (), {}
    if kind in ("retract", "drop"):
        return kind, (rng.choice((keys or ["none"]) if kind == "retract" else plan.arms),), {}
    arm, n = rng.choice(list(owed.items())) if kind == "obey" else (rng.choice(plan.arms), rng.randrange(9))
    keys.append(f"key {len(keys)}")
    late = rng.randint(1, exp.round + 1) if kind == "late" else None
    options = {"key": rng.choice([keys[-1], keys[-1], None]), "round": late, "replace": rng.random() < 0.1}
    return "tell", (arm, values(plan, n, rng)), options


def attempt(exp, name, arguments, options):
    try:
        return getattr(exp, name)(*arguments, **options)
    except sa.InputError as error:
        return str(error)


def state(exp):
    with exp.journal.transaction(write=False):
        folded = exp.journal.current()
        counts = [
            (arm.count, arm.mean, arm.m2, arm.m3, arm.weight, arm.gap_sum, arm.excluded)
            for arm in folded.engine.evidence
        ]
    timeless = dataclasses.replace(exp.result(), started=None, updated=None, restated_at=None)
    return dataclasses.astuple(timeless)[1:], counts, dataclasses.replace(folded.corrections, restated_at=None)


def from_checkpoint(exp):
    """The experiment as a process would find it that read only the checkpoint."""
    folded = exp.journal.state
    exp.journal.log.save_checkpoint(folded.events, journals.freeze(folded))
    exp.journal.recover()
    assert exp.journal.state is not folded
    return exp


def reloaded(exp):
    return sa.Experiment.load(json.loads(json.dumps(exp.export())))


def play(plan, rng, twin, renew, steps=22):
    """Take the same steps in one go, and on a twin that is read and renewed after each."""
    exp, keys = sa.Experiment(plan), []
    for _ in range(steps):
        step = random_step(exp, rng, keys)
        answer = attempt(exp, *step)
        assert attempt(twin, *step) == answer, (plan, step)
        if step[0] == "ask":
            dropped = {row.arm for row in twin.result().arms if row.dropped}
            assert bool(answer) != exp.done, plan
            assert not dropped & answer.keys(), plan
        twin = renew(twin)
    assert state(twin) == state(exp), plan
    while owed := exp.ask():
        assert twin.ask() == owed, plan
        for arm, n in owed.items():
            told = values(plan, n, rng)
            assert exp.tell(arm, told) == twin.tell(arm, told)
        if plan.days:
            assert exp.advance() == twin.advance()
    assert twin.ask() == {}, plan  # an early stop is decided by the ask that closes the round
    assert exp.done
    assert state(twin) == state(exp) == state(reloaded(exp)), plan
    assert exp.round <= (plan.most_rounds or 10**9), plan
    assert str(exp.result())
    return twin


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rule", all_rules())
@pytest.mark.slow
def test_any_steps_give_one_state_however_it_is_read(rule, model):
    rng = random.Random(f"{rule} {model}")
    for plan in designs(rule, model, rng):
        play(plan, rng, sa.Experiment(plan), rng.choice([from_checkpoint, reloaded]))


@pytest.mark.parametrize(
    "options",
    [
        {"days": 5},
        {"days": 5, "control": "0", "metric": sa.Metric(covariates=["x"])},
        {"metric": sa.Metric(per="d"), "batch": 9},
        {"control": "0", "rounds": 4, "metric": sa.Metric(per="d", covariates=["x"])},
        {"control": "0", "guardrails": [sa.Guardrail("g", -1), sa.Guardrail("h", 2, "below", fixed=True)]},
        {"costs": {"1": 2.5, "2": 0.7}},
        {"costs": {"1": 2.5}, "control": "0", "rounds": 5},
    ],
    ids=lambda options: " ".join(options),
)
@pytest.mark.slow
def test_the_same_with_days_prices_and_more_columns(options):
    rng = random.Random(str(list(options)))
    for rule, stop_early in itertools.product(all_rules(), [False, True]):
        plan = design(4, 120, rule=rule, stop_early=stop_early, model=sa.Gaussian(), **options)
        play(plan, rng, sa.Experiment(plan), rng.choice([from_checkpoint, reloaded]))


@pytest.mark.parametrize("tail", [0, 300])
@pytest.mark.parametrize("control", [None, "0"])
def test_reopening_at_every_step(location, monkeypatch, control, tail):
    def reopened(exp):
        exp.close()
        return sa.Experiment.open(location)

    monkeypatch.setattr(journals, "_TAIL", tail)
    plan = design(4, 400, control=control, rounds=6, rule="thompson", model=sa.Gaussian())
    exp = play(plan, random.Random(tail), sa.Experiment.create(location, plan), reopened, 16)
    with exp, exp.journal.transaction(write=False):
        assert tail or exp.journal.log.checkpoint()[0] > 5


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rule", all_rules())
def test_obeying_spends_the_budget_in_the_rounds_allowed(rule, model):
    rng = random.Random(f"{model} {rule}")
    for plan in designs(rule, model, rng):
        result = sa.run(plan, lambda arm, n, plan=plan: values(plan, n, rng))
        assert result.spent == plan.budget or (plan.stop_early and result.spent < plan.budget), plan
        assert result.round <= (plan.rounds or plan.budget), plan
        assert not any("Sample-ratio" in warning for warning in result.warnings), plan


@pytest.mark.parametrize("seed", range(8))
def test_greedy_asks_for_the_top_score_whatever_else_was_told(seed):
    rng, names = np.random.default_rng(seed), list("abcdef")
    exp, values = sa.Experiment(design(names, 10_000, rule="greedy")), {arm: [] for arm in names}

    def tell(arm, **when):
        values[arm].append(rng.normal())
        exp.tell(arm, values[arm][-1], **when)

    for arm in exp.ask():
        tell(arm)
    for step in range(300):
        top = max(names, key=lambda arm: sum(values[arm]) / (len(values[arm]) + 1) ** 0.5)
        assert exp.ask() == {top: 1}
        if rng.random() < 0.2:
            tell(str(rng.choice(names)), round=int(rng.choice([1, exp.round])))
        if rng.random() < 0.9:
            tell(top)
        exp.advance()
        if step % 100 == 50:
            exp.drop(names.pop(names.index(top) if seed % 2 else 0))
