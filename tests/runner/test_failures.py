import random
from collections import Counter

import pytest
from experiment.helpers import design, events, noise

import surearm as sa


class Flaky:
    """Works through a block one number at a time, and gives up on it at the first failure."""

    def __init__(self, fails):
        self.fails, self.paid = fails, Counter()

    def one_by_one(self, arm, n, start):
        for number, value in enumerate(noise(arm, n, start), start):
            if self.fails(arm, number):
                raise sa.MeasurementError("no answer")
            self.paid[arm, number] += 1
            yield value

    def __call__(self, arm, n, start):
        return list(self.one_by_one(arm, n, start))


@pytest.mark.parametrize("rate", [0.005, 0.05])
@pytest.mark.parametrize("options", [{"rounds": 3}, {"control": "a"}, {"rule": "optimistic"}])
def test_random_failures_cost_little(rate, options):
    chance = random.Random(0).random
    sample = Flaky(lambda arm, number: chance() < rate)
    assert sa.run(design(budget=3_000, **options), sample).spent == 3_000
    assert sample.paid.total() < 1.2 * 3_000


def test_a_generator_is_never_paid_twice():
    chance = random.Random(0).random
    sample = Flaky(lambda arm, number: chance() < 0.05)
    assert sa.run(design(rounds=2), sample.one_by_one).spent == sample.paid.total() == 900


@pytest.mark.parametrize("concurrency", [None, 4])
def test_a_bad_number_in_a_block_costs_only_itself(concurrency):
    bad = {0, 1, 250, 251, 252, *range(300, 500, 9)}
    exp, sample = sa.Experiment(design(["b"], 500, rounds=1)), Flaky(lambda arm, number: number in bad)
    good = [number for number in range(500 + len(bad)) if number not in bad]
    assert sa.run(exp, sample, concurrency=concurrency).means["b"] == pytest.approx(noise("b", 600, 0)[good].mean())
    assert len(events(exp, "failure")) == len(bad)


def test_calls_grow_back_where_failures_do_not_depend_on_their_size():
    chance, sizes = random.Random(0).random, []

    def sample(arm, n):
        sizes.append(n)
        if chance() < 0.05:
            raise TimeoutError
        return [0.0] * n

    assert sa.run(design(budget=200_000, control="a", rounds=1), sample, retry_on=TimeoutError).done
    assert len(sizes) < 10_000


def test_an_outage_is_waited_out_and_costs_at_most_a_few_numbers():
    calls = iter(range(10**6))
    exp = sa.Experiment(design(budget=300, control="a", rounds=1))
    assert sa.run(exp, Flaky(lambda arm, number: 100 <= next(calls) < 115)).spent == 300
    assert len(events(exp, "failure")) <= 3
