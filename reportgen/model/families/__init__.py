"""The kinds of outcome: their links, and their models in statsmodels."""
