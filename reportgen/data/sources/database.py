"""A database query: read-only, with bound parameters and streamed rows."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from reportgen.data.sources.part import Part, Reading
from reportgen.data.sql import statements, with_parameters
from reportgen.errors import InputError, Problem, import_extra

_BATCH = 20_000
_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "START TRANSACTION READ ONLY",
    "mariadb": "START TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
}
# DATE '2024-01-31' takes only a literal, so a bound value needs a cast in its place.
_TYPED_PARAMETER = re.compile(r"\b(date|time|timestamp|timestamptz|interval)\s+(\0p\d+)", re.IGNORECASE)


def public_name(url: str) -> str:
    """A database's kind and name, without its credentials, host or folder."""
    kind, separator, rest = url.partition("://")
    address = re.split(r"[?;][\w ]+=", rest)[0].rpartition("@")[2]
    name = re.split(r"[/\\]", address.partition("/")[2])[-1]
    return f"{kind.partition('+')[0]}://…/{name}" if separator and re.fullmatch(r"[\w+]+", kind) else "a database"


def sqlite_file(url: str, folder: Path) -> Path | None:
    kind, _, rest = url.partition(":///")
    return folder / rest.partition("?")[0].replace("\\", "/") if kind.partition("+")[0] == "sqlite" else None


class Query(Part):
    def __init__(self, folder: Path, reading: Reading, resources: ExitStack) -> None:
        self.url, query = reading.options.url or "", reading.options.query or ""
        super().__init__(f"the query of {public_name(self.url)}", reading)
        self.secrets: list[str] = []
        script = statements(query)
        if len(script) != 1 or not script[0].lstrip("( \n").lower().startswith(("select", "with", "table", "values")):
            raise InputError(Problem("The `query` must be one SELECT: it may only read.", ("data", "query")))
        with self._explained():
            file = sqlite_file(self.url, folder)
            self.rows = self._from_sqlite(file, query, resources) if file else self._from_server(query, resources)

    def select(self, positions: Sequence[int]) -> str:
        with self._explained():
            rows = ([self.text_of(row[position]) for position in positions] for row in self.rows)
            return self.spool(enumerate(rows, 1), range(len(positions)))

    def _bound(self, query: str, marker: str = ":") -> tuple[str, dict[str, str | float]]:
        values: dict[str, str | float] = {}

        def bind(value: str | float) -> str:
            values[name := f"p{len(values)}"] = value
            return f" {marker}{name} "

        return with_parameters(query, self.reading.params, bind), values

    def _from_sqlite(self, file: Path, query: str, resources: ExitStack) -> Any:
        connection = resources.enter_context(closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)))
        cursor = connection.execute(*self._bound(query))
        self.header = [column[0] for column in cursor.description]
        return cursor

    def _from_server(self, query: str, resources: ExitStack) -> Any:
        extra = "postgres" if self.url.startswith("postgres") else "database"
        sqlalchemy = import_extra("sqlalchemy", extra)
        try:
            url = sqlalchemy.make_url(self.url.replace("postgres://", "postgresql://", 1))
        except (ValueError, sqlalchemy.exc.ArgumentError):
            url = None
        # A driver's complaint about a malformed address would quote the part of a password that ended up in it.
        if url is None or "@" in f"{url.host}{url.database}":
            message = "`url` is not written as postgresql://USER@HOST:PORT/NAME. For a password, use `password_env`."
            raise InputError(Problem(message, ("data", "url")))
        if variable := self.reading.options.password_env:
            if variable not in os.environ:
                message = "The environment variable that `password_env` names is not set."
                raise InputError(Problem(message, ("data", "password_env")))
            url = url.set(password=os.environ[variable])
        self.secrets = [text for text in (url.password, url.query.get("password")) if text]
        if url.drivername == "postgresql":
            import_extra("psycopg", extra)
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, hide_parameters=True)
        # The transaction is never committed: closing the connection rolls it back.
        connection = resources.enter_context(engine.connect())
        if read_only := _READ_ONLY.get(engine.dialect.name):
            connection.exec_driver_sql(read_only)
        text, values = self._bound(query, marker="\0")
        text = _TYPED_PARAMETER.sub(r"CAST(\2 AS \1)", text)
        statement = sqlalchemy.text(text.replace(":", "\\:").replace("\0", ":"))
        result = resources.enter_context(connection.execution_options(yield_per=_BATCH).execute(statement, values))
        self.header = list(result.keys())
        return result

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except ModuleNotFoundError as error:
            message = f"This database needs its driver: install the package that provides {error.name}."
            raise InputError(Problem(message, ("data", "url"))) from None
        except Exception as error:  # every driver has its own errors
            reason = str(getattr(error, "orig", None) or error).strip().split("\n")[0].replace(self.url, "the url")
            for secret in self.secrets:
                reason = reason.replace(secret, "***").replace(quote(secret, safe=""), "***")
            raise InputError(Problem(f"Could not run {self.name}: {reason}", ("data", "query"))) from None
