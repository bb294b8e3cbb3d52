"""Save a fitted model, and use it on new rows."""
