"""A sampler that runs a program for each observation, without a shell."""

import contextlib
import itertools
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from typing import IO, Any

from surearm.display import paragraph
from surearm.errors import InputError, MeasurementError
from surearm.limits import MAX_VALUE

_LABELLED = re.compile(
    r"(?:[^:=]*[^\d:=][:=]|[^:=]*[^\W\d]\w*[:=])?\s*([-+]?[\d.]+(?:e[-+]?\d+)?)(?: ?[^\W\d]+)?", re.I
)
_INTERPRETER = re.compile(r"(?:(?:ba|da|z|k|fi)?sh|python[\d.]*|perl|ruby|node|Rscript)")
_TAIL = 65_536  # bytes of output that are read


class Program:
    """`{arm}` and `{index}` in the command are replaced inside each word, so a name never becomes syntax."""

    def __init__(self, command: str, arms: Sequence[str], timeout: float, pattern: str | None, binary: bool) -> None:
        try:
            self.words = shlex.split(command)
            self.pattern = None if pattern is None else re.compile(pattern)
        except (ValueError, re.error) as error:
            raise InputError(f"cannot read the command or its pattern: {error}") from None
        if not self.words or ("{" not in self.words[0] and not shutil.which(self.words[0])):
            raise InputError(f"cannot find a program to run in {command!r}")
        if operators := {"|", "&&", "||", ">", ">>", "<", "2>&1"}.intersection(self.words):
            raise InputError(f"the command is run without a shell, so {min(operators)} would do nothing; use a script")
        if _arm_is_code(self.words) and any(not re.fullmatch(r"[\w@%+=:,./-]+", arm) for arm in arms):
            raise InputError(
                "an interpreter would obey characters in these arm names; pass {arm} as a word of its own, or read "
                "the variable SUREARM_ARM"
            )
        self.timeout, self.binary = timeout, binary
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_running": set()}

    def __call__(self, arm: str, n: int, start: int) -> float:
        """Measure once, with a second try if the first fails."""
        try:
            return self._measure(arm, start)
        except MeasurementError as error:
            if self._stopped:
                raise
            print(paragraph(f"Failed, trying again: arm '{arm}', number {start}: {error}"), file=sys.stderr)
            return self._measure(arm, start)

    def stop(self) -> None:
        """End the programs that are still running."""
        self._stopped = True
        for process in list(self._running):
            _kill(process)

    def _measure(self, arm: str, index: int) -> float:
        fields = {"{arm}": arm, "{index}": str(index)}
        words = [re.sub(r"\{arm\}|\{index\}", lambda match: fields[match[0]], word) for word in self.words]
        environment = {**os.environ, "SUREARM_ARM": arm, "SUREARM_INDEX": str(index)}
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            try:
                process = subprocess.Popen(
                    words, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=environment, start_new_session=True
                )
            except (OSError, ValueError) as error:
                raise MeasurementError(f"the program did not start: {error}") from None
            self._running.add(process)
            timer = threading.Timer(0 if self._stopped else self.timeout, _kill, [process])
            timer.daemon, began = True, time.monotonic()
            timer.start()
            process.wait()
            timer.cancel()
            self._running.discard(process)
            if process.returncode and time.monotonic() - began >= self.timeout:
                raise MeasurementError(f"the program timed out after {self.timeout:g} s")
            if process.returncode:
                raise MeasurementError(f"the program exited with {process.returncode} {_last_line(_tail(err))[:200]!r}")
            return self._number(_tail(out))

    def _number(self, output: str) -> float:
        line = _last_line(output)
        matches = list(self.pattern.finditer(output)) if self.pattern else [_LABELLED.fullmatch(line[:300])]
        value = math.nan
        if matches and (match := matches[-1]):
            with contextlib.suppress(ValueError, TypeError):
                value = float(match[1 if match.re.groups else 0])
        if not abs(value) <= MAX_VALUE:
            raise MeasurementError(f"no finite number in its output, which ends {line[:200]!r} (see --pattern)")
        if self.binary and value not in (0, 1):
            raise MeasurementError(f"it printed {value:g}, and the Bernoulli model needs 0 or 1")
        return value


def _arm_is_code(words: list[str]) -> bool:
    """Whether `{arm}` stands in a script that is given on the command line, or in what ssh hands to a shell."""
    programs = [os.path.basename(word) for word in words]
    if programs[0] == "ssh":
        return any("{arm}" in word for word in words)
    scripts = [word for flag, word in itertools.pairwise(words) if re.fullmatch(r"-\w*[ce]", flag)]
    return any(map(_INTERPRETER.fullmatch, programs)) and any("{arm}" in script for script in scripts)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With its children, where the system can."""
    with contextlib.suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
    return file.read().decode(errors="replace")


def _last_line(output: str) -> str:
    return (output.strip().splitlines() or [""])[-1].strip()
