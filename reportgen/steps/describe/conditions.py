import math
from typing import Literal

from reportgen.document.blocks import Block, Span, Table, Text
from reportgen.document.words import listed
from reportgen.errors import NotApplicable
from reportgen.model.effects.curvature import curvature_of
from reportgen.model.estimators.cuts import CUTS, brant_test, parallel_name, separate_cuts
from reportgen.model.fitted import Fitted
from reportgen.model.performance.measures import is_trivial
from reportgen.schema import Record
from reportgen.steps.base import Page, Result, Step

Verdict = Literal["No evidence against", "Nearly met", "In doubt", "Not tested", "Stated by the author", "Not stated"]
_UNSEEN = {
    "randomness": "Data cannot show how they were sampled. The author can say, under “conditions” in the spec.",
    "independence": "Data cannot show whether rows are related. The author can say, under “conditions” in the spec.",
}


class Condition(Record):
    condition: str
    verdict: Verdict
    basis: str


class ConditionsResult(Result):
    conditions: list[Condition]


class Conditions(Step[ConditionsResult]):
    """The conditions for inference: linearity from the evidence; randomness and independence from the spec's
    `conditions`, or else marked as not stated."""

    name = "conditions"
    heading = "Conditions"
    result = ConditionsResult
    supporting = True

    def run(self, fit: Fitted) -> ConditionsResult:
        verdict, basis = _linearity(fit)
        conditions = [Condition(condition="linearity", verdict=verdict, basis=basis)]
        if fit.can(CUTS):
            verdict, basis = _same_at_every_cut(fit)
            conditions.append(Condition(condition=parallel_name(fit.info), verdict=verdict, basis=basis))
        for name, unseen in _UNSEEN.items():
            stated = fit.info.statements.get(name)
            if not stated and name == "randomness" and fit.info.study.is_trial:
                stated = "The study is a trial, so its arms were assigned at random."
            verdict = "Stated by the author" if stated else "Not stated"
            conditions.append(Condition(condition=name, verdict=verdict, basis=stated or unseen))
        if dependence := fit.info.notes.dependence:
            conditions[-1].basis += f" {dependence}"
        return ConditionsResult(conditions=conditions)

    def present(self, result: ConditionsResult, page: Page) -> list[Block]:
        rows: list[list[Text]] = [
            [Span(each.condition.capitalize(), "strong"), each.verdict, each.basis] for each in result.conditions
        ]
        header = ["Condition", "Verdict", "Basis"]
        return [Table.of("What the intervals and tests assume.", header, rows, text_columns=3)]


def _matters(gap: float, fit: Fitted) -> bool:
    return math.isnan(gap) or not is_trivial(gap, fit.sample)


def _same_at_every_cut(fit: Fitted) -> tuple[Verdict, str]:
    try:
        p_value = brant_test(fit, fit.formula.terms).p_value
    except NotApplicable as reason:
        return "Not tested", str(reason)
    if math.isnan(p_value):
        return "Not tested", "There are too few clusters for Brant's test."
    if p_value >= fit.info.alpha:
        return "No evidence against", "Brant's test finds no clear difference between the effects at each cut."
    if _matters(fit.shared(separate_cuts).mean_gap(fit), fit):
        return "In doubt", "Brant's test finds that the effects differ between the cuts."
    return "Nearly met", "Brant's test finds that the effects differ between the cuts, but by too little to matter."


def _linearity(fit: Fitted) -> tuple[Verdict, str]:
    if fit.wholly_separated:
        return "Not tested", "The outcome is completely separated."
    if not (tests := [each for each in fit.shared(curvature_of) if each.p_value >= 0]):
        return "Not tested", "No predictor is a straight line that could be tested against a curve."
    curved = [each for each in tests if each.adjusted_p_value < fit.info.alpha]
    if serious := listed(each.label for each in curved if _matters(each.mean_gap, fit)):
        return "In doubt", f"A spline fits better than a line for {serious}."
    names = listed(each.label for each in curved or tests)
    if curved:
        return "Nearly met", f"A spline fits better than a line for {names}, but by too little to matter."
    return "No evidence against", f"A spline does not fit clearly better than a line for {names}."
