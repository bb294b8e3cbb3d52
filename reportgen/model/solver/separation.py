"""Find the rows that some combination of predictors classifies perfectly, so that no finite estimate exists.

The linear programme is that of Konis (2007), Linear programming algorithms for detecting separated data in binary
logistic regression models, DPhil thesis, University of Oxford.
"""

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.solver.basis import split_space
from reportgen.model.solver.likelihood import Point
from reportgen.model.solver.vectors import Vectors

ALL_BUT_CERTAIN = 1e-4  # a row whose other outcomes have less chance than this may be separated


def may_be_separated(optimum: Point) -> bool:
    """Along a direction of separation, the curvature is at most the solver's last gain. So most fits end here."""
    return not optimum.curves_by(1e-7)


def separated_rows(basis: Vectors, optimum: Point, signs: Array, suspects: Array) -> Array | None:
    """A mask of them, or None when the maximum is finite.

    `signs` is 1 for a row of events alone, −1 for one of non-events, and otherwise 0. `suspects` marks the rows that
    the fit has all but classified, and is overwritten.
    """
    free = _free_directions(basis, optimum, signs, suspects)
    if not free.size or not suspects.any():
        return None
    vectors = basis[suspects]
    margins = (free.T @ vectors * signs[suspects] / np.maximum(np.linalg.norm(vectors, axis=0), 1e-300)).T
    margins[np.abs(margins) < 1e-9] = 0
    movable = margins.any(axis=1)
    direction = optimum.coordinates @ free
    if (margins[movable] @ direction > 1e-9 * np.linalg.norm(direction)).all():
        suspects[suspects] = movable  # the fit's own direction is proof enough
    else:
        suspects[suspects] = _separable(margins)
    return suspects if suspects.any() else None


def _free_directions(basis: Vectors, optimum: Point, signs: Array, suspects: Array) -> Array:
    """The directions that move only the suspects, which this may add to.

    A row just inside a spline's knot moves too little for the solver to push it to 0 or 1. It shows as most of the
    movement along a direction that is nearly free.
    """
    for _ in range(8):
        others = basis.of_rows(~suspects)
        free, nearly = split_space(others, 1e-12)[1], split_space(others, 1e-6)[1]
        moves = others.on_columns(nearly @ (optimum.coordinates @ nearly)) @ others.columns(slice(None))
        lagging = moves * signs[~suspects] > np.linalg.norm(moves) / 4
        if free.size == nearly.size or not lagging.any():
            break
        suspects[~suspects] = lagging
    return free


def _separable(margins: Array) -> Array:
    """The linear programme: make as many margins positive as can be, with none negative."""
    from scipy import optimize, sparse

    lengths = np.maximum(np.linalg.norm(margins, axis=1, keepdims=True), 1e-300)
    distinct, row_of = np.unique((margins / lengths).round(12), axis=0, return_inverse=True)
    size, width = distinct.shape
    for limits in (-1e7, 1e7), (None, None):  # limits keep rounding from passing for a margin, but can stall the solver
        solution = optimize.linprog(
            np.append(np.zeros(width), -np.ones(size)),
            A_ub=sparse.hstack([sparse.csr_array(-distinct), sparse.identity(size)]),
            b_ub=np.zeros(size),
            bounds=[limits] * width + [(0, 1)] * size,
        )
        if solution.success:
            return solution.x[width:][row_of] > 0.01
    raise FitError(
        "The fit is close to separation, and the check for it failed. Merge sparse levels, or use fewer terms."
    )
