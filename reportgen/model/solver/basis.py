"""An orthonormal basis for a design's columns, in which every fit is well conditioned whatever the units.

It is the Q of a QR decomposition: see Golub and Van Loan (2013), Matrix Computations, 4th edition, chapter 5.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.solver.blocks import each_block, over_blocks, sum_blocks

ALIASED_BELOW = 1e-11  # R's tolerance in glm


@dataclass(frozen=True)
class Vectors:
    """A matrix with a row for each vector, held in parts so that adding vectors copies none."""

    parts: tuple[Array, ...]

    def __getitem__(self, rows: slice | Array) -> Array:
        return self.parts[0][:, rows] if len(self.parts) == 1 else np.vstack([part[:, rows] for part in self.parts])

    def sums_by(self, group: Array, weights: Array) -> Array:
        """Each vector's weighted sum in each group of rows."""
        return np.array([np.bincount(group, vector * weights) for part in self.parts for vector in part])

    @property
    def count(self) -> int:
        return sum(map(len, self.parts))

    @property
    def size(self) -> int:
        return self.parts[0].shape[1]


@dataclass(frozen=True)
class Basis:
    vectors: Vectors  # orthonormal when weighted by the trials
    coordinates: Array  # each of the design's columns, as a column of coordinates on the vectors
    kept: Array  # false for a column that is aliased with those before it

    @classmethod
    def of(cls, matrix: Array, trials: Array) -> "Basis":
        """`matrix` has a row for each column of the design, and is overwritten."""
        triangle = _triangle(matrix, trials)
        kept, directions = independent(triangle, np.linalg.norm(triangle, axis=0) * ALIASED_BELOW)
        coordinates = directions.T @ triangle
        return cls(Vectors((_transformed(matrix, coordinates, kept),)), coordinates, kept)

    def extended(self, extra: Array, trials: Array) -> "Basis":
        """The basis for a design with more columns. `extra` is overwritten."""
        vectors, size = self.vectors, len(trials)
        overlap, squares = sum_blocks(
            lambda rows: (vectors[rows] @ (weighted := extra[:, rows] * trials[rows]).T, weighted @ extra[:, rows].T),
            size,
            vectors.count,
        )

        def remove_overlap(rows: slice) -> None:
            extra[:, rows] -= overlap.T @ vectors[rows]

        each_block(remove_overlap, size, vectors.count)
        triangle = _triangle(extra, trials)
        kept, directions = independent(triangle, np.sqrt(np.diag(squares)) * 1e-7)
        on_added = directions.T @ triangle
        coordinates = np.block([[self.coordinates, overlap], [np.zeros((len(on_added), len(self.kept))), on_added]])
        added = _transformed(extra, on_added, kept)
        return Basis(Vectors((*vectors.parts, added)), coordinates, np.append(self.kept, kept))

    def for_parameters(self, equations: int, ancillary: int, scale: float = 1) -> "Basis":
        """For a model with this design in each of several equations, and then parameters that are only scaled."""
        rows, columns = (equations * size for size in self.coordinates.shape)
        coordinates = np.zeros((rows + ancillary, columns + ancillary))
        coordinates[:rows, :columns] = np.kron(np.eye(equations), self.coordinates)
        coordinates[rows:, columns:] = scale * np.eye(ancillary)
        return Basis(self.vectors, coordinates, np.append(np.tile(self.kept, equations), np.ones(ancillary, bool)))

    @cached_property
    def to_coefficients(self) -> Array:
        """Turns coordinates into coefficients, with 0 for those aliased."""
        return _inverse(self.coordinates, self.kept)

    @cached_property
    def aliases(self) -> Array:
        """Each aliased column, as a row of multiples of the design's columns."""
        aliases = (self.to_coefficients @ self.coordinates[:, ~self.kept]).T
        lengths = np.linalg.norm(self.coordinates, axis=0)
        return np.where(np.abs(aliases) * lengths < 1e-7 * lengths[~self.kept, None], 0, aliases)

    def estimable(self, contrasts: Array) -> Array:
        """Whether each row's value is the same whichever of the aliased columns are the ones left out."""
        return is_combination(contrasts.T[~self.kept], self.aliases, contrasts.T)

    def without(self, columns: list[int]) -> Array:
        """The constraints on the coefficients that leave these columns out of the model: independent rows."""
        if self.kept.all():
            constraints = np.zeros((len(columns), len(self.kept)))
            constraints[np.arange(len(columns)), columns] = 1
            return constraints
        rest = np.delete(self.coordinates, columns, axis=1)
        return null_space(independent(rest, np.linalg.norm(rest, axis=0) * ALIASED_BELOW)[1].T).T @ self.coordinates

    def confined_to(self, matrix: Array, trials: Array) -> Array:
        """The constraints that leave only what this design has in common with another. `matrix` is overwritten."""
        other = self.extended(Basis.of(matrix, trials).vectors[:], trials).coordinates[:, len(self.kept) :]
        inside, outside = np.split(other, [self.vectors.count])
        return null_space(orthonormal((inside @ null_space(outside)).T)).T @ self.coordinates


