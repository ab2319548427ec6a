"""Command lines with fields such as {arm}, and starting them without a shell."""

import ntpath
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping
from typing import IO

from surearm.errors import InputError, MeasurementError
from surearm.runner.sessions import Session, start_guard

_WINDOWS = os.name == "nt"
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_OPERATOR = re.compile(r"(?<!\S)(?:\|\|?|&&|[\d&]?>[>&]?|<(?!\S*>))")
_FIELD = re.compile(r"\{(\w+)\}")
_PLAIN = r"\w@+=:,./\-"
_JOINS_WORDS = re.compile(r"ssh|powershell|pwsh|cmd|.*\.(?:bat|cmd)")  # for these, all that follows is one argument
_TAIL = 65_536  # bytes of output that are read

_running: dict[Session, str] = {}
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
        """A field inside an argument that is more than a word or a path may stand in code, and takes plain values."""
        mark = f"{{{field}}}"
        word, name = (rf"[{_PLAIN}\\~]*", rf"[{_PLAIN}]*") if _WINDOWS else (rf"[{_PLAIN}%~]*", rf"[{_PLAIN}%]*")
        odd = next((value for value in values if not re.fullmatch(name, value)), None)
        if odd and any(mark in each and not re.fullmatch(word, _FIELD.sub("", each)) for each in self._arguments()):
            raise InputError(
                f"{mark} stands inside text that may be code, and a program that runs it would obey characters "
                f"in {odd!r}; pass {mark} as an argument of its own{advice}"
            )

    def _arguments(self) -> list[str]:
        """The words as the program gets them."""
        words = [shutil.which(self.words[0]) or self.words[0], *self.words[1:]]  # on Windows, npm is npm.cmd
        for i, word in enumerate(words):
            if _JOINS_WORDS.fullmatch(ntpath.basename(word).lower().removesuffix(".exe")):
                return [*self.words[:i], " ".join(self.words[i:])]
        return self.words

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
    """Run a program, and return the seconds that it took. Its children end with it. `stop(group)` ends it early."""
    start_guard()
    session, late = None, threading.Event()

    def expire() -> None:
        late.set()
        if session is not None:
            session.kill()

    timer = threading.Timer(timeout, expire)
    timer.daemon = True
    with tempfile.TemporaryFile() as errors, open(os.devnull, "rb") as nothing:
        try:
            timer.start()
            began = time.perf_counter()
            process = subprocess.Popen(
                words, stdin=nothing, stdout=output, stderr=errors, env=environment, start_new_session=True
            )
            with Session(process) as session:
                _running[session] = group
                if group in _stopped or late.is_set():
                    session.kill()
                process.wait()
                seconds = time.perf_counter() - began
        except (OSError, ValueError) as error:
            raise MeasurementError(f"the program did not start: {error}") from None
        finally:
            timer.cancel()
            if session is not None:
                _running.pop(session, None)
        if process.returncode and late.is_set():
            raise MeasurementError(f"the program timed out after {timeout:g} s")
        if process.returncode:
            said = last_line(tail(errors))[:200]
            raise MeasurementError(f"the program exited with {process.returncode}" + (f" {said!r}" if said else ""))
    return seconds


def stop(group: str) -> None:
    """End a group's programs that run in this process, and any that would start later."""
    _stopped.add(group)
    for session, its_group in list(_running.items()):
        if its_group == group:
            session.kill()


def tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
    return file.read().decode(errors="replace")


def last_line(output: str) -> str:
    return (output.strip().splitlines() or [""])[-1].strip()
