"""A maximised likelihood, and what the likelihood itself says of its uncertainty. It knows coordinates, not terms."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.solver.basis import orthonormal
from reportgen.model.solver.likelihood import Likelihood, Point
from reportgen.model.solver.newton import NOT_CONVERGED, is_flat, maximise
from reportgen.model.solver.profile import Restricted, constrained_maximum, restricted_maxima, upper_bounds


def reaches_into(contrasts: Array, directions: Array) -> Array:
    """Whether each row has more than rounding error along some orthonormal columns."""
    return np.linalg.norm(contrasts @ directions, axis=1) > 1e-7 * np.linalg.norm(contrasts, axis=1)


class Estimate:
    """`likelihood` and `optimum` are those of the limiting model: under separation, the part that stays finite.

    Without separation they are `full_likelihood` and `supremum`, and `finite` is the identity.
    """

    def __init__(self, likelihood: Likelihood, start: Array | None = None) -> None:
        self.full_likelihood = self.likelihood = likelihood
        start = likelihood.warm_start() if start is None else start
        self.supremum = self.optimum = likelihood.highest(maximise(likelihood, start))
        self.finite, self.unbounded = np.eye(likelihood.size), np.empty((likelihood.size, 0))
        self.separated_rows: Array | None = None
        self._known_maxima: dict[tuple[bool, bytes], Restricted] = {}
        if limit := likelihood.limit(self.supremum):
            self.likelihood, self.finite, self.unbounded, self.separated_rows = limit
            if self.likelihood.size:
                self.optimum = maximise(self.likelihood, self.supremum.coordinates @ self.finite)
            else:
                self.optimum = Point(np.empty(0), self.supremum.value, np.empty(0), np.empty((0, 0)))
        if is_flat(self.optimum):
            raise FitError(NOT_CONVERGED)

    @property
    def is_separated(self) -> bool:
        return bool(self.unbounded.size)

    @cached_property
    def inverse_information(self) -> Array:
        """The model's own covariance of the limiting model's coordinates."""
        if not self.likelihood.size:
            return np.empty((0, 0))
        return np.linalg.inv(self.likelihood.information(self.optimum))

    def is_unbounded(self, contrasts: Array) -> Array:
        """Whether separation leaves each row's combination of the coordinates with no finite value."""
        return reaches_into(contrasts, self.unbounded)

    def clusters_in_limit(self, clusters: Array) -> Array:
        """The clusters of the limiting model's rows, numbered from 0 again."""
        if self.separated_rows is None:
            return clusters
        return np.unique(clusters[~self.separated_rows], return_inverse=True)[1]

    def profile(self, contrasts: Array, critical: float) -> tuple[Array, Array, list[float]]:
        """For each finite contrast: its profile-likelihood limits, and the rise in deviance when it is held at 0."""
        rows = contrasts @ self.finite
        at_zero = self._maxima([orthonormal(row[None]) for row in rows], in_limit=True)
        bounds = upper_bounds(self.likelihood, self.optimum, np.vstack([-rows, rows]), critical, at_zero + at_zero)
        negated_lows, highs = bounds.reshape(2, -1)
        return -negated_lows, highs, [each.rise for each in at_zero]

    def deviance_rises(self, constraints: Sequence[Array]) -> list[float]:
        """For each matrix C of orthonormal rows, the rise in deviance when C @ coordinates is held at 0."""
        return [each.rise for each in self._maxima(constraints, in_limit=not self.is_separated)]

    def _maxima(self, constraints: Sequence[Array], in_limit: bool) -> list[Restricted]:
        """They are remembered, as a one-column term's test is also its coefficient's."""
        keys = [(in_limit, (rows.round(12) + 0.0).tobytes()) for rows in constraints]  # adding 0 turns −0 into 0
        pairs = zip(keys, constraints, strict=True)
        if new := {key: rows for key, rows in pairs if len(rows) and key not in self._known_maxima}:
            if in_limit:
                maxima = restricted_maxima(self.likelihood, self.optimum, list(new.values()))
            else:
                points = [constrained_maximum(self.full_likelihood, rows) for rows in new.values()]
                highest = self.supremum.value
                maxima = [Restricted(max(2 * (highest - each.value), 0), each.coordinates) for each in points]
            self._known_maxima.update(zip(new, maxima, strict=True))
        return [self._known_maxima.get(key, Restricted(0.0, self.optimum.coordinates)) for key in keys]
