import math

import numpy as np

from reportgen.document.blocks import Block, Bullets, Paragraph, Row, Section, Table, Text
from reportgen.document.numbers import latex
from reportgen.document.words import counted, listed, sentence
from reportgen.model import capabilities as can
from reportgen.model.effects.comparisons import Comparison, Effect, effects_of
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred, Test
from reportgen.model.info import ModelInfo
from reportgen.schema import Number, Record
from reportgen.steps.base import Page, Result, Step
from reportgen.steps.shared import effects as show
from reportgen.steps.shared import estimability
from reportgen.steps.shared.by_outcome import outcomes_side_by_side
from reportgen.steps.shared.counts import counts_cell, counts_title
from reportgen.steps.shared.equation import MOST_IN_EQUATION, CoefficientRow, FittedEquation, equations

_MOST_HEADLINES = 4


class OddsRatio(Record):
    """For the change that its effect names."""

    term: str
    estimate: Number
    conf_low: Number
    conf_high: Number
    p_value: Number  # the one that agrees with the interval
    log_std_error: Number
    outcome: str | None = None
    confidence: float | None = None
    t_df: float | None = None

    @classmethod
    def of_row(cls, row: Comparison) -> "OddsRatio":
        return cls.of(row.term, *row.ratios, row.agreeing_p, row.std_error, row.outcome, row.confidence, row.t_df)

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        with np.errstate(divide="ignore"):
            estimate, low, high = np.log([self.estimate or math.nan, self.conf_low, self.conf_high]).tolist()
        logarithm = Inferred(
            estimate=estimate,
            std_error=self.log_std_error,
            conf_low=low,
            conf_high=high,
            confidence=self.confidence,
            t_df=self.t_df,
        )
        return logarithm.interval("odds_ratio", confidence) if field == "estimate" else None


class CoefficientsResult(Result, FittedEquation):
    odds_ratios: list[OddsRatio]
    effects: list[Effect]
    cases: int
    events: int | None


class Coefficients(Step[CoefficientsResult]):
    """Odds ratios with a forest plot, each effect in words, the fitted equation and the coefficient table."""

    name = "coefficients"
    heading = "Effects"
    result = CoefficientsResult
    names_terms = True
    diagnostic = "separation"
    codes = estimability.CODES
    in_r = "`summary(glm)`, `confint`, `gtsummary::tbl_regression`"
    in_sas = "`MODEL / CLPARM=PL CLODDS=PL`, `UNITS`"

    def is_supporting(self, info: ModelInfo) -> bool:
        return info.exposure is not None

    def run(self, fit: Fitted) -> CoefficientsResult:
        rows = [row for effect in fit.shared(effects_of) for row in effect.estimates if fit.info.ratios]
        return CoefficientsResult(
            odds_ratios=[OddsRatio.of_row(row) for row in rows],
            **dict(FittedEquation.of_fit(fit)),
            effects=fit.shared(effects_of),
            cases=fit.sample.cases,
            events=fit.sample.total_events if fit.can(can.BINARY) else None,
            findings=estimability.estimability(fit),
        )

    def present(self, result: CoefficientsResult, page: Page) -> list[Block]:
        details = [*_equations(result, page), *_coefficient_tables(result, page), *_worked(result, page)]
        model = Section("The fitted model", details, folded=len(result.terms) > MOST_IN_EQUATION)
        if not result.effects:
            return [model]
        headlined = _headlined(result.effects, page)
        tables: list[Block] = [_effects_table(result, page)]
        if result.outcomes:
            tables = outcomes_side_by_side(result.effects, result.outcomes, _table_note(result, page), page)
        if page.info.exposure:  # the covariates' estimates are not the study's findings, so they get no sentences
            return [*tables, model]
        blocks: list[Block] = []
        if others := [show.sentences(effect, page) for effect in result.effects if effect not in headlined]:
            title = "The other effects, in words" if headlined else "In words"
            blocks.append(Section(title, [Bullets(others)], folded=len(others) > 8))
        caution = Paragraph("These are associations. Whether they are causes depends on the study's design.", True)
        return [*tables, caution, *blocks, model]

    def headlines(self, result: CoefficientsResult, page: Page) -> list[Text]:
        if page.info.exposure:
            return []
        headlined, alpha = _headlined(result.effects, page), page.info.alpha
        others = [effect for effect in result.effects if effect not in headlined and not effect.condition]
        untested = [effect for effect in others if math.isnan(effect.p_value)]
        groups = {
            "Also associated": [effect for effect in others if effect.p_value < alpha],
            "No clear evidence for": [effect for effect in others if effect.p_value >= alpha],
            "Cannot be tested": [effect for effect in untested if not _lacks_estimate(effect)],
            "Cannot be estimated": [effect for effect in untested if _lacks_estimate(effect)],
        }
        closing = [f"{lead}: {listed(map(_name, group))}." for lead, group in groups.items() if group]
        if any(effect.adjusted_for for effect in result.effects):
            closing.append("Each effect is adjusted for the other predictors.")
        lines = [show.sentences(effect, page) for effect in headlined]
        return [*lines, " ".join(closing)] if closing else lines


