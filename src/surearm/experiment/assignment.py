"""Which arm a user gets: a pure function of the design, the user's id and the day's shares."""

import bisect
import hashlib
import itertools
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from surearm.core.draws import scramble
from surearm.design import Design
from surearm.tables import arm_text


class Assignment:
    """An id has one place between 0 and 2**64 for the whole experiment, and the arms divide that range by their shares.

    The place is salted with the arms and the title besides the seed, so that experiments with the default seed differ.
    """

    def __init__(self, design: Design, counts: Mapping[str, int]) -> None:
        identity = ascii((design.seed, design.arms, design.title)).encode()
        self._salt = int.from_bytes(hashlib.sha256(identity).digest()[:8])
        self._arms = [arm for arm, n in counts.items() if n]
        *reached, total = itertools.accumulate(filter(None, counts.values()))
        self._edges = [(n << 64) // total for n in reached]

    def one(self, user: Any) -> str:
        return self._arms[bisect.bisect(self._edges, scramble(_number(user) ^ self._salt))]

    def many(self, users: Iterable[Any]) -> list[str]:
        listed = users.tolist() if hasattr(users, "tolist") else users
        places = scramble(np.fromiter(map(_number, listed), np.uint64) ^ np.uint64(self._salt))
        picks = np.searchsorted(np.array(self._edges, np.uint64), places, side="right")
        arms: list[str] = np.array(self._arms, object)[picks].tolist()
        return arms


def _number(user: Any) -> int:
    """7, 7.0 and "7" are one user."""
    text = user if type(user) is str else str(user) if type(user) is int else arm_text(user)
    return zlib.crc32(text.encode(errors="surrogatepass"))
