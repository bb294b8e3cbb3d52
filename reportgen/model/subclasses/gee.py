"""statsmodels' GEE, whose lists of each cluster's rows are made only if one of its own methods asks for them."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.genmod.cov_struct import Exchangeable
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_estimating_equations import GEE, GEEResults, GEEResultsWrapper
from statsmodels.genmod.generalized_linear_model import GLM

from reportgen.data.sample import Array
from reportgen.model.families.links import Link
from reportgen.model.subclasses.optimum import AtOptimum


class ExchangeableGEE(GEE):
    """A row is one observation: a case, or a group's proportion with its trials as `weights`."""

    constraint, update_dep, scaletype, scaling_factor = None, True, "X2", 1.0

    def __init__(self, endog: pd.Series, exog: pd.DataFrame, link: Link, correlation: float, **rows: Any) -> None:
        GLM.__init__(self, endog, exog, family=Binomial(link.forward), hasconst="Intercept" in exog, **rows)
        self.cov_struct = Exchangeable()
        self.cov_struct.initialize(self)
        self.cov_struct.dep_params, self.ddof_scale = correlation, 0
        self.group_labels = np.arange(self.groups.max() + 1)
        self.num_group, self.nobs = len(self.group_labels), len(endog)

    def initialize(self) -> None:
        """The columns are known to be independent, so their rank needs no decomposition."""
        self.wnobs = len(self.exog)
        self.df_model, self.df_resid = self.exog.shape[1] - 1, self.wnobs - self.exog.shape[1]

    @cached_property
    def group_indices(self) -> dict[int, Array]:
        ends = np.cumsum(np.bincount(self.groups))[:-1]
        return dict(enumerate(np.split(np.argsort(self.groups, kind="stable"), ends)))

    @cached_property
    def endog_li(self) -> list[Array]:
        return self.cluster_list(self.endog)

    @cached_property
    def exog_li(self) -> list[Array]:
        return self.cluster_list(self.exog)

    @cached_property
    def offset_li(self) -> list[Array] | None:
        return None if getattr(self, "offset", None) is None else self.cluster_list(self.offset)

    @cached_property
    def weights_li(self) -> list[Array] | None:
        return None if self.weights is None else self.cluster_list(self.weights)


class ExchangeableResults(AtOptimum, GEEResults):
    wrapper = GEEResultsWrapper

    def __init__(self, model: ExchangeableGEE, params: Array, covariance_root: Array, scale: float) -> None:
        self.covariance_root, self._scale = covariance_root, scale
        robust = covariance_root @ covariance_root.T
        super().__init__(model, params, robust / scale, scale, attr_kwds={"cov_robust": robust, "cov_robust_bc": None})
        self.cov_struct, self.converged = model.cov_struct, True
        self.fit_history: dict[str, list] = defaultdict(list)

    def describe_variance(self, name: str, t_df: int | None, dispersion: float, inverse_information: Array) -> None:
        super().describe_variance("robust", t_df, self._scale, inverse_information / self._scale)
        self.cov_naive = inverse_information

    def qic(self, scale: float | None = None, **options: Any) -> tuple[float, float]:
        self.model.update_cached_means(self.params)
        return super().qic(scale, **options)

    def conf_int(self, alpha: float = 0.05, cols: Any = None, cov_type: str | None = None) -> Array:
        """The parent's refer to the normal distribution, however few the clusters."""
        if cov_type or cols is not None:
            return GEEResults.conf_int(self, alpha, cols, cov_type)
        return self.t_test(np.eye(len(self.params))).conf_int(alpha)
