"""statsmodels' conditional logit. Its own visits the sets one by one, and its recursion overflows in large ones."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.base.model import LikelihoodModel
from statsmodels.discrete.conditional_models import ConditionalLogit, ConditionalResults, ConditionalResultsWrapper

from reportgen.data.sample import Array
from reportgen.model.families.conditional import ConditionalLikelihood
from reportgen.model.subclasses.deviances import WithDeviances
from reportgen.model.subclasses.on_coordinates import OnCoordinates, summary_of


class MatchedLogit(OnCoordinates, ConditionalLogit):
    """A row stands for the equal members of a set: `endog` counts their events, and `trials` counts them."""

    likelihood: ConditionalLikelihood

    def __init__(
        self,
        endog: pd.Series,
        exog: pd.DataFrame,
        likelihood: ConditionalLikelihood,
        to_coordinates: Array,
        **rows: Array,
    ) -> None:
        LikelihoodModel.__init__(self, endog, exog, hasconst=False, **rows)  # without the parent's list of each set
        self.likelihood, self.to_coordinates, self.k_params = likelihood, to_coordinates, exog.shape[1]
        self.nobs = round(likelihood.sets.trials.sum())

    def fit(self, start_params: Array | None = None, method: str = "newton", **options: Any) -> Any:
        found = LikelihoodModel.fit(self, start_params, method, **{"disp": False, **options})
        return MatchedResults(self, found.params, np.linalg.cholesky(found.cov_params()), found.llf).with_names()


class MatchedResults(WithDeviances, ConditionalResults):
    wrapper = ConditionalResultsWrapper

    def __init__(self, model: MatchedLogit, params: Array, covariance_root: Array, log_likelihood: float) -> None:
        super().__init__(model, params, covariance_root @ covariance_root.T, 1.0)
        self.covariance_root, self._of_cases = covariance_root, log_likelihood
        self._null_of_cases = partial(model.loglike, np.zeros(len(params)))
        self.nobs, self.n_groups = model.nobs, len(model.likelihood.sets)
        self.df_model, self.df_resid = len(params), self.nobs - self.n_groups - len(params)

    @property
    def bic(self) -> float:
        """As in R, its sample size is the number of events."""
        return math.log(self.model.endog.sum()) * len(self.params) - 2 * self.llf

    def summary(self, alpha: float = 0.05) -> Any:
        counts = [("Informative sets", self.n_groups), ("Their members", self.nobs)]
        return summary_of(self, "Conditional Logit Regression Results", counts, alpha)
