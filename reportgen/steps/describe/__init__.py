"""Steps that describe the data and the analysis."""
