"""Command lines with fields such as {arm}, and starting them without a shell."""

import contextlib
import ntpath
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping
from typing import IO

from surearm.errors import InputError, MeasurementError

_WINDOWS = os.name == "nt"
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_OPERATOR = re.compile(r"(?<!\S)(?:\|\|?|&&|[\d&]?>[>&]?|<(?!\S*>))")
_FIELD = re.compile(r"\{(\w+)\}")
_INTERPRETER = re.compile(r"(?:ba|da|a|z|k|c|tc|fi)?sh|(?:python|pypy)[\d.]*w?|pyw?|perl|ruby|node|rscript")
_SCRIPT_FLAG = re.compile(r"-[a-zA-Z]*?[ceE]|--(?:eval|command)=?")
_HANDS_ON = re.compile(r"ssh|powershell|pwsh")  # these join their words into one line for a shell
_BATCH = re.compile(r"cmd|.*\.(?:bat|cmd)")
_TAIL = 65_536  # bytes of output that are read

_running: dict[subprocess.Popen[bytes], str] = {}
_stopped: set[str] = set()


class Command:
    """A field is replaced inside its word, so a value never becomes syntax."""

    def __init__(self, text: str) -> None:
        lexer = shlex.shlex(text, posix=True)
        lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", "" if _WINDOWS else "\\"
        try:
            self.text, self.words = text, list(lexer)
        except ValueError as error:
            raise InputError(f"cannot read the command {text!r}: {error}") from None
        if not self.words or ("{" not in self.words[0] and not shutil.which(self.words[0])):
            raise InputError(f"cannot find a program to run in {text!r}")
        if operator := _OPERATOR.search(_QUOTED.sub("_", text)):
            raise InputError(
                f"{text!r} is run without a shell, so {operator[0]} would do nothing; use a script, or sh -c '...'"
            )
        self.fields = set(_FIELD.findall(text))

    def check(self, field: str, values: Iterable[str], advice: str = "") -> None:
        """Refuse values that an interpreter would obey, if the field stands where one reads."""
        mark = f"{{{field}}}"
        found = shutil.which(self.words[0]) or self.words[0]  # on Windows, npm is npm.cmd
        names = [ntpath.basename(word).lower().removesuffix(".exe") for word in (found, *self.words[1:])]
        code, interpreted, plain = [], False, r"[\w@%+=:,./-]+"
        for i, (word, name) in enumerate(zip(self.words, names, strict=True)):
            if _HANDS_ON.fullmatch(name) or _BATCH.fullmatch(name):
                code += self.words[i + 1 :]
                plain = plain.replace("%", "") if _BATCH.fullmatch(name) else plain
            elif interpreted and (flag := _SCRIPT_FLAG.match(word)):
                code += [word[flag.end() :], *self.words[i + 1 : i + 2]]
            interpreted |= bool(_INTERPRETER.fullmatch(name))
        if any(mark in word for word in code):
            for value in values:
                if value and not re.fullmatch(plain, value):
                    raise InputError(
                        f"an interpreter would obey characters in {value!r}, where {mark} stands; pass it to a script "
                        f"as a word of its own{advice}"
                    )

    def filled(self, values: Mapping[str, str]) -> list[str]:
        """The words. One that an empty value leaves empty is dropped."""
        return [done for word in self.words if (done := fill(word, values)) or not word]


def fill(text: str, values: Mapping[str, str]) -> str:
    return _FIELD.sub(lambda match: values.get(match[1], match[0]), text)


def execute(
    words: list[str],
    timeout: float,
    *,
    output: IO[bytes] | int = subprocess.DEVNULL,
    environment: Mapping[str, str] | None = None,
    group: str = "",
) -> float:
    """Run a program, and return the seconds that it took. `stop(group)` ends it from another thread."""
    process, late = None, threading.Event()

    def expire() -> None:
        late.set()
        if process is not None:
            _kill(process)

    timer = threading.Timer(timeout, expire)
    timer.daemon = True
    with tempfile.TemporaryFile() as errors, open(os.devnull, "rb") as nothing:
        try:
            timer.start()
            began = time.perf_counter()
            process = subprocess.Popen(
                words, stdin=nothing, stdout=output, stderr=errors, env=environment, start_new_session=True
            )
            _running[process] = group
            if group in _stopped or late.is_set():
                _kill(process)
            process.wait()
            seconds = time.perf_counter() - began
        except (OSError, ValueError) as error:
            raise MeasurementError(f"the program did not start: {error}") from None
        finally:
            timer.cancel()
            if process is not None:
                _kill(process)
                _running.pop(process, None)
        if process.returncode and late.is_set():
            raise MeasurementError(f"the program timed out after {timeout:g} s")
        if process.returncode:
            said = last_line(tail(errors))[:200]
            raise MeasurementError(f"the program exited with {process.returncode}" + (f" {said!r}" if said else ""))
    return seconds


def stop(group: str) -> None:
    """End a group's programs that run in this process, and any that would start later."""
    _stopped.add(group)
    for process, its_group in list(_running.items()):
        if its_group == group:
            _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """End a program that still runs; with its children, where the system can."""
    if process.returncode is None:
        with contextlib.suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()


def tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
    return file.read().decode(errors="replace")


def last_line(output: str) -> str:
    return (output.strip().splitlines() or [""])[-1].strip()
