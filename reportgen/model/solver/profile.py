"""The profile likelihood: how far it falls under constraints, and where it has fallen by a given amount.

Near its maximum the likelihood's curvature changes little. So all the searches go together with that one curvature,
at two matrix products a pass, and only those that stall are handed to the safeguarded solver.
"""

from collections.abc import Sequence

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.solver.likelihood import Likelihood, Point
from reportgen.model.solver.newton import FOR_VALUE, maximise
from reportgen.model.solver.peaks import highest

_MOST_PASSES = 40


def drops(likelihood: Likelihood, top: Point, constraints: Sequence[Array], regular: bool = True) -> Array:
    """For each matrix C, the rise in deviance when C @ weights is held at 0. `regular`: the top is finite."""
    if not regular:
        start = likelihood.start()
        return np.array([_drop(likelihood, top, rows, start - (rows @ start) @ rows) for rows in constraints])
    covariance = np.linalg.inv(top.curvature)
    moves = [np.linalg.solve(rows @ covariance @ rows.T, rows @ covariance) for rows in constraints]
    weights = np.array(
        [top.weights - (rows @ top.weights) @ move for rows, move in zip(constraints, moves, strict=True)]
    )
    starts, found, before = weights.copy(), np.full(len(constraints), np.nan), np.full(len(constraints), np.inf)
    active = np.arange(0 if likelihood.firth else len(constraints))
    for _ in range(_MOST_PASSES):
        if not len(active):
            break
        values, gradients = likelihood.at_each(weights[active])
        steps = gradients @ covariance
        steps -= [
            (constraints[index] @ step) @ moves[index] for index, step in zip(active.tolist(), steps, strict=True)
        ]
        gains, rises = np.einsum("ij,ij->i", gradients, steps), 2 * (top.value - values)
        done = gains < FOR_VALUE * np.maximum(rises / 10, 0.01)
        found[active[done]] = (rises - gains)[done]
        going = ~done & (gains < before[active] / 2)
        starts[active[going]] = weights[active[going]]
        weights[active] += steps
        before[active], active = gains, active[going]
    for index in np.flatnonzero(np.isnan(found)).tolist():
        found[index] = _drop(likelihood, top, constraints[index], starts[index])
    return np.maximum(found, 0)


def _drop(likelihood: Likelihood, top: Point, rows: Array, start: Array) -> float:
    return max(2 * (top.value - _at_zero(likelihood, rows, start).value), 0)


def _at_zero(likelihood: Likelihood, rows: Array, start: Array) -> Point:
    try:
        bottom = maximise(likelihood, start, rows, FOR_VALUE / 1000)
    except FitError:  # the start was too far out: begin again from no effects at all
        bottom = maximise(likelihood, np.zeros_like(start), rows, FOR_VALUE / 1000)
    return highest(likelihood, bottom, rows)


def upper_bounds(likelihood: Likelihood, top: Point, contrasts: Array, root: float) -> Array:
    """For each row c, the value of c @ weights above its estimate at which the deviance has risen by root²."""
    covariance = np.linalg.inv(top.curvature)
    errors = np.sqrt(np.einsum("ij,ij->i", contrasts @ covariance, contrasts))
    units = contrasts / errors[:, None]
    moves = units @ covariance  # each raises its contrast by one standard error, and keeps the rest near their best
    weights = top.weights + root * moves
    found, before = np.full(len(contrasts), np.nan), np.full(len(contrasts), np.inf)
    active = np.arange(0 if likelihood.firth else len(contrasts))
    for _ in range(_MOST_PASSES):
        if not len(active):
            break
        values, gradients = likelihood.at_each(weights[active])
        slopes = np.einsum("ij,ij->i", gradients, moves[active])
        steps = gradients @ covariance - slopes[:, None] * moves[active]
        gains = np.einsum("ij,ij->i", gradients, steps)
        roots = np.sqrt(np.maximum(2 * (top.value - values) - gains, 0))
        along = np.clip((roots - root) * roots / np.minimum(slopes, -1e-9), -root / 2, root)
        weights[active] += steps + along[:, None] * moves[active]
        misses = gains + (roots - root) ** 2
        done = (misses < 1e-7) & (slopes < 0)
        found[active[done]] = np.einsum("ij,ij->i", weights[active[done]], contrasts[active[done]])
        before[active], active = misses, active[~done & (misses < before[active] * 0.8)]
    for index in np.flatnonzero(np.isnan(found)):
        found[index] = _upper_bound(likelihood, top, units[index], moves[index], root) * errors[index]
    return found


def _upper_bound(likelihood: Likelihood, top: Point, unit: Array, move: Array, root: float) -> float:
    """Newton's method on the root of the deviance, kept inside a bracket. Distances are in standard errors."""
    inside, low, high, distance = top, 0.0, np.inf, root
    if likelihood.firth and (to_zero := float(-unit @ top.weights)) > root / 2:
        # With several peaks, 0 may fit well though nearer values do not. The interval then reaches past it.
        zero = _at_zero(likelihood, unit[None], top.weights + to_zero * move)
        if 2 * (top.value - zero.value) < root**2:
            inside, low, distance = zero, to_zero, max(root, 1.1 * to_zero)
    for _ in range(200):
        # Start from the last point known to be inside, along the ridge as it runs there.
        ridge = np.linalg.solve(inside.curvature + 1e-12 * np.eye(len(unit)), unit)
        try:
            point = maximise(likelihood, inside.weights + (distance - low) * ridge / (unit @ ridge), unit[None], 1e-12)
        except FitError:
            distance = (low + distance) / 2
            continue
        reached = np.sqrt(max(2 * (top.value - point.value), 0))
        if reached < root:
            inside, low = point, distance
        else:
            high = distance
        proposed = distance + (reached - root) * reached / min(point.gradient @ move, -1e-300)
        if abs(reached - root) < 1e-5 or high - low < 1e-9:
            if (higher := highest(likelihood, point, unit[None])) is point:
                return float(unit @ top.weights + np.clip(proposed, low, high))
            inside, low, high, proposed = higher, distance, np.inf, 1.1 * distance
        distance = proposed if low < proposed < min(high, 4 * distance) else min((low + high) / 2, 4 * distance)
    raise FitError("A profile-likelihood bound could not be found. Try `interval: wald`.")
