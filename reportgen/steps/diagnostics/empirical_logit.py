import math
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from reportgen import limits
from reportgen.data.disclosure import Cases, Events, Observed, Role
from reportgen.data.sample import Array, Sample, as_categorical
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Figure, Row, Section, Span, Table
from reportgen.document.numbers import count, percent, printed
from reportgen.document.plots import Axis, Line, Mark, Panel, Points
from reportgen.document.words import sentence
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.inference import critical_value
from reportgen.model.info import ModelInfo
from reportgen.model.scored import tally_of
from reportgen.schema import Names, Record
from reportgen.steps.base import Page, Result, Step
from reportgen.steps.shared.variables import MOST_PANELS, MOST_SERIES, axis_of, value_text

_MOST_LEVELS_DRAWN = 60


class LogitBin(Record):
    x: Annotated[float | None, Role.IDENTIFIES]
    level: Annotated[str | None, Role.MARGIN]
    trials: Cases
    events: Events
    logit: float
    conf_low: float
    conf_high: float
    line: float | None  # the fitted line's height here
    group: Annotated[str, Role.MARGIN]  # the level of `by`, or the split of the outcome
    proportion: Observed = math.nan  # with the event; weighted, in a survey


class BinnedPredictor(Record):
    variable: str
    log: bool  # the model takes its logarithm
    bins: list[LogitBin]


class EmpiricalLogitResult(Result):
    variables: list[BinnedPredictor]
    splits_left_out: int = 0  # of an outcome with too many categories to draw


class Subset(NamedTuple):
    sample: Sample  # with one event
    rows: Array | slice


