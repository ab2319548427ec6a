import math
import random
from pathlib import Path

import pytest

from surearm.runner import stopwatch, timing_design

TIMES = {"worse": 115, "old": 100, "fast": 50, "slow": 400, "same": 100}


@pytest.fixture
def clock(monkeypatch):
    """`echo NAME` takes the time that the name has, give or take 3%, whatever this machine is doing."""
    rng, runs, execute = random.Random(0), [], stopwatch.execute

    def pretend(words, timeout):
        runs.append(" ".join(words[1:]))
        return TIMES.get(words[1], 1) * rng.gauss(1, 0.03) / 1000 if words[0] == "echo" else execute(words, timeout)

    monkeypatch.setattr(stopwatch, "execute", pretend)
    return runs


def test_the_verdict_is_a_factor_with_a_bound(surearm, clock):
    result = surearm.json("time 'echo old' 'echo {name}' --scan name=slow,old,fast,same --faster-by 10% -o r.html")
    assert (result["certified"], result["arm"]) == (True, "echo fast")
    assert list(result["counts"]) == ["echo old", "echo slow", "echo fast", "echo same"]
    assert 1 / 0.9 < result["speedup_at_least"] < result["speedup"] == pytest.approx(2, rel=0.1)
    assert "x faster, at least 1." in result["verdict"]
    assert len(clock) == 4 + sum(result["counts"].values())
    # The stop waits until a run of ten times the usual, in 4 of 45, would have come up: at a risk of 1% among 3 arms.
    assert result["counts"]["echo fast"] == pytest.approx(math.log(0.01 / 3) / math.log(1 - 4 / 45), rel=0.2)
    assert "echo fast" in Path("r.html").read_text()


def test_the_fastest_needs_no_control(surearm, clock):
    result = surearm.json("time 'echo {name}' --scan name=fast,slow,old --goal best --within 5%")
    assert (result["design"]["control"], result["contenders"]) == (None, ["echo fast"])
    assert result["verdict"].startswith("Certified: arm 'echo fast' is within 5% of the fastest.")


def test_a_margin_that_is_not_met(surearm, clock):
    assert surearm("time 'echo old' 'echo fast' --faster-by 3x").startswith(
        "Rejected: 'echo fast' misses the margin of 3x"
    )


@pytest.mark.parametrize(("name", "margin", "code"), [("same", "5%", 0), ("worse", "5%", 1), ("worse", "1.3x", 0)])
def test_a_gate(surearm, clock, name, margin, code):
    surearm(f"time 'echo old' 'echo {name}' --slower-by {margin} --check -o r.html", code=code)
    assert f"echo {name}" in Path("r.html").read_text()


@pytest.mark.parametrize("commands", ["'echo old {n}' 'echo slow {n}'", "'echo old' 'echo slow' --verify 'true {n}'"])
def test_the_old_code_cannot_pass_a_gate_against_itself(surearm, clock, commands):
    assert "against itself" in surearm.refused(f"time {commands} --scan n=1,2 --slower-by 5% --check")
    assert not clock


@pytest.mark.parametrize("warmup", [0, 1])
def test_a_command_with_a_wrong_answer_is_left_out(surearm, clock, warmup):
    verify = """sh -c 'echo "$0" >> verified; test "$0" != wrong' {name}"""
    line = f"time 'echo {{name}}' --scan name=old,wrong,fast --warmup {warmup} --verify"
    result = surearm.json(line, verify)
    assert (result["arm"], result["certified"], list(result["failed"])) == ("echo fast", True, ["echo wrong"])
    assert result["counts"]["echo wrong"] == 0
    assert sorted(Path("verified").read_text().split()) == ["fast", "old", "wrong"]
    assert "did not pass --verify" in surearm(line, verify, "--format", "markdown")


def test_a_budget_of_time_reads_as_time(surearm, clock):
    assert " s of a budget of 30.0 s in " in surearm("time 'echo slow' 'echo fast' --budget 30s")


def test_a_limit(surearm, clock):
    assert "Certified: arm 'echo fast' has a mean below 80 ms." in surearm("time 'echo old' 'echo fast' --limit 0.08s")


