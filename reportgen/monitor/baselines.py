"""What a metric was when the saved model was fitted."""

import math

from reportgen.model.saved import SavedModel
from reportgen.results import Segment
from reportgen.spec.metrics import Metric


def baseline_value(saved: SavedModel, segment: Segment, metric: Metric) -> tuple[float, float]:
    """The value, and the cases behind it. For a segment with no baseline of its own, the value is the overall one
    and the cases are NaN, so that no interval can be formed and a lasting difference raises no alarm."""
    baseline = saved.baseline_for(segment)
    if metric.step == "data_quality":
        name = metric.path.removeprefix("variables.").removesuffix(".missing")
        value, cases = baseline.missing_share(name), baseline.cases
        return value, cases if baseline.segment == segment else math.nan
    performance = baseline.performance or saved.performance
    is_comparable = not segment or (baseline.segment == segment and baseline.performance is not None)
    values = {
        "auc": performance.auc,
        "gini": 2 * performance.auc - 1,
        "brier": performance.brier,
        "event_rate": performance.events / performance.cases,
    }
    return values[metric.path], performance.cases if is_comparable else math.nan
