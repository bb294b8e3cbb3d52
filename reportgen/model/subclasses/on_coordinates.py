"""For a statsmodels model whose likelihood is one of ours, as its own is too slow or it has none."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from statsmodels.iolib.summary import Summary

from reportgen.data.sample import Array
from reportgen.model.solver.likelihood import Likelihood


class OnCoordinates:
    """It goes before the statsmodels model among a subclass's bases."""

    likelihood: Likelihood
    to_coordinates: Array  # from the parameters

    def loglike(self, params: Array) -> float:
        return float(self.likelihood.at_each((self.to_coordinates @ params)[None])[0][0])

    def score(self, params: Array) -> Array:
        return self.likelihood.at_each((self.to_coordinates @ params)[None])[1][0] @ self.to_coordinates

    def hessian(self, params: Array) -> Array:
        information = self.likelihood.information(self.likelihood.at(self.to_coordinates @ np.asarray(params)))
        return -self.to_coordinates.T @ information @ self.to_coordinates


def summary_of(results: Any, title: str, counts: Sequence[tuple[str, int]], alpha: float) -> Summary:
    summary = Summary()
    left = [("Dep. Variable:", None), *((f"{name}:", [str(value)]) for name, value in counts)]
    criteria = {"Log-Likelihood:": results.llf, "AIC:": results.aic, "BIC:": results.bic}
    right = [(name, [f"{value:.3f}"]) for name, value in criteria.items()]
    summary.add_table_2cols(results, title=title, gleft=left, gright=right)
    summary.add_table_params(results, alpha=alpha, use_t=results.use_t)
    return summary
