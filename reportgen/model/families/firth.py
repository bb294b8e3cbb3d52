"""The binomial likelihood under Jeffreys' prior, which for the logit is Firth's penalty.

See Firth (1993), "Bias reduction of maximum likelihood estimates", Biometrika 80, 27–38, and Kosmidis and Firth
(2021), "Jeffreys-prior penalty, finiteness and shrinkage in binomial-response generalized linear models",
Biometrika 108, 71–82.
"""

from contextlib import suppress

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.families.binomial import BinomialLikelihood
from reportgen.model.solver.basis import null_space
from reportgen.model.solver.likelihood import Point
from reportgen.model.solver.newton import is_flat, maximise

_DISTANCES = (1.5, 3, 5) * 8  # of the other starts, in standard errors
_DEEPEST = 30  # further below the peak, rounding swamps the penalty and a climb crawls
_ROUGH = 1e-3  # a climb's tolerance. Its height may be half this too high, so a new peak must win by more
_HIGH_LEVERAGE = 0.4  # simulated data with no such leverage had one peak
_MOST_WORK = 500_000  # rows × coefficients²


class PenalisedLikelihood(BinomialLikelihood):
    concave = False

    @property
    def unpenalised(self) -> BinomialLikelihood:
        return BinomialLikelihood(self.vectors, self.events, self.trials, self.offset, self.link, self.grouped)

    def at(self, coordinates: Array) -> Point:
        point = super().at(coordinates)
        penalty, gradient, extra_trials = self._penalty(coordinates, point.curvature if self.link.canonical else None)
        # The penalty acts like extra trials, one for each unit of leverage. This curvature only steers the search.
        curvature = point.curvature + self.vectors.cross(extra_trials)
        return Point(coordinates, point.value + penalty, point.gradient + gradient, curvature)

    def at_each(self, coordinates: Array) -> tuple[Array, Array]:
        values, gradients = super().at_each(coordinates)
        for index, row in enumerate(coordinates):
            penalty, gradient, _ = self._penalty(row)
            values[index] += penalty
            gradients[index] += gradient
        return values, gradients

    def _penalty(self, coordinates: Array, information: Array | None = None) -> tuple[float, Array, Array]:
        """Half the log-determinant of the expected information, its gradient, and each row's share of its curvature."""
        eta = self.eta(coordinates)
        of_event, of_other = self.link.hazards(eta)
        row_weights = self.trials * of_event * of_other
        sizes, directions = np.linalg.eigh(self.vectors.cross(row_weights) if information is None else information)
        if sizes[0] <= sizes[-1] * 1e-15:
            return -np.inf, np.zeros(self.size), np.zeros(len(eta))
        leverage = row_weights * self.vectors.quadratic((directions / sizes) @ directions.T)
        gradient = self.vectors.project(leverage * (self.link.log_density_slope(eta) + (of_other - of_event) / 2))
        return np.log(sizes).sum() / 2, gradient, leverage * of_event * of_other

    def warm_start(self) -> Array:
        return self.unpenalised.warm_start()

    def information(self, optimum: Point) -> Array:
        return self.expected_information(optimum.coordinates)

    def limit(self, optimum: Point) -> None:
        """The penalty keeps every estimate finite."""

    def has_one_peak(self, optimum: Point) -> bool:
        """In small data, a case can gain great leverage on the way to a bound."""
        return self._is_large and not self._has_high_leverage(optimum)

    def highest(self, peak: Point, held: Array | None = None) -> Point:
        """The penalty can make several peaks, where single cases have great leverage. So climb from other starts."""
        if self._is_large or is_flat(peak) or not self._has_high_leverage(peak):
            return peak
        free = np.eye(self.size) if held is None else null_space(held)
        covariance_root = free @ np.linalg.inv(np.linalg.cholesky(free.T @ peak.curvature @ free)).T
        best, random = peak, np.random.default_rng(0)
        for distance in _DISTANCES:
            move = distance * covariance_root @ random.normal(size=free.shape[1])
            while move.any() and not self.at(peak.coordinates + move).value > peak.value - _DEEPEST:
                move /= 2
            with suppress(FitError):
                other = maximise(self, peak.coordinates + move, held, _ROUGH)
                if other.value > best.value + _ROUGH:
                    best = maximise(self, other.coordinates, held)
        return best

    @property
    def _is_large(self) -> bool:
        return self.vectors.size * self.size**2 > _MOST_WORK

    def _has_high_leverage(self, peak: Point) -> bool:
        """A case with a leverage of 1 has a coefficient to itself, and pulls on no other."""
        variances = self.vectors.quadratic(np.linalg.inv(self.information(peak)))
        leverage = variances * self.link.information(self.eta(peak.coordinates))
        return bool(((leverage > _HIGH_LEVERAGE) & (leverage < 1 - 1e-6)).any())
