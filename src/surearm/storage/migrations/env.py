"""Alembic runs this file for `upgrade`. Its revisions are named "1", "2"..., so the revision is the format."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="surearm_format")
context.run_migrations()
