import math

from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import count, fixed
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.model.info import ModelInfo
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared import references
from reportgen.steps.shared.deviance import deviance_bias, pattern_kind, require_large_groups
from reportgen.steps.shared.misfit import misfit

_MOST_BIAS = 0.4  # in standard deviations. With more, a test at 5% rejects over a tenth of correct models.


class GoodnessOfFitResult(Result):
    deviance: Test
    pearson: Test
    groups: int


class GoodnessOfFit(Step[GoodnessOfFitResult]):
    """Deviance and Pearson tests of fit. Rows that are not grouped are pooled where all their predictors are equal. It
    is skipped unless 80% of the groups have five or more trials, and expect at least 0.25 of each outcome."""

    name = "goodness_of_fit"
    heading = "Goodness of fit"
    result = GoodnessOfFitResult
    requires = {can.FITTED, can.BINOMIAL, can.INDEPENDENT_GROUPS}
    diagnostic = "goodness of fit"
    codes = ("overdispersion", "lack_of_fit", "small_misfit")
    in_r = "`pchisq(deviance(fit), df.residual(fit))` on grouped data"
    in_sas = "`MODEL / AGGREGATE SCALE=NONE`"

    def run(self, fit: Fitted) -> GoodnessOfFitResult:
        fit.require_finite()
        groups, members = fit.patterns
        kind = pattern_kind(fit)
        if (df := len(groups) - fit.rank) < 1:
            raise NotApplicable(f"The model has as many coefficients as there are {kind}, so it fits them exactly.")
        require_large_groups(
            fit, "Use the Hosmer–Lemeshow test, or add the step `sparse_fit` for Stukel's and Osius–Rojek's tests."
        )
        deviance = Test.chi_square(fit.pattern_results.deviance, df)
        if deviance_bias(fit) > _MOST_BIAS * math.sqrt(2 * df):
            deviance.p_value = math.nan
        pearson = Test.chi_square(fit.pattern_results.pearson_chi2, df)
        claim = f"The {kind} vary about the model {fixed(pearson.statistic / df, 2)} times as much as chance allows"
        code, advice = "lack_of_fit", "A term may be missing or curved."
        if fit.sample.grouped:
            code = "overdispersion"
            advice += " If not, the data are overdispersed and the intervals too narrow: use `standard_errors: quasi`."
        # Only the statistic's excess is misfit: small groups stray far from a correct model too.
        variance = groups.trials @ (fit.probability * (1 - fit.probability))[members] / groups.cases
        gap = math.sqrt(max(pearson.statistic - df, 0) * variance / groups.cases)
        # Pearson's statistic keeps its level better than the deviance does when some expected counts are small.
        findings = misfit(fit, code, claim, pearson.p_value, advice, gap) if fit.info.independent else []
        return GoodnessOfFitResult(deviance=deviance, pearson=pearson, groups=len(groups), findings=findings)

    def present(self, result: GoodnessOfFitResult, page: Page) -> list[Block]:
        info, tests = page.info, {"Deviance": result.deviance, "Pearson": result.pearson}
        conclusion = {
            (False, False): "Neither test finds a lack of fit.",
            (True, True): "Both tests find a lack of fit.",
            (True, False): "Only the deviance test finds a lack of fit; small expected counts can cause that alone.",
            (False, True): "Only Pearson's test finds a lack of fit.",
        }[result.deviance.p_value < info.alpha, result.pearson.p_value < info.alpha]
        worked = [r"D = 2 \sum O \log\frac{O}{E}"], result.deviance
        if math.isnan(result.deviance.p_value):
            finds = "a lack of fit" if result.pearson.p_value < info.alpha else "no clear lack of fit"
            conclusion = (
                f"Pearson's test finds {finds}. The deviance has no p-value: over so many small groups it runs well "
                "above its χ² distribution, even for a correct model."
            )
            worked = [r"\chi^2 = \sum \frac{\left(O - E\right)^2}{E}"], result.pearson
        if not info.independent:
            conclusion += (
                " Both assume binomial variation, which the model's standard errors do not. They cannot tell a "
                "missing term from the extra variation that those errors allow for."
            )
        where = "groups" if info.grouped else f"covariate patterns into which the {info.unit.many} pool"
        null = f"the model gives the true probability in each of the {count(result.groups)} {where}"
        rows = [[name, *test.cells(page.numbers)] for name, test in tests.items()]
        legend = "The sum runs over the observed (O) and expected (E) events and non-events."
        return [
            Paragraph(f"The null hypothesis is that {null}, so a small p-value means a poor fit. {conclusion}"),
            Table.of("Goodness-of-fit tests.", ["Test", "χ²", "df", "p"], rows),
            *page.worked(f"{null}.", "in some it does not.", *worked, legend),
        ]

    def examined(self, info: ModelInfo) -> str:
        """With quasi errors it raises no warning, so the lack of one shows nothing."""
        return self.diagnostic if info.independent else ""

    def methods(self, result: GoodnessOfFitResult, page: Page) -> Method:
        tests = "Pearson's test" if math.isnan(result.deviance.p_value) else "the deviance and Pearson tests"
        return Method(f"Goodness of fit was assessed by {tests}.", (references.HOSMER,))
