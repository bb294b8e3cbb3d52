"""Steps that check how well a model fits."""
