"""What can happen to an experiment. Its log is a list of these, and its state is their fold."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from surearm.readout import Parts
from surearm.stats.moments import Joint, Moments, Summary
from surearm.storage import log


class Observations(NamedTuple):
    """Observations of one arm, in the data's units: moments for the outcome and each guardrail.

    The `Parts` of a readout follow them. With a test set, `values` has each item's value of each metric instead, and
    then its labels.
    """

    arm: str
    moments: tuple[Any, ...]
    items: Sequence[str] | None = None
    values: Sequence[Sequence[Any]] | None = None

    @property
    def n(self) -> int:
        n: int = self.moments[0].n
        return n


@dataclass(slots=True)
class Asked:
    """A round was issued. That closes the one before, if it is still open."""

    round: int
    time: float
    asks: Sequence[Sequence[Any]]  # [arm, n]
    last: bool
    unseen: bool = False  # a day that was opened just to be told or closed: until it is `Shown`, the last shares stay
    key: ClassVar[None] = None


@dataclass(slots=True)
class Shown:
    """Somebody asked for the shares of an unseen day, which are in force from now on."""

    round: int
    time: float
    key: ClassVar[None] = None


@dataclass(slots=True)
class Told:
    round: int
    time: float
    groups: Sequence[Observations]
    key: str | None = None
    digest: str | None = None  # of what was told under the key
    of: str | None = None  # the key of the tell that this continues
    marks: Sequence[str] = ()  # the digests by which a table is recognised
    sheet: Mapping[str, Any] | None = None  # see `sheets._Telling`
    date: str | None = None  # what the table calls the round
    start: int | None = None  # the number of the first observation within its arm
    order: Sequence[float] | None = None  # see `order.describe`
    guardrail_orders: Sequence[Sequence[float]] = ()
    units: Mapping[str, str] | None = None  # that a program printed, by column, where the design names none
    excess: Sequence[str] = ()  # at the end: the arms that were not asked for this, and those that make up for less
    awaited: Sequence[str] = ()
    replaces: bool = (
        False  # the cells withdrawn since the last tell made room for this one, and return if it is retracted
    )


@dataclass(slots=True)
class Closed:
    round: int
    time: float
    planned: Mapping[str, int] | None = None  # the count that each arm that still owed would have reached
    key: ClassVar[None] = None


@dataclass(slots=True)
class Finished:
    round: int
    time: float
    hopeless: bool
    planned: Mapping[str, int] | None = None
    unspent: int = 0  # what was left when the user ended it
    key: ClassVar[None] = None


@dataclass(slots=True)
class Retracted:
    """Withdraws earlier tells: the one with the key `tell`, the `cells` of all, or with both the cells of that one."""

    round: int
    time: float
    tell: str | None
    n: int
    awaited: Sequence[str]  # the arms that may make it up without that being excess
    cells: Sequence[Sequence[Any]] = ()  # [round, arm]
    certified: str | None = None  # the arm that held a certificate before
    key: ClassVar[None] = None


@dataclass(slots=True)
class Failed:
    round: int
    time: float
    arm: str
    n: int
    message: str
    start: int | None = None
    items: Sequence[str] = ()
    key: ClassVar[None] = None


@dataclass(slots=True)
class Dropped:
    round: int
    time: float
    arm: str
    key: ClassVar[None] = None


@dataclass(slots=True)
class Joined:
    round: int
    time: float
    arm: str
    cost: float
    left: float  # the part of the plan that was still to come
    first: int  # the first round that it can have data of
    key: ClassVar[None] = None


@dataclass(slots=True)
class Calibrated:
    round: int
    time: float
    bar: float
    method: str  # the version of each metric's scores
    traffic: str | None = None  # the digest of the rounds as they happened, if not as planned
    key: ClassVar[None] = None


Event = Asked | Shown | Told | Closed | Finished | Retracted | Failed | Dropped | Joined | Calibrated

_KINDS: dict[type, str] = {
    Asked: "round",
    Shown: "shown",
    Told: "tell",
    Finished: "close",
    Closed: "close",
    Retracted: "retract",
    Failed: "failure",
    Dropped: "drop",
    Joined: "join",
    Calibrated: "bar",
}
_TYPES = {kind: event for event, kind in _KINDS.items()}
_DEFAULTS = {
    event: {field.name: field.default for field in dataclasses.fields(event)[2:] if field.name != "key"}
    for event in _KINDS
}


def encode(event: Event) -> log.Entry:
    """The event as it is stored and exported."""
    fields = _DEFAULTS[type(event)].items()
    data = {name: value for name, default in fields if (value := getattr(event, name)) != default}
    if type(event) is Told:
        data["groups"] = list(map(encode_group, event.groups))
    elif type(event) is Finished:
        data["finished"] = True
    elif type(event) is Retracted:
        data["key"] = data.pop("tell")
    return log.Entry(_KINDS[type(event)], event.round, data, event.key, event.time)


def decode(stored: log.Entry) -> Event:
    kind, data = _TYPES[stored.kind], dict(stored.data)
    if kind is Told:
        data |= {"groups": list(map(_decode_group, data["groups"])), "key": stored.key}
    elif kind is Retracted:
        data["tell"] = data.pop("key")
    elif kind is Closed and data.pop("finished", False):
        kind = Finished
    event: Event = kind(stored.round, stored.time, **data)
    return event


def encode_group(group: Observations) -> list[Any]:
    """[arm, n, mean, m2, m3], with null for a moment that was not reported, then whatever else there is."""
    first, *others = (_encode_moments(each)[1:] for each in group.moments if not isinstance(each, Parts))
    more: dict[str, Any] = {"guardrails": others, "items": group.items, "values": group.values}
    if isinstance(last := group.moments[-1], Parts):
        more["parts"] = [{name: _encode_moments(each) for name, each in parts.items()} for parts in last]
    more = {name: value for name, value in more.items() if value}
    return [group.arm, int(group.n), *first, *([more] if more else [])]


def _encode_moments(moments: Moments) -> list[Any]:
    if isinstance(moments, Joint):
        return [int(moments.n), *(part.tolist() for part in moments[1:])]
    return [int(moments.n), *(None if math.isnan(part) else float(part) for part in moments[1:])]


def _decode_moments(n: int, *parts: Any) -> Moments:
    if isinstance(parts[0], list):
        return Joint(n, *map(np.array, parts))
    return Summary(n, *(math.nan if part is None else part for part in parts))


def _decode_group(stored: Sequence[Any]) -> Observations:
    arm, n, mean, m2, m3, *rest = stored
    more = rest[0] if rest else {}
    moments: list[Any] = [_decode_moments(n, *parts) for parts in [(mean, m2, m3), *more.get("guardrails", ())]]
    if "parts" in more:
        moments.append(Parts(*({name: _decode_moments(*x) for name, x in each.items()} for each in more["parts"])))
    return Observations(arm, tuple(moments), more.get("items"), more.get("values"))


def key_of(number: int, event: Told) -> str:
    """The key that retracts a tell. One that was given none goes by its number in the log."""
    return event.key or event.of or f"auto:{number}"


def sheet_of(number: int, event: Told) -> str:
    """The key that all versions of one sheet go by."""
    return event.sheet.get("key") or key_of(number, event) if event.sheet else key_of(number, event)


def standing(events: Sequence[Event]) -> list[tuple[int, Event]]:
    """The numbered events, without retractions and what they withdrew."""
    keys: set[str | None] = set()
    cells: set[tuple[Any, ...]] = set()
    found: list[tuple[int, Event]] = []
    undone = False
    for number, event in reversed(list(enumerate(events, 1))):
        if isinstance(event, Retracted):
            cells |= {(event.tell, *cell) for cell in event.cells if not undone}
            keys |= set() if event.cells else {event.tell}
        elif isinstance(event, Told) and (keys or cells):
            withdrawn = key_of(number, event) in keys
            undone = event.replaces and withdrawn
            if cells:
                owners = None, sheet_of(number, event)
                kept = [g for g in event.groups if all((owner, event.round, g.arm) not in cells for owner in owners)]
                event = dataclasses.replace(event, groups=kept)
            if not withdrawn:
                found.append((number, event))
        else:
            found.append((number, event))
    return found[::-1]


def standing_tells(events: Sequence[Event]) -> Iterator[tuple[int, Told]]:
    return ((number, event) for number, event in standing(events) if isinstance(event, Told))
