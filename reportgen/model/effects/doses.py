"""The value of a number at which a fit reaches a given probability, with Fieller's interval.

That interval holds the values at which a Wald test would not reject the probability. For a straight line its limits
are the roots of a quadratic: Fieller (1954). For any other shape they are where the fitted band crosses the
probability, which is sought within the range of the data.
"""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.effects.following import followers
from reportgen.model.effects.scenarios import Value, predict_at, rows_at, values_across
from reportgen.model.fitted import Fitted
from reportgen.model.inference import critical_value
from reportgen.schema import Number, Record

_GRID = 400


class Dose(Record):
    probability: float
    estimate: Number = math.nan
    conf_low: Number = math.nan  # NaN where the interval has no such limit
    conf_high: Number = math.nan
    problem: Literal["unbounded", "open", "extrapolated", "not_reached", "several", "not_estimable"] | None = None


def straight_in(fit: Fitted, name: str) -> Literal["value", "logarithm"] | None:
    """The scale of a number on which the linear predictor is a straight line, if there is one."""
    nodes = [node for node in fit.formula.factors if name in node.variables]
    if len(nodes) != 1 or followers(fit, name) or any(name in node.variables for node in fit.formula.offsets):
        return None
    if nodes[0].kind == "name" or (nodes[0].is_call("scale") and nodes[0].children[0].kind == "name"):
        return "value"
    return "logarithm" if nodes[0].is_call("log") and nodes[0].children[0].kind == "name" else None


def dose_at(fit: Fitted, name: str, probability: float, held: Mapping[str, Value]) -> Dose:
    """The variables that are not `held` are at their typical values."""
    return (_by_formula if straight_in(fit, name) else _by_search)(fit, name, probability, held)


def along(name: str, values: Array, held: Mapping[str, Value]) -> dict[str, list[Value]]:
    return {name: values.tolist(), **{other: [value] * len(values) for other, value in held.items()}}


def _by_formula(fit: Fitted, name: str, probability: float, held: Mapping[str, Value]) -> Dose:
    """The line is `gap` + `slope` × t from its target, where t runs from 0 to 1 over the data."""
    values, target = np.asarray(fit.column(name)), float(fit.link(np.array(probability)))
    ends = np.array([values.min(), values.max()])
    rows, eta = rows_at(fit, along(name, ends, held), 2)
    start, end = fit.response.unbounded(np.full((1, 2), target), rows.T, 0)[1].T
    gap, slope = eta[0] - target, eta[1] - eta[0]
    of_gap, of_slope, of_end = fit.std_errors(np.array([start, end - start, end])) ** 2
    if not (slope and of_gap + of_slope > 0 and fit.estimable(rows).all()):
        return Dose(probability=probability, problem="not_estimable")
    covariance, critical = (of_end - of_gap - of_slope) / 2, critical_value(fit.info.confidence, fit.t_df) ** 2
    a, b, c = slope**2 - critical * of_slope, gap * slope - critical * covariance, gap**2 - critical * of_gap
    reach = math.sqrt(max(b**2 - a * c, 0)) if a > 0 else math.nan
    t = np.array([-gap / slope, (-b - reach) / a, (-b + reach) / a])
    is_logarithm = straight_in(fit, name) == "logarithm"
    doses = ends[0] * (ends[1] / ends[0]) ** t if is_logarithm else ends[0] + (ends[1] - ends[0]) * t
    doses[~np.isfinite(doses)] = np.nan
    dose = Dose.of(probability, *doses.tolist())
    if np.isnan(doses).any():
        dose.problem = "unbounded"
    elif not 0 <= t[0] <= 1:
        dose.problem = "extrapolated"
    return dose


def _by_search(fit: Fitted, name: str, probability: float, held: Mapping[str, Value]) -> Dose:
    from scipy.optimize import brentq

    def excess(x: Array) -> Array:
        """Of the curve, and of its lower and upper limits, over the probability."""
        return np.array(predict_at(fit, along(name, x, held), len(x))) - probability

    def crossings(line: int) -> list[float]:
        before = np.flatnonzero(np.diff(on_grid[line] > 0))
        return [brentq(lambda x: excess(np.array([x]))[line, 0], grid[at], grid[at + 1]) for at in before]

    shares = np.linspace(0, 1, _GRID)
    grid = np.union1d(values_across(fit, name, shares, even=True), values_across(fit, name, shares, even=False))
    if np.isnan(on_grid := excess(grid)).any():
        return Dose(probability=probability, problem="not_estimable")
    if len(estimates := crossings(0)) != 1:
        return Dose(probability=probability, problem="several" if estimates else "not_reached")
    # The limits enclose all the values that are not rejected, so there is none on a side whose end is among those.
    limits, is_compatible = [*crossings(1), *crossings(2)], (on_grid[1] <= 0) & (on_grid[2] >= 0)
    low, high = math.nan if is_compatible[0] else min(limits), math.nan if is_compatible[-1] else max(limits)
    return Dose.of(probability, estimates[0], low, high, "open" if math.isnan(low + high) else None)
