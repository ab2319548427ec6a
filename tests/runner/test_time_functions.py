import random
import shlex
import subprocess
import sys
import time

import pytest

import surearm as sa
from surearm.runner import stopwatch
from surearm.runner.stopwatch import Stopwatch


@pytest.fixture
def takes(monkeypatch):
    """Makes functions that move a pretended clock on by so many milliseconds, give or take 3%."""
    now, rng = [0.0], random.Random(0)
    monkeypatch.setattr(stopwatch, "perf_counter", lambda: now[0])

    def make(milliseconds, answer=None):
        def work(times=1):
            now[0] += times * milliseconds * rng.gauss(1, 0.03) / 1000
            return answer

        return work

    return make


def test_quick_functions_are_looped_over_and_timed_by_the_call(takes):
    result = sa.time({"old": takes(0.4), "new": takes(0.1)})
    assert isinstance(result, sa.Result)
    assert (result.decision, result.arm) == ("certified", "new")
    assert result.means == pytest.approx({"old": 0.4, "new": 0.1}, rel=0.01)
    assert 1 < result.speedup_at_least < result.speedup == pytest.approx(4, rel=0.02)
    assert Stopwatch([("f", takes(0.1))]).time("f") == pytest.approx((0.1, 6.4), rel=0.02)


def test_a_scan_goes_to_the_parameter_of_its_name(takes):
    result = sa.time(takes(10), scan={"times": [3, 1, 2]}, goal="best")
    assert (result.certified, result.arm) == (True, "work (times=1)")


def test_each_call_is_prepared_for(takes):
    fresh, work = [], takes(0.1)
    result = sa.time(lambda: fresh.pop() or work(), limit="1ms", prepare=lambda: fresh.append(takes(50)()), budget=20)
    assert result.means["<lambda>"] == pytest.approx(0.1, rel=0.05)


def test_wrong_answers_and_errors_are_left_out(takes):
    arms = {"old": takes(20, 7), "wrong": takes(1, 8), "broken": lambda: 1 / 0, "new": takes(10, 7)}
    result = sa.time(arms, verify=lambda answer: answer == 7)
    assert (result.arm, list(result.failed)) == ("new", ["wrong", "broken"])
    with pytest.raises(sa.InputError, match="first function") as refusal:
        sa.time([arms["broken"], arms["new"]])
    assert isinstance(refusal.value.__cause__, ZeroDivisionError)


async def _later():
    pass


@pytest.mark.parametrize(
    ("arms", "options", "reason"),
    [
        ([int, _later], {}, "does not run it"),
        ([int, lambda: (n for n in "ab")], {}, "does not run it"),
        ({"old": 3, "new": 4}, {}, "a command line or a function"),
        ([], {"limit": "1s"}, "second command or function"),
        (int, {"limit": 0.2}, "with its unit"),
        ([int, str], {"scan": {"n": [1]}}, "no function takes n"),
        ([int, str], {"scan": {"n": 1}}, "a name and values"),
        ([int, str], {"slower_by": True}, "such as 10%"),
    ],
)
def test_refusals(arms, options, reason):
    with pytest.raises(sa.InputError, match=reason):
        sa.time(arms, **options)


_BURN = shlex.join([sys.executable, "-ISc", "import time\nwhile time.process_time() < 0.05: pass"])


@pytest.mark.parametrize(
    "script",
    [f"{_BURN}; true", f"({_BURN} &) | cat", f"({{ {_BURN}; echo; exec sleep 600; }} &) | head -1"],
    ids=["waited for", "orphaned", "left running"],
)
def test_cpu_time_includes_children(script):
    assert Stopwatch([("a", shlex.join(["sh", "-c", script]))], cpu=True).time("a")[0] >= 50


def test_cpu_time_includes_a_worker_that_lives_on():
    script = f"while read line; do {_BURN}; echo; done"
    with subprocess.Popen(["sh", "-c", script], bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        watch = Stopwatch([("a", lambda: worker.stdin.write(b"\n") and worker.stdout.readline())], cpu=True)
        assert watch.time("a")[0] >= 30  # the system counts user and system time in steps of 10 ms


@pytest.mark.parametrize("task", ["sleep 0.1", lambda: time.sleep(0.1)])
def test_cpu_time_leaves_out_waiting(task):
    measured, cost = Stopwatch([("a", task)], cpu=True).time("a")
    assert measured < cost / 2
