"""The baseline-category logit model for an outcome with no order, as R's `nnet::multinom`."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from reportgen import limits
from reportgen.data.sample import Account, Array, Sample
from reportgen.errors import NotApplicable
from reportgen.formula.design import Design
from reportgen.model import capabilities as can
from reportgen.model.estimators.categorical import CATEGORICAL_FEATURES, CategoricalEstimator, CategoricalFit
from reportgen.model.families.multinomial import MultinomialLikelihood
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred
from reportgen.model.info import ModelInfo
from reportgen.model.method import LOG_ODDS, EffectScale, MethodNotes
from reportgen.model.solver.basis import Basis

AGRESTI = "Agresti A (2013). Categorical Data Analysis, 3rd edition. Wiley."


class Multinomial(CategoricalEstimator):
    name = "multinomial"
    title = "`family: multinomial`"
    takes = frozenset({*CATEGORICAL_FEATURES, "multinomial"})
    claims = frozenset({can.FITTED, can.LIKELIHOOD, can.UNWEIGHTED, can.CATEGORIES})

    def fit(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> Fitted:
        outcome, categories = info.outcome, sample.categories
        if outcome.reference not in categories:
            raise NotApplicable(
                f"{outcome.label} is never “{outcome.reference}” here, and the other categories are compared with "
                "that one. Choose a commoner `reference`."
            )
        if (size := (len(categories) - 1) * len(design.coefficients)) > limits.DESIGN_COLUMNS:
            raise NotApplicable(
                f"With {len(categories)} categories the model has {size:,} coefficients, and the limit is "
                f"{limits.DESIGN_COLUMNS:,}. Merge categories, or use fewer terms."
            )
        return MultinomialFit(info, sample, account, design)

    def scale(self, info: ModelInfo) -> EffectScale:
        return replace(LOG_ODDS, left_side=r"\log\left(\frac{\hat{p}}{\hat{p}_0}\right)")

    def notes(self, info: ModelInfo) -> MethodNotes:
        notes = super().notes(info)
        meaning = (
            f"Each odds ratio sets one category against “{info.outcome.reference}”, leaving the others aside, so a "
            "category's odds can rise while its probability falls."
        )
        return replace(
            notes,
            regression=f"multinomial {notes.regression}",
            features=("multinomial", *notes.features),
            meaning=f"{meaning} {notes.meaning}".strip(),
            fitting_references=(AGRESTI, *notes.fitting_references),
        )


class MultinomialFit(CategoricalFit):
    @cached_property
    def coded(self) -> list[str]:
        return sorted(self.sample.categories, key=lambda category: category != self.info.outcome.reference)

    def likelihood_on(self, basis: Basis) -> MultinomialLikelihood:
        return MultinomialLikelihood(basis.vectors, self.codes, self.frequencies, len(self.coded))

    @property
    def equations(self) -> int:  # type: ignore[override]
        return len(self.coded) - 1

    def results_at(self, parameters: Array, covariance_root: Array) -> Any:
        from reportgen.model.subclasses.multinomial import BaselineCategoryModel, BaselineCategoryResults

        model = BaselineCategoryModel(*self.statsmodels_data(), self.frequencies, self.formula.intercept)
        return BaselineCategoryResults(
            model, parameters, covariance_root, self.log_likelihood, self.null_log_likelihood
        )

    @property
    def model_covariance(self) -> Array:
        """Of the coefficients of every equation."""
        return self.model_root @ self.model_root.T

    def infer(self, contrasts: Array, wald: bool = False) -> list[Inferred]:
        """A contrast over the design alone does not say which category it is for."""
        if contrasts.shape[1] < len(self.parameters):
            self.require(can.ONE_EQUATION)
        return super().infer(contrasts, wald)
