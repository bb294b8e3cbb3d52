"""How a model's derived columns depend on its other variables, so that they can follow when those are changed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import duckdb
import numpy as np

from reportgen.data.columns import Field
from reportgen.data.expressions.confined import Expression
from reportgen.data.names import loose
from reportgen.data.sample import Array, Categorical, Column, Columns
from reportgen.data.sql import identifier
from reportgen.data.table import TypedTable

_SETTINGS: dict = {"enable_external_access": False, "autoload_known_extensions": False, "threads": 1}
_SQL_TYPES = {"numeric": "DOUBLE", "logical": "BOOLEAN", "categorical": "VARCHAR"}
_JUMPS = re.compile(r"[<>=%]|\b(case|if|in|between|floor|ceil|ceiling|round|trunc|sign|cast|int|integer)\b", re.I)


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


def derivations_of(table: TypedTable, variables: Sequence[str]) -> dict[str, Derivation]:
    """For each of a model's variables that is derived, in the order in which they are computed."""
    in_model = {table[name].sql: name for name in variables}
    expressions = {table[name].sql: table.derived[name] for name in table.request.options.derive if name in table}
    found: dict[str, Derivation] = {}
    needs: dict[str, list[str]] = {}  # the derived columns on the way to each, in order, ending with itself
    for sql, expression in expressions.items():
        sources: dict[str, Field] = {}
        outside: set[str] = set()
        needed = {sql}
        for name in expression.columns:
            field = table[name]
            is_replaced = field.sql in expressions and field.sql not in found  # by this or a later `derive`
            if field.sql in in_model and not is_replaced:
                sources[in_model[field.sql]] = field
            elif field.sql in found:
                sources |= found[field.sql].sources
                outside |= found[field.sql].outside
                needed |= set(needs[field.sql])
            else:
                outside.add(loose(name))
        needs[sql] = [each for each in expressions if each in needed]
        chain = {each: expressions[each] for each in needs[sql]}
        has_jumps = any(_JUMPS.search(each.text) for each in chain.values())
        query = None if outside else _query(table, list(sources.values()), chain)
        found[sql] = Derivation(sources, frozenset(outside), query, has_jumps)
    return {in_model[sql]: derivation for sql, derivation in found.items() if sql in in_model}


def _query(table: TypedTable, sources: list[Field], chain: dict[str, Expression]) -> str | None:
    if any(each.over_rows for each in chain.values()) or any(field.kind not in _SQL_TYPES for field in sources):
        return None
    kept = [field.sql for field in sources]
    typed = ", ".join(f"{field.sql}::{_SQL_TYPES[field.kind]} AS {field.sql}" for field in sources)
    query = f"SELECT {typed} FROM scenario"
    for sql, expression in chain.items():
        aliases = "".join(f", {table[name].sql} AS {identifier(name)}" for name in expression.columns)
        query = f"SELECT {', '.join(kept)}, ({expression.sql}\n) AS {sql} FROM (SELECT *{aliases} FROM ({query}))"
        kept.append(sql)
    return f"SELECT {kept[-1]} AS value FROM ({query})"
