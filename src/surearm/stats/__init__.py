"""Arithmetic that knows nothing of experiments."""
