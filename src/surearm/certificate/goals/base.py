"""What a goal provides."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surearm.certificate.judgement import Judgement
from surearm.core.state import Part
from surearm.design import Design


class NullWorld(NamedTuple):
    """A design to simulate, with true means and noise under which any certificate is false."""

    design: Design
    means: Any
    sigma: Any = None


class Goal(NamedTuple):
    """A certificate shows each of the design's questions, and whatever `conclude` adds.

    null_worlds: those in which a false one comes most easily. The bar is the highest of theirs.
    good_arms: which arms deserve one, given each metric's true means with the arms along the last axis.
    findings: what else a result says, as fields of `Findings`.
    conclude, review, record: kernels that take the engine. The first chooses an arm, and has it examined. The second
        follows each round, in place of the usual look at whether to stop. The third comes before a round is scored.
    """

    name: str
    null_worlds: Callable[[Design], list[NullWorld]]
    good_arms: Callable[[Design, Sequence[NDArray[np.float64]]], NDArray[np.bool_]]
    conclude: Part
    review: Part | None = None
    record: Part | None = None
    findings: Callable[[Judgement], dict[str, Any]] | None = None
