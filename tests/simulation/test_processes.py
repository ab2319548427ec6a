"""What only a process of its own can show: the compile cache, and Ctrl-C."""

import os
import signal
import subprocess
import sys
import time

import pytest

ONE_PART = """
from surearm.models.base import _no_pool
from surearm.rules.steps import by_score
from surearm.simulation import compiler
compiler.address(by_score, "index")
compiler.address(_no_pool, "pool")
print(sum(part.cache_hits for part in compiler._compiled.values()))
"""
LONG = """
import signal
import surearm as sa
signal.signal(signal.SIGINT, signal.default_int_handler)
design = sa.Design(3, 10**12, model=sa.Gaussian(1), false_rate=None)
values = {arm: [-1 + i / 20 for i in range(41)] for arm in design.arms}
for work in (
    lambda design: sa.simulate(design, [0, 0, 0], 100, skip=False),
    lambda design: sa.simulate(design, [0, 0, 0], 10**4 if design.budget < 100 else 10**7),
    lambda design: sa.compare(design, [0, 0, 0], "htg", 10**4 if design.budget < 100 else 10**6),
    lambda design: sa.replay(design, values, 10**4),
):
    work(design.replace(budget=30))
    try:
        print("started", flush=True)
        work(design)
    except KeyboardInterrupt:
        print("stopped", flush=True)
"""


def compile_with(cache):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
    done = subprocess.run([sys.executable, "-c", ONE_PART], env=environment, capture_output=True, text=True, check=True)
    return int(done.stdout), done.stderr


@pytest.mark.slow
def test_compiling_is_announced_once_and_reused_by_the_next_process(tmp_path):
    hits, said = compile_with(tmp_path)
    assert (hits, said.count("compiling"), said.count("only the first time")) == (0, 1, 1)
    assert compile_with(tmp_path) == (2, "")


@pytest.mark.slow
def test_a_damaged_cache_is_replaced(tmp_path):
    compile_with(tmp_path)
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:-9])
    assert [compile_with(tmp_path)[0] for _ in range(2)] == [0, 2]


def test_without_a_writable_cache_it_compiles_and_says_so(tmp_path):
    (tmp_path / "file").touch()
    hits, said = compile_with(tmp_path / "file" / "cache")
    assert (hits, said.count("every time, unless NUMBA_CACHE_DIR")) == (0, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.slow
def test_ctrl_c_stops_long_work_promptly():
    with subprocess.Popen([sys.executable, "-c", LONG], stdout=subprocess.PIPE, text=True) as process:
        try:
            for _ in range(4):
                assert process.stdout.readline() == "started\n"
                time.sleep(0.2)
                process.send_signal(signal.SIGINT)
                sent = time.monotonic()
                assert process.stdout.readline() == "stopped\n"
                assert time.monotonic() - sent < 2
            assert process.wait(20) == 0
        finally:
            process.kill()
