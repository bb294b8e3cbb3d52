import math
import re

import numpy as np

from reportgen.document.blocks import Block, Bullets, Equation, Paragraph, Row, Section, Table, Text
from reportgen.document.numbers import latex
from reportgen.document.words import counted, listed, sentence
from reportgen.model.effects import Effect, effects_of
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred, Test
from reportgen.schema import Number, Record
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared import effects as show
from reportgen.steps.shared import estimability, references

_MOST_IN_EQUATION = 20
_MOST_HEADLINES = 4
_LEFT_SIDES = {
    "logit": r"\log\left(\frac{\hat{p}}{1 - \hat{p}}\right)",
    "probit": r"\Phi^{-1}(\hat{p})",
    "cloglog": r"\log(-\log(1 - \hat{p}))",
}


class CoefficientRow(Inferred):
    term: str


class OddsRatio(Record):
    """For the change that its effect names."""

    term: str
    estimate: Number
    conf_low: Number
    conf_high: Number
    p_value: Number  # the one that agrees with the interval
    log_std_error: Number

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        logarithm = Inferred(estimate=math.log(self.estimate or math.nan), std_error=self.log_std_error)
        return logarithm.interval("odds_ratio", confidence) if field == "estimate" else None


class CoefficientsResult(Result):
    terms: list[CoefficientRow]
    odds_ratios: list[OddsRatio]
    effects: list[Effect]
    offsets: list[str]
    cases: int
    events: int


class Coefficients(Step[CoefficientsResult]):
    """Odds ratios with a forest plot, each effect in words, the fitted equation and the coefficient table."""

    name = "coefficients"
    heading = "Effects"
    result = CoefficientsResult
    diagnostic = "separation"
    codes = estimability.CODES
    in_r = "`summary(glm)`, `confint`, `gtsummary::tbl_regression`"
    in_sas = "`MODEL / CLPARM=PL CLODDS=PL`, `UNITS`"

    def run(self, fit: Fitted) -> CoefficientsResult:
        inferred = zip(fit.design.names, fit.infer(np.eye(len(fit.design.names))), strict=True)
        rows = [row for effect in fit.shared(effects_of) for row in effect.estimates if fit.info.ratios]
        return CoefficientsResult(
            odds_ratios=[OddsRatio.of(row.term, *row.ratios, row.agreeing_p, row.std_error) for row in rows],
            terms=[CoefficientRow(term=name, **each.as_fields()) for name, each in inferred],
            effects=fit.shared(effects_of),
            offsets=[str(node.children[0]) for node in fit.formula.offsets],
            cases=fit.sample.cases,
            events=fit.sample.total_events,
            findings=estimability.estimability(fit),
        )

    def present(self, result: CoefficientsResult, page: Page) -> list[Block]:
        details = [*_equation(result, page), _coefficient_table(result, page), *_worked(result, page)]
        model = Section("The fitted model", details, folded=len(result.terms) > _MOST_IN_EQUATION)
        if not result.effects:
            return [model]
        words = Bullets([show.sentences(effect, page) for effect in result.effects])
        caution = Paragraph("These are associations. Whether they are causes depends on the study's design.", True)
        in_words = Section("In words", [words, caution], folded=len(result.effects) > 8)
        return [_effects_table(result, page), in_words, model]

    def headlines(self, result: CoefficientsResult, page: Page) -> list[Text]:
        effects, alpha = [effect for effect in result.effects if not effect.condition], page.info.alpha
        if len(effects) <= 2:
            return [show.sentences(effect, page) for effect in effects]
        clear = sorted((effect for effect in effects if effect.p_value < alpha), key=lambda effect: effect.p_value)
        rest = {
            "Also associated": clear[_MOST_HEADLINES:],
            "No clear evidence for": [effect for effect in effects if effect.p_value >= alpha],
            "Cannot be tested": [effect for effect in effects if math.isnan(effect.p_value)],
        }
        closing = [f"{lead}: {listed(effect.label for effect in group)}." for lead, group in rest.items() if group]
        lines = [show.sentences(effect, page, adjustment=False) for effect in clear[:_MOST_HEADLINES]]
        return [*lines, " ".join([*closing, "Each effect is adjusted for the other predictors."])]

    def methods(self, result: CoefficientsResult, page: Page) -> Method:
        info = page.info
        fitting = "Firth's penalised likelihood" if info.method == "firth" else "maximum likelihood"
        clusters = f", clustered by {info.label(info.cluster)}" if info.cluster else ""
        cited = [references.FIRTH, references.HEINZE] * (info.method == "firth")
        cited += [references.VENABLES] * (info.intervals == "profile" and info.method == "ml")
        cited += {"model": [], "quasi": [references.WEDDERBURN]}.get(info.errors, [references.ZEILEIS])
        return Method(
            f"We modelled the probability of {info.event} by {info.kind} ({info.formula}), fitted by {fitting}, "
            f"and report each {info.effect} with its {page.numbers.level} {info.interval_name} confidence "
            f"interval{clusters}.",
            tuple(cited),
        )


