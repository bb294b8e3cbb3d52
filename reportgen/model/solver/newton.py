"""The one safeguarded routine behind every fit, refit, profile and bootstrap."""

from contextlib import suppress

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.solver.basis import null_space
from reportgen.model.solver.likelihood import Likelihood, Point

EXACT = 1e-14  # squared distance from the maximum, in standard errors
FOR_VALUE = 1e-7  # enough when only the maximum's height is wanted
NOT_CONVERGED = "The fit did not converge. Look for extreme values, or try fewer terms or `method: firth`."
_MOST_STEPS = 500
_START_ROWS = 40_000


def maximise(likelihood: Likelihood, start: Array, held: Array | None = None, tolerance: float = EXACT) -> Point:
    """Newton's method with step halving. `held` @ weights stays as it is at the start.

    Where the maximum is at infinity, the value still converges to its supremum.
    """
    free = None if held is None else null_space(held)
    point, before = likelihood.at(start), np.inf
    for count in range(_MOST_STEPS):
        if not np.isfinite(point.value):
            break
        step = _newton_step(point, free)
        gain = float(point.gradient @ step)
        if gain < tolerance or before <= gain < 1e-9:  # there, or as near as rounding allows
            return point._replace(weights=point.weights + step, value=point.value + gain / 2)
        if count > 100 and gain < 1e-3 and is_flat(point):  # rounding hides the way on, which leads to infinity
            return point
        before = gain
        floor = point.value - 1e-13 * (abs(point.value) + 1)
        for _ in range(100):
            if (trial := likelihood.at(point.weights + step)).value >= floor:
                point = trial
                break
            step = step / 2
        else:
            break
    raise FitError(NOT_CONVERGED)


def is_flat(point: Point) -> bool:
    sizes = np.linalg.eigvalsh(point.curvature)
    return bool(len(sizes) and sizes[0] < 1e-14 * sizes[-1])


def warm_start(likelihood: Likelihood) -> Array:
    """On many rows, the fit to a few of them saves half the passes. It is only a start: the answer is the same."""
    start, every = likelihood.start(), likelihood.vectors.size // max(_START_ROWS, 200 * likelihood.vectors.count)
    if every >= 8:
        with suppress(FitError):
            top = maximise(likelihood.of_rows(slice(None, None, every)), start, tolerance=1e-6)
            if np.linalg.eigvalsh(top.curvature)[0] * every > 1e-4:  # else the few rows leave something undecided
                return top.weights
    return start


def _newton_step(point: Point, free: Array | None) -> Array:
    gradient, curvature = point.gradient, point.curvature
    if free is not None:
        gradient, curvature = gradient @ free, free.T @ curvature @ free
    ridge = 1e-15 * np.trace(curvature) + 1e-20  # the curvature vanishes along a direction of separation
    step = np.linalg.solve(curvature + ridge * np.eye(len(gradient)), gradient)
    return step if free is None else free @ step
