"""Fisher's exact test for a table of any size: Freeman and Halton (1951), Biometrika 38, 141–149.

The p-value is the chance, given the margins, of a table no likelier than the one seen. The upper and lower rows are
enumerated apart and then matched by their column totals, which takes about the square root of the work.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from reportgen.data.sample import Array
from reportgen.errors import NotApplicable

SIMULATIONS = 100_000
_MOST_CELLS = 4_000_000  # held at once
_MOST_TOTALS = 100_000
_TIE = 1e-7  # as in R: tables whose probabilities differ by less are equally likely
_TOO_MANY = "There are too many possible tables to enumerate."


class _Halves(NamedTuple):
    """The ways to fill some rows. Those that are alike in the first two fields are held once."""

    remaining: Array  # of each column's total
    log_weight: Array  # −Σ log(cell!)
    copies: Array


def exact_p(table: Array) -> float:
    from scipy.stats import fisher_exact

    table = table.round().astype(np.int64)
    if table.shape == (2, 2):
        return float(fisher_exact(table).pvalue)
    # The work is least with few columns and, among those, with a small one that bounds the choices.
    table = min(table, table.T, key=lambda each: (each.shape[1], each.sum(axis=0).min()))
    rows, columns = np.sort(table.sum(axis=1)), table.sum(axis=0)
    upper, lower = _filled(rows[::2], columns), _filled(rows[1::2], columns)
    observed = -gammaln(table + 1).sum()
    constant = gammaln(rows + 1).sum() + gammaln(columns + 1).sum() - gammaln(rows.sum() + 1)
    # Each is sorted by what remains, so the first group of one is the complement of the last group of the other.
    p_value = 0.0
    for above, below in zip(_groups(upper), reversed(_groups(lower)), strict=True):
        weights = lower.log_weight[below]
        at_most = np.append(-np.inf, np.logaddexp.accumulate(weights + np.log(lower.copies[below])))
        no_likelier = np.searchsorted(weights, observed + _TIE - upper.log_weight[above], side="right")
        p_value += upper.copies[above] @ np.exp(constant + upper.log_weight[above] + at_most[no_likelier])
    return min(float(p_value), 1)


def simulated_p(table: Array) -> float:
    """The same p-value from random tables with these margins, as R's `simulate.p.value` gives it."""
    from scipy.stats import random_table

    table = table.round().astype(np.int64)
    tables = random_table(table.sum(axis=1), table.sum(axis=0), seed=np.random.default_rng(0))
    observed, batch = gammaln(table + 1).sum(), SIMULATIONS // 100
    extreme = sum((gammaln(tables.rvs(batch) + 1).sum(axis=(1, 2)) >= observed - _TIE).sum() for _ in range(100))
    return float(extreme + 1) / (SIMULATIONS + 1)


def _filled(rows: Array, columns: Array) -> _Halves:
    halves = _Halves(columns[None].copy(), np.zeros(1), np.ones(1))
    for total in rows:
        remaining, log_weight, copies = halves
        needed = np.full(len(copies), total)
        for column in range(len(columns)):
            least = np.maximum(needed - remaining[:, column + 1 :].sum(axis=1), 0)
            choices = np.minimum(needed, remaining[:, column]) - least + 1
            if choices.sum() * len(columns) > _MOST_CELLS:
                raise NotApplicable(_TOO_MANY)
            parent = np.repeat(np.arange(len(choices)), choices)
            cell = least[parent] + np.arange(len(parent)) - (np.cumsum(choices) - choices)[parent]
            remaining, needed, copies = remaining[parent], needed[parent] - cell, copies[parent]
            remaining[:, column] -= cell
            log_weight = log_weight[parent] - gammaln(cell + 1)
        halves = _merged(_Halves(remaining, log_weight, copies))
    return halves


def _merged(halves: _Halves) -> _Halves:
    order = np.lexsort([halves.log_weight, *halves.remaining.T[::-1]])
    remaining, log_weight, copies = (field[order] for field in halves)
    is_new = np.diff(remaining, axis=0).any(axis=1) | (np.diff(log_weight) > _TIE / 1000)
    starts = np.flatnonzero(np.append(True, is_new))
    return _Halves(remaining[starts], log_weight[starts], np.add.reduceat(copies, starts))


def _groups(halves: _Halves) -> list[slice]:
    starts = np.flatnonzero(np.append(True, np.diff(halves.remaining, axis=0).any(axis=1))).tolist()
    if len(starts) > _MOST_TOTALS:
        raise NotApplicable(_TOO_MANY)
    return list(map(slice, starts, [*starts[1:], None]))
