"""Generalised estimating equations with an exchangeable working correlation: Liang and Zeger (1986), Biometrika 73.

The inverse of an exchangeable matrix is the identity less a multiple of a matrix of ones. So each cluster enters by
its sums alone, and no matrix is formed for it. The correlation is estimated as in R's geepack.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.families.clustered import Clusters
from reportgen.model.families.links import Link
from reportgen.model.solver.estimate import Estimate
from reportgen.model.solver.likelihood import Likelihood, Limit, Point
from reportgen.model.solver.vectors import cross

_MOST_STEPS = 200
_NEARLY_ONE = 0.999  # past it, as when a cluster's rows are copies, the working matrix is all but singular
_CONVERGED = 1e-13  # squared length of a step, in standard errors


class Solution(NamedTuple):
    coordinates: Array
    correlation: float  # the working one
    estimated_correlation: float  # NaN if no cluster has two observations
    scale: float
    information: Array
    scores: Array  # a column for each cluster

    @property
    def fell_back(self) -> bool:
        """Whether the working correlation is 0 because the estimated one could not be used."""
        return not np.isnan(self.estimated_correlation) and self.correlation != self.estimated_correlation


@dataclass(frozen=True)
class Linearised(Likelihood):
    """Estimating equations are the gradient of no function, but near their solution they are that of this one."""

    centre: Array
    curvature: Array
    scores: Array  # a column for each cluster
    separation: Limit | None = None

    @property
    def size(self) -> int:
        return len(self.centre)

    def start(self) -> Array:
        return self.centre

    def at(self, coordinates: Array) -> Point:
        gradient = self.curvature @ (self.centre - coordinates)
        return Point(coordinates, float(gradient @ (coordinates - self.centre)) / 2, gradient, self.curvature)

    def limit(self, optimum: Point) -> Limit | None:
        return self.separation

    def score_sums(self, coordinates: Array, units: Array) -> Array:
        return self.scores

    def within(self, separated: Estimate) -> "Linearised":
        """These equations, as the finite part of a separated model."""
        finite = separated.finite
        limit = Limit(self, finite, separated.unbounded, separated.separated_rows)
        return Linearised(finite @ self.centre, finite @ self.curvature @ finite.T, finite @ self.scores, limit)


@dataclass(frozen=True)
class ExchangeableEquations:
    clusters: Clusters
    link: Link
    grouped: bool  # an observation is a row, and not a case in it

    def solve(self, start: Array) -> Solution:
        """By Fisher scoring. Where no correlation matrix has the estimated correlation, the working one is 0."""
        solution = self._iterate(start, independent=False) or self._iterate(start, independent=True)
        if solution is None:
            raise FitError("The estimating equations did not converge. Look for extreme values, or try fewer terms.")
        return solution

    def _iterate(self, coordinates: Array, independent: bool) -> Solution | None:
        for _ in range(_MOST_STEPS):
            if (solution := self.at(coordinates, independent)) is None:
                return None
            score = solution.scores.sum(axis=1)
            step = np.linalg.lstsq(solution.information, score)[0]
            if score @ step < _CONVERGED:
                return solution
            coordinates = coordinates + step
        return None

    def at(self, coordinates: Array, independent: bool = False) -> Solution | None:
        """None if the correlation is out of range."""
        clusters, link, events, trials = self.clusters, self.link, self.clusters.events, self.clusters.trials
        eta = clusters.eta(coordinates)
        risk, complement = link.probability(eta), link.complement(eta)
        deviation = np.sqrt(risk * complement)
        residuals, slopes = (events - trials * risk) / deviation, link.density(eta) / deviation  # Pearson's, of cases
        estimated, scale = self._moments(residuals, risk, complement)
        correlation = 0.0 if independent or np.isnan(estimated) else estimated
        if self.grouped:
            counts, residuals, slopes = np.ones(len(eta)), residuals / np.sqrt(trials), slopes * np.sqrt(trials)
        else:
            counts = trials
        sizes, residual_sums = clusters.sums(counts), clusters.sums(residuals)
        if not (np.isfinite(scale) and correlation < _NEARLY_ONE and 1 + (sizes.max() - 1) * correlation > 0):
            return None
        shrinkage = correlation / (1 + (sizes - 1) * correlation)
        slope_sums = clusters.vector_sums(counts * slopes)
        scores = clusters.vector_sums(slopes * residuals) - slope_sums * (shrinkage * residual_sums)
        information = cross(clusters.vectors, counts * slopes**2) - (slope_sums * shrinkage) @ slope_sums.T
        variance = scale * (1 - correlation)
        return Solution(coordinates, correlation, estimated, scale, information / variance, scores / variance)

    def _moments(self, residuals: Array, risk: Array, complement: Array) -> tuple[float, float]:
        """The correlation and the scale, from each row's sum of residuals. Groups are weighted by their trials."""
        clusters, events, trials = self.clusters, self.clusters.events, self.clusters.trials
        if self.grouped:
            squares, self_pairs = residuals**2, trials**2
            scale = (squares / trials).sum() / trials.sum()
        else:
            squares, self_pairs = events * complement / risk + (trials - events) * risk / complement, trials
            scale = squares.sum() / trials.sum()
        products = (clusters.sums(residuals) ** 2).sum() - squares.sum()
        pairs = (clusters.sums(trials) ** 2).sum() - self_pairs.sum()
        return products / pairs / scale if pairs else np.nan, scale
