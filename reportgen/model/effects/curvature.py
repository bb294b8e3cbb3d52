"""Evidence of a curve: a natural spline against a model's straight line, or its curve against a line."""

import math
from dataclasses import replace

import numpy as np

from reportgen.data.sample import Array
from reportgen.data.tally import Tally
from reportgen.errors import NotApplicable
from reportgen.formula import splines
from reportgen.formula.design import Design
from reportgen.formula.syntax import Node
from reportgen.model.effects.comparisons import curves_of
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test, holm
from reportgen.model.scored import tally_of
from reportgen.model.solver.basis import null_space
from reportgen.model.solver.blocks import join_blocks
from reportgen.schema import Number


class Curvature(Test):
    variable: str
    label: str
    adjusted_p_value: Number = math.nan  # Holm's, over the variables tested
    mean_gap: Number = math.nan  # between the fitted probabilities with the line and with the spline


def straight_terms(fit: Fitted) -> list[Node]:
    """The numbers that are in the model once, as a line."""
    encoding, curved = fit.design.encoding, {name for names in curves_of(fit).values() for name in names}
    return [
        node
        for node, *interacting in fit.formula.terms
        if not (interacting or str(node) in encoding.levels or str(node) in encoding.widths)
        and curved.isdisjoint(node.variables)
        and not fit.aliased[fit.design.columns_of([(node,)])].any()
    ]


def tally_of_node(fit: Fitted, node: Node) -> Tally:
    """Only a plain column's is kept, as a tally can be as long as the data."""
    if node.kind == "name":
        return fit.shared(tally_of, node.value)
    sample = fit.sample
    return Tally.of(np.asarray(fit.design.evaluate(node, sample.columns), float), sample.events, sample.trials)


def usual_knots(fit: Fitted, node: Node) -> Array | None:
    """Those of ns(x, 3), or None where it cannot be formed because most cases share an end value."""
    return _usual_knots(tally_of_node(fit, node))


def _usual_knots(tally: Tally) -> Array | None:
    try:
        return splines.quantile_knots(tally, 2, tally.values[0], tally.values[-1])
    except NotApplicable:
        return None


def spline_columns(fit: Fitted, node: Node) -> Array | None:
    """The two columns that ns(x, 3) adds to x, or None for a number with too few values to bend."""
    x, tally = np.asarray(fit.design.evaluate(node, fit.sample.columns)), tally_of_node(fit, node)
    if len(tally) < 3:
        return None
    low, high = tally.values[[0, -1]]
    if (knots := _usual_knots(tally)) is None:
        knots = np.quantile(tally.values, [1 / 3, 2 / 3])  # of the distinct values
    state = {"knots": knots.tolist(), "boundary": [low, high], "degree": [3]}
    grid = np.linspace(low, high, 9)
    line = np.linalg.lstsq(splines.apply("ns", grid, state).T, grid - low)[0]  # the mixture that is x itself
    curved = null_space(line[None]).T
    return join_blocks(lambda rows: curved @ splines.apply("ns", x[rows], state), len(x), 3, shape=(2,))


def _curvature(fit: Fitted, node: Node) -> Curvature | None:
    if (columns := spline_columns(fit, node)) is None:
        return None
    try:
        test, larger = fit.test_addition(columns)
    except NotApplicable:  # too few events for a curve: it is listed, with no test
        return Curvature(variable=str(node), label=fit.label((node,)), df=len(columns))
    mean_gap = larger.mean_gap(fit)
    found = Curvature(variable=str(node), label=fit.label((node,)), mean_gap=mean_gap, **test.as_fields())
    return found if test.df else None


def curvature_of(fit: Fitted) -> list[Curvature]:
    results = [found for node in straight_terms(fit) if (found := _curvature(fit, node))]
    for result, p_value in zip(results, holm([result.p_value for result in results]), strict=True):
        result.adjusted_p_value = float(p_value)
    return results


def curve_against_line(fit: Fitted, carriers: list[str]) -> tuple[str, Test | None]:
    """A variable's curve against a straight line, and what that line is in: x, or log(x) for a spline of log(x).

    `carriers` are the variable and those derived from it. There is no test unless the line is a special case.
    """
    nodes = [node for node in fit.formula.factors if set(node.variables) & set(carriers)]
    if any(set(node.variables) - set(carriers) for node in nodes):
        return carriers[0], None
    in_all = len(fit.without_variable(*carriers))
    arguments = [node.children[0] if node.is_call("ns", "bs", "poly") else node for node in nodes]
    for line in dict.fromkeys([Node("name", carriers[0]), *arguments]):
        straightened = (tuple(dict.fromkeys(line if n in nodes else n for n in term)) for term in fit.formula.terms)
        terms = list({frozenset(term): term for term in straightened}.values())
        design = Design.learn(replace(fit.formula, terms=terms), fit.sample, fit.design.encoding.state)
        constraints = fit.confined_to(design)
        slopes = len(design.columns_of([term for term in terms if line in term]))
        if 0 < len(constraints) <= in_all - slopes:
            return str(line), fit.test(constraints)
    return carriers[0], None
