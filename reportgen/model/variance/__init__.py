"""The kinds of standard error: each owns its covariance, degrees of freedom and test."""
