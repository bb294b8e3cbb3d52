"""R's scale, poly, ns and bs. Each learns its state from the cases, and applies it to any values."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from reportgen.data.sample import Array
from reportgen.data.tally import Tally
from reportgen.errors import NotApplicable

State = dict[str, list[float]]
_MOST_COLUMNS = 100


def learn(name: str, x: Array, cases: Array, settings: Mapping[str, Any]) -> State:
    if x.min() == x.max():
        raise NotApplicable("the variable has only one value.")
    if name == "scale":
        return _standardisation(x, cases, settings.get("center", True), settings.get("scale", True))
    if name == "poly":
        degree = _size(settings.get("degree", 1))
        return {"raw": [degree]} if settings.get("raw") else _orthogonal_polynomials(x, cases, degree)
    degree = _size(settings.get("degree", 3))
    boundary = np.sort(np.ravel(settings.get("Boundary.knots", [x.min(), x.max()])))
    if len(boundary) != 2:
        raise NotApplicable("Boundary.knots takes two numbers.")
    if "knots" in settings:
        knots = np.sort(np.ravel(settings["knots"]))
        if knots[0] <= boundary[0] or knots[-1] >= boundary[1]:
            raise NotApplicable("its knots must lie inside the range of the variable.")
    else:
        inside = (x >= boundary[0]) & (x <= boundary[1])
        count = max(_size(settings.get("df", 1)) - (1 if name == "ns" else degree), 0)
        knots = quantile_knots(Tally.of_cases(x[inside], cases[inside]), count, *boundary)
    return {"knots": knots.tolist(), "boundary": boundary.tolist(), "degree": [degree]}


def quantile_knots(tally: Tally, count: int, low: float, high: float) -> Array:
    knots = tally.quantiles(np.linspace(0, 1, count + 2)[1:-1])
    for edge in low, high:  # as R: a knot on the boundary moves an eighth of the way to the next
        if (on_edge := knots == edge).any():
            if on_edge.all():
                raise NotApplicable("all its knots fall on one end of the range. Give them, as knots = c(1, 5).")
            others = knots[~on_edge]
            knots[on_edge] += (others[np.abs(others - edge).argmin()] - edge) / 8
    return knots


def apply(name: str, x: Array, state: State) -> Array:
    if name == "scale":
        return (x - state["center"][0]) / state["scale"][0]
    if name != "poly":
        return _spline(x, state, natural=name == "ns")
    if "raw" in state:
        return x ** np.arange(1, state["raw"][0] + 1)[:, None]
    norms, columns = state["norms"], [np.zeros_like(x), np.ones_like(x)]
    for order, shift in enumerate(state["shifts"]):
        columns.append((x - shift) * columns[-1] - norms[order + 1] / norms[order] * columns[-2])
    return np.array(columns[2:]) / np.sqrt(norms[2:])[:, None]


def _standardisation(x: Array, cases: Array, center: float, scale: float) -> State:
    """TRUE asks for the mean or the spread, where the number 1 is itself."""
    if center is True:
        center = np.average(x, weights=cases)
    if isinstance(scale, bool):
        scale = np.sqrt(cases @ (x - center) ** 2 / (cases.sum() - 1)) if scale else 1
    return {"center": [float(center)], "scale": [float(scale)]}


def _size(value: Any) -> int:
    if np.ndim(value) or value != int(value) or not 1 <= value <= _MOST_COLUMNS:
        raise NotApplicable(f"its degree or df must be a whole number from 1 to {_MOST_COLUMNS}.")
    return int(value)


def _orthogonal_polynomials(x: Array, cases: Array, degree: int) -> State:
    if len(np.unique(x)) <= degree:
        raise NotApplicable("its degree must be less than the number of distinct values.")
    shifts, norms = [], [1.0, float(cases.sum())]
    before, current = np.zeros_like(x), np.ones_like(x)
    for _ in range(degree):
        shifts.append(float(cases @ (x * current**2) / norms[-1]))
        before, current = current, (x - shifts[-1]) * current - norms[-1] / norms[-2] * before
        norms.append(float(cases @ current**2))
    return {"shifts": shifts, "norms": norms}


def _spline(x: Array, state: State, natural: bool) -> Array:
    from scipy.interpolate import BSpline

    (low, high), degree = state["boundary"], int(state["degree"][0])
    knots = np.array([low] * (degree + 1) + state["knots"] + [high] * (degree + 1))
    mixture = np.eye(len(knots) - degree - 1)[:, 1:]
    if not natural:
        return BSpline(knots, mixture, degree)(x).T
    # The mixtures of B-splines with no curvature at either end; beyond the ends they run straight.
    curvature = BSpline(knots, mixture, degree)([low, high], nu=2)
    spline = _by_pieces(BSpline(knots, mixture @ np.linalg.qr(curvature.T, mode="complete")[0][:, 2:], degree))
    inside = np.clip(x, low, high)
    values = spline(inside)
    if (outside := x != inside).any():
        values[outside] += spline(inside[outside], nu=1) * (x - inside)[outside, None]
    return values.T


def _by_pieces(spline: Any) -> Any:
    """The same curves as a polynomial between each two knots, which is twice as quick to evaluate."""
    from scipy.interpolate import PPoly

    knots, powers = np.unique(spline.t), range(spline.k, -1, -1)
    return PPoly(np.array([spline(knots[:-1], nu=power) / math.factorial(power) for power in powers]), knots)