def _effects_table(result: CoefficientsResult, page: Page) -> Table:
    info, rows, drawn = page.info, [], []
    counts = any(row.cases for effect in result.effects for row in effect.rows)
    for effect, value, row in show.table_lines(result.effects, page):
        cells = [show.cell(value, page), show.p_cell(value, page)] if value else ["", ""]
        if effect.test and not value:
            cells = ["varies" * (effect.kind == "curve"), page.numbers.p(effect.test.p_value)]
        rows.append(Row([*row.cells, *[show.events_cell(value)] * counts, *cells], row.indent))
        drawn.append((show.row_label(effect, value, page) if value else "", value))
    kinds = {effect.kind for effect in result.effects}
    notes = [
        f"{sentence(info.interval_name)} intervals, with the p-values that agree with them.",
        f"The effects of {listed(map(info.label, info.predictors))} are each adjusted for the others."
        if len(info.predictors) > 1
        else "",
        "An interaction's rows are ratios of odds ratios." * ("interaction" in kinds and info.ratios),
        "An effect that varies is tested over all its terms together." * ("curve" in kinds),
        f"{counted(result.cases, 'case')}, {counted(result.events, 'event')}.",
    ]
    caption = f"{'Odds ratios' if info.ratios else f'Effects on the {info.scale} scale'} for {info.event}."
    header = ["Predictor", *["Events/cases"] * counts, show.column_title(page), "p"]
    return Table(caption, header, rows, " ".join(filter(None, notes)), forest=show.forest_of(drawn, page))


def _coefficient_table(result: CoefficientsResult, page: Page) -> Table:
    info, numbers = page.info, page.numbers
    profile = info.intervals == "profile"
    rows = [
        [
            term.term,
            "not estimable" if math.isnan(term.estimate) else numbers.estimate(term.estimate),
            numbers.estimate(term.std_error),
            numbers.statistic(term.statistic),
            numbers.p(term.p_value),
            numbers.estimate_range(term.conf_low, term.conf_high),
            *[numbers.p(term.lr_p_value)] * profile,
        ]
        for term in result.terms
    ]
    header = ["Term", "Estimate", "SE", "t" if info.errors == "quasi" else "z", "Wald p", numbers.ci]
    note = f"{sentence(info.interval_name)} intervals" + ", which agree with the likelihood-ratio (LR) p" * profile
    return Table.of(f"Coefficients, on the {info.scale} scale.", header + ["LR p"] * profile, rows, f"{note}.")


def _equation(result: CoefficientsResult, page: Page) -> list[Block]:
    if any(finding.code == "separation" for finding in result.findings):
        return [Paragraph("Under separation there is no finite equation.")]
    terms = [term for term in result.terms if not math.isnan(term.estimate)]
    legend = [f"p̂ is the fitted probability of {page.info.event}"]

    def symbol(name: str) -> str:
        # Only plain names enter the LaTeX. Any other gets a symbol, and is spelt out as text beneath.
        if re.fullmatch(r"[A-Za-z0-9 _.,:()\[\]]{1,40}", name):
            return rf"\text{{{name.replace('_', ' ')}}}"
        legend.append(f"x{len(legend)} is {name}")
        return f"x_{{{len(legend) - 1}}}"

    parts = [_LEFT_SIDES[page.info.link] + " ="]
    for index, term in enumerate(terms[:_MOST_IN_EQUATION]):
        sign = "{} " * bool(index) + ("-" if term.estimate < 0 else "+" * bool(index))
        variable = "" if term.term == "Intercept" else rf" \times {symbol(term.term)}"
        parts.append(f"{sign} {latex(page.numbers.estimate(abs(term.estimate)))}{variable}")
    parts += [r"{} + \cdots"] * (len(terms) > _MOST_IN_EQUATION) + [f"{{}} + {symbol(name)}" for name in result.offsets]
    if any(row.term.endswith("]") for effect in result.effects if effect.reference for row in effect.estimates):
        legend.append("a level in square brackets counts 1 for cases at that level, and 0 for others")
    return [Equation(parts), Paragraph(f"Here {'; '.join(legend)}.", aside=True)]


def _worked(result: CoefficientsResult, page: Page) -> list[Block]:
    term = next((term for term in result.terms if term.term != "Intercept" and term.std_error > 0), None)
    if not term or page.info.errors == "quasi":
        return []
    estimate, error = (latex(page.numbers.estimate(value)) for value in (term.estimate, term.std_error))
    return page.worked(
        f"the coefficient of {term.term} is 0.",
        "it is not 0.",
        [r"z^2 = \left(\frac{\hat{\beta}}{\text{SE}}\right)^2", rf"= \left(\frac{{{estimate}}}{{{error}}}\right)^2"],
        Test.chi_square(term.statistic**2, 1),
        "This is Wald's test; each row of the table has its own.",
    )
