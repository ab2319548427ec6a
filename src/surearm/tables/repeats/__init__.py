"""Reconciling a table with what was told before: repeats, versions and running totals."""
