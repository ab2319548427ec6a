"""A checksum on every row, each experiment's number of events, and two indexes of keys. No payload changes."""

from alembic import op
from sqlalchemy import BigInteger, Column, ForeignKey, text

from surearm.storage.sql_log import checksum

revision = "2"
down_revision = "1"

_EVENTS = """
SELECT experiment, number, kind, round, time, key, key_digest, data FROM surearm_events
WHERE experiment = :id AND number > :after ORDER BY number LIMIT 1000
"""
_SEAL_EVENT = "UPDATE surearm_events SET checksum = :checksum WHERE experiment = :id AND number = :number"
_SEAL_HEADER = "UPDATE surearm_experiments SET checksum = :checksum WHERE id = :id"


def upgrade() -> None:
    op.add_column("surearm_experiments", Column("checksum", BigInteger))  # first, as it waits for format 1's writers
    op.add_column("surearm_events", Column("checksum", BigInteger))
    op.add_column("surearm_checkpoints", Column("checksum", BigInteger))
    op.execute("DELETE FROM surearm_checkpoints")
    tails = op.create_table(
        "surearm_tails",
        Column("experiment", BigInteger, ForeignKey("surearm_experiments.id", ondelete="CASCADE"), primary_key=True),
        Column("events", BigInteger, nullable=False),
        Column("checksum", BigInteger, nullable=False),
    )

    # Without a second index, damage to the first would let a tell count twice. Events with no key are in neither.
    op.drop_index("surearm_events_key")
    keyed = text("key_digest IS NOT NULL")
    for name, columns in (("key", ["experiment", "key_digest"]), ("key_twin", ["key_digest", "experiment"])):
        op.create_index(
            f"surearm_events_{name}", "surearm_events", columns, unique=True, sqlite_where=keyed, postgresql_where=keyed
        )

    connection = op.get_bind()
    for header in connection.execute(text("SELECT id, name, header FROM surearm_experiments")).all():
        id, last = header.id, 0
        while rows := connection.execute(text(_EVENTS), {"id": id, "after": last}).all():
            seals = [{"id": id, "number": row.number, "checksum": checksum(*row)} for row in rows]
            connection.execute(text(_SEAL_EVENT), seals)
            if not isinstance(rows[-1].number, int) or rows[-1].number <= last:  # damage, which reading will name
                break
            last = rows[-1].number
        connection.execute(text(_SEAL_HEADER), {"id": id, "checksum": checksum(*header)})
        connection.execute(tails.insert(), {"experiment": id, "events": last, "checksum": checksum(id, last)})
