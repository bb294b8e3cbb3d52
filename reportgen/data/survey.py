"""A first look at every column of a file, in which one column's trouble does not hide the others."""

from dataclasses import dataclass, field
from pathlib import Path

from reportgen.data.options import DataOptions
from reportgen.data.request import Request
from reportgen.data.table import Table, with_table
from reportgen.data.types.labels import TRUTH

_FEW_VALUES, _MANY_LEVELS = 6, 30


@dataclass
class Surveyed:
    name: str
    kind: str = ""
    rows: int = 0
    missing: int = 0
    distinct: int = 0
    values: list[str] = field(default_factory=list)  # if there are few, the rarest first
    is_counter: bool = False  # whole numbers, all different
    problem: str = ""

    @property
    def is_usable(self) -> bool:
        too_many = self.kind == "categorical" and self.distinct > min(_MANY_LEVELS, self.rows / 2)
        return not (self.problem or too_many or self.is_counter) and self.distinct > 1 and self.missing < self.rows / 2

    @property
    def event(self) -> str | None:
        """What `event` would have to name, if this were the outcome."""
        return None if all(value.lower() in TRUTH for value in self.values) else self.values[0]


def survey(options: DataOptions, folder: Path) -> list[Surveyed]:
    return with_table(Request(options, folder, everything=True, keep_rows=True, tolerant=True), _columns)


def _columns(table: Table) -> list[Surveyed]:
    columns = []
    for name in table.names:
        own = table[name]
        whole = f"bool_and({own.sql} = round({own.sql}))" if own.kind == "numeric" else "false"
        rows, known, distinct, is_whole = table.ask(
            f"SELECT count(*), count({own.sql}), count(DISTINCT {own.sql}), {whole} FROM typed"
        )[0]
        rarest = f"SELECT {own.sql}::VARCHAR FROM typed WHERE {own.sql} NOT NULL GROUP BY 1 ORDER BY count(*), 1"
        values = [value.removesuffix(".0") for (value,) in table.ask(rarest)] if distinct <= _FEW_VALUES else []
        is_counter = bool(is_whole) and distinct == rows > _MANY_LEVELS
        columns.append(
            Surveyed(name, own.kind, rows, rows - known, distinct, values, is_counter, table.problems.get(name, ""))
        )
    return columns
