"""Events as rows. All text is stored as ASCII, so NUL and lone surrogates survive a database of any encoding."""

import hashlib
import json
import math
import zlib
from numbers import Integral
from typing import Any

from surearm.errors import InputError
from surearm.storage.log import Entry

EVENT_COLUMNS = "kind, round, time, key, key_digest, data"

_JSON = json.JSONEncoder(allow_nan=False, separators=(",", ":"))


def escape(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"Expected text, not {text!r}.")
    return text.encode("unicode_escape").decode("ascii")


def unescape(text: str) -> str:
    return text.encode().decode("unicode_escape")


def digest(key: str) -> str:
    return hashlib.blake2b(escape(key).encode(), digest_size=16).hexdigest()


def checksum(*values: Any) -> int:
    """Of a row's numbers, texts and nulls, with their types and order."""
    return zlib.crc32(ascii(values).encode())


def sealed(*values: Any) -> tuple[Any, ...]:
    return *values, checksum(*values)


def to_json(value: Any) -> str:
    try:
        return _JSON.encode(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"Only JSON with finite numbers can be stored: {error}.") from None


def to_row(event: Entry) -> tuple[Any, ...]:
    """The values of `EVENT_COLUMNS`."""
    if not isinstance(event.round, int | Integral) or abs(int(event.round)) >= 2**63:
        raise InputError(f"An event's round must be a 64-bit integer, not {event.round!r}.")
    if not isinstance(event.time, int | float) or not math.isfinite(event.time):
        raise InputError(f"An event's time must be a finite number, not {event.time!r}.")
    key = (None, None) if event.key is None else (escape(event.key), digest(event.key))
    time = float(event.time) + 0.0  # SQLite does not keep the sign of a zero
    return escape(event.kind), int(event.round), time, *key, to_json(event.data)


def from_row(kind: str, round: int, time: float, key: str | None, _: str | None, data: str) -> Entry:
    return Entry(unescape(kind), round, json.loads(data), None if key is None else unescape(key), time)
