import math

import numpy as np
from pydantic import Field

from reportgen.data.sample import as_categorical, is_known
from reportgen.document.blocks import Block, Paragraph, Row, Span, Table
from reportgen.document.words import listed, sentence
from reportgen.errors import InputError, NotApplicable
from reportgen.formula.design import Coefficient
from reportgen.formula.syntax import Node
from reportgen.model.effects import Comparison, Contrast, Effect, plan, unit_contrast
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred, Test
from reportgen.schema import Names, Record
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared import effects as show

_MOST_LEVELS = 50


class Factor(Record):
    variable: str
    interaction: Test
    levels: list[Comparison]


class SubgroupsResult(Result):
    exposure: Effect
    variables: list[Factor]


class Subgroups(Step[SubgroupsResult]):
    """One exposure's odds ratio within each level of a factor, from the model with their interaction, and the
    test of that interaction."""

    name = "subgroups"
    heading = "Subgroups"
    result = SubgroupsResult
    in_r = "`glm(y ~ factor / exposure + ...)`, `anova`"
    in_sas = "`ODDSRATIO exposure / AT(factor=ALL)`"

    exposure: str
    """The predictor whose effect is shown."""
    by: Names = Field(min_length=1)
    """The factors that form the subgroups, in the model or not."""

    def columns(self) -> list[str]:
        return self.by

    def run(self, fit: Fitted) -> SubgroupsResult:
        if fit.predictor_named(self.exposure) in self.by:
            raise InputError(f"{self.exposure!r} cannot be both the exposure and a subgroup.")
        node = next(node for node in fit.formula.factors if self.exposure in node.variables)
        effects, factors = zip(*(self._within(fit, node, name) for name in self.by), strict=True)
        return SubgroupsResult(exposure=effects[0], variables=list(factors))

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
            raise NotApplicable(f"{self.exposure} is in a curve or another interaction, so it has no one effect.")
        wider = fit.refit([*base.formula.terms, (exposure, factor)], sample)
        rows = []
        for code in groups.present():
            level, own = groups.levels[code], sample[groups.codes == code]
            for row, _, size in planned:
                part = row.level if str(exposure) in wider.design.encoding.levels else None
                contrast = unit_contrast(wider, Coefficient((exposure,), (part,)))
                if (extra := Coefficient((exposure, factor), (part, level))) in wider.design.positions:
                    contrast = contrast + unit_contrast(wider, extra)
                label = level if len(planned) == 1 else f"{level}: {row.level} vs {effect.reference}"
                counted = Comparison(term=row.term, level=label, events=own.total_events, cases=own.cases)
                rows.append(Contrast(counted, contrast, size))
        contrasts = np.array([contrast for _, contrast, _ in rows])
        found = zip(rows, wider.infer(contrasts), wider.estimable(contrasts), strict=True)
        for (row, _, size), value, estimable in found:
            row.fill(value.times(size) if estimable else Inferred(), fit.info.ratios)
        test = wider.term_tests([(exposure, factor)])[0]
        return effect, Factor(variable=name, interaction=test, levels=[row for row, _, _ in rows])

    def present(self, result: SubgroupsResult, page: Page) -> list[Block]:
        info, exposure, rows = page.info, result.exposure, []
        drawn: list[tuple[str, Inferred | None]] = []
        for each in result.variables:
            label = info.heading(info.label(each.variable))
            rows.append(Row([Span(label, "strong"), "", "", page.numbers.p(each.interaction.p_value)]))
            rows += [
                Row([row.level or "", show.events_cell(row), show.cell(row, page), ""], True) for row in each.levels
            ]
            drawn += [("", None), *((f"{label}: {row.level}", row) for row in each.levels)]
        tested = [each for each in result.variables if not math.isnan(each.interaction.p_value)]
        differing = listed(info.label(each.variable) for each in tested if each.interaction.p_value < info.alpha)
        words = f"There is evidence that the effect of {exposure.label} differs by {differing}."
        if not tested:
            words = f"These data cannot test whether the effect of {exposure.label} differs between the subgroups."
        elif not differing:
            factors = listed((info.label(each.variable) for each in tested), "or")
            words = f"There is no clear evidence that the effect of {exposure.label} differs by {factors}."
        change = f"per {exposure.per}" if exposure.per else f"against {exposure.reference}"
        if exposure.reference and len(exposure.estimates) == 1:
            change = f"{exposure.estimates[0].level} vs {exposure.reference}"
        note = (
            f"{sentence(info.notes.interval)} intervals. The other predictors have the same effects in every subgroup. "
            "Rows that lack a factor's value are left out of its analysis."
        )
        note += show.NO_INTERVAL * any(show.lacks_interval(value) for _, value in drawn if value)
        header = ["Subgroup", "Events/cases", show.column_title(page), "Interaction p"]
        caption = f"The effect of {exposure.label} ({change}) in each subgroup."
        return [
            Paragraph(f"{words} An effect that is clear in one subgroup and not in another is no such evidence."),
            Table(caption, header, rows, note, forest=show.forest_of(drawn, page)),
        ]

    def methods(self, result: SubgroupsResult, page: Page) -> Method:
        factors = listed(page.info.label(each.variable) for each in result.variables)
        return Method(
            f"The effect of {result.exposure.label} was estimated within levels of {factors} by adding an interaction."
        )
