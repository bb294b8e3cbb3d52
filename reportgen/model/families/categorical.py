"""What the likelihoods of ordinal and multinomial outcomes have in common."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from reportgen import limits
from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.solver.basis import split_space
from reportgen.model.solver.blocks import over_blocks, sum_blocks
from reportgen.model.solver.likelihood import Confined, Likelihood, Limit, Point
from reportgen.model.solver.newton import maximise
from reportgen.model.solver.separation import ALL_BUT_CERTAIN, may_be_separated, separated_rows
from reportgen.model.solver.vectors import Vectors, cross

_START_ROWS = 20_000


@dataclass(frozen=True)
class CategoricalLikelihood(Likelihood):
    """The log-likelihood of rows that each hold cases of one category.

    A row has several margins: linear functions of the coordinates that each set its category apart from some others.
    Its likelihood rises with every margin. So the data are separated if some direction raises a margin and lowers
    none (Albert and Anderson 1984, Biometrika 71, 1–10), and in the limit those margins are infinite.
    """

    vectors: Vectors
    category: Array  # each row's, from 0
    frequencies: Array
    categories: int
    infinite: Array | None = field(default=None, kw_only=True)  # a mask, with a row for each margin

    @abstractmethod
    def case_scores(self, coordinates: Array, rows: slice) -> Array:
        """The score of one case in each row, as a column."""

    @abstractmethod
    def margins(self) -> tuple[Array, Array]:
        """A mask of the margins that the rows have, and the gradient of each of those as a column."""

    @abstractmethod
    def chances_against(self, coordinates: Array) -> Array:
        """For each margin of each row, the chance of the categories that it sets apart from the row's own."""

    def of_rows(self, rows: slice) -> Self:
        vectors = Vectors((np.ascontiguousarray(self.vectors[rows]),))
        return replace(self, vectors=vectors, category=self.category[rows], frequencies=self.frequencies[rows])

    def warm_start(self) -> Array:
        """On many rows, the fit to a few of them saves half the passes."""
        start, every = self.start(), self.vectors.size // max(_START_ROWS, 200 * self.size)
        if every >= 8:
            few = self.of_rows(slice(None, None, every))
            with suppress(FitError):
                if few.totals().all():
                    optimum = maximise(few, start, tolerance=1e-6)
                    if optimum.curves_by(1e-4 / every):  # else the few leave something open
                        return optimum.coordinates
        return start

    def totals(self) -> Array:
        """The cases in each category."""
        return np.bincount(self.category, self.frequencies, self.categories)

    def limit(self, optimum: Point) -> Limit | None:
        if not may_be_separated(optimum):
            return None
        chances = self.chances_against(optimum.coordinates)
        limits.require_memory(24 * chances.size * self.size, "Checking these data for separation")
        exists, gradients = self.margins()
        suspects = chances[exists] < ALL_BUT_CERTAIN
        separated = separated_rows(Vectors((gradients,)), optimum, np.ones(len(suspects)), suspects)
        if separated is None:
            return None
        infinite = np.zeros_like(exists)
        infinite[exists] = separated
        finite, unbounded = split_space(gradients[:, ~separated])
        limiting = Confined(replace(self, infinite=infinite), np.zeros(self.size), finite)
        return Limit(limiting, finite, unbounded)

    def score_sums(self, coordinates: Array, units: Array) -> Array:
        sums = np.zeros((self.size, units.max() + 1))

        def block(rows: slice) -> tuple[Array, Array]:
            return units[rows], self.case_scores(coordinates, rows) * self.frequencies[rows]

        for members, scores in over_blocks(block, *self._shape):
            for total, score in zip(sums, scores, strict=True):
                np.add.at(total, members, score)
        return sums

    def score_products(self, coordinates: Array, multipliers: Array) -> Array:
        row_weights = multipliers * self.frequencies

        def block(rows: slice) -> tuple[Array]:
            return (cross(self.case_scores(coordinates, rows), row_weights[rows]),)

        return sum_blocks(block, *self._shape)[0]

    @property
    def _shape(self) -> tuple[int, int]:
        return self.vectors.size, max(self.size, 32)  # a pass holds many arrays as long as its block
