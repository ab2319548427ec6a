"""Notices calls that drew the same random numbers, as they do where each process has a copy of one generator."""

import hashlib
import inspect
import pickle
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from surearm.checks import global_value

_watched: set[int] = set()
_lock = threading.Lock()


@contextmanager
def watching(task: Callable[[], Any]) -> Iterator[list[bytes]]:
    """Yield a list that ends up with a mark for each generator that the task drew from. Equal marks mean equal draws.

    A generator that is already watched is shared with another thread, and so no copy.
    """
    with _lock:
        fresh = {id(each): each for each in _generators(task) if id(each) not in _watched}
        _watched.update(fresh)
    marks: list[bytes] = []
    before = list(map(_state, fresh.values()))
    try:
        yield marks
    finally:
        after = map(_state, fresh.values())
        marks += [hashlib.sha256(old + new).digest() for old, new in zip(before, after, strict=True) if old != new]
        with _lock:
            _watched.difference_update(fresh)


def _generators(function: Any) -> list[Any]:
    """NumPy's global one, and those that the function names, or holds as an argument or an attribute."""
    held = []
    while isinstance(function, partial):
        held += [*function.args, *function.keywords.values()]
        function = function.func
    held += getattr(getattr(function, "__self__", function), "__dict__", {}).values()
    with suppress(TypeError, ValueError):
        names = inspect.getclosurevars(function)
        held += [*names.nonlocals.values(), *(function.__defaults__ or ())]
        held += [global_value(function.__globals__, name) for name in names.globals]
    kinds = (np.random.Generator, np.random.RandomState)
    return [np.random, *(each for each in held if isinstance(each, kinds) or type(each) is random.Random)]


def _state(generator: Any) -> bytes:
    return pickle.dumps(np.random.get_state(legacy=False) if generator is np.random else generator)
