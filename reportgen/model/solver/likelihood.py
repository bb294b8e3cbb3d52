"""The binomial log-likelihood of weights on a basis, with Firth's penalty if asked."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.families.links import Link, LinkName, link_named
from reportgen.model.solver.basis import Vectors, cross
from reportgen.model.solver.blocks import join_blocks, sum_blocks


class Point(NamedTuple):
    """The log-likelihood near some weights. It leaves out the binomial coefficients, so it is that of the cases."""

    weights: Array
    value: float
    gradient: Array
    curvature: Array


@dataclass(frozen=True)
class Likelihood:
    vectors: Vectors
    events: Array
    trials: Array
    offset: Array | None
    link_name: LinkName
    firth: bool = False

    @property
    def link(self) -> Link:
        return link_named(self.link_name)

    def start(self) -> Array:
        """The weights that come nearest to one risk for all."""
        level = self.link((self.events.sum() + 0.5) / (self.trials.sum() + 1))
        return self.project(self.trials * (level if self.offset is None else level - self.offset))

    def of_rows(self, rows: Array | slice) -> "Likelihood":
        offset = None if self.offset is None else self.offset[rows]
        vectors = Vectors((np.ascontiguousarray(self.vectors[rows]),))
        return Likelihood(vectors, self.events[rows], self.trials[rows], offset, self.link_name)

    def project(self, values: Array) -> Array:
        return sum_blocks(lambda rows: (self.vectors[rows] @ values[rows],), *self._shape)[0]

    def eta(self, weights: Array) -> Array:
        return join_blocks(lambda rows: self.eta_of(weights, rows), *self._shape)

    def eta_of(self, weights: Array, rows: slice) -> Array:
        return self._eta(weights, self.vectors[rows], rows)

    def at(self, weights: Array) -> Point:
        def block(rows: slice) -> tuple[float, Array, Array]:
            vectors = self.vectors[rows]
            own = self.link.contributions(self._eta(weights, vectors, rows), self.events[rows], self.trials[rows])
            return own.log_likelihood.sum(), vectors @ own.score, cross(vectors, own.curvature)

        point = Point(weights, *sum_blocks(block, *self._shape))
        return self._penalised(point) if self.firth else point

    def at_each(self, weights: Array) -> tuple[Array, Array]:
        """The unpenalised value and gradient for each row of weights, in one pass."""

        def block(rows: slice) -> tuple[Array, Array]:
            vectors = self.vectors[rows]
            eta = self._eta(weights, vectors, rows)
            own = self.link.contributions(eta, self.events[rows], self.trials[rows], curvature=False)
            return own.log_likelihood.sum(axis=1), own.score @ vectors.T

        values, gradients = sum_blocks(block, self.vectors.size, max(self.vectors.count, 4 * len(weights)))
        return values, gradients

    def information(self, weights: Array) -> Array:
        """The expected information, which is R's. For the logit it is also the curvature."""
        return self.cross(self.trials * self.link.information(self.eta(weights)))

    def cross(self, row_weights: Array) -> Array:
        return sum_blocks(lambda rows: (cross(self.vectors[rows], row_weights[rows]),), *self._shape)[0]

    def quadratic(self, matrix: Array) -> Array:
        """z'Mz for each row z."""
        return join_blocks(lambda rows: np.einsum("ij,ij->j", matrix @ (z := self.vectors[rows]), z), *self._shape)

    @property
    def _shape(self) -> tuple[int, int]:
        return self.vectors.size, self.vectors.count

    def _eta(self, weights: Array, vectors: Array, rows: slice) -> Array:
        return weights @ vectors if self.offset is None else weights @ vectors + self.offset[rows]

    def _penalised(self, point: Point) -> Point:
        """Add half the log-determinant of the information: Jeffreys' prior, which for the logit is Firth's."""
        eta = self.eta(point.weights)
        up, down = self.link.hazards(eta)
        row_weights = self.trials * up * down
        information = point.curvature if self.link_name == "logit" else self.cross(row_weights)
        sizes, directions = np.linalg.eigh(information)
        if sizes[0] <= sizes[-1] * 1e-15:
            return point._replace(value=-np.inf)
        leverage = row_weights * self.quadratic((directions / sizes) @ directions.T)
        gradient = self.project(leverage * (self.link.bend(eta) + (down - up) / 2))
        # The penalty acts like extra trials, one for each unit of leverage. This curvature only steers the search.
        curvature = point.curvature + self.cross(leverage * up * down)
        return Point(point.weights, point.value + np.log(sizes).sum() / 2, point.gradient + gradient, curvature)
