"""An arm's noise as a random walk that is a pure function of (seed, repetition, arm), whoever reads it and how.

It is laid in stretches that double in length, so that an arm with few observations takes few draws. A stretch's end is
drawn first, then midpoints as they are needed (Levy's construction), each from its own stream.
The points drawn ahead wait on a stack in the buffer, as pairs of position and height.
"""

import math

from surearm.core.draws import normal, restart
from surearm.core.kernel import kernel
from surearm.core.state import Claim, Evidence, Run
from surearm.rules.steps import halvings
from surearm.simulation.sources import Buffer, Truth, observe_binary, observe_normal


def room(budget: int) -> int:
    """The stretch of the buffer that one arm's stack needs."""
    return 2 * (halvings(budget) + 1)


def first_stretch(budget: int, arms: int) -> int:
    """A power of two, near what adaptive rules give an arm at first."""
    return 1 << halvings(budget // (4 * arms))


@kernel
def ahead(run: Run, truth: Truth, buffer: Buffer, here: int) -> tuple[int, float]:
    """The nearest point drawn ahead: its position and height."""
    if truth.depth == 0:
        span = here or truth.length
        restart(run, truth.stream, here + span)
        buffer[truth.start], buffer[truth.start + 1] = here + span, truth.height + math.sqrt(span) * normal(run)
        truth.depth = 1
    top = truth.start + 2 * truth.depth - 2
    return int(buffer[top]), buffer[top + 1]


@kernel
def split(run: Run, truth: Truth, buffer: Buffer, here: int) -> None:
    """Draw the point halfway to the nearest one ahead."""
    top = truth.start + 2 * truth.depth
    half = (int(buffer[top - 2]) - here) // 2
    restart(run, truth.stream, here + half)
    buffer[top] = here + half
    buffer[top + 1] = (truth.height + buffer[top - 1]) / 2 + math.sqrt(half / 2) * normal(run)
    truth.depth += 1


@kernel
def move(truth: Truth, buffer: Buffer) -> None:
    """Go to the nearest point ahead."""
    truth.depth -= 1
    truth.height = buffer[truth.start + 2 * truth.depth + 1]


@kernel
def walk(run: Run, truth: Truth, buffer: Buffer, here: int, steps: int) -> float:
    """Go `steps` further, and return the change in height."""
    end, before = here + steps, truth.height
    while here < end:
        there, _ = ahead(run, truth, buffer, here)
        if there > end:
            split(run, truth, buffer, here)
        else:
            move(truth, buffer)
            here = there
    return truth.height - before


@kernel
def normal_block(run: Run, claim: Claim, sample: Evidence, truth: Truth, n: int, buffer: Buffer) -> None:
    observe_normal(
        run, claim, sample, truth.sd, n, truth.mean + truth.sd * walk(run, truth, buffer, sample.count, n) / n
    )


@kernel
def binary_block(run: Run, claim: Claim, sample: Evidence, truth: Truth, n: int, buffer: Buffer) -> None:
    observe_binary(claim, sample, truth, n, walk(run, truth, buffer, sample.count, n) / math.sqrt(n))
