import math
from functools import partial

from reportgen.data.sample import Categorical, is_known
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Table, Text
from reportgen.document.numbers import percent
from reportgen.document.words import listed
from reportgen.model.capabilities import BASELINE
from reportgen.model.inference import exact_interval
from reportgen.model.saved import Baseline, Binning, level_totals
from reportgen.model.scored import Scored
from reportgen.schema import Number, Record
from reportgen.steps.base import Finding, Page, Result, Step, note, warning
from reportgen.steps.shared.design_effect import design_effect
from reportgen.steps.shared.variables import value_text

_NOTABLE_RISE = 0.05  # in the share of missing values
_NOT_RECORDED = (
    "The saved model does not record its own data's missing values or ranges, so stability is measured on complete "
    "rows alone. Fit the model again to save them."
)


class Quality(Record):
    """Shares are of all the cases. What does not apply to a column's type is None."""

    variable: str
    cases: int
    missing: float
    baseline_missing: Number
    out_of_range: Number  # beyond the baseline's range, or at a new level
    baseline_out_of_range: Number
    low: float | None = None
    high: float | None = None
    baseline_low: float | None = None
    baseline_high: float | None = None
    new_levels: int | None = None
    named_levels: list[str] = []  # the new ones that enough cases have
    design_effect: float = 1  # of these shares, where rows are in clusters

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        if field not in ("missing", "out_of_range") or math.isnan(share := getattr(self, field)):
            return None
        return self.interval_of(share, self.cases, confidence)

    def interval_of(self, share: float, cases: int, confidence: float) -> tuple[float, float]:
        return exact_interval(round(share * cases) / self.design_effect, cases / self.design_effect, confidence)


class DataQualityResult(Result):
    variables: list[Quality]


class DataQuality(Step[DataQualityResult]):
    """For a saved model: each predictor's share of missing values, its range and its new levels, against the data
    that the model was fitted to. It counts every row that meets the conditions."""

    name = "data_quality"
    heading = "Data quality"
    result = DataQualityResult
    requires = {BASELINE}
    needs_outcomes = False
    diagnostic = "data quality"
    codes = ("more_missing", "no_quality_baseline")
    in_r = "`pointblank`"

    def run(self, fit: Scored) -> DataQualityResult:
        saved = fit.saved_model
        baseline = saved.baseline_for(fit.segment)
        variables = [_quality(fit, name, bins, baseline) for name, bins in saved.predictor_bins.items()]
        findings = [] if baseline.missing is not None else [note("no_quality_baseline", _NOT_RECORDED)]
        if baseline.segment == fit.segment:
            findings += _more_missing(fit, variables, baseline)
        return DataQualityResult(variables=variables, findings=findings)

    def present(self, result: DataQualityResult, page: Page) -> list[Block]:
        info = page.info

        def span(name: str, low: float | None, high: float | None) -> str:
            return (
                "" if low is None or high is None else " to ".join(value_text(info, name, end) for end in (low, high))
            )

        rows: list[list[Text]] = [
            [
                info.heading(info.label(each.variable)),
                span(each.variable, each.low, each.high) if each.new_levels is None else _new_levels(each),
                span(each.variable, each.baseline_low, each.baseline_high),
                *map(percent, (each.out_of_range, each.baseline_out_of_range, each.missing, each.baseline_missing)),
            ]
            for each in result.variables
        ]
        header = ["", "Values now", "At baseline", "Out of range now", "At baseline", "Missing now", "At baseline"]
        table_note = (
            "A range stops short of the values that only a few reach. Out of range is beyond the baseline's range, "
            "or at a level that the model does not know."
        )
        return [Table.of("Each predictor, now and at the baseline.", header, rows, table_note, text_columns=3)]


def _quality(fit: Scored, name: str, bins: Binning, baseline: Baseline) -> Quality:
    column, trials, cases = fit.eligible.columns[name], fit.eligible.trials, fit.eligible.cases
    known, has_range = is_known(column), bool(bins.levels or bins.span)
    quality = Quality(
        variable=name,
        cases=cases,
        missing=trials[~known].sum() / cases,
        baseline_missing=baseline.missing_share(name),
        out_of_range=bins.outside(column, trials) / cases if has_range else math.nan,
        baseline_out_of_range=baseline.outside.get(name, math.nan) / baseline.cases if has_range else math.nan,
        design_effect=max(
            design_effect(fit, fit.eligible, partial(test, column)) for test in (is_known, bins.is_outside)
        ),
    )
    if bins.levels or isinstance(column, Categorical):
        new = {level: total for level, total in level_totals(column, trials).items() if level not in bins.levels}
        quality.new_levels = len(new)
        quality.named_levels = [level for level, total in new.items() if not fit.info.disclosure.is_small(total)]
    else:
        tally = Tally.of_cases(column[known], trials[known]) if known.any() else None
        quality.low, quality.high = (tally and fit.info.disclosure.span(tally)) or (None, None)
        quality.baseline_low, quality.baseline_high = bins.span or (None, None)
    return quality


def _more_missing(fit: Scored, variables: list[Quality], baseline: Baseline) -> list[Finding]:
    """A rise that is large, and so clear that the two shares' intervals do not meet."""
    risen, confidence = [], fit.info.confidence
    for each in (each for each in variables if each.missing - each.baseline_missing > _NOTABLE_RISE):
        now = each.interval_of(each.missing, each.cases, confidence)
        then = each.interval_of(each.baseline_missing, baseline.cases, confidence)
        if now[0] > then[1]:
            risen.append(
                f"{fit.info.label(each.variable)} ({percent(each.missing)}, from {percent(each.baseline_missing)})"
            )
    message = f"More values are missing than at the baseline, in {listed(risen)}. Those rows are not scored."
    return [warning("more_missing", message)] if risen else []


def _new_levels(quality: Quality) -> str:
    if not quality.new_levels:
        return "no new level"
    unnamed = quality.new_levels - len(quality.named_levels)
    rare = [f"{unnamed:,} rare {'level' if unnamed == 1 else 'levels'}"] if unnamed else []
    return f"new: {listed([*quality.named_levels, *rare])}"
