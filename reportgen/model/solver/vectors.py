"""The vectors of a basis, and the passes over their rows that a likelihood needs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.solver.blocks import in_threads, join_blocks, over_blocks, sum_blocks

Matrix = Any  # a NumPy array, or one of SciPy's sparse arrays in compressed columns
_SPARSE_WIDTH = 32  # whatever the work, so that every pass over a sparse matrix has the same blocks
WELL_CONDITIONED = 3e-3  # the least share of its length that each column adds to those before it


@dataclass(frozen=True)
class Vectors:
    """A matrix with a row for each vector: `transform` times some stored columns, or else those columns themselves.

    With a transform, the columns can be a design as it stands, dense or sparse. A pass then sums over the columns,
    and only the sums are transformed. The columns are held in parts, so that adding some copies none.
    """

    parts: tuple[Matrix, ...]
    transform: Array | None = None
    _sparse_blocks: dict[int, Matrix] = field(default_factory=dict, init=False)

    @property
    def count(self) -> int:
        return self._stored if self.transform is None else len(self.transform)

    @property
    def size(self) -> int:
        return self.parts[0].shape[1]

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.parts[0], np.ndarray)

    @cached_property
    def width(self) -> int:
        """How many numbers are stored for each row."""
        return sum(part.size for part in self.parts) // max(self.size, 1)

    @property
    def _stored(self) -> int:
        return sum(part.shape[0] for part in self.parts)

    def __getitem__(self, rows: slice | Array) -> Array:
        return self.from_columns(self.columns(rows))

    def columns(self, rows: slice | Array) -> Matrix:
        return self.parts[0][:, rows] if len(self.parts) == 1 else np.vstack([part[:, rows] for part in self.parts])

    def on_columns(self, coordinates: Array) -> Array:
        """The multiples of the stored columns that make the same combination as these of the vectors."""
        return coordinates if self.transform is None else coordinates @ self.transform

    def from_columns(self, sums: Matrix) -> Array:
        """Sums with a row for each stored column, as the same sums of the vectors."""
        return sums if self.transform is None else self.transform @ sums

    def of_rows(self, rows: slice | Array) -> "Vectors":
        columns = self.columns(rows)
        return Vectors((columns if self.is_sparse else np.ascontiguousarray(columns),), self.transform)

    def along(self, directions: Array) -> "Vectors":
        """The combinations of the vectors that are the columns of `directions`."""
        if self.transform is None:
            return Vectors((directions.T @ self[:],))
        return Vectors(self.parts, directions.T @ self.transform)

    def with_vectors(self, added: Array) -> "Vectors":
        if self.transform is None:
            return Vectors((*self.parts, added))
        from scipy import linalg, sparse

        parts = (sparse.vstack([*self.parts, added], format="csc"),) if self.is_sparse else (*self.parts, added)
        return Vectors(parts, linalg.block_diag(self.transform, np.eye(len(added))))

    def sum_over(self, work: Callable[[Matrix, slice], tuple[Any, ...]], width: int = 0) -> list[Any]:
        """The totals of some work on each block of the stored columns. The work holds `width` numbers for a row."""
        width = max(self.width, _SPARSE_WIDTH if self.is_sparse else width)
        return sum_blocks(lambda rows: work(self._block(rows), rows), self.size, width)

    def _block(self, rows: slice) -> Matrix:
        """Cutting a block from a sparse matrix copies it, so each is cut once."""
        if not self.is_sparse:
            return self.columns(rows)
        if rows.start not in self._sparse_blocks:
            self._sparse_blocks[rows.start] = self.columns(rows)
        return self._sparse_blocks[rows.start]

    def project(self, values: Array) -> Array:
        """Z'v, for the vectors Z."""
        return self.from_columns(self.sum_over(lambda columns, rows: (columns @ values[rows],))[0])

    def sums_by(self, group: Array, weights: Array) -> Array:
        """Each vector's weighted sum in each group of rows."""
        from scipy import sparse

        assert group.min(initial=0) >= 0  # SciPy does not check
        members = sparse.csc_array((weights, group, np.arange(self.size + 1)), (group.max(initial=-1) + 1, self.size))
        if self.is_sparse:
            return self.from_columns(self.parts[0] @ members.T)
        return self.from_columns(np.array(in_threads(members.dot, chain(*self.parts), self.size)))

    def cross(self, row_weights: Array) -> Array:
        """Z'WZ."""
        (squares,) = self.sum_over(lambda columns, rows: (cross(columns, row_weights[rows]),))
        return self.cross_from(squares, lambda: row_weights)

    def cross_from(self, squares: Array, row_weights: Callable[[], Array]) -> Array:
        """Z'WZ from that of the stored columns. The weights are needed only if they leave those nearly dependent."""
        if self.transform is None:
            return squares
        if (root := cholesky_root(squares, 3e-5)) is not None:
            root = self.transform @ root
            return root @ root.T
        weights = row_weights()
        return sum_blocks(lambda rows: (cross(self[rows], weights[rows]),), self.size, self.count)[0]

    def root(self, row_weights: Array) -> Array:
        """A matrix R with R'R = Z'WZ, as accurate as that of a QR decomposition.

        Cross-products are quicker than the decomposition, but lose the digits of a nearly dependent column.
        """
        (squares,) = self.sum_over(lambda columns, rows: (cross(columns, row_weights[rows]),))
        if (root := cholesky_root(squares)) is not None:
            return self.from_columns(root).T

        def block(rows: slice) -> Any:
            return np.linalg.qr((self[rows] * np.sqrt(row_weights[rows])).T, mode="r")

        parts = over_blocks(block, self.size, 2 * self.count, fewest_rows=8 * self.count)
        triangle: Any = next(parts)
        for part in parts:
            triangle = np.linalg.qr(np.vstack([triangle, part]), mode="r")
        return triangle

    def quadratic(self, matrix: Array) -> Array:
        """z'Mz for each row z."""
        if self.transform is not None:
            matrix = self.transform.T @ matrix @ self.transform

        def block(rows: slice) -> Array:
            columns = self.columns(rows)
            if self.is_sparse:
                return (columns * (matrix @ columns)).sum(axis=0)
            return np.einsum("ij,ij->j", matrix @ columns, columns)

        return join_blocks(block, self.size, self._stored)


def cross(columns: Matrix, row_weights: Array) -> Array:
    """The weighted cross-products of some columns, each held as a row."""
    if isinstance(columns, np.ndarray):
        scaled = columns * np.sqrt(row_weights)
        return scaled @ scaled.T  # NumPy sees that this is symmetric, and computes half
    weighted = columns.copy()
    weighted.data *= np.repeat(row_weights, np.diff(columns.indptr))
    return (weighted @ columns.T).toarray()


def cholesky_root(squares: Array, least_share: float = WELL_CONDITIONED) -> Array | None:
    """L with LL' equal to some cross-products. None if a column, other than one of zeros, is nearly dependent."""
    lengths = np.sqrt(np.diag(squares))
    is_zero = lengths == 0
    with suppress(np.linalg.LinAlgError):
        lower = np.linalg.cholesky(squares + np.diag(is_zero))
        if (np.diag(lower) > least_share * lengths).all():
            lower[is_zero] = 0
            return lower
    return None
