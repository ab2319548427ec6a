"""Numbers and lists as people type them."""

import csv
import math
import os
import re
from contextlib import suppress

from surearm.errors import InputError
from surearm.limits import MAX_ARMS
lazy from surearm import checks
lazy from surearm.design import Guardrail
lazy from surearm.metric import Metric
lazy from surearm.quantities import is_unit, parse_quantity
lazy from surearm.tables import read_arms, read_means

_MEAN = re.compile(r"(?:(?P<name>.+?)\s*=\s*)?(?P<mean>[^\sx*=]+)(?:\s*[x*]\s*(?P<times>\d{1,12}))?", re.IGNORECASE)
_NUMBER_OF = re.compile(r"-?\d[\d_]*|[1-9]\d{0,2}(,000)+|\de\d")
_GUARDRAIL = re.compile(
    r"(?P<column>.*[^\s<>])\s*(?P<side>[<>])=?\s*(?P<control>control\s*(?=[-+]|$))?(?P<limit>.*)", re.I
)
_COUNT_FIRST = re.compile(r"(?P<times>[1-9]\d*)\s*[x*]\s*(?P<mean>[^\sx*=]+)", re.IGNORECASE)


def parse_count(text: str) -> int:
    """Read 20000, 20,000, 20_000 or 2e4."""
    plain = str(text).replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", str(text)) else str(text)
    with suppress(ValueError):
        if float(plain).is_integer() and not re.fullmatch(r"\d{1,3}\.\d{3}", plain):
            return int(float(plain))
    raise InputError(f"{text!r} is not a whole number such as 20000 or 2e4")


def parse_budget(text: str) -> float:
    """Read a count, or money such as 12.50."""
    return float(text) if re.fullmatch(r"\d*\.\d*[1-9]0*", str(text)) else parse_count(text)


def parse_amount(text: str, unit: str | None = None) -> tuple[float, str | None]:
    """Read 0.2, 200ms or 5%: the number, in `unit` if there is one, and the unit that the text names."""
    with suppress(ValueError):
        return float(text), None
    value, found = parse_quantity(text, unit)
    if found is not None and unit is None and not is_unit(found):
        raise InputError(f"{text!r} is not a number such as 0.2, 200ms or 5%")
    return value, found


def parse_guardrail(text: str) -> Guardrail:
    """Read chars<350, latency<200ms, unsubscribed<control+0.002 or revenue>control-1%."""
    try:
        if not (match := _GUARDRAIL.fullmatch(text.strip())):
            raise InputError("it has no column followed by < or >")
        limit, unit = parse_amount(match["limit"].replace(" ", "") or ("0" if match["control"] else ""))
    except InputError as error:
        raise InputError(
            f"the guardrail {text!r} cannot be read: {error}. Write it in quotes, like 'chars<350', "
            "'unsubscribed<control+0.002' or 'revenue>control-1%'"
        ) from None
    below, fixed = match["side"] == "<", not match["control"]
    return Guardrail(
        Metric(match["column"], None if unit == "%" else unit),
        0.0 - limit if below and not fixed else limit,  # a margin counts in the direction that is better
        "below" if below else "above",
        relative=unit == "%" and not fixed,
        fixed=fixed,
    )


def parse_output(path: str) -> str:
    """What is written is text, which must neither pass for a workbook nor replace one."""
    if path.lower().endswith((".xlsx", ".xls", ".ods", ".parquet", ".pdf", ".docx", ".png")):
        raise InputError(f"cannot write {path}: tables are written as .csv, and reports as .html")
    return path


def parse_share(text: str) -> float:
    """Read 0.02 or 2%."""
    number, percent = str(text).strip().removesuffix("%"), str(text).strip().endswith("%")
    try:
        return float(f"{number.strip()}e-2" if percent else number)
    except ValueError:
        raise InputError(f"{text!r} is not a number such as 0.05 or 5%") from None


