"""One rule for `derive` and `where`: a result that depends on a missing value is missing, as in R.

SQL differs. CASE and if() take an unknown condition as false; least(), concat() and list_sum() pass over a missing
argument; a window ranks missing values last, and makes a group of them; and 0 / 0 is greater than every number. So the
expression is rewritten. What it says itself about missing values, with IS NULL, coalesce() or NULLS LAST, stands.
"""

from itertools import islice
from typing import Any

from duckdb import DuckDBPyConnection

from reportgen.data.expressions.syntax_tree import (
    Node,
    arguments_of,
    columns_in,
    nodes_in,
    parse_select,
    selected,
    with_children,
)

_TESTS_FOR_MISSING = {"OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL", "COMPARE_DISTINCT_FROM", "COMPARE_NOT_DISTINCT_FROM"}
_BY_POSITION = {"ntile", "row_number", "lag", "lead"}  # among tied rows, these would differ from run to run
_DIVISIONS = ("/", "%")
_MOST_NODES = 200_000
_PATTERNS = {
    "null": "NULL",
    "is_missing": "a IS NULL",
    "is_not_a_number": "isnan(TRY_CAST(a AS DOUBLE))",
    "both": "a AND b",
    "either": "a OR b",
    "case": "CASE WHEN a THEN b ELSE c END",
    "in_row_order": "row_number() OVER (ORDER BY _row)",
}


def keeping_missing(database: DuckDBPyConnection, expression: Node) -> Node:
    rewritten = _Rewriter(database).rewrite(expression)
    if next(islice(nodes_in(rewritten), _MOST_NODES, None), None):
        raise RecursionError
    return rewritten


class _Rewriter:
    def __init__(self, database: DuckDBPyConnection) -> None:
        patterns = selected(parse_select(database, f"SELECT {', '.join(_PATTERNS.values())}"))
        self._patterns = dict(zip(_PATTERNS, patterns, strict=True))

    def rewrite(self, node: Node) -> Node:
        if _is_plain(node):
            return node
        if node["class"] == "FUNCTION" and node["function_name"].lower() == "if" and len(arguments_of(node)) == 3:
            node = self._build("case", *arguments_of(node))
        if node["class"] == "CASE":
            return self._case(node)
        if node["class"] == "WINDOW":
            return self._window(node)
        if _is_call(node):
            signs: list[Node] = []
            return self._missing_when(self._call(node, signs), signs)
        return with_children(node, self.rewrite)

    def _call(self, node: Node, signs: list[Node]) -> Node:
        """Rewrite nested calls together, adding to `signs` each condition under which their result is missing."""
        if _is_plain(node) or not _is_call(node):
            return self.rewrite(node)
        node = with_children(node, lambda argument: self._call(argument, signs))
        if not node.get("is_operator"):  # operators keep a missing value already
            signs += [self._build("is_missing", argument) for argument in arguments_of(node)]
        elif node["function_name"] in _DIVISIONS:
            signs.append(self._build("is_not_a_number", node))
        return node

    def _case(self, node: Node) -> Node:
        provided_for = _tested_for_missing(node)
        rewritten, branches = with_children(node, self.rewrite), []
        for written, branch in zip(node["case_checks"], rewritten["case_checks"], strict=True):
            columns = columns_in(written["when_expr"])
            others = [self._build("is_missing", column) for name, column in columns.items() if name not in provided_for]
            if others:
                is_unknown = self._build("is_missing", branch["when_expr"])
                if len(others) < len(columns):
                    is_unknown = self._build("both", is_unknown, self._any(others))
                branches.append({"when_expr": is_unknown, "then_expr": self._build("null")})
            branches.append(branch)
        return rewritten | {"case_checks": branches}

    def _window(self, node: Node) -> Node:
        """A row that lacks its place in the window gets no result, and takes no part in the results of others."""
        node = with_children(node, self.rewrite)
        orders = [*node["orders"], *node.get("arg_orders", [])]
        keys = [order["expression"] for order in orders if order["null_order"] == "ORDER_DEFAULT"]
        signs = [self._build("is_missing", key) for key in [*node["partitions"], *keys]]
        node["partitions"] = [*node["partitions"], *signs]
        if node["function_name"].lower() in _BY_POSITION:
            node["orders"] = [*node["orders"], *self._patterns["in_row_order"]["orders"]]
        return self._missing_when(node, signs)

    def _missing_when(self, node: Node, signs: list[Node]) -> Node:
        signs = [sign for sign in signs if any(part["class"] in ("COLUMN_REF", "WINDOW") for part in nodes_in(sign))]
        return self._build("case", self._any(signs), self._build("null"), node) if signs else node

    def _any(self, conditions: list[Node]) -> Node:
        return self._patterns["either"] | {"children": conditions} if len(conditions) > 1 else conditions[0]

    def _build(self, pattern: str, *parts: Node) -> Node:
        """One of the patterns, with these expressions for its a, b and c."""

        def fill(node: Node) -> Node:
            if node["class"] == "COLUMN_REF":
                return parts["abc".index(node["column_names"][0])]
            return with_children(node, fill)

        return fill(self._patterns[pattern])


def _is_plain(tree: Node) -> bool:
    """Whether it has only operators that keep a missing value, as a sum of hundreds of columns does."""
    for node in nodes_in(tree):
        if node["class"] in ("CASE", "WINDOW") or node["type"] == "ARRAY_CONSTRUCTOR":
            return False
        if node["class"] == "FUNCTION" and (not node["is_operator"] or node["function_name"] in _DIVISIONS):
            return False
    return True


def _is_call(node: Node) -> bool:
    is_function = node["class"] == "FUNCTION" and node["function_name"].lower() != "if"
    return is_function or node["type"] == "ARRAY_CONSTRUCTOR"


def _tested_for_missing(tree: Any) -> set[str]:
    """The columns whose missing values an expression deals with itself."""
    tested: set[str] = set()
    for node in nodes_in(tree):
        if node["type"] in _TESTS_FOR_MISSING:
            tested.update(columns_in(node))
        elif node["type"] == "OPERATOR_COALESCE":
            tested.update(columns_in(node["children"][:-1]))
    return tested
