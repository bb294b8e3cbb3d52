"""statsmodels' `OrderedModel`, with frequencies, plain thresholds and exact derivatives."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.base.model import LikelihoodModelResults
from statsmodels.miscmodels.ordinal_model import OrderedModel, OrderedResults, OrderedResultsWrapper

from reportgen.data.sample import Array
from reportgen.model.families.links import link_named
from reportgen.model.families.ordinal import OrdinalLikelihood
from reportgen.model.solver.vectors import Vectors
from reportgen.model.subclasses.deviances import WithDeviances

_LATENT_ERRORS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}


class CumulativeLinkModel(OrderedModel):
    """Each row stands for `freq_weights` identical observations.

    The parameters are the slopes and then the thresholds themselves, where the parent has the logarithms of their
    increments. The derivatives are exact, where the parent's are numerical.
    """

    def __init__(
        self, endog: pd.Series, exog: pd.DataFrame, freq_weights: Array, offset: Array | None, link: str
    ) -> None:
        super().__init__(endog, exog if exog.size else None, offset, _LATENT_ERRORS[link], hasconst=False)
        self.freq_weights, self.link = freq_weights, link

    def initialize(self) -> None:
        """The columns are known to be independent, so their rank needs no decomposition."""

    def transform_threshold_params(self, params: Array) -> Array:
        return np.concatenate([[-np.inf], np.asarray(params)[self.k_vars :], [np.inf]])

    def transform_reverse_threshold_params(self, params: Array) -> Array:
        return params[:-1]

    @property
    def start_params(self) -> Array:
        totals = np.bincount(self.endog, self.freq_weights)
        return np.append(np.zeros(self.k_vars), self.distr.ppf(np.cumsum(totals)[:-1] / totals.sum()))

    def loglikeobs(self, params: Array) -> Array:
        return self.freq_weights * super().loglikeobs(params)

    def score_obs(self, params: Array) -> Array:
        scores = self._likelihood.case_scores(self._to_coordinates @ params, slice(None))
        return (scores * self.freq_weights).T @ self._to_coordinates

    def score(self, params: Array) -> Array:
        return self._likelihood.at(self._to_coordinates @ params).gradient @ self._to_coordinates

    def hessian(self, params: Array) -> Array:
        curvature = self._likelihood.at(self._to_coordinates @ params).curvature
        return -self._to_coordinates.T @ curvature @ self._to_coordinates

    @cached_property
    def _likelihood(self) -> OrdinalLikelihood:
        ones = np.ones((1, len(self.endog)))
        columns = Vectors((ones, self.exog.T) if self.k_vars else (ones,))
        link = link_named(self.link)
        return OrdinalLikelihood(columns, self.endog, self.freq_weights, self.k_levels, self.offset, link, 1.0)

    @cached_property
    def _to_coordinates(self) -> Array:
        slopes, thresholds = np.split(np.eye(self.k_vars + self.k_extra), [self.k_vars])
        return np.vstack([-thresholds[:1], slopes, thresholds[1:] - thresholds[0]])


class CumulativeLinkResults(WithDeviances, OrderedResults):
    wrapper = OrderedResultsWrapper

    def __init__(
        self,
        model: CumulativeLinkModel,
        params: Array,
        covariance_root: Array,
        log_likelihood: float,
        null_log_likelihood: Callable[[], float],
    ) -> None:
        super().__init__(model, LikelihoodModelResults(model, params, covariance_root @ covariance_root.T))
        self.covariance_root, self._of_cases, self._null_of_cases = covariance_root, log_likelihood, null_log_likelihood
        self.hasconst, self.nobs, self.mle_retvals = 0, round(model.freq_weights.sum()), {"converged": True}
        self.df_resid = self.nobs - len(params)
