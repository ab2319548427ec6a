"""Where the header is, and which column plays which role. A role is named as its option is."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from surearm.errors import InputError
from surearm.quantities import is_unit
from surearm.tables.grid import Batches, Grid
from surearm.tables.names import key, kind_of, listed, shown
lazy from surearm.tables.columns import BAD, Numbers, spelled

MEASURES = ("value", "mean", "successes")
SPREADS = ("sd", "variance", "skew")
WHOLE = ("count", "successes")
LABELS = ("arm", "round", "item", "strata", "cluster")
NAMED = ("round", "item", "user", "strata", "cluster")  # roles that have no default name
LOOKED_AT = ("where", "label", "metric", "unit", "iterations")  # kinds that are read as text
FOUND = 2
SPREAD = r"\bsd\b|dev|\bstd\b(?! ?err)"
DEFAULTS = {
    "n": ("n", "trials", "count"),
    "sd": ("sd", "std", "stdev", "stddev"),
    "variance": ("variance", "var"),
    "skew": ("skew", "skewness"),
}


class Extra(NamedTuple):
    """The role of a column that no option names. Its `kind` is "number", "segment" or one of `LOOKED_AT`."""

    kind: str
    column: int


type Role = str | Extra


def find_header(grids: list[Grid], rank: Callable[[list[str]], int], advice: str) -> Grid:
    """Return the grid with its header set: the first row that ranks highest."""
    best: list[tuple[tuple[int, int], Grid, int]] = []
    for grid in grids:
        words = [sum(bool(re.search(r"[^\W\d]", cell)) for cell in row) for row in grid.head]
        ranks = [rank(row) for row in grid.head]
        if rows := [(r * (r == FOUND or words[i] > 1), words[i], i) for i, r in enumerate(ranks) if any(grid.head[i])]:
            score, width, index = max(rows, key=lambda row: (row[0], row[0] == FOUND or row[1]))
            best.append(((score, width), grid, index))
    if not best:
        raise InputError("the table is empty")
    sheets = [grid.sheet for (score, _), grid, _ in best if grid.sheet and score == FOUND]
    if len(sheets) > 1:
        raise InputError(f"several sheets hold such a table: {listed(sheets)}. {advice}")
    _, grid, index = max(best, key=lambda entry: entry[0])
    header = grid.head[index]
    return grid._replace(start=index + 1, header=header[: max(i for i, name in enumerate(header) if name) + 1])


def column(header: Sequence[str], name: str, option: str) -> int:
    """Return the column of that name. Case and spacing may differ, if just one fits."""
    found = [i for i, cell in enumerate(header) if cell == name.strip()]
    found = found or [i for i, cell in enumerate(header) if key(cell) == key(name)]
    if not found:
        raise missing(header, shown(name), [option] if option else [])
    if len(found) > 1:
        raise InputError(f"the columns {listed([header[i] for i in found])} could each be {shown(name)}. Rename one")
    return found[0]


def missing(header: Sequence[str], what: str, roles: Sequence[str]) -> InputError:
    options = " or ".join("--round-column" if role == "round" else f"--{role}" for role in roles)
    advice = f". Name the right one with {options}" if roles else ""
    return InputError(f"there is no column {what}; the columns are {listed([name for name in header if name])}{advice}")


class Roles:
    """The columns that the user named, by role; None stands for the default name. `outcome` is the metric's name."""

    def __init__(self, named: Mapping[str, str | None], outcome: str = "value") -> None:
        self.named = {role: str(name) for role, name in named.items() if name is not None}
        self.outcome = outcome
        self.measures = [role for role in MEASURES if role in self.named]
        for group in (MEASURES, ("sd", "variance", "sem"), ("item", "user"), ("item", "strata")):
            if len(given := [role for role in group if role in self.named]) > 1:
                raise InputError(f"give only one of --{' and --'.join(given)}")
        self.outcomes = [self.named[role] for role in self.measures] or [outcome, *MEASURES, "rate"]
        self.measures = self.measures or (["mean"] if self.named.keys() & {*SPREADS, "sem"} else list(MEASURES))

    def rank(self, row: list[str]) -> int:
        """Count a point for an arm column, and one for a column of outcomes."""
        keys = set(map(key, row))
        return (key(self.named.get("arm", "arm")) in keys) + any(key(name) in keys for name in self.outcomes)

    def find(self, header: Sequence[str], role: str) -> int | None:
        if role in self.named:
            return column(header, self.named[role], role) if self.named[role] else None
        free = set(DEFAULTS.get(role, [role])) - set(map(key, self.named.values()))
        found = [i for i, cell in enumerate(header) if key(cell) in free]
        if len(found) > 1:
            names = listed([header[i] for i in found])
            raise InputError(f"the columns {names} could each be the {role}. Rename one, or choose with --{role}")
        return found[0] if found else None

    def resolve(self, header: Sequence[str]) -> dict[Role, int]:
        """Return each role's column. `n` comes back as `count`, since both weigh a row."""
        if (arm := self.find(header, "arm")) is None:
            raise missing(header, "'arm'", ["arm", "wide"])
        measure, index = self._measure(header)
        size = "count" if measure == "value" or (self.named.get("count") and "n" not in self.named) else "n"
        roles = [size, *SPREADS, "sem"] if measure == "mean" else [size]
        for role in self.named.keys() - {"arm", *NAMED, measure, *roles}:
            raise InputError(
                f"--{role} does not fit a table read by its {measure} column, which takes --{', --'.join(roles)}"
            )
        layout = {"arm": arm, measure: index}
        for role in [*roles, *(role for role in NAMED if role in self.named)]:
            if (found := self.find(header, role)) is not None:
                layout["count" if role == size else role] = found
        spreads = sorted((x for x in ("sd", "variance", "sem") if x in layout), key=lambda x: x not in self.named)
        for role in spreads[1:]:
            del layout[role]
        if "sd" in layout and kind_of(name := header[layout["sd"]]) == "error" and not re.search(SPREAD, key(name)):
            raise InputError(
                f"column {shown(name)} looks like the error of a mean, which is far less than the spread of single "
                "observations that --sd takes. Name a standard error with --sem"
            )
        for role, index in layout.items():
            if list(layout.values()).count(index) > 1:
                raise InputError(f"column {shown(header[index])} cannot be the {role} and something else too")
        if measure != "value" and "count" not in layout:
            raise missing(header, "'n' for the number of observations in each row", ["n"])
        for role in layout.keys() & {"item", "user", "cluster"} if "count" in layout else ():
            raise InputError(f"--{role} needs a row for each observation, and these rows are summaries or have counts")
        return dict(layout.items())

    def _measure(self, header: Sequence[str]) -> tuple[str, int]:
        keys = list(map(key, header))
        measures = {role: i for role in self.measures if (i := self.find(header, role)) is not None}
        if len(self.measures) > 1 and key(self.outcome) in set(keys) - set(MEASURES):
            own = {"value": column(header, self.outcome, "value")}
            measures = own | measures if "n" in self.named else own
        if "n" in self.named and len(measures) > 1:
            measures.pop("value", None)
        if not measures and "rate" in keys and "mean" in self.measures:
            return "mean", keys.index("rate")
        if not measures:
            raise missing(header, " or ".join(map(shown, dict.fromkeys(self.outcomes[:4]))), self.measures)
        if len(measures) > 1:
            choices = " or ".join(f"--{role} {shown(header[i])}" for role, i in measures.items())
            raise InputError(f"the table can be read in more than one way. Choose with {choices}")
        return measures.popitem()

    def arm_columns(self, grid: Grid, others: Sequence[str]) -> list[int]:
        """Return the columns that are arms, if nothing else fits: numbers under names that suggest no other role."""
        taken = set(map(key, [*self.named.values(), *others]))
        if self.named.keys() - set(NAMED) or self.rank(list(grid.header)):
            return []
        indexes = ("index", "unit", "metric")
        arms = [i for i, name in enumerate(grid.header) if key(name) not in taken and kind_of(name) not in indexes]
        names = [grid.header[i] for i in arms]
        if len(arms) < 2 or any(map(kind_of, names)) or not re.search(r"[^\W\d]", "".join(names)):
            return []
        unnamed = [i for i, name in enumerate(grid.header) if not name]
        for _, cells in islice(grid.batches({*arms, *unnamed}), 1):
            seen = set()
            for index in list(arms):
                (numbers := Numbers({})).add(cells[index][:50])
                values = numbers.values["."][0].tolist()
                if 2 * (numbers.kinds[0] == BAD).sum() >= len(values) or tuple(values) in seen:
                    return []
                seen |= {tuple(values)} if len(set(values)) > 5 else set()  # a copy of a column is no second arm
                if len(set(values)) > 5 and len({b - a for a, b in pairwise(values)}) == 1:  # it counts the rows
                    arms.remove(index)
            if any(text.isalpha() for index in unnamed for text in spelled(cells[index][:2])):
                return []  # rows with names, such as "count" and "mean", are no observations
        return arms if len(arms) > 1 else []


