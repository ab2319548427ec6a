"""Checks on arguments, each with a message that names the cause."""

import math
from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from types import LazyImportType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surearm.errors import InputError
from surearm.limits import MAX_VALUE


def number(name: str, value: Any, *, above: float = -math.inf, below: float = math.inf) -> float:
    """Return a finite number that lies strictly between the bounds."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool) or not isinstance(value, Real) or not abs(value) <= MAX_VALUE:  # type: ignore[operator]
        raise InputError(f"{name} must be a finite number (at most {MAX_VALUE:g} in size), not {value!r}")
    if not above < float(value) < below:
        bounds = f"greater than {above:g}" if below == math.inf else f"between {above:g} and {below:g}, exclusive"
        raise InputError(f"{name} must be {bounds}, not {value!r}")
    return float(value)


def whole(name: str, value: Any, least: int, most: int) -> int:
    """Return a whole number within the bounds. A float such as 1e6 will do."""
    if isinstance(value, bool) or not isinstance(value, Real) or value % 1 != 0:
        raise InputError(f"{name} must be a whole number, not {value!r}")
    count: int = int(value)  # type: ignore[call-overload]
    if count < least:
        raise InputError(f"{name} must be at least {least:,}, not {count:,}")
    if count > most:
        raise InputError(f"{name} is past the limit of {most:,}" + (f": {count:,}" if count < 10**30 else ""))
    return count


def numbers(name: str, given: Any, *, gaps: bool = False) -> NDArray[np.float64]:
    """Return finite numbers as a vector. With `gaps`, None and NaN stand for missing ones."""
    try:
        if np.ma.is_masked(given) if hasattr(given, "mask") else isinstance(given, Mapping | set):
            raise TypeError
        array = np.asarray(given if hasattr(given, "__len__") or np.isscalar(given) else list(given))
        if array.dtype.kind not in "biufO" or (array.dtype.kind == "O" and any(isinstance(v, str) for v in array.flat)):
            raise TypeError
        vector = np.atleast_1d(array.astype(np.float64))
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{name} must be numbers, not {repr(given)[:80]}") from None
    if vector.ndim != 1:
        raise InputError(f"{name} must be a flat list of numbers, not of shape {vector.shape}")
    bad = np.flatnonzero(np.abs(vector) > MAX_VALUE if gaps else ~(np.abs(vector) <= MAX_VALUE))
    if len(bad):
        raise InputError(f"{name} must be finite and at most {MAX_VALUE:g}: number {bad[0] + 1} is {vector[bad[0]]}")
    return vector


def flag(name: str, value: Any) -> bool:
    """Return a truth value, refusing text such as "no"."""
    if not isinstance(value, Real | np.bool_) or value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def global_value(scope: dict[str, Any], name: str) -> Any:
    """Return a global as a function would find it. A lazy import that fails is left for its first use to report."""
    if isinstance(scope[name], LazyImportType):
        with suppress(ImportError):
            scope[name] = scope[name].resolve()
    return scope[name]
