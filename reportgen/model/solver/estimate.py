"""A maximised likelihood and the inference that follows from it. It knows columns, not formulas."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError, NotApplicable
from reportgen.model.families.links import LinkName
from reportgen.model.inference import Errors, Inferred, Test, critical_value
from reportgen.model.solver import profile
from reportgen.model.solver.basis import Basis, Vectors, orthonormal, split_space
from reportgen.model.solver.likelihood import Likelihood, Point
from reportgen.model.solver.newton import NOT_CONVERGED, is_flat, maximise, warm_start
from reportgen.model.solver.peaks import highest
from reportgen.model.solver.separation import separated_rows
from reportgen.model.variance.sandwich import sandwich, within_one_cluster

_MOST_LONE = 0.1  # the share of a variance that may lie within single clusters


@dataclass(frozen=True)
class Inference:
    """How uncertainty is measured."""

    confidence: float = 0.95
    profile: bool = False
    errors: Errors = "model"
    grouped: bool = False  # the rows are the independent units, not the cases in them
    clusters: Array | None = None


class Estimate:
    """Under separation, `likelihood` and `top` are those of the rows that are not separated: the limiting model."""

    def __init__(self, basis: Basis, whole: Likelihood, inference: Inference, start: Array | None = None) -> None:
        self.basis, self.whole, self.inference = basis, whole, inference
        self.likelihood = whole
        self._known_drops: dict[tuple[bool, bytes], float] = {}
        self.top = self.whole_top = highest(whole, maximise(whole, warm_start(whole) if start is None else start))
        self.separated = None if whole.firth else separated_rows(whole, self.top)
        self.rank = whole.vectors.count
        self._finite, self._unbounded = np.eye(self.rank), np.empty((self.rank, 0))
        if self.separated is not None:
            rest = whole.of_rows(~self.separated)
            self._finite, self._unbounded = split_space(rest.vectors[:])
            self.likelihood = replace(rest, vectors=(vectors := Vectors((self._finite.T @ rest.vectors[:],))))
            nothing = Point(np.empty(0), self.top.value, np.empty(0), np.empty((0, 0)))
            self.top = maximise(self.likelihood, self.top.weights @ self._finite) if vectors.count else nothing
        if is_flat(self.top):
            raise FitError(NOT_CONVERGED)

    @classmethod
    def of(
        cls, matrix: Array, events: Array, trials: Array, link: LinkName = "logit", offset: Array | None = None
    ) -> "Estimate":
        """A plain fit. `matrix` has a row for each coefficient, and is overwritten."""
        basis = Basis.of(matrix, trials)
        return cls(basis, Likelihood(basis.vectors, events, trials, offset, link), Inference())

    def extended(self, extra: Array) -> "Estimate":
        """The model with more columns, started from this one."""
        basis = self.basis.extended(extra, self.whole.trials)
        start = np.pad(self.top.weights, (0, basis.vectors.count - self.rank)) if self.separated is None else None
        try:
            return Estimate(basis, replace(self.whole, vectors=basis.vectors), self.inference, start)
        except FitError:
            raise NotApplicable("With curves added, the model is too near separation to be fitted.") from None

    @cached_property
    def to_coefficients(self) -> Array:
        return self.basis.to_coefficients @ self._finite

    @cached_property
    def coefficients(self) -> Array:
        """For prediction: where a coefficient is not estimable, this is one of the values that fit."""
        return self.to_coefficients @ self.top.weights

    @property
    def infinite(self) -> Array:
        """Which coefficients separation leaves with no finite value."""
        return np.isnan(self.std_errors(np.eye(len(self.basis.kept)), "model"))

    @property
    def wholly_separated(self) -> bool:
        return self.separated is not None and bool(self.separated.all())

    @cached_property
    def log_likelihood(self) -> float:
        """Unpenalised, and of the cases."""
        return float(self.whole.at_each(self.top.weights[None])[0][0]) if self.whole.firth else self.top.value

    @property
    def df_residual(self) -> int:
        return (len(self.whole.trials) if self.inference.grouped else round(self.whole.trials.sum())) - self.rank

    @cached_property
    def inverse_information(self) -> Array:
        exact = (self.whole.link_name == "logit" and not self.whole.firth) or not len(self.top.weights)
        return np.linalg.inv(self.top.curvature if exact else self.likelihood.information(self.top.weights))

    @cached_property
    def dispersion(self) -> float:
        """Pearson's statistic over its degrees of freedom."""
        own = self.likelihood
        if self.separated is not None:
            raise NotApplicable("Dispersion cannot be estimated under separation. Merge the sparse levels.")
        if self.df_residual < 1:
            raise NotApplicable("Dispersion needs more groups than coefficients. Use fewer terms, or finer groups.")
        return own.link.pearson(own.eta(self.top.weights), own.events, own.trials) / self.df_residual

    def covariance_under(self, errors: Errors) -> Array:
        """Of the weights."""
        bread, inference = self.inverse_information, self.inference
        if errors == "quasi":
            return bread * self.dispersion
        if errors == "model" or not bread.size:
            return bread
        robust = sandwich(self.likelihood, self.top.weights, bread, errors, inference.grouped, self._clusters)
        # Where the residuals say nothing, bands and predictions rest on the model's own variance.
        return robust + self._lone @ self._lone.T if errors == "cluster" else robust

    @property
    def _clusters(self) -> Array | None:
        clusters = self.inference.clusters
        return clusters if clusters is None or self.separated is None else clusters[~self.separated]

    @cached_property
    def _lone(self) -> Array:
        if (clusters := self._clusters) is None or not len(self.top.weights):
            return np.empty((len(self.top.weights), 0))
        return within_one_cluster(self.likelihood, self.top.weights, self.inverse_information, clusters)

    def rests_on_one_cluster(self, contrasts: Array) -> Array:
        """Whether each row's combination of the coefficients has no valid clustered standard error."""
        return self._is_lone(contrasts @ self.to_coefficients)

    def _is_lone(self, rows: Array) -> Array:
        if not self._lone.size:
            return np.zeros(len(rows), bool)
        variances = np.einsum("ij,ij->i", rows @ self.inverse_information, rows)
        return ((rows @ self._lone) ** 2).sum(axis=1) > _MOST_LONE * variances

    @cached_property
    def covariance(self) -> Array:
        return self.covariance_under(self.inference.errors)

    @property
    def t_df(self) -> int | None:
        return self.df_residual if self.inference.errors == "quasi" else None

    def std_errors(self, contrasts: Array, errors: Errors | None = None) -> Array:
        """Of each row's combination of the coefficients; NaN where separation leaves it without a value."""
        rows = contrasts @ self.basis.to_coefficients
        lengths = np.linalg.norm(rows, axis=1)
        unbounded = np.linalg.norm(rows @ self._unbounded, axis=1) > 1e-7 * lengths
        rows = rows @ self._finite
        covariance = self.covariance_under(errors) if errors else self.covariance
        return np.where(unbounded, np.nan, np.sqrt(np.abs(np.einsum("ij,ij->i", rows @ covariance, rows))))

    def infer(self, contrasts: Array, wald: bool = False, errors: Errors | None = None) -> list[Inferred]:
        """Each row's combination of the coefficients, with an interval and the p-value that agrees with it."""
        confidence, spreads = self.inference.confidence, self.std_errors(contrasts, errors)
        values = np.where(spreads > 0, contrasts @ self.coefficients, np.nan)
        spreads[np.isnan(values) | (self.rests_on_one_cluster(contrasts) & (errors is None))] = np.nan
        df = None if errors else self.t_df
        results = [Inferred.wald(value, spread, confidence, df) for value, spread in zip(values, spreads, strict=True)]
        known = np.flatnonzero(spreads > 0)
        if self.inference.profile and not wald and len(known):
            rows = contrasts[known] @ self.to_coefficients
            bounds = profile.upper_bounds(
                self.likelihood, self.top, np.vstack([-rows, rows]), critical_value(confidence)
            )
            drops = self._drops([orthonormal(row[None]) for row in rows], limiting=True)
            for index, low, high, drop in zip(known, *bounds.reshape(2, -1), drops, strict=True):
                results[index].conf_low, results[index].conf_high = float(-low), float(high)
                results[index].lr_p_value = Test.chi_square(drop, 1).p_value
        return results

    def tests(self, pairs: Sequence[tuple[Array, Array]], wald: bool = False) -> list[Test]:
        """For each pair of constraints, the first tested with the second, its subset, taken as given.

        The test is the one that suits the errors: likelihood ratio, F for quasi-binomial, Wald for robust errors.
        """
        errors, constraints = self.inference.errors, [rows for pair in pairs for rows in pair]
        wald = wald or errors not in ("model", "quasi")
        distances = [self._wald(rows) for rows in constraints] if wald else self._drops(constraints)
        results = []
        for (tested, given), statistic in zip(pairs, np.subtract(distances[::2], distances[1::2]), strict=True):
            df = len(tested) - len(given)
            if errors == "quasi" and df:
                results.append(Test.f(max(statistic, 0) / df / (1 if wald else self.dispersion), df, self.df_residual))
            else:
                results.append(Test(df=df) if np.isnan(statistic) else Test.chi_square(statistic, df))
        return results

    def test(self, constraints: Array, wald: bool = False) -> Test:
        return self.tests([(constraints, constraints[:0])], wald)[0]

    def test_addition(self, extra: Array) -> tuple[Test, "Estimate"]:
        """Whether more columns improve the model, and the model with them."""
        larger, width = self.extended(extra), len(self.basis.kept)
        if self.inference.errors == "model" and not self.whole.firth:
            return Test.chi_square(2 * (larger.top.value - self.top.value), larger.rank - self.rank), larger
        return larger.test(larger.basis.without(list(range(width, width + len(extra))))), larger

    def _drops(self, constraints: Sequence[Array], limiting: bool = False) -> list[float]:
        """Remembered, as a one-column term's test is also its coefficient's."""
        regular = limiting or self.separated is None
        keys = [(regular, rows.round(12).tobytes()) for rows in constraints]
        new = {key: rows for key, rows in zip(keys, constraints, strict=True) if len(rows)}
        if new := {key: rows for key, rows in new.items() if key not in self._known_drops}:
            likelihood, top = (self.likelihood, self.top) if regular else (self.whole, self.whole_top)
            self._known_drops.update(zip(new, profile.drops(likelihood, top, list(new.values()), regular), strict=True))
        return [self._known_drops.get(key, 0.0) for key in keys]

    def _wald(self, rows: Array) -> float:
        if not len(rows):
            return 0
        if np.linalg.norm(rows @ self._unbounded) > 1e-7:
            return np.nan
        rows = rows @ self._finite
        if self._is_lone(rows).any():
            return np.nan
        sizes, directions = np.linalg.eigh(rows @ self.covariance @ rows.T)
        if sizes[0] <= sizes[-1] * 1e-12:  # fewer clusters than constraints
            return np.nan
        return float(((rows @ self.top.weights @ directions) ** 2 / sizes).sum())
