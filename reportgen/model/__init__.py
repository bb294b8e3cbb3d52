"""Formula, design matrix and fit."""
