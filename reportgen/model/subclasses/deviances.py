"""What the results of every model with a likelihood share."""

from collections.abc import Callable
from functools import cached_property

from scipy.special import gammaln, xlogy

from reportgen.data.sample import Array
from reportgen.model.subclasses.optimum import AtOptimum


class WithDeviances(AtOptimum):
    """The log-likelihoods come from the optimiser.

    statsmodels' own are wrong where a probability rounds to 1, and its null models ignore frequencies and offsets.
    """

    params: Array
    _of_cases: float  # this and the next are without binomial coefficients
    _null_of_cases: Callable[[], float]
    _groups: tuple[Array, Array] | None = None  # events and trials, where an observation is a group of cases

    @property
    def llf(self) -> float:
        return self._of_cases + self._binomial_coefficients

    @cached_property
    def llnull(self) -> float:
        return self._null_of_cases() + self._binomial_coefficients

    @property
    def aic(self) -> float:
        return 2 * self.params.size - 2 * self.llf

    @property
    def deviance(self) -> float:
        return max(2 * (self._saturated_of_cases - self._of_cases), 0)

    @property
    def null_deviance(self) -> float:
        return max(2 * (self._saturated_of_cases + self._binomial_coefficients - self.llnull), 0)

    @cached_property
    def _binomial_coefficients(self) -> float:
        if self._groups is None:
            return 0
        events, trials = self._groups
        return float((gammaln(trials + 1) - gammaln(events + 1) - gammaln(trials - events + 1)).sum())

    @cached_property
    def _saturated_of_cases(self) -> float:
        if self._groups is None:
            return 0
        events, trials = self._groups
        others = trials - events
        return float((xlogy(events, events / trials) + xlogy(others, others / trials)).sum())
