"""The estimates that are followed from run to run, and from segment to segment."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from reportgen.document.words import sentence
from reportgen.model.inference import Inferred, critical_value
from reportgen.results import Entry
from reportgen.schema import Record
from reportgen.spec.measures import MEASURES, Measure, measure_of
from reportgen.spec.metrics import Metric

_FOLLOWED = [(Metric.parse(measure.metric, []), measure) for measure in MEASURES if measure.title]


class Followed(NamedTuple):
    name: str
    metric: str  # as a check would name it
    measure: Measure
    value: float
    std_error: float
    conf_low: float
    conf_high: float
    p_value: float = math.nan


def followed(entry: Entry, confidence: float, fitted: bool) -> Iterator[Followed]:
    for pattern, measure in _FOLLOWED:
        if entry.status == "ok" and entry.step == pattern.step and not (fitted and measure.is_fixed_by_fitting):
            for metric, (record, field) in pattern.places(entry.result).items():
                if not math.isnan(getattr(record, field)):
                    yield estimate_of(metric, record, field, confidence)


def estimate_of(metric: Metric, record: Record, field: str, confidence: float) -> Followed:
    measure, row = measure_of(metric)
    path, value = str(metric._replace(model=None)), getattr(record, field)
    name = measure.title.format(row) or sentence(measure.words.format(row).removeprefix("the ")) or path
    if isinstance(record, Inferred) and field == "estimate":
        return Followed(
            name, path, measure, value, record.std_error, record.conf_low, record.conf_high, record.agreeing_p
        )
    low, high = record.interval(field, confidence) or (math.nan, math.nan)
    std_error = math.nan if measure.is_skewed else (high - low) / (2 * critical_value(confidence))
    return Followed(name, path, measure, value, std_error, low, high)
