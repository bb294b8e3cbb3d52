"""statsmodels' results of an analysis with imputations, on Barnard and Rubin's degrees of freedom."""

from typing import Any

import numpy as np
import pandas as pd
from statsmodels.base.model import LikelihoodModel, LikelihoodResultsWrapper
from statsmodels.imputation.mice import MICEResults
from statsmodels.iolib.summary import Summary

from reportgen.data.sample import Array
from reportgen.model.subclasses.optimum import AtOptimum


class PooledResults(AtOptimum, MICEResults):
    """`MICEData` takes categories for numbers and evaluates formulas as Python, so the imputations are ours."""

    wrapper = LikelihoodResultsWrapper

    def __init__(
        self, outcome: str, names: list[str], params: Array, covariance_root: Array, df: Array, missing: Array
    ) -> None:
        # The model only carries the names: each imputation had a design of its own.
        model = LikelihoodModel(pd.Series([0.0], name=outcome), pd.DataFrame(np.zeros((1, len(names))), columns=names))
        super().__init__(model, params, covariance_root @ covariance_root.T)
        self.covariance_root, self.frac_miss_info = covariance_root, missing
        self.use_t, self.df_resid = True, df

    def t_test(self, r_matrix: Any, cov_p: Any = None, use_t: bool | None = None) -> Any:
        """A contrast has degrees of freedom of its own. The fewest of any coefficient's stand for them here."""
        result = super().t_test(r_matrix, cov_p, use_t=False)
        return (
            result
            if use_t is False
            else type(result)(effect=result.effect, t=result.statistic, sd=result.sd, df_denom=np.nanmin(self.df_resid))
        )

    def wald_test(self, r_matrix: Any, cov_p: Any = None, invcov: Any = None, use_f: bool = False, **keys: Any) -> Any:
        """By χ². The report's tests of terms are the more exact."""
        return super().wald_test(r_matrix, cov_p, invcov, use_f=False, **keys)

    def summary(self, title: str | None = None, alpha: float = 0.05) -> Any:
        summary = Summary()
        summary.add_table_params(self, alpha=alpha, use_t=True)
        summary.tables[0].title = title or "Estimates pooled by Rubin's rules"
        return summary
