"""Names of arms and columns: how they are spelled, and what they suggest."""

import re
import unicodedata
from numbers import Integral, Real

_ID = " ?(id|ids|idx|key|uuid|hash|no|number|index)"
_USERS = "user|visitor|customer|member|participant|patient|person|player|respondent|subscriber"
_ITEMS = "item|case|test ?case|doc|document|question|example|problem"
# What a column that no option names may hold. The first pattern that fits its words decides.
_KINDS = {
    "unit": r"(?!.*per unit)(.* )?(units?|currency|uom)",
    "metric": r"(.* )?(metric|kpi|measure|goal|scorer)( ?(name|id|key|type|dimension))?"
    r"|(variable|statistic|stat|indicator|measurement|filter|event|conversion action)( ?(name|id|key|type))?",
    "iterations": r"((n|num|number of|total) )?(iterations|iters|loops)|(iteration|iter|loop) count",
    "user": rf"(.* )?({_USERS}|client|account|subject|device|session|cookie|anonymous|anon|distinct|pseudo|unit){_ID}"
    rf"|({_USERS})( ?name)?|uid|cookie|e ?mail( address)?",
    "item": rf"(.* )?({_ITEMS}|sample|task|instance|query){_ID}|{_ITEMS}|input|query|id|uuid|qid|test idx",
    "split": r"(.* )?(campaign|experiment|exp|test|ad|ad ?set|group|variant|variation|creative|placement|channel|source"
    r"|country|region|geo|city|market|site|store|platform|os|browser|category|segment|cohort|run|batch|job|host|day"
    r"|date|week|hour) ?id|day|date|week|month|round|timestamp|run|trial|rep|repeat|iteration|seed|index|row|sample|",
    "id": r".* (id|uuid)",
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


def listed(texts: list[str]) -> str:
    return ", ".join(map(shown, texts[:30])) + (f" and {len(texts) - 30} more" if len(texts) > 30 else "")
