"""Headers and events of formats 1 and 2 in today's shape, for databases and exports alike.

A log of format 2 may have been begun in format 1, so each goes by its shape and not by a number.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from surearm.storage.log import Entry


def upgraded_header(header: dict[str, Any]) -> dict[str, Any]:
    """Format 1 names no method: its bars are for the first version of the scores."""
    with suppress(AttributeError, LookupError, TypeError):  # damage is for the reader to name
        return {**header, "method": header.get("method", f"{header['design']['model']['name']}-1")}
    return header


def upgraded_events(entries: Iterable[Entry]) -> list[Entry]:
    """Format 1 says of every round whether it was the last, and keeps no note on a table.

    A table's rows are gone, so its fingerprint is the moments in its events, which follow one another.
    """
    upgraded = []
    moments: list[Any] = []
    for entry in entries:
        data = entry.data
        with suppress(AttributeError, LookupError, TypeError):
            if entry.kind == "close" and data.get("finished") is False:
                data = {name: value for name, value in data.items() if name not in ("finished", "hopeless")}
            elif entry.kind == "tell" and "marks" in data:
                if "of" not in data:
                    moments = []
                    note = {"missing": {}, "crossed": 0, "unit": None, "fingerprint": {"moments": moments}}
                    data = {"sheet": note, **data}
                moments.extend([data.get("date", str(entry.round)), *group[:4]] for group in data["groups"])
        upgraded.append(entry._replace(data=data))
    return upgraded
