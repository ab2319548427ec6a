"""Checks on single arguments. Each returns the value in the form that the formulas use."""

import math
import numbers
import reprlib
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from surearm.errors import InputError
from surearm.limits import MAX_ARMS, MAX_VALUE

Floats = NDArray[np.float64]

# Within these two, every budget and every log-probability is a finite float. Nothing is run, so the limit on an
# experiment's budget does not apply.
MAX_RATIO = 1e40
MAX_THEORY_BUDGET = 1e200


def number(name: str, value: object, *, limit: float = MAX_VALUE) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputError(f"{name} must be a number, not {reprlib.repr(value)}.")
    try:
        result = float(value)
    except OverflowError:
        result = math.inf
    if not abs(result) <= limit:
        raise InputError(f"{name} must be finite and at most {limit:g} in size, not {result:g}.")
    return result


def positive(name: str, value: object) -> float:
    result = number(name, value)
    if result <= 0:
        raise InputError(f"{name} must be above 0, not {result:g}.")
    return result


def whole(name: str, value: object, *, limit: float) -> int:
    result = number(name, value, limit=limit)
    if not result.is_integer():
        raise InputError(f"{name} must be a whole number, not {result}.")
    return int(value) if isinstance(value, numbers.Integral) else int(result)


def per_arm(name: str, values: ArrayLike) -> Floats:
    result = np.empty(0)
    with suppress(TypeError, ValueError, OverflowError):
        result = np.asarray(values, dtype=np.float64)
    if result.ndim != 1 or result.size == 0:
        raise InputError(f"{name} must be a list of numbers, one for each arm, not {reprlib.repr(values)}.")
    if result.size > MAX_ARMS:
        raise InputError(f"{name} has {result.size:,} arms; the limit is {MAX_ARMS:,}.")
    bad = np.flatnonzero(~(np.abs(result) <= MAX_VALUE))
    if bad.size:
        raise InputError(f"{name}[{bad[0]}] must be finite and at most {MAX_VALUE:g} in size, not {result[bad[0]]:g}.")
    return result


def budget(value: object, arms: int) -> int:
    result = whole("budget", value, limit=MAX_THEORY_BUDGET)
    if result < arms:
        raise InputError(f"budget must be at least the number of arms, {arms:,}, not {result:,}.")
    return result


def counts(given: ArrayLike, arms: int) -> Floats:
    values = np.full(arms, number("counts", given)) if np.isscalar(given) else per_arm("counts", given)
    if values.size != arms:
        raise InputError(f"counts and means must have the same length, not {values.size:,} and {arms:,}.")
    if (bad := values[(values < 1) | (values % 1 != 0)]).size:
        raise InputError(f"counts must be whole numbers, 1 or more, not {bad[0]:g}.")
    return values


def sign(direction: str) -> int:
    if direction not in ("above", "below"):
        raise InputError(f"direction must be 'above' or 'below', not {direction!r}.")
    return 1 if direction == "above" else -1


def chance(name: str, value: object, below: float = 1) -> float:
    result = number(name, value)
    if not 0 < result < below:
        raise InputError(f"{name} must lie strictly between 0 and {below}, not {result:g}.")
    return result


def threshold(delta: object) -> float:
    """Return z, the score that posterior success needs."""
    return -float(ndtri(chance("delta", delta, 0.5)))


def log_inverse(failure: object) -> float:
    """Return log(1 / eta)."""
    return -math.log(chance("failure", failure))
