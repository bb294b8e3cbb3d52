"""R's expression grammar. A formula is parsed to a tree and interpreted, so it can never run code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from reportgen import limits

_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.]))|(?P<name>(?:[\w.]|[^\x00-\x7f\s‘’“”−])+)"""
    r"""|`(?P<quoted>[^`]+)`|(?P<text>"[^"]*"|'[^']*')|(?P<sign>%in%|%%|%/%|\*\*|\|\||[<>=!]=|[-+*/^:~<>&|!(),=]))"""
)
_COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
_BINARY = {"~": 1, "|": 2, "||": 2, "&": 3, **dict.fromkeys(_COMPARISONS, 5), "+": 6, "-": 6, "*": 7, "/": 7}
_BINARY |= {"%in%": 8, "%%": 8, "%/%": 8, ":": 9, "^": 11}
_UNARY = {"!": 4, "-": 10, "+": 10}


class FormulaError(ValueError):
    pass


@dataclass(frozen=True)
class Node:
    kind: Literal["number", "text", "name", "call", "operator", "brackets"]
    value: str
    children: tuple["Node", ...] = ()
    keywords: tuple[tuple[str, "Node"], ...] = ()

    def __str__(self) -> str:
        """As R would print it."""
        parts = [str(child) for child in self.children]
        match self.kind:
            case "text":
                return f'"{self.value}"'
            case "call" | "brackets":
                return f"{self.value}({', '.join(parts + [f'{name} = {node}' for name, node in self.keywords])})"
            case "operator" if len(parts) == 1:
                return self.value + parts[0]
            case "operator":
                return (self.value if self.value in "^:/" else f" {self.value} ").join(parts)
        return self.value

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in (*self.children, *(node for _, node in self.keywords)):
            yield from child.walk()

    def is_call(self, *names: str) -> bool:
        return self.kind == "call" and self.value in names

    def arguments(self, names: Sequence[str]) -> dict[str, "Node"]:
        """A call's arguments after its first, by name. As in R, those with no name take the names that are left."""
        unused = [name for name in names if name not in dict(self.keywords)]
        return dict(zip(unused, self.children[1:], strict=False)) | dict(self.keywords)

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "name"))


def parse(text: str) -> Node:
    parser = _Parser(text.strip())
    tree = parser.expression(0)
    if parser.tokens:
        raise FormulaError(
            f"Unexpected {parser.tokens[-1][1]!r}. Join terms with +, and put backticks around a name with spaces "
            "or punctuation, as `dose (mg)`."
        )
    return tree


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens: list[tuple[str, str]] = []
        self.depth = position = 0
        while position < len(text):
            if not (match := _TOKEN.match(text, position)):
                character = text[position:].lstrip()[0]
                hint = "Retype it plainly." if character in "‘’“”−" else "Put backticks around a name that holds it."
                kind = "curly quote" if character in "‘’“”" else "character"
                raise FormulaError(f"The {kind} {character!r} has no meaning in a formula. {hint}")
            assert match.lastgroup
            self.tokens.append((match.lastgroup, "^" if match["sign"] == "**" else match[match.lastgroup]))
            position = match.end()
        self.tokens.reverse()

    def expression(self, floor: int) -> Node:
        self.depth += 1
        left, changes = self._operand(), 0
        while self.tokens and self.tokens[-1][0] == "sign" and _BINARY.get(self.tokens[-1][1], 0) > floor:
            sign = self.tokens.pop()[1]
            # Only ^ groups from the right.
            right = self.expression(_BINARY[sign] - 1 if sign == "^" else _BINARY[sign])
            # A long sum is one node, so that its length is not its depth.
            if left.kind == "operator" and left.value == sign and sign in "+-" and len(left.children) > 1:
                left = Node("operator", sign, (*left.children, right))
            else:
                left, changes = Node("operator", sign, (left, right)), changes + 1
                self._require_shallow(changes)
        self.depth -= 1
        return left

    def _require_shallow(self, extra: int = 0) -> None:
        if self.depth + extra > limits.NESTING:
            raise FormulaError(f"The formula is nested more than {limits.NESTING} deep, which is the limit.")

    def _operand(self) -> Node:
        self._require_shallow()
        if not self.tokens:
            raise FormulaError("The formula ends too soon: a term is missing.")
        kind, text = self.tokens.pop()
        if kind == "number" or (kind == "name" and text in ("TRUE", "FALSE", "Inf")):
            return Node("number", text)
        if kind == "text":
            return Node("text", text[1:-1])
        if kind != "sign":
            return self._call(text) if kind == "name" and self._take("(") else Node("name", text)
        if text in _UNARY:
            return Node("operator", text, (self.expression(_UNARY[text]),))
        if text != "(":
            raise FormulaError(f"A term is missing before {text!r}.")
        inner = self.expression(0)
        self._close()
        return Node("brackets", "", (inner,))

    def _call(self, name: str) -> Node:
        children: list[Node] = []
        keywords: list[tuple[str, Node]] = []
        while not (children or keywords) or self._take(","):
            if len(self.tokens) > 1 and self.tokens[-2] == ("sign", "="):
                keyword = self.tokens.pop()[1]
                self.tokens.pop()
                keywords.append((keyword, self.expression(0)))
            else:
                children.append(self.expression(0))
        self._close(name)
        return Node("call", name, tuple(children), tuple(keywords))

    def _take(self, sign: str) -> bool:
        found = self.tokens[-1:] == [("sign", sign)]
        if found:
            self.tokens.pop()
        return found

    def _close(self, function: str = "") -> None:
        if not self._take(")"):
            found = repr(self.tokens[-1][1]) if self.tokens else "the end"
            raise FormulaError(f"The bracket in {function}( is not closed: found {found} where ) belongs.")
