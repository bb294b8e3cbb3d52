from scipy.special import chdtri

from reportgen.document.blocks import Block, Paragraph
from reportgen.document.numbers import Numbers, fixed
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.model.info import ModelInfo
from reportgen.steps.base import Method, Page, Result, Step, note, warning
from reportgen.steps.shared.deviance import require_large_groups

_SLIGHT = 1.1


class DispersionResult(Result, Test):
    dispersion: float

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        low, high = (self.statistic / chdtri(self.df, (1 + side * confidence) / 2) for side in (-1, 1))
        return (float(low), float(high)) if field == "dispersion" else None


class Dispersion(Step[DispersionResult]):
    """Whether groups vary more than binomial sampling allows: Pearson's statistic over its degrees of freedom."""

    name = "dispersion"
    heading = "Dispersion"
    result = DispersionResult
    requires = {can.FITTED, can.BINOMIAL, can.INDEPENDENT_GROUPS}
    diagnostic = "dispersion"
    codes = ("overdispersion", "small_misfit")
    in_r = "`summary(glm(family = quasibinomial))$dispersion`"
    in_sas = "`MODEL / SCALE=PEARSON`"

    def run(self, fit: Fitted) -> DispersionResult:
        if not fit.sample.grouped:
            raise NotApplicable("One outcome a row cannot show dispersion. For related rows, use clustered errors.")
        dispersion, df = fit.dispersion, fit.df_residual
        require_large_groups(fit)
        test = Test.chi_square(dispersion * df, df)
        claim = (
            f"The groups vary {fixed(dispersion, 2)} times as much as binomial sampling allows "
            f"({Numbers(fit.info.confidence).p_equals(test.p_value)})"
        )
        advice = "so the intervals are too narrow. Use `standard_errors: quasi`."
        finding = warning("overdispersion", f"{claim}, {advice}", test.p_value)
        if dispersion < _SLIGHT:
            finding = note("small_misfit", f"{claim}, but that would widen the intervals by under 5%.")
        too_high = test.p_value < fit.info.alpha and fit.can(can.LIKELIHOOD_TESTS)
        return DispersionResult(dispersion=dispersion, findings=[finding] if too_high else [], **test.as_fields())

    def present(self, result: DispersionResult, page: Page) -> list[Block]:
        numbers = page.numbers
        low, high = map(numbers.ratio, result.interval("dispersion", numbers.confidence) or ())
        verdict = "There is" if result.p_value < numbers.alpha else "There is no clear"
        words = (
            f"The dispersion is {numbers.ratio(result.dispersion)} ({numbers.ci} {low} to {high}), where binomial "
            f"sampling gives 1. {verdict} evidence that it is higher ({result.in_words(numbers)})."
        )
        if page.info.notes.scaled_by_dispersion:
            words += f" The standard errors are multiplied by its square root, {numbers.ratio(result.dispersion**0.5)}."
        formula = [r"X^2 = \sum \frac{\left(y - n\hat{p}\right)^2}{n\hat{p}(1 - \hat{p})}"]
        return [Paragraph(words), *page.worked("the dispersion is 1.", "it is higher.", formula, result)]

    def examined(self, info: ModelInfo) -> str:
        """It warns only under the model's own errors, as others allow for dispersion."""
        return self.diagnostic if can.LIKELIHOOD_TESTS in info.capabilities else ""

    def methods(self, result: DispersionResult, page: Page) -> Method:
        return Method("Dispersion was estimated as Pearson's statistic over its degrees of freedom.")
