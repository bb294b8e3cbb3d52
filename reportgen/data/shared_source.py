"""A source that stays open, so that runs which differ only in the parameters of `where` and `derive` read it once."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from reportgen.data.columns import SourceColumns
from reportgen.data.expressions.confined import Expression
from reportgen.data.reader import Reader
from reportgen.data.request import Request, source_name
from reportgen.data.sql import identifier

_TABLES = "SELECT table_name, table_type FROM information_schema.tables"


class SharedSource(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._asked: Any = None
        self._columns: SourceColumns | None = None
        self._tables: set[tuple] = set()

    def reader(self, request: Request, careful: bool) -> Reader:
        """The last run's, without what that run added to its database, if it read what this one needs."""
        # A column that is compared with '01' is read as codes, so such a parameter changes the reading.
        codes = [name for name, value in request.params.items() if value.startswith("0") and value.isdecimal()]
        asked = replace(request, params={}, shown_params={}), source_name(request.options, request.params), codes
        if self._columns and asked == self._asked and (self._columns.reader.careful or not careful):
            reader = self._columns.reader
            for name, kind in set(reader.ask(_TABLES)) - self._tables:
                reader.ask(f"DROP {'VIEW' if kind == 'VIEW' else 'TABLE'} {identifier(name)}")
            return reader
        self.close()
        self._asked, self._columns = asked, None
        return Reader(request, careful, self)

    def columns(
        self, reader: Reader, derived: Mapping[str, Expression], conditions: Sequence[Expression]
    ) -> SourceColumns:
        if not self._columns:
            self._columns = SourceColumns(reader, derived, conditions)
            self._tables = set(reader.ask(_TABLES))
        return self._columns
