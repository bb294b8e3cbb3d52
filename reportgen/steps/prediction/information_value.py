import math
from typing import Annotated

import numpy as np
from pydantic import Field

from reportgen import limits
from reportgen.data.disclosure import Cases, Events, Observed, Role
from reportgen.data.sample import Categorical, as_categorical, is_known
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Figure, Paragraph, Row, Span, Table
from reportgen.document.numbers import MISSING, count, percent
from reportgen.document.plots import Axis, Panel, Points, Rule
from reportgen.document.words import counted
from reportgen.errors import NotApplicable
from reportgen.formula.bins import MISSING_LEVEL, Bins, with_missing_level
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.schema import Names, Record
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared.variables import MOST_PANELS, value_text

_SIDDIQI = "Siddiqi N (2017). Intelligent Credit Scoring, 2nd edition. Wiley."
_STRENGTHS = {0.02: "negligible", 0.1: "weak", 0.3: "medium", math.inf: "strong"}
_MOST_BINS_DRAWN = 30


class EvidenceBin(Record):
    level: Annotated[str, Role.IDENTIFIES]
    cases: Cases
    events: Events
    weight_of_evidence: Observed
    contribution: Observed  # to the information value


class Information(Record):
    variable: str
    information_value: float
    chance_value: float  # what a variable with these bins and no information gives, on average
    binned_here: bool  # it is a number that the model does not cut
    level_count: int  # with those that are withheld
    bins: list[EvidenceBin]

    @property
    def excess(self) -> float:
        return self.information_value - self.chance_value


class InformationValueResult(Result):
    variables: list[Information]


