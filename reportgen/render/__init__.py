"""Lay a Document out, draw its figures, and write files safely."""
