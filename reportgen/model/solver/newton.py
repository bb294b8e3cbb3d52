"""The one safeguarded routine behind every fit, refit, profile and bootstrap.

It is Newton's method with step halving, as in Marschner (2011), "glm2: fitting generalized linear models with
convergence problems", The R Journal 3(2), 12–15.
"""

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.solver.basis import null_space
from reportgen.model.solver.likelihood import Likelihood, Point

EXACT = 1e-14  # squared distance from the maximum, in standard errors
FOR_VALUE = 1e-7  # enough when only the maximum's height is wanted
NOT_CONVERGED = (
    "The fit did not converge. Look for extreme values, or try fewer terms. A plain binary model can also take "
    "`method: firth`."
)
_MOST_STEPS = 500
_MOST_HALVINGS = 100


def maximise(likelihood: Likelihood, start: Array, held: Array | None = None, tolerance: float = EXACT) -> Point:
    """The maximum among the coordinates at which `held` @ coordinates is as it is at the start.

    Where the maximum is at infinity, the value still converges to its supremum.
    """
    free = None if held is None else null_space(held)
    point, last_gain = likelihood.at(start), np.inf
    for count in range(_MOST_STEPS):
        if not np.isfinite(point.value):
            break
        step = _newton_step(point, free)
        gain = float(point.gradient @ step)
        is_lost_in_rounding = last_gain <= gain < 1e-9
        if gain < tolerance or is_lost_in_rounding:
            return point._replace(coordinates=point.coordinates + step, value=point.value + gain / 2)
        if count > 100 and gain < 1e-3 and is_flat(point):  # rounding hides the way on, which leads to infinity
            return point
        last_gain = gain
        if not (higher := _climb(likelihood, point, step)):
            break
        point = higher
    raise FitError(NOT_CONVERGED)


def is_flat(point: Point) -> bool:
    """Whether the curvature is singular in double precision."""
    if point.curves_by(1e-13 * np.trace(point.curvature)):
        return False
    curvatures = np.linalg.eigvalsh(point.curvature)
    return bool(len(curvatures) and curvatures[0] <= 1e-14 * curvatures[-1])


def _climb(likelihood: Likelihood, point: Point, step: Array) -> Point | None:
    """The point a step away, with the step halved until the likelihood does not fall."""
    floor = point.value - 1e-13 * (abs(point.value) + 1)
    for _ in range(_MOST_HALVINGS):
        if (trial := likelihood.at(point.coordinates + step)).value >= floor:
            return trial
        step = step / 2
    return None


def _newton_step(point: Point, free: Array | None) -> Array:
    gradient, curvature = point.gradient, point.curvature
    if free is not None:
        gradient, curvature = gradient @ free, free.T @ curvature @ free
    ridge = 1e-15 * np.trace(curvature) + 1e-20  # the curvature vanishes along a direction of separation
    step = np.linalg.solve(curvature + ridge * np.eye(len(gradient)), gradient)
    return step if free is None else free @ step
