import math

import numpy as np
from pydantic import Field

from reportgen.data.sample import Sample, as_categorical, is_known
from reportgen.document.blocks import Block, Paragraph, Row, Span, Table, Text
from reportgen.document.words import listed, sentence
from reportgen.errors import InputError, NotApplicable
from reportgen.formula.design import Coefficient
from reportgen.formula.syntax import Node
from reportgen.model import capabilities as can
from reportgen.model.effects.comparisons import Comparison, Contrast, Effect, effects_of, plan, unit_contrast
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred, Test
from reportgen.schema import Names, Record
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared import effects as show
from reportgen.steps.shared.counts import counts_cell, counts_title, with_counts_note

_MOST_LEVELS = 50


class Factor(Record):
    variable: str
    interaction: Test
    levels: list[Comparison]
    arms: list[Comparison] = []  # in a trial, the counts of each level's arms in turn
    left_out: int = 0  # for lack of its value


class SubgroupsResult(Result):
    exposure: Effect
    variables: list[Factor]
    overall: Effect | None = None
    events: int = 0
    cases: int = 0


class Subgroups(Step[SubgroupsResult]):
    """One exposure's odds ratio within each level of a factor, from the model with their interaction, and the
    test of that interaction."""

    name = "subgroups"
    heading = "Subgroups"
    result = SubgroupsResult
    requires = {can.FITTED, can.ONE_EQUATION}
    in_r = "`glm(y ~ factor / exposure + ...)`, `anova`"
    in_sas = "`ODDSRATIO exposure / AT(factor=ALL)`"

    exposure: str | None = None
    """The predictor whose effect is shown. By default, the spec's `exposure`."""
    by: Names = Field(min_length=1)
    """The factors that form the subgroups, in the model or not."""

    def columns(self) -> list[str]:
        return self.by

    def run(self, fit: Fitted) -> SubgroupsResult:
        if not (exposure := self.exposure or fit.info.exposure):
            raise InputError("Name the predictor whose effect is shown, as `exposure: smoking`.")
        if exposure not in fit.formula.predictors and any(exposure in peer.info.predictors for peer in fit.peers):
            raise NotApplicable(f"{exposure} is not in this model.")
        if fit.predictor_named(exposure) in self.by:
            raise InputError(f"{exposure!r} cannot be both the exposure and a subgroup.")
        node = next(node for node in fit.formula.factors if exposure in node.variables)
        effects, factors = zip(*(self._within(fit, node, name) for name in self.by), strict=True)
        overall = next((each for each in fit.shared(effects_of) if each.term == str(node) and each.stands_alone), None)
        if not overall:  # the model has one of these interactions already
            others = [term for term in fit.formula.terms if node not in term]
            overall = effects_of(fit.refit([(node,), *others]))[0]
        return SubgroupsResult(
            exposure=effects[0],
            variables=list(factors),
            overall=overall,
            events=fit.sample.total_events,
            cases=fit.sample.cases,
        )

    def _within(self, fit: Fitted, exposure: Node, name: str) -> tuple[Effect, Factor]:
        sample = fit.sample[is_known(fit.column(name))]
        groups = as_categorical(sample.columns[name])
        if not 2 <= len(groups.present()) <= _MOST_LEVELS:
            raise NotApplicable(f"{name} must have from 2 to {_MOST_LEVELS} values. Group a number with `derive`.")
        # The factor takes the place of any main effect of its variable, and of its interaction with the exposure.
        factor = Node("call", "factor", (Node("name", name),))
        terms = [
            term for term in fit.formula.terms if any(node.variables != [name] and node != exposure for node in term)
        ]
        base = fit.refit([(exposure,), (factor,), *terms], sample)
        effect, planned = next(plan(base))
        if not effect.stands_alone or effect.term != str(exposure):
            raise NotApplicable(
                f"{fit.label((exposure,))} is in a curve or another interaction, so it has no one effect."
            )
        wider = fit.refit([*base.formula.terms, (exposure, factor)], sample)
        rows, arms = [], []
        for code in groups.present():
            level, subgroup = groups.levels[code], sample[groups.codes == code]
            by_level = _arms(base, exposure, effect, subgroup) if effect.kind == "levels" else []
            if fit.info.study.is_trial:
                arms += by_level
            for row, _, size in planned:
                part = row.level if str(exposure) in wider.design.encoding.levels else None
                contrast = unit_contrast(wider, Coefficient((exposure,), (part,)))
                contrast += unit_contrast(wider, Coefficient((exposure, factor), (part, level)))
                label = level if len(planned) == 1 else f"{level}: {row.level} vs {effect.reference}"
                counted = Comparison(term=row.term, level=label, events=subgroup.total_events, cases=subgroup.cases)
                if len(planned) > 1:  # each of several comparisons has the counts of its own level
                    counted = next(each for each in by_level if each.level == row.level).model_copy(
                        update={"level": label}
                    )
                rows.append(Contrast(counted, contrast, size))
        contrasts = np.array([contrast for _, contrast, _ in rows])
        found = zip(rows, wider.infer(contrasts), wider.estimable(contrasts), strict=True)
        for (row, _, size), value, estimable in found:
            row.fill(value.times(size) if estimable else Inferred(), fit.info.ratios)
        test = wider.term_tests([(exposure, factor)])[0]
        return effect, Factor(
            variable=name,
            interaction=test,
            levels=[row for row, _, _ in rows],
            arms=arms,
            left_out=fit.sample.cases - sample.cases,
        )

    def present(self, result: SubgroupsResult, page: Page) -> list[Block]:
        info, exposure, rows = page.info, result.exposure, []
        drawn: list[tuple[str, Inferred | None]] = []
        arms = [row.level for row in exposure.rows] if result.variables[0].arms else []
        counts = [f"{arm}: {counts_title(info)}" for arm in arms] or [counts_title(info)]
        blank = ["" for _ in counts]

        def cells(row: Comparison, of_arms: list[Comparison]) -> list[str]:
            return [*(counts_cell(each, info) for each in of_arms or [row]), show.cell(row, page), ""]

        if overall := result.overall:
            for row in overall.estimates:
                label = "Overall" if len(overall.estimates) == 1 else f"Overall: {row.level} vs {overall.reference}"
                everyone = row.model_copy(update={"events": result.events, "cases": result.cases})
                everyone = everyone if len(overall.estimates) == 1 else row
                rows.append(Row([Span(label, "strong"), *cells(everyone, overall.rows if arms else [])]))
                drawn.append((label, row))
        for each in result.variables:
            label = info.heading(info.label(each.variable))
            rows.append(Row([Span(label, "strong"), *blank, "", page.numbers.p(each.interaction.p_value)]))
            for index, row in enumerate(each.levels):
                first = index // len(exposure.estimates) * len(arms)
                rows.append(Row([row.level or "", *cells(row, each.arms[first : first + len(arms)])], indent=True))
            drawn += [("", None), *((f"{label}: {row.level}", row) for row in each.levels)]
        change = f"per {exposure.per}" if exposure.per else f"against {exposure.reference}"
        if exposure.reference and len(exposure.estimates) == 1:
            change = f"{exposure.estimates[0].level} vs {exposure.reference}"
        note = f"{sentence(info.notes.interval)} intervals."
        if len(info.predictors) > 1:
            note += " The model assumes that the other predictors have the same effects in every subgroup."
        if len(exposure.estimates) > 1 and not arms:
            note += " The counts are those of the level that is compared with the reference."
        if any(each.left_out for each in result.variables):
            note += " Rows that lack a factor's value are left out of its analysis."
        if any(show.lacks_interval(value) for _, value in drawn if value):
            note += show.NO_INTERVAL
        header = ["Subgroup", *counts, show.column_title(page), "Interaction p"]
        caption = f"The effect of {exposure.label} ({change}) in each subgroup."
        words = "Judge by the test of interaction: an effect that is clear in just one subgroup may be chance."
        if not self.headlines(result, page):
            words = f"{_verdict(result, page)} {words}"
        return [
            Paragraph(words),
            Table(caption, header, rows, with_counts_note(note, info), forest=show.forest_of(drawn, page)),
        ]

    def headlines(self, result: SubgroupsResult, page: Page) -> list[Text]:
        is_of_exposure = page.info.exposure and self.exposure in (None, page.info.exposure)
        return [_verdict(result, page)] if is_of_exposure else []

    def methods(self, result: SubgroupsResult, page: Page) -> Method:
        factors = listed(page.info.label(each.variable) for each in result.variables)
        return Method(
            f"The effect of {result.exposure.label} was estimated within levels of {factors} by adding an interaction."
        )


def _arms(fit: Fitted, exposure: Node, effect: Effect, subgroup: Sample) -> list[Comparison]:
    arms = as_categorical(fit.design.evaluate(exposure, subgroup.columns))
    counts = []
    for row in effect.rows:
        arm = subgroup[np.array(arms.levels)[arms.codes] == row.level]
        counts.append(Comparison(term=row.term, level=row.level, events=arm.total_events, cases=arm.cases))
    return counts


def _verdict(result: SubgroupsResult, page: Page) -> str:
    info, effect = page.info, f"the effect of {result.exposure.label}"
    if not (tested := [each for each in result.variables if not math.isnan(each.interaction.p_value)]):
        return f"These data cannot test whether {effect} differs between the subgroups."
    if differing := listed(info.label(each.variable) for each in tested if each.interaction.p_value < info.alpha):
        among = f", of {len(tested)} factors tested" if len(tested) > 1 else ""
        return f"There is evidence that {effect} differs by {differing}{among}."
    factors = listed((info.label(each.variable) for each in tested), "or")
    return f"There is no clear evidence that {effect} differs by {factors}."
