"""Which arm a user gets: a pure function of the design, the user's id and the day's shares."""

import hashlib
import itertools
from bisect import bisect
from collections.abc import Iterable, Mapping
from typing import Any
from zlib import crc32

import numpy as np

from surearm.design import Design
from surearm.errors import InputError
from surearm.tables import arm_text

_MASK = 2**64 - 1


class Assignment:
    """An id has one place between 0 and 2**64 for the whole experiment, and the arms divide that range by their shares.

    The place is a multiply-add hash of the id's checksum, which is strongly universal. Its two constants come from the
    arms and the title besides the seed, so that experiments with the default seed differ.
    """

    def __init__(self, design: Design, counts: Mapping[str, int], events: int) -> None:
        self.events = events  # the length of the log that these shares were read from
        salt = hashlib.sha256(ascii((design.seed, design.arms, design.title)).encode()).digest()
        self._factor, self._offset = int.from_bytes(salt[:8]), int.from_bytes(salt[8:16])
        self._arms = [arm for arm, n in counts.items() if n]
        *reached, total = itertools.accumulate(filter(None, counts.values()))
        self._edges = [(n << 64) // total for n in reached]

    def of(self, user: Any) -> Any:
        """The arm for an id, or a list of them for many."""
        if type(user) is int or (type(user) is str and user and user.isascii()):
            checksum = crc32(f"{user}".encode())
        elif isinstance(user, Iterable) and not isinstance(user, str | bytes):
            return self._of_many(user.tolist() if hasattr(user, "tolist") else list(user))
        else:
            checksum = crc32(_spelled(user))
        return self._arms[bisect(self._edges, (checksum * self._factor + self._offset) & _MASK)]

    def _of_many(self, users: list[Any]) -> Any:
        plain = set(map(type, users)) <= {int, str} and "" not in users
        texts = map(str.encode, map(str, users)) if plain else map(_spelled, users)
        places = np.fromiter(map(crc32, texts), np.uint64) * np.uint64(self._factor) + np.uint64(self._offset)
        return np.array(self._arms, object)[np.array(self._edges, np.uint64).searchsorted(places, "right")].tolist()


def _spelled(user: Any) -> bytes:
    """7, 7.0 and "7" are one user."""
    text = user if isinstance(user, bytes) else arm_text(user).encode()
    if not text or (not isinstance(user, str | bytes) and text in (b"None", b"nan", b"<NA>")):
        raise InputError(f"a user needs an id, not {user!r}: all without one would share an arm")
    return text
