"""The binary likelihoods of an ordinal outcome's cuts, taken together: Brant (1990), Biometrics 46, 1171–1178."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import block_diag

from reportgen.data.sample import Array
from reportgen.errors import NotApplicable
from reportgen.model.families.binomial import BinomialLikelihood
from reportgen.model.solver.blocks import sum_blocks
from reportgen.model.solver.likelihood import Likelihood, Point
from reportgen.model.solver.vectors import cross


@dataclass(frozen=True)
class CutsLikelihood(Likelihood):
    """The sum of the cuts' log-likelihoods, from the lowest cut.

    Each is of being at or below its cut. The coordinates are negated, so that a positive one means a higher category.
    """

    cuts: list[BinomialLikelihood]
    by_model: bool  # the covariance is the model's own, and not a sandwich

    @property
    def size(self) -> int:
        return sum(cut.size for cut in self.cuts)

    def start(self) -> Array:
        return -np.concatenate([cut.start() for cut in self.cuts])

    def at(self, coordinates: Array) -> Point:
        points = [cut.at(part) for cut, part in self.parts(coordinates)]
        gradient = -np.concatenate([point.gradient for point in points])
        curvature = block_diag(*(point.curvature for point in points))
        return Point(coordinates, sum(point.value for point in points), gradient, curvature)

    def information(self, optimum: Point) -> Array:
        """Godambe's, if it is to give the covariance by itself: the cuts share their observations."""
        if not self.by_model:
            return optimum.curvature
        expected = self._score_covariance(optimum.coordinates)
        if np.linalg.eigvalsh(expected)[0] <= 0:
            raise NotApplicable(
                "The models of neighbouring cuts cross, so their covariance is not valid. Merge the sparse categories."
            )
        within = block_diag(*np.ones((len(self.cuts), self.cuts[0].size, self.cuts[0].size))) * expected
        return within @ np.linalg.solve(expected, within)

    def score_sums(self, coordinates: Array, units: Array) -> Array:
        return -np.vstack([cut.score_sums(part, units) for cut, part in self.parts(coordinates)])

    def score_products(self, coordinates: Array, multipliers: Array) -> Array:
        first = self.cuts[0]

        def block(rows: slice) -> tuple[Array]:
            scores = []
            for cut, part in self.parts(coordinates):
                of_event, of_other = cut.link.hazards(cut.eta_of(part, rows))
                scores.append(first.vectors[rows] * np.where(cut.events[rows] > 0, of_event, -of_other))
            return (cross(np.vstack(scores), multipliers[rows] * first.trials[rows]),)

        return sum_blocks(block, first.vectors.size, self.size)[0]

    def _score_covariance(self, coordinates: Array) -> Array:
        """Being at or below one cut, and at or below a higher one, have the covariance F(lower) × (1 − F(higher))."""
        first, count = self.cuts[0], len(self.cuts)

        def block(rows: slice) -> tuple[Array]:
            hazards = [cut.link.hazards(cut.eta_of(part, rows)) for cut, part in self.parts(coordinates)]
            found = np.empty((count, first.size, count, first.size))
            for lower, higher in combinations_with_replacement(range(count), 2):
                row_weights = first.trials[rows] * hazards[lower][1] * hazards[higher][0]
                found[lower, :, higher] = found[higher, :, lower] = cross(first.vectors[rows], row_weights)
            return (found.reshape(self.size, self.size),)

        return sum_blocks(block, first.vectors.size, self.size)[0]

    def parts(self, coordinates: Array) -> list[tuple[BinomialLikelihood, Array]]:
        return list(zip(self.cuts, np.split(-coordinates, len(self.cuts)), strict=True))
