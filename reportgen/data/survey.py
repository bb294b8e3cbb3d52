"""A first look at every column of a file, in which one column's trouble does not hide the others."""

from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path

from reportgen.data.columns import Field
from reportgen.data.levels import levels_of
from reportgen.data.options import DataOptions
from reportgen.data.request import Request
from reportgen.data.table import TypedTable, with_table
from reportgen.data.types.labels import TRUTH
from reportgen.errors import InputError

_FEW_VALUES, _MANY_LEVELS, _MOST_COUNTS = 6, 30, 12


@dataclass
class Surveyed:
    name: str
    kind: str
    rows: int
    missing: int
    distinct: int
    is_count: bool  # whole numbers, none negative
    values: list[str] = field(default_factory=list)  # if there are few, the rarest first
    within: list[str] = field(default_factory=list)  # the counts that it never exceeds
    problem: str = ""

    @property
    def is_usable(self) -> bool:
        too_many = self.kind == "categorical" and self.distinct > min(_MANY_LEVELS, max(self.rows / 2, _FEW_VALUES))
        return not (self.problem or too_many) and self.distinct > 1 and self.missing < self.rows / 5

    @property
    def is_yes_or_no(self) -> bool:
        return {TRUTH.get(value.lower()) for value in self.values} == {True, False}

    @property
    def is_binary(self) -> bool:
        return self.is_yes_or_no or (self.distinct == 2 and not self.problem)


def survey(options: DataOptions, folder: Path) -> list[Surveyed]:
    return with_table(Request(options, folder, everything=True, keep_rows=True, tolerant=True), _columns)


def _columns(table: TypedTable) -> list[Surveyed]:
    columns = [_column(table, table[name]) for name in table.names]
    counts = [column for column in columns if column.is_count and not column.is_yes_or_no][:_MOST_COUNTS]
    if pairs := list(permutations(counts, 2)):
        tests = ", ".join(f"bool_and({table[part.name].sql} <= {table[whole.name].sql})" for part, whole in pairs)
        for (part, whole), holds in zip(pairs, table.ask(f"SELECT {tests} FROM typed")[0], strict=True):
            if holds:
                part.within.append(whole.name)
    return columns


def _column(table: TypedTable, own: Field) -> Surveyed:
    counts = f"bool_and({own.sql} = round(abs({own.sql})))" if own.kind == "numeric" else "false"
    rows, known, distinct, is_count = table.ask(
        f"SELECT count(*), count({own.sql}), count(DISTINCT {own.sql}), {counts} FROM typed"
    )[0]
    column = Surveyed(own.name, own.kind, rows, rows - known, distinct, bool(is_count))
    column.problem = table.problems.get(own.name, "")
    if distinct <= _MANY_LEVELS and not column.problem:
        try:
            levels = levels_of(table, own, "true", _MANY_LEVELS)
        except InputError as error:
            column.problem = str(error)
            rarest = f"SELECT {own.sql} FROM typed WHERE {own.sql} NOT NULL GROUP BY 1 ORDER BY count(*), 1"
            values = [value for (value,) in table.ask(rarest)]
        else:
            values = [level.value for level in sorted(levels, key=lambda level: level.rows)]
        column.values = values if distinct <= _FEW_VALUES else []
    return column
