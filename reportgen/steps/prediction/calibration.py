import math

import numpy as np
from scipy.special import expit, logit

from reportgen.document.blocks import Block, Figure, Paragraph, Table, Text
from reportgen.document.numbers import count, percent
from reportgen.document.plots import Line, Panel, Points
from reportgen.errors import FitError, NotApplicable
from reportgen.formula import splines
from reportgen.model import capabilities as can
from reportgen.model.inference import Inferred, exact_interval
from reportgen.model.info import ModelInfo
from reportgen.model.performance.auxiliary import logistic_regression
from reportgen.model.performance.measures import brier
from reportgen.model.performance.related import effective_cases
from reportgen.model.scored import Scored
from reportgen.schema import Number
from reportgen.steps.base import Method, Page, Result, Step, note
from reportgen.steps.shared import references
from reportgen.steps.shared.accuracy import calibration_bins, overall_errors, recalibration, wald_ends
from reportgen.steps.shared.curve import POINTS_ON_CURVE, CurvePoint, curve_marks
from reportgen.steps.shared.misfit import misfit
from reportgen.steps.shared.variables import percent_axis

_FEWEST_FOR_A_CURVE = 10
_MEASURES = {
    "observed_expected": ("Observed / expected events", "1"),
    "intercept": ("Calibration intercept", "0"),
    "slope": ("Calibration slope", "1"),
    "brier": ("Brier score", "low"),
}


class CalibrationResult(Result):
    brier: float
    observed_expected: Number
    intercept: Number
    slope: Number
    std_errors: dict[str, Number]  # where cases are related, also of the logarithm of observed / expected
    df: dict[str, int] = {}  # of those errors, where cases are related
    cases: int
    effective_cases: float | None = None  # the independent cases that would give the event rate as precisely
    observed: int
    expected: float
    bins: list[CurvePoint]  # the observed proportion at each mean prediction
    curve: list[CurvePoint]

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        if field in self.std_errors:
            return wald_ends(getattr(self, field), field, self.std_errors, self.df, confidence)
        if field != "observed_expected":
            return None
        if "log_ratio" in self.std_errors:
            low, high = np.exp(wald_ends(0, "log_ratio", self.std_errors, self.df, confidence)).tolist()
            return low * self.observed_expected, high * self.observed_expected
        size = self.effective_cases or self.cases
        low, high = exact_interval(self.observed * size / self.cases, size, confidence)
        scale = self.cases / self.expected if self.expected else math.nan
        return low * scale, high * scale


