"""Evidence that a predictor entered as a straight line is curved: a natural spline against the line."""

import math

import numpy as np

from reportgen.data.sample import Array
from reportgen.data.tally import Tally
from reportgen.errors import NotApplicable
from reportgen.formula import splines
from reportgen.formula.syntax import Node
from reportgen.model.effects import curves_of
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


def spline_columns(fit: Fitted, node: Node) -> Array | None:
    """The two columns that ns(x, 3) adds to x, or None for a number with too few values to bend."""
    sample = fit.sample
    x = np.asarray(fit.design.evaluate(node, sample.columns))
    tally = fit.shared(tally_of, node.value) if node.kind == "name" else Tally.of(x, sample.events, sample.trials)
    if len(tally) < 3:
        return None
    low, high = tally.values[[0, -1]]
    try:
        knots = splines.quantile_knots(tally, 2, low, high)
    except NotApplicable:  # most cases share an end value, so the knots go among the distinct values
        knots = np.quantile(tally.values, [1 / 3, 2 / 3])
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
