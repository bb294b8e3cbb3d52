"""`where` and `derive`: SQL expressions, confined to the table's own columns."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from reportgen.data.expressions.syntax_tree import Node, arguments_of, as_sql, nodes_in, parse_select, selected
from reportgen.data.expressions.unknowns import keeping_missing
from reportgen.data.names import Header
from reportgen.data.sql import statements, with_parameters
from reportgen.errors import InputError, Key, Problem

_CLOCKS = {
    *("now", "today", "ago", "transaction_timestamp", "get_current_time", "get_current_timestamp"),
    *("current_localtime", "current_localtimestamp", "pg_conf_load_time", "pg_postmaster_start_time"),
}
_CLOCK_WORD = re.compile(r"\b(current_date|(current_|local)time(stamp)?)\b", re.IGNORECASE)
_NO_CLOCK = (
    "reads the clock, so a rerun would give other numbers. "
    "Declare the date under `params`, write it as DATE '${as_of}', and run with --param as_of=2024-06-30."
)
_SIDES = ("left", "right", "input", "lower", "upper")
_BARE_DATE = re.compile(r"(?<![\w.])((19|20)\d\d-\d\d(-\d\d)?|\d\d?/\d\d?/(19|20)\d\d)(?![\w.])")
_REFUSED_NODES = {
    "SUBQUERY": "a subquery",
    "STAR": "* or COLUMNS",
    "PARAMETER": "a ? or $ placeholder (a parameter is written ${name})",
    "POSITIONAL_REFERENCE": "a column's position",
    "LAMBDA": "a lambda",
}
# These differ from run to run, look at the machine, or change the number of rows.
_REFUSED_FUNCTIONS = {
    *("random", "setseed", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "nextval", "currval", "setval", "sleep_ms"),
    *("current_setting", "current_query", "getenv", "getvariable", "write_log", "stats", "json_serialize_plan"),
    *(
        "unnest",
        "unlist",
        "generate_subscripts",
        "regexp_split_to_table",
        "get_block_size",
        "vector_type",
        "txid_current",
    ),
    *("current_connection_id", "current_query_id", "current_transaction_id"),
}
# These would quietly mean something other than what an analyst expects.
_MISLEADING = {
    ("log", 1): "log() is base 10 in SQL, and natural in a formula. Write ln() or log10().",
    ("//", 2): "numbers here are not integers, so // would not round down. Write floor(a / b).",
    ("age", 1): f"age() of one date {_NO_CLOCK}",
}


@dataclass(frozen=True)
class Expression:
    text: str  # as the report shows it
    sql: str  # as it is run
    key: Key
    columns: list[str]
    compared: dict[str, list[str]]  # the strings that each column is compared with directly
    over_rows: bool  # it has a window function, so it must see every row

    def error(self, message: str) -> InputError:
        return InputError(Problem(f"`{self.key[1]}` expression {self.text!r}: {message}", self.key))


def parse(
    database: DuckDBPyConnection,
    source: str,
    params: Mapping[str, str],
    key: Key,
    shown_params: Mapping[str, str] | None = None,
) -> Expression:
    """`shown_params` are the values that a report may print, where they differ."""
    refuse = Expression(source, "", key, [], {}, False).error
    try:
        text = with_parameters(source, params).strip()
        tree = _checked_tree(database, text)
        rewritten = keeping_missing(database, tree)
        sql = text if rewritten == tree else as_sql(database, rewritten)
    except ValueError as error:
        raise refuse(str(error)) from None
    except RecursionError:
        raise refuse("it is nested too deeply. Split it into several columns under `derive`.") from None
    nodes = list(nodes_in(tree))
    names = [node["column_names"][0] for node in nodes if node["class"] == "COLUMN_REF"]
    return Expression(
        text=with_parameters(source, {**params, **(shown_params or {})}).strip(),
        sql=sql,
        key=key,
        columns=list({name.lower(): name for name in names}.values()),
        compared=_comparisons(nodes),
        over_rows=any(node["class"] == "WINDOW" for node in nodes),
    )


def _checked_tree(database: DuckDBPyConnection, text: str) -> Node:
    """Raises ValueError, with the reason, for anything but one expression of the table's columns."""
    try:
        # Text that parses both bare and in brackets cannot close a bracket that it did not open.
        parse_select(database, f"SELECT {text}\n")
        tree = selected(parse_select(database, f"SELECT ({text}\n)"))[0]
    except ValueError as error:
        raise ValueError(f"{error}. {_hint(text)}") from None
    unquoted = " ".join(statements(text))
    if date := _BARE_DATE.search(unquoted):
        raise ValueError(f"{date[0]} would be arithmetic. If it is, add spaces; a date takes quotes, as '2024-01-31'.")
    if clock := _CLOCK_WORD.search(unquoted):
        raise ValueError(f"{clock[0]} {_NO_CLOCK}")
    for node in nodes_in(tree):
        name = node.get("function_name", "").lower()
        if what := _REFUSED_NODES.get(node["class"]) or (name in _REFUSED_FUNCTIONS and f"{name}()"):
            raise ValueError(f"{what} is not allowed. An expression may use only the columns of the table.")
        if name in _CLOCKS:
            raise ValueError(f"{name}() {_NO_CLOCK}")
        if why := _MISLEADING.get((name, len(arguments_of(node)))):
            raise ValueError(why)
        if node["class"] == "COLUMN_REF":
            if len(parts := node["column_names"]) > 1:
                raise ValueError(f'a name with a dot needs double quotes: "{".".join(parts)}".')
            if parts[0].startswith(("‘", "’", "“", "”")):
                raise ValueError(_hint(text))
    return tree


def _hint(text: str) -> str:
    if set(text) & set("‘’“”"):
        return "It has curly quotes: retype them as straight ones."
    if text.count("(") != text.count(")"):
        return "Its brackets do not balance. Inside [ ] or { }, YAML splits at commas: put the expression in quotes."
    return "Write one SQL expression, with text in 'single quotes' and awkward names in \"double quotes\"."


def _comparisons(nodes: list[Node]) -> dict[str, list[str]]:
    compared: dict[str, list[str]] = {}
    for node in nodes:
        if node["type"].startswith("COMPARE_"):
            sides = node.get("children") or [node[side] for side in _SIDES if side in node]
            texts = [side["literal"]["text"] for side in sides if side.get("literal", {}).get("kind") == "STRING"]
            for side in sides:
                if side["class"] == "COLUMN_REF" and texts:
                    compared.setdefault(side["column_names"][0].lower(), []).extend(texts)
    return compared


def with_sources(names: Iterable[str], derived: Mapping[str, Expression]) -> list[str]:
    """Some columns, and every column that is used in deriving them."""
    found = list(names)
    for name, expression in reversed(list(derived.items())):
        if Header(found).positions(name):
            found += expression.columns
    return list(dict.fromkeys(found))
