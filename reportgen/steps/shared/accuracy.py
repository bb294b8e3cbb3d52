"""How well some predictions rank and match outcomes, in the form in which several are set side by side."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import logit

from reportgen.document.blocks import Figure, Table
from reportgen.document.numbers import count, percent
from reportgen.document.plots import Axis, Line, Mark, Panel, Points
from reportgen.errors import FitError, NotApplicable
from reportgen.model.findings import Finding, warning
from reportgen.model.inference import Inferred, exact_interval, wilson_interval
from reportgen.model.performance.auxiliary import logistic_regression
from reportgen.model.performance.delong import auc_df, auc_error, error_between_units, has_auc_interval
from reportgen.model.performance.measures import auc, brier, brier_error, roc_points
from reportgen.model.performance.related import count_units, effective_cases
from reportgen.model.scored import Scored
from reportgen.schema import Number, Record
from reportgen.steps.base import Page
from reportgen.steps.shared.curve import CurvePoint
from reportgen.steps.shared.variables import percent_axis


class Accuracy(Record):
    """Of a whole sample, which `require_both_outcomes` has found large enough to describe."""

    name: str
    cases: int
    events: int
    auc: Number
    brier: Number
    observed_expected: Number
    slope: Number  # of calibration
    std_errors: dict[str, Number]  # where cases are related, also of the logarithm of observed / expected
    df: dict[str, int] = {}  # of those errors, where cases are related
    roc: list[tuple[float, float]]  # 1 − specificity, sensitivity
    bins: list[CurvePoint]  # the observed proportion at each mean prediction

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        if field == "observed_expected":
            if "log_ratio" in self.std_errors:
                low, high = np.exp(wald_ends(0, "log_ratio", self.std_errors, self.df, confidence))
            else:
                low, high = np.array(exact_interval(self.events, self.cases, confidence)) * self.cases / self.events
            return float(low * self.observed_expected), float(high * self.observed_expected)
        if field not in self.std_errors:
            return None
        low, high = wald_ends(getattr(self, field), field, self.std_errors, self.df, confidence)
        return (low, high) if field == "slope" else (max(low, 0), min(high, 1))

    def ends(self, field: str, confidence: float) -> tuple[float, float]:
        return self.interval(field, confidence) or (math.nan, math.nan)


def wald_ends(
    value: float, field: str, std_errors: dict[str, float], df: dict[str, int], confidence: float
) -> tuple[float, float]:
    return Inferred.wald(value, std_errors[field], confidence, df.get(field)).triple[1:]


def accuracy_of(scored: Scored, name: str) -> Accuracy:
    ranking, sample, disclosure = scored.ranking, scored.sample, scored.info.disclosure
    events, expected = sample.total_events, float(ranking.values @ ranking.trials)
    errors, df = overall_errors(scored)
    errors["auc"] = auc_error(scored) if has_auc_interval(events, sample.cases - events) else math.nan
    try:
        slope, slope_df = recalibration(scored, "slope")
    except FitError:
        slope, slope_df = Inferred(), {}
    if (of_auc := auc_df(scored)) is not None:
        df["auc"] = of_auc
    return Accuracy(
        name=name,
        cases=sample.cases,
        events=events,
        auc=auc(ranking),
        brier=brier(ranking),
        observed_expected=events / expected,
        slope=slope.estimate,
        std_errors=errors | {"slope": slope.std_error},
        df=df | slope_df,
        roc=roc_points(ranking, disclosure),
        bins=calibration_bins(scored),
    )


def overall_errors(scored: Scored) -> tuple[dict[str, float], dict[str, int]]:
    """Of the Brier score and, where cases are related, of the logarithm of observed / expected; and their df."""
    if (units := scored.units()) is None:
        return {"brier": brier_error(scored.ranking)}, {}
    sample, p = scored.sample, scored.probability
    squares = sample.events * (1 - p) ** 2 + (sample.trials - sample.events) * p**2
    errors = {"brier": error_between_units((squares - sample.trials * brier(scored.ranking)) / sample.cases, units)}
    if sample.total_events and (expected := sample.trials @ p):
        shares = sample.events / sample.total_events - sample.trials * p / expected
        errors["log_ratio"] = error_between_units(shares, units)
    return errors, dict.fromkeys(errors, count_units(units, sample.trials) - 1)


def recalibration(scored: Scored, field: Literal["intercept", "slope"]) -> tuple[Inferred, dict[str, int]]:
    """Cox's (1958) slope, or his intercept with the slope held at 1; and its df, where cases are related."""
    log_odds = logit(scored.ranking.values)
    if not np.isfinite(log_odds).all() or (field == "slope" and len(log_odds) < 2):
        return Inferred(), {}
    try:
        fit = logistic_regression(scored, [log_odds]) if field == "slope" else logistic_regression(scored, (), log_odds)
    except NotApplicable:  # too few clusters
        return Inferred(), {}
    return fit.infer(np.eye(len(fit.design.names)))[-1], {} if fit.t_df is None else {field: fit.t_df}


