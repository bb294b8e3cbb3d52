"""Rubin's rules: Rubin (1987), Multiple Imputation for Nonresponse in Surveys, chapter 3."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.inference import Test


@dataclass(frozen=True)
class Pool:
    """Variances are kept as roots, whose products keep their digits where columns are nearly aliased."""

    estimates: Array  # a row for each imputation
    within_root: Array  # of the mean of their covariances
    complete_df: float  # what each would have with no gaps

    @cached_property
    def mean(self) -> Array:
        return self.estimates.mean(axis=0)

    @cached_property
    def between_root(self) -> Array:
        """Of the variance between the imputations, inflated for their finite number."""
        count = len(self.estimates)
        return (self.estimates - self.mean).T * math.sqrt((1 + 1 / count) / (count - 1))

    @cached_property
    def root(self) -> Array:
        return np.hstack([self.within_root, self.between_root])

    def missing_share(self, contrasts: Array) -> Array:
        """The share of each contrast's variance that is due to the gaps."""
        between, total = (((contrasts @ root) ** 2).sum(axis=1) for root in (self.between_root, self.root))
        return between / total

    def df(self, contrasts: Array) -> Array:
        return self._barnard_rubin(share := self.missing_share(contrasts), (len(self.estimates) - 1) / share**2)

    def missing_information(self, contrasts: Array) -> Array:
        share = self.missing_share(contrasts)
        return share + (1 - share) * 2 / (self.df(contrasts) + 3)

    def test(self, constraints: Array) -> Test:
        """The statistic D1 of Li, Raghunathan and Rubin (1991), JASA 86, 1065–1073. For one row it is t²."""
        size, count = len(constraints), len(self.estimates)
        directions, lengths, _ = np.linalg.svd(constraints @ self.within_root, full_matrices=False)
        if len(lengths) < size or lengths[-1] <= lengths[0] * 1e-6:  # fewer clusters than constraints
            return Test(df=size)
        standardised = (directions / lengths).T @ constraints
        increase = ((standardised @ self.between_root) ** 2).sum() / size
        statistic = ((standardised @ self.mean) ** 2).sum() / (size * (1 + increase))
        draws = size * (count - 1)
        if size > 1 and draws > 4:
            large_sample = 4 + (draws - 4) * (1 + (1 - 2 / draws) / increase) ** 2
        else:
            large_sample = draws * (1 + 1 / size) * (1 + 1 / increase) ** 2 / 2
        df = float(self._barnard_rubin(increase / (1 + increase), large_sample))
        return Test.f(statistic, size, df)

    def _barnard_rubin(self, missing_share: Array, large_sample: Array) -> Array:
        """Degrees of freedom that never pass those of complete data: Barnard and Rubin (1999), Biometrika 86, 948."""
        observed = (self.complete_df + 1) / (self.complete_df + 3) * self.complete_df * (1 - missing_share)
        return 1 / (1 / large_sample + 1 / observed)
