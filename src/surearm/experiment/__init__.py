"""Live experiments: ask, tell and result."""
