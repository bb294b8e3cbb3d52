"""Checks, history and differences, from Results and saved models."""
