import numpy as np

from reportgen.document.blocks import Block, Figure, Paragraph, Section, Table
from reportgen.document.numbers import percent
from reportgen.document.plots import Axis, Line, Mark, Panel
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.performance.measures import above
from reportgen.model.scored import Scored
from reportgen.schema import Probabilities, Record
from reportgen.steps.base import Method, Page, Result, Step, note
from reportgen.steps.shared import references
from reportgen.steps.shared.misfit import require_ranking
from reportgen.steps.shared.variables import percent_axis


class Benefit(Record):
    threshold: float
    model: float
    treat_all: float


class DecisionCurveResult(Result):
    thresholds: list[Benefit]


class DecisionCurve(Step[DecisionCurveResult]):
    """The net benefit of treating those whose risk is above a threshold, against treating everyone or no one."""

    name = "decision_curve"
    heading = "Decision curve"
    result = DecisionCurveResult
    requires = {can.PREDICTS, can.UNWEIGHTED, can.RISKS}
    in_r = "`dcurves::dca`"
    in_sas = "The `%DCA` macro"

    thresholds: Probabilities = []
    """The threshold probabilities. By default, 50 up to the 99th percentile of risk."""

    def run(self, fit: Scored) -> DecisionCurveResult:
        require_ranking(fit)
        ranking, cases, events = fit.ranking, fit.sample.cases, fit.sample.total_events
        highest = np.clip(np.ceil(ranking.quantiles([0.99])[0] * 20) / 20, 0.05, 0.95)
        thresholds = np.unique(self.thresholds or np.linspace(highest / 50, highest, 50))
        # Between two thresholds, the benefit changes by the outcomes of just the cases that lie there.
        apart = fit.info.disclosure.apart(ranking, np.searchsorted(ranking.values, thresholds))
        too_close = f"set apart {fit.info.disclosure.rule} ({fit.info.disclosure.setting})"
        if not apart.any():
            raise NotApplicable(f"Each threshold would {too_close}.")
        findings = [] if apart.all() else [note("withheld", f"Thresholds are left out where they would {too_close}.")]
        thresholds = thresholds[apart]
        hits, alarms = above(ranking, thresholds)
        odds = thresholds / (1 - thresholds)
        benefits = (hits - alarms * odds) / cases, (events - (cases - events) * odds) / cases
        return DecisionCurveResult(thresholds=Benefit.from_columns(thresholds, *benefits), findings=findings)

    def present(self, result: DecisionCurveResult, page: Page) -> list[Block]:
        rows, statistic = result.thresholds, page.numbers.statistic
        better = [row.threshold for row in rows if row.model > max(row.treat_all, 0) + 1e-12]
        words = "At none of these thresholds does the model beat both acting on all and acting on none."
        if better:
            words = (
                f"The model beats both acting on all and acting on none at {len(better)} of these {len(rows)} "
                f"thresholds, lying between {percent(better[0])} and {percent(better[-1])}."
            )
        if page.info.origin == "fitted":
            words += " These are the data that it was fitted to, which flatters it."
        x, highest = [row.threshold for row in rows], max(0.01, *(max(row.model, row.treat_all) for row in rows))
        marks: list[Mark] = [
            Line(x, [row.model for row in rows], "Model"),
            Line(x, [row.treat_all for row in rows], "Act on all"),
            Line(x, [0] * len(x), "Act on none"),
        ]
        axes = percent_axis("Threshold probability"), Axis("Net benefit", limits=(-highest / 5, highest * 1.05))
        cells = [[percent(row.threshold), statistic(row.model), statistic(row.treat_all)] for row in rows]
        table = Table.of(
            f"Net benefit, in true positives per {page.info.unit.one}.", ["Threshold", "Model", "Act on all"], cells
        )
        caption = "Net benefit. A useful model lies above both other lines at the thresholds that matter in practice."
        figure = Figure(caption, [Panel(*axes, marks, words)])
        return [Paragraph(words), figure, Section("Net benefit at each threshold", [table], folded=True)]

    def methods(self, result: DecisionCurveResult, page: Page) -> Method:
        return Method("Net benefit was shown by a decision curve.", (references.VICKERS,))
