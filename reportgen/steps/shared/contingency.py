"""Tests on tables of counts, from statsmodels. Each raises NotApplicable where it is not valid.

A table has a row for each level and a column for each outcome, and a stack of them has one for each stratum. The
p-values are computed afresh, as statsmodels' are 1 − cdf, and so 0 below 10⁻¹⁶.
"""

import math

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import NotApplicable
from reportgen.model.inference import Test


def expected_counts(tables: Array) -> Array:
    totals = tables.sum(axis=(-2, -1), keepdims=True)
    return tables.sum(axis=-1, keepdims=True) * tables.sum(axis=-2, keepdims=True) / totals


def meets_cochrans_rule(tables: Array) -> bool:
    return _are_large_enough(expected_counts(tables))


def _are_large_enough(expected: Array) -> bool:
    """Cochran (1954): no expected count is below 1, and at most a fifth are below 5."""
    return bool(expected.min() >= 1 and (expected < 5).mean() <= 0.2)


def pearson(table: Array) -> Test:
    if not meets_cochrans_rule(table):
        raise NotApplicable("An expected count is below 1, or over a fifth are below 5. Use Fisher's test.")
    return _pearson(table)


def _pearson(table: Array) -> Test:
    from statsmodels.stats.contingency_tables import Table

    found = Table(table, shift_zeros=False).test_nominal_association()  # by default, it turns each 0 into 0.5
    return Test.chi_square(found.statistic, int(found.df))


def trend(table: Array, scores: Array) -> Test:
    """Cochran and Armitage's test for two outcomes, and the linear-by-linear test for more."""
    from statsmodels.stats.contingency_tables import Table

    total, sizes = table.sum(), table.sum(axis=1)
    # It rests on one sum over all the rows, so it needs far less than Pearson's test does.
    if total - table.sum(axis=0).max() < 10 or not meets_cochrans_rule(_halves(table)):
        raise NotApplicable("There are too few of one outcome, or in all but one level, for its χ² approximation.")
    statistic = Table(table, shift_zeros=False).test_ordinal_association(scores - scores @ sizes / total).zscore ** 2
    return Test.chi_square(statistic * total / (total - 1) if table.shape[1] == 2 else statistic, 1)


def _halves(table: Array) -> Array:
    """The table as two rows and two columns, each cut as evenly as its order allows."""
    for axis in 0, 1:
        below = np.cumsum(table.sum(axis=1 - axis))
        table = np.add.reduceat(table, [0, np.abs(below[:-1] - below[-1] / 2).argmin() + 1], axis=axis)
    return table


def informative(tables: Array) -> Array:
    """Which strata have more than one level and more than one outcome. The others tell nothing of an association."""
    return (np.count_nonzero(tables.sum(axis=1), axis=1) > 1) & (np.count_nonzero(tables.sum(axis=2), axis=1) > 1)


def mantel_haenszel(tables: Array) -> Test:
    """For informative strata. Past 2 × 2 it is Landis, Heyman and Koch's (1978) test of general association."""
    from statsmodels.stats.contingency_tables import StratifiedTable

    expected = expected_counts(tables).sum(axis=0)
    if tables.shape[1:] != (2, 2):
        if not _are_large_enough(expected):
            raise NotApplicable("Summed over the strata, an expected count is below 1, or over a fifth are below 5.")
        return _general_association(tables, expected)
    first_row, columns = tables[:, 0].sum(axis=1), tables.sum(axis=1)
    least, most = np.maximum(first_row - columns[:, 1], 0).sum(), np.minimum(first_row, columns[:, 0]).sum()
    if min(expected[0, 0] - least, most - expected[0, 0]) < 5:
        raise NotApplicable("The strata hold too little for its χ² approximation, by Mantel and Fleiss's (1980) rule.")
    return Test.chi_square(StratifiedTable(list(tables)).test_null_odds().statistic, 1)


def _general_association(tables: Array, expected: Array) -> Test:
    sizes = tables.sum(axis=(1, 2))

    def multinomial_covariances(margins: Array) -> Array:
        shares = margins / sizes[:, None]
        return shares[:, :, None] * (np.eye(shares.shape[1]) - shares[:, None])

    of_rows, of_columns = (multinomial_covariances(tables.sum(axis=axis)) for axis in (2, 1))
    covariance = np.einsum("s,sik,sjl->ijkl", sizes**2 / (sizes - 1), of_rows, of_columns, optimize=True)
    gaps = (tables.sum(axis=0) - expected).ravel()
    solution, _, rank, _ = np.linalg.lstsq(covariance.reshape(len(gaps), -1), gaps, rcond=1e-10)
    return Test.chi_square(gaps @ solution, int(rank))


def common_odds_ratio(tables: Array, alpha: float) -> tuple[float, float, float]:
    """Mantel and Haenszel's, with the interval of Robins, Breslow and Greenland (1986). NaN if it is 0 or infinite."""
    from statsmodels.stats.contingency_tables import StratifiedTable

    stratified = StratifiedTable(list(tables))
    if not 0 < stratified.oddsratio_pooled < math.inf:
        return math.nan, math.nan, math.nan
    return stratified.oddsratio_pooled, *stratified.oddsratio_pooled_confint(alpha)


def breslow_day(tables: Array) -> Test:
    """That the odds ratio is the same in each informative stratum, without Tarone's adjustment, as in SAS."""
    from statsmodels.stats.contingency_tables import StratifiedTable

    if tables.shape[1:] != (2, 2):
        raise NotApplicable("It compares odds ratios, and so needs two levels and two outcomes.")
    if len(tables) < 2:
        raise NotApplicable("Only one stratum has both levels and both outcomes.")
    stratified = StratifiedTable(list(tables))
    if not 0 < stratified.oddsratio_pooled < math.inf:
        raise NotApplicable("The common odds ratio is 0 or infinite.")
    if not meets_cochrans_rule(tables):
        raise NotApplicable("It needs large strata, and an expected count is below 1, or over a fifth are below 5.")
    if math.isclose(stratified.oddsratio_pooled, 1, abs_tol=1e-7):  # statsmodels divides by 1 less the ratio
        return Test.chi_square(sum(_pearson(table).statistic for table in tables), len(tables) - 1)
    return Test.chi_square(stratified.test_equal_odds().statistic, len(tables) - 1)
