from dataclasses import replace

import numpy as np

from reportgen.data.sample import Array
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Figure
from reportgen.document.numbers import count, percent
from reportgen.document.plots import Axis, Panel, Points
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.effects.scenarios import levels_of, predict_at, values_across
from reportgen.model.fitted import Fitted
from reportgen.model.inference import critical_value
from reportgen.model.scored import tally_of
from reportgen.steps.base import Page, Result, Step
from reportgen.steps.shared.curve import POINTS_ON_CURVE, CurvePoint, ObservedBin, curve_marks
from reportgen.steps.shared.misfit import require_ranking
from reportgen.steps.shared.variables import axis_of, percent_axis, value_text


class FittedCurveResult(Result):
    variable: str | None  # None where the axis is the linear predictor
    curve: list[CurvePoint]
    observed: list[ObservedBin]


class FittedCurve(Step[FittedCurveResult]):
    """The fitted probability with its band, over the observed proportions: against the predictor if there is
    one, and otherwise against the linear predictor."""

    name = "fitted_curve"
    heading = "Fitted probabilities"
    result = FittedCurveResult
    requires = {can.FITTED, can.PREDICTS, can.UNWEIGHTED, can.RISKS}
    supporting = True
    in_r = "`predict(se.fit = TRUE)`"
    in_sas = "`EFFECTPLOT FIT`"

    def run(self, fit: Fitted) -> FittedCurveResult:
        fit.require_finite()
        require_ranking(fit)
        name, *others = fit.formula.variables
        alone, ranking, cases = not others and not levels_of(fit, name), fit.ranking, fit.sample.cases
        if len(ranking) < 3 and not alone:
            raise NotApplicable("The model gives only two probabilities, which make no curve.")
        tally = fit.shared(tally_of, name) if alone else _on_link_scale(fit)
        well_filled = len(tally) <= min(60, cases / 10)
        starts = fit.info.disclosure.merged(tally, tally.bins(60 if well_filled else min(max(cases // 15, 3), 20)))
        if len(starts) < 2:
            raise NotApplicable(f"There are too few {fit.info.unit.many} to draw a curve without showing individuals.")
        bins = tally.pooled(starts)
        if alone:
            x = values_across(fit, name, np.linspace(0, 1, POINTS_ON_CURVE), even=True)
            curve = CurvePoint.from_columns(x, *predict_at(fit, {name: x.tolist()}, len(x)))
        else:
            curve = CurvePoint.from_columns(bins.values, *_mean_fitted(fit, starts))
        observed = ObservedBin.from_columns(bins.values, bins.events, bins.trials)
        return FittedCurveResult(variable=name if alone else None, curve=curve, observed=observed)

    def present(self, result: FittedCurveResult, page: Page) -> list[Block]:
        info, curve, observed, name = page.info, result.curve, result.observed, result.variable

        def tip(each: ObservedBin) -> str:
            place = value_text(info, name, each.x, 4) if name else page.numbers.statistic(each.x)
            events = f"{count(each.events)} of {count(each.trials)} ({percent(each.events / each.trials)})"
            return f"{info.axis_label(name) if name else 'Linear predictor'}: {place}; events: {events}"

        shares, sizes = [each.events / each.trials for each in observed], [each.trials for each in observed]
        marks = [*curve_marks(curve), Points([each.x for each in observed], shares, [*map(tip, observed)], sizes)]
        axis = axis_of(info, name) if name else Axis(f"Fitted {info.scale}, from all the predictors")
        alt = f"The fitted probability runs from {percent(curve[0].probability)} to {percent(curve[-1].probability)}."
        caption = (
            f"The fitted probability of {info.event}{'' if name else ', averaged in bins'}, with its "
            f"{page.numbers.level} band, over the observed proportions. A good fit runs through the points, closest "
            "to the largest. The band is for the curve, so points may lie outside it."
        )
        return [Figure(caption, [Panel(axis, percent_axis(), marks, alt)])]


def _on_link_scale(fit: Fitted) -> Tally:
    ranking = fit.ranking
    return replace(ranking, values=fit.link(ranking.values))


def _mean_fitted(fit: Fitted, starts: Array) -> tuple[Array, Array, Array]:
    """Each bin's mean fitted probability, with an interval by the delta method on the scale of the link."""
    ranking, link = fit.ranking, fit.link
    bins, slopes = ranking.pooled(starts), fit.slopes()
    bin_of = np.searchsorted(ranking.values[starts[1:]], fit.probability, side="right")
    gradients = fit.design_sums(bin_of, slopes) / bins.trials[:, None]
    centre = link(bins.values)
    reach = critical_value(fit.info.confidence, fit.t_df) * fit.std_errors(gradients) / link.density(centre)
    return bins.values, link.probability(centre - reach), link.probability(centre + reach)
