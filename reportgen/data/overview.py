"""A first look at every column of a source, in which one column's trouble does not hide the others."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reportgen.data.field import Field
from reportgen.data.levels import Level, is_categorical, levels_of
from reportgen.data.reader import Reader
from reportgen.data.request import Request
from reportgen.data.sample import Array, Kind
from reportgen.data.spelling import TRUTH
from reportgen.data.sql import literals
from reportgen.data.table import TypedTable, with_table
from reportgen.errors import InputError

MANY_LEVELS = 30


@dataclass(eq=False)
class ColumnOverview:
    name: str
    label: str
    kind: Kind
    values: Array  # for each row a number, or a code for its text; NaN where it is missing
    levels: list[Level] = field(default_factory=list)  # unless there are many
    is_ordered: bool = False  # the source gives its levels an order
    problem: str = ""  # what a model that used it would be refused with

    @cached_property
    def known(self) -> Array:
        return self.values[~np.isnan(self.values)]

    @cached_property
    def distinct(self) -> Array:
        return np.unique(self.known)

    @property
    def missing(self) -> int:
        return len(self.values) - len(self.known)

    @cached_property
    def is_count(self) -> bool:
        return self.kind == "numeric" and not self.problem and bool(np.all(self.known == np.abs(self.known).round()))

    @property
    def is_yes_or_no(self) -> bool:
        return {TRUTH.get(level.label.lower()) for level in self.levels} == {True, False}


@dataclass
class Overview:
    columns: list[ColumnOverview]
    repeated_names: list[str]  # these columns cannot be told apart, so are not read


def names_in(request: Request) -> list[str]:
    """The header alone."""
    with ExitStack() as resources:
        reader = Reader(request, False, resources)
        reader.open([])
        return reader.header.names


def overview_of(request: Request) -> Overview:
    def use(table: TypedTable) -> Overview:
        header = table.reader.header
        repeated = dict.fromkeys(name for name in header.names if name and len(header.positions(name)) > 1)
        return Overview([_column(table, table[name]) for name in table.names], list(repeated))

    return with_table(replace(request, everything=True, keep_rows=True, tolerant=True), use)


def _column(table: TypedTable, column: Field) -> ColumnOverview:
    problem, levels = table.problems.get(column.name, ""), []
    if table.ask(f"SELECT count(DISTINCT {column.sql}) FROM typed")[0][0] <= MANY_LEVELS:
        try:
            levels = levels_of(table, column, "true", MANY_LEVELS, outcome=True)
            levels_of(table, column, "true", MANY_LEVELS)  # Yes beside YES will do in an outcome, and nowhere else
        except InputError as error:
            problem = problem or str(error)
    kind = "categorical" if column.kind == "numeric" and is_categorical(column) else column.kind
    if kind in ("numeric", "logical"):
        number = column.sql
    elif levels:
        number = f"list_position([{literals(level.key for level in levels)}], {column.sql}::VARCHAR)"
    else:
        number = f"if({column.sql} IS NULL, NULL, hash({column.sql}))"
    query = f"SELECT coalesce(({number})::DOUBLE, 'nan') AS value FROM typed"
    values = table.reader.arrays(query)["value"]
    variable = column.variable
    return ColumnOverview(column.name, variable.label or "", kind, values, levels, bool(variable.order), problem)
