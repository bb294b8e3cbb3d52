"""One estimate from several periods, each with cases of its own. It finds what is too small to show in any one."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from reportgen.model.inference import around, exact_interval
from reportgen.results import Entry, Results
from reportgen.spec.metrics import Metric
from reportgen.steps.prediction.discrimination import FEWEST_FOR_A_CHECK


class Pooled(NamedTuple):
    value: float
    interval: tuple[float, float] | None
    cases: int
    periods: list[str]


def pooled(metric: Metric, current: Entry, runs: Sequence[Results], confidence: float) -> Pooled:
    """The last of the runs is the current one."""
    found = [(period, result) for period, result in _results(current, runs) if _is_known(metric, result)]
    periods, results = [period for period, _ in found], [result for _, result in found]
    if not results:
        return Pooled(math.nan, None, 0, [])
    if metric.step == "discrimination":
        return Pooled(*_mean_auc(results, confidence), periods)
    cases = sum(result.cases for result in results)
    if metric.step == "data":
        events, divisor = sum(result.events for result in results), cases
    else:
        events, divisor = sum(result.observed for result in results), sum(result.expected for result in results)
    low, high = exact_interval(events, cases, confidence)
    return Pooled(events / divisor, (low * cases / divisor, high * cases / divisor), cases, periods)


def _results(current: Entry, runs: Sequence[Results]) -> Iterator[tuple[str, Any]]:
    """Only periods that the same saved model scored count, and rows that were sent twice count once."""
    seen = set()
    for run in runs:
        provenance = run.provenance
        if provenance.saved_model != runs[-1].provenance.saved_model or provenance.rows_hash in seen:
            continue
        if provenance.rows_hash:
            seen.add(provenance.rows_hash)
        if entry := run.entry(current.segment, current.model, current.step):
            yield provenance.period or provenance.created[:10], entry.result


def _is_known(metric: Metric, result: Any) -> bool:
    value = result.std_error if metric.step == "discrimination" else getattr(result, metric.path)
    return math.isfinite(value)


def _mean_auc(results: list[Any], confidence: float) -> tuple[float, tuple[float, float], int]:
    """The periods' AUCs, weighted as in van Elteren's (1960) stratified rank test."""
    events, non_events, areas, errors = np.array([[r.events, r.non_events, r.auc, r.std_error] for r in results]).T
    weights = events * non_events / (events + non_events + 1)
    weights /= weights.sum()
    area, std_error = float(weights @ areas), math.sqrt(weights**2 @ errors**2)
    if min(events.sum(), non_events.sum()) < FEWEST_FOR_A_CHECK:
        std_error = math.nan
    return area, around(area, std_error, confidence), round((events + non_events).sum())