class EmpiricalLogit(Step[EmpiricalLogitResult]):
    """The observed log-odds in bins of each predictor, as a plot and a table. Split by a factor, it shows an
    interaction. An ordinal outcome has a series for each cut, and a multinomial one for each category."""

    name = "empirical_logit"
    heading = "Empirical logits"
    result = EmpiricalLogitResult
    requires = {can.FITTED, can.PROBABILITIES, can.RISKS}
    supporting = True
    in_r = "`Stat2Data::emplogitplot1`, `emplogitplot2`"
    in_sas = "`PROC RANK`, `PROC MEANS`, `PROC SGPLOT`"

    variables: Names = []
    """The predictors to show. By default, all."""
    by: str | None = None
    """A factor to split the points by."""
    bins: int = Field(default=10, ge=2, le=limits.BINS)
    """The number of bins. A number with no more values than this gets a bin for each."""
    method: Literal["quantile", "width", "values"] = "quantile"
    """Bins with equal numbers of cases, of equal width, or one for each value."""
    correction: Literal["when_needed", "always"] = "when_needed"
    """When 0.5 is added to both counts: only where one is zero, or always."""

    def columns(self) -> list[str]:
        return [self.by] if self.by else []

    def run(self, fit: Fitted) -> EmpiricalLogitResult:
        names = [name for name in map(fit.predictor_named, self.variables or fit.formula.predictors) if name != self.by]
        if not names:
            raise NotApplicable("The model has no predictors to plot.")
        series = self._series(fit)
        fit.tally_ahead(names)
        return EmpiricalLogitResult(
            variables=[self._variable(fit, name, series) for name in names],
            splits_left_out=max(len(fit.response.splits) - MOST_SERIES, 0),
        )

    def _series(self, fit: Fitted) -> dict[str, Subset]:
        sample = fit.sample
        if splits := fit.response.splits:
            if self.by:
                raise NotApplicable("The points are split by the outcome's categories already. Leave out `by`.")
            if fit.info.disclosure.min_count > 1:
                raise NotApplicable("One series less another could give away a small count (`output.min_count`).")
            drawn = np.linspace(0, len(splits) - 1, min(len(splits), MOST_SERIES)).round().astype(int)
            return {
                split.label: Subset(sample.as_binary(split.events), sample.is_in(split.events + split.others))
                for split in (splits[index] for index in drawn)
            }
        if not self.by:
            return {"": Subset(sample, slice(None))}
        factor = as_categorical(fit.column(self.by))
        if len(factor.present()) > MOST_SERIES:
            raise NotApplicable(f"{self.by} has more than {MOST_SERIES} levels, too many to tell apart in a plot.")
        return {factor.levels[code]: Subset(sample, factor.codes == code) for code in factor.present()}

    def _variable(self, fit: Fitted, name: str, series: dict[str, Subset]) -> BinnedPredictor:
        categories = fit.categories(name)
        uses = [node for node in fit.formula.factors if name in node.variables]
        log = all(node.is_call("log") and node.children[0].kind == "name" for node in uses)
        values = np.asarray(fit.column(name)) if categories is None else categories.codes
        levels, bins = () if categories is None else categories.levels, []
        for group, (sample, rows) in series.items():
            if group or name in fit.formula.categories:
                tally = Tally.of(values[rows], sample.events[rows], sample.trials[rows])
            else:
                tally = fit.shared(tally_of, name)
            starts = self._starts(fit, tally, bool(levels))
            pooled = tally if len(starts) == len(tally) else tally.pooled(starts)
            counts = pooled.events, pooled.trials
            if not fit.info.independent:
                bin_of = np.full(len(sample), len(starts))  # the rows of other subsets make a last bin
                bin_of[rows] = np.searchsorted(tally.values[starts], values[rows], side="right") - 1
                events, trials = sample.effective_counts(bin_of, fit.units())
                counts = events[: len(starts)], trials[: len(starts)]
            bins += self._bins(fit, pooled, counts, levels, log, group)
        return BinnedPredictor(variable=name, log=log, bins=bins)

    def _starts(self, fit: Fitted, tally: Tally, has_levels: bool) -> Array:
        """The first of the tally's values in each bin."""
        if self.method == "values" and len(tally) > limits.BINS:
            raise NotApplicable(f"A predictor has more than {limits.BINS:,} values. Use `method: quantile`.")
        starts = np.arange(len(tally))
        if has_levels or len(tally) <= 2:
            return starts
        if self.method != "values" and len(tally) > self.bins:
            starts = (tally.quantile_bins if self.method == "quantile" else tally.width_bins)(self.bins)
        return fit.info.disclosure.merged(tally, starts)

    def _bins(
        self, fit: Fitted, tally: Tally, counts: tuple[Array, Array], levels: tuple[str, ...], log: bool, group: str
    ) -> list[LogitBin]:
        """`counts` are the events and trials that the bins are worth, given any weights and clusters."""
        (events, trials), none = counts, [None] * len(tally)
        is_corrected = (self.correction == "always") | (tally.events == 0) | (tally.events == tally.trials)
        added = np.where(is_corrected, 0.5, 0)
        logits, errors = fit.info.scale.empirical.of_counts(events + added, trials - events + added)
        reach = critical_value(fit.info.confidence, fit.sample.in_design.df if fit.sample.survey else None) * errors
        places = (none, [levels[code] for code in tally.values]) if levels else (tally.values, none)
        line = none
        if not levels and len(tally) >= 3:
            line = _line(np.log(tally.values) if log else tally.values, logits, errors)
        ends, groups = (logits - reach, logits + reach), [group] * len(tally)
        return LogitBin.from_columns(*places, tally.trials, tally.events, logits, *ends, line, groups, events / trials)

    def present(self, result: EmpiricalLogitResult, page: Page) -> list[Block]:
        info, statistic, rows = page.info, page.numbers.statistic, []
        if not (variables := [variable for variable in result.variables if variable.bins]):
            return []
        for variable in variables:
            rows.append(Row([Span(info.axis_label(variable.variable), "strong"), *[""] * 5]))
            for each in variable.bins:
                cells = [count(each.trials), count(each.events), percent(_proportion(each))]
                low, high = each.conf_low, each.conf_high
                cells += [statistic(each.logit), printed(f"{statistic(low)} to {statistic(high)}", low=low, high=high)]
                rows.append(Row([_bin_label(variable, each, page), *cells], indent=True))
        scale = info.scale.empirical
        header = ["Level, or mean of the bin", "n", "Events", "Proportion", sentence(scale.name), page.numbers.ci]
        when = "in every bin" if self.correction == "always" else "where either is zero"
        note = f"0.5 is added to the events and the non-events {when}."
        if info.outcome.categories:
            header[2], note = "Count", f"{_splits_in_words(info)[0]} 0.5 is added to both counts {when}."
        if info.impute:
            note += " Imputed values are counted as if they were observed, so the intervals are a little narrow."
        if info.notes.units or info.survey:
            note += " The intervals allow for the dependence between rows."
        if info.survey:
            note += " Proportions are weighted, and counts are not."
        table = Table(f"Empirical {scale.name}s.", header, rows, note)
        caption = f"Observed {scale.quantity} of {info.event}, with {page.numbers.level} intervals; "
        caption += f"larger points hold more {info.unit.many}."
        if info.outcome.categories:
            caption += f" {_splits_in_words(info)[1]}"
            if result.splits_left_out:
                caption += f" To keep them apart, {MOST_SERIES} series are drawn and {result.splits_left_out} are not."
        elif self.by:
            caption += f" Split by {info.label(self.by)}: patterns that run parallel suggest no interaction."
        elif any(variable.bins[0].line is not None for variable in variables):
            caption += " Points that scatter about the weighted straight line, with no bend, support a linear effect."
        else:
            caption += " Intervals that do not overlap show levels that differ."
        if not info.ratios:
            caption += f" The model is linear on the {info.scale} scale, which differs in the tails."
        if len(info.predictors) > 1:
            caption += " No panel is adjusted for the other predictors."
        panels = sorted((_panel(each, page) for each in variables), key=lambda panel: len(panel.y.categories))
        panels = [panel for panel in panels if len(panel.y.categories) <= _MOST_LEVELS_DRAWN][:MOST_PANELS]
        if len(panels) < len(variables):
            caption += " The table has the predictors that are not drawn."
        figures: list[Block] = [Figure(caption, panels)] if panels else []
        return [*figures, Section("The bins", [table], folded=True) if len(rows) > 12 else table]


