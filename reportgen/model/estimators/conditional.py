"""Conditional logistic regression for matched sets, as R's `survival::clogit` with its exact method."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.data.sample import Account, Array, Sample
from reportgen.document.words import listed
from reportgen.errors import NotApplicable
from reportgen.formula.design import Design
from reportgen.formula.terms import Formula
from reportgen.model import capabilities as can
from reportgen.model.estimators.base import Estimator
from reportgen.model.estimators.maximised import MaximisedFit
from reportgen.model.families.clustered import Clusters, cluster_numbers
from reportgen.model.families.conditional import ConditionalLikelihood
from reportgen.model.fitted import Fitted
from reportgen.model.info import ModelInfo
from reportgen.model.method import LOG_ODDS, EffectScale, MethodNotes
from reportgen.model.options import Model
from reportgen.model.solver.basis import ALIASED_BELOW, Basis

MATCHED = can.Capability(3, "It is for matched sets, which a formula names with strata().")
BRESLOW = (
    "Breslow NE, Day NE (1980). Statistical Methods in Cancer Research, volume I: The Analysis of Case-Control "
    "Studies. IARC."
)


class Conditional(Estimator):
    name = "conditional"
    title = "A model of matched sets"
    takes = frozenset({"strata", "weights", "trials", "offset"})
    claims = frozenset({can.FITTED, can.BINARY, can.LIKELIHOOD, can.UNWEIGHTED, MATCHED})

    def suits(self, settings: Model, formula: Formula) -> bool:
        return bool(formula.groups.strata)

    def fit(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> Fitted:
        return ConditionalFit(info, sample, account, design)

    def capabilities(self, info: ModelInfo) -> frozenset[can.Capability]:
        return self.claims | {can.LIKELIHOOD_TESTS}

    def scale(self, info: ModelInfo) -> EffectScale:
        return replace(LOG_ODDS, left_side=LOG_ODDS.left_side + r" - \alpha_{\text{set}}")

    def notes(self, info: ModelInfo) -> MethodNotes:
        sets = listed(map(info.label, Formula.parse(info.formula).groups.strata))
        return replace(
            super().notes(info),
            regression="conditional logistic regression",
            fitting=f"the exact conditional likelihood within the sets defined by {sets}",
            meaning=f"Each odds ratio compares {info.unit.many} within the same matched set.",
            symbols="α is the set's own intercept, which is not estimated, so the equation gives no probabilities",
            dependence="The model allows for whatever the members of a set share, and takes the sets as independent.",
            units="sets",
            likelihood=(
                "The likelihood is conditional on each set's number of events, so it does not compare with that of "
                "a model without those sets. BIC counts the events as the sample size."
            ),
            fitting_references=(BRESLOW,),
        )


class ConditionalFit(MaximisedFit):
    """A set is informative if it has both outcomes. The basis spans the columns' variation within those sets."""

    why_a_column_is_empty = "It does not vary within any set that has both outcomes, so the sets already adjust for it"

    def __init__(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> None:
        self.set_of_row = cluster_numbers([sample.columns[name] for name in design.formula.groups.strata])
        self.set_events, self.set_sizes = (
            np.bincount(self.set_of_row, each) for each in (sample.events, sample.trials)
        )
        self.is_informative = (self.set_events > 0) & (self.set_events < self.set_sizes)
        if not self.is_informative.any():
            raise NotApplicable(
                f"No set has both outcomes, so there is nothing to compare. Is {listed(design.formula.groups.strata)} "
                "the column that the members of a matched set share?"
            )
        if info.outcome.form == "frequencies":
            self._refuse_counts_of_sets(sample)
        basis = Basis.of(self._within_sets(design, sample), sample.trials)
        if not basis.vectors.count:
            raise NotApplicable("No predictor varies within a set that has both outcomes, so nothing can be estimated.")
        super().__init__(info, sample, account, design, basis)

    def _refuse_counts_of_sets(self, sample: Sample) -> None:
        """A table of matched pairs has a row for each kind of pair. Pooling those pairs would break the matching."""
        events = np.maximum(self.set_events, 1)[self.set_of_row]
        if events.max() > 1 and not (sample.events % events).any() and not (sample.trials % events).any():
            raise NotApplicable(
                "The `weights` seem to count identical sets, but they are read as counts of identical members of one "
                "set. Give each matched set rows and a number of its own, and remove `weights`."
            )

    def _within_sets(self, design: Design, sample: Sample) -> Array:
        """The design's columns, less their means in each set."""
        matrix, is_used = design.matrix(sample.columns, len(sample)), self.is_informative[self.set_of_row]
        for column in matrix:
            length = np.linalg.norm(column)
            column -= (np.bincount(self.set_of_row, column * sample.trials) / self.set_sizes)[self.set_of_row]
            column[~is_used] = 0
            if np.linalg.norm(column) < ALIASED_BELOW * length:  # only rounding is left
                column[:] = 0
        return matrix

    def likelihood(self) -> ConditionalLikelihood:
        return self._likelihood

    @cached_property
    def _likelihood(self) -> ConditionalLikelihood:
        sample, used = self.sample, np.where(self.is_informative[self.set_of_row], self.set_of_row, -1)
        offset = self.design.offset(sample.columns)
        return ConditionalLikelihood(Clusters.of(self.basis.vectors[:], sample.events, sample.trials, offset, used))

    def results_at(self, parameters: Array, covariance_root: Array) -> Any:
        from reportgen.model.subclasses.conditional import MatchedResults

        return MatchedResults(self._model, parameters, covariance_root, self.log_likelihood)

    @cached_property
    def _model(self) -> Any:
        import pandas as pd

        from reportgen.model.subclasses.conditional import MatchedLogit
        from reportgen.model.subclasses.glm import named_design

        sample, kept = self.sample, self.basis.kept
        return MatchedLogit(
            pd.Series(sample.events, name=self.info.outcome.label),
            named_design(self.design, kept, sample.columns, len(sample)),
            self._likelihood,
            self.basis.coordinates[:, kept],
            groups=self.set_of_row,
            trials=sample.trials,
        )

    @property
    def df_residual(self) -> int:
        """Each informative set loses one degree of freedom to its own intercept."""
        sets = self._likelihood.sets
        return (len(sets.trials) if self.sample.grouped else round(sets.trials.sum())) - len(sets) - self.rank

    @property
    def rarer_outcome(self) -> int:
        return round(np.minimum(self.set_events, self.set_sizes - self.set_events).sum())

    def units(self) -> Array:
        return self.set_of_row

    def confined_to(self, design: Design) -> Array:
        return self.basis.confined_to(self._within_sets(design, self.sample), self.sample.trials)

    def expected_in_sets(self) -> tuple[Sample, Array]:
        """The rows of the informative sets, and the events that each is expected to have, given its set's total."""
        likelihood = self._likelihood
        return self.sample[likelihood.sets.positions], likelihood.expected(self.estimate.supremum.coordinates)

    def moves_without_each_set(self) -> Array:
        """About how far each coefficient would move without each informative set, in standard errors (DFBETAS)."""
        sets, (_, expected) = self._likelihood.sets, self.expected_in_sets()
        to_moves = self.basis.to_coefficients @ self.estimate.inverse_information
        errors = self.std_errors(np.eye(len(self.aliased)))
        return -(to_moves @ sets.vector_sums(sets.events - expected)) / np.where(self.aliased, np.inf, errors)[:, None]
