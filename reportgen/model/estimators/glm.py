"""The binomial generalised linear model, by maximum likelihood, as R's `glm`."""

from abc import abstractmethod
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import xlogy

from reportgen.data.sample import Account, Array, Sample
from reportgen.errors import NotApplicable
from reportgen.formula.design import Design
from reportgen.formula.terms import Formula
from reportgen.model import capabilities as can
from reportgen.model.estimators.base import Estimator
from reportgen.model.estimators.maximised import MaximisedFit
from reportgen.model.families.binomial import BinomialLikelihood
from reportgen.model.families.links import Link
from reportgen.model.fitted import Fitted
from reportgen.model.influence import Diagnostics, Observations
from reportgen.model.info import ModelInfo
from reportgen.model.options import Model
from reportgen.model.performance.bootstrap import Bootstrap
from reportgen.model.solver.basis import Basis
from reportgen.model.solver.blocks import in_threads, sum_blocks
from reportgen.model.solver.estimate import Estimate

BINOMIAL_FEATURES = ("link", "weights", "grouping", "trials", "offset")
_SHARED_FROM = 500_000  # cells in a design, from which a second copy of it costs more than transforming its sums
_SPARSE_FROM = 8  # columns for each value that a row can have


class MaximumLikelihood(Estimator):
    name = "ml"
    title = "A binomial model"
    takes = frozenset({*BINOMIAL_FEATURES, "hc0", "hc1", "hc2", "hc3", "cluster", "quasi", "survey"})
    claims = frozenset(
        {
            can.FITTED,
            can.BINARY,
            can.PREDICTS,
            can.LIKELIHOOD,
            can.BINOMIAL,
            can.INFLUENCE,
            can.RESAMPLES,
            can.UNWEIGHTED,
            can.EXPECTED_COUNTS,
        }
    )

    def suits(self, settings: Model, formula: Formula) -> bool:
        return True

    def fit(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> Fitted:
        return BinomialFit(info, sample, account, design)


class GeneralisedLinearFit(MaximisedFit):
    """A model of events and trials whose likelihood follows from its link, on statsmodels' GLM."""

    @abstractmethod
    def family(self) -> Any:
        """statsmodels' own. It must be a new one each time, as a family keeps its model's trials as state."""

    def basis_of_design(self) -> Basis:
        design, sample, width = self.design, self.sample, len(self.design.coefficients)
        if len(sample) * width < _SHARED_FROM:
            return super().basis_of_design()
        if width >= _SPARSE_FROM * design.entries_in_a_row:
            return Basis.sharing(design.sparse_matrix(sample.columns, len(sample)), sample.population.trials)
        basis = Basis.sharing(design.matrix(sample.columns, len(sample), in_threads), sample.population.trials)
        if (matrix := basis.shared_matrix) is not None:
            design.share_columns(matrix, sample.columns)
        return basis

    def likelihood(self) -> BinomialLikelihood:
        return self.ordinary_likelihood

    @cached_property
    def ordinary_likelihood(self) -> BinomialLikelihood:
        counts, offset = self.sample.population, self.design.offset(self.sample.columns)
        return BinomialLikelihood(self.basis.vectors, counts.events, counts.trials, offset, self.link, counts.grouped)

    @cached_property
    def observations(self) -> Observations:
        return Observations.of(self.sample)

    @cached_property
    def glm(self) -> Any:
        return self.glm_of(self.observations)

    def glm_of(self, observations: Observations) -> Any:
        from reportgen.model.subclasses.glm import FullRankGLM, named_matrix

        rows, label = self.sample[observations.row], self.info.outcome.label
        if (matrix := self.basis.shared_matrix) is None or not isinstance(observations.row, slice):
            matrix = self.design.matrix(rows.columns, len(rows))
        exog = named_matrix(self.design, self.basis.kept, matrix)
        weights = self.sample.weights[observations.row] if self.sample.survey else None
        return FullRankGLM.of(label, observations, exog, self.family(), self.design.offset(rows.columns), weights)

    def extended(self, columns: Array) -> Fitted:
        return self._extended_from_optimum(columns)

    def mean_gap(self, other: Fitted) -> float:
        """Block by block, which spares holding this fit's probabilities."""
        probability, trials = other.probability, self.sample.population.trials
        likelihood, coordinates = self.ordinary_likelihood, self.estimate.supremum.coordinates

        def gap(rows: slice) -> tuple[float]:
            fitted = self.link.probability(likelihood.eta_of(coordinates, rows))
            return (np.abs(fitted - probability[rows]) @ trials[rows],)

        return float(sum_blocks(gap, len(trials), likelihood.vectors.width)[0] / trials.sum())


class BinomialFit(GeneralisedLinearFit):
    @property
    def remedy_for_separation(self) -> str:  # type: ignore[override]
        if self.can(can.LIKELIHOOD_TESTS):
            return "Use `method: firth` for finite estimates, or merge sparse levels."
        return Fitted.remedy_for_separation

    def family(self) -> Any:
        from statsmodels.genmod.families import Binomial

        return Binomial(self.link.forward)

    def results_at(self, parameters: Array, covariance_root: Array) -> Any:
        return self._results_for(self.glm, self.observations.row, parameters, covariance_root)

    def _results_for(self, model: Any, rows: Array | slice, parameters: Array, covariance_root: Array) -> Any:
        from reportgen.model.subclasses.glm import BinomialResults, EstimatingResults

        if not self.can(can.LIKELIHOOD):
            return EstimatingResults(model, parameters, covariance_root)
        offset, intercept = self.ordinary_likelihood.offset, self.formula.intercept
        null = partial(_null_log_likelihood, self.sample, offset, self.link, intercept)
        return BinomialResults(model, parameters, covariance_root, self.probability[rows], self.log_likelihood, null)

    @cached_property
    def pattern_results(self) -> Any:
        (groups, members), kept = self.patterns, self.basis.kept
        model = self.glm if self.sample.grouped else self.glm_of(Observations(members, groups.events, groups.trials))
        return self._results_for(model, members, self.coefficients[kept], self.model_root[kept])

    @cached_property
    def dispersion(self) -> float:
        if self.is_separated:
            raise NotApplicable("Dispersion cannot be estimated under separation. Merge the sparse levels.")
        if self.df_residual < 1:
            raise NotApplicable("Dispersion needs more groups than coefficients. Use fewer terms, or finer groups.")
        return float(self.pattern_results.pearson_chi2 / self.pattern_results.df_resid)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        self.require(can.INFLUENCE)
        self.require_finite()
        return Diagnostics.of(self._results, self.observations, self.model_root[self.basis.kept])

    @property
    def unpenalised_likelihood(self) -> BinomialLikelihood:
        return self.ordinary_likelihood

    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.likelihood(), self.estimate.optimum.coordinates, self.units())

    def penalised(self) -> Fitted:
        if not self.can(can.LIKELIHOOD_TESTS):
            raise NotApplicable("it needs the model's own errors.")
        info = self.info.model_copy(update={"method": "firth"})
        return info.estimator.fit(info, self.sample, self.account, self.design)

    def with_robust_errors(self) -> Fitted:
        if self.info.errors == "hc3" or not self.can(can.INDEPENDENT_GROUPS):
            raise NotApplicable("the errors are robust already.")
        info = self.info.model_copy(update={"errors": "hc3", "intervals": "wald"})
        return type(self)(info, self.sample, self.account, self.design, self.basis, self.estimate.supremum.coordinates)


def _null_log_likelihood(sample: Sample, offset: Array | None, link: Link, intercept: bool) -> float:
    """With the offset and, if the model has one, an intercept."""
    if offset is None:
        counts = sample.outcome_counts
        if intercept:  # it fits the event rate exactly
            return float(xlogy(counts, counts / counts.sum()).sum())
        sample = sample.pooled([])[0]
    if not intercept:
        eta = np.zeros(len(sample)) if offset is None else offset
        return float(link.contributions(eta, sample.events, sample.trials).log_likelihood.sum())
    basis = Basis.of(np.ones((1, len(sample))), sample.trials)
    return Estimate(BinomialLikelihood(basis.vectors, sample.events, sample.trials, offset, link)).optimum.value
