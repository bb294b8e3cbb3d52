"""Rows of totals, which would count cases twice."""
