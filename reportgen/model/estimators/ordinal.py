"""The cumulative link model for an ordinal outcome, as R's `ordinal::clm`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.data.sample import Account, Array, Sample
from reportgen.formula.design import Design
from reportgen.formula.terms import Formula
from reportgen.model import capabilities as can
from reportgen.model.estimators.categorical import CATEGORICAL_FEATURES, CategoricalEstimator, CategoricalFit
from reportgen.model.estimators.cuts import CUTS, CutsFit
from reportgen.model.families.ordinal import OrdinalLikelihood
from reportgen.model.fitted import Fitted
from reportgen.model.inference import critical_value
from reportgen.model.info import ModelInfo
from reportgen.model.method import EffectScale, MethodNotes
from reportgen.model.options import Model
from reportgen.model.solver.basis import Basis

MCCULLAGH = (
    "McCullagh P (1980). Regression models for ordinal data. Journal of the Royal Statistical Society B 42, 109–142."
)
_LEFT_SIDES = {
    "logit": r"\log\left(\frac{\hat{P}(Y \le k)}{\hat{P}(Y > k)}\right)",
    "probit": r"\Phi^{-1}(\hat{P}(Y \le k))",
    "cloglog": r"\log(-\log \hat{P}(Y > k))",
}


class Ordinal(CategoricalEstimator):
    name = "ordinal"
    title = "`family: ordinal`"
    takes = frozenset({*CATEGORICAL_FEATURES, "ordinal", "link", "offset"})
    claims = frozenset({can.FITTED, can.LIKELIHOOD, can.UNWEIGHTED, can.CATEGORIES, can.ORDERED, CUTS})

    def conflicts(self, settings: Model, formula: Formula) -> Iterator[tuple[str, str]]:
        yield from super().conflicts(settings, formula)
        if not formula.intercept:
            yield "formula", "An ordinal model's thresholds are its intercepts, so they cannot be taken out."

    def fit(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> Fitted:
        return OrdinalFit(info, sample, account, design)

    def scale(self, info: ModelInfo) -> EffectScale:
        return replace(super().scale(info), left_side=_LEFT_SIDES[info.link])

    def notes(self, info: ModelInfo) -> MethodNotes:
        notes = super().notes(info)
        meaning = (
            f"Each {info.effect} is for being above a cut in the outcome rather than at or below it, and the model "
            "takes it to be the same at every cut."
        )
        return replace(
            notes,
            regression=f"ordinal {notes.regression}" + (" (proportional odds)" if info.link == "logit" else ""),
            features=("ordinal", *notes.features),
            meaning=f"{meaning} {notes.meaning}".strip(),
            fitting_references=(MCCULLAGH, *notes.fitting_references),
        )


class OrdinalFit(CategoricalFit):
    @cached_property
    def coded(self) -> list[str]:
        return self.sample.categories

    def likelihood_on(self, basis: Basis) -> OrdinalLikelihood:
        offset, frequencies = self.design.offset(self.sample.columns), self.frequencies
        categories = len(self.coded)
        return OrdinalLikelihood(basis.vectors, self.codes, frequencies, categories, offset, self.link, self._scale)

    def basis_of_parameters(self) -> Basis:
        return self.basis.for_parameters(1, self.ancillary, self._scale)

    @property
    def ancillary(self) -> int:  # type: ignore[override]
        return len(self.coded) - 2

    @property
    def _scale(self) -> float:
        return float(np.sqrt(self.frequencies.sum()))

    @cached_property
    def to_results(self) -> Array:
        """statsmodels has the slopes, and then the thresholds."""
        slopes = np.eye(len(self.basis.kept), self.response.size)[self.basis.kept][1:]
        return np.vstack([slopes, *(threshold.contrast for threshold in self.response.thresholds)])

    def results_at(self, parameters: Array, covariance_root: Array) -> Any:
        from reportgen.model.subclasses.ordinal import CumulativeLinkModel, CumulativeLinkResults

        (outcome, design), offset = self.statsmodels_data(), self.design.offset(self.sample.columns)
        model = CumulativeLinkModel(outcome, design.iloc[:, 1:], self.frequencies, offset, self.info.link)
        return CumulativeLinkResults(model, parameters, covariance_root, self.log_likelihood, self.null_log_likelihood)

    def by_cut(self) -> Fitted:
        return CutsFit(self)

    def _profile(self, contrasts: Array, confidence: float) -> Array:
        """A threshold keeps Wald's interval, as in R."""
        is_threshold = contrasts[:, 0] != 0
        found = np.full((3, len(contrasts)), np.nan)
        found[:, ~is_threshold] = super()._profile(contrasts[~is_threshold], confidence)
        estimates = contrasts[is_threshold] @ self.parameters
        reach = critical_value(confidence) * self.std_errors(contrasts[is_threshold])
        found[:2, is_threshold] = estimates - reach, estimates + reach
        return found