def is_combination(values: Array, multiples: Array, matrix: Array) -> Array:
    """In which columns `values` is `multiples @ matrix`, but for rounding."""
    rounding = 1e-6 * (np.abs(multiples) @ np.abs(matrix) + np.abs(values))
    return (np.abs(multiples @ matrix - values) <= rounding).all(axis=0)


def cross(vectors: Array, row_weights: Array) -> Array:
    """The weighted cross-products of some vectors."""
    scaled = vectors * np.sqrt(row_weights)
    return scaled @ scaled.T  # NumPy sees that this is symmetric, and computes half


def _triangle(matrix: Array, trials: Array) -> Array:
    """R of the weighted design's QR. Cross-products are quicker, but lose digits of a nearly aliased column."""
    (squares,) = sum_blocks(lambda rows: (cross(matrix[:, rows], trials[rows]),), len(trials), len(matrix))
    with suppress(np.linalg.LinAlgError):
        lower = np.linalg.cholesky(squares)
        if (np.diag(lower) > 3e-3 * np.sqrt(np.diag(squares))).all():
            return lower.T

    def block(rows: slice) -> Any:
        return np.linalg.qr((matrix[:, rows] * np.sqrt(trials[rows])).T, mode="r")

    parts = over_blocks(block, len(trials), 2 * len(matrix), fewest_rows=8 * len(matrix))
    triangle: Any = next(parts)
    for part in parts:
        triangle = np.linalg.qr(np.vstack([triangle, part]), mode="r")
    return triangle


def _transformed(matrix: Array, coordinates: Array, kept: Array) -> Array:
    """The orthonormal vectors, written over the first rows of the matrix."""
    inverse = _inverse(coordinates, kept).T

    def transform(rows: slice) -> None:
        matrix[: len(inverse), rows] = inverse @ matrix[:, rows]

    each_block(transform, matrix.shape[1], len(matrix))
    return matrix[: len(inverse)]


def _inverse(coordinates: Array, kept: Array) -> Array:
    inverse = np.zeros(coordinates.shape[::-1])
    inverse[kept] = np.linalg.inv(np.triu(coordinates[:, kept]))
    return inverse


def independent(columns: Array, floors: Array) -> tuple[Array, Array]:
    """Which columns add more than their floor to those before them, and orthonormal directions that span them."""
    kept, rank = np.zeros(columns.shape[1], bool), 0
    directions = np.empty((min(columns.shape), len(columns)))
    for index, column in enumerate(columns.T):
        for _ in range(2):  # twice is enough for full accuracy
            column = column - (directions[:rank] @ column) @ directions[:rank]
        if (length := np.linalg.norm(column)) > floors[index] and rank < len(directions):
            kept[index], directions[rank], rank = True, column / length, rank + 1
    return kept, directions[:rank].T


def orthonormal(rows: Array) -> Array:
    return independent(rows.T, np.linalg.norm(rows, axis=1) * ALIASED_BELOW)[1].T


def null_space(rows: Array) -> Array:
    """Orthonormal columns that are orthogonal to some independent rows."""
    return np.linalg.qr(rows.T, mode="complete")[0][:, len(rows) :]


def split_space(vectors: Array, tolerance: float = 1e-8) -> tuple[Array, Array]:
    """Orthonormal columns for the directions in which some rows vary, and for those in which they do not."""
    if not vectors.size:
        return np.empty((len(vectors), 0)), np.eye(len(vectors))
    _, lengths, directions = np.linalg.svd(_triangle(vectors, np.ones(vectors.shape[1])))
    rank = int((lengths > lengths[0] * tolerance).sum())
    return directions[:rank].T, directions[rank:].T
