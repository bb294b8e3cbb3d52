"""The baseline-category logit model: Agresti (2013), Categorical Data Analysis, 3rd edition, section 8.1."""

from dataclasses import dataclass

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.families.categorical import CategoricalLikelihood
from reportgen.model.solver.blocks import sum_blocks
from reportgen.model.solver.likelihood import Point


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
            return float(frequencies @ log_chance), gradient.ravel(), _curvature(vectors, frequencies, chances)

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
        observed = eta.take(self._observed_cells(rows))
        odds = np.exp(eta, out=eta)
        total = odds.sum(axis=0)
        return observed - np.log(total), np.divide(odds, total, out=odds)

    def _residuals(self, chances: Array, rows: slice) -> Array:
        """For a row's own category it is the sum of the other chances, as 1 − p loses its digits near separation."""
        residuals, observed = -chances, self._observed_cells(rows)
        residuals.put(observed, 0)
        residuals.put(observed, -residuals.sum(axis=0))
        return residuals[1:]

    def _observed_cells(self, rows: slice) -> Array:
        """Where each row's own category is, in a flattened array that has a line for each category."""
        category = self.category[rows].astype(np.intp)
        return category * len(category) + np.arange(len(category))


def _curvature(vectors: Array, frequencies: Array, chances: Array) -> Array:
    """Summed over the pairs of categories, it keeps its digits where a chance is near 1."""
    categories, count = len(chances), len(vectors)
    by_category = (chances[1:, None] * vectors).reshape(-1, len(frequencies))
    pairs = np.zeros((categories, count, categories, count))
    for first in range(categories - 1):
        with_later = (vectors * (frequencies * chances[first])) @ by_category[first * count :].T
        pairs[first, :, first + 1 :] = with_later.reshape(count, categories - first - 1, count)
    pairs = pairs + pairs.transpose(2, 3, 0, 1)
    curvature, each = -pairs, np.arange(categories)
    curvature[each, :, each] = pairs.sum(axis=2)
    size = (categories - 1) * count
    return curvature[1:, :, 1:].reshape(size, size)
