"""Evaluate a formula's factors on columns, as R would."""

import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from reportgen.data.sample import LOGICAL, Array, Categorical, Column, Columns, as_categorical, number_label
from reportgen.errors import InputError, NotApplicable
from reportgen.formula import splines
from reportgen.formula.bins import with_missing_level
from reportgen.formula.cuts import CUTS, Cut
from reportgen.formula.splines import State
from reportgen.formula.syntax import FormulaError, Node

# Each function's arguments after its first, in R's order.
FUNCTIONS: dict[str, list[str]] = {
    **{name: [] for name in ("I", "sqrt", "exp", "factor", "C", "offset", "addNA")},
    "log": ["base"],
    "scale": ["center", "scale"],
    "poly": ["degree", "raw"],
    "ns": ["df", "knots", "Boundary.knots"],
    "bs": ["df", "knots", "degree", "Boundary.knots"],
    **CUTS,
}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
    "&": np.logical_and,
    "|": np.logical_or,
    "%in%": np.isin,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def check_calls(factor: Node) -> None:
    if not factor.variables:
        raise FormulaError(f"{factor} uses no column.")
    _check_lists(factor)
    for node in _outside_breaks(factor):
        if node == Node("number", "Inf"):
            raise FormulaError(f"Inf can only be a break of cut(), and it is not one in {factor}.")
        if node.kind == "operator" and node.value not in (*_OPERATORS, "!"):
            raise FormulaError(f"{node.value} has no meaning inside {factor}.")
        if node.kind != "call" or (node.value == "c" and not node.variables):
            continue
        if node.value not in FUNCTIONS or (node is not factor and node.is_call("offset", "poly", "ns", "bs", "addNA")):
            raise FormulaError(f"{node.value}() cannot be called there, in {factor}.")
        names = FUNCTIONS[node.value]
        too_many = len(node.children) + len(node.keywords) > len(names) + 1
        if not node.children or too_many or any(name not in names for name, _ in node.keywords):
            usage = ", ".join(["x", *(f"{name} = …" for name in names)])
            hint = " To choose the reference level, use `variables`." if node.is_call("factor", "C") else ""
            raise FormulaError(f"{node} has arguments that are not supported. Write {node.value}({usage}).{hint}")
        if node.is_call("addNA") and _inside_add_na(node).kind != "name":
            raise FormulaError(f"{node} is not supported. addNA() takes a column, or cut() or quantiles() of a column.")
        if node.is_call(*CUTS):
            Cut.of(node)
        elif any(argument.variables for argument in node.arguments(names).values()):
            raise FormulaError(f"In {node}, every argument after the first must be a number, TRUE or FALSE.")


def _inside_add_na(call: Node) -> Node:
    inner = call.children[0]
    return inner.children[0] if inner.is_call("factor", "C", *CUTS) and inner.children else inner


def _operands(node: Node) -> tuple[Node, ...]:
    """All that is inside a node, but the settings of a cut, which reads them itself."""
    return node.children[:1] if node.is_call(*CUTS) else (*node.children, *(value for _, value in node.keywords))


def _outside_breaks(node: Node) -> Iterator[Node]:
    yield node
    for operand in _operands(node):
        yield from _outside_breaks(operand)


def _check_lists(node: Node, allowed: bool = False) -> None:
    """Anywhere else, R would recycle a list's values down the rows."""
    if node.is_call("c") and not allowed:
        raise FormulaError(f"{node} can only follow %in%, or give a spline's knots or a cut's breaks.")
    if node.is_call("c") and len({child.kind == "text" for child in node.children}) > 1:
        raise FormulaError(f"{node} mixes text and numbers. Put every value in quotes.")
    for index, child in enumerate(_operands(node)):
        _check_lists(child, index > 0 and node.value in ("%in%", "ns", "bs"))


def texts_sought(node: Node) -> list[str]:
    """The labels that a comparison, such as g == "a", looks for."""
    if node.kind != "operator" or node.value not in ("==", "!=", "%in%") or node.children[1].variables:
        return []
    return [part.value for part in node.children[1].walk() if part.kind == "text"]


