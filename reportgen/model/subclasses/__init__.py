"""statsmodels' models and results, with the methods overridden that are wrong, slow or large at scale."""
