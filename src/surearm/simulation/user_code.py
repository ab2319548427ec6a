"""A user's own functions, made fit to compile.

They are known by what they are made of, not by identity: a notebook changes the constants that a function reads, and a
cluster unpickles a new copy of it for every chunk.
"""

import math
import sys
from collections.abc import Callable, Hashable
from types import CellType, CodeType, FunctionType
from typing import Any

import numba
import numpy as np

from surearm.checks import global_value
from surearm.core.state import Arm, Arms, Part, Run
from surearm.errors import InputError

ALLOWED = "It must be a plain function that uses numbers, math, the fields of run and arm, and other such functions."
_LIBRARIES = {*sys.stdlib_module_names, "surearm", "numba", "numpy", "scipy"} - {"builtins", "__main__"}
_CHECKED = {"boundscheck": True, "error_model": "python", "_nrt": False}  # raise where the interpreter would


def _package(function: object) -> str:
    return str(getattr(function, "__module__", None)).partition(".")[0]


def is_built_in(function: Part) -> bool:
    return _package(function) == "surearm"


def _users_function(value: Any) -> FunctionType | None:
    plain = value.py_func if numba.extending.is_jitted(value) else value
    return plain if isinstance(plain, FunctionType) and _package(plain) not in _LIBRARIES else None


def _names(code: CodeType) -> list[str]:
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant))
    return [*code.co_names, *inner]


def surroundings(function: FunctionType, convert: Callable[[Any], Any]) -> tuple[dict[str, Any], tuple[Any, ...]]:
    """The globals that a function reads, and the values that it closes over."""
    scope = function.__globals__
    read = {name: convert(global_value(scope, name)) for name in _names(function.__code__) if name in scope}
    return read, tuple(convert(cell.cell_contents) for cell in function.__closure__ or ())


def _describe(value: Any) -> Hashable:
    if function := _users_function(value):
        read, enclosed = surroundings(function, _describe)
        return function.__code__, tuple(read.items()), enclosed, _describe(function.__defaults__)
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), *map(_describe, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    return type(value).__name__, value if isinstance(value, Hashable) else None


def fingerprint(function: Part) -> Hashable:
    """Equal for functions that compile to the same code."""
    try:
        return _describe(function)
    except RecursionError:
        raise InputError("Numba cannot compile a rule whose functions call themselves") from None


def compilable(function: Any) -> Any:
    """A copy that calls Numba's versions of its helpers, and has no lazy import or annotation for Numba to trip on."""
    read, enclosed = surroundings(function, _jitted)
    scope, cells = {"__name__": "__main__", **read}, tuple(map(CellType, enclosed))
    return FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)


def _jitted(value: Any, signature: Any = None) -> Any:
    """Numba's version of a user's function. Other values pass through."""
    function = _users_function(value)
    if function is None:
        return value
    copy = compilable(function)
    if signature is None:
        return numba.njit(**_CHECKED)(copy)
    defaults = (numba.types.Omitted(each) for each in function.__defaults__ or ())
    return numba.njit([(*signature, *defaults)[: function.__code__.co_argcount]], **_CHECKED)(copy)


def guarded(function: Part, role: str, signature: Any) -> Part:
    """Wrap a rule's function so that its errors set `run.faulty`, since none can leave a call by address."""
    if _users_function(function) is None:
        raise TypeError(f"This is {function!r}.")
    inner = _jitted(function, signature)

    def index(run: Run, arm: Arm) -> float:
        try:
            value = float(inner(run, arm))
        except Exception:
            value = math.nan
        run.faulty |= math.isnan(value)
        return value

    def allocate(run: Run, arms: Arms) -> None:
        try:
            inner(run, arms)
        except Exception:
            run.faulty = True

    if role == "index":
        return index
    return allocate if role == "allocate" else function
