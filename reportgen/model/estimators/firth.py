"""The binomial model by Firth's penalised likelihood, with the intervals and tests of R's `logistf`."""

from dataclasses import replace
from typing import Any

from reportgen.data.sample import Account, Sample
from reportgen.errors import NotApplicable
from reportgen.formula.design import Design
from reportgen.formula.terms import Formula
from reportgen.model.estimators.glm import BINOMIAL_FEATURES, BinomialFit, MaximumLikelihood
from reportgen.model.families.firth import PenalisedLikelihood
from reportgen.model.fitted import Fitted
from reportgen.model.info import ModelInfo
from reportgen.model.method import MethodNotes
from reportgen.model.options import Model

FIRTH = "Firth D (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27–38."
HEINZE = (
    "Heinze G, Schemper M (2002). A solution to the problem of separation in logistic regression. "
    "Statistics in Medicine 21, 2409–2419."
)


class Firth(MaximumLikelihood):
    name = "firth"
    title = "Firth's method"
    takes = frozenset({*BINOMIAL_FEATURES, "firth"})

    def suits(self, settings: Model, formula: Formula) -> bool:
        return settings.method == self.name

    def fit(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> Fitted:
        return FirthFit(info, sample, account, design)

    def notes(self, info: ModelInfo) -> MethodNotes:
        notes = super().notes(info)
        return replace(
            notes,
            fitting="Firth's penalised likelihood",
            interval="penalised profile-likelihood" if info.intervals == "profile" else notes.interval,
            test="penalised likelihood-ratio",
            compares_deviances=False,
            features=(*notes.features, "Firth's method"),
            likelihood="The likelihood is the ordinary one, at Firth's estimates.",
            fitting_references=(FIRTH,),
            references=(HEINZE,),
        )


class FirthFit(BinomialFit):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.log_likelihood = self.ordinary_likelihood.at(self.estimate.optimum.coordinates).value

    def likelihood(self) -> PenalisedLikelihood:
        return PenalisedLikelihood(**vars(self.ordinary_likelihood))

    def penalised(self) -> Fitted:
        raise NotApplicable("the model has it already.")

    def with_robust_errors(self) -> Fitted:
        raise NotApplicable("they do not suit Firth's estimates.")
