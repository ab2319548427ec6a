"""A column's cells as labels, numbers or hashes, collected a batch at a time.

Plain files avoid `pa.array`, `pa.scalar` and `to_numpy`, which each import pandas.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import blake2b
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from surearm.core.draws import scramble
from surearm.quantities import NUMERALS, OTHER_MARK, WORDS, readings, split_quantity
from surearm.tables.grid import Column, Flags, Floats, Ints, check_size
from surearm.tables.names import arm_text

# What a cell of a column of numbers can be. The units found come after these.
PLAIN, BLANK, MISSING, WORD, BAD = range(5)
EMPTY = "(?::?[-\u2013\u2014]{1,2}:?|:?[-=]{3,}[-=+: ]*|```)?"
ERROR = r"#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)"
TOTAL = r"(?:(?:grand |sub-?)?totals?|gesamt|summe|totale|totaal)(?::.*)?"
PERHAPS_TOTAL = r"(?:sum|all|overall|average|avg|mean|median):?"
STORED: Any = (Real, np.bool_)
LONG = 128  # bytes of text past which a cell is hashed by itself
HEADROOM = 100  # labels of titles and totals, which may yet be dropped


def array(cells: Column) -> NDArray[Any]:
    """Arrow's numbers in NumPy, perhaps read-only. A null becomes NaN."""
    if cells.null_count:
        return np.where(flags(cells.is_null()), math.nan, array(pc.coalesce(cells, cells.is_null().cast(cells.type))))
    return np.from_dlpack(cells) if len(cells) else np.empty(0, np.uint8)


def flags(cells: Column) -> Flags:
    return array(pc.and_kleene(cells, cells.is_valid()).cast(pa.uint8())).view(np.bool_)


def matches(cells: Column, pattern: str) -> Flags:
    return flags(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def is_text(cells: Column) -> bool:
    return not isinstance(cells, list) and cells.type in (pa.string(), pa.large_string())


def is_moment(cells: Column) -> bool:
    return not isinstance(cells, list) and (pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type))


def plain(cells: Column) -> Column:
    """Return Arrow's text, numbers, truth values and times without any wrapping, and anything else as a list."""
    if isinstance(cells, list):
        return cells
    if pa.types.is_dictionary(cells.type):
        values = plain(cells.dictionary)
        return cells.to_pylist() if isinstance(values, list) else values.take(cells.indices)
    if cells.type in (pa.string_view(), pa.binary(), pa.null()):
        with suppress(pa.ArrowException):
            return (
                cells.cast(pa.string()) if cells.type != pa.string_view() else pa.array(cells.to_pylist(), pa.string())
            )
    if pa.types.is_decimal(cells.type):
        return cells.cast(pa.string()).cast(pa.float64()) if cells.type.scale else cells.cast(pa.string())
    primitive = pa.types.is_primitive(cells.type) and not pa.types.is_interval(cells.type)
    return cells if primitive or is_text(cells) else cells.to_pylist()


def spelled(cells: Column) -> list[str]:
    """Return each cell as text without outer spaces. A null is empty."""
    cells = plain(cells)
    if is_text(cells):
        return [(text or "").strip() for text in cells.to_pylist()]
    if not isinstance(cells, list) and pa.types.is_floating(cells.type):
        cells = [text and float(text) for text in cells.cast(pa.string()).to_pylist()]  # a float32's own digits
    elif not isinstance(cells, list) and is_moment(cells):
        cells = cells.cast(pa.string())
    return ["" if c is None else arm_text(c).strip() for c in (cells if isinstance(cells, list) else cells.to_pylist())]


def arrow(cells: Column) -> Column:
    """As `plain`, but with text in place of a list."""
    if isinstance(cells := plain(cells), list):
        return pa.array([text.encode(errors="replace") or None for text in spelled(cells)], pa.large_string())
    return cells


def distinct(cells: Column) -> tuple[Column, Ints]:
    """Return the distinct cells, and each cell's index among them."""
    if isinstance(cells, list) or not pa.types.is_dictionary(cells.type) or cells.null_count:
        cells = arrow(cells).dictionary_encode(null_encoding="encode")
    return cells.dictionary, array(cells.indices)