def joined(grid: Grid, names: Sequence[str]) -> Grid:
    """Add a column that holds the cells of several, with slashes between them."""
    parts, last = [column(grid.header, name, "item") for name in names], len(grid.header)

    def read(start: int, width: int, columns: set[int]) -> Batches:
        for lines, cells in grid.batches({*parts, *columns} - {last}):
            rows = zip(*(spelled(cells[index]) for index in parts), strict=True)
            yield lines, cells | {last: ["/".join(row) if all(row) else None for row in rows]}

    return grid._replace(read=read, header=[*grid.header, ",".join(names)])


def stacked(grid: Grid, arms: list[int]) -> Grid:
    """Turn a column for each arm into `arm`, `value` and the unit in its heading, after any other columns."""
    others = [i for i in range(len(grid.header)) if i not in arms]
    endings = {arm: "".join(re.findall(r"[(\[](\w+)[)\]]$", grid.header[arm])) for arm in arms}
    units = endings if all(map(is_unit, endings.values())) else {}

    def read(start: int, width: int, columns: set[int]) -> Batches:
        for lines, cells in grid.batches({*arms, *(others[i] for i in columns if i < len(others))}):
            for arm in arms:
                name, unit = [grid.header[arm]] * len(lines), [units.get(arm)] * len(lines)
                parts = [*map(cells.get, others), name, cells[arm], unit]
                yield lines, {i: parts[i] for i in columns}

    added = ["arm", "value", "value unit"] if units else ["arm", "value"]
    return grid._replace(read=read, header=[*(grid.header[i] for i in others), *added])
