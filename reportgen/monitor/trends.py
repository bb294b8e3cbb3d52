"""Each estimate over the periods of a history, overall and in each segment."""

import math
from collections.abc import Iterator, Sequence

from reportgen.monitor.estimates import Followed, followed
from reportgen.results import CheckResult, Results, Trend, TrendPoint
from reportgen.spec.metrics import Metric


def trends_of(runs: Sequence[Results]) -> list[Trend]:
    """The last run is the current one. Its models, segments and terms are those that are followed."""
    current = runs[-1]
    segments = [group.segment for group in current.by_segment()]
    failed = [check for check in current.checks if check.status == "fail" and math.isfinite(check.estimate)]
    trends: dict[tuple, Trend] = {}
    for run, label in reversed(list(zip(runs, period_labels(runs), strict=True))):
        for segment, model, each in _estimates(run, failed):
            key = tuple(segment.items()), model, each.metric
            is_coefficient = each.metric.startswith("coefficients.")
            if key not in trends and (
                run is current or (not is_coefficient and model in current.models and segment in segments)
            ):
                trends[key] = Trend(segment=segment, model=model, name=each.name, metric=each.metric, points=[])
            if key in trends and math.isfinite(each.value) and label not in [p.period for p in trends[key].points[:1]]:
                trends[key].points.insert(0, TrendPoint.of(label, each.value, each.conf_low, each.conf_high))
    return [trend for trend in trends.values() if trend.points]


def period_labels(runs: Sequence[Results]) -> list[str]:
    labels = [run.provenance.period or run.provenance.created[:10] for run in runs]
    return [f"{label} ({n + 1})" if (n := labels[:index].count(label)) else label for index, label in enumerate(labels)]


def _estimates(run: Results, failed: list[CheckResult]) -> Iterator[tuple[dict[str, str], str, Followed]]:
    """The usual estimates, and then whatever a failed check bounds."""
    for entry in run.results:
        if not (entry.segment and entry.step == "coefficients"):
            for each in followed(entry, run.confidence, run.models[entry.model].origin == "fitted"):
                yield entry.segment, entry.model, each
    for check in failed:
        metric = Metric.parse(check.metric, [check.model])
        source = run.entry(check.segment, check.model, metric.step)
        if source and (place := metric.find(source.result)) and (value := getattr(*place)) is not None:
            low, high = place[0].interval(place[1], run.confidence) or (math.nan, math.nan)
            name = str(metric._replace(model=None))
            yield check.segment, check.model, Followed(name, name, value, math.nan, low, high)
