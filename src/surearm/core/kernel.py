"""Kernels: plain functions that live experiments interpret and the simulator compiles.

So each is written once, and a live command never waits for Numba. A kernel keeps to numbers, `math`, the fields of
`Run` and `Arm`, and other kernels. It allocates nothing, never divides by zero, and uses no negative index.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

from surearm.stats.moments import merge_moments

Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list[Callable[..., Any]] = [merge_moments]


def kernel(function: Function) -> Function:
    """Let compiled code call this function."""
    KERNELS.append(function)
    return function


# Calls a rule's, model's or source's function. Compiled code holds its address, so each compiles on its own.
invoke: Callable[..., Any] = operator.call
