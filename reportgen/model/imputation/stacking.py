"""From a sample with gaps to all of its completed versions, stacked as one sample.

A complete row stands in the stack once. An incomplete case stands once for each imputation, with a share of its
weight, so that any mean over the stack is the mean over the imputations.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen import limits
from reportgen.data.sample import Array, Column, Completion, Sample, as_categorical, codes_of, is_known
from reportgen.errors import NotApplicable
from reportgen.formula.design import Design
from reportgen.model.families.clustered import cluster_numbers
from reportgen.model.imputation.chain import Chain, VariableCoding, with_values
from reportgen.model.influence import Observations
from reportgen.model.info import ModelInfo

NUMBER = "(imputation)"  # the stack's column of each row's imputation, from 1; 0 for a complete row


def provisionally_filled(sample: Sample, names: Sequence[str]) -> Sample:
    """With each gap filled at even steps through the observed values, so that knots and cuts are theirs."""
    columns = dict(sample.columns)
    for name in names:
        column, known = columns[name], is_known(columns[name])
        _require_observed(name, known)
        values = codes_of(column).copy()
        order = np.argsort(values[known], kind="stable")
        reach = np.cumsum(sample.trials[known][order])
        ranks = (np.arange((~known).sum()) + 0.5) / max((~known).sum(), 1) * reach[-1]
        values[~known] = values[known][order][np.searchsorted(reach, ranks)]
        columns[name] = with_values(column, values)
    return replace(sample, columns=columns)


def stacked(info: ModelInfo, sample: Sample, design: Design, spread: Callable[..., Iterable[Any]]) -> Sample:
    assert info.impute
    count, names = info.impute.imputations, list(dict.fromkeys([*design.formula.variables, *info.impute.auxiliary]))
    rows, incomplete = _incomplete_first(sample, names)
    limits.require_memory(8 * (len(rows) + count * incomplete) * (len(rows.columns) + 8), "Holding the imputations")
    columns = {name: rows.columns[name] for name in names} | _of_the_design(info, design, rows)
    codings = {name: _coding(name, column, rows, design) for name, column in columns.items()}
    outcome = np.unique(rows.events > 0 if rows.category is None else rows.category.codes, return_inverse=True)[1]
    chain = Chain(columns, codings, outcome, rows.trials, incomplete, design, info.impute.iterations, info.impute.seed)
    imputations = list(spread(chain.run, range(count))) if incomplete else []

    repeated = len(imputations) * incomplete
    stack = rows[np.append(np.tile(np.arange(incomplete), len(imputations)), np.arange(incomplete, len(rows)))]
    filled = dict(stack.columns)
    for name in imputations[0].values if imputations else []:
        values = np.concatenate([*(each.values[name] for each in imputations), codes_of(filled[name])[repeated:]])
        filled[name] = with_values(filled[name], values)
    number = np.zeros(len(stack))
    number[:repeated] = np.repeat(np.arange(1, len(imputations) + 1), incomplete)
    share = np.where(number > 0, 1 / count, 1)
    completion = Completion(
        sample, [each.means for each in imputations], {name: coding.is_category for name, coding in codings.items()}
    )
    events, trials = stack.events * share, stack.trials * share
    return replace(stack, columns=filled | {NUMBER: number}, completion=completion, events=events, trials=trials)


def rows_of_imputation(stack: Sample, number: int) -> Array:
    """The complete rows, which every imputation shares, and those that this one filled in."""
    return np.flatnonzero(np.isin(np.asarray(stack.columns[NUMBER]), (0, number)))


def completed(stack: Sample, number: int, count: int) -> Sample:
    """One of the `count` completed samples in a stack, or in some of its rows."""
    rows = stack[rows_of_imputation(stack, number)]
    times = np.where(np.asarray(rows.columns[NUMBER]) > 0, count, 1)
    return replace(rows, events=(rows.events * times).round(), trials=(rows.trials * times).round(), completion=None)


def _require_observed(name: str, known: Array) -> None:
    if not known.any():
        raise NotApplicable(f"{name} is missing in every row, so there is nothing to impute it from.")


def _incomplete_first(sample: Sample, names: Sequence[str]) -> tuple[Sample, int]:
    """Rows of one outcome each, with every incomplete case in a row of its own; and the number of those."""
    observations = Observations.of(sample)
    row, frequencies = np.arange(len(sample))[observations.row], np.asarray(observations.frequencies)
    is_complete = np.logical_and.reduce([is_known(sample.columns[name]) for name in names])[row]
    incomplete = round(frequencies[~is_complete].sum())
    limits.require_memory(8 * incomplete * (len(sample.columns) + 8), "Imputing each incomplete case")
    singles = np.repeat(np.flatnonzero(~is_complete), frequencies[~is_complete].astype(int))
    order = np.append(singles, np.flatnonzero(is_complete))
    trials = np.append(np.ones(incomplete), frequencies[is_complete])
    return replace(sample[row[order]], events=observations.events[order] * trials, trials=trials), incomplete


def _coding(name: str, column: Column, rows: Sample, design: Design) -> VariableCoding:
    _require_observed(name, is_known(column))
    coding = VariableCoding.of(column, rows.trials, name in design.formula.categories)
    if coding.is_category and len(coding.values) > limits.IMPUTED_LEVELS and not is_known(column).all():
        raise NotApplicable(
            f"{name} has {len(coding.values):,} levels, and a variable to be imputed may have {limits.IMPUTED_LEVELS}. "
            "Merge levels, or leave out the rows that lack it with `where`."
        )
    return coding


def _of_the_design(info: ModelInfo, design: Design, rows: Sample) -> dict[str, Column]:
    """Auxiliary variables that carry a survey's weights and strata, and what a cluster's other cases show.

    See Reiter, Raghunathan and Kinney (2006), Survey Methodology 32, 143–149.
    """
    columns: dict[str, Column] = {}
    clusters = None
    if info.survey:
        columns["(weight)"], clusters = np.log(rows.weights), rows.in_design.cluster
        if 1 < len(rows.in_design.sizes) <= limits.IMPUTED_LEVELS:
            columns["(stratum)"] = as_categorical(rows.in_design.stratum)
    elif name := info.cluster_in(design.formula):
        clusters = cluster_numbers([rows.columns[name]])
    if clusters is None:
        return columns
    outcome = rows.events / rows.trials if rows.category is None else rows.category.codes
    columns["(the cluster's outcome)"] = _among_the_others(outcome, np.ones(len(rows), bool), rows.trials, clusters)
    for name in design.formula.variables:
        column, known = rows.columns[name], is_known(rows.columns[name])
        if known.any() and not known.all():
            coding = _coding(name, column, rows, design)
            for index, values in enumerate(coding.predictors(np.where(known, codes_of(column), coding.values[0]))):
                columns[f"(the cluster's {name}, {index})"] = _among_the_others(values, known, rows.trials, clusters)
    return columns


def _among_the_others(values: Array, known: Array, frequencies: Array, clusters: Array) -> Array:
    """For each case, the mean of the known values of the others in its cluster, drawn towards the overall mean."""
    deviations = np.where(known, values - np.average(values[known], weights=frequencies[known]), 0)
    totals, counts = (np.bincount(clusters, each * frequencies)[clusters] for each in (deviations, known))
    return (totals - deviations) / (counts - known + 1)