def test_warm_up_and_preparation_are_not_timed(surearm, clock):
    result = surearm.json("time 'echo fast' --limit 60ms --warmup 3 --prepare 'echo slow {n}' --scan n=1")
    assert clock == ["slow 1", "fast"] * (3 + result["counts"]["echo fast (n=1)"])
    assert result["means"]["echo fast (n=1)"] == pytest.approx(50, rel=0.1)


@pytest.mark.parametrize(
    ("command", "why"),
    [("false x", "exited with 1"), ("sh -c 'test ! -e ran && touch ran'", "exited with 1"), ("sleep 9", "timed out")],
)
def test_a_command_that_fails_is_never_the_fast_one(surearm, clock, command, why):
    result = surearm.json(f"time --timeout {0.1 if why == 'timed out' else 60} 'echo old' 'echo slow'", command)
    assert (result["certified"], result["arm"], list(result["failed"])) == (False, "echo slow", [command])
    assert why in result["failed"][command]


def test_only_a_file_without_data_is_started_anew(surearm, clock):
    line = "time 'echo old' 'echo fast' --database t.db"
    Path("t.db").write_text("notes")
    assert "t.db" in surearm.refused(line)
    assert (clock, Path("t.db").read_text()) == ([], "notes")
    Path("t.db").write_text("")
    assert surearm.json(line)["certified"]


def test_a_failure_is_remembered(surearm, clock):
    line = """time 'echo old' "sh -c 'test -e ran || ! touch ran'" --warmup 0 --database t.db"""
    assert "exited with 1" in surearm.refused(line)
    assert "failed in an earlier run" in surearm.refused(line)


def test_resuming(surearm, clock, monkeypatch):
    line, pretend = "time 'echo old' 'echo fast' 'echo fast' --database t.db", stopwatch.execute

    def interrupted(words, timeout):
        if len(clock) == 6:
            raise KeyboardInterrupt
        return pretend(words, timeout)

    monkeypatch.setattr(stopwatch, "execute", interrupted)
    surearm(line, code=130)
    monkeypatch.setattr(stopwatch, "execute", pretend)
    result = surearm.json(line)
    assert list(result["counts"]) == ["echo old", "echo fast", "echo fast #2"]
    assert surearm.json(line) == result
    assert len(clock) == 2 * 3 + sum(result["counts"].values())
    assert "other commands" in surearm.refused("time 'echo old' 'echo slow' --database t.db")


def test_real_commands(surearm):
    result = surearm.json("time 'sleep 0.03' true --budget 30")
    assert result["means"]["sleep 0.03"] >= 30
    assert result["arm"] == "true"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("true", "second command"),
        ("false true", "first command"),
        ("true false", "no command is left"),
        ("true true --prepare false", "--prepare failed"),
        ("true 'true | true'", "without a shell"),
        ("true no-such-program", "cannot find"),
        ("true --limit 200", "with its unit"),
        ("true --limit 5MB", "with its unit"),
        ("true true --faster-by 10", "under 100%"),
        ("true true --faster-by 5% --limit 1s", "one of them"),
        ("true true --slower-by 5", "such as 10%"),
        ("true true --slower-by -5%", "such as 10%"),
        ("true true --slower-by 5% --faster-by 5%", "one of them"),
        ("true true --clock user", "wall or cpu"),
        ("true true --verify false", "did not pass --verify"),
        ("true true --budget 1", "budget"),
        ("true true --scan n=1..3", "no command has {n}"),
        ("true 'true {n}' --scan n=3..1", "upwards"),
        ("true 'true {n}' --scan 1..3", "level=1..9"),
        ("""true "sh -c 'true {n}'" --scan 'n=a; touch x'""", "would obey"),
        ("true true -o nowhere/r.html", "cannot write"),
    ],
)
def test_refusals_leave_nothing_behind(surearm, line, reason):
    assert reason in surearm.refused(f"time {line} --database t.db")
    assert list(Path().iterdir()) == []


def test_scans():
    assert timing_design.scanned("x", "0.1..0.3:0.1,-2..-1,max,") == ["0.1", "0.2", "0.3", "-2", "-1", "max", ""]
    names = stopwatch.Stopwatch([(None, "true {a}"), (None, "echo {a}{b}")], {"a": [1, 2], "b": ["x", "y"]}).names
    assert names == ["true 1", "true 2", "echo 1x", "echo 1y", "echo 2x", "echo 2y"]
