"""`where` and `derive`: SQL expressions, confined to the table's own columns."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from duckdb import DuckDBPyConnection

from reportgen.data.sql import literal, statements, with_parameters
from reportgen.errors import InputError, Key, Problem

_CLOCKS = {"current_date", "current_timestamp", "current_time", "localtimestamp", "localtime"}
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
    *("unnest", "unlist", "generate_subscripts", "regexp_split_to_table", "get_block_size"),
}
# These would quietly mean something other than what an analyst expects.
_MISLEADING = {
    ("log", 1): "log() is base 10 in SQL, and natural in a formula. Write ln() or log10().",
    ("//", 2): "numbers here are not integers, so // would not round down. Write floor(a / b).",
}


@dataclass(frozen=True)
class Expression:
    text: str  # as the report shows it
    key: Key
    columns: list[str]
    compared: dict[str, list[str]]  # the strings that each column is compared with directly
    over_rows: bool  # it has a window function, so it must see every row

    def error(self, message: str) -> InputError:
        return InputError(Problem(f"`{self.key[1]}` expression {self.text!r}: {message}", self.key))


def parse(database: DuckDBPyConnection, source: str, params: Mapping[str, str], key: Key) -> Expression:
    refuse = Expression(source, key, [], {}, False).error
    try:
        text = with_parameters(source, params).strip()
    except ValueError as error:
        raise refuse(f"{error}.") from None
    # Text that parses both bare and in brackets cannot close a bracket that it did not open.
    for query in f"SELECT {text}\n", f"SELECT ({text}\n)":
        parsed = json.loads(database.execute(f"SELECT json_serialize_sql({literal(query)})").fetchall()[0][0])
        if parsed["error"]:
            raise refuse(f"{parsed['error_message'].splitlines()[0]}. {_hint(text)}")
    if date := _BARE_DATE.search(" ".join(statements(text))):
        raise refuse(f"{date[0]} would be arithmetic. If it is, add spaces; a date takes quotes, as '2024-01-31'.")
    nodes = list(_nodes(parsed["statements"][0]["node"]["select_list"]))
    for node in nodes:
        name = node.get("function_name", "").lower()
        if what := _REFUSED_NODES.get(node["class"]) or (name in _REFUSED_FUNCTIONS and f"{name}()"):
            raise refuse(f"{what} is not allowed. An expression may use only the columns of the table.")
        if why := _MISLEADING.get((name, len(node.get("arguments") or node.get("children") or []))):
            raise refuse(why)
    names = [node["column_names"] for node in nodes if node["class"] == "COLUMN_REF"]
    if dotted := next((name for name in names if len(name) > 1), None):
        raise refuse(f'a name with a dot needs double quotes: "{".".join(dotted)}".')
    if any(name.startswith(("‘", "’", "“", "”")) for (name,) in names):
        raise refuse(_hint(text))
    columns = list({name.lower(): name for (name,) in names if name.lower() not in _CLOCKS}.values())
    return Expression(text, key, columns, _comparisons(nodes), any(node["class"] == "WINDOW" for node in nodes))


def _hint(text: str) -> str:
    if set(text) & set("‘’“”"):
        return "It has curly quotes: retype them as straight ones."
    if text.count("(") != text.count(")"):
        return "Its brackets do not balance. Inside [ ] or { }, YAML splits at commas: put the expression in quotes."
    return "Write one SQL expression, with text in 'single quotes' and awkward names in \"double quotes\"."


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            if "class" in item:
                yield item
            pending += reversed(item.values())
        elif isinstance(item, list):
            pending += reversed(item)


def _comparisons(nodes: list[dict[str, Any]]) -> dict[str, list[str]]:
    compared: dict[str, list[str]] = {}
    for node in nodes:
        if node["type"].startswith("COMPARE_"):
            sides = node.get("children") or [node[side] for side in _SIDES if side in node]
            texts = [side["literal"]["text"] for side in sides if side.get("literal", {}).get("kind") == "STRING"]
            for side in sides:
                if side["class"] == "COLUMN_REF" and texts:
                    compared.setdefault(side["column_names"][0].lower(), []).extend(texts)
    return compared
