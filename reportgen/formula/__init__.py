"""R's formulas: their grammar, their terms, and the design matrix that they make."""
