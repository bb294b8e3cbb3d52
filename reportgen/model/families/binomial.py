"""The binomial log-likelihood: McCullagh and Nelder (1989), Generalized Linear Models, 2nd edition, chapter 4."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.families.links import Link
from reportgen.model.solver.basis import split_space
from reportgen.model.solver.blocks import join_blocks
from reportgen.model.solver.likelihood import Likelihood, Limit, Point
from reportgen.model.solver.newton import maximise
from reportgen.model.solver.separation import ALL_BUT_CERTAIN, may_be_separated, separated_rows
from reportgen.model.solver.vectors import Matrix, Vectors, cross

_START_ROWS = 40_000
_AT_ONCE = 32  # sets of coordinates in one pass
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
        return self.vectors.project(self.trials * (level if self.offset is None else level - self.offset))

    def warm_start(self) -> Array:
        """On many rows, the fit to a few of them saves half the passes."""
        start, every = self.start(), self.vectors.size // max(_START_ROWS, 200 * self.size)
        if every >= 8:
            with suppress(FitError):
                optimum = maximise(self.of_rows(slice(None, None, every)), start, tolerance=1e-6)
                if optimum.curves_by(1e-4 / every):  # else the few leave something undecided
                    return optimum.coordinates
        return start

    def at(self, coordinates: Array) -> Point:
        vectors, multiples = self.vectors, self.vectors.on_columns(coordinates)

        def block(columns: Matrix, rows: slice) -> tuple[float, Array, Array]:
            parts = self.link.contributions(self._eta(multiples, columns, rows), self.events[rows], self.trials[rows])
            return parts.log_likelihood.sum(), columns @ parts.score, cross(columns, parts.curvature)

        def curvatures() -> Array:
            return self.link.contributions(self.eta(coordinates), self.events, self.trials).curvature

        value, scores, squares = vectors.sum_over(block)
        return Point(coordinates, value, vectors.from_columns(scores), vectors.cross_from(squares, curvatures))

    def at_each(self, coordinates: Array) -> tuple[Array, Array]:
        multiples = self.vectors.on_columns(coordinates)
        passes = [self._at_each(multiples[first : first + _AT_ONCE]) for first in range(0, len(multiples), _AT_ONCE)]
        values, scores = (np.concatenate(each, axis=-1) for each in zip(*passes, strict=True))
        return values, self.vectors.from_columns(scores).T

    def _at_each(self, multiples: Array) -> list[Array]:
        def block(columns: Matrix, rows: slice) -> tuple[Array, Array]:
            values, scores = self.link.totals(self._eta(multiples, columns, rows), self.events[rows], self.trials[rows])
            return values, columns @ scores.T

        return self.vectors.sum_over(block, len(multiples))

    def information(self, optimum: Point) -> Array:
        """The expected information, which is R's. For a canonical link it is also the curvature."""
        return optimum.curvature if self.link.canonical else self.expected_information(optimum.coordinates)

    def expected_information(self, coordinates: Array) -> Array:
        return self.vectors.cross(self.trials * self._of_eta(self.link.information, coordinates))

    def limit(self, optimum: Point) -> Limit | None:
        """The limiting model is that of the rows that are not separated."""
        if not may_be_separated(optimum):
            return None
        signs, chance_of_other = self.link.certainty(self.eta(optimum.coordinates), self.events, self.trials)
        separated = separated_rows(self.vectors, optimum, signs, (signs != 0) & (chance_of_other < ALL_BUT_CERTAIN))
        if separated is None:
            return None
        rest = self.of_rows(~separated)
        finite, unbounded = split_space(rest.vectors)
        return Limit(replace(rest, vectors=rest.vectors.along(finite)), finite, unbounded, separated)

    def score_sums(self, coordinates: Array, units: Array) -> Array:
        return self.vectors.sums_by(units, self._scores(coordinates))

    def score_products(self, coordinates: Array, multipliers: Array) -> Array:
        if self.grouped:
            return self.vectors.cross(multipliers * self._scores(coordinates) ** 2)
        # A row's cases have one of two scores, so their squares follow from its counts.
        of_event, of_other = self.link.hazards(self.eta(coordinates))
        return self.vectors.cross(multipliers * (self.events * of_event**2 + (self.trials - self.events) * of_other**2))

    def leverage(self, coordinates: Array, covariance: Array) -> Array:
        of_one_trial = self._of_eta(self.link.information, coordinates) * self.vectors.quadratic(covariance)
        return of_one_trial * self.trials if self.grouped else of_one_trial

    def within_one_cluster(self, coordinates: Array, covariance: Array, clusters: Array) -> Array:
        """They are known by their information, nearly all of which one cluster holds."""
        information = self.trials * self._of_eta(self.link.information, coordinates)
        root, found = np.linalg.cholesky(covariance), [np.empty((self.size, 0))]
        for cluster in np.flatnonzero(
            np.bincount(clusters, information * self.vectors.quadratic(covariance)) > _ALL_OF_IT
        ):
            members = clusters == cluster
            standardised = root.T @ self.vectors[members] * np.sqrt(information[members])
            directions, lengths, _ = np.linalg.svd(standardised, full_matrices=False)
            found.append(root @ directions[:, lengths**2 > _ALL_OF_IT])
        return np.hstack(found)

    def of_rows(self, rows: Array | slice) -> Self:
        offset = None if self.offset is None else self.offset[rows]
        vectors = self.vectors.of_rows(rows)
        return replace(self, vectors=vectors, events=self.events[rows], trials=self.trials[rows], offset=offset)

    def eta(self, coordinates: Array) -> Array:
        """The linear predictor."""
        return self._of_eta(np.asarray, coordinates)

    def _of_eta(self, function: Callable[[Array], Array], coordinates: Array) -> Array:
        return join_blocks(lambda rows: function(self.eta_of(coordinates, rows)), self.vectors.size, self.vectors.width)

    def eta_of(self, coordinates: Array, rows: slice) -> Array:
        return self._eta(self.vectors.on_columns(coordinates), self.vectors.columns(rows), rows)

    def _eta(self, multiples: Array, columns: Matrix, rows: slice) -> Array:
        return multiples @ columns if self.offset is None else multiples @ columns + self.offset[rows]

    def _scores(self, coordinates: Array) -> Array:
        return self.link.contributions(self.eta(coordinates), self.events, self.trials, curvature=False).score
