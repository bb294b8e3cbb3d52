"""What every source offers: a header, a SELECT of some columns, and the place of a row."""

import csv
import glob
import re
import tempfile
from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from reportgen.data.options import DataOptions, Variable
from reportgen.data.sql import literal
from reportgen.errors import InputError

LIKE_THOUSANDS = r"-?\d{1,3}\.\d{3}"
_USUAL_LINE = 500_000


@dataclass(frozen=True)
class Reading:
    """What a source needs to know in order to open."""

    options: DataOptions
    params: Mapping[str, str]
    wanted: list[str]  # the columns that the spec names
    database: duckdb.DuckDBPyConnection
    scratch: Path
    folder: Path  # which paths are relative to
    na_is_label: bool = False  # the spec says that NA can be a real value
    careful: bool = False  # go record by record, so that any row can be traced to its line


class Part(ABC):
    """One file, sheet, query or frame."""

    advice = ""  # where else a column that it lacks might be
    traceable = True  # `place` is exact
    is_page = False  # a text file or a sheet, which may have titles above its table and notes beneath it
    quotes_labels = False  # as R writes, so that a bare NA is missing and a quoted one is not
    comma_likely = False  # there is a sign that commas are decimal marks
    hides_percent = False  # a cell that shows 5% holds 0.05, and nothing tells it from one that shows 0.05
    stores_numbers = True  # its numbers have no notation of their own, and only its text cells do

    def __init__(self, name: str, reading: Reading) -> None:
        self.name = name
        self.reading = reading
        self.mark = reading.options.decimal_mark or "."
        self.header: list[str] = []
        self.declared: dict[str, Variable] = {}  # what the source itself says about its columns
        self.value_labels: dict[str, dict[str, str]] = {}
        self._lines = array("q")

    @abstractmethod
    def select(self, positions: Sequence[int]) -> str:
        """A query of these columns, in this order."""

    def may_hold_text(self, position: int) -> bool:
        return True

    def needs_tidying(self, positions: Sequence[int], table: str) -> bool:
        """Whether `table`, this part's rows of these columns as _c0, _c1 and so on, has some that are not data."""
        return False

    def place(self, row: int) -> str:
        return f"{self.name}, row {self._lines[row] if self._lines else row + 1}"

    def first_column(self, query: str) -> list[str]:
        try:
            return [row[0] for row in self.reading.database.execute(query).fetchall()]
        except duckdb.Error as error:
            raise InputError(f"{self.name} cannot be read: {reason_for(error)}") from None

    def text_of(self, cell: Any) -> str:
        """A stored value as the spec says text is written. 1.125 gains a zero, so as not to be taken for 1,125."""
        if isinstance(cell, timedelta):
            minutes, seconds = divmod(cell.seconds, 60)
            return f"{cell.days} days {minutes // 60}:{minutes % 60:02}:{seconds:02}.{cell.microseconds:06}"
        if not isinstance(cell, float | Decimal):
            return "" if cell is None else str(cell)
        text = str(cell).removesuffix(".0")
        return (f"{text}0" if re.fullmatch(LIKE_THOUSANDS, text) else text).replace(".", self.mark)

    def spool(self, records: Iterable[tuple[int, Sequence[Any]]], positions: Sequence[int], null: str = "") -> str:
        """Write numbered records to a clean file, and give the query that reads it."""
        handle, path = tempfile.mkstemp(".csv", dir=self.reading.scratch)
        with open(handle, "w", encoding="utf-8", newline="") as file:
            write = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow
            longest = _USUAL_LINE
            for line, cells in records:
                self._lines.append(line)
                longest = max(longest, write([cells[position] for position in positions]))
        settings = f"delim=',', new_line='\\n', header=false, nullstr={literal(null)}"
        settings += f", max_line_size={4 * longest}"  # a character takes up to 4 bytes
        return select_csv(Path(path), range(len(positions)), len(positions), settings)


def reason_for(error: Exception) -> str:
    """The first line of one of DuckDB's errors, without its class or the path of a file."""
    reason = str(error).splitlines()[0].split(" Error: ", 1)[-1]
    return re.sub(r"""(['"])(/|[A-Za-z]:[/\\])[^'"]*[/\\]""", r"\1", reason)


def file_literal(path: Path) -> str:
    return literal(glob.escape(str(path.resolve())))


def select_csv(path: Path, positions: Sequence[int], width: int, settings: str) -> str:
    # DuckDB's sniffer guesses from a sample, so it is off: every column is text, and every row must fit.
    columns = ", ".join(f"f{position}: 'VARCHAR'" for position in range(width))
    return (
        f"SELECT {', '.join(f'f{position}' for position in positions)} FROM read_csv({file_literal(path)}, "
        f"columns={{{columns}}}, auto_detect=false, strict_mode=true, quote='\"', escape='\"', "
        f"hive_partitioning=false, {settings})"
    )
