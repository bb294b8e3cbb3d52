"""A fit that maximises a likelihood: our optimiser finds the optimum, and statsmodels takes it from there.

A kind of model gives its `likelihood` and its statsmodels results. Aliasing, separation, profile intervals,
likelihood-ratio tests and every kind of variance then follow.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.data.sample import Account, Array, Sample
from reportgen.errors import FitError, NotApplicable
from reportgen.formula.design import Design
from reportgen.model.capabilities import LIKELIHOOD_TESTS
from reportgen.model.findings import Finding
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred, Test, critical_value
from reportgen.model.info import ModelInfo
from reportgen.model.solver.basis import Basis, orthonormal
from reportgen.model.solver.estimate import Estimate
from reportgen.model.solver.likelihood import Likelihood
from reportgen.model.solver.profile import constrained_maximum
from reportgen.model.variance.registry import VARIANCES


class MaximisedFit(Fitted):
    """Its parameters are the design's coefficients in each equation, and then the ancillary ones.

    A contrast may run over all of them. One over the design alone means the first equation, and such a constraint
    holds in every equation.
    """

    equations = 1
    ancillary = 0

    def __init__(
        self,
        info: ModelInfo,
        sample: Sample,
        account: Account,
        design: Design,
        basis: Basis | None = None,
        start: Array | None = None,
    ) -> None:
        super().__init__(info, sample, account, design)
        self.basis = basis or self.basis_of_design()
        if not self.basis.vectors.count:
            raise NotApplicable("Every column of the model is zero, so there is nothing to estimate.")
        self.parameter_basis = self.basis_of_parameters()
        self.estimate = estimate = Estimate(self.likelihood(), start)
        self.is_separated, self.separated = estimate.is_separated, estimate.separated_rows
        self._to_parameters = self.parameter_basis.to_coefficients @ estimate.finite
        self.parameters = self._to_parameters @ estimate.optimum.coordinates
        self.coefficients = self.parameters[: len(self.basis.kept)]
        self.log_likelihood = estimate.optimum.value
        self.variance = VARIANCES[info.errors](self)
        self.t_df = self.variance.df
        self._inferred: dict[bytes, Inferred] = {}

    @abstractmethod
    def likelihood(self) -> Likelihood:
        """Of the coordinates on `basis` in each equation, and then of the ancillary parameters."""

    @abstractmethod
    def results_at(self, parameters: Array, covariance_root: Array) -> Any:
        """The statsmodels results, as a subclass of `AtOptimum`, for the parameters that `to_results` gives."""

    def basis_of_design(self) -> Basis:
        return Basis.of(self.design.matrix(self.sample.columns, len(self.sample)), self.sample.population.trials)

    def basis_of_parameters(self) -> Basis:
        return self.basis.for_parameters(self.equations, self.ancillary)

    def _extended_from_optimum(self, columns: Array) -> Fitted:
        """`extended`, for a kind that takes a basis and a start. Keeping this fit's own saves most of the work."""
        basis, start = self.basis.extended(columns.copy(), self.sample.population.trials), None
        if not self.is_separated:
            slopes, ancillary = np.split(self.estimate.optimum.coordinates, [self.rank - self.ancillary])
            added = basis.vectors.count - self.basis.vectors.count
            start = np.append(np.pad(slopes.reshape(self.equations, -1), ((0, 0), (0, added))), ancillary)
        sample, design = self._with_columns(columns)
        try:
            return type(self)(self.info, sample, self.account, design, basis, start)
        except FitError:
            raise NotApplicable("With curves added, the model is too near separation to be fitted.") from None

    @cached_property
    def to_results(self) -> Array:
        """Each of statsmodels' parameters, as a contrast. They are those that are not aliased."""
        return np.eye(len(self.parameters))[self.parameter_basis.kept]

    @cached_property
    def _from_results(self) -> Array:
        return np.linalg.inv(self.to_results[:, self.parameter_basis.kept])

    @cached_property
    def results(self) -> Any:
        each = self.to_results
        infinite = self.estimate.is_unbounded(each @ self.parameter_basis.to_coefficients)
        no_error = infinite | self.rests_on_one_cluster(each)
        results = self._results
        if no_error.any():  # what the report withholds is no number here either
            parameters = np.where(infinite, np.nan, each @ self.parameters)
            results = self._under_variance(parameters, np.where(no_error[:, None], np.nan, each @ self.covariance_root))
        if self.info.intervals == "profile":
            results.profile_limits = lambda alpha: self._profile(each, 1 - alpha)[:2].T
        return results.with_names()

    @cached_property
    def _results(self) -> Any:
        return self._under_variance(self.to_results @ self.parameters, self.to_results @ self.covariance_root)

    def _under_variance(self, parameters: Array, covariance_root: Array) -> Any:
        results = self.results_at(parameters, covariance_root)
        model_root = self.to_results @ self.model_root
        results.describe_variance(self.info.errors, self.t_df, self.variance.dispersion, model_root @ model_root.T)
        return results

    @cached_property
    def model_root(self) -> Array:
        """A root of the inverse information, with a row for each parameter."""
        return self._to_parameters @ _root_of(self.estimate.inverse_information)

    @cached_property
    def covariance_root(self) -> Array:
        """Variances formed from a root keep their digits where columns are nearly aliased."""
        if self.variance.covariance is self.estimate.inverse_information:
            return self.model_root
        return self._to_parameters @ _root_of(self.variance.covariance)

    @property
    def parameter_covariance(self) -> Array:
        return self.covariance_root @ self.covariance_root.T

    @property
    def model_covariance(self) -> Array:
        root = self.model_root[: len(self.coefficients)]
        return root @ root.T

    @property
    def rank(self) -> int:
        return self.estimate.full_likelihood.size

    @property
    def df_model(self) -> int:
        return self.equations * super().df_model

    def units(self) -> Array | None:
        return self.variance.units

    def findings(self) -> list[Finding]:
        return self.variance.findings()

    def std_errors(self, contrasts: Array, model_based: bool = False) -> Array:
        contrasts = self.over_parameters(contrasts)
        errors = np.linalg.norm(contrasts @ (self.model_root if model_based else self.covariance_root), axis=1)
        if self.is_separated:
            errors[self.estimate.is_unbounded(contrasts @ self.parameter_basis.to_coefficients)] = np.nan
        return errors

    def rests_on_one_cluster(self, contrasts: Array) -> Array:
        return self.variance.cannot_measure(self.over_parameters(contrasts) @ self._to_parameters)

    def estimable(self, contrasts: Array) -> Array:
        return self.parameter_basis.estimable(self.over_parameters(contrasts))

    def over_parameters(self, contrasts: Array) -> Array:
        padded = np.zeros((len(contrasts), len(self.parameters)))
        padded[:, : contrasts.shape[1]] = contrasts
        return padded

    def infer(self, contrasts: Array, wald: bool = False) -> list[Inferred]:
        """Profile intervals are remembered, as several steps ask for the same ones."""
        contrasts = self.over_parameters(contrasts)
        if wald or self.info.intervals != "profile":
            return self._wald_inference(contrasts)
        if new := {row.tobytes(): row for row in contrasts if row.tobytes() not in self._inferred}:
            rows = np.array(list(new.values()))
            for key, value, *profiled in zip(
                new, self._wald_inference(rows), *self._profile(rows, self.info.confidence), strict=True
            ):
                value.conf_low, value.conf_high, value.lr_p_value = map(float, profiled)
                self._inferred[key] = value
        return [self._inferred[row.tobytes()] for row in contrasts]

    def _wald_inference(self, contrasts: Array) -> list[Inferred]:
        has_value = self.std_errors(contrasts) > 0
        has_error = has_value & ~self.rests_on_one_cluster(contrasts)
        found = np.full((len(contrasts), 7), np.nan)  # in the order of Inferred's fields
        found[has_value, 0] = contrasts[has_value] @ self.parameters
        if has_error.any():
            test = self._results.t_test(contrasts[has_error][:, self.parameter_basis.kept] @ self._from_results)
            for column, values in enumerate((test.sd, test.tvalue, test.pvalue), 1):
                found[has_error, column] = np.ravel(values)
            found[has_error, 5:] = test.conf_int(alpha=1 - self.info.confidence)
        return [Inferred.of(*row, self.info.confidence, self.t_df) for row in found.tolist()]

    def _profile(self, contrasts: Array, confidence: float) -> Array:
        """Rows of lower limits, upper limits and likelihood-ratio p-values."""
        found, has_value = np.full((3, len(contrasts)), np.nan), self.std_errors(contrasts) > 0
        if has_value.any():
            rows = contrasts[has_value] @ self.parameter_basis.to_coefficients
            lows, highs, rises = self.estimate.profile(rows, critical_value(confidence))
            found[:, has_value] = lows, highs, [Test.chi_square(rise, 1).p_value for rise in rises]
        return found

    def tests(self, hypotheses: Sequence[tuple[Array, Array]], wald: bool = False) -> list[Test]:
        constraints = [self.on_coordinates(rows) for hypothesis in hypotheses for rows in hypothesis]
        if self.variance.tests_by_deviance and not wald:
            statistics = [rise / self.variance.dispersion for rise in self.estimate.deviance_rises(constraints)]
        else:
            statistics = [self._wald_statistic(rows) for rows in constraints]
        tests = []
        for tested in range(0, len(constraints), 2):
            given = tested + 1
            statistic, df = statistics[tested] - statistics[given], len(constraints[tested]) - len(constraints[given])
            tests.append(Test(df=df) if math.isnan(statistic) else self.variance.test(statistic, df))
        return tests

    def score_test(self, constraints: Array) -> Test:
        """Rao's, with the model's own information."""
        self.require(LIKELIHOOD_TESTS)
        likelihood, held = self.unpenalised_likelihood, self.on_coordinates(constraints)
        null = likelihood.at(constrained_maximum(likelihood, held).coordinates)
        inverse = np.linalg.pinv(likelihood.information(null), 1e-13, hermitian=True)
        return Test.chi_square(float(null.gradient @ inverse @ null.gradient), len(held))

    @property
    def unpenalised_likelihood(self) -> Likelihood:
        return self.estimate.full_likelihood

    def on_coordinates(self, constraints: Array) -> Array:
        """The same constraints, as orthonormal rows on the coordinates."""
        if not len(constraints):
            return np.empty((0, self.rank))
        if self.equations > 1 and constraints.shape[1] == len(self.coefficients):
            constraints = np.kron(np.eye(self.equations), constraints)
        return orthonormal(self.over_parameters(constraints) @ self.parameter_basis.to_coefficients)

    def _wald_statistic(self, constraints: Array) -> float:
        """NaN where the constraints have no valid covariance."""
        if not len(constraints):
            return 0
        finite = constraints @ self.estimate.finite
        if self.estimate.is_unbounded(constraints).any() or self.variance.cannot_measure(finite).any():
            return math.nan
        variances = np.linalg.eigvalsh(finite @ self.variance.covariance @ finite.T)
        if variances[0] <= variances[-1] * 1e-12:  # fewer clusters than constraints
            return math.nan
        on_parameters = constraints @ self.parameter_basis.coordinates[:, self.parameter_basis.kept]
        return float(self._results.wald_test(on_parameters @ self._from_results, use_f=False, scalar=True).statistic)


def _root_of(covariance: Array) -> Array:
    """A matrix R with RR' equal to a covariance, which may be singular."""
    variances, directions = np.linalg.eigh(covariance)
    return directions * np.sqrt(np.maximum(variances, 0))
