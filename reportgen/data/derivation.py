"""How a derived column depends on a model's other variables, so that it can follow when those are changed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from reportgen.data.field import Field
from reportgen.data.sample import Array, Categorical, Column, Columns

_SETTINGS: dict = {"enable_external_access": False, "autoload_known_extensions": False, "threads": 1}


@dataclass(frozen=True)
class Derivation:
    sources: Mapping[str, Field]  # the model's variables that it is computed from
    outside: frozenset[str]  # the columns outside the model that it is computed from
    query: str | None  # its `value` for the table `scenario`; None if that takes more than a row's own sources
    has_jumps: bool

    def recomputed(self, scenario: Columns, sample: Columns, name: str) -> Column | None:
        """The column `name` where its sources are as in the scenario, or None if that cannot be computed.

        The query is trusted only if it gives back the sample's own values from the sample's own sources.
        """
        column, before, after = sample[name], self._values(sample), self._values(scenario)
        if before is None or after is None:
            return None
        if not isinstance(column, Categorical):
            is_sound = before.dtype.kind in "bfiu" and np.allclose(before, column, rtol=1e-6, atol=0)
            return after.astype(float) if is_sound and np.isfinite(after).all() else None
        results, first, index = np.unique(before, return_index=True, return_inverse=True)
        codes = column.codes[first]
        if (codes[index] != column.codes).any() or not np.isin(after, results).all():
            return None
        return replace(column, codes=codes[np.searchsorted(results, after)])

    def _values(self, columns: Columns) -> Array | None:
        if self.query is None:
            return None
        import duckdb

        with duckdb.connect(config=_SETTINGS) as database:
            database.register("scenario", {f.sql: _as_read(columns[name], f) for name, f in self.sources.items()})
            try:
                values = database.execute(self.query).fetchnumpy()["value"]
            except duckdb.Error:
                return None
        return None if np.ma.is_masked(values) else np.asarray(values)


def _as_read(column: Column, field: Field) -> Array:
    """As an expression sees it: a number that has labels is still its code there."""
    if not isinstance(column, Categorical):
        return np.ascontiguousarray(column)
    codes = {label: code for code, label in field.variable.levels.items() if field.kind != "categorical"}
    return np.array([codes.get(label, label) for label in column.levels], object)[column.codes]
