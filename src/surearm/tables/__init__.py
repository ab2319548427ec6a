"""Users' files and data frames, read as observations. The heavy libraries load on first use."""

from surearm.tables.names import arm_text
from surearm.tables.reader import read_arms, read_means, read_table
from surearm.tables.table import Group, Table

__all__ = ["Group", "Table", "arm_text", "read_arms", "read_means", "read_table"]
