import math

from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import significant
from reportgen.document.words import listed
from reportgen.errors import NotApplicable
from reportgen.model.effects.curvature import Curvature, curvature_of, straight_terms, usual_knots
from reportgen.model.fitted import Fitted
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared.misfit import misfit, require_overlap


class LinearityResult(Result):
    variables: list[Curvature]


class Linearity(Step[LinearityResult]):
    """For each number entered as a straight line, a test of whether a curve, `ns(x, 3)`, fits better."""

    name = "linearity"
    heading = "Linearity"
    result = LinearityResult
    diagnostic = "linearity"
    codes = ("nonlinear", "small_misfit")
    in_r = "`anova(fit, update(fit, . ~ . - x + ns(x, 3)))`"
    in_sas = "`EFFECT SPLINE(x / NATURALCUBIC)`"

    def run(self, fit: Fitted) -> LinearityResult:
        require_overlap(fit)
        if not (variables := fit.shared(curvature_of)):
            raise NotApplicable("No predictor with three or more values is entered as a straight line.")
        findings, nodes = [], {str(node): node for node in straight_terms(fit)}
        for each in (each for each in variables if each.adjusted_p_value < fit.info.alpha):
            claim = f"The effect of {each.label} is not linear on the {fit.info.scale} scale"
            advice = f"One slope does not describe it: try `ns({each.variable}, 3)`."
            if usual_knots(fit, nodes[each.variable]) is None:
                advice = "One slope does not describe it. Most of its values are the same, so try ranges, with `cut()`."
            findings += misfit(fit, "nonlinear", claim, each.adjusted_p_value, advice, each.mean_gap)
        return LinearityResult(variables=variables, findings=findings)

    def present(self, result: LinearityResult, page: Page) -> list[Block]:
        info, numbers = page.info, page.numbers
        header = ["Predictor", info.notes.symbol, "df", "p"]
        rows = [[info.heading(each.label), *each.cells(numbers)] for each in result.variables]
        if len(result.variables) > 1:
            header.append("Holm p")
            rows = [[*row, numbers.p(each.adjusted_p_value)] for row, each in zip(rows, result.variables, strict=True)]
        header.append("Gap")
        rows = [[*row, significant(100 * each.mean_gap, 2)] for row, each in zip(rows, result.variables, strict=True)]
        note = (
            "The gap is the average difference between the line's and the spline's probabilities, in percentage points."
        )
        if any(math.isnan(each.p_value) for each in result.variables):
            note += " A row has no test where there are too few events, or clusters, for a spline."
        curved = listed(each.label for each in result.variables if each.adjusted_p_value < info.alpha)
        conclusion = f"There is evidence of a curve for {curved}" if curved else "There is no clear evidence of a curve"
        if all(math.isnan(each.p_value) for each in result.variables):
            conclusion = "It cannot be tested on these data"
        conclusion += (
            ", allowing for the number of tests." if sum(each.p_value >= 0 for each in result.variables) > 1 else "."
        )
        null = f"The null hypothesis is that each predictor's effect is a straight line on the {info.scale} scale."
        first, formula = result.variables[0], [r"G = D_{\text{line}} - D_{\text{spline}}"]
        formula = formula if info.notes.compares_deviances else [r"\text{statistic}"]
        return [
            Paragraph(f"{null} {conclusion}"),
            Table.of("A natural spline with 3 df against a straight line.", header, rows, note),
            *page.worked(f"the effect of {first.label} is a straight line.", "it is a curve.", formula, first),
        ]

    def methods(self, result: LinearityResult, page: Page) -> Method:
        return Method(f"Linearity was checked by {page.info.notes.test} tests against natural cubic splines with 3 df.")
