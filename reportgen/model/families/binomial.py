"""The binomial log-likelihood: McCullagh and Nelder (1989), Generalized Linear Models, 2nd edition, chapter 4."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.families.links import Link
from reportgen.model.solver.basis import Vectors, cross, split_space
from reportgen.model.solver.blocks import join_blocks, sum_blocks
from reportgen.model.solver.likelihood import Likelihood, Limit, Point
from reportgen.model.solver.newton import maximise
from reportgen.model.solver.separation import ALL_BUT_CERTAIN, may_be_separated, separated_rows

_START_ROWS = 40_000
_ALL_OF_IT = 0.99  # of the information in a direction


@dataclass(frozen=True)
class BinomialLikelihood(Likelihood):
    """It leaves out the binomial coefficients, so it is that of the cases however they are pooled."""

    vectors: Vectors
    events: Array
    trials: Array
    offset: Array | None
    link: Link
    grouped: bool = False  # an observation is a row, and not a case in it

    @property
    def size(self) -> int:
        return self.vectors.count

    def start(self) -> Array:
        level = self.link((self.events.sum() + 0.5) / (self.trials.sum() + 1))
        return self.project(self.trials * (level if self.offset is None else level - self.offset))

    def warm_start(self) -> Array:
        """On many rows, the fit to a few of them saves half the passes."""
        start, every = self.start(), self.vectors.size // max(_START_ROWS, 200 * self.size)
        if every >= 8:
            with suppress(FitError):
                optimum = maximise(self.of_rows(slice(None, None, every)), start, tolerance=1e-6)
                if np.linalg.eigvalsh(optimum.curvature)[0] * every > 1e-4:  # else the few leave something undecided
                    return optimum.coordinates
        return start

    def at(self, coordinates: Array) -> Point:
        def block(rows: slice) -> tuple[float, Array, Array]:
            vectors = self.vectors[rows]
            parts = self.link.contributions(self._eta(coordinates, vectors, rows), self.events[rows], self.trials[rows])
            return parts.log_likelihood.sum(), vectors @ parts.score, cross(vectors, parts.curvature)

        return Point(coordinates, *sum_blocks(block, *self._shape))

    def at_each(self, coordinates: Array) -> tuple[Array, Array]:
        def block(rows: slice) -> tuple[Array, Array]:
            vectors = self.vectors[rows]
            eta = self._eta(coordinates, vectors, rows)
            parts = self.link.contributions(eta, self.events[rows], self.trials[rows], curvature=False)
            return parts.log_likelihood.sum(axis=1), parts.score @ vectors.T

        values, gradients = sum_blocks(block, self.vectors.size, max(self.size, 4 * len(coordinates)))
        return values, gradients

    def information(self, optimum: Point) -> Array:
        """The expected information, which is R's. For a canonical link it is also the curvature."""
        return optimum.curvature if self.link.canonical else self.expected_information(optimum.coordinates)

    def expected_information(self, coordinates: Array) -> Array:
        return self.cross(self.trials * self.link.information(self.eta(coordinates)))

    def limit(self, optimum: Point) -> Limit | None:
        """The limiting model is that of the rows that are not separated."""
        if not may_be_separated(optimum):
            return None
        signs, chance_of_other = self.link.certainty(self.eta(optimum.coordinates), self.events, self.trials)
        separated = separated_rows(self.vectors, optimum, signs, (signs != 0) & (chance_of_other < ALL_BUT_CERTAIN))
        if separated is None:
            return None
        rest = self.of_rows(~separated)
        finite, unbounded = split_space(rest.vectors[:])
        return Limit(replace(rest, vectors=Vectors((finite.T @ rest.vectors[:],))), finite, unbounded, separated)

    def score_sums(self, coordinates: Array, units: Array) -> Array:
        return self.vectors.sums_by(units, self._scores(coordinates))

    def score_products(self, coordinates: Array, multipliers: Array) -> Array:
        if self.grouped:
            return self.cross(multipliers * self._scores(coordinates) ** 2)
        # A row's cases have one of two scores, so their squares follow from its counts.
        of_event, of_other = self.link.hazards(self.eta(coordinates))
        return self.cross(multipliers * (self.events * of_event**2 + (self.trials - self.events) * of_other**2))

    def leverage(self, coordinates: Array, covariance: Array) -> Array:
        of_one_trial = self.link.information(self.eta(coordinates)) * self.quadratic(covariance)
        return of_one_trial * self.trials if self.grouped else of_one_trial

    def within_one_cluster(self, coordinates: Array, covariance: Array, clusters: Array) -> Array:
        """They are known by their information, nearly all of which one cluster holds."""
        information = self.trials * self.link.information(self.eta(coordinates))
        root, found = np.linalg.cholesky(covariance), [np.empty((self.size, 0))]
        for cluster in np.flatnonzero(np.bincount(clusters, information * self.quadratic(covariance)) > _ALL_OF_IT):
            members = clusters == cluster
            standardised = root.T @ self.vectors[members] * np.sqrt(information[members])
            directions, lengths, _ = np.linalg.svd(standardised, full_matrices=False)
            found.append(root @ directions[:, lengths**2 > _ALL_OF_IT])
        return np.hstack(found)

    def of_rows(self, rows: Array | slice) -> Self:
        offset = None if self.offset is None else self.offset[rows]
        vectors = Vectors((np.ascontiguousarray(self.vectors[rows]),))
        return replace(self, vectors=vectors, events=self.events[rows], trials=self.trials[rows], offset=offset)

    def eta(self, coordinates: Array) -> Array:
        """The linear predictor."""
        return join_blocks(lambda rows: self.eta_of(coordinates, rows), *self._shape)

    def eta_of(self, coordinates: Array, rows: slice) -> Array:
        return self._eta(coordinates, self.vectors[rows], rows)

    def project(self, values: Array) -> Array:
        """Z'v, for the basis Z."""
        return sum_blocks(lambda rows: (self.vectors[rows] @ values[rows],), *self._shape)[0]

    def cross(self, row_weights: Array) -> Array:
        """Z'WZ."""
        return sum_blocks(lambda rows: (cross(self.vectors[rows], row_weights[rows]),), *self._shape)[0]

    def quadratic(self, matrix: Array) -> Array:
        """z'Mz for each row z."""
        return join_blocks(lambda rows: np.einsum("ij,ij->j", matrix @ (z := self.vectors[rows]), z), *self._shape)

    @property
    def _shape(self) -> tuple[int, int]:
        return self.vectors.size, self.vectors.count

    def _eta(self, coordinates: Array, vectors: Array, rows: slice) -> Array:
        return coordinates @ vectors if self.offset is None else coordinates @ vectors + self.offset[rows]

    def _scores(self, coordinates: Array) -> Array:
        return self.link.contributions(self.eta(coordinates), self.events, self.trials, curvature=False).score
