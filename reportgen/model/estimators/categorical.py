"""What the models of an outcome with several categories have in common."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.data.sample import Array
from reportgen.document.words import listed
from reportgen.errors import NotApplicable
from reportgen.formula.terms import Formula
from reportgen.model.estimators.base import Estimator
from reportgen.model.estimators.maximised import MaximisedFit
from reportgen.model.families.categorical import CategoricalLikelihood
from reportgen.model.findings import Finding, note
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.model.options import Model
from reportgen.model.solver.basis import Basis
from reportgen.model.solver.estimate import Estimate
from reportgen.model.solver.likelihood import Confined

CATEGORICAL_FEATURES = frozenset({"weights", "hc0", "hc1", "cluster", "survey"})


class CategoricalEstimator(Estimator):
    def suits(self, settings: Model, formula: Formula) -> bool:
        return settings.family == self.name

    def conflicts(self, settings: Model, formula: Formula) -> Iterator[tuple[str, str]]:
        yield from super().conflicts(settings, formula)
        if settings.event is not None:
            yield "event", f"{self.title} models every category, so `event` has no meaning. Remove one of the two."


class CategoricalFit(MaximisedFit):
    remedy_for_separation = "Merge sparse levels or sparse categories of the outcome, or use fewer terms."

    @cached_property
    @abstractmethod
    def coded(self) -> list[str]:
        """The categories that these data have, in the likelihood's order."""

    @abstractmethod
    def likelihood_on(self, basis: Basis) -> Any:
        """Of the coordinates on any basis for these rows."""

    def likelihood(self) -> Any:
        return self.likelihood_on(self.basis)

    @cached_property
    def frequencies(self) -> Array:
        """Weighted, in a survey."""
        return self.sample.population.trials

    @cached_property
    def codes(self) -> Array:
        """Each row's index into `coded`."""
        assert self.sample.category is not None
        position = {label: index for index, label in enumerate(self.coded)}
        return np.array([position.get(label, -1) for label in self.sample.category.levels])[self.sample.category.codes]

    def statsmodels_data(self) -> tuple[Any, Any]:
        """The outcome, and the design's columns that are not aliased."""
        import pandas as pd

        from reportgen.model.subclasses.glm import named_design

        outcome = pd.Categorical.from_codes(self.codes, pd.Index(self.coded), ordered=True)
        design = named_design(self.design, self.basis.kept, self.sample.columns, len(self.sample))
        return pd.Series(outcome, name=self.info.outcome.label), design

    def null_log_likelihood(self) -> float:
        """With the offset and, if the model has them, intercepts."""
        totals = np.bincount(self.codes, self.frequencies)
        if not self.formula.intercept:
            return float(-totals.sum() * np.log(len(totals)))
        if not self.formula.offsets:
            return float(totals @ np.log(totals / totals.sum()))
        return Estimate(self.likelihood_on(Basis.of(np.ones((1, len(self.sample))), self.frequencies))).optimum.value

    @property
    def wholly_separated(self) -> bool:
        return self.is_separated and not self.estimate.finite.size

    def extended(self, columns: Array) -> Fitted:
        return self._extended_from_optimum(columns)

    @cached_property
    def probabilities(self) -> Array:
        """From the supremum, so that under separation they are at their limits."""
        parameters = self.parameter_basis.to_coefficients @ self.estimate.supremum.coordinates
        return self.probabilities_at(parameters)

    @cached_property
    def certain(self) -> Array:
        limiting = self.estimate.likelihood
        assert isinstance(limiting, Confined) and isinstance(limiting.full, CategoricalLikelihood)
        return np.all(limiting.full.infinite == limiting.full.margins()[0], axis=0)

    def with_robust_errors(self) -> Fitted:
        raise NotApplicable("they are not defined for an outcome of several categories.")

    def score_test(self, constraints: Array) -> Test:
        raise NotApplicable("It is not given for an outcome of several categories. Use `likelihood_ratio`.")

    def findings(self) -> list[Finding]:
        absent = [f"“{category}”" for category in self.info.outcome.categories if category not in self.coded]
        if not absent:
            return super().findings()
        message = f"{self.info.outcome.label} is never {listed(absent, 'or')} here, so the model has fewer categories."
        return [*super().findings(), note("absent_category", message)]
