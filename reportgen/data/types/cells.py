"""One column as it was read, and the questions that typing asks of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from reportgen.data.options import DataOptions, Variable
from reportgen.data.sample import Kind
from reportgen.data.sql import literal, literals
from reportgen.errors import InputError

SPREADSHEET_ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
    *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#N/B", "#WAARDE!", "#N/D", "#¡VALOR!"),
)
MISSING_WORDS = ("na", "n/a", "n.a.", "nan", "null", "(null)", "[null]", "<null>", ".", "<na>", "nat", "\\n", "?")
_MISSING_AMONG_NUMBERS = (*MISSING_WORDS, "none")
_SPACES = literal(" \t\r\n\u00a0\u202f\u200b\u3000\ufeff\x1a") + " || chr(0)"
_MOST_SHAPES = 20_000


class Typed(NamedTuple):
    sql: str
    kind: Kind
    unit: str | None = None  # if reading it chose one


class Shape(NamedTuple):
    """Values that differ only in their digits, which are all written 9, except a leading 0."""

    text: str
    example: str
    rows: int
    distinct: int

    @property
    def is_code(self) -> bool:
        """It would lose a leading zero, or its last digits, as a number."""
        return bool(re.fullmatch("09+|9{16,}", self.text))


@dataclass(eq=False)
class Cells:
    database: DuckDBPyConnection
    name: str
    sql: str
    stored_as: str
    variable: Variable
    options: DataOptions
    labels: bool  # the spec uses it as categories
    analysed: bool  # it reaches a model, not only an expression
    is_outcome: bool
    stores_numbers: bool  # its source holds numbers as such, so only some cells were typed as text
    several_files: bool
    quotes_labels: bool  # its source tells a missing NA from a label "NA"
    place: Callable[[str], str]  # the first row that meets a condition

    @property
    def is_text(self) -> bool:
        return self.stored_as == "VARCHAR"

    @property
    def codes(self) -> list[str]:
        """The values that the spec says are missing."""
        return [*(self.options.missing or []), *(self.variable.missing or [])]

    @cached_property
    def clean(self) -> str:
        """The text, trimmed and composed; NULL where it is blank, a spreadsheet's error or declared missing."""
        text = f"nfc_normalize(trim({self.sql}, {_SPACES}))"
        clean = f"CASE WHEN {text} NOT IN ({literals(['', *SPREADSHEET_ERRORS, *self.codes])}) THEN {text} END"
        changed = self.ask(f"SELECT 1 FROM {self.distinct} WHERE {clean} IS DISTINCT FROM {self.sql} LIMIT 1")
        return clean if changed else self.sql

    @property
    def present(self) -> str:
        """The clean text, and NULL for the words that mean missing among numbers and dates."""
        return f"CASE WHEN lower({self.clean}) NOT IN ({literals(_MISSING_AMONG_NUMBERS)}) THEN {self.clean} END"

    @cached_property
    def shapes(self) -> list[Shape]:
        rows = self.ask(
            "SELECT translate(text, '012345678', '999999999'), ltrim(text, '+-') LIKE '0%', min(text), sum(n), count(*)"
            f" FROM (SELECT {self.clean} AS text, n FROM {self.distinct}) WHERE text IS NOT NULL"
            f" GROUP BY 1, 2 ORDER BY 4 DESC, 3 LIMIT {_MOST_SHAPES}"
        )
        return [Shape(text.replace("9", "0", 1) if zero else text, *rest) for text, zero, *rest in rows]

    @property
    def values(self) -> list[Shape]:
        return [shape for shape in self.shapes if shape.example.lower() not in _MISSING_AMONG_NUMBERS]

    @property
    def has_word_level(self) -> bool:
        """Whether, among numbers used as categories, a word that could mean missing is one of the categories."""
        words = {shape.example.lower() for shape in self.shapes} & set(_MISSING_AMONG_NUMBERS)
        return "none" in words or (bool(words) and self.variable.missing == [])

    @cached_property
    def distinct(self) -> str:
        """A table of the distinct values, with their counts."""
        name = f"distinct{self.sql}"
        self.ask(f"CREATE TABLE {name} AS SELECT {self.sql}, sum(n) AS n FROM raw GROUP BY 1")
        return name

    def first(self, condition: str) -> str | None:
        """A value that meets a condition."""
        return self.ask(f"SELECT min({self.clean}) FROM {self.distinct} WHERE {condition}")[0][0]

    def ask(self, query: str) -> list[Any]:
        return self.database.execute(query).fetchall()

    def setting(self, text: str) -> str:
        return setting(self.name, text)

    def refuse(self, value: str, why: str) -> InputError:
        where = self.place(f"{self.clean} = {literal(value)}")
        return InputError(f"{where}, column {self.name!r}: {value[:80]!r} {why}")


def setting(name: str, text: str) -> str:
    return f"`variables: {{{name}: {{{text}}}}}`"


def stored(database: DuckDBPyConnection, table: str, sql: str, stored_as: str) -> Typed | None:
    """A column that has a type already, as one of the few kinds that are analysed."""
    if stored_as == "BOOLEAN":
        return Typed(sql, "logical")
    if stored_as == "DATE":
        return Typed(sql, "date")
    if stored_as.startswith("TIMESTAMP"):
        moment = f"{sql}::TIMESTAMP"
        timed = database.execute(f"SELECT 1 FROM {table} WHERE {moment} <> {moment}::DATE LIMIT 1").fetchall()
        return Typed(moment, "time") if timed else Typed(f"{moment}::DATE", "date")
    if stored_as == "FLOAT":  # through text, so that 0.1 stays 0.1
        return Typed(f"nullif({sql}::VARCHAR::DOUBLE, 'nan')", "numeric")
    if re.fullmatch(r'U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|DOUBLE|DECIMAL\(.*\)|"NULL"', stored_as):
        return Typed(f"nullif({sql}::DOUBLE, 'nan')", "numeric")
    if stored_as.startswith("ENUM") or stored_as in ("VARCHAR", "UUID", "TIME"):
        return Typed(f"{sql}::VARCHAR", "categorical")
    return None
