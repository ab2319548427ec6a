"""Leases, and further fields of events. What format 1 wrote takes today's shape; damaged rows are left as they are."""

import json
from contextlib import suppress

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Text, text

from surearm.storage.migrations.content import upgraded_events, upgraded_header
from surearm.storage.sql_log import EVENT_COLUMNS, checksum, from_row, to_json

revision = "3"
down_revision = "2"

_HEADERS = "SELECT id, name, header, checksum FROM surearm_experiments"
_EVENTS = f"""
SELECT experiment, number, {EVENT_COLUMNS}, checksum FROM surearm_events
WHERE experiment = :id AND (data LIKE '%"marks"%' OR data LIKE '%"finished"%') ORDER BY number
"""
_SET_EVENT = "UPDATE surearm_events SET data = :data, checksum = :checksum WHERE experiment = :id AND number = :number"
_SET_HEADER = "UPDATE surearm_experiments SET header = :header, checksum = :checksum WHERE id = :id"


def upgrade() -> None:
    op.create_table(
        "surearm_leases",
        Column("experiment", BigInteger, ForeignKey("surearm_experiments.id", ondelete="CASCADE"), primary_key=True),
        Column("name", Text, primary_key=True),
        Column("expires", Double, nullable=False),
        Column("data", Text, nullable=False),
        Column("checksum", BigInteger, nullable=False),
    )
    connection = op.get_bind()
    for id, name, header, seal in connection.execute(text(_HEADERS)).all():
        with suppress(TypeError, ValueError):
            if seal == checksum(id, name, header):
                new = to_json(upgraded_header(json.loads(header)))
                connection.execute(text(_SET_HEADER), {"id": id, "header": new, "checksum": checksum(id, name, new)})
        sound = {}
        for row in connection.execute(text(_EVENTS), {"id": id}).all():
            with suppress(AttributeError, TypeError, ValueError):
                if row.checksum == checksum(*row[:-1]):
                    sound[row] = from_row(*row[2:-1])
        for row, entry in zip(sound, upgraded_events(sound.values()), strict=True):
            if entry != sound[row]:
                data = to_json(entry.data)
                values = {"id": id, "number": row.number, "data": data, "checksum": checksum(*row[:-2], data)}
                connection.execute(text(_SET_EVENT), values)
