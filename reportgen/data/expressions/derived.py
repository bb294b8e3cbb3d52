"""Trace each of a model's derived columns back to its other variables."""

import re
from collections.abc import Sequence

from reportgen.data.derivation import Derivation
from reportgen.data.expressions.confined import Expression
from reportgen.data.field import Field
from reportgen.data.names import loose
from reportgen.data.sql import identifier
from reportgen.data.table import TypedTable

_SQL_TYPES = {"numeric": "DOUBLE", "logical": "BOOLEAN", "categorical": "VARCHAR"}
_JUMPS = re.compile(r"[<>=%]|\b(case|if|in|between|floor|ceil|ceiling|round|trunc|sign|cast|int|integer)\b", re.I)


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
