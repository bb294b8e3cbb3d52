"""The binomial likelihood with a normal intercept for each cluster, by adaptive Gauss–Hermite quadrature.

Liu and Pierce (1994), Biometrika 81, 624–629. A cluster's intercept is sd × z, for a standard normal z, and the last
coordinate is sd. Its sign makes no difference, so a variance of zero is an ordinary maximum and not a boundary.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, roots_hermitenorm

from reportgen.data.sample import Array
from reportgen.errors import FitError, NotApplicable
from reportgen.model.families.clustered import Clusters
from reportgen.model.families.links import Link
from reportgen.model.solver.blocks import sum_blocks
from reportgen.model.solver.likelihood import Likelihood, Point
from reportgen.model.solver.newton import maximise
from reportgen.model.solver.vectors import cross

_NODES = (25, 51, 101, 201)  # lme4 goes no further than the first
_CLOSE_ENOUGH = 0.1  # standard errors, between the estimates with some nodes and with more
_LARGEST_SD = 25
_FIRST_SD = 0.7
_NEAR_ZERO = 0.02
ZERO_BELOW = 1e-4  # lme4's rule for a singular fit
_FEW_NODES = 5  # as good as any number at a variance of zero


@cache
def normal_quadrature(count: int) -> tuple[Array, Array]:
    """Nodes and weights for the mean of a function of a standard normal variable."""
    nodes, weights = roots_hermitenorm(count)
    return nodes, weights / weights.sum()


class Modes(NamedTuple):
    """Where each cluster's z is most likely, given its rows, and the spread of z there."""

    z: Array
    spread: Array


@dataclass(frozen=True)
class RandomInterceptLikelihood(Likelihood):
    clusters: Clusters
    link: Link
    fixed_start: Array  # coordinates for the fixed effects
    nodes: int = _NODES[0]
    peak: Array | None = None  # once it is known
    is_exact: bool = True  # the quadrature has no error to speak of

    @property
    def concave(self) -> bool:  # type: ignore[override]
        """Near enough, about a peak that lies away from a variance of zero."""
        return self.peak is not None and self.peak[-1] > _NEAR_ZERO

    @property
    def size(self) -> int:
        return len(self.clusters.vectors) + 1

    def start(self) -> Array:
        return np.append(self.fixed_start, _FIRST_SD)

    def warm_start(self) -> Array:
        return self.start() if self.peak is None else self.peak

    def information(self, optimum: Point) -> Array:
        """Louis's curvature is that of the integral. Where the quadrature differs, its own is found by differences."""
        if self.is_exact:
            return optimum.curvature
        steps = 1e-3 / np.sqrt(np.diag(optimum.curvature))
        gradients = self.at_each(optimum.coordinates + np.vstack([-np.diag(steps), np.diag(steps)]))[1]
        curvature = (gradients[: self.size] - gradients[self.size :]) / (2 * steps[:, None])
        return (curvature + curvature.T) / 2

    def at(self, coordinates: Array) -> Point:
        if abs(coordinates[-1]) > 2 * _LARGEST_SD:
            return Point(coordinates, -np.inf, np.zeros(self.size), np.eye(self.size))
        point = self._at(coordinates)
        # Far from the peak it may curve upwards. Turning those directions over keeps each Newton step uphill.
        curvatures, directions = np.linalg.eigh(point.curvature)
        return point._replace(curvature=(directions * np.abs(curvatures)) @ directions.T)

    def at_each(self, coordinates: Array) -> tuple[Array, Array]:
        def block(rows: slice) -> tuple[Array, Array]:
            clusters = self.clusters.starting_in(rows)
            integrals = (_Integral(clusters, self.link, row, self.nodes, curvature=False) for row in coordinates)
            values, gradients = zip(*((each.value, each.gradient()) for each in integrals), strict=True)
            return np.array(values), np.array(gradients)

        values, gradients = sum_blocks(block, len(self.clusters.events), 4 * self.nodes)
        return values, gradients

    def highest(self, peak: Point, held: Array | None = None) -> Point:
        """The slope in sd is always 0 at 0, so a search that began there may have stayed in a trough."""
        if abs(peak.coordinates[-1]) > _NEAR_ZERO or (held is not None and np.abs(held[:, -1]).max() > 1e-9):
            return peak
        start = np.append(peak.coordinates[:-1], _FIRST_SD)
        with suppress(FitError):  # a rough climb is enough to see that it leads back to 0
            start = maximise(replace(self, nodes=_FEW_NODES), start, held, 1e-6).coordinates
            if abs(start[-1]) < ZERO_BELOW:
                return peak
        other = maximise(self, start, held, 1e-10)
        return other if other.value > peak.value + 1e-7 else peak

    def modes(self, coordinates: Array) -> Modes:
        return _modes(self.clusters, self.link, self.clusters.eta(coordinates[:-1]), coordinates[-1])

    def _at(self, coordinates: Array) -> Point:
        nodes = _FEW_NODES if abs(coordinates[-1]) < ZERO_BELOW else self.nodes

        def block(rows: slice) -> tuple[float, Array, Array]:
            integral = _Integral(self.clusters.starting_in(rows), self.link, coordinates, nodes, curvature=True)
            return integral.value, integral.gradient(), integral.curvature()

        return Point(coordinates, *sum_blocks(block, len(self.clusters.events), 4 * nodes))