def _headlined(effects: list[Effect], page: Page) -> list[Effect]:
    """Those that the summary puts into words: all of a few, or else the clearest."""
    effects = [effect for effect in effects if not effect.condition]
    if len(effects) <= 2:
        return effects
    by_evidence = sorted(effects, key=lambda effect: (math.isnan(effect.p_value), effect.p_value))
    # One test of all its terms can hide an effect that is clear at some level, so these are always given.
    conditional = [effect for effect in by_evidence if effect.kind == "conditional"]
    clear = [effect for effect in by_evidence if effect.kind != "conditional" and effect.p_value < page.info.alpha]
    return conditional[:_MOST_HEADLINES] + clear[:_MOST_HEADLINES]


def _lacks_estimate(effect: Effect) -> bool:
    return bool(effect.estimates) and all(math.isnan(row.estimate) for row in effect.estimates)


def _name(effect: Effect) -> str:
    return f"the interaction {effect.label}" if effect.kind == "interaction" else effect.label


def _effects_table(result: CoefficientsResult, page: Page) -> Table:
    info, rows, drawn = page.info, [], []
    counts = any(row.cases for effect in result.effects for row in effect.rows)
    for effect, value, row in show.table_lines(result.effects, page):
        cells = [show.cell(value, page), show.p_cell(value, page)] if value else ["", ""]
        if effect.test and not value:
            cells = ["varies" if effect.kind == "curve" else "", page.numbers.p(effect.test.p_value)]
        if counts:
            cells.insert(0, counts_cell(value, info))
        rows.append(Row([*row.cells, *cells], row.indent))
        drawn.append((show.row_label(effect, value, page) if value else "", value))
    measure = f"{sentence(info.effect)}s" if info.ratios else f"Effects on the {info.scale} scale"
    caption = f"{measure} for {info.event}."
    header = ["Predictor", show.column_title(page), "p"]
    if counts:
        header.insert(1, counts_title(info))
    return Table(caption, header, rows, _table_note(result, page), forest=show.forest_of(drawn, page))


def _table_note(result: CoefficientsResult, page: Page) -> str:
    info, kinds = page.info, {effect.kind for effect in result.effects}
    notes = [f"{sentence(info.notes.interval)} intervals, with the p-values that agree with them."]
    if result.outcomes:
        notes = [
            f"{sentence(info.notes.interval)} intervals. The joint p is the {info.notes.test} test that the "
            "predictor has no effect on any category."
        ]
    if any(effect.adjusted_for for effect in result.effects):
        notes.append("Each effect is adjusted for the other predictors.")
    if info.notes.meaning:
        notes.append(info.notes.meaning)
    if "interaction" in kinds and info.ratios:
        notes.append(f"An interaction's rows are ratios of {info.effect}s.")
    if kinds & {"curve", "conditional"}:
        notes.append("An effect that varies is tested over all its terms together.")
    if info.notes.counts and any(row.cases for effect in result.effects for row in effect.rows):
        notes.append(info.notes.counts)
    events = "" if result.events is None else f", {counted(result.events, 'event')}"
    return " ".join([*notes, f"{info.unit.counted(result.cases)}{events}."])


def _coefficient_tables(result: CoefficientsResult, page: Page) -> list[Table]:
    info, tables = page.info, []
    for outcome in dict.fromkeys(term.outcome for term in result.terms):
        subject = "" if outcome is None else f" for {info.for_equation(outcome).event}"
        terms = [term for term in result.terms if term.outcome == outcome]
        tables.append(_coefficient_table(f"Coefficients{subject}", terms, info.intervals == "profile", page))
    if result.thresholds:
        tables.append(_coefficient_table("Thresholds between the categories", result.thresholds, False, page))
    return tables


def _coefficient_table(title: str, terms: list[CoefficientRow], by_profile: bool, page: Page) -> Table:
    info, numbers = page.info, page.numbers
    rows = [
        [
            term.term,
            "not estimable" if math.isnan(term.estimate) else numbers.estimate(term.estimate),
            numbers.estimate(term.std_error),
            numbers.statistic(term.statistic),
            numbers.p(term.p_value),
            numbers.estimate_range(term.conf_low, term.conf_high),
        ]
        for term in terms
    ]
    header = ["Term", "Estimate", "SE", "t" if info.notes.uses_t else "z", "Wald p", numbers.ci]
    note = f"{sentence(info.notes.interval)} intervals"
    if info.intervals == "profile" and not by_profile:
        note = "Wald intervals"
    if by_profile:
        header.append("LR p")
        rows = [[*row, numbers.p(term.lr_p_value)] for row, term in zip(rows, terms, strict=True)]
        note += ", which agree with the likelihood-ratio (LR) p"
    return Table.of(f"{title}, on the {info.scale} scale.", header, rows, f"{note}.")


def _equations(result: CoefficientsResult, page: Page) -> list[Block]:
    if any(finding.code == "separation" for finding in result.findings):
        return [Paragraph("Under separation there is no finite equation.")]
    return equations(result, page)


def _worked(result: CoefficientsResult, page: Page) -> list[Block]:
    term = next((term for term in result.terms if term.term != "Intercept" and term.std_error > 0), None)
    if not term or page.info.notes.uses_t:
        return []
    estimate, error = (latex(page.numbers.estimate(value)) for value in (term.estimate, term.std_error))
    subject = term.term if term.outcome is None else f"{term.term} for {term.outcome}"
    return page.worked(
        f"the coefficient of {subject} is 0.",
        "it is not 0.",
        [r"z^2 = \left(\frac{\hat{\beta}}{\text{SE}}\right)^2", rf"= \left(\frac{{{estimate}}}{{{error}}}\right)^2"],
        Test.chi_square(term.statistic**2, 1),
        "This is Wald's test; each row of the table has its own.",
    )
