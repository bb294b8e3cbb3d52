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

if TYPE_CHECKING:
    from reportgen.model.estimators.maximised import MaximisedFit


class Variance(ABC):
    """It is made from a fit, and raises NotApplicable if it is not valid for that one."""

    capabilities: ClassVar[frozenset[Capability]] = frozenset()
    tests_by_deviance: ClassVar[bool] = False  # and not by Wald's statistic

    covariance: Array  # of the limiting model's coordinates
    df: int | None = None  # for t and F, in place of the normal and χ²
    dispersion: float = 1
    units: Array | None = None  # each row's independent unit, numbered from 0, where that is not the single case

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
        return np.zeros(len(contrasts), bool)

    def findings(self) -> list[Finding]:
        return []
