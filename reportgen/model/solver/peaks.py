"""Firth's penalty can give the likelihood several peaks, where single cases have great leverage."""

from contextlib import suppress

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.solver.basis import null_space
from reportgen.model.solver.likelihood import Likelihood, Point
from reportgen.model.solver.newton import is_flat, maximise

_DISTANCES = (1.5, 3, 5) * 8  # of the other starts, in standard errors
_DEEPEST = 30  # further below the peak, rounding swamps the penalty and a climb crawls
_ROUGH = 1e-3  # a climb's tolerance. Its height may be half this too high, so a new peak must win by more
_LEVER = 0.4  # simulated data with no such leverage had one peak
_MOST_WORK = 500_000  # rows × coefficients²


def highest(likelihood: Likelihood, peak: Point, held: Array | None = None) -> Point:
    """`peak` itself, unless a climb from another start ends higher. `held` @ weights stays as it is."""
    size = likelihood.vectors.count
    if not likelihood.firth or likelihood.vectors.size * size**2 > _MOST_WORK:
        return peak
    if is_flat(peak) or not _has_levers(likelihood, peak):
        return peak
    free = np.eye(size) if held is None else null_space(held)
    spread = free @ np.linalg.inv(np.linalg.cholesky(free.T @ peak.curvature @ free)).T
    best, random = peak, np.random.default_rng(0)
    for distance in _DISTANCES:
        move = distance * spread @ random.normal(size=free.shape[1])
        while move.any() and not likelihood.at(peak.weights + move).value > peak.value - _DEEPEST:
            move /= 2
        with suppress(FitError):
            if (other := maximise(likelihood, peak.weights + move, held, _ROUGH)).value > best.value + _ROUGH:
                best = maximise(likelihood, other.weights, held)
    return best


def _has_levers(likelihood: Likelihood, peak: Point) -> bool:
    """A case with a leverage of 1 has a coefficient to itself, and pulls on no other."""
    variances = likelihood.quadratic(np.linalg.inv(likelihood.information(peak.weights)))
    leverage = variances * likelihood.link.information(likelihood.eta(peak.weights))
    return bool(((leverage > _LEVER) & (leverage < 1 - 1e-6)).any())
