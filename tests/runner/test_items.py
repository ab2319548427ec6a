import asyncio
import random
from collections import Counter

import numpy as np
import pytest
from experiment.helpers import events

import surearm as sa

CASES = [f"case {i}" for i in range(400)]
EASE = dict(zip(CASES, np.random.default_rng(0).normal(size=400), strict=True))


def design(budget=300, **options):
    return sa.Design(["old", "new", "bad"], budget, **{"control": "old", "items": CASES, "false_rate": None, **options})


class Grader:
    def __init__(self, fails=lambda arm, item: False):
        self.fails, self.paid = fails, Counter()

    def one(self, arm, item):
        if self.fails(arm, item):
            raise sa.MeasurementError("no answer")
        self.paid[arm, item] += 1
        return EASE[item] + {"old": 0, "new": 0.3, "bad": -0.3}[arm] + random.Random(arm + item).gauss(0, 0.2)

    async def awaited(self, arm, item):
        await asyncio.sleep(0)
        return self.one(arm, item)

    def yielded(self, arm, items):
        return (self.one(arm, item) for item in items)

    async def gathered(self, arm, items):
        return await asyncio.gather(*(self.awaited(arm, item) for item in items), return_exceptions=True)

    def with_gaps(self, arm, items):
        values = []
        for item in items:
            try:
                values.append(self.one(arm, item))
            except sa.MeasurementError:
                values.append(np.nan)
        return np.array(values)


@pytest.mark.parametrize("control", ["old", None])
@pytest.mark.parametrize("shape", ["one", "awaited", "yielded", "gathered", "with_gaps"])
def test_random_failures_cost_no_grade_twice(shape, control):
    chance = random.Random(0).random
    grader = Grader(lambda arm, item: chance() < 0.05)
    result = sa.run(design(control=control, rounds=3), getattr(grader, shape))
    assert (result.done, result.arm, set(grader.paid.values())) == (True, "new", {1})
    assert result.counts == Counter(arm for arm, _ in grader.paid)


@pytest.mark.parametrize("shape", ["one", "awaited", "yielded"])
@pytest.mark.parametrize("options", [{}, {"control": None, "rule": "greedy"}])
def test_an_item_that_always_fails_costs_only_itself(shape, options):
    grader = Grader(lambda arm, item: item.endswith("7"))
    result = sa.run(design(**options), getattr(grader, shape))
    assert result.spent == grader.paid.total() > 290
    assert any("failed" in warning for warning in result.warnings)


def test_a_broken_arm_stops_the_run_and_resuming_pays_for_nothing_twice(sqlite_path):
    sa.Experiment.create(sqlite_path, design()).close()
    grader = Grader(lambda arm, item: arm == "new" and grader.paid.total() > 100)
    with pytest.raises(sa.InputError, match="'new' keeps failing"):
        sa.run(sqlite_path, grader.awaited)
    grader.fails = lambda arm, item: False
    assert sa.run(sqlite_path, grader.awaited).spent == grader.paid.total() == len(grader.paid)


def test_the_run_ends_when_the_items_do():
    result = sa.run(design(5_000, items=CASES[:30]), Grader().one)
    assert (result.done, max(result.counts.values())) == (True, 30)


@pytest.mark.parametrize(
    "sample",
    [
        lambda arm, item: {"value": Grader().one(arm, item), "chars": 100 + len(item), "note": "unused"},
        lambda arm, items: {"value": list(Grader().yielded(arm, items)), "chars": [100 + len(i) for i in items]},
        lambda arm, items: [{"value": Grader().one(arm, i), "chars": 100 + len(i), "error": None} for i in items],
    ],
)
def test_guardrails_come_as_columns(sample):
    result = sa.run(design(guardrails=[sa.Guardrail("chars", target=-50, direction="below")]), sample)
    assert (result.arm, result.spent) == ("new", 300)


@pytest.mark.parametrize("concurrency", [None, 4])
@pytest.mark.parametrize("options", [{"rounds": 2}, {"batch": 16}, {"rounds": 1, "control": None}])
def test_a_grader_of_several_items_gets_each_arms_whole_request(options, concurrency):
    exp, calls = sa.Experiment(design(**options)), []

    def grade(arm, items):
        calls.append((exp.round, arm, len(items)))
        return list(Grader().yielded(arm, items))

    sa.run(exp, grade, concurrency=concurrency)
    asked = [(event["round"], *ask) for event in events(exp, "round") for ask in event["data"]["asks"]]
    assert sorted(calls) == sorted(asked)


def test_a_sampler_of_the_wrong_shape_is_refused():
    with pytest.raises(sa.InputError, match=r"\(arm, item\)"):
        sa.run(design(), lambda arm, n: [0] * n)
    with pytest.raises(sa.InputError, match="returned"):
        sa.run(design(), lambda arm, items: [0, *items[:0], 1] * len(items))
