import math

import numpy as np

from reportgen.data.sample import Array
from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared import references
from reportgen.steps.shared.misfit import misfit, require_ranking


class SparseFitResult(Result):
    stukel: Test
    osius_rojek: Test  # the square of its z


class SparseFit(Step[SparseFitResult]):
    """Tests of fit that are valid when few rows share the same predictors, as with continuous ones: Stukel's test of
    the link's shape, and Osius and Rojek's normal approximation to Pearson's statistic."""

    name = "sparse_fit"
    heading = "Goodness of fit for sparse data"
    result = SparseFitResult
    requires = {can.FITTED, can.BINOMIAL}
    diagnostic = "the link"
    codes = ("lack_of_fit", "small_misfit")
    in_r = "`LogisticDx::gof`"
    in_sas = "`MODEL / GOF`"

    def run(self, fit: Fitted) -> SparseFitResult:
        fit.require_finite()
        require_ranking(fit)
        eta = fit.eta
        stukel, _ = fit.test_addition(np.array([np.maximum(eta, 0), np.minimum(eta, 0)]) ** 2)
        if not stukel.df:
            raise NotApplicable("There are too few distinct probabilities for the shape of the curve to be tested.")
        claim = "Stukel's test finds that the curve has the wrong shape"
        findings = misfit(fit, "lack_of_fit", claim, stukel.p_value, "Try a spline, an interaction or another link.")
        return SparseFitResult(stukel=stukel, osius_rojek=_osius_rojek(fit, eta), findings=findings)

    def present(self, result: SparseFitResult, page: Page) -> list[Block]:
        tests = {"Stukel": result.stukel, "Osius–Rojek": result.osius_rojek}
        rejecting = " and ".join(name for name, test in tests.items() if test.p_value < page.info.alpha)
        conclusion = f"There is evidence against it ({rejecting})." if rejecting else "Neither test rejects it."
        if not rejecting and any(math.isnan(test.p_value) for test in tests.values()):
            conclusion = "No test that could be run rejects it."
        note = "Stukel's test lets each tail of the curve bend. Osius–Rojek's χ² is the square of its z."
        if math.isnan(result.osius_rojek.p_value):
            note += " That needs independent observations and many patterns."
        rows = [[name, *test.cells(page.numbers)] for name, test in tests.items()]
        formula = [r"G = D_{\text{model}} - D_{\text{with bent tails}}"]
        formula = formula if page.info.notes.compares_deviances else [r"\text{statistic}"]
        return [
            Paragraph(f"The null hypothesis is that the model gives the true probabilities. {conclusion}"),
            Table.of(
                "Tests of fit that hold for sparse data.",
                ["Test", "F" if result.stukel.df_residual else "χ²", "df", "p"],
                rows,
                note,
            ),
            *page.worked("neither tail bends away from the link.", "one does.", formula, result.stukel),
        ]

    def methods(self, result: SparseFitResult, page: Page) -> Method:
        if math.isnan(result.osius_rojek.p_value):
            return Method("Fit was assessed by Stukel's test.", (references.STUKEL,))
        return Method("Fit was assessed by the Stukel and Osius–Rojek tests.", (references.STUKEL, references.OSIUS))


def _osius_rojek(fit: Fitted, eta: Array) -> Test:
    groups, members = fit.patterns
    eta = eta[members]
    if not fit.info.independent or len(groups) - fit.rank < 10:
        return Test()
    p, q = fit.probability[members], fit.link.complement(eta)
    slopes = np.zeros(len(fit.sample))
    slopes[members] = (q - p) * fit.link.density(eta) / (p * q)
    explained = fit.std_errors(fit.design_sums(np.zeros(len(slopes), int), slopes), model_based=True)[0] ** 2
    variance = 2 * (1 - 1 / groups.trials).sum() + ((q - p) ** 2 / (groups.trials * p * q)).sum() - explained
    excess = fit.pattern_results.pearson_chi2 - (len(groups) - fit.rank)
    return Test.chi_square(excess**2 / variance, 1) if variance > 1e-8 else Test()
