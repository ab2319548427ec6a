"""A fork waits until no other thread is in the middle of a step, since the child has no such thread to finish it."""

import os
import threading
import weakref
from typing import Any, NoReturn

from surearm.errors import StorageError

_PATIENCE = 5.0  # seconds, since that thread may in turn be waiting for the fork


class Guarded:
    """Something that threads use in turn, under its `lock`. A copy has a lock of its own."""

    def __init__(self) -> None:
        self.lock: Any = threading.RLock()
        _guarded.add(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Guarded.__init__(self)
        vars(self).update(state)

    def before_fork(self) -> None:
        """Let go of whatever a child must not share."""


class _Lost:
    """In a child, the lock of a step that never ended."""

    def __enter__(self) -> NoReturn:
        raise StorageError(
            "This process was forked while another thread was in a long step of this experiment, so its copy cannot "
            "be used. Fork before starting threads, or use multiprocessing's 'spawn' or 'forkserver'."
        )

    def __exit__(self, *_: object) -> None:
        pass


_guarded: weakref.WeakSet[Guarded] = weakref.WeakSet()
_paused: dict[int, set[Guarded]] = {}  # by the thread that forks


def _before() -> None:
    paused = _paused[threading.get_ident()] = set()
    for each in sorted(_guarded.copy(), key=id):
        if each.lock.acquire(timeout=_PATIENCE):
            paused.add(each)
            each.before_fork()


def _after() -> None:
    for each in _paused.pop(threading.get_ident(), ()):
        each.lock.release()


def _in_child() -> None:
    for each in set(_guarded) - _paused.get(threading.get_ident(), set()):
        each.lock = _Lost()
        _guarded.discard(each)
    _after()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_in_child)
