"""What a goal provides."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surearm.core.state import Claim
from surearm.design import Design


class NullWorld(NamedTuple):
    """A design to simulate, with true means and noise under which any certificate is false."""

    design: Design
    means: Any
    sigma: Any = None


class Goal(NamedTuple):
    """claims: what a certificate must show.
    null_worlds: those in which a false one comes most easily. The bar is the highest of theirs.
    good_arms: which arms deserve one, given each metric's true means with the arms along the last axis.
    """

    name: str
    claims: Callable[[Design], list[Claim]]
    null_worlds: Callable[[Design], list[NullWorld]]
    good_arms: Callable[[Design, Sequence[NDArray[np.float64]]], NDArray[np.bool_]]
