"""statsmodels' GLM, whose rows are the observations: groups, or identical cases with their frequency."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from statsmodels.genmod.generalized_linear_model import GLM, GLMResults, GLMResultsWrapper

from reportgen.data.sample import Array, Columns
from reportgen.formula.design import Design
from reportgen.model.influence import Observations
from reportgen.model.solver.blocks import join_blocks
from reportgen.model.subclasses.deviances import WithDeviances
from reportgen.model.subclasses.optimum import AtOptimum


def named_design(design: Design, kept: Array, columns: Columns, size: int) -> pd.DataFrame:
    """The design's columns that are not aliased, as statsmodels takes them."""
    return named_matrix(design, kept, design.matrix(columns, size))


def named_matrix(design: Design, kept: Array, matrix: Array) -> pd.DataFrame:
    matrix = matrix if kept.all() else matrix[kept]
    return pd.DataFrame(matrix.T, columns=_labels(*compress(design.names, kept)), copy=False)


@lru_cache(maxsize=8)  # every segment has the same
def _labels(*names: str) -> pd.Index:
    return pd.Index(names)


class FullRankGLM(GLM):
    @classmethod
    def of(
        cls,
        outcome: str,
        observations: Observations,
        exog: pd.DataFrame,
        family: Any,
        offset: Array | None,
        sampling_weights: Array | None,
    ) -> Self:
        endog: Any = pd.Series(observations.events, name=outcome, copy=False)
        if observations.frequencies is None:  # only a response of two columns gives groups their right likelihood
            endog = pd.DataFrame({outcome: endog, f"not {outcome}": observations.trials - observations.events})
        weights = {"freq_weights": observations.frequencies, "var_weights": sampling_weights}
        return cls(endog, exog, family=family, offset=offset, hasconst="Intercept" in exog.columns[:1], **weights)

    def initialize(self) -> None:
        """The columns are known to be independent, so their rank needs no decomposition."""
        self.wnobs = len(self.exog) if self.freq_weights is None else self.freq_weights.sum()
        self.df_model = self.exog.shape[1] - 1
        self.df_resid = self.wnobs - self.exog.shape[1]


class EstimatingResults(AtOptimum, GLMResults):
    """Of a model that solves a GLM's estimating equations, and so has no likelihood."""

    wrapper = GLMResultsWrapper

    def __init__(self, model: GLM, params: Array, covariance_root: Array) -> None:
        super().__init__(model, params, covariance_root @ covariance_root.T, scale=1.0)
        self.covariance_root, self.nobs = covariance_root, round(model.wnobs)
        self.method, self.fit_history, self.converged = "Newton, safeguarded", {"iteration": 0}, True

    @property
    def llf(self) -> float:
        return math.nan


class BinomialResults(WithDeviances, EstimatingResults):
    """The fitted means come from the optimiser, as statsmodels' own cannot reach their limits under separation."""

    def __init__(
        self,
        model: GLM,
        params: Array,
        covariance_root: Array,
        means: Array,
        log_likelihood: float,
        null_log_likelihood: Callable[[], float],
    ) -> None:
        """As in R, a model with no intercept has a null model with none."""
        super().__init__(model, params, covariance_root)
        self._means, self._of_cases, self._null_of_cases = means, log_likelihood, null_log_likelihood
        if model.n_trials.max() > 1:
            self._groups = model.endog * model.n_trials, model.n_trials

    @property
    def mu(self) -> Array:
        return self._means

    @property
    def llf(self) -> float:
        """A model whose dispersion is estimated has no likelihood."""
        return math.nan if self.cov_type == "quasi" else super().llf

    def get_hat_matrix_diag(self, observed: bool = False, root: Array | None = None) -> Array:
        """The leverage of one observation, from the expected information as in R, with no copy of the design.

        `root` is a root of the inverse information, which keeps its digits where columns are nearly aliased.
        """
        if observed:
            return super().get_hat_matrix_diag(observed) / self.model.freq_weights
        exog = self.model.exog
        root = np.linalg.cholesky(self.normalized_cov_params) if root is None else root
        variances = join_blocks(lambda rows: ((exog[rows] @ root) ** 2).sum(axis=1), *exog.shape)
        return variances * self.model.hessian_factor(self.params, scale=1, observed=False) / self.model.freq_weights

    def get_influence(self, observed: bool = False) -> Any:
        return super().get_influence(observed)

    def summary(self, *arguments: Any, **keywords: Any) -> Any:
        summary = super().summary(*arguments, **keywords)
        intervals = "profile-likelihood" if self.profile_limits else "Wald"
        summary.add_extra_txt([f"AIC: {self.aic:.3f}. BIC: {self.bic:.3f}. The intervals are {intervals} ones."])
        return summary
