"""Which of a tool's records make an arm, and which are the same item in every arm."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from surearm.tables.names import arm_text
from surearm.tables.tools.layouts import Layout, Record


class Division(NamedTuple):
    """Each record's arm and item. `by_file` says that each file holds one arm."""

    arms: list[str]
    items: list[str]
    by_file: bool


def divide(
    layout: Layout, records: Sequence[Record], arm: str | None, item: str | None, control: str | None
) -> Division:
    """Files are arms where they hold the same benchmarks. Otherwise the names are, or a part of them."""
    files, graded = [record["file"] for record in records], bool(layout.items)
    patterns = [re.escape(item)] if item else layout.items
    cases = [next(filter(None, (_text(record, each, arm) for each in patterns)), "") for record in records]
    names = _names(layout, records, cases if graded else [""] * len(records))
    held = _grouped(files, zip(names, cases, strict=True))
    alike = set.intersection(*held.values()) or (not graded and all(len(each) == 1 for each in held.values()))
    if arm:
        arms = [arm_text(record.get(arm, "")) for record in records]
    elif len(held) > 1 and alike and (control is None or control in held or not _span(layout, names, control)):
        arms = files
    else:
        arms = (
            names
            if graded
            else list(map(_arms_in(layout, list(dict.fromkeys(names)), control).get, names, names, strict=True))
        )
    if item or (graded and arms is not files):
        items = cases
    else:
        rests = names if arms is files else map(_without, names, arms, strict=True)
        items = [f"{rest} {case}".strip() for rest, case in zip(rests, cases, strict=True)]
    if not graded and all(len(each) == 1 for each in _grouped(arms, items).values()):
        items = [items[0]] * len(items)
    return Division(arms, items, len(held) > 1 and all(len(each) == 1 for each in _grouped(files, arms).values()))


def _grouped[Key, Member](keys: Iterable[Key], members: Iterable[Member]) -> dict[Key, set[Member]]:
    groups: dict[Key, set[Member]] = {}
    for key, member in zip(keys, members, strict=True):
        groups.setdefault(key, set()).add(member)
    return groups


def _text(record: Record, pattern: str, but: str | None) -> str:
    names = sorted(name for name in filter(re.compile(pattern).fullmatch, record) if name != but)
    return " ".join(arm_text(record[name]) for name in names if record[name] is not None)


def _names(layout: Layout, records: Sequence[Record], cases: Sequence[str]) -> list[str]:
    """From the fields that differ within a case. A timing's name always has the first field."""
    known = list(filter(re.compile(layout.names).fullmatch, dict.fromkeys(name for each in records for name in each)))
    known = ["arm"] if "arm" in known else known
    cells = {name: [arm_text(record.get(name, "")) for record in records] for name in known}
    used = [name for name in known if any(len(each) > 1 for each in _grouped(cases, cells[name]).values())]
    used = used if used and layout.items else list(dict.fromkeys([known[0], *used]))
    if layout.items:  # a provider's id says nothing that its label does not
        sizes = {name: len(set(cells[name])) for name in used}
        together = len(set(zip(*map(cells.__getitem__, used), strict=True)))
        used = [name for name in used if sizes[name] == together][-1:] or used
    setting = re.compile(r"(?:.*(?:params|args|config)\.)(.+)|(threads)")
    keys = [f"{match[1] or match[2]}=" if len(used) > 1 and (match := setting.fullmatch(x)) else "" for x in used]
    rows = zip(*map(cells.__getitem__, used), strict=True)
    return [" ".join(key + cell for key, cell in zip(keys, row, strict=True) if cell) or "default" for row in rows]


def _pieces(layout: Layout, name: str) -> list[str]:
    """The parts of a name, at the even places, with what stands between them."""
    return re.split(f"({layout.between})", name)


def _span(layout: Layout, names: Iterable[str], text: str) -> tuple[int, int] | None:
    """How many pieces stand before and after this text, in the first name that has it as whole parts."""
    length = len(_pieces(layout, text))
    for pieces in (_pieces(layout, name) for name in dict.fromkeys(names)):
        for start in range(0, len(pieces) - length + 1, 2):
            if "".join(pieces[start : start + length]).casefold() == text.casefold():
                return start, len(pieces) - start - length
    return None


def _arms_in(layout: Layout, names: list[str], control: str | None) -> dict[str, str]:
    """The arm stands where the control does; or it is the first part that meets every form of the rest."""

    def cut(before: int, after: int) -> Callable[[str], str]:
        return lambda name: "".join((pieces := _pieces(layout, name))[before : max(0, len(pieces) - after)]) or name

    if control and (span := _span(layout, names, control)):
        return dict(zip(names, map(cut(*span), names), strict=True))
    length = len(_pieces(layout, names[0]))
    for before in range(0, length, 2):
        arms = list(map(cut(before, length - before - 1), names))
        rests = list(map(_without, names, arms, strict=True))
        if len(set(arms)) > 1 and len(set(arms)) * len(set(rests)) == len(names):
            return dict(zip(names, arms, strict=True))
    return {}


def _without(name: str, arm: str) -> str:
    return re.sub(rf"(?s)(.*)(?<!\w){re.escape(arm)}(?!\w)", r"\1*", name, count=1)
