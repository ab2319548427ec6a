"""Numbers, words and units as people and programs write them. Files and programs' output share this parser."""

import math
import re
import unicodedata
from typing import Any

from surearm.errors import InputError

OTHER_MARK = {".": ",", ",": "."}
# What a number looks like under each decimal mark, in a syntax that `re` and Arrow both take.
NUMERALS = {
    mark: rf"[-+]?(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    rf"|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{2,3}})*[{group}][0-9]{{3}}(?:[{mark}][0-9]*)?)(?:[eE][-+]?[0-9]+)?"
    for mark, group in OTHER_MARK.items()
}
WORDS = {
    **dict.fromkeys(("true", "yes", "pass", "passed", "success", "correct", "wahr", "vrai"), "1"),
    **dict.fromkeys(("false", "no", "fail", "failed", "failure", "incorrect", "falsch", "faux"), "0"),
    "C": "1",
    "I": "0",
}

_DURATIONS = {
    "ps picosecond": 10**0,
    "ns nsec nanosecond": 10**3,
    "us \N{GREEK SMALL LETTER MU}s usec microsecond": 10**6,
    "ms msec millisecond": 10**9,
    "s sec second": 10**12,
    "min minute": 60 * 10**12,
    "h hr hour": 3600 * 10**12,
    "d day": 86400 * 10**12,
}
_SIZES = {"B byte": 1}
for _power, _prefix in enumerate(("kilo", "mega", "giga", "tera"), 1):
    _SIZES[f"{_prefix[0].upper()}B {_prefix}byte {_prefix[0]}byte"] = 1000**_power
    _SIZES[f"{_prefix[0].upper()}iB {_prefix[:2]}bibyte"] = 1024**_power
_CURRENCIES = {"$": "$ usd dollar", "€": "€ eur euro", "£": "£ gbp", "¥": "¥", "₹": "₹ inr"}
# Each spelling's usual name, kind and size.
_UNITS = {
    spelling: (names.split()[0], kind, size)
    for kind, sizes in (
        ("duration", _DURATIONS),
        ("size", _SIZES),
        ("share", {"% percent": 1}),
        *((sign, {names: 1}) for sign, names in _CURRENCIES.items()),
    )
    for names, size in sizes.items()
    for name in names.lower().split()
    for spelling in ((name, f"{name}s") if len(name) > 2 or name == "hr" else (name,))
}
_EACH = re.compile(r"(?:/| per )(?:iter|iteration|it|op|call|loop|run|req|request)$")
_SIGN = re.compile(r"^([-+(]?) ?([$€£¥₹]) ?")
_SUFFIX = re.compile(r"(?<=[\d.,]) ?([$€£¥₹%]|[^\W\d_]+(?:(?:/| per )[^\W\d_]+)?)(?=[-)]?$)")
_SPACED = re.compile(r"[-+]?\d{1,3}(?:[ '\u2019]\d{3})+(?:[.,]\d+)?")
_CLOCK = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
_PARTS = re.compile(r"(?:(\d+) ?d ?)?(?:(\d+) ?h ?)?(?:(\d+) ?m(?:in)? ?)?(?:(\d+(?:[.,]\d+)?) ?s)?")


def parse_quantity(text: str, unit: str | None = None) -> tuple[float, str | None]:
    """Return the number that `text` stands for, in `unit` if one is given, and the unit that the text names.

    A number without a unit is taken to be in `unit`. 85% is 0.85, unless `unit` is "%". A comma that may mark
    thousands does.
    """
    numeral, found = split_quantity(text)
    value = next((value for value in readings(numeral) if not math.isnan(value)), math.nan)
    if not math.isfinite(value):
        raise InputError(f"{text[:80]!r} is not a finite number")
    try:
        return convert(value, found, unit), found
    except InputError as error:
        raise InputError(f"{text[:80]!r}: {error}") from None


def readings(numeral: str) -> list[float]:
    """Return the number if a point marks decimals, and if a comma does; NaN where that cannot be."""
    return [
        float(numeral.replace(OTHER_MARK[mark], "").replace(mark, ".")) if re.fullmatch(pattern, numeral) else math.nan
        for mark, pattern in NUMERALS.items()
    ]


def split_quantity(text: str) -> tuple[str, str | None]:
    """Return a plain spelling of the number, which is yet to be checked, and the usual name of its unit."""
    text = re.sub(r"[\u2212\u2010-\u2013]", "-", text.strip())
    if re.search(r"[\u00b2\u00b3\u00b9\u2070-\u2089]", text):  # NFKC would turn 10² into 102
        return text, None
    text = unicodedata.normalize("NFKC", text)
    if word := WORDS.get(text) or WORDS.get(text.lower()):
        return word, None
    match = _CLOCK.fullmatch(text) or _PARTS.fullmatch(text)
    if match and sum(map(bool, match.groups())) > 1:
        days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
        return f"{round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1e9)}e-9", "s"
    unit = None
    if match := _SIGN.match(text):
        text, unit = match[1] + text[match.end() :], match[2]
    elif match := _SUFFIX.search(text):
        text, unit = text[: match.start()] + text[match.end() :], unit_name(match[1])
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    return re.sub(r"[ '\u2019]", "", text) if _SPACED.fullmatch(text) else text, unit


def unit_name(unit: str) -> str:
    """Return the usual spelling: "msec" and "ms/iter" are both "ms". A unit that is not known keeps its own."""
    return "/".join(name for name, _, _ in _factors(unit))


def is_unit(text: str) -> bool:
    """Whether `text` is a unit that is known here."""
    return all(name.lower() in _UNITS and kind != "other" for name, kind, _ in _factors(text))


def convert[Values](value: Values, from_unit: str | None, to_unit: str | None) -> Values:
    """Convert a number or an array. Without one of the units it stays as it is, except that percent become a share."""
    converted: Any = value
    if from_unit is not None and to_unit is None:
        converted = converted / 100 if unit_name(from_unit) == "%" else value
    elif from_unit is not None and to_unit is not None:
        old, new = _factors(from_unit), _factors(to_unit)
        kinds = [[(kind, kind == "other" and name.removesuffix("s")) for name, kind, _ in f] for f in (old, new)]
        if kinds[0] != kinds[1]:
            raise InputError(f"{from_unit!r} cannot be converted to {to_unit!r}")
        up = old[0][2] * math.prod(size for _, _, size in new[1:])
        down = new[0][2] * math.prod(size for _, _, size in old[1:])
        common = math.gcd(up, down)
        converted = converted * float(up // common) / float(down // common) if up != down else value
    return converted  # type: ignore[no-any-return]


def _factors(unit: str) -> list[tuple[str, str, int]]:
    """The unit above the line, and any below it. A small b after a capital may mean bits, so it is not converted."""
    parts = re.split("/| per ", _EACH.sub("", unicodedata.normalize("NFKC", unit).strip()))
    return [
        (None if re.fullmatch(r"[KMGT]i?b", part) else _UNITS.get(part.lower())) or (part, "other", 1) for part in parts
    ]