def calibration_bins(scored: Scored) -> list[CurvePoint]:
    """The observed proportion at each mean prediction, with Wilson's interval."""
    ranking, sample, confidence = scored.ranking, scored.sample, scored.info.confidence
    starts = scored.info.disclosure.merged(ranking, ranking.bins(10))
    bins = ranking.pooled(starts)
    shares, events, sizes = bins.events / bins.trials, bins.events, bins.trials
    if (units := scored.units()) is not None:
        bin_of = np.searchsorted(ranking.values[starts], scored.probability, "right") - 1
        rows = (bin_of == index for index in range(len(bins)))
        sizes = np.array([effective_cases(sample.events[r], sample.trials[r], units[r], confidence) for r in rows])
        events = shares * sizes
    return CurvePoint.from_columns(bins.values, shares, *wilson_interval(events, sizes, confidence))


def unscored(left_out: int, scored: Scored) -> list[Finding]:
    if not left_out:
        return []
    message = (
        f"Rows with a level that a model was not fitted with cannot be scored, so these figures leave out "
        f"{scored.info.disclosure.counted(left_out, scored.info.unit)}."
    )
    return [warning("unseen_levels", message)]


def accuracy_table(caption: str, columns: Sequence[Accuracy], page: Page, note: str = "") -> Table:
    numbers = page.numbers

    def with_interval(each: Accuracy, field: str) -> str:
        value, (low, high) = getattr(each, field), each.ends(field, numbers.confidence)
        if math.isnan(low):
            return numbers.statistic(value)
        return (numbers.ratio_interval if field == "observed_expected" else numbers.estimate_interval)(value, low, high)

    measures = {
        "auc": "AUC",
        "brier": "Brier score",
        "observed_expected": "Observed / expected events",
        "slope": "Calibration slope",
    }
    rows = [
        [page.info.unit.many.capitalize(), *(count(each.cases) for each in columns)],
        ["Events", *(count(each.events) for each in columns)],
        *([label, *(with_interval(each, field) for each in columns)] for field, label in measures.items()),
    ]
    legend = (
        f"In brackets, {numbers.level} intervals, where they are valid. A higher AUC and a lower Brier score are "
        "better; the ratio and the slope should be 1."
    )
    return Table.of(caption, ["", *(each.name for each in columns)], rows, f"{legend} {note}".strip())


def accuracy_figure(subject: str, columns: Sequence[Accuracy], page: Page) -> Figure:
    highest = max(max(point.x, point.probability) for each in columns for point in each.bins)
    roc: list[Mark] = [Line([0, 1], [0, 1], guide=True)]
    calibration: list[Mark] = [Line([0, highest], [0, highest], guide=True)]
    for each in columns:
        roc.append(Line([x for x, _ in each.roc], [y for _, y in each.roc], each.name))
        x, y = [point.x for point in each.bins], [point.probability for point in each.bins]
        tips = [f"{each.name}: predicted {percent(a)}, observed {percent(b)}" for a, b in zip(x, y, strict=True)]
        calibration += [Line(x, y, each.name), Points(x, y, tips, series=each.name)]
    areas = "; ".join(f"{each.name} {page.numbers.statistic(each.auc)}" for each in columns)
    ratios = "; ".join(f"{each.name} {page.numbers.ratio(each.observed_expected)}" for each in columns)
    rates = Axis("1 − specificity", "percent", limits=(0, 1)), Axis("Sensitivity", "percent", limits=(0, 1))
    risks = percent_axis("Predicted probability"), percent_axis("Observed proportion")
    caption = (
        f"{subject} A ROC curve nearer the top left ranks better. In up to ten groups of similar risk, well calibrated "
        "predictions follow the diagonal."
    )
    panels = [
        Panel(*rates, roc, f"ROC curves, with areas: {areas}.", "ROC curves"),
        Panel(*risks, calibration, f"Calibration, with observed over expected events: {ratios}.", "Calibration"),
    ]
    return Figure(caption, panels)
