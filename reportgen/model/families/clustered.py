"""Rows sorted into their clusters, for the models whose likelihood is a sum over clusters and not over rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.data.sample import Array, Column, codes_of


def cluster_numbers(columns: Sequence[Column]) -> Array:
    """Each row's cluster, numbered from 0. A cluster is one combination of the columns' values."""
    numbers = np.unique(codes_of(columns[0]), return_inverse=True)[1]
    for column in columns[1:]:
        codes = np.unique(codes_of(column), return_inverse=True)[1]
        numbers = np.unique(numbers * (codes.max() + 1) + codes, return_inverse=True)[1]
    return numbers


@dataclass(frozen=True)
class Clusters:
    """Each cluster's rows lie together. In every array, the last axis runs over the rows or over the clusters."""

    vectors: Array  # a row for each vector of the basis
    events: Array
    trials: Array
    offset: Array
    sizes: Array  # the rows in each cluster
    positions: Array  # where each row was before it was sorted

    @classmethod
    def of(cls, vectors: Array, events: Array, trials: Array, offset: Array | None, cluster: Array) -> "Clusters":
        """`cluster` numbers each row's cluster. A row is left out if its number is negative."""
        positions = np.argsort(cluster, kind="stable")[np.count_nonzero(cluster < 0) :]
        sizes = np.bincount(cluster[positions])
        offset = np.zeros(len(positions)) if offset is None else offset[positions]
        vectors = vectors.take(positions, axis=1)
        return cls(vectors, events[positions], trials[positions], offset, sizes[sizes > 0], positions)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    def starting_in(self, block: slice) -> "Clusters":
        """The clusters whose first row is in a block of rows."""
        first, last = np.searchsorted(self.starts, [block.start, block.stop])
        start = self.starts[first] if first < len(self) else 0
        rows = slice(start, start + self.sizes[first:last].sum())
        by_row = {name: getattr(self, name)[..., rows] for name in ("vectors", "events", "trials", "offset")}
        return replace(self, sizes=self.sizes[first:last], positions=self.positions[rows], **by_row)

    def eta(self, coordinates: Array) -> Array:
        return coordinates @ self.vectors + self.offset

    def sums(self, values: Array) -> Array:
        """Each cluster's sum of its rows' values."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def for_rows(self, values: Array) -> Array:
        """Each row's copy of its cluster's value."""
        return np.repeat(values, self.sizes, axis=-1)

    def vector_sums(self, multipliers: Array) -> Array:
        """Each cluster's sum of its rows' vectors, each times a real number. Several sets of those can be stacked."""
        from scipy.sparse import csr_array

        size, sets = len(self.events), len(np.atleast_2d(multipliers))
        starts = np.append(self.starts + size * np.arange(sets)[:, None], sets * size)
        entries = multipliers.ravel(), np.tile(np.arange(size), sets), starts
        sums = csr_array(entries, shape=(sets * len(self), size)) @ self._vectors_by_row
        return sums.T.reshape(len(self.vectors), *multipliers.shape[:-1], len(self))

    @cached_property
    def _vectors_by_row(self) -> Array:
        return np.ascontiguousarray(self.vectors.T)
