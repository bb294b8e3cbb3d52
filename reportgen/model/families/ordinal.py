"""The cumulative link model: McCullagh (1980), "Regression models for ordinal data", JRSS B 42, 109–142.

P(Y ≤ k) = F(θₖ − x'β), as in R's `ordinal::clm`, so that a positive coefficient means a higher category.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.families.categorical import CategoricalLikelihood
from reportgen.model.families.links import Link
from reportgen.model.solver.blocks import join_blocks, sum_blocks
from reportgen.model.solver.likelihood import Point
from reportgen.model.solver.vectors import cross


def chance_between(link: Link, lower: Array, upper: Array) -> Array:
    """F(upper) − F(lower), from the upper tail where both are near 1, so that no digits are lost."""
    from_below = link.probability(upper) - link.probability(lower)
    return np.where(lower > 0, link.complement(lower) - link.complement(upper), from_below)


class Interval(NamedTuple):
    """The stretch of the latent scale that holds a case's category, less its linear predictor."""

    lower: Array
    upper: Array
    log_chance: Array
    lower_hazard: Array  # the density at that end, over the chance: the case's negated score for it
    upper_hazard: Array  # likewise, the case's score for it


@dataclass(frozen=True)
class OrdinalLikelihood(CategoricalLikelihood):
    """Its coordinates are those of a linear predictor with an intercept, which stands for the first threshold, and
    then each later threshold's distance from the first. Distances are multiplied by `scale`."""

    offset: Array | None
    link: Link
    scale: float  # the root of the number of cases, which is the length of a column of ones

    @property
    def size(self) -> int:
        return self.vectors.count + self.categories - 2

    def of_rows(self, rows: slice) -> Self:
        return replace(super().of_rows(rows), offset=None if self.offset is None else self.offset[rows])

    def start(self) -> Array:
        totals = self.totals()
        thresholds = self.link(np.cumsum(totals)[:-1] / totals.sum())
        target = self.frequencies * (-thresholds[0] - (0 if self.offset is None else self.offset))
        (slopes,) = sum_blocks(lambda rows: (self.vectors[rows] @ target[rows],), *self._shape)
        return np.append(slopes, (thresholds[1:] - thresholds[0]) * self.scale)

    def at(self, coordinates: Array) -> Point:
        def block(rows: slice) -> tuple[float, Array, Array]:
            vectors, frequencies = self.vectors[rows], self.frequencies[rows]
            interval = self._interval(coordinates, vectors, rows)
            value, gradient = self._value_and_gradient(interval, vectors, rows)
            in_eta, with_lower, with_upper = (frequencies * part for part in self._curvatures(interval))
            mixed = vectors @ self._by_threshold(with_lower, with_upper, rows).T
            # A category joins the two thresholds that bound it, so their curvature has three diagonals.
            joint = frequencies * interval.lower_hazard * interval.upper_hazard
            diagonal = self._threshold_sums(joint - with_lower, joint - with_upper, rows)
            beside = np.bincount(self.category[rows], joint, self.categories)[2:-1] / self.scale
            among = np.diag(diagonal)
            inner = np.arange(len(beside))
            among[inner, inner + 1] = among[inner + 1, inner] = -beside
            return value, gradient, np.block([[cross(vectors, in_eta), mixed], [mixed.T, among / self.scale]])

        with np.errstate(all="ignore"):
            value, gradient, curvature = sum_blocks(block, *self._shape)
        return Point(coordinates, -np.inf if np.isnan(value) else value, gradient, curvature)

    def at_each(self, coordinates: Array) -> tuple[Array, Array]:
        def block(rows: slice) -> tuple[Array, Array]:
            vectors = self.vectors[rows]
            parts = [self._value_and_gradient(self._interval(row, vectors, rows), vectors, rows) for row in coordinates]
            return np.array([value for value, _ in parts]), np.array([gradient for _, gradient in parts])

        with np.errstate(all="ignore"):
            values, gradients = sum_blocks(block, *self._shape)
        return np.where(np.isnan(values), -np.inf, values), gradients

    def case_scores(self, coordinates: Array, rows: slice) -> Array:
        vectors = self.vectors[rows]
        interval = self._interval(coordinates, vectors, rows)
        for_thresholds = self._by_threshold(-interval.lower_hazard, interval.upper_hazard, rows)
        return np.vstack([vectors * (interval.lower_hazard - interval.upper_hazard), for_thresholds])

    def leverage(self, coordinates: Array, covariance: Array) -> Array:
        """The share of the information on a case's own linear predictor that comes from that case."""

        def block(rows: slice) -> Array:
            vectors = self.vectors[rows]
            in_eta, with_lower, with_upper = self._curvatures(self._interval(coordinates, vectors, rows))
            columns = np.vstack([vectors * in_eta, self._by_threshold(with_lower, with_upper, rows)])
            return np.einsum("ij,ij->j", covariance @ columns, columns) / np.maximum(in_eta, 1e-300)

        return join_blocks(block, *self._shape)

    def margins(self) -> tuple[Array, Array]:
        """How far a case's linear predictor lies above its lower threshold, and below its upper one."""
        exists = np.array([self.category > 0, self.category < self.categories - 1])
        vectors, ones, zeros = self.vectors[:], np.ones(len(self.category)), np.zeros(len(self.category))
        above = np.vstack([vectors, self._by_threshold(-ones, zeros, slice(None))])
        below = np.vstack([-vectors, self._by_threshold(zeros, ones, slice(None))])
        return exists, np.hstack([above[:, exists[0]], below[:, exists[1]]])

    def chances_against(self, coordinates: Array) -> Array:
        interval = self._interval(coordinates, self.vectors[:], slice(None))
        return np.array([self.link.probability(interval.lower), self.link.complement(interval.upper)])

    def _interval(self, coordinates: Array, vectors: Array, rows: slice) -> Interval:
        slopes, distances = np.split(coordinates, [len(vectors)])
        eta = slopes @ vectors if self.offset is None else slopes @ vectors + self.offset[rows]
        thresholds, category = np.concatenate([[-np.inf, 0], distances / self.scale, [np.inf]]), self.category[rows]
        lower, upper = thresholds[:-1][category] - eta, thresholds[1:][category] - eta
        if self.infinite is not None:
            lower[self.infinite[0, rows]], upper[self.infinite[1, rows]] = -np.inf, np.inf
        # Where the chance would underflow, its logarithm goes on along its tangent, so that it never flattens.
        least, most = self.link.bounds
        beyond = np.maximum(lower - 0.9 * most, 0) + np.minimum(upper - 0.9 * least, 0)
        lower, upper = np.clip(lower - beyond, least, most), np.clip(upper - beyond, least, most)
        chance = chance_between(self.link, lower, upper)
        lower_hazard, upper_hazard = self.link.density(lower) / chance, self.link.density(upper) / chance
        log_chance = np.log(chance) + beyond * (upper_hazard - lower_hazard)
        return Interval(lower, upper, log_chance, lower_hazard, upper_hazard)

    def _value_and_gradient(self, interval: Interval, vectors: Array, rows: slice) -> tuple[float, Array]:
        frequencies = self.frequencies[rows]
        lower, upper = frequencies * interval.lower_hazard, frequencies * interval.upper_hazard
        gradient = np.append(vectors @ (lower - upper), self._threshold_sums(-lower, upper, rows))
        return float(frequencies @ interval.log_chance), gradient

    def _curvatures(self, interval: Interval) -> tuple[Array, Array, Array]:
        """A case's negated second derivatives: in its linear predictor alone, and with each of its thresholds."""
        score = interval.lower_hazard - interval.upper_hazard
        with_lower = -interval.lower_hazard * (score + self.link.log_density_slope(interval.lower))
        with_upper = interval.upper_hazard * (score + self.link.log_density_slope(interval.upper))
        return np.abs(with_lower + with_upper), with_lower, with_upper

    def _by_threshold(self, at_lower: Array, at_upper: Array, rows: slice) -> Array:
        """Each row's derivatives at its own two thresholds, as a column of derivatives in all the distances."""
        category, above = self.category[rows], np.arange(2, self.categories)[:, None]
        return np.where(category == above, at_lower, np.where(category == above - 1, at_upper, 0)) / self.scale

    def _threshold_sums(self, at_lower: Array, at_upper: Array, rows: slice) -> Array:
        """The sum of the columns of `_by_threshold`, without making them."""
        lower, upper = (np.bincount(self.category[rows], values, self.categories) for values in (at_lower, at_upper))
        return (lower[2:] + upper[1:-1]) / self.scale
