"""Plots, drawn by matplotlib. Lengths are in points, measured from a plot's top left corner."""