def accurately_maximised(likelihood: RandomInterceptLikelihood) -> RandomInterceptLikelihood:
    """The likelihood with its peak, and with more nodes where a large variance in small clusters needs them."""
    coordinates = likelihood.start()
    for nodes, more_nodes in pairwise(_NODES):
        likelihood = replace(likelihood, nodes=nodes)
        try:
            peak = likelihood.highest(maximise(likelihood, coordinates))
        except FitError:
            continue
        coordinates = np.append(peak.coordinates[:-1], abs(peak.coordinates[-1]))
        if coordinates[-1] > _LARGEST_SD and peak.value < -1e-6:  # and so not complete separation
            break
        (value,), (gradient,) = replace(likelihood, nodes=more_nodes).at_each(peak.coordinates[None])
        if gradient @ np.linalg.lstsq(peak.curvature, gradient)[0] < _CLOSE_ENOUGH**2:
            return replace(likelihood, peak=coordinates, is_exact=abs(value - peak.value) < 1e-6)
    raise NotApplicable(
        "The fit did not converge: the variance between clusters is too large to estimate, as when the predictors "
        "tell the outcome without error within each cluster. Use `method: gee`, or fewer terms."
    )


def _modes(clusters: Clusters, link: Link, eta: Array, sd: float) -> Modes:
    """Newton's method in all the clusters together, each kept inside a bracket."""
    z = np.zeros(len(clusters))
    low, high, last_step = np.full(len(z), -np.inf), np.full(len(z), np.inf), np.full(len(z), np.inf)
    for _ in range(200):
        parts = link.contributions(eta + sd * clusters.for_rows(z), clusters.events, clusters.trials)
        slope, curvature = sd * clusters.sums(parts.score) - z, sd**2 * clusters.sums(parts.curvature) + 1
        step = slope / curvature
        if (is_done := np.abs(slope * step) < 1e-14).all():
            z = z + step
            break
        # The curvature is at least 1, so the mode is no further off than the slope is steep.
        low = np.maximum(low, np.minimum(z, z + slope))
        high = np.minimum(high, np.maximum(z, z + slope))
        is_safe = (low <= z + step) & (z + step <= high) & (np.abs(step) < last_step / 2)
        step = np.where(is_safe | is_done, step, (low + high) / 2 - z)
        z, last_step = z + step, np.abs(step)
    information = clusters.sums(clusters.trials * link.information(eta + sd * clusters.for_rows(z)))
    return Modes(z, 1 / np.sqrt(sd**2 * information + 1))


