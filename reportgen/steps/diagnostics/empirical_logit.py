from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from reportgen import limits
from reportgen.data.disclosure import Cases, Events, Role
from reportgen.data.sample import Array, as_categorical
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Figure, Row, Section, Span, Table
from reportgen.document.numbers import count, percent
from reportgen.document.plots import Axis, Line, Mark, Panel, Points
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.inference import critical_value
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
    group: Annotated[str, Role.MARGIN]  # the level of `by`


class BinnedPredictor(Record):
    variable: str
    log: bool  # the model takes its logarithm
    bins: list[LogitBin]


class EmpiricalLogitResult(Result):
    variables: list[BinnedPredictor]


class EmpiricalLogit(Step[EmpiricalLogitResult]):
    """The observed log-odds in bins of each predictor, as a plot and a table. Split by a factor, it shows an
    interaction."""

    name = "empirical_logit"
    heading = "Empirical logits"
    result = EmpiricalLogitResult
    requires = {can.FITTED, can.PREDICTS}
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
        return EmpiricalLogitResult(variables=[self._variable(fit, name) for name in names])

    def _variable(self, fit: Fitted, name: str) -> BinnedPredictor:
        sample, categories = fit.sample, fit.categories(name)
        uses = [node for node in fit.formula.factors if name in node.variables]
        log = all(node.is_call("log") and node.children[0].kind == "name" for node in uses)
        values = np.asarray(fit.column(name)) if categories is None else categories.codes

        def tally_in(rows: Array | slice) -> Tally:
            return Tally.of(values[rows], sample.events[rows], sample.trials[rows])

        if self.by:
            split = as_categorical(fit.column(self.by))
            if len(split.present()) > MOST_SERIES:
                raise NotApplicable(f"{self.by} has more than {MOST_SERIES} levels, too many to tell apart in a plot.")
            tallies = {split.levels[code]: tally_in(split.codes == code) for code in split.present()}
        else:
            tallies = {"": tally_in(slice(None)) if name in fit.formula.categories else fit.shared(tally_of, name)}
        levels = () if categories is None else categories.levels
        bins = [each for group, tally in tallies.items() for each in self._bins(fit, tally, levels, log, group)]
        return BinnedPredictor(variable=name, log=log, bins=bins)

    def _bins(self, fit: Fitted, tally: Tally, levels: tuple[str, ...], log: bool, group: str) -> list[LogitBin]:
        if self.method == "values" and len(tally) > limits.BINS:
            raise NotApplicable(f"A predictor has more than {limits.BINS:,} values. Use `method: quantile`.")
        if not levels and len(tally) > 2:
            starts = np.arange(len(tally))
            if self.method != "values" and len(tally) > self.bins:
                starts = (tally.quantile_bins if self.method == "quantile" else tally.width_bins)(self.bins)
            tally = tally.pooled(fit.info.disclosure.merged(tally, starts))
        events, others, none = tally.events, tally.trials - tally.events, [None] * len(tally)
        added = 0.5 * ((self.correction == "always") | (events == 0) | (others == 0))
        logits = np.log((events + added) / (others + added))
        errors = np.sqrt(1 / (events + added) + 1 / (others + added))
        reach = critical_value(fit.info.confidence) * errors
        places = (none, [levels[code] for code in tally.values]) if levels else (tally.values, none)
        line = none
        if not levels and len(tally) >= 3:
            line = _line(np.log(tally.values) if log else tally.values, logits, errors)
        ends = logits - reach, logits + reach
        return LogitBin.from_columns(*places, tally.trials, events, logits, *ends, line, [group] * len(tally))

    def present(self, result: EmpiricalLogitResult, page: Page) -> list[Block]:
        info, statistic, rows = page.info, page.numbers.statistic, []
        if not (variables := [variable for variable in result.variables if variable.bins]):
            return []
        for variable in variables:
            rows.append(Row([Span(info.axis_label(variable.variable), "strong"), *[""] * 5]))
            for each in variable.bins:
                cells = [count(each.trials), count(each.events), percent(each.events / each.trials)]
                cells += [statistic(each.logit), f"{statistic(each.conf_low)} to {statistic(each.conf_high)}"]
                rows.append(Row([_bin_label(variable, each, page), *cells], indent=True))
        header = ["Level, or mean of the bin", "Cases", "Events", "Proportion", "Logit", page.numbers.ci]
        when = "in every bin" if self.correction == "always" else "where either is zero"
        table = Table("Empirical logits.", header, rows, f"0.5 is added to the events and the non-events {when}.")
        caption = (
            f"Observed log-odds of {info.event}, with {page.numbers.level} intervals; larger points hold more cases."
        )
        if self.by:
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


def _line(x: Array, logits: Array, errors: Array) -> Any:
    centred = x - np.average(x, weights=errors**-2)
    slope = np.sum(centred * logits / errors**2) / np.sum((centred / errors) ** 2)
    return np.average(logits, weights=errors**-2) + slope * centred


def _bin_label(variable: BinnedPredictor, each: LogitBin, page: Page) -> str:
    value = each.level or value_text(page.info, variable.variable, each.x or 0, 4)
    return f"{each.group}: {value}" if each.group else value


def _panel(variable: BinnedPredictor, page: Page) -> Panel:
    info, name = page.info, variable.variable

    def tip(each: LogitBin) -> str:
        counts = f"{count(each.events)} of {count(each.trials)}"
        return f"{_bin_label(variable, each, page)}: logit {page.numbers.statistic(each.logit)} ({counts})"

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
    alt = f"Empirical logit by {info.label(name)}, from {tip(variable.bins[0])} to {tip(variable.bins[-1])}."
    if few:
        return Panel(Axis("Empirical logit"), Axis(info.axis_label(name), categories=levels), marks, alt)
    return Panel(axis_of(info, name, variable.log), Axis("Empirical logit"), marks, alt)
