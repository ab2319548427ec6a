"""Ending all that a program started. Each program leads a session, which only a daemon leaves.

Run as a script, this is the guard that ends the sessions of a process that was killed.
"""

import glob
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
lazy import ctypes

_SET_CHILD_SUBREAPER = 36

_guards: list[subprocess.Popen[bytes]] = []
_starting = threading.Lock()


class Session:
    """A program, and whatever it starts. Leaving the `with` block ends them all."""

    def __init__(self, program: subprocess.Popen[bytes]) -> None:
        self._program = program

    def __enter__(self) -> Session:
        _tell_guard(self._program.pid)
        return self

    def kill(self) -> None:
        if self._program.returncode is None:
            _kill(self._program.pid)

    def __exit__(self, *error: object) -> None:
        self.kill()
        self._program.wait()
        if sys.platform != "win32":
            _reap(_kill(self._program.pid))
        _tell_guard(-self._program.pid)


def start_guard() -> None:
    """Once. It has a session of its own, so that a signal to our whole group spares it."""
    with _starting:
        if not _guards:
            words, quiet = [sys.executable, "-I", "-S", __file__], subprocess.DEVNULL
            _guards.append(
                subprocess.Popen(words, 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
            )


@contextmanager
def adopting_orphans() -> Iterator[None]:
    """On Linux, become the parent of processes that lose theirs, so that their CPU time is added to our children's."""
    if sys.platform != "linux":
        yield
        return
    prctl = ctypes.CDLL(None).prctl
    prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    try:
        yield
    finally:
        prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))


def _tell_guard(session: int) -> None:
    """A negative number withdraws the session."""
    if pipe := _guards[0].stdin:
        with suppress(OSError):
            pipe.write(b"%d\n" % session)


def _kill(session: int) -> set[int]:
    """Return who was in the session. Without /proc, only its first process group can be found."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(session, signal.SIGTERM)
        else:
            os.killpg(session, signal.SIGKILL)
    killed: set[int] = set()
    while found := set(_members(session)) - killed:  # one may have forked meanwhile
        for pid in found:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        killed |= found
    return killed


def _members(session: int) -> Iterator[int]:
    for pid in map(int, glob.glob("[0-9]*", root_dir="/proc")):
        with suppress(OSError):
            if os.getsid(pid) == session:
                yield pid


def _reap(pids: set[int]) -> None:
    """Wait for those that we have adopted. The end of each may hand us its children."""
    while ours := {pid for pid in pids if _waited(pid)}:
        pids -= ours


def _waited(pid: int) -> bool:
    with suppress(ChildProcessError):
        return bool(os.waitpid(pid, 0))
    return False


def _guard() -> None:
    sessions = set()
    for session in map(int, sys.stdin):  # which ends with the process that started us
        if session > 0:
            sessions.add(session)
        else:
            sessions.discard(-session)
    for session in sessions:
        _kill(session)


if __name__ == "__main__":
    _guard()