class _Integral:
    """Some clusters' integrals over z. Arrays have a row for each node."""

    def __init__(self, clusters: Clusters, link: Link, coordinates: Array, count: int, curvature: bool) -> None:
        self.clusters, self.link, self.sd = clusters, link, coordinates[-1]
        self.eta = clusters.eta(coordinates[:-1])
        self.modes = _modes(clusters, link, self.eta, self.sd)
        nodes, weights = normal_quadrature(count)
        self.nodes = nodes[:, None]
        self.z = self.modes.z + self.nodes * self.modes.spread
        at_nodes = self.eta + clusters.for_rows(self.sd * self.z)
        self.parts = link.contributions(at_nodes, clusters.events, clusters.trials, curvature)
        logs = clusters.sums(self.parts.log_likelihood) + (self.nodes**2 - self.z**2) / 2 + np.log(weights)[:, None]
        totals = logsumexp(logs, axis=0)
        self.value = float((totals + np.log(self.modes.spread)).sum())
        self.posterior = np.exp(logs - totals)
        self.row_posterior = clusters.for_rows(self.posterior)
        self.scores = clusters.sums(self.parts.score)  # in the intercept

    def gradient(self) -> Array:
        """That of the quadrature itself, whose nodes move with the coordinates."""
        by_row = np.einsum("ij,ij->j", self.row_posterior, self.parts.score)
        in_sd = (self.posterior * self.scores * self.z).sum()
        moved_by_row, moved_in_sd = self._through_the_nodes()
        return np.append(self.clusters.vectors @ (by_row + moved_by_row), in_sd + moved_in_sd)

    def _through_the_nodes(self) -> tuple[Array, float]:
        """The part of the gradient that comes from the modes and spreads. It is 0 where the quadrature is exact."""
        clusters, link, sd, (mode, spread) = self.clusters, self.link, self.sd, self.modes
        eta = self.eta + sd * clusters.for_rows(mode)
        parts = link.contributions(eta, clusters.events, clusters.trials)
        of_event, of_other = link.hazards(eta)
        information = clusters.trials * of_event * of_other
        information_slope = information * (2 * link.log_density_slope(eta) - of_event + of_other)
        score, curvature = clusters.sums(parts.score), clusters.sums(parts.curvature)
        total_slope = clusters.sums(information_slope)
        # The value's derivatives in 1 / spread², and in the mode's own equation, sd × score − z = 0.
        slopes = self.posterior * (sd * self.scores - self.z)
        in_precision = -(1 + spread * (slopes * self.nodes).sum(axis=0)) * spread**2 / 2
        in_equation = (slopes.sum(axis=0) + in_precision * sd**3 * total_slope) / (sd**2 * curvature + 1)
        by_row = sd**2 * clusters.for_rows(in_precision) * information_slope
        by_row -= sd * clusters.for_rows(in_equation) * parts.curvature
        in_sd = in_precision @ (2 * sd * clusters.sums(information) + sd**2 * mode * total_slope)
        return by_row, in_sd + in_equation @ (score - sd * mode * curvature)

    def curvature(self) -> Array:
        """The curvature given z, less the variance of the score: Louis (1982), JRSS B 44, 226–233."""
        clusters, vectors = self.clusters, self.clusters.vectors
        weighted = self.row_posterior * self.parts.curvature
        mixed = vectors @ np.einsum("ij,ij->j", weighted, clusters.for_rows(self.z))
        in_sd = (clusters.sums(weighted) * self.z**2).sum()
        given_z = np.block([[cross(vectors, weighted.sum(axis=0)), mixed[:, None]], [mixed, in_sd]])
        in_fixed = clusters.vector_sums(self.parts.score)
        scores = np.concatenate([in_fixed, (self.scores * self.z)[None]])
        deviations = scores - (scores * self.posterior).sum(axis=1, keepdims=True)
        return given_z - cross(deviations.reshape(len(scores), -1), self.posterior.ravel())
