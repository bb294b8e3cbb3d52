"""One estimate from several periods, each with cases of its own. It finds what is too small to show in any one."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from reportgen.model.inference import around, exact_interval
from reportgen.model.performance.measures import FEWEST_FOR_AUC_CHECK
from reportgen.results import NEW_ROWS, Entry, Results
from reportgen.spec.measures import Ranking, Ratio


class Pooled(NamedTuple):
    value: float
    interval: tuple[float, float] | None
    cases: float
    periods: list[str]


def pooled(
    part_of: Callable[[Any], Ratio | Ranking], current: Entry, runs: Sequence[Results], confidence: float
) -> Pooled:
    """The last of the runs is the current one."""
    parts = [(period, part_of(result)) for period, result in _results(current, runs)]
    known = [(period, part) for period, part in parts if np.isfinite(part).all()]
    if not known:
        return Pooled(math.nan, None, 0, [])
    periods, columns = [period for period, _ in known], np.array([part for _, part in known], float).T
    if isinstance(known[0][1], Ranking):
        return Pooled(*_mean_auc(columns, confidence), periods)
    events, cases, divisor, _ = columns.sum(axis=1)
    _, sizes, _, effective_sizes = columns
    design_effect = sizes @ (sizes / effective_sizes) / cases
    low, high = exact_interval(events / design_effect, cases / design_effect, confidence)
    return Pooled(events / divisor, (low * cases / divisor, high * cases / divisor), cases, periods)


def _results(current: Entry, runs: Sequence[Results]) -> Iterator[tuple[str, Any]]:
    """Only periods that the same saved model scored count, and rows that were sent twice count once."""
    unnamed = set()  # a run with no period is never called stale
    for run in runs:
        provenance = run.provenance
        is_stale = any(check.metric == NEW_ROWS and check.segment in ({}, current.segment) for check in run.checks)
        if is_stale or provenance.rows_hash in unnamed or provenance.saved_model != runs[-1].provenance.saved_model:
            continue
        if provenance.rows_hash and not provenance.period:
            unnamed.add(provenance.rows_hash)
        if entry := run.entry(current.segment, current.model, current.step):
            yield provenance.label, entry.result


def _mean_auc(columns: Any, confidence: float) -> tuple[float, tuple[float, float], float]:
    """The periods' AUCs, weighted as in van Elteren's (1960) stratified rank test."""
    areas, errors, events, non_events = columns
    weights = events * non_events / (events + non_events + 1)
    weights /= weights.sum()
    area, std_error = float(weights @ areas), math.sqrt(weights**2 @ errors**2)
    if min(events.sum(), non_events.sum()) < FEWEST_FOR_AUC_CHECK:
        std_error = math.nan
    return area, around(area, std_error, confidence), (events + non_events).sum()
