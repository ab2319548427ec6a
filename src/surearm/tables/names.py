"""Names of arms and columns: how they are spelled, and what they suggest."""

import re
import shlex
import unicodedata
from numbers import Integral, Real

from surearm.display import printable

# What a heading says about the layout. The first pattern that fits its words decides.
_KINDS = {
    "unit": r"(?!.*per unit)(.* )?(units?|currency|uom)",
    "metric": r"(.* )?(metric|kpi)( ?(name|id|key|type))?",
    "iterations": r"((n|num|number of|total) )?(iterations|iters|loops)|(iteration|iter|loop) count",
    "index": r"(.* )?(id|idx|uuid|index)|user|item|case|question|day|date|week|month|round|timestamp|run|trial|seed|",
    "count": r"n|trials|counts?|cnt|freq|frequency|occurrences|votes|observations|obs count|n ?obs|(n |num )?samples"
    r"|sample size|impressions|visitors|users",
    "role": r"arm|variant|variation|group|bucket|condition|version|name|model|prompt|value|mean|successes|score|outcome"
    r"|result|rate|sd|std|converted|conversions?|clicks?|revenue|latency|time|duration|rating|reward"
    r"|total|sum|average|avg|diff|difference|delta|ratio|lift",
    "error": r"(.* )?(se|sem|std ?err(or)?|error|ci|moe)( .*)?",
}


def arm_text(value: object) -> str:
    """Return the name that `value` stands for: 0 and 0.0 are both "0", and text is unchanged."""
    if isinstance(value, Real) and not isinstance(value, Integral) and float(value).is_integer():
        return str(int(float(value)))
    return str(value)


def visible(name: str) -> str:
    """Spell every kind of space plainly, and leave out those of no width."""
    if name.isprintable():
        return name.strip()
    return re.sub(r"[^\S\t\n]", " ", re.sub(r"[\u00ad\u200b\u2060\ufeff]", "", name)).strip()


def key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").strip("#\ufeff").split())


def kind_of(column: str) -> str | None:
    words = key(re.sub(r"(?<=[a-z])(?=[A-Z])|\W", " ", column))
    return next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, words)), None)


def shown(text: str) -> str:
    """Quote a user's text for a message: short, and free of control codes."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def option(name: str, text: str) -> str:
    """Spell an option so that it can be pasted into a shell."""
    return f"--{name} {shlex.quote(printable(text)) if {*text} & {*"'\\"} else repr(text)}"


def listed(texts: list[str]) -> str:
    return ", ".join(map(shown, texts[:30])) + (f" and {len(texts) - 30} more" if len(texts) > 30 else "")
