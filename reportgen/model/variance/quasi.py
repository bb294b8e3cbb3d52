"""Quasi-binomial errors: the model's own variance, times the dispersion of the groups."""

from typing import TYPE_CHECKING

import numpy as np

from reportgen.errors import NotApplicable
from reportgen.model.capabilities import INDEPENDENT_GROUPS
from reportgen.model.info import ModelInfo
from reportgen.model.method import MethodNotes
from reportgen.model.variance.base import Variance

if TYPE_CHECKING:
    from reportgen.model.estimators.maximised import MaximisedFit

WEDDERBURN = (
    "Wedderburn RWM (1974). Quasi-likelihood functions, generalized linear models, and the Gauss–Newton method. "
    "Biometrika 61, 439–447."
)


class QuasiVariance(Variance):
    capabilities = frozenset({INDEPENDENT_GROUPS})
    tests_by_deviance = True

    def __init__(self, fit: "MaximisedFit") -> None:
        self.dispersion, self.df, self.units = fit.dispersion, fit.df_residual, np.arange(len(fit.sample))
        if self.dispersion < 1e-12:
            raise NotApplicable("The model fits every group exactly, so their dispersion is 0. Use the usual errors.")
        self.covariance = fit.estimate.inverse_information * self.dispersion

    @classmethod
    def notes(cls, info: ModelInfo) -> MethodNotes:
        return MethodNotes(
            "quasi-binomial Wald (t)",
            "quasi-binomial F",
            "F",
            uses_t=True,
            scaled_by_dispersion=True,
            features=("quasi standard errors",),
            units="groups",
            likelihood="A quasi-binomial model has no likelihood, and so no AIC or BIC.",
            references=(WEDDERBURN,),
        )
