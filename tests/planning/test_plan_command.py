import json
import shlex
import sys

import pytest

import surearm as sa
from surearm.cli import main

QUICK = " --sigma 1 --false-rate none --reps 300"


@pytest.fixture
def command(monkeypatch, capsys):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["surearm", "plan", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_command_gives_what_python_gives(command):
    code, out, _ = command("'1 of 4 arms is 0.5 better, the rest 0.1 worse' --json" + QUICK)
    found = json.loads(out)
    design = sa.Design(4, model=sa.Gaussian(sigma=1), false_rate=None)
    assert code == 0
    assert found["budget"] == sa.plan(design, [0.5, -0.1, -0.1, -0.1], reps=300).budget
    assert list(found["rules"]) == ["htg", "optimistic", "sh", "uniform"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("--means a=0.5,b=0 --budget 40", "At your budget of 40"),
        ("--means 'uniform(0.2,0.5)' --arms 3 --control old --baseline 0", "The control's mean is 0."),
        ("--effect 0.5 --arms a,b,c", "Easy scenario"),
        ("--arms 3 --budget 300", "needs an effect of"),
        ("--effect 0.5 --budget 300", "can afford"),
        ("--effect 0.5 --arms pilot.txt --sequential --success 80%", "With 3 arms"),
        ("--means 0,-1", "No arm beats the target"),
        ("--pilot pilot.csv --arm name", "pilot of 4 observations"),
        ("--replay pilot.csv --arm name --target 2", "resampled: 1 of them"),
        ("--effect 0.5 --arms 2 --daily 10 --days 3", "In your 3 days"),
        ("--arms 2 --daily 100 --days 3", "a budget of 300"),
        ("--means a=1,b=0 --costs a=0.01 --budget 2.5", "At your budget of 2.5"),
        ("--effect 0.1 --arms 2 --control 0 --items 50 --correlation 0.5", "The test set is too small"),
        ("--replay pilot.csv --arm name --item case --control b", "all of its 2 items"),
        ("--means 1,1 --guardrail 'ms<9' --guardrail-means ms=10,12 --guardrail-noise ms=1", "keeps to the guardrails"),
    ],
)
def test_questions(command, line, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pilot.csv").write_text("name,case,value\na,x,4\na,y,5\nb,x,0\nb,y,2\n")
    (tmp_path / "pilot.txt").write_text("robot arm\nleg\nfoot\n")
    code, out, _ = command(line + QUICK + " --rules uniform")
    assert code == 0
    assert said in " ".join(out.split())


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("", "give one of"),
        ("--effect 1 --means 1,0", "give one of"),
        ("--effect 1", "--arms"),
        ("--effect 1 --arms 0", "at least 1"),
        ("--means 1,0 --arms 3", "2 arms"),
        ("--means 1,0 --find effect --budget 9", "takes a scenario"),
        ("--effect 1 --find arms", "depends on the budget"),
        ("--effect 1 --arms 3 --value y", "--pilot"),
        ("--means 1,0 --control old", "the control must be one of the arms"),
        ("--means 1,0 -o plan.pdf", ".html"),
        ("--pilot missing.csv", "missing.csv"),
        ("--pilot missing.csv --item case", "--items"),
        ("--effect 1 --arms 2 --daily 10 --days 3 --budget 50", "leave --budget out"),
        ("--effect 1 --arms 2 --guardrail-means ms=1", "add --guardrail"),
    ],
)
def test_bad_input(command, line, said):
    code, out, err = command(line)
    assert (code, out) == (2, "")
    assert said in err