class Evaluator:
    """`state` holds what scale, poly, the splines and the cuts have learnt. Given `cases`, they learn what it lacks."""

    def __init__(self, columns: Columns, state: dict[str, State], cases: Array | None = None) -> None:
        self.columns, self.state, self.cases = columns, state, cases

    def factor(self, node: Node) -> Column:
        """Categories, one column of numbers, or a matrix with a row for each column."""
        with np.errstate(all="ignore"):
            value = self._value(node)
        return as_categorical(value) if isinstance(value, Categorical) or value.dtype == bool else value

    def _value(self, node: Node) -> Any:
        match node.kind:
            case "name":
                return self.columns[node.value]
            case "number":
                return np.float64(LOGICAL.index(node.value) if node.value in LOGICAL else node.value)
            case "text":
                return node.value
            case "brackets":
                return self._value(node.children[0])
        value = self._call(node) if node.kind == "call" else self._operate(node)
        if isinstance(value, np.ndarray | np.float64) and value.dtype == float and not np.isfinite(value).all():
            raise self._undefined(node, np.asarray(value))
        return value

    def _number(self, node: Node) -> Array:
        value = self._value(node)
        if isinstance(value, Categorical) and set(value.levels) <= set(LOGICAL):
            return np.array([LOGICAL.index(level) for level in value.levels], float)[value.codes]
        if isinstance(value, Categorical | str) or value.dtype == object:
            raise InputError(f"The formula does arithmetic on {node}, which is text or categories, not numbers.")
        return value.astype(float, copy=False)

    def _operate(self, node: Node) -> Any:
        if len(node.children) == 1:
            operand = self._number(node.children[0])
            return operand == 0 if node.value == "!" else -operand if node.value == "-" else operand
        if texts := texts_sought(node):
            categories = as_categorical(self._value(node.children[0]))
            return np.isin(categories.levels, texts)[categories.codes] != (node.value == "!=")
        return reduce(_OPERATORS[node.value], map(self._number, node.children))

    def _call(self, node: Node) -> Any:
        name, first = node.value, node.children[0]
        if name == "c":
            return np.array([self._number(child) for child in node.children])
        if name in ("I", "factor", "C"):
            return self._value(first) if name == "I" else as_categorical(self._value(first))
        if name == "addNA":
            column = self._value(_inside_add_na(node))
            # A fit's own sample holds such a number as its bins already.
            is_binned = isinstance(column, Categorical) and str(first) in self.state
            return with_missing_level(as_categorical(column if is_binned else self._value(first)))
        x = self._number(first)
        if name in CUTS:
            return self._cut(node, x)
        settings: dict[str, Any] = {
            key: str(value) == "TRUE" if str(value) in LOGICAL else self._number(value)
            for key, value in node.arguments(FUNCTIONS[name]).items()
        }
        if name == "log":
            return np.log(x) / np.log(settings["base"]) if settings else np.log(x)
        if name in ("sqrt", "exp", "offset"):
            return x if name == "offset" else getattr(np, name)(x)
        return splines.apply(name, x, self._learnt(node, lambda cases: splines.learn(name, x, cases, settings)))

    def _learnt(self, node: Node, learn: Callable[[Array], State]) -> State:
        if (key := str(node)) not in self.state:
            assert self.cases is not None
            try:
                self.state[key] = learn(self.cases)
            except NotApplicable as reason:
                raise NotApplicable(f"{node} cannot be formed: {reason}") from None
        return self.state[key]

    def _cut(self, node: Node, x: Array) -> Categorical:
        cut = Cut.of(node)
        categories = cut.bins(self._learnt(node, lambda cases: cut.learn(x, cases))).categories(x)
        if len(outside := x[(categories.codes < 0) & ~np.isnan(x)]):
            raise InputError(
                f"{node} has no interval for {node.children[0]} = {number_label(outside.min())}, and those rows would "
                "be lost. Begin the breaks with -Inf and end them with Inf, or leave the rows out with `where`."
            )
        return categories

    def _undefined(self, node: Node, value: Array) -> InputError:
        first = np.flatnonzero(~np.isfinite(np.atleast_2d(value)).all(axis=0))[0]
        numbers = {name: column for name in node.variables if isinstance(column := self.columns[name], np.ndarray)}
        where = " and ".join(f"{name} is {column[first]:.15g}" for name, column in numbers.items()) or "it is used"
        return InputError(
            f"{node} is not a finite number where {where}. Leave such rows out with `where`, list the value under "
            "`missing` if it is a code, or change the term."
        )
