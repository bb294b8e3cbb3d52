"""How far groups differ in one variable: standardised differences, and the tests that a Table 1 may show."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from reportgen.data.sample import Array
from reportgen.data.tally import Tally
from reportgen.errors import NotApplicable
from reportgen.model.inference import Test
from reportgen.steps.shared import contingency, fisher


def difference_in_means(groups: Sequence[Tally]) -> float:
    """The largest standardised difference between two of the groups."""

    def between(first: Tally, second: Tally) -> float:
        spread = math.sqrt((first.sd**2 + second.sd**2) / 2)
        return abs(first.mean - second.mean) / spread if spread else math.nan

    return _largest([between(*pair) for pair in combinations(groups, 2)])


def difference_in_shares(counts: Array) -> float:
    """The same for a category, given a row of counts for each group: Yang and Dalton's (2012) Mahalanobis distance."""

    def between(first: Array, second: Array) -> float:
        if not ((first > 0) & (second > 0)).any():
            return math.nan
        first, second = first / first.sum(), second / second.sum()
        covariance = (np.diag(first + second) - np.outer(first, first) - np.outer(second, second)) / 2
        gap = second - first
        return math.sqrt(gap @ np.linalg.pinv(covariance, 1e-12, hermitian=True) @ gap)

    return _largest([between(*pair) for pair in combinations(counts, 2)])


def _largest(differences: list[float]) -> float:
    return float(np.max(differences)) if differences else math.nan


def welch(groups: Sequence[Tally]) -> float:
    """The p-value of Welch's (1951) test of equal means, which for two groups is his t test."""
    from statsmodels.stats.oneway import anova_generic

    means, variances, sizes = np.array([[each.mean, each.sd**2, each.trials.sum()] for each in groups]).T
    return float(anova_generic(means, variances, sizes).pvalue) if (variances > 0).all() else math.nan


def kruskal_wallis(groups: Sequence[Tally]) -> float:
    """The p-value of Kruskal and Wallis's (1952) test, with ties. It ranks counts, so no row need be repeated."""
    counts = np.concatenate([each.trials for each in groups])
    overall = Tally.of(np.concatenate([each.values for each in groups]), counts, counts)
    total = overall.trials.sum()
    ranks = np.cumsum(overall.trials) - (overall.trials - 1) / 2 - (total + 1) / 2  # about their mean
    if not (variance := ranks**2 @ overall.trials / (total - 1)):
        return math.nan
    sums = [ranks[np.searchsorted(overall.values, each.values)] @ each.trials for each in groups]
    statistic = sum(rank_sum**2 / each.trials.sum() for rank_sum, each in zip(sums, groups, strict=True)) / variance
    return Test.chi_square(statistic, len(groups) - 1).p_value


def association(counts: Array) -> float:
    """The p-value of Pearson's test or, where Cochran's (1954) rule forbids it, of Fisher's."""
    if min(counts.shape) < 2 or not counts.any(axis=0).all() or not counts.any(axis=1).all():
        return math.nan
    if contingency.meets_cochrans_rule(counts):
        return contingency.pearson(counts).p_value
    try:
        return fisher.exact_p(counts)
    except NotApplicable:
        return fisher.simulated_p(counts)
