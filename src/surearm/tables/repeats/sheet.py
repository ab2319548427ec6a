"""What a table adds to an experiment, and what it takes the place of. No table may add to a cell what it holds."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from surearm.errors import InputError
from surearm.tables.figures import Figures, merged_by, moments_of, same, since, size
from surearm.tables.repeats import versions
from surearm.tables.repeats.ledger import Cells, Change, Groups, Held, Standing, Terms
from surearm.tables.table import Table

_CHOOSE = "If it takes their place, tell it with --replace; if its rows are all new, with --add"
_LEAST_RESTATED = 0.75  # of a day's observations: late data does not make a day shrink


@dataclass
class Sheet:
    """One version of a sheet. `parts` has its groups under each round's label, which is None if it names no rounds."""

    now: Standing
    terms: Terms
    table: Table
    parts: dict[str | None, Groups]
    round: int | None
    cumulative: bool
    replace: bool
    add: bool

    @cached_property
    def labels(self) -> list[str]:
        return [label for label in self.parts if label is not None]

    @cached_property
    def numbered(self) -> bool:
        """Whether the labels count the experiment's own rounds. The first table told settles it."""
        now = self.now
        if not self.labels or not self.labels[0].isdigit() or any(map(str.isdigit, now.dates)):
            return False
        first, settled = int(self.labels[0]), any(sheet.get("numbered") for sheet in now.sheets.values())
        if settled and first == 0:
            raise InputError("the tables so far counted from 1, and this one starts at 0")
        return self.round is None and (settled or 0 < first <= now.round + 1)

    @property
    def period(self) -> str:
        return "day" if self.terms.daily else "round"

    def refuse_nonsense(self) -> None:
        terms, now, unit = self.terms, self.now, self.table.unit
        if self.replace + self.add + self.cumulative > 1:
            raise InputError("give only one of --replace, --add and --cumulative")
        if self.labels and self.round is not None and not terms.daily:
            raise InputError("name the rounds in a column or give one round, not both")
        if terms.by_user and (self.add or ((self.round or 1) > 1 and not self.labels)):
            raise InputError("with user, each table is all the data so far and replaces the last: no --add or --round")
        if terms.by_user and not self.labels and now.round > 1:
            raise InputError(
                f"a user belongs to the {self.period} on which they were first seen: name that with --round-column"
            )
        for key, sheet in now.sheets.items() if unit else ():
            if sheet["unit"] not in (None, unit):
                raise InputError(
                    f"this table is in {unit}, and the one told under {key!r} was in {sheet['unit']}. The design names "
                    "no unit (--unit) to convert them to"
                )

    def twin(self) -> str | None:
        """The sheet whose fingerprint is these moments. Counts of 0 and 1 can agree by chance, unless rounds do."""
        if self.labels or any(not row.binary and row.summary.m2 > 0 for row in self.table.groups):
            for key, sheet in self.now.sheets.items():
                if told := moments_of(sheet["fingerprint"] or {}):
                    first = min(told)[0]
                    cells = {(label or first, arm): x for label, own in self.parts.items() for arm, x in own.items()}
                    if len(told) == len(cells) == len(_unchanged(told, cells)):
                        return key
        return None

    def change(self) -> Change:
        if self.cumulative:
            return self._of_totals()
        return self._of_rounds() if self.terms.by_user or self.labels else self._of_whole(self.parts.get(None, {}))

    def _repeated_sheets(self) -> list[str]:
        sheets = reversed(list(self.now.sheets.items()))
        return [key for key, sheet in sheets if sheet["fingerprint"] and self.table.repeats(sheet["fingerprint"])]

    # A table without rounds.

    def _of_whole(self, groups: Groups) -> Change:
        now, repeated = self.now, [] if self.add else self._repeated_sheets()
        if repeated and not self.replace:
            by_day = " A growing export needs --round-column, to name each row's day." if self.terms.daily else ""
            raise InputError(
                f"this table repeats rows that were told under the key {repeated[0]!r}. {_CHOOSE}.{by_day}"
            )
        old = []
        if self.replace and not repeated and self.round is not None:
            old = [each for each in now.held() if each.round == self.round and each.arm in groups]
        elif self.replace and now.held():
            return self._of_version(repeated or [self._last_sheet(groups)], groups)
        return Change([(groups, self.round, None)], old, old)

    def _last_sheet(self, groups: Groups) -> str:
        """A table too small or too changed to be known again replaces the last one, unless others could be meant."""
        now, last = self.now, self.now.held()[-1].sheet
        own = [each for each in self.now.held() if each.sheet == last]
        recent = all(each.round == now.round for each in own)
        if last in now.sheets and all(each.arm in groups for each in own) and (recent or len(now.sheets) == 1):
            return last
        raise InputError(f"this table repeats no earlier one: name the {self.period} that it replaces with --round")

    def _of_version(self, sheets: list[str], groups: Groups) -> Change:
        now, held = self.now, [each for each in self.now.held() if each.sheet in sheets]
        old = _cells(held)
        latest = max((each.round for each in held), default=now.round)
        if versions.grown(old, groups) and (self.round or not now.finished):
            latest = now.reach(self.round)
        if self.terms.daily and any(each.round != latest for each in held):
            raise InputError("this table holds rows of an earlier day: name that with --round, or use --round-column")
        cells = versions.spread(self.terms, self.table, groups, old, latest)
        stays = _unchanged(old, cells)
        rounds = itertools.groupby(sorted(cells.keys() - stays), lambda cell: cell[0])
        news = [({arm: cells[number, arm] for _, arm in own}, number, None) for number, own in rounds]
        return Change(news, held, [each for each in held if each.cell not in stays], sheets)

    # A table with rounds, users or running totals.

    def _of_rounds(self) -> Change:
        """Days and users are restated as a matter of course. Otherwise that must be asked for."""
        by_user, held = self.terms.by_user, [] if self.add else self.now.held()
        numbers = dict(zip(self.parts, self._numbers(), strict=True))
        cells = {(numbers[label], arm): each for label, own in self.parts.items() for arm, each in own.items()}
        stays = _unchanged(_cells(held), cells)
        sheets = self._repeated_sheets() if self.replace and not by_user else ()
        labels = {number: label for label, number in numbers.items()}
        old = [
            each
            for each in held
            if each.cell not in stays
            and (each.cell in cells or by_user or (each.sheet in sheets and each.round in labels))
        ]
        if not self.replace:
            self._refuse_restating(old, cells, labels)
        news = [
            ({arm: each for arm, each in own.items() if (numbers[label], arm) not in stays}, numbers[label], label)
            for label, own in self.parts.items()
        ]
        return Change(news, [each for each in held if each.cell in cells or by_user], old)

    def _numbers(self) -> Sequence[int | None]:
        """Each part's round, if it has one yet. Days follow the calendar, so a date that is missing is an empty day."""
        if not self.labels:
            return [1] * len(self.parts)
        if not self.terms.daily:
            return [int(label) if self.numbered else self.now.dates.get(label) for label in self.labels]
        offset = self._day_of(self.labels[0]) - _position(self.labels[0])
        return [_position(label) + offset for label in self.labels]

    def _day_of(self, first: str) -> int:
        now = self.now
        if not now.dates:
            if self.round is None and not self.numbered and now.spent and not self.terms.by_user:
                raise InputError(f"earlier days were told without dates: say with --round which day {first} is")
            return int(first) if self.numbered else self.round or 1
        label, number = next(iter(now.dates.items()))
        if label.isdigit() != first.isdigit():
            raise InputError(f"earlier tables called a day {label}, and this one {first}; name days in one way")
        if (day := number + _position(first) - _position(label)) < 1:
            raise InputError(f"{first} is before day 1 of the experiment; leave out the rows from before then")
        if self.round not in (None, day):
            raise InputError(f"by the earlier tables {first} is day {day}, not day {self.round}")
        return day

    def _refuse_restating(self, old: list[Held], cells: Mapping[Any, Figures], labels: Mapping[Any, Any]) -> None:
        for number in sorted({each.round for each in old}):
            before = _cells(each for each in old if each.round == number)
            if self.terms.by_user:
                if number not in labels:
                    raise InputError(
                        f"with user, each table is all the data so far, and this one has nothing of {self.period} "
                        f"{number}. If those users are to go, tell it with --replace"
                    )
                continue
            was, now = size(before.values()), size(cells[cell] for cell in before)
            if not self.terms.daily:
                arm = next(iter(before))[1]
                raise InputError(f"other rows of round {labels[number]} were told for arm {arm!r}. {_CHOOSE}")
            if now < _LEAST_RESTATED * was:
                raise InputError(
                    f"this table has {now:,} observations of day {number}, where {was:,} were told. {_CHOOSE}"
                )

    def _of_totals(self) -> Change:
        totals = merged_by((each.arm, each.figures) for each in self.now.held())
        places = {(group.round, self.terms.find(group.arm)): group.where for group in self.table.groups}
        if len(places) < len(self.table.groups):
            raise InputError("running totals take one row for each arm and round, and an arm is spelled in two ways")
        news: dict[str | None, Groups] = {}
        for label, groups in self.parts.items():
            for arm, total in groups.items():
                if arm in totals and total[0].n <= totals[arm][0].n and label != next(reversed(self.parts)):
                    continue
                try:
                    new = since(totals[arm], total, self.terms.binary) if arm in totals else total
                except InputError as error:
                    raise InputError(f"{places[label, arm]}, arm {arm!r}: {error}") from None
                totals[arm] = total
                if new[0].n:
                    news.setdefault(label, {})[arm] = new
        return Change([(groups, self.round, label) for label, groups in news.items()])


def _position(label: str) -> int:
    return int(label) if label.isdigit() else date.fromisoformat(label[:10]).toordinal()


def _unchanged[K](old: Mapping[K, Figures], new: Mapping[Any, Figures]) -> set[K]:
    return {cell for cell, figures in old.items() if cell in new and same(figures, new[cell])}


def _cells(held: Iterable[Held]) -> Cells:
    return merged_by((each.cell, each.figures) for each in held)
