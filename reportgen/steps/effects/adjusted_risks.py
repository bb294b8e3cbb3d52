from reportgen.document.blocks import Block, Figure, Paragraph, Row, Span, Table
from reportgen.document.numbers import percent
from reportgen.document.plots import Panel, estimates_panel
from reportgen.errors import InputError, NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.effects.following import free_predictors
from reportgen.model.effects.scenarios import levels_of
from reportgen.model.fitted import Fitted
from reportgen.schema import Names, Record
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared.estimability import extrapolation
from reportgen.steps.shared.risks import Risk, risks_at
from reportgen.steps.shared.variables import MOST_PANELS, outcome_text, outcomes_text, percent_axis, points_interval


class Risks(Record):
    variable: str
    levels: list[Risk]
    outcome: str | None = None  # where there are several


class AdjustedRisksResult(Result):
    variables: list[Risks]


class AdjustedRisks(Step[AdjustedRisksResult]):
    """The average risk if every case had each level (standardisation), with risk differences and risk ratios."""

    name = "adjusted_risks"
    heading = "Adjusted risks"
    result = AdjustedRisksResult
    requires = {can.FITTED, can.PROBABILITIES, can.RISKS}
    codes = ("extrapolation",)
    in_r = "`marginaleffects::avg_predictions`, `avg_comparisons`"
    in_sas = "The `%Margins` and `%NLMeans` macros"

    variables: Names = []
    """The predictors to show. By default, every category and 0/1 variable."""
    at: dict[str, Names] = {}
    """Values to compare for a number, the reference first: `{age: [40, 60]}`."""

    def run(self, fit: Fitted) -> AdjustedRisksResult:
        names = [*self.variables, *self.at] or [name for name in free_predictors(fit) if levels_of(fit, name)]
        if not names:
            raise NotApplicable("No predictor has levels. For a number, name the values to compare under `at`.")
        variables = [
            self._risks(fit, fit.predictor_named(name), outcome)
            for name in dict.fromkeys(names)
            for outcome in fit.response.outcomes
        ]
        if fit.is_separated and not any(row.risk >= 0 for each in variables for row in each.levels[1:]):
            fit.require_finite()
        return AdjustedRisksResult(variables=variables, findings=extrapolation(fit, self.at))

    def _risks(self, fit: Fitted, name: str, outcome: str | None) -> Risks:
        if not (levels := self.at.get(name) or levels_of(fit, name)):
            raise InputError(f"{name!r} is a number. Name the values to compare, as `at: {{{name}: [1, 2]}}`.")
        return Risks(variable=name, levels=risks_at(fit, name, levels, outcome), outcome=outcome)

    def present(self, result: AdjustedRisksResult, page: Page) -> list[Block]:
        info, numbers, rows = page.info, page.numbers, []
        for each in result.variables:
            label = info.axis_label(each.variable)
            if each.outcome is not None:
                label += f": {outcome_text(info, each.outcome)}"
            rows.append(Row([Span(label, "strong"), "", "", ""]))
            for row in each.levels:
                cells = ["0 (reference)", "1 (reference)"]
                if row.difference and row.log_ratio:
                    cells = [points_interval(row.difference), numbers.ratio_interval(*row.log_ratio.ratios)]
                risk = numbers.percent_interval(row.risk, row.conf_low, row.conf_high)
                rows.append(Row([row.level, risk, *cells], indent=True))
        header = ["", *(f"{title} ({numbers.ci})" for title in ("Risk", "Difference, points", "Risk ratio"))]
        words = (
            f"Each risk is the average probability of {outcomes_text(info)} that the model gives when every "
            f"{info.unit.one} is set to that level and keeps its other values. It describes a population only if they "
            "were not sampled by their outcome, as they are in a case-control study."
        )
        caption = f"Adjusted risks with {numbers.level} intervals. The table gives the interval of each difference."
        return [
            Paragraph(words),
            Table("Adjusted risks, risk differences and risk ratios.", header, rows, "Delta-method intervals."),
            Figure(caption, [_panel(each, page) for each in result.variables[:MOST_PANELS]]),
        ]

    def methods(self, result: AdjustedRisksResult, page: Page) -> Method:
        return Method("Adjusted risks, with their differences and ratios, came from marginal standardisation.")


def _panel(each: Risks, page: Page) -> Panel:
    levels, risks, low, high = zip(*((o.level, o.risk, o.conf_low, o.conf_high) for o in each.levels), strict=True)
    described = [f"{level}: {percent(risk)}" for level, risk in zip(levels, risks, strict=True)]
    alt = f"Adjusted risk by {page.info.label(each.variable)}. {'; '.join(described[:6])}."
    panel = estimates_panel(levels, percent_axis("Adjusted risk"), risks, low, high, alt)
    panel.y.label = page.info.axis_label(each.variable)
    panel.title = outcome_text(page.info, each.outcome)
    return panel