def runs(keys: Ints) -> tuple[Ints, Ints]:
    """Return the order that brings equal keys together, and where each key starts. Codes keep the order of the file."""
    hashed = keys.dtype == np.uint64
    keys = keys if hashed else keys.astype(np.min_scalar_type(keys.max()))
    order = np.argsort(keys, kind=None if hashed else "stable")
    keys = keys.take(order)
    return order, np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))


def hashes(cells: Column) -> NDArray[np.uint64]:
    """Return 64 bits for each cell, and 0 for an empty one."""
    cells = arrow(cells)
    if not is_text(cells):
        wide = pa.types.is_floating(cells.type) or cells.type.bit_width < 64
        numbers = cells.view(pa.int32()) if pa.types.is_temporal(cells.type) and wide else cells
        numbers = numbers.cast(pa.float64()) if wide else numbers
        bits = array((numbers.view(pa.uint64()).fill_null(0)) if cells.null_count else numbers.view(pa.uint64()))
        return np.asarray(scramble(bits ^ np.uint64(0xFFF5555555555555)) * flags(cells.is_valid()))
    text = pc.utf8_trim_whitespace(cells)
    text = text.fill_null("") if text.null_count else text
    lengths = array(pc.binary_length(text))
    words = -(-min(int(lengths.max(initial=0)), LONG) // 8) or 1
    padded = pc.ascii_rpad(text, 8 * words, "\0").cast(pa.binary())
    padded = pc.binary_slice(padded, 0, LONG) if words * 8 == LONG else padded
    found = np.zeros(len(text), np.uint64)
    for i, word in enumerate(np.frombuffer(padded.buffers()[2], np.uint64, words * len(text)).reshape(-1, words).T):
        found += scramble(word * np.uint64(2 * i + 1) ^ (word >> np.uint64(8 + i)))
    for row in np.flatnonzero(lengths > LONG).tolist():
        found[row] = int.from_bytes(blake2b(text[row].as_buffer(), digest_size=8).digest())
    return found


class Labels:
    """Collects text as codes. Labels that differ only in how their accents are encoded share one."""

    def __init__(self, limit: int, what: str, spell: Callable[[str], str] = str) -> None:
        self.limit, self.what, self.spell = limit, what, spell
        self.codes: dict[str, int] = {}
        self.texts: list[str] = []

    def code(self, text: str) -> int:
        label = self.spell(text)
        code = self.codes[text] = self.codes.setdefault(unicodedata.normalize("NFC", label), len(self.texts))
        if code == len(self.texts):
            self.texts.append(label)
        return code

    def __call__(self, cells: Column) -> Ints:
        values, indices = distinct(cells)
        codes = [self.codes.get(text) or self.code(text) for text in spelled(values)]
        check_size(len(self.texts) - HEADROOM, self.limit, self.what)
        narrow: Any = np.uint8 if len(self.texts) < 256 else np.int32
        return np.array(codes, narrow).take(indices)


class Numbers:
    """Collects numbers, as read under each decimal mark, and each cell's kind: PLAIN to BAD, or else its unit.

    `telling` has the position of the first cell that needs each mark, and `doubtful` of the first such as 1,234.
    """

    def __init__(self, words: Mapping[str, float]) -> None:
        self.words = words
        self.units = [""] * (BAD + 1)
        self.values: dict[str, list[Floats]] = {".": [], ",": []}
        self.kinds: list[Ints] = []
        self.telling: dict[str, int] = {}
        self.doubtful: dict[str, int] = {}

    def add(self, cells: Column) -> None:
        cells = plain(cells)
        if is_text(cells) and (self.telling or pc.all(pc.ascii_is_decimal(cells)).as_py()):
            with suppress(pa.ArrowInvalid):
                swapped = cells if "," not in self.telling else pc.replace_substring(cells, ".", "?")
                quick = (pc.replace_substring(swapped, ",", ".") if "," in self.telling else cells).cast(pa.float64())
                cells = quick if pc.all(pc.is_finite(quick)).as_py() else cells
        if isinstance(cells, list):
            stored = np.array([isinstance(cell, STORED) and abs(cell) < 1e300 for cell in cells], bool)
            dot, comma, kinds = self._parse([None if own else cell for cell, own in zip(cells, stored, strict=True)])
            dot[stored] = comma[stored] = [float(cells[row]) for row in np.flatnonzero(stored)]
            kinds[stored] = PLAIN
        elif is_text(cells) or is_moment(cells) or pa.types.is_time(cells.type):
            dot, comma, kinds = self._parse(cells.cast(pa.large_string()))
        else:
            timed = pa.types.is_duration(cells.type)
            dot = array((cells.view(pa.int64()) if timed else cells).cast(pa.float64(), safe=False))
            dot = comma = dot / 1000 ** ["s", "ms", "us", "ns"].index(cells.type.unit) if timed else dot
            kinds = np.full(len(dot), self._unit("s") if timed else PLAIN, np.uint8)
            if (gaps := np.isnan(dot)).any():
                kinds[gaps] = np.where(flags(cells.is_null())[gaps], BLANK, MISSING)
        self.values["."].append(dot)
        self.values[","].append(comma)
        self.kinds.append(kinds)

    def _parse(self, cells: Column) -> tuple[Floats, Floats, Ints]:
        texts, indices = distinct(cells)
        texts = pc.utf8_trim_whitespace(texts)
        read, kinds = np.full((2, len(texts)), math.nan), np.zeros(len(texts), np.uint8)
        fits = [pc.match_substring_regex(texts, f"^{pattern}$") for pattern in NUMERALS.values()]
        for values, mark, fit in zip(read, NUMERALS, fits, strict=True):
            bare = pc.replace_substring(pc.replace_substring(texts.filter(fit), OTHER_MARK[mark], ""), mark, ".")
            values[flags(fit)] = array(bare.cast(pa.float64()))
        odd = pc.or_kleene(pc.invert(pc.or_(*fits)), texts.is_null())
        for at, text in zip(np.flatnonzero(flags(odd)).tolist(), spelled(texts.filter(odd)), strict=True):
            read[:, at], kinds[at] = self._cell(text)
        before, (dot, comma), gaps = sum(map(len, self.kinds)), read, np.isnan(read)
        for found, marks in (
            (self.telling, gaps[::-1] & ~gaps),
            (self.doubtful, [abs(dot) < abs(comma), abs(dot) > abs(comma)]),
        ):
            for mark, hit in zip(NUMERALS, marks, strict=True):
                if mark not in found and hit.any():
                    found[mark] = before + int(hit[indices].argmax())
        dot, comma = np.where(gaps, read[::-1], read)
        values = dot.take(indices)
        return values, comma.take(indices) if self.doubtful else values, kinds.take(indices)

    def _cell(self, text: str) -> tuple[list[float] | float, int]:
        if text.casefold() in self.words:
            return self.words[text.casefold()], PLAIN
        if re.fullmatch(EMPTY, text):
            return math.nan, BLANK
        if re.fullmatch(rf"(?i)n/?a|nan|null|none|<na>|\\N|{ERROR}", text):
            return math.nan, MISSING
        if word := WORDS.get(text) or WORDS.get(text.lower()):
            return float(word), WORD
        numeral, unit = split_quantity(text)
        values = readings(numeral)
        if all(map(math.isnan, values)) or (unit not in self.units and len(self.units) > 250):
            return math.nan, BAD
        return values, self._unit(unit) if unit else PLAIN

    def _unit(self, unit: str) -> int:
        if unit not in self.units:
            self.units.append(unit)
        return self.units.index(unit)


def last_digit(values: Floats) -> float:
    """Return the worth of the last decimal place that the numbers need: 0.001 for 0.042 and 0.06."""
    known = values[np.isfinite(values)][:10_000]
    return next((10.0**-k for k in range(15) if np.allclose(known.round(k), known, 1e-13, 0)), 1e-15)
