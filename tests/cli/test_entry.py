"""What every command shares: Ctrl-C, errors, the version, and streams that are not terminals."""

import io
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from surearm.cli.output import write
from surearm.progress import progress

INTERRUPTED = """
import ctypes, os, signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)

def press():
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.001)

def disguised():
    try:
        press()
    except BaseException as error:
        raise RuntimeError from error

class Finalized:
    def __del__(self):
        press()

class ForgivingImport:
    def find_spec(self, name, *_):
        if name == "typer":
            try:
                press()
            except BaseException:
                pass

def command():
    {during}
    time.sleep(20)
    print("went on")

{before}
from surearm.__main__ import main
main()
"""
REPLACED = "import surearm.cli; surearm.cli.main = command"


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize(
    ("before", "during"),
    [
        ("sys.meta_path.insert(0, ForgivingImport()); sys.argv += ['bounds', '--means', '1']", "pass"),
        (REPLACED, "ctypes.CFUNCTYPE(None)(press)()"),
        (REPLACED, "Finalized()"),
        (REPLACED, "disguised()"),
    ],
    ids=["import", "callback", "finalizer", "disguised"],
)
def test_ctrl_c_stops_a_command_in_silence_wherever_it_falls(before, during):
    done = subprocess.run([sys.executable, "-c", INTERRUPTED.format(before=before, during=during)], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (130, b"", b"")


def test_data_that_ends_early_is_named(surearm, monkeypatch):
    def cut_short(*_, **__):
        raise EOFError("Ran out of input")

    monkeypatch.setattr("surearm.theory.bounds", cut_short)
    assert surearm.refused("bounds --means 1") == "Error: a file ended too early: Ran out of input"


def test_version(surearm):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert surearm("--version") == f"surearm {project['version']}"


def test_csv_on_a_windows_pipe_is_what_a_file_would_hold(monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", errors="backslashreplace", newline="\r\n")
    monkeypatch.setattr(sys, "stdout", pipe)
    write("-", "arm,count\r\n猫 é,3\r\n")
    assert pipe.buffer.getvalue() == "arm,count\r\n猫 é,3\r\n".encode()


@pytest.mark.parametrize("terminal", [True, False])
def test_only_a_terminal_gets_a_progress_bar(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr("surearm.progress._DELAY_SECONDS", 0)
    with progress("Working", 2) as advance:
        advance(1)
    assert ("Working" in stream.getvalue()) == terminal


@pytest.mark.parametrize("line", ["--help", "plan --help"])
def test_help_loads_no_heavy_library(line):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from surearm.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, *line.split()], capture_output=True, text=True, check=True)
    heavy = {"numpy", "numba", "scipy", "pandas", "pyarrow", "sqlalchemy", "matplotlib", "jinja2", "distributed"}
    assert not heavy & set(done.stdout.splitlines()[-1].split())


@pytest.mark.parametrize(
    ("missing", "call", "advice"),
    [
        ("distributed", "from surearm.cli.options import cluster; cluster('nowhere').__enter__()", "'dask' extra"),
        ("pandas", "import surearm as sa; sa.Experiment(sa.Design(2, 9)).result().to_frame()", "pip install pandas"),
    ],
)
def test_an_extra_that_is_not_installed_is_named(missing, call, advice):
    script = f"import sys; sys.modules[{missing!r}] = None; {call}"
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.splitlines()[-1]
    assert "InputError" in error
    assert advice in error
