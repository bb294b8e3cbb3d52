"""An orthonormal basis for a design's columns, in which every fit is well conditioned whatever the units.

It is the Q of a QR decomposition: see Golub and Van Loan (2013), Matrix Computations, 4th edition, chapter 5.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.solver.blocks import each_block
from reportgen.model.solver.vectors import WELL_CONDITIONED, Matrix, Vectors, cholesky_root

ALIASED_BELOW = 1e-11  # R's tolerance in glm
_MANY_COLUMNS = 4  # from which one decomposition is quicker than a loop


@dataclass(frozen=True)
class Basis:
    vectors: Vectors  # orthonormal when weighted by the trials
    coordinates: Array  # each of the design's columns, as a column of coordinates on the vectors
    kept: Array  # false for a column that is aliased with those before it

    @classmethod
    def of(cls, matrix: Array, trials: Array) -> "Basis":
        """`matrix` has a row for each column of the design, and is overwritten."""
        coordinates, kept = _coordinates(Vectors((matrix,)).root(trials))
        return cls(Vectors((_transformed(matrix, coordinates, kept),)), coordinates, kept)

    @classmethod
    def sharing(cls, matrix: Matrix, trials: Array) -> "Basis":
        """The same basis, as a transform of the matrix itself, unless that is too ill conditioned to sum over."""
        columns = Vectors((matrix,))
        if (root := cholesky_root(squares := columns.cross(trials))) is not None:
            coordinates, kept = _coordinates(root.T)
            return cls(Vectors((matrix,), _inverse(coordinates, kept).T), coordinates, kept)
        if not columns.is_sparse:
            return cls.of(matrix, trials)
        return cls._without_aliased(matrix, squares, trials) or cls.of(matrix.toarray(order="C"), trials)

    @classmethod
    def _without_aliased(cls, matrix: Matrix, squares: Array, trials: Array) -> "Basis | None":
        """A sparse basis, if the design's only fault is columns that are wholly aliased, as nested factors make.

        Cross-products can only suggest which those are. Their residuals, row by row, then decide.
        """
        lengths = np.sqrt(np.diag(squares))
        scales = np.where(lengths > 0, lengths, 1)
        sizes, directions = np.linalg.eigh(squares / np.outer(scales, scales))
        rough_root = (directions * np.sqrt(np.maximum(sizes, 0))).T
        kept = independent(rough_root, np.full(len(lengths), WELL_CONDITIONED))[0]
        if cholesky_root(squares[np.ix_(kept, kept)]) is None:
            return None
        of_kept = cls.sharing(matrix[kept], trials)
        of_all = of_kept.extended(matrix[~kept].toarray(order="C"), trials, ALIASED_BELOW)
        if of_all.vectors.count > of_kept.vectors.count:
            return None
        coordinates = of_all.coordinates[:, np.argsort(np.argsort(~kept, kind="stable"))]
        is_confirmed = (independent(coordinates, lengths * ALIASED_BELOW)[0] == kept).all()
        return cls(of_kept.vectors, coordinates, kept) if is_confirmed else None

    @property
    def shared_matrix(self) -> Array | None:
        """The design, if the vectors are a transform of it as one dense matrix."""
        vectors = self.vectors
        is_shared = vectors.transform is not None and len(vectors.parts) == 1 and not vectors.is_sparse
        return vectors.parts[0] if is_shared else None

    def extended(self, extra: Array, trials: Array, aliased_below: float = 1e-7) -> "Basis":
        """The basis for a design with more columns. `extra` is overwritten."""
        vectors = self.vectors

        def products(columns: Matrix, rows: slice) -> tuple[Array, Array]:
            weighted = extra[:, rows] * trials[rows]
            return columns @ weighted.T, np.einsum("ij,ij->i", weighted, extra[:, rows])

        sums, squared_lengths = vectors.sum_over(products)
        overlap = vectors.from_columns(sums)
        multiples = vectors.on_columns(overlap.T)

        def remove_overlap(rows: slice) -> None:
            extra[:, rows] -= multiples @ vectors.columns(rows)

        each_block(remove_overlap, vectors.size, vectors.width)
        on_added, kept = _coordinates(Vectors((extra,)).root(trials), np.sqrt(squared_lengths) * aliased_below)
        coordinates = np.block([[self.coordinates, overlap], [np.zeros((len(on_added), len(self.kept))), on_added]])
        added = _transformed(extra, on_added, kept)
        return Basis(vectors.with_vectors(added), coordinates, np.append(self.kept, kept))

    def for_parameters(self, equations: int, ancillary: int, scale: float = 1) -> "Basis":
        """For a model with this design in each of several equations, and then parameters that are only scaled."""
        if equations == 1 and not ancillary:
            return self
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


def _coordinates(root: Array, floors: Array | None = None) -> tuple[Array, Array]:
    """From a root of some columns' cross-products: their coordinates, and which of them are not aliased."""
    kept, directions = independent(root, np.linalg.norm(root, axis=0) * ALIASED_BELOW if floors is None else floors)
    return directions.T @ root, kept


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
    kept = np.linalg.norm(columns, axis=0) > floors
    if _MANY_COLUMNS <= kept.sum() <= len(columns):
        directions, triangle = np.linalg.qr(columns[:, kept])
        if (np.abs(np.diag(triangle)) > floors[kept]).all():
            return kept, directions * np.sign(np.diag(triangle))
    # Some may depend on others, so they are taken one by one, by Gram and Schmidt's method.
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


def split_space(vectors: Array | Vectors, tolerance: float = 1e-8) -> tuple[Array, Array]:
    """Orthonormal columns for the directions in which some rows vary, and for those in which they do not."""
    vectors = vectors if isinstance(vectors, Vectors) else Vectors((vectors,))
    if not vectors.size or not vectors.count:
        return np.empty((vectors.count, 0)), np.eye(vectors.count)
    _, lengths, directions = np.linalg.svd(vectors.root(np.ones(vectors.size)))
    rank = int((lengths > lengths[0] * tolerance).sum())
    return directions[:rank].T, directions[rank:].T
