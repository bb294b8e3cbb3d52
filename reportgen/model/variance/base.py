"""What every kind of standard error gives."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.capabilities import Capability
from reportgen.model.findings import Finding
from reportgen.model.inference import Test
from reportgen.model.info import ModelInfo
from reportgen.model.method import MethodNotes
from reportgen.model.solver.estimate import Estimate

if TYPE_CHECKING:
    from reportgen.model.estimators.maximised import MaximisedFit

_MOST_WITHIN_ONE = 0.1  # the share of a variance that may lie within single clusters


class Variance(ABC):
    """It is made from a fit, and raises NotApplicable if it is not valid for that one."""

    capabilities: ClassVar[frozenset[Capability]] = frozenset()
    forbids: ClassVar[frozenset[Capability]] = frozenset()  # of those that an estimator claims
    tests_by_deviance: ClassVar[bool] = False  # and not by Wald's statistic

    covariance: Array  # of the limiting model's coordinates
    df: int | None = None  # for t and F, in place of the normal and χ²
    dispersion: float = 1
    units: Array | None = None  # each row's independent unit, numbered from 0, where that is not the single case
    _within_one: Array | None = None

    @abstractmethod
    def __init__(self, fit: "MaximisedFit") -> None: ...

    @classmethod
    @abstractmethod
    def notes(cls, info: ModelInfo) -> MethodNotes: ...

    def test(self, statistic: float, df: int) -> Test:
        """Refer a statistic on the scale of χ² to its distribution."""
        if self.df is None or not df:
            return Test.chi_square(statistic, df)
        return Test.f(max(statistic, 0) / df, df, self.df)

    def cannot_measure(self, contrasts: Array) -> Array:
        """Whether each row's combination of the coordinates has no valid standard error of this kind."""
        if self._within_one is None:
            return np.zeros(len(contrasts), bool)
        variances = np.einsum("ij,ij->i", contrasts @ self._model_covariance, contrasts)
        return ((contrasts @ self._within_one) ** 2).sum(axis=1) > _MOST_WITHIN_ONE * variances

    def mark_single_clusters(self, estimate: Estimate, clusters: Array) -> None:
        """The spread between clusters cannot measure what one alone determines, so that gets no interval.

        Bands and predictions rest on the model's own variance for that part.
        """
        if not (bread := estimate.inverse_information).size:
            return
        clusters = estimate.clusters_in_limit(clusters)
        directions = estimate.likelihood.within_one_cluster(estimate.optimum.coordinates, bread, clusters)
        self._within_one, self._model_covariance = directions, bread
        self.covariance = self.covariance + directions @ directions.T

    def findings(self) -> list[Finding]:
        return []
