"""A complex survey's design, and the variance that it gives to a total.

The formulas are those of Lumley (2010), Complex Surveys: A Guide to Analysis Using R, chapters 2 and 3, for clusters
drawn within strata. The design is that of all the rows, so any subset of them is a subpopulation: a cluster that has
none of its cases still counts, with a total of 0.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.schema import Options


class SurveyOptions(Options):
    """How the rows were sampled. Inverse-probability weights need only `weights`."""

    weights: str
    """The column of sampling weights. Their scale does not matter."""
    strata: str | None = None
    """The column of strata."""
    cluster: str | None = None
    """The column of primary sampling units. Their labels may repeat from one stratum to the next."""
    fpc: str | None = None
    """A column with the number of units in each stratum's population, or the fraction of them that was sampled."""
    single_cluster: Literal["certainty", "adjust"] | None = None
    """For a stratum with one unit: `certainty` adds no variance for it, and `adjust` centres it on the overall mean."""

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.weights, self.strata, self.cluster, self.fpc) if name]

    @property
    def identifiers(self) -> list[str]:
        return [name for name in (self.strata, self.cluster) if name]


class Stratum(NamedTuple):
    units: int  # that were sampled
    fraction: float  # of the population's units


@dataclass(frozen=True)
class SurveyDesign:
    options: SurveyOptions
    strata: Mapping[float, Stratum]  # by the value, or the code, that a sample holds; 0 if there are no strata


class SampledRows:
    """Where some rows stand in a design."""

    def __init__(
        self, design: SurveyDesign, strata: NDArray[Any], clusters: NDArray[Any] | None, cases: NDArray[Any]
    ) -> None:
        values, self.stratum = np.unique(strata, return_inverse=True)
        self.sizes, fractions = np.array([design.strata[value] for value in values.tolist()], float).T
        self.factors = (1 - fractions) * self.sizes / np.maximum(self.sizes - 1, 1)
        if design.options.single_cluster == "certainty":
            self.factors[self.sizes == 1] = 0
        self.cluster: NDArray[Any] | None = None  # numbered from 0, across the strata
        self.units = round(cases.sum())
        if clusters is not None:
            labels = np.unique(clusters, return_inverse=True)[1]
            nested = self.stratum * (labels.max() + 1) + labels
            _, first, self.cluster = np.unique(nested, return_index=True, return_inverse=True)
            self._stratum_of_cluster, self.units = self.stratum[first], len(first)

    @classmethod
    def of_clusters(cls, clusters: NDArray[Any]) -> "SampledRows":
        """Clusters drawn at random, with no strata."""
        design = SurveyDesign(SurveyOptions(weights=""), {0: Stratum(len(np.unique(clusters)), 0)})
        return cls(design, np.zeros(len(clusters)), clusters, np.ones(len(clusters)))

    @property
    def df(self) -> int:
        """As R's `degf`: the units that these rows come from, less their strata."""
        return self.units - len(self.sizes)

    def covariance(self, sums: Callable[[Any], Any], products: Callable[[Any], Any]) -> NDArray[Any]:
        """Of some weighted totals.

        `sums` gives the totals within groups of rows, as a column for each group. `products` gives the sum over the
        cases of their weighted values' outer products, each times its row's multiplier.
        """
        if self.cluster is None:
            between_units = products(self.factors[self.stratum])
        else:
            by_cluster = sums(self.cluster)
            between_units = by_cluster * self.factors[self._stratum_of_cluster] @ by_cluster.T
        by_stratum = sums(self.stratum)
        centring = np.where(self.sizes > 1, self.factors / self.sizes, 0)
        return between_units - by_stratum * centring @ by_stratum.T
