"""The source's own rows with new columns beside them, as a table or a file."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.data.names import loose
from reportgen.data.sample import Array
from reportgen.data.sql import identifier, literal
from reportgen.data.table import TypedTable

# A spreadsheet would run text that starts in one of these ways, unless it is just a number.
_FORMULA = r"^\s*[=+@-]|^[\t\r]"
_NUMBER = r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*"


@dataclass(frozen=True)
class RowsWith:
    table: TypedTable
    columns: dict[str, str]  # each name's SQL
    total: int
    filled: int

    @property
    def files(self) -> list[Path]:
        return self.table.reader.files

    def frame(self) -> Any:
        return self.table.reader.database.execute(self._query(self.columns)).df()

    def write(self, path: Path, suffix: str) -> None:
        columns = self._for_spreadsheets() if suffix == ".csv" else self.columns
        copy = self.table.reader.scratch / "spill" / "out"  # the one folder that DuckDB may write to
        copy.parent.mkdir(exist_ok=True)
        self.table.ask(f"COPY ({self._query(columns)}) TO {literal(str(copy))} (FORMAT {suffix[1:]})")
        shutil.move(copy, path, shutil.copyfile)

    def _for_spreadsheets(self) -> dict[str, str]:
        """A leading apostrophe keeps a heading or a cell as text."""
        texts = {name for name, kind, *_ in self.table.ask("DESCRIBE raw") if kind == "VARCHAR"}
        return {
            f"'{name}" if re.match(_FORMULA, name) else name: _as_text(sql) if sql in texts else sql
            for name, sql in self.columns.items()
        }

    def _query(self, columns: dict[str, str]) -> str:
        selected = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in columns.items())
        return f"SELECT {selected} FROM raw POSITIONAL JOIN added"


def _as_text(sql: str) -> str:
    is_formula = f"regexp_matches({sql}, {literal(_FORMULA)}) AND NOT regexp_full_match({sql}, {literal(_NUMBER)})"
    guarded = f"CASE WHEN {is_formula} THEN '''' || {sql} ELSE {sql} END"
    # The comparisons only save time: cells that start with a digit or a letter never reach the patterns.
    return f"CASE WHEN {sql} < '0' OR {sql} BETWEEN '=' AND 'A' THEN {guarded} ELSE {sql} END"


def rows_with(table: TypedTable, numbers: Array, added: dict[str, Array]) -> RowsWith:
    """`added` has a value for each of the numbered rows; the other rows get none."""
    [(total,)] = table.ask("SELECT count(*) FROM raw")
    # A name may hold any text. DuckDB reads NaN as missing.
    values = {f"value{index}": np.full(total, np.nan) for index in range(len(added))}
    for of_all, column in zip(values.values(), added.values(), strict=True):
        of_all[numbers - 1] = column
    table.reader.database.register("added", values)
    columns = dict(table.source_columns)
    for name, sql in zip(added, values, strict=True):
        while loose(name) in map(loose, columns):
            name = f"predicted_{name}"
        columns[name] = f"added.{sql}"
    return RowsWith(table, columns, total, len(numbers))