def parse_means(text: str) -> tuple[list[str], list[float]]:
    """Return the arms and their means, from a list such as `0.1,-1x31` or `a=0.1,b=0`, or from a file."""
    if text == "-" or os.path.exists(text):
        named, means = read_means(text)
        return named or [str(i) for i in range(len(means))], means
    names: list[str] = []
    means = []
    for item in _items(text):
        match = _MEAN.fullmatch(item.strip())
        try:
            mean = float(match["mean"]) if match else math.nan
        except ValueError:
            mean = math.nan
        if match is None or not math.isfinite(mean):
            raise InputError(f"{item.strip()!r} is neither a file nor a mean; write means like 0.1,-1x31 or a=0.1,b=0")
        times = int(match["times"] or 1)
        if not times:
            raise InputError(f"{item.strip()!r} repeats a mean 0 times; the mean comes first, as in 0.1,-1x31")
        if len(means) + times > MAX_ARMS:
            raise InputError(f"the number of means is past the limit of {MAX_ARMS:,}")
        for copy in range(1, times + 1):
            names.append(f"{match['name']}{copy if match['times'] else ''}" if match["name"] else str(len(means)))
            means.append(mean)
    return names, means


def _items(text: str) -> list[str]:
    """Split a list at its commas, or else its semicolons. "1 x 0.1; 31 x -1" can only have its counts first."""
    plain = text.replace("\N{MINUS SIGN}", "-").replace("\N{MULTIPLICATION SIGN}", "x").strip()
    plain = plain[1:-1] if plain.startswith("[") and plain.endswith("]") else plain
    items = plain.split("," if "," in plain else ";")
    pairs = [pair for item in items if (pair := _COUNT_FIRST.fullmatch(item.strip()))]
    if len(pairs) == len(items) and not all(re.fullmatch(r"[1-9]\d*", pair["mean"]) for pair in pairs):
        return [f"{pair['mean']}x{pair['times']}" for pair in pairs]
    return items


def parse_arms(text: str) -> int | list[str]:
    """Read `a,b,c` (a name with a comma is quoted as in CSV), a number of arms, or a file of names."""
    names = parse_names(text, "arm")
    return checks.whole("the number of arms", names, 1, MAX_ARMS) if isinstance(names, int) else names


def parse_names(text: str, what: str) -> int | list[str]:
    """Read a number, a list, or a file: a name to a line, or a table whose column is called `what`."""
    if _NUMBER_OF.fullmatch(text.strip()):
        return parse_count(text.strip())
    if _is_file(text, what):
        return read_arms(text, what)
    return _cells(text, what)


def parse_costs(text: str) -> dict[str, float]:
    """Read `a=1,b=0.5`, or a table with the columns arm and cost."""
    if _is_file(text, "cost"):
        names, prices = read_means(text, ("cost", "price"))
        if names is None:
            raise InputError(f"--costs names each price, so {text} needs an arm column")
        return dict(zip(names, prices, strict=True))
    return _by_arm(text, "cost")


def parse_shares(text: str) -> dict[str, float] | str:
    """Read `a=90,b=10` or `even`. Equal numbers without names are even too."""
    if "=" not in text and (
        text.lower() == "even" or len(set(parts := re.split(r"\s*[,/:]\s*", text))) == 1 < len(parts)
    ):
        return "even"
    return _by_arm(text, "share")


def _by_arm(text: str, what: str) -> dict[str, float]:
    pairs = [cell.rpartition("=") for cell in _cells(text, what)]
    if not pairs or not all(name.strip() for name, _, _ in pairs):
        raise InputError(f"--{what}s names each arm's {what}, as in a=2,b=1; not {text!r}")
    found = {name.strip(): parse_amount(number)[0] for name, _, number in pairs}
    if len(found) < len(pairs):
        raise InputError(f"--{what}s names one arm twice")
    return found


def _is_file(text: str, what: str) -> bool:
    if not os.path.isfile(text) and re.fullmatch(r"[^,=]*\.(txt|csv|tsv|xlsx|parquet|jsonl?)", text):
        raise InputError(f"there is no file {text!r} to read the {what}s from")
    return os.path.isfile(text)


def _cells(text: str, what: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([re.sub(r"[\r\n]+", ",", text)], skipinitialspace=True), [])]
    except csv.Error as error:
        raise InputError(f"cannot read the {what}s: {error}") from None
