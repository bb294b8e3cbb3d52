"""Estimates with a covariance and no model of their own, for statsmodels' Wald tests and intervals."""

import numpy as np
from statsmodels.base.model import LikelihoodModelResults, Model

from reportgen.data.sample import Array
from reportgen.model.subclasses.optimum import AtOptimum


class PlainResults(AtOptimum, LikelihoodModelResults):
    def __init__(self, params: Array, covariance_root: Array) -> None:
        model = Model(np.zeros(1), np.zeros((1, len(params))), hasconst=False)  # it only names the parameters
        super().__init__(model, params, covariance_root @ covariance_root.T)
        self.covariance_root, self.df_resid = covariance_root, float("inf")
