"""What a formula means: its outcome, and its terms in R's order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Literal

from reportgen import limits
from reportgen.data.sql import identifier, literal
from reportgen.errors import suggest
from reportgen.formula.cuts import CUTS
from reportgen.formula.groups import Groups, split_groups
from reportgen.formula.syntax import FormulaError, Node, parse
from reportgen.formula.transforms import FUNCTIONS, check_calls

Term = tuple[Node, ...]  # the factors that interact in it
_INSTEAD = {
    "log2": "Write log(x, 2).",
    "log10": "Write log(x, 10).",
    "quantile": "For bins of equal size, write quantiles(x, 4).",
    "ntile": "Write quantiles(x, 4).",
    "cluster": "Write `standard_errors: {cluster: id}` in the spec.",
}


def term_name(term: Term) -> str:
    return ":".join(map(str, term))


@dataclass(frozen=True)
class Formula:
    text: str
    outcome: Node
    terms: list[Term]
    offsets: list[Node]
    intercept: bool  # with strata it is true, as each set has one, though none is estimated
    has_dot: bool
    removed: list[str]  # variables that it names only to take them out
    groups: Groups

    @classmethod
    def parse(cls, text: str, others: Sequence[str] = ()) -> "Formula":
        """`others` are the columns that a dot stands for."""
        if text.count("~") < 1 or text.lstrip().startswith("~"):
            raise FormulaError("A formula is written `outcome ~ predictors`, such as `died ~ age + sex`.")
        for name in re.findall(r"([\w.]+)\(", re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", "", text)):
            if name not in (*FUNCTIONS, "cbind", "c", "seq", "strata"):
                hint = _INSTEAD.get(name) or suggest(name, [*FUNCTIONS, "strata"])
                raise FormulaError(f"{name}() cannot be called in a formula. {hint} For more, use `derive`.")
        tree = parse(text)
        if tree.value != "~" or sum(node.kind == "operator" and node.value == "~" for node in tree.walk()) > 1:
            raise FormulaError("A formula has one ~, between the outcome and the predictors.")
        outcome = tree.children[0]
        right, groups = split_groups(tree.children[1])
        algebra = _Algebra([name for name in others if name not in groups.columns])
        expanded = algebra.expand(right)
        terms = [tuple(sorted(term, key=algebra.order.__getitem__)) for term in sorted(expanded, key=len)]
        used = {name for term in terms for factor in term for name in factor.variables}
        has_dot = "." in right.variables
        removed = [name for name in right.variables if name not in used and name != "."]
        intercept = algebra.intercept or bool(groups.strata)
        formula = cls(text, outcome, terms, list(algebra.offsets), intercept, has_dot, removed, groups)
        if both := {*used, *groups.columns} & {name for node in formula.outcome_parts[:1] for name in node.variables}:
            raise FormulaError(f"{both.pop()!r} is the outcome, so it cannot also be a predictor.")
        if not (terms or formula.intercept or has_dot):
            raise FormulaError("The formula has no terms and no intercept, so there is nothing to estimate.")
        if groups.strata and not (terms or has_dot):
            raise FormulaError("The formula has only strata(), so there is nothing to estimate. Add a predictor.")
        return formula

    @cached_property
    def factors(self) -> list[Node]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @cached_property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(name for factor in self.factors for name in factor.variables))

    @cached_property
    def variables(self) -> list[str]:
        return list(dict.fromkeys([*self.predictors, *(name for node in self.offsets for name in node.variables)]))

    @cached_property
    def categories(self) -> set[str]:
        """The variables that appear only as factor(x)."""
        return self._only_in([node for node in self.factors if _is_plain_factor(node)])

    @property
    def may_be_missing(self) -> set[str]:
        """The variables that appear only inside addNA()."""
        return self._only_in([node for node in self.factors if node.is_call("addNA")])

    @property
    def required(self) -> list[str]:
        """The variables that a row must have."""
        optional = self.may_be_missing
        return [name for name in self.variables if name not in optional]

    def _only_in(self, nodes: list[Node]) -> set[str]:
        chosen = set(nodes)
        others = {name for node in [*self.factors, *self.offsets] if node not in chosen for name in node.variables}
        return {name for node in nodes for name in node.variables} - others

    def cut_of(self, variable: str) -> Node | None:
        """The cut() or quantiles() of a variable, if the model uses the variable in no other way."""
        uses = [node for node in [*self.factors, *self.offsets] if variable in node.variables]
        if len(uses) == 1 and uses[0].is_call(*CUTS) and uses[0].variables == [variable]:
            return uses[0]
        return None

    @property
    def outcome_form(self) -> Literal["single", "trials", "cbind"]:
        outcome = _unwrapped(self.outcome)
        if outcome.is_call("cbind"):
            return "cbind"
        return "trials" if outcome.kind == "operator" and outcome.value == "/" else "single"

    @property
    def outcome_parts(self) -> list[Node]:
        outcome = _unwrapped(self.outcome)
        if outcome.is_call("cbind") and len(outcome.children) != 2:
            raise FormulaError("cbind() takes two columns: events, then non-events.")
        return [_unwrapped(part) for part in ([outcome] if self.outcome_form == "single" else outcome.children)]

    @property
    def trials(self) -> str | None:
        """The denominator of `events / trials`. In R it is named again as the weights, so that is allowed."""
        return str(self.outcome_parts[1]) if self.outcome_form == "trials" else None

    @property
    def computed(self) -> dict[str, str]:
        """SQL for the parts of the outcome that are not plain columns."""
        return {str(part): _sql(part) for part in self.outcome_parts if part.kind != "name"}


def _is_plain_factor(node: Node) -> bool:
    if not node.is_call("factor", "C", "addNA"):
        return False
    return node.children[0].kind == "name" or (node.is_call("addNA") and _is_plain_factor(node.children[0]))


def _unwrapped(node: Node) -> Node:
    return _unwrapped(node.children[0]) if node.kind == "brackets" or node.is_call("I", "factor", "C") else node


def _sql(node: Node) -> str:
    node = _unwrapped(node)
    signs = {"==": "=", "&": "AND", "|": "OR", "!": "NOT"} | {
        sign: sign for sign in ["+", "-", "*", "/", "<", ">", "<=", ">=", "!="]
    }
    if node.kind == "operator" and node.value in signs:
        sign, parts = signs[node.value], [_sql(child) for child in node.children]
        return f"({sign} {parts[0]})" if len(parts) == 1 else f"({f' {sign} '.join(parts)})"
    if node.children:
        raise FormulaError(f"The outcome cannot be {node}. Make it a column with `derive`.")
    return identifier(node.value) if node.kind == "name" else literal(node.value) if node.kind == "text" else node.value


_Terms = list[frozenset[Node]]


class _Algebra:
    """Wilkinson and Rogers' operators on sets of terms."""

    def __init__(self, others: Sequence[str]) -> None:
        self.others = others
        self.order: dict[Node, int] = {}
        self.offsets: dict[Node, None] = {}
        self.intercept = True

    def expand(self, node: Node, keep: bool = True) -> _Terms:
        if node.kind == "brackets":
            return self.expand(node.children[0], keep)
        if node.kind == "number" and node.value in ("0", "1"):
            self.intercept = keep == (node.value == "1")
            return []
        if node.kind in ("number", "text"):
            raise FormulaError(f"{node} is not a term. Put arithmetic inside I(), and an awkward name in backticks.")
        if node.kind == "operator":
            return _distinct(self._operate(node.value, node.children, keep))
        check_calls(node)
        if node.is_call("offset"):
            self.offsets |= {node: None} if keep else {}
            return []
        factors = [Node("name", name) for name in self.others] if node == Node("name", ".") else [node]
        for factor in factors:
            self.order.setdefault(factor, len(self.order))
        return [frozenset([factor]) for factor in factors]

    def _operate(self, sign: str, sides: tuple[Node, ...], keep: bool) -> _Terms:
        if sign == "+":
            return [term for side in sides for term in self.expand(side, keep)]
        if sign == "-":
            terms, subtracted = (self.expand(sides[0], keep), sides[1:]) if len(sides) > 1 else ([], sides)
            dropped = {term for side in subtracted for term in self.expand(side, not keep)}
            return [term for term in terms if term not in dropped]
        if sign not in ("^", ":", "*", "/", "%in%"):
            raise FormulaError(f"{sign} is not a formula operator. Put arithmetic and comparisons inside I().")
        left = self.expand(sides[0], keep)
        if sign == "^":
            if not sides[1].value.isdecimal() or int(sides[1].value) < 1:
                raise FormulaError("^ crosses terms and takes a whole number, as (a + b)^2. For a power, write I(x^2).")
            return reduce(lambda terms, _: _crossed(left, terms), range(min(int(sides[1].value), len(left)) - 1), left)
        right = self.expand(sides[1], keep)
        if sign == "%in%":
            return _crossed(left, [frozenset().union(*right)])
        if sign == "/":
            return left + _crossed([frozenset().union(*left)], right)
        return _crossed(left, right) if sign == ":" else left + right + _crossed(left, right)


def _crossed(left: _Terms, right: _Terms) -> _Terms:
    terms: _Terms = []
    for one in left:
        terms = _distinct(terms + [one | other for other in right])
    return terms


def _distinct(terms: _Terms) -> _Terms:
    if len(distinct := list(dict.fromkeys(terms))) > limits.DESIGN_COLUMNS:
        raise FormulaError(f"The formula has more than {limits.DESIGN_COLUMNS:,} terms, which is the limit.")
    return distinct
