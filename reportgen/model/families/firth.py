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
from reportgen.model.solver.vectors import Matrix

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
        information = point.curvature if self.link.canonical else self.expected_information(coordinates)
        penalty = self._penalty(coordinates, information, curvature=True)
        return Point(
            coordinates,
            point.value + penalty.value,
            point.gradient + penalty.gradient,
            point.curvature + penalty.curvature,
        )

    def at_each(self, coordinates: Array) -> tuple[Array, Array]:
        values, gradients = super().at_each(coordinates)
        penalties = [self._penalty(row, self.expected_information(row), curvature=False) for row in coordinates]
        return values + [each.value for each in penalties], gradients + [each.gradient for each in penalties]

    def _penalty(self, coordinates: Array, information: Array, curvature: bool) -> Point:
        """Half the log-determinant of the expected information.

        It acts like extra trials, one for each unit of leverage. Their curvature only steers the search.
        """
        vectors, (sizes, directions) = self.vectors, np.linalg.eigh(information)
        if sizes[0] <= sizes[-1] * 1e-15:
            return Point(coordinates, -np.inf, np.zeros(self.size), np.zeros_like(information))
        root, multiples = vectors.on_columns((directions / np.sqrt(sizes)).T), vectors.on_columns(coordinates)
        extra_trials = np.empty(vectors.size)

        def block(columns: Matrix, rows: slice) -> tuple[Array]:
            eta, standardised = self._eta(multiples, columns, rows), root @ columns
            of_event, of_other = self.link.hazards(eta)
            of_one_trial = of_event * of_other
            leverage = self.trials[rows] * of_one_trial * np.einsum("ij,ij->j", standardised, standardised)
            extra_trials[rows] = leverage * of_one_trial
            return (columns @ (leverage * (self.link.log_density_slope(eta) + (of_other - of_event) / 2)),)

        gradient = vectors.from_columns(vectors.sum_over(block, self.size)[0])
        steering = vectors.cross(extra_trials) if curvature else np.zeros_like(information)
        return Point(coordinates, np.log(sizes).sum() / 2, gradient, steering)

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
