"""An expression as DuckDB's parser sees it, and the way back to SQL."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from duckdb import DuckDBPyConnection

Node = dict[str, Any]


def parse_select(database: DuckDBPyConnection, query: str) -> Node:
    """Raises ValueError with the parser's message."""
    [(text,)] = database.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    parsed = json.loads(text)
    if parsed["error"]:
        raise ValueError(parsed["error_message"].splitlines()[0])
    return parsed


def selected(query: Node) -> list[Node]:
    return query["statements"][0]["node"]["select_list"]


def as_sql(database: DuckDBPyConnection, expression: Node) -> str:
    query = parse_select(database, "SELECT 0")
    selected(query)[0] = expression
    [(text,)] = database.execute("SELECT json_deserialize_sql(?)", [json.dumps(query)]).fetchall()
    return text.removeprefix("SELECT ")


def nodes_in(tree: Any) -> Iterator[Node]:
    """Every expression in a tree, in the order in which they are written."""
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            if "class" in item:
                yield item
            pending += reversed(item.values())
        elif isinstance(item, list):
            pending += reversed(item)


def columns_in(tree: Any) -> dict[str, Node]:
    """By name, in lower case, as SQL ignores case."""
    return {node["column_names"][0].lower(): node for node in nodes_in(tree) if node["class"] == "COLUMN_REF"}


def arguments_of(node: Node) -> list[Node]:
    return node.get("children") or [argument["expression"] for argument in node.get("arguments", [])]


def with_children(node: Node, change: Callable[[Node], Node]) -> Node:
    """A copy in which `change` has replaced each expression directly beneath the node."""

    def visit(item: Any) -> Any:
        if isinstance(item, dict):
            return change(item) if "class" in item else with_children(item, change)
        return [visit(each) for each in item] if isinstance(item, list) else item

    return {key: visit(item) for key, item in node.items()}
