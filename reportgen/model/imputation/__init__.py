"""Multiple imputation: filling the gaps by chained equations, and pooling by Rubin's rules."""
