"""A verdict as Markdown, in which the user's names stay text."""

import re
from collections.abc import Iterable, Mapping, Sequence

from surearm.display import counted, printable
from surearm.report import arms, headline, readout, wording
from surearm.report.findings import Findings

_SHOWN = 20  # arms
# A code host makes links of addresses, @names and #numbers even when they are escaped, but never inside a code span.
_LINK = re.compile(r"\S*(?:[@#]\w|://|www\.|\bGH-\d|:[\w+-]+:)\S*", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!#]")


def escaped(text: str, bar: str = "|") -> str:
    """`bar` is how a code span holds a |, which ends a table's cell even there."""

    def word(found: re.Match[str]) -> str:
        if not _LINK.fullmatch(found[0]):
            return _MARKUP.sub(r"\\\g<0>", found[0])
        fence = "`" * (1 + max(map(len, re.findall("`+", found[0])), default=0))
        return f"{fence} {found[0].replace('|', bar)} {fence}"

    return re.sub(r"\S+", word, printable(text))


def table(rows: Sequence[Mapping[str, str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(escaped(cell, r'\|') for cell in cells)} |"

    rule = "|---|" + "--:|" * (len(rows[0]) - 1)
    return "\n".join([line(rows[0]), rule, *(line(row.values()) for row in rows)])


def summary(result: Findings, details: str) -> str:
    title, hidden = result.design.title, len(result.arms) - _SHOWN
    blocks = [
        title and f"### {escaped(title)}",
        f"**{escaped(headline.verdict(result))}** {escaped(headline.upshot(result))}".strip(),
        *(f"> Warning: {escaped(warning)}" for warning in result.warnings),
        table(arms.rows(result, _SHOWN)),
        f"And {counted(hidden, 'more arm')}." if hidden > 0 else "",
        *(f"{escaped(title)}:\n\n{table(cells)}" for title, _, cells in readout.tables(result)),
        "\n".join(f"- **{label}:** {escaped(text)}" for label, text in wording.summary(result)),
        escaped(details),
    ]
    return "\n\n".join(filter(None, blocks))
