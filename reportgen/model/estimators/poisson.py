"""Risk ratios by modified Poisson regression: a Poisson model of each case, with a log link and robust errors."""

from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.data.sample import Account, Array, Sample
from reportgen.document.numbers import count
from reportgen.formula.design import Design
from reportgen.formula.terms import Formula
from reportgen.model import capabilities as can
from reportgen.model.estimators.base import Estimator
from reportgen.model.estimators.glm import GeneralisedLinearFit
from reportgen.model.findings import Finding, warning
from reportgen.model.fitted import Fitted
from reportgen.model.info import ModelInfo
from reportgen.model.method import EffectScale, EmpiricalScale, MethodNotes
from reportgen.model.options import Model

ZOU = (
    "Zou G (2004). A modified Poisson regression approach to prospective studies with binary data. "
    "American Journal of Epidemiology 159, 702–706."
)


def _log_risk(events: Array, others: Array) -> tuple[Array, Array]:
    return np.log(events / (events + others)), np.sqrt(1 / events - 1 / (events + others))


LOG_RISK = EffectScale(
    "log-risk", "risk ratio", r"\log(\hat{p})", "risk", empirical=EmpiricalScale("log-risk", "log-risk", _log_risk)
)


class ModifiedPoisson(Estimator):
    name = "modified_poisson"
    title = "`method: modified_poisson`"
    takes = frozenset({name, "weights", "trials", "offset", "hc0", "hc1", "hc2", "hc3", "cluster", "survey"})
    claims = frozenset({can.FITTED, can.BINARY, can.PREDICTS, can.UNWEIGHTED})

    def suits(self, settings: Model, formula: Formula) -> bool:
        return settings.method == self.name

    def link(self, settings: Model) -> str:
        return "log"

    def errors(self, settings: Model) -> str:
        """The Poisson variance is wrong for a binary outcome, so it is never used."""
        return "hc0" if settings.errors == "model" else settings.errors

    def fit(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> Fitted:
        return PoissonFit(info, replace(sample, grouped=False), account, design)

    def scale(self, info: ModelInfo) -> EffectScale:
        return LOG_RISK

    def notes(self, info: ModelInfo) -> MethodNotes:
        notes = super().notes(info.model_copy(update={"link": "logit"}))
        return replace(
            notes,
            regression="modified Poisson regression",
            fitting="estimating equations",
            features=("risk ratios", *notes.features),
            fitting_references=(ZOU,),
        )


class PoissonFit(GeneralisedLinearFit):
    def family(self) -> Any:
        from statsmodels.genmod.families import Poisson

        return Poisson()

    def results_at(self, parameters: Array, covariance_root: Array) -> Any:
        from reportgen.model.subclasses.glm import EstimatingResults

        return EstimatingResults(self.glm, parameters, covariance_root)

    def findings(self) -> list[Finding]:
        if not (certain := self.sample.trials[self.eta > 1e-9].sum()):
            return super().findings()
        message = (
            f"The model gives {count(certain)} of the {self.info.unit.counted(self.sample.cases)} a risk above 100%, "
            "which predictions count as 100%. Ratios cannot be constant at such high risks: try a curve or an "
            "interaction, or `adjusted_risks` from a logistic model."
        )
        return [*super().findings(), warning("risk_above_one", message)]
