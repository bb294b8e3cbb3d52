"""What a fit says of its variables: comparisons, scenarios and curves."""
