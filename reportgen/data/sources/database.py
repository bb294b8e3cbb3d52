"""A database query: read-only, with bound parameters and streamed rows."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from reportgen.data.addresses import public_name, sqlite_file
from reportgen.data.sources.part import Part, Reading
from reportgen.data.sql import STANDARD, Syntax, mysql_syntax, require_one_select, with_parameters
from reportgen.errors import InputError, Problem, import_extra

_BATCH = 20_000
_MYSQL = ("mysql", "mariadb")
_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    **dict.fromkeys(_MYSQL, "START TRANSACTION READ ONLY"),
}
# DATE '2024-01-31' and INTERVAL '3' DAY take only a literal, so a bound value needs a cast in its place.
_TYPED_PARAMETER = re.compile(r"\b(date|time|timestamp|timestamptz|interval)\s+(\0p\d+)", re.IGNORECASE)
_INTERVAL_OF_UNITS = re.compile(r"\binterval\s+(\0p\d+)\s+(year|month|week|day|hour|minute|second)s?\b", re.IGNORECASE)
# PostgreSQL's codes for an expression in SELECT that differs from the one in GROUP BY, DISTINCT ON or ORDER BY.
_EXPRESSIONS_DIFFER = ("42803", "42P10")


def server_url(text: str, password_env: str | None) -> Any:
    """A SQLAlchemy URL. A doubtful one is refused, as the driver's complaint would quote part of its password."""
    sqlalchemy = import_extra("sqlalchemy", _extra_for(text))
    try:
        url = sqlalchemy.make_url(re.sub("^postgres://", "postgresql://", text))
    except (ValueError, sqlalchemy.exc.ArgumentError):
        url = None
    after_user = text.partition("://")[2].partition(":")[2]
    is_doubtful = after_user.count("@") > 1 or re.match(r"\d+/.*\?\w+=.*@", after_user)
    if url is None or is_doubtful or "@" in f"{url.host}{url.database}":
        message = "`url` is not written as postgresql://USER@HOST:PORT/NAME. For a password, use `password_env`."
        raise InputError(Problem(f"{message} Any other @ is written %40.", ("data", "url")))
    if not password_env:
        return url
    if password_env not in os.environ:
        message = "The environment variable that `password_env` names is not set."
        raise InputError(Problem(message, ("data", "password_env")))
    return url.set(password=os.environ[password_env])


def _extra_for(url: str) -> str:
    return "postgres" if url.startswith("postgres") else "database"


class Query(Part):
    def __init__(self, folder: Path, reading: Reading, resources: ExitStack) -> None:
        self.url, query = reading.options.url or "", reading.options.query or ""
        super().__init__(f"the query of {public_name(self.url)}", reading)
        self.secrets: list[str] = []
        self.rows: Any
        with self._explained():
            if file := sqlite_file(self.url, folder):
                from reportgen.data.sources.sqlite import SqliteRows

                self.rows = SqliteRows(file, query, reading.params, resources)
                self.header = self.rows.header
            else:
                self.rows = resources.enter_context(self._from_server(query, resources))
                self.header = list(self.rows.keys())

    def select(self, positions: Sequence[int]) -> str:
        with self._explained():
            rows = ([self.text_of(row[position]) for position in positions] for row in self.rows)
            return self.spool(enumerate(rows, 1), range(len(positions)))

    def _from_server(self, query: str, resources: ExitStack) -> Any:
        url = server_url(self.url, self.reading.options.password_env)
        sqlalchemy = import_extra("sqlalchemy", _extra_for(self.url))
        self.secrets = [text for text in (url.password, url.query.get("password")) if text]
        if url.drivername == "postgresql":
            import_extra("psycopg", "postgres")
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, hide_parameters=True)
        # The transaction is never committed: closing the connection rolls it back.
        connection, dialect, syntax = resources.enter_context(engine.connect()), engine.dialect.name, STANDARD
        if dialect in _MYSQL:
            syntax = mysql_syntax(connection.exec_driver_sql("SELECT @@SESSION.sql_mode").scalar())
        require_one_select(query, syntax)

        def execute(share_values: bool) -> Any:
            if read_only := _READ_ONLY.get(dialect):
                connection.exec_driver_sql(read_only)
            text, values = self._bound(query, dialect, syntax, share_values)
            return connection.execute(sqlalchemy.text(text), values, execution_options={"yield_per": _BATCH})

        try:
            return execute(share_values=False)
        except sqlalchemy.exc.ProgrammingError as error:
            if getattr(error.orig, "sqlstate", None) not in _EXPRESSIONS_DIFFER:
                raise
        # The server must be told that two values are one. That also gives them one type, so it is not done at first.
        connection.rollback()
        return execute(share_values=True)

    def _bound(self, query: str, dialect: str, syntax: Syntax, share_values: bool) -> tuple[str, dict[str, Any]]:
        """The query with SQLAlchemy's :placeholders, and their values."""
        values: dict[str, str | float] = {}

        def bind(value: str | float) -> str:
            equal = (name for name, earlier in values.items() if share_values and repr(earlier) == repr(value))
            name = next(equal, f"p{len(values)}")
            values[name] = value
            return f" \0{name} "

        text = with_parameters(query, self.reading.params, bind, syntax)
        if dialect not in _MYSQL:  # whose drivers write each value as a literal
            text = _INTERVAL_OF_UNITS.sub(r"(CAST(\1 AS DOUBLE PRECISION) * INTERVAL '1 \2')", text)
            text = _TYPED_PARAMETER.sub(r"CAST(\2 AS \1)", text)
        return text.replace(":", "\\:").replace("\0", ":"), values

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
