"""Kernels: plain functions that live experiments interpret and the simulator compiles.

So each is written once, and a live command never waits for Numba. A kernel keeps to numbers, `math`, the fields of the
records in `state`, and other kernels. It allocates nothing, never divides by zero, and uses no negative index.
"""

import dataclasses
import functools
import importlib
import operator
import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import Any

from surearm.errors import InputError
from surearm.stats.moments import merge_moments

MEMORY_WORDS = 12
KERNELS: list[Callable[..., Any]] = [merge_moments]
DECLARED: dict[Callable[..., Any], type] = {}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Let compiled code call this function."""
    KERNELS.append(function)
    return function


# Calls a rule's, model's or source's function. Compiled code holds its address, so each compiles on its own.
invoke: Callable[..., Any] = operator.call


def declare[State](state: type[State]) -> Callable[[Any], State]:
    """Give a rule or a model state of its own: a dataclass of numbers that all start at 0.

    Returns the kernel that finds that state in a rule's `run`, or in a model's `claim`.
    """
    fields = dataclasses.fields(state) if dataclasses.is_dataclass(state) else ()
    numbers = (int, float, bool, "int", "float", "bool")
    if not 0 < len(fields) <= MEMORY_WORDS or any(field.default != 0 or field.type not in numbers for field in fields):
        raise InputError(f"state is a dataclass of 1 to {MEMORY_WORDS} ints, floats or bools whose defaults are 0")

    def state_of(owner: Any) -> State:
        if type(owner.memory) is not state:
            owner.memory = state(*owner.memory)  # nothing yet, or the values that were saved
        return owner.memory

    DECLARED[state_of] = state
    return state_of


@functools.cache
def import_all(package: str) -> tuple[ModuleType, ...]:
    """Find the files of a package, so that no list of rules or models is kept by hand."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return tuple(importlib.import_module(f"{package}.{module.name}") for module in found)
