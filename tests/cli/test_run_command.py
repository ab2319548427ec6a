import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from runner.conftest import short_pauses  # noqa: F401

import surearm as sa


def script(surearm, *lines):
    surearm.write(*lines, name="bench.sh")
    return "sh bench.sh {arm} {index}"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


def scored(surearm, arm):
    tells = [event["data"] for event in surearm.json("export exp.db")["log"] if event["kind"] == "tell"]
    return sorted(data["groups"][0][2] for data in tells if data["groups"][0][0] == arm)


@pytest.mark.parametrize("jobs", [1, 4])
def test_each_index_is_run_once(surearm, jobs):
    surearm.init("--sequential --batch 4", budget=36)
    command = script(surearm, 'echo "$1 $2" >> calls', "echo starting", 'echo "score: $SUREARM_INDEX"')
    before = signal.getsignal(signal.SIGTERM)
    result = surearm.json(f"run exp.db --jobs {jobs} --command", command)
    assert surearm.json("run exp.db --command", command) == result
    wanted = [f"{arm} {index}" for arm, n in result["counts"].items() for index in range(n)]
    assert sorted(Path("calls").read_text().splitlines()) == sorted(wanted)
    assert result["spent"] == 36
    assert result["means"] == pytest.approx({arm: (n - 1) / 2 for arm, n in result["counts"].items()})
    assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.parametrize(
    ("failure", "reported"),
    [("echo 99; echo broke >&2; exit 3", "exited with 3 'broke'"), ("echo nan; exit", "no finite number")],
)
def test_a_failure_is_reported_and_never_scored(surearm, failure, reported):
    surearm.init("--rounds 1", arms="a", budget=4)
    result = surearm.json("run exp.db --command", script(surearm, f"if [ $2 = 1 ]; then {failure}; fi", "echo $2"))
    assert reported in " ".join(surearm.err.split())
    assert "of arm 'a' failed" in result["warnings"][0]
    assert scored(surearm, "a") == [0, 2, 3, 4]


def test_a_passing_failure_keeps_its_index(surearm):
    surearm.init("--rounds 1", arms="a", budget=3)
    surearm("run exp.db --command", script(surearm, "mkdir tried$2 && exit 1", "echo $2"))
    assert scored(surearm, "a") == [0, 1, 2]


@pytest.mark.parametrize("starter", ["", "timeout 600"])  # which makes a process group of its own
@pytest.mark.parametrize("ending", ["wait", "exit 1"])
def test_children_end_with_the_program(surearm, starter, ending):
    surearm.init("--rounds 1", arms="a", budget=1)
    child = f"{starter} sh -c 'echo $$ >> child; exec sleep 600' & until [ -s child ]; do :; done"
    command = script(surearm, f"if [ $2 = 0 ]; then echo 9; {child}; {ending}; fi", "echo $2")
    surearm("run exp.db --timeout 0.2 --command", command)
    assert ending != "wait" or "timed out after 0.2 s" in surearm.err
    assert scored(surearm, "a") == [1]
    wait_until(lambda: not any(map(alive, Path("child").read_text().split())))


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("", "cannot find"),
        ("no-such-program", "cannot find"),
        ("echo 'open", "cannot read"),
        ("echo 1 | cat", "without a shell"),
        ("false", "keeps failing"),
        ("sh -c 'echo {arm}'", "would obey"),
        (f"{sys.executable} -c 'print({{arm}})'", "would obey"),
    ],
)
def test_a_bad_command_records_nothing(surearm, command, reason):
    surearm.init(arms="a; touch x,b")
    assert reason in surearm.refused("run exp.db --command", command)
    assert [event for event in surearm.json("export exp.db")["log"] if event["kind"] != "round"] == []
    assert not os.path.exists("x")


def test_hostile_names_reach_the_program_as_one_word(surearm):
    names = ["<script>", "=1+1", "a; rm x", "[red]", "$x^$", "$(rm x)", "{index}", "it's *"]
    surearm.init("--rounds 1", arms=",".join(names), budget=len(names))
    Path("x").touch()
    surearm("run exp.db --command", script(surearm, """printf '%s\\n' "$1" >> names""", "echo $#"))
    assert sorted(Path("names").read_text().splitlines()) == sorted(names)
    assert set(surearm.json("status exp.db")["means"].values()) == {2}
    assert os.path.exists("x")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_resuming_neither_repeats_nor_skips(surearm, stop):
    """Number 2 hangs while later ones finish, so the stop leaves a gap."""
    surearm.init("--rounds 1", arms="a", budget=8)
    command = script(surearm, "if [ $2 = 2 ] && [ ! -e hung ]; then echo $$ > hung; exec sleep 600; fi", "echo $2")
    process = subprocess.Popen(
        [sys.executable, "-m", "surearm", "run", "exp.db", "--jobs", "2", "--command", command],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: os.path.exists("hung") and surearm.json("status exp.db")["spent"] == 7)
    process.send_signal(stop)
    error, hung = process.communicate(timeout=60)[1], Path("hung").read_text().strip()
    if stop == signal.SIGKILL:
        wait_until(lambda: not alive(hung))
    else:
        assert (process.returncode, alive(hung)) == (130, False)
        assert "run the same command to resume" in error
        assert "Traceback" not in error
    assert surearm.json("run exp.db --command", command)["done"]
    assert scored(surearm, "a") == list(range(8))


def test_items_reach_the_program(surearm):
    items = ["a; touch x", "{arm}", "it's", "7"]
    design = sa.Design(["a", "b"], 8, control="a", items=items, false_rate=None, guardrails=[sa.Guardrail("n", -1)])
    sa.Experiment.create("exp.db", design).close()
    surearm.write('echo "$1|$SUREARM_ITEM" >> calls', "echo value=${#1} n=$#", name="grade.sh")
    assert "would obey" in surearm.refused("run exp.db --command", "sh -c 'echo {item}'")
    assert "{item}" in surearm.refused("run exp.db --command", "sh grade.sh {index}")
    assert surearm.json("run exp.db --command", "sh grade.sh {item}")["means"] == {"a": 5, "b": 5}
    assert sorted(Path("calls").read_text().splitlines()) == sorted(2 * [f"{item}|{item}" for item in items])


def test_mixed_units_are_refused_across_a_resume(surearm):
    surearm.init("--rounds 1", arms="a", budget=4)
    surearm.write('[ "$1" = 0 ] && echo 830 ms || echo 1.2 s', name="mixed.sh")
    for _ in range(2):
        assert "after values in ms" in surearm.refused("run exp.db --command 'sh mixed.sh {index}'")
    assert surearm.json("status exp.db")["spent"] == 1
