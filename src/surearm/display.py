"""Text for a terminal, and the colours that all pictures share."""

import re
import textwrap
from collections.abc import Mapping, Sequence

# Each rule's colour in every picture, from Okabe and Ito's palette, which colour-blind readers can tell apart.
RULE_COLOURS = {
    "htg": "#0072B2",
    "optimistic": "#009E73",
    "sh": "#D55E00",
    "uniform": "#000000",
    "greedy": "#CC79A7",
    "thompson": "#E69F00",
}


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def natural(name: str) -> str:
    """A key that sorts the numbers in names by their size."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey and not show."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def paragraph(text: str, label: str = "") -> str:
    return textwrap.fill(
        printable(text),
        100,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """Lay rows out under their keys: the first column to the left, the others to the right."""
    lines = [list(rows[0]), *([printable(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligned = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:], strict=True)] for line in lines)
    return "\n".join("  ".join(cells).rstrip() for cells in aligned)


def labelled(facts: Sequence[tuple[str, str]]) -> str:
    """Lay sentences out beside their labels."""
    indent = 2 + max(len(label) for label, _ in facts)
    return "\n".join(paragraph(text, label.ljust(indent)) for label, text in facts)
