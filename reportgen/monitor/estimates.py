"""The estimates that are followed from run to run, and from segment to segment."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from reportgen.model.inference import critical_value
from reportgen.results import Entry

_METRICS = {
    "data": {"event_rate": "Event rate"},
    "discrimination": {"auc": "AUC"},
    "calibration": {"observed_expected": "Observed / expected", "slope": "Calibration slope"},
    "stability": {"psi": "PSI"},
}


class Followed(NamedTuple):
    name: str
    metric: str  # as a check would name it
    value: float
    std_error: float
    conf_low: float
    conf_high: float
    p_value: float = math.nan


def followed(entry: Entry, confidence: float, fitted: bool) -> Iterator[Followed]:
    if entry.status != "ok" or (entry.step == "calibration" and fitted):
        return
    result: Any = entry.result if entry.step in (*_METRICS, "coefficients") else None
    for term in result.terms if entry.step == "coefficients" else []:
        name, metric = f"Coefficient of {term.term}", f"coefficients.terms.{term.term}.estimate"
        yield Followed(name, metric, term.estimate, term.std_error, term.conf_low, term.conf_high, term.agreeing_p)
    for field, name in _METRICS.get(entry.step, {}).items():
        if math.isnan(getattr(result, field)):
            continue
        low, high = result.interval(field, confidence) or (math.nan, math.nan)
        # PSI piles up against 0, so the width of its interval is no yardstick for a move.
        std_error = math.nan if field == "psi" else (high - low) / (2 * critical_value(confidence))
        yield Followed(name, f"{entry.step}.{field}", getattr(result, field), std_error, low, high)