class InformationValue(Step[InformationValueResult]):
    """Each variable's weights of evidence and information value, on the model's own cuts and levels. A weight is the
    logarithm of a bin's share of the non-events over its share of the events, so it is positive where risk is low."""

    name = "information_value"
    heading = "Information value"
    result = InformationValueResult
    requires = {can.FITTED, can.BINARY, can.UNWEIGHTED}
    in_r = "`scorecard::woebin`, `iv`"
    in_sas = "`PROC HPBIN` with `WOE`"

    variables: Names = []
    """The columns to describe, in the model or not. By default, the predictors."""
    bins: int = Field(default=10, ge=2, le=limits.BINS)
    """The number of quantile bins for a number that the model does not cut."""

    def columns(self) -> list[str]:
        return self.variables

    def run(self, fit: Fitted) -> InformationValueResult:
        if not (names := self.variables or fit.formula.predictors):
            raise NotApplicable("There are no predictors. Name some columns under `variables`.")
        return InformationValueResult(variables=[self._information(fit, name) for name in names])

    def _information(self, fit: Fitted, name: str) -> Information:
        in_model = _model_levels(fit, name)
        given = _categories(fit, name) if in_model is None else in_model
        column = with_missing_level(self._quantile_bins(fit, name) if given is None else given)
        sample, present = fit.sample, column.present()
        cases, events = (np.bincount(column.codes, counts)[present] for counts in (sample.trials, sample.events))
        counts = np.array([cases - events, events])
        totals = counts.sum(axis=1, keepdims=True)
        # Where a bin lacks one outcome, half a case of each keeps its weight finite.
        shares = (counts + 0.5 * (counts == 0).any(axis=0)) / totals
        weights = np.log(shares[0] / shares[1])
        parts = (shares[0] - shares[1]) * weights
        labels = [column.levels[code] for code in present]
        return Information(
            variable=name,
            information_value=parts.sum(),
            chance_value=(len(present) - 1) * (1 / totals).sum(),
            binned_here=given is None,
            level_count=len(present),
            bins=EvidenceBin.from_columns(labels, cases, events, weights, parts),
        )

    def _quantile_bins(self, fit: Fitted, name: str) -> Categorical:
        column = np.asarray(fit.column(name))
        known = is_known(column)
        tally = Tally.of(column[known], fit.sample.events[known], fit.sample.trials[known])
        starts = fit.info.disclosure.merged(tally, tally.bins(self.bins))
        breaks = (-math.inf, *tally.highest(starts)[:-1].tolist(), math.inf)
        if len(starts) == 1:
            return Bins(breaks, names=("all",)).categories(column)
        if fit.info.variables[name].kind == "numeric":
            return Bins(breaks).categories(column)
        dates = [value_text(fit.info, name, value) for value in breaks[1:-1]]
        return Bins(breaks, names=(*(f"up to {date}" for date in dates), f"after {dates[-1]}")).categories(column)

    def present(self, result: InformationValueResult, page: Page) -> list[Block]:
        info, statistic = page.info, page.numbers.statistic
        ranked = sorted(result.variables, key=lambda each: -each.excess)
        summary = [
            [
                info.axis_label(each.variable),
                _strength(each),
                "quantiles, made here" if each.binned_here else "its cuts or levels",
                *map(statistic, (each.information_value, each.chance_value)),
            ]
            for each in ranked
        ]
        summary_note = (
            "“By chance” is what a variable with no information gives on average, with these bins and counts. Strength "
            "is that of the excess over chance: by convention, weak from 0.02, medium from 0.1 and strong from 0.3."
        )
        rows = []
        for each in ranked:
            rows.append(Row([Span(info.axis_label(each.variable), "strong"), "", "", "", "", ""]))
            for row in each.bins:
                counts = count(row.cases), count(row.events), percent(row.events / row.cases)
                cells = [row.level, *counts, statistic(row.weight_of_evidence), statistic(row.contribution)]
                rows.append(Row(cells, indent=True))
            if withheld := each.level_count - len(each.bins):
                rows.append(Row([f"{counted(withheld, 'bin')} withheld", *[MISSING] * 5], indent=True))
        header = ["", info.unit.many.capitalize(), "Events", "Event rate", "Weight of evidence", "Contribution"]
        note = "A positive weight means a lower risk than the average."
        if any(row.events in (0, row.cases) for each in ranked for row in each.bins):
            note += " Where a bin has no events, or only events, 0.5 is added to both of its counts."
        if any(row.level == MISSING_LEVEL for each in ranked for row in each.bins):
            note += f" Those that lack a value form the bin {MISSING_LEVEL}."
        words = "Each variable is taken alone, without adjustment for the others."
        if len(ranked) > 1 and ranked[0].excess > 0:
            words += f" The information value that most exceeds chance is that of {info.label(ranked[0].variable)}."
        summary_header = ["", "Strength", "Bins", "Information value", "By chance"]
        panels = [_panel(each, page) for each in ranked if 1 < len(each.bins) <= _MOST_BINS_DRAWN][:MOST_PANELS]
        caption = "Weights of evidence. The further a variable's bins lie from 0, the better it separates the outcomes."
        return [
            Paragraph(words),
            Table.of("Information values.", summary_header, summary, summary_note, text_columns=3),
            *([Figure(caption, panels)] if panels else []),
            Table("The weight of evidence in each bin.", header, rows, note),
        ]

    def methods(self, result: InformationValueResult, page: Page) -> Method:
        return Method("Each variable was described by its weights of evidence and its information value.", (_SIDDIQI,))


def _model_levels(fit: Fitted, name: str) -> Categorical | None:
    """The categories that the model makes of a variable, if it makes just one set from that variable alone."""
    nodes = [
        node for node in fit.formula.factors if node.variables == [name] and str(node) in fit.design.encoding.levels
    ]
    return as_categorical(fit.design.evaluate(nodes[0], fit.sample.columns)) if len(nodes) == 1 else None


def _categories(fit: Fitted, name: str) -> Categorical | None:
    """A column's own levels. A number with no more than two values has them too."""
    column = fit.column(name)
    if isinstance(column, Categorical) or len(np.unique(column[is_known(column)])) <= 2:
        return as_categorical(column)
    return None


def _strength(each: Information) -> str:
    return next(word for limit, word in _STRENGTHS.items() if each.excess < limit)


def _panel(each: Information, page: Page) -> Panel:
    levels, weights = [row.level for row in each.bins], [row.weight_of_evidence for row in each.bins]
    tips = [f"{level}: {page.numbers.statistic(weight)}" for level, weight in zip(levels, weights, strict=True)]
    points = Points(weights, range(len(levels)), tips, [row.cases for row in each.bins])
    alt = f"Weight of evidence by {page.info.label(each.variable)}, from {tips[0]} to {tips[-1]}."
    axes = Axis("Weight of evidence"), Axis(page.info.axis_label(each.variable), categories=levels)
    return Panel(*axes, [Rule("x", 0), points], alt)
