"""The link between a linear predictor and the risk averaged over a normal random intercept."""

from collections.abc import Callable
from typing import Any

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.families.links import Link

_LARGEST_SD = 100
_REACH = 7  # standard deviations
_LONGEST_STEP = 0.6  # both in standard deviations and on the scale of the link


class AveragedLink(Link):
    """Its probability is that of a member of a new cluster: Zeger, Liang and Albert (1988), Biometrics 44, 1049–1060.

    The average is by the trapezoidal rule, which for so smooth a function is accurate whatever the sd.
    """

    def __init__(self, within: Link, sd: float) -> None:
        if not 0 <= sd <= _LARGEST_SD:
            raise ValueError("No fit gives such a standard deviation.")
        super().__init__(within.forward_name, within.mirrored_name)
        self.within, self.sd, self.bounds = within, sd, within.bounds
        steps = int(np.ceil(_REACH * max(sd, 1) / _LONGEST_STEP))
        self._z = np.linspace(-_REACH, _REACH, 2 * steps + 1) if sd else np.zeros(1)
        self._weights = np.exp(-(self._z**2) / 2) / np.exp(-(self._z**2) / 2).sum()

    def __call__(self, probability: Any) -> Array:
        """By bisection, as the average lies between the risks of the extreme clusters."""
        low, high = self.within(probability) - _REACH * self.sd, self.within(probability) + _REACH * self.sd
        for _ in range(50):
            is_below = self.probability(middle := (low + high) / 2) < probability
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return (low + high) / 2

    def probability(self, eta: Any) -> Array:
        return np.minimum(self._average(self.within.probability, eta, self._weights), 1)

    def complement(self, eta: Array) -> Array:
        return np.minimum(self._average(self.within.complement, eta, self._weights), 1)

    def density(self, eta: Array) -> Array:
        return self._average(self.within.density, eta, self._weights)

    def sd_column(self, eta: Array) -> Array:
        """For the delta method: the change in eta that moves the risk as much as a unit's change in the sd does."""
        return self._average(self.within.density, eta, self._weights * self._z) / self.density(eta)

    def _average(self, function: Callable[[Any], Array], eta: Any, weights: Array) -> Any:
        return sum(weight * function(eta + self.sd * z) for z, weight in zip(self._z, weights, strict=True))
