"""An experiment as one JSON document that loads again, and as rows for a spreadsheet."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from surearm import checks
from surearm.design import Design
from surearm.errors import InputError
from surearm.experiment.events import (
    Asked,
    Calibrated,
    Event,
    Observations,
    Told,
    decode,
    encode,
    key_of,
    standing_tells,
)
from surearm.experiment.state import State
from surearm.limits import MAX_VALUE
from surearm.readout import Parts
from surearm.rules.base import Rule
from surearm.stats.moments import Moments, Summary
from surearm.storage import log
from surearm.storage.location import describe
lazy from surearm.storage.migrations.content import upgraded_events, upgraded_header
lazy from surearm.storage.sql_log import FORMAT

COLUMNS = ("event", "time", "kind", "round", "arm", "asked", "n", "mean", "sd", "skew", "key", "note", "metric", "item")


def header(design: Design, first: Calibrated) -> dict[str, Any]:
    return {"design": design.to_dict(), "bar": first.bar, "method": first.method}


def parse_header(stored: Mapping[str, Any], rule: Rule | None) -> tuple[Design, Calibrated]:
    design = Design.from_dict(stored["design"], rule=rule)
    return design, Calibrated(0, 0.0, checks.number("bar", stored["bar"]), stored["method"])


def document(design: Design, first: Calibrated, events: Sequence[Event]) -> dict[str, Any]:
    rows = json.loads(json.dumps([encode(event)._asdict() for event in events]))
    return {"surearm": FORMAT, **header(design, first), "log": rows}


def parse(exported: Any, rule: Rule | None) -> tuple[Design, Calibrated, list[Event]]:
    """Read a document back, and check that its log can be followed."""
    try:
        content = exported if isinstance(exported, Mapping) else json.loads(Path(exported).read_bytes())
        if content["surearm"] > FORMAT:
            raise InputError(f"this export has format {content['surearm']}, from a newer surearm; upgrade to read it")
        entries = [log.Entry(**event) for event in json.loads(json.dumps(content["log"], allow_nan=False))]
        if content["surearm"] < FORMAT:
            content, entries = upgraded_header(dict(content)), upgraded_events(entries)
        (design, first), events = parse_header(content, rule), list(map(decode, entries))
        _check(design, events)
        State.of_log(design, first, events)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the export {describe(exported)}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"this is not a whole export of a surearm experiment ({repr(error)[:100]})") from None
    return design, first, events


def _check(design: Design, events: Sequence[Event]) -> None:
    issued = 0
    for number, event in enumerate(events, 1):
        issued += isinstance(event, Asked)
        groups = event.groups if isinstance(event, Told) else ()
        counts = [n for _, n in event.asks] if isinstance(event, Asked) else [group.n for group in groups]
        moments = [each for group in groups for each in _moments(group)]
        if (
            not (1 <= event.round <= issued if groups or event.round != issued else True)
            or (isinstance(event, Asked) and event.round != issued)
            or not 0 <= event.time < 1e11
            or any(type(n) is not int or n < 1 for n in counts)
            or any(len(group.moments) != len(design.questions) + design.has_parts for group in groups)
            or any(not np.max(np.abs(each.mean)) <= MAX_VALUE for each in moments)
            or any(isinstance(each, Summary) and each.m2 < 0 for each in moments)
        ):
            raise ValueError(f"event {number} is damaged")


def _moments(group: Observations) -> Iterator[Moments]:
    for each in group.moments:
        yield from (*each.also.values(), *each.segments.values()) if isinstance(each, Parts) else [each]


def rows(exported: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A row for each event, arm and metric, or item of a test set. What was withdrawn has the kind `retracted`."""
    stored = [log.Entry(**event) for event in exported["log"]]
    events, design = list(map(decode, stored)), exported["design"]
    metrics = [each.get("metric", {}).get("name", "value") for each in (design, *design.get("guardrails", ()))]
    stands = {(number, group.arm) for number, told in standing_tells(events) for group in told.groups}
    for number, (event, (kind, _, data, _, _)) in enumerate(zip(events, stored, strict=True), 1):
        time = datetime.fromtimestamp(event.time, UTC).isoformat(timespec="seconds")
        row = {"event": number, "time": time, "kind": kind, "round": event.round}
        if isinstance(event, Asked):
            yield from ({**row, "arm": arm, "asked": n} for arm, n in event.asks)
        elif isinstance(event, Told):
            row |= {"key": key_of(number, event), "note": event.date}
            for group in event.groups:
                row |= {"kind": kind if (number, group.arm) in stands else "retracted", "arm": group.arm}
                yield from ({**row, **figures} for figures in _figures(group, metrics))
        else:
            note = "finished" if data.get("finished") else data.get("message", data.get("bar", data.get("cost")))
            yield {**row, "arm": data.get("arm"), "key": data.get("key"), "note": note}


def _figures(group: Observations, metrics: list[str]) -> Iterator[dict[str, Any]]:
    for m, (metric, each) in enumerate(zip(metrics, group.moments, strict=False)):
        if group.items and group.values:
            pairs = zip(group.items, group.values[m], strict=True)
            yield from ({"metric": metric, "item": item, "n": 1, "mean": value} for item, value in pairs)
            continue
        n, mean, m2, m3 = each if isinstance(each, Summary) else each.combined(np.eye(len(each.mean))[0])
        sd = math.sqrt(m2 / (n - 1)) if n > 1 and m2 >= 0 else None
        skew = m3 / (m2 * math.sqrt(m2 / n)) if sd and not math.isnan(m3) else None
        yield {"metric": metric, "n": n, "mean": mean, "sd": sd, "skew": skew}
