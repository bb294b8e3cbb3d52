"""Checks, history and differences, from Results alone."""
