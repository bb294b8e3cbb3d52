"""A query of a SQLite file, without the two habits by which SQLite returns the wrong rows and says nothing.

It takes a mistyped "name" as text; and it holds any text to be greater than any number.
"""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from reportgen.data.sources.sqlite_comparisons import comparing_like_with_like
from reportgen.data.sql import SQLITE, require_one_select, with_parameters

_NUMERAL = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")


class SqliteRows:
    def __init__(self, file: Path, query: str, params: Mapping[str, str], resources: ExitStack) -> None:
        require_one_select(query, SQLITE)
        values: dict[str, str | float] = {}

        def bind(value: str | float) -> str:
            kind = "number" if not isinstance(value, str) else "numeral" if _NUMERAL.fullmatch(value) else "text"
            name = f"{kind}{len(values)}"
            values[name] = value
            return f" :{name} "

        query = comparing_like_with_like(with_parameters(_with_strict_names(query), params, bind, SQLITE))
        connection = resources.enter_context(closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)))
        connection.create_function("as_number", 2, self._as_number, deterministic=True)
        self._stray_text: str | None = None
        with self._explained():
            self._cursor = connection.execute(query, values)
        self.header = [column[0] for column in self._cursor.description]

    def __iter__(self) -> Iterator[tuple]:
        with self._explained():
            while rows := self._cursor.fetchmany(10_000):
                yield from rows

    def _as_number(self, value: Any, needs_order: bool) -> Any:
        if not isinstance(value, str):
            return value
        if _NUMERAL.fullmatch(value):
            return int(value) if re.fullmatch(r"-?\d{1,18}", value) else float(value)
        if not value.strip():
            return None
        if needs_order:
            self._stray_text = value
            raise ValueError(value)
        return value

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if self._stray_text is not None:
                raise ValueError(
                    f"a parameter that is a number is compared with the text {self._stray_text[:40]!r}. For a date, "
                    "give a whole one, as 2024-01-01; for a word that means missing, write nullif(column, 'NA')."
                ) from None
            if "no such column" in str(error):
                raise ValueError(f"{error}. Check its spelling; text takes 'single quotes'.") from None
            raise


def _with_strict_names(query: str) -> str:
    """A name in backticks is never taken as text."""

    def requoted(token: re.Match[str]) -> str:
        if not token[0].startswith('"'):
            return token[0]
        return "`" + token[0][1:-1].replace('""', '"').replace("`", "``") + "`"

    return SQLITE.token.sub(requoted, query)
