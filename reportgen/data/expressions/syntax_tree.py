"""An expression as DuckDB's parser sees it, and the way back to SQL."""

import json
from collections.abc import Callable, Iterator
from typing import Any
from uuid import uuid4

from duckdb import DuckDBPyConnection

from reportgen.data.sql import literal

Node = dict[str, Any]
_DEEPEST = 30


def parse_select(database: DuckDBPyConnection, query: str) -> Node:
    """Raises ValueError with the parser's message."""
    [(text,)] = database.execute(f"SELECT json_serialize_sql({literal(query)})").fetchall()
    parsed = json.loads(text)
    if parsed["error"]:
        raise ValueError(parsed["error_message"].splitlines()[0])
    return parsed


def selected(query: Node) -> list[Node]:
    return query["statements"][0]["node"]["select_list"]


def as_sql(database: DuckDBPyConnection, expression: Node) -> str:
    """DuckDB writes no tree as deep as a long sum's, so deep branches are written apart and then put in."""
    query = parse_select(database, "SELECT branch")
    column, branches = selected(query)[0], {}

    def pruned(node: Node, depth: int) -> Node:
        if depth < _DEEPEST or not arguments_of(node):
            return with_children(node, lambda child: pruned(child, depth + 1))
        name = f"branch_{uuid4().hex}"
        branches[name] = node
        return column | {"column_names": [name]}

    selected(query)[0] = pruned(expression, 0)
    [(text,)] = database.execute(f"SELECT json_deserialize_sql({literal(json.dumps(query))})").fetchall()
    for name, branch in branches.items():
        text = text.replace(name, as_sql(database, branch))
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
