"""The profile likelihood: how far it falls under constraints, and where it has fallen by a given amount.

Near its maximum a concave likelihood's curvature changes little. So all the searches go together with that one
curvature (the chord method), at two matrix products a pass, and only those that stall go to the safeguarded solver.
Bounds are solved for as in Venzon and Moolgavkar (1988), "A method for computing profile-likelihood-based confidence
intervals", Applied Statistics 37, 87–94.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.solver.likelihood import Likelihood, Point
from reportgen.model.solver.newton import FOR_VALUE, maximise

_MOST_PASSES = 40
# A search stalls when a pass leaves more than this share of its error.
_STALLED_TEST, _STALLED_BOUND = 0.5, 0.8


class Restricted(NamedTuple):
    """A maximum under constraints."""

    rise: float  # in deviance
    coordinates: Array


def restricted_maxima(likelihood: Likelihood, optimum: Point, constraints: Sequence[Array]) -> list[Restricted]:
    """For each matrix C of orthonormal rows, the maximum at which C @ coordinates is 0."""
    covariance = np.linalg.inv(optimum.curvature)
    # Each move changes its constraints by one unit, and keeps the other coordinates near their best.
    ends = np.cumsum([len(rows) for rows in constraints])
    covariances = np.split(np.vstack(constraints) @ covariance, ends[:-1])
    moves = [np.linalg.solve(each @ rows.T, each) for rows, each in zip(constraints, covariances, strict=True)]
    pairs = zip(constraints, moves, strict=True)
    coordinates = np.array([optimum.coordinates - (rows @ optimum.coordinates) @ move for rows, move in pairs])
    starts, found = coordinates.copy(), np.full(len(constraints), np.nan)
    last_gains = np.full(len(constraints), np.inf)
    active = np.arange(len(constraints) if likelihood.has_one_peak(optimum) else 0)
    for _ in range(_MOST_PASSES):
        if not len(active):
            break
        values, gradients = likelihood.at_each(coordinates[active])
        steps = gradients @ covariance
        for step, index in zip(steps, active.tolist(), strict=True):
            step -= (constraints[index] @ step) @ moves[index]
        gains, rises = np.einsum("ij,ij->i", gradients, steps), 2 * (optimum.value - values)
        is_done = np.isfinite(rises) & (
            _error_left(gains, last_gains[active], rises) < FOR_VALUE * np.maximum(rises / 10, 0.01)
        )
        found[active[is_done]] = (rises - gains)[is_done]
        is_improving = ~is_done & np.isfinite(rises) & (gains < last_gains[active] * _STALLED_TEST)
        starts[active[is_improving]] = coordinates[active[is_improving]]
        coordinates[active] += steps
        last_gains[active] = gains
        active = active[is_improving]
    for index in np.flatnonzero(np.isnan(found)).tolist():
        point = constrained_maximum(likelihood, constraints[index], starts[index])
        found[index], coordinates[index] = 2 * (optimum.value - point.value), point.coordinates
    return list(map(Restricted, np.maximum(found, 0).tolist(), coordinates))


def constrained_maximum(likelihood: Likelihood, constraints: Array, start: Array | None = None) -> Point:
    """The maximum at which `constraints` @ coordinates is 0. A start that is given must already meet them."""
    no_effects = likelihood.start()
    no_effects = no_effects - (constraints @ no_effects) @ constraints
    *first_tries, last_try = ([] if start is None else [start]) + [no_effects, np.zeros_like(no_effects)]
    for coordinates in first_tries:
        try:
            return likelihood.highest(maximise(likelihood, coordinates, constraints, FOR_VALUE / 1000), constraints)
        except FitError:  # that start was too far out
            continue
    return likelihood.highest(maximise(likelihood, last_try, constraints, FOR_VALUE / 1000), constraints)


def upper_bounds(
    likelihood: Likelihood, optimum: Point, contrasts: Array, critical: float, at_zero: Sequence[Restricted] = ()
) -> Array:
    """For each row c, the value of c @ coordinates above its estimate at which the deviance has risen by critical².

    `at_zero` has the maximum with each row's value held at 0, if those are known already.
    """
    covariance = np.linalg.inv(optimum.curvature)
    covariances = contrasts @ covariance
    std_errors = np.sqrt(np.einsum("ij,ij->i", covariances, contrasts))
    standardised = contrasts / std_errors[:, None]
    moves = covariances / std_errors[:, None]  # each raises its contrast by a standard error, the rest following
    coordinates = optimum.coordinates + critical * moves
    found, last_errors = np.full(len(contrasts), np.nan), np.full(len(contrasts), np.inf)
    active = np.arange(len(contrasts) if likelihood.has_one_peak(optimum) else 0)
    for _ in range(_MOST_PASSES):
        if not len(active):
            break
        values, gradients = likelihood.at_each(coordinates[active])
        slopes = np.einsum("ij,ij->i", gradients, moves[active])
        to_ridge = gradients @ covariance - slopes[:, None] * moves[active]
        gains = np.einsum("ij,ij->i", gradients, to_ridge)
        reached = np.sqrt(np.maximum(2 * (optimum.value - values) - gains, 0))
        along_ridge = np.clip((reached - critical) * reached / np.minimum(slopes, -1e-9), -critical / 2, critical)
        coordinates[active] += to_ridge + along_ridge[:, None] * moves[active]
        errors = gains + (reached - critical) ** 2
        is_done = (_error_left(errors, last_errors[active], critical**2) < FOR_VALUE) & (slopes < 0)
        found[active[is_done]] = np.einsum("ij,ij->i", coordinates[active[is_done]], contrasts[active[is_done]])
        is_improving = ~is_done & (errors < last_errors[active] * _STALLED_BOUND)
        last_errors[active] = errors
        active = active[is_improving]
    for index in np.flatnonzero(np.isnan(found)).tolist():
        zero = at_zero[index] if at_zero else None
        bound = _upper_bound(likelihood, optimum, standardised[index], moves[index], critical, zero)
        found[index] = bound * std_errors[index]
    return found


def _error_left(corrections: Array, last_corrections: Array, whole_move: Array | float) -> Array:
    """The error that remains after a correction. It is smaller than that by the rate at which the search converges.

    Corrections and the move from the optimum are squared distances, in standard errors.
    """
    before = np.maximum(np.minimum(last_corrections, whole_move), 1e-300)
    with np.errstate(invalid="ignore", over="ignore"):
        return corrections * np.clip(np.sqrt(np.abs(corrections) / before), 1e-3, 1)


def _upper_bound(
    likelihood: Likelihood, optimum: Point, contrast: Array, move: Array, critical: float, zero: Restricted | None
) -> float:
    """Newton's method on the root of the deviance, kept inside a bracket. Distances are in standard errors."""
    held, estimate = contrast[None], float(contrast @ optimum.coordinates)
    inside, low, high, distance = optimum, 0.0, np.inf, critical
    if not likelihood.concave and -estimate > critical / 2:
        # With several peaks, 0 may fit well though nearer values do not. The interval then reaches past it.
        zero = zero or restricted_maxima(likelihood, optimum, [held / np.linalg.norm(held)])[0]
        if zero.rise < critical**2:
            inside, low, distance = likelihood.at(zero.coordinates), -estimate, max(critical, -1.1 * estimate)
    for _ in range(200):
        # Start from the last point known to be inside, along the ridge as it runs there.
        ridge = np.linalg.solve(inside.curvature + 1e-12 * np.eye(len(contrast)), contrast)
        start = inside.coordinates + (distance - low) * ridge / (contrast @ ridge)
        try:
            point = maximise(likelihood, start, held, 1e-12)
        except FitError:
            distance = (low + distance) / 2
            continue
        reached = np.sqrt(max(2 * (optimum.value - point.value), 0))
        if reached < critical:
            inside, low = point, distance
        else:
            high = distance
        proposed = distance + (reached - critical) * reached / min(point.gradient @ move, -1e-300)
        if abs(reached - critical) < 1e-5 or high - low < 1e-9:
            if (higher := likelihood.highest(point, held)) is point:
                return estimate + float(np.clip(proposed, low, high))
            inside, low, high, proposed = higher, distance, np.inf, 1.1 * distance
        distance = proposed if low < proposed < min(high, 4 * distance) else min((low + high) / 2, 4 * distance)
    raise FitError("A profile-likelihood bound could not be found. Try `interval: wald`.")
