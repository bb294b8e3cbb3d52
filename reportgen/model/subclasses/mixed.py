"""A binomial model with a random intercept. statsmodels' own mixed GLMs are Bayesian, so this is a generic one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.base.model import GenericLikelihoodModel, LikelihoodModelResults, LikelihoodResultsWrapper

from reportgen.data.sample import Array
from reportgen.model.families.averaged_link import AveragedLink
from reportgen.model.families.random_intercept import RandomInterceptLikelihood
from reportgen.model.subclasses.deviances import WithDeviances
from reportgen.model.subclasses.on_coordinates import OnCoordinates, summary_of


class RandomInterceptModel(OnCoordinates, GenericLikelihoodModel):
    """`endog` counts each row's events among its `trials`. The last parameter is the intercepts' standard deviation."""

    likelihood: RandomInterceptLikelihood

    def __init__(
        self,
        endog: pd.Series,
        exog: pd.DataFrame,
        likelihood: RandomInterceptLikelihood,
        to_coordinates: Array,
        sd_name: str,
        **rows: Array | None,
    ) -> None:
        self.likelihood, self.to_coordinates = likelihood, to_coordinates
        super().__init__(endog, exog, extra_params_names=[sd_name], hasconst="Intercept" in exog, **rows)

    def initialize(self) -> None:
        """The columns are known to be independent, so their rank needs no decomposition."""
        self.df_model, self.df_resid = self.exog.shape[1] - self.k_constant, len(self.exog) - self.exog.shape[1]

    def predict(self, params: Array, exog: Array | None = None, offset: Array | None = None) -> Array:
        """The risk averaged over clusters."""
        if exog is None:
            exog, offset = self.exog, self.offset
        eta = np.asarray(exog) @ params[:-1] + (0 if offset is None else offset)
        return AveragedLink(self.likelihood.link, abs(params[-1])).probability(eta)


class RandomInterceptResults(WithDeviances, LikelihoodModelResults):
    wrapper = LikelihoodResultsWrapper

    def __init__(
        self,
        model: RandomInterceptModel,
        params: Array,
        covariance_root: Array,
        log_likelihood: float,
        null_log_likelihood: Callable[[], float],
        grouped: bool,
    ) -> None:
        """The null model keeps the random intercept."""
        super().__init__(model, params, covariance_root @ covariance_root.T)
        self.covariance_root, self._of_cases, self._null_of_cases = covariance_root, log_likelihood, null_log_likelihood
        events, trials = model.endog, model.trials
        self.nobs = len(trials) if grouped else round(trials.sum())
        self.n_groups = len(model.likelihood.clusters)
        self.df_model, self.df_resid = model.df_model, self.nobs - len(params)
        self._groups = (events, trials) if grouped else None

    @property
    def bic(self) -> float:
        return math.log(self.nobs) * len(self.params) - 2 * self.llf

    def summary(self, alpha: float = 0.05) -> Any:
        counts = [("No. Observations", self.nobs), ("No. Clusters", self.n_groups)]
        return summary_of(self, "Random-Intercept Binomial Regression Results", counts, alpha)
