"""Each estimate over the periods of a history, overall and in each segment."""

import math
from collections.abc import Iterator, Sequence

from reportgen.monitor.estimates import Followed, estimate_of, followed
from reportgen.results import CheckResult, Results, Segment, Trend, TrendPoint
from reportgen.spec.metrics import Metric


def trends_of(runs: Sequence[Results]) -> list[Trend]:
    """The last run is the current one. Its models, segments and coefficients are those that are followed."""
    current = runs[-1]
    segments = {tuple(group.segment.items()) for group in current.by_segment()}
    failed = [check for check in current.checks if check.status == "fail" and math.isfinite(check.estimate)]
    trends: dict[tuple, Trend] = {}
    for run, label in reversed(list(zip(runs, period_labels(runs), strict=True))):
        estimates = {
            (tuple(segment.items()), model, each.metric): each for segment, model, each in _estimates(run, failed)
        }
        for key, each in estimates.items():
            segment, model, metric = key
            is_dropped_term = each.measure.is_coefficient and run is not current and key not in trends
            if segment in segments and model in current.models and math.isfinite(each.value) and not is_dropped_term:
                if key not in trends:
                    trends[key] = Trend(segment=dict(segment), model=model, name=each.name, metric=metric, points=[])
                trends[key].points.insert(0, TrendPoint.of(label, each.value, each.conf_low, each.conf_high))
    return list(trends.values())


def period_labels(runs: Sequence[Results]) -> list[str]:
    labels = [run.provenance.label for run in runs]
    return [f"{label} ({n + 1})" if (n := labels[:index].count(label)) else label for index, label in enumerate(labels)]


def _estimates(run: Results, failed: list[CheckResult]) -> Iterator[tuple[Segment, str, Followed]]:
    """The usual estimates, and then whatever a failed check bounds."""
    for entry in run.results:
        if not (entry.segment and entry.settings.names_terms):  # so many would swamp the results
            for each in followed(entry, run.confidence, run.models[entry.model].origin == "fitted"):
                yield entry.segment, entry.model, each
    for check in failed:
        metric = Metric.parse(check.metric, [check.model])
        source = run.entry(check.segment, check.model, metric.step)
        if source and (place := metric.find(source.result)) and getattr(*place) is not None:
            yield check.segment, check.model, estimate_of(metric, *place, run.confidence)
