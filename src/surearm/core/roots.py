"""Where a function stops being positive. Each takes `function(context, x)`, since a kernel cannot close over values."""

import math
from collections.abc import Callable

from surearm.core.kernel import kernel

_CLOSE = 1e-9  # a value so near 0 ends the search


@kernel
def crossing[Context](
    function: Callable[[Context, float], float], context: Context, inside: float, outside: float
) -> float:
    """The last x at which the function is positive, from `inside`, where it is, to `outside`, where it is not.

    Secants find it quickly where the function is smooth, and halving where it is not (Dekker's method).
    """
    before, at_before, x, value = inside, function(context, inside), outside, function(context, outside)
    for step in range(60):
        guess = (inside + outside) / 2
        if value != at_before and (step < 8 or step % 2):
            secant = x - (value - _CLOSE) * ((x - before) / (value - at_before))
            guess = secant if min(inside, outside) < secant < max(inside, outside) else guess
        before, at_before, x, value = x, value, guess, function(context, guess)
        inside, outside = (x, outside) if value > 0 else (inside, x)
        if 0 < value < 2 * _CLOSE:
            break
    return inside


@kernel
def falls_at[Context](
    function: Callable[[Context, float], float], context: Context, start: float, step: float, least: float, most: float
) -> float:
    """The crossing of a falling function, sought from `start` in growing steps.

    Where none is found, the answer errs on the low side.
    """
    rising = function(context, start) > 0
    near, edge = start, most if rising else least
    for _ in range(20):
        far = near + math.copysign(min(step, abs(edge - near) / 2), edge - start)
        if (function(context, far) > 0) != rising:
            return crossing(function, context, near if rising else far, far if rising else near)
        near, step = far, 4 * step
    return near if rising else edge
