"""What the results of ordinal and multinomial models share."""

from collections.abc import Callable
from functools import cached_property

from reportgen.model.subclasses.optimum import AtOptimum


class CategoricalResults(AtOptimum):
    """The log-likelihoods come from the optimiser: statsmodels' null models ignore frequencies and offsets."""

    _at_optimum: float
    _null: Callable[[], float]

    @property
    def llf(self) -> float:
        return self._at_optimum

    @cached_property
    def llnull(self) -> float:
        return self._null()

    @property
    def deviance(self) -> float:
        return max(-2 * self.llf, 0)

    @property
    def null_deviance(self) -> float:
        return -2 * self.llnull
