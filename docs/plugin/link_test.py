"""Pregibon's link test, as a step of reportgen."""

import numpy as np
import statsmodels.api as sm
from matplotlib.figure import Figure as Canvas

from reportgen.plugin import Block, Figure, Fitted, Page, Paragraph, Picture, Result, Step, capabilities, warning


class LinkTestResult(Result):
    p_value: float
    plot: Picture


class LinkTest(Step[LinkTestResult]):
    """Whether the square of the linear predictor adds to the model."""

    name = "link_test"
    heading = "Link test"
    result = LinkTestResult
    requires = {capabilities.BINOMIAL, capabilities.INDEPENDENT}
    codes = ("wrong_link",)

    bins: int = 10
    """The number of bars in the histogram."""

    def run(self, fit: Fitted) -> LinkTestResult:
        fit.require_finite()
        model = fit.results.model  # statsmodels' own; fit.frame has the rows as a DataFrame
        eta = fit.results.predict(which="linear")
        squared = sm.GLM(
            model.endog,
            np.column_stack([np.ones_like(eta), eta, eta**2]),
            family=sm.families.Binomial(model.family.link),
            freq_weights=model.freq_weights * model.n_trials,
        ).fit()
        canvas = Canvas(figsize=(4, 2), layout="constrained")
        canvas.subplots().hist(fit.probability, self.bins, weights=fit.frame["trials"])
        result = LinkTestResult(p_value=squared.pvalues[2], plot=Picture.from_figure(canvas, "The fitted risks."))
        if result.p_value < fit.info.alpha:
            result.findings = [warning("wrong_link", "The link test finds a curve that the model lacks.")]
        return result

    def present(self, result: LinkTestResult, page: Page) -> list[Block]:
        words = f"For the square of the linear predictor, {page.numbers.p_equals(result.p_value)}."
        return [Paragraph(words), Figure("The fitted risks.", [result.plot])]
