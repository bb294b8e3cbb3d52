import math

from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import latex
from reportgen.document.words import listed, sentence
from reportgen.errors import NotApplicable
from reportgen.formula.terms import term_name
from reportgen.model.capabilities import LIKELIHOOD
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.schema import Number
from reportgen.steps.base import Method, Page, Result, Step, note


class TermTest(Test):
    term: str
    label: str


class LikelihoodRatioResult(Result):
    overall: Test
    terms: list[TermTest]
    deviance: Number
    intercept: bool


class LikelihoodRatio(Step[LikelihoodRatioResult]):
    """Drop-in-deviance tests of the whole model and of each term (type II). With robust errors they are Wald
    tests, and with quasi-binomial errors F tests."""

    name = "likelihood_ratio"
    heading = "Tests of the model"
    result = LikelihoodRatioResult
    supporting = True
    codes = ("approximate",)
    in_r = "`anova(null, fit)`, `car::Anova`"
    in_sas = "Global Null Hypothesis. Without interactions, the tests of terms are also those of `PROC GENMOD TYPE3`"

    def run(self, fit: Fitted) -> LikelihoodRatioResult:
        terms = fit.formula.terms
        if not len(everything := fit.without(terms)):
            raise NotApplicable("The model has no predictors to test.")
        tests = zip(terms, fit.term_tests(terms), strict=True)
        rough = note("approximate", "Under separation these tests are rougher approximations than usual.")
        return LikelihoodRatioResult(
            overall=fit.test(everything),
            terms=[TermTest(term=term_name(term), label=fit.label(term), **test.as_fields()) for term, test in tests],
            deviance=fit.results.deviance if fit.can(LIKELIHOOD) else math.nan,
            intercept=fit.formula.intercept,
            findings=[rough] if fit.is_separated else [],
        )

    def present(self, result: LikelihoodRatioResult, page: Page) -> list[Block]:
        info, numbers, overall = page.info, page.numbers, result.overall
        conclusion = "These data do not show that any predictor is associated with the outcome."
        if overall.p_value < info.alpha:
            conclusion = "There is evidence that at least one predictor is associated with the outcome."
        if not result.intercept:
            conclusion = (
                f"With no intercept, that null hypothesis fixes the {info.scale} of every row, so the test does not "
                "show whether a predictor is associated with the outcome."
            )
        outcome = f"{overall.in_words(numbers, info.notes.symbol)}. {conclusion}"
        if math.isnan(overall.p_value):
            outcome = "no p-value: separation, or too few clusters, leaves the covariance that it needs undefined."
        null, alternative = "every predictor's coefficient is 0", "at least one is not"
        hypotheses = f"The null hypothesis is that {null}; the alternative, that {alternative}."
        formula = [r"\text{statistic}"]
        if info.notes.compares_deviances:
            without, full = (latex(numbers.statistic(result.deviance + rise)) for rise in (overall.statistic, 0))
            formula = [r"G = D_{\text{null}} - D_{\text{model}}", f"= {without} - {full}"]
        blocks: list[Block] = [Paragraph(f"{hypotheses} The {info.notes.test} test gives {outcome}")]
        blocks += page.worked(f"{null}.", f"{alternative}.", formula, overall, conclusion)
        if len(result.terms) == 1:
            return blocks
        rows = [[info.heading(term.label), *term.cells(numbers)] for term in result.terms]
        table_note = (
            "The null hypothesis of each row is that the term's coefficients are 0, given the other terms except "
            "those that contain it (type II)."
        )
        if any(math.isnan(term.p_value) for term in result.terms):
            table_note += " A term has no p-value where it is aliased, or where its covariance is undefined."
        clear = listed(term.label for term in result.terms if term.p_value < info.alpha)
        verdict = f"there is evidence for {clear}" if clear else "no one term is clearly needed"
        if untested := listed(term.label for term in result.terms if math.isnan(term.p_value)):
            verdict += f" (there is no test for {untested})"
        if not result.intercept:
            verdict += ", though with no intercept a term may only be standing in for one"
        caption, header = f"{sentence(info.notes.test)} test of each term.", ["Term", info.notes.symbol, "df", "p"]
        return [*blocks, Table.of(caption, header, rows, table_note), Paragraph(f"Given the other terms, {verdict}.")]

    def methods(self, result: LikelihoodRatioResult, page: Page) -> Method:
        return Method(f"Terms were assessed by type II {page.info.notes.test} tests.")
