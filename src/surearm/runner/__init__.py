"""Calling functions and programs for the observations that an experiment asks for."""
