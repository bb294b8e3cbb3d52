"""The metrics that monitoring knows more about: their words, and whether they are followed, pooled or in a baseline.

Any other metric can still be checked against fixed bounds.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from reportgen.model.saved import Baseline, Performance
from reportgen.spec.metrics import Metric


class Ratio(NamedTuple):
    """Events among some cases, over a divisor. Periods pool by adding each."""

    events: float
    cases: float
    divisor: float
    effective_cases: float  # fewer than the cases, where those are related


class Ranking(NamedTuple):
    auc: float
    std_error: float
    events: float
    non_events: float


@dataclass(frozen=True)
class Measure:
    metric: str  # * stands for a row's name, and so does {} in what follows
    words: str  # as the subject of a sentence
    title: str = ""  # if it is followed from period to period, and from segment to segment
    is_percent: bool = False
    is_coefficient: bool = False
    is_skewed: bool = False  # so the width of its interval is no yardstick for a move
    is_fixed_by_fitting: bool = False  # it says nothing on the data that a model was fitted to
    counts_outcomes: bool = False  # its step runs without outcomes, but this number means nothing then
    pooled_as: Callable[[Any], Ratio | Ranking] | None = None  # from its step's result
    of_performance: Callable[[Performance], float] | None = None  # its baseline
    of_variable: Callable[[Baseline, str], float] | None = None  # or that, for a predictor

    @property
    def has_baseline(self) -> bool:
        return bool(self.of_performance or self.of_variable)


OBSERVED_EXPECTED = Measure(
    "calibration.observed_expected",
    "observed / expected",
    "Observed / expected",
    is_fixed_by_fitting=True,
    pooled_as=lambda result: Ratio(
        result.observed, result.cases, result.expected or math.nan, result.effective_cases or result.cases
    ),
)
MEASURES = [
    Measure(
        "data.event_rate",
        "the event rate",
        "Event rate",
        is_percent=True,
        counts_outcomes=True,
        pooled_as=lambda result: Ratio(
            result.events, result.cases, result.cases or math.nan, result.effective_cases or result.cases
        ),
        of_performance=lambda then: then.events / then.cases,
    ),
    Measure("data.cases", "the number with an outcome", counts_outcomes=True),
    Measure("data.events", "the number of events", counts_outcomes=True),
    Measure("data.observations", "the number of observations", counts_outcomes=True),
    Measure("data.rows_used", "the number of rows used", counts_outcomes=True),
    Measure("data.cases_scored", "the number scored"),
    Measure("data.share_with_outcome", "the share with a known outcome", is_percent=True),
    Measure(
        "discrimination.auc",
        "the AUC",
        "AUC",
        pooled_as=lambda result: Ranking(result.auc, result.std_error, result.events, result.non_events),
        of_performance=lambda then: then.auc,
    ),
    Measure("discrimination.gini", "the Gini coefficient", of_performance=lambda then: 2 * then.auc - 1),
    Measure("discrimination.ks", "the KS statistic"),
    OBSERVED_EXPECTED,
    Measure("calibration.slope", "the calibration slope", "Calibration slope", is_fixed_by_fitting=True),
    Measure("calibration.intercept", "the calibration intercept"),
    Measure("calibration.brier", "the Brier score", of_performance=lambda then: then.brier),
    Measure("holdout.test.auc", "the AUC on the held-out rows"),
    Measure("holdout.test.observed_expected", "observed / expected on the held-out rows"),
    Measure("stability.psi", "the shift (PSI) in predicted risk", "PSI", is_skewed=True),
    Measure("stability.variables.*.psi", "the shift (PSI) in {}"),
    Measure(
        "data_quality.variables.*.missing",
        "the share that lack {}",
        is_percent=True,
        of_variable=Baseline.missing_share,
    ),
    Measure("data_quality.variables.*.out_of_range", "the share with {} out of range", is_percent=True),
    Measure("data_quality.variables.*.new_levels", "the number of new levels of {}"),
    Measure("coefficients.terms.*.estimate", "the coefficient of {}", "Coefficient of {}", is_coefficient=True),
]


def measure_of(metric: Metric) -> tuple[Measure, str]:
    """What is known of a metric, and the name of its row if it is in one."""
    name = f"{metric.step}.{metric.path}"
    for measure in MEASURES:
        if found := re.fullmatch(re.escape(measure.metric).replace(r"\*", "(.+)"), name):
            return measure, "".join(found.groups())
    return Measure(name, ""), ""
