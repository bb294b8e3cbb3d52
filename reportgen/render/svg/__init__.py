"""Plots as SVG: text stays text, colours follow the page, and a figure takes about a millisecond."""
