"""Round labels: whole numbers or dates, spelled one way and put in order."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time

import pyarrow as pa
import pyarrow.compute as pc

from surearm.errors import InputError
from surearm.tables.columns import arrow, is_moment, is_text, matches
from surearm.tables.grid import Column

MONTHS = "january february march april may june july august september october november december"
NUMBER = re.compile(r"([^\W\d]*)[ #]*(\d{1,18})(?:[.,]0{1,2})?")
CLOCK = re.compile(r"(?:t|,? +)(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)? ?(z|utc|[-+]\d\d(?::?\d\d)?)?$")
WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* ")


def order_rounds(labels: list[str], describe: Callable[[int], str], fractions: bool = False) -> list[tuple[float, str]]:
    """Return each label's time or number, and its normal spelling."""
    labels = [label.lower() for label in labels]
    if all(re.fullmatch(r"(19|20)\d\d(0\d|1[0-2])[0-3]\d", label) for label in labels):
        labels = [f"{label[:4]}-{label[4:6]}-{label[6:]}" for label in labels]
    numbers = [NUMBER.fullmatch(label) for label in labels]
    words = {match[1] for match in numbers if match} - {""}
    if all(numbers) and len(words) <= 1 and not any(map(_month, words)):
        return [(int(match[2]), str(int(match[2]))) for match in numbers if match]
    if fractions and all(re.fullmatch(r"\d+([.,]\d+)?", label) for label in labels):
        return [(number := float(label.replace(",", ".")), str(number)) for label in labels]
    readings = [[_moment(label, day_first) for label in labels] for day_first in (True, False)]
    complete = [[moment for moment in reading if moment] for reading in readings if all(reading)]
    if not complete:
        unread = [i for i, pair in enumerate(zip(*readings, strict=True)) if not any(pair)]
        odd = [i for i in unread if not numbers[i]] or unread or [readings[0].index(None)]
        raise InputError(
            f"{describe(odd[0])} is not a round like the others. Use whole numbers, or dates such as 2024-01-31, "
            "throughout"
        )
    for index, (one, other) in enumerate(zip(complete[0], complete[-1], strict=True)):
        if one != other:
            raise InputError(f"{describe(index)} is ambiguous. Write it as {one.date()} or {other.date()}")
    return [(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), _spell(moment)) for moment in complete[0]]


def days(cells: Column) -> Column:
    """Cut times to their dates, as they are written or in their own time zone."""
    cells = arrow(cells)
    if not is_text(cells):
        return cells.cast(pa.date32()) if is_moment(cells) else cells
    starts = pc.utf8_slice_codeunits(cells, 0, 11).dictionary_encode(null_encoding="encode")
    if matches(starts.dictionary, r"\d{4}-\d\d-\d\d[T ]?").all():
        return pa.DictionaryArray.from_arrays(starts.indices, pc.utf8_slice_codeunits(starts.dictionary, 0, 10))
    return pc.replace_substring_regex(pc.utf8_trim_whitespace(cells), f"(?i){CLOCK.pattern}", "")


def _spell(moment: datetime) -> str:
    if moment.time() == time():
        return moment.date().isoformat()
    return (moment.astimezone(UTC) if moment.tzinfo else moment).isoformat()


def _month(word: str) -> int | None:
    return next((i for i, name in enumerate(MONTHS.split(), 1) if len(word) > 2 and name.startswith(word)), None)


def _moment(label: str, day_first: bool) -> datetime | None:
    clock = CLOCK.search(label)
    text = WEEKDAY.sub("", label[: clock.start()] if clock else label)
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text))
    if len(parts) != 3:
        return None
    if len(parts[0]) == 4 and parts[0].isdigit():
        year, month, day = parts
    elif _month(parts[1]) or (not _month(parts[0]) and (day_first or "." in text)):
        day, month, year = parts
    else:
        month, day, year = parts
    if len(year) not in (2, 4):
        return None
    try:
        when = date(int(year) + 2000 * (len(year) == 2), _month(month) or int(month), int(day))
        if not clock:
            return datetime.combine(when, time())
        hour = int(clock[1]) % 12 + 12 * (clock[3] == "pm") if clock[3] else int(clock[1])
        return datetime.fromisoformat(f"{when}T{hour:02}{clock[2]}{(clock[4] or '').replace('utc', 'z').upper()}")
    except ValueError, OverflowError:
        return None
