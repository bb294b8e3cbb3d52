"""Numbers as a program prints them. Most columns hold only those, and are typed as they are read, which saves time.

This never changes a result: if any value turns out to be something else, the text is kept and typed in full.
"""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from reportgen.data.sql import literals
from reportgen.data.types.cells import MISSING_WORDS

_ODD = "'inf'::DOUBLE"  # stands for a value that is neither plain nor missing
_ROWS_TRIED = 1000
_NUMBER_LIKE = "[^A-DF-Za-df-z]*[0-9][^A-DF-Za-df-z]*"


def as_number(text: str) -> str:
    """SQL for a plain number, NULL or NaN for a missing one, and infinity for any other, such as 1_000 or 007."""
    is_word = f"lower({text}) NOT IN ({literals(['', *MISSING_WORDS])})"
    return (
        f"CASE WHEN contains({text}, '_') OR {text} BETWEEN '00' AND '0:' THEN {_ODD} "
        f"ELSE coalesce(try_cast({text} AS DOUBLE), CASE WHEN {is_word} THEN {_ODD} END) END"
    )


def is_odd(text: str) -> str:
    return f"isinf({as_number(text)})"


def columns_in(database: DuckDBPyConnection, table: str, candidates: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Those of the candidates that start with plain numbers only. `texts` are all of the table's columns."""
    if not candidates:
        return []
    # As one long column, so that the query does not grow with the table's width.
    cells = f"SELECT unnest([{literals(candidates)}]) AS name, unnest([{', '.join(candidates)}]) AS text"
    query = f"SELECT DISTINCT name FROM ({cells} FROM (FROM {table} LIMIT {_ROWS_TRIED})) WHERE {is_odd('text')}"
    odd = {name for (name,) in database.execute(query).fetchall()}
    plain = [name for name in candidates if name not in odd]
    return [] if _has_marks(database, table, set(texts) - set(plain)) else plain


def were_plain(database: DuckDBPyConnection, table: str, numbers: Sequence[str], texts: Sequence[str]) -> bool:
    """Whether the columns that were read through `as_number` can stand."""
    tests = ", ".join(f"bool_or(isinf({name}))" for name in numbers)
    has_odd = any(database.execute(f"SELECT {tests} FROM {table}").fetchall()[0])
    return not has_odd and not _has_marks(database, table, set(texts) - set(numbers))


def _has_marks(database: DuckDBPyConnection, table: str, texts: set[str]) -> bool:
    """Whether other columns have numbers such as 1,5, which bear on what the point in 1.234 means."""
    if not texts:
        return False
    has_mark = f"regexp_matches(text, '[.,，．]') AND regexp_full_match(text, '{_NUMBER_LIKE}')"
    values = f"SELECT unnest([{', '.join(texts)}]) AS text FROM (SELECT DISTINCT {', '.join(texts)} FROM {table})"
    return bool(database.execute(f"FROM ({values}) WHERE {has_mark} LIMIT 1").fetchall())