class Calibration(Step[CalibrationResult]):
    """Whether the probabilities are right: a curve with its band, observed over expected, the calibration
    intercept (with the slope held at 1) and slope, and the Brier score."""

    name = "calibration"
    heading = "Calibration"
    result = CalibrationResult
    requires = {can.PREDICTS, can.UNWEIGHTED, can.RISKS}
    diagnostic = "calibration"
    codes = ("miscalibrated", "small_misfit", "certain")
    in_r = "`rms::val.prob`, whose intercept leaves the slope free. Ours is `glm(y ~ 1, offset = qlogis(p))`"
    in_sas = "`PLOTS=CALIBRATION`, `SCORE FITSTAT`"

    def run(self, fit: Scored) -> CalibrationResult:
        fit.require_finite()
        ranking, sample = fit.ranking, fit.sample
        score, expected = brier(ranking), float(ranking.values @ ranking.trials)
        certain = ranking.values[0] == 0 or ranking.values[-1] == 1
        (intercept, intercept_df), (slope, slope_df) = recalibration(fit, "intercept"), recalibration(fit, "slope")
        (errors, df), units, confidence = overall_errors(fit), fit.units(), fit.info.confidence
        no_line = note("certain", "Some probabilities are 0 or 1, so there is no intercept or slope.")
        findings = [no_line] if certain else []
        if not fit.can(can.FITTED):
            off_one = Inferred.wald(slope.estimate - 1, slope.std_error, confidence, slope_df.get("slope"))
            p_values = intercept.p_value, off_one.p_value
            p_value = 2 * min((p for p in p_values if not math.isnan(p)), default=1)
            claim = "The calibration intercept or slope is off its ideal"
            findings += misfit(fit, "miscalibrated", claim, p_value, "The model may need recalibrating.")
        return CalibrationResult(
            brier=score,
            observed_expected=sample.total_events / expected if expected else math.nan,
            intercept=intercept.estimate,
            slope=slope.estimate,
            std_errors=errors | {"intercept": intercept.std_error, "slope": slope.std_error},
            df=df | intercept_df | slope_df,
            cases=sample.cases,
            effective_cases=None if units is None else effective_cases(sample.events, sample.trials, units, confidence),
            observed=sample.total_events,
            expected=expected,
            bins=calibration_bins(fit),
            curve=[] if math.isnan(slope.estimate) else _smooth(fit),
            findings=findings,
        )

    def present(self, result: CalibrationResult, page: Page) -> list[Block]:
        numbers, bins, words = page.numbers, result.bins, _sentence(result, page)
        rows = []
        for field, (label, ideal) in _MEASURES.items():
            ends = " to ".join(map(numbers.statistic, result.interval(field, numbers.confidence) or ()))
            if result.df and math.isnan(result.std_errors.get(field, 0)) and not math.isnan(getattr(result, field)):
                ends = "none: it rests on too few clusters"
            rows.append([label, numbers.statistic(getattr(result, field)), ends, ideal])
        table_note = "The intercept is fitted with the slope held at 1. A slope under 1 means predictions too extreme."
        if result.df:
            table_note += f" All the intervals allow for the {page.info.notes.units or 'clusters'}."
        elif not page.info.independent:
            table_note += " The intervals assume independent observations."
        flattering = (
            " These are the data that the model was fitted to, so the figures flatter it: on them, an ordinary "
            "logistic fit has an intercept of 0 and a slope of 1 by construction."
        )
        highest = max(max(point.x, point.conf_high) for point in [*bins, *result.curve])
        tips = [f"Predicted {percent(point.x)}, observed {percent(point.probability)}" for point in bins]
        x, y, low, high = zip(*((p.x, p.probability, p.conf_low, p.conf_high) for p in bins), strict=True)
        marks = [
            Line([0, highest], [0, highest], guide=True),
            *curve_marks(result.curve),
            Points(x, y, tips, (), low, high),
        ]
        axes = percent_axis("Predicted probability"), percent_axis("Observed proportion")
        smooth = " and as a smooth curve" if result.curve else ""
        caption = (
            f"Observed against predicted risk, in up to ten groups{smooth}, "
            f"with {numbers.level} intervals. A well calibrated model follows the diagonal."
        )
        return [
            Paragraph(words + flattering if page.info.origin == "fitted" else words),
            Table.of("Calibration.", ["", "Estimate", numbers.ci, "Ideal"], rows, table_note),
            Figure(caption, [Panel(*axes, marks, f"Calibration plot. {words}")]),
        ]

    def examined(self, info: ModelInfo) -> str:
        """On the data that it was fitted to, a model's calibration is right by construction."""
        return "" if info.origin == "fitted" else self.diagnostic

    def headlines(self, result: CalibrationResult, page: Page) -> list[Text]:
        return [] if page.info.origin == "fitted" else [_sentence(result, page)]

    def figures(self, result: CalibrationResult, page: Page) -> list[tuple[str, str]]:
        if page.info.origin == "fitted":
            return []
        return [("Observed / expected", page.numbers.ratio(result.observed_expected))]

    def methods(self, result: CalibrationResult, page: Page) -> Method:
        words = "Calibration was described by its intercept, slope and curve, and by the Brier score."
        if result.df:
            words = f"{words[:-1]}, with errors robust to dependence within the {page.info.notes.units or 'clusters'}."
        return Method(words, (references.COX,))


def _sentence(result: CalibrationResult, page: Page) -> str:
    numbers = page.numbers
    ends = result.interval("observed_expected", numbers.confidence) or ()
    value, low, high = numbers.ratios(result.observed_expected, *ends)
    ratio = f"a ratio of {value} ({numbers.ci} {low} to {high})"
    return f"The model expected {result.expected:,.1f} events, and there were {count(result.observed)}: {ratio}."


def _smooth(fit: Scored) -> list[CurvePoint]:
    """A logistic regression on a natural spline of the log-odds, over the middle 98% of the cases."""
    ranking, eta = fit.ranking, logit(fit.ranking.values)
    if min(len(eta), ranking.events.sum(), (ranking.trials - ranking.events).sum()) < _FEWEST_FOR_A_CURVE:
        return []
    if not (span := fit.info.disclosure.span(ranking)):
        return []
    low, high = np.clip(ranking.quantiles([0.01, 0.99]), *span)
    grid = np.linspace(low, high, POINTS_ON_CURVE)
    try:
        state = splines.learn("ns", eta, ranking.trials, {"df": 3})
        curve = logistic_regression(fit, list(splines.apply("ns", eta, state)))
        heights = curve.infer(np.vstack([np.ones_like(grid), splines.apply("ns", logit(grid), state)]).T)
    except (NotApplicable, FitError):  # too many ties, or too few events or clusters for so free a curve
        return []
    triples = expit([height.triple for height in heights])
    return CurvePoint.from_columns(grid, *triples.T) if np.isfinite(triples).all() else []