def _splits_in_words(info: ModelInfo) -> tuple[str, str]:
    """For the table, and for the figure."""
    if can.ORDERED in info.capabilities:
        counts = "The count is of those above the cut."
        return counts, "Each cut has a series: where they keep the same distance apart, one effect fits them all."
    counts = f"The count is of those in the category, among those in it or in “{info.outcome.reference}”."
    return counts, f"Each has a series, against “{info.outcome.reference}”: a straight one supports a linear effect."


def _proportion(each: LogitBin) -> float:
    """Results of format 1 lack it."""
    return each.events / each.trials if math.isnan(each.proportion) else each.proportion


def _line(x: Array, logits: Array, errors: Array) -> Any:
    centred = x - np.average(x, weights=errors**-2)
    slope = np.sum(centred * logits / errors**2) / np.sum((centred / errors) ** 2)
    return np.average(logits, weights=errors**-2) + slope * centred


def _bin_label(variable: BinnedPredictor, each: LogitBin, page: Page) -> str:
    value = each.level or value_text(page.info, variable.variable, each.x or 0, 4)
    return f"{each.group}: {value}" if each.group else value


def _panel(variable: BinnedPredictor, page: Page) -> Panel:
    info, name, scale = page.info, variable.variable, page.info.scale.empirical.name
    title = f"Empirical {scale}"

    def tip(each: LogitBin) -> str:
        counts = f"{count(each.events)} of {count(each.trials)}"
        return f"{_bin_label(variable, each, page)}: {scale} {page.numbers.statistic(each.logit)} ({counts})"

    # A number with two values reads best as two categories.
    few = len({each.x for each in variable.bins}) <= 2
    labels = [each.level or value_text(info, name, each.x or 0, 4) for each in variable.bins] if few else []
    levels = list(dict.fromkeys(labels))
    places = [float(levels.index(label)) for label in labels] or [each.x or 0.0 for each in variable.bins]
    marks: list[Mark] = []
    for group in dict.fromkeys(each.group for each in variable.bins):
        bins = [each for each in variable.bins if each.group == group]
        along = [place for place, each in zip(places, variable.bins, strict=True) if each.group == group]
        if bins[0].line is not None:
            marks.append(Line(along, [each.line or 0.0 for each in bins], group))
        logits, sizes = [each.logit for each in bins], [each.trials for each in bins]
        ends = [each.conf_low for each in bins], [each.conf_high for each in bins]
        x, y = (logits, along) if few else (along, logits)
        marks.append(
            Points(x, y, [f"{info.heading(info.label(name))} {tip(each)}" for each in bins], sizes, *ends, series=group)
        )
    alt = f"{title} by {info.label(name)}, from {tip(variable.bins[0])} to {tip(variable.bins[-1])}."
    if few:
        return Panel(Axis(title), Axis(info.axis_label(name), categories=levels), marks, alt)
    return Panel(axis_of(info, name, variable.log), Axis(title), marks, alt)
