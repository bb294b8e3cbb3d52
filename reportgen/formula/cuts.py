"""Read the arguments of cut() and quantiles(), which are checked before any data are read."""

import math
from dataclasses import dataclass, replace

import numpy as np

from reportgen import limits
from reportgen.data.sample import LOGICAL, Array
from reportgen.formula.bins import Bins, equal_width_breaks, quantile_breaks
from reportgen.formula.splines import State
from reportgen.formula.syntax import FormulaError, Node

# Each function's arguments after its first, in R's order. `reference` is not R's.
CUTS = {"cut": ["breaks", "labels", "include.lowest", "right", "reference"], "quantiles": ["n", "reference"]}


@dataclass(frozen=True)
class Cut:
    call: Node
    count: int | None  # the number of bins, if their breaks are to be learnt from the data
    given: Bins  # with no breaks, if so

    @classmethod
    def of(cls, call: Node) -> "Cut":
        arguments = call.arguments(CUTS[call.value])
        breaks = _numbers(arguments.get(CUTS[call.value][0]), call)
        count = _count(breaks, call) if len(breaks) == 1 or call.value == "quantiles" else None
        if len(set(breaks)) < len(breaks):
            raise FormulaError(f"{call} gives the same break twice.")
        if breaks == [-math.inf, math.inf] or len(breaks) > limits.LEVELS:
            raise FormulaError(f"{call} must make from 2 to {limits.LEVELS:,} bins.")
        given = Bins(
            breaks=() if count else tuple(sorted(breaks)),
            right=_logical(arguments.get("right"), call, default=True),
            include_lowest=_logical(arguments.get("include.lowest"), call, default=False),
            names=_labels(arguments.get("labels"), count or len(breaks) - 1, call),
            reference=_number(arguments["reference"], call) if "reference" in arguments else None,
        )
        if not count and given.reference is not None and given.codes(np.array([given.reference]))[0] < 0:
            raise FormulaError(f"In {call}, the reference must be a value in one of the intervals.")
        return cls(call, count, given)

    def learn(self, x: Array, cases: Array) -> State:
        """The inner breaks. Those that the formula gives are saved with the formula."""
        if not self.count:
            return {}
        known = ~np.isnan(x)
        if self.call.value == "quantiles":
            return {"breaks": quantile_breaks(x[known], cases[known], self.count)}
        return {"breaks": equal_width_breaks(x[known], self.count)}

    def bins(self, state: State) -> Bins:
        return replace(self.given, breaks=(-math.inf, *state["breaks"], math.inf)) if self.count else self.given


def _count(numbers: list[float], call: Node) -> int:
    if len(numbers) != 1 or not numbers[0].is_integer() or not 2 <= numbers[0] <= limits.LEVELS:
        raise FormulaError(f"{call} needs a whole number of bins, from 2 to {limits.LEVELS:,}. {_usage(call)}")
    return int(numbers[0])


def _usage(call: Node) -> str:
    variable = call.children[0]
    return f"Write quantiles({variable}, 4), or give the breaks, as cut({variable}, c(-Inf, 10, 20, Inf))."


def _numbers(node: Node | None, call: Node) -> list[float]:
    if node is None:
        raise FormulaError(f"{call} does not say where to cut. {_usage(call)}")
    if node.is_call("c"):
        return [number for child in node.children for number in _numbers(child, call)]
    return _sequence(node, call) if node.is_call("seq") else [_number(node, call)]


def _sequence(node: Node, call: Node) -> list[float]:
    arguments = dict(zip(["from", "to", "by"], node.children, strict=False)) | dict(node.keywords)
    if set(arguments) != {"from", "to", "by"} or len(node.children) > 3:
        raise FormulaError(f"In {call}, write seq(from, to, by), as seq(20, 80, by = 10).")
    first, last, step = (_number(arguments[name], call) for name in ("from", "to", "by"))
    if not step or not 0 <= (last - first) / step <= limits.LEVELS:
        raise FormulaError(f"In {call}, {node} must reach its end in at most {limits.LEVELS:,} steps.")
    steps = int((last - first) / step + 1e-10)
    # Rounded, so that the fourth of seq(0, 1, 0.1) is the 0.3 that the data hold.
    return [float(f"{first + index * step:.15g}") for index in range(steps + 1)]


def _number(node: Node, call: Node) -> float:
    if node.kind == "operator" and node.value in ("-", "+") and len(node.children) == 1:
        number = _number(node.children[0], call)
        return -number if node.value == "-" else number
    if node.kind != "number" or node.value in LOGICAL:
        raise FormulaError(f"In {call}, {node} must be a plain number. {_usage(call)}")
    return float(node.value)


def _logical(node: Node | None, call: Node, default: bool) -> bool:
    if node is None:
        return default
    if str(node) not in LOGICAL:
        raise FormulaError(f"In {call}, {node} must be TRUE or FALSE.")
    return node.value == "TRUE"


def _labels(node: Node | None, count: int, call: Node) -> tuple[str, ...]:
    if node is None:
        return ()
    labels = tuple(child.value for child in node.children if child.kind in ("text", "number") and child.value)
    if not node.is_call("c") or not len(node.children) == len(set(labels)) == count:
        raise FormulaError(f'{call} makes {count} bins, so it needs {count} different labels, as c("low", "high").')
    return labels
