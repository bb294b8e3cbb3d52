"""A model's splines and polynomials, written out as one polynomial for each stretch between knots.

Truncated powers would be shorter, but their terms cancel, so that on skewed data they need a dozen digits.
"""

import math
from collections import defaultdict
from itertools import pairwise

import numpy as np
from numpy.polynomial import Polynomial

from reportgen.data.sample import Array
from reportgen.formula import splines
from reportgen.formula.design import Coefficient
from reportgen.formula.syntax import Node
from reportgen.formula.transforms import FUNCTIONS
from reportgen.model.effects.curvature import tally_of_node
from reportgen.model.fitted import Fitted
from reportgen.schema import Record

_KNOT_DIGITS = 4  # of the shortest stretch


class Piece(Record):
    start: float | None  # None for the first
    origin: float
    powers: list[float]  # the multiples of 1, x − origin, (x − origin)² and so on


class WrittenCurve(Record):
    argument: str
    pieces: list[Piece]
    outcome: str | None = None  # where each has its own equation
    terms: list[str] = []  # the coefficients whose sum it is
    times: str = ""  # in an interaction, what it is multiplied by
    column: str = ""  # instead of `terms`: it is this one column of a curve, which multiplies another curve


def written_curves(fit: Fitted) -> list[WrittenCurve]:
    """There are none if any knot would show where a few individuals lie."""
    nodes = [node for node in fit.formula.factors if str(node) in fit.design.encoding.widths]
    if any(math.isnan(knot) for node in nodes for knot in knots_of(fit, node)):
        return []
    sums: dict[tuple[Node, Coefficient], list[Coefficient]] = defaultdict(list)
    for coefficient in fit.design.coefficients:
        if (at := next((at for at, node in enumerate(coefficient.term) if node in nodes), None)) is not None:
            term, parts = coefficient.term, coefficient.parts
            sums[term[at], Coefficient(term[:at] + term[at + 1 :], parts[:at] + parts[at + 1 :])].append(coefficient)
    curves = []
    for outcome in fit.response.equations if sums else []:
        for (node, rest), members in sums.items():
            contrasts = np.eye(len(fit.design.names))[[fit.design.positions[member] for member in members]]
            multiples = fit.response.in_equation(contrasts, outcome) @ fit.parameters[: fit.response.size]
            curve = WrittenCurve(argument=str(node.children[0]), pieces=_pieces(fit, node, multiples), outcome=outcome)
            curve.terms, curve.times = [member.name for member in members], rest.name if rest.term else ""
            curves.append(curve)
    for node in dict.fromkeys(node for _, rest in sums for node in rest.term if node in nodes):
        for number, multiples in enumerate(np.eye(fit.design.encoding.widths[str(node)]), 1):
            pieces = _pieces(fit, node, multiples)
            curves.append(WrittenCurve(argument=str(node.children[0]), pieces=pieces, column=f"{node}[{number}]"))
    return curves


def knots_of(fit: Fitted, node: Node) -> list[float]:
    """Those of a spline that can be shown, with NaN for one that too few cases reach.

    Boundary knots that the formula does not give are the least and the greatest individuals' values, and are left out.
    """
    state, given = fit.design.encoding.state[str(node)], node.arguments(FUNCTIONS[node.value])
    knots = state.get("knots", [])
    if knots and "knots" not in given:
        knots = fit.info.disclosure.reached(tally_of_node(fit, node.children[0]), np.array(knots)).tolist()
    return sorted({*knots, *(state["boundary"] if "Boundary.knots" in given else [])})


def _pieces(fit: Fitted, node: Node, multiples: Array) -> list[Piece]:
    state, tally = fit.design.encoding.state[str(node)], tally_of_node(fit, node.children[0])
    degree = int(state["degree"][0]) if "degree" in state else len(multiples)
    low, high = tally.values[[0, -1]]
    edges = [low, *(knot for knot in knots_of(fit, node) if low < knot < high), high]
    decimals = _KNOT_DIGITS - 1 - math.floor(math.log10(np.diff(edges).min()))
    starts = [round(float(knot), decimals) for knot in edges[1:-1]]
    first_origin = starts[0] if starts else round(tally.mean, decimals - 2)
    pieces = []
    for start, (left, right) in zip([None, *starts], pairwise(edges), strict=True):
        origin, x = first_origin if start is None else start, np.linspace(left, right, degree + 3)[1:-1]
        values = multiples @ splines.apply(node.value, x, state)
        exact = Polynomial.fit(x - origin, values, degree).convert().coef
        powers = np.pad(exact, (0, degree + 1 - len(exact)))
        is_rounding_error = np.abs(powers) * np.abs(x - origin).max() ** np.arange(degree + 1) < 1e-9
        pieces.append(Piece(start=start, origin=origin, powers=np.where(is_rounding_error, 0, powers).tolist()))
    return pieces
