import math

import numpy as np

from reportgen.document.blocks import Block, Figure, Paragraph, Row, Section, Span, Table
from reportgen.document.numbers import Numbers
from reportgen.document.plots import Axis, Panel, Rule, estimates_panel
from reportgen.document.words import listed, sentence
from reportgen.formula.terms import term_name
from reportgen.model import capabilities as can
from reportgen.model.effects.comparisons import Effect, effects_of, plan
from reportgen.model.estimators.cuts import CUTS, brant_test, parallel_name, separate_cuts
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred, Test, holm
from reportgen.schema import Number, Record
from reportgen.steps.base import Method, Page, Result, Step, note
from reportgen.steps.shared import effects as show
from reportgen.steps.shared.misfit import misfit
from reportgen.steps.shared.variables import MOST_PANELS

BRANT = (
    "Brant R (1990). Assessing proportionality in the proportional odds model for ordinal logistic regression. "
    "Biometrics 46, 1171–1178."
)


class ParallelTerm(Test):
    term: str
    label: str
    adjusted_p_value: Number = math.nan  # Holm's, over the terms


class EffectByCut(Record):
    term: str
    label: str
    common: Inferred  # the ordinal model's
    cuts: list[Inferred]


class ProportionalOddsResult(Result):
    overall: Test
    terms: list[ParallelTerm]
    cuts: list[str]
    effects: list[EffectByCut]
    mean_gap: Number


class ProportionalOdds(Step[ProportionalOddsResult]):
    """Brant's test that each effect is the same wherever an ordinal outcome is cut in two, as at "above low" and at
    "above medium", with a plot of the effect at each cut."""

    name = "proportional_odds"
    heading = "The same effect at every cut"
    result = ProportionalOddsResult
    requires = {can.FITTED, can.ORDERED, CUTS}
    diagnostic = "the effects at each cut"
    codes = ("not_proportional", "small_misfit", "sparse_cuts")
    in_r = "`brant::brant`"
    in_sas = "Score Test for the Proportional Odds Assumption"

    def run(self, fit: Fitted) -> ProportionalOddsResult:
        by_cut = fit.shared(separate_cuts)
        overall = brant_test(fit, fit.formula.terms)
        terms = [
            ParallelTerm(
                term=term_name(term),
                label=fit.label(term),
                **brant_test(fit, [term]).as_fields(),
            )
            for term in fit.formula.terms
        ]
        for term, p_value in zip(terms, holm([term.p_value for term in terms]), strict=True):
            term.adjusted_p_value = float(p_value)
        cuts, gap = [str(label) for label in by_cut.response.equations], by_cut.mean_gap(fit)
        advice = "One number may then mislead: see each cut's own, or try `family: multinomial`."
        if differing := listed(term.label for term in terms if term.adjusted_p_value < fit.info.alpha):
            advice = f"It is clearest for {differing}. {advice}"
        claim = f"The effects differ between the cuts of {fit.info.outcome.label}"
        findings = misfit(fit, "not_proportional", claim, overall.p_value, advice, gap)
        if len(cuts) < len(fit.response.splits):
            message = (
                f"{len(cuts)} of the {len(fit.response.splits)} cuts are compared. The others are separated, or have "
                "too few observations beside them for a valid test."
            )
            findings.append(note("sparse_cuts", message))
        effects = _effects(fit, by_cut)
        return ProportionalOddsResult(
            overall=overall, terms=terms, cuts=cuts, effects=effects, mean_gap=gap, findings=findings
        )

    def present(self, result: ProportionalOddsResult, page: Page) -> list[Block]:
        info, numbers = page.info, page.numbers
        conclusion = "There is no clear evidence against it."
        if result.overall.p_value < info.alpha:
            conclusion = "There is evidence against it."
        verdict = f"Brant's test gives {result.overall.in_words(numbers)}. {conclusion}"
        if math.isnan(result.overall.p_value):
            verdict = "There are too few clusters to test that for all the terms together."
        null = f"each {info.effect} is the same at every cut of {info.outcome.label}"
        blocks: list[Block] = [
            Paragraph(f"The model assumes {parallel_name(info)}: that {null}. {verdict}"),
            *page.worked(f"{null}.", "at least one is not.", [r"\text{statistic}"], result.overall, conclusion),
        ]
        if len(result.terms) > 1:
            rows = [
                [info.heading(term.label), *term.cells(numbers), numbers.p(term.adjusted_p_value)]
                for term in result.terms
            ]
            header = ["Term", "F" if info.notes.uses_t else "χ²", "df", "p", "Holm p"]
            blocks.append(Table.of("Brant's test of each term.", header, rows, "Holm's p allows for their number."))
        if not result.effects:
            return blocks
        caption = (
            f"The {info.effect} from a binary model of each cut, with {numbers.level} Wald intervals. If the "
            "assumption holds, they lie near the dashed line of the ordinal model's own."
        )
        panels = [_panel(effect, result.cuts, page) for effect in result.effects[:MOST_PANELS]]
        return [*blocks, Figure(caption, panels), Section("The estimates", [_table(result, page)], folded=True)]

    def methods(self, result: ProportionalOddsResult, page: Page) -> Method:
        return Method(f"The assumption of {parallel_name(page.info)} was checked by Brant's test.", (BRANT,))


def _effects(fit: Fitted, by_cut: Fitted) -> list[EffectByCut]:
    found, page = [], Page(fit.info, Numbers(), str)
    reported: list[Effect] = fit.shared(effects_of)
    for effect, (_, contrasts) in zip(reported, plan(fit), strict=True):
        for row, planned in zip(effect.estimates, contrasts, strict=True):
            contrast, response = planned.contrast[None], by_cut.response
            if math.isnan(row.estimate) or not row.is_typical:
                continue
            at_cuts = by_cut.infer(np.vstack([response.in_equation(contrast, cut) for cut in response.equations]))
            found.append(
                EffectByCut(
                    term=row.term,
                    label=show.row_label(effect, row, page),
                    common=Inferred(**row.as_fields()),
                    cuts=[each.times(planned.size) for each in at_cuts],
                )
            )
    return found


def _panel(effect: EffectByCut, cuts: list[str], page: Page) -> Panel:
    info = page.info
    values, low, high = zip(*(show.shown(each, page) for each in effect.cuts), strict=True)
    tips = [f"{cut}: {show.cell(each, page)}" for cut, each in zip(cuts, effect.cuts, strict=True)]
    axis, title = Axis(sentence(info.effect), "log" if info.ratios else "linear"), info.heading(effect.label)
    panel = estimates_panel(cuts, axis, values, low, high, f"{title}, at each cut. {'; '.join(tips)}.", tips)
    panel.marks.insert(0, Rule("x", show.shown(effect.common, page)[0]))
    panel.title = title
    return panel


def _table(result: ProportionalOddsResult, page: Page) -> Table:
    rows = []
    for effect in result.effects:
        rows.append(Row([Span(page.info.heading(effect.label), "strong"), show.cell(effect.common, page)]))
        pairs = zip(result.cuts, effect.cuts, strict=True)
        rows += [Row([cut, show.cell(each, page)], indent=True) for cut, each in pairs]
    caption = f"The ordinal model's {page.info.effect}, and beneath it each cut's own."
    return Table(caption, ["", show.column_title(page)], rows)
