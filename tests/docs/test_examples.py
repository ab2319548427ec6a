"""Runs each page's `pycon` and `sh` blocks, in order, in an empty folder. All but the guides need `-m slow`."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(pycon|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    pytest.param(page, id=page.name, marks=[] if page.parent.name == "guides" else pytest.mark.slow)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if BLOCK.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.slow
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    text, names = page.read_text(), {}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for block in BLOCK.finditer(text):
        if block[1] == "sh":
            done = subprocess.run(["bash", "-eo", "pipefail", "-c", block[2]], capture_output=True, text=True)
            assert done.returncode == 0, block[2] + done.stderr
        else:
            line = text.count("\n", 0, block.start(2))
            test = doctest.DocTestParser().get_doctest(block[2], {}, page.name, str(page), line)
            test.globs = names
            assert runner.run(test, clear_globs=False).failed == 0


def test_the_first_example_reaches_a_verdict():
    done = subprocess.run([sys.executable, ROOT / "examples/first_verdict.py"], capture_output=True, text=True)
    assert "Certified: arm 'candidate-" in done.stdout, done.stderr
