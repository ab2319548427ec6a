"""What holds of every rule under every model. New files in `rules/` and `models/` are found and tested here."""

import dataclasses
import itertools

import numpy as np
import pytest
from rules.feeding import Feed, compiled, live, twin_seeds

import surearm as sa
from surearm.models import all_models
from surearm.rules import all_rules


def _models():
    for name, model in all_models().items():
        yield pytest.param(model(), id=name)
        if "sigma" in {field.name for field in dataclasses.fields(model)}:
            yield pytest.param(model(sigma=0.5), id=f"{name}-sigma")


pytestmark = [pytest.mark.parametrize("rule", all_rules()), pytest.mark.parametrize("model", list(_models()))]
SCHEDULES = [{}, {"rounds": 3}, {"rounds": 9}, {"batch": 7}, {"control": "2"}, {"control": "0", "rounds": 6}]


def problem(rule, model, arms=6, budget=200, seed=0, **options):
    """A design, and observations of arms that lie around its target."""
    target = 0.0 if "control" in options else 0.375
    design = sa.Design(arms, budget, rule=rule, model=model, **{"target": target, "false_rate": None, **options})
    rng = np.random.default_rng([arms, budget, seed])
    means = rng.uniform(0.25, 0.6, (arms, 1))
    shape = (arms, budget)
    return design, (rng.random(shape) < means).astype(float) if model.binary else rng.normal(means, 0.5, shape)


def sizes(requests):
    return [sum(request.values()) for request in requests]


def assert_same(one, other):
    assert one[0] == other[0]
    assert (one[1].arm, one[1].certified) == (other[1].arm, other[1].certified)
    assert one[1].score == pytest.approx(other[1].score, abs=1e-6)


def test_exactly_the_budget_is_spent_and_every_arm_is_seen(rule, model):
    for arms, spare in itertools.product((1, 2, 5, 33), (0, 1, 7, 100)):
        requests, result = live(*problem(rule, model, arms, arms + spare))
        assert sum(sizes(requests)) == result.spent == arms + spare
        assert min(result.counts.values()) >= 1
        assert all(type(n) is int and n > 0 for request in requests for n in request.values())


def test_any_limit_on_rounds_is_kept(rule, model):
    for (arms, budget), rounds in itertools.product([(1, 9), (3, 4), (9, 150)], (1, 2, 3, 4, 5, 6, 14, 500)):
        requests, result = live(*problem(rule, model, arms, budget, rounds=rounds))
        assert len(requests) == result.round <= rounds
        assert sum(sizes(requests)) == budget
        assert len(requests[0]) == arms


def test_every_request_but_the_last_holds_a_batch(rule, model):
    for batch, options in itertools.product((2, 13, 64, 1000), ({}, {"control": "1"})):
        requests, _ = live(*problem(rule, model, batch=batch, **options))
        assert sum(sizes(requests)) == 200
        assert all(size >= batch for size in sizes(requests)[:-1])


def test_every_round_holds_the_control_and_an_arm(rule, model):
    for (arms, budget), rounds in itertools.product([(2, 2), (2, 3), (4, 4), (4, 9), (6, 200)], (None, 1, 2, 5, 300)):
        requests, result = live(*problem(rule, model, arms, budget, control="1", rounds=rounds))
        assert all("1" in request and len(request) > 1 for request in requests)
        assert sum(sizes(requests)) == budget
        assert len(requests) <= (rounds or 40)
        assert min(result.counts.values()) >= 1
        assert result.arm != "1"


def test_the_unit_and_the_origin_change_nothing(rule, model):
    if model.binary:
        pytest.skip("0/1 outcomes have no unit")
    for options, (unit, origin) in zip(SCHEDULES, itertools.cycle([(1e-6, 0), (1e5, -3e6), (3, 1e4)])):
        design, values = problem(rule, model, **options)
        known = getattr(model, "sigma", None)
        moved = design.replace(
            target=design.target * unit + (origin if design.control is None else 0),
            model=dataclasses.replace(model, sigma=known * unit) if known else model,
        )
        assert_same(live(design, values), live(moved, values * unit + origin))


def test_below_mirrors_above(rule, model):
    for options in SCHEDULES:
        design, values = problem(rule, model, **options, **({"target": 0.0625} if "control" in options else {}))
        top = 1 if model.binary else -8  # numbers that could all be positive would be taken for a long tail
        mirrored = design.replace(direction="below", target=design.target if design.control else top - design.target)
        assert_same(live(design, values), live(mirrored, top - values))


def test_the_order_of_tells_is_irrelevant(rule, model):
    rng = np.random.default_rng(0)
    for options in SCHEDULES:
        design, values = problem(rule, model, **options)
        experiment, feed, requests = sa.Experiment(design), Feed(design, values), []
        while asked := experiment.ask():
            requests.append(asked)
            pieces = [(arm, piece) for arm, n in asked.items() for piece in np.array_split(feed(arm, n), min(n, 3))]
            for place in rng.permutation(len(pieces)):
                experiment.tell(*pieces[place])
        assert_same(live(design, values), (requests, experiment.result()))


@pytest.mark.parametrize("moment", ["before telling", "after telling", "after closing"])
def test_a_dropped_arm_is_never_asked_for_or_recommended(rule, model, moment):
    """All that a round asks for are dropped, or as many as can be, which leaves a rule none of its survivors."""
    for options, when in itertools.product(SCHEDULES, (1, 2, 3)):
        design, values = problem(rule, model, **options)
        experiment, feed, dropped = sa.Experiment(design), Feed(design, values), []
        while asked := experiment.ask():
            assert not set(asked) & set(dropped)
            if experiment.round != when or dropped:
                for arm, n in asked.items():
                    experiment.tell(arm, feed(arm, n))
                continue
            dropped = [arm for arm in asked if arm != design.control][: len(design.contenders) - 1]
            if moment != "before telling":
                for arm, n in asked.items():
                    experiment.tell(arm, feed(arm, n))
            if moment == "after closing":
                experiment.advance()
            for arm in dropped:
                experiment.drop(arm)
        result = experiment.result()
        assert result.done
        assert result.arm not in dropped
        assert result.spent == 200 or moment == "before telling"


def test_the_compiled_engine_decides_as_the_live_one(rule, model):
    more = [{"direction": "below"}, {"rounds": 1}, {"control": "1", "relative": True, "target": 0.1}]
    more += [{"stop_early": True}, {"stop_early": True, "rounds": 8, "control": "3"}]
    for (arms, budget), options in itertools.product([(4, 11), (7, 300)], SCHEDULES + more):
        design, values = problem(rule, model, arms, budget, **options)
        seed, its_seed = twin_seeds(design)
        requests, result = live(design.replace(seed=its_seed), values)
        simulated, outcome = compiled(design, values, seed=seed)
        assert simulated == requests
        assert (outcome["spent"], outcome["evidence"] > 0) == (result.spent, result.certified)
        assert outcome["score"] == pytest.approx(result.score, abs=1e-9)
