"""The model's own variance: the inverse of its information."""

from typing import TYPE_CHECKING

from reportgen.model.capabilities import INDEPENDENT, INDEPENDENT_GROUPS, LIKELIHOOD_TESTS
from reportgen.model.info import ModelInfo
from reportgen.model.method import MethodNotes
from reportgen.model.variance.base import Variance

if TYPE_CHECKING:
    from reportgen.model.estimators.maximised import MaximisedFit

VENABLES = "Venables WN, Ripley BD (2002). Modern Applied Statistics with S, 4th edition. Springer."


class ModelVariance(Variance):
    capabilities = frozenset({INDEPENDENT, INDEPENDENT_GROUPS, LIKELIHOOD_TESTS})
    tests_by_deviance = True

    def __init__(self, fit: "MaximisedFit") -> None:
        self.covariance = fit.estimate.inverse_information

    @classmethod
    def notes(cls, info: ModelInfo) -> MethodNotes:
        if info.intervals == "wald":
            return MethodNotes("Wald", "likelihood-ratio", "G", compares_deviances=True)
        return MethodNotes(
            "profile-likelihood", "likelihood-ratio", "G", compares_deviances=True, references=(VENABLES,)
        )
