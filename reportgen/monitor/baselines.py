"""What a metric was when the saved model was fitted."""

import math

from reportgen.model.saved import SavedModel
from reportgen.results import Segment
from reportgen.spec.measures import measure_of
from reportgen.spec.metrics import Metric


def baseline_value(saved: SavedModel, segment: Segment, metric: Metric) -> tuple[float, float]:
    """The value, and the cases behind it. For a segment with no baseline of its own, the value is the overall one
    and the cases are NaN, so that no interval can be formed and a lasting difference raises no alarm."""
    (measure, variable), baseline = measure_of(metric), saved.baseline_for(segment)
    if measure.of_variable:
        return measure.of_variable(baseline, variable), baseline.cases if baseline.segment == segment else math.nan
    performance = baseline.performance or saved.performance
    is_comparable = not segment or baseline.performance is not None
    value = measure.of_performance(performance) if measure.of_performance else math.nan
    return value, performance.cases if is_comparable else math.nan
