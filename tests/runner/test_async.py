import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from experiment.helpers import design, noise

import surearm as sa

PLAN = design(budget=120, control="a", rounds=2)


class Service:
    def __init__(self, hangs=lambda start: False):
        self.busy = self.peak = self.answered = 0
        self.loops, self.hangs = set(), hangs

    async def __call__(self, arm, n, start):
        self.loops.add(asyncio.get_running_loop())
        self.busy += 1
        self.peak = max(self.peak, self.busy)
        try:
            await asyncio.sleep(600 if self.hangs(start) else 0.005)
        finally:
            self.busy -= 1
        self.answered += n
        return noise(arm, n, start)


def test_an_async_sampler_runs_within_the_limit():
    service = Service()
    assert sa.run(PLAN, service, concurrency=4).means == pytest.approx(sa.run(PLAN, noise).means)
    assert 1 < service.peak <= 4


def test_a_lambda_that_returns_a_coroutine_and_one_loop_for_all_runs():
    service = Service()
    assert sa.run(PLAN, lambda arm, n, start: service(arm, n, start)).spent == 120
    assert 1 < service.peak <= 16
    with ThreadPoolExecutor(8) as pool:
        assert sa.run(PLAN, service, executor=pool).spent == 120
    assert len(service.loops) == 1


def test_both_ways_work_inside_a_running_loop(sqlite_path):
    sa.Experiment.create(sqlite_path, PLAN).close()

    async def notebook():
        service = Service()
        awaited = await sa.run_async(sqlite_path, service, concurrency=8)
        assert service.loops == {asyncio.get_running_loop()}
        return awaited, sa.run(PLAN, Service()), await sa.run_async(PLAN, noise)

    assert [(result.arm, result.spent) for result in asyncio.run(notebook())] == [("b", 120)] * 3


def test_cancelling_keeps_what_was_measured_and_ends_the_calls():
    service, exp = Service(hangs=lambda start: start >= 5), sa.Experiment(PLAN)

    async def main():
        task = asyncio.create_task(sa.run_async(exp, service, concurrency=32))
        while service.answered < 15:
            await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert exp.result().spent == 15
        while service.busy:
            await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(main(), 60))


def test_an_error_waits_for_the_calls_under_way():
    service = Service()

    async def sample(arm, n, start):
        return 1 / 0 if (arm, start) == ("b", 3) else await service(arm, n, start)

    with pytest.raises(ZeroDivisionError) as caught:
        asyncio.run(sa.run_async(PLAN, sample))
    assert (caught.value.experiment.result().spent, service.busy) == (service.answered, 0)
