"""What the solver needs of a log-likelihood. Its arguments are coordinates in an orthonormal basis."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.data.sample import Array

_FLAT = 1e-9  # a curvature this small is left only along a direction that leads to infinity


class Point(NamedTuple):
    """A log-likelihood at some coordinates, with its gradient and its negated second derivatives."""

    coordinates: Array
    value: float
    gradient: Array
    curvature: Array

    def curves_by(self, least: float) -> bool:
        """Whether the curvature is more than this in every direction. No eigenvalue is needed to tell."""
        try:
            np.linalg.cholesky(self.curvature - least * np.eye(len(self.curvature)))
        except np.linalg.LinAlgError:
            return False
        return True


class Limit(NamedTuple):
    """What is left of a model when separation sends some combinations of its coordinates to infinity."""

    likelihood: "Likelihood"  # of coordinates along the finite directions
    finite: Array  # orthonormal columns
    unbounded: Array
    rows: Array | None = None  # a mask of the rows that are told without error, where that is known


class Likelihood(ABC):
    """A kind of model gives `size`, `start` and `at`. The rest have defaults, or serve only robust variances."""

    concave = True

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of coordinates."""

    @abstractmethod
    def start(self) -> Array:
        """Coordinates from which to begin: those of a model in which no predictor matters."""

    @abstractmethod
    def at(self, coordinates: Array) -> Point:
        """The value is −∞ where the coordinates give no valid model. The curvature must be positive semi-definite."""

    def at_each(self, coordinates: Array) -> tuple[Array, Array]:
        """The value and the gradient for each row of coordinates."""
        points = [self.at(row) for row in coordinates]
        return np.array([point.value for point in points]), np.array([point.gradient for point in points])

    def warm_start(self) -> Array:
        """A start nearer the maximum, if one can be had cheaply. It never changes the answer."""
        return self.start()

    def information(self, optimum: Point) -> Array:
        """The information whose inverse is the model's own covariance."""
        return optimum.curvature

    def has_one_peak(self, optimum: Point) -> bool:
        """If so, the curvature there can steer every search near it."""
        return self.concave

    def highest(self, peak: Point, held: Array | None = None) -> Point:
        """The highest peak on which `held` @ coordinates is as it is on this one."""
        return peak

    def limit(self, optimum: Point) -> Limit | None:
        """None if the maximum is finite. Otherwise the solver has run so far that the likelihood is flat that way."""
        curvatures, directions = np.linalg.eigh(optimum.curvature)
        if not (is_flat := curvatures < _FLAT).any():
            return None
        finite, unbounded = directions[:, ~is_flat], directions[:, is_flat]
        far_out = unbounded @ (optimum.coordinates @ unbounded)
        return Limit(Confined(self, far_out, finite), finite, unbounded)

    def score_sums(self, coordinates: Array, units: Array) -> Array:
        """The score of each unit, as a column. `units` numbers each row's unit, from 0."""
        raise NotImplementedError

    def score_products(self, coordinates: Array, multipliers: Array) -> Array:
        """The sum over the observations of each score's outer product, times its row's multiplier."""
        raise NotImplementedError

    def leverage(self, coordinates: Array, covariance: Array) -> Array | None:
        """The leverage of one observation in each row, if the model defines it."""
        return None

    def within_one_cluster(self, coordinates: Array, covariance: Array, clusters: Array) -> Array:
        """The directions that one cluster alone determines, as columns a standard error long.

        The fit makes that cluster's score 0 along them, so a sandwich would give them no variance at all. Here they
        are known by that very sign: every cluster's score vanishes, though there are more clusters than directions.
        """
        root = np.linalg.cholesky(covariance)
        sums = root.T @ self.score_sums(coordinates, clusters)
        if sums.shape[1] <= self.size:
            return root[:, :0]
        variances, directions = np.linalg.eigh(sums @ sums.T)
        return root @ directions[:, variances < 1e-10]


@dataclass(frozen=True)
class Confined(Likelihood):
    """A likelihood along some directions from an origin."""

    full: Likelihood
    origin: Array
    directions: Array

    @property
    def size(self) -> int:
        return self.directions.shape[1]

    def start(self) -> Array:
        return self.full.start() @ self.directions

    def at(self, coordinates: Array) -> Point:
        point, directions = self.full.at(self._placed(coordinates)), self.directions
        return Point(coordinates, point.value, point.gradient @ directions, directions.T @ point.curvature @ directions)

    def score_sums(self, coordinates: Array, units: Array) -> Array:
        return self.directions.T @ self.full.score_sums(self._placed(coordinates), units)

    def score_products(self, coordinates: Array, multipliers: Array) -> Array:
        return self.directions.T @ self.full.score_products(self._placed(coordinates), multipliers) @ self.directions

    def _placed(self, coordinates: Array) -> Array:
        return self.origin + self.directions @ coordinates
