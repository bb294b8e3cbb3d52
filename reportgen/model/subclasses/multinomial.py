"""statsmodels' `MNLogit`, with frequencies and a chosen reference."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.base.model import LikelihoodModelResults
from statsmodels.discrete.discrete_model import MNLogit, MultinomialResults, MultinomialResultsWrapper

from reportgen.data.sample import Array
from reportgen.model.families.multinomial import MultinomialLikelihood
from reportgen.model.solver.vectors import Vectors
from reportgen.model.subclasses.deviances import WithDeviances


class BaselineCategoryModel(MNLogit):
    """Each row stands for `freq_weights` identical observations. The first of `endog`'s categories is the reference."""

    def __init__(self, endog: pd.Series, exog: pd.DataFrame, freq_weights: Array, hasconst: bool) -> None:
        super().__init__(endog, exog, check_rank=False, hasconst=hasconst)
        self.freq_weights = freq_weights
        self.df_resid = freq_weights.sum() - self.K * (self.J - 1)
        self._likelihood = MultinomialLikelihood(Vectors((self.exog.T,)), self.endog, freq_weights, self.J)

    def cdf(self, X: Array) -> Array:
        """The parent's overflows at large log-odds."""
        return special.softmax(np.column_stack([np.zeros(len(X)), X]), axis=1)

    def loglike(self, params: Array) -> float:
        return self._likelihood.at_each(np.ravel(params, "F")[None])[0][0]

    def loglikeobs(self, params: Array) -> Array:
        return self.freq_weights[:, None] * super().loglikeobs(params)

    def score_obs(self, params: Array) -> Array:
        return self.freq_weights[:, None] * super().score_obs(params)

    def score(self, params: Array) -> Array:
        return self._likelihood.at_each(np.ravel(params, "F")[None])[1][0]

    def loglike_and_score(self, params: Array) -> tuple[float, Array]:
        return self.loglike(params), self.score(params)

    def hessian(self, params: Array) -> Array:
        return -self._likelihood.at(np.ravel(params, "F")).curvature


class BaselineCategoryResults(WithDeviances, MultinomialResults):
    wrapper = MultinomialResultsWrapper

    def __init__(
        self,
        model: BaselineCategoryModel,
        params: Array,
        covariance_root: Array,
        log_likelihood: float,
        null_log_likelihood: Callable[[], float],
    ) -> None:
        """`params` holds each category's coefficients in turn."""
        found = LikelihoodModelResults(model, params.reshape(-1, model.K).T, covariance_root @ covariance_root.T)
        found.mle_retvals = {"converged": True}
        super().__init__(model, found)
        self.covariance_root, self._of_cases, self._null_of_cases = covariance_root, log_likelihood, null_log_likelihood
        self.nobs = round(model.freq_weights.sum())

    def conf_int(self, alpha: float = 0.05) -> Array:
        return super().conf_int(alpha).reshape(self.J - 1, self.K, 2)

    def pred_table(self) -> Array:
        table = np.zeros((self.J, self.J))
        np.add.at(table, (self.model.endog, self.predict().argmax(axis=1)), self.model.freq_weights)
        return table

    def get_margeff(self, *arguments: Any, **keywords: Any) -> Any:
        """The parent's averages over rows, which is wrong where a row stands for several observations."""
        if (self.model.freq_weights != 1).any():
            raise NotImplementedError("Identical observations are pooled here. Use the step `marginal_effects`.")
        return super().get_margeff(*arguments, **keywords)
