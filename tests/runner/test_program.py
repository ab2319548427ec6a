import pytest

import surearm as sa
from surearm.runner import commands
from surearm.runner.commands import Command
from surearm.runner.program import Program, Reader


def reader(pattern=None, **options):
    return Reader(sa.Design(2, 10, **options), pattern)


@pytest.mark.parametrize(
    ("output", "pattern", "value"),
    [
        ("1\n-2.5e1\n\n", None, -25),
        ("p95 = 12.5 ms", None, 12.5),
        ("1,234", None, 1234),
        ("result: PASS", None, 1),
        ("size=3 value=4 note=fine", None, 4),
        ('log\n{"value": 2.5, "n": 7}', None, 2.5),
        ("took 7 s, score 0.25, bye", r"score ([\d.]+)", 0.25),
        ("bench: 5,122 ns/iter (+/- 87)", r"([\d,]+) ns/iter", 5122),
        ("3,456,7", r"^\d+,(\d+),", 456),
        ("cpu 85%", r"([\d.]+)%", 85),
        *((output, None, None) for output in ("12:30", "3 of 4", "1e999", "")),
    ],
)
def test_reading_the_number(output, pattern, value):
    if value is None:
        with pytest.raises(sa.MeasurementError, match="no finite number"):
            reader(pattern)(output)
    else:
        assert reader(pattern)(output) == value


@pytest.mark.parametrize(
    ("output", "pattern"),
    [
        ("bench: 5,122 ns/iter", r"([\d.]+) ns/iter"),
        ("bench: 5,122 ns/iter", r"bench: ([\d.]+)"),
        ("took 1.25 s", r"(\d+) s"),
        ("took 1.25 s", r"took (\d+)"),
        ("took 125 s", r".*(\d+) s"),
        ("loss 1e-5", r"loss ([\d.]+)"),
        ("gain -5", r"([\d.]+)$"),
    ],
)
def test_a_part_of_a_number_is_refused(output, pattern):
    with pytest.raises(sa.InputError, match="only part of a number"):
        reader(pattern)(output)


@pytest.mark.parametrize("pattern", [None, r"time: ([\d.]+)"])
def test_mixed_units_stop_the_run(pattern):
    read = reader(pattern)
    assert [read("time: 830 ms"), read("time: 840 msec")] == [830, 840]
    with pytest.raises(sa.InputError, match="--unit"):
        read("time: 1.23 s")


def test_failed_is_no_zero_where_less_is_better():
    with pytest.raises(sa.MeasurementError):
        reader(direction="below")("status: failed")


def test_windows_paths_keep_their_backslashes(monkeypatch):
    monkeypatch.setattr(commands, "_WINDOWS", True)
    words = Command(r'echo scripts\bench.py "C:\Program Files\x" \\host\share #1').words
    assert words == ["echo", r"scripts\bench.py", r"C:\Program Files\x", r"\\host\share", "#1"]


@pytest.mark.parametrize(
    ("command", "value", "refused"),
    [
        (r"C:\Python\PYTHON.EXE -c print({arm})", "a b", True),
        ("py -3 -cprint({arm})", "a b", True),
        ("env A=1 bash -ec 'run {arm}'", "a;b", True),
        ("sh -c -- 'run {arm}'", "a;b", True),
        ("node -p f({arm})", "a;b", True),
        ("awk 'BEGIN { print {arm} }'", "f(1)", True),
        ("sqlite3 x.db 'select {arm}'", "1; drop table t", True),
        ("cmd /c bench {arm}", "a&b", True),
        ("cmd.exe /C bench {arm}", "%PATH%", True),
        (r"scripts\bench.BAT {arm}", "a&b", True),
        ("npm run {arm}", "a&b", True),
        ("powershell -Command bench {arm}", "a;b", True),
        ("timeout 5 ssh host bench {arm}", "a;b", True),
        ("cmd /c bench {arm}", "threads=4", False),
        ("python.exe bench.py {arm}", "a&b", False),
        ("""sh -c 'bench "$1"' sh {arm}""", "a;b", False),
        ("gzip -c {arm}", "a b", False),
        (r"grade --prompt=prompts\{arm}.txt", "it's new", False),
        ("node -p f({arm})", "1.5", False),
    ],
)
def test_a_value_is_never_code(monkeypatch, command, value, refused):
    monkeypatch.setattr(commands, "_WINDOWS", True)
    monkeypatch.setattr(commands.shutil, "which", lambda name: "npm.CMD" if name == "npm" else name)
    if refused:
        with pytest.raises(sa.InputError, match="would obey"):
            Command(command).check("arm", [value])
    else:
        Command(command).check("arm", [value])
        assert Command(command).filled({"arm": value})[-1] == Command(command).words[-1].replace("{arm}", value)


def test_the_name_of_an_arm_that_joins_is_no_code_either():
    program = Program("sh -c 'echo {arm}'", sa.Design(["a", "b"], 10), 60)
    with pytest.raises(sa.InputError, match="would obey"):
        program.measure("c; echo 1", 1, 0)


def test_only_unquoted_operators_are_refused():
    assert Command("""echo '|' "a > b" x=a|b""").words == ["echo", "|", "a > b", "x=a|b"]
    for line in ("echo a >/dev/null", "echo a 2>&1", "echo a && echo b", "cat < file"):
        with pytest.raises(sa.InputError, match="without a shell"):
            Command(line)


@pytest.mark.parametrize(
    ("output", "pattern", "value"),
    [
        ("time: 1.23 s", None, 1230),
        ("time: 1.23 s", r"time: ([\d.]+)", 1230),
        ("bench: 5,122 ns/iter (+/- 87)", r"([\d,]+) ns/iter", 0.005122),
        ("elapsed=1:02.5", None, 62_500),
        ("12", None, 12),
    ],
)
def test_units_are_converted(output, pattern, value):
    read = reader(pattern, metric=sa.Metric("time", unit="ms"))
    assert read(output) == pytest.approx(value)
    with pytest.raises(sa.InputError, match="cannot be converted"):
        reader(metric=sa.Metric("time", unit="ms"))("12 MB")


@pytest.mark.parametrize(
    ("output", "pattern"),
    [
        ('warming up\n{"ok": true, "time": "1.5 s", "answer": "x"}', None),
        ('warming up\n{\n  "ok": 1,\n  "time": 1500\n}\n', None),
        ("ok=0\nok=pass time=1.5 s\ndone", None),
        ("ok=1,time=1,500", None),
        ("time = 1500ms\nok = 1", None),
        ("1 in 1.5 s", r"(?P<ok>\d) in (?P<time>[\d.]+)"),
    ],
)
def test_several_columns(output, pattern):
    guardrail = sa.Guardrail(sa.Metric("time", unit="ms"), 2000, "below")
    read = reader(pattern, metric="ok", model=sa.Bernoulli(), target=0.5, guardrails=[guardrail])
    assert read(output) == {"ok": 1, "time": 1500}
    with pytest.raises(sa.MeasurementError, match="no finite number for"):
        read("ok=1")
