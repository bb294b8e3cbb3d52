"""Steps that estimate the predictors' effects."""
