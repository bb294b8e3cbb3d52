"""The baseline-category logit model: Agresti (2013), Categorical Data Analysis, 3rd edition, section 8.1."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.families.categorical import CategoricalLikelihood
from reportgen.model.solver.blocks import sum_blocks
from reportgen.model.solver.likelihood import Point
from reportgen.model.solver.vectors import cross


@dataclass(frozen=True)
class MultinomialLikelihood(CategoricalLikelihood):
    """Category 0 is the reference. The coordinates are those of each other category's log-odds against it, in turn."""

    @property
    def size(self) -> int:
        return self.vectors.count * (self.categories - 1)

    def start(self) -> Array:
        totals = self.totals()
        (ones,) = sum_blocks(lambda rows: (self.vectors[rows] @ self.frequencies[rows],), *self._shape)
        return np.kron(np.log(totals[1:] / totals[0]), ones)

    def at(self, coordinates: Array) -> Point:
        def block(rows: slice) -> tuple[float, Array, Array]:
            vectors, frequencies = self.vectors[rows], self.frequencies[rows]
            log_chance, chances = self._chances(coordinates, vectors, rows)
            gradient = (self._residuals(chances, rows) * frequencies) @ vectors.T
            # Summed over the pairs of categories, the curvature keeps its digits where a chance is near 1.
            curvature = np.zeros((self.categories, len(vectors), self.categories, len(vectors)))
            for first, second in combinations(range(self.categories), 2):
                part = cross(vectors, frequencies * chances[first] * chances[second])
                curvature[first, :, second] = curvature[second, :, first] = -part
                curvature[first, :, first] += part
                curvature[second, :, second] += part
            value = float(frequencies @ log_chance)
            return value, gradient.ravel(), curvature[1:, :, 1:].reshape(self.size, self.size)

        return Point(coordinates, *sum_blocks(block, *self._shape))

    def at_each(self, coordinates: Array) -> tuple[Array, Array]:
        def block(rows: slice) -> tuple[Array, Array]:
            vectors, frequencies = self.vectors[rows], self.frequencies[rows]
            values, gradients = np.empty(len(coordinates)), np.empty(coordinates.shape)
            for index, row in enumerate(coordinates):
                log_chance, chances = self._chances(row, vectors, rows)
                values[index] = frequencies @ log_chance
                gradients[index] = ((self._residuals(chances, rows) * frequencies) @ vectors.T).ravel()
            return values, gradients

        values, gradients = sum_blocks(block, *self._shape)
        return values, gradients

    def case_scores(self, coordinates: Array, rows: slice) -> Array:
        vectors = self.vectors[rows]
        residuals = self._residuals(self._chances(coordinates, vectors, rows)[1], rows)
        return (residuals[:, None] * vectors).reshape(self.size, -1)

    def margins(self) -> tuple[Array, Array]:
        """The log-odds of a case's own category against each other one."""
        categories = np.arange(self.categories)[:, None]
        exists = self.category != categories
        other, rows = np.nonzero(exists)
        signs = (self.category[rows] == categories[1:]).astype(float) - (other == categories[1:])
        return exists, (signs[:, None] * self.vectors[rows]).reshape(self.size, -1)

    def chances_against(self, coordinates: Array) -> Array:
        return self._chances(coordinates, self.vectors[:], slice(None))[1]

    def _chances(self, coordinates: Array, vectors: Array, rows: slice) -> tuple[Array, Array]:
        """The logarithm of the chance of each row's own category, and the chance of every category."""
        eta = np.zeros((self.categories, vectors.shape[1]))
        eta[1:] = coordinates.reshape(self.categories - 1, -1) @ vectors
        if self.infinite is not None:
            eta[self.infinite[:, rows]] = -np.inf
        eta -= eta.max(axis=0)
        odds = np.exp(eta)
        total = odds.sum(axis=0)
        return np.take_along_axis(eta, self.category[None, rows], axis=0)[0] - np.log(total), odds / total

    def _residuals(self, chances: Array, rows: slice) -> Array:
        """For a row's own category it is the sum of the other chances, as 1 − p loses its digits near separation."""
        is_own = self.category[rows] == np.arange(self.categories)[:, None]
        others = np.where(is_own, 0, chances)
        return (is_own * others.sum(axis=0) - others)[1:]
