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
        """The penalty is half the log-determinant of the expected information."""
        point, eta = super().at(coordinates), self.eta(coordinates)
        of_event, of_other = self.link.hazards(eta)
        row_weights = self.trials * of_event * of_other
        sizes, directions = np.linalg.eigh(point.curvature if self.link.canonical else self.cross(row_weights))
        if sizes[0] <= sizes[-1] * 1e-15:
            return point._replace(value=-np.inf)
        leverage = row_weights * self.quadratic((directions / sizes) @ directions.T)
        gradient = self.project(leverage * (self.link.log_density_slope(eta) + (of_other - of_event) / 2))
        # The penalty acts like extra trials, one for each unit of leverage. This curvature only steers the search.
        curvature = point.curvature + self.cross(leverage * of_event * of_other)
        return Point(coordinates, point.value + np.log(sizes).sum() / 2, point.gradient + gradient, curvature)

    def warm_start(self) -> Array:
        return self.unpenalised.warm_start()

    def information(self, optimum: Point) -> Array:
        return self.expected_information(optimum.coordinates)

    def limit(self, optimum: Point) -> None:
        """The penalty keeps every estimate finite."""

    def highest(self, peak: Point, held: Array | None = None) -> Point:
        """The penalty can make several peaks, where single cases have great leverage. So climb from other starts."""
        if self.vectors.size * self.size**2 > _MOST_WORK or is_flat(peak) or not self._has_high_leverage(peak):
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

    def _has_high_leverage(self, peak: Point) -> bool:
        """A case with a leverage of 1 has a coefficient to itself, and pulls on no other."""
        variances = self.quadratic(np.linalg.inv(self.information(peak)))
        leverage = variances * self.link.information(self.eta(peak.coordinates))
        return bool(((leverage > _HIGH_LEVERAGE) & (leverage < 1 - 1e-6)).any())
