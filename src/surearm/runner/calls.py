"""How a request is cut into calls, and the order in which they are made."""

import heapq
import random
from collections.abc import Callable, Iterable, Iterator, Mapping

from surearm.design import Design
from surearm.experiment.leases import Call

_CALLS_WITH_CONTROL = 2048  # in a round, about
_CALLS_IF_LARGE, _LARGE = 512, 100_000  # the same, in a round of more observations than that
_CALLS_WITHOUT = 1024
_TURNS = 8  # the calls of each arm in a round: at least so many with a control, and at most without
_WORKERS = 64  # the most that a round without a control is cut finer for


def turns(design: Design, owed: Mapping[str, int], workers: int, largest: int) -> dict[str, int]:
    """The number of calls that each arm gets."""
    if design.control is None and not (design.rivalry and design.items is None):
        most = min(_TURNS, _CALLS_WITHOUT // len(owed)) if len(owed) > 1 else 1
        most = max(1, most, -(-min(workers, _WORKERS) // len(owed)))
        return {arm: max(min(n, most), -(-n // largest)) for arm, n in owed.items()}
    total = sum(owed.values())
    calls = max(_CALLS_IF_LARGE if total > _LARGE else _CALLS_WITH_CONTROL, _TURNS * len(owed))
    size = min(largest, -(-total // calls))
    return {arm: -(-n // size) for arm, n in owed.items()}


def batches(owed: Mapping[str, int], runs: int) -> dict[str, int]:
    """The same for a grader of several items: one each, unless other runs need a share."""
    size = -(-sum(owed.values()) // (2 * runs - 1))
    return {arm: -(-n // size) for arm, n in owed.items()}


def interleave(
    work: Mapping[str, Iterable[Call]], owed: Mapping[str, int], turns: Mapping[str, int], seed: str
) -> Iterable[Call]:
    """Cut each arm's work into its turns, and merge them in random order.

    An arm's j-th of m turns falls anywhere in the j-th m-th of the round. So every arm is spread over the whole round,
    whatever its share, and none has a fixed place.
    """
    if len(owed) == 1:
        ((arm, n),) = owed.items()
        return work[arm] if turns[arm] == 1 else (call for _, call in _placed(work[arm], n, turns[arm], float))
    chance = random.Random(seed).random
    placed = [_placed(work[arm], n, turns[arm], chance) for arm, n in owed.items()]
    return (call for _, call in heapq.merge(*placed, key=lambda pair: pair[0]))


def _placed(work: Iterable[Call], n: int, turns: int, chance: Callable[[], float]) -> Iterator[tuple[float, Call]]:
    stretches = iter(work)
    stretch, used = next(stretches), 0
    for turn in range(turns):
        place, left = (turn + chance()) / turns, n * (turn + 1) // turns - n * turn // turns
        while left:
            if used == stretch.n:
                stretch, used = next(stretches), 0
            size = min(left, stretch.n - used)
            yield place, stretch.part(used, size)
            used, left = used + size, left - size
