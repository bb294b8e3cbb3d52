import numpy as np

from reportgen.document.blocks import Block, Figure
from reportgen.document.numbers import percent
from reportgen.document.plots import Axis, Mark, Panel, Points
from reportgen.document.words import listed
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.effects.following import free_predictors, interacting
from reportgen.model.effects.scenarios import Value, levels_of, predict_at, values_across
from reportgen.model.fitted import Fitted
from reportgen.schema import Names, Record
from reportgen.steps.base import Page, Result, Step
from reportgen.steps.shared.curve import POINTS_ON_CURVE, CurvePoint, curve_marks
from reportgen.steps.shared.variables import (
    MOST_PANELS,
    MOST_SERIES,
    axis_of,
    outcome_text,
    outcomes_text,
    percent_axis,
    typical_values,
    value_text,
)

_ALONG, _SLICES = np.linspace(0, 1, POINTS_ON_CURVE), np.array([0.1, 0.5, 0.9])


class Plot(Record):
    variable: str
    levels: list[str]  # if it has any, each x is an index into these
    by: str | None
    curves: dict[str, list[CurvePoint]]
    outcome: str | None = None  # where there are several
    omits_levels: bool = False  # of `by`


class EffectPlotsResult(Result):
    variables: list[Plot]
    held: dict[str, str]


class EffectPlots(Step[EffectPlotsResult]):
    """The fitted probability across each predictor, the others held at typical values. It follows splines, and
    draws a curve for each level of a predictor that interacts with it."""

    name = "effect_plots"
    heading = "Effect plots"
    result = EffectPlotsResult
    requires = {can.FITTED, can.PROBABILITIES, can.RISKS}
    in_r = "`marginaleffects::plot_predictions`, `effects::allEffects`"
    in_sas = "`EFFECTPLOT SLICEFIT`"

    variables: Names = []
    """The predictors to draw. By default, all."""
    by: str | None = None
    """A predictor to draw separate curves for. By default, one that interacts."""

    def run(self, fit: Fitted) -> EffectPlotsResult:
        fit.require_finite()
        if not (names := self.variables or free_predictors(fit)[:MOST_PANELS]):
            raise NotApplicable("The model has no predictors.")
        plots = [self._plot(fit, fit.predictor_named(name), each) for name in names for each in fit.response.outcomes]
        return EffectPlotsResult(variables=plots, held=typical_values(fit))

    def _plot(self, fit: Fitted, name: str, outcome: str | None) -> Plot:
        levels = levels_of(fit, name) or []
        x = np.arange(len(levels)) if levels else values_across(fit, name, _ALONG, even=True)
        partners = [fit.predictor_named(self.by)] if self.by else interacting(fit, name)
        by = next((each for each in partners if each != name), None)
        settings: dict[str, dict[str, list[Value]]] = {"": {}}
        omits_levels = False
        if by:
            values = levels_of(fit, by) or values_across(fit, by, _SLICES, even=False).tolist()
            settings = {value_text(fit.info, by, value, 3): {by: [value] * len(x)} for value in values[:MOST_SERIES]}
            omits_levels = len(values) > MOST_SERIES
        curves = {
            label: CurvePoint.from_columns(
                x, *predict_at(fit, {name: levels or x.tolist(), **setting}, len(x), outcome)
            )
            for label, setting in settings.items()
        }
        return Plot(variable=name, levels=levels, by=by, curves=curves, outcome=outcome, omits_levels=omits_levels)

    def present(self, result: EffectPlotsResult, page: Page) -> list[Block]:
        info = page.info
        always_varied = result.variables[0].variable if len(result.variables) == 1 else None
        held = [f"{info.label(name)} {value}" for name, value in result.held.items() if name != always_varied]
        caption = (
            f"The fitted probability of {outcomes_text(info)}, with {page.numbers.level} intervals. A flat line "
            "means no effect, and a narrow band a precise one."
        )
        if len(result.held) > 1:
            caption += f" Predictors not varied in a panel are held at: {listed(held, most=20)}."
        for by in dict.fromkeys(plot.by for plot in result.variables if plot.by and plot.omits_levels):
            caption += f" Where a panel is split by {info.label(by)}, only its first {MOST_SERIES} levels are drawn."
        return [Figure(caption, [_panel(plot, page) for plot in result.variables])]


def _panel(plot: Plot, page: Page) -> Panel:
    info, marks = page.info, list[Mark]()
    for series, curve in plot.curves.items():
        x, y, low, high = zip(*((p.x, p.probability, p.conf_low, p.conf_high) for p in curve), strict=True)
        points = Points(y, x, low=low, high=high, series=series)
        marks += [points] if plot.levels else curve_marks(curve, series)
    ends = f"{percent(y[0])} at one end, {percent(y[-1])} at the other"
    alt = f"Fitted probability by {info.label(plot.variable)}: {ends}."
    title = outcome_text(info, plot.outcome)
    if plot.by:
        title = f"{title}, by {info.label(plot.by)}" if title else f"By {info.label(plot.by)}"
    if plot.levels:
        return Panel(percent_axis(), Axis(info.axis_label(plot.variable), categories=plot.levels), marks, alt, title)
    return Panel(axis_of(info, plot.variable), percent_axis(), marks, alt, title)
