"""How much a proportion's cases are worth, where only those in different units are independent."""

import math

import numpy as np

from reportgen.data.sample import Array, Sample
from reportgen.model.inference import critical_value


def count_units(units: Array, cases: Array) -> int:
    """Those that hold any of some cases."""
    return len(np.unique(units[cases > 0]))


def effective_cases(hits: Array, cases: Array, units: Array, confidence: float) -> float:
    """The independent cases that would give the share of hits as precisely. It is lowered where the units are few, as
    in Korn and Graubard (1998), Survey Methodology 24, 193–201."""
    units = np.unique(units, return_inverse=True)[1]
    by_unit = Sample({}, np.bincount(units, hits), np.bincount(units, cases))
    if not (count := len(by_unit := by_unit[by_unit.trials > 0])):
        return math.nan
    least = float(by_unit.trials.sum() ** 2 / (by_unit.trials @ by_unit.trials))  # if a unit's cases all agree
    if count == 1 or by_unit.total_events in (0, by_unit.cases):  # nothing shows how far they do
        return least
    [size] = by_unit.effective_counts(np.zeros(count, int), np.arange(count))[1]
    return max(float(size) * (critical_value(confidence) / critical_value(confidence, count - 1)) ** 2, least)
