"""The exact conditional likelihood of matched sets: Breslow and Day (1980), Analysis of Case-Control Studies, ch. 7.

Give each set any intercept, and let its members have the event independently. The conditional likelihood is then the
chance of what happened, over the chance of that number of events, and the intercept cancels. The number of events has
a Poisson-binomial distribution, which is a discrete Fourier transform of its characteristic function: Hong (2013),
Computational Statistics & Data Analysis 59, 41–51. No set needs more than about 25 frequencies, so the work grows
with the rows alone, where the usual recursion's grows with the rows times the events and overflows in large sets.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from reportgen.data.sample import Array
from reportgen.errors import FitError
from reportgen.model.families.clustered import Clusters
from reportgen.model.solver.blocks import over_blocks, sum_blocks
from reportgen.model.solver.likelihood import Likelihood, Point
from reportgen.model.solver.newton import maximise

_NEGLIGIBLE = 37.0  # exp(−37) is lost beside 1 in double precision
_BLOCK_WIDTH = 32
_START_ROWS = 30_000


class Moments(NamedTuple):
    """Of the events, given each set's number of them."""

    log_likelihood: float
    expected: Array  # in each row
    curvature: Array | None


@dataclass(frozen=True)
class ConditionalLikelihood(Likelihood):
    sets: Clusters  # each has an event and a non-event

    @property
    def size(self) -> int:
        return len(self.sets.vectors)

    def start(self) -> Array:
        return np.zeros(self.size)

    def warm_start(self) -> Array:
        """On many sets, the fit to the first of them saves half the passes."""
        if len(self.sets.events) > 6 * _START_ROWS:
            with suppress(FitError):
                few = ConditionalLikelihood(self.sets.starting_in(slice(0, _START_ROWS)))
                optimum = maximise(few, self.start(), tolerance=1e-6)
                if optimum.curves_by(1e-2 * _START_ROWS / len(self.sets.events)):
                    return optimum.coordinates  # otherwise the few leave something undecided
        return self.start()

    def at(self, coordinates: Array) -> Point:
        def block(rows: slice) -> tuple[float, Array, Array | None]:
            sets = self.sets.starting_in(rows)
            moments = conditional_moments(sets, coordinates, curvature=True)
            return moments.log_likelihood, sets.vectors @ (sets.events - moments.expected), moments.curvature

        return Point(coordinates, *sum_blocks(block, len(self.sets.events), _BLOCK_WIDTH))

    def at_each(self, coordinates: Array) -> tuple[Array, Array]:
        def block(rows: slice) -> tuple[Array, Array]:
            sets = self.sets.starting_in(rows)
            each = [conditional_moments(sets, row) for row in coordinates]
            residuals = np.array([sets.events - moments.expected for moments in each])
            return np.array([moments.log_likelihood for moments in each]), residuals @ sets.vectors.T

        values, gradients = sum_blocks(block, len(self.sets.events), _BLOCK_WIDTH)
        return values, gradients

    def expected(self, coordinates: Array) -> Array:
        """The events expected in each row of the sets."""

        def block(rows: slice) -> Array:
            return conditional_moments(self.sets.starting_in(rows), coordinates).expected

        return np.concatenate(list(over_blocks(block, len(self.sets.events), _BLOCK_WIDTH)))


def conditional_moments(sets: Clusters, coordinates: Array, curvature: bool = False) -> Moments:
    eta = _with_intercepts(sets, sets.eta(coordinates))
    risk, complement, trials = expit(eta), expit(-eta), sets.trials
    events = sets.sums(sets.events)
    # Each sum over the frequencies is the chance of the set's number of events, times a moment given that number.
    chance, first, second = np.zeros(len(sets)), np.zeros(len(eta)), np.zeros(len(eta))
    terms = []
    for angle, multiplier in _frequencies(sets, sets.sums(trials * risk * complement)):
        turned = risk * sets.for_rows(np.exp(1j * angle))
        factors = complement + turned
        characteristic = np.multiply.reduceat(factors if trials.max(initial=1) == 1 else factors**trials, sets.starts)
        term = multiplier * characteristic * np.exp(-1j * angle * events)
        turned_risk = turned / factors
        weighted = sets.for_rows(term) * turned_risk
        chance += term.real
        first += weighted.real
        if curvature:
            second += (weighted * (1 - turned_risk)).real
            means = trials * turned_risk
            terms.append((term, sets.vector_sums(means.real) + 1j * sets.vector_sums(means.imag)))
    log_likelihood = sets.events @ eta - trials @ np.logaddexp(0, eta) - np.log(chance).sum()
    per_chance = trials / sets.for_rows(chance)
    expected = first * per_chance
    if not curvature:
        return Moments(log_likelihood, expected, None)
    # The variance of each set's sum of its events' vectors, by the law of total variance over the frequencies.
    covariance, mean = (sets.vectors * (second * per_chance)) @ sets.vectors.T, sets.vector_sums(expected)
    for term, turned_mean in terms:
        deviation = turned_mean - mean
        covariance += ((deviation * (term / chance)) @ deviation.T).real
    return Moments(log_likelihood, expected, covariance)


def _with_intercepts(sets: Clusters, eta: Array) -> Array:
    """Intercepts at which each set expects about as many events as it has, so that their chance cannot underflow."""
    events, members = sets.sums(sets.events), sets.sums(sets.trials)
    level = logit(events / members)
    low, high = level - np.maximum.reduceat(eta, sets.starts), level - np.minimum.reduceat(eta, sets.starts)
    intercepts = level - sets.sums(sets.trials * eta) / members
    for _ in range(200):
        shifted = eta + sets.for_rows(intercepts)
        risk = expit(shifted)
        excess = sets.sums(sets.trials * risk) - events
        if not (is_far := np.abs(excess) > 0.5).any():
            break
        low, high = np.where(excess < 0, intercepts, low), np.where(excess > 0, intercepts, high)
        newton = intercepts - excess / (sets.sums(sets.trials * risk * (1 - risk)) + 1e-12)
        proposed = np.where((low < newton) & (newton < high), newton, (low + high) / 2)
        intercepts = np.where(is_far, proposed, intercepts)
    return shifted


def _frequencies(sets: Clusters, variance: Array) -> Iterator[tuple[Array, Array]]:
    """Each set's angles, and their multipliers in the inverse transform. `variance` is that of its number of events.

    A transform of some length confuses numbers of events that differ by that length. So it must reach past the set's
    ends, or as far as Bernstein's inequality leaves any chance. It is odd, so that all angles but 0 come in pairs.
    """
    events = sets.sums(sets.events)
    to_the_ends = np.maximum(events, sets.sums(sets.trials) - events) + 1
    to_the_tails = _NEGLIGIBLE / 3 + np.sqrt(_NEGLIGIBLE**2 / 9 + 2 * _NEGLIGIBLE * variance) + 2
    length = np.minimum(to_the_ends, to_the_tails) // 2 * 2 + 1
    yield np.zeros(len(sets)), 1 / length
    for index in range(1, int(length.max(initial=0)) // 2 + 1):
        angle = 2 * np.pi * index / length
        # The characteristic function is at most exp(−variance × (1 − cos angle)).
        matters = (2 * index < length) & (variance * (1 - np.cos(angle)) < _NEGLIGIBLE)
        if not matters.any():
            return
        yield np.where(matters, angle, 0), np.where(matters, 2 / length, 0)
