"""The source's own rows with new columns beside them, as a table or a file."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reportgen.data.names import loose
from reportgen.data.sample import Array
from reportgen.data.sql import identifier, literal
from reportgen.data.table import Table

# A spreadsheet would run text that starts in one of these ways, unless it is just a number.
_FORMULA = (
    r"regexp_matches({0}, '^\s*[=+@-]|^[\t\r]') AND NOT regexp_full_match({0}, '\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*')"
)


@dataclass(frozen=True)
class RowsWith:
    table: Table
    columns: dict[str, str]  # each name's SQL
    filled: int

    @property
    def files(self) -> list[Path]:
        return self.table.reader.files

    @property
    def total(self) -> int:
        return self.table.ask("SELECT count(*) FROM raw")[0][0]

    def frame(self) -> Any:
        return self.table.reader.database.execute(self._query(self.columns)).df()

    def write(self, path: Path, suffix: str) -> None:
        columns, copy = self.columns, self.table.reader.scratch / "spill" / "out"  # the one folder it may write to
        if suffix == ".csv":
            types = dict(row[:2] for row in self.table.ask("DESCRIBE raw"))
            quoted = "CASE WHEN " + _FORMULA + " THEN '''' || {0} ELSE {0} END"
            columns = {
                "'" * name.startswith(tuple("=+-@")) + name: quoted.replace("{0}", sql)
                if types.get(sql) == "VARCHAR"
                else sql
                for name, sql in columns.items()
            }
        copy.parent.mkdir(exist_ok=True)
        self.table.ask(f"COPY ({self._query(columns)}) TO {literal(str(copy))} (FORMAT {suffix[1:]})")
        shutil.copyfile(copy, path)

    def _query(self, columns: dict[str, str]) -> str:
        selected = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in columns.items())
        return f"SELECT {selected} FROM raw LEFT JOIN added ON added.number = raw.rowid + 1 ORDER BY raw.rowid"


def rows_with(table: Table, numbers: Array, added: dict[str, Array]) -> RowsWith:
    """`added` has a value for each of the numbered rows; the other rows get none."""
    table.reader.database.register("added", {"number": numbers, **added})
    columns = dict(table.source_columns)
    for name in added:
        own = name
        while loose(own) in map(loose, columns):
            own = f"predicted_{own}"
        columns[own] = f"added.{name}"
    return RowsWith(table, columns, len(numbers))
