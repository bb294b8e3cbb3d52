"""The parts of a formula that say how rows belong together: strata(set) and (1 | site)."""

from dataclasses import dataclass

from reportgen.formula.syntax import FormulaError, Node

_ONE = Node("number", "1")


@dataclass(frozen=True)
class Groups:
    strata: tuple[str, ...] = ()  # the columns whose combinations are the matched sets
    random_intercept: str | None = None  # the column whose levels each have an intercept

    @property
    def columns(self) -> list[str]:
        return [self.random_intercept] if self.random_intercept else list(self.strata)


def split_groups(right: Node) -> tuple[Node, Groups]:
    """The right-hand side of a formula without its grouping terms, and what those say."""
    found: list[Node] = []
    rest = _without_groups(right, found)
    _refuse_misplaced(rest)
    strata = [name for node in found if node.is_call("strata") for name in _strata_columns(node)]
    intercepts = list(dict.fromkeys(_intercept_column(node) for node in found if not node.is_call("strata")))
    if len(intercepts) > 1:
        raise FormulaError(
            f"A model takes one random intercept, and this has {len(intercepts)}. Keep the one with the most levels, "
            "and enter a column with few levels as an ordinary term."
        )
    if strata and intercepts:
        raise FormulaError("strata() and a random intercept cannot be in one model. Keep one of them.")
    return rest or _ONE, Groups(tuple(dict.fromkeys(strata)), intercepts[0] if intercepts else None)


def _is_random(node: Node) -> bool:
    inner = node.children[0] if node.kind == "brackets" else None
    return inner is not None and inner.kind == "operator" and inner.value in ("|", "||")


def _without_groups(node: Node, found: list[Node]) -> Node | None:
    if node.is_call("strata") or _is_random(node):
        found.append(node)
        return None
    if node.kind != "operator" or node.value not in ("+", "-") or len(node.children) == 1:
        return node
    if node.value == "-":
        return Node("operator", "-", (_without_groups(node.children[0], found) or _ONE, *node.children[1:]))
    kept = tuple(filter(None, (_without_groups(child, found) for child in node.children)))
    return Node("operator", "+", kept) if kept else None


def _refuse_misplaced(node: Node | None) -> None:
    if node is None:
        return
    if node.is_call("strata") or _is_random(node):
        raise FormulaError(f"{node} must be a term of its own, joined to the others with +.")
    if node.kind == "operator" and node.value in ("|", "||"):
        raise FormulaError("Put a random intercept in brackets, as (1 | site), and a logical “or” inside I().")
    if node.kind != "call":
        for child in node.children:
            _refuse_misplaced(child)


def _column(node: Node) -> str | None:
    if node.is_call("factor", "C") and len(node.children) == 1:
        node = node.children[0]
    return node.value if node.kind == "name" and node.value != "." else None


def _strata_columns(call: Node) -> list[str]:
    columns = [column for child in call.children if (column := _column(child))]
    if call.keywords or len(columns) < len(call.children):
        raise FormulaError(f"{call} must name columns, as strata(set). Make any other with `derive`.")
    return columns


def _intercept_column(term: Node) -> str:
    effects, group = term.children[0].children
    if effects != _ONE:
        raise FormulaError(
            f"{term} asks for a random slope, and only a random intercept can be fitted. Write (1 | {group})."
        )
    if not (column := _column(group)):
        raise FormulaError(
            f"{term} is not supported: a random intercept has one level of grouping, named by one column, as "
            "(1 | site). Make a column that joins two others with `derive`."
        )
    return column
